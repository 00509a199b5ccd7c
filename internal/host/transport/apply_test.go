package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/sys/unix"

	"goplay/internal/test/testenv"
)

func TestChanges(t *testing.T) {
	suite{
		{"write", testWrite},
		{"many writes", testManyWrites},
		{"a replacement keeps attributes", testReplace},
		{"a private file is private while it is written", testPrivateWrite},
		{"a failed write changes nothing", testFailedWrite},
		{"a cancelled write changes nothing", testCancelledWrite},
		{"validate and back up", testValidate},
		{"leftovers of killed runs", testSweep},
		{"folders", testFolders},
		{"new folders with their contents", testTree},
		{"new folders that have appeared meanwhile", testTreeRace},
		{"new folders that fail", testFailedTree},
		{"links", testLinks},
		{"rename", testRename},
		{"attributes and times", testAttributes},
	}.runOnEachBackend(t)
}

func withMode(mode uint32) Attrs { return Attrs{Mode: &mode} }

func (s subject) writing(name, content string, attrs Attrs) Write {
	w := Bytes(s.dir+name, []byte(content))
	w.Attrs = attrs
	return w
}

func (s subject) lessUmask(mode uint32) uint32 {
	account, err := s.Account(s.Context())
	must(s.T, err)
	return mode &^ uint32(account.Umask)
}

func testWrite(s subject) {
	for _, content := range []string{"", awkward, string(randomBytes(64 << 10)), string(randomBytes(2<<20 + 1))} {
		name := awkward + strconv.Itoa(len(content))
		s.apply(s.writing(name, content, withMode(0o4750)), s.writing(name+"-plain", content, Attrs{}))
		s.holds(name, content, 0o4750)
		s.holds(name+"-plain", content, s.lessUmask(0o666))
	}
	s.apply(Write{Path: s.dir + "copy", From: s.put("source", "text", 0o600), Attrs: withMode(0o640), Unsafe: true})
	s.holds("copy", "text", 0o640)
}

func testManyWrites(s subject) {
	s.put("7", "old", 0o600)
	size := func(i int) int { return i + i%100/99*(70<<10) } // a few are too large to travel inline
	var changes []Change
	for i := range 2*writesPerCall + 1 {
		changes = append(changes, s.writing(strconv.Itoa(i), strings.Repeat("x", size(i)), withMode(0o640)))
	}
	s.apply(append(changes, s.writing("last", "first", withMode(0o640)), s.writing("last", "second", withMode(0o640)))...)
	for i := range changes {
		s.holds(strconv.Itoa(i), strings.Repeat("x", size(i)), 0o640)
	}
	s.holds("last", "second", 0o640)
}

func testReplace(s subject) {
	path, owner := s.put("a", "old", 0o600), os.Getuid()
	if owner == 0 {
		owner = 1234
		must(s.T, os.Chown(path, owner, owner))
	}
	must(s.T, unix.Chmod(path, 0o4710))
	labelled := unix.Setxattr(path, "user.note", []byte("kept"), 0) == nil && s.backend != "busybox"
	must(s.T, os.Link(path, s.dir+"twin"))
	s.apply(s.writing("a", "new", Attrs{}))
	s.holds("a", "new", 0o4710)
	s.holds("twin", "old", 0o4710)
	s.apply(s.writing("a", "newer", withMode(0o640)))
	s.holds("a", "newer", 0o640)
	equal(s, "owner", s.look(Query{Path: path}).UID, owner)
	if labelled {
		_, err := unix.Getxattr(path, "user.note", nil)
		must(s.T, err)
	}
}

func testPrivateWrite(s subject) {
	must(s.T, exec.Command(testenv.Need(s.T, "setfacl", "acl"), "-d", "-m", "g::r,o::r", s.dir).Run())
	seen := 0
	content := readerFunc(func(p []byte) (int, error) {
		entries, err := os.ReadDir(s.dir)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && info.Mode()&0o077 == 0 {
				seen++
			} else if err == nil {
				return 0, fmt.Errorf("%s has the mode %s", entry.Name(), info.Mode())
			}
		}
		return len(p), err
	})
	const size = 1 << 20
	s.apply(Write{Path: s.dir + "key", Size: size, Attrs: withMode(0o600), Open: func() (io.ReadCloser, error) {
		return io.NopCloser(io.LimitReader(content, size)), nil
	}})
	equal(s, "the unfinished file was seen", seen > 0, true)
}

