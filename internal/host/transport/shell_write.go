package transport

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"syscall"

	"goplay/internal/python/shellwords"
)

// writesPerCall is how many files share a private folder, and the programs that make, empty and remove it.
const writesPerCall = 512

// write sends the next Write, and with it those that follow and can share its folder, its chmod and its mv.
func (e *editor) write(first Write) error {
	path := e.abs(first.Path)
	folder, start := folderOf(path), e.index
	if folder == path {
		return e.giveUp(&fs.PathError{Op: "write", Path: first.Path, Err: syscall.EISDIR})
	}
	names := e.namesToWrite(first, folder)
	alone := len(names) == 1 && isPublic(first.Attrs) && !first.Unsafe && len(first.Validate) == 0
	switch {
	case alone:
		e.step("gp_open_alone", e.temp(path), path)
	case first.Unsafe:
		e.step(e.withTempDirs("gp_stage_anywhere", e.temp(path), path)...)
	default:
		e.step("gp_stage", e.temp(path))
	}
	if err := e.fill(folder, names, alone); err != nil || e.failure != nil {
		return err
	}
	e.index = start
	defer func() { e.index += len(names) }()
	return e.commit(first, folder, names)
}

// isPublic reports whether everyone may read a file. Any other needs a private folder: a shell can restrict a new file
// only by its umask, and a folder's default ACL overrides that.
func isPublic(attrs Attrs) bool { return attrs.Mode != nil && *attrs.Mode&0o044 == 0o044 }

// fill gives the next writes their content.
func (e *editor) fill(folder string, names []string, alone bool) error {
	start := e.index
	if len(names) > 1 && e.changes[start].(Write).From != "" {
		var sources []string
		for _, change := range e.changes[start : start+len(names)] {
			sources = append(sources, e.abs(change.(Write).From))
		}
		e.stepInBatches(sources, "gp_copy_all", folder)
		return nil
	}
	for i, name := range names {
		e.index = start + i
		var err error
		switch w := e.changes[e.index].(Write); {
		case alone:
			err = e.content(w)
		case e.fitsInline(w):
			err = e.inline(w, "gp_write", folder, name)
		default:
			e.step("gp_open", folder+name, name)
			err = e.content(w)
		}
		if err != nil || e.failure != nil {
			return err
		}
	}
	return nil
}

// isPlain reports whether a write needs no steps of its own beyond its content.
func isPlain(w Write) bool {
	return len(w.Validate) == 0 && w.Backup == "" && !w.Unsafe
}

// sharesFolder reports whether two writes can be staged together. Copies can if cp may give them their sources' names and modes.
func sharesFolder(a, b Write) bool {
	copies := func(w Write) bool {
		return w.Attrs.Mode != nil && w.From[len(folderOf(w.From)):] == w.Path[len(folderOf(w.Path)):]
	}
	return isPlain(a) && isPlain(b) && (a.From == "" && b.From == "" || copies(a) && copies(b)) &&
		ownerOf(a.Attrs) == ownerOf(b.Attrs) && modeOf(a.Attrs) == modeOf(b.Attrs)
}

func (e *editor) namesToWrite(first Write, folder string) []string {
	names := []string{e.abs(first.Path)[len(folder):]}
	bytes := 0
	for _, change := range e.changes[e.index+1:] {
		w, ok := change.(Write)
		if !ok || !sharesFolder(first, w) || len(names) == writesPerCall || bytes > argumentBytes {
			break
		}
		path := e.abs(w.Path)
		if bytes += len(path); folderOf(path) != folder || path == folder || slices.Contains(names, path[len(folder):]) {
			break
		}
		names = append(names, path[len(folder):])
	}
	return names
}

func (e *editor) content(w Write) error {
	if w.Open == nil {
		e.step("gp_copy", e.abs(w.From))
		return nil
	}
	if e.fitsInline(w) {
		return e.inline(w, "gp_put")
	}
	content, err := w.Open()
	if err != nil {
		return e.giveUp(err)
	}
	defer func() { _ = content.Close() }()
	err = e.stream(content, w.Size)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errWrongSize(w)
	}
	if err != nil || e.failure != nil {
		return err
	}
	if extra, _ := io.ReadFull(content, make([]byte, 1)); extra > 0 {
		return e.giveUp(errWrongSize(w))
	}
	return nil
}

func (e *editor) fitsInline(w Write) bool { return w.Open != nil && w.Size <= e.inlineLimit }

// inline adds a step whose last argument is the content.
func (e *editor) inline(w Write, words ...string) error {
	content, err := w.Open()
	if err != nil {
		return e.giveUp(err)
	}
	defer func() { _ = content.Close() }()
	data := make([]byte, w.Size+1)
	switch size, err := io.ReadFull(content, data); {
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
		return e.giveUp(err)
	case int64(size) != w.Size:
		return e.giveUp(errWrongSize(w))
	}
	e.step(append(words, asFormat(data[:w.Size]))...)
	return e.flushIfFull()
}

func (e *editor) commit(w Write, folder string, names []string) error {
	owner, mode := ownerOf(w.Attrs), modeOf(w.Attrs)
	e.stepOnStaged(names, "gp_finish", owner, mode, folder)
	if len(w.Validate) > 0 {
		if err := e.validate(w); err != nil || e.failure != nil {
			return err
		}
	}
	if w.Backup != "" {
		e.step("gp_back_up", e.abs(w.Path), e.temp(e.abs(w.Backup)), e.abs(w.Backup))
	}
	if w.Unsafe {
		e.step("gp_commit_anyhow", owner, mode, folder, names[0])
	} else {
		e.stepOnStaged(names[:len(names)-1], "gp_commit", folder, names[len(names)-1])
	}
	return nil
}

// stepOnStaged appends the paths of files in the private folder to a step. The shell would need quadratic time to list them.
func (e *editor) stepOnStaged(names []string, words ...string) {
	fmt.Fprintf(&e.pending, "gp_step %d %s", e.index, shellwords.Join(words))
	for _, name := range names {
		e.pending.WriteString(` "$gp_temp"/` + shellwords.Quote(name))
	}
	e.pending.WriteByte('\n')
}

func (e *editor) validate(w Write) error {
	temp, err := e.await(`"$gp_new"`)
	if err != nil || e.failure != nil {
		return err
	}
	var stdout, stderr boundedBuffer
	code, err := e.run(e.ctx, Command{Argv: validationArgv(w, temp), Env: e.env, UTF8: true, Stdout: &stdout, Stderr: &stderr}, runOptions{})
	if err != nil && !e.usable() {
		return err
	}
	e.begin()
	if err == nil && code != 0 {
		err = &ValidationError{Output{Code: code, Stdout: stdout.data, Stderr: stderr.data}}
	}
	if err != nil {
		return e.giveUp(err)
	}
	return nil
}

// giveUp fails because of an error on the controller. Earlier changes are still made, and if one fails, its error is returned.
func (e *editor) giveUp(reason error) error {
	e.pending.WriteString("exec 6>&-\ngp_clean\n")
	e.failure = reason
	return nil
}
