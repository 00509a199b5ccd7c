package executor

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"goplay/internal/ansiblebridge"
	"goplay/internal/diag"
	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/parser"
)

// noTraceback is the exception field of a failure, which Ansible registers and does not print.
const noTraceback = "(traceback unavailable)"

// call is a job's work for one item of its loop. A job without a loop has a single call.
type call struct {
	*job
	view     *view
	loopVars *value.Map
	// loopErr is the error from evaluating the loop's items. It fails the task unless a condition skips the task.
	loopErr       error
	route         *route
	reachedModule bool
	// borrowed is the call's module if that is not goplay's. handedOver says why Ansible's own code runs the call, if it does.
	borrowed   *ansiblebridge.Module
	handedOver string
	// loop and index say which item the call is for.
	loop  *loop
	index int
	// secretDefaults is set, while the module runs, if a backend's defaults read a secret.
	secretDefaults atomic.Bool
	result         event.Result
	// forecaster is set in a plan.
	forecaster *forecaster
}

func (j *job) newCall(ctx context.Context, scope *scope) *call {
	return &call{
		job: j, view: scope.view(ctx), route: j.newRoute(scope),
		result: event.Result{Task: j.event, Host: j.member.name},
	}
}

func (c *call) run(ctx context.Context) event.Result {
	result := &c.result
	if c.runner.plan != nil {
		c.forecaster = c.newForecaster()
	}
	k := keywords{view: c.view}
	// A no_log that cannot be evaluated hides the result all the same.
	result.NoLog = k.flag(c.task.NoLog, c.runner.config.NoLog) || k.err != nil
	if err := c.perform(ctx, k.err); err != nil {
		failWith(result, diag.At(c.task.Pos, err))
	}
	result.Marks |= c.view.Marks()
	k = keywords{view: c.view}
	switch result.Status {
	case event.Failed:
		result.Ignored = k.flag(c.task.IgnoreErrors, false) && (result.Err == nil || result.Err.Kind != diag.Bug) && !isUnplanned(result)
	case event.Unreachable:
		result.Ignored, result.DelegateAddress = k.flag(c.task.IgnoreUnreachable, false), ""
		result.Fields.Set("exception", noTraceback)
		result.Marks |= c.route.addressMarks(ctx)
	}
	if k.err != nil {
		c.failAfterwards(result, diag.At(c.task.Pos, k.err))
	}
	if c.forecaster != nil {
		c.forecaster.conclude(ctx)
	}
	if result.Status == event.Failed {
		if result.Err != nil {
			result.Err = withIncludeChain(c.view.scope.withCauses(ctx, result.Err), c.task)
		}
		if !result.Fields.Has("exception") {
			result.Fields.Set("exception", noTraceback)
		}
		if !result.Fields.Has("msg") && result.Err != nil {
			result.Fields.Set("msg", result.Err.Msg)
		}
		if result.Output.Text == "" {
			result.Output = outputIn(result.Fields)
		}
	}
	c.addPlainForms(ctx)
	return *result
}

// failAfterwards fails a result that was already complete. ignore_errors covers that failure too.
func (c *call) failAfterwards(result *event.Result, err *diag.Error) {
	failWith(result, err)
	result.Ignored = c.ignoresErrors()
}

// perform runs the call and fills in its result. If it returns an error, the task fails regardless of failed_when and until.
func (c *call) perform(ctx context.Context, earlier error) error {
	failed, err := c.conditions()
	switch {
	case failed != nil:
		c.skip(failed)
		return nil
	case c.loopErr != nil:
		c.endRunIfMisspelt(ctx, c.loopErr, c.lacksLoopLookup)
		return c.loopErr
	case err != nil:
		return err
	case earlier != nil:
		return earlier
	}
	c.reachedModule, c.job.reachedModule = true, true
	// Once any item has changed, Ansible notifies the handlers of every item that ran.
	k := keywords{view: c.view}
	if c.notify = append(c.notify, k.texts(c.task.Notify)...); k.err != nil {
		return k.err
	}
	c.notifiesSecretly = c.notifiesSecretly || c.view.readSecret()
	// What the module computes inherits the marks of its arguments, and not those of the conditions.
	c.result.Marks = c.view.Marks()
	c.view = c.view.scope.view(ctx)
	if c.task.Builtin != "" {
		return c.requestInclude(ctx)
	}
	if err := c.route.delegate(ctx, c.view, &c.result); err != nil {
		return err
	}
	if c.route.own != c.view.scope {
		c.view = c.route.own.view(ctx)
	}
	definition, action, err := c.module(ctx)
	if err != nil {
		c.endRunIfMisspelt(ctx, err, c.lacksModule)
		return err
	}
	if definition, err = c.withFactsModules(definition); err != nil {
		return err
	}
	if c.forecaster != nil {
		c.forecaster.module = definition
	}
	args, err := arguments{c.step, c.view, definition}.render()
	if err == nil {
		definition, err = c.handOverFor(args, action, definition)
	}
	if err != nil {
		return err
	}
	c.args, c.result.SecretArguments = args, c.view.readSecret()
	c.view.noteCredentials(c.task, args)
	return c.runOrFallBack(ctx, definition, action)
}

