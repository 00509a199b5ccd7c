package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"goplay/internal/diag"
)

func (l *local) apply(ctx context.Context, env map[string]string, temp TempDirs, changes []Change) error {
	l.machine.endIdleGuests(nil, Become{})
	defer l.machine.noteAct(nil)
	for _, change := range changes {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := l.change(ctx, env, temp, change); err != nil {
			return err
		}
	}
	return nil
}

func (l *local) change(ctx context.Context, env map[string]string, temp TempDirs, change Change) error {
	switch c := change.(type) {
	case Write:
		return l.write(ctx, env, temp, c)
	case Mkdir:
		return pathError("mkdir", c.Path, makeFolder(l.abs(c.Path), c.Attrs))
	case Link:
		return pathError("link", c.Path, l.link(c))
	case Remove:
		if err := os.RemoveAll(l.abs(c.Path)); !errors.Is(err, syscall.ENOTDIR) {
			return pathError("remove", c.Path, err)
		}
	case Rename:
		return pathError("rename", c.From, l.rename(ctx, l.abs(c.From), l.abs(c.To)))
	case SetAttrs:
		return pathError("change attributes of", c.Path, setAttrs(l.abs(c.Path), c.Attrs, c.Follow))
	case SetTimes:
		if c.Now {
			return pathError("touch", c.Path, unix.Utimes(l.abs(c.Path), nil))
		}
		return pathError("touch", c.Path, os.Chtimes(l.abs(c.Path), c.Accessed, c.Modified))
	}
	return nil
}

func makeFolder(path string, attrs Attrs) error {
	mode := fs.FileMode(0o777)
	if attrs.Mode != nil {
		mode = 0o700
	}
	if err := os.Mkdir(path, mode); err != nil {
		if info, statErr := os.Stat(path); statErr != nil || !info.IsDir() {
			return err
		}
	}
	return setAttrs(path, attrs, true)
}

func (l *local) link(c Link) error {
	path := l.abs(c.Path)
	temp := l.temp(path)
	var err error
	if c.Hard {
		err = os.Link(l.abs(c.Target), temp)
	} else {
		err = os.Symlink(c.Target, temp)
	}
	if err != nil {
		return err
	}
	// If both names are links to one file, rename succeeds and leaves both, so the temporary name must be removed.
	defer func() { _ = os.Remove(temp) }()
	return unix.Rename(temp, path)
}

func (l *local) rename(ctx context.Context, from, to string) error {
	err := unix.Rename(from, to)
	if !errors.Is(err, syscall.EXDEV) {
		return err
	}
	if info, err := os.Lstat(to); err == nil && (info.IsDir() || info.Mode()&fs.ModeSymlink != 0) {
		if err := os.Remove(to); err != nil {
			return err
		}
	}
	var complaint boundedBuffer
	code, err := l.run(ctx, Command{Argv: []string{"mv", "-f", from, to}, Stdout: &complaint, Stderr: &complaint})
	if err == nil && code != 0 {
		return errors.New(strings.TrimSpace(string(complaint.data)))
	}
	return err
}

func setAttrs(path string, attrs Attrs, follow bool) error {
	uid, gid, err := lookUpOwners(attrs)
	if err != nil {
		return err
	}
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	isLink := !follow && info.Mode()&fs.ModeSymlink != 0
	switch {
	case uid < 0 && gid < 0:
	case isLink:
		err = os.Lchown(path, uid, gid)
	default:
		err = os.Chown(path, uid, gid)
	}
	if err != nil || isLink || attrs.Mode == nil {
		return err
	}
	return unix.Chmod(path, *attrs.Mode)
}

// lookUpOwners returns -1 for what is not given.
func lookUpOwners(attrs Attrs) (uid, gid int, err error) {
	uid, gid = -1, -1
	if attrs.Owner != "" {
		if uid, err = strconv.Atoi(attrs.Owner); err != nil {
			u, err := user.Lookup(attrs.Owner)
			if err != nil {
				return 0, 0, errUnknownOwner(attrs.Owner)
			}
			uid, _ = strconv.Atoi(u.Uid)
		}
	}
	if attrs.Group != "" {
		if gid, err = strconv.Atoi(attrs.Group); err != nil {
			g, err := user.LookupGroup(attrs.Group)
			if err != nil {
				return 0, 0, errUnknownGroup(attrs.Group)
			}
			gid, _ = strconv.Atoi(g.Gid)
		}
	}
	return uid, gid, nil
}

func errUnknownOwner(name string) error {
	return diag.Errorf(diag.General, diag.Pos{}, "chown failed: %w user %s", ErrUnknownName, name)
}

func errUnknownGroup(name string) error {
	return diag.Errorf(diag.General, diag.Pos{}, "chgrp failed: %w group %s", ErrUnknownName, name)
}

// temp returns a new name beside path. The first time in a folder, it removes what killed runs left there.
func (l *local) temp(path string) string {
	folder := folderOf(path)
	if _, done := l.swept.LoadOrStore(folder, true); !done {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			rest, ours := strings.CutPrefix(entry.Name(), l.tempPrefix)
			writer, _, _ := strings.Cut(rest, "-")
			if pid, err := strconv.Atoi(writer); ours && err == nil && hasEnded(pid) {
				_ = os.RemoveAll(folder + entry.Name())
			}
		}
	}
	return tempPath(path, l.tempPrefix, os.Getpid())
}

