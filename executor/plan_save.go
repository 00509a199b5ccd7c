package executor

import (
	"context"
	"sync/atomic"

	"goplay/internal/host/picture"
	"goplay/internal/lazy"
	"goplay/internal/project/planfile"
	"goplay/internal/value"
	"goplay/modules"
)

// identify returns the call as a plan's file knows it.
func (c *call) identify(ctx context.Context, module *modules.Definition) planfile.Task {
	task := planfile.Task{Host: c.member.name, Pos: c.task.Pos, Arguments: map[string]string{}}
	for option, name := range c.names(ctx, module, value.Volatile|value.OfCheckMode) {
		task.Arguments[option] = value.Repr(name)
	}
	return task
}

// save adds the call to the plan's file, if there is to be one.
func (f *forecaster) save(ctx context.Context) {
	file := f.runner.options.Saved
	whole := f.out.DependsOn != nil || f.out.Ran || f.out.Varies || f.seen.Loose
	if file == nil || !whole && len(f.seen.Steps) == 0 {
		return
	}
	isPublic, credentials := f.publicNames(ctx), f.runner.options.Credentials
	planned := planfile.Planned{
		Task: f.identify(ctx, f.module), Name: credentials.Text(f.event.Public()), Whole: whole, Includes: f.out.Unlisted, Steps: f.seen.Steps,
		IsPublic: func(text string) bool { return isPublic(text) && credentials.Text(text) == text }, IsOpen: picture.HasPlaceholder,
	}
	// A task that ended early was not delegated yet.
	if settings, _, err := f.route.connection(ctx); err == nil && f.picture != nil {
		planned.Address = addressIn(settings)
	}
	if whole {
		planned.Steps = nil
		f.noteSource(ctx)
	} else if f.runsACommand() {
		if environment, isSteady := f.writtenEnvironment(ctx); isSteady {
			planned.Environment = environment
		}
	}
	file.Add(planned)
}

// ofTheLogin matches the variables that differ with each login. A task that passes on all of ansible_env has them.
var ofTheLogin = lazy.Regexp(`^(SSH_|SUDO_|XDG_SESSION_|_$)`)

// writtenEnvironment returns the call's environment keyword as text. It is steady if another run should have the same:
// it needs no lookup, and holds no secret, which may be issued anew for each run.
func (c *call) writtenEnvironment(ctx context.Context) (text string, isSteady bool) {
	scope := *c.route.own
	scope.noLookups = new(atomic.Bool)
	k, all := keywords{view: scope.view(ctx)}, value.NewMap()
	for i := range c.task.Environment {
		for _, entry := range k.list(&c.task.Environment[i]) {
			vars, _ := entry.(*value.Map)
			for name, v := range vars.All() {
				if !ofTheLogin().MatchString(value.Str(name)) {
					all.Set(name, v)
				}
			}
		}
	}
	return value.Repr(all), k.err == nil && k.view.Marks()&(value.Secret|value.Volatile|value.OfCheckMode) == 0
}
