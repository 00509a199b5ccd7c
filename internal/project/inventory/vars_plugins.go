package inventory

import (
	"maps"
	"slices"
	"strings"

	"goplay/internal/ansiblebridge"
	"goplay/internal/value"
)

// stage is when vars plugins are asked.
type stage string

const (
	// inventoryStage comes once the sources are read. What a plugin gives then counts as the inventory's own variables.
	inventoryStage stage = "inventory"
	taskStage      stage = "task"
	// anyStage is that of listings and of the constructed plugin.
	anyStage stage = "all"
)

// pluginVars holds what vars plugins were told and what they answered.
type pluginVars struct {
	// snapshot is nil once the hosts or groups have changed.
	snapshot *value.Map
	answers  map[question]pluginAnswer
	// known is the bridge's count of vars plugins when ExpireVars last looked.
	known int
	// expires is set if one of the answers holds only for the current task.
	expires bool
}

type question struct{ plugin, dir, kind, names string }

type pluginAnswer struct {
	vars   *value.Map
	stable bool
}

var onlyFiles = []ansiblebridge.VarsPlugin{{Native: true}}

func (g *graph) varsPlugins() ([]ansiblebridge.VarsPlugin, error) {
	if g.NoVarsFiles {
		return nil, nil
	} else if g.Python == nil {
		return onlyFiles, nil
	}
	return g.Python.VarsPlugins()
}

func (g *graph) runsAt(plugin ansiblebridge.VarsPlugin, at stage) bool {
	own := stage(plugin.Stage)
	if plugin.Native {
		own = stage(g.Config.VarsFilesStage)
	}
	switch {
	case own != "":
		return own == anyStage || own == at
	case g.Config.RunVarsPlugins == "start":
		return at != taskStage
	}
	return at != inventoryStage
}

// appendPluginLayers appends what the vars plugins give for some groups, or for one host. kind is group_vars or host_vars.
func (g *graph) appendPluginLayers(layers []Layer, dirs []string, at stage, kind string, names []string) ([]Layer, error) {
	plugins, err := g.varsPlugins()
	if err != nil {
		return nil, err
	}
	for _, dir := range dirs {
		for _, plugin := range plugins {
			switch {
			case !g.runsAt(plugin, at):
			case plugin.Native:
				layers, err = g.appendFileLayers(layers, dir, kind, names)
			default:
				layers, err = g.appendAnswer(layers, plugin, dir, kind, names)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return layers, nil
}

func (g *graph) appendFileLayers(layers []Layer, dir, kind string, names []string) ([]Layer, error) {
	for _, name := range names {
		found, err := g.fileLayers(varsKey{dir, kind, name})
		if err != nil {
			return nil, err
		}
		layers = append(layers, found...)
	}
	return layers, nil
}

func (g *graph) appendAnswer(layers []Layer, plugin ansiblebridge.VarsPlugin, dir, kind string, names []string) ([]Layer, error) {
	asked := question{plugin.Name, dir, kind, strings.Join(names, "\x00")}
	got, known := g.plugins.answers[asked]
	if !known {
		vars, err := g.Python.PluginVars(plugin, ansiblebridge.Entities{Inventory: g.snapshot(), Dir: dir, Hosts: kind == "host_vars", Names: names})
		if err != nil {
			return nil, err
		}
		if g.plugins.answers == nil {
			g.plugins.answers = map[question]pluginAnswer{}
		}
		got = pluginAnswer{vars, plugin.Stable}
		g.plugins.answers[asked], g.plugins.expires = got, g.plugins.expires || !plugin.Stable
	}
	if got.vars.Len() > 0 {
		layers = append(layers, Layer{Name: "vars plugin " + plugin.Name, Vars: got.vars})
	}
	return layers, nil
}

func (g *graph) runAtInventoryStage() error {
	plugins, err := g.varsPlugins()
	if err != nil {
		return unreadableVars(err)
	}
	// What the constructed plugin was told came from an unfinished inventory, and this stage changes it again.
	g.plugins = pluginVars{}
	defer func() { g.plugins = pluginVars{} }()
	if !slices.ContainsFunc(plugins, func(plugin ansiblebridge.VarsPlugin) bool { return g.runsAt(plugin, inventoryStage) }) {
		return nil
	}
	add := func(to *value.Map, kind, name string) {
		var layers []Layer
		if err == nil {
			layers, err = g.appendPluginLayers(nil, g.files.dirs, inventoryStage, kind, []string{name})
		}
		for _, layer := range layers {
			g.setVars(to, layer.Vars)
		}
	}
	for _, grp := range g.groupList {
		add(grp.vars, "group_vars", grp.name)
	}
	for _, m := range g.members {
		add(m.vars, "host_vars", m.Name)
	}
	if err != nil {
		return unreadableVars(err)
	}
	return nil
}

// ExpireVars is called before each task. As in Ansible, vars plugins are then asked again, since they may read what an
// earlier task has changed, and those of a newly included role join them.
func (inv *Inventory) ExpireVars() {
	python := inv.options.Python
	if python == nil || python.CountVarsPlugins() == 0 {
		return
	}
	inv.mu.Lock()
	defer inv.mu.Unlock()
	plugins, count := &inv.graph.plugins, python.CountVarsPlugins()
	if plugins.expires || plugins.known != count {
		maps.DeleteFunc(plugins.answers, func(_ question, got pluginAnswer) bool { return !got.stable })
		plugins.expires, plugins.known = false, count
		inv.graph.generation++
		inv.version++
	}
}

// Snapshot returns the hosts and groups in the form of ansiblebridge.Entities.Inventory. It returns the same map until they change.
func (inv *Inventory) Snapshot() *value.Map {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return inv.graph.snapshot()
}

func (g *graph) snapshot() *value.Map {
	if g.plugins.snapshot != nil {
		return g.plugins.snapshot
	}
	hosts, groups := value.NewMap(), value.NewMap()
	for _, m := range g.members {
		vars := value.NewMap("inventory_file", m.origin.file, "inventory_dir", m.origin.dir)
		vars.Update(m.vars)
		hosts.Set(m.Name, vars)
	}
	for _, grp := range g.groupList {
		var members []any
		for _, m := range grp.members {
			if grp.holds(m) {
				members = append(members, m.boxedName)
			}
		}
		groups.Set(grp.name, value.NewMap("vars", grp.vars.Clone(), "priority", grp.priority, "hosts", members, "children", groupNames(grp.children)))
	}
	g.plugins.snapshot = value.NewMap("hosts", hosts, "groups", groups)
	return g.plugins.snapshot
}
