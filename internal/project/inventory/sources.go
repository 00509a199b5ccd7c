package inventory

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/project/config"
	"goplay/internal/project/loader"
	"goplay/internal/python/pyre"
	"goplay/internal/value"
)

var (
	ignoredEndings = []string{".pyc", ".pyo", ".swp", ".bak", "~", ".rpm", ".md", ".txt", ".rst", ".orig", ".cfg", ".retry"}
	ignoredNames   = []string{"host_vars", "group_vars", "vars_plugins"}
)

func read(options *Options) (*graph, error) {
	g := newGraph(options)
	anyParsed := false
	for _, source := range options.Sources {
		if isDir(source) {
			g.files.dirs = withLast(g.files.dirs, source)
		} else if !isHostList(source) {
			g.files.dirs = withLast(g.files.dirs, filepath.Dir(source))
		}
		parsed, err := g.readSource(source, nil)
		if err != nil {
			return nil, err
		}
		anyParsed = anyParsed || parsed
	}
	g.origin = origin{}
	switch {
	case anyParsed:
		g.reconcile()
	case g.Config.UnparsedIsFailed:
		return nil, errors.New("no inventory was parsed, and the setting unparsed_is_failed makes that an error")
	case g.Config.UnparsedWarning:
		g.warn("no-inventory", diag.Pos{}, "No inventory was parsed, only implicit localhost is available")
	}
	return g, g.runAtInventoryStage()
}

func isHostList(source string) bool { return strings.Contains(source, ",") && !exists(source) }

// readSource reports whether it could read source, or anything in it. open lists the folders that enclose it.
func (g *graph) readSource(source string, open []fs.FileInfo) (parsed bool, err error) {
	info, failure := os.Stat(source)
	switch {
	case failure != nil && isHostList(source) && open == nil:
		failure = g.readHostList(source)
	case failure != nil && source == config.DefaultInventory:
		return false, nil
	case failure != nil:
		failure = errors.Unwrap(failure)
	case !info.IsDir():
		failure = g.readFile(source, info)
	case slices.ContainsFunc(open, func(outer fs.FileInfo) bool { return os.SameFile(outer, info) }):
		failure = errors.New("this link leads back to a folder that holds it")
	default:
		if parsed, err = g.readFolder(source, append(open, info)); parsed || err != nil {
			return parsed, err
		}
		failure = errors.New("the folder holds no inventory that could be read")
	}
	if failure == nil {
		return true, nil
	}
	return false, g.unparsed(source, failure)
}

// unparsed warns of a source that failed, or returns the error that ends the run.
func (g *graph) unparsed(source string, failure error) error {
	placed := diag.At(diag.Pos{}, failure)
	if placed.Kind == diag.Unsupported {
		return placed
	}
	if placed.Pos == (diag.Pos{File: source}) {
		placed.Pos = diag.Pos{}
	}
	placed.Kind, placed.Msg = diag.General, fmt.Sprintf("Unable to parse %s as an inventory source: %s", source, placed.Msg)
	if g.Config.AnyUnparsedIsFailed {
		return placed
	}
	g.Warn(diag.Warning{Name: "inventory_unparsed", Pos: placed.Pos, Msg: placed.Msg, Hint: placed.Hint})
	return nil
}

func (g *graph) readFolder(dir string, open []fs.FileInfo) (anyParsed bool, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return false, err
	}
	for _, entry := range entries {
		if skip, err := g.ignores(entry.Name()); err != nil {
			return false, err
		} else if skip {
			continue
		}
		parsed, err := g.readSource(filepath.Join(dir, entry.Name()), open)
		if err != nil {
			return false, err
		}
		anyParsed = anyParsed || parsed
	}
	return anyParsed, nil
}

