package ansiblebridge

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/lazy"
	"goplay/jinja"
)

// AddHome makes the modules and plugins of a playbook's or role's folder available from now on.
func (b *Bridge) AddHome(dir string) {
	if slices.Contains(b.homes(), dir) {
		return
	}
	entries, _ := os.ReadDir(dir) // a folder that cannot be read holds no plugin
	b.homesMu.Lock()
	b.homeDirs = append(b.homeDirs, dir)
	for _, entry := range entries {
		if dir == b.workingHome && (entry.Name() == "vars_plugins" || entry.Name() == "callback_plugins") {
			continue
		}
		b.homeEntries[entry.Name()] = append(b.homeEntries[entry.Name()], filepath.Join(dir, entry.Name()))
	}
	b.homesMu.Unlock()
	for _, entry := range entries {
		plugins := folder{path: filepath.Join(dir, entry.Name())}
		switch kind, holdsPlugins := strings.CutSuffix(entry.Name(), "_plugins"); {
		case !holdsPlugins:
		case kind == "filter" || kind == "test" || kind == "lookup":
			b.scanPluginNames(jinja.UseKind(kind), plugins)
		}
	}
}

// RunNothingUnaskedIn keeps the vars and callback plugins of a home from running. It is for the working folder of an ad
// hoc command, which may be anyone's. Call it before AddHome.
func (b *Bridge) RunNothingUnaskedIn(dir string) { b.workingHome = dir }

func (b *Bridge) homes() []string {
	b.homesMu.Lock()
	defer b.homesMu.Unlock()
	return b.homeDirs
}

// foldersNamed returns every folder with that name, such as library, inside the folders of playbooks and roles.
func (b *Bridge) foldersNamed(name string) []string {
	b.homesMu.Lock()
	defer b.homesMu.Unlock()
	return b.homeEntries[name]
}

var (
	pluginTable = lazy.Regexp(`(?s)class (Filter|Test)Module.*`)
	tableKey    = lazy.Regexp(`['"](\w+)['"]\s*[:\]]|\b(\w+)=`)
)

// scanPluginNames records the names that a folder's plugins seem to define, judging by their source. Only running them
// would tell for sure.
func (b *Bridge) scanPluginNames(kind jinja.UseKind, plugins folder) {
	claim := func(name, path string) {
		b.pluginFiles.Store(query{name, string(kind)}, path)
		b.hasPlugins.Store(true)
	}
	for name, path := range b.listing(plugins) {
		if filepath.Ext(path) != ".py" {
			continue
		} else if kind == jinja.UseLookup {
			claim(name, path)
			continue
		}
		b.hasPlugins.Store(true)
		text, _ := os.ReadFile(path) // Ansible reports a plugin that cannot be read
		for _, key := range tableKey().FindAllStringSubmatch(string(pluginTable().Find(text)), -1) {
			claim(key[1]+key[2], path)
		}
	}
}

// ReplacesPlugin reports whether the user has a filter, test or lookup that replaces goplay's. It starts Python only if
// scanPluginNames found the name in the user's plugins.
func (b *Bridge) ReplacesPlugin(kind jinja.UseKind, name string) bool {
	if !b.hasPlugins.Load() {
		return false
	}
	short := strings.TrimPrefix(name, "ansible.legacy.")
	path, claimed := b.pluginFiles.Load(query{short, string(kind)})
	if !claimed {
		return false
	}
	return b.replaced.always(query{name, string(kind)}, func() bool {
		origin, err := b.pluginOrigin(b.runCtx, kind, name)
		if err != nil {
			b.options.Warn(diag.Warning{
				Name: "replaced_plugin", Msg: "goplay uses its own " + string(kind) + " " + short + " instead of the one in " + path.(string) + ": " + err.Error(),
			})
		}
		return origin == "own"
	})
}

// pluginOrigin returns "own" for a plugin of the user's folders, and "installed" for one of Ansible or a collection.
func (b *Bridge) pluginOrigin(ctx context.Context, kind jinja.UseKind, name string) (string, error) {
	return b.plugins.get(query{name, string(kind)}, func() (origin string, err error) {
		if err = b.ask(ctx, request{Op: "origin", Kind: string(kind), Name: name}, nil, &origin); err == nil && origin == "" {
			err = errAbsent
		}
		return origin, err
	})
}
