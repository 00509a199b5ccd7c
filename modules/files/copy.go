package files

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var copyDefinition = modules.Definition{
	Name:          "ansible.builtin.copy",
	ObservesFiles: true,
	Summary:       "Puts a file, a folder or given text on the host.",
	Notes: "The result has no md5sum for a file above 64 MiB. As in Ansible, a file that remote_src replaces gets its source's mode and the task's user as its owner, unless the task names others. " +
		"A folder on the host that has ACLs is left to Ansible's module. Otherwise the copy does not get its source's extended attributes, " +
		"and a file in it is replaced, not rewritten, so other names of the old file keep the old content.",
	New: func() modules.Module { return &copier{} },
}

type copier struct {
	Src     string `arg:"src" doc:"File or folder, looked for in files folders. A folder that ends in / gives its contents alone."`
	Content any    `arg:"content" doc:"Text to write in place of src. A list or dict is written as JSON."`
	destination
	RemoteSrc   bool  `arg:"remote_src" doc:"src is on the host."`
	LocalFollow *bool `arg:"local_follow" doc:"Copy what the links in a source folder point to. On, unless remote_src is."`
	Decrypt     bool  `arg:"decrypt" default:"true" doc:"Decrypt a vaulted source."`
}

func (m *copier) Validate() error {
	switch {
	case m.Src == "" && m.Content == nil:
		return errors.New("src (or content) is required")
	case m.Src != "" && m.Content != nil:
		return errors.New("src and content are mutually exclusive")
	case m.Content != nil && strings.HasSuffix(m.Dest, "/"):
		return errors.New("can not use content with a dir as dest")
	}
	return nil
}

func (m *copier) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	if m.Content != nil {
		return m.deliver(ctx, task, parcel{Source: hostfile.Content(m.Dest, m.Content), mode: 0o600})
	}
	if m.RemoteSrc {
		return m.planRemote(ctx, task)
	}
	path, info, err := findLocal(task, "files", m.Src)
	if err != nil {
		return modules.Plan{}, err
	}
	if info.IsDir() {
		return m.planLocalTree(ctx, task, path)
	}
	source, err := hostfile.Local(task, path, m.Decrypt)
	if err != nil {
		return modules.Plan{}, err
	}
	return m.deliver(ctx, task, parcel{Source: source, base: filepath.Base(path), mode: localMode(info)})
}

func (m *copier) planRemote(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	path, err := transport.ExpandPath(ctx, task.Host, m.Src)
	if err != nil {
		return modules.Plan{}, err
	}
	found, err := m.look(ctx, task, hostfile.Base(path), transport.Query{Path: path, Follow: true, Checksum: "sha1", Probe: hostfile.MD5Probe})
	if err != nil {
		return modules.Plan{}, err
	}
	old, src := found[0], found[1]
	switch {
	case src.Denied:
		return modules.Plan{}, hostfile.Failf("Source %s not readable", path)
	case !src.Exists:
		return modules.Plan{}, hostfile.Failf("Source %s not found", path)
	case src.IsDir() && m.keeps(old):
		if old.IsDir() && hostfile.Base(path) == "" {
			old.Path = hostfile.Join(old.Path, "")
		}
		return m.keptOnHost(ctx, task.Host, old, path)
	case src.IsDir():
		derivesFromHost(ctx, task, hostfile.Join(m.Dest, treeTop(path)))
		return m.planRemoteTree(ctx, task, src)
	case !src.IsRegular():
		return modules.Plan{}, hostfile.Failf("Cannot copy invalid source '%s': not a file", path)
	}
	derivesFromHost(ctx, task, old.Path)
	return m.planRemoteFile(ctx, task, old, src)
}

func (m *copier) planRemoteFile(ctx context.Context, task *modules.Task, old, src transport.File) (modules.Plan, error) {
	file := parcel{Source: hostfile.Remote(src), base: hostfile.Base(src.Path), mode: src.Mode, quiet: true}
	if plan, err := m.verify(file.Source); err != nil {
		return plan, err
	}
	if m.keeps(old) {
		return m.keptOnHost(ctx, task.Host, old, src.Path)
	}
	// On the host, Ansible puts a copy of the source in the old file's place, with the source's mode and time.
	file.Mode = &src.Mode
	sent, err := m.replace(ctx, task, old, file)
	if err != nil {
		return failedAt(old, err)
	}
	if sent.written {
		sent.Then(transport.SetTimes{Path: sent.old.Path, Modified: src.Modified})
	}
	var md5 any
	if by := picture.From(ctx).Unprobed(); by != nil {
		md5 = value.Unknown{By: by}
	} else if words := strings.Fields(src.Probed); len(words) > 0 {
		md5 = words[0]
	}
	plan := sent.planWith("dest", sent.old.Path, "src", src.Path, "md5sum", md5, "checksum", file.SHA1)
	return asCopyOnFailure(plan, sent.old), nil
}
