package pybridge

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"goplay/modules"
)

// notModules are the endings of the files beside a module that describe it, or are left over from editing it.
var notModules = []string{".pyc", ".pyo", ".swp", ".bak", ".rpm", ".md", ".txt", ".rst", ".yaml", ".yml", ".ini", ".orig", ".retry"}

// listing maps the names of the plugins below a folder to their paths.
func (b *Bridge) listing(dir string) map[string]string {
	return b.listings.always(dir, func() map[string]string {
		paths := map[string]string{}
		// A folder that cannot be read holds no plugin.
		_ = filepath.WalkDir(dir+"/", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return nil //nolint:nilerr // as above
			}
			ending := filepath.Ext(path)
			name := strings.TrimSuffix(entry.Name(), ending)
			if name != "__init__" && !slices.Contains(notModules, ending) && !strings.HasSuffix(path, "~") && (paths[name] == "" || ending == ".py") {
				paths[name] = filepath.Clean(path)
			}
			return nil
		})
		return paths
	})
}

// ownFile returns the path of a plugin in a playbook's or role's folder of that name, or in a configured one, or "".
func (b *Bridge) ownFile(name, folder string, configured []string) string {
	name = strings.TrimPrefix(name, "ansible.legacy.")
	for _, home := range b.homes() {
		if path := b.listing(filepath.Join(home, folder))[name]; path != "" {
			return path
		}
	}
	for _, dir := range configured {
		if path := b.listing(dir)[name]; path != "" {
			return path
		}
	}
	return ""
}

func (b *Bridge) inLibrary(name string) string {
	return b.ownFile(name, "library", b.options.Config.ModulePath)
}

func (b *Bridge) hasOwnAction(name string) bool {
	return b.ownFile(name, "action_plugins", b.options.Config.ActionPath) != ""
}

// inCollections reports whether one of the collections, other than those that native comes from, has the module.
func (b *Bridge) inCollections(name string, collections []string, native *modules.Definition) bool {
	for _, collection := range collections {
		if full := collection + "." + name; native.Name == full || slices.Contains(native.Aliases, full) {
			return false
		}
		roots := slices.Clone(b.options.Config.CollectionsPath)
		for _, home := range b.homes() {
			roots = append(roots, filepath.Join(home, "collections"))
		}
		for _, root := range roots {
			below := filepath.Join("ansible_collections", strings.Replace(collection, ".", "/", 1), "plugins", "modules", name+".py")
			if _, err := os.Stat(filepath.Join(strings.TrimSuffix(root, "/ansible_collections"), below)); err == nil {
				return true
			}
		}
	}
	return false
}

// Replaces reports whether the user has a module or action plugin that Ansible would run for this name, in
// place of the one that native stands for. It starts no Python.
func (b *Bridge) Replaces(native *modules.Definition, name string, collections []string) bool {
	short := strings.TrimPrefix(name, "ansible.legacy.")
	if strings.Contains(short, ".") {
		return false
	}
	return b.inLibrary(short) != "" || b.hasOwnAction(short) || short == name && b.inCollections(name, collections, native)
}
