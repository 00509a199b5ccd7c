package control

import (
	"context"
	"errors"

	"goplay/modules"
)

var failDefinition = modules.Definition{
	Name:            "ansible.builtin.fail",
	OnlyReads:       true,
	Summary:         "Fails with a message.",
	LeavesHostAlone: true,
	New:             func() modules.Module { return new(fail) },
}

type fail struct {
	Msg any `arg:"msg,nullable" default:"Failed as requested from task" doc:"Value to report."`
}

func (m *fail) Plan(context.Context, *modules.Task) (plan modules.Plan, err error) {
	err = failWith(&plan.Result, m.Msg)
	return plan, err
}

// failWith returns the error that reports the user's message, which keeps its type in the result.
func failWith(result *modules.Result, message any) error {
	result.Set("msg", message)
	if text, ok := message.(string); ok {
		return errors.New(text)
	}
	return modules.ErrFailed
}
