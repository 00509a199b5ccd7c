package preflight

import (
	"path/filepath"
	"slices"
	"strings"

	"goplay/internal/value"
	"goplay/modules"
	"goplay/parser"
)

// localWork is what a task may make on the controller, which keeps a file that is not there yet from being a problem.
type localWork struct {
	// words holds the task's arguments, in which a file's name may appear.
	words string
	// target is the pattern of the path that it writes to, if it has one.
	target string
	// opaque is set for a command, which may build any file.
	opaque bool
}

var localNames = []string{"localhost", "127.0.0.1", "::1"}

// onController reports whether the current task may act on the controller, and whether the playbook means it to.
func (s *survey) onController(task *parser.Task) (may, meant bool) {
	isLocal := func(connection any) bool { return connection == "local" || connection == "ansible.builtin.local" }
	if task.DelegateTo != nil {
		name, isFixed := task.DelegateTo.Value.(string)
		if meant = slices.Contains(localNames, name); meant {
			return true, true
		}
		may = !isFixed
	}
	if task.Connection != nil && isLocal(task.Connection.Value) {
		return true, true
	}
	return may || s.local.any || isLocal(s.run.Config.Transport) || isLocal(s.run.ExtraVars.Value("ansible_connection")) ||
		isLocal(s.written.Variables.Value("ansible_connection")), s.local.named
}

func (s *survey) noteLocalWork(task *parser.Task) {
	action := modules.ShortName(value.AsWritten(task.Action))
	may, meant := s.onController(task)
	words := strings.Join(leaves(task.Args), " ")
	brings := action == "fetch" || action == "synchronize" && task.Args.Value("mode") != nil
	if !may && !brings {
		// These lookups write files, or run commands that may.
		if strings.Contains(words, "'password'") || strings.Contains(words, `"password"`) || strings.Contains(words, "pipe") {
			s.localWork = append(s.localWork, localWork{words: words})
		}
		return
	}
	native := s.play.Native(task, value.AsWritten(task.Action))
	if native != nil && (native.SetsVariables || native.Unrendered != nil || native.ChangesInventory) {
		return
	}
	work := localWork{opaque: meant && (native == nil || native.Verbatim || action == "make")}
	for key, stored := range task.Args.All() {
		if _, isText := value.Text(stored); key == "src" && !brings || key == "content" || !isText {
			continue
		}
		work.words += " " + value.AsWritten(stored)
		s.eachText(stored, func(_ cohort, name text) {
			if work.words += " " + name.text; key == "dest" || key == "path" && (action != "file" || task.Args.Has("src")) {
				s.localWork = append(s.localWork, localWork{target: name.text + name.pattern})
			}
		})
	}
	if task.Args.Has("argv") {
		work.words += " " + words
	}
	s.localWork = append(s.localWork, work)
}

// mayMake reports whether an earlier task may make a file that is not there.
func (s *survey) mayMake(wanted want, name string) bool {
	for _, work := range s.localWork {
		// Commands build files to send. They seldom write the project's own templates and tasks.
		if work.opaque && (wanted.folder == "files" || wanted.folder == "vars" || filepath.IsAbs(name)) {
			return true
		}
	}
	return slices.ContainsFunc(wanted.dirs, func(dir string) bool {
		return s.mayWrite(below(dir, name)) || s.mayWrite(below(filepath.Join(dir, wanted.folder), name))
	})
}

// mayWrite reports whether an earlier task names a path, or writes to a folder above it.
func (s *survey) mayWrite(path string) bool {
	return slices.ContainsFunc(s.localWork, func(work localWork) bool {
		if work.target == "" {
			return strings.Contains(work.words, filepath.Base(path))
		}
		target := filepath.Clean(work.target)
		if !strings.HasPrefix(target, "*") {
			target = below(s.written.Dir, target)
		}
		return fits(target, path) || fits(target+"/*", path) || strings.HasPrefix(target, path+"/")
	})
}

// isSettled reports whether a path belongs to the project, and no earlier task may change it.
func (s *survey) isSettled(path string) bool {
	path, err := filepath.Abs(path)
	within := func(dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }
	inRole := slices.ContainsFunc(s.roles, func(role *parser.Role) bool { return within(role.Dir) })
	if err != nil || !inRole && !within(s.written.Dir) {
		return false
	}
	// A command is not expected to write into a role.
	return !s.mayWrite(path) && (inRole || !slices.ContainsFunc(s.localWork, func(work localWork) bool { return work.opaque }))
}
