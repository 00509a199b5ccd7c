package preflight

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/plugins/lookups"
	"goplay/internal/value"
)

// reach records that the run may get to a file, and reports whether that is news.
func (s *survey) reach(what string, certain bool) bool {
	was, known := s.read[what]
	s.read[what] = was || certain
	return !known || certain && !was
}

// want is a search for one of the controller's files.
type want struct {
	// folder is files, templates, vars or tasks.
	folder string
	// dirs, if set, replaces the search path of the current task.
	dirs []string
	pos  diag.Pos
	// certain is set if the run is sure to search, and optional if it may well go on without the file.
	certain, optional bool
	// guessed is set if the file that names this one may not be used at all.
	guessed bool
}

func (s *survey) searchPath() []string {
	if s.current != nil && s.standing != inVariable {
		return s.play.SearchPath(&s.current.Context)
	}
	dirs := s.play.SearchPath(&s.written.Context)
	if s.current != nil {
		dirs = s.play.SearchPath(&s.current.Context)
	}
	for _, role := range s.roles {
		if !slices.Contains(dirs, role.Dir) {
			dirs = append(slices.Clip(dirs), role.Dir)
		}
	}
	return dirs
}

// find returns the file that a name stands for, or all that a computed name may stand for. It reports what it cannot find.
func (s *survey) find(wanted want, name text) []string {
	if wanted.dirs == nil {
		wanted.dirs = s.searchPath()
	}
	if !name.known {
		paths, _ := s.guess(wanted, name)
		return paths
	}
	path, err := lookups.Find(wanted.dirs, wanted.folder, name.text)
	if err == nil {
		return []string{path}
	}
	noun := map[string]string{"templates": "template", "vars": "variables file"}[wanted.folder]
	if noun == "" {
		noun = "file"
	}
	name.secret = name.secret || s.vaulted || name.computed && hasNoLog(s.current)
	switch {
	case wanted.optional && wanted.folder == "files":
	case s.mayMake(wanted, name.text):
		s.unread(wanted.pos, "the file that it names is not there yet")
	case wanted.optional:
		s.unread(wanted.pos, "the file that it names is not there")
	default:
		missing := diag.Errorf(diag.General, wanted.pos, "the %s %s was not found", noun, name.shown())
		if !name.secret {
			missing.Hint = diag.DidYouMean(filepath.Base(name.text), neighbours(wanted, name.text))
		}
		s.failure("file", "", wanted.pos, missing, wanted.certain, name.computed)
	}
	return nil
}

// neighbours lists the files in the folders where a missing one was looked for.
func neighbours(wanted want, name string) (names []string) {
	for _, dir := range wanted.dirs {
		for _, folder := range []string{filepath.Join(dir, wanted.folder), dir} {
			entries, _ := os.ReadDir(below(folder, filepath.Dir(name))) // a folder that cannot be read suggests nothing
			for _, entry := range entries {
				names = append(names, entry.Name())
			}
		}
	}
	return names
}

func below(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// guess returns the files that fit the fixed parts of a computed name. Unless complete, the run may well use another.
func (s *survey) guess(wanted want, name text) (paths []string, complete bool) {
	patterns := []string{name.pattern}
	complete = strings.Trim(name.pattern, "*/") != ""
	if !complete {
		if candidates := s.firstFoundPatterns(); candidates != nil {
			patterns, complete = candidates, true
		}
	}
	for _, pattern := range patterns {
		key := fmt.Sprint(wanted.folder, wanted.dirs, pattern)
		if _, known := s.fitted[key]; !known {
			s.fitted[key] = s.fitting(wanted, pattern)
		}
		paths = append(paths, s.fitted[key]...)
	}
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	if complete = complete && paths != nil; !complete {
		s.unread(wanted.pos, "the file's name is computed")
	}
	return paths, complete
}

// firstFoundPatterns returns the patterns of the files from which the current task's first_found chooses, if it has one.
func (s *survey) firstFoundPatterns() (patterns []string) {
	task := s.current
	if task == nil || s.standing != inTask {
		return nil
	}
	var terms []string
	uses := func(texts []string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, "first_found") })
	}
	switch loop := task.Loop; {
	case loop != nil && strings.HasSuffix(loop.Lookup, "first_found"):
		terms = leaves(loop.Items.Value)
	case loop != nil && uses(leaves(loop.Items.Value)), uses(leaves(task.Args)):
		// Its terms are usually in the task's own variables.
		terms = []string{"*"}
		if len(task.Vars) > 0 {
			terms = append(terms, leaves(task.Vars[len(task.Vars)-1].Map)...)
		}
	}
	probe := s.probe(&task.Context, stranger, s.calls[0].item)
	for _, term := range terms {
		name := evaluateText(probe, value.Written(term, task.Pos))
		patterns = append(patterns, name.text+name.pattern)
	}
	if len(patterns) > 1 && patterns[0] == "*" && slices.ContainsFunc(patterns[1:], isYAML) {
		patterns = patterns[1:]
	}
	// A term may be one of the folders that are searched.
	for _, folder := range slices.Clone(patterns) {
		for _, file := range patterns[:len(patterns):len(patterns)] {
			if filepath.Ext(folder) == "" && folder != "*" && filepath.Ext(file) != "" && !strings.Contains(file, "/") {
				patterns = append(patterns, folder+"/"+file)
			}
		}
	}
	return patterns
}

// fitting lists the files that match a pattern. A role's own files come first, and hide the tasks and templates of others.
func (s *survey) fitting(wanted want, pattern string) (paths []string) {
	inRole := s.current != nil && s.current.Role() != nil
	for i, dir := range wanted.dirs {
		folder := filepath.Join(dir, wanted.folder)
		matches, _ := filepath.Glob(below(folder, pattern)) // a malformed pattern fits nothing
		if inRole && i == 0 {
			matches = append(matches, slices.DeleteFunc(filesBelow(folder), func(path string) bool { return !fits(below(folder, pattern), path) })...)
		}
		// Beside a playbook, a name that is all computed would fit the playbooks themselves.
		if strings.Trim(pattern, "*/") != "" && (!inRole || i == 0 || strings.Contains(pattern, "/") || dir != s.written.Dir) {
			beside, _ := filepath.Glob(below(dir, pattern))
			matches = append(matches, beside...)
		}
		paths = append(paths, slices.DeleteFunc(matches, func(path string) bool {
			info, err := os.Stat(path)
			return err != nil || !info.Mode().IsRegular()
		})...)
		if inRole && paths != nil && wanted.folder != "vars" {
			break
		}
	}
	return paths
}

// leavesSpecial reports whether a path is a pipe or a device, and notes it as unread. Reading it might never end, or might
// take what the run needs.
func (s *survey) leavesSpecial(path string) bool {
	info, err := os.Stat(path)
	isSpecial := err == nil && !info.Mode().IsRegular() && !info.IsDir() && path != os.DevNull
	if isSpecial {
		s.unread(diag.Pos{File: path}, "this is not a regular file")
	}
	return isSpecial
}

func filesBelow(dir string) (paths []string) {
	// A folder that cannot be read holds nothing that a run could use.
	_ = filepath.WalkDir(dir+"/", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func isYAML(path string) bool {
	return slices.Contains([]string{".yml", ".yaml", ".json"}, filepath.Ext(path))
}
