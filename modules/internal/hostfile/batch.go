package hostfile

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/modules"
)

// Batch collects the differences in a host's files as steps. The runner makes their changes in one round trip.
type Batch struct {
	task     *modules.Task
	steps    []modules.Step
	diffs    []event.Diff
	warnings []string
	// early are the changes that were given to Then before there was a step.
	early change.Files
	// After the changes, the created files get their default SELinux context, and then contexts and flags are set.
	created         []string
	contexts, flags toolSteps
	// copied lists, by SELinux context, the new files that take their source's in place of the default.
	copied map[string][]string
	// labelled says whether SELinux is on. It is nil until a file is created.
	labelled *bool
	// mountContexts says, by device, whether a file system has one context for all its files.
	mountContexts map[uint64]bool
	ids           map[string]int
	// reportsIDs says that the result names the numbers of a new file's owner and group, also without --diff.
	reportsIDs bool
	// fields are added to the result once all is applied.
	fields []any
}

// NewBatch returns an empty batch.
func NewBatch(task *modules.Task) *Batch {
	return &Batch{task: task, ids: map[string]int{}, mountContexts: map[uint64]bool{}, copied: map[string][]string{}}
}

// Add records a difference in a file, and the changes that remove it. An empty reason is derived from those.
func (b *Batch) Add(old transport.File, reason string, changes ...transport.Change) {
	step := Step(old, reason, changes...)
	if b.early != nil {
		step.Actions, b.early = slices.Insert(step.Actions, 0, change.Action(b.early)), nil
	}
	b.steps = append(b.steps, step)
}

// Remove plans removing a file, with all that is below it.
func (b *Batch) Remove(old transport.File) { b.Add(old, "", transport.Remove{Path: old.Path}) }

// Then adds a change that goes with the others, and is no difference of its own.
func (b *Batch) Then(one transport.Change) {
	if last := len(b.steps) - 1; last >= 0 {
		b.steps[last].Actions = append(b.steps[last].Actions, change.Files{one})
	} else {
		b.early = append(b.early, one)
	}
}

// Len counts the differences found so far.
func (b *Batch) Len() int { return len(b.steps) + len(b.contexts.steps) + len(b.flags.steps) }

// Show adds a diff of the module's own form.
func (b *Batch) Show(diff event.Diff) { b.diffs = append(b.diffs, diff) }

// ShowReasons adds a diff that lists the differences found so far.
func (b *Batch) ShowReasons() {
	if !b.task.Diff || b.Len() == 0 {
		return
	}
	var text strings.Builder
	for _, step := range b.Steps() {
		if reason := step.Why(); reason != "" {
			text.WriteString(reason + "\n")
		}
	}
	b.Show(event.Diff{Prepared: text.String()})
}

// Warn adds a warning to the plan.
func (b *Batch) Warn(text string) { b.warnings = append(b.warnings, text) }

// Report adds result fields that hold only once the changes are made. Names and values alternate.
func (b *Batch) Report(pairs ...any) { b.fields = append(b.fields, pairs...) }

// Mkdir plans making one folder, whose parent exists or is made earlier in the batch.
func (b *Batch) Mkdir(ctx context.Context, path string, attrs Attrs, delta *Delta) error {
	return b.mkdir(ctx, transport.Mkdir{Path: path}, attrs, delta)
}

// MkdirAsCopy is Mkdir for a folder that the batch goes on to fill with all that source, a folder of the host, holds.
func (b *Batch) MkdirAsCopy(ctx context.Context, path, source string, attrs Attrs) error {
	return b.mkdir(ctx, transport.Mkdir{Path: path, CopyOf: source}, attrs, nil)
}

func (b *Batch) mkdir(ctx context.Context, folder transport.Mkdir, attrs Attrs, delta *Delta) error {
	fresh, err := b.Fresh(ctx, folder.Path, fs.ModeDir)
	if err != nil {
		return err
	}
	wanted, _, err := b.compare(ctx, fresh, attrs, delta)
	if err != nil {
		return err
	}
	folder.Attrs, folder.Missing = wanted, true
	b.Add(fresh, folder.Path+": the folder is missing", folder)
	return b.adjustExtended(ctx, fresh, attrs, false, delta)
}

