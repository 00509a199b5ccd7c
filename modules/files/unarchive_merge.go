package files

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/transport"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

// merge holds what it takes to give the destination an archive's contents.
type merge struct {
	*unpacking
	*contents
	*hostfile.Batch
	dest transport.File
	// places has the path of each member that is a folder. Below the destination, none leads through a link.
	places map[string]string
	// moved has the members that come from the stage, alone or with a folder.
	moved map[string]bool
	// modes lists the staged files that need another mode before they move.
	modes map[uint32][]string
	// closing has the folders that their owner could not move with their final mode.
	closing []transport.Change
}

func (j *unpacking) compare(ctx context.Context, content *contents) (*merge, error) {
	queries := make([]transport.Query, len(content.members))
	for i, member := range content.members {
		queries[i] = transport.Query{Path: hostfile.Join(j.Dest, member.name), Checksum: "sha1"}
	}
	queries[0] = transport.Query{Path: j.Dest, Follow: true, RealPath: true}
	found, err := j.task.Host.Inspect(ctx, queries...)
	if err != nil {
		return nil, err
	}
	m := &merge{
		unpacking: j, contents: content, Batch: hostfile.NewBatch(j.task), dest: found[0],
		places: map[string]string{}, moved: map[string]bool{}, modes: map[uint32][]string{},
	}
	if !m.dest.IsDir() {
		return nil, fmt.Errorf("dest '%s' must be an existing dir", j.Dest)
	}
	for i, member := range content.members {
		old := found[i]
		if i > 0 {
			old.Path = hostfile.Join(m.places[path.Dir(member.name)], path.Base(member.name))
		}
		if err := m.place(ctx, member, old); err != nil {
			return nil, err
		}
	}
	for _, change := range slices.Backward(m.closing) {
		m.Then(change)
	}
	return m, nil
}

func (m *merge) place(ctx context.Context, member member, old transport.File) (err error) {
	withParent := m.moved[path.Dir(member.name)]
	if member.IsDir() && old.IsLink() && !withParent {
		if old, err = m.throughLink(ctx, member, old); err != nil {
			return err
		}
	}
	m.places[member.name] = old.Path
	switch {
	case withParent:
		return m.take(ctx, member, old.Path)
	case !old.Exists:
		m.Add(old.Path+": missing", transport.Rename{From: member.Path, To: old.Path})
	case old.IsDir() && member.IsDir():
		return m.adjust(ctx, member, old)
	case old.IsDir():
		return fmt.Errorf("cannot unpack %s: %s is a directory", member.name, old.Path)
	case member.IsDir():
		m.Add(old.Path+": not a folder", transport.Remove{Path: old.Path}, transport.Rename{From: member.Path, To: old.Path})
	case m.keepExisting || m.KeepNewer && !old.Modified.Before(member.Modified):
		return m.Adjust(ctx, old, m.Attrs, false, nil)
	case old.Type == member.Type && old.Checksum == member.Checksum && old.LinkTarget == member.LinkTarget:
		return m.adjust(ctx, member, old)
	case old.IsLink():
		// Between file systems, a move onto a link to a folder would go into that folder.
		m.Add(old.Path+": the link differs", transport.Remove{Path: old.Path}, transport.Rename{From: member.Path, To: old.Path})
	default:
		m.Add(old.Path+": the content differs", transport.Rename{From: member.Path, To: old.Path})
	}
	return m.take(ctx, member, old.Path)
}

// throughLink returns what to take for a folder of the archive where the destination has a link: the folder
// that it leads to, or else the link, which is then replaced.
func (m *merge) throughLink(ctx context.Context, member member, link transport.File) (transport.File, error) {
	target, err := hostfile.Inspect(ctx, m.task.Host, transport.Query{Path: link.Path, Follow: true, RealPath: true})
	switch {
	case err != nil || !target.IsDir():
		return link, err
	case m.keepLinks || within(m.dest.RealPath, target.RealPath):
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

func (m *merge) wantedMode(member member) (uint32, error) {
	if m.Mode == nil || m.Mode == "" {
		return member.Mode, nil
	}
	return hostfile.ResolveMode(m.Mode, member.Mode, member.IsDir(), m.account.Umask)
}

// adjust plans the attributes of a file that has the right content.
func (m *merge) adjust(ctx context.Context, member member, old transport.File) error {
	attrs := m.Attrs
	if member.implied {
		// As in Ansible, the options reach the top folders even if the archive does not list them.
		if member.name == "." || strings.Contains(member.name, "/") {
			return nil
		}
		return m.Adjust(ctx, old, attrs, true, nil)
	}
	mode, err := m.wantedMode(member)
	if err != nil {
		return err
	}
	attrs.Mode = int(mode)
	if m.account.UID != 0 && old.UID != m.account.UID && m.Mode == nil && old.IsDir() {
		attrs.Mode = nil
	}
	if m.account.UID == 0 && (member.Owner == "" || member.Owner != old.Owner) {
		attrs.Owner = cmp.Or(attrs.Owner, strconv.Itoa(member.UID))
	}
	if m.account.UID == 0 && (member.Group == "" || member.Group != old.Group) {
		attrs.Group = cmp.Or(attrs.Group, strconv.Itoa(member.GID))
	}
	return m.Adjust(ctx, old, attrs, !old.IsLink(), nil)
}

// take plans the attributes of a member that moves from the stage to place.
func (m *merge) take(ctx context.Context, member member, place string) error {
	m.moved[member.name] = true
	mode, err := m.wantedMode(member)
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
	extended := m.Attrs
	extended.Owner, extended.Group, extended.Mode = "", "", nil
	return m.Adjust(ctx, transport.File{Path: place, Type: member.Type}, extended, false, nil)
}

// prepare gives the staged files their owner and mode, with a few commands however many files there are.
func (m *merge) prepare(ctx context.Context, _ *modules.Result) error {
	if m.changes = true; len(m.moved) == 0 {
		return nil
	}
	for _, change := range [][2]string{{"chown", m.Owner}, {"chgrp", m.Group}} {
		if tool, name := change[0], change[1]; name != "" {
			if _, err := hostfile.Run(ctx, m.task.Host, tool, "-Rh", "--", name, m.members[0].Path); err != nil {
				return err
			}
		}
	}
	for _, mode := range slices.Sorted(maps.Keys(m.modes)) {
		if err := hostfile.RunOnEach(ctx, m.task.Host, m.modes[mode], "chmod", hostfile.ChmodMode(mode)); err != nil {
			return err
		}
	}
	return nil
}
