package files

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

// preserveMode is the mode that stands for the source file's own.
const preserveMode = "preserve"

// destination holds the options with which copy, template and assemble put a whole file on a host.
type destination struct {
	Dest          string `arg:"dest,required,path" doc:"Where the file goes. In a folder, it gets the source's name."`
	Force         bool   `arg:"force" default:"true" doc:"Replace a file that differs. If false, an existing file is left as it is."`
	Follow        bool   `arg:"follow" doc:"Write to what a link at the destination points to, and keep the link."`
	DirectoryMode any    `arg:"directory_mode" doc:"Permissions of the folders that are made."`
	Checksum      string `arg:"checksum" doc:"SHA-1 that the source must have."`
	hostfile.Attrs
	hostfile.Safeguards
}

func (d *destination) folderAttrs() hostfile.Attrs {
	attrs := d.WithMode(d.DirectoryMode)
	attrs.Flags = ""
	return attrs
}

func (d *destination) contradicts(source hostfile.Source) bool {
	return d.Checksum != "" && !strings.EqualFold(d.Checksum, source.SHA1)
}

func (d *destination) verify(source hostfile.Source) (modules.Plan, error) {
	if !d.contradicts(source) {
		return modules.Plan{}, nil
	}
	return fields("", "checksum", source.SHA1, "expected_checksum", d.Checksum),
		hostfile.Failf("Copied file does not match the expected checksum. Transfer failed.")
}

