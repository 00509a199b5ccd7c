// Package inventory reads hosts and groups from Ansible's inventory formats, keeping the order they were written in.
package inventory

import (
	"slices"
	"strings"
	"sync"

	"goplay/internal/ansiblebridge"
	"goplay/internal/diag"
	"goplay/internal/project/config"
	"goplay/internal/project/loader"
	"goplay/internal/value"
	"goplay/jinja"
)

// Options say what to read, and with what.
type Options struct {
	// Sources are files, folders, scripts and lists of hosts with commas. Without any, those of Config are read.
	Sources []string
	Config  *config.Config
	Loader  *loader.Loader
	Warn    func(diag.Warning)
	// Engine and ExtraVars are used by the constructed plugin.
	Engine    *jinja.Engine
	ExtraVars *value.Map
	// NoPython refuses the plugins that only ansible-inventory can read.
	NoPython bool
	// Python runs the vars plugins. If it is nil, only group_vars and host_vars are read.
	Python *ansiblebridge.Bridge
	// NoVarsFiles leaves the group_vars and host_vars folders unread, and runs no vars plugin.
	NoVarsFiles bool
	// LocalPython finds the ansible_python_interpreter of the implicit localhost. It may be nil.
	LocalPython func() string
}

// Host is a managed machine. It never changes, and Refresh keeps the same *Host for a host that stays the same.
type Host struct {
	Name string
	// Implicit is set for the localhost that no inventory lists.
	Implicit bool
	// FromScript is set for a host that a script or a plugin named first.
	FromScript bool
}

// Inventory is safe for concurrent use. The lists and maps that it returns are shared, unless a method says otherwise.
type Inventory struct {
	options Options

	mu      sync.Mutex
	graph   *graph
	version int
	limit   []string
	// additions are the changes that tasks have made. Refresh applies them again.
	additions []func(*graph) (bool, error)
	derived   derived
}

// derived caches what is computed from the graph, until the graph changes.
type derived struct {
	groups  *value.Map
	matches map[string][]*Host
	allowed map[*Host]bool
}

// Load reads every source. As in Ansible, one that cannot be read is a warning unless Config says otherwise.
func Load(options Options) (*Inventory, error) {
	if len(options.Sources) == 0 {
		options.Sources = options.Config.Inventory
	}
	options.Sources = slices.Clone(options.Sources)
	for i, source := range options.Sources {
		if !strings.Contains(source, ",") || exists(source) {
			options.Sources[i] = config.Path(source)
		}
	}
	g, err := read(&options)
	if err != nil {
		return nil, err
	}
	return &Inventory{options: options, graph: g}, nil
}

// Refresh reads the sources again. What AddHost and AddToGroup added stays.
func (inv *Inventory) Refresh() error {
	g, err := read(&inv.options)
	if err != nil {
		return err
	}
	inv.mu.Lock()
	defer inv.mu.Unlock()
	if local := inv.graph.localhost; local != nil && local.Implicit && g.localhost == nil {
		g.host(local.Name).Host = local.Host
	}
	for _, add := range inv.additions {
		if _, err := add(g); err != nil {
			return err
		}
	}
	for _, m := range g.members {
		if old := inv.graph.hosts[m.Name]; old != nil && *old.Host == *m.Host {
			m.Host = old.Host
		}
	}
	inv.graph = g
	inv.touch()
	return nil
}

func (inv *Inventory) touch() {
	inv.version++
	inv.derived = derived{}
	inv.graph.plugins.snapshot = nil
}

// Sources returns the sources, with absolute paths.
func (inv *Inventory) Sources() []string { return inv.options.Sources }

// Version rises whenever hosts, groups or their variables change.
func (inv *Inventory) Version() int {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return inv.version
}

// Host returns the host of that name, or nil. Any name of the local machine gives localhost, listed or not.
func (inv *Inventory) Host(name string) *Host {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	if m := inv.graph.host(name); m != nil {
		return m.Host
	}
	return nil
}

// Hosts returns a new list of all hosts but the implicit localhost, in the order in which they were first named.
func (inv *Inventory) Hosts() []*Host {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return hostsOf(inv.graph.members)
}

func hostsOf(members []*member) []*Host {
	hosts := make([]*Host, len(members))
	for i, m := range members {
		hosts[i] = m.Host
	}
	return hosts
}

// Groups returns the value of the "groups" variable: the names of each group's hosts.
func (inv *Inventory) Groups() *value.Map {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	if inv.derived.groups == nil {
		inv.derived.groups = value.NewMap()
		for _, grp := range inv.graph.groupList {
			members := grp.allMembers()
			names := make([]any, len(members))
			for i, m := range members {
				names[i] = m.boxedName
			}
			inv.derived.groups.Set(grp.name, names)
		}
	}
	return inv.derived.groups
}

// AddHost does what add_host does. The values of vars are stored values.
func (inv *Inventory) AddHost(name string, groups []string, vars *value.Map) (changed bool, err error) {
	return inv.add(func(g *graph) (bool, error) { return g.addDynamicHost(name, groups, vars) })
}

// AddToGroup does what group_by does.
func (inv *Inventory) AddToGroup(host, group string, parents []string) (changed bool, err error) {
	return inv.add(func(g *graph) (bool, error) { return g.addToGroup(host, group, parents) })
}

func (inv *Inventory) add(addition func(*graph) (bool, error)) (bool, error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	changed, err := addition(inv.graph)
	if err == nil {
		inv.additions = append(inv.additions, addition)
	}
	if changed || err != nil {
		inv.touch()
	}
	return changed, err
}
