package inventory

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/value"
)

// ListingOptions say what a Listing shows.
type ListingOptions struct {
	// Export shows each variable at the group or host that sets it. Otherwise a host has all that apply to it.
	Export bool
	// PlaybookDir is searched for group_vars and host_vars too. It may be empty.
	PlaybookDir string
	// Above returns the variables that override the inventory's for a host, the lowest precedence first. It may be nil.
	Above func(host string) []*value.Map
	// Leaf converts each stored value that is neither list nor dict, given the marks that apply to it.
	Leaf func(stored any, marks value.Marks) (any, error)
}

// Listing shows an inventory in the shapes of ansible-inventory. Templates stay as they were written. The inventory must not
// change while it is in use. Each method returns the first error that the listing has met.
type Listing struct {
	ListingOptions
	inventory *Inventory
	graph     *graph
	// converted holds each layer of variables once it has passed through Leaf, since hosts share most of theirs.
	converted map[*value.Map]*value.Map
	err       error
}

// unlisted are the names of magic variables that ansible-inventory leaves out, even if the inventory sets them.
var unlisted = strings.Fields(`
	ansible_collection_name ansible_config_file ansible_dependent_role_names ansible_diff_mode ansible_facts ansible_forks
	ansible_inventory_sources ansible_limit ansible_play_batch ansible_play_hosts ansible_play_hosts_all ansible_play_role_names
	ansible_playbook_python ansible_role_name ansible_role_names ansible_run_tags ansible_skip_tags ansible_verbosity
	ansible_version group_names groups hostvars inventory_dir inventory_file inventory_hostname inventory_hostname_short
	play_hosts playbook_dir role_name role_names role_path role_uuid`)

// Listing returns a view of the inventory for printing.
func (inv *Inventory) Listing(options ListingOptions) *Listing {
	return &Listing{ListingOptions: options, inventory: inv, graph: inv.graph, converted: map[*value.Map]*value.Map{}}
}

// Host returns one host's variables.
func (l *Listing) Host(host *Host) (*value.Map, error) {
	vars := l.hostVars(l.graph.host(host.Name))
	return vars, l.err
}

// Script returns the hosts within the limit in the form that an inventory script prints.
func (l *Listing) Script() (*value.Map, error) {
	shown, listing, hostvars := l.withinLimit(), value.NewMap(), value.NewMap()
	for _, grp := range walk([]*group{l.graph.all}, childrenOf) {
		var hosts []any
		for _, m := range l.membersOf(grp, shown) {
			hosts = append(hosts, m.Name)
		}
		setFilled(listing, grp.name, filled("hosts", hosts, "children", groupNames(grp.children), "vars", l.exportedVars(grp)))
	}
	for _, m := range l.graph.members {
		if shown[m.Name] {
			setFilled(hostvars, m.Name, l.hostVars(m))
		}
	}
	// The profile tells Ansible how encrypted and unsafe values are written.
	listing.Set("_meta", value.NewMap("hostvars", hostvars, "profile", "inventory_legacy"))
	return listing, l.err
}

// Tree returns the same in the form of a YAML inventory. A group or host has its content where it first appears.
func (l *Listing) Tree() (*value.Map, error) {
	shown, seenHosts, seenGroups := l.withinLimit(), map[*member]bool{}, map[*group]bool{}
	var describe func(*group) *value.Map
	describe = func(grp *group) *value.Map {
		children := value.NewMap()
		for _, child := range grp.children {
			if seenGroups[child] {
				children.Set(child.name, value.NewMap())
			} else {
				seenGroups[child] = true
				setFilled(children, child.name, describe(child))
			}
		}
		return filled("children", children, "hosts", l.hostTable(grp, shown, seenHosts), "vars", l.exportedVars(grp))
	}
	tree := filled(allName, describe(l.graph.all))
	return tree, l.err
}

// Tables returns the same in the form of a TOML inventory.
func (l *Listing) Tables() (*value.Map, error) {
	shown, seenHosts, tables := l.withinLimit(), map[*member]bool{}, value.NewMap()
	for _, grp := range walk([]*group{l.graph.all}, childrenOf) {
		var children []any
		if grp != l.graph.all {
			children = groupNames(grp.children)
		}
		setFilled(tables, grp.name, filled("children", children, "hosts", l.hostTable(grp, shown, seenHosts), "vars", l.exportedVars(grp)))
	}
	return tables, l.err
}

