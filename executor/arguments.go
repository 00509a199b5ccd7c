package executor

import (
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/parser"
)

// arguments works out what a step's task passes to one module, with the variables of one view.
type arguments struct {
	*step
	view   *view
	module *modules.Definition
}

// render returns the task's arguments. They override those from the args and module_defaults keywords.
func (a arguments) render() (*value.Map, error) {
	args, err := a.defaults()
	if err != nil {
		return nil, err
	}
	own, err := a.view.renderArguments(a.task, a.module.Unrendered, a.resolver())
	if err != nil {
		return nil, err
	}
	text, pos := own.Value(parser.FreeForm), own.PosOf(parser.FreeForm)
	own.Delete(parser.FreeForm)
	switch whole, isDict := text.(*value.Map); {
	case isDict:
		args.Update(whole)
	case text == nil:
	case a.module.FreeForm != "" && own.Value(a.module.FreeForm) != nil:
		return nil, a.errorf(diag.General, "%s is given twice: as an option, and as text after the module's name", a.module.FreeForm)
	case a.module.FreeForm != "":
		own.SetAt(a.module.FreeForm, text, pos)
	case text != "":
		return nil, a.errorf(diag.General, "Action '%s' does not support raw params.", a.event.Action).
			WithHint("write each argument as name=value, and put quotes around a value that holds spaces")
	}
	args.Update(own)
	return a.withBlanksAsText(withoutOmitted(args)), nil
}

// resolver lets a plan define the variables that it knows, even if others of the same task are unknown.
func (a arguments) resolver() func(any) (any, error) {
	if a.runner.plan != nil && a.module.SetsVariables && !a.module.Traits.Has(event.LoadsVariables) {
		return a.view.ResolveKnown
	}
	return a.view.Resolve
}

// withBlanksAsText handles templates that print nothing. Ansible 2.20 makes them null. If the module refuses its
// arguments for that reason, they become empty text, as they did in Ansible 2.14.
func (a arguments) withBlanksAsText(args *value.Map) *value.Map {
	var nulls []any
	for key, v := range args.All() {
		if v == nil && a.task.Args.Value(key) != nil {
			nulls = append(nulls, key)
		}
	}
	if nulls == nil || a.module.Accepts(args) {
		return args
	}
	filled := args.Clone()
	for _, key := range nulls {
		if a.view.PrintsNothing(a.task.Args.Value(key)) {
			filled.Set(key, "")
		}
	}
	if !a.module.Accepts(filled) {
		return args
	}
	a.runner.warnf("legacy", a.task.Args.PosOf(nulls[0]), "a template that prints nothing is used as empty text; this runs as it did in Ansible 2.14")
	return filled
}

func withoutOmitted(args *value.Map) *value.Map {
	for _, key := range args.Keys() {
		if _, omitted := args.Value(key).(value.Omit); omitted {
			args.Delete(key)
		}
	}
	return args
}

// renderArguments returns a task's own arguments. Those that come out as omit are still among them.
func (v *view) renderArguments(task *parser.Task, unrendered []string, resolve func(any) (any, error)) (*value.Map, error) {
	k := keywords{view: v}
	args := k.dict(task.MoreArgs).Clone()
	for key, stored := range task.Args.All() {
		pos := task.Args.PosOf(key)
		if name, isText := value.Text(key); isText && value.HasJinja(name) {
			key = k.text(&parser.Setting{Value: value.Written(name, pos), Pos: pos}, "")
		}
		if name, _ := key.(string); !slices.Contains(unrendered, name) {
			var err error
			if stored, err = resolve(stored); err != nil {
				return nil, diag.At(pos, err)
			}
		}
		args.SetAt(key, stored, pos)
	}
	return args, k.err
}

// defaults returns the rendered defaults for the module.
func (a arguments) defaults() (*value.Map, error) {
	args := value.NewMap()
	written, err := a.view.writtenDefaults(a.task, a.module)
	k := keywords{view: a.view, err: err}
	for i := range written {
		args.Update(k.dict(&written[i]))
	}
	return args, k.err
}

// writtenDefaults returns the defaults for a module: those of its groups, then its own. For each of these,
// the innermost module_defaults replaces the outer ones.
func (v *view) writtenDefaults(task *parser.Task, module *modules.Definition) ([]parser.Setting, error) {
	if len(task.ModuleDefaults) == 0 {
		return nil, nil
	}
	var forGroup, forModule any
	for i := range task.ModuleDefaults {
		setting := &task.ModuleDefaults[i]
		entries, isWritten := setting.Value.(*value.Map)
		if k := (keywords{view: v}); !isWritten {
			if entries = k.dict(setting); k.err != nil {
				return nil, k.err
			}
		}
		for key, defaults := range entries.All() {
			switch name := value.Str(key); {
			case !v.runner.takesDefaults(module, name):
			case strings.HasPrefix(name, "group/"):
				forGroup = defaults
			default:
				forModule = defaults
			}
		}
	}
	pos := task.ModuleDefaults[0].Pos
	return []parser.Setting{{Value: forGroup, Pos: pos}, {Value: forModule, Pos: pos}}, nil
}

func (r *Runner) takesDefaults(module *modules.Definition, name string) bool {
	if module.TakesDefaults != nil {
		return module.TakesDefaults(name)
	} else if group, isGroup := strings.CutPrefix(name, "group/"); isGroup {
		return slices.Contains(module.Groups, group) || slices.Contains(module.Groups, modules.ShortName(group))
	}
	registry := r.options.Modules
	named := registry.Find(name)
	return named != nil && (named.Name == module.Name || named == registry.Find(module.FactsModule))
}
