package executor

import (
	"slices"
	"strings"

	"goplay/internal/output/credential"
	"goplay/internal/plugins/lookups"
	"goplay/internal/project/preflight"
	"goplay/internal/value"
	"goplay/jinja"
	"goplay/modules"
	"goplay/parser"
)

// probe evaluates before a run, in a scope where all that the run may alter is unknown. It implements preflight.Probe.
type probe struct {
	preflight.Viewpoint
	play *unstartedPlay
	view *view
	// reads names the variables that were asked for.
	reads []string
	// listedHost is set once all the variables of a host in hostvars were listed, which only the run can do.
	listedHost bool
}

func (p *unstartedPlay) Probe(at preflight.Viewpoint) preflight.Probe { return p.newProbe(at) }

func (p *unstartedPlay) newProbe(at preflight.Viewpoint) *probe {
	if p.last == nil || p.last.context != at.Context {
		p.last = p.play.newPlace(p.play.base, at.Context)
	}
	p.last.action = at.Action
	pr := &probe{Viewpoint: at, play: p}
	s := &scope{
		runner: p.play.runner, dir: p.play.Dir, place: p.last, inventory: at.Host.Layers, files: at.Host.Files,
		overlay: at.Item, belowVarsFiles: at.NamesVarsFile,
	}
	pr.view = &view{ctx: p.ctx, runner: s.runner, scope: s, probe: pr}
	pr.view.Evaluator = p.engine.Evaluator(settledScope{s, pr, at.Host}, pr.view)
	return pr
}

func (p *probe) Reads() []string { return p.reads }

func (p *probe) Secret() bool {
	return p.view.Marks()&value.Secret != 0 || slices.ContainsFunc(p.reads, func(name string) bool { return credential.Named(name) })
}

func (p *probe) Holds(condition parser.Setting) (holds, known bool) {
	holds, known = p.view.Foresee(condition.Value, condition.Pos)
	return holds, known && !p.listedHost
}

func (p *probe) Resolve(stored any) (any, error) {
	resolved, err := p.view.Resolve(stored)
	return resolved, p.unlessSteady(err)
}

func (p *probe) unlessSteady(err error) error {
	if p.listedHost || p.view.Marks()&value.Volatile != 0 {
		return preflight.ErrComputed
	}
	return err
}

func (p *probe) Items(written *parser.Loop, most int) ([]*value.Map, error) {
	l, err := newLoop(p.view, written)
	if err = p.unlessSteady(err); err != nil {
		return nil, err
	} else if l.unknown != nil || len(l.items) > most {
		return nil, preflight.ErrComputed
	}
	if p.Secret() {
		l.marks |= value.Secret
	}
	items := make([]*value.Map, len(l.items))
	for i := range items {
		items[i] = l.variables(i)
	}
	return items, nil
}

func (p *probe) Defaults(task *parser.Task, module *modules.Definition) ([]parser.Setting, error) {
	return p.view.writtenDefaults(task, module)
}

// looksAt fails for a path whose state only the run can tell.
func (p *probe) looksAt(path string) error {
	if p.IsSettled == nil || !p.IsSettled(path) {
		return preflight.ErrComputed
	}
	return nil
}

// settledLookups give the same answer before a run as in it, if their terms and the project's files are the same.
var settledLookups = strings.Fields(`cartesian dict fileglob first_found flattened indexed_items items list nested sequence
	subelements together vars`)

// barsLookup reports whether a lookup must not run, because playbooks are only being checked.
func (v *view) barsLookup(name string) bool {
	r := v.runner
	switch {
	case !r.inPreflight && !r.options.Preflight:
		return false
	case r.options.Python.ReplacesPlugin(jinja.UseLookup, name):
		return true
	case v.probe != nil:
		return !lookups.Known(name) || !slices.Contains(settledLookups, modules.ShortName(name))
	}
	return !lookups.OnlyReads(name)
}

// settledScope gives the variables that nothing in a run can alter, and an unknown value for any other.
type settledScope struct {
	scope *scope
	probe *probe
	host  *preflight.Host
}

func (s settledScope) Names() []string {
	s.probe.listedHost = s.probe.listedHost || s.scope.place == nil
	return nil
}

func (s settledScope) Var(name string) (any, bool) {
	s.probe.reads = append(s.probe.reads, name)
	switch {
	case name == "hostvars" && s.scope.place != nil && s.knowsInventory():
		return settledHosts{hostVars{s.scope.runner, s.scope.dir}, s.probe}, true
	case name == "ansible_facts" && s.host.Kind != preflight.NoHost:
		return settledFacts{s}, true
	case s.isSettled(name):
		return s.scope.Var(name)
	case s.host.Kind == preflight.RealHost && !s.probe.Altered.Has(name) && !s.probe.Unread.Has(name) && s.scope.runner.config.InjectFactsAsVars:
		if fact, given := s.cachedFact(name); given && !s.outranksFacts(name) {
			return fact, true
		}
	}
	return preflight.Unknown, true
}

