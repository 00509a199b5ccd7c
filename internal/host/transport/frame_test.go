package transport

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"goplay/internal/test/testenv"
)

func TestScriptsPassShellcheck(t *testing.T) {
	files, err := filepath.Glob("sh/*.sh")
	must(t, err)
	if out, err := exec.Command(testenv.Need(t, "shellcheck", "shellcheck"), files...).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

// However a reply is cut up, and whatever its records hold short of this request's marker, they come out unchanged.
func FuzzFrames(f *testing.F) {
	marker := markerOf("SECRET", 12)
	f.Add([]byte("plain"), []byte{}, uint8(0))
	f.Add([]byte("@SECRET1:end\n@SECRET12"), []byte("@@SECRET123:end\n@"), uint8(3))
	f.Add([]byte("\x00\n"), marker, uint8(200))
	f.Fuzz(func(t *testing.T, first, second []byte, size uint8) {
		var (
			decoder frames
			got     []byte
		)
		for chunk := range slices.Chunk(slices.Concat(first, marker, []byte("one\n"), second, marker, []byte("two\n")), int(size)+1) {
			decoder.feed(bytes.Clone(chunk))
			for more := true; more; {
				var p piece
				if p, more, _ = decoder.next(marker); more && p.label != "" {
					got = append(got, "<"+p.label+">"...)
				}
				got = append(got, p.data...)
			}
		}
		if !bytes.Contains(first, marker) && !bytes.Contains(second, marker) {
			equal(t, "records", string(got), string(first)+"<one>"+string(second)+"<two>")
		}
	})
}

// A host may send anything. It must not make goplay panic.
func FuzzFindings(f *testing.F) {
	f.Add("rw,,\x00/a\x00/b\x00", "81a4/0/0/6/8/4096/7/9/0:0/1/1.5/-2.5/3/root/root//a\n", "abc  /a\n")
	f.Add(",,\x00/a\x00/a\nb\x00", "a1ff/0/0/6/8/4096/7/9/0/1/1/2/3/UNKNOWN/0//a\nb\n", "/a\x00b")
	f.Fuzz(func(t *testing.T, access, status, other string) {
		found := newFindings()
		_ = found.take("access", "", []byte(access))
		_ = found.take("lstat", "", []byte(status))
		for _, kind := range []string{"stat", "link", "links", "sum", "sums", "unreadable"} {
			_ = found.take(kind, "sha1", []byte(other))
		}
		for path := range found.own {
			if file, _ := found.answer(Query{Path: path, Checksum: "sha1"}, path, ""); !file.Exists {
				t.Errorf("%q is listed, and does not exist", path)
			}
		}
		_ = new(greeting).parse(map[string]string{"system": access, "root": status, "id": other})
	})
}

func FuzzListing(f *testing.F) {
	f.Add("rw/f/644/0/0/6/8/7/9/1/1.0000000000/-2.5000000000/3.0000000000/\x00a/b\x00\x00")
	f.Add("2\x00./a\x00./../b\x00")
	f.Fuzz(func(t *testing.T, text string) {
		entries, _ := parseEntries(text)
		names, _ := parseNames(text)
		takeSums(text, entries)
		for _, entry := range append(entries, names...) {
			if !filepath.IsLocal(entry.name) {
				t.Errorf("%q leads out of the folder", entry.name)
			}
		}
	})
}

func TestACutRequestDoesNothing(t *testing.T) {
	request := group(call("echo", "first") + call("echo", "second word"))
	for size := 1; size < bytes.LastIndexByte(request, '}'); size++ {
		cmd := exec.Command("/bin/sh")
		cmd.Stdin = bytes.NewReader(request[:size])
		if out, _ := cmd.Output(); len(out) > 0 {
			t.Errorf("%q printed %q", request[:size], out)
		}
	}
}
