package ansiblebridge

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"goplay/modules"
)

// notModules are the suffixes of files in a module folder that are not modules, such as documentation and editor
// backups.
var notModules = []string{".pyc", ".pyo", ".swp", ".bak", ".rpm", ".md", ".txt", ".rst", ".yaml", ".yml", ".ini", ".orig", ".retry"}

// folder is a folder of plugins. As in Ansible, one that comes from the settings is also searched two levels down.
type folder struct {
	path       string
	configured bool
}

// listing maps the names of the plugins in a folder to their paths.
func (b *Bridge) listing(f folder) map[string]string {
	return b.listings.always(f, func() map[string]string {
		paths, depth := map[string]string{}, 0
		if f.configured {
			depth = 2
		}
		addFiles(paths, f.path, depth)
		return paths
	})
}

func addFiles(paths map[string]string, dir string, depth int) {
	entries, _ := os.ReadDir(dir) // a folder that cannot be read holds no plugin
	for _, entry := range entries {
		path, ending := filepath.Join(dir, entry.Name()), filepath.Ext(entry.Name())
		switch name := strings.TrimSuffix(entry.Name(), ending); {
		case entry.IsDir() && depth > 0:
			addFiles(paths, path, depth-1)
		case entry.IsDir() || name == "" || name == "__init__" || slices.Contains(notModules, ending) || strings.HasSuffix(path, "~"):
		case paths[name] == "" || ending == ".py":
			paths[name] = path
		}
	}
}

// ownFile returns the path of the user's plugin called name, or "". It searches the inHome subfolder of each playbook
// and role, and then the configured folders.
func (b *Bridge) ownFile(name, inHome string, configured []string) string {
	name = strings.TrimPrefix(name, "ansible.legacy.")
	for _, dir := range b.foldersNamed(inHome) {
		if path := b.listing(folder{path: dir})[name]; path != "" {
			return path
		}
	}
	for _, dir := range configured {
		if path := b.listing(folder{dir, true})[name]; path != "" {
			return path
		}
	}
	return ""
}

func (b *Bridge) inLibrary(name string) string {
	return b.ownFile(name, "library", b.options.Config.ModulePath)
}

func (b *Bridge) ownAction(name string) string {
	return b.ownFile(name, "action_plugins", b.options.Config.ActionPath)
}

// inCollections reports whether one of the collections has the module. It stops at the first collection that the native
// module itself belongs to.
func (b *Bridge) inCollections(name string, collections []string, native *modules.Definition) bool {
	for _, collection := range collections {
		if full := collection + "." + name; native.Name == full || slices.Contains(native.Aliases, full) {
			return false
		}
		for _, root := range slices.Concat(b.options.Config.CollectionsPath, b.foldersNamed("collections")) {
			for _, kind := range []string{"modules", "action"} {
				if _, err := os.Stat(collectionFile(root, collection, kind, name)); err == nil {
					return true
				}
			}
		}
	}
	return false
}

// collectionFile returns the path that a collection's plugin has below one of the collection paths.
func collectionFile(root, collection, kind, name string) string {
	root = strings.TrimSuffix(root, "/ansible_collections")
	return filepath.Join(root, "ansible_collections", strings.Replace(collection, ".", "/", 1), "plugins", kind, name+".py")
}

// Replaces reports whether the user has a module or action plugin that Ansible would run for this name instead of the
// module that native implements. It starts no Python.
func (b *Bridge) Replaces(native *modules.Definition, name string, collections []string) bool {
	short := strings.TrimPrefix(name, "ansible.legacy.")
	if strings.Contains(short, ".") {
		return false
	}
	return b.inLibrary(short) != "" || b.ownAction(short) != "" || short == name && b.inCollections(name, collections, native)
}
