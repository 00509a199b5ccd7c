package files

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/internal/host/transport"
	"goplay/internal/lazy"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

//go:embed unarchive.sh
var unarchiveScript string

// scratchName returns a new name in dir.
func scratchName(dir string) string { return hostfile.Join(dir, ".goplay.stage."+rand.Text()) }

// removal returns the command that removes a file or folder of goplay's own.
func removal(name string) change.Action {
	// Only root can empty a read-only folder as it is.
	const remove = `rm -rf "$1" 2>/dev/null || { find "$1" -type d -exec chmod u+rwx {} \; && rm -rf "$1"; }`
	return change.Command{Argv: []string{"sh", "-c", remove, "clean", name}, MayFail: true, AsIs: true}
}

// cleanUp is for Task.Defer. It also acts when the task was interrupted, and the task's outcome does not depend on it.
func cleanUp(ctx context.Context, host transport.Host, actions ...change.Action) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	change.Do(ctx, host, actions)
}

// clearing removes the stage from the destination. Unless files have moved there, it also gives the folder its old
// time back, which fails for whoever does not own it.
func (j *unpacking) clearing(moved bool) []change.Action {
	switch {
	case j.leftover == "":
		return nil
	case moved:
		return []change.Action{removal(j.leftover)}
	}
	return []change.Action{removal(j.leftover), change.Files{transport.SetTimes{Path: j.dest.Path, Modified: j.dest.Modified}}}
}

// silentStep returns a step on a path that is not a change of its own.
func silentStep(name string, actions ...change.Action) modules.Step {
	return modules.Step{Subject: change.Subject{Kind: change.File, Name: name}, Effect: modules.Silent, Actions: actions}
}

var outOfRoom = lazy.Regexp(`No space left|quota exceeded|Wrote only|disk full`)

// planStage plans unpacking the archive into a private folder. The destination is the better place for that, since
// files inherit its ACL there, and moving them is a rename. If it has no room, the temporary folder is tried next.
func (j *unpacking) planStage(ctx context.Context, inDest bool) (plan modules.Plan, err error) {
	stage := scratchName(j.dest.Path)
	if inDest {
		j.leftover = stage
		j.task.Defer(func() { cleanUp(ctx, j.task.Host, j.clearing(j.touched)...) })
	} else {
		folder, err := j.task.Scratch(ctx, transport.ForData)
		if err != nil {
			return plan, err
		}
		stage = hostfile.Join(folder, "stage")
		j.task.Defer(func() { cleanUp(ctx, j.task.Host, removal(stage)) })
	}
	tool, actions, err := j.extraction(ctx, stage)
	if err != nil {
		return plan, err
	}
	step, full := silentStep(stage, actions...), false
	step.Report = func(_ context.Context, done change.Done, result *modules.Result) error {
		if len(done.Outputs) == 0 {
			return done.Err
		}
		err := j.reportExtraction(result, stage, tool, done.Last())
		if full = inDest && err != nil && outOfRoom().MatchString(err.Error()); full {
			return nil
		}
		return err
	}
	return modules.Plan{Steps: []modules.Step{step}, Next: func(ctx context.Context) (modules.Plan, error) {
		if full {
			return j.planStage(ctx, false)
		}
		return j.planMerge(ctx, stage)
	}}, nil
}

// extraction returns the command line of tar or unzip, and the actions that make the stage and run it there.
func (j *unpacking) extraction(ctx context.Context, stage string) (tool []string, actions []change.Action, err error) {
	staging, tree := []string{"sh", "-c", unarchiveScript, "unarchive", stage}, stage+"/tree"
	if !j.kind.isZip() {
		err = j.findTar(ctx)
		tool = j.tarCommand(tree, "-x")
		return tool, []change.Action{j.withArchive(append(staging, tool...))}, err
	}
	if j.archive.From == "" {
		// unzip cannot read a stream.
		folder, err := j.task.Scratch(ctx, transport.ForData)
		if err != nil {
			return nil, nil, err
		}
		j.archive.From = hostfile.Join(folder, "source")
		actions = append(actions, change.Files{transport.Write{Path: j.archive.From, Open: j.archive.Open, Size: j.archive.Size}})
	}
	tool = slices.Concat([]string{"unzip", "-o"}, j.extra.words, []string{j.archive.From}, j.Include)
	if len(j.Exclude) > 0 {
		tool = append(append(tool, "-x"), j.Exclude...)
	}
	tool = append(tool, "-d", tree)
	// In another locale, unzip garbles names that are not ASCII.
	return tool, append(actions, change.Command{Argv: append(staging, tool...), Env: map[string]string{"LC_ALL": "C.UTF-8"}, AsIs: true}), nil
}