func (s settledScope) knowsInventory() bool {
	return !s.probe.Altered.Regroups() && len(s.scope.runner.options.Inventory.Groups().Value("all").([]any)) > 0
}

// isSettled follows the precedence of variables down to the first level at which the name is defined, or may be altered.
func (s settledScope) isSettled(name string) bool {
	r, hostless := s.scope.runner, s.host.Kind == preflight.NoHost
	ofInventory := hostless || s.host.Kind == preflight.RealHost && !s.probe.Altered.Regroups()
	_, ofRun := r.magic(name)
	switch {
	case s.scope.overlay.Has(name):
		return true
	case name == "groups":
		return s.knowsInventory()
	case name == "inventory_hostname", name == "inventory_hostname_short":
		return s.host.Kind != preflight.AnyHost
	case name == "group_names":
		return ofInventory
	case ofRun, slices.Contains([]string{"playbook_dir", "role_path", "role_name", "ansible_role_name", "omit"}, name):
		return true
	case name == "vars", slices.Contains(magicNames, name):
		return false
	}
	merged := r.config.HashBehaviour == "merge" && s.isDict(name)
	switch {
	case !merged && r.options.ExtraVars.Has(name):
		return true
	case s.probe.Blind:
		// The engine's own functions are looked up as variables first.
		return s.probe.play.engine.HasGlobal(name)
	case !merged && s.scope.place != nil && !s.scope.belowVarsFiles && holds(s.scope.place.params, name):
		return true
	case s.probe.play.engine.HasGlobal(name) && !s.probe.Altered.Names(name):
		return true
	case !hostless && s.probe.Altered.Has(name), s.probe.Unread.Has(name):
		return false
	case hostless, !merged && s.outranksFacts(name):
		return true
	}
	return ofInventory && !s.mayBeFact(name)
}

func (s settledScope) isDict(name string) bool {
	stored, _ := s.scope.defined(name)
	inner, _ := value.Unmark(stored)
	_, isDict := inner.(*value.Map)
	return isDict
}

func holds(layers []layer, name string) bool {
	return slices.ContainsFunc(layers, func(l layer) bool { return l.vars.Has(name) })
}

func (s settledScope) outranksFacts(name string) bool {
	pl := s.scope.place
	return pl != nil && (!s.scope.belowVarsFiles && holds(pl.written, name) || pl.play.Variables.Has(name) ||
		slices.ContainsFunc(s.scope.files, func(vars *value.Map) bool { return vars.Has(name) }))
}

func (s settledScope) mayBeFact(name string) bool {
	if steers(name) {
		// No host can set it. Without a definition it has a default, which depends on the task.
		_, defined := s.scope.defined(name)
		return !defined
	}
	return s.probe.Altered.MayBeFact(name) || s.host.Facts().Has(name)
}

func (s settledScope) cachedFact(name string) (any, bool) {
	if s.probe.Blind || s.host.Kind != preflight.RealHost || !preflight.IsLastingFact(name) {
		return nil, false
	}
	return s.host.Facts().Get(name)
}

// settledFacts is ansible_facts. Under --preflight, an extra variable such as ansible_os_family states a fact too.
type settledFacts struct{ settledScope }

func (f settledFacts) Names() []string {
	f.probe.listedHost = true
	return nil
}

func (f settledFacts) Var(key string) (any, bool) {
	name, options := "ansible_"+key, &f.scope.runner.options
	f.probe.reads = append(f.probe.reads, name)
	if f.probe.Altered.Names(name) || f.probe.Altered.Names(key) {
		return preflight.Unknown, true
	} else if fact, given := f.cachedFact(name); given {
		return fact, true
	} else if fact, given := options.ExtraVars.Get(name); given && options.Preflight && !steers(name) {
		return fact, true
	}
	return preflight.Unknown, true
}

// settledHosts is hostvars.
type settledHosts struct {
	hostVars
	probe *probe
}

func (h settledHosts) Var(name string) (any, bool) {
	s, err := h.scope(name)
	if err != nil {
		return preflight.Unknown, true
	} else if s == nil {
		return nil, false
	}
	other := &preflight.Host{Kind: preflight.RealHost, Facts: func() *value.Map { return h.probe.play.facts(name) }}
	return jinja.Foreign{Scope: settledScope{s, h.probe, other}}, true
}
