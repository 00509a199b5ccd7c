package executor

import (
	"context"
	"os"

	"goplay/internal/ansiblebridge"
	"goplay/internal/diag"
	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/internal/plugins/lookups"
	"goplay/internal/project/factcache"
	"goplay/internal/project/inventory"
	"goplay/internal/project/preflight"
	"goplay/internal/value"
	"goplay/jinja"
	"goplay/modules"
	"goplay/parser"
)

// Preflight lists everything that goplay cannot run in the playbooks and in the files that they name.
func (r *Runner) Preflight(ctx context.Context, playbooks []*parser.Playbook) event.Preflight {
	r.inPreflight = true
	defer func() { r.inPreflight = false }()
	o := &r.options
	engine, facts := o.Engine.Quiet(preflight.ErrComputed), r.peekAtFacts()
	return preflight.Check(ctx, preflight.Run{
		Config: o.Config, Inventory: o.Inventory, Loader: o.Loader, Engine: o.Engine, Parser: r.parser, Python: o.Python,
		ExtraVars: o.ExtraVars, Thorough: o.Preflight, SkipsTasks: o.Step || o.StartAtTask != "", Support: r.support,
		Facts: facts,
		Play: func(written *parser.Play) preflight.Play {
			return &unstartedPlay{ctx: ctx, play: r.newPlay(written), engine: engine, facts: facts}
		},
	}, playbooks)
}

// peekAtFacts returns a reader of the fact cache that neither makes the cache nor warns of it.
func (r *Runner) peekAtFacts() func(host string) *value.Map {
	var cache *factcache.Cache
	if _, err := os.Stat(r.config.FactCachingConnection); err == nil && !r.options.FlushCache {
		cache, _ = factcache.Open(r.config, r.warn) // the run reports a cache that it cannot use
	}
	return cache.Load
}

// unstartedPlay implements preflight.Play.
type unstartedPlay struct {
	ctx    context.Context
	play   *play
	engine *jinja.Engine
	facts  func(host string) *value.Map
	// last is the place of the latest probe, which the next one usually shares.
	last *place
}

func (p *unstartedPlay) HostVars(host string) ([]inventory.Layer, error) {
	return p.play.runner.inventoryLayers(p.play.runner.host(host), p.play.Dir)
}

func (p *unstartedPlay) Selects(task *parser.Task) bool {
	selected, _ := p.play.selects(p.ctx, task)
	return selected
}

func (p *unstartedPlay) SearchPath(c *parser.Context) []string {
	return p.play.newPlace(p.play.base, c).searchPath()
}

func (p *unstartedPlay) Native(task *parser.Task, name string) *modules.Definition {
	return p.play.runner.nativeModule(name, task)
}

func (p *unstartedPlay) Borrowed(task *parser.Task, name string, native *modules.Definition, controller *preflight.Host) (*ansiblebridge.Module, error) {
	v := p.newProbe(preflight.Viewpoint{Context: &task.Context, Host: controller}).view
	module, err := v.chooseModule(task, name, native)
	if kind := diag.KindOf(err); kind == diag.Undefined || kind == diag.Unknown {
		return nil, preflight.ErrComputed
	}
	return module, err
}

func (p *unstartedPlay) FallsBack(task *parser.Task, controller *preflight.Host) bool {
	v := p.newProbe(preflight.Viewpoint{Context: &task.Context, Host: controller}).view
	_, err := v.fallbackFor(task, value.AsWritten(task.Action))
	return err == nil
}

// support tells the preflight check whether goplay implements a name. It does not cover modules. The hint may be empty.
func (r *Runner) support(kind, name string) (how event.Support, hint string) {
	var native bool
	switch kind {
	case preflight.Filter, preflight.Test:
		native = r.options.Engine.Has(jinja.UseKind(kind), name)
	case preflight.Lookup:
		if native = lookups.Known(name) || r.options.Lookups[name] != nil; !native {
			hint = diag.DidYouMean(name, lookups.Names())
		}
	case preflight.Connection:
		native = transport.HasConnection(r.connectionKind(name))
	case preflight.Become:
		native = transport.HasBecomeMethod(r.options.Python.NativeName(ansiblebridge.Become, name))
	case preflight.Strategy:
		_, err := chooseStrategy(name, &parser.Play{})
		if native = err == nil; !native {
			hint = diag.At(diag.Pos{}, err).Hint
		}
	}
	if native {
		return event.Native, ""
	}
	return event.Missing, hint
}
