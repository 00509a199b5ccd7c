package parser

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/value"
)

var (
	roleOptions = strings.Fields(`allow_duplicates defaults_from handlers_from name public role rolespec_validate tasks_from vars_from`)
	fileOptions = []string{FreeForm, "file"}
)

func checkOptions(task *Task, allowed ...string) error {
	for key := range task.Args.All() {
		if name := value.Str(key); !slices.Contains(allowed, name) {
			return syntaxError(cmp.Or(task.Args.PosOf(key), task.Pos), "invalid options for %s: %s", value.Str(task.Action), name).
				WithHint(diag.DidYouMean(name, allowed))
		}
	}
	if Target(task.Args) == nil && task.MoreArgs == nil {
		return syntaxError(task.Pos, "%s needs the name of what to load", value.Str(task.Action))
	}
	return nil
}

// Target returns the file or role that the arguments of an include name.
func Target(args *value.Map) any {
	for _, key := range []string{"file", "name", "role", FreeForm} {
		if v := args.Value(key); v != nil {
			return v
		}
	}
	return nil
}

// dynamicInclude prepares a task that loads other tasks while the play runs. Its keywords apply only to itself. The
// loaded tasks inherit the context around the include, its variables, and the keywords under apply.
func (r *reader) dynamicInclude(task *Task, builtin string, entry *value.Map, outer Context) error {
	options, kind := fileOptions, "TaskInclude"
	if builtin == IncludeRole {
		options, kind = roleOptions, "IncludeRole"
	}
	if err := checkOptions(task, extend(options, "apply")...); err != nil {
		return err
	}
	for key := range entry.All() {
		if name := value.Str(key); slices.Contains(taskKeywords, name) && !slices.Contains(includeKeywords, name) {
			return syntaxError(entry.PosOf(key), "'%s' is not a valid attribute for a %s", name, kind).
				WithHint("to give it to the included tasks, put it under apply")
		}
	}
	apply, ok := unmarked(task.Args.Value("apply")).(*value.Map)
	if !ok && task.Args.Value("apply") != nil {
		return syntaxError(task.Args.PosOf("apply"), "apply must be a dictionary of keywords")
	}
	if err := checkKeywords(apply, blockKeywords, "Block"); err != nil {
		return err
	}
	task.Args.Delete("apply")
	vars, err := r.variables(entry)
	if err != nil {
		return err
	}
	included, err := r.inherit(outer, apply, "block vars")
	prepareInclude(task, builtin, included, vars)
	return err
}

func prepareInclude(task *Task, builtin string, included Context, vars *value.Map) {
	if vars.Len() > 0 {
		included.Params = extend(included.Params, Vars{"include params", vars})
		task.Params = included.Params
	}
	task.Builtin, task.included = builtin, &included
}

// legacyInclude reads the old include keyword. That is an import if the file's name is known before the run, and
// otherwise a dynamic include.
func (r *reader) legacyInclude(task *Task, entry *value.Map, outer Context) (Node, error) {
	r.warn("legacy", task.Pos, "include was removed in Ansible 2.16; use import_tasks or include_tasks")
	own, err := r.variables(entry)
	if err != nil {
		return nil, err
	}
	vars, file := own.Clone(), task.Args.Value(FreeForm)
	if file == nil {
		file = task.Args.Value("file")
	}
	vars.Update(task.Args)
	vars.Delete(FreeForm)
	task.Args = value.NewMap(FreeForm, file)
	if name, isFixed := file.(string); isFixed && task.Loop == nil && !task.Handler && isFile(findTasks(r.play, &task.Context, name)) {
		task.Params = extend(task.Params, Vars{"include params", vars})
		return r.importTasks(task, entry)
	}
	prepareInclude(task, IncludeTasks, outer, vars)
	return task, checkOptions(task, FreeForm)
}

func (r *reader) checkImport(task *Task, entry *value.Map, options []string) error {
	if task.Loop != nil {
		return syntaxError(task.Loop.Items.Pos, "you cannot use loops on '%s' statements", value.Str(task.Action)).
			WithHint("use " + strings.Replace(builtinName(value.Str(task.Action)), "import", "include", 1))
	}
	for _, key := range taskOnlyKeywords {
		if entry.Has(key) {
			r.warn("ignored_keyword", entry.PosOf(key), "%s has no effect on an import; set it on the imported tasks", key)
		}
	}
	return checkOptions(task, options...)
}

