package postgresql

import (
	"fmt"
	"slices"
	"strings"

	"goplay/internal/lazy"
)

func identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// literal quotes text so that it reads the same whatever standard_conforming_strings is.
func literal(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if strings.Contains(text, `\`) {
		return " E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}

// joined quotes each text, and puts commas between them.
func joined(texts []string, quote func(string) string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return strings.Join(quoted, ",")
}

// clause returns the keyword and the quoted text with a space before each, or nothing for an empty text.
func clause(keyword, text string, quote func(string) string) string {
	if text == "" {
		return ""
	}
	return " " + keyword + " " + quote(text)
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func orEmpty(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}

var quotedName = lazy.Regexp(`^"([^"]|"")+"$`)

// unquoted takes off the double quotes that the name of a role or schema may bring.
func unquoted(name string) string {
	if quotedName().MatchString(name) {
		return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
	}
	return name
}

var looksLikeSQL = lazy.Regexp(`(?i)['"].*--|(union|intersect|except).*select|;.*(select|update|insert|delete|drop|truncate|alter)`)

// screen refuses the texts that look like SQL, if the task asks for that. They would be quoted in any case.
func (l *login) screen(texts ...string) error {
	texts = slices.DeleteFunc(append(texts, l.SessionRole), func(text string) bool { return l.TrustInput || !looksLikeSQL().MatchString(text) })
	if len(texts) > 0 {
		return fmt.Errorf("Passed input '%s' is potentially dangerous", strings.Join(texts, ", ")) //nolint:staticcheck // Ansible's words
	}
	return nil
}
