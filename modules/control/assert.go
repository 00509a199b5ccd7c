package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"goplay/internal/value"
	"goplay/modules"
)

var assertDefinition = modules.Definition{
	Name:            "ansible.builtin.assert",
	OnlyReads:       true,
	Summary:         "Fails unless every condition holds.",
	Unrendered:      []string{"that"},
	Inert:           true,
	LeavesHostAlone: true,
	New:             func() modules.Module { return new(assert) },
}

type assert struct {
	That       any  `arg:"that,required" doc:"A condition or a list of them, written as for when."`
	FailMsg    any  `arg:"fail_msg" alias:"msg" default:"Assertion failed" doc:"Text or list of texts to report on failure."`
	SuccessMsg any  `arg:"success_msg" default:"All assertions passed" doc:"Text or list of texts to report on success."`
	Quiet      bool `arg:"quiet" doc:"Do not print the result of a success."`
}

func (m *assert) Validate() error {
	return errors.Join(checkMessage("fail_msg", m.FailMsg), checkMessage("success_msg", m.SuccessMsg))
}

func checkMessage(option string, message any) error {
	lines, isList := value.Items(message)
	if !isList {
		lines = []any{message}
	}
	if slices.ContainsFunc(lines, func(line any) bool { _, isText := line.(string); return !isText }) {
		return fmt.Errorf("argument '%s' is of type %s: a string or list of strings is required", option, value.TypeName(message))
	}
	return nil
}

func (m *assert) Plan(_ context.Context, task *modules.Task) (plan modules.Plan, err error) {
	result := &plan.Result
	result.Set("msg", m.SuccessMsg)
	for _, condition := range conditions(task, m.That) {
		holds, evalErr := task.Templates.Holds(condition)
		if evalErr != nil {
			return modules.Plan{}, evalErr
		}
		if !holds {
			result.Set("assertion", asWritten(condition), "evaluated_to", false)
			err = failWith(result, m.FailMsg)
			break
		}
	}
	if !m.Quiet {
		result.Shown = value.NewMap("changed", false)
		result.Shown.Update(result.Fields)
	}
	return plan, err
}

// conditions lists what that holds: one condition, a list, or a template that gives a list.
func conditions(task *modules.Task, that any) []any {
	inner, marks := value.Unmark(that)
	if template, ok := inner.(value.Template); ok && strings.HasPrefix(template.Text, "{{") {
		// A template that fails here fails again, and is reported, when it is tried as a condition.
		if resolved, err := task.Templates.Resolve(that); err == nil {
			inner = resolved
		}
	}
	items, isList := value.Items(inner)
	if !isList {
		return []any{that}
	}
	marked := make([]any, len(items))
	for i, item := range items {
		marked[i] = value.Mark(item, marks)
	}
	return marked
}

func asWritten(condition any) any {
	if text, ok := value.Text(condition); ok {
		return text
	}
	inner, _ := value.Unmark(condition)
	return inner
}
