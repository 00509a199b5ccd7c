package transport

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

func TestInspection(t *testing.T) {
	suite{
		{"a file", testOneFile},
		{"agrees with system calls", testInspectAgrees},
		{"a probe", testProbe},
		{"walk", testWalk},
		{"read", testRead},
		{"many contents", testManyContents},
		{"pipelined", testPipelined},
	}.runOnEachBackend(t)
}

func testOneFile(s subject) {
	file := s.look(Query{Path: s.put("a", "hello\n", 0o4751), Checksum: "sha1"})
	equal(s, "file", fmt.Sprintf("%v %o %d %d %s", file.IsRegular(), file.Mode, file.Size, file.UID, file.Checksum),
		fmt.Sprintf("true 4751 6 %d f572d396fae9206628714fb2ce00f72e94f2258f", os.Getuid()))
}

func testProbe(s subject) {
	path := s.put(awkward, "", 0o600)
	file := s.look(Query{Path: path, Probe: `printf '%s %s' "$FROM_TASK" "$1"`})
	equal(s, "what the probe printed", file.Probed, "task "+path)
}

// makeTree returns the names of what it made, and of some things that it did not.
func (s subject) makeTree() []string {
	names := []string{"plain", "empty", ".hidden", "..dots", "-dash", "a b", `back\slash`, "*", awkward, "plain\nmore"}
	for _, name := range names {
		s.put(name, strings.Repeat(name+"\x00", len(strings.TrimPrefix(name, "empty"))), 0o640)
	}
	must(s.T, os.MkdirAll(s.dir+"folder/inner/deep", 0o750))
	s.put("folder/inner/file", "inner", 0o755)
	s.put("folder-next", "sorts between a folder and its contents", 0o600)
	must(s.T, syscall.Mkfifo(s.dir+"pipe", 0o600))
	for name, target := range map[string]string{
		"link": "plain", "dangling": "none\n", "loop": "loop", "shortcut": s.dir + "folder/inner", "folder/up": "..",
	} {
		must(s.T, os.Symlink(target, s.dir+name))
	}
	return append(names, "folder", "folder/", "pipe", "link", "dangling", "shortcut", "shortcut/../none/x", "none", "plain/x")
}

// sameFiles leaves out the time of access, which looking changes, and what BusyBox cannot tell.
func (s subject) sameFiles(got, want []File) {
	s.Helper()
	if len(got) != len(want) {
		s.Fatalf("got %d files, want %d", len(got), len(want))
	}
	for i := range got {
		for _, file := range []*File{&got[i], &want[i]} {
			if file.Accessed = (time.Time{}); len(file.Content) == 0 {
				file.Content = nil
			}
			if s.backend == "busybox" {
				file.Modified, file.Changed = file.Modified.Truncate(time.Second), file.Changed.Truncate(time.Second)
			}
		}
		if !reflect.DeepEqual(got[i], want[i]) {
			s.Errorf("got  %+v\nwant %+v", got[i], want[i])
		}
	}
}

func testInspectAgrees(s subject) {
	queries := []Query{{Path: ""}, {Path: "/dev/null"}, {Path: s.dir + "loop", Follow: true}}
	for _, name := range s.makeTree() {
		path := s.dir + name
		queries = append(queries, Query{Path: path, Checksum: "sha1"}, Query{Path: path, Follow: true, Checksum: "sha256"},
			Query{Path: path, Follow: true, Content: true, Checksum: "md5"}, Query{Path: path, Content: true, RealPath: true})
	}
	want, err := new(local).inspect(s.Context(), nil, queries)
	must(s.T, err)
	got, err := s.Inspect(s.Context(), queries...)
	must(s.T, err)
	s.sameFiles(got, want)
}

