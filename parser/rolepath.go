package parser

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"goplay/internal/diag"
)

// findRole looks for a role in collections, then in Ansible's folders for roles, then takes its name as a path.
func (r *reader) findRole(use roleUse, collections []string) (*Role, error) {
	names := []string{use.name}
	for _, collection := range collections {
		names = append(names, collection+"."+use.name)
	}
	for _, name := range names {
		if collection, dir := r.inCollection(name, r.play.Dir, "roles", ""); dir != "" {
			return &Role{Name: name, Collection: collection, Dir: dir}, nil
		}
	}
	name := strings.TrimPrefix(use.name, "ansible.legacy.")
	searched := slices.Concat([]string{filepath.Join(r.play.Dir, "roles")}, r.options.RolesPath)
	if use.near != "" && !slices.Contains(searched, use.near) {
		searched = append(searched, use.near)
	}
	searched = append(searched, r.play.Dir)
	for _, dir := range searched {
		if path := below(dir, name); name != "" && isDir(path) {
			return &Role{Name: name, Dir: path}, nil
		}
	}
	if path, err := filepath.Abs(name); err == nil && name != "" && isDir(path) {
		return &Role{Name: filepath.Base(path), Dir: path}, nil
	}
	return nil, missing(use.pos, "the role '%s' was not found in %s", use.name, strings.Join(searched, ":")).
		WithHint(r.missingRoleHint(name, searched))
}

func (r *reader) missingRoleHint(name string, searched []string) string {
	for _, file := range []string{"requirements.yml", "roles/requirements.yml", "collections/requirements.yml", "galaxy.yml", "requirements.yaml"} {
		path := filepath.Join(r.play.Dir, file)
		if data, err := os.ReadFile(path); err == nil && strings.Contains(string(data), collectionOf(name)) {
			return "install it with: goplay galaxy install -r " + path
		}
	}
	switch dots := strings.Count(name, "."); {
	case strings.Contains(name, "/"):
	case dots == 1:
		return "if it comes from Galaxy, install it with: goplay galaxy role install " + name
	case dots > 1:
		return "install its collection with: goplay galaxy collection install " + collectionOf(name)
	}
	var present []string
	for _, dir := range searched {
		entries, _ := os.ReadDir(dir) // a folder that cannot be read suggests nothing
		for _, entry := range entries {
			present = append(present, entry.Name())
		}
	}
	return diag.DidYouMean(name, present)
}

// collectionOf returns the first two parts of a dotted name.
func collectionOf(name string) string {
	parts := strings.SplitN(name, ".", 3)
	return strings.Join(parts[:min(2, len(parts))], ".")
}

// inCollection finds the role or playbook that a name such as acme.web.nginx stands for.
func (p *Parser) inCollection(name, playbookDir, kind string, extensions ...string) (collection, path string) {
	parts := strings.Split(name, ".")
	if len(parts) < 3 || strings.Contains(name, "/") {
		return "", ""
	}
	for _, root := range p.collectionRoots(playbookDir) {
		for _, extension := range extensions {
			path := filepath.Join(root, parts[0], parts[1], kind, filepath.Join(parts[2:]...)+extension)
			if _, err := os.Stat(path); err == nil {
				return collectionOf(name), path
			}
		}
	}
	return "", ""
}

// collectionRoots lists the folders that hold the namespaces of collections.
func (p *Parser) collectionRoots(playbookDir string) []string {
	roots := append([]string{filepath.Join(playbookDir, "collections")}, p.options.CollectionsPath...)
	for i, root := range roots {
		if filepath.Base(root) != "ansible_collections" {
			roots[i] = filepath.Join(root, "ansible_collections")
		}
	}
	return roots
}

// collectionAround returns the name of the installed collection that a file is in, or "".
func (p *Parser) collectionAround(path, playbookDir string) string {
	_, within, _ := strings.Cut(path, "/ansible_collections/")
	parts := strings.Split(within, "/")
	file, err := os.Stat(path)
	if len(parts) < 3 || err != nil {
		return ""
	}
	for _, root := range p.collectionRoots(playbookDir) {
		if installed, err := os.Stat(filepath.Join(root, within)); err == nil && os.SameFile(file, installed) {
			return parts[0] + "." + parts[1]
		}
	}
	return ""
}
