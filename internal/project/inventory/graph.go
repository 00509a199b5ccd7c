package inventory

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"goplay/internal/diag"
	"goplay/internal/value"
)

const (
	allName       = "all"
	ungroupedName = "ungrouped"
	priorityVar   = "ansible_group_priority"
)

// graph is the hosts and groups of one reading of the sources. It is not safe for concurrent use.
type graph struct {
	*Options
	hosts          map[string]*member
	members        []*member
	groups         map[string]*group
	groupList      []*group
	all, ungrouped *group
	localhost      *member
	// links holds each pair of a group and one of its hosts or children.
	links map[link]bool
	// generation is incremented when a group that has hosts or children gets a new parent, and when the answers of vars plugins expire.
	generation int
	files      varsFiles
	plugins    pluginVars
	// origin is the source that is being read.
	origin origin
}

type link struct {
	parent, child *group
	host          *member
}

// origin is where a host was first named. Its file and dir are stored as playbook values.
type origin struct {
	file, dir any
	script    bool
}

// member is a host with what the inventory knows of it.
type member struct {
	*Host
	// boxedName is Name converted to an interface once, so that the lists that hold it need no allocation.
	boxedName any
	origin    origin
	vars      *value.Map
	groups    []*group
	// grouped is set once the host is in a group other than all and ungrouped.
	grouped bool
	cached  cachedLayers
}

type group struct {
	name              string
	priority          int
	vars              *value.Map
	members           []*member
	parents, children []*group
}

func newGraph(options *Options) *graph {
	g := &graph{Options: options, hosts: map[string]*member{}, groups: map[string]*group{}, links: map[link]bool{}}
	g.all, g.ungrouped = g.newGroup(allName), g.newGroup(ungroupedName)
	g.link(g.all, g.ungrouped)
	return g
}

func (g *graph) warn(name string, pos diag.Pos, format string, args ...any) {
	g.Warn(diag.Warning{Name: name, Pos: pos, Msg: fmt.Sprintf(format, args...)})
}

func (g *graph) newGroup(name string) *group {
	grp := &group{name: name, priority: 1, vars: value.NewMap()}
	g.groups[name], g.groupList = grp, append(g.groupList, grp)
	return grp
}

// addGroup returns the group of that name, making it if need be.
func (g *graph) addGroup(name string) (*group, error) {
	if name == "" {
		return nil, errors.New("a group's name cannot be empty")
	}
	if grp := g.groups[name]; grp != nil {
		return grp, nil
	}
	if name = g.groupName(name); g.groups[name] != nil {
		return g.groups[name], nil
	}
	return g.newGroup(name), nil
}

// groupName applies the setting force_valid_group_names.
func (g *graph) groupName(name string) string {
	safe := safeName(name)
	if safe == name {
		return name
	}
	switch g.Config.InvalidGroupChars {
	case "always":
		g.warn("group-names", diag.Pos{}, "Invalid characters were found in group names and automatically replaced")
		return safe
	case "silently":
		return safe
	case "never":
		g.warn("group-names", diag.Pos{}, "Invalid characters were found in group names but not replaced")
	}
	return name
}

// safeName replaces the characters that are not allowed in a variable's name.
func safeName(name string) string {
	first := true
	return strings.Map(func(r rune) rune {
		valid := isWord(r) && (!first || !unicode.IsDigit(r))
		if first = false; valid {
			return r
		}
		return '_'
	}, name)
}

func isWord(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsNumber(r) }

func isLocalName(name string) bool {
	return name == "localhost" || name == "127.0.0.1" || name == "::1"
}

// addHost returns the host of that name, making it if need be. Only a new host takes the port, if that is not 0.
func (g *graph) addHost(name string, port int, pos diag.Pos) (*member, error) {
	if name == "" {
		return nil, errors.New("a host's name cannot be empty")
	}
	if m := g.hosts[name]; m != nil {
		return m, nil
	}
	if len(g.members) == maxHosts {
		return nil, errTooManyHosts
	}
	m := &member{Host: &Host{Name: name, FromScript: g.origin.script}, boxedName: name, origin: g.origin, vars: value.NewMap()}
	if port != 0 {
		m.vars.SetAt("ansible_port", port, pos)
	}
	g.hosts[name], g.members = m, append(g.members, m)
	if isLocalName(name) && g.localhost == nil {
		g.localhost = m
	} else if isLocalName(name) {
		g.warn("duplicate-localhost", pos, "A duplicate localhost-like entry was found (%s). First found localhost was %s", name, g.localhost.Name)
	}
	return m, nil
}

