package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var fileDefinition = modules.Definition{
	Name:          "ansible.builtin.file",
	ObservesFiles: true,
	Summary:       "Makes or removes folders, links and empty files, and sets their attributes.",
	New:           func() modules.Module { return &file{} },
}

type file struct {
	Path    string `arg:"path,required,path" alias:"dest,name" doc:"What to manage."`
	State   string `arg:"state" choices:"absent,directory,file,hard,link,touch" doc:"What it should be. By default, what it is now; file never creates."`
	Src     string `arg:"src,path" doc:"What a link points to."`
	Recurse bool   `arg:"recurse" doc:"Give the attributes to everything in the folder too."`
	Force   bool   `arg:"force" doc:"Make a link though its target is missing, or in place of a file or an empty folder."`
	Follow  bool   `arg:"follow" default:"true" doc:"Give the attributes to what a link points to."`
	fileTimes
	hostfile.Attrs
}

// fileJob is one run of the file module.
type fileJob struct {
	*file
	task  *modules.Task
	batch *hostfile.Batch
	delta hostfile.Delta
	// own is what is at the path, and target the same with links followed.
	own, target transport.File
	// loops is set when the links from the path lead in a circle.
	loops bool
	// source is what Src leads to.
	source             transport.File
	accessed, modified wantedTime
}

func (m *file) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	j := &fileJob{file: m, task: task, batch: hostfile.NewBatch(task)}
	if err := errors.Join(task.Lock(ctx, m.Path), j.look(ctx)); err != nil {
		return modules.Plan{}, err
	}
	if j.own.Denied {
		return modules.Plan{}, fmt.Errorf("cannot look at %s: permission denied", m.Path)
	}
	if err := j.settleState(); err != nil {
		var plan modules.Plan
		named := reachable(ctx, task.Host, j.own)
		if hostfile.Base(j.Src) != "" && j.target.IsDir() && j.State != "link" && j.State != "absent" {
			// Ansible has by now taken the path for a folder to make a link in.
			named = transport.File{Path: hostfile.Join(j.Path, hostfile.Base(j.Src))}
		}
		err = describeFailure(&plan.Result, named, err)
		return plan, err
	}
	if m.State == "absent" {
		return j.planAbsent(ctx)
	}
	var err error
	if j.accessed, j.modified, err = m.wanted(ctx, task.Host, m.State == "touch"); err != nil {
		return modules.Plan{}, err
	}
	plan, err := map[string]func(context.Context) (modules.Plan, error){
		"file": j.planFile, "directory": j.planDirectory, "touch": j.planTouch, "link": j.planLink, "hard": j.planHard,
	}[m.State](ctx)
	if err != nil {
		return j.failure(ctx, err)
	}
	return plan, nil
}

// look asks for all that the usual cases need, in one round trip.
func (j *fileJob) look(ctx context.Context) error {
	queries := []transport.Query{{Path: j.Path}}
	switch {
	case j.State == "absent":
	case j.State == "hard" && j.Src != "":
		queries = append(queries, transport.Query{Path: j.Src, Follow: j.Follow, RealPath: j.Follow})
	case j.Src != "":
		queries = append(queries, transport.Query{Path: linkSource(j.Path, j.Src), Follow: true})
	}
	found, err := j.task.Host.Inspect(ctx, queries...)
	if err != nil {
		return err
	}
	j.own, j.target, j.source = found[0], found[0], found[len(found)-1]
	if j.own.IsLink() && j.State != "absent" && (j.State != "link" || j.Src == "") {
		err = j.followOwn(ctx)
	}
	if err == nil && j.State == "hard" && j.target.IsDir() && hostfile.Base(j.Src) != "" {
		j.Path = hostfile.Join(j.Path, hostfile.Base(j.Src))
		j.own, err = hostfile.Inspect(ctx, j.task.Host, transport.Query{Path: j.Path})
		j.target = j.own
	}
	return err
}

func (j *fileJob) followOwn(ctx context.Context) (err error) {
	j.target, err = hostfile.Inspect(ctx, j.task.Host, transport.Query{Path: j.Path, Follow: true, RealPath: true})
	if err != nil || j.target.Exists {
		return err
	}
	end, err := hostfile.Inspect(ctx, j.task.Host, transport.Query{Path: cmp.Or(j.target.RealPath, j.Path)})
	j.loops = end.IsLink()
	return err
}

