package transport

import (
	"errors"
	"io"
	"io/fs"
	"slices"
	"syscall"
)

// writesPerCall is how many files share a private folder, and the programs that make, empty and remove it.
const writesPerCall = 128

// write sends the next Write, and with it those that follow and can share its folder, its chmod and its mv.
func (e *editor) write(first Write) error {
	path := e.abs(first.Path)
	folder, start := folderOf(path), e.index
	if folder == path {
		return e.giveUp(&fs.PathError{Op: "write", Path: first.Path, Err: syscall.EISDIR})
	}
	names := e.namesToWrite(first, folder)
	alone := len(names) == 1 && first.Attrs.Mode != nil && !first.Unsafe && len(first.Validate) == 0
	switch {
	case alone:
		e.step("gp_open_alone", e.temp(path), path)
	case first.Unsafe:
		e.step("gp_stage_anywhere", e.temp(path), path)
	default:
		e.step("gp_stage", e.temp(path))
	}
	for i, name := range names {
		if e.index = start + i; !alone {
			e.step("gp_open", folder+name, name)
		}
		if err := e.content(e.changes[e.index].(Write)); err != nil || e.failure != nil {
			return err
		}
	}
	e.index = start
	defer func() { e.index += len(names) }()
	return e.commit(first, folder, names)
}

func (e *editor) namesToWrite(first Write, folder string) []string {
	plain := func(w Write) bool { return len(w.Validate) == 0 && w.Backup == "" && !w.Unsafe && w.From == "" }
	names := []string{e.abs(first.Path)[len(folder):]}
	for _, change := range e.changes[e.index+1:] {
		w, ok := change.(Write)
		if !ok || !plain(first) || !plain(w) || len(names) == writesPerCall {
			break
		}
		path := e.abs(w.Path)
		if folderOf(path) != folder || path == folder || slices.Contains(names, path[len(folder):]) ||
			ownerOf(w.Attrs) != ownerOf(first.Attrs) || modeOf(w.Attrs) != modeOf(first.Attrs) {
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
	content, err := w.Open()
	if err != nil {
		return e.giveUp(err)
	}
	defer func() { _ = content.Close() }()
	if w.Size <= e.inlineLimit {
		return e.inline(w, content)
	}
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

func (e *editor) inline(w Write, content io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(content, w.Size+1))
	switch {
	case err != nil:
		return e.giveUp(err)
	case int64(len(data)) != w.Size:
		return e.giveUp(errWrongSize(w))
	case len(data) > 0:
		e.step("gp_put", asFormat(data))
	}
	if e.pending.Len() > flushSize {
		return e.flush()
	}
	return nil
}

func (e *editor) commit(w Write, folder string, names []string) error {
	owner, mode := ownerOf(w.Attrs), modeOf(w.Attrs)
	e.step(append([]string{"gp_finish", owner, mode, folder}, names...)...)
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
		e.step(append([]string{"gp_commit", folder}, names...)...)
	}
	return nil
}

func (e *editor) validate(w Write) error {
	temp, err := e.await(`"$gp_new"`)
	if err != nil || e.failure != nil {
		return err
	}
	var stdout, stderr boundedBuffer
	code, err := e.run(e.ctx, Command{Argv: validationArgv(w, temp), Env: e.env, Stdout: &stdout, Stderr: &stderr}, false)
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

// giveUp fails for a reason on this side. The changes before this one are still made, and their failure comes first.
func (e *editor) giveUp(reason error) error {
	e.pending.WriteString("exec 6>&-\ngp_clean\n")
	e.failure = reason
	return nil
}
