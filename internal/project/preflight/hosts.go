package preflight

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"goplay/internal/diag"
	"goplay/internal/project/inventory"
	"goplay/internal/value"
	"goplay/parser"
)

// HostKind says how much is known of a Host.
type HostKind int

const (
	// NoHost evaluates what a run evaluates without a host, such as a play's pattern.
	NoHost HostKind = iota
	// AnyHost stands for hosts of which nothing is known, such as those that add_host makes.
	AnyHost
	// RealHost is a host of the inventory.
	RealHost
)

// Host holds the variables that tell one host of a play from another.
type Host struct {
	Kind   HostKind
	Layers []inventory.Layer
	// Files are the play's vars_files.
	Files []*value.Map
	// Facts returns the host's cached facts.
	Facts func() *value.Map
}

// The first two entries of a hostTable.
const (
	controller = iota
	stranger
)

// hostTable holds the hosts of a play, which a cohort names by their positions.
type hostTable struct {
	hosts []*Host
	// variants numbers the hosts for each variable, so that those with the same definitions have the same number.
	variants map[string][]int
	// endings are the meta tasks so far that may have taken hosts out of the play or a role.
	endings []ending
	// local says whether any host is the controller, and whether one is so by its name.
	local struct{ any, named bool }
}

func noFacts() *value.Map { return nil }

// findHosts reads the variables of the play's hosts, and returns those that start it.
func (s *survey) findHosts() party {
	s.hosts, s.variants = []*Host{controller: {Kind: NoHost, Facts: noFacts}, stranger: {Kind: AnyHost, Facts: noFacts}}, map[string][]int{}
	s.varsFiles([]int{controller})
	patterns, known := s.patterns()
	// With other groups, a pattern that excludes some may lose hosts.
	certain := known && (!s.altered.regroups || !strings.Contains(strings.Join(patterns, ""), "!"))
	var members []int
	for _, entry := range s.run.Inventory.Peek(patterns...) {
		host := s.readHost(entry.Name, certain)
		if !s.sketch || members == nil {
			members, s.hosts = append(members, len(s.hosts)), append(s.hosts, host)
		}
	}
	var everyone party
	if members != nil {
		everyone = party{{hosts: members, certain: certain}}
	}
	if noInventory := members == nil && len(s.run.Inventory.Hosts()) == 0; noInventory || !known || s.altered.regroups {
		everyone, members = append(everyone, cohort{hosts: []int{stranger}, certain: noInventory}), append(members, stranger)
	}
	if s.altered.regroups {
		s.allGroupVars()
	}
	s.varsFiles(members)
	return everyone
}

// patterns returns the play's host patterns, or all if they cannot be told.
func (s *survey) patterns() (patterns []string, known bool) {
	resolved, err := s.probe(&s.written.Context, controller, nil).Resolve(s.written.Hosts.Value)
	if err != nil {
		return []string{"all"}, false
	}
	return texts(resolved), true
}

// texts returns a value, or the members of nested lists, as text.
func texts(v any) (all []string) {
	items, isList := value.Items(v)
	if !isList && v != nil && v != (value.Omit{}) {
		return []string{value.Str(v)}
	}
	for _, item := range items {
		all = append(all, texts(item)...)
	}
	return all
}

func (s *survey) readHost(name string, certain bool) *Host {
	layers, err := s.play.HostVars(name)
	if err != nil {
		s.unreadable(s.written.Pos, err, certain)
		return &Host{Kind: AnyHost, Facts: noFacts}
	}
	connection := cmp.Or(s.written.Connection, &parser.Setting{Value: s.run.Config.Transport, Pos: s.written.Pos})
	for _, l := range layers {
		s.templatesIn(l.Vars)
		if v, ok := l.Vars.Get("ansible_connection"); ok {
			connection = &parser.Setting{Value: v, Pos: l.Vars.PosOf("ansible_connection")}
		}
		s.namedByVariable(Become, l.Vars, "ansible_become_method")
	}
	if connection.Value == "local" {
		s.local.any, s.local.named = true, s.local.named || slices.Contains(localNames, name)
	}
	if !s.run.ExtraVars.Has("ansible_connection") && !s.written.Variables.Has("ansible_connection") {
		s.namedBy(Connection, connection, certain)
	}
	return &Host{Kind: RealHost, Layers: layers, Facts: sync.OnceValue(func() *value.Map { return s.run.Facts(name) })}
}

