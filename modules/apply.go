package modules

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/transport"
	"goplay/internal/value"
)

// mostReasons bounds the reasons of one task, which may have a step for each of thousands of files.
const mostReasons = 20

// SkippedInCheckMode is the reason for a task that check mode cannot predict.
const SkippedInCheckMode = "in check mode, since only running it would tell what it does"

// applier carries out a task's plans, as far as check mode allows.
type applier struct {
	task *Task
	*Outcome
	onFailure func(*Result, *value.Map, error) error
	// triedOut says that a dry run has decided on some steps.
	triedOut bool
}

// run applies a plan whose result is already in the outcome, and then those that follow it.
func (a *applier) run(ctx context.Context, plan Plan) error {
	for {
		if plan.OnFailure != nil {
			a.onFailure = plan.OnFailure
		}
		if a.task.Check {
			if err := a.predict(ctx, &plan); err != nil {
				return err
			}
		}
		if err := review(ctx, plan.Steps); err != nil {
			return err
		}
		if a.task.Check && slices.ContainsFunc(plan.Steps, func(s Step) bool { return s.Effect == Unpredictable }) {
			a.Skipped, a.Reasons = true, []string{SkippedInCheckMode}
			return nil
		}
		for steps := plan.Steps; len(steps) > 0; {
			together := shareARoundTrip(steps)
			if err := a.apply(ctx, steps[:together]); err != nil {
				return err
			}
			steps = steps[together:]
		}
		if plan.Finish != nil && !a.task.Check {
			if err := plan.Finish(ctx, &a.Result); err != nil {
				return err
			}
		}
		if plan.Next == nil || plan.NextNeedsSteps && a.task.Check {
			return nil
		}
		var err error
		if plan, err = plan.Next(ctx); err != nil && a.onFailure != nil {
			a.Fields, a.Facts = nil, nil
		}
		if a.add(plan); err != nil {
			return err
		}
	}
}

// predict gives the result what only check mode has, and leaves the plan with the steps that their dry runs find due.
func (a *applier) predict(ctx context.Context, plan *Plan) error {
	if plan.Predict != nil {
		if err := plan.Predict(ctx, &a.Result); err != nil {
			return err
		}
	}
	var steps []Step
	settled := 0
	for _, step := range plan.Steps {
		if step.Due == nil {
			steps = append(steps, step)
		} else {
			due, err := step.Due(ctx, change.Query(ctx, a.hostOf(&step), step.DryRun), &a.Result)
			if err != nil {
				return err
			}
			steps, a.triedOut = append(steps[:settled], due...), true
		}
		if len(step.Actions) > 0 || step.Apply != nil || step.Details != nil {
			settled = len(steps)
		}
	}
	plan.Steps = steps
	return nil
}

// review shows the steps to the run's reviewer, if it has one.
func review(ctx context.Context, steps []Step) error {
	reviewer := change.ReviewerOf(ctx)
	if reviewer == nil || !slices.ContainsFunc(steps, func(s Step) bool { return s.Effect != Harmless }) {
		return nil
	}
	data := make([]change.Step, len(steps))
	for i, s := range steps {
		data[i] = change.Step{Subject: s.Subject, Observed: s.Observed, Wanted: s.Wanted, Actions: s.Actions, Reason: s.Reason, Effect: s.Effect}
		data[i].OnController = s.OnController
	}
	err := reviewer.Review(ctx, data)
	for i := range steps {
		if data[i].Effect == Silent && steps[i].Effect != Silent {
			steps[i].Diffs, steps[i].Reason = nil, "an earlier task makes this change"
		}
		steps[i].Effect = data[i].Effect
	}
	return err
}

// add merges a later plan's result into the outcome.
func (a *applier) add(plan Plan) {
	later := &plan.Result
	if later.Fields != nil {
		a.Set()
		a.Fields.Update(later.Fields)
	}
	if later.Facts != nil {
		a.Facts = later.Facts
	}
	a.Changed, a.Skipped, a.Secret = a.Changed || later.Changed, a.Skipped || later.Skipped, a.Secret || later.Secret
	a.Diffs, a.Warnings = append(a.Diffs, later.Diffs...), append(a.Warnings, later.Warnings...)
	a.explain(plan.Reason)
}

