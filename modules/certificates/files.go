package certificates

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"goplay/internal/host/change"
	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

const privateMode = 0o600

// pemOptions are those of each module that keeps one PEM file.
type pemOptions struct {
	Path          string `arg:"path,required,path" doc:"File to keep. Its folder must exist."`
	State         string `arg:"state" default:"present" choices:"present,absent" doc:"Whether the file should exist."`
	Force         bool   `arg:"force" doc:"Make it anew even if it fits."`
	Backup        bool   `arg:"backup" doc:"Keep the old file beside the new one, with the time in its name."`
	ReturnContent bool   `arg:"return_content" doc:"Put the file's text into the result."`
	Backend       string `arg:"select_crypto_backend" default:"auto" choices:"auto,cryptography" doc:"Both mean goplay's own code."`
}

// target is a file that a task keeps. As in Ansible, a link is read through, but it is the link that is replaced.
type target struct {
	transport.File
	entry transport.File
}

// found is what a task has read of its host.
type found struct {
	targets []target
	folder  transport.File
	inputs  map[string]transport.File
}

// look locks the targets, which share a folder, and reads them and the inputs in one round trip. An input may be "".
func look(ctx context.Context, task *modules.Task, targets []string, inputs ...string) (*found, error) {
	if err := task.Lock(ctx, targets...); err != nil {
		return nil, err
	}
	queries := []transport.Query{{Path: hostfile.Dir(targets[0]), Follow: true}}
	for _, path := range targets {
		queries = append(queries, transport.Query{Path: path, Follow: true, Content: true}, transport.Query{Path: path})
	}
	for _, path := range inputs {
		if path != "" {
			queries = append(queries, transport.Query{Path: path, Follow: true, Content: true})
		}
	}
	files, err := task.Host.Inspect(ctx, queries...)
	if err != nil {
		return nil, err
	}
	f := &found{folder: files[0], inputs: map[string]transport.File{}}
	for files = files[1:]; len(f.targets) < len(targets); files = files[2:] {
		f.targets = append(f.targets, target{files[0], files[1]})
		if err := requireReadable(files[0]); err != nil {
			return nil, err
		}
	}
	for _, file := range files {
		f.inputs[file.Path] = file
	}
	return f, nil
}

func requireReadable(file transport.File) error {
	switch {
	case file.IsDir():
		return hostfile.Failf("%s is a directory. Please specify a path to a file.", file.Path)
	case file.Denied:
		return hostfile.Failf("cannot read %s: permission denied", file.Path)
	case file.Exists && !file.IsRegular():
		return hostfile.Failf("%s is not a regular file", file.Path)
	}
	return nil
}

// lookInFolder is look for a task that fails if the folder is missing. The plan has the fields of a failure.
func lookInFolder(ctx context.Context, task *modules.Task, targets []string, inputs ...string) (f *found, failed modules.Plan, err error) {
	if f, err = look(ctx, task, targets, inputs...); err == nil && !f.folder.IsDir() {
		failed.Result.Set("name", f.folder.Path)
		err = hostfile.Failf("The directory %s does not exist or the file is not a directory", f.folder.Path)
	}
	return f, failed, err
}

// input returns the text of something that a task gives by its path or as content.
func (f *found) input(what, path, content string) ([]byte, error) {
	if path == "" {
		return []byte(content), nil
	}
	file := f.inputs[path]
	if !file.Exists && !file.Denied {
		return nil, hostfile.Failf("The %s file %s does not exist", what, path)
	}
	return file.Content, requireReadable(file)
}

// edit plans the changes to a task's targets.
type edit struct {
	*hostfile.Batch
	task   *modules.Task
	backup bool
	// reason says why new content is written.
	reason string
}

func newEdit(task *modules.Task, backup bool, reason string) *edit {
	return &edit{Batch: hostfile.NewBatch(task), task: task, backup: backup, reason: reason}
}

func (e *edit) keep(ctx context.Context, t target, attrs hostfile.Attrs) error {
	return e.Adjust(ctx, t.entry, attrs, false, nil)
}

func (e *edit) write(ctx context.Context, t target, content []byte, attrs hostfile.Attrs) error {
	account, err := e.task.Host.Account(ctx)
	if err != nil {
		return err
	}
	// Whoever could read the file through a link must be able to read the one that replaces the link.
	if t.entry.IsLink() && t.Exists {
		if attrs.Mode = cmp.Or[any](attrs.Mode, int(t.Mode)); account.UID == 0 {
			attrs.Owner, attrs.Group = cmp.Or(attrs.Owner, strconv.Itoa(t.UID)), cmp.Or(attrs.Group, strconv.Itoa(t.GID))
		}
	}
	_, err = e.Write(ctx, t.entry, hostfile.Bytes(t.Path, content), attrs, hostfile.Safeguards{Backup: e.backup && t.Exists}, nil)
	return err
}

