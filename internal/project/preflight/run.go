// Package preflight reads playbooks for what goplay cannot run. It reaches no host and runs no lookup that has an effect.
package preflight

import (
	"goplay/internal/ansiblebridge"
	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/internal/project/config"
	"goplay/internal/project/inventory"
	"goplay/internal/project/loader"
	"goplay/internal/value"
	"goplay/jinja"
	"goplay/modules"
	"goplay/parser"
)

// The kinds of name that a playbook can use. Filters, tests and lookups have the names of their jinja.UseKind.
const (
	Module     = "module"
	Filter     = string(jinja.UseFilter)
	Test       = string(jinja.UseTest)
	Lookup     = string(jinja.UseLookup)
	Connection = "connection"
	Become     = "become method"
	Strategy   = "strategy"
)

// Run is the run that would follow.
type Run struct {
	Config    *config.Config
	Inventory *inventory.Inventory
	Loader    *loader.Loader
	Engine    *jinja.Engine
	Parser    *parser.Parser
	Python    *ansiblebridge.Bridge
	ExtraVars *value.Map
	// Thorough is set for --preflight. The quick check before every run starts no Python, and passes over unselected tasks.
	Thorough bool
	// SkipsTasks is set under --step and --start-at-task.
	SkipsTasks bool
	// Facts returns a host's facts from the cache.
	Facts func(host string) *value.Map
	// Support says whether goplay itself has what a name of any kind but Module stands for. The hint may be empty.
	Support func(kind, name string) (how event.Support, hint string)
	// Play returns what the run can tell of a play before it starts.
	Play func(*parser.Play) Play
}

// Play is what the run can tell of a play before it starts.
type Play interface {
	// HostVars returns a host's variables from the inventory.
	HostVars(host string) ([]inventory.Layer, error)
	// Selects reports whether the run's tags select the task.
	Selects(task *parser.Task) bool
	// SearchPath returns the folders in which files are looked for.
	SearchPath(c *parser.Context) []string
	// Native returns goplay's module of that name, or nil if it has none or the user's own replaces it.
	Native(task *parser.Task, name string) *modules.Definition
	// Borrowed returns the module that the task would run in place of native, if any. It may fail with ErrComputed.
	Borrowed(task *parser.Task, name string, native *modules.Definition, controller *Host) (*ansiblebridge.Module, error)
	// FallsBack reports whether Ansible's module would run a task that goplay's own refuses.
	FallsBack(task *parser.Task, controller *Host) bool
	Probe(Viewpoint) Probe
}

// Viewpoint says where, and for whom, a Probe evaluates.
type Viewpoint struct {
	Context *parser.Context
	// Action is the name of the task's module.
	Action string
	Host   *Host
	// Item holds the variables of the task's loop.
	Item *value.Map
	// Altered is what tasks may alter. Unread is what prompts, and files that cannot be told, may define for the play.
	Altered, Unread *Alterations
	// Blind makes all but the extra variables unknown.
	Blind bool
	// NamesVarsFile hides the variables that the name of an entry of vars_files cannot use.
	NamesVarsFile bool
	// IsSettled reports whether a path on the controller will be in the run as it is now.
	IsSettled func(path string) bool
}

// Probe evaluates with those variables alone that nothing in the run can alter. It has no effect, and gives no warning.
type Probe interface {
	Holds(condition parser.Setting) (holds, known bool)
	Resolve(stored any) (any, error)
	// Items returns the variables of each item of a loop, unless there are more than most.
	Items(loop *parser.Loop, most int) ([]*value.Map, error)
	// Defaults returns the entries of module_defaults that apply, the weakest first, as they were written.
	Defaults(task *parser.Task, module *modules.Definition) ([]parser.Setting, error)
	// HandsOver returns the connection or become method for which the task is handed over to Ansible, or "".
	HandsOver() string
	// Reads names the variables that were asked for so far, and Secret reports whether one was a secret.
	Reads() []string
	Secret() bool
}

// ErrComputed says that only the run can tell the answer.
var ErrComputed error = (&diag.Decider{Task: "a lookup or a plugin, which the preflight does not run"}).Err()

// Unknown stands for a value that only the run can tell.
var Unknown = value.Unknown{By: &diag.Decider{Task: "the run"}}
