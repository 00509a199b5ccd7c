package filters

import (
	"cmp"
	"io/fs"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"goplay/internal/lazy"
	"goplay/internal/python/pyglob"
	"goplay/internal/value"
	"goplay/jinja"
)

// pathTests, like everything in this file, look at the machine that goplay runs on, never at a host.
func pathTests() table {
	t := table{
		"exists":      fileTest(os.Stat, func(fs.FileMode) bool { return true }),
		"link_exists": fileTest(os.Lstat, func(fs.FileMode) bool { return true }),
		"directory":   fileTest(os.Stat, fs.FileMode.IsDir),
		"file":        fileTest(os.Stat, fs.FileMode.IsRegular),
		"link":        fileTest(os.Lstat, func(mode fs.FileMode) bool { return mode&fs.ModeSymlink != 0 }),
		"abs":         ofText(path.IsAbs),
		"mount":       ofText(isMountPoint),
		"same_file":   define("f2", sameFile),
	}
	for _, name := range []string{"file", "link", "abs", "mount", "same_file"} {
		t["is_"+name] = t[name]
	}
	t["is_dir"] = t["directory"]
	return t
}

func fileTest(stat func(string) (fs.FileInfo, error), holds func(fs.FileMode) bool) jinja.Func {
	return define("", func(a *args) (bool, error) {
		name := a.inputText()
		info, err := stat(name)
		return err == nil && holds(info.Mode()), a.LooksAt(name)
	})
}

func isMountPoint(p string) bool {
	var self, parent syscall.Stat_t
	if syscall.Lstat(p, &self) != nil || self.Mode&syscall.S_IFMT == syscall.S_IFLNK || syscall.Stat(p+"/..", &parent) != nil {
		return false
	}
	return self.Dev != parent.Dev || self.Ino == parent.Ino
}

func sameFile(a *args) (bool, error) {
	first, firstErr := os.Stat(a.inputText())
	second, secondErr := os.Stat(a.text("f2", ""))
	return os.SameFile(first, second), cmp.Or(firstErr, secondErr)
}

// workingFolder returns the working folder with its links resolved. It ignores $PWD.
func workingFolder() (string, error) { return syscall.Getwd() }

func realPath(a *args) (string, error) {
	here, err := workingFolder()
	if err != nil {
		return "", err
	}
	p := joinPaths(here, a.inputText())
	if a.flag("strict", false) {
		return filepath.EvalSymlinks(p)
	}
	return resolveLinks(p), nil
}

// resolveLinks follows the links in an absolute path, parts of which may not exist.
func resolveLinks(p string) string {
	const maxLinks = 40 // Linux's limit; it ends a loop of links
	resolved, steps, followed := "/", pathSteps(p), 0
	for len(steps) > 0 {
		next := path.Join(resolved, steps[0])
		steps = steps[1:]
		target, err := os.Readlink(next)
		if err != nil || followed == maxLinks {
			resolved = next
			continue
		}
		if path.IsAbs(target) {
			resolved = "/"
		}
		steps, followed = append(pathSteps(target), steps...), followed+1
	}
	return resolved
}

func expandUser(p string) string {
	first, _, _ := strings.Cut(p, "/")
	name, hasTilde := strings.CutPrefix(first, "~")
	if !hasTilde {
		return p
	}
	home, found := homeOf(name)
	if !found {
		return p
	}
	return cmp.Or(strings.TrimRight(home, "/")+p[len(first):], "/")
}

func homeOf(name string) (string, bool) {
	find := func() (*user.User, error) { return user.Lookup(name) }
	if name == "" {
		if home, set := os.LookupEnv("HOME"); set {
			return home, true
		}
		find = user.Current
	}
	account, err := find()
	if err != nil {
		return "", false
	}
	return account.HomeDir, true
}

var environmentReference = lazy.Regexp(`\$(\w+|\{[^}]*\})`)

func expandVariables(text string) string {
	return environmentReference().ReplaceAllStringFunc(text, func(reference string) string {
		if v, set := os.LookupEnv(strings.Trim(reference, "${}")); set {
			return v
		}
		return reference
	})
}

func fileGlob(a *args) ([]any, error) {
	if err := a.LooksAt(path.Dir(a.inputText())); err != nil {
		return nil, err
	}
	paths, err := pyglob.Expand(a.inputText(), func(dir string) (names []string, _ error) {
		entries, _ := os.ReadDir(cmp.Or(dir, ".")) // a folder that cannot be read matches nothing
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return names, nil
	})
	return value.List(slices.DeleteFunc(paths, func(p string) bool {
		info, err := os.Stat(p)
		return err != nil || !info.Mode().IsRegular()
	})), err
}
