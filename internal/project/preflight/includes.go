package preflight

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/parser"
)

// request is something that an include may load for a cohort.
type request struct {
	cohort
	args *value.Map
	// guessed is set if it only fits a name that is not known, and computed if the name is not written out.
	guessed, computed, secret bool
}

func (s *survey) include(task *parser.Task) {
	var requests []request
	positions := map[string]int{}
	for _, c := range s.calls {
		split(s, &task.Context, c, mostValues, func(p Probe) map[string]text { return includeOptions(p, task) }, func(c cohort, options map[string]text) {
			for _, r := range s.requests(task, c, options) {
				key := fmt.Sprintf("%s %p %t %t", value.Repr(r.args), r.item, r.certain, r.guessed)
				if i, known := positions[key]; known {
					requests[i].hosts = append(requests[i].hosts, r.hosts...)
				} else {
					r.hosts = slices.Clip(r.hosts)
					positions[key], requests = len(requests), append(requests, r)
				}
			}
		})
	}
	for _, r := range requests {
		s.load(task, r)
	}
}

// includeOptions evaluates the options of an include. What it loads is under the key "name".
func includeOptions(p Probe, task *parser.Task) map[string]text {
	options := map[string]text{"name": evaluateText(p, parser.Target(task.Args))}
	if task.MoreArgs != nil {
		options["name"] = text{pattern: "*", computed: true}
	}
	for _, option := range strings.Fields("tasks_from vars_from defaults_from handlers_from public rolespec_validate") {
		if stored := task.Args.Value(option); stored != nil {
			if name := evaluateText(p, stored); name.text != "" || !name.known {
				options[option] = name
			}
		}
	}
	return options
}

func (s *survey) requests(task *parser.Task, c cohort, options map[string]text) (requests []request) {
	r := request{cohort: c, args: value.NewMap()}
	for _, option := range slices.Sorted(maps.Keys(options)) {
		switch name := options[option]; {
		case name.known:
			r.args.Set(option, name.text)
			r.computed, r.secret = r.computed || name.computed, r.secret || name.secret
		case option == "public":
			r.args.Set(option, true)
		case option == "rolespec_validate":
			r.args.Set(option, false)
		case option != "name" && option != "tasks_from":
			s.unread(task.Pos, option+" is computed")
			s.noteUnreadTasks()
		}
	}
	guess := func(option, name string) {
		args := r.args.Clone()
		args.Set(option, name)
		requests = append(requests, request{cohort: cohort{hosts: c.hosts, item: c.item}, args: args, guessed: true})
	}
	switch name, from := options["name"], options["tasks_from"]; {
	case !name.known && task.Builtin == parser.IncludeRole:
		roles := s.rolesFitting(name.pattern)
		if roles == nil || from.pattern != "" {
			s.unread(task.Pos, "the role's name is computed")
			s.noteUnreadTasks()
			break
		}
		for _, role := range roles {
			guess("name", role)
		}
	case !name.known:
		paths, complete := s.guess(want{folder: "tasks", dirs: s.searchPath(), pos: task.Pos}, name)
		if !complete {
			s.noteUnreadTasks()
		}
		for _, path := range paths {
			if isYAML(path) && !slices.Contains(task.Files, path) {
				guess("name", path)
			}
		}
	case from.pattern != "":
		loaded, err := s.run.Parser.Include(s.written, task, r.args, c.item)
		if err != nil || len(loaded.Roles) == 0 {
			return []request{r}
		}
		dir := filepath.Join(loaded.Roles[len(loaded.Roles)-1].Dir, "tasks")
		for _, path := range filesBelow(dir) {
			file := strings.TrimPrefix(path, dir+"/")
			if isYAML(path) && (fits(from.pattern, file) || fits(from.pattern, strings.TrimSuffix(file, filepath.Ext(file)))) {
				guess("tasks_from", file)
			}
		}
	default:
		return []request{r}
	}
	return requests
}

