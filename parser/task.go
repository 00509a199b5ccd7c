package parser

import (
	"cmp"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/lazy"
	"goplay/internal/value"
)

// tasks reads a list of tasks and blocks that was written at pos.
func (r *reader) tasks(written any, c Context, pos diag.Pos) ([]Node, error) {
	items, ok := unmarked(written).([]any)
	if !ok && unmarked(written) != nil {
		return nil, syntaxError(pos, "expected a list of tasks, not a %s", value.TypeName(written)).
			WithHint(`start each task with "- "`)
	}
	c.Vaulted = c.Vaulted || isSecret(written)
	var nodes []Node
	for _, item := range items {
		entry, ok := unmarked(item).(*value.Map)
		if !ok {
			return nil, syntaxError(pos, "each task must be a dictionary, and this list holds %s", value.Repr(item))
		}
		if err := r.countTask(entry.Pos()); err != nil {
			return nil, err
		}
		read := r.task
		if entry.Has("block") || entry.Has("rescue") || entry.Has("always") {
			read = r.block
		}
		node, err := read(entry, c)
		if r.leavesGap(err) {
			continue
		} else if err != nil {
			return nil, diag.At(cmp.Or(entry.Pos(), pos), err)
		}
		if task, isTask := node.(*Task); isTask && r.options.OnTask != nil {
			r.options.OnTask(task)
		}
		nodes = append(nodes, node)
	}
	return nodes, nil
}

// handlers reads a list of handlers, and adds it to the play's.
func (r *reader) handlers(written any, c Context, pos diag.Pos) error {
	c.Handler = true
	nodes, err := r.tasks(written, c, pos)
	if list := r.flatten(nodes, pos); list != nil {
		r.handlerFiles = append(r.handlerFiles, list)
	}
	return err
}

// flatten lists the handlers in nodes. Each handler is notified separately, so a block only passes its keywords down.
func (r *reader) flatten(nodes []Node, pos diag.Pos) []*Task {
	var list []*Task
	for _, node := range nodes {
		switch node := node.(type) {
		case *Task:
			list = append(list, node)
		case *Block:
			if len(node.Rescue)+len(node.Always) > 0 {
				r.warn("ignored_keyword", pos, "rescue and always never run in a list of handlers; move the block to a file, and use include_tasks")
			}
			list = append(list, r.flatten(node.Body, pos)...)
		}
	}
	return list
}

func (r *reader) block(entry *value.Map, c Context) (Node, error) {
	if err := checkKeywords(entry, blockKeywords, "Block"); err != nil {
		return nil, err
	}
	c, err := r.inherit(c, entry, "block vars")
	if err != nil {
		return nil, err
	}
	var parts [3][]Node
	for i, key := range []string{"block", "rescue", "always"} {
		if parts[i], err = r.tasks(entry.Value(key), c, entry.PosOf(key)); err != nil {
			return nil, err
		}
		if len(parts[i]) > 0 && len(parts[0]) == 0 {
			return nil, syntaxError(entry.PosOf(key), "'%s' keyword cannot be used without 'block'", key)
		}
	}
	return &Block{Body: parts[0], Rescue: parts[1], Always: parts[2]}, nil
}

var variableName = lazy.Regexp(`^[A-Za-z_]\w*$`)

// jinjaWords look like names, but Jinja reserves them, so no template could read a variable with such a name.
var jinjaWords = strings.Fields(`true True false False none None not`)

func (r *reader) task(entry *value.Map, outer Context) (Node, error) {
	task := &Task{
		Pos: entry.Pos(), Name: setting(entry, "name"), Listen: settings(entry, "listen"),
		ChangedWhen: settings(entry, "changed_when"), FailedWhen: settings(entry, "failed_when"), Until: settings(entry, "until"),
		Retries: setting(entry, "retries"), Delay: setting(entry, "delay"), Async: setting(entry, "async"), Poll: setting(entry, "poll"),
	}
	var err error
	if task.Context, err = r.inherit(outer, entry, "task vars"); err != nil {
		return nil, err
	}
	task.OwnWhen = len(task.When) - len(outer.When)
	if err := r.action(task, entry); err != nil {
		return nil, err
	}
	if task.Loop, err = r.loop(entry); err != nil {
		return nil, err
	}
	if register := setting(entry, "register"); register != nil {
		if task.Register = value.Str(register.Value); !variableName().MatchString(task.Register) || slices.Contains(jinjaWords, task.Register) {
			return nil, syntaxError(register.Pos, "register needs a variable name, and %q is not one", task.Register)
		}
	}
	switch name := builtinName(value.Str(task.Action)); name {
	case Meta:
		task.Builtin = Meta
	case IncludeTasks, IncludeRole:
		return task, r.dynamicInclude(task, name, entry, outer)
	case "import_tasks":
		return r.importTasks(task, entry)
	case "import_role":
		return r.importRole(task, entry)
	case "include":
		return r.legacyInclude(task, entry, outer)
	}
	return task, nil
}

func (r *reader) loop(entry *value.Map) (*Loop, error) {
	var loop *Loop
	for key, items := range entry.All() {
		lookup, isWith := strings.CutPrefix(value.Str(key), "with_")
		if !isWith && (key != "loop" || items == nil) {
			continue
		}
		pos := entry.PosOf(key)
		if loop != nil {
			return nil, syntaxError(pos, "duplicate loop in task: %s", key)
		} else if items == nil {
			return nil, syntaxError(pos, "you must specify a value when using %s", key)
		}
		loop = &Loop{Items: Setting{Value: items, Pos: pos}}
		if isWith {
			loop.Lookup = lookup
		}
	}
	written := unmarked(entry.Value("loop_control"))
	control, ok := written.(*value.Map)
	if !ok && written != nil {
		return nil, syntaxError(entry.PosOf("loop_control"), "loop_control must be a dictionary, and cannot be a variable itself")
	}
	if loop != nil {
		loop.Var, loop.IndexVar, loop.Label = setting(control, "loop_var"), setting(control, "index_var"), setting(control, "label")
		if loop.Label != nil && loop.Label.Value == "" {
			loop.Label = nil
		}
		loop.Extended, loop.ExtendedAll = setting(control, "extended"), setting(control, "extended_allitems")
		loop.Pause, loop.BreakWhen = setting(control, "pause"), settings(control, "break_when")
	}
	return loop, checkKeywords(control, loopKeywords, "LoopControl")
}

func isTaskKeyword(name string, handler bool) bool {
	return slices.Contains(taskKeywords, name) || strings.HasPrefix(name, "with_") || handler && name == "listen"
}
