package executor

import (
	"regexp"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/parser"
)

// arguments renders the task's arguments for a module, over those of args and module_defaults.
func (c *call) arguments(definition *modules.Definition) (*value.Map, error) {
	args, err := c.moduleDefaults(definition)
	if err != nil {
		return nil, err
	}
	if err := c.view.renderArguments(c.task, args, definition.Unrendered); err != nil {
		return nil, err
	}
	text, given := args.Get(parser.FreeForm)
	if !given {
		return args, nil
	}
	args.Delete(parser.FreeForm)
	if whole, isDict := text.(*value.Map); isDict {
		merged := whole.Clone()
		merged.Update(args)
		return merged, nil
	}
	switch {
	case definition.FreeForm != "" && args.Value(definition.FreeForm) != nil:
		return nil, c.errorf(diag.General, "%s is given twice: as an option, and as text after the module's name", definition.FreeForm)
	case definition.FreeForm != "":
		args.SetAt(definition.FreeForm, text, c.task.Args.PosOf(parser.FreeForm))
	case text != nil && text != "":
		return nil, c.errorf(diag.General, "Action '%s' does not support raw params.", c.event.Action).
			WithHint("write each argument as name=value, and put quotes around a value that holds spaces")
	}
	return args, nil
}

// renderArguments adds a task's own arguments to args. One that comes out as omit is taken out of it.
func (v *view) renderArguments(task *parser.Task, args *value.Map, unrendered []string) error {
	k := keywords{view: v}
	if more := k.dict(task.MoreArgs); k.err != nil {
		return k.err
	} else if more != nil {
		args.Update(more)
	}
	for key, stored := range task.Args.All() {
		pos := task.Args.PosOf(key)
		if name, isText := value.Text(key); isText && value.HasJinja(name) {
			var err error
			if key, err = v.Resolve(value.Written(name, pos)); err != nil {
				return diag.At(pos, err)
			}
		}
		if name, _ := key.(string); !slices.Contains(unrendered, name) {
			var err error
			if stored, err = v.Resolve(stored); err != nil {
				return diag.At(pos, err)
			}
		}
		if _, omitted := stored.(value.Omit); omitted {
			args.Delete(key)
		} else {
			args.SetAt(key, stored, pos)
		}
	}
	return nil
}

// moduleDefaults returns the defaults for a module: those of its groups, then its own. For each of these,
// the innermost module_defaults replaces the outer ones.
func (c *call) moduleDefaults(definition *modules.Definition) (*value.Map, error) {
	args := value.NewMap()
	if len(c.task.ModuleDefaults) == 0 {
		return args, nil
	}
	var forGroup, forModule any
	for i := range c.task.ModuleDefaults {
		setting := &c.task.ModuleDefaults[i]
		entries, isWritten := setting.Value.(*value.Map)
		if k := (keywords{view: c.view}); !isWritten {
			if entries = k.dict(setting); k.err != nil {
				return nil, k.err
			}
		}
		for key, defaults := range entries.All() {
			if group, isGroup := strings.CutPrefix(value.Str(key), "group/"); isGroup {
				if slices.Contains(definition.Groups, modules.ShortName(group)) {
					forGroup = defaults
				}
			} else if c.takesDefaultsOf(definition, value.Str(key)) {
				forModule = defaults
			}
		}
	}
	k := keywords{view: c.view}
	for _, defaults := range []any{forGroup, forModule} {
		args.Update(k.dict(&parser.Setting{Value: defaults, Pos: c.task.ModuleDefaults[0].Pos}))
	}
	return args, k.err
}

func (c *call) takesDefaultsOf(definition *modules.Definition, name string) bool {
	named := c.runner.options.Modules.Find(name)
	return named == definition || named != nil && slices.Contains(c.standsFor(definition), modules.ShortName(named.Name))
}

// standsFor names the modules that a general one calls on this host, whose defaults therefore apply to it.
func (c *call) standsFor(definition *modules.Definition) []string {
	switch modules.ShortName(definition.Name) {
	case "gather_facts":
		return []string{"setup"}
	case "package":
		manager, _ := c.Fact("pkg_mgr")
		return []string{value.Str(manager)}
	}
	return nil
}

var loneVariablePattern = regexp.MustCompile(`^\{\{\s*([A-Za-z_]\w*)\s*\}\}$`)

// loneVariable returns the name in a template that is nothing but one variable.
func loneVariable(template string) (string, bool) {
	match := loneVariablePattern.FindStringSubmatch(template)
	if match == nil {
		return "", false
	}
	return match[1], true
}
