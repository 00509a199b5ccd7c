package executor

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"goplay/internal/ansiblebridge"
	"goplay/internal/diag"
	"goplay/internal/host/change"
	"goplay/internal/host/transport"
	"goplay/internal/output/credential"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/internal/wait"
	"goplay/modules"
)

const (
	defaultRetries = 3
	defaultDelay   = 5 * time.Second
)

var errTimedOut = errors.New("timed out")

// moduleRun runs a call's module, once its arguments are known, and turns each outcome into the call's result.
type moduleRun struct {
	*call
	module *modules.Definition
}

// attempt runs the module, and runs it again for as long as until or retries ask for that.
func (m moduleRun) attempt(ctx context.Context, action string) error {
	config := m.runner.config
	k := keywords{view: m.view}
	if m.forecaster != nil {
		// A keyword such as check_mode may read ansible_check_mode, which says nothing about the arguments.
		k.view = m.view.scope.view(ctx)
	}
	task := m.moduleTask(&k, action)
	if m.loopVars != nil && task.Async == 0 {
		task.AfterLoop = m.postpone
	}
	retries := 0
	if len(m.task.Until) > 0 {
		retries = defaultRetries
	}
	retries = k.integer(m.task.Retries, retries)
	delay, timeout := k.seconds(m.task.Delay, defaultDelay), k.seconds(m.task.Timeout, config.TaskTimeout)
	if k.err != nil {
		return k.err
	} else if m.forecaster != nil {
		return m.forecaster.plan(ctx, m, task, retries > 0)
	}
	verdict := verdict{m.job, m.view.scope, &m.result}
	for attempt := 1; ; attempt++ {
		outcome := m.once(ctx, task, timeout, attempt > 1)
		if errors.Is(outcome.Err, errTimedOut) {
			m.adoptTimeout(&outcome, timeout)
			return nil
		}
		m.adopt(&outcome, task.Diff)
		if m.result.Status == event.Unreachable || isGoplaysOwn(outcome.Err) {
			return nil
		}
		if retries > 0 {
			m.result.Fields.Set("attempts", min(attempt, retries))
		}
		verdict.judge(ctx)
		if retries <= 0 {
			return nil
		}
		done, unmet, err := verdict.satisfied(ctx)
		if done || err != nil {
			return err
		}
		if attempt > retries {
			verdict.giveUp(ctx, retries, unmet)
			return nil
		}
		retry := m.result
		retry.Fields = m.runner.printable(retry.Fields, &retry.Marks).Clone()
		retry.Fields.Set("retries", retries+1)
		m.emit(event.Retry{Result: retry, Left: retries + 1 - attempt})
		m.runner.acts.Interrupt()
		if err := wait.For(ctx, delay); err != nil {
			return err
		}
	}
}

// isGoplaysOwn reports whether an error is goplay's own refusal or fault, or a plugin's exception. failed_when and until
// cannot overrule those.
func isGoplaysOwn(err error) bool {
	return slices.Contains([]diag.Kind{diag.Unsupported, diag.Bug, diag.Unplanned}, diag.KindOf(err)) || errors.Is(err, ansiblebridge.ErrAborted)
}

// once runs the module one time, or starts it in the background.
func (m moduleRun) once(ctx context.Context, task modules.Task, timeout time.Duration, isRetry bool) modules.Outcome {
	visit := new(transport.Visit)
	open, ungated := m.route.opener(ctx, m.module, visit, false), ctx
	task.Host = open.lazy()
	ctx = m.heldToPlan(ctx, task, task.Host)
	if m.runner.options.Live && task.Async == 0 {
		task.Watch = m.watch()
	}
	if m.member.ledger != nil && task.Async == 0 {
		ctx = change.WithBeforeActing(ctx, func() error { return m.recordDebts(ctx) })
	} else if err := m.recordDebts(ctx); err != nil {
		visit.End()
		return modules.Outcome{Err: err}
	}
	if task.Async > 0 {
		defer m.runner.actInBackground(&task)()
	}
	if task.Async > 0 && (!m.module.Detaches || task.Check && m.handedOver == "") {
		// A background job outlives this call, so the task releases the host when it ends.
		task.Defer(visit.End)
		// A job that nobody waits for could not end the host, so it is checked before it starts.
		if held, isHeld := change.ReviewerOf(ctx).(*gate); isHeld {
			if err := held.clearAhead(ctx); err != nil {
				visit.End()
				return modules.Outcome{Err: err}
			}
		}
		return m.runner.jobs.start(ctx, m.module, m.args, &task)
	}
	defer visit.End()
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, errTimedOut)
		defer cancel()
	}
	outcome := m.runModule(ctx, task, m.aheadHost(ungated, open, !isRetry && timeout <= 0 && task.Async == 0))
	if outcome.Err != nil && errors.Is(context.Cause(ctx), errTimedOut) {
		outcome.Err = diag.WithOutput(errTimedOut, diag.OutputOf(outcome.Err))
	}
	return outcome
}

// watch returns the function that receives a command's lines under --live. A script or an environment may turn out to
// be secret only when the command starts, so the function checks that again for each line.
func (m moduleRun) watch() func(line string, stderr bool) {
	var said atomic.Bool
	return func(line string, stderr bool) {
		output := event.Output{Task: m.event, Host: m.member.name}
		output.Secret = m.result.NoLog || m.result.Marks&value.Secret != 0 || m.view.readSecret() || m.lateSecret() ||
			credential.Named(m.task.Register)
		if !output.Secret {
			output.Line, output.Stderr = line, stderr
		} else if said.Swap(true) {
			return
		}
		m.emit(output)
	}
}
