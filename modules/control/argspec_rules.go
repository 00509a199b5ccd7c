package control

import (
	"slices"
	"strings"

	"goplay/internal/value"
)

// ruleList returns the entries of a rule such as required_together.
func ruleList(rules *value.Map, name string) []any {
	entries, _ := value.Items(rules.Value(name))
	return entries
}

func (l specLevel) absent(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return l.arguments.Has(name) })
}

func (l specLevel) checkExclusions(rules *value.Map) {
	var broken []string
	for _, entry := range ruleList(rules, "mutually_exclusive") {
		if names := texts(entry); len(names)-len(l.absent(names)) > 1 {
			broken = append(broken, strings.Join(names, "|"))
		}
	}
	if broken != nil {
		l.complain("parameters are mutually exclusive: %s", strings.Join(broken, ", "))
	}
}

func (l specLevel) checkDependencies(rules *value.Map) {
	for _, entry := range ruleList(rules, "required_together") {
		if names := texts(entry); len(l.absent(names)) > 0 && len(l.absent(names)) < len(names) {
			l.complain("parameters are required together: %s", strings.Join(names, ", "))
		}
	}
	for _, entry := range ruleList(rules, "required_one_of") {
		if names := texts(entry); len(l.absent(names)) == len(names) {
			l.complain("one of the following is required: %s", strings.Join(names, ", "))
		}
	}
	for _, entry := range ruleList(rules, "required_if") {
		l.checkRequiredIf(entry)
	}
	requiredBy, _ := rules.Value("required_by").(*value.Map)
	for name, others := range requiredBy.All() {
		missing := slices.DeleteFunc(texts(others), func(other string) bool { return l.arguments.Value(other) != nil })
		if l.arguments.Value(name) != nil && len(missing) > 0 {
			l.complain("missing parameter(s) required by '%s': %s", value.Str(name), strings.Join(missing, ", "))
		}
	}
}

// checkRequiredIf checks [name, value, others], where a true fourth item makes one of the others enough.
func (l specLevel) checkRequiredIf(entry any) {
	parts, _ := value.Items(entry)
	if len(parts) < 3 {
		l.complain("required_if needs a name, a value and a list of names, not %s", value.Repr(entry))
		return
	}
	if v, given := l.arguments.Get(parts[0]); !given || !value.Equal(v, parts[1]) {
		return
	}
	others, quantity := texts(parts[2]), "all"
	missing := l.absent(others)
	if len(parts) > 3 && value.Truth(parts[3]) {
		if quantity = "any"; len(missing) < len(others) {
			return
		}
	}
	if len(missing) > 0 {
		l.complain("%s is %s but %s of the following are missing: %s",
			value.Str(parts[0]), value.Str(parts[1]), quantity, strings.Join(missing, ", "))
	}
}
