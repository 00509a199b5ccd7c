package executor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"goplay/internal/ansiblebridge"
	"goplay/internal/diag"
	"goplay/internal/plugins/lookups"
	"goplay/internal/value"
	"goplay/jinja"
	"goplay/modules"
	"goplay/parser"
)

// nativeModule returns goplay's module for a task's action, or nil if it has none or the user's own replaces it.
func (r *Runner) nativeModule(action string, task *parser.Task) *modules.Definition {
	definition := r.options.Modules.Find(action)
	if definition == nil || r.options.Python.Replaces(definition, action, task.Collections) {
		return nil
	}
	return definition
}

// chooseModule returns the module that the bridge should run for a task, or nil if the native module should run.
func (v *view) chooseModule(task *parser.Task, action string, native *modules.Definition) (*ansiblebridge.Module, error) {
	k := keywords{view: v}
	wish := ansiblebridge.Wish{Name: action, Collections: task.Collections, Native: native, Choice: k.textVar("", ansiblebridge.ChoiceVar)}
	if k.err != nil {
		return nil, k.err
	}
	wish.OnTask = slices.ContainsFunc(task.Vars, func(vars parser.Vars) bool {
		return vars.Kind == "task vars" && vars.Map.Has(ansiblebridge.ChoiceVar)
	})
	module, err := v.runner.options.Python.Choose(v.ctx, wish)
	if native == nil && diag.KindOf(err) == diag.Unsupported {
		short, refusal := modules.ShortName(action), diag.At(task.Pos, err)
		// If Ansible knows the name, it is not misspelt.
		if names := (moduleNames{v.runner.options.Modules}); !names.Exists(short) && (short == action || strings.HasPrefix(action, "ansible.builtin.")) && ansiblebridge.Removed(action) == nil {
			refusal.Hint = cmp.Or(diag.DidYouMean(short, names.Names()), refusal.Hint)
		}
		return nil, refusal
	}
	return module, err
}

// implementation returns what runs the call: goplay's module, a borrowed one, or Ansible's own code.
func (c *call) implementation(ctx context.Context, action string, native *modules.Definition) (_ *modules.Definition, err error) {
	if c.borrowed, err = c.view.chooseModule(c.task, action, native); err != nil {
		return nil, err
	}
	return c.throughAnsible(ctx, action, native)
}

// throughAnsible returns the call's borrowed module, or Ansible's own code if the call needs that. Otherwise it returns native.
func (c *call) throughAnsible(ctx context.Context, action string, native *modules.Definition) (*modules.Definition, error) {
	if c.borrowed != nil && c.borrowed.Path() != "" {
		c.runner.noteFile(c.borrowed.Path())
		c.runner.noteCollection(c.borrowed.Path())
	}
	switch needs := c.needsOfAnsible(ctx, action, native); {
	case needs != "":
		return c.handOver(needs, action, native)
	case c.borrowed != nil:
		return c.route.bridged(ctx, c.borrowed, c.result.NoLog)
	}
	return native, nil
}

// bridged prepares a borrowed module to run on the target host.
func (r *route) bridged(ctx context.Context, module *ansiblebridge.Module, noLog bool) (*modules.Definition, error) {
	k := keywords{view: r.targetScope.view(ctx)}
	definition, err := module.Definition(ctx, ansiblebridge.Use{
		NoLog: noLog, Setting: func(name string) string { return k.textVar("", name) },
	})
	return definition, cmp.Or(k.err, err)
}

// runLookup runs goplay's lookup of that name, or else one written in Python.
func (v *view) runLookup(name string, terms []any, options *value.Map) ([]any, error) {
	if python := v.runner.options.Python; !lookups.Known(name) || python.ReplacesPlugin(jinja.UseLookup, name) {
		v.AddMarks(value.Untrusted)
		if results, err := python.Lookup(v.ctx, v, name, terms, options); !errors.Is(err, ansiblebridge.ErrUnknown) {
			return results, err
		}
	}
	return lookups.Run(v.ctx, v, name, terms, options)
}
