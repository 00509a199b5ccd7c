package ansiblebridge

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"goplay/internal/diag"
	"goplay/internal/lazy"
	"goplay/internal/value"
)

//go:embed vars_plugins.py
var varsScript string

var varsExtension = extension{"goplay_vars_plugins", varsScript}

// VarsPlugin is a source of variables for groups and hosts.
type VarsPlugin struct {
	Name string `json:"name"`
	Path string `json:"path"`
	// Native is set for host_group_vars, whose files goplay reads itself.
	Native bool `json:"native"`
	// Stage is the plugin's own option of that name, if it is set.
	Stage string `json:"stage"`
	// Stable is set if the plugin itself keeps its answers for the whole run.
	Stable bool `json:"stable"`
	// Problem says why the plugin cannot run.
	Problem string `json:"problem"`
}

// Entities are the groups, or the host, that a vars plugin is asked about.
type Entities struct {
	// Inventory maps "hosts" to each host's variables, and "groups" to each group's vars, priority, hosts and children.
	// It is sent again only if it is another map than before.
	Inventory *value.Map
	// Dir is the folder of an inventory source or of a playbook.
	Dir   string
	Hosts bool
	Names []string
}

// varsPlugins is the bridge's state for vars plugins.
type varsPlugins struct {
	mu sync.Mutex
	// folders are the vars_plugins folders of the playbooks and roles that the run has reached.
	folders []string
	// found is valid while current is set.
	found   []VarsPlugin
	current bool
	// count is how many plugins may need Python. It only rises.
	count atomic.Int64

	asking sync.Mutex
	// told is the inventory that the helper has. toldSecret says that it holds a secret.
	told       *value.Map
	toldSecret bool
}

// UseVarsPluginsOf makes the vars plugins of a home run from now on.
func (b *Bridge) UseVarsPluginsOf(home string) {
	dir := filepath.Join(home, "vars_plugins")
	if !slices.Contains(b.foldersNamed("vars_plugins"), dir) {
		return
	}
	b.vars.mu.Lock()
	defer b.vars.mu.Unlock()
	if !slices.Contains(b.vars.folders, dir) {
		b.vars.folders, b.vars.current = append(b.vars.folders, dir), false
		b.vars.count.Store(int64(len(b.varsCandidates(b.vars.folders))))
	}
}

// CountVarsPlugins returns how many vars plugins other than goplay's own may run. It starts no Python.
func (b *Bridge) CountVarsPlugins() int { return int(b.vars.count.Load()) }

// VarsPlugins returns the vars plugins that run, the lowest precedence first. It warns of each that cannot.
// One that only --native-only keeps from running is an error, since Ansible would give the tasks its variables.
func (b *Bridge) VarsPlugins() ([]VarsPlugin, error) {
	b.vars.mu.Lock()
	defer b.vars.mu.Unlock()
	if b.vars.current {
		return b.vars.found, nil
	}
	b.vars.count.Store(int64(len(b.varsCandidates(b.vars.folders))))
	found, err := b.findVarsPlugins(b.vars.folders)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(found, func(p VarsPlugin) bool { return !p.Native }); i >= 0 && b.options.NativeOnly && !b.options.OnlyLooks {
		return nil, diag.Errorf(diag.Unsupported, diag.Pos{}, "%s", found[i].complaint()).
			WithHint("tasks would run without its variables; leave out --native-only, or " + found[i].howToTurnOff(b.options.Config.VarsEnabled))
	}
	b.vars.found, b.vars.current = nil, true
	for _, plugin := range found {
		if plugin.Problem == "" {
			b.vars.found = append(b.vars.found, plugin)
			continue
		}
		b.options.Warn(diag.Warning{Name: "unknown_vars", Msg: plugin.complaint(), Hint: "the run goes on without its variables"})
	}
	return b.vars.found, nil
}

// PossibleVarsPlugins returns the Python vars plugins of every home that was read, whether or not the run reaches it.
func (b *Bridge) PossibleVarsPlugins() ([]VarsPlugin, error) {
	found, err := b.findVarsPlugins(b.foldersNamed("vars_plugins"))
	return slices.DeleteFunc(found, func(plugin VarsPlugin) bool { return plugin.Native }), err
}

func (p VarsPlugin) complaint() string {
	return "the vars plugin " + cmp.Or(p.Path, p.Name) + " cannot run: " + p.Problem
}

func (p VarsPlugin) howToTurnOff(enabled []string) string {
	if (pluginFile{name: p.Name}).isIn(enabled) {
		return "take it out of vars_plugins_enabled"
	}
	return "move it out of its folder"
}

func isVarsFiles(name string) bool {
	return slices.Contains([]string{"host_group_vars", "ansible.builtin.host_group_vars", "ansible.legacy.host_group_vars"}, name)
}

var requiresEnabled = lazy.Regexp(`(?m)^\s+REQUIRES_ENABLED\s*=\s*True\b`)