// parcel is one file on its way to a host.
type parcel struct {
	hostfile.Source
	// base is its name in a destination folder. Literal content has none.
	base string
	// mode is the source's own.
	mode uint32
	// quiet marks a file for which Ansible shows no diff: one of several, or one that is made on the host.
	quiet bool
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

// derivesFromHost tells a plan that the task makes a path out of the host's own files.
func derivesFromHost(ctx context.Context, task *modules.Task, path string) {
	if picture.Records(ctx) {
		task.Defer(func() { picture.From(ctx).WritesIfInDoubt(ctx, path) })
	}
}

// linkQueries asks about the destination itself, where it matters whether that is a link.
func (d *destination) linkQueries() []transport.Query {
	if d.Force || d.Follow {
		return nil
	}
	return []transport.Query{{Path: d.Dest}}
}

// deliver plans putting one of the controller's files at the destination.
func (d *destination) deliver(ctx context.Context, task *modules.Task, file parcel) (modules.Plan, error) {
	itself := d.linkQueries()
	found, err := d.look(ctx, task, file.base, itself...)
	if err != nil {
		return modules.Plan{}, err
	}
	// Without force and follow, a link counts as the file, even if it leads to a folder.
	isLink := itself != nil && found[1].IsLink()
	if found[0].IsDir() && file.base == "" && !isLink {
		return fields("", "diff", []any{}), hostfile.Failf("can not use content with a dir as dest")
	}
	if d.keeps(found[0]) || isLink {
		return fields(found[0].Path+" exists, and force is off", "dest", d.Dest, "src", file.Name), nil
	}
	if plan, err := d.verify(file.Source); err != nil && found[0].Checksum != file.SHA1 {
		return plan, err
	}
	sent, err := d.replace(ctx, task, found[0], file)
	if err != nil {
		return failedAt(sent.old, err, "diff", []any{}, "checksum", file.SHA1)
	}
	if d.contradicts(file.Source) {
		sent.Warn("checksum is not that of the source; as in Ansible, that is no failure while the host's file is the same")
	}
	plan := sent.copyPlan(task)
	if !found[0].Exists && !picture.Records(ctx) {
		// A real run finds a file in a folder's place by writing, which saves a round trip. So does a plan.
		plan.Predict = func(ctx context.Context, result *modules.Result) error {
			_, err := hostfile.MissingFolders(ctx, task.Host, hostfile.Dir(found[0].Path))
			if keepOnlyDiff(result); err != nil {
				result.Fields = nil
			}
			return err
		}
	}
	return plan, nil
}

// delivery is what it takes to put one parcel in place.
type delivery struct {
	*hostfile.Batch
	file parcel
	// old is what is at the destination now. It has the path of a link's target if that is followed.
	old transport.File
	// link is the link that was followed, if any.
	link    string
	written bool
	// diff is that of the content if the file is written, and else of the attributes.
	diff *value.Map
}

// replace plans turning old, which look has found, into file.
func (d *destination) replace(ctx context.Context, task *modules.Task, old transport.File, file parcel) (*delivery, error) {
	batch := hostfile.NewBatch(task)
	sent := &delivery{Batch: batch, file: file, old: old}
	if !old.Exists && strings.HasSuffix(d.Dest, "/") {
		if file.base == "" {
			return sent, hostfile.Failf("cannot write a file at %s: the name ends in a slash", d.Dest)
		}
		if err := batch.MkdirAll(ctx, d.Dest, d.folderAttrs(), nil); err != nil {
			return sent, err
		}
	}
	if d.Follow && old.Exists && old.LinkTarget != "" {
		link, err := hostfile.Inspect(ctx, task.Host, transport.Query{Path: old.Path, RealPath: true})
		if err != nil {
			return sent, err
		}
		sent.link, sent.old.Path, sent.old.LinkTarget = old.Path, link.RealPath, ""
	}
	return sent, d.put(ctx, sent)
}

// planWith returns the plan, with the given result fields and those that describe the file.
func (s *delivery) planWith(fields ...any) modules.Plan {
	plan := s.PlanFor(s.old, fields...)
	if s.old.Exists && s.old.LinkTarget != "" {
		// Check mode describes the link that is to be replaced, which takes another look.
		plan.Predict = plan.Finish
	}
	return plan
}

// keptOnHost returns the result of copy's module, which runs on the host, when force leaves old alone.
func (d *destination) keptOnHost(ctx context.Context, host transport.Host, old transport.File, src string) (modules.Plan, error) {
	if old.LinkTarget != "" {
		link, err := hostfile.Inspect(ctx, host, transport.Query{Path: old.Path, RealPath: true})
		if err != nil {
			return modules.Plan{}, err
		}
		if d.Follow && link.IsLink() {
			old.Path = link.RealPath
		} else if old.Exists {
			old = link
		}
	}
	plan := fields(old.Path+" exists, and force is off", "msg", "file already exists", "src", src, "dest", old.Path)
	hostfile.Describe(&plan.Result, old)
	return plan, nil
}

func (d *destination) keeps(old transport.File) bool {
	return !d.Force && (old.Exists || old.LinkTarget != "" && !d.Follow)
}

// put adds the changes to a delivery whose folder exists, or is made earlier in its batch.
func (d *destination) put(ctx context.Context, sent *delivery) (err error) {
	old, file, attrs := sent.old, sent.file, d.Attrs
	if attrs.Mode == preserveMode {
		attrs.Mode = int(file.mode)
	}
	switch {
	case old.IsDir():
		return hostfile.Failf("cannot write a file at %s: it is a directory", old.Path)
	case old.Denied && !old.Exists:
		return hostfile.Failf("Destination directory %s is not accessible", hostfile.Dir(old.Path))
	case old.LinkTarget != "" && (!d.Follow || !old.Exists):
		old.Exists, old.Type, old.Checksum = true, fs.ModeSymlink, ""
	case old.Exists && !old.IsRegular():
		return hostfile.Failf("cannot write a file at %s: it is a device, pipe or socket", old.Path)
	}
	if sent.written = old.Checksum != file.SHA1; !sent.written {
		var delta hostfile.Delta
		err := sent.Adjust(ctx, old, attrs, true, &delta)
		if !file.quiet {
			sent.diff = sent.ShowDelta(old.Path, &delta)
		}
		return err
	}
	if !file.quiet {
		named := old
		named.Path = cmp.Or(sent.link, old.Path)
		if sent.diff, err = sent.DiffCopy(ctx, named, file.Source); err != nil {
			return err
		}
	}
	_, err = sent.Write(ctx, old, file.Source, attrs, d.Safeguards, nil)
	return err
}

// keepOnlyDiff leaves the one field that Ansible's check mode gives for a file that copy would write.
func keepOnlyDiff(result *modules.Result) {
	result.Fields = value.NewMap("diff", result.Fields.Value("diff"))
}

// copyPlan returns the plan with the fields that copy gives for a file from the controller.
func (s *delivery) copyPlan(task *modules.Task) modules.Plan {
	var diff any = []any{}
	if task.Diff && s.written {
		diff = []any{s.diff}
	} else if task.Diff {
		diff = s.diff
	}
	var plan modules.Plan
	if !s.written {
		plan = s.PlanFor(s.old, "diff", diff, "path", s.old.Path, "dest", s.old.Path, "checksum", s.file.SHA1)
	} else {
		plan = s.PlanFor(s.old, "diff", diff, "dest", s.old.Path, "src", s.file.Name, "md5sum", s.file.MD5(), "checksum", s.file.SHA1)
		plan.Predict = func(_ context.Context, result *modules.Result) error {
			keepOnlyDiff(result)
			return nil
		}
	}
	return asCopyOnFailure(plan, s.old, "diff", diff, "checksum", s.file.SHA1)
}
