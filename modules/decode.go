package modules

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/value"
)

var mapType = reflect.TypeFor[*value.Map]()

// decoder fills an options struct from a task's arguments.
type decoder struct {
	module     string
	expandPath func(string) (string, error)
	// secrets collects the texts of secret options, so that the result can be cleared of them.
	secrets []string
}

// Decode fills the options struct that target points to, for a plugin other than a module. Paths stay as written.
func Decode(plugin string, target any, args *value.Map) error {
	d := decoder{module: plugin, expandPath: asWritten}
	return d.fill(reflect.ValueOf(target).Elem(), args)
}

func (d *decoder) fill(target reflect.Value, args *value.Map) error {
	options := optionsOf(target.Type())
	given, rest := byOption(options, args)
	if i := slices.IndexFunc(options, func(o Option) bool { return o.Rest }); i >= 0 {
		target.FieldByIndex(options[i].field).Set(reflect.ValueOf(rest))
	} else if rest.Len() > 0 {
		return d.unknown(options, rest)
	}
	if err := checkPresence(options, given); err != nil {
		return err
	}
	for i := range options {
		option := &options[i]
		v, ok := given[option.Name]
		if !ok && option.Default == "" {
			continue
		}
		if !ok {
			v = option.Default
		}
		if err := d.setOption(target.FieldByIndex(option.field), option, v); err != nil {
			return diag.At(args.PosOf(option.Name), err)
		}
	}
	return nil
}

// byOption returns the given values under their options' own names, and the arguments that are no option.
func byOption(options []Option, args *value.Map) (given map[string]any, rest *value.Map) {
	given, rest = map[string]any{}, value.NewMap()
	for key, v := range args.All() {
		option := findOption(options, value.Str(key))
		if option == nil {
			rest.SetAt(key, v, args.PosOf(key))
		} else if _, have := given[option.Name]; (v != nil || option.Nullable) && (!have || key != option.Name) {
			// As in Ansible, an alias wins over the option's own name.
			given[option.Name] = v
		}
	}
	return given, rest
}

// Invocation returns a task's arguments as a playbook reads them back: those that were given, and every option with the value
// that the module gets for it, or null. Paths stay as written, and so does a value that its option refuses.
func (d *Definition) Invocation(args *value.Map) *value.Map {
	options, module, all := d.Options(), reflect.ValueOf(d.New()).Elem(), args.Clone()
	given, _ := byOption(options, args)
	decoder := decoder{expandPath: asWritten}
	for _, option := range options {
		if option.Rest {
			continue
		}
		v, ok := given[option.Name]
		if !ok && option.Default != "" {
			v = option.Default
		}
		if field := module.FieldByIndex(option.field); v != nil && option.SubOptions == nil && decoder.set(field, &option, v) == nil {
			v = plainValue(field)
		}
		all.Set(option.Name, v)
	}
	if text, ok := all.Get(d.FreeForm); ok && d.Verbatim {
		all.Set("_raw_params", cmp.Or(all.Value("_raw_params"), text))
	}
	return all
}

// plainValue returns a decoded field as a playbook's value.
func plainValue(field reflect.Value) any {
	switch kind := field.Kind(); {
	case kind == reflect.Pointer && field.Type() != mapType:
		return plainValue(field.Elem())
	case kind == reflect.Slice:
		items := make([]any, field.Len())
		for i := range items {
			items[i] = plainValue(field.Index(i))
		}
		return items
	case kind == reflect.String:
		return field.String()
	case field.CanInt():
		return int(field.Int())
	}
	return field.Interface()
}

func asWritten(path string) (string, error) { return path, nil }

func (d *decoder) unknown(options []Option, rest *value.Map) error {
	known := spellings(options)
	var unknown []string
	for key := range rest.All() {
		unknown = append(unknown, value.Str(key))
	}
	hint := diag.DidYouMean(unknown[0], known)
	slices.Sort(known)
	slices.Sort(unknown)
	return diag.Errorf(diag.General, rest.Pos(), "Unsupported parameters for (%s) module: %s. Supported parameters include: %s.",
		d.module, strings.Join(unknown, ", "), strings.Join(known, ", ")).WithHint(hint)
}

func checkPresence(options []Option, given map[string]any) error {
	var missing []string
	for _, option := range options {
		if given[option.Name] == nil {
			if option.Required {
				missing = append(missing, option.Name)
			}
			continue
		}
		for _, other := range option.Excludes {
			if given[other] != nil {
				return diag.Errorf(diag.General, diag.Pos{}, "parameters are mutually exclusive: %s|%s", option.Name, other)
			}
		}
		for _, other := range option.Requires {
			if given[other] == nil {
				return diag.Errorf(diag.General, diag.Pos{}, "missing parameter(s) required by '%s': %s", option.Name, other)
			}
		}
	}
	if missing != nil {
		slices.Sort(missing)
		return diag.Errorf(diag.General, diag.Pos{}, "missing required arguments: %s", strings.Join(missing, ", "))
	}
	return nil
}