// Graph draws a group and all that is below it, whatever the limit.
func (l *Listing) Graph(name string, withVars bool) (string, error) {
	top := l.graph.groups[name]
	if top == nil {
		return "", diag.Errorf(diag.Usage, diag.Pos{}, "the inventory has no group %q", name).
			WithHint(diag.DidYouMean(name, slices.Sorted(maps.Keys(l.graph.groups))))
	}
	var b strings.Builder
	line := func(depth int, text string) {
		if depth > 0 {
			b.WriteString(strings.Repeat("  |", depth) + "--")
		}
		b.WriteString(text + "\n")
	}
	variables := func(depth int, vars *value.Map) {
		for _, key := range slices.SortedFunc(slices.Values(vars.Keys()), func(a, b any) int { return strings.Compare(value.Str(a), value.Str(b)) }) {
			line(depth, "{"+value.Str(key)+" = "+value.Str(vars.Value(key))+"}")
		}
	}
	var draw func(int, *group)
	draw = func(depth int, grp *group) {
		line(depth, "@"+grp.name+":")
		for _, child := range grp.children {
			draw(depth+1, child)
		}
		for _, m := range l.membersOf(grp, nil) {
			if line(depth+1, m.Name); withVars {
				variables(depth+2, l.hostVars(m))
			}
		}
		if withVars {
			variables(depth+1, l.groupVars(grp))
		}
	}
	draw(0, top)
	return b.String(), l.err
}

func (l *Listing) withinLimit() map[string]bool {
	hosts, err := l.inventory.Select(allName)
	l.err = cmp.Or(l.err, err)
	names := map[string]bool{}
	for _, host := range hosts {
		names[host.Name] = true
	}
	return names
}

// membersOf lists a group's own hosts, of those in shown unless that is nil. The hosts of all appear under other groups.
func (l *Listing) membersOf(grp *group, shown map[string]bool) []*member {
	return slices.DeleteFunc(slices.Clone(grp.members), func(m *member) bool {
		return grp == l.graph.all || !grp.holds(m) || shown != nil && !shown[m.Name]
	})
}

func (l *Listing) hostTable(grp *group, shown map[string]bool, seen map[*member]bool) *value.Map {
	hosts := value.NewMap()
	for _, m := range l.membersOf(grp, shown) {
		vars := value.NewMap()
		if !seen[m] {
			seen[m], vars = true, l.hostVars(m)
		}
		hosts.Set(m.Name, vars)
	}
	return hosts
}

func (l *Listing) hostVars(m *member) *value.Map {
	if l.Export {
		return l.combine(append([]*value.Map{m.vars}, l.fileVars("host_vars", m.Name)...))
	}
	layers, err := l.graph.layers(m, withLast(l.graph.files.dirs, l.PlaybookDir), anyStage, true)
	if err != nil {
		l.err = cmp.Or(l.err, err)
		return nil
	}
	var all []*value.Map
	for _, layer := range layers[:len(layers)-1] {
		all = append(all, layer.Vars)
	}
	if l.Above != nil {
		all = append(all, l.Above(m.Name)...)
	}
	return l.combine(all)
}

func (l *Listing) exportedVars(grp *group) *value.Map {
	if !l.Export {
		return nil
	}
	return l.groupVars(grp)
}

func (l *Listing) groupVars(grp *group) *value.Map {
	vars := l.combine(append([]*value.Map{grp.vars}, l.fileVars("group_vars", grp.name)...))
	if grp.priority != 1 {
		vars.Set(priorityVar, grp.priority)
	}
	return vars
}

func (l *Listing) fileVars(kind, name string) (all []*value.Map) {
	layers, err := l.graph.appendPluginLayers(nil, withLast(l.graph.files.dirs, l.PlaybookDir), anyStage, kind, []string{name})
	if err != nil && l.err == nil {
		l.err = unreadableVars(err)
	}
	for _, layer := range layers {
		all = append(all, layer.Vars)
	}
	return all
}

func (l *Listing) combine(layers []*value.Map) *value.Map {
	vars := value.NewMap()
	for _, layer := range layers {
		if layer.Len() == 0 {
			continue
		} else if l.converted[layer] == nil {
			l.converted[layer] = l.convert(layer, 0).(*value.Map)
		}
		l.graph.setVars(vars, l.converted[layer])
	}
	for _, name := range unlisted {
		vars.Delete(name)
	}
	return vars
}

func (l *Listing) convert(stored any, marks value.Marks) any {
	return value.MapLeaves(stored, func(leaf any) any {
		if marked, ok := leaf.(value.Marked); ok {
			return l.convert(marked.Value, marks|marked.Marks)
		}
		converted, err := l.Leaf(leaf, marks)
		l.err = cmp.Or(l.err, err)
		return converted
	})
}

func groupNames(groups []*group) (names []any) {
	for _, grp := range groups {
		names = append(names, grp.name)
	}
	return names
}

// filled makes a dict of the pairs whose value is not empty.
func filled(pairs ...any) *value.Map {
	dict := value.NewMap()
	for pair := range slices.Chunk(pairs, 2) {
		setFilled(dict, pair[0], pair[1])
	}
	return dict
}

func setFilled(dict *value.Map, key, v any) {
	if value.Truth(v) {
		dict.Set(key, v)
	}
}
