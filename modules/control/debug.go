package control

import (
	"context"
	"fmt"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
)

var debugDefinition = modules.Definition{
	Name:            "ansible.builtin.debug",
	OnlyReads:       true,
	Traits:          event.PrintsMessage,
	Summary:         "Prints a message or the value of an expression.",
	Unrendered:      []string{"var"},
	Inert:           true,
	LeavesHostAlone: true,
	New:             func() modules.Module { return new(debug) },
}

type debug struct {
	Msg       any `arg:"msg,nullable" default:"Hello world!" excludes:"var" doc:"Value to print."`
	Var       any `arg:"var" doc:"Expression, written without braces, to print with its value."`
	Verbosity int `arg:"verbosity" default:"0" doc:"Number of -v flags below which the task is skipped."`
}

func (m *debug) Plan(_ context.Context, task *modules.Task) (plan modules.Plan, err error) {
	result := &plan.Result
	if task.Verbosity < m.Verbosity {
		result.Skipped = true
		result.Set("skipped_reason", "Verbosity threshold not met.")
		plan.Reason = fmt.Sprintf("needs verbosity %d", m.Verbosity)
		return plan, nil
	}
	var expression any
	if m.Var != nil {
		if expression, err = task.Templates.Resolve(m.Var); err != nil {
			return plan, err
		}
	}
	switch text, isText := expression.(string); {
	case expression == nil || expression == value.Omit{} || isText && text == "":
		result.Set("msg", m.Msg)
	case isText:
		v, err := task.Templates.Evaluate(m.Var)
		if diag.KindOf(err) == diag.Undefined {
			v = fmt.Sprintf("<< error 1 - %s >>", diag.At(task.Pos, err).Msg)
		} else if err != nil {
			return plan, err
		}
		result.Set(text, v)
	default:
		result.Warnings = []string{"debug's var should be an expression, not a value; ansible-core 2.20 refuses this. Use msg."}
		result.Set(legacyLabel(expression), expression)
	}
	result.Shown = result.Fields.Clone()
	return plan, nil
}

// legacyLabel is the name under which ansible-core 2.14 printed a var that is not text.
func legacyLabel(v any) string {
	switch v.(type) {
	case []any, *value.Map:
		return fmt.Sprintf("<class '%s'>", value.TypeName(v))
	}
	return value.Str(v)
}
