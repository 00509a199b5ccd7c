package files

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"goplay/internal/host/transport"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

// treeEntry is one thing in a folder that is being copied. Its base is its path below the destination.
type treeEntry struct {
	parcel
	kind fs.FileMode
	// target is a link's text.
	target string
	// empty is set on a folder with no file below it. Only such a folder is adjusted if it exists already.
	empty bool
	// modified is set for a source on the host, whose time Ansible keeps within the folders that it makes.
	modified time.Time
	// label is the SELinux context of such a source, which is kept in the same places.
	label string
	// group, if set, is the one that the copy inherits from a set-group-ID folder further up.
	group string
}

// treeTop returns the name that a source folder gets at the destination: none if it was written with a slash.
func treeTop(src string) string {
	if name := hostfile.Base(src); name != "." && name != ".." {
		return name
	}
	return ""
}

func (m *copier) planLocalTree(ctx context.Context, task *modules.Task, root string) (modules.Plan, error) {
	tree := localTree{task: task, decrypt: m.Decrypt, follow: m.LocalFollow == nil || *m.LocalFollow}
	if _, err := tree.add(root, treeTop(m.Src), nil); err != nil {
		return modules.Plan{}, err
	}
	if treeTop(m.Src) == "" {
		root = hostfile.Join(root, "")
	}
	sync := treeSync{copier: m, batch: hostfile.NewBatch(task)}
	lone := loneFile(tree.entries)
	for i := range tree.entries {
		tree.entries[i].quiet = i != lone
	}
	dest, err := sync.plan(ctx, task, tree.entries)
	if err != nil {
		return failedAt(dest, err)
	}
	if lone >= 0 && sync.last != nil {
		return sync.last.copyPlan(task), nil
	}
	return asCopyOnFailure(sync.batch.PlanAt(m.Dest, "dest", hostfile.Join(m.Dest, ""), "src", root), dest), nil
}

// loneFile returns the index of a tree's only file, for which Ansible reports as if src had named it; or else -1.
func loneFile(entries []treeEntry) int {
	at := -1
	for i, entry := range entries {
		switch {
		case entry.kind == fs.ModeDir && !entry.empty:
		case entry.kind != 0 || at >= 0:
			return -1
		default:
			at = i
		}
	}
	return at
}

// treeSync is one copy of a folder.
type treeSync struct {
	*copier
	batch *hostfile.Batch
	// top is what is now where the first entry goes.
	top transport.File
	// last is the latest file that was planned.
	last *delivery
	// closing has the new folders that their owner could not fill with their final mode.
	closing []transport.Change
	// makesFolder says that one of the entries is a new folder.
	makesFolder bool
}

// localTree lists a folder of the controller, each folder before its contents.
type localTree struct {
	task            *modules.Task
	decrypt, follow bool
	entries         []treeEntry
}

// add lists source under name, and reports whether it is or holds a file.
func (t *localTree) add(source, name string, above []fs.FileInfo) (hasFile bool, err error) {
	info, err := os.Stat(source)
	loops := err == nil && slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) })
	if above != nil && (!t.follow || err != nil || loops) {
		if target, err := os.Readlink(source); err == nil {
			t.entries = append(t.entries, treeEntry{parcel: parcel{base: name}, kind: fs.ModeSymlink, target: target})
			return false, nil
		}
	}
	if err != nil {
		return false, err
	}
	if !info.IsDir() {
		content, err := hostfile.Local(t.task, source, t.decrypt)
		t.entries = append(t.entries, treeEntry{parcel: parcel{Source: content, base: name, mode: localMode(info)}})
		return true, err
	}
	own := len(t.entries)
	t.entries = append(t.entries, treeEntry{parcel: parcel{base: name}, kind: fs.ModeDir})
	children, err := os.ReadDir(source)
	if err != nil {
		return false, err
	}
	for _, child := range children {
		found, err := t.add(filepath.Join(source, child.Name()), path.Join(name, child.Name()), append(above, info))
		if err != nil {
			return false, err
		}
		hasFile = hasFile || found
	}
	t.entries[own].empty = !hasFile && name != ""
	return hasFile, nil
}

