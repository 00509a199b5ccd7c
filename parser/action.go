package parser

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"goplay/internal/diag"
	"goplay/internal/value"
)

var executorActions = []string{Meta, IncludeTasks, IncludeRole, "import_tasks", "import_role", "include"}

// action finds the task's module and arguments, in whichever form they were written.
func (r *reader) action(task *Task, entry *value.Map) error {
	key, err := r.actionKey(entry, &task.Context)
	if err != nil {
		return err
	}
	pos, written := entry.PosOf(key), entry.Value(key)
	task.Action, task.Args = key, value.NewMap()
	switch more := unmarked(entry.Value("args")).(type) {
	case nil:
	case *value.Map:
		task.Args.Update(more)
	case value.Template:
		task.MoreArgs = setting(entry, "args")
	default:
		return syntaxError(entry.PosOf("args"), "args must be a dictionary, or a template that gives one")
	}
	if key == "local_action" {
		task.DelegateTo = &Setting{Value: "localhost", Pos: pos}
	}
	if key == "action" || key == "local_action" {
		if written, err = splitAction(task, written, pos); err != nil {
			return err
		}
	}
	name, isFixed := task.Action.(string)
	if isFixed && !r.isModule(name, &task.Context) {
		return r.unknownModule(name, pos)
	}
	args, err := r.inlineArgs(written, pos, isFixed && r.options.Modules.Verbatim(name))
	task.Args.Update(args)
	for option := range task.Args.All() {
		if strings.HasPrefix(value.Str(option), "_ansible_") {
			return diag.Errorf(diag.General, cmp.Or(task.Args.PosOf(option), pos),
				"invalid option %s: the prefix '_ansible_' is reserved for internal use only", option)
		}
	}
	return err
}

// actionKey returns the one key of a task that is not a keyword.
func (r *reader) actionKey(entry *value.Map, c *Context) (string, error) {
	var actions, strangers []string
	for key := range entry.All() {
		switch name := value.Str(key); {
		case name == "action" || name == "local_action":
			actions = append(actions, name)
		case isTaskKeyword(name, c.Handler):
		case r.isModule(name, &Context{}):
			actions = append(actions, name)
		default:
			strangers = append(strangers, name)
		}
	}
	switch {
	case len(actions) > 1:
		return "", syntaxError(entry.PosOf(actions[1]), "conflicting action statements: %s, %s", actions[0], actions[1]).
			WithHint("a task has one module; if one of these is an option, indent it below the module")
	case len(actions)+len(strangers) == 0:
		return "", syntaxError(entry.Pos(), "no module/action detected in task")
	case len(actions) == 1 && len(strangers) == 0:
		return actions[0], nil
	case len(actions) == 0 && len(strangers) == 1:
		return strangers[0], nil
	case len(actions) == 0:
		return "", r.unknownModule(strangers[0], entry.PosOf(strangers[0]))
	}
	return "", invalidKeyword(entry, strangers[0], append(slices.Clone(taskKeywords), "with_items"), "Task")
}

// isModule reports whether name could be a module. A name in any collection is accepted here, and fails only when the
// task runs.
func (p *Parser) isModule(name string, c *Context) bool {
	short := builtinName(name)
	return slices.Contains(executorActions, short) || p.options.Modules.Exists(short) || strings.Count(short, ".") >= 2 ||
		short == name && len(c.Collections) > 0 || p.hasOwnModule(short)
}

// checkDefaults refuses a key of module_defaults that names no module, since its defaults would be lost.
func (p *Parser) checkDefaults(defaults []Setting, c *Context) error {
	for _, setting := range defaults {
		entries, _ := unmarked(setting.Value).(*value.Map)
		for key := range entries.All() {
			if name := value.Str(key); !strings.HasPrefix(name, "group/") && !value.HasJinja(name) && !p.isModule(name, c) {
				return syntaxError(entries.PosOf(key), "could not resolve the action %s in module_defaults", name).
					WithHint(diag.DidYouMean(builtinName(name), p.options.Modules.Names()))
			}
		}
	}
	return nil
}

func (r *reader) unknownModule(name string, pos diag.Pos) error {
	if r.options.Removed != nil {
		if removed := r.options.Removed(name); removed != nil {
			return syntaxError(pos, "couldn't resolve module/action '%s': %s", name, removed.Msg).WithHint(removed.Hint)
		}
	}
	hint := diag.DidYouMean(builtinName(name), slices.Concat(r.options.Modules.Names(), executorActions, taskKeywords))
	if builtinName(name) == "import_playbook" {
		hint = "import_playbook belongs at the top of a playbook, beside the plays"
	}
	return syntaxError(pos, "couldn't resolve module/action '%s'", name).WithHint(hint)
}

// splitAction takes the module's name from an action keyword, and returns the arguments that follow it.
func splitAction(task *Task, written any, pos diag.Pos) (any, error) {
	if entry, ok := unmarked(written).(*value.Map); ok {
		options := entry.Clone()
		written = options.Value("module")
		options.Delete("module")
		if nested, ok := options.Value("args").(*value.Map); ok {
			options.Delete("args")
			options.Update(nested)
		}
		task.Args.Update(options)
	}
	text, _ := value.Text(written)
	text = strings.TrimLeftFunc(text, unicode.IsSpace)
	words, err := splitWords(text)
	if err != nil || len(words) == 0 {
		return nil, syntaxError(pos, "the action needs a module's name, and quotes and braces that are balanced")
	}
	task.Action = value.Written(strings.TrimPrefix(text[:words[0].end], "module="), pos)
	return value.Written(strings.TrimLeftFunc(text[words[0].end:], unicode.IsSpace), pos), nil
}

// inlineArgs reads the value after a module's name: a dictionary, or key=value text.
func (r *reader) inlineArgs(written any, pos diag.Pos, verbatim bool) (*value.Map, error) {
	inner, marks := value.Unmark(written)
	switch v := inner.(type) {
	case nil:
		return value.NewMap(), nil
	case *value.Map:
		return v.Clone(), nil
	case value.Template:
		return splitArgs(v.Text, v.Pos, verbatim, func(text string) any { return value.Written(text, v.Pos) })
	case string:
		return splitArgs(v, pos, verbatim, func(text string) any { return value.Mark(text, marks) })
	case value.Deferred:
		return value.NewMap(FreeForm, v), nil
	}
	return nil, syntaxError(pos, "a module's arguments must be a dictionary or text, not a %s", value.TypeName(written)).
		WithHint("if this is meant as text, put it in quotes")
}
