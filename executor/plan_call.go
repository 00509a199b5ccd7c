package executor

import (
	"cmp"
	"context"

	"goplay/internal/diag"
	"goplay/internal/host/change"
	"goplay/internal/host/picture"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/parser"
)

// forecaster works out what a plan says of one call.
type forecaster struct {
	*call
	self *diag.Decider
	// doubt is the task that decides whether the call runs at all.
	doubt *diag.Decider
	// decidedByPlan says that it runs because of a planned change.
	decidedByPlan bool
	// module is nil until it is found, and picture until it has run.
	module  *modules.Definition
	picture *picture.View
	seen    picture.Seen
	out     *event.Forecast
}

func (c *call) newForecaster() *forecaster {
	c.result.Forecast = &event.Forecast{Unknowns: value.NewMap()}
	f := &forecaster{call: c, self: c.decider(), doubt: cmp.Or(c.doubtOf(c.member), c.unknownItems), module: c.definition, out: c.result.Forecast}
	f.decidedByPlan = c.frame.premises[c.member].planned || c.itemMarks&value.Planned != 0
	f.restrictLookups()
	return f
}

// restrictLookups keeps a call that --check might skip from running a lookup that has an effect.
func (f *forecaster) restrictLookups() {
	if f.doubt != nil {
		scope := *f.view.scope
		scope.onlyReads = f.doubt
		f.view.scope, f.route.own = &scope, &scope
	}
}

// conditions evaluates when.
func (f *forecaster) conditions() (*parser.Setting, error) {
	failed, doubt, err := f.view.plannedConditions(f.task.When, f.ignoresErrors)
	// All the items of a loop have the marks of any one, so there the mark does not say what the condition has read.
	if err == nil && (f.view.Marks()&^f.itemMarks)&value.Volatile != 0 {
		failed, doubt = nil, cmp.Or(doubt, clockOrChance)
	}
	f.doubt, f.decidedByPlan = cmp.Or(f.doubt, doubt), f.decidedByPlan || f.view.Marks()&value.Planned != 0
	if failed != nil {
		f.doubt = nil
	}
	f.restrictLookups()
	return failed, err
}

// premise returns what holds for the tasks that the call includes.
func (f *forecaster) premise() premise {
	f.out.DependsOn = f.doubt
	return premise{doubt: f.doubt, planned: f.decidedByPlan || f.view.Marks()&value.Planned != 0}
}

// plan takes the place of running the module.
func (f *forecaster) plan(ctx context.Context, m moduleRun, task modules.Task, retries bool) error {
	switch {
	case m.module.Traits.Has(event.Waits):
		f.out.Changes = []event.Change{{Sign: event.Runs, Kind: "wait", Details: "the real run waits here"}}
		return cmp.Or(f.doubt, f.self).Err()
	case f.handedOver != "":
		// goplay does not see which files the plugin reads.
		f.runner.noteFolders(f.view.scope.dir, "files", "templates")
		f.out.Changes = []event.Change{{Sign: event.Runs, Kind: "run", Name: task.Action, PublicName: true, Details: notPlanned(f.handedOver)}}
		return cmp.Or(f.doubt, f.self).Err()
	case m.module.Traits.Has(event.LoadsVariables) && m.view.Marks()&value.OfCheckMode != 0:
		return checkMode.Err()
	}
	inRealRun := keywords{view: m.view.asInRealRun()}
	mode := checking{always: inRealRun.flag(m.task.CheckMode, false), never: !task.Check}
	if task.Diff = inRealRun.flag(m.task.Diff, true); inRealRun.err != nil {
		return inRealRun.err
	}
	if mode.never && f.mayReallyRun(ctx, m, task) {
		return f.reallyRun(ctx, m, task, retries)
	}
	var outcome modules.Outcome
	outcome, f.picture = m.simulate(ctx, f.runner.plan.picture, f.describe(m), task, !mode.always)
	f.seen = f.picture.End()
	if f.seen.Asked && !outcome.Changed && !outcome.Skipped && outcome.Err == nil {
		f.seen.Steps = nil
	}
	f.addDoubts(m, task, mode, &outcome)
	f.adoptPlanned(ctx, m, &outcome, task.Diff)
	// Only the arguments tell what a borrowed module or a request acts on.
	if f.runsAProgram() && !f.runsACommand() || f.seen.Asked && f.seen.Doubt != nil {
		f.picture.Unseen(ctx, f.subjects(ctx))
	}
	f.markOnController(ctx)
	return f.judge(ctx, retries)
}

// checking is what the keyword check_mode says: that the real run only checks too, or that even --check runs the task.
type checking struct{ always, never bool }

// addDoubts adds the doubts about a simulated module that the picture cannot have.
func (f *forecaster) addDoubts(m moduleRun, task modules.Task, mode checking, outcome *modules.Outcome) {
	checksBorrowed := mode.always && f.definition == nil
	switch seen := &f.seen; {
	case m.module.Traits.Has(event.GathersFacts):
		// The module says which of its facts are unknown.
		seen.Doubt = nil
	case m.view.Marks()&value.OfCheckMode != 0 && m.route.used.Load():
		seen.Doubt = cmp.Or(seen.Doubt, checkMode)
	case (seen.Asked || checksBorrowed) && outcome.Skipped, task.Async > 0 && len(seen.Steps) == 0:
		// Only the real run will give a result.
		seen.Doubt, outcome.Skipped, outcome.Changed = cmp.Or(seen.Doubt, f.self), false, outcome.Changed || outcome.Skipped
	case checksBorrowed:
		seen.Doubt = cmp.Or(seen.Doubt, f.runner.plan.picture.Latest())
	case mode.never && len(seen.Steps) > 0:
		seen.Doubt = cmp.Or(seen.Doubt, seen.Planned, f.self)
	}
}

// neverChanges reports whether the task has changed_when: false.
func (f *forecaster) neverChanges() bool {
	return len(f.task.ChangedWhen) == 1 && f.task.ChangedWhen[0].Value == false
}

func (f *forecaster) describe(m moduleRun) picture.Task {
	return picture.Task{
		Self: f.self, Doubt: f.doubt, Module: m.module.Name, Arguments: value.Repr(m.args), Inert: f.neverChanges(),
		Secret: func() bool { return f.result.NoLog || f.view.readSecret() },
		Varies: func() bool { return f.view.Marks()&value.Volatile != 0 },
	}
}

// simulate runs the module in check mode against a picture. With records, its steps go into the picture.
func (m moduleRun) simulate(ctx context.Context, hosts *picture.Picture, about picture.Task, task modules.Task, records bool) (modules.Outcome, *picture.View) {
	ctx, view := m.onPicture(ctx, hosts, about, &task)
	if ctx = change.WithReviewer(ctx, nil); records {
		ctx = change.WithReviewer(ctx, view)
	}
	return modules.Run(ctx, m.module, m.args, &task), view
}

// onPicture sets a task up for check mode, with the picture as its host.
func (m moduleRun) onPicture(ctx context.Context, hosts *picture.Picture, about picture.Task, task *modules.Task) (context.Context, *picture.View) {
	ctx, view, leave := m.route.pictured(ctx, hosts, about, m.module)
	task.Host, task.Check, task.Async, task.AfterLoop = view, true, 0, nil
	task.Defer(leave)
	return ctx, view
}
