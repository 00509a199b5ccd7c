package executor

import "goplay/internal/value"

// printable returns result fields as plain values. Only the facts may hold stored values. They are left out when
// nothing would print them, since some facts are parsed only when they are read.
func (r *Runner) printable(fields *value.Map, marks *value.Marks) *value.Map {
	if fields.Value("exception") == noTraceback {
		fields = fields.Clone()
		fields.Delete("exception")
	}
	// The invocation field is only for playbooks. In events it would reveal arguments that Ansible does not print.
	if fields.Has("invocation") {
		fields = fields.Clone()
		fields.Delete("invocation")
	}
	if facts, ok := fields.Get("ansible_facts"); ok {
		fields = fields.Clone()
		fields.Delete("ansible_facts")
		if r.printsFacts() {
			plain, found := unrendered(facts)
			*marks |= found
			fields.Set("ansible_facts", plain)
		}
	}
	if items, ok := fields.Value("results").([]any); ok {
		cleaned := make([]any, len(items))
		for i, item := range items {
			cleaned[i] = item
			if itemFields, ok := item.(*value.Map); ok {
				cleaned[i] = r.printable(itemFields, marks)
			}
		}
		fields = fields.Clone()
		fields.Set("results", cleaned)
	}
	return fields
}

func (r *Runner) printsFacts() bool { return r.config.Verbosity > 0 || r.options.WholeResults }

// unrendered turns a stored value into a plain one without evaluating its templates or showing its secrets.
func unrendered(stored any) (plain any, marks value.Marks) { return asWritten(stored, false) }

// asWritten is unrendered, but with decrypt it gives the text of each !vault value.
func asWritten(stored any, decrypt bool) (plain any, marks value.Marks) {
	var convert func(v any) any
	convert = func(v any) any {
		switch v := v.(type) {
		case value.Template:
			return v.Text
		case value.Marked:
			marks |= v.Marks
			return convert(v.Value)
		case value.Unknown:
			return v.String()
		case value.Deferred:
			forced, err := v.Force()
			if _, found := value.Unmark(forced); err != nil || found&value.Secret != 0 && !decrypt {
				return "********"
			}
			return convert(forced)
		case []any:
			list := make([]any, len(v))
			for i, item := range v {
				list[i] = convert(item)
			}
			return list
		case *value.Map:
			dict := value.NewMap()
			for key, item := range v.All() {
				if key != value.OtherKeys {
					dict.Set(key, convert(item))
				}
			}
			return dict
		}
		return v
	}
	return convert(stored), marks
}