func (r *reader) importTasks(task *Task, entry *value.Map) (Node, error) {
	if err := r.checkImport(task, entry, fileOptions); err != nil {
		return nil, err
	}
	name, err := r.text(Target(task.Args), &task.Context, task.Pos)
	if err != nil {
		return nil, err
	}
	nodes, err := r.taskFile(findTasks(r.play, &task.Context, name), task.Context, task.Pos)
	if task.Listen != nil {
		Walk(nodes, func(handler *Task) bool {
			handler.Listen = extend(handler.Listen, task.Listen...)
			return true
		})
	}
	return &Block{Body: nodes}, err
}

func (r *reader) taskFile(path string, c Context, from diag.Pos) ([]Node, error) {
	if !isFile(path) {
		return nil, missing(from, "Could not find or access '%s' on the Ansible Controller.", path)
	}
	leave, err := r.enter(path, from)
	if err != nil {
		return nil, err
	}
	defer leave()
	document, err := r.options.Files.Load(path)
	if err != nil {
		return nil, err
	}
	c.Files, c.Via = extend(c.Files, path), extend(c.Via, from)
	return r.tasks(document, c, diag.Pos{File: path, Line: 1})
}

// findTasks looks for a task file beside the files that led here, then in the role, then beside the playbook. If it
// finds none, it returns the last of those paths.
func findTasks(play *Play, c *Context, name string) string {
	var dirs []string
	for _, file := range slices.Backward(c.Files[1:]) {
		dirs = append(dirs, filepath.Dir(file))
	}
	if role := c.Role(); role != nil {
		inRole := slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return !strings.HasPrefix(dir, role.Dir+"/") })
		dirs = slices.Concat(inRole, []string{role.Dir + "/tasks", role.Dir}, dirs, []string{play.Dir + "/tasks"})
	}
	name = strings.TrimSpace(name)
	for _, dir := range slices.Compact(dirs) {
		if path := below(dir, name); isFile(path) {
			return path
		}
	}
	return below(play.Dir, name)
}

// Inclusion is what an include task loaded.
type Inclusion struct {
	// Name is the file's path or the role's name.
	Name  string
	Nodes []Node
	Additions
}

// Include loads what an include task names. args are its rendered arguments, and loopVars its loop's variables.
func (p *Parser) Include(play *Play, task *Task, args, loopVars *value.Map) (*Inclusion, error) {
	c := *task.included
	c.Included = true
	if len(c.Via) >= maxNesting {
		return nil, syntaxError(task.Pos, "includes are nested more than %d deep", maxNesting).
			WithHint("a file or role that includes itself needs a condition that ends the recursion")
	}
	if loopVars.Len() > 0 {
		c.Params = extend(c.Params, Vars{"include loop", loopVars})
	}
	inclusion := &Inclusion{Name: value.Str(Target(args))}
	r := &reader{Parser: p, play: play, added: &inclusion.Additions}
	var err error
	if task.Builtin == IncludeRole {
		inclusion.Nodes, err = r.roleByOptions(args, loopVars, task, c, false)
	} else {
		inclusion.Name = findTasks(play, &c, inclusion.Name)
		if err := p.checkTaskList(inclusion.Name); err != nil {
			return nil, err
		}
		inclusion.Nodes, err = r.taskFile(inclusion.Name, c, task.Pos)
	}
	return inclusion, err
}

// checkTaskList returns an error if an included file does not hold a list. Unlike a mistake inside a task, this error
// fails only the hosts that include the file.
func (p *Parser) checkTaskList(path string) error {
	if !isFile(path) {
		return nil
	}
	// An unreadable file is reported later, when its tasks are read.
	document, _ := p.options.Files.Load(path)
	if _, isList := unmarked(document).([]any); !isList && unmarked(document) != nil {
		return diag.Errorf(diag.General, diag.Pos{File: path, Line: 1}, "included task files must contain a list of tasks").
			WithHint(`start each task with "- "`)
	}
	return nil
}
