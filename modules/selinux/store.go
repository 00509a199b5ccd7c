package selinux

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

// policyOptions are those of each module that changes the policy.
type policyOptions struct {
	IgnoreState bool `arg:"ignore_selinux_state" doc:"Go on though SELinux is off, as it is in a chroot."`
}

// store is what a task has found of its subject, in the kernel and in the policy store.
type store struct {
	findings
	task       *modules.Task
	kind, name string
}

func (o policyOptions) open(ctx context.Context, task *modules.Task, kind, name string) (*store, error) {
	found, _, err := observe(ctx, task, kind, name)
	if err != nil {
		return nil, err
	}
	if view := picture.From(ctx); view != nil {
		// The script has read the store of the real host's policy.
		if _, by := view.State(policySubject); by != nil {
			view.Doubt(by)
		}
	}
	if found.get("mode") == disabled && !o.IgnoreState {
		err = unlessPlanned(ctx, hostfile.Failf("SELinux is disabled on this host."))
	}
	return &store{found, task, kind, name}, err
}

// listing returns what semanage lists of the compiled policy. That is slow, so the run keeps it for as long as the
// policy's file is the same. In a plan, it is empty if an earlier task may bring the store or semanage.
func (s *store) listing(ctx context.Context) (string, error) {
	if err := s.need(ctx, "semanage"); err != nil || !s.has("semanage") || s.get("store") == "" {
		return "", err
	}
	account, err := s.task.Host.Account(ctx)
	if err != nil {
		return "", err
	}
	policy, err := hostfile.Inspect(ctx, s.task.Host, transport.Query{Path: s.get("store") + "/policy.kern", Checksum: "sha1"})
	if err != nil {
		return "", err
	}
	type key struct{ machine, kind, checksum string }
	kept, name := hostfile.Cache(s.task, "semanage"), key{account.Machine, s.kind, policy.Checksum}
	if text, ok := kept.Load(name); ok {
		return text.(string), nil
	}
	text, err := hostcmd.Query(ctx, s.task.Host, "semanage", s.kind, "--list", "--noheading")
	if err == nil && policy.Checksum != "" {
		kept.Store(name, text)
	}
	return text, err
}

// semanage returns a command that commits to the store. It is left to finish, since it also replaces the installed policy.
func semanage(reload bool, verb string, args ...string) change.Command {
	argv := []string{"semanage", verb}
	if !reload {
		argv = append(argv, "--noreload")
	}
	return change.Command{Argv: append(argv, args...), Finishes: true}
}

// commit gives the last of the steps the actions for all. The task is changed only if the store's records differ
// afterwards, since semanage respells an alias of a type, and a range of levels.
func (s *store) commit(ctx context.Context, steps []modules.Step, actions ...change.Action) error {
	if len(steps) == 0 {
		return nil
	}
	for i := range steps {
		steps[i].Effect, steps[i].NoDiff = modules.MayChange, true
	}
	last := &steps[len(steps)-1]
	last.Actions = actions
	last.Report = func(ctx context.Context, done change.Done, result *modules.Result) error {
		after, _, err := observe(ctx, s.task, s.kind, s.name)
		if result.Changed = err == nil && !maps.EqualFunc(s.findings, after, sameLines); done.Err != nil {
			return done.Err
		}
		if err == nil && !result.Changed {
			const format = "semanage left %s as it was, since the policy has another name for the task's type or level. " +
				"Use the name that `semanage %s --list` shows, or the policy is rebuilt on each run."
			result.Warnings = append(result.Warnings, fmt.Sprintf(format, last.Subject.Name, s.kind))
		}
		return err
	}
	return s.need(ctx, "semanage")
}

func sameLines(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// record returns the state of a record with one property. An empty value means that there is no record.
func record(property, value string) change.State {
	if value == "" {
		return change.State{change.Presence: change.Absent}
	}
	return change.State{change.Presence: change.Present, property: value}
}

// partOfPolicy is the error for removing a record that nobody has added.
func partOfPolicy(subject change.Subject) error {
	return fmt.Errorf("%s is defined in policy, cannot be deleted", subject.Name)
}

// label is an SELinux context. Its level is empty under a policy without levels.
type label struct{ user, role, setype, level string }

// noLabel stands in a rule for files that are not to be labelled.
const noLabel = "<<none>>"

func parseLabel(text string) label {
	var parts [4]string
	if copy(parts[:], strings.SplitN(text, ":", len(parts))) == 1 {
		return label{setype: text}
	}
	return label{parts[0], parts[1], parts[2], parts[3]}
}

func (l label) String() string {
	if l.setype == noLabel {
		return noLabel
	}
	return strings.TrimSuffix(strings.Join([]string{l.user, l.role, l.setype, l.level}, ":"), ":")
}
