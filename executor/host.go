package executor

import (
	"strings"
	"sync"
	"sync/atomic"

	"goplay/internal/diag"
	"goplay/internal/host/readahead"
	"goplay/internal/output/event"
	"goplay/internal/project/inventory"
	"goplay/internal/value"
)

// host is what a run knows of one host, from play to play.
type host struct {
	name string
	// warmed is set once a connection has been opened before any task needed it.
	warmed atomic.Bool
	// delegatedTo is set once a task has been delegated to the host.
	delegatedTo atomic.Bool
	// halted is set once the host has met a step which its plan does not have. Neither a rescue section nor
	// clear_host_errors takes it back. The batch's lock guards it.
	halted bool
	// position is the host's place in the order of the current play.
	position int
	// mayBeElsewhere is, in a plan, a task that may or may not put the host into a group.
	mayBeElsewhere atomic.Pointer[diag.Decider]
	// ahead is what has been read ahead for the host.
	ahead readahead.Memory

	// The running batch's lock guards these.
	counts              event.Counts
	failed, unreachable bool
	// ended is set by end_host, and cleared is set by clear_host_errors. Both last until the batch ends.
	ended, cleared bool
	// matched is set once a play's pattern matches the host. worked is set once a task other than an include runs on it.
	matched, worked bool
	// explained holds what --explain-var last said of each variable.
	explained map[string]string

	// mu guards the rest, which other hosts read through hostvars.
	mu      sync.RWMutex
	defined [levels]*value.Map
	// namespaced holds the gathered facts in the form of ansible_facts. It is nil until it is first needed.
	namespaced *value.Map
	inventory  inventoryVars
}

// inventoryVars caches a host's inventory variables for one version of the inventory and one playbook folder.
type inventoryVars struct {
	version int
	dir     string
	layers  []inventory.Layer
}

// host returns the host of that name, which need not be in the inventory.
func (r *Runner) host(name string) *host {
	if r.guessesFor != nil {
		return r.guessesFor.knownHost(name)
	}
	if h, ok := r.hosts.Load(name); ok {
		return h.(*host)
	}
	fresh := &host{name: name, counts: event.Counts{Host: name}}
	fresh.defined[gatheredFacts] = r.cachedFacts(name)
	h, _ := r.hosts.LoadOrStore(name, fresh)
	return h.(*host)
}

func hostNames(hosts []*host) []any {
	names := make([]any, len(hosts))
	for i, h := range hosts {
		names[i] = h.name
	}
	return names
}

// inPlay reports whether the host is listed in play_hosts.
func (h *host) inPlay() bool { return !h.failed && !h.unreachable && !h.ended }

// define sets variables as register does.
func (h *host) define(vars *value.Map) { h.store(setFacts, vars, false) }

func (h *host) store(where level, vars *value.Map, merge bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.defined[where] == nil {
		h.defined[where] = value.NewMap()
	}
	for name, v := range vars.All() {
		if old, ok := h.defined[where].Get(name); ok && merge && where == includedVars {
			v = value.Merge(old, v)
		}
		h.defined[where].SetAt(name, v, vars.PosOf(name))
	}
	if where == gatheredFacts {
		h.namespaced = nil
	}
}

func (h *host) clearFacts() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.defined[gatheredFacts], h.namespaced = nil, nil
}

func (h *host) facts() *value.Map {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.defined[gatheredFacts].Clone()
}

func (h *host) hasGatheredFacts() bool { return h.namespacedFacts().Has("module_setup") }

func (h *host) namespacedFacts() *value.Map {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.namespaced == nil {
		h.namespaced = value.NewMap()
		addNamespaced(h.namespaced, h.defined[gatheredFacts])
	}
	return h.namespaced
}

func addNamespaced(to, facts *value.Map) {
	for key, v := range facts.All() {
		if name, isText := key.(string); isText && name != "ansible_local" {
			key = strings.TrimPrefix(name, "ansible_")
		}
		to.Set(key, v)
	}
}

// inventoryLayers returns a host's variables from the inventory, lowest precedence first.
func (r *Runner) inventoryLayers(h *host, playbookDir string) ([]inventory.Layer, error) {
	hosts := r.options.Inventory
	version := hosts.Version()
	h.mu.RLock()
	known := h.inventory
	h.mu.RUnlock()
	if known.layers != nil && known.version == version && known.dir == playbookDir {
		return known.layers, nil
	} else if r.guessesFor != nil {
		return nil, errOnlyAGuess
	}
	entry := hosts.Host(h.name)
	if entry == nil {
		entry = &inventory.Host{Name: h.name}
	}
	layers, err := hosts.Vars(entry, playbookDir)
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.inventory = inventoryVars{version, playbookDir, layers}
	return layers, nil
}
