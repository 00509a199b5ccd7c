package control

import (
	"context"
	"errors"
	"strings"

	"goplay/internal/value"
	"goplay/modules"
)

var validateArgumentSpecDefinition = modules.Definition{
	Name:            "ansible.builtin.validate_argument_spec",
	OnlyReads:       true,
	Summary:         "Checks variables against an argument specification, as is done for a role's argument_specs.",
	Inert:           true,
	LeavesHostAlone: true,
	New:             func() modules.Module { return new(validateArgumentSpec) },
}

type validateArgumentSpec struct {
	Spec     *value.Map `arg:"argument_spec,required" doc:"The options, by name."`
	Provided *value.Map `arg:"provided_arguments" doc:"Arguments to check. They win over variables of the same names."`
	Context  *value.Map `arg:"validate_args_context" doc:"Returned as it is, to say what was checked."`
	modules.Lenient
}

func (m *validateArgumentSpec) Plan(_ context.Context, task *modules.Task) (plan modules.Plan, err error) {
	result := &plan.Result
	result.Set("validate_args_context", m.Context.Clone())
	arguments := value.NewMap()
	for name := range m.Spec.All() {
		if m.Provided.Has(name) {
			continue
		}
		v, defined, err := task.Templates.Var(value.Str(name))
		if err != nil {
			return plan, err
		}
		if defined && v != (value.Omit{}) {
			arguments.Set(name, v)
		}
	}
	arguments.Update(m.Provided)
	problems := checkArguments(m.Spec, arguments)
	if len(problems) == 0 {
		result.Set("msg", "The arg spec validation passed")
		return plan, nil
	}
	result.Set("argument_spec_data", m.Spec, "argument_errors", value.List(problems))
	return plan, errors.New("Validation of arguments failed:\n" + strings.Join(problems, "\n"))
}