// MissingFolders returns the folder at path and those above it, as far as they are missing. It fails if something
// other than a folder is in the way.
func MissingFolders(ctx context.Context, host transport.Host, path string) ([]transport.File, error) {
	var queries []transport.Query
	for dir := TrimSlash(path); dir != "/" && dir != "."; dir = Dir(dir) {
		queries = append(queries, transport.Query{Path: dir, Follow: true})
	}
	if len(queries) == 0 {
		return nil, nil
	}
	dirs, err := host.Inspect(ctx, queries...)
	i := slices.IndexFunc(dirs, func(f transport.File) bool { return f.Exists })
	switch {
	case err != nil || i < 0:
		return dirs, err
	case !dirs[i].IsDir():
		return nil, Failf("cannot create %s: %s is not a directory", path, dirs[i].Path)
	}
	return dirs[:i], nil
}

// MkdirAll plans making a folder and its missing parents, all with attrs. Folders that exist are left alone.
func (b *Batch) MkdirAll(ctx context.Context, path string, attrs Attrs, delta *Delta) error {
	dirs, err := MissingFolders(ctx, b.task.Host, path)
	if err != nil {
		return err
	}
	for _, dir := range slices.Backward(dirs) {
		if name := Base(dir.Path); name == "." || name == ".." {
			continue
		}
		if err := b.Mkdir(ctx, dir.Path, attrs, delta); err != nil {
			return err
		}
	}
	return nil
}

// Steps returns a step for each difference.
func (b *Batch) Steps() []modules.Step {
	steps := slices.Concat(b.steps, b.relabelling(), b.copiedContexts(), b.contexts.all(), b.flags.all())
	if len(b.steps) > 0 {
		steps[len(b.steps)-1].Report = b.report
	}
	if len(steps) > 0 {
		steps[0].Diffs = b.diffs
	}
	return steps
}

// Plan returns the batch as a whole plan, with result fields whose names and values alternate. It has no reason.
func (b *Batch) Plan(fields ...any) modules.Plan {
	plan := modules.Plan{Steps: b.Steps(), Result: modules.Result{Warnings: b.warnings}}
	plan.Result.Set(fields...)
	return plan
}

// PlanAt is Plan for the file or folder at path, which its reason names if there is nothing to do.
func (b *Batch) PlanAt(path string, fields ...any) modules.Plan {
	plan := b.Plan(fields...)
	if len(plan.Steps) == 0 {
		plan.Reason = path + " is already as wanted"
	}
	return plan
}

// PlanFor is Plan, with the fields that describe a file: as it was found, or as the steps leave it.
func (b *Batch) PlanFor(file transport.File, fields ...any) modules.Plan {
	plan := b.PlanAt(file.Path, fields...)
	if len(plan.Steps) == 0 && file.Exists {
		plan.Reason = file.Path + " already has the wanted content and attributes"
	}
	if len(plan.Steps) == 0 {
		Describe(&plan.Result, file)
		return plan
	}
	plan.Predict = func(_ context.Context, result *modules.Result) error {
		Describe(result, file)
		return nil
	}
	plan.Finish = func(ctx context.Context, result *modules.Result) error {
		after, err := Inspect(ctx, b.task.Host, transport.Query{Path: file.Path})
		Describe(result, after)
		return err
	}
	return plan
}

// report adds the batch's fields, or words the usual failure of a write. Looking for that only now keeps success cheap.
func (b *Batch) report(ctx context.Context, done change.Done, result *modules.Result) error {
	if done.Err == nil {
		result.Set(b.fields...)
	} else if first := b.steps[0]; first.Wanted[change.Size] != "" && first.Observed[change.Presence] == change.Absent {
		parent, err := Inspect(ctx, b.task.Host, transport.Query{Path: Dir(first.Subject.Name), Follow: true})
		if err == nil && !parent.Exists && !parent.Denied {
			return Failf("Destination directory %s does not exist", parent.Path)
		}
	}
	return done.Err
}
