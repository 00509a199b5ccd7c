package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"goplay/executor"
	"goplay/internal/ansiblebridge"
	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
)

// pythonCallbacks returns the values of callbacks_enabled that goplay does not have itself.
func (s *session) pythonCallbacks() []string {
	return slices.DeleteFunc(slices.Clone(s.config.Display.Callbacks), func(name string) bool {
		short := modules.ShortName(name)
		return stdoutCallbacks[short] != nil || slices.Contains(timingCallbacks, short)
	})
}

// withCallbacks calls work while Ansible's callback plugins listen. One of them may end the run, with an exit code of its choice.
func (s *session) withCallbacks(ctx context.Context, run *executor.Options, runner *executor.Runner, work func(context.Context) error) error {
	if s.options.adhoc && !s.config.Commands.AdhocCallbacks {
		return work(ctx)
	} else if run.Plan {
		// A callback would report to others as done what is only predicted.
		for _, name := range run.Python.CallbackNames(s.pythonCallbacks()) {
			s.report.Warn(diag.Warning{Name: "unused_setting", Msg: "a plan does not use the callback " + name})
		}
		return work(ctx)
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	callbacks := run.Python.StartCallbacks(ctx, ansiblebridge.CallbackOptions{
		Enabled: s.pythonCallbacks(), Flags: s.ansibleFlags(run), ExtraVars: run.ExtraVars, Inventory: run.Inventory.Snapshot,
		Print: func(text string, onStderr bool) {
			if onStderr {
				s.report.Flush()
				fmt.Fprintln(os.Stderr, text)
			} else {
				s.report.Say(text)
			}
		},
		Exit: func(callback string, code int) {
			s.report.Warn(diag.Warning{Name: "plugin", Msg: fmt.Sprintf("the callback %s ended the run with exit code %d", callback, code)})
			end(exitWith(code))
		},
	})
	if callbacks != nil {
		defer callbacks.Close()
		runner.ServeCallbacks(func(e event.Event) { callbacks.Notify(ctx, e) })
	}
	err := context.Cause(ctx)
	if err == nil {
		err = work(ctx)
	}
	if code, ended := errors.AsType[exitWith](context.Cause(ctx)); ended {
		return code
	}
	return err
}

// ansibleFlags returns the command line as Ansible shows it to callbacks. Extra variables and passwords are not in it.
func (s *session) ansibleFlags(run *executor.Options) *value.Map {
	o, c := &s.options, s.config
	tags := c.Tags
	if len(tags) == 0 {
		tags = []string{"all"}
	}
	return value.NewMap(
		"args", value.List(o.playbooks), "inventory", value.List(run.Inventory.Sources()), "subset", value.OrNull(o.limit),
		"tags", value.List(tags), "skip_tags", value.List(c.SkipTags), "check", o.check, "diff", c.Diff, "verbosity", c.Verbosity,
		"forks", c.Forks, "remote_user", value.OrNull(c.RemoteUser), "connection", c.Transport, "start_at_task", value.OrNull(o.startAtTask),
		"step", o.step, "flush_cache", o.flushCache, "extra_vars", []any{}, "syntax", false, "listhosts", false, "listtasks", false, "listtags", false,
	)
}
