package inventory

import (
	"cmp"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/value"
)

// Layer is the variables that one place gives to a host, as stored values.
type Layer struct {
	Name string
	Vars *value.Map
}

type cachedLayers struct {
	layers      []Layer
	playbookDir string
	generation  int
}

// varsFiles remembers what the group_vars and host_vars folders hold.
type varsFiles struct {
	// dirs are the folders of the sources read so far.
	dirs    []string
	present map[string]bool
	layers  map[varsKey][]Layer
}

type varsKey struct{ dir, kind, name string }

// Vars returns a host's variables, the lowest precedence first. The last layer holds its magic variables.
// With an empty playbookDir, only the folders beside the inventory are searched for group_vars and host_vars.
func (inv *Inventory) Vars(host *Host, playbookDir string) ([]Layer, error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	g := inv.graph
	m := g.hosts[host.Name]
	if host.Implicit && g.localhost != nil && g.localhost.Host == host {
		m = g.localhost
	} else if m == nil {
		// The host is not in the inventory. It may be a delegate, for example.
		m = &member{Host: host, boxedName: host.Name}
	}
	if c := m.cached; c.layers != nil && c.playbookDir == playbookDir && c.generation == g.generation {
		return c.layers, nil
	}
	layers, err := g.layers(m, withLast(g.files.dirs, playbookDir), taskStage, true)
	m.cached = cachedLayers{layers: layers, playbookDir: playbookDir, generation: g.generation}
	return layers, err
}

// withLast returns a copy of dirs with dir at the end. If a folder is listed twice, only its later place matters.
func withLast(dirs []string, dir string) []string {
	if dir == "" {
		return dirs
	}
	return append(slices.DeleteFunc(slices.Clone(dirs), func(other string) bool { return other == dir }), dir)
}

func (g *graph) layers(m *member, dirs []string, at stage, inAll bool) ([]Layer, error) {
	groups := g.groupsOf(m)
	names := make([]string, len(groups))
	var layers []Layer
	add := func(name string, vars *value.Map) {
		if vars.Len() > 0 {
			layers = append(layers, Layer{Name: name, Vars: vars})
		}
	}
	var failure error
	addFiles := func(kind string, names ...string) {
		if failure == nil {
			layers, failure = g.appendPluginLayers(layers, dirs, at, kind, names)
		}
	}
	if inAll {
		add("inventory group all", g.all.vars)
	}
	for i, grp := range groups {
		names[i] = grp.name
		add("inventory group "+grp.name, grp.vars)
	}
	if inAll {
		addFiles("group_vars", allName)
	}
	addFiles("group_vars", names...)
	add("inventory host", m.vars)
	addFiles("host_vars", m.Name)
	add("magic variables", magicVars(m, names))
	if failure != nil {
		return nil, unreadableVars(failure)
	}
	return slices.Clip(layers), nil
}

// unreadableVars gives an error the exit code of a parse error, as Ansible does even for a missing vault password.
func unreadableVars(err error) error {
	unreadable := diag.At(diag.Pos{}, err)
	unreadable.Kind = diag.Syntax
	return unreadable
}

// groupsOf lists a host's groups and their ancestors, without all: the shallowest first, then by priority and name.
func (g *graph) groupsOf(m *member) []*group {
	direct := slices.DeleteFunc(slices.Clone(m.groups), func(grp *group) bool { return !grp.holds(m) })
	groups := slices.DeleteFunc(walk(direct, parentsOf), func(grp *group) bool { return grp == g.all })
	depths := map[*group]int{g.all: 0}
	var depth func(*group) int
	depth = func(grp *group) int {
		d, known := depths[grp]
		if !known {
			d = 1
			for _, parent := range grp.parents {
				d = max(d, depth(parent)+1)
			}
			depths[grp] = d
		}
		return d
	}
	slices.SortFunc(groups, func(a, b *group) int {
		return cmp.Or(cmp.Compare(depth(a), depth(b)), cmp.Compare(a.priority, b.priority), strings.Compare(a.name, b.name))
	})
	return groups
}

func (g *graph) fileLayers(key varsKey) ([]Layer, error) {
	if layers, known := g.files.layers[key]; known {
		return layers, nil
	}
	folder := key.dir + "/" + key.kind
	// A host may be named by a path, as chroots are.
	if !g.files.has(folder) || strings.HasPrefix(key.name, "/") || !filepath.IsLocal(key.name) {
		return nil, nil
	}
	paths, err := g.Loader.FindVars(folder, key.name)
	if err != nil {
		return nil, err
	}
	var layers []Layer
	for _, path := range paths {
		vars, err := g.Loader.LoadVars(path)
		if err != nil {
			return nil, err
		}
		if vars.Len() > 0 {
			layers = append(layers, Layer{Name: key.kind + "/" + key.name, Vars: vars})
		}
	}
	g.files.layers[key] = layers
	return layers, nil
}

func (f *varsFiles) has(folder string) bool {
	if f.present == nil {
		f.present, f.layers = map[string]bool{}, map[varsKey][]Layer{}
	}
	present, known := f.present[folder]
	if !known {
		present = isDir(folder)
		f.present[folder] = present
	}
	return present
}

func magicVars(m *member, groupNames []string) *value.Map {
	short, _, _ := strings.Cut(m.Name, ".")
	if _, err := netip.ParseAddr(m.Name); err == nil {
		short = m.Name
	}
	names := value.List(slices.Sorted(slices.Values(groupNames)))
	if m.Implicit {
		return value.NewMap("inventory_hostname", m.boxedName, "inventory_hostname_short", short, "group_names", names)
	}
	return value.NewMap("inventory_file", m.origin.file, "inventory_dir", m.origin.dir,
		"inventory_hostname", m.boxedName, "inventory_hostname_short", short, "group_names", names)
}

// implicitVars includes ansible_python_interpreter because playbooks run that program. Native modules need no Python.
func (g *graph) implicitVars() *value.Map {
	python := "/usr/bin/python3"
	if g.LocalPython != nil {
		python = g.LocalPython()
	}
	return value.NewMap("ansible_python_interpreter", python, "ansible_connection", "local")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
