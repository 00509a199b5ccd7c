package commands

import (
	"cmp"
	"context"

	"goplay/internal/transport"
	"goplay/modules"
)

var rawDefinition = modules.Definition{
	Name:     "ansible.builtin.raw",
	Summary:  "Runs a command line in the user's login shell, and returns its output untouched.",
	Notes:    "The host still needs a POSIX shell. No terminal is allocated, so lines end in \\n and stderr stays apart.",
	FreeForm: "_raw_params",
	Verbatim: true,
	New:      func() modules.Module { return new(raw) },
}

type raw struct {
	Line       string `arg:"_raw_params,required" doc:"Command line, written as the free-form argument."`
	Executable string `arg:"executable" doc:"Shell to use."`
}

func (m *raw) Plan(_ context.Context, task *modules.Task) (modules.Plan, error) {
	run := func(ctx context.Context, result *modules.Result) error {
		usual, err := loginShell(ctx, task)
		if err != nil {
			return err
		}
		output, err := task.Host.Run(ctx, transport.Command{Argv: []string{cmp.Or(m.Executable, usual), "-c", m.Line}})
		if err != nil {
			return err
		}
		return report(result, output)
	}
	return modules.Plan{Steps: []modules.Step{{Reason: "raw always runs", Effect: modules.Unforeseeable, Apply: run}}}, nil
}

// loginShell returns the shell that sshd would hand a command to. Locally and under become there is none.
func loginShell(ctx context.Context, task *modules.Task) (string, error) {
	settings, become, err := task.State.Connection()
	if err != nil || settings.Kind != "ssh" || become.Method != "" {
		return cmp.Or(settings.Shell, posixShell), err
	}
	account, err := task.Host.Account(ctx)
	if err != nil {
		return "", err
	}
	return cmp.Or(account.Env["SHELL"], posixShell), nil
}