func (m *copier) planRemoteTree(ctx context.Context, task *modules.Task, src transport.File) (modules.Plan, error) {
	follow := m.LocalFollow != nil && *m.LocalFollow
	found, err := task.Host.Walk(ctx, transport.Walk{Root: src.Path, Follow: follow, Checksum: "sha1"})
	if err != nil {
		return modules.Plan{}, err
	}
	top := treeTop(src.Path)
	entries := []treeEntry{{parcel: parcel{Source: hostfile.Remote(src), base: top, mode: src.Mode}, kind: fs.ModeDir, modified: src.Modified, label: src.Context}}
	for _, file := range found {
		if file.Denied || file.Type&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			return modules.Plan{}, fmt.Errorf("cannot copy %s: it is not a readable file, folder or link", file.Path)
		}
		entries = append(entries, treeEntry{
			parcel: parcel{Source: hostfile.Remote(file), base: path.Join(top, below(src.Path, file.Path)), mode: file.Mode, quiet: true},
			kind:   file.Type, target: file.LinkTarget, modified: file.Modified, label: file.Context,
		})
	}
	if err := m.dropSetIDs(ctx, task.Host, entries); err != nil {
		return modules.Plan{}, err
	}
	sync := treeSync{copier: m, batch: hostfile.NewBatch(task)}
	dest, err := sync.plan(ctx, task, entries)
	if err != nil {
		return failedAt(dest, err)
	}
	if sync.makesFolder {
		if err := refuseACLs(ctx, task.Host, src.Path); err != nil {
			return modules.Plan{}, err
		}
	}
	if err := sync.ownStrays(ctx, task.Host, entries); err != nil {
		return modules.Plan{}, err
	}
	if dest.IsDir() || strings.HasSuffix(m.Dest, "/") {
		dest = sync.top
		dest.Path = hostfile.Join(m.Dest, top)
	}
	return asCopyOnFailure(sync.batch.PlanFor(dest, "dest", dest.Path, "src", src.Path, "checksum", nil, "md5sum", nil), dest), nil
}

// below returns the part of a path, as Walk gives it, that follows root.
func below(root, path string) string {
	return strings.TrimLeft(strings.TrimPrefix(path, hostfile.TrimSlash(root)), "/")
}

// plan plans copying entries, and returns what is at the destination now.
func (m *treeSync) plan(ctx context.Context, task *modules.Task, entries []treeEntry) (transport.File, error) {
	queries, queried := []transport.Query{{Path: m.Dest, Follow: true}}, transport.File{Path: m.Dest}
	for _, entry := range entries {
		query := m.query(hostfile.TrimSlash(hostfile.Join(m.Dest, entry.base)))
		query.Follow = entry.kind != fs.ModeSymlink
		queries = append(queries, query)
	}
	if err := task.Lock(ctx, m.Dest); err != nil {
		return queried, err
	}
	found, err := inspectTree(ctx, task.Host, queries, entries)
	if err != nil {
		return queried, err
	}
	dest := found[0]
	m.top = found[1]
	if !dest.IsDir() {
		parent := m.Dest
		if entries[0].base == "" {
			parent = hostfile.Dir(parent)
		}
		if err := m.batch.MkdirAll(ctx, parent, m.folderAttrs(), nil); err != nil {
			return dest, err
		}
	}
	if err := m.inheritGroups(ctx, task.Host, entries, found[1:]); err != nil {
		return dest, err
	}
	for _, i := range m.order(entries, found[1:]) {
		if err := m.syncEntry(ctx, task.Host, found[i+1], entries[i]); err != nil {
			return dest, err
		}
	}
	m.keepTimesAndLabels(entries, found[1:])
	for _, change := range slices.Backward(m.closing) {
		m.batch.Then(change)
	}
	return dest, nil
}