func testFailedWrite(s subject) {
	path := s.put("a", "old", 0o600)
	sized := func(actual int, size int64) Write {
		w := Bytes(path, make([]byte, actual))
		w.Size = size
		return w
	}
	broken := Write{Path: path, Size: 1 << 20, Open: func() (io.ReadCloser, error) {
		return io.NopCloser(iotest.ErrReader(errors.New("bad disk"))), nil
	}}
	for i, test := range []struct {
		write Write
		want  string
	}{
		{s.writing("none/a", "new", Attrs{}), "write " + s.dir + "none/a: no such file or directory"},
		{s.writing("none/a", "new", withMode(0o600)), "write " + s.dir + "none/a: no such file or directory"},
		{s.writing("none/a", strings.Repeat("exit\n", 1<<18), Attrs{}), "no such file or directory"},
		{Bytes(strings.TrimSuffix(s.dir, "/"), nil), "is a directory"},
		{s.writing("a", "new", Attrs{Owner: "no-such-user"}), "failed to look up user no-such-user"},
		{s.writing("a", "new", Attrs{Group: "no-such-group"}), "failed to look up group no-such-group"},
		{Write{Path: path, From: s.dir + "none"}, "open " + s.dir + "none: no such file or directory"},
		{sized(5, 6), "changed size"}, {sized(6, 5), "changed size"},
		{sized(1<<20, 1<<20+1), "changed size"}, {sized(1<<20+1, 1<<20), "changed size"},
		{broken, "bad disk"},
	} {
		before := s.dir + strconv.Itoa(i)
		says(s, s.Apply(s.Context(), Mkdir{Path: before}, test.write, Remove{Path: path}), test.want)
		s.holds("a", "old", 0o600)
		equal(s, "the change before was made", s.look(Query{Path: before}).Exists, true)
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func testCancelledWrite(s subject) {
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	sent := 0
	content := readerFunc(func(p []byte) (int, error) {
		if sent += len(p); sent > 1<<20 {
			cancel()
		}
		return len(p), nil
	})
	err := s.Apply(ctx, Write{Path: s.put("a", "old", 0o600), Size: 1 << 40, Open: func() (io.ReadCloser, error) {
		return io.NopCloser(content), nil
	}})
	fails(s, err, context.Canceled)
	s.holds("a", "old", 0o600)
}

func testValidate(s subject) {
	s.put("a.conf", "old", 0o640)
	w := s.writing("a.conf", "bad", Attrs{})
	w.Validate = []string{"/bin/sh", "-c", `grep -q good "$1" || { echo "$FROM_TASK ${1##*.}" >&2; exit 4; }`, "sh", "%s"}
	w.Backup = s.dir + "backup"
	says(s, s.Apply(s.Context(), w), "failed to validate: rc:4 error:task conf")
	s.holds("a.conf", "old", 0o640)
	equal(s, "a backup exists", s.look(Query{Path: w.Backup}).Exists, false)

	good := s.writing("a.conf", "good", Attrs{})
	good.Validate, good.Backup = w.Validate, w.Backup
	s.apply(good, Mkdir{Path: s.dir + "after"})
	s.holds("a.conf", "good", 0o640)
	s.holds("backup", "old", 0o640)
	equal(s, "the change after was made", s.look(Query{Path: s.dir + "after"}).IsDir(), true)
}

func testSweep(s subject) {
	hostname, err := os.Hostname()
	must(s.T, err)
	ended := exec.Command("true")
	must(s.T, ended.Run())
	left := tempPath(s.dir, tempPrefix(hostname), ended.Process.Pid)
	must(s.T, os.MkdirAll(left+"/file", 0o700))
	zombie := exec.Command("true")
	must(s.T, zombie.Start())
	defer func() { must(s.T, zombie.Wait()) }()
	eventually(s.T, "the process has ended", func() bool { return hasEnded(zombie.Process.Pid) })
	must(s.T, os.WriteFile(tempPath(s.dir, tempPrefix(hostname), zombie.Process.Pid), nil, 0o600))
	inUse := tempPath(s.dir, tempPrefix(hostname), os.Getpid())
	must(s.T, os.WriteFile(inUse, nil, 0o600))
	s.apply(s.writing("a", "new", Attrs{}))
	equal(s, "temporary files", fmt.Sprint(temporaries(s.dir)), "["+inUse+"]")
	must(s.T, os.Remove(inUse))
}

func testFolders(s subject) {
	s.apply(Mkdir{Path: s.dir + "a", Attrs: withMode(0o2770)}, Mkdir{Path: s.dir + "a/b", Attrs: withMode(0o750)},
		Mkdir{Path: s.dir + "c/"}, Mkdir{Path: s.dir + "d", Attrs: withMode(0o777)})
	s.holds("a", "", 0o2770)
	s.holds("a/b", "", 0o750)
	s.holds("c", "", s.lessUmask(0o777))
	s.holds("d", "", 0o777)
	s.apply(Mkdir{Path: s.dir + "a", Attrs: withMode(0o700)})
	s.holds("a", "", 0o700)
	fails(s, s.Apply(s.Context(), Mkdir{Path: s.dir + "x/y"}), syscall.ENOENT)
	fails(s, s.Apply(s.Context(), Mkdir{Path: s.put("file", "", 0o600)}), syscall.EEXIST)
	s.apply(Remove{Path: s.dir + "a"}, Remove{Path: s.dir + "none"}, Remove{Path: s.dir + "file/x"}, Remove{Path: s.dir + "*"})
	equal(s, "what is left", s.sh("echo *"), "c d file\n")
}

func testLinks(s subject) {
	file := s.put("file", "text", 0o600)
	s.apply(Mkdir{Path: s.dir + "folder"})
	for _, target := range []string{"folder", awkward, "file", "folder"} {
		s.apply(Link{Path: s.dir + "link", Target: target})
		equal(s, "target", s.look(Query{Path: s.dir + "link"}).LinkTarget, target)
	}
	hard := Link{Path: s.put("hard", "other", 0o600), Target: file, Hard: true}
	s.apply(hard, hard)
	equal(s, "links", s.look(Query{Path: file}).Links, 2)
	for _, target := range []string{file, "../hard", hard.Path} {
		s.apply(hard, Link{Path: hard.Path, Target: target})
		equal(s, "a link in a file's place", s.look(Query{Path: hard.Path}).LinkTarget, target)
	}
	s.holds("file", "text", 0o600)
	fails(s, s.Apply(s.Context(), Link{Path: s.dir + "folder", Target: file}), syscall.EISDIR)
	s.apply(Remove{Path: s.dir + "link"})
	equal(s, "what is left", s.sh("echo * folder/*"), "file folder hard folder/*\n")
}

func testRename(s subject) {
	s.apply(Mkdir{Path: s.dir + "folder"}, Mkdir{Path: s.dir + "other"}, Link{Path: s.dir + "link", Target: "folder"})
	fails(s, s.Apply(s.Context(), Rename{From: s.put("a", "text", 0o600), To: s.dir + "folder"}), syscall.EISDIR)
	fails(s, s.Apply(s.Context(), Rename{From: s.dir + "none", To: s.dir + "link"}), syscall.ENOENT)
	s.apply(Rename{From: s.dir + "a", To: s.dir + "link"}, Rename{From: s.dir + "other", To: s.dir + "folder"})
	s.holds("link", "text", 0o600)
	equal(s, "what is left", s.sh("echo * folder/*"), "folder link folder/*\n")
}

func testAttributes(s subject) {
	path, link := s.put("a", "", 0o600), s.dir+"link"
	s.apply(Link{Path: link, Target: "a"}, SetAttrs{Path: link, Attrs: withMode(0o777)})
	s.holds("a", "", 0o600)
	attrs := withMode(0o4755)
	attrs.Owner, attrs.Group = strconv.Itoa(os.Getuid()), strconv.Itoa(os.Getgid())
	s.apply(SetAttrs{Path: link, Attrs: attrs, Follow: true})
	s.holds("a", "", 0o4755)
	fails(s, s.Apply(s.Context(), SetAttrs{Path: s.dir + "none", Attrs: attrs}), syscall.ENOENT)

	s.apply(SetTimes{Path: path, Accessed: time.Unix(1e9, 0)}, SetTimes{Path: path, Modified: time.Unix(12e8, 0)})
	file := s.look(Query{Path: path})
	equal(s, "times", fmt.Sprint(file.Accessed.Unix(), file.Modified.Unix()), "1000000000 1200000000")
	s.apply(SetTimes{Path: path, Now: true})
	equal(s, "the time has moved on", s.look(Query{Path: path}).Modified.After(file.Modified), true)
	fails(s, s.Apply(s.Context(), SetTimes{Path: s.dir + "none", Now: true}), syscall.ENOENT)
}
