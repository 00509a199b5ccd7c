package jinja

import (
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"goplay/internal/lazy"
	"goplay/internal/value"
)

// tag reads the tokens inside a tag, up to its end. With tokenEOF it reads a bare expression.
func (l *lexer) tag(end tokenKind) {
	closer := l.syntax.BlockEnd
	if end == tokenPrintEnd {
		closer = l.syntax.VariableEnd
	}
	var awaited []byte
	for l.skipSpace(); l.at < len(l.source); l.skipSpace() {
		start := l.at
		if end != tokenEOF && len(awaited) == 0 && l.closeTag(closer, end == tokenBlockEnd) {
			l.emit(end, "", start, l.at)
			return
		}
		switch first, _ := utf8.DecodeRuneInString(l.rest()); {
		case first >= '0' && first <= '9':
			l.number()
		case first == '_' || unicode.IsLetter(first):
			l.at = len(l.source) - len(strings.TrimLeftFunc(l.rest(), isNameRune))
			l.emit(tokenName, l.source[start:l.at], start, l.at)
		case first == '\'' || first == '"':
			l.quoted(l.literalBackslashes && end == tokenPrintEnd)
		default:
			awaited = l.operator(first, awaited)
		}
	}
}

func isNameRune(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// operator reads punctuation, and returns the closing brackets that are still expected after it.
func (l *lexer) operator(first rune, awaited []byte) []byte {
	start := l.at
	switch l.rest()[:min(2, len(l.rest()))] {
	case "//", "**", "==", "!=", ">=", "<=":
		l.at++
	}
	if !strings.ContainsRune("+-/*%~[](){}><=.:|,;", first) && l.at == start {
		panic(badSyntax(start, "unexpected char %s at %d", value.Repr(string(first)), start))
	}
	l.at++
	l.emit(tokenOperator, l.source[start:l.at], start, l.at)
	if i := strings.IndexRune("([{", first); i >= 0 {
		return append(awaited, ")]}"[i])
	}
	last := len(awaited) - 1
	switch {
	case !strings.ContainsRune(")]}", first):
		return awaited
	case last < 0:
		panic(badSyntax(start, "unexpected '%c'", first))
	case rune(awaited[last]) != first:
		panic(badSyntax(start, "unexpected '%c', expected '%c'", first, awaited[last]))
	}
	return awaited[:last]
}

var (
	floatLiteral   = lazy.Regexp(`^\d+(_\d+)*((\.\d+(_\d+)*)?[eE][+-]?\d+(_\d+)*|\.\d+(_\d+)*)`)
	integerLiteral = lazy.Regexp(`(?i)^(0b(_?[01])+|0o(_?[0-7])+|0x(_?[\da-f])+|[1-9](_?\d)*|0(_?0)*)`)
)

func (l *lexer) number() {
	var number any
	text := floatLiteral().FindString(l.rest())
	// After a dot, as in a.0.1, digits are an index.
	if text != "" && !strings.HasSuffix(l.source[:l.at], ".") {
		number, _ = strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	} else {
		text = integerLiteral().FindString(l.rest())
		if len(text) > maxIntegerBits/4 {
			panic(badSyntax(l.at, "the number has too many digits"))
		}
		n, _ := new(big.Int).SetString(text, 0)
		number = value.Int(n)
	}
	l.tokens = append(l.tokens, token{span: span{l.at, l.at + len(text)}, kind: tokenNumber, text: text, number: number})
	l.at += len(text)
}

func (l *lexer) quoted(literalBackslashes bool) {
	start, quote := l.at, l.source[l.at]
	for l.at++; l.at < len(l.source) && l.source[l.at] != quote; l.at++ {
		if l.source[l.at] == '\\' {
			l.at++
		}
	}
	if l.at >= len(l.source) {
		panic(badSyntax(start, "unexpected char %s at %d", value.Repr(string(quote)), start))
	}
	text := strings.ReplaceAll(l.source[start+1:l.at], "\n", l.syntax.Newline)
	if !literalBackslashes {
		text = unescape(text, start)
	}
	l.at++
	l.emit(tokenString, text, start, l.at)
}

// unescape reads Python's escapes. One that Python does not know keeps its backslash.
func unescape(text string, offset int) string {
	var b strings.Builder
	for {
		before, rest, found := strings.Cut(text, `\`)
		if b.WriteString(before); !found {
			return b.String()
		}
		simple := strings.IndexByte(`\'"abfnrtv`, rest[0])
		switch width := hexEscapeWidths[rest[0]]; {
		case simple >= 0:
			b.WriteByte("\\'\"\a\b\f\n\r\t\v"[simple])
			text = rest[1:]
		case rest[0] == '\n':
			text = rest[1:]
		case width > 0:
			code, err := strconv.ParseUint(rest[1:min(1+width, len(rest))], 16, 32)
			if err != nil || len(rest) <= width || code > unicode.MaxRune {
				panic(badSyntax(offset, `truncated \%c%s escape`, rest[0], strings.Repeat("X", width)))
			}
			b.WriteRune(rune(code))
			text = rest[1+width:]
		case rest[0] >= '0' && rest[0] <= '7':
			digits := min(3, len(rest)-len(strings.TrimLeft(rest, "01234567")))
			code, _ := strconv.ParseUint(rest[:digits], 8, 32)
			b.WriteRune(rune(code))
			text = rest[digits:]
		case rest[0] == 'N':
			panic(badSyntax(offset, `the \N{name} escape is not supported: write the character or its \u code`))
		default:
			b.WriteByte('\\')
			text = rest
		}
	}
}

var hexEscapeWidths = map[byte]int{'x': 2, 'u': 4, 'U': 8}
