package files

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"goplay/internal/transport"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var copyDefinition = modules.Definition{
	Name:          "ansible.builtin.copy",
	ObservesFiles: true,
	Summary:       "Puts a file, a folder or given text on the host.",
	Notes:         "The result has no md5sum for a file above 64 MiB, or with remote_src.",
	New:           func() modules.Module { return &copier{} },
}

type copier struct {
	Src     string `arg:"src" doc:"File or folder, looked for in files folders. A folder that ends in / gives its contents alone."`
	Content any    `arg:"content" doc:"Text to write in place of src. A list or dict is written as JSON."`
	destination
	RemoteSrc     bool   `arg:"remote_src" doc:"src is on the host."`
	DirectoryMode any    `arg:"directory_mode" doc:"Permissions of the folders that are made."`
	LocalFollow   *bool  `arg:"local_follow" doc:"Copy what the links in a source folder point to. On, unless remote_src is."`
	Decrypt       bool   `arg:"decrypt" default:"true" doc:"Decrypt a vaulted source."`
	Checksum      string `arg:"checksum" doc:"SHA-1 that the source must have."`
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
		return m.planLocal(ctx, task, parcel{Source: hostfile.Content(m.Dest, m.Content), mode: 0o600})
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
	source, err := hostfile.Local(task.Files, path, m.Decrypt)
	if err != nil {
		return modules.Plan{}, err
	}
	return m.planLocal(ctx, task, parcel{Source: source, base: filepath.Base(path), mode: localMode(info), folders: m.folderAttrs()})
}

func (m *copier) folderAttrs() hostfile.Attrs {
	attrs := m.WithMode(m.DirectoryMode)
	attrs.Flags = ""
	return attrs
}

func (m *copier) planLocal(ctx context.Context, task *modules.Task, file parcel) (modules.Plan, error) {
	if plan, err := m.verify(file.Source); err != nil {
		return plan, err
	}
	return m.deliver(ctx, task, file)
}

func (m *copier) verify(source hostfile.Source) (modules.Plan, error) {
	if m.Checksum == "" || strings.EqualFold(m.Checksum, source.SHA1) {
		return modules.Plan{}, nil
	}
	return fields("", "checksum", source.SHA1, "expected_checksum", m.Checksum),
		hostfile.Failf("Copied file does not match the expected checksum. Transfer failed.")
}

func (m *copier) planRemote(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	path, err := transport.ExpandPath(ctx, task.Host, m.Src)
	if err != nil {
		return modules.Plan{}, err
	}
	found, err := m.look(ctx, task, hostfile.Base(path), transport.Query{Path: path, Follow: true, Checksum: "sha1"})
	if err != nil {
		return modules.Plan{}, err
	}
	old, src := found[0], found[1]
	switch {
	case src.Denied:
		return modules.Plan{}, hostfile.Failf("Source %s not readable", path)
	case !src.Exists:
		return modules.Plan{}, hostfile.Failf("Source %s not found", path)
	case src.IsDir():
		return m.planRemoteTree(ctx, task, src)
	case !src.IsRegular():
		return modules.Plan{}, hostfile.Failf("Source %s is not a regular file", path)
	}
	file := parcel{Source: hostfile.Remote(src), base: hostfile.Base(path), mode: src.Mode, folders: m.folderAttrs()}
	if plan, err := m.verify(file.Source); err != nil {
		return plan, err
	}
	return m.replace(ctx, task, old, file)
}
