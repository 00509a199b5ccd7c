package executor

import (
	"slices"
	"sync/atomic"

	"goplay/internal/diag"
	"goplay/internal/project/inventory"
	"goplay/internal/value"
)

// scope is the variables of one host at one place. It refers to the layers and copies no variable. It does not change
// once it is in use: with and withPending return a new scope.
type scope struct {
	runner *Runner
	// dir is the playbook's folder.
	dir string
	// place is nil inside hostvars, and host is nil where a play is evaluated for no host.
	place     *place
	host      *host
	inventory []inventory.Layer
	// files are the play's vars_files, in written order.
	files []*value.Map
	// overlay holds a loop's variables and the result being registered, which hide everything else.
	overlay *value.Map
	// pending holds what the running job has defined and not yet stored.
	pending [levels]*value.Map
	// noLookups, if not nil, makes lookups fail. It is set to true when one is attempted.
	noLookups *atomic.Bool
	// onlyReads, in a plan, is the task that decides whether this one runs. A lookup that has an effect is then unknown.
	onlyReads *diag.Decider
	// delegate is the scope of the host that the task is delegated to. Default connection variables describe that host.
	delegate *scope
	// undelegated hides ansible_delegated_vars. It is set in the delegate's own scope, and while delegate_to is evaluated.
	undelegated bool
	// belowVarsFiles hides the layers whose precedence is between extra variables and vars_files.
	belowVarsFiles bool
	// decidingNoLog is set while no_log is evaluated for a warning, so that a nested warning does not evaluate it again.
	decidingNoLog bool
}

func (s *scope) with(vars *value.Map) *scope {
	next := *s
	if next.overlay = vars; s.overlay != nil {
		next.overlay = s.overlay.Clone()
		next.overlay.Update(vars)
	}
	return &next
}

// withPending adds to the job's pending variables. Only the job reads them, so they grow in place.
func (s *scope) withPending(where level, vars *value.Map) *scope {
	next := *s
	if next.pending[where] == nil {
		next.pending[where] = value.NewMap()
	}
	next.pending[where].Update(vars)
	return &next
}

// layersByPrecedence yields the layers from the highest precedence to the lowest. The caller holds the host's lock.
func (s *scope) layersByPrecedence(yield func(layer) bool) { s.layersFor(nil, yield) }

// layersFor is layersByPrecedence, but may leave out layers that lack the name, unless that is nil.
func (s *scope) layersFor(name any, yield func(layer) bool) {
	each := func(layers []layer) bool {
		for _, l := range layers {
			if !yield(l) {
				return false
			}
		}
		return true
	}
	var defined [levels]*value.Map
	if s.host != nil {
		defined = s.host.defined
	}
	pl := s.place
	if !yield(layer{"extra vars", s.runner.options.ExtraVars}) {
		return
	}
	byTasks := []layer{
		{"set_fact or register", s.pending[setFacts]}, {"set_fact or register", defined[setFacts]},
		{"include_vars", s.pending[includedVars]}, {"include_vars", defined[includedVars]},
	}
	if !s.belowVarsFiles && (pl != nil && !each(pl.params) || !each(byTasks) || pl != nil && (!each(pl.written) || !pl.state.roleVars.below(pl.written, name, yield))) {
		return
	}
	for _, vars := range slices.Backward(s.files) {
		if !yield(layer{"vars_files", vars}) {
			return
		}
	}
	if pl != nil && !yield(layer{"play vars", pl.play.Variables}) {
		return
	}
	if s.runner.config.InjectFactsAsVars && !each([]layer{{"facts", s.pending[gatheredFacts]}, {"facts", defined[gatheredFacts]}}) {
		return
	}
	for _, l := range slices.Backward(s.inventory) {
		if !yield(layer{l.Name, l.Vars}) {
			return
		}
	}
	if pl != nil && each(pl.defaults) {
		pl.state.roleDefaults.below(pl.defaults, name, yield)
	}
}

// Var implements value.Mapping.
func (s *scope) Var(name string) (any, bool) {
	stored, ok := s.find(name)
	if ok {
		s.runner.options.Credentials.Note(name, stored)
	}
	return stored, ok
}

func (s *scope) find(name string) (any, bool) {
	if v, ok := s.overlay.Get(name); ok {
		return v, true
	}
	if v, ok := s.magic(name); ok {
		return v, true
	}
	if v, ok := s.defined(name); ok {
		return asSecretIfPassword(name, v), true
	}
	v, ok := s.fallback(name)
	return asSecretIfPassword(name, v), ok
}

// defined returns a variable that the user or a task defined.
func (s *scope) defined(name string) (found any, ok bool) {
	if s.host != nil {
		s.host.mu.RLock()
		defer s.host.mu.RUnlock()
	}
	var key any = name
	merge := s.runner.config.HashBehaviour == "merge"
	s.layersFor(key, func(l layer) bool {
		switch v, has := l.vars.Get(key); {
		case !has:
		case ok:
			found = value.Merge(v, found)
		default:
			found, ok = v, true
		}
		return merge || !ok
	})
	return found, ok
}

// Names implements value.Mapping. The lowest layer's names come first, as in Ansible.
func (s *scope) Names() []string {
	var names []string
	seen := map[string]bool{}
	add := func(key any) {
		if name, isText := key.(string); isText && !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	if s.host != nil {
		s.host.mu.RLock()
	}
	for _, l := range slices.Backward(slices.Collect(s.layersByPrecedence)) {
		for key := range l.vars.All() {
			add(key)
		}
	}
	if s.host != nil {
		s.host.mu.RUnlock()
	}
	for _, name := range magicNames {
		if _, ok := s.magic(name); ok {
			add(name)
		}
	}
	for key := range s.overlay.All() {
		add(key)
	}
	return names
}
