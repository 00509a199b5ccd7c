package preflight

import (
	"strings"

	"goplay/internal/diag"
	"goplay/internal/value"
)

// text is what is known of a name before the run.
type text struct {
	text  string
	known bool
	// pattern, for a name that is not known, has a * for each part that only the run can tell.
	pattern string
	// computed is set if it is not written out, and secret if it comes from a secret.
	computed, secret bool
}

// shown returns the name as a message may show it.
func (t text) shown() string {
	if t.secret {
		return "(secret)"
	}
	return t.text
}

func evaluateText(p Probe, stored any) text {
	if fixed, isFixed := stored.(string); isFixed {
		return text{text: fixed, known: true}
	}
	if resolved, err := p.Resolve(stored); err == nil {
		return text{text: strings.Join(texts(resolved), ","), known: true, computed: true, secret: p.Secret()}
	}
	written, isText := value.Text(stored)
	if !isText {
		return text{pattern: "*", computed: true}
	}
	pattern := patternOf(written, func(part string) string {
		if resolved, err := p.Resolve(value.Written(part, diag.Pos{})); err == nil {
			return value.Str(resolved)
		}
		return "*"
	})
	return text{pattern: pattern, computed: true, secret: p.Secret()}
}

// eachText evaluates a name for the calls of the current task.
func (s *survey) eachText(stored any, use func(cohort, text)) {
	for _, c := range s.calls {
		split(s, &s.current.Context, c, mostValues, func(p Probe) text { return evaluateText(p, stored) }, use)
	}
}

// patternOf replaces each expression of a template. One that has statements may give any text.
func patternOf(template string, replace func(expression string) string) string {
	if strings.Contains(template, "{%") {
		return "*"
	}
	pattern := value.Expressions.ReplaceAllStringFunc(template, replace)
	if strings.Contains(pattern, "}}") {
		// Expressions were nested.
		return "*"
	}
	return pattern
}

// fits reports whether a name matches a pattern, in which * stands for any text.
func fits(pattern, name string) bool {
	head, rest, isOpen := strings.Cut(pattern, "*")
	if !isOpen {
		return pattern == name
	}
	name, ok := strings.CutPrefix(name, head)
	parts := strings.Split(rest, "*")
	for _, part := range parts[:len(parts)-1] {
		if ok {
			_, name, ok = strings.Cut(name, part)
		}
	}
	return ok && strings.HasSuffix(name, parts[len(parts)-1])
}

// leaves returns the texts in a stored value, as they were written.
func leaves(stored any) (all []string) {
	// YAML's aliases can make a small file hold a huge value.
	budget := 1000
	var visit func(any)
	visit = func(stored any) {
		if budget--; budget < 0 {
			return
		}
		switch inner, _ := value.Unmark(stored); v := inner.(type) {
		case []any:
			for _, item := range v {
				visit(item)
			}
		case *value.Map:
			for _, item := range v.All() {
				visit(item)
			}
		case string, value.Template:
			all = append(all, value.AsWritten(v))
		}
	}
	visit(stored)
	return all
}
