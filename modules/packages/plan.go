package packages

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"goplay/internal/host/change"
	"goplay/modules"
)

const (
	present = "present"
	absent  = "absent"
	latest  = "latest"
)

// standing is how one of a task's names compares with the host, whatever the package manager.
type standing struct {
	// name is the package's name, and operand is what to tell the tool.
	name, operand string
	// installed is the version on the host, if any, and satisfied says that the task allows it.
	installed string
	satisfied bool
	// wanted is the version to install, if that is known.
	wanted string
	// virtual says that no package has this name, so the tool picks one that provides it.
	virtual bool
}

func (s standing) differs(state string, onlyInstalled bool) bool {
	switch {
	case state == absent:
		return s.satisfied
	case s.installed == "":
		return !onlyInstalled
	}
	return !s.satisfied || state == latest && s.wanted != "" && s.wanted != s.installed
}

// step describes the package's change. It has no action, since one command changes all of a task's packages.
func (s standing) step(state string) modules.Step {
	step := modules.Step{
		Subject: change.Subject{Kind: change.Package, Name: s.name}, Effect: modules.MayChange,
		Observed: change.State{change.Presence: change.Absent}, Wanted: change.State{change.Presence: change.Present},
	}
	if s.installed != "" {
		step.Observed = change.State{change.Presence: change.Present, change.Version: s.installed}
	}
	if state == absent {
		step.Wanted[change.Presence], step.Reason = change.Absent, s.name+": "+s.installed+" is installed, wanted absent"
	} else if s.wanted != "" {
		step.Wanted[change.Version] = s.wanted
	}
	return step
}

// pending picks the packages that are not in the wanted state, and returns a step for each.
func pending(all []standing, state string, onlyInstalled bool) (operands []string, steps []modules.Step) {
	for _, s := range all {
		if s.differs(state, onlyInstalled) {
			operands, steps = append(operands, s.operand), append(steps, s.step(state))
		}
	}
	return operands, steps
}

// decidedBy is the step for work of which only the tool knows the packages.
func decidedBy(tool, question string) []modules.Step {
	return []modules.Step{{Subject: change.Subject{Kind: change.Opaque, Name: tool}, Reason: tool + " decides " + question, Effect: modules.MayChange}}
}

// maintenance is the step for a tool's cache or lists, which does not count as a change.
func maintenance(name, reason string) modules.Step {
	return modules.Step{Subject: change.Subject{Kind: change.Setting, Name: name}, Reason: reason, Effect: modules.Silent, NoDiff: true}
}

// converged is the plan for packages that are all in the wanted state. Its reason names the first few.
func converged(state string, packages ...string) modules.Plan {
	const most = 5
	names := strings.Join(packages[:min(most, len(packages))], ", ")
	if len(packages) > most {
		names += fmt.Sprintf(" and %d more", len(packages)-most)
	}
	return modules.Plan{Reason: "already " + state + ": " + cmp.Or(userInfo().ReplaceAllString(names, "://"), "every package")}
}

type planner = func(context.Context) (modules.Plan, error)

// then has next plan once plan, and every plan that follows from it, has been applied.
func then(plan modules.Plan, next planner) modules.Plan {
	first := plan.Next
	if plan.Next = next; first != nil {
		plan.Next = func(ctx context.Context) (modules.Plan, error) {
			later, err := first(ctx)
			return then(later, next), err
		}
	}
	return plan
}
