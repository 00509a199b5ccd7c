package files

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"goplay/internal/diag"
	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var statDefinition = modules.Definition{
	Name:          "ansible.builtin.stat",
	ObservesFiles: true,
	OnlyReads:     true,
	Summary:       "Describes a file.",
	New:           func() modules.Module { return &stat{} },
}

type stat struct {
	Path          string `arg:"path,required,path" alias:"dest,name" doc:"File to describe."`
	Follow        bool   `arg:"follow" doc:"Describe what a link points to."`
	GetChecksum   bool   `arg:"get_checksum" default:"true" doc:"Report a regular file's checksum."`
	Algorithm     string `arg:"checksum_algorithm" alias:"checksum,checksum_algo" default:"sha1" choices:"md5,sha1,sha224,sha256,sha384,sha512" doc:"Kind of checksum."`
	GetMime       bool   `arg:"get_mime" alias:"mime,mime_type,mime-type" default:"true" doc:"Report what the host's file program takes it for."`
	GetAttributes bool   `arg:"get_attributes" alias:"attr,attributes" default:"true" doc:"Report the flags that lsattr shows."`
	GetContext    bool   `arg:"get_selinux_context" doc:"Report the SELinux context."`
	GetMD5        *bool  `arg:"get_md5" doc:"Report md5 too, with a warning: ansible-core 2.14 has this option, and 2.20 refuses it."`
}

func (m *stat) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	plan, err := m.plan(ctx, task)
	if m.GetMD5 != nil {
		plan.Result.Warnings = append(plan.Result.Warnings, "Ansible has removed get_md5; use checksum_algorithm: md5, or leave it out")
	}
	return plan, err
}

func (m *stat) plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	query := transport.Query{Path: m.Path, Follow: m.Follow, RealPath: !m.Follow, Probe: m.probe()}
	if m.GetChecksum {
		query.Checksum = m.Algorithm
	}
	file, err := hostfile.Inspect(ctx, task.Host, query)
	switch {
	case err != nil:
		return modules.Plan{}, err
	case file.Denied && !file.Exists:
		return modules.Plan{}, hostfile.Failf("Permission denied")
	case !file.Exists:
		return fields(m.Path+" does not exist", "stat", value.NewMap("exists", false)), nil
	}
	info := statFields(file)
	info.Update(value.NewMap("exists", true, "blocks", int(file.Blocks), "block_size", int(file.BlockSize),
		"device_type", int(file.DeviceType), "readable", file.Readable, "writeable", file.Writable, "executable", file.Executable))
	if file.IsLink() {
		info.Update(value.NewMap("lnk_source", file.RealPath, "lnk_target", file.LinkTarget))
	}
	if file.Checksum != "" {
		info.Set("checksum", file.Checksum)
	}
	if m.GetMD5 != nil && *m.GetMD5 && file.IsRegular() && file.Readable {
		summed, err := hostfile.Inspect(ctx, task.Host, transport.Query{Path: m.Path, Follow: true, Checksum: "md5"})
		if err != nil {
			return modules.Plan{}, err
		}
		info.Set("md5", summed.Checksum)
	}
	m.addProbed(info, file)
	if by := picture.From(ctx).Unprobed(); by != nil {
		leaveUnknown(info, file, by)
	}
	if by := picture.From(ctx).OnlyExistence(); by != nil {
		info = value.NewMap("exists", true, "path", file.Path, value.OtherKeys, value.Unknown{By: by})
	}
	return fields("looked at "+m.Path, "stat", info), nil
}

// leaveUnknown replaces the fields that a plan cannot work out: those that programs report, and those of a link's target.
func leaveUnknown(info *value.Map, file transport.File, by *diag.Decider) {
	names := []string{"mimetype", "charset", "version", "attributes", "attr_flags", "selinux_context"}
	if file.IsLink() {
		names = append(names, "readable", "writeable", "executable", "lnk_source")
	}
	for _, name := range names {
		if info.Has(name) {
			info.Set(name, value.Unknown{By: by})
		}
	}
}

