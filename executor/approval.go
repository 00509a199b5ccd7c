package executor

import (
	"context"

	"goplay/internal/diag"
	"goplay/internal/host/change"
	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/internal/project/planfile"
	"goplay/internal/value"
	"goplay/modules"
)

// gate holds one run of a module to the plan. It is a change.Reviewer.
type gate struct {
	moduleRun
	task modules.Task
	host transport.Host
	// approval is looked up when the first step comes. cleared says that no further step needs a check.
	approval *planfile.Approval
	cleared  bool
}

// heldToPlan returns a context in which the module's steps are checked, if the run is held to a plan.
func (m moduleRun) heldToPlan(ctx context.Context, task modules.Task, host transport.Host) context.Context {
	// A plugin may ignore check mode.
	onlyChecks := task.Check && m.handedOver == ""
	if m.runner.options.Approved == nil || onlyChecks || m.member.playApproved || m.frame.premises[m.member].approved {
		return ctx
	}
	return change.WithReviewer(ctx, &gate{moduleRun: m, task: task, host: host})
}

// isUnplanned reports whether a result is that of a step which the plan does not have. Nothing may absorb such a failure.
func isUnplanned(result *event.Result) bool {
	return result.Err != nil && result.Err.Kind == diag.Unplanned
}

func (c *call) approval(ctx context.Context, module *modules.Definition) planfile.Approval {
	task := c.identify(ctx, module)
	if settings, _, err := c.route.connection(ctx); err == nil {
		task.Address = addressIn(settings)
	}
	task.Environment, _ = c.writtenEnvironment(ctx)
	return c.runner.options.Approved.Approval(task, c)
}

// Review lets the steps pass if the plan has each of them. A step that finds out by acting, such as a fetch by git or a
// borrowed module, has no state to compare. For such a step the module is asked in check mode, as it was for the plan.
func (g *gate) Review(ctx context.Context, steps []change.Step) error {
	isFirst := g.approval == nil
	if isFirst {
		g.approval = new(g.call.approval(ctx, g.module))
		g.cleared = g.approval.Whole
	}
	if g.cleared {
		return nil
	} else if err := picture.AddDigests(ctx, g.host, steps); err != nil {
		return err
	}
	needsAsking := false
	for _, step := range steps {
		if step.Effect == change.Harmless || step.Subject == change.PackageLists || step.Effect == change.Silent && step.Subject.Kind == change.Setting {
			continue
		}
		if err := g.approval.Check(step); err != nil && (isFirst && step.Effect == change.Changes || step.Wanted[change.CommandLine] != "") {
			return err
		} else if err != nil {
			needsAsking = true
		}
	}
	if !needsAsking {
		return nil
	}
	err := g.askAgain(ctx)
	g.cleared = err == nil
	return err
}

// clearAhead checks the whole task before its module starts.
func (g *gate) clearAhead(ctx context.Context) (err error) {
	if g.approval = new(g.call.approval(ctx, g.module)); !g.approval.Whole {
		err = g.askAgain(ctx)
	}
	g.cleared = err == nil
	return err
}

func (g *gate) askAgain(ctx context.Context) error {
	hosts := picture.New()
	hosts.Digests, hosts.OneTask = true, true
	defer hosts.Close(ctx)
	never := func() bool { return false }
	about := picture.Task{Self: g.decider(), Module: g.module.Name, Arguments: value.Repr(g.args), Secret: never, Varies: never}
	// The task holds the run's locks already. It gets others, since locking is also what connects it to its host.
	task := g.task
	task.Locks = new(modules.Locks)
	outcome, view := g.simulate(ctx, hosts, about, task, true)
	seen := view.End()
	switch {
	case diag.KindOf(outcome.Err) == diag.Unreachable:
		return outcome.Err
	case outcome.Err != nil:
		return planfile.Unplanned("the task cannot be compared with the plan, since it now fails in check mode: " + diag.At(diag.Pos{}, outcome.Err).Msg)
	case seen.Asked && (outcome.Changed || outcome.Skipped):
		return planfile.Unplanned("the plan has this task as unchanged, but it would now change the host")
	case seen.Asked:
		return nil
	}
	for _, step := range seen.Steps {
		if step.Effect != change.Silent && step.Subject != change.PackageLists {
			if err := g.approval.Check(step); err != nil {
				return err
			}
		}
	}
	return nil
}
