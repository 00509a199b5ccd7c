// Package dbserver has what the modules for database servers share: their subjects, their lock, and their place in a plan.
package dbserver

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/modules"
)

// Product is a kind of server. It starts the name of each subject.
type Product string

// Subject names something in a server, as in `PostgreSQL role "clerk"`. It leaves out which server that is, since two
// logins may well reach the same one.
func (p Product) Subject(kind, name string) change.Subject {
	return change.Subject{Kind: change.Setting, Name: p.Any(kind) + strconv.Quote(name)}
}

// Any returns the start of the names of all the subjects of one kind.
func (p Product) Any(kind string) string { return string(p) + " " + kind + " " }

// Begin makes the tasks that share a machine take turns at its servers. In a plan, the task then depends on each earlier
// one that runs SQL of the user's own, or changes a subject whose name has one of the prefixes.
func (p Product) Begin(ctx context.Context, task *modules.Task, prefixes ...string) error {
	if _, err := task.Host.Account(ctx); err != nil {
		return err
	}
	if view := picture.From(ctx); view != nil {
		_, by := view.State(p.contents())
		view.Doubt(by)
		for _, prefix := range prefixes {
			view.Doubt(view.Changing(change.Setting, prefix))
		}
	}
	return task.Lock(ctx, "/the servers of "+string(p))
}

func (p Product) contents() change.Subject {
	return change.Subject{Kind: change.Setting, Name: string(p) + " contents"}
}

// MayChangeAnything tells a plan that the task runs SQL of the user's own.
func (p Product) MayChangeAnything(ctx context.Context, task *modules.Task) {
	if !picture.Records(ctx) {
		return
	}
	// A login that fails now fails again when the task's step is planned.
	if _, err := task.Host.Account(ctx); err == nil {
		picture.From(ctx).Also(p.contents(), nil)
	}
}

// Ask runs an inline script that starts a client, with the command's environment and input, which must change nothing.
// Watching over a client would take half as long as the client itself. So if the task is stopped, the client ends only
// when its server has answered.
func Ask(ctx context.Context, host transport.Host, client transport.Command, like change.Command) (hostcmd.Output, error) {
	client.Env, client.Stdin = like.Env, strings.NewReader(like.Stdin)
	return hostcmd.Do(ctx, host, client)
}

// Refusal is the error of a client that is missing, cannot log in, or lacks an object that the task needs.
type Refusal struct{ error }

// Refused makes a Refusal of an error.
func Refused(err error) error { return Refusal{err} }

func (r Refusal) Unwrap() error { return r.error }

// UnlessPlanned returns err, unless it is a Refusal that an earlier task of a plan may take away. The task then depends on
// that one, and goes on as if the server were empty.
func UnlessPlanned(ctx context.Context, err error) error {
	if _, refused := errors.AsType[Refusal](err); refused && picture.DependOnLatest(ctx) {
		return nil
	}
	return err
}

// Unsupported is the error for what only Ansible's module can do.
func Unsupported(format string, args ...any) error {
	return diag.Errorf(diag.Unsupported, diag.Pos{}, "goplay does not support "+format, args...)
}

// NoClient is the error for a host that lacks the server's client.
func NoClient(program string) error {
	return Refused(diag.Errorf(diag.Unsupported, diag.Pos{}, "goplay's module needs the program %s, which the host does not have", program))
}

// NotFound is the exit code of a script that does not find the client.
const NotFound = 127

// Presence returns the state of a subject that exists or does not.
func Presence(exists bool) change.State {
	if exists {
		return change.State{change.Presence: change.Present}
	}
	return change.State{change.Presence: change.Absent}
}

// NewStep returns a step that makes, keeps or removes its subject, and has no actions yet.
func NewStep(subject change.Subject, exists, wanted bool) modules.Step {
	return modules.Step{Subject: subject, Observed: Presence(exists), Wanted: Presence(wanted)}
}

// Differs notes in the step that a property is to change, if it is.
func Differs(step *modules.Step, property, observed, wanted string) bool {
	if observed == wanted {
		return false
	}
	if step.Wanted[property] = wanted; step.Observed[change.Presence] == change.Present {
		step.Observed[property] = observed
	}
	return true
}