// statFields returns the fields that stat and find both report.
func statFields(file transport.File) *value.Map {
	info := value.NewMap(
		"path", file.Path, "mode", fmt.Sprintf("%04o", file.Mode),
		"isdir", file.IsDir(), "ischr", file.Type&fs.ModeCharDevice != 0, "isblk", file.Type == fs.ModeDevice,
		"isreg", file.IsRegular(), "isfifo", file.Type == fs.ModeNamedPipe, "islnk", file.IsLink(), "issock", file.Type == fs.ModeSocket,
		"uid", file.UID, "gid", file.GID, "size", int(file.Size), "inode", int(file.Inode), "dev", int(file.Device), "nlink", file.Links,
		"atime", seconds(file.Accessed), "mtime", seconds(file.Modified), "ctime", seconds(file.Changed),
	)
	for i, name := range []string{"rusr", "wusr", "xusr", "rgrp", "wgrp", "xgrp", "roth", "woth", "xoth"} {
		info.Set(name, file.Mode&(0o400>>i) != 0)
	}
	info.Set("isuid", file.Mode&0o4000 != 0)
	info.Set("isgid", file.Mode&0o2000 != 0)
	if file.Owner != "" {
		info.Set("pw_name", file.Owner)
	}
	if file.Group != "" {
		info.Set("gr_name", file.Group)
	}
	return info
}

func seconds(t time.Time) float64 { return float64(t.Unix()) + float64(t.Nanosecond())*1e-9 }

// describeMime starts file only for what is not a folder, since it says the same of every folder.
const describeMime = `mime() {
if [ -d "$1" ] && [ ! -L "$1" ] && command -v file >/dev/null; then echo 'inode/directory; charset=binary'
else file --brief --mime-type --mime-encoding "$1"; fi
}; `

// probe returns the code that asks the host's optional programs. Each answer ends in a zero byte, and is empty if
// the program is missing or fails.
func (m *stat) probe() string {
	if !m.GetMime && !m.GetAttributes {
		return ""
	}
	ask := func(wanted bool, command string) string {
		if !wanted {
			return `printf '\0'; `
		}
		return command + ` "$1" 2>/dev/null; printf '\0'; `
	}
	return describeMime + ask(m.GetMime, "mime") + ask(m.GetAttributes, "lsattr -vd")
}

func (m *stat) addProbed(info *value.Map, file transport.File) {
	mime, flags, _ := strings.Cut(strings.TrimSuffix(file.Probed, "\x00"), "\x00")
	if m.GetMime {
		kind, charset, ok := strings.Cut(strings.TrimSpace(mime), "; charset=")
		if !ok {
			kind, charset = "unknown", "unknown"
		}
		info.Update(value.NewMap("mimetype", kind, "charset", charset))
	}
	if m.GetAttributes {
		info.Update(flagFields(flags))
	}
	if m.GetContext {
		parts := []any{nil, nil, nil}
		if file.Context != "" {
			parts = value.List(strings.SplitN(file.Context, ":", 4))
		}
		info.Set("selinux_context", parts)
	}
}

var flagNames = map[rune]string{
	'A': "noatime", 'a': "append", 'c': "compressed", 'C': "nocow", 'd': "nodump", 'D': "dirsync", 'e': "extents",
	'E': "encrypted", 'h': "blocksize", 'i': "immutable", 'I': "indexed", 'j': "journalled", 'N': "inline", 's': "zero",
	'S': "synchronous", 't': "notail", 'T': "blockroot", 'u': "undelete", 'X': "compressedraw", 'Z': "compresseddirty",
}

// flagFields reads a line of lsattr -vd.
func flagFields(line string) *value.Map {
	words := strings.Fields(line)
	if len(words) < 2 {
		return value.NewMap("version", nil, "attributes", []any{}, "attr_flags", "")
	}
	letters, names := strings.ReplaceAll(words[1], "-", ""), []any{}
	for _, letter := range letters {
		if name, ok := flagNames[letter]; ok {
			names = append(names, name)
		}
	}
	return value.NewMap("version", words[0], "attributes", names, "attr_flags", letters)
}