// allGroupVars reads the variables of every group, since the run may put hosts into any.
func (s *survey) allGroupVars() {
	dirs := []string{s.written.Dir}
	for _, source := range s.run.Inventory.Sources() {
		if info, err := os.Stat(source); err == nil && info.IsDir() {
			dirs = append(dirs, source)
		} else if err == nil {
			dirs = append(dirs, filepath.Dir(source))
		}
	}
	for _, dir := range dirs {
		// The run reports a folder that it cannot list.
		paths, _ := s.run.Loader.FindVars(dir, "group_vars")
		for _, path := range paths {
			s.loadVars(path, diag.Pos{File: path}, false)
		}
	}
}

// variantsOf numbers the hosts by their definitions of a variable. It returns nil if those are all the same.
func (s *survey) variantsOf(name string) []int {
	numbers, known := s.variants[name]
	if known {
		return numbers
	}
	type step struct {
		before, level int
		definition    any
	}
	steps := map[step]int{}
	numbers = make([]int, len(s.hosts))
	for i, host := range s.hosts {
		follow := func(level int, vars *value.Map) {
			if stored, ok := vars.Get(name); ok {
				next := step{numbers[i], level, identity(name, stored, vars)}
				if steps[next] == 0 {
					steps[next] = len(steps) + 1
				}
				numbers[i] = steps[next]
			}
		}
		for _, l := range host.Layers {
			follow(0, l.Vars)
		}
		follow(1, host.Facts())
		for _, vars := range host.Files {
			follow(2, vars)
		}
	}
	if len(steps) == 0 {
		numbers = nil
	}
	s.variants[name] = numbers
	return numbers
}

// identity is equal for definitions that are sure to be.
func identity(name string, stored any, holder *value.Map) any {
	switch inner, _ := value.Unmark(stored); inner.(type) {
	case string, bool, int, nil:
		return inner
	}
	if name == "group_names" {
		return value.Repr(stored)
	}
	return holder
}

// split evaluates for a cohort once for each set of hosts that have the same definitions of all that is read. After most
// such sets, the remaining hosts share the answer for a host of which nothing is known.
func split[T any](s *survey, at *parser.Context, c cohort, most int, evaluate func(Probe) T, use func(cohort, T)) {
	if !s.run.Thorough {
		most = min(most, mostBeforeRun)
	}
	for queue := [][]int{c.hosts}; len(queue) > 0; most-- {
		if most <= 0 {
			use(c.of(slices.Concat(queue...)), evaluate(s.probe(at, stranger, c.item)))
			return
		}
		probe := s.probe(at, queue[0][0], c.item)
		answer := evaluate(probe)
		sets := s.alike(queue[0], probe.Reads())
		use(c.of(sets[0]), answer)
		queue = append(queue[1:], sets[1:]...)
	}
}

// Limits on the evaluations of one expression, and on the items of a loop that are followed one by one.
const (
	mostConditions = 20_000
	mostValues     = 200
	mostBeforeRun  = 32
)

// alike divides hosts by their definitions of some variables. The first set has the first host.
func (s *survey) alike(hosts []int, names []string) [][]int {
	sets := [][]int{hosts}
	if len(hosts) == 1 {
		return sets
	}
	sets = divide(sets, func(host int) int { return int(s.hosts[host].Kind) })
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if numbers := s.variantsOf(name); numbers != nil {
			sets = divide(sets, func(host int) int { return numbers[host] })
		}
	}
	return sets
}

func divide(sets [][]int, number func(host int) int) (parts [][]int) {
	for _, set := range sets {
		if first := number(set[0]); !slices.ContainsFunc(set, func(host int) bool { return number(host) != first }) {
			parts = append(parts, set)
			continue
		}
		positions := map[int]int{}
		for _, host := range set {
			i, known := positions[number(host)]
			if !known {
				i, parts = len(parts), append(parts, nil)
				positions[number(host)] = i
			}
			parts[i] = append(parts[i], host)
		}
	}
	return parts
}

func (s *survey) probe(at *parser.Context, host int, item *value.Map) Probe {
	viewpoint := Viewpoint{
		Context: at, Host: s.hosts[host], Item: item, Altered: &s.altered, Unread: &s.unreadVars,
		Blind: s.blind, NamesVarsFile: s.namesVarsFile, IsSettled: s.isSettled,
	}
	if s.current != nil {
		viewpoint.Action, _ = s.current.Action.(string)
	}
	return s.play.Probe(viewpoint)
}
