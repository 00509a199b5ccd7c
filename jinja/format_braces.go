package jinja

import (
	"strconv"
	"strings"

	"goplay/internal/lazy"
	"goplay/internal/python/pytime"
)

// braceFormatter holds the state of str.format.
type braceFormatter struct {
	call  *call
	named *dict
	// automatic counts the empty fields so far; numbered says that a field had a number.
	automatic int
	numbered  bool
}

func formatMethod(c *call) any {
	f := braceFormatter{call: c, named: c.namedDict()}
	if c.name == "format_map" {
		f.named = asDict(c.only("mapping"))
	}
	return f.format(c.input.(string), 0)
}

func (f *braceFormatter) format(text string, depth int) string {
	if depth > 1 && strings.Contains(text, "{") {
		panic(failure("Max string recursion exceeded"))
	}
	var b strings.Builder
	for {
		i := strings.IndexAny(text, "{}")
		if i < 0 {
			return b.String() + text
		}
		b.WriteString(text[:i])
		brace := text[i : i+1]
		if text = text[i+1:]; strings.HasPrefix(text, brace) {
			b.WriteString(brace)
			text = text[1:]
			continue
		}
		end := closingBrace(text)
		if brace == "}" || end < 0 {
			panic(failure("Single '%s' encountered in format string", brace))
		}
		b.WriteString(f.field(text[:end], depth))
		checkText(b.Len())
		text = text[end+1:]
	}
}

func closingBrace(text string) int {
	open := 1
	for i := range len(text) {
		switch text[i] {
		case '{':
			open++
		case '}':
			if open--; open == 0 {
				return i
			}
		}
	}
	return -1
}

var (
	fieldPattern    = lazy.Regexp(`(?s)^([^.\[!:]*)((?:\.[^.\[!:]+|\[[^\]]+\])*)(?:!([rsa]))?(?::(.*))?$`)
	accessorPattern = lazy.Regexp(`\.([^.\[]+)|\[([^\]]+)\]`)
	specPattern     = lazy.Regexp(`(?s)^(?:(.)?([<>=^]))?([-+ ])?(#)?(0)?(\d*)([,_])?(?:\.(\d+))?([a-zA-Z%])?$`)
)

func (f *braceFormatter) field(text string, depth int) string {
	parts := fieldPattern().FindStringSubmatch(text)
	if parts == nil {
		panic(failure("the format field {%s} is not valid", text))
	}
	v, s := f.argument(parts[1]), f.call.session
	for _, accessor := range accessorPattern().FindAllStringSubmatch(parts[2], -1) {
		if accessor[1] != "" {
			v = s.attribute(v, accessor[1])
		} else if index, err := strconv.Atoi(accessor[2]); err == nil {
			v = s.item(v, index)
		} else {
			v = s.item(v, accessor[2])
		}
	}
	if parts[3] != "" {
		v = converted(v, parts[3][0])
	}
	return formatValue(use(v), f.format(parts[4], depth+1))
}

func (f *braceFormatter) argument(name string) any {
	index, err := strconv.Atoi(name)
	switch {
	case name == "":
		index = f.automatic
		f.automatic++
	case err == nil:
		f.numbered = true
	default:
		if v, ok := f.named.get(name); ok {
			return v
		}
		panic(failure("format() has no argument named %s", repr(name)))
	}
	if f.numbered && f.automatic > 0 {
		panic(failure("cannot switch between automatic and manual field numbering"))
	}
	if index < 0 || index >= len(f.call.args) {
		panic(failure("Replacement index %d out of range for positional args tuple", index))
	}
	return f.call.args[index]
}

// formatValue is Python's format(v, spec).
func formatValue(v any, spec string) string {
	if spec == "" {
		return str(v)
	}
	if t, ok := asDateTime(v); ok {
		return pytime.Format(t.Time, spec, t.HasZone)
	}
	l := readLayout(spec, isNumber(v))
	hasVerb := func(verbs string) bool { return strings.IndexByte(verbs, l.verb) >= 0 }
	text, isText := v.(string)
	switch n := asBig(v); {
	case isText && hasVerb("\x00s") && l.sign+l.grouping == "" && !l.alternate && l.align != '=':
		return l.text(text)
	case n != nil && hasVerb("\x00bdnoxX") && l.precision < 0:
		return l.integer(n, 0)
	case n != nil && l.verb == 'c':
		return l.number(false, "", character(v), "", 0)
	case isNumber(v) && hasVerb("eEfFgG%"), typeName(v) == "float" && hasVerb("\x00n"):
		return l.float(asFloat(v))
	}
	panic(failure("Invalid format specifier '%s' for object of type '%s'", spec, typeName(v)))
}

func readLayout(spec string, forNumber bool) layout {
	parts := specPattern().FindStringSubmatch(spec)
	if parts == nil {
		panic(failure("Invalid format specifier '%s'", spec))
	}
	first := func(s string) byte { return (s + "\x00")[0] }
	l := layout{
		fill: parts[1], align: first(parts[2]), sign: strings.Trim(parts[3], "-"), alternate: parts[4] != "",
		grouping: parts[7], verb: first(parts[9]),
	}
	l.width, _ = cutNumber(parts[6], 0)
	l.precision, _ = cutNumber(parts[8], -1)
	if parts[5] != "" && l.fill == "" {
		if l.fill = "0"; l.align == 0 && forNumber {
			l.align = '='
		}
	}
	return l
}
