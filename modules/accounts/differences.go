package accounts

import (
	"context"
	"fmt"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/host/change"
	"goplay/modules"
)

// differences collects how an account differs from what is wanted, for a step's states.
type differences struct {
	options          []string
	observed, wanted change.State
}

// found records an option whose value differs, and reports whether it does.
func (d *differences) found(option string, have, want any) bool {
	if have == want {
		return false
	}
	if d.empty() {
		d.observed, d.wanted = change.State{change.Presence: change.Present}, change.State{change.Presence: change.Present}
	}
	d.options = append(d.options, option)
	d.observed[option], d.wanted[option] = fmt.Sprint(have), fmt.Sprint(want)
	return true
}

func (d *differences) empty() bool { return len(d.options) == 0 }

// describe returns the step with the differences as its states.
func (d *differences) describe(step modules.Step) modules.Step {
	step.Observed, step.Wanted = d.observed, d.wanted
	return step
}

// presenceStep describes a step that creates or removes an account.
func presenceStep(wanted string, step modules.Step) modules.Step {
	step.Observed, step.Wanted = change.State{change.Presence: change.Absent}, change.State{change.Presence: wanted}
	if wanted == change.Absent {
		step.Observed[change.Presence] = change.Present
	}
	return step
}

// reportAfterwards holds a plan's fields back until it has been applied, so that check mode has none of them.
func reportAfterwards(plan *modules.Plan) {
	fields, finish := plan.Result.Fields, plan.Finish
	plan.Result.Fields, plan.Predict = nil, nil
	plan.Finish = func(ctx context.Context, result *modules.Result) error {
		fields.Update(result.Fields)
		if result.Fields = fields; finish == nil {
			return nil
		}
		return finish(ctx, result)
	}
}

func unsupported(format string, args ...any) error {
	return diag.Errorf(diag.Unsupported, diag.Pos{}, format, args...)
}

func needsShadowTools(options ...string) error {
	return unsupported("this host's BusyBox tools cannot set %s: install its shadow package", strings.Join(options, ", "))
}
