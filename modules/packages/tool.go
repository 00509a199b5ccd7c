package packages

import (
	"context"
	"io"
	"strconv"
	"strings"
	"time"

	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/internal/host/transport"
	"goplay/internal/lazy"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

// toolRun is one use of a package tool that takes a lock.
type toolRun struct {
	argv        []string
	env         map[string]string
	lockTimeout int
	// changes says that the tool changes packages, and so must not be stopped halfway.
	changes bool
	// policy, when set, is the exit code of policy-rc.d meanwhile.
	policy *int
	// staged, when set, holds files that the tool reads.
	staged *staging
}

var lockHeld = lazy.Regexp(strings.Join([]string{
	`Could not get lock`,                            // apt
	`locked by another process`,                     // dpkg
	`already locked by`,                             // dnf 4
	`Failed to obtain rpm transaction lock`,         // dnf5
	`currently holding the yum lock`,                // yum 3
	`transaction lock on .*temporarily unavailable`, // rpm
}, "|"))

// command runs the tool again for as long as another program holds its lock. The caller judges the exit code.
func (r toolRun) command() change.Command {
	command := change.Command{
		Argv: r.argv, Env: r.env, Finishes: r.changes, MayFail: true,
		RetryOn: lockHeld(), RetryFor: time.Duration(r.lockTimeout) * time.Second,
	}
	var policy, folder string
	if r.policy != nil {
		policy = strconv.Itoa(*r.policy)
	}
	if r.staged != nil {
		folder = r.staged.folder
	}
	if policy+folder != "" {
		command.Argv = transport.Script(transactionScript, append([]string{policy, folder}, r.argv...)...)
	}
	return command
}

// outcome reads how the command ended. It is an error if the tool never got its lock.
func (r toolRun) outcome(done change.Done) (hostcmd.Output, error) {
	out := done.Last()
	if out.Argv = r.argv; r.staged != nil {
		// With no exit code the tool may still be running, and its script removes the folder.
		r.staged.handedOver = out.Code == 0
	}
	if done.Err == nil && out.Code != 0 && lockHeld().MatchString(out.Stderr) {
		return out, hostfile.Failf("Failed to lock %s for exclusive operation: %s", strings.TrimSuffix(r.argv[0], "-get"), strings.TrimSpace(out.Stderr))
	}
	return out, done.Err
}

// outputReader adds to the result from how a tool ended, and returns the error to report.
type outputReader func(ctx context.Context, out hostcmd.Output, err error, result *modules.Result) error

// attach gives the command to the last of the steps that it covers, and returns them.
func (r toolRun) attach(steps []modules.Step, read outputReader) []modules.Step {
	last := &steps[len(steps)-1]
	last.Actions = []change.Action{r.command()}
	last.Report = func(ctx context.Context, done change.Done, result *modules.Result) error {
		out, err := r.outcome(done)
		return read(ctx, out, err, result)
	}
	return steps
}

// decide makes the command the dry run of steps that have their own. They are due if read finds a change.
func (r toolRun) decide(steps []modules.Step, read outputReader) []modules.Step {
	last := &steps[len(steps)-1]
	last.DryRun = []change.Action{r.command()}
	last.Due = func(ctx context.Context, done change.Done, result *modules.Result) (due []modules.Step, _ error) {
		changed := result.Changed
		result.Changed = false
		out, err := r.outcome(done)
		if err = read(ctx, out, err, result); result.Changed {
			due = steps
		}
		result.Changed = changed
		return due, err
	}
	return steps
}

// ask runs a query or a dry run at once.
func (r toolRun) ask(ctx context.Context, host transport.Host) (hostcmd.Output, error) {
	return r.outcome(change.Query(ctx, host, []change.Action{r.command()}))
}

// staging is a temporary folder on the host, made on first use. It lasts until a tool has used it, or the task ends.
// Task.Scratch would remove it under a tool that is left to finish after an interruption.
type staging struct {
	folder     string
	handedOver bool
}

// add copies content into the folder, and returns its path.
func (s *staging) add(ctx context.Context, task *modules.Task, name string, content io.Reader) (path string, err error) {
	if s.folder == "" {
		if s.folder, err = transport.MakeTempDir(ctx, task.Host, transport.ForData); err != nil {
			return "", err
		}
		task.Defer(func() {
			if !s.handedOver {
				_ = task.Host.Apply(context.WithoutCancel(ctx), transport.Remove{Path: s.folder})
			}
		})
	}
	path = s.folder + "/" + name
	out, err := hostcmd.Do(ctx, task.Host, transport.Command{Argv: []string{"/bin/sh", "-c", `cat >"$0"`, path}, Stdin: content, ReadOnly: true})
	if err != nil {
		return "", err
	}
	return path, out.Err()
}
