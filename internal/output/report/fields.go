package report

import (
	"goplay/internal/output/event"
	"goplay/internal/value"
)

// visibleFields returns what may be printed of a result, in a map that the caller may change.
func visibleFields(r *event.Result, verbosity int) *value.Map {
	fields := wholeFields(r, verbosity)
	if r.Task.Traits.Has(event.PrintsMessage) {
		return debugFields(fields)
	}
	return fields
}

// wholeFields is visibleFields for the outputs that do not reduce debug's result to its message.
func wholeFields(r *event.Result, verbosity int) *value.Map {
	var fields *value.Map
	switch {
	case r.NoLog:
		fields = value.NewMap("censored", event.Censored)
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
	if r.Item == nil && r.Status == event.Skipped {
		fields.Delete("results")
	}
	return fields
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
