package picture

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"syscall"

	"goplay/internal/host/transport"
)

// editor makes one task's changes in the picture, and fails where the host would.
type editor struct {
	*View
	// unknown says that the changes may not be made, or not in this way.
	unknown bool
	// contents holds what the task writes, by the path as the module spelt it.
	contents map[string]*content
	// begun says that the task has changed a file.
	begun bool
	// random says that the real run of the step writes other content.
	random bool
}

func (e *editor) change(ctx context.Context, one transport.Change) error {
	switch c := one.(type) {
	case transport.Write:
		return e.write(ctx, c)
	case transport.Mkdir:
		return e.mkdir(ctx, c.Path, c.Attrs)
	case transport.Link:
		return e.link(ctx, c)
	case transport.Remove:
		return e.remove(ctx, c.Path)
	case transport.Rename:
		return e.rename(ctx, c)
	case transport.SetAttrs:
		return e.edit(ctx, c.Path, c.Follow, func(n *node) error { return e.setAttrs(ctx, c.Path, n, c.Attrs) })
	case transport.SetTimes:
		return e.edit(ctx, c.Path, true, func(n *node) error { return e.setTimes(n, c) })
	}
	return nil
}

// locate returns the place of an entry that is to be made, replaced or removed. The folder for it must exist.
func (e *editor) locate(ctx context.Context, op, name string) (place, error) {
	at, err := e.resolve(ctx, cmp.Or(strings.TrimRight(name, "/"), name), false)
	var cause syscall.Errno
	switch {
	case err != nil || at.unknown != nil || at.node.exists():
		return at, err
	case at.denied:
		cause = syscall.EACCES
	case !at.parent.exists() && op == "write":
		return at, fmt.Errorf("the destination folder %s does not exist, and no earlier task makes it", folderOf(name))
	case !at.parent.exists():
		cause = syscall.ENOENT
	case !at.parent.isDir():
		cause = syscall.ENOTDIR
	default:
		return at, nil
	}
	return at, &fs.PathError{Op: op, Path: name, Err: cause}
}

// folderOf is path.Dir, but keeps "..", whose meaning depends on links. It returns "" for the root.
func folderOf(name string) string {
	folder, _ := path.Split(strings.TrimRight(name, "/"))
	return strings.TrimRight(folder, "/")
}

// isLocked reports whether the task's user is sure to be unable to change the entries of a place's folder.
func (e *editor) isLocked(at place) bool {
	return at.unknown == nil && at.parent.exists() && !e.permits(at.parent, toWrite)
}

// vacancy returns the place for a file or a link, which may replace anything but a folder.
func (e *editor) vacancy(ctx context.Context, op, name string, inPlace bool) (place, error) {
	at, err := e.locate(ctx, op, name)
	if err != nil {
		return at, err
	}
	// Even a change that fails leaves a temporary file there for a moment.
	e.stirFolder(at)
	var cause syscall.Errno
	switch {
	case at.node.isDir():
		cause = syscall.EISDIR
	case strings.HasSuffix(name, "/"):
		cause = syscall.ENOTDIR
	case e.isLocked(at) && (!inPlace || !at.node.exists()):
		cause = syscall.EACCES
	default:
		return at, nil
	}
	return at, &fs.PathError{Op: op, Path: name, Err: cause}
}

// fresh returns a node as the task's user would create it.
func (e *editor) fresh(ctx context.Context, at place, kind fs.FileMode, mode uint32) (*node, error) {
	now := e.picture.now
	file := transport.File{
		Exists: true, Type: kind, Mode: mode &^ uint32(e.account.Umask), UID: e.account.UID, GID: e.account.GID, Owner: e.account.User,
		Links: 1, Inode: uint64(e.picture.ids.next()), Blocks: firstPlaceholder, BlockSize: firstPlaceholder, Device: firstPlaceholder,
		Accessed: now, Modified: now, Changed: now,
	}
	if at.parent.exists() {
		if file.Device = at.parent.file.Device; at.parent.file.Mode&setGID != 0 {
			if file.GID = at.parent.file.GID; kind == fs.ModeDir {
				file.Mode |= setGID
			}
		}
	}
	if kind == fs.ModeDir {
		e.picture.stir(&file)
	}
	fields, err := e.entry(ctx, group, strconv.Itoa(file.GID))
	if fields != nil {
		file.Group = fields[0]
	}
	return &node{file: file}, err
}

