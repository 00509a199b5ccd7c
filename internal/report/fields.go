package report

import (
	"cmp"
	"slices"
	"strings"

	"goplay/internal/event"
	"goplay/internal/value"
)

const (
	censoredNote = "the output has been hidden due to the fact that 'no_log: true' was specified for this result"
	wholeSecret  = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"
	partSecret   = "********"
)

// visibleFields returns what may be printed of a result, in a map that the caller may change.
func visibleFields(r *event.Result, verbosity int) *value.Map {
	var fields *value.Map
	switch {
	case r.NoLog:
		fields = value.NewMap("censored", censoredNote)
		copyFields(fields, r.Fields, "changed", "attempts", "retries")
	case r.Shown != nil:
		fields = r.Shown.Clone()
		copyFields(fields, r.Fields, "changed", "attempts", "retries", "failed_when_result", "ansible_loop_var", "ansible_index_var",
			"ansible_loop", r.Fields.Value("ansible_loop_var"), r.Fields.Value("ansible_index_var"))
	default:
		fields = r.Fields.Clone()
	}
	deleteFields(fields, "failed", "skipped", "exception", "warnings", "deprecations")
	if verbosity < 3 {
		deleteFields(fields, "invocation", "diff")
	}
	if r.Looped && r.Status == event.Skipped {
		fields.Delete("results")
	}
	if r.Task.Module == "ansible.builtin.debug" {
		fields = debugFields(fields)
	}
	return maskMap(fields, r.Secrets)
}

// debugFields keeps what the user asked debug for.
func debugFields(fields *value.Map) *value.Map {
	if msg, ok := fields.Get("msg"); ok {
		return value.NewMap("msg", msg)
	}
	deleteFields(fields, "changed", "invocation", "skip_reason", "ansible_loop_var", "ansible_index_var", "ansible_loop")
	return fields
}

func copyFields(to, from *value.Map, names ...any) {
	for _, name := range names {
		if v, ok := from.Get(name); ok {
			to.Set(name, v)
		}
	}
}

func deleteFields(fields *value.Map, names ...any) {
	for _, name := range names {
		fields.Delete(name)
	}
}

// mask returns a plain value without the texts that were given for secret options.
func mask(v any, secrets []string) any {
	if len(secrets) == 0 {
		return v
	}
	if items, ok := value.Items(v); ok {
		masked := make([]any, len(items))
		for i, item := range items {
			masked[i] = mask(item, secrets)
		}
		return masked
	}
	switch v := v.(type) {
	case *value.Map:
		return maskMap(v, secrets)
	case value.Bytes:
		return maskText(string(v), secrets)
	case string:
		return maskText(v, secrets)
	case int, float64:
		if slices.Contains(secrets, value.Str(v)) {
			return wholeSecret
		}
	}
	return v
}

func maskMap(m *value.Map, secrets []string) *value.Map {
	if len(secrets) == 0 {
		return m
	}
	masked := value.NewMap()
	for key, v := range m.All() {
		masked.Set(key, mask(v, secrets))
	}
	return masked
}

func maskText(text string, secrets []string) string {
	if text != "" && slices.Contains(secrets, text) {
		return wholeSecret
	}
	// The longest goes first, since one secret may contain another.
	for _, secret := range slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, partSecret)
		}
	}
	return text
}