// host finds a host, or makes the implicit localhost.
func (g *graph) host(name string) *member {
	if m := g.hosts[name]; m != nil || !isLocalName(name) {
		return m
	}
	if g.localhost == nil {
		g.localhost = &member{Host: &Host{Name: name, Implicit: true}, boxedName: name, vars: g.implicitVars()}
	}
	return g.localhost
}

// join puts a host in a group, and reports whether that is new.
func (g *graph) join(grp *group, m *member) bool {
	key := link{parent: grp, host: m}
	if g.links[key] {
		return false
	}
	g.links[key] = true
	grp.members, m.groups = append(grp.members, m), append(m.groups, grp)
	m.grouped = m.grouped || grp != g.all && grp != g.ungrouped
	m.cached = cachedLayers{}
	return true
}

// adopt makes child a child of parent, and reports whether that is new.
func (g *graph) adopt(parent, child *group) (bool, error) {
	if g.links[link{parent: parent, child: child}] {
		return false, nil
	}
	if child == parent || child == g.all || len(child.children) > 0 && slices.Contains(walk([]*group{parent}, parentsOf), child) {
		return false, fmt.Errorf("adding group '%s' as child to '%s' creates a recursive dependency loop", child.name, parent.name)
	}
	g.link(parent, child)
	return true, nil
}

func (g *graph) link(parent, child *group) {
	g.links[link{parent: parent, child: child}] = true
	parent.children, child.parents = append(parent.children, child), append(child.parents, parent)
	if len(child.members)+len(child.children) > 0 {
		g.generation++
	}
}

func parentsOf(grp *group) []*group  { return grp.parents }
func childrenOf(grp *group) []*group { return grp.children }

// walk lists the groups in start and every group reachable through next, once each and the nearest first.
func walk(start []*group, next func(*group) []*group) []*group {
	found := slices.Clone(start)
	seen := make(map[*group]bool, len(start))
	for _, grp := range start {
		seen[grp] = true
	}
	for i := 0; i < len(found); i++ {
		for _, grp := range next(found[i]) {
			if !seen[grp] {
				seen[grp], found = true, append(found, grp)
			}
		}
	}
	return found
}

// holds reports whether m belongs in the group. It is false for a host in "ungrouped" that has since joined a group.
func (grp *group) holds(m *member) bool { return !m.grouped || grp.name != ungroupedName }

// allMembers lists a group's own hosts, then those of its children, then those of theirs.
func (grp *group) allMembers() []*member {
	var found []*member
	seen := map[*member]bool{}
	for _, below := range walk([]*group{grp}, childrenOf) {
		for _, m := range below.members {
			if !below.holds(m) || seen[m] || m.Implicit && grp.name == allName {
				continue
			}
			if found = append(found, m); len(m.groups) > 1 {
				seen[m] = true
			}
		}
	}
	return found
}

// reconcile adds groups without a parent to "all", and hosts without a group to "ungrouped".
func (g *graph) reconcile() {
	for _, grp := range g.groupList {
		g.root(grp)
		if g.hosts[grp.name] != nil {
			g.warn("group-and-host", diag.Pos{}, "Found both group and host with same name: %s", grp.name)
		}
	}
	for _, m := range g.members {
		if !m.grouped {
			g.join(g.ungrouped, m)
		}
	}
}

func (g *graph) root(grp *group) {
	if grp != g.all && len(grp.parents) == 0 {
		g.link(g.all, grp)
	}
}

// setVars sets variables that a source gives. A second definition replaces the first, or is merged with it.
func (g *graph) setVars(to, vars *value.Map) {
	for key, v := range vars.All() {
		if g.Config.HashBehaviour == "merge" {
			v = value.Merge(to.Value(key), v)
		}
		to.SetAt(key, v, vars.PosOf(key))
	}
}

func (g *graph) setGroupVars(grp *group, vars *value.Map) error {
	g.setVars(grp.vars, vars)
	stored, ok := grp.vars.Get(priorityVar)
	if !ok {
		return nil
	}
	grp.vars.Delete(priorityVar)
	priority, err := strconv.ParseFloat(strings.TrimSpace(value.Str(stored)), 64)
	if err != nil {
		return diag.Errorf(diag.Syntax, vars.PosOf(priorityVar), "the %s of %s must be a whole number", priorityVar, grp.name)
	}
	grp.priority = int(priority)
	return nil
}