// put records that the task changes a node, which is the entry at a path.
func (e *editor) put(name string, n *node) {
	m := e.machine
	n.by, n.deliveries, n.unknown, n.file.Changed = e.task.Self, len(m.deliveries), n.unknown || e.unknown, e.picture.now
	if n.origin != "" && n.hasOtherNames() {
		m.inodes[inodeOf(n.file)] = n
	}
	m.entries[name], e.begun = n, true
	m.index(name)
}

// unlink takes one name from a node that has several.
func (e *editor) unlink(at place) {
	if at.node.hasOtherNames() {
		e.put(at.path, at.node)
		at.node.file.Links--
	}
}

// replace puts a node in the place of whatever is there.
func (e *editor) replace(at place, n *node) {
	if e.unlink(at); !e.unknown {
		e.machine.forgetBelow(at.path)
	}
	e.put(at.path, n)
	e.stirFolder(at)
}

// stirFolder notes that the entries of a place's folder change.
func (e *editor) stirFolder(at place) {
	if !at.parent.isDir() {
		return
	} else if e.picture.stir(&at.parent.file); at.parent.by == nil {
		e.machine.stirred[at.parent.origin] = e.task.Self
	}
}

func (e *editor) write(ctx context.Context, w transport.Write) error {
	at, err := e.vacancy(ctx, "write", w.Path, w.Unsafe)
	if err != nil {
		return err
	}
	n, err := e.fresh(ctx, at, 0, 0o666)
	if err != nil {
		return err
	}
	old, err := e.resolve(ctx, w.Path, true)
	switch {
	case err != nil:
		return err
	case old.node.isDir():
		return &fs.PathError{Op: "write", Path: w.Path, Err: syscall.EISDIR}
	case old.node.exists():
		e.inherit(n, old.node)
	}
	// A file that replaces an unknown one inherits unknown attributes, unless the task gives them all.
	givesAll := w.Attrs.Mode != nil && w.Attrs.Owner != "" && w.Attrs.Group != ""
	n.hazy = (n.hazy || at.unknown != nil) && !givesAll || e.task.Varies() || e.random
	// What is written in place keeps its owner and its other names.
	n.hazy = n.hazy || e.isLocked(at)
	if w.Open != nil {
		n.content = e.contents[w.Path]
		n.file.Size = n.content.size
	} else if err := e.copyContent(ctx, n, w.From); err != nil {
		return err
	}
	attrs := w.Attrs
	attrs.Mode = cmp.Or(attrs.Mode, new(n.file.Mode))
	if err := e.setAttrs(ctx, w.Path, n, attrs); err != nil {
		return err
	}
	if w.Backup != "" {
		if err := e.backUp(ctx, old, w.Backup); err != nil {
			return err
		}
	}
	e.replace(at, n)
	return nil
}

// backUp plans a copy of a file. The real run gives it another name, so only a list of the folder is in doubt.
func (e *editor) backUp(ctx context.Context, old place, name string) error {
	if !old.node.exists() {
		return nil
	} else if !e.permits(old.node, toRead) {
		return &fs.PathError{Op: "write", Path: name, Err: syscall.EACCES}
	}
	at, err := e.vacancy(ctx, "write", name, false)
	if err == nil {
		e.machine.markTree(at.path, e.task.Self)
	}
	return err
}

