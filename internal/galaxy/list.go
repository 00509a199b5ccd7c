package galaxy

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/python/yamldump"
	"goplay/internal/value"
)

// ListRoles prints the roles in the folders of paths, or only the first that has the given name.
func ListRoles(paths []string, name string, out Output) error {
	line := func(root, name string) string {
		version, _ := installedRoleVersion(filepath.Join(root, name))
		return fmt.Sprintf("- %s, %s", name, cmp.Or(version, "(unknown version)"))
	}
	if !slices.ContainsFunc(paths, isFolder) {
		return noFolder("roles", paths)
	}
	var missing []string
	for i, root := range paths {
		switch {
		case slices.Contains(paths[:i], root):
		case !isFolder(root):
			missing = append(missing, root)
		case name == "":
			entries, err := os.ReadDir(root)
			if err != nil {
				return err
			}
			out.Say("# " + root)
			for _, entry := range entries {
				if hasRoleMeta(filepath.Join(root, entry.Name())) {
					out.Say(line(root, entry.Name()))
				}
			}
		case isFolder(filepath.Join(root, name)):
			out.Say("# " + root)
			out.Say(line(root, name))
			return nil
		}
	}
	if name != "" {
		out.Warn(diag.Warning{Msg: "the role " + name + " is not installed"})
	}
	for _, root := range missing {
		out.Warn(diag.Warning{Msg: "the roles path names " + root + ", which is not a folder"})
	}
	return nil
}

func noFolder(kind string, paths []string) error {
	return diag.Errorf(diag.Usage, diag.Pos{}, "no folder of the %s path exists: %s", kind, strings.Join(paths, ", ")).
		WithHint("name one with --" + kind + "-path")
}

// ListCollections prints the collections in the folders of paths, or those with the given name. The format is human, json or yaml.
func ListCollections(paths []string, name, format string, out Output) error {
	if name != "" && !collectionName().MatchString(name) {
		return errorf("%q is not the name of a collection", name).WithHint("a name has the form NAMESPACE.NAME")
	}
	if !slices.ContainsFunc(paths, isFolder) {
		return noFolder("collections", paths)
	}
	found := slices.DeleteFunc(findInstalled(paths), func(c installedCollection) bool { return name != "" && c.name != name })
	slices.SortStableFunc(found, func(a, b installedCollection) int { return strings.Compare(a.root, b.root) })
	byRoot := value.NewMap()
	for _, c := range found {
		if c.problem != nil {
			out.Warn(c.warning())
		}
		if !byRoot.Has(c.root) {
			byRoot.Set(c.root, value.NewMap())
		}
		byRoot.Value(c.root).(*value.Map).Set(c.name, value.NewMap("version", c.version))
	}
	switch format {
	case "json":
		out.Say(value.JSON(byRoot, value.JSONOptions{ASCII: true}))
	case "yaml":
		text, err := yamldump.Dump(byRoot, yamldump.Options{SortKeys: true})
		if err != nil {
			return err
		}
		out.Say(strings.TrimSuffix(text, "\n"))
	default:
		printTables(found, out)
	}
	return nil
}

// printTables prints a table for each root. All have the same widths.
func printTables(found []installedCollection, out Output) {
	nameWidth, versionWidth := len("Collection"), len("Version")
	for _, c := range found {
		nameWidth, versionWidth = max(nameWidth, len(c.name)), max(versionWidth, len(c.version))
	}
	row := func(name, version string) { out.Say(fmt.Sprintf("%-*s %-*s", nameWidth, name, versionWidth, version)) }
	for i, c := range found {
		if i == 0 || c.root != found[i-1].root {
			out.Say("\n# " + c.root)
			row("Collection", "Version")
			row(strings.Repeat("-", nameWidth), strings.Repeat("-", versionWidth))
		}
		row(c.name, c.version)
	}
}
