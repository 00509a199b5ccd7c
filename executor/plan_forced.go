package executor

import (
	"cmp"
	"context"

	"goplay/internal/diag"
	"goplay/internal/value"
	"goplay/modules"
)

// decided are the marks of values that a plan has, and the host as it is now may not.
const decided = value.Planned | value.OfCheckMode

// mayReallyRun reports whether a task with check_mode: false has work to do that nothing planned or unknown decides.
func (f *forecaster) mayReallyRun(ctx context.Context, m moduleRun, task modules.Task) bool {
	if f.doubt != nil || f.decidedByPlan || m.view.Marks()&decided != 0 || f.planDecidesRoute(ctx) {
		return false
	}
	ctx, f.picture = m.onPicture(ctx, f.runner.plan.picture, f.describe(m), &task)
	observed := modules.Observe(ctx, m.module, m.args.Clone(), &task)
	defer observed.Discard()
	seen := f.picture.End()
	return observed.Acts() && seen.Planned == nil && seen.Doubt == nil && m.view.Marks()&decided == 0
}

// reallyRun runs a task with check_mode: false. It sees the host without the planned changes, so its result is unknown
// if it fails after some, or names a path that they change.
func (f *forecaster) reallyRun(ctx context.Context, m moduleRun, task modules.Task, retries bool) error {
	k := keywords{view: m.view}
	outcome := m.once(ctx, task, k.seconds(m.task.Timeout, f.runner.config.TaskTimeout), false)
	f.picture.RanForReal(ctx)
	f.out.Ran = true
	if m.module.Verbatim {
		f.out.RanCommand, _ = cmp.Or(m.args.Value(m.module.FreeForm), m.args.Value("cmd")).(string)
	}
	if f.seen.Doubt = f.picture.Mentioned(ctx, value.Repr(m.args)); outcome.Err != nil && diag.KindOf(outcome.Err) != diag.Unreachable {
		f.seen.Doubt = cmp.Or(f.seen.Doubt, f.runner.plan.picture.Latest())
	}
	f.adoptPlanned(ctx, m, &outcome, task.Diff)
	return f.judge(ctx, retries)
}

// planDecidesRoute reports whether a planned or unknown value says where the task runs, as whom, or in what environment.
func (f *forecaster) planDecidesRoute(ctx context.Context) bool {
	own, target := keywords{view: f.route.own.view(ctx)}, keywords{view: f.route.targetScope.view(ctx)}
	own.text(f.task.DelegateTo, "")
	for i := range f.task.Environment {
		own.list(&f.task.Environment[i])
	}
	target.connectionSettings()
	target.become(&own)
	return diag.DeciderOf(cmp.Or(own.err, target.err)) != nil || (own.view.Marks()|target.view.Marks())&value.Planned != 0
}
