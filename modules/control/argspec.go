package control

import (
	"fmt"
	"slices"
	"strings"

	"goplay/internal/value"
)

// specCheck gathers all that is wrong with a set of arguments.
type specCheck struct {
	problems []string
	// unknown holds the dotted names of undeclared arguments, and supported what was allowed beside them.
	unknown   []string
	supported string
}

// specLevel is the arguments at one depth, with their options.
type specLevel struct {
	*specCheck
	options, arguments *value.Map
	// parents are the names of the options above.
	parents []string
}

func checkArguments(options, arguments *value.Map) []string {
	check := new(specCheck)
	specLevel{specCheck: check, options: options, arguments: arguments.Clone()}.check(nil)
	if len(check.unknown) > 0 {
		slices.Sort(check.unknown)
		check.problems = append(check.problems, fmt.Sprintf("%s. Supported parameters include: %s.",
			strings.Join(slices.Compact(check.unknown), ", "), check.supported))
	}
	return check.problems
}

// check checks the level. The rules between its arguments are entries of the option above.
func (l specLevel) check(rules *value.Map) {
	l.resolveAliases()
	l.checkExclusions(rules)
	l.applyDefaults()
	l.checkRequired()
	for _, step := range []func(name string, option *value.Map){l.checkType, l.checkChoices} {
		l.eachOption(step)
	}
	l.checkDependencies(rules)
	l.eachOption(l.checkSubOptions)
}

func (l specLevel) eachOption(visit func(name string, option *value.Map)) {
	for name, v := range l.options.All() {
		option, _ := v.(*value.Map)
		visit(value.Str(name), option)
	}
}

func (l specLevel) where() string {
	if len(l.parents) == 0 {
		return ""
	}
	return " found in " + strings.Join(l.parents, " -> ")
}

func (l specLevel) complain(format string, args ...any) {
	l.problems = append(l.problems, fmt.Sprintf(format, args...)+l.where())
}

// texts returns a list's items as text. Anything else but null counts as a list of one.
func texts(v any) []string {
	items, isList := value.Items(v)
	if !isList && v != nil {
		items = []any{v}
	}
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = value.Str(item)
	}
	return words
}

func (l specLevel) resolveAliases() {
	var names, aliases []string
	l.eachOption(func(name string, option *value.Map) {
		names = append(names, name)
		if value.Truth(option.Value("required")) && option.Value("default") != nil {
			l.complain("internal error: required and default are mutually exclusive for %s", name)
		}
		for _, alias := range texts(option.Value("aliases")) {
			aliases = append(aliases, alias)
			if v, given := l.arguments.Get(alias); given {
				l.arguments.Set(name, v)
			}
		}
	})
	slices.Sort(names)
	slices.Sort(aliases)
	for key := range l.arguments.All() {
		if name := value.Str(key); !l.options.Has(key) && !slices.Contains(aliases, name) {
			l.unknown = append(l.unknown, strings.Join(append(slices.Clip(l.parents), name), "."))
			if l.supported == "" {
				l.supported = listSupported(names, aliases)
			}
		}
	}
}

func listSupported(names, aliases []string) string {
	if len(aliases) == 0 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s (%s)", strings.Join(names, ", "), strings.Join(aliases, ", "))
}

func (l specLevel) applyDefaults() {
	l.eachOption(func(name string, option *value.Map) {
		if usual := option.Value("default"); usual != nil && !l.arguments.Has(name) {
			l.arguments.Set(name, usual)
		}
	})
}

func (l specLevel) checkRequired() {
	var missing []string
	l.eachOption(func(name string, option *value.Map) {
		if value.Truth(option.Value("required")) && !l.arguments.Has(name) {
			missing = append(missing, name)
		}
	})
	if missing != nil {
		slices.Sort(missing)
		l.complain("missing required arguments: %s", strings.Join(missing, ", "))
	}
}

func (l specLevel) checkType(name string, option *value.Map) {
	v, given := l.arguments.Get(name)
	if !given || v == nil && !value.Truth(option.Value("required")) && option.Value("default") == nil {
		return
	}
	wanted := "str"
	if declared := option.Value("type"); declared != nil {
		wanted = value.Str(declared)
	}
	v, ok := l.convert(fmt.Sprintf("argument '%s'", name), v, wanted)
	if !ok {
		return
	}
	if elementType := option.Value("elements"); value.Truth(elementType) {
		items, isList := v.([]any)
		if wanted != "list" || !isList {
			l.complain("Invalid type %s for option '%s', elements value check is supported only with 'list' type", wanted, name)
			return
		}
		converted := []any{}
		for _, item := range items {
			if item, ok := l.convert(fmt.Sprintf("Elements value for option '%s'", name), item, value.Str(elementType)); ok {
				converted = append(converted, item)
			}
		}
		v = converted
	}
	l.arguments.Set(name, v)
}

func (l specLevel) convert(subject string, v any, wanted string) (any, bool) {
	converted, err := convertArgument(v, wanted)
	if err == nil {
		return converted, true
	}
	if len(l.parents) > 0 {
		subject += fmt.Sprintf(" found in '%s'", strings.Join(l.parents, " -> "))
	}
	l.problems = append(l.problems,
		fmt.Sprintf("%s is of type %s and we were unable to convert to %s: %v", subject, value.TypeName(v), wanted, err))
	return nil, false
}

func (l specLevel) checkChoices(name string, option *value.Map) {
	v, given := l.arguments.Get(name)
	choices, isList := value.Items(option.Value("choices"))
	if described, isDict := option.Value("choices").(*value.Map); isDict {
		choices, isList = described.Keys(), true
	}
	if !given || !isList {
		return
	}
	allowed := func(v any) bool { return slices.ContainsFunc(choices, func(c any) bool { return value.Equal(c, v) }) }
	listed := strings.Join(texts(choices), ", ")
	if items, isList := v.([]any); isList {
		if wrong := slices.DeleteFunc(slices.Clone(items), allowed); len(wrong) > 0 {
			l.complain("value of %s must be one or more of: %s. Got no match for: %s", name, listed, strings.Join(texts(wrong), ", "))
		}
	} else if !allowed(v) && !standsForChoice(v, choices) {
		l.complain("value of %s must be one of: %s, got: %s", name, listed, value.Str(v))
	}
}

// standsForChoice reports whether v is the text of a boolean that exactly one choice, such as "yes", also means.
func standsForChoice(v any, choices []any) bool {
	matches := 0
	for _, choice := range choices {
		if meaning, ok := value.ParseBool(choice); ok && v == value.Str(meaning) {
			matches++
		}
	}
	return matches == 1
}

func (l specLevel) checkSubOptions(name string, option *value.Map) {
	options, _ := option.Value("options").(*value.Map)
	holdsDicts := option.Value("type") == "dict" || option.Value("type") == "list" && option.Value("elements") == "dict"
	v := l.arguments.Value(name)
	if v == nil && value.Truth(option.Value("apply_defaults")) {
		v = value.NewMap()
	}
	if options == nil || !holdsDicts || v == nil {
		return
	}
	items, isList := value.Items(v)
	if !isList {
		items = []any{v}
	}
	for _, item := range items {
		if arguments, isDict := item.(*value.Map); isDict {
			specLevel{l.specCheck, options, arguments.Clone(), append(slices.Clip(l.parents), name)}.check(option)
		} else {
			l.problems = append(l.problems, fmt.Sprintf("value of '%s' must be of type dict or list of dicts", name))
		}
	}
}
