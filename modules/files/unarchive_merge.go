package files

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/host/hostcmd"
	"goplay/internal/host/transport"
	"goplay/modules/internal/hostfile"
)

// merge holds what it takes to give the destination an archive's contents. Its Batch has the reasons, and the
// changes that follow the moves.
type merge struct {
	*unpacking
	*contents
	*hostfile.Batch
	// folders has the place of each member that is a folder. Below the destination, none leads through a link.
	folders map[string]transport.File
	// moved has the members that come from the stage, alone or with a folder.
	moved map[string]bool
	// arriving has those that move alone, by their place.
	arriving map[string]member
	// growth is how many more bytes the destination holds after the moves.
	growth int64
	// removals clear the way for the moves.
	removals []transport.Change
	moves    []transport.Rename
	// owners and modes list the staged files that need another "owner:group" or mode before they move.
	owners map[string][]string
	modes  map[uint32][]string
	// closing has the folders that their owner could not move with their final mode.
	closing []transport.Change
	// presumed has the members whose size is in place, and whose CRC is yet to be compared there.
	presumed []member
	// knownNames says, by database and name, which users and groups the host has.
	knownNames map[[2]string]bool
	// itemized says by name how each member differs, as Ansible's diff of a zip archive does.
	itemized map[string]string
}

func (j *unpacking) compare(ctx context.Context, content *contents) (*merge, error) {
	queries := make([]transport.Query, len(content.members))
	for i, member := range content.members {
		if queries[i].Path = hostfile.Join(j.dest.Path, member.name); member.Checksum != "" {
			queries[i].Checksum = "sha1"
		}
	}
	found, err := j.inspectMembers(ctx, queries)
	if err != nil {
		return nil, err
	}
	found[0] = j.dest
	found[0].LinkTarget = ""
	m := &merge{
		unpacking: j, contents: content, Batch: hostfile.NewBatch(j.task),
		folders: map[string]transport.File{}, moved: map[string]bool{}, owners: map[string][]string{}, modes: map[uint32][]string{},
		arriving: map[string]member{}, itemized: map[string]string{}, knownNames: map[[2]string]bool{},
	}
	m.markSplitLinks(found)
	for i, member := range content.members {
		old := found[i]
		if i > 0 {
			old.Path = hostfile.Join(m.folders[path.Dir(member.name)].Path, path.Base(member.name))
		}
		if err := m.place(ctx, member, old); err != nil {
			return nil, err
		}
	}
	for _, change := range slices.Backward(m.closing) {
		m.Then(change)
	}
	if len(m.presumed) > 0 && m.Len() == 0 {
		if same, err := haveCRCs(ctx, j.task.Host, m.presumed); err != nil {
			return nil, err
		} else if !same {
			m.Add(j.dest, j.Dest+": the content of a file differs")
		}
	}
	return m, nil
}

// markSplitLinks has all the names of a staged file move, unless they are one file in the destination too.
func (m *merge) markSplitLinks(found []transport.File) {
	names := map[uint64][]int{}
	for i, member := range m.members {
		if member.IsRegular() && member.Links > 1 {
			names[member.Inode] = append(names[member.Inode], i)
		}
	}
	for _, group := range names {
		split := slices.ContainsFunc(group, func(i int) bool { return found[i].Inode != found[group[0]].Inode })
		for _, i := range group {
			m.members[i].differs.content = split
		}
	}
}

func (m *merge) sameContent(member member, old transport.File) bool {
	if old.Type != member.Type || old.LinkTarget != member.LinkTarget {
		return false
	}
	return !old.IsRegular() || !member.differs.content && old.Checksum == member.Checksum && (m.evidence != byCRC || old.Size == member.Size)
}

// keepsNewer reports whether keep_newer protects old. With a zip archive, it protects only regular files.
func (m *merge) keepsNewer(member member, old transport.File) bool {
	return m.extra.keepNewer && !old.Modified.Before(member.Modified) && (old.IsRegular() || !m.kind.isZip())
}

