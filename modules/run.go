package modules

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/host/change"
	"goplay/internal/host/transport"
	"goplay/internal/value"
)

// Outcome is how one use of a module ended.
type Outcome struct {
	Result
	// Reasons say what differed, or what was found equal.
	Reasons []string
	// Secrets are the texts that were given for secret options.
	Secrets []string
	Err     error
}

// Run decodes the arguments, plans, and applies the plan as far as check mode allows.
func Run(ctx context.Context, definition *Definition, args *value.Map, task *Task) Outcome {
	return Observe(ctx, definition, args, task).Apply(ctx)
}

// Observed is a plan that has not been applied yet.
type Observed struct {
	task    *Task
	plan    Plan
	secrets []string
	err     error
}

// Observe is the first half of Run, which changes nothing. Follow it with Apply or Discard.
func Observe(ctx context.Context, definition *Definition, args *value.Map, task *Task) (observed *Observed) {
	observed = &Observed{task: task}
	defer diag.Recover(&observed.err)
	module := definition.New()
	task.guard = &guardedHost{Host: task.Host, module: ShortName(definition.Name)}
	task.Host = task.guard
	d := decoder{module: cmp.Or(task.Action, definition.Name), expandPath: func(path string) (string, error) {
		return transport.ExpandPath(ctx, task.Host, path)
	}}
	observed.err = d.fill(reflect.ValueOf(module).Elem(), args)
	observed.secrets = d.secrets
	if observed.err == nil {
		observed.err = validate(module)
	}
	if declining, ok := module.(decliner); observed.err == nil && ok && task.Check && change.ReviewerOf(ctx) == nil {
		observed.plan = declining.DeclineCheck(task)
		observed.plan.Result.Skipped, observed.plan.Result.Declined = true, true
	} else if observed.err == nil {
		observed.plan, observed.err = module.Plan(ctx, task)
	}
	observed.plan.Result.Warnings = append(observed.plan.Result.Warnings, undeclaredWarnings(definition, module)...)
	return observed
}

// decliner is a module that check mode skips without looking at the host, as Ansible's does. DeclineCheck then takes
// the place of Plan, and gives the result and the reason.
type decliner interface{ DeclineCheck(task *Task) Plan }

// validate runs a module's own checks of its options, if it has any.
func validate(module Module) error {
	if validator, ok := module.(interface{ Validate() error }); ok {
		return validator.Validate()
	}
	return nil
}

// Idle reports whether the module succeeded in finding nothing to do.
func (o *Observed) Idle() bool { return o.err == nil && len(o.plan.Steps) == 0 && o.plan.Next == nil }

// Acts reports whether the module has planned a step on a host.
func (o *Observed) Acts() bool {
	return o.err == nil && slices.ContainsFunc(o.plan.Steps, func(s Step) bool { return s.Effect != Harmless })
}

// Discard drops the plan, and releases the paths that it locked.
func (o *Observed) Discard() { o.task.unlock() }

// Apply is the second half of Run.
func (o *Observed) Apply(ctx context.Context) (outcome Outcome) {
	defer o.task.unlock()
	defer diag.Recover(&outcome.Err)
	outcome = Outcome{Result: o.plan.Result, Secrets: o.secrets, Err: o.err}
	a := applier{task: o.task, Outcome: &outcome}
	if a.explain(o.plan.Reason); o.err == nil {
		outcome.Err = a.run(ctx, o.plan)
	}
	if a.triedOut && outcome.Err == nil && !outcome.Changed {
		a.explain("a dry run finds nothing to do")
	}
	outcome.Reasons = shortened(outcome.Reasons)
	return outcome
}

// Lock keeps other tasks of this run off the host's paths until this task has ended. Call it before observing
// what the task may edit. To avoid deadlock, name all the paths in one call.
func (t *Task) Lock(ctx context.Context, paths ...string) error {
	if t.Locks == nil {
		return nil
	}
	account, err := t.Host.Account(ctx)
	if err != nil {
		return err
	}
	for _, path := range slices.Sorted(slices.Values(paths)) {
		key := lockKey(account, path)
		if slices.Contains(t.held, key) {
			continue
		}
		if err := t.Locks.acquire(ctx, key); err != nil {
			return err
		}
		t.held = append(t.held, key)
	}
	return nil
}

// Defer calls cleanUp when the task ends, whether its plan is applied, fails or is discarded.
func (t *Task) Defer(cleanUp func()) { t.deferred = append(t.deferred, cleanUp) }

func (t *Task) unlock() {
	// What is left to do, such as cleaning up and the work of AfterLoop, may write.
	if t.guard != nil {
		t.guard.writable.Store(true)
	}
	for _, cleanUp := range slices.Backward(t.deferred) {
		cleanUp()
	}
	t.deferred = nil
	for _, key := range t.held {
		t.Locks.release(key)
	}
	t.held = nil
}

// ErrFailed fails a task whose result fields already say why, without adding a msg.
var ErrFailed = errors.New("the task failed")

// ShortName returns the last part of a module's name.
func ShortName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }
