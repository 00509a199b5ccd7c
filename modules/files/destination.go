package files

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"goplay/internal/transport"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

// preserveMode is the mode that stands for the source file's own.
const preserveMode = "preserve"

// destination holds the options with which copy and template put a whole file on a host.
type destination struct {
	Dest   string `arg:"dest,required,path" doc:"Where the file goes. In a folder, it gets the source's name."`
	Force  bool   `arg:"force" default:"true" doc:"Replace a file that differs. If false, an existing file is left as it is."`
	Follow bool   `arg:"follow" doc:"Write to what a link at the destination points to, and keep the link."`
	hostfile.Attrs
	hostfile.Safeguards
}

// parcel is one file on its way to a host.
type parcel struct {
	hostfile.Source
	// base is its name in a destination folder. Literal content has none.
	base string
	// mode is the source's own.
	mode uint32
	// folders are the attributes of the folders that are made for it.
	folders hostfile.Attrs
	// inTree marks one of a folder's files, for which Ansible shows no diff.
	inTree bool
}

func localMode(info fs.FileInfo) uint32 {
	return uint32(info.Sys().(*syscall.Stat_t).Mode) & 0o7777 //nolint:unconvert // its type differs between systems
}

// findLocal looks for one of the controller's files as Ansible does.
func findLocal(task *modules.Task, kind, name string) (string, fs.FileInfo, error) {
	path, err := task.Files.Find(kind, name)
	if err != nil {
		return "", nil, err
	}
	info, err := os.Stat(path)
	return path, info, err
}

// look returns what is at the path that a file called base would get. The answers to more follow it.
func (d *destination) look(ctx context.Context, task *modules.Task, base string, more ...transport.Query) ([]transport.File, error) {
	paths := []string{d.Dest, hostfile.Join(d.Dest, base)}
	switch {
	case d.Dest == "":
		return nil, hostfile.Failf("dest is required")
	case base == "":
		paths = paths[:1]
	case strings.HasSuffix(d.Dest, "/"):
		paths = paths[1:]
	}
	if err := task.Lock(ctx, paths[0]); err != nil {
		return nil, err
	}
	queries := make([]transport.Query, len(paths))
	for i, path := range paths {
		queries[i] = d.query(path)
	}
	found, err := task.Host.Inspect(ctx, append(queries, more...)...)
	if err != nil {
		return nil, err
	}
	old := found[0]
	if old.IsDir() {
		old = found[len(paths)-1]
	}
	return append([]transport.File{old}, found[len(paths):]...), nil
}

func (d *destination) query(path string) transport.Query {
	if !d.Force {
		return transport.Query{Path: path, Follow: true}
	}
	return transport.Query{Path: path, Follow: true, Checksum: "sha1"}
}

// deliver plans putting one file at the destination.
func (d *destination) deliver(ctx context.Context, task *modules.Task, file parcel) (modules.Plan, error) {
	found, err := d.look(ctx, task, file.base)
	if err != nil {
		return modules.Plan{}, err
	}
	return d.replace(ctx, task, found[0], file)
}

// replace is deliver, once look has found old.
func (d *destination) replace(ctx context.Context, task *modules.Task, old transport.File, file parcel) (modules.Plan, error) {
	if d.keeps(old) {
		return fields(old.Path+" exists, and force is off", "dest", old.Path, "src", file.Name), nil
	}
	batch := hostfile.NewBatch(task)
	if !old.Exists && strings.HasSuffix(d.Dest, "/") {
		if err := batch.MkdirAll(ctx, d.Dest, file.folders, nil); err != nil {
			return modules.Plan{}, err
		}
	}
	written, err := d.put(ctx, batch, old, file)
	if err != nil {
		return modules.Plan{}, err
	}
	result := []any{"dest", old.Path, "checksum", file.SHA1}
	switch {
	case written && !task.Check:
		result = append(result, "src", file.Name, "md5sum", file.MD5())
	case file.From != "":
		result = append(result, "src", file.Name)
	case !written:
		result = append(result, "path", old.Path)
	}
	return batch.PlanFor(old, result...), nil
}

func (d *destination) keeps(old transport.File) bool {
	return !d.Force && (old.Exists || old.LinkTarget != "" && !d.Follow)
}

// put adds what it takes to turn old into file, and reports whether that includes writing it.
func (d *destination) put(ctx context.Context, batch *hostfile.Batch, old transport.File, file parcel) (written bool, err error) {
	attrs := d.Attrs
	if attrs.Mode == preserveMode {
		attrs.Mode = int(file.mode)
	}
	switch {
	case old.IsDir():
		return false, fmt.Errorf("cannot write a file at %s: it is a directory", old.Path)
	case old.Denied && !old.Exists:
		return false, hostfile.Failf("Destination directory %s is not accessible", hostfile.Dir(old.Path))
	case old.LinkTarget != "" && (!d.Follow || !old.Exists):
		old.Exists, old.Type, old.Checksum = true, fs.ModeSymlink, ""
	case old.Exists && !old.IsRegular():
		return false, fmt.Errorf("cannot write a file at %s: it is a device, pipe or socket", old.Path)
	}
	if old.Checksum == file.SHA1 {
		var delta hostfile.Delta
		err := batch.Adjust(ctx, old, attrs, true, &delta)
		batch.ShowDelta(old.Path, &delta)
		return false, err
	}
	if !file.inTree {
		if err := batch.ShowCopy(ctx, old, file.Source); err != nil {
			return false, err
		}
	}
	_, err = batch.Write(ctx, old, file.Source, attrs, d.Safeguards, nil)
	return true, err
}
