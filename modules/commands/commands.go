// Package commands holds the modules that run the user's own programs on a host.
package commands

import (
	"cmp"
	"errors"

	"goplay/internal/transport"
	"goplay/modules"
)

// Definitions lists the family's modules.
var Definitions = []modules.Definition{
	asyncStatusDefinition,
	commandDefinition,
	rawDefinition,
	scriptDefinition,
	shellDefinition,
}

const posixShell = "/bin/sh"

var errNonZero = errors.New("non-zero return code")

// hostShell returns the shell that ansible_shell_executable names, or else the usual one.
func hostShell(task *modules.Task) (string, error) {
	settings, _, err := task.State.Connection()
	return cmp.Or(settings.Shell, posixShell), err
}

// report records how a program ended, and fails the task unless it succeeded.
func report(result *modules.Result, output transport.Output) error {
	result.Changed = true
	result.Set("rc", output.Code, "stdout", string(output.Stdout), "stderr", string(output.Stderr))
	if output.Code != 0 {
		return errNonZero
	}
	return nil
}
