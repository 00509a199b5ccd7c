package hostfile

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"goplay/internal/host/transport"
	"goplay/modules"
)

// Source is the content that a file should have.
type Source struct {
	// Name heads the new side of a diff.
	Name string
	Size int64
	SHA1 string
	// Open supplies the content, unless From names a file on the host that has it.
	Open func() (io.ReadCloser, error)
	From string
	// Mode, when set, is what a replaced file gets in place of its old mode. Nor does it keep its owner or context.
	Mode *uint32
	// Vaulted content is kept out of diffs.
	Vaulted bool
}

// Bytes returns a source that is held in memory.
func Bytes(name string, data []byte) Source {
	sum := sha1.Sum(data)
	size := int64(len(data))
	return Source{Name: name, Size: size, SHA1: hex.EncodeToString(sum[:]), Open: opener(bytes.NewReader(data), size)}
}

// Remote returns a source that is on the host. The file must have been inspected with its sha1 checksum.
func Remote(file transport.File) Source {
	return Source{Name: file.Path, Size: file.Size, SHA1: file.Checksum, From: file.Path}
}

// Local returns a source that is streamed from a file on the controller.
func Local(task *modules.Task, path string, decrypt bool) (Source, error) {
	var status unix.Stat_t
	if err := unix.Stat(path, &status); err != nil {
		return Source{}, &os.PathError{Op: "read", Path: path, Err: err}
	}
	if status.Mode&unix.S_IFMT != unix.S_IFREG {
		return Source{}, fmt.Errorf("%s is not a regular file", path)
	}
	scan := sync.OnceValues(func() (Source, error) { return scanLocal(path) })
	// All hosts share one reading. A write to the file makes the entry stale, and gives the file another key. One
	// that changed just now is not kept, since it could change again within the same tick of the clock.
	if changed := time.Unix(status.Ctim.Unix()); time.Since(changed) > 50*time.Millisecond {
		cached, _ := Cache(task, "local files").LoadOrStore(fileVersion{path, status.Ino, status.Size, changed.UnixNano()}, scan)
		scan = cached.(func() (Source, error))
	}
	source, err := scan()
	if err != nil || !source.Vaulted || !decrypt {
		source.Vaulted = false
		return source, err
	}
	data, err := task.Files.Read(path)
	source = Bytes(path, data)
	source.Vaulted = true
	return source, err
}

type fileVersion struct {
	path          string
	inode         uint64
	size, changed int64
}

func scanLocal(path string) (Source, error) {
	const vaultHeader = "$ANSIBLE_VAULT;"
	source := Source{Name: path, Open: func() (io.ReadCloser, error) { return os.Open(path) }}
	file, err := os.Open(path)
	if err != nil {
		return source, err
	}
	defer file.Close()
	header := make([]byte, len(vaultHeader))
	n, _ := file.ReadAt(header, 0)
	source.Vaulted = string(header[:n]) == vaultHeader
	source.SHA1, source.Size, err = digest(sha1.New(), file)
	return source, err
}

var copyBuffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

func digest(h hash.Hash, r io.Reader) (sum string, size int64, err error) {
	buffer := copyBuffers.Get().(*[256 << 10]byte)
	defer copyBuffers.Put(buffer)
	size, err = io.CopyBuffer(h, struct{ io.Reader }{r}, buffer[:])
	return hex.EncodeToString(h.Sum(nil)), size, err
}

// MD5Probe prints the MD5 of a file of up to 64 MiB. A host may forbid MD5, so it is not asked for as a checksum.
const MD5Probe = `[ -n "$(find -H "$1" -prune -type f -size -131073)" ] && { md5sum || md5; } <"$1" 2>/dev/null`

// MD5 returns the md5sum result field. It is nil for content so large that hashing it again would slow a copy.
func (s Source) MD5() any {
	const largest = 64 << 20
	if s.Open == nil || s.Size > largest {
		return nil
	}
	r, err := s.Open()
	if err != nil {
		return nil
	}
	defer r.Close()
	sum, _, err := digest(md5.New(), r)
	if err != nil {
		return nil
	}
	return sum
}

// ReadAll returns the content of a source that is not on the host.
func (s Source) ReadAll() ([]byte, error) {
	r, err := s.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

// Spooled is content that is kept on the controller, in a file without a name, until Close is called.
type Spooled struct {
	Source
	file *os.File
}

// Spool keeps what fill writes. If that fails, the result is closed and only tells how much had arrived.
func Spool(name string, fill func(io.Writer) error) (*Spooled, error) {
	file, err := os.CreateTemp("", "goplay-")
	spooled := &Spooled{Source: Source{Name: name}, file: file}
	if err != nil {
		return spooled, err
	}
	sum := sha1.New()
	if err = os.Remove(file.Name()); err == nil {
		err = fill(io.MultiWriter(file, sum))
	}
	spooled.Size, _ = file.Seek(0, io.SeekCurrent) // an open regular file always knows its offset
	spooled.SHA1, spooled.Open = hex.EncodeToString(sum.Sum(nil)), opener(file, spooled.Size)
	if err != nil {
		spooled.Close()
	}
	return spooled, err
}

// Reader reads the content from its start.
func (s *Spooled) Reader() *io.SectionReader { return io.NewSectionReader(s.file, 0, s.Size) }

// Close frees the content's space. The garbage collector does so for a plan that is never applied.
func (s *Spooled) Close() { _ = s.file.Close() }

// opener returns a Source's Open. Like a file, what it opens is an io.ReaderAt too.
func opener(content io.ReaderAt, size int64) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) { return section{io.NewSectionReader(content, 0, size)}, nil }
}

type section struct{ *io.SectionReader }

func (section) Close() error { return nil }