// varsCandidates returns the plugins that may run, judging by their source: the user's files, and then the enabled names.
func (b *Bridge) varsCandidates(folders []string) []VarsPlugin {
	var candidates []VarsPlugin
	enabled := b.options.Config.VarsEnabled
	for _, file := range b.ownPlugins(folders, b.options.Config.VarsPath) {
		if file.isIn(enabled) || strings.Contains(file.source, "VarsModule") && !requiresEnabled().MatchString(file.source) {
			candidates = append(candidates, VarsPlugin{Name: file.name, Path: file.path})
		}
	}
	for _, name := range enabled {
		name = strings.TrimPrefix(name, "ansible.legacy.")
		if name != "" && !isVarsFiles(name) && !slices.ContainsFunc(candidates, func(other VarsPlugin) bool { return other.Name == name }) {
			candidates = append(candidates, VarsPlugin{Name: name})
		}
	}
	return candidates
}

func (b *Bridge) findVarsPlugins(folders []string) ([]VarsPlugin, error) {
	found, enabled := b.varsCandidates(folders), b.options.Config.VarsEnabled
	if len(found) == 0 || !b.hasAnsible() {
		for i := range found {
			found[i].Problem = b.whyNoPython().Error()
		}
		if slices.ContainsFunc(enabled, isVarsFiles) {
			found = append(found, VarsPlugin{Name: "host_group_vars", Native: true})
		}
		return found, nil
	}
	own := value.NewMap()
	for _, candidate := range found {
		if candidate.Path != "" {
			own.Set(candidate.Name, candidate.Path)
		}
	}
	var loaded []VarsPlugin
	if err := b.askVars(request{Op: "find_vars_plugins", Value: wire{[]any{own, value.List(enabled)}}}, nil, &loaded); err != nil {
		return nil, fmt.Errorf("the vars plugins cannot be loaded: %w", err)
	}
	return loaded, nil
}

// whyNoPython returns why the bridge has no Ansible to run plugins with.
func (b *Bridge) whyNoPython() error {
	if b.options.NativeOnly {
		return ErrNativeOnly
	}
	return errNoAnsibleToRun
}

var errNoAnsibleToRun = diag.Errorf(diag.Unsupported, diag.Pos{}, "Ansible is not installed on this machine")

func (b *Bridge) askVars(r request, vars Variables, result any) error {
	h, err := b.runningHelper()
	if err == nil {
		err = b.extend(b.runCtx, h, varsExtension)
	}
	if err != nil {
		return err
	}
	return b.askOf(b.runCtx, h, r, vars, result)
}

// PluginVars returns the stored values that a plugin gives.
func (b *Bridge) PluginVars(plugin VarsPlugin, about Entities) (*value.Map, error) {
	b.vars.asking.Lock()
	defer b.vars.asking.Unlock()
	if about.Inventory != b.vars.told {
		if err := b.askVars(request{Op: "set_inventory", Value: wire{about.Inventory}}, nil, new(any)); err != nil {
			return nil, err
		}
		b.vars.told, b.vars.toldSecret = about.Inventory, holdsSecret(about.Inventory)
	}
	var result wire
	asker := &noTask{warn: b.options.Warn, secret: b.vars.toldSecret}
	args := wire{[]any{about.Dir, about.Hosts, value.List(about.Names)}}
	if err := b.askVars(request{Op: "get_vars", Name: plugin.Name, Value: args}, asker, &result); err != nil {
		return nil, fmt.Errorf("the vars plugin %s failed: %w", plugin.Name, err)
	}
	pos, vars := diag.Pos{File: plugin.Path}, value.NewMap()
	given, _ := result.plain.(*value.Map)
	for name, v := range given.All() {
		if v = b.stored(v, pos); asker.secret {
			v = value.Mark(v, value.Secret)
		}
		vars.SetAt(name, v, pos)
	}
	return vars, nil
}

// pluginText is text from a vars plugin. Its tag is "template" if Ansible would render it, "vault" if it is still
// encrypted, and "untrusted" otherwise.
type pluginText struct{ tag, text string }

func (b *Bridge) stored(given any, pos diag.Pos) any {
	return value.MapLeaves(given, func(leaf any) any {
		text, isText := leaf.(pluginText)
		switch {
		case !isText:
			return leaf
		case text.tag == "template":
			return value.Written(text.text, pos)
		case text.tag == "vault":
			return b.keyring.Inline(text.text, pos)
		}
		return value.Mark(text.text, value.Untrusted)
	})
}

func holdsSecret(stored any) (found bool) {
	value.MapLeaves(stored, func(leaf any) any {
		inner, marks := value.Unmark(leaf)
		found = found || marks&value.Secret != 0 || marks != 0 && holdsSecret(inner)
		return leaf
	})
	return found
}

// pluginFile is a file of the user's that may hold a plugin.
type pluginFile struct{ name, path, source string }

func (f pluginFile) isIn(names []string) bool {
	return slices.Contains(names, f.name) || slices.Contains(names, "ansible.legacy."+f.name)
}

// ownPlugins returns the Python files in the folders of homes and then in configured ones, in the order in which Ansible
// loads them. Of several with one name, it keeps the first.
func (b *Bridge) ownPlugins(inHomes, configured []string) (files []pluginFile) {
	for i, dir := range slices.Concat(inHomes, configured) {
		for _, path := range slices.Sorted(maps.Values(b.listing(folder{dir, i >= len(inHomes)}))) {
			name, isPython := strings.CutSuffix(filepath.Base(path), ".py")
			if isPython && !slices.ContainsFunc(files, func(other pluginFile) bool { return other.name == name }) {
				source, _ := os.ReadFile(path) // a file that cannot be read holds no plugin
				files = append(files, pluginFile{name, path, string(source)})
			}
		}
	}
	return files
}