// writeKey is write for a private key. A symbolic mode starts from a private one, and not from the umask.
func (e *edit) writeKey(ctx context.Context, t target, content []byte, attrs hostfile.Attrs) error {
	account, err := e.task.Host.Account(ctx)
	if err != nil {
		return err
	}
	mode := uint32(privateMode)
	if t.Exists && t.Mode&0o007 == 0 {
		mode = t.Mode
	}
	if attrs.Mode != nil && attrs.Mode != "" {
		if mode, err = hostfile.ResolveMode(attrs.Mode, mode, false, account.Umask); err != nil {
			return err
		}
	}
	// unsafe_writes may write in place, so the old file must not be more open than the new one.
	if t.entry.IsRegular() && t.Mode&^mode&0o077 != 0 && (account.UID == 0 || account.UID == t.UID) {
		e.Then(transport.SetAttrs{Path: t.Path, Attrs: transport.Attrs{Mode: new(t.Mode & (mode | 0o700))}})
	}
	return e.write(ctx, t, content, attrs.WithMode(int(mode)))
}

func (e *edit) remove(t target) {
	switch {
	case !t.entry.Exists:
	case e.backup && t.Exists:
		name := hostfile.BackupName(t.Path)
		e.Add(t.entry, "", transport.Rename{From: t.Path, To: name})
		e.Report("backup_file", name)
	default:
		e.Remove(t.entry)
	}
}

// show gives --diff two descriptions, which hold nothing private. It returns them as the result's diff field.
func (e *edit) show(before, after *value.Map) *value.Map {
	if !value.Equal(before, after) {
		e.Show(event.Diff{Before: before, After: after})
	}
	return value.NewMap("before", before, "after", after)
}

// plan returns the edit as a plan. What it writes differs in each run, so a saved plan cannot hold a run to that.
func (e *edit) plan(path string, fields ...any) modules.Plan {
	plan := e.PlanAt(path, fields...)
	for i := range plan.Steps {
		step := &plan.Steps[i]
		if _, writes := change.WriteOf(step.Actions); writes {
			delete(step.Wanted, change.Size)
			step.Wanted[change.Content], step.Reason = change.Random, e.reason
		}
	}
	return plan
}

// renewal is the making of new content for a target.
type renewal struct {
	target target
	reason string
	// fields are those of the result in check mode. make returns those that replace them in a real run.
	fields []any
	make   func(ctx context.Context) (modules.Plan, error)
}

// plan makes the content now.
func (r renewal) plan(ctx context.Context) (modules.Plan, error) {
	plan, err := r.make(ctx)
	if err != nil {
		return modules.Plan{}, err
	}
	made := plan.Result.Fields
	plan.Result.Fields = value.NewMap(r.fields...)
	plan.Finish = func(_ context.Context, result *modules.Result) error {
		result.Fields.Update(made)
		return nil
	}
	if picture.Records(ctx) {
		r.allowForPlan(picture.From(ctx), plan.Result.Fields, made)
	}
	return plan, nil
}

// allowForPlan keeps what was made for the picture out of the result, since the real run makes something else.
func (r renewal) allowForPlan(view *picture.View, fields, made *value.Map) {
	for name := range made.All() {
		fields.Set(name, value.Unknown{By: view.Self()})
	}
	// Whatever key an earlier task makes, it is not the one in this file. A file of unknown content reads as empty.
	if t := r.target; !t.Exists || len(t.Content) > 0 {
		if view.OnlyExistence() != nil && t.Exists {
			view.Loose()
		}
	}
}

// planLazily is plan for a key, which may take seconds to make. Check mode and reading ahead do without it. A plan of
// the whole run needs one for the later tasks, and a run that is held to that plan must have the same steps.
func (r renewal) planLazily(ctx context.Context) (modules.Plan, error) {
	if change.ReviewerOf(ctx) != nil {
		return r.plan(ctx)
	}
	var made modules.Plan
	plan := r.predicted()
	plan.Steps[0].Details = func(ctx context.Context) (_ []modules.Step, err error) {
		made, err = r.make(ctx)
		return made.Steps, err
	}
	plan.Finish = func(_ context.Context, result *modules.Result) error {
		result.Fields.Update(made.Result.Fields)
		result.Warnings = append(result.Warnings, made.Result.Warnings...)
		return nil
	}
	return plan, nil
}

// predicted returns a plan that only names the change.
func (r renewal) predicted() modules.Plan {
	step := hostfile.Step(r.target.entry, r.reason)
	step.Wanted = change.State{change.Presence: change.Present, change.Type: "file"}
	return modules.Plan{Steps: []modules.Step{step}, Result: modules.Result{Fields: value.NewMap(r.fields...)}}
}

// whyNew returns the reason to write a target that needs no comparison, or else mismatch.
func whyNew(t target, force bool, mismatch string) string {
	switch {
	case !t.Exists:
		return "the file is missing"
	case force:
		return "the task always makes a new one"
	}
	return mismatch
}

// differs words a mismatch, or returns "" if there is none.
func differs[T comparable](what string, has, wanted T) string {
	if has == wanted {
		return ""
	}
	return fmt.Sprintf("%s %s, wanted %s", what, cmp.Or(fmt.Sprint(has), "none"), cmp.Or(fmt.Sprint(wanted), "none"))
}
