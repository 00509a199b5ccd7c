package modules

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"goplay/internal/diag"
	"goplay/internal/host/change"
	"goplay/internal/host/transport"
)

// counted is this machine, and counts the round trips that change files.
type counted struct {
	transport.Host
	applied int
}

func (c *counted) Apply(ctx context.Context, changes ...transport.Change) error {
	c.applied++
	return c.Host.Apply(ctx, changes...)
}

func localHost(t *testing.T) (host *counted, dir string) {
	pool, dir := transport.NewPool(nil), t.TempDir()
	t.Cleanup(pool.Close)
	settings := transport.Settings{Kind: "local", Dir: dir, TempDirs: transport.TempDirs{Remote: dir + "/tmp"}}
	return &counted{Host: pool.Host(settings, transport.Become{}, nil)}, dir
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func mkdirStep(path string) Step {
	return Step{
		Subject:  change.Subject{Kind: change.File, Name: path},
		Observed: change.State{change.Presence: change.Absent}, Wanted: change.State{change.Presence: change.Present},
		Actions: []change.Action{change.Files{transport.Mkdir{Path: path}}},
	}
}

func TestOnlyAStepCanWrite(t *testing.T) {
	host, dir := localHost(t)
	writes := map[string]func(context.Context, *Task) error{
		"a file": func(ctx context.Context, task *Task) error {
			return task.Host.Apply(ctx, transport.Bytes(dir+"/made", nil))
		},
		"a command": func(ctx context.Context, task *Task) error {
			_, err := task.Host.Run(ctx, transport.Command{Argv: []string{"touch", dir + "/made"}})
			return err
		},
		"a path that leaves the scratch folder": func(ctx context.Context, task *Task) error {
			scratch, _ := task.Scratch(ctx, transport.ForData)
			return task.Host.Apply(ctx, transport.Bytes(scratch+"/../../made", nil))
		},
	}
	for what, write := range writes {
		//nolint:unparam // Each has the signature of Module.Plan.
		for where, plan := range map[string]func(context.Context, *Task) (Plan, error){
			"Plan": func(ctx context.Context, task *Task) (Plan, error) { return Plan{}, write(ctx, task) },
			"Finish": func(_ context.Context, task *Task) (Plan, error) {
				return Plan{Finish: func(ctx context.Context, _ *Result) error { return write(ctx, task) }}, nil
			},
			"Next": func(_ context.Context, task *Task) (Plan, error) {
				return Plan{Next: func(ctx context.Context) (Plan, error) { return Plan{}, write(ctx, task) }}, nil
			},
			"Report": func(_ context.Context, task *Task) (Plan, error) {
				return Plan{Steps: []Step{{Report: func(ctx context.Context, _ change.Done, _ *Result) error { return write(ctx, task) }}}}, nil
			},
			"a harmless step": func(_ context.Context, task *Task) (Plan, error) {
				return Plan{Steps: []Step{{Effect: Harmless, Apply: func(ctx context.Context, _ *Result) error { return write(ctx, task) }}}}, nil
			},
		} {
			outcome := Run(t.Context(), definitionOf(plan), nil, &Task{Host: host})
			if diag.KindOf(outcome.Err) != diag.Bug || exists(dir+"/made") {
				t.Fatalf("%s from %s: the error is %v", what, where, outcome.Err)
			}
		}
	}
}

func TestTheScratchFolderIsWritableAndAlwaysRemoved(t *testing.T) {
	host, _ := localHost(t)
	var scratch string
	outcome := Run(t.Context(), definitionOf(func(ctx context.Context, task *Task) (plan Plan, err error) {
		if scratch, err = task.Scratch(ctx, transport.ForData); err == nil {
			err = task.Host.Apply(ctx, transport.Bytes(scratch+"/file", nil))
		}
		if err != nil || !exists(scratch+"/file") {
			return plan, err
		}
		panic("written")
	}), nil, &Task{Host: host})
	if outcome.Err == nil || !strings.Contains(outcome.Err.Error(), "panic") || exists(scratch) {
		t.Errorf("the error is %v, and the folder is %q", outcome.Err, scratch)
	}
}

func TestNextSeesWhatTheStepsDidUnlessInCheckMode(t *testing.T) {
	for _, check := range []bool{false, true} {
		host, dir := localHost(t)
		outcome := Run(t.Context(), definitionOf(func(context.Context, *Task) (Plan, error) {
			next := func(context.Context) (plan Plan, _ error) {
				plan.Result.Set("found", exists(dir+"/a/b"))
				plan.Reason = "planned again"
				return plan, nil
			}
			return Plan{Steps: []Step{mkdirStep(dir + "/a"), mkdirStep(dir + "/a/b")}, Next: next}, nil
		}), nil, &Task{Host: host, Check: check})
		reasons := []string{dir + "/a does not exist", dir + "/a/b does not exist", "planned again"}
		if outcome.Err != nil || !outcome.Changed || outcome.Fields.Value("found") == check || !slices.Equal(outcome.Reasons, reasons) {
			t.Errorf("check %v: got %+v", check, outcome)
		}
		if want := map[bool]int{false: 1, true: 0}[check]; host.applied != want {
			t.Errorf("check %v: the steps took %d round trips, want %d", check, host.applied, want)
		}
	}
}

func TestADryRunDecidesOnTheStepsThatItCovers(t *testing.T) {
	for _, c := range []struct {
		check, changed bool
		answer         string
		reasons        []string
	}{
		{true, true, "work", []string{"before", "covered", "last"}},
		{true, false, "none", []string{"before", "a dry run finds nothing to do"}},
		{false, true, "none", []string{"before", "covered", "last"}},
	} {
		host, dir := localHost(t)
		outcome := Run(t.Context(), definitionOf(func(context.Context, *Task) (Plan, error) {
			steps := []Step{
				{Reason: "before", Effect: Silent, Actions: change.Run("true")},
				{Reason: "covered"},
				{Reason: "last", Actions: change.Run("touch", dir+"/made"), DryRun: change.Run("echo", c.answer)},
			}
			steps[2].Due = func(_ context.Context, done change.Done, _ *Result) ([]Step, error) {
				if done.Last().Stdout == "work\n" {
					return steps[1:], nil
				}
				return nil, done.Err
			}
			return Plan{Steps: steps}, nil
		}), nil, &Task{Host: host, Check: c.check})
		if outcome.Err != nil || outcome.Changed != c.changed || !slices.Equal(outcome.Reasons, c.reasons) || exists(dir+"/made") == c.check {
			t.Errorf("%+v: got %+v", c, outcome)
		}
	}
}

func TestOnlyARealRunAsksForDetails(t *testing.T) {
	for _, check := range []bool{false, true} {
		host, dir := localHost(t)
		asked := false
		detailed := Step{Details: func(context.Context) ([]Step, error) {
			asked = exists(dir + "/a")
			return []Step{mkdirStep(dir + "/a/b")}, nil
		}}
		outcome := Run(t.Context(), definitionOf(func(context.Context, *Task) (Plan, error) {
			return Plan{Steps: []Step{mkdirStep(dir + "/a"), detailed, mkdirStep(dir + "/a/b/c")}}, nil
		}), nil, &Task{Host: host, Check: check})
		if outcome.Err != nil || !outcome.Changed || asked == check || exists(dir+"/a/b/c") == check {
			t.Errorf("check %v: asked is %v, and the outcome %+v", check, asked, outcome)
		}
	}
}
