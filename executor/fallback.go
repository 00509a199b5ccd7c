package executor

import (
	"context"

	"goplay/internal/ansiblebridge"
	"goplay/internal/diag"
	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/parser"
)

// runOrFallBack runs the call's module. If that is goplay's own, and it lacks an option, a value or the host's kind of
// system, Ansible's module runs in its place.
func (c *call) runOrFallBack(ctx context.Context, definition *modules.Definition, action string) error {
	if c.borrowed != nil || c.handedOver != "" || definition.LeavesHostAlone {
		return moduleRun{c, definition}.attempt(ctx, action)
	}
	// What the arguments alone rule out is not attempted, since async and a plan would hide the refusal.
	refusal := definition.Refusal(action, c.args)
	if diag.KindOf(refusal) == diag.Unsupported {
		module, whyNot := c.view.fallbackFor(c.task, action)
		if whyNot == nil {
			return c.runInstead(ctx, module, definition, action, refusal)
		}
	}
	restore := c.checkpoint()
	if err := (moduleRun{c, definition}).attempt(ctx, action); err != nil || !c.wasRefused(ctx, definition) {
		return err
	}
	refused := c.result.Err
	module, whyNot := c.view.fallbackFor(c.task, action)
	if whyNot != nil {
		refused.Hint = fallbackHint(refused, whyNot)
		return nil
	}
	restore()
	return c.runInstead(ctx, module, definition, action, refused)
}

// checkpoint returns a function that takes back what a refused attempt has put into the call.
func (c *call) checkpoint() (restore func()) {
	result := c.result
	if c.forecaster == nil {
		return func() { c.result = result }
	}
	forecaster, forecast := *c.forecaster, *c.forecaster.out
	forecast.Unknowns = forecast.Unknowns.Clone()
	return func() { c.result, *c.forecaster, *forecaster.out = result, forecaster, forecast }
}

// wasRefused reports whether the module itself has refused the task, before it changed anything. A refusal that comes from
// a template or from the connection is not the module's.
func (c *call) wasRefused(ctx context.Context, definition *modules.Definition) bool {
	err := c.result.Err
	switch {
	case err == nil || err.Kind != diag.Unsupported || value.Truth(c.result.Fields.Value("changed")):
		return false
	case definition.Traits.Has(event.RendersTemplate) && err.Pos.File != c.task.Pos.File:
		return false
	case !c.route.used.Load():
		return true
	}
	visit := new(transport.Visit)
	defer visit.End()
	_, unusable := c.route.opener(ctx, definition, visit, false).lazy().Account(ctx)
	return unusable == nil
}

// fallbackFor returns Ansible's module for a task that goplay's own has refused.
func (v *view) fallbackFor(task *parser.Task, action string) (*ansiblebridge.Module, error) {
	k := keywords{view: v}
	choice := k.textVar("", ansiblebridge.ChoiceVar)
	if k.err != nil {
		return nil, k.err
	}
	return v.runner.options.Python.Instead(v.ctx, ansiblebridge.Wish{Name: action, Collections: task.Collections, Choice: choice})
}

// fallbackHint adds to a refusal's own hint why Ansible's module could not run instead.
func fallbackHint(refusal *diag.Error, whyNot error) string {
	hint := "Ansible's module would run in its place, but " + diag.At(diag.Pos{}, whyNot).Msg
	if refusal.Hint != "" {
		return refusal.Hint + "; " + hint
	}
	return hint
}

func (c *call) runInstead(ctx context.Context, module *ansiblebridge.Module, native *modules.Definition, action string, refusal error) error {
	c.borrowed = module
	definition, err := c.throughAnsible(ctx, action, native)
	if err == nil && native.FreeForm != "" {
		// The two modules take free-form text under different keys.
		c.args, err = arguments{c.step, c.view, definition}.render()
	}
	if err == nil {
		definition, err = c.handOverFor(c.args, action, definition)
	}
	if err != nil {
		return err
	}
	if c.forecaster != nil {
		c.forecaster.module = definition
	}
	err = moduleRun{c, definition}.attempt(ctx, action)
	why := "goplay's own cannot do this task"
	if !c.result.NoLog && !c.view.readSecret() {
		why = diag.At(diag.Pos{}, refusal).Msg
	}
	c.result.Notes = append(c.result.Notes, diag.Note{Text: "Ansible's module was used, since " + why})
	return err
}