// rolesFitting lists the roles that fit a name with some fixed part.
func (s *survey) rolesFitting(pattern string) (names []string) {
	if strings.Trim(pattern, "*/") == "" || filepath.IsAbs(pattern) {
		return nil
	}
	for _, dir := range append([]string{filepath.Join(s.written.Dir, "roles")}, s.run.Config.RolesPath...) {
		matches, _ := filepath.Glob(filepath.Join(dir, pattern, "tasks")) // a malformed pattern fits nothing
		for _, match := range matches {
			if name, err := filepath.Rel(dir, filepath.Dir(match)); err == nil && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// mostVisits is how often a file is read with the variables of an include, before it is read once for all the others.
const mostVisits = 50

// load reads what an include would bring.
func (s *survey) load(task *parser.Task, r request) {
	key := value.Repr(r.args)
	if task.Builtin == parser.IncludeTasks && !r.guessed {
		key += filepath.Dir(task.Pos.File)
	}
	s.visits[key]++
	arriving := party{{hosts: r.hosts, certain: r.certain}}
	defer func(outer bool) { s.blind, s.including = outer, s.including[:len(s.including)-1] }(s.blind)
	recursive := slices.Contains(s.including, key)
	s.including = append(s.including, key)
	if visits := s.visits[key]; s.sketch && visits > 1 {
		return
	} else if s.blind || recursive || visits > mostVisits || r.guessed && visits > mostVisits/10 {
		if s.blind = true; !s.reach("include "+key, false) {
			return
		}
		arriving = party{{hosts: []int{stranger}}}
	}
	loaded, err := s.run.Parser.Include(s.written, task, r.args, r.item)
	if err != nil {
		s.notLoaded(task, r, err)
		return
	}
	for _, role := range loaded.Roles {
		for _, shared := range append(slices.Clip(role.Dependencies), role) {
			if role.Public {
				s.unreadVars.addKeys(shared.Defaults)
				s.unreadVars.addKeys(shared.Variables)
			}
		}
	}
	gaps := loaded.Gaps
	loaded.Gaps = nil
	for _, gap := range gaps {
		s.notLoaded(task, r, gap)
	}
	s.additions(&loaded.Additions, r.certain)
	s.nodes(loaded.Nodes, arriving)
}

func (s *survey) notLoaded(task *parser.Task, r request, err error) {
	failure := diag.At(task.Pos, hiddenIf(r.secret || s.vaulted, err))
	name, ownName := value.Str(r.args.Value("name")), failure.Pos == task.Pos
	wanted := want{folder: "tasks", dirs: s.searchPath()}
	if task.Builtin == parser.IncludeRole {
		// A command may install roles.
		wanted.folder = "files"
	}
	switch isMissing := errors.Is(err, parser.ErrMissing); {
	case r.guessed && task.Builtin == parser.IncludeTasks && s.isOtherKind(name):
	case r.guessed && task.Builtin == parser.IncludeRole && ownName:
		// The role lacks the file that the task asks for, so it is not the one that is meant.
	case isMissing && s.mayMake(wanted, name), failure.Kind == diag.Undefined:
		// An earlier task may make the file, or define the variable that an import in it needs.
		s.unread(task.Pos, failure.Msg)
		s.noteUnreadTasks()
	case isMissing && ownName && r.computed && !r.certain:
		s.failure("file", "", task.Pos, failure, false, true)
	case isMissing || failure.Kind == diag.Unknown:
		s.gap(task.Pos, failure, r.certain)
	default:
		s.unreadable(task.Pos, failure, r.certain)
		s.noteUnreadTasks()
	}
}

// isOtherKind reports whether a file that fits an include's name is a playbook or holds variables.
func (s *survey) isOtherKind(path string) bool {
	document, err := s.run.Loader.Load(path)
	inner, _ := value.Unmark(document)
	entries, isList := inner.([]any)
	return err == nil && (!isList || slices.ContainsFunc(entries, func(entry any) bool {
		play, _ := entry.(*value.Map)
		return play == nil || play.Has("hosts") || play.Has("src") || slices.ContainsFunc(play.Keys(), func(key any) bool {
			return modules.ShortName(value.Str(key)) == "import_playbook"
		})
	}))
}

// gap records a role or a file of tasks that is missing, or whose name cannot be told.
func (s *survey) gap(pos diag.Pos, err error, certain bool) {
	failure := diag.At(pos, err)
	if failure.Kind == diag.Unknown {
		s.unread(failure.Pos, "the name of what it imports is computed")
		s.noteUnreadTasks()
		return
	}
	// Its variables and handlers are missing too, which is not a problem of its own.
	s.unreadVars.add("*")
	s.handlers.incomplete = true
	kind := "file"
	if short, _, isRole := strings.Cut(failure.Msg, " was not found in "); isRole {
		kind, failure.Msg = "role", short+" was not found"
	} else if _, rest, isFile := strings.Cut(failure.Msg, "Could not find or access '"); isFile {
		path, _, _ := strings.Cut(rest, "' on the")
		failure.Msg = "the task file " + strings.TrimPrefix(path, s.written.Dir+"/") + " was not found"
	}
	s.problem(kind, "", pos, failure, certain)
}