func (g *graph) ignores(name string) (bool, error) {
	endings := g.Config.InventoryIgnoreExts
	if endings == nil {
		endings = ignoredEndings
	}
	if name[0] == '.' || slices.Contains(ignoredNames, name) ||
		slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) }) {
		return true, nil
	}
	for _, pattern := range g.Config.InventoryIgnorePatterns {
		re, err := pyre.Compile(pattern, 0)
		if err != nil {
			return false, diag.Errorf(diag.Usage, diag.Pos{}, "inventory_ignore_patterns holds %q: %w", pattern, err)
		}
		if match, err := re.Search(name); match != nil || err != nil {
			return true, err
		}
	}
	return false, nil
}

// readFile tries the formats in Ansible's order. If all fail, it returns the error of the format that the file resembles.
func (g *graph) readFile(path string, info fs.FileInfo) error {
	g.origin = origin{file: path, dir: filepath.Dir(path)}
	var scriptErr error
	if info.Mode().IsRegular() && info.Mode()&0o111 != 0 && g.enabled("script") {
		// Some file systems make every file executable.
		if scriptErr = g.readScript(path); !errors.Is(scriptErr, errNotStarted) {
			return scriptErr
		}
	}
	data, vaulted, err := g.Loader.Read(path)
	if err != nil {
		return err
	}
	var marks value.Marks
	if vaulted {
		marks = value.Secret
	}
	err = g.readText(data, path, marks)
	switch isScript := bytes.HasPrefix(data, []byte("#!")); {
	case err != nil && isScript && scriptErr != nil:
		return diag.At(diag.Pos{}, scriptErr).WithHint("check that the program on its first line exists, and that the line does not end in CRLF")
	case err != nil && isScript:
		return diag.At(diag.Pos{}, err).WithHint("if this is a script, make it executable: chmod +x " + path)
	}
	return err
}

func (g *graph) readText(data []byte, path string, marks value.Marks) error {
	extension := filepath.Ext(path)
	if extension == ".toml" {
		if _, err := g.firstEnabled("toml"); err != nil {
			return err
		}
		return g.readTOML(string(data), path, marks)
	}
	if !slices.Contains(loader.Extensions, extension) && (extension != ".config" || !g.enabled("constructed")) {
		err := g.readINI(string(data), path, marks)
		if errors.Is(err, errLooksLikeYAML) {
			return diag.At(diag.Pos{}, err).WithHint("the name of a YAML inventory must end in .yml, .yaml or .json, or have no extension")
		}
		return err
	}
	document, yamlErr := g.Loader.Parse(data, path)
	if groups, ok := document.(*value.Map); ok && groups.Len() > 0 {
		return g.readTree(groups, path, marks)
	} else if ok {
		return errors.New("the file holds no groups")
	}
	iniErr := g.readINI(string(data), path, marks)
	switch {
	case iniErr == nil || extension == "" && !errors.Is(iniErr, errLooksLikeYAML):
		return iniErr
	case yamlErr != nil:
		return yamlErr
	}
	return fmt.Errorf("a YAML inventory must be a dictionary of groups, not a %s", value.TypeName(document))
}

// readTree reads a YAML inventory, or the settings of the plugin that it names.
func (g *graph) readTree(tree *value.Map, path string, marks value.Marks) error {
	plugin, ok := value.Text(tree.Value("plugin"))
	readers := []string{"yaml"}
	if ok {
		readers = []string{"auto", shortPlugin(plugin), plugin[strings.LastIndexByte(plugin, '.')+1:]}
	}
	switch _, err := g.firstEnabled(slices.Compact(readers)...); {
	case err != nil:
		return err
	case !ok:
		return g.readYAML(tree, marks)
	case !slices.Contains([]string{".yml", ".yaml", ".config"}, filepath.Ext(path)):
		return errors.New("the name of a plugin's settings file must end in .yml or .yaml")
	case shortPlugin(plugin) == "constructed":
		g.plugins = pluginVars{}
		return g.readConstructed(tree)
	}
	return g.readPlugin(plugin, path)
}
