package modules

import (
	"reflect"
	"slices"
	"strings"
	"sync"
)

// Option is one option of a module, read from the tags of a struct field:
//
//	Path  string `arg:"path,required,path" alias:"dest,name" doc:"File to edit."`
//	State string `arg:"state" default:"present" choices:"present,absent" excludes:"other" requires:"path" doc:"…"`
//
// After the name, arg may list: required; path, which expands ~ and $VAR as the host's user sees them;
// secret; nullable, on an any whose default does not replace null;
// rest, on a *value.Map that takes every undeclared option, as in Lenient; and unsupported, which refuses the option
// by name unless it has its default. Choices that hold a comma have | between them.
//
// A field is a string, bool, int or float64, a pointer to one (nil when not given), a slice of any of these,
// *value.Map, any, or a struct of sub-options. Embedded structs add their options. An option given as null
// counts as not given. If the module has a method Validate() error, it is called once the fields are set.
type Option struct {
	Name, Doc, Default string
	Aliases, Choices   []string
	Excludes, Requires []string
	Required, Path     bool
	Secret, Rest       bool
	Unsupported        bool
	Nullable           bool
	// Type is str, path, bool, int, float, list, dict or raw.
	Type       string
	SubOptions []Option

	field []int
}

// Options lists the module's options in the order declared.
func (d *Definition) Options() []Option { return optionsOf(reflect.TypeOf(d.New()).Elem()) }

// HasOption reports whether name is a declared option or an alias of one.
func (d *Definition) HasOption(name string) bool { return findOption(d.Options(), name) != nil }

func findOption(options []Option, name string) *Option {
	for i := range options {
		if o := &options[i]; !o.Rest && (o.Name == name || slices.Contains(o.Aliases, name)) {
			return o
		}
	}
	return nil
}

// spellings lists the names and aliases of the declared options.
func spellings(options []Option) (names []string) {
	for _, option := range options {
		if !option.Rest {
			names = append(append(names, option.Name), option.Aliases...)
		}
	}
	return names
}

var optionsByType sync.Map

func optionsOf(t reflect.Type) []Option {
	if cached, ok := optionsByType.Load(t); ok {
		return cached.([]Option)
	}
	var options []Option
	for _, field := range reflect.VisibleFields(t) {
		if _, declared := field.Tag.Lookup("arg"); declared {
			options = append(options, readOption(field))
		}
	}
	optionsByType.Store(t, options)
	return options
}

func readOption(field reflect.StructField) Option {
	list := func(tag string) []string {
		text := field.Tag.Get(tag)
		if strings.Contains(text, "|") {
			return strings.Split(text, "|")
		}
		return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
	}
	name, flagText, _ := strings.Cut(field.Tag.Get("arg"), ",")
	flag := func(word string) bool { return slices.Contains(strings.Split(flagText, ","), word) }
	option := Option{
		Name: name, Doc: field.Tag.Get("doc"), Default: field.Tag.Get("default"),
		Aliases: list("alias"), Choices: list("choices"), Excludes: list("excludes"), Requires: list("requires"),
		Required: flag("required"), Path: flag("path"), Secret: flag("secret"), Rest: flag("rest"),
		Unsupported: flag("unsupported"), Nullable: flag("nullable"), Type: typeName(field.Type), field: field.Index,
	}
	if option.Path && option.Type == "str" {
		option.Type = "path"
	}
	element := field.Type
	for element != mapType && (element.Kind() == reflect.Pointer || element.Kind() == reflect.Slice) {
		element = element.Elem()
	}
	if element.Kind() == reflect.Struct {
		option.SubOptions = optionsOf(element)
	}
	return option
}

func typeName(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return typeName(t.Elem())
	case reflect.String:
		return "str"
	case reflect.Bool:
		return "bool"
	case reflect.Int, reflect.Int64:
		return "int"
	case reflect.Float64:
		return "float"
	case reflect.Slice:
		return "list"
	case reflect.Struct:
		return "dict"
	default:
		return "raw"
	}
}