// inheritGroups hands the group of a set-group-ID folder down through the new folders below it. On the host, each of
// those gets its source's mode at once, and so would not pass the group on itself.
func (m *treeSync) inheritGroups(ctx context.Context, host transport.Host, entries []treeEntry, found []transport.File) error {
	if !m.RemoteSrc || m.Group != "" {
		return nil
	}
	account, err := host.Account(ctx)
	if err != nil {
		return err
	}
	groupFrom := func(folder transport.File) string {
		if folder.Mode&setgid == 0 || account.UID != 0 && !slices.Contains(account.Groups, folder.GID) {
			return ""
		}
		return strconv.Itoa(folder.GID)
	}
	top := found[0]
	if !top.Exists {
		missing, err := hostfile.MissingFolders(ctx, host, top.Path)
		if err != nil || len(missing) == 0 {
			return err
		}
		if top, err = hostfile.Inspect(ctx, host, transport.Query{Path: hostfile.Dir(missing[len(missing)-1].Path), Follow: true}); err != nil {
			return err
		}
	}
	passed := map[string]string{path.Clean(entries[0].base): groupFrom(top)}
	for i := 1; i < len(entries); i++ {
		if name := entries[i].base; found[i].Exists {
			passed[name] = groupFrom(found[i])
		} else {
			entries[i].group = passed[path.Dir(name)]
			passed[name] = entries[i].group
		}
	}
	return nil
}

// order returns the entries' places with like changes together, so that the host can make each kind with few programs.
// Each folder still comes before its contents, which follow a new one at once.
func (m *treeSync) order(entries []treeEntry, found []transport.File) []int {
	var folders, replaced, others, made []int
	isNew := map[string]bool{}
	for i, entry := range entries {
		switch name := path.Clean(entry.base); {
		case isNew[path.Dir(name)] || entry.kind == fs.ModeDir && !found[i].Exists:
			made, isNew[name] = append(made, i), true
		case entry.kind == fs.ModeDir:
			folders = append(folders, i)
		case found[i].IsRegular() && found[i].Checksum != entry.SHA1:
			replaced = append(replaced, i)
		default:
			others = append(others, i)
		}
	}
	return slices.Concat(folders, replaced, others, made)
}

// keepTimesAndLabels plans those of the folders that are made and of what is in them. It follows all the writing.
func (m *treeSync) keepTimesAndLabels(entries []treeEntry, found []transport.File) {
	made := map[string]bool{}
	for i, entry := range entries {
		name := path.Clean(entry.base)
		made[name] = entry.kind == fs.ModeDir && !found[i].Exists
		if !made[name] && !made[path.Dir(name)] {
			continue
		}
		m.batch.CopyContext(found[i].Path, entry.label)
		if !entry.modified.IsZero() && entry.kind != fs.ModeSymlink {
			m.batch.Then(transport.SetTimes{Path: found[i].Path, Modified: entry.modified})
		}
	}
}

// ownStrays plans the owner and group of what only the destination has. On the host, Ansible sets those too.
func (m *treeSync) ownStrays(ctx context.Context, host transport.Host, entries []treeEntry) error {
	if m.Owner+m.Group == "" || !m.top.IsDir() {
		return nil
	}
	found, err := host.Walk(ctx, transport.Walk{Root: m.top.Path})
	if err != nil {
		return err
	}
	copied := map[string]bool{}
	for _, entry := range entries {
		copied[entry.base] = true
	}
	for _, file := range found {
		if copied[path.Join(entries[0].base, below(m.top.Path, file.Path))] {
			continue
		}
		if err := m.batch.Adjust(ctx, file, hostfile.Attrs{Owner: m.Owner, Group: m.Group}, false, nil); err != nil {
			return err
		}
	}
	return nil
}

// inspectTree answers the query about the destination, and those about each entry. For a large tree it spends a
// round trip on the folders first, since nothing need be asked about what belongs in a missing one.
func inspectTree(ctx context.Context, host transport.Host, queries []transport.Query, entries []treeEntry) ([]transport.File, error) {
	const large = 200
	if len(entries) < large {
		return host.Inspect(ctx, queries...)
	}
	found := make([]transport.File, len(queries))
	missing := map[string]bool{}
	for _, folders := range []bool{true, false} {
		var asked []transport.Query
		var places []int
		for i, query := range queries {
			if isFolder := i == 0 || entries[i-1].kind == fs.ModeDir; isFolder != folders {
				continue
			}
			if found[i].Path = query.Path; folders || !missing[path.Dir(query.Path)] {
				asked, places = append(asked, query), append(places, i)
			}
		}
		answers, err := host.Inspect(ctx, asked...)
		if err != nil {
			return nil, err
		}
		for i, answer := range answers {
			found[places[i]], missing[path.Clean(answer.Path)] = answer, !answer.Exists && !answer.Denied
		}
	}
	return found, nil
}

