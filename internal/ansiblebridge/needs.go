package ansiblebridge

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"goplay/internal/lazy"
	"goplay/internal/value"
	"goplay/jinja"
	"goplay/modules"
)

// The kinds of plugin by which Ansible reaches a host.
const (
	Connection = "connection"
	Become     = "become"
)

// nativeCollections are those whose connection and become plugins goplay has, if it has one of the name.
var nativeCollections = []string{
	"ansible.builtin", "community.docker", "community.general", "community.kubernetes", "containers.podman", "kubernetes.core",
}

// NativeName returns the short name of a connection or become plugin. If the name is that of a plugin of the user's or
// of some other collection, it returns the full name, which is none of goplay's. A nil bridge knows no plugin of the user's.
func (b *Bridge) NativeName(kind, name string) string {
	short := modules.ShortName(name)
	collection := strings.TrimSuffix(strings.TrimSuffix(name, short), ".")
	switch {
	case collection != "" && collection != "ansible.legacy" && !slices.Contains(nativeCollections, collection):
		return name
	case b != nil && b.ownPlugin(kind, name) != "":
		return "ansible.legacy." + short
	}
	return short
}

// ownPlugin returns the file of the user's connection or become plugin of that name, or "".
func (b *Bridge) ownPlugin(kind, name string) string {
	if kind == Become {
		return b.ownFile(name, "become_plugins", b.options.Config.BecomePath)
	}
	return b.ownFile(name, "connection_plugins", b.options.Config.ConnectionPath)
}

// CanHandOver returns nil if tasks can be handed to the installed Ansible. Otherwise its error says that goplay lacks the
// thing, such as "connection winrm", and why Ansible cannot step in. It starts Python.
func (b *Bridge) CanHandOver(thing string) error {
	if b.options.NativeOnly {
		return cannotAsk(thing, ErrNativeOnly)
	} else if !b.hasAnsible() {
		return cannotAsk(thing, errNoAnsible)
	}
	b.workers.mu.Lock()
	defer b.workers.mu.Unlock()
	_, err := b.runningForker()
	if err != nil && !errors.Is(err, errRelease) {
		return cannotAsk(thing, supplyError(err))
	}
	return err
}

// FindTransport returns nil if tasks can be handed over for a connection or become plugin, and otherwise why not.
func (b *Bridge) FindTransport(ctx context.Context, kind, name string) error {
	if err := b.CanHandOver(kind + " plugin " + name); err != nil {
		return err
	}
	_, err := b.pluginOrigin(ctx, jinja.UseKind(kind), name)
	if errors.Is(err, errAbsent) {
		return notInstalled(kind+" plugin", name, nil)
	}
	return err
}

// RefusesModule returns an error if a task with this module would be handed to a release that goplay cannot drive. It starts
// only such Python as the task will need, and looks for the module only if the release is unknown.
func (b *Bridge) RefusesModule(ctx context.Context, name string, collections []string) error {
	if own := b.resolveOwn(name, collections); own != nil && own.Action == "" {
		return nil
	} else if own != nil {
		return b.RefusesRelease()
	}
	known, err := b.resolve(ctx, "ansible.builtin.ping", nil)
	if err != nil {
		// An unknown release may keep the helper from starting.
		return b.RefusesRelease()
	} else if checkRelease(known.Version) == nil {
		return nil
	}
	if m, err := b.find(ctx, name, collections); err == nil && m.needs != "" {
		return checkRelease(known.Version)
	}
	return nil
}

// RefusesRelease returns an error if the installed Ansible is a release that goplay cannot drive.
func (b *Bridge) RefusesRelease() error {
	if err := b.CanHandOver("plugin"); errors.Is(err, errRelease) {
		return err
	}
	return nil
}

// Release returns the installed release of ansible-core, once CanHandOver has succeeded.
func (b *Bridge) Release() string {
	b.workers.mu.Lock()
	defer b.workers.mu.Unlock()
	if b.workers.forker == nil {
		return ""
	}
	return b.workers.forker.release
}

// Needs returns what only Ansible's own code can run for the module, such as "action plugin x". It is empty for a module
// that goplay can send to a host itself.
func (m *Module) Needs() string { return m.needs }

// NeedsFor is Needs, once the task's arguments are known.
func (m *Module) NeedsFor(args *value.Map) string {
	if m.action != nil && !m.action.prepare(args.Clone()) {
		return "action plugin " + m.found.Action
	}
	return m.needs
}

// isPowerShell reports whether a module's file is PowerShell, or only the documentation of such a file beside it.
func isPowerShell(s *source) bool {
	if s.style == powerShell {
		return true
	}
	_, err := os.Stat(strings.TrimSuffix(s.path, filepath.Ext(s.path)) + ".ps1")
	return err == nil && (s.style == keyValueFile || filepath.Ext(s.path) == ".ps1")
}

var bypassesHostLoop = lazy.Regexp(`(?m)^\s+BYPASS_HOST_LOOP\s*=\s*True`)

// RunsOnce reports whether the name is that of an action plugin which runs on one host for all. It judges by the plugin's
// source, and starts no Python. A worker refuses such a plugin if this has missed it.
func (b *Bridge) RunsOnce(name string, collections []string) bool {
	paths := []string{b.ownAction(name)}
	if short := modules.ShortName(name); inCollection(name) {
		collections, name = []string{strings.TrimSuffix(name, "."+short)}, short
	}
	for _, collection := range collections {
		for _, root := range slices.Concat(b.options.Config.CollectionsPath, b.foldersNamed("collections")) {
			paths = append(paths, collectionFile(root, collection, "action", name))
		}
	}
	for _, path := range paths {
		if s, err := b.readSource(path); err == nil {
			return bypassesHostLoop().Match(s.content)
		}
	}
	return false
}
