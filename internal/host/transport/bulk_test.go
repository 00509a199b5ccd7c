package transport

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"goplay/internal/test/testenv"
)

func TestChangesInBulk(t *testing.T) {
	suite{
		{"copies of folders", testClone},
		{"a copy of a folder inside it", testCloneIntoItself},
		{"replacements", testReplaceAll},
		{"replacements that fail", testFailedReplacements},
		{"moves and times", testMoveAll},
		{"moves of regular files", testLinkAll},
	}.runOnEachBackend(t)
}

var oddNames = []string{"-dash", "a b", "line\nfeed", "stray\xff", `back\slash`, "*", ".hidden"}

// sample fills a folder with files that hold text and their own names, and returns the names.
func (s subject) sample(root, text string, folders int) (names []string) {
	for i := range folders {
		folder := oddNames[i%len(oddNames)] + strconv.Itoa(i)
		must(s.T, os.MkdirAll(s.dir+root+"/"+folder, 0o750))
		for _, name := range oddNames {
			names = append(names, folder+"/"+name)
			path := s.put(root+"/"+folder+"/"+name, text+folder+"/"+name, 0o640)
			must(s.T, os.Chtimes(path, time.Time{}, time.Unix(1e9+int64(len(names)), 0)))
		}
	}
	return names
}

// copying returns the changes with which the copy module makes dest a copy of source.
func (s subject) copying(source, dest string) []Change {
	files, err := s.Walk(s.Context(), Walk{Root: s.dir + source})
	must(s.T, err)
	var changes, times []Change
	for _, file := range append([]File{s.look(Query{Path: s.dir + source})}, files...) {
		path := s.dir + dest + strings.TrimPrefix(file.Path, s.dir+source)
		switch {
		case file.IsLink():
			changes = append(changes, Link{Path: path, Target: file.LinkTarget}, SetAttrs{Path: path, Attrs: Attrs{Owner: strconv.Itoa(os.Getuid())}})
			continue
		case file.IsDir():
			changes = append(changes, Mkdir{Path: path, Attrs: withMode(file.Mode), Missing: true, CopyOf: file.Path})
		default:
			changes = append(changes, Write{Path: path, From: file.Path, Attrs: withMode(file.Mode)})
		}
		times = append(times, SetTimes{Path: path, Modified: file.Modified})
	}
	return append(changes, times...)
}

// listing describes a tree without the help of the backend.
func (s subject) listing(root string) string {
	var text strings.Builder
	must(s.T, filepath.Walk(s.dir+root, func(path string, info fs.FileInfo, err error) error {
		content, _ := os.ReadFile(path)
		if fmt.Fprintf(&text, "%q %v %q", path[len(s.dir+root):], info.Mode(), content); info.Mode()&fs.ModeSymlink == 0 {
			fmt.Fprintln(&text, info.ModTime().Unix())
		}
		return err
	}))
	return text.String()
}

func testClone(s subject) {
	s.sample("source", "", 6)
	s.put("source/program", "text", 0o4755)
	s.sh("ln -s program source/link && ln -s . source/self && mkdir source/empty other && touch -t 200102030405 source/*/")
	for _, dest := range []string{"renamed", "other/source"} {
		s.apply(s.copying("source", dest)...)
		equal(s, dest, s.listing(dest), s.listing("source"))
	}
}

func testCloneIntoItself(s subject) {
	s.sample("source", "", 6)
	want := s.listing("source")
	s.apply(s.copying("source", "source/copy")...)
	equal(s, "the copy", s.listing("source/copy"), want)
}

// replacing returns writes of the new sample over the old one. Every other one is a copy.
func (s subject) replacing(folders int) (names []string, changes []Change) {
	s.sample("old", "a longer old text ", folders)
	names = s.sample("new", "new ", folders)
	for i, name := range names {
		w := s.writing("old/"+name, "new "+name, Attrs{})
		if w.Replaces = true; i%2 == 1 {
			w.Open, w.From, w.Attrs = nil, s.dir+"new/"+name, withMode(0o604)
		}
		changes = append(changes, w)
	}
	return names, changes
}

