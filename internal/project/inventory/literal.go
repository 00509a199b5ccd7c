package inventory

import (
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"goplay/internal/lazy"
	"goplay/internal/value"
)

const (
	// Python's own limits.
	maxLiteralDepth  = 200
	maxLiteralDigits = 4300

	digitRun = `[0-9](_?[0-9])*`
)

var (
	integerLiteral = lazy.Regexp(`^(?i:0x(_?[0-9a-f])+|0o(_?[0-7])+|0b(_?[01])+|[1-9](_?[0-9])*|0(_?0)*)`)
	floatLiteral   = lazy.Regexp(`^((` + digitRun + `\.(` + digitRun + `)?|\.` + digitRun + `)([eE][-+]?` + digitRun + `)?|` +
		digitRun + `[eE][-+]?` + digitRun + `)`)
	stringOpening = lazy.Regexp(`^((?i:rb|br|[rub])?)("""|'''|"|')`)
)

// literalParser reads Python's literals. After an error it drops the rest of the text, which ends every parsing loop.
type literalParser struct {
	rest   string
	failed bool
	depth  int
}

// parseLiteral reads text as Python's ast.literal_eval does. Tuples and sets become lists, and bytes become text.
func parseLiteral(text string) (any, bool) {
	p := &literalParser{rest: text}
	v := p.tuple("")
	return v, !p.failed
}

func (p *literalParser) fail() any {
	p.rest, p.failed = "", true
	return nil
}

func (p *literalParser) skipSpace() {
	if p.rest = strings.TrimLeft(p.rest, " \t\f"); strings.HasPrefix(p.rest, "#") {
		p.rest = ""
	}
}

// take consumes token if it comes next. The empty token is the end of the text.
func (p *literalParser) take(token string) (ok bool) {
	if p.skipSpace(); token == "" {
		return p.rest == ""
	}
	p.rest, ok = strings.CutPrefix(p.rest, token)
	return ok
}

// sequence calls item for each element up to closing, and reports whether it met a comma.
func (p *literalParser) sequence(closing string, item func()) (comma bool) {
	for !p.failed && !p.take(closing) {
		item()
		if p.take(closing) {
			break
		}
		if comma = true; !p.take(",") {
			p.fail()
		}
	}
	return comma
}

func (p *literalParser) list(closing string) (items []any, comma bool) {
	items = []any{}
	comma = p.sequence(closing, func() { items = append(items, p.value()) })
	return items, comma
}

func (p *literalParser) tuple(closing string) any {
	items, comma := p.list(closing)
	switch {
	case len(items) == 0 && closing == "":
		return p.fail()
	case len(items) == 1 && !comma:
		return items[0]
	}
	return items
}

func (p *literalParser) value() any {
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.depth > maxLiteralDepth:
		return p.fail()
	case p.take("("):
		return p.tuple(")")
	case p.take("["):
		items, _ := p.list("]")
		return items
	case p.take("{"):
		return p.dictOrSet()
	case p.take("True"):
		return true
	case p.take("False"):
		return false
	case p.take("None"):
		return nil
	case p.take("-"):
		return p.number("-")
	case p.take("+"):
		return p.number("")
	case stringOpening().MatchString(p.rest):
		return p.strings()
	}
	return p.number("")
}

func (p *literalParser) dictOrSet() any {
	entries := value.NewMap()
	var isDict, isSet bool
	p.sequence("}", func() {
		key := p.value()
		if kind := value.TypeName(key); kind == "list" || kind == "dict" {
			p.fail()
		} else if p.take(":") {
			isDict = true
			entries.Set(key, p.value())
		} else {
			isSet = true
			entries.Set(key, nil)
		}
	})
	switch {
	case isDict && isSet:
		return p.fail()
	case isSet:
		return entries.Keys()
	}
	return entries
}

func (p *literalParser) number(sign string) any {
	p.skipSpace()
	if text := floatLiteral().FindString(p.rest); text != "" {
		p.rest = p.rest[len(text):]
		f, _ := strconv.ParseFloat(sign+strings.ReplaceAll(text, "_", ""), 64) // out of range gives an infinity
		return f
	}
	text := integerLiteral().FindString(p.rest)
	if text == "" || len(text) > maxLiteralDigits {
		return p.fail()
	}
	p.rest = p.rest[len(text):]
	n, _ := new(big.Int).SetString(sign+text, 0)
	return value.Int(n)
}

// strings reads neighbouring strings, which Python joins.
func (p *literalParser) strings() any {
	var joined strings.Builder
	for {
		opening := stringOpening().FindStringSubmatch(p.rest)
		if opening == nil {
			return joined.String()
		}
		p.rest = p.rest[len(opening[0]):]
		raw, quote := strings.ContainsAny(opening[1], "rR"), opening[2]
		for !strings.HasPrefix(p.rest, quote) {
			switch {
			case len(p.rest) < 2:
				return p.fail()
			case p.rest[0] != '\\':
				joined.WriteByte(p.rest[0])
				p.rest = p.rest[1:]
			case raw:
				joined.WriteString(p.rest[:2])
				p.rest = p.rest[2:]
			default:
				joined.WriteString(p.escape())
			}
		}
		p.rest = p.rest[len(quote):]
		p.skipSpace()
	}
}

func (p *literalParser) escape() string {
	const names, meanings = `\'"abfnrtv`, "\\'\"\a\b\f\n\r\t\v"
	letter := p.rest[1]
	if i := strings.IndexByte(names, letter); i >= 0 {
		p.rest = p.rest[2:]
		return meanings[i : i+1]
	}
	after := p.rest[1:min(4, len(p.rest))]
	start, end, base := 1, 1+len(after)-len(strings.TrimLeft(after, "01234567")), 8
	if i := slices.Index([]byte("xuU"), letter); i >= 0 {
		start, end, base = 2, 2+2<<i, 16
	} else if letter == 'N' {
		p.fail()
		return ""
	} else if start == end {
		p.rest = p.rest[1:]
		return `\`
	}
	code, err := strconv.ParseUint(p.rest[start:min(end, len(p.rest))], base, 32)
	if err != nil || end > len(p.rest) || code > utf8.MaxRune {
		p.fail()
		return ""
	}
	p.rest = p.rest[end:]
	return string(rune(code))
}
