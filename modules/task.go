package modules

import (
	"context"
	"time"

	"goplay/internal/diag"
	"goplay/internal/host/transport"
	"goplay/internal/value"
	"goplay/jinja"
)

// Task is what a module may know of, and do to, the run around it.
type Task struct {
	// Host connects on first use. Outside a step it can only be read: see guardedHost.
	Host transport.Host
	// Name is the task's name, and HostName the inventory host that it runs for.
	Name, HostName string
	// Action is the module's name as the task wrote it.
	Action      string
	Pos         diag.Pos
	Check, Diff bool
	Verbosity   int
	// MaxDiffSize, if positive, is the size above which a file that is copied gets no diff.
	MaxDiffSize int64
	// Async is the task's time limit under the async keyword. Poll is zero when it is not waited for.
	Async, Poll time.Duration
	// Origin is set under delegate_to. It returns the settings by which HostName itself is reached.
	Origin func() (transport.Settings, error)
	// AfterLoop is set in a loop. It puts work off until every item has run; an error then fails the task.
	AfterLoop func(work func(context.Context) error)

	// Watch, when set, wants each line of a command's output as it comes. It is safe for concurrent use.
	Watch func(line string, stderr bool)

	Files     Files
	Templates Templates
	State     State
	Console   Console
	Backends  Backends

	// Locks is shared by the run's tasks. Without it, Lock does nothing.
	Locks *Locks
	held  []machinePath
	guard *guardedHost
	// deferred is what to undo when the task ends.
	deferred []func()
}

// Missing takes the error for a folder, user or group that the task needs and the host lacks. In check mode it
// returns nil, since an earlier task may have only predicted that it creates the thing.
func (t *Task) Missing(err error) error {
	if t.Check {
		return nil
	}
	return err
}

// Files reads the controller's files.
type Files interface {
	// Find looks for name as Ansible does: in each role and task folder, then beside the playbook, trying
	// below kind ("files", "templates" or "vars") first. It returns an absolute path.
	Find(kind, name string) (string, error)
	// Read returns a file's bytes, decrypted if it is vaulted. It is meant for files that fit in memory.
	Read(path string) ([]byte, error)
	// LoadVars returns the stored values of a YAML or JSON variables file.
	LoadVars(path string) (*value.Map, error)
	// PlaybookDir is the folder of the running playbook, and RoleDir that of the task's role, if any.
	PlaybookDir() string
	RoleDir() string
}

// Templates evaluates with the task's variables.
type Templates interface {
	// Var returns a variable's plain value.
	Var(name string) (v any, defined bool, err error)
	// Resolve turns a stored value into a plain one.
	Resolve(stored any) (any, error)
	// Evaluate evaluates an Unrendered option that holds an expression.
	Evaluate(expression any) (any, error)
	// Holds evaluates an Unrendered option that holds one condition.
	Holds(condition any) (bool, error)
	// RenderFile renders a template file, with ansible_managed, the template_* variables and extra.
	RenderFile(path string, syntax jinja.Syntax, extra *value.Map) (string, error)
}

// State is the part of the run that modules can read or change. Changes belong in a step.
type State interface {
	// SetFacts defines variables as set_fact does.
	SetFacts(vars *value.Map, cacheable bool)
	// IncludeVars defines stored values as include_vars does.
	IncludeVars(vars *value.Map)
	// AddHost and GroupBy report whether the inventory changed.
	AddHost(name string, groups []string, vars *value.Map) (changed bool, err error)
	GroupBy(group string, parents []string) (changed bool, err error)
	SetStats(data *value.Map, perHost, aggregate bool)
	// Fact returns a gathered fact, such as "pkg_mgr", of the host that the task runs on.
	Fact(name string) (any, bool)
	// Connection returns the settings by which Host is reached.
	Connection() (transport.Settings, transport.Become, error)
	// Reconnect drops Host's connection, so that its next use makes a new one.
	Reconnect()
	// Job returns the status fields of an async job that runs inside goplay.
	Job(id string) (*value.Map, bool)
	// Shared returns the one value that the run keeps under key, calling create the first time.
	Shared(key string, create func() any) any
}

// Console is the person running goplay.
type Console interface {
	transport.Prompter
	// Say prints a line on standard output.
	Say(text string)
	// Pause waits for d, or with d zero shows the prompt and reads a line. Ctrl-C offers to go on or abort;
	// aborting returns an error.
	Pause(ctx context.Context, d time.Duration, prompt string, echo bool) (answer string, err error)
}
