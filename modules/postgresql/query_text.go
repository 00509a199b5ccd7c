package postgresql

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"goplay/internal/lazy"
	"goplay/internal/value"
	"goplay/modules/internal/dbserver"
)

var placeholder = lazy.Regexp(`(?s)%(\([^)]*\))?.?`)

// bind puts quoted values in the places of %s and %(name)s, as psycopg does. Without values, a % is only itself.
func bind(text string, positional []any, named *value.Map) (bound string, err error) {
	if len(positional) == 0 && named.Len() == 0 {
		return text, nil
	}
	bound = placeholder().ReplaceAllStringFunc(text, func(place string) string {
		var v any
		switch name := strings.TrimSuffix(strings.TrimPrefix(place, "%("), ")s"); {
		case place == "%%":
			return "%"
		case place == "%s" && len(positional) > 0:
			v, positional = positional[0], positional[1:]
		case named.Has(name):
			v = named.Value(name)
		default:
			err = fmt.Errorf("the query has no value for %s", place)
			return place
		}
		quoted, failed := constant(v)
		if failed != nil {
			err = failed
		}
		return quoted
	})
	if err == nil && len(positional) > 0 {
		err = errors.New("the query has fewer places than positional_args has values")
	}
	return bound, err
}

func constant(v any) (string, error) {
	if items, isList := value.Items(v); isList {
		// Ansible takes a list that holds only another for that one.
		if len(items) == 1 {
			if _, isNested := value.Items(items[0]); isNested {
				return constant(items[0])
			}
		}
		return literal(arrayText(items)), nil
	}
	switch v := v.(type) {
	case nil:
		return "NULL", nil
	case bool:
		return strings.ToLower(value.Str(v)), nil
	case int, *big.Int, float64:
		if f, _ := v.(float64); math.IsNaN(f) || math.IsInf(f, 0) {
			return literal(value.Str(v)) + "::float", nil
		}
		// After a minus sign, another would start a comment.
		return when(strings.HasPrefix(value.Str(v), "-"), " ") + value.Str(v), nil
	case *value.Map, value.Bytes:
		return "", dbserver.Unsupported("a %s as a value of a query", value.TypeName(v))
	}
	return literal(value.Str(v)), nil
}

var elementQuotes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func arrayText(items []any) string {
	elements := make([]string, len(items))
	for i, item := range items {
		inner, isList := value.Items(item)
		switch item.(type) {
		case nil:
			elements[i] = "NULL"
		case int, float64, bool:
			elements[i] = value.Str(item)
		default:
			if elements[i] = `"` + elementQuotes.Replace(value.Str(item)) + `"`; isList {
				elements[i] = arrayText(inner)
			}
		}
	}
	return "{" + strings.Join(elements, ", ") + "}"
}

// sqlText is SQL of the user's own, which may have several statements.
type sqlText struct {
	whole string
	// verbs has the first word of each statement.
	verbs []string
	// described is the last statement if it may return rows. psql can read it without finding a command or variable.
	described       string
	endsTransaction bool
}

var (
	sqlToken = lazy.Regexp(`^(?s:[eE]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|"[^"]*"|--[^\n\r]*|/\*|::|` +
		`\$(?:[A-Za-z_[:^ascii:]][\w[:^ascii:]]*)?\$|[A-Za-z_[:^ascii:]][\w$[:^ascii:]]*|\s+|.)`)
	commentEdge = lazy.Regexp(`/\*|\*/`)
	// psqlVariable matches what follows a colon. All of psql's own variables have names in capitals.
	psqlVariable = lazy.Regexp(`^[A-Z'"{]`)
	rowVerbs     = strings.Fields("( CALL EXECUTE EXPLAIN FETCH SELECT SHOW TABLE VALUES WITH")
)

// nextToken returns the start of the text: a word, a quoted text, a comment, space or a sign.
func nextToken(text string) (token string, closed bool) {
	switch token = sqlToken().FindString(text); {
	case token == "/*":
		for end, depth := 2, 1; ; {
			edge := commentEdge().FindStringIndex(text[end:])
			if edge == nil {
				return text, false
			}
			if depth++; text[end+edge[0]] == '*' {
				depth -= 2
			}
			if end += edge[1]; depth == 0 {
				return text[:end], true
			}
		}
	case len(token) > 1 && token[0] == '$':
		body, _, closed := strings.Cut(text[len(token):], token)
		return token + body + token, closed
	}
	return token, token != "'" && token != `"`
}

// scan finds the statements of a text.
func scan(text string) (sqlText, error) {
	scanned := sqlText{whole: text}
	var last sqlStatement
	for rest, ended := text, true; rest != ""; {
		token, closed := nextToken(rest)
		if !closed {
			return scanned, errors.New("the query has a quote or a comment that does not end")
		}
		rest = rest[len(token):]
		switch isBlank := strings.TrimSpace(token) == "" || strings.HasPrefix(token, "--") || strings.HasPrefix(token, "/*"); {
		case token == ";":
			ended = true
		case isBlank:
			last.text.WriteString(when(strings.Contains(token, "\n"), "\n") + " ")
		default:
			if ended {
				last, ended = sqlStatement{}, false
				scanned.verbs = append(scanned.verbs, strings.ToUpper(token))
			}
			if err := last.add(token, rest); err != nil {
				return scanned, err
			}
			scanned.endsTransaction = scanned.endsTransaction || last.endsTransaction()
		}
	}
	switch {
	case scanned.verbs == nil:
		return scanned, errors.New("can't execute an empty query")
	case !slices.Contains(rowVerbs, last.words[0]) && !last.returns:
		return scanned, nil
	case last.confusesPsql:
		return scanned, dbserver.Unsupported("a query with a colon or backslash that psql would take for its own")
	}
	scanned.described = last.text.String()
	return scanned, nil
}

// sqlStatement is one statement without its comments.
type sqlStatement struct {
	text strings.Builder
	// words has its first two tokens, in capitals.
	words                 []string
	returns, confusesPsql bool
}

func (s *sqlStatement) add(token, rest string) error {
	word := strings.ToUpper(token)
	if s.text.WriteString(token); len(s.words) < 2 {
		s.words = append(s.words, word)
	}
	s.returns = s.returns || word == "RETURNING" && s.words[0] != "CREATE"
	// Where a plain text with \' ends depends on a setting.
	s.confusesPsql = s.confusesPsql || token == `\` || token == ":" && psqlVariable().MatchString(rest) || token[0] == '\'' && strings.Contains(token, `\'`)
	if s.words[0] == "COPY" && (word == "STDIN" || word == "STDOUT") || word == "ISOLATION" && slices.Contains([]string{"SET", "BEGIN", "START"}, s.words[0]) {
		return dbserver.Unsupported("%s with %s in postgresql_query", s.words[0], word)
	}
	return nil
}

func (s *sqlStatement) endsTransaction() bool {
	return slices.Contains([]string{"COMMIT", "END", "ROLLBACK", "ABORT"}, s.words[0]) || slices.Equal(s.words, []string{"PREPARE", "TRANSACTION"})
}
