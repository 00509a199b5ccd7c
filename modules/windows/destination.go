package windows

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"goplay/internal/host/transport"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

// destination holds the options with which win_copy and win_template put whole files on a host.
type destination struct {
	Dest   string `arg:"dest,required" doc:"Where the file goes. In a folder, it gets the source's name. A final \\ makes the folder."`
	Force  bool   `arg:"force" default:"true" doc:"Replace a file that differs. If false, an existing file is left as it is."`
	Backup bool   `arg:"backup" doc:"Keep a replaced file beside the new one, with the time in its name."`
}

// claim expands and locks the destination.
func (d *destination) claim(ctx context.Context, task *modules.Task) error {
	if d.Dest == "" {
		return errors.New("dest must not be empty")
	}
	if err := expand(ctx, task, &d.Dest); err != nil {
		return err
	}
	return lock(ctx, task, d.Dest)
}

func (d *destination) query(path string) transport.Query {
	if !d.Force {
		return transport.Query{Path: path, Follow: true}
	}
	return transport.Query{Path: path, Follow: true, Checksum: "sha1"}
}

// deliver plans writing one file to the destination. If that is a folder, the file is called name. Literal content has
// no name.
func (d *destination) deliver(ctx context.Context, task *modules.Task, source hostfile.Source, name string) (modules.Plan, error) {
	if err := d.claim(ctx, task); err != nil {
		return modules.Plan{}, err
	}
	path := d.Dest
	if endsInSeparator(path) {
		path = join(path, name)
	}
	found, err := task.Host.Inspect(ctx, d.query(path), transport.Query{Path: parent(path), Follow: true})
	if err != nil {
		return modules.Plan{}, err
	}
	old, folder := found[0], found[1]
	batch := hostfile.NewBatch(task)
	switch {
	case old.IsDir() && name != "" && path == d.Dest:
		old, err = hostfile.Inspect(ctx, task.Host, d.query(join(path, name)))
	case endsInSeparator(d.Dest):
		err = ensureFolder(batch, folder)
	case !folder.IsDir():
		err = task.Missing(hostfile.Failf("Destination directory %s does not exist", folder.Path))
	}
	if err != nil {
		return modules.Plan{}, err
	}
	if d.replaces(old, source) {
		if err := batch.ShowCopy(ctx, old, source); err != nil {
			return modules.Plan{}, err
		}
	}
	if err := d.put(batch, old, source); err != nil {
		return modules.Plan{}, err
	}
	plan := d.plan(batch, "operation", "file_copy", "dest", old.Path, "checksum", source.SHA1, "size", int(source.Size))
	if name != "" {
		plan.Result.Set("src", source.Name, "original_basename", name)
	}
	return plan, nil
}

func (d *destination) plan(batch *hostfile.Batch, fields ...any) modules.Plan {
	plan := batch.PlanAt(d.Dest, fields...)
	if len(plan.Steps) == 0 && !d.Force {
		plan.Reason = d.Dest + " exists, and force is off"
	}
	return plan
}

func (d *destination) replaces(old transport.File, source hostfile.Source) bool {
	return !old.Exists || d.Force && old.Checksum != source.SHA1
}

// put adds the steps that turn old into source to the batch.
func (d *destination) put(batch *hostfile.Batch, old transport.File, source hostfile.Source) error {
	if old.IsDir() {
		return fmt.Errorf("cannot write a file at %s: it is a directory", old.Path)
	}
	if !d.replaces(old, source) {
		return nil
	}
	write, reason := transport.Write{Path: old.Path, Open: source.Open, Size: source.Size, From: source.From}, "the file is missing"
	if old.Exists {
		reason = "the content differs"
	}
	if old.Exists && d.Backup {
		// Where this name has a random number, Ansible's has the module's process id.
		write.Backup = fmt.Sprintf("%s.%d.%s.bak", old.Path, 1+rand.IntN(99_999), time.Now().Format("20060102-150405"))
		batch.Report("backup_file", write.Backup)
	}
	batch.Add(old, old.Path+": "+reason, write)
	return nil
}

func ensureFolder(batch *hostfile.Batch, old transport.File) error {
	if !old.Exists {
		batch.Add(old, old.Path+": the folder is missing", transport.Mkdir{Path: old.Path})
	} else if !old.IsDir() {
		return fmt.Errorf("cannot make a folder at %s: it is a file", old.Path)
	}
	return nil
}
