package commands

import (
	"context"
	"strings"

	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/internal/python/shellwords"
	"goplay/internal/value"
	"goplay/modules"
)

var commandDefinition = modules.Definition{
	Name:         "ansible.builtin.command",
	Summary:      "Runs a program, without a shell.",
	FreeForm:     "cmd",
	Verbatim:     true,
	Traits:       event.RunsCommand,
	Detaches:     true,
	ObservesHost: true,
	New:          func() modules.Module { return new(command) },
}

type command struct {
	processOptions
	ExpandArgumentVars bool   `arg:"expand_argument_vars" default:"true" doc:"Expand $VAR and ~ in the arguments."`
	Executable         string `arg:"executable" doc:"Has no effect but a warning; it is an option of shell."`
}

func (m *command) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	words := m.Argv
	if len(words) == 0 {
		var err error
		if words, err = shellwords.Split(m.Cmd); err != nil {
			return modules.Plan{}, err
		}
	}
	if len(words) == 0 {
		return noCommand()
	}
	argv, err := m.expand(ctx, task.Host, words)
	if err != nil {
		return modules.Plan{}, err
	}
	plan, err := m.plan(ctx, task, argv, value.List(words))
	if m.Executable != "" {
		plan.Result.Warnings = append(plan.Result.Warnings, "The command module does not use 'executable'; only shell does.")
	}
	return plan, err
}

func (m *command) expand(ctx context.Context, host transport.Host, words []string) ([]string, error) {
	argv := make([]string, len(words))
	for i, word := range words {
		if m.ExpandArgumentVars && strings.ContainsAny(word, "~$") {
			var err error
			if word, err = transport.ExpandPath(ctx, host, word); err != nil {
				return nil, err
			}
		}
		argv[i] = word
	}
	return argv, nil
}