func (m *merge) place(ctx context.Context, member member, old transport.File) (err error) {
	withParent := m.moved[path.Dir(member.name)]
	if member.IsDir() && old.IsLink() && !withParent {
		if old, err = m.throughLink(ctx, member, old); err != nil {
			return err
		}
	}
	var reason string
	switch {
	case withParent:
		m.itemize(member, transport.File{})
		return m.take(ctx, member, old.Path)
	case !old.Exists:
		reason = "missing"
	case old.IsDir() && member.IsDir():
		if m.folders[member.name] = old; m.evidence == byStage && member.Mode&0o700 != 0o700 {
			// Only root can move files out of a read-only folder.
			m.modes[0o700] = append(m.modes[0o700], member.Path)
		}
		return m.adjust(ctx, member, old)
	case old.IsDir():
		if inside, err := m.task.Host.Walk(ctx, transport.Walk{Root: old.Path, Depth: 1}); err != nil || len(inside) > 0 {
			return cmp.Or(err, fmt.Errorf("failed to unpack %s to %s: %s is a directory that is not empty", m.archive.Name, m.Dest, old.Path))
		}
		reason = "an empty folder"
	case member.IsDir():
		reason = "not a folder"
	case m.extra.keepExisting || m.keepsNewer(member, old):
		return m.adjustKept(ctx, member, old)
	case m.sameContent(member, old):
		if member.Path = old.Path; m.evidence == byCRC && old.IsRegular() {
			m.presumed = append(m.presumed, member)
		}
		return m.adjust(ctx, member, old)
	case old.IsLink():
		reason = "the link differs"
	default:
		reason = "the content differs"
	}
	// Between file systems, a move onto a link to a folder would go into that folder.
	if old.Exists && (member.IsDir() || old.IsDir() || old.IsLink()) {
		m.removals = append(m.removals, transport.Remove{Path: old.Path})
	}
	m.Add(old, old.Path+": "+reason)
	m.arriving[old.Path] = member
	if old.IsRegular() {
		m.growth -= old.Size
	}
	m.moves = append(m.moves, transport.Rename{From: member.Path, To: old.Path, Regular: member.IsRegular() && (old.IsRegular() || !old.Exists)})
	m.itemize(member, old)
	return m.take(ctx, member, old.Path)
}

// throughLink returns what to take for a folder of the archive where the destination has a link: the folder
// that it leads to, or else the link, which is then replaced.
func (m *merge) throughLink(ctx context.Context, member member, link transport.File) (transport.File, error) {
	target, err := hostfile.Inspect(ctx, m.task.Host, transport.Query{Path: link.Path, Follow: true, RealPath: true})
	switch {
	case err != nil || !target.IsDir():
		return link, err
	case m.extra.keepLinks || within(m.dest.RealPath, target.RealPath):
		target.Path, target.LinkTarget = target.RealPath, ""
		return target, nil
	case member.implied:
		return link, fmt.Errorf("cannot unpack into %s: it is a link that leads out of %s; "+
			"put --keep-directory-symlink in extra_opts to allow that", link.Path, m.Dest)
	}
	return link, nil
}

// within reports whether name is dir or lies below it. Both are clean.
func within(dir, name string) bool { return strings.HasPrefix(name+"/", hostfile.Join(dir, "")) }

const setgid = 0o2000

// unpackedMode returns the mode that the tool would give a member in the place of old.
func (m *merge) unpackedMode(member member, old transport.File) uint32 {
	switch {
	case m.kind.isZip() || m.extra.keepModes:
		return member.Mode
	case member.IsDir():
		return member.Mode&0o777&^uint32(m.account.Umask) | old.Mode&^0o777
	}
	return member.Mode & 0o777 &^ uint32(m.account.Umask)
}

// inheritedGroup returns the group of a file that is newly made in a member's place.
func (m *merge) inheritedGroup(member member) int {
	if parent := m.folders[path.Dir(member.name)]; parent.Mode&setgid != 0 {
		return parent.GID
	}
	return m.account.GID
}

// unpackedOwners returns the owner and group that the tool would give a member, where they are not those of old.
func (m *merge) unpackedOwners(ctx context.Context, member member, old transport.File) (owner, group string) {
	switch {
	case m.account.UID != 0 || !member.IsRegular() && (m.evidence != byStage || !m.extra.keepOwners):
		// As in Ansible, the owner of a folder or link is no reason to unpack. Roles often set it afterwards.
		return "", ""
	case !m.extra.keepOwners:
		return strconv.Itoa(m.account.UID), strconv.Itoa(m.inheritedGroup(member))
	case m.evidence == byTar:
		// tar says only that one differs. Staging tells whose the file should be.
		if member.differs.owner && m.Owner == "" || member.differs.group && m.Group == "" {
			m.Add(old, old.Path+": the owner or group differs")
		}
		return "", ""
	}
	return m.idFor(ctx, "passwd", member.Owner, member.UID, old.Owner), m.idFor(ctx, "group", member.Group, member.GID, old.Group)
}