func (j *fileJob) settleState() error {
	switch {
	case j.State != "":
	case j.own.Exists:
		j.State = hostfile.State(j.own)
	case j.Recurse:
		j.State = "directory"
	default:
		j.State = "file"
	}
	if j.Recurse && j.State != "directory" {
		return errors.New("recurse option requires state to be 'directory'")
	}
	if j.Src != "" && j.State != "link" && j.State != "hard" {
		return errors.New("src option requires state to be 'link' or 'hard'")
	}
	return nil
}

// subject returns the file that gets the attributes: with follow, the one that a link at the path leads to.
func (j *fileJob) subject() transport.File {
	if !j.Follow || !j.own.IsLink() || j.loops {
		return j.own
	}
	resolved := j.target
	resolved.Path, resolved.LinkTarget = resolved.RealPath, ""
	return resolved
}

func (j *fileJob) failure(ctx context.Context, err error) (modules.Plan, error) {
	var plan modules.Plan
	if errors.Is(err, errNoLinkSource) {
		return plan, err
	}
	file := j.own
	if j.State == "file" || j.State == "directory" || j.State == "touch" {
		file = j.subject()
	}
	err = describeFailure(&plan.Result, reachable(ctx, j.task.Host, file), err)
	switch {
	case j.State == "file":
		plan.Result.Set("state", hostfile.State(file))
	case hostfile.IsBadAttribute(err):
	case j.State == "hard" && j.Src != "":
		plan.Result.Fields.Delete("path")
		plan.Result.Set("dest", j.Path, "src", j.Src)
	case j.State == "link" && j.Src != "" && !j.source.Exists:
		plan.Result.Set("src", j.Src)
	}
	return plan, err
}

// explained has the result describe file if the plan's steps fail.
func explained(plan modules.Plan, file transport.File) modules.Plan {
	return onFailure(plan, func(result *modules.Result, err error) error { return describeFailure(result, file, err) })
}

// adjust plans the attributes and times of one file.
func (j *fileJob) adjust(ctx context.Context, file transport.File, delta *hostfile.Delta) error {
	if err := j.batch.Adjust(ctx, file, j.Attrs, !file.IsLink(), delta); err != nil {
		return err
	}
	if file.Type != fs.ModeSymlink {
		planTimes(j.batch, file, j.accessed, j.modified, delta)
	}
	return nil
}

// finish returns the plan, whose result describes file and names it under key.
func (j *fileJob) finish(file transport.File, key string, more ...any) modules.Plan {
	if diff := j.batch.ShowDelta(file.Path, &j.delta); j.task.Diff {
		more = append(more, "diff", diff)
	}
	more = append([]any{key, file.Path}, more...)
	plan := j.batch.PlanFor(file, more...)
	if j.State == "link" && !j.source.Exists {
		// Ansible does not describe a link that leads nowhere.
		plan = j.batch.Plan(more...)
	}
	if j.State == "touch" {
		plan = explained(plan, j.subject())
	} else {
		plan = explained(plan, file)
	}
	if len(plan.Steps) == 0 {
		plan.Reason = fmt.Sprintf("%s: state %s, with the wanted attributes", file.Path, hostfile.State(file))
	} else {
		plan.Predict = func(ctx context.Context, result *modules.Result) error {
			return j.predict(ctx, file, &plan.Steps[0], result)
		}
	}
	return plan
}

// predict describes file as it was found. Ansible compares attributes only once there is a file, so the diff of a missing
// one, which the first step holds, has only its state. One that would be touched has no diff.
func (j *fileJob) predict(ctx context.Context, file transport.File, first *modules.Step, result *modules.Result) (err error) {
	switch {
	case !file.Exists && j.State == "touch":
		first.Diffs = nil
		result.Fields.Delete("diff")
	case !file.Exists && j.task.Diff:
		diff := event.Diff{Before: value.NewMap("state", "absent", "path", file.Path), After: value.NewMap("state", j.State, "path", file.Path)}
		first.Diffs = []event.Diff{diff}
		result.Set("diff", hostfile.DiffField(diff))
	case j.State == "link" && j.own.IsLink():
		err = j.followOwn(ctx)
	}
	if j.State != "link" || j.target.Exists {
		hostfile.Describe(result, file)
	}
	return err
}

func (j *fileJob) planFile(ctx context.Context) (modules.Plan, error) {
	file := j.subject()
	if state := hostfile.State(file); state != "file" && state != "hard" {
		return modules.Plan{}, fmt.Errorf("file (%s) is %s, cannot continue", file.Path, state)
	}
	if file.Links > 1 {
		j.delta.Set("state", "hard", "file")
	}
	err := j.adjust(ctx, file, &j.delta)
	return j.finish(file, "path"), err
}