func testReplaceAll(s subject) {
	names, changes := s.replacing(6)
	first := s.dir + "old/" + names[0]
	must(s.T, os.Link(first, s.dir+"other name"))
	must(s.T, os.Remove(s.dir+"old/"+names[2]))
	must(s.T, os.Link(first, s.dir+"old/"+names[2]))
	if os.Getuid() == 0 {
		must(s.T, os.Chown(first, 1234, 4321))
	}
	hasAttribute, old := unix.Setxattr(first, "user.note", []byte("kept"), 0) == nil, s.look(Query{Path: first})
	s.apply(changes...)
	for i, name := range names {
		s.holds("old/"+name, "new "+name, []uint32{0o640, 0o604}[i%2])
	}
	s.holds("other name", "a longer old text "+names[0], 0o640)
	now := s.look(Query{Path: first})
	equal(s, "owner, group and links", fmt.Sprint(now.UID, now.GID, now.Links), fmt.Sprint(old.UID, old.GID, 1))
	if size, _ := unix.Getxattr(first, "user.note", nil); hasAttribute && s.backend != "busybox" {
		equal(s, "the size of the extended attribute", size, 4)
	}
	equal(s, "leftovers", len(temporaries(s.dir+"old")), 0)
}

func testFailedReplacements(s subject) {
	names, changes := s.replacing(6)
	must(s.T, os.Remove(s.dir+"new/"+names[15]))
	says(s, s.Apply(s.Context(), changes...), "open "+s.dir+"new/"+names[15]+": no such file")
	s.holds("old/"+names[14], "new "+names[14], 0o640)
	s.holds("old/"+names[16], "a longer old text "+names[16], 0o640)
	equal(s, "leftovers", len(temporaries(s.dir+"old")), 0)
}

func testMoveAll(s subject) {
	s.sample("old", "old ", 2)
	names := s.sample("new", "new ", 2)
	must(s.T, os.Remove(s.dir+"old/"+names[1]))
	must(s.T, os.Symlink(s.dir, s.dir+"old/"+names[1]))
	var moves, times []Change
	for _, name := range names {
		moves = append(moves, Rename{From: s.dir + "new/" + name, To: s.dir + "old/" + name})
		times = append(times, SetTimes{Path: s.dir + "old/" + name, Modified: time.Unix(12e8, 0)})
	}
	s.apply(slices.Concat(moves, times)...)
	for _, name := range names {
		s.holds("old/"+name, "new "+name, 0o640)
		equal(s, "the time", s.look(Query{Path: s.dir + "old/" + name}).Modified.Unix(), 12e8)
	}
}

func (s subject) moving(names []string) (moves []Change) {
	for _, name := range names {
		moves = append(moves, Rename{From: s.dir + "new/" + name, To: s.dir + "old/" + name, Regular: true})
	}
	return moves
}

func testLinkAll(s subject) {
	s.sample("old", "old ", 6)
	names := s.sample("new", "new ", 6)
	must(s.T, os.Remove(s.dir+"old/"+names[1]))
	s.apply(s.moving(names)...)
	for _, name := range names {
		s.holds("old/"+name, "new "+name, 0o640)
	}
	equal(s, "what is left", s.sh("find new -type f"), "")
}

// countedTools returns a folder of stand-ins that note each start in the file "starts" there, and then run the real tool.
func countedTools(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range strings.Fields("cat chmod chown cp find ln mkdir mv readlink rm rmdir sha1sum stat touch") {
		tool, err := exec.LookPath(name)
		must(t, err)
		must(t, os.WriteFile(dir+"/"+name, fmt.Appendf(nil, "#!/bin/sh\necho %s >>%s/starts\nexec %s \"$@\"\n", name, dir, tool), 0o755))
	}
	return dir
}

func TestATreeTakesFewPrograms(t *testing.T) {
	if version, _ := exec.Command("cp", "--version").Output(); !strings.Contains(string(version), "GNU") {
		testenv.Need(t, "GNU's cp", "coreutils")
	}
	tools := countedTools(t)
	s := subject{t, newTestPool(t).Host(podSettings(t, "/bin/sh", tools), Become{}, nil), "dash", t.TempDir() + "/"}
	names, replacements := s.replacing(50)
	for _, changes := range []func() []Change{
		func() []Change { return s.copying("new", "copy") }, func() []Change { return replacements }, func() []Change { return s.moving(names) },
	} {
		must(t, os.RemoveAll(tools+"/starts"))
		s.apply(changes()...)
		if starts, _ := os.ReadFile(tools + "/starts"); len(strings.Fields(string(starts))) > 25 {
			t.Errorf("50 folders took %.300q", starts)
		}
	}
}
