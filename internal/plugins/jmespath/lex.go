package jmespath

import (
	"fmt"
	"strconv"
	"strings"

	"goplay/internal/lazy"
	"goplay/internal/value"
)

// The kinds of token that are not spelt by their own punctuation.
const (
	nameToken    = "a name"
	quotedToken  = "a quoted name"
	numberToken  = "a number"
	literalToken = "a literal"
	endToken     = "the end"
)

type token struct {
	kind   string
	value  any
	offset int
}

var tokenSyntax = lazy.Regexp(`(?s)^(?:[A-Za-z_]\w*|-?\d+|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` +
	"`(?:[^`\\\\]|\\\\.)*`" + `|\[\]|\[\?|\|\||&&|[<>!=]=|[.*\[\],:@(){}|&<>!])`)

func lex(query string) ([]token, error) {
	var tokens []token
	for rest := query; ; {
		rest = strings.TrimLeft(rest, " \t\r\n")
		offset := len(query) - len(rest)
		if rest == "" {
			return append(tokens, token{kind: endToken, offset: offset}), nil
		}
		text := tokenSyntax().FindString(rest)
		if text == "" {
			return nil, fmt.Errorf("the query cannot be read from column %d on", offset+1)
		}
		kind, v, err := readToken(text)
		if err != nil {
			return nil, fmt.Errorf("the query has a bad value at column %d: %w", offset+1, err)
		}
		tokens, rest = append(tokens, token{kind, v, offset}), rest[len(text):]
	}
}

func readToken(text string) (kind string, v any, err error) {
	switch c := text[0]; {
	case c == '"':
		v, err = value.ParseJSON(text)
		return quotedToken, v, err
	case c == '\'':
		return literalToken, strings.ReplaceAll(text[1:len(text)-1], `\'`, "'"), nil
	case c == '`':
		inside := strings.ReplaceAll(text[1:len(text)-1], "\\`", "`")
		if v, err = value.ParseJSON(inside); err != nil {
			// An old spelling that playbooks still use: `text` without quotes.
			v, err = value.ParseJSON(`"` + strings.TrimLeft(inside, " \t\r\n") + `"`)
		}
		return literalToken, v, err
	case c == '-' || c >= '0' && c <= '9':
		v, err = strconv.Atoi(text)
		return numberToken, v, err
	case c == '_' || c >= 'A' && c <= 'Z' || c >= 'a' && c <= 'z':
		return nameToken, text, nil
	}
	return text, nil, nil
}
