package preflight

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/plugins/lookups"
	"goplay/internal/value"
	"goplay/parser"
)

// unreadable records why a file cannot be loaded. Without its vault password, that says nothing of the project.
func (s *survey) unreadable(pos diag.Pos, err error, certain bool) {
	failure := diag.At(pos, err)
	if _, vaulted, readErr := s.run.Loader.Read(failure.Pos.File); vaulted && readErr != nil {
		s.unread(failure.Pos, failure.Msg)
	} else {
		s.problem("file", "", pos, hiddenIf(vaulted, err), certain)
	}
}

// loadVars reads a file of variables. It returns nil if it cannot.
func (s *survey) loadVars(path string, pos diag.Pos, certain bool) *value.Map {
	if s.leavesSpecial(path) {
		return nil
	}
	vars, err := s.run.Loader.LoadVars(path)
	if err != nil {
		s.unreadable(pos, err, certain)
		return nil
	}
	s.variables(vars)
	if vars == nil {
		return value.NewMap()
	}
	return vars
}

// guessedVars reads the files that a computed name may stand for, and notes that their variables may be defined.
func (s *survey) guessedVars(paths []string, complete bool, into *Alterations) {
	if !complete {
		into.add("*")
	}
	for _, path := range paths {
		if _, _, err := s.run.Loader.Read(path); err != nil {
			s.unreadable(diag.Pos{File: path}, err, false)
			into.add("*")
		} else if vars, err := s.run.Loader.LoadVars(path); err == nil {
			// Any other file that fits the name, such as a playbook, holds no variables.
			s.variables(vars)
			into.addKeys(vars)
		}
	}
}

// varsFiles gives hosts the play's vars_files.
func (s *survey) varsFiles(hosts []int) {
	if len(hosts) == 0 {
		return
	}
	s.namesVarsFile = true
	defer func() { s.namesVarsFile = false }()
	for _, entry := range s.written.VarsFiles {
		candidates, isList := entry.Value.([]any)
		if !isList {
			candidates = []any{entry.Value}
		}
		split(s, &s.written.Context, cohort{hosts: hosts}, mostConditions, func(p Probe) (names []text) {
			for _, candidate := range candidates {
				if _, err := p.Resolve(candidate); hosts[0] == controller && diag.KindOf(err) == diag.Undefined {
					// Without a host, a run skips a file whose name needs one.
					break
				}
				names = append(names, evaluateText(p, candidate))
			}
			return names
		}, func(c cohort, names []text) {
			if vars := s.varsFile(entry, names); vars != nil {
				for _, host := range c.hosts {
					s.hosts[host].Files = append(s.hosts[host].Files, vars)
				}
			}
		})
		clear(s.variants)
	}
	if hosts[0] != controller && !slices.Contains(hosts, stranger) {
		// It also stands in when there are too many different hosts to evaluate for each.
		s.hosts[stranger].Files = sharedFiles(s.hosts, hosts)
	}
}

// sharedFiles returns the vars_files that some hosts have in common, with unknown values for all that the others define.
func sharedFiles(all []*Host, hosts []int) []*value.Map {
	first, differing := all[hosts[0]].Files, value.NewMap()
	seen := map[*value.Map]bool{}
	for _, host := range hosts {
		if slices.Equal(all[host].Files, first) {
			continue
		}
		for _, vars := range slices.Concat(first, all[host].Files) {
			if !seen[vars] {
				seen[vars] = true
				for key := range vars.All() {
					differing.Set(key, Unknown)
				}
			}
		}
	}
	return append(slices.Clip(first), differing)
}

// varsFile loads the first of an entry's files that exists, if it can be told which that is.
func (s *survey) varsFile(entry parser.Setting, names []text) *value.Map {
	wanted := want{folder: "vars", dirs: []string{s.written.Dir}, pos: entry.Pos}
	guessing := false
	for _, name := range names {
		if !name.known {
			guessing = true
			paths, complete := s.guess(wanted, name)
			s.guessedVars(paths, complete, &s.unreadVars)
			continue
		}
		path, err := lookups.Find(wanted.dirs, wanted.folder, name.text)
		switch {
		case err != nil && s.mayMake(wanted, name.text):
			s.unreadVars.add("*")
		case err != nil:
		case guessing:
			s.guessedVars([]string{path}, true, &s.unreadVars)
			return nil
		default:
			vars := s.loadVars(path, entry.Pos, true)
			if vars == nil || s.mayWrite(path) {
				s.unreadVars.add("*")
			}
			return vars
		}
	}
	if !guessing && names != nil {
		s.unread(entry.Pos, "the file that it names is not there")
	}
	return nil
}

// includeVars reads what an include_vars loads, and notes that those variables are altered.
func (s *survey) includeVars(c cohort, args *arguments) {
	task, into := s.current, &s.altered
	if name := args.names["name"]; args.written.Has("name") {
		s.altered.add(name.text + name.pattern)
		into = &Alterations{}
	}
	wanted := want{folder: "vars", dirs: s.searchPath(), pos: task.Pos, certain: c.certain, optional: tolerates(task)}
	switch file, dir := args.names["file"], args.names["dir"]; {
	case args.written.Has("dir") && dir.known:
		paths, found := varsBelow(task, dir.text)
		if !found {
			s.unread(task.Pos, "the folder that it names is not there")
		}
		s.guessedVars(paths, found, into)
	case args.written.Has("dir") || !args.written.Has("file"):
		s.unread(task.Pos, "the file's name is computed")
		into.add("*")
	case !file.known:
		paths, complete := s.guess(wanted, file)
		s.guessedVars(paths, complete, into)
	default:
		file.text = strings.TrimRight(file.text, "\n")
		paths := s.find(wanted, file)
		if paths == nil && s.mayMake(wanted, file.text) {
			into.add("*")
		}
		for _, path := range paths {
			vars := s.loadVars(path, task.Pos, c.certain)
			if into.addKeys(vars); vars == nil || s.mayWrite(path) {
				into.add("*")
			}
		}
	}
}

// varsBelow lists the files of the folder that include_vars is given.
func varsBelow(task *parser.Task, dir string) (paths []string, found bool) {
	roots := []string{filepath.Dir(task.Pos.File)}
	if role := task.Role(); role != nil {
		roots = []string{filepath.Join(role.Dir, "vars"), role.Dir, "."}
	}
	for _, root := range roots {
		if _, err := os.Stat(below(root, dir)); err == nil {
			return filesBelow(below(root, dir)), true
		}
	}
	return nil, false
}