func (c *call) conditions() (*parser.Setting, error) {
	if c.forecaster != nil {
		return c.forecaster.conditions()
	}
	return c.view.firstFalseUnless(c.task.When, c.ignoresErrors)
}

func (c *call) skip(condition *parser.Setting) {
	written, _ := unrendered(condition.Value)
	c.result.Status = event.Skipped
	c.result.Fields = value.NewMap("changed", false, "skipped", true, "skip_reason", "Conditional result was False", "false_condition", written)
	if c.runner.options.Explain {
		c.result.Condition = new(c.view.whyFalse(c.task, condition))
	}
}

// module finds the task's module, whose name may be a template.
func (c *call) module(ctx context.Context) (*modules.Definition, string, error) {
	native, action := c.definition, c.event.Action
	if native == nil {
		resolved, err := c.view.Resolve(c.task.Action)
		if err != nil {
			return nil, "", err
		}
		action = value.Str(resolved)
		native = c.runner.nativeModule(action, c.task)
	}
	definition, err := c.implementation(ctx, action, native)
	return definition, action, err
}

// moduleTask returns the modules.Task that the module is given. Its host is not set here.
func (c *call) moduleTask(k *keywords, action string) modules.Task {
	config := c.runner.config
	task := modules.Task{
		Name: c.event.Name, HostName: c.member.name, Action: action, Pos: c.task.Pos, Verbosity: config.Verbosity,
		Check: k.flag(c.task.CheckMode, c.runner.options.Check), Diff: k.flag(c.task.Diff, config.Diff), MaxDiffSize: int64(config.MaxDiffSize),
		Async: k.seconds(c.task.Async, 0), Poll: k.seconds(c.task.Poll, time.Duration(config.PollInterval)*time.Second),
		Files: c.view, Templates: templates{c.view, c.task.Pos}, State: moduleContext{c}, Backends: moduleContext{c}, Console: c.runner.options.Console, Locks: &c.runner.locks,
	}
	if c.route.delegated {
		task.Origin = func() (transport.Settings, error) { return c.route.ownConnection(c.view.ctx) }
	}
	return task
}

// firstFalse returns the first of the conditions that does not hold, or nil.
func (v *view) firstFalse(conditions []parser.Setting) (*parser.Setting, error) {
	return v.firstFalseUnless(conditions, nil)
}

// ignoresErrors decides how a when that is not a boolean is treated. Ansible 2.20 fails the task. goplay uses 2.14's answer only if
// that failure would stop the host: with ignore_errors the playbook works on 2.20, so it must behave the same here.
func (c *call) ignoresErrors() bool {
	k := keywords{view: c.view}
	return k.flag(c.task.IgnoreErrors, false)
}

func (v *view) firstFalseUnless(conditions []parser.Setting, strict func() bool) (*parser.Setting, error) {
	// In a plan, a condition that is false decides even after one that is unknown.
	var unknown error
	for i := range conditions {
		condition := &conditions[i]
		switch holds, err := v.ConditionUnless(condition.Value, condition.Pos, strict); {
		case diag.KindOf(err) == diag.Unknown:
			unknown = cmp.Or(unknown, err)
		case err != nil:
			return nil, cmp.Or(unknown, error(diag.At(condition.Pos, err)))
		case !holds:
			return condition, nil
		}
	}
	return nil, unknown
}