func (j *fileJob) planTouch(ctx context.Context) (modules.Plan, error) {
	file := j.subject()
	if file.IsLink() && !j.target.Exists && (j.accessed != wantedTime{} || j.modified != wantedTime{}) {
		return modules.Plan{}, fmt.Errorf("cannot set the times of %s: the link leads nowhere", file.Path)
	}
	var err error
	j.delta.Set("state", hostfile.State(j.own), "touch")
	if !file.Exists {
		err = j.batch.Touch(ctx, file, j.Attrs, &j.delta)
		j.timesOfNew(file.Path)
	} else if err = j.adjust(ctx, file, &j.delta); file.IsLink() && j.target.Exists {
		planTimes(j.batch, j.target, j.accessed, j.modified, &j.delta)
	}
	return j.finish(j.own, "dest"), err
}

// timesOfNew plans the times of something that the batch makes, which are the present unless a time is given.
func (j *fileJob) timesOfNew(path string) {
	planTimes(j.batch, transport.File{Path: path}, wantedTime{at: j.accessed.at}, wantedTime{at: j.modified.at}, nil)
}

func (j *fileJob) planDirectory(ctx context.Context) (modules.Plan, error) {
	dir := j.subject()
	var err error
	if j.Attrs, err = j.WithDefaultsOf(ctx, j.task, dir.Path); err != nil {
		return modules.Plan{}, err
	}
	if !dir.Exists {
		j.delta.Set("state", "absent", "directory")
		err := j.batch.MkdirAll(ctx, dir.Path, j.Attrs, &j.delta)
		j.timesOfNew(dir.Path)
		return j.finish(dir, "path"), err
	}
	if !dir.IsDir() {
		return modules.Plan{}, fmt.Errorf("%s already exists as a %s", dir.Path, hostfile.State(dir))
	}
	err = j.adjust(ctx, dir, &j.delta)
	if err == nil && j.Recurse {
		err = j.adjustBelow(ctx, dir.Path)
	}
	return j.finish(dir, "path"), err
}

func (j *fileJob) adjustBelow(ctx context.Context, root string) error {
	found, err := j.task.Host.Walk(ctx, transport.Walk{Root: root, Follow: j.Follow})
	if err != nil {
		return err
	}
	if found, err = withLinks(ctx, j.task.Host, found); err != nil {
		return err
	}
	for _, file := range found {
		if err := j.adjust(ctx, file, nil); err != nil {
			return err
		}
	}
	return nil
}

// withLinks adds the links themselves to files that were reached through them.
func withLinks(ctx context.Context, host transport.Host, files []transport.File) ([]transport.File, error) {
	var queries []transport.Query
	for _, file := range files {
		if file.LinkTarget != "" && !file.IsLink() {
			queries = append(queries, transport.Query{Path: file.Path})
		}
	}
	links, err := host.Inspect(ctx, queries...)
	return append(files, links...), err
}

func (j *fileJob) planAbsent(ctx context.Context) (modules.Plan, error) {
	if !j.own.Exists {
		return fields(j.Path+" does not exist", "path", j.Path, "state", "absent"), nil
	}
	before := value.NewMap("path", j.Path, "state", hostfile.State(j.own))
	if j.task.Diff && j.own.IsDir() {
		var found []transport.File
		var err error
		// A plan shows diffs, but the real run that it predicts may not, and then does not list the folder.
		picture.From(ctx).Aside(func() { found, err = j.task.Host.Walk(ctx, transport.Walk{Root: j.Path}) })
		if err != nil && !picture.Records(ctx) {
			return modules.Plan{}, err
		}
		before.Set("path_content", listContent(found))
	}
	diff := event.Diff{Before: before, After: value.NewMap("path", j.Path, "state", "absent")}
	j.batch.Show(diff)
	j.batch.Add(j.own, fmt.Sprintf("%s: %s, wanted absent", j.Path, hostfile.State(j.own)), transport.Remove{Path: j.Path})
	plan := j.batch.PlanFor(j.own, "path", j.Path, "state", "absent")
	if j.task.Diff {
		plan.Result.Set("diff", hostfile.DiffField(diff))
	}
	return explained(plan, j.own), nil
}

func listContent(found []transport.File) *value.Map {
	// Ansible lists a folder's own entries before those of its subfolders.
	slices.SortStableFunc(found, func(a, b transport.File) int {
		return slices.Compare(strings.Split(hostfile.Dir(a.Path), "/"), strings.Split(hostfile.Dir(b.Path), "/"))
	})
	directories, files := []any{}, []any{}
	for _, file := range found {
		if file.IsDir() {
			directories = append(directories, file.Path)
		} else {
			files = append(files, file.Path)
		}
	}
	return value.NewMap("directories", directories, "files", files)
}
