package ansiblebridge

import (
	"cmp"
	"strings"

	"goplay/internal/project/vault"
	"goplay/internal/value"
	"goplay/jinja"
	"goplay/modules"
)

// sender prepares the values of one task for a worker. Variables go as they are stored, and Ansible renders those that it
// reads, so a lookup in an unused variable does not run. Only text that the user wrote goes as a template. Ansible 2.19
// and later render nothing else. For older releases, the worker marks as unsafe what is tagged as untrusted.
type sender struct {
	*Handover
	task    *modules.Task
	keyring *vault.Keyring
	// sentSecret is set once a secret has been sent.
	sentSecret bool
	// err is the first error.
	err error
}

// variables leaves out hostvars and vars, which the worker adds.
func (s *sender) variables(scope value.Mapping) *value.Map {
	vars := value.NewMap()
	for _, name := range scope.Names() {
		if stored, ok := scope.Var(name); ok && name != "hostvars" && name != "vars" {
			sentSecret := s.sentSecret
			vars.Set(name, s.stored(stored, 0))
			// As on goplay's own connections, the password for logging in does not make a result secret.
			if strings.HasPrefix(name, "ansible_") && strings.Contains(name, "_pass") {
				s.sentSecret = sentSecret
			}
		}
	}
	return vars
}

func (s *sender) stored(v any, marks value.Marks) any {
	switch v := v.(type) {
	case value.Marked:
		s.sentSecret = s.sentSecret || v.Marks&value.Secret != 0
		return s.stored(v.Value, marks|v.Marks)
	case value.Template:
		return v
	case string:
		// Two texts with one brace each may be joined into a template.
		if marks&value.Untrusted != 0 || strings.Contains(v, "{") {
			return tag{"untrusted", v}
		}
	case value.Bytes:
		return tag{"untrusted", v}
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = s.stored(item, marks)
		}
		return items
	case value.Tuple:
		return value.Tuple(s.stored([]any(v), marks).([]any))
	case *value.Map:
		pairs := make([]any, 0, 2*v.Len())
		for key, item := range v.All() {
			pairs = append(pairs, s.stored(key, marks), s.stored(item, marks))
		}
		return tag{"dict", pairs}
	case *vault.Inline:
		s.sentSecret = true
		return v
	case value.Deferred:
		forced, err := v.Force()
		s.err = cmp.Or(s.err, err)
		return s.stored(forced, marks)
	case jinja.Foreign:
		return s.variables(v.Scope)
	case value.Mapping:
		return s.variables(v)
	}
	return v
}

// argument sends as templates the parts of a rendered argument that the task has as plain text. A plugin may then evaluate
// them as expressions, as assert does. All else is data, and is never rendered again.
func (s *sender) argument(plain, asWritten any) any {
	switch plain := plain.(type) {
	case string:
		if text, isText := asWritten.(string); isText && text == plain && !value.HasJinja(text) {
			return value.Template{Text: text}
		}
	case []any:
		if items, _ := asWritten.([]any); len(items) == len(plain) {
			sent := make([]any, len(plain))
			for i := range plain {
				sent[i] = s.argument(plain[i], items[i])
			}
			return sent
		}
	case *value.Map:
		if dict, isDict := asWritten.(*value.Map); isDict {
			var pairs []any
			for key, item := range plain.All() {
				pairs = append(pairs, s.argument(key, nil), s.argument(item, dict.Value(key)))
			}
			return tag{"dict", pairs}
		}
	}
	if s.Untrusted {
		return s.stored(plain, value.Untrusted)
	}
	return s.stored(plain, 0)
}
