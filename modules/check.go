package modules

import (
	"reflect"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/value"
)

// CheckOption says, without a host, why the module would refuse an option. With known false, the value is
// computed only in the run, and sure is false if some value would be accepted.
func (d *Definition) CheckOption(name string, v any, known bool) (refusal *diag.Error, sure bool) {
	options, short := d.Options(), ShortName(d.Name)
	option := findOption(options, name)
	switch {
	case option == nil && slices.ContainsFunc(options, func(o Option) bool { return o.Rest }):
		return nil, false
	case option == nil:
		// A computed value may be omit.
		return diag.Errorf(diag.General, diag.Pos{}, "%s has no option %s", short, name).WithHint(diag.DidYouMean(name, spellings(options))), known
	case !known && option.Unsupported:
		return diag.Errorf(diag.Unsupported, diag.Pos{}, "goplay does not support the option %s of %s", option.Name, short), false
	case !known || v == nil:
		return nil, false
	}
	decoder := decoder{module: short, expandPath: asWritten}
	if err := decoder.setOption(reflect.ValueOf(d.New()).Elem().FieldByIndex(option.field), option, v); err != nil {
		return diag.At(diag.Pos{}, err), true
	}
	return nil, false
}

// CheckTogether says, without a host, why the module would refuse this combination of options. Each of them must have
// passed CheckOption. The options in computed are given too, but may come out as anything, or as omit.
func (d *Definition) CheckTogether(known *value.Map, computed []string) error {
	options := slices.Clone(d.Options())
	given, _ := byOption(options, known)
	for _, name := range computed {
		if open := findOption(options, name); open != nil {
			open.Required = false
			delete(given, open.Name)
			for i := range options {
				options[i].Requires = slices.DeleteFunc(slices.Clone(options[i].Requires), func(other string) bool { return other == open.Name })
			}
		}
	}
	if err := checkPresence(options, given); err != nil || len(computed) > 0 {
		return err
	}
	for _, option := range options {
		if option.Path && strings.ContainsAny(value.Str(given[option.Name]), "~$") {
			// Only the host can expand it.
			return nil
		}
	}
	module := d.New()
	if err := Decode(ShortName(d.Name), module, known); err != nil {
		return err
	}
	return validate(module)
}

// Accepts reports whether Refusal finds nothing.
func (d *Definition) Accepts(args *value.Map) bool { return d.Refusal(d.Name, args) == nil }

// Refusal returns what the module finds wrong with its arguments, as far as it can tell without a host.
func (d *Definition) Refusal(action string, args *value.Map) (err error) {
	defer diag.Recover(&err)
	module := d.New()
	if err := Decode(action, module, args); err != nil {
		return err
	}
	return validate(module)
}

// IsFixed reports whether a stored value is plain at every depth, so that a module gets it as it is.
func IsFixed(stored any) bool {
	switch v := stored.(type) {
	case value.Template, value.Marked, value.Deferred, value.Mapping:
		return false
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !IsFixed(item) })
	case *value.Map:
		for _, item := range v.All() {
			if !IsFixed(item) {
				return false
			}
		}
	}
	return true
}
