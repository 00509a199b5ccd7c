package executor

import (
	"cmp"
	"context"
	"slices"

	"goplay/internal/host/change"
	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
)

// keptFields are those of a check-mode result that the real run gives too.
var keptFields = []string{"changed", "failed", "dest", "path", "name", "home"}

// adoptPlanned is adopt, and says which of the result's fields are unknown.
func (f *forecaster) adoptPlanned(ctx context.Context, m moduleRun, outcome *modules.Outcome, diff bool) {
	doubt := cmp.Or(f.doubt, f.seen.Doubt)
	outcome.Fields, outcome.Facts = f.picture.MarkUnknown(outcome.Fields), f.picture.MarkUnknown(outcome.Facts)
	outcome.Changed, outcome.Secret = outcome.Changed && !f.seen.MayBeOK, outcome.Secret || f.seen.Secret
	if doubt != nil {
		outcome.Warnings = nil
	}
	m.adopt(outcome, diff)
	f.out.Changes, f.out.DependsOn = f.listChanges(ctx), cmp.Or(doubt, firstUnknown(m.args))
	f.out.Varies = f.view.Marks()&value.Volatile != 0 && m.route.used.Load() && !m.module.OnlyReads
	if f.out.Varies && len(f.out.Changes) == 0 && !f.out.Ran {
		f.out.DependsOn = cmp.Or(f.out.DependsOn, f.self)
	}
	if f.seen.Planned != nil || f.out.DependsOn != nil {
		f.result.Marks |= value.Planned
	}
	if outcome.Err != nil || doubt == nil && len(f.out.Changes) == 0 {
		return
	}
	fields := value.NewMap()
	for _, name := range keptFields {
		if v, ok := f.result.Fields.Get(name); ok {
			fields.Set(name, v)
		} else if text := f.seen.Fields[name]; text != "" && (name != "dest" || m.args.Has("dest") && !m.args.Has("path")) {
			fields.Set(name, text)
		}
	}
	f.result.Fields, f.result.Shown = fields, nil
	f.leaveOpen(value.OtherKeys)
	if doubt != nil {
		f.leaveOpen("changed", "failed", "skipped")
	} else if f.runsAProgram() {
		f.leaveOpen("failed")
	}
}

func (f *forecaster) runsAProgram() bool {
	return slices.ContainsFunc(f.seen.Steps, func(s change.Step) bool { return s.Subject.Kind == change.Opaque })
}

func (f *forecaster) runsACommand() bool {
	return slices.ContainsFunc(f.seen.Steps, func(s change.Step) bool { return s.Wanted[change.CommandLine] != "" })
}

// markOnController makes unknown the files that the call's steps write on the controller.
func (f *forecaster) markOnController(ctx context.Context) {
	var written []change.Subject
	for _, step := range f.seen.Steps {
		for _, action := range step.Actions {
			if changes, _ := action.(change.Files); step.OnController && changes != nil {
				written = append(written, change.Subject{Kind: change.File, Name: transport.PathsOf(changes[len(changes)-1])[0]})
			}
		}
	}
	if written == nil {
		return
	}
	local := f.runner.pool.Host(transport.Settings{Kind: "local", Name: "localhost"}, transport.Become{}, nil)
	ctx, view := f.runner.plan.picture.View(ctx, picture.Task{
		Self: f.self, Login: func() (picture.Login, error) { return picture.Login{Host: picture.Controller}, nil },
		Connect: func(bool) transport.Host { return local },
	})
	view.Unseen(ctx, written)
}

// leaveOpen makes fields of the registered result unknown.
func (f *forecaster) leaveOpen(fields ...string) {
	for _, field := range fields {
		f.out.Unknowns.Set(field, value.Unknown{By: f.self})
	}
	f.result.Marks |= value.Planned
}

// judge applies changed_when, failed_when and until. A plan does not wait for until to hold.
func (f *forecaster) judge(ctx context.Context, retries bool) error {
	isFailure := f.result.Status >= event.Failed
	isFinal := f.result.Status == event.Unreachable || f.result.Err != nil && isGoplaysOwn(f.result.Err)
	if isFinal || isFailure && f.excuse() != nil {
		return nil
	}
	// That a condition has read ansible_check_mode says nothing about the result.
	f.result.Marks &^= value.OfCheckMode
	verdict := verdict{f.job, f.view.scope, &f.result}
	if verdict.judge(ctx); !retries || f.out.Unknowns.Len() > 0 {
		return nil
	}
	f.result.Fields.Set("attempts", 1)
	if done, _, err := verdict.satisfied(ctx); done || err != nil {
		return err
	}
	f.out.Changes = append(f.out.Changes, event.Change{Sign: event.Runs, Kind: "wait", Details: "the real run tries again until the task succeeds"})
	return f.self.Err()
}

// known returns what a module defines as a plan may keep it.
func (f *forecaster) known(where level, vars *value.Map) (*value.Map, value.Marks) {
	var marks value.Marks
	if f.decidedByPlan || f.seen.Planned != nil && !f.event.Traits.Has(event.GathersFacts) {
		marks = value.Planned
	}
	// A fact is true whether or not the task that finds it runs.
	if where == gatheredFacts && (f.seen.Doubt == nil || f.event.Traits.Has(event.GathersFacts)) || where != gatheredFacts && f.doubt == nil {
		return vars, marks
	}
	unknown := value.NewMap()
	for name := range vars.All() {
		unknown.SetAt(name, value.Unknown{By: f.self}, vars.PosOf(name))
	}
	return unknown, value.Planned
}