func (e *editor) copyContent(ctx context.Context, to *node, from string) error {
	source, err := e.resolve(ctx, from, true)
	if err != nil {
		return err
	} else if !source.node.exists() {
		return &fs.PathError{Op: "open", Path: from, Err: syscall.ENOENT}
	}
	to.origin, to.content, to.file.Size = source.node.origin, source.node.content, source.node.file.Size
	to.hazy = to.hazy || source.node.hazy
	return nil
}

func (e *editor) mkdir(ctx context.Context, name string, attrs transport.Attrs) error {
	at, err := e.locate(ctx, "mkdir", name)
	switch {
	case err != nil:
		return err
	case !at.node.exists() && e.isLocked(at):
		return &fs.PathError{Op: "mkdir", Path: name, Err: syscall.EACCES}
	case !at.node.exists():
		n, err := e.fresh(ctx, at, fs.ModeDir, 0o777)
		if err != nil {
			return err
		}
		n.unknown = at.unknown != nil
		e.put(at.path, n)
		e.stirFolder(at)
		return e.setAttrs(ctx, name, n, attrs)
	}
	if at, err = e.resolve(ctx, name, true); err != nil {
		return err
	} else if !at.node.isDir() && at.unknown == nil {
		return &fs.PathError{Op: "mkdir", Path: name, Err: syscall.EEXIST}
	}
	return e.change(ctx, transport.SetAttrs{Path: name, Attrs: attrs, Follow: true})
}

// mountEmpty covers a folder with an empty one that root owns.
func (e *editor) mountEmpty(ctx context.Context, name, mode string) error {
	at, err := e.resolve(ctx, name, true)
	if err != nil {
		return err
	}
	n, err := e.fresh(ctx, place{}, fs.ModeDir, 0)
	bits, _ := strconv.ParseUint(mode, 8, 12) // the module has written it
	n.file.Mode = uint32(bits)
	e.replace(at, n)
	return err
}

// mkdirAll makes a folder and its parents, as far as they are missing.
func (e *editor) mkdirAll(ctx context.Context, name string) error {
	name = path.Clean(name)
	at, err := e.resolve(ctx, name, true)
	if err != nil || at.node.isDir() || name == path.Dir(name) {
		return err
	} else if err := e.mkdirAll(ctx, path.Dir(name)); err != nil {
		return err
	}
	return e.mkdir(ctx, name, transport.Attrs{})
}

func (e *editor) link(ctx context.Context, l transport.Link) error {
	at, err := e.vacancy(ctx, "link", l.Path, false)
	if err != nil {
		return err
	}
	if !l.Hard {
		n, err := e.fresh(ctx, at, fs.ModeSymlink, 0)
		n.file.Mode, n.file.LinkTarget, n.file.Size = 0o777, l.Target, int64(len(l.Target))
		e.replace(at, n)
		return err
	}
	return e.edit(ctx, l.Target, false, func(n *node) error {
		if n.isDir() {
			return &fs.PathError{Op: "link", Path: l.Path, Err: syscall.EPERM}
		} else if !at.node.exists() || inodeOf(at.node.file) != inodeOf(n.file) {
			n.file.Links++
			e.replace(at, n)
		}
		return nil
	})
}

// edit changes a node that must exist.
func (e *editor) edit(ctx context.Context, name string, follow bool, do func(*node) error) error {
	at, err := e.resolve(ctx, name, follow)
	switch {
	case err != nil:
		return err
	case !at.node.exists() && at.unknown != nil:
		return nil
	case at.denied:
		return &fs.PathError{Op: changeAttributes, Path: name, Err: syscall.EACCES}
	case !at.node.exists():
		return &fs.PathError{Op: changeAttributes, Path: name, Err: syscall.ENOENT}
	}
	if err = do(at.node); err == nil {
		at.node.unknown = at.node.unknown || at.unknown != nil
		e.put(at.path, at.node)
	}
	return err
}
