package parser

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/value"
)

// roleUse is one mention of a role: in a list of roles or dependencies, or by an import or include.
type roleUse struct {
	name string
	pos  diag.Pos
	// near is one more folder to search: the folder that holds the role that depends on this one.
	near          string
	given, params *value.Map
	// from maps "tasks", "handlers", "vars" and "defaults" to a file other than main.
	from map[string]string
	// identity holds the values that, together with the role's folder, distinguish this use from another.
	identity                         []any
	public, repeat, validate, byTask bool
}

// listedRoles reads a play's roles or a role's dependencies.
func (r *reader) listedRoles(holder *value.Map, key string, outer Context, near string) ([]Node, error) {
	if _, ok := unmarked(holder.Value(key)).([]any); !ok && value.Truth(unmarked(holder.Value(key))) {
		return nil, syntaxError(holder.PosOf(key), "%s must be a list", key)
	}
	var nodes []Node
	for _, item := range settings(holder, key) {
		entry, ok := unmarked(item.Value).(*value.Map)
		if !ok {
			entry = value.NewMap()
			entry.SetAt("role", item.Value, item.Pos)
		}
		use, c, err := r.roleEntry(entry, outer)
		if r.leavesGap(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		use.near, c.Vaulted = near, c.Vaulted || isSecret(item.Value)
		role, more, err := r.role(use, c)
		if r.leavesGap(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		if near == "" {
			r.added.Roles = append(r.added.Roles, role)
		} else {
			parent := outer.Role()
			parent.Dependencies = append(append(parent.Dependencies, role.Dependencies...), role)
		}
		nodes = append(nodes, more...)
	}
	return nodes, nil
}

// roleEntry splits an entry of a role list into keywords and parameters. Every key that is not a keyword is a
// parameter.
func (r *reader) roleEntry(entry *value.Map, outer Context) (use roleUse, c Context, err error) {
	name := cmp.Or(setting(entry, "role"), setting(entry, "name"), setting(entry, "src"))
	if name == nil {
		return use, c, diag.Errorf(diag.General, entry.Pos(), "role definitions must contain a role name")
	}
	use = roleUse{pos: name.Pos, params: value.NewMap(), public: !r.options.PrivateRoleVars, validate: true}
	keywords := value.NewMap()
	for key, v := range entry.All() {
		if slices.Contains(roleKeywords, value.Str(key)) {
			keywords.SetAt(key, v, entry.PosOf(key))
		} else if key != "role" {
			use.params.SetAt(key, v, entry.PosOf(key))
		}
	}
	if use.given, err = r.variables(keywords); err != nil {
		return use, c, err
	}
	if c, err = r.inherit(outer, keywords, ""); err != nil {
		return use, c, err
	}
	use.identity = []any{use.params, use.given, asList(keywords.Value("when")), asList(keywords.Value("tags"))}
	use.name, err = r.text(name.Value, &c, use.pos)
	return use, c, err
}

func (r *reader) importRole(task *Task, entry *value.Map) (Node, error) {
	if err := r.checkImport(task, entry, roleOptions); err != nil {
		return nil, err
	}
	options := value.NewMap()
	for key, v := range task.Args.All() {
		text, err := r.text(v, &task.Context, task.Args.PosOf(key))
		if err != nil {
			return nil, err
		}
		options.Set(key, text)
	}
	nodes, err := r.roleByOptions(options, nil, task, task.Context, true)
	return &Block{Body: nodes}, err
}

// roleByOptions loads the role that the rendered options of import_role or include_role describe.
func (r *reader) roleByOptions(options, loopVars *value.Map, task *Task, c Context, static bool) ([]Node, error) {
	if c.Handler {
		return nil, syntaxError(task.Pos, "using '%s' as a handler is not supported", value.Str(task.Action))
	}
	flag := func(name string, usual bool) bool {
		if b, ok := value.ParseBool(options.Value(name)); ok {
			return b
		}
		return usual
	}
	use := roleUse{
		name: value.Str(Target(options)), pos: task.Pos, from: map[string]string{}, identity: []any{"by task"},
		public: flag("public", static && !r.options.PrivateRoleVars || r.options.PublicIncludes), repeat: flag("allow_duplicates", true),
		validate: flag("rolespec_validate", true), byTask: true,
	}
	for _, part := range []string{"tasks", "handlers", "vars", "defaults"} {
		if file := options.Value(part + "_from"); file != nil {
			use.from[part] = value.Str(file)
			use.identity = append(use.identity, part, file)
		}
	}
	if last := len(task.Vars) - 1; last >= 0 && task.Vars[last].Kind == "task vars" {
		use.identity = append(use.identity, task.Vars[last].Map)
	}
	if loopVars.Len() > 0 {
		use.identity = append(use.identity, loopVars)
	}
	if parent := c.Role(); parent != nil {
		use.near = filepath.Dir(parent.Dir)
	}
	outer := r.handlerFiles
	r.handlerFiles = nil
	role, nodes, err := r.role(use, c)
	r.added.Handlers, r.handlerFiles = append(r.added.Handlers, r.handlerFiles...), outer
	if err == nil {
		r.added.Roles = append(r.added.Roles, role)
	}
	return nodes, err
}

// role loads one use of a role. The nodes are its dependencies' tasks, then its own.
func (r *reader) role(use roleUse, c Context) (*Role, []Node, error) {
	role, err := r.findRole(use, c.Collections)
	if err != nil {
		return nil, nil, err
	}
	leave, err := r.enter(strings.TrimSpace(role.Dir+" "+use.from["tasks"]), use.pos)
	if err != nil {
		return nil, nil, err
	}
	defer leave()
	r.addHome(role.Dir)
	meta, err := r.roleFiles(role, use)
	if err != nil {
		return nil, nil, err
	}
	repeat, _ := value.ParseBool(meta.Value("allow_duplicates"))
	if use.byTask {
		repeat = use.repeat
	}
	role.Key, role.ByTask = role.Name+role.Dir+value.Repr(use.identity), use.byTask
	role.AllowDuplicates, role.Public, role.Given, role.Params = repeat, use.public, use.given, use.params

	c.RoleChain, c.Collections = extend(c.RoleChain, role), nil
	for _, collection := range append([]any{cmp.Or(role.Collection, c.home)}, asList(meta.Value("collections"))...) {
		if collection != "" {
			c.Collections = append(c.Collections, value.Str(collection))
		}
	}
	nodes, err := r.listedRoles(meta, "dependencies", c, filepath.Dir(role.Dir))
	if err != nil {
		return nil, nil, err
	}
	body, err := r.roleTasks(role, use, meta, c)
	return role, append(nodes, &Block{Body: body, Role: role}), err
}

// roleFiles reads the role's defaults and variables, and returns its meta/main.yml.
func (r *reader) roleFiles(role *Role, use roleUse) (meta *value.Map, err error) {
	if role.Defaults, err = r.roleVars(role, "defaults", use); err != nil {
		return nil, err
	}
	if role.Variables, err = r.roleVars(role, "vars", use); err != nil {
		return nil, err
	}
	if path := roleFile(role, "meta", "main"); path != "" {
		return r.options.Files.LoadVars(path)
	}
	return value.NewMap(), nil
}

func (r *reader) roleVars(role *Role, part string, use roleUse) (*value.Map, error) {
	if path := roleFile(role, part, "main"); path != "" && use.from[part] == "" {
		// Here a file wins over a folder of the same name. In group_vars the folder wins.
		return r.options.Files.LoadVars(path)
	}
	paths, err := r.options.Files.FindVars(filepath.Join(role.Dir, part), cmp.Or(use.from[part], "main"))
	switch {
	case err != nil:
		return nil, err
	case len(paths) == 0 && use.from[part] != "":
		return nil, missingPart(role, part, use)
	case len(paths) == 1:
		return r.options.Files.LoadVars(paths[0])
	}
	all := value.NewMap()
	for _, path := range paths {
		vars, err := r.options.Files.LoadVars(path)
		if err != nil {
			return nil, err
		}
		if r.options.MergeHashes {
			vars, _ = value.Merge(all, vars).(*value.Map)
		}
		all.Update(vars)
	}
	return all, nil
}

func (r *reader) roleTasks(role *Role, use roleUse, meta *value.Map, c Context) ([]Node, error) {
	for _, part := range []string{"tasks", "handlers"} {
		if use.from[part] != "" && roleFile(role, part, use.from[part]) == "" {
			return nil, missingPart(role, part, use)
		}
	}
	if path := roleFile(role, "handlers", cmp.Or(use.from["handlers"], "main")); path != "" {
		document, err := r.options.Files.Load(path)
		if err != nil {
			return nil, err
		}
		inFile := c
		inFile.Files = extend(c.Files, path)
		if err := r.handlers(document, inFile, diag.Pos{File: path, Line: 1}); err != nil {
			return nil, err
		}
	}
	validation, err := r.roleValidation(role, use, meta, c)
	path := roleFile(role, "tasks", cmp.Or(use.from["tasks"], "main"))
	if err != nil || path == "" {
		return validation, err
	}
	nodes, err := r.taskFile(path, c, use.pos)
	return append(validation, nodes...), err
}

func missingPart(role *Role, part string, use roleUse) error {
	return syntaxError(use.pos, "could not find specified file in role %s: %s/%s", role.Name, part, use.from[part])
}

// roleFile returns the path of a role's YAML file, whose extension may be left out, or "".
func roleFile(role *Role, part, name string) string {
	for _, extension := range []string{".yml", ".yaml", ".json", ""} {
		if path := filepath.Join(role.Dir, part, name+extension); isFile(path) {
			return path
		}
	}
	return ""
}
