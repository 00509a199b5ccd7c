package control

import (
	"context"
	"errors"
	"slices"

	"goplay/internal/diag"
	"goplay/internal/value"
	"goplay/modules"
)

var setFactDefinition = modules.Definition{
	Name:            "ansible.builtin.set_fact",
	Summary:         "Defines variables of the host for the rest of the run.",
	SetsVariables:   true,
	Inert:           true,
	LeavesHostAlone: true,
	New:             func() modules.Module { return new(setFact) },
}

type setFact struct {
	Cacheable bool       `arg:"cacheable" doc:"Also keep the variables as facts, and so in the fact cache."`
	Vars      *value.Map `arg:"key_value,rest" doc:"Every other option is a variable to define."`
}

func (m *setFact) Plan(_ context.Context, task *modules.Task) (modules.Plan, error) {
	if m.Vars.Len() == 0 {
		return modules.Plan{}, errors.New("set_fact needs at least one variable to define")
	}
	if err := checkVariableNames(m.Vars); err != nil {
		return modules.Plan{}, err
	}
	return inRun(modules.Result{Facts: m.Vars}, func(*modules.Result) error {
		task.State.SetFacts(m.Vars, m.Cacheable)
		return nil
	}), nil
}

func checkVariableNames(vars *value.Map) error {
	for key := range vars.All() {
		if name, isText := key.(string); !isText || !isVariableName(name) {
			return diag.Errorf(diag.General, vars.PosOf(key), "Invalid variable name %s.", value.Repr(key)).
				WithHint("use ASCII letters, digits and underscores, and do not start with a digit")
		}
	}
	return nil
}

func isVariableName(name string) bool {
	for i, r := range name {
		if r != '_' && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (i == 0 || r < '0' || r > '9') {
			return false
		}
	}
	return !slices.Contains([]string{"", "true", "True", "false", "False", "none", "None", "not"}, name)
}