// idFor returns the user or group that tar gives a member: the one of its name if the host has that, or else its
// number. It returns "" if the file has that name already.
func (m *merge) idFor(ctx context.Context, database, name string, number int, has string) string {
	if name == "" {
		return strconv.Itoa(number)
	}
	if name == has {
		return ""
	}
	key := [2]string{database, name}
	if _, asked := m.knownNames[key]; !asked {
		_, err := hostcmd.Query(ctx, m.task.Host, "getent", "--", database, name)
		m.knownNames[key] = err == nil
	}
	if m.knownNames[key] {
		return name
	}
	return strconv.Itoa(number)
}

func (m *merge) withTaskMode(member member, mode uint32) (uint32, error) {
	if m.Mode == nil || m.Mode == "" || member.unlisted {
		return mode, nil
	}
	return hostfile.ResolveMode(m.Mode, mode, member.IsDir(), m.account.Umask)
}

// adjust plans the attributes of a file that has the right content.
func (m *merge) adjust(ctx context.Context, member member, old transport.File) error {
	if member.unlisted {
		return nil
	}
	attrs, before := m.Attrs, m.Len()
	if !member.implied && (!member.IsDir() || !m.extra.keepFolders) {
		mode, err := m.withTaskMode(member, m.unpackedMode(member, old))
		if err != nil {
			return err
		}
		if m.account.UID == 0 || old.UID == m.account.UID || m.Mode != nil || !old.IsDir() {
			attrs.Mode, member.Mode = int(mode), mode
		}
		owner, group := m.unpackedOwners(ctx, member, old)
		attrs.Owner, attrs.Group = cmp.Or(attrs.Owner, owner), cmp.Or(attrs.Group, group)
	}
	err := m.Adjust(ctx, old, attrs, !old.IsLink(), nil)
	if m.Len() > before {
		m.itemizeAttributes(member, old, attrs)
	}
	return err
}

// adjustKept plans the task's own attributes for a file that stays in place of a member.
func (m *merge) adjustKept(ctx context.Context, member member, old transport.File) error {
	before := m.Len()
	err := m.Adjust(ctx, old, m.Attrs, false, nil)
	if member.implied = true; m.Len() > before {
		m.itemizeAttributes(member, old, m.Attrs)
	}
	return err
}

// take plans the attributes of a member that moves from the stage to place.
func (m *merge) take(ctx context.Context, member member, place string) error {
	m.moved[member.name] = true
	if member.IsRegular() {
		m.growth += member.Size / int64(max(member.Links, 1))
	}
	attrs, mode := m.Attrs, member.Mode
	if member.unlisted {
		attrs = hostfile.Attrs{}
	}
	// What the tool gives no owner takes after the folder that it ends up in, not after the stage.
	group := member.GID
	if member.implied || !m.extra.keepOwners {
		if group = m.inheritedGroup(member); group != member.GID && (m.account.UID == 0 || slices.Contains(m.account.Groups, group)) {
			attrs.Group = cmp.Or(attrs.Group, strconv.Itoa(group))
		}
	}
	if member.IsDir() && (member.implied || !m.extra.keepModes) {
		mode = mode&^setgid | m.folders[path.Dir(member.name)].Mode&setgid
	}
	if member.IsDir() {
		m.folders[member.name] = transport.File{Path: place, Mode: mode, GID: group}
	}
	if owners := strings.TrimSuffix(attrs.Owner+":"+attrs.Group, ":"); owners != "" {
		m.owners[owners] = append(m.owners[owners], member.Path)
	}
	attrs.Owner, attrs.Group, attrs.Mode = "", "", nil
	if err := m.Adjust(ctx, transport.File{Path: place, Type: member.Type}, attrs, false, nil); err != nil {
		return err
	}
	mode, err := m.withTaskMode(member, mode)
	if err != nil || member.IsLink() {
		return err
	}
	staged := mode
	if member.IsDir() && mode&0o700 != 0o700 {
		staged |= 0o700
		m.closing = append(m.closing, transport.SetAttrs{Path: place, Attrs: transport.Attrs{Mode: &mode}})
	}
	// A change of owner clears the setuid and setgid bits.
	if staged != member.Mode || mode&0o6000 != 0 {
		m.modes[staged] = append(m.modes[staged], member.Path)
	}
	return nil
}
