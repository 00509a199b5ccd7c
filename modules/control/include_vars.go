package control

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/internal/python/pyre"
	"goplay/internal/value"
	"goplay/modules"
)

var includeVarsDefinition = modules.Definition{
	Name:            "ansible.builtin.include_vars",
	Traits:          event.LoadsVariables,
	Summary:         "Loads variables from a file, or from every file of a folder.",
	FreeForm:        "file",
	SetsVariables:   true,
	Inert:           true,
	LeavesHostAlone: true,
	New:             func() modules.Module { return new(includeVars) },
}

type includeVars struct {
	File                    string   `arg:"file" alias:"_raw_params" excludes:"dir,depth,files_matching,ignore_files,extensions,ignore_unknown_extensions" doc:"YAML or JSON file, looked for below vars/ first."`
	Dir                     string   `arg:"dir" doc:"Folder whose files are loaded in order of name, later ones winning."`
	Name                    string   `arg:"name" doc:"Put all that is loaded in one variable of this name."`
	Depth                   int      `arg:"depth" doc:"How many levels of dir to read; 0 is all."`
	FilesMatching           string   `arg:"files_matching" doc:"Read only the files whose name this regular expression is found in."`
	IgnoreFiles             any      `arg:"ignore_files" doc:"Regular expressions for the ends of the names of files to leave out."`
	Extensions              []string `arg:"extensions" default:"json,yaml,yml" doc:"Extensions that the files of dir may have."`
	IgnoreUnknownExtensions bool     `arg:"ignore_unknown_extensions" doc:"Leave out files with other extensions instead of failing."`
	HashBehaviour           string   `arg:"hash_behaviour" choices:"replace,merge" doc:"With merge, dicts are merged into those already defined."`
}

func (m *includeVars) Plan(_ context.Context, task *modules.Task) (modules.Plan, error) {
	vars, files, err := m.load(task)
	vaulted := slices.ContainsFunc(vars.Keys(), func(name any) bool {
		_, marks := value.Unmark(vars.Value(name))
		return marks&value.Secret != 0
	})
	if m.Name != "" {
		vars = value.NewMap(m.Name, vars)
	}
	if err == nil && m.HashBehaviour == "merge" {
		err = mergeWithDefined(task, vars)
	}
	result := modules.Result{Facts: vars, Secret: vaulted}
	result.Set("ansible_included_var_files", value.List(files))
	if err != nil {
		result.Set("message", err.Error())
		return modules.Plan{Result: result}, err
	}
	return inRun(result, func(*modules.Result) error {
		task.State.IncludeVars(vars)
		return nil
	}), nil
}

// load returns the variables and their files. With an error it returns no variables, and the files read until then.
func (m *includeVars) load(task *modules.Task) (vars *value.Map, read []string, err error) {
	var files []string
	switch {
	case m.Dir != "":
		files, err = m.filesOfDir(task)
	case m.File == "":
		err = diag.Errorf(diag.General, diag.Pos{}, "Could not find file on the Ansible Controller.").WithHint("include_vars needs a file or a dir")
	default:
		var file string
		if file, err = task.Files.Find("vars", strings.TrimRight(m.File, "\n")); err == nil {
			files = []string{file}
		}
	}
	if err != nil {
		return value.NewMap(), files, err
	}
	vars = value.NewMap()
	for i, file := range files {
		loaded, err := task.Files.LoadVars(file)
		if err != nil {
			return value.NewMap(), files[:i], err
		}
		vars.Update(loaded)
	}
	return vars, files, nil
}

func mergeWithDefined(task *modules.Task, vars *value.Map) error {
	for _, key := range vars.Keys() {
		if inner, _ := value.Unmark(vars.Value(key)); value.TypeName(inner) != "dict" {
			continue
		}
		old, _, err := task.Templates.Var(value.Str(key))
		if err != nil {
			return err
		}
		vars.Set(key, mergeDicts(old, vars.Value(key)))
	}
	return nil
}

// mergeDicts returns the stored value newer, over the plain value older at each depth where both are dicts.
func mergeDicts(older, newer any) any {
	inner, marks := value.Unmark(newer)
	base, wasDict := older.(*value.Map)
	additions, isDict := inner.(*value.Map)
	if !wasDict || !isDict {
		return newer
	}
	merged := base.Clone()
	for key, v := range additions.All() {
		merged.SetAt(key, mergeDicts(base.Value(key), v), additions.PosOf(key))
	}
	return value.Mark(merged, marks)
}

// root places dir below the role's vars/, or outside a role beside the file that holds the task.
func (m *includeVars) root(task *modules.Task) string {
	role := task.Files.RoleDir()
	first, _, _ := strings.Cut(m.Dir, "/")
	switch {
	case filepath.IsAbs(m.Dir):
		return m.Dir
	case role == "":
		return filepath.Join(filepath.Dir(task.Pos.File), m.Dir)
	case first != "vars":
		return filepath.Join(role, "vars", m.Dir)
	}
	if _, err := os.Stat(filepath.Join(role, m.Dir)); err == nil {
		return filepath.Join(role, m.Dir)
	}
	return m.Dir
}

func (m *includeVars) filesOfDir(task *modules.Task) ([]string, error) {
	root, err := filepath.Abs(m.root(task))
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(root)
	if err != nil {
		return nil, fmt.Errorf("%s directory does not exist", root)
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a directory", root)
	}
	all, err := m.walk(root, []os.FileInfo{info})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(all, func(a, b string) int { return strings.Compare(filepath.Dir(a), filepath.Dir(b)) })
	var files []string
	for _, file := range all {
		if role := task.Files.RoleDir(); role != "" && file == filepath.Join(role, "vars", "main.yml") {
			continue
		}
		if wanted, err := m.wants(file); err != nil {
			return files, err
		} else if wanted {
			files = append(files, file)
		}
	}
	return files, nil
}

// walk lists the files below dir, following links except those back to one of its ancestors.
func (m *includeVars) walk(dir string, ancestors []os.FileInfo) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		if err != nil || !info.IsDir() {
			files = append(files, path)
			continue
		}
		if len(ancestors) == m.Depth || slices.ContainsFunc(ancestors, func(a os.FileInfo) bool { return os.SameFile(a, info) }) {
			continue
		}
		below, err := m.walk(path, append(slices.Clip(ancestors), info))
		if err != nil {
			return nil, err
		}
		files = append(files, below...)
	}
	return files, nil
}

func (m *includeVars) wants(file string) (bool, error) {
	name := filepath.Base(file)
	if found, err := search(m.FilesMatching, name); !found {
		return false, err
	}
	ignored, isList := value.Items(m.IgnoreFiles)
	if !isList && m.IgnoreFiles != nil {
		ignored = value.List(strings.Fields(value.Str(m.IgnoreFiles)))
	}
	for _, pattern := range ignored {
		if found, err := search(value.Str(pattern)+"$", name); found || err != nil {
			return false, err
		}
	}
	extension := strings.TrimPrefix(filepath.Ext(strings.TrimLeft(name, ".")), ".")
	known := slices.Contains(m.Extensions, extension)
	if !known && !m.IgnoreUnknownExtensions {
		return false, fmt.Errorf("'%s' does not have a valid extension: %s", file, strings.Join(m.Extensions, ", "))
	}
	return known, nil
}

func search(pattern, text string) (bool, error) {
	re, err := pyre.Compile(pattern, 0)
	if err != nil {
		return false, fmt.Errorf("invalid regular expression %q: %w", pattern, err)
	}
	match, err := re.Search(text)
	return match != nil, err
}