// attrsOf returns those of attrs that apply to entry. On the host, the SELinux options are for the top folder alone,
// and no file gets the default label of its name.
func (m *treeSync) attrsOf(entry treeEntry, attrs hostfile.Attrs) hostfile.Attrs {
	if m.RemoteSrc && entry.base != treeTop(m.Src) {
		attrs = attrs.WithoutContext()
		attrs.InheritsContext, attrs.Group = true, cmp.Or(attrs.Group, entry.group)
	}
	return attrs
}

func (m *treeSync) syncEntry(ctx context.Context, host transport.Host, old transport.File, entry treeEntry) error {
	switch {
	case entry.kind == fs.ModeDir:
		return m.syncFolder(ctx, host, old, entry)
	case m.keeps(old):
		return nil
	case entry.kind == fs.ModeSymlink && old.IsDir():
		return fmt.Errorf("cannot make a link at %s: it is a directory", old.Path)
	case entry.kind == fs.ModeSymlink:
		return m.batch.Symlink(ctx, old, entry.target, m.attrsOf(entry, m.WithMode(nil)), nil)
	}
	if _, err := m.verify(entry.Source); err != nil && old.Checksum != entry.SHA1 {
		return fmt.Errorf("%s: %w", entry.Name, err)
	}
	file := m.destination
	file.Attrs = m.attrsOf(entry, file.Attrs)
	if m.RemoteSrc {
		// Within a folder that is copied on the host, mode is for the folder alone.
		if file.Mode = preserveMode; old.Checksum == entry.SHA1 && m.Mode != preserveMode {
			file.Mode = nil
		}
	}
	m.last = &delivery{Batch: m.batch, file: entry.parcel, old: old}
	return file.put(ctx, m.last)
}

func (m *treeSync) syncFolder(ctx context.Context, host transport.Host, old transport.File, entry treeEntry) (err error) {
	attrs := m.attrsOf(entry, m.folderAttrs())
	if m.RemoteSrc {
		if attrs.Mode = nil; entry.base == treeTop(m.Src) && m.Mode != preserveMode {
			attrs.Mode = m.Mode
		}
		if !old.Exists {
			m.makesFolder = true
			if attrs.Mode, err = m.openingMode(ctx, host, old.Path, entry.mode, attrs.Mode); err != nil {
				return err
			}
		}
	}
	switch {
	case !old.Exists && m.RemoteSrc && (m.LocalFollow == nil || !*m.LocalFollow):
		return m.batch.MkdirAsCopy(ctx, old.Path, entry.From, attrs)
	case !old.Exists:
		return m.batch.Mkdir(ctx, old.Path, attrs, nil)
	case !old.IsDir():
		return hostfile.Failf("cannot copy a folder to %s: it is not a directory", old.Path)
	case entry.empty || m.RemoteSrc:
		return m.batch.Adjust(ctx, old, attrs, true, nil)
	}
	return nil
}

// openingMode returns the mode with which the copy of a host's folder is made: its source's, as changed by the task's
// mode if that is not nil. Only root can fill a read-only folder, so any other user closes it afterwards.
func (m *treeSync) openingMode(ctx context.Context, host transport.Host, folder string, mode uint32, taskMode any) (int, error) {
	account, err := host.Account(ctx)
	if err == nil && taskMode != nil && taskMode != "" {
		mode, err = hostfile.ResolveMode(taskMode, mode, true, account.Umask)
	}
	if err != nil || account.UID == 0 || mode&0o700 == 0o700 {
		return int(mode), err
	}
	m.closing = append(m.closing, transport.SetAttrs{Path: folder, Attrs: transport.Attrs{Mode: &mode}})
	return int(mode | 0o700), nil
}
