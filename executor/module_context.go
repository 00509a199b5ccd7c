package executor

import (
	"context"

	"goplay/internal/host/transport"
	"goplay/internal/value"
	"goplay/modules"
)

// moduleContext is what a module may see of the run, and change in it: a modules.State and a modules.Backends.
type moduleContext struct{ *call }

func (c moduleContext) Connection() (transport.Settings, transport.Become, error) {
	return c.route.connection(c.view.ctx)
}

func (c moduleContext) SetFacts(vars *value.Map, cacheable bool) {
	c.record(setFacts, vars, c.view.Marks()|value.Loose)
	if cacheable {
		c.record(gatheredFacts, vars, c.view.Marks())
	}
}

func (c moduleContext) IncludeVars(vars *value.Map) { c.record(includedVars, vars, 0) }

func (c moduleContext) AddHost(name string, groups []string, vars *value.Map) (bool, error) {
	marks := c.view.Marks()
	if c.result.NoLog {
		marks |= value.Secret
	}
	marked := value.NewMap()
	for key, v := range vars.All() {
		marked.SetAt(key, value.Mark(v, marks), vars.PosOf(key))
	}
	c.mayRegroup(name)
	return c.runner.options.Inventory.AddHost(name, groups, marked)
}

// mayRegroup has a host's later plays depend on this task, if a plan does not know whether it runs.
func (c moduleContext) mayRegroup(name string) {
	if f := c.forecaster; f != nil && f.doubt != nil {
		c.runner.host(name).mayBeElsewhere.Store(f.self)
		c.runner.plan.mayRegroup.Store(f.self)
	}
}

func (c moduleContext) GroupBy(group string, parents []string) (bool, error) {
	c.mayRegroup(c.member.name)
	return c.runner.options.Inventory.AddToGroup(c.member.name, group, parents)
}

func (c moduleContext) SetStats(data *value.Map, perHost, aggregate bool) {
	name := ""
	if perHost {
		name = c.member.name
	}
	c.runner.stats.record(name, data, aggregate)
}

func (c moduleContext) Fact(name string) (any, bool) {
	stored, ok := c.route.target.namespacedFacts().Get(name)
	if !ok {
		return nil, false
	}
	plain, _ := unrendered(stored)
	return plain, true
}

func (c moduleContext) Job(id string) (*value.Map, bool) { return c.runner.jobs.status(id) }

func (c moduleContext) Shared(key string, create func() any) any {
	return c.runner.sharedValue(key, create)
}

func (c moduleContext) Reconnect() {
	if settings, _, err := c.Connection(); err == nil {
		c.runner.pool.Reset(settings)
	}
}

func (c moduleContext) Defaults(ctx context.Context, backend *modules.Definition) (*value.Map, error) {
	own := c.view.scope.view(ctx)
	defaults, err := arguments{c.step, own, backend}.defaults()
	if err != nil {
		return nil, err
	}
	if own.readSecret() {
		c.secretDefaults.Store(true)
	}
	return withoutOmitted(defaults), nil
}

func (c moduleContext) Borrow(ctx context.Context, name string) (*modules.Definition, error) {
	module, err := c.view.scope.view(ctx).chooseModule(c.task, name, nil)
	if err != nil {
		return nil, err
	}
	if needs := module.Needs(); needs != "" {
		return c.handOver(needs, name, nil)
	}
	return c.route.bridged(ctx, module, c.result.NoLog)
}
