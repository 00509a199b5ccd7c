package commands

import (
	"cmp"
	"context"

	"goplay/internal/output/event"
	"goplay/internal/python/shellwords"
	"goplay/internal/value"
	"goplay/modules"
)

var shellDefinition = modules.Definition{
	Name:         "ansible.builtin.shell",
	Summary:      "Runs a command line in a shell.",
	FreeForm:     "cmd",
	Verbatim:     true,
	Traits:       event.RunsCommand,
	Detaches:     true,
	ObservesHost: true,
	New:          func() modules.Module { return new(shell) },
}

type shell struct {
	processOptions
	Executable string `arg:"executable,path" doc:"Shell to use instead of /bin/sh."`
}

func (m *shell) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	if m.isEmpty() {
		return noCommand()
	}
	usual, err := hostShell(task)
	if err != nil {
		return modules.Plan{}, err
	}
	line, shown := m.Cmd, any(m.Cmd)
	if len(m.Argv) > 0 {
		line, shown = shellwords.Join(m.Argv), value.List(m.Argv)
	}
	return m.plan(ctx, task, []string{cmp.Or(m.Executable, usual), "-c", line}, shown)
}