func (a *applier) explain(reason string) {
	if reason != "" {
		a.Reasons = append(a.Reasons, reason)
	}
}

// naming returns a reason that names its subject. That of a command is left as it is, since the task says what it runs.
func naming(subject change.Subject, reason string) string {
	if reason == "" || subject.Kind == change.Opaque || subject.Kind == change.Setting || strings.Contains(reason, subject.Name) {
		return reason
	}
	return subject.Name + ": " + reason
}

// shortened cuts a long list of reasons.
func shortened(reasons []string) []string {
	if len(reasons) <= mostReasons {
		return reasons
	}
	return append(reasons[:mostReasons:mostReasons], fmt.Sprintf("and %d more differences", len(reasons)-mostReasons))
}

// shareARoundTrip counts the first steps that can be applied as one: they only change files, have the same effect,
// and none but the last has a Report.
func shareARoundTrip(steps []Step) int {
	isCommand := func(action change.Action) bool { _, ok := action.(change.Command); return ok }
	for i, step := range steps {
		if step.Apply != nil || step.Details != nil || step.OnController || step.Effect != steps[0].Effect || slices.ContainsFunc(step.Actions, isCommand) {
			return max(i, 1)
		} else if step.Report != nil {
			return i + 1
		}
	}
	return len(steps)
}

// apply applies steps as one. In check mode it only notes what they would do.
func (a *applier) apply(ctx context.Context, steps []Step) error {
	if steps[0].Details != nil && !a.task.Check {
		details, err := steps[0].Details(ctx)
		if err != nil {
			return err
		}
		return a.run(ctx, Plan{Steps: details})
	}
	for i := range steps {
		a.explain(naming(steps[i].Subject, steps[i].Why()))
	}
	effect := steps[0].Effect
	predicted := a.task.Check && effect != Harmless && effect != SelfChecking
	if !a.task.Check && effect != Harmless && !steps[0].Undoes {
		if err := change.BeforeActing(ctx); err != nil {
			return err
		}
	}
	if !predicted {
		if err := a.keepingFields(func() error { return a.act(ctx, steps) }); err != nil {
			return err
		}
	}
	a.Changed = a.Changed || effect == Changes || predicted && effect == MayChange
	for i := 0; a.task.Diff && i < len(steps); i++ {
		diffs, err := steps[i].diffs()
		if err != nil {
			return err
		}
		a.Diffs = append(a.Diffs, diffs...)
	}
	return nil
}

// keepingFields calls act. Under Plan.OnFailure, the fields so far are kept only if it succeeds.
func (a *applier) keepingFields(act func() error) error {
	if a.onFailure == nil {
		return act()
	}
	earlier := a.Fields
	a.Fields = value.NewMap()
	if err := act(); err != nil {
		return a.onFailure(&a.Result, earlier, err)
	}
	if earlier != nil {
		earlier.Update(a.Fields)
		a.Fields = earlier
	}
	return nil
}

func (a *applier) act(ctx context.Context, steps []Step) (err error) {
	last, guard := &steps[len(steps)-1], a.task.guard
	if last.Undoes {
		ctx = context.WithoutCancel(ctx)
	}
	switch {
	case last.Apply != nil && last.Effect == Harmless:
		return last.Apply(ctx, &a.Result)
	case last.Apply != nil:
		guard.writing(func() { err = last.Apply(ctx, &a.Result) })
		return err
	}
	actions := last.Actions
	if a.task.Check && last.DryRun != nil {
		actions = last.DryRun
	} else if len(steps) > 1 {
		var all change.Files
		for i := range steps {
			for _, action := range steps[i].Actions {
				all = append(all, action.(change.Files)...)
			}
		}
		actions = []change.Action{all}
	}
	done := change.Do(ctx, a.hostOf(last), actions)
	if last.Report == nil {
		return done.Err
	}
	return last.Report(ctx, done, &a.Result)
}

// hostOf returns the machine that a step's actions are for, without the guard.
func (a *applier) hostOf(step *Step) transport.Host {
	if step.OnController {
		return a.task.controller()
	}
	return a.task.guard.Host
}