// hasEnded reports whether a process has ended. A zombie counts, since a container's first process may never reap it.
func hasEnded(pid int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // not every system has it
	return strings.Contains(string(status), "\nState:\tZ") || errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
}

func (l *local) write(ctx context.Context, env map[string]string, tempDirs TempDirs, w Write) error {
	path := l.abs(w.Path)
	old, err := l.describe(path, true, names{})
	if err != nil {
		return err
	}
	if old.IsDir() {
		return &fs.PathError{Op: "write", Path: w.Path, Err: syscall.EISDIR}
	}
	temp := l.temp(path) + tempSuffix(w)
	file, err := createPrivate(temp)
	inPlace := err != nil && w.Unsafe && old.Exists
	if inPlace {
		var folder string
		self := &host{temp: tempDirs, open: func(context.Context) (backend, error) { return l, nil }}
		if folder, err = MakeTempDir(ctx, self, ForData); err != nil {
			return err
		}
		defer func() { _ = os.Remove(folder) }()
		temp = below(folder, "new") + tempSuffix(w)
		file, err = createPrivate(temp)
	}
	if err != nil {
		return pathError("write", w.Path, err)
	}
	defer func() { _ = os.Remove(temp) }()
	if err := errors.Join(l.fill(ctx, file, w), file.Close()); err != nil {
		return err
	}
	if err := l.inherit(temp, old, w.Attrs); err != nil {
		return pathError("change attributes of", w.Path, err)
	}
	if err := l.validate(ctx, env, w, temp); err != nil {
		return err
	}
	if w.Backup != "" && old.Exists {
		if err := l.backUp(ctx, old, l.abs(w.Backup)); err != nil {
			return pathError("write", w.Backup, err)
		}
	}
	if !inPlace {
		if err := unix.Rename(temp, path); err == nil || !w.Unsafe {
			return pathError("write", w.Path, err)
		}
	}
	return pathError("write", w.Path, l.overwrite(path, temp, w.Attrs))
}

func createPrivate(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

func (l *local) fill(ctx context.Context, file *os.File, w Write) error {
	if w.Open == nil {
		return l.read(ctx, w.From, file)
	}
	content, err := w.Open()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	n, err := io.Copy(file, io.LimitReader(contextReader{ctx, content}, w.Size+1))
	if err == nil && n != w.Size {
		return errWrongSize(w)
	}
	return err
}

// inherit gives a new file the old file's attributes, as far as this user is allowed to, and then applies attrs.
func (l *local) inherit(path string, old File, attrs Attrs) error {
	mode := uint32(0o666 &^ l.self.Umask)
	if old.Exists {
		mode = old.Mode
		if os.Chown(path, old.UID, old.GID) != nil {
			_ = os.Chown(path, -1, old.GID)
		}
		copyExtendedAttributes(old.Path, path)
	}
	if attrs.Mode == nil {
		attrs.Mode = &mode
	}
	return setAttrs(path, attrs, true)
}

// copyExtendedAttributes carries over ACLs and SELinux labels, where the file system and the user's rights allow.
func copyExtendedAttributes(from, to string) {
	if size, err := unix.Listxattr(from, nil); err != nil || size == 0 {
		return
	}
	buffer := make([]byte, 64<<10)
	size, err := unix.Listxattr(from, buffer)
	if err != nil {
		return
	}
	for name := range strings.SplitSeq(string(buffer[:size]), "\x00") {
		// The kernel drops capabilities when content changes, and so must a replacement.
		if size, err := unix.Getxattr(from, name, buffer); err == nil && name != "security.capability" {
			_ = unix.Setxattr(to, name, buffer[:size], 0)
		}
	}
}

func (l *local) validate(ctx context.Context, env map[string]string, w Write, temp string) error {
	if len(w.Validate) == 0 {
		return nil
	}
	var stdout, stderr boundedBuffer
	code, err := l.run(ctx, Command{Argv: validationArgv(w, temp), Env: env, UTF8: true, Stdout: &stdout, Stderr: &stderr})
	if err == nil && code != 0 {
		return &ValidationError{Output{Code: code, Stdout: stdout.data, Stderr: stderr.data}}
	}
	return err
}

func (l *local) backUp(ctx context.Context, old File, path string) error {
	temp := l.temp(path)
	file, err := createPrivate(temp)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp) }()
	if err := errors.Join(l.read(ctx, old.Path, file), file.Close()); err != nil {
		return err
	}
	if err := errors.Join(l.inherit(temp, old, Attrs{}), os.Chtimes(temp, time.Time{}, old.Modified)); err != nil {
		return err
	}
	return unix.Rename(temp, path)
}

// overwrite cannot be cancelled, since that would leave half a file.
func (l *local) overwrite(path, from string, attrs Attrs) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	if err := errors.Join(l.read(context.Background(), from, file), file.Close()); err != nil {
		return err
	}
	return setAttrs(path, attrs, true)
}

// ErrUnknownName is in the error of a change whose owner or group the host does not have.
var ErrUnknownName error = diag.Errorf(diag.General, diag.Pos{}, "failed to look up")