func testWalk(s subject) {
	s.makeTree()
	for i := range 2*pathsPerCall + 1 {
		s.put("folder/"+strconv.Itoa(i), "", 0o600)
	}
	must(s.T, os.Chtimes(s.put("stray\xff", "", 0o600), time.Time{}, time.Unix(-2, 0)))
	if os.Getuid() == 0 {
		must(s.T, os.Chown(s.dir+"folder/1", 1, 1))
		must(s.T, os.Chown(s.dir+"folder/2", 1, 1))
		must(s.T, os.Chown(s.dir+"folder/3", 4321, 1))
	}
	for _, walk := range []Walk{
		{Root: s.dir + "folder", Follow: true}, {Root: s.dir, Follow: true, Depth: 2},
		{Root: s.dir}, {Root: s.dir + "folder", Depth: 1}, {Root: s.dir, Depth: 2, Checksum: "sha1"},
		{Root: s.dir, Follow: true, Checksum: "md5"}, {Root: s.dir + "shortcut"},
	} {
		want, err := new(local).walk(s.Context(), walk)
		must(s.T, err)
		got, err := s.Walk(s.Context(), walk)
		must(s.T, err)
		s.sameFiles(got, want)
	}
	files, err := s.Walk(s.Context(), Walk{Root: s.dir + "shortcut"})
	must(s.T, err)
	equal(s, "entries", fmt.Sprint(len(files), files[1].Path), "2"+s.dir+"shortcut/file")
	_, err = s.Walk(s.Context(), Walk{Root: s.dir + "none"})
	fails(s, err, syscall.ENOENT)
	_, err = s.Walk(s.Context(), Walk{Root: s.dir + "plain"})
	fails(s, err, syscall.ENOTDIR)
}

func testManyContents(s subject) {
	var queries []Query
	for _, name := range s.makeTree() {
		queries = append(queries, Query{Path: s.dir + name, Content: true}, Query{Path: s.dir + name, Follow: true, Content: true})
	}
	for i := range manyContents {
		queries = append(queries, Query{Path: s.put(strconv.Itoa(i), strings.Repeat("x", i), 0o600), Content: true})
	}
	// A file in /proc has more content than its size says.
	queries = append(queries, Query{Path: "/proc/version", Content: true}, Query{Path: s.dir + "plain", Content: true})
	want, err := new(local).inspect(s.Context(), nil, queries)
	must(s.T, err)
	got, err := s.Inspect(s.Context(), queries...)
	must(s.T, err)
	s.sameFiles(got, want)
}

func testRead(s subject) {
	data := randomBytes(3 << 20)
	var got bytes.Buffer
	must(s.T, s.Read(s.Context(), s.put(awkward, string(data), 0o600), &got))
	equal(s, "the content is whole", bytes.Equal(got.Bytes(), data), true)
	fails(s, s.Read(s.Context(), s.dir+"none", &got), syscall.ENOENT)
	fails(s, s.Read(s.Context(), s.dir, &got), syscall.EISDIR)
	says(s, s.Read(s.Context(), "/dev/zero", failingWriter{}), "short write")
}

func testPipelined(s subject) {
	var group sync.WaitGroup
	for i := range 40 {
		content := strings.Repeat(strconv.Itoa(i), 20000)
		path := s.put(strconv.Itoa(i), content, 0o600)
		group.Go(func() {
			files, err := s.Inspect(s.Context(), Query{Path: path, Content: true})
			if err != nil || string(files[0].Content) != content {
				s.Errorf("file %d came back wrong: %v", i, err)
			}
		})
	}
	group.Wait()
}

func TestStatusInTheFormatOfBSD(t *testing.T) {
	file, rest, ok := parseStatus("81A4/501/20/6/8/4096/77/16777232/0/1/1.5/2.000000001/3/ann/(20)//a/b\n")
	equal(t, "status", fmt.Sprintf("%v %v %o %q %q %d %q", ok, file.IsRegular(), file.Mode, file.Owner, file.Group,
		file.Modified.UnixNano(), rest), `true true 644 "ann" "" 2000000001 "/a/b\n"`)
}