func (d *decoder) setOption(field reflect.Value, option *Option, v any) error {
	if text := value.Str(v); option.Secret && text != "" {
		d.secrets = append(d.secrets, text)
	}
	if err := d.set(field, option, v); err != nil || !option.Unsupported {
		return err
	}
	usual := reflect.New(field.Type()).Elem()
	if option.Default != "" {
		if err := d.set(usual, option, option.Default); err != nil {
			return err
		}
	}
	if reflect.DeepEqual(usual.Interface(), field.Interface()) || field.Kind() == reflect.Slice && field.Len() == 0 {
		return nil
	}
	return diag.Errorf(diag.Unsupported, diag.Pos{}, "goplay does not support the option %s of %s", option.Name, d.module)
}

func (d *decoder) set(field reflect.Value, option *Option, v any) error {
	ok := true
	switch kind := field.Kind(); {
	case field.Type() == mapType || kind == reflect.Struct:
		var m *value.Map
		if m, ok = ToDict(v); ok && kind == reflect.Struct {
			return d.fill(field, m)
		} else if ok {
			field.Set(reflect.ValueOf(m))
		}
	case kind == reflect.Pointer:
		field.Set(reflect.New(field.Type().Elem()))
		return d.set(field.Elem(), option, v)
	case kind == reflect.Slice:
		return d.setList(field, option, v)
	case kind == reflect.String:
		return d.setText(field, option, v)
	case kind == reflect.Bool:
		var b bool
		b, ok = value.ParseBool(v)
		field.SetBool(b)
	case field.CanInt():
		var n int
		n, ok = ToInt(v)
		field.SetInt(int64(n))
	case field.CanFloat():
		f, err := strconv.ParseFloat(strings.TrimSpace(value.Str(v)), 64)
		ok = err == nil
		field.SetFloat(f)
	case v != nil:
		field.Set(reflect.ValueOf(v))
	}
	if !ok {
		return conversionError(option, v, typeName(field.Type()))
	}
	return nil
}

func conversionError(option *Option, v any, wanted string) error {
	why := ""
	if wanted == "bool" {
		why = ": the value is not a valid boolean"
	}
	return diag.Errorf(diag.General, diag.Pos{}, "argument '%s' is of type %s and we were unable to convert to %s"+why, option.Name, value.TypeName(v), wanted)
}

func (d *decoder) setList(field reflect.Value, option *Option, v any) error {
	items, isList := value.Items(v)
	text, isText := v.(string)
	_, isDict := v.(*value.Map)
	switch {
	case isList || isText && text == "":
	case isText:
		items = value.List(strings.Split(text, ","))
	case isDict:
		return conversionError(option, v, "list")
	default:
		items = []any{v}
	}
	field.Set(reflect.MakeSlice(field.Type(), len(items), len(items)))
	for i, item := range items {
		if err := d.set(field.Index(i), option, item); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) setText(field reflect.Value, option *Option, v any) error {
	var text string
	switch v := v.(type) {
	case nil:
	case value.Bytes:
		text = string(v)
	default:
		text = value.Str(v)
	}
	if len(option.Choices) > 0 && !slices.Contains(option.Choices, text) {
		// YAML reads "upgrade: yes" as a boolean, which stands for the choice that means the same.
		i := slices.IndexFunc(option.Choices, func(choice string) bool {
			meaning, ok := value.ParseBool(choice)
			return ok && text == value.Str(meaning)
		})
		if i < 0 {
			return diag.Errorf(diag.General, diag.Pos{}, "value of %s must be one of: %s, got: %s",
				option.Name, strings.Join(option.Choices, ", "), text).WithHint(diag.DidYouMean(text, option.Choices))
		}
		text = option.Choices[i]
	}
	var err error
	if option.Path && strings.ContainsAny(text, "~$") {
		text, err = d.expandPath(text)
	}
	field.SetString(text)
	return err
}

// ToInt reads v as Ansible reads an integer option: a whole number, or the text of one.
func ToInt(v any) (int, bool) {
	switch v := v.(type) {
	case int:
		return v, true
	case bool:
		if v {
			return 1, true
		}
		return 0, true
	case float64:
		return int(v), v == math.Trunc(v) && math.Abs(v) < math.MaxInt64
	case string:
		if n, err := strconv.Atoi(strings.TrimSpace(v)); err == nil {
			return n, true
		}
		if f, err := strconv.ParseFloat(strings.TrimSpace(v), 64); err == nil {
			return ToInt(f)
		}
	}
	return 0, false
}

// ToDict reads v as Ansible reads a dict option: a dict, JSON text, or key=value pairs.
func ToDict(v any) (*value.Map, bool) {
	text, isText := v.(string)
	if isText && !strings.HasPrefix(text, "{") {
		return pairsToDict(text)
	}
	if isText {
		v, _ = value.ParseJSON(text) // bad JSON gives nil, which is no dict
	}
	m, ok := v.(*value.Map)
	return m, ok
}

func pairsToDict(text string) (*value.Map, bool) {
	var quote rune
	words := strings.FieldsFunc(text, func(r rune) bool {
		switch r {
		case quote:
			quote = 0
		case '"', '\'':
			quote = cmp.Or(quote, r)
		}
		return quote == 0 && (r == ',' || r == ' ')
	})
	m := value.NewMap()
	for _, word := range words {
		key, v, ok := strings.Cut(word, "=")
		if !ok {
			return nil, false
		}
		m.Set(key, strings.Trim(v, `"'`))
	}
	return m, m.Len() > 0
}