func (j *unpacking) reportExtraction(result *modules.Result, stage string, tool []string, out hostcmd.Output) error {
	const notFound = 127
	if j.kind.isZip() && out.Code == notFound {
		return j.noHandler("Unable to find required 'unzip' binary in the path.")
	}
	// The report names the place where the files end up.
	shown := strings.NewReplacer(stage+"/tree", path.Clean(j.dest.Path))
	for i, word := range tool {
		if tool[i] = shown.Replace(word); j.kind.isZip() && strings.HasPrefix(word, "-P") {
			tool[i] = "-P********"
		}
	}
	stderr := shown.Replace(out.Stderr)
	result.Set("extract_results", value.NewMap("cmd", value.List(tool), "rc", out.Code, "out", shown.Replace(out.Stdout), "err", stderr))
	if out.Code != 0 {
		return fmt.Errorf("failed to unpack %s to %s: %s", j.archive.Name, j.Dest, strings.TrimSpace(stderr))
	}
	return nil
}

// planMerge compares the staged files with the destination, and plans giving it those that differ.
func (j *unpacking) planMerge(ctx context.Context, stage string) (plan modules.Plan, err error) {
	staged, err := j.readStage(ctx, stage, j.surveyed)
	if err != nil {
		return plan, err
	}
	merge, err := j.compare(ctx, staged)
	if err == nil && !within(j.dest.Path, stage) {
		err = merge.checkRoom(ctx)
	}
	if err != nil {
		return plan, err
	}
	placements, err := merge.placements(ctx)
	if err != nil {
		return plan, err
	}
	moving := len(merge.moves) > 0
	move, tidy := silentStep(j.dest.Path, placements...), silentStep(stage, j.clearing(moving)...)
	move.Report = func(_ context.Context, done change.Done, _ *modules.Result) error {
		j.touched = moving
		return done.Err
	}
	tidy.Report = func(_ context.Context, done change.Done, result *modules.Result) error {
		// If the removal did not run to its end, the end of the task tries again.
		if len(done.Outputs) > 0 && ctx.Err() == nil {
			j.leftover = ""
		}
		if j.report(result, merge); merge.Len() == 0 || !moving && !j.kind.isZip() && (j.Mode != nil || j.Owner+j.Group != "") {
			// Ansible unpacks no tar archive for the task's own attributes.
			result.Fields.Delete("extract_results")
		}
		result.Changed = merge.Len() > 0
		return nil
	}
	plan.Steps = []modules.Step{silentStep(stage, merge.preparations()...), move, tidy}
	if merge.Len() == 0 {
		return plan, nil
	}
	// These come after the stage is gone, since they may close the destination to its owner.
	for _, step := range merge.Steps() {
		if j.surveyed != nil {
			// The first plan has named the difference already.
			step.Observed, step.Wanted, step.Reason = nil, nil, ""
		}
		plan.Steps = append(plan.Steps, step)
	}
	plan.Finish = func(ctx context.Context, result *modules.Result) error {
		dest, err := hostfile.Inspect(ctx, j.task.Host, transport.Query{Path: j.dest.Path})
		hostfile.Describe(result, dest)
		return err
	}
	return plan, nil
}

// readStage lists the staged files. The survey, if there is one, adds what they do not show: which folders are implied.
func (j *unpacking) readStage(ctx context.Context, stage string, surveyed *contents) (*contents, error) {
	found, err := j.task.Host.Walk(ctx, transport.Walk{Root: stage, Checksum: "sha1"})
	if err != nil {
		return nil, err
	}
	content := &contents{position: map[string]int{}, evidence: byStage}
	for _, file := range found {
		m := member{File: file, name: path.Join(".", strings.TrimPrefix(below(stage, file.Path), "tree")), implied: file.IsDir()}
		if file.Denied {
			return nil, fmt.Errorf("the archive makes %s unreadable to %s", m.name, j.account.User)
		}
		if surveyed == nil && m.name == "." {
			m.unlisted = j.extra.strip == 0
		} else if surveyed == nil {
			content.names = append(content.names, m.name+map[bool]string{true: "/"}[m.IsDir()])
		} else if i, known := surveyed.position[m.name]; known && m.IsDir() {
			m.implied, m.unlisted = surveyed.members[i].implied, surveyed.members[i].unlisted
		}
		content.put(m)
	}
	if surveyed != nil {
		content.names = surveyed.names
	}
	switch {
	case len(content.members) == 0:
		return nil, errors.New("the folder that the archive was unpacked in has gone")
	case len(content.names) == 0 && len(j.ExtraOpts)+len(j.Exclude) == 0:
		return nil, j.noHandler("It has no files, and empty archives are not supported.")
	}
	return content, nil
}
