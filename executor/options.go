// Package executor runs playbooks: it decides which host runs which task with which variables. It prints nothing, and
// sends everything that happens to a sink as events.
package executor

import (
	"fmt"
	"sync"

	"goplay/internal/ansiblebridge"
	"goplay/internal/diag"
	"goplay/internal/host/picture"
	"goplay/internal/host/readahead"
	"goplay/internal/host/transport"
	"goplay/internal/output/credential"
	"goplay/internal/output/event"
	"goplay/internal/project/config"
	"goplay/internal/project/factcache"
	"goplay/internal/project/inventory"
	"goplay/internal/project/loader"
	"goplay/internal/project/planfile"
	"goplay/internal/project/resume"
	"goplay/internal/value"
	"goplay/jinja"
	"goplay/modules"
	"goplay/parser"
)

// AnsibleVersion is the release of ansible-core whose behaviour goplay follows.
const AnsibleVersion = "2.20.3"

// Options are what a run is given. Flags that have a setting, such as --diff and --tags, arrive in Config.
type Options struct {
	Config    *config.Config
	Inventory *inventory.Inventory
	Loader    *loader.Loader
	Engine    *jinja.Engine
	Modules   *modules.Registry
	// Lookups holds the lookups that come with modules, keyed by each of their names.
	Lookups map[string]modules.Lookup
	// Python runs the modules and lookups that goplay does not have itself.
	Python  *ansiblebridge.Bridge
	Sink    event.Sink
	Console modules.Console
	// Credentials collects the values that tasks read under a name such as api_token. It may be nil.
	Credentials *credential.Set

	// ExtraVars holds stored values.
	ExtraVars *value.Map
	// Limit is the text of --limit, for ansible_limit. The inventory applies it.
	Limit       string
	Check, Step bool
	StartAtTask string
	// AskedTags and AskedSkipTags are those of the command line. A run warns of the ones that no task has.
	AskedTags, AskedSkipTags []string
	// FlushCache empties the fact cache of every host in the inventory before the run.
	FlushCache bool
	// Password and BecomePassword apply where no variable gives one.
	Password, BecomePassword string

	// Plan makes the run a plan, which needs Check too. Saved, when set, is given what the plan finds.
	Plan  bool
	Saved *planfile.Plan
	// Approved, when set, holds the run to a plan.
	Approved *planfile.Plan

	// Resume, when set, records the handlers that hosts are owed, and has those of earlier runs.
	Resume *resume.File

	// Preflight says that nothing will run. The parser then accepts unsupported features, so Runner.Preflight can list them.
	Preflight bool
	// Explain adds the explanations that cost time: conditions with their values, and remarks.
	Explain bool
	// ExplainVars names the variables to report on.
	ExplainVars []string
	// Live emits the output of commands as it comes.
	Live bool
	// Sliced says that the inventory is one slice of a larger job.
	Sliced bool
	// WholeResults puts gathered facts in results even without -v.
	WholeResults bool
	// Adhoc says that the user chose the hosts of a single task, so that it is no surprise if others do nothing.
	Adhoc bool
}

// Outcome is how a run ended.
type Outcome struct {
	// Failed and Unreachable say that some host ended in that state. Changed says that some task reported a change.
	Failed, Unreachable, Changed bool
}

// Runner runs playbooks one after another. Facts, variables and connections last from one to the next.
type Runner struct {
	options Options
	config  *config.Config
	parser  *parser.Parser
	pool    *transport.Pool
	locks   modules.Locks
	cache   *factcache.Cache
	stats   customStats
	jobs    backgroundJobs
	history history
	// hosts maps a name to its *host. shared maps a key to the value that modules keep under it.
	hosts, shared sync.Map
	// steering caches, for each fact's name, whether the fact could redirect the run.
	steering sync.Map
	// stepping is true until the user answers "continue" to --step.
	stepping bool
	// aborted is set once max_fail_percentage has ended a playbook.
	aborted bool
	// leavesController is set once a play has named anything but this machine as its hosts.
	leavesController bool
	// inPreflight is true while Preflight reads files that the run may never include.
	inPreflight bool
	// plan is nil unless the run is a plan.
	plan *planning
	// resuming is nil unless the run has a resume file.
	resuming *resuming
	// endedFor says why the latest play that ended the playbook did so.
	endedFor string
	// callbacks is nil unless callback plugins listen.
	callbacks func(event.Event)
	// acts makes what has been read ahead stale. guessRunner returns the runner for guesses, whose guessesFor is this one.
	acts        readahead.Run
	guessRunner func() *Runner
	guessesFor  *Runner

	emitting sync.Mutex
}

// New returns a runner. Close it when done.
func New(options Options) *Runner {
	r := &Runner{options: options, config: options.Config, pool: transport.NewPool(options.Console), stepping: options.Step}
	r.parser, r.pool.Warn = parser.New(r.parserOptions()), r.warn
	r.guessRunner = sync.OnceValue(r.newGuessRunner)
	if options.Plan {
		r.plan = &planning{picture: picture.New()}
		r.plan.picture.Digests, options.Loader.OnRead = options.Saved != nil, r.noteFile
	}
	return r
}

// Close ends every connection.
func (r *Runner) Close() {
	r.options.Python.Close()
	r.pool.Close()
}

func (r *Runner) emit(e event.Event) {
	if result, isResult := e.(event.Result); isResult && r.plan != nil {
		e = r.asPlanned(result)
	}
	r.emitting.Lock()
	defer r.emitting.Unlock()
	r.options.Sink.Emit(e)
	if r.callbacks != nil {
		r.callbacks(e)
	}
}

func (r *Runner) warn(warning diag.Warning) {
	if !r.inPreflight {
		r.emit(event.Warning{Warning: warning})
	}
}

func (r *Runner) warnf(name string, pos diag.Pos, format string, args ...any) {
	r.warn(diag.Warning{Name: name, Pos: pos, Msg: fmt.Sprintf(format, args...)})
}
