// Package event describes what happens in a run. The executor emits events, and reporters print them.
package event

import (
	"cmp"
	"time"

	"goplay/internal/diag"
	"goplay/internal/value"
)

// Event is one of the struct types in this package that have an isEvent method.
type Event interface{ isEvent() }

// Sink receives the events of a run, one at a time. Their values are plain, and hold secrets until the censor has seen them.
type Sink interface{ Emit(Event) }

// Play describes one batch of a play.
type Play struct {
	Name, Pattern string
	// PublicName is set when Name holds a secret. It replaces Name everywhere but in the banner.
	PublicName string
	Pos        diag.Pos
	Check      bool
	// Batch counts a play's serial batches from 1.
	Batch int
	// Lockstep is false for strategies under which the hosts' tasks interleave.
	Lockstep bool
	// Keywords is as for a Task.
	Keywords *value.Map
}

// Task describes one start of a task. Its results carry the same pointer.
type Task struct {
	// Name is rendered, and has its "role : " prefix.
	Name, Role string
	// PublicName is set when Name holds a secret. It replaces Name everywhere but in the banner.
	PublicName string
	// Action is the module's name as written, and Module its fully qualified name.
	Action, Module string
	Traits         Traits
	Pos            diag.Pos
	Handler, Check bool
	Conditional    bool
	// Keywords holds stored values under Ansible's names. It is set only for callback plugins, and no other output may show it.
	Keywords *value.Map
}

// Censored is what Ansible shows in place of a result under no_log.
const Censored = "the output has been hidden due to the fact that 'no_log: true' was specified for this result"

// Status is how a task or a loop item ended.
type Status int

// The statuses.
const (
	OK Status = iota
	Changed
	Skipped
	Failed
	Unreachable
)

// Diff is one before-and-after pair for --diff.
type Diff struct {
	// Before and After are texts, or *value.Map for a list of attributes.
	Before, After             any
	BeforeHeader, AfterHeader string
	// Prepared is shown as it is, in place of a comparison.
	Prepared string
}

// Item identifies a loop item.
type Item struct{ Label any }

// Result is the outcome of a task on a host, or of one item of its loop.
type Result struct {
	Task *Task
	Host string
	// Delegate is the host that the task was delegated to, and DelegateAddress its address where that differs.
	Delegate, DelegateAddress string
	Status                    Status
	// Item is set on the result of a loop item. Looped is set on the combined result of a whole loop.
	Item   *Item
	Looped bool
	// Fields is what register would store.
	Fields *value.Map
	// Shown, when set, is printed in full without -v and in place of Fields, as for debug and assert.
	Shown *value.Map
	// Silent results have no status line of their own unless they fail or skip, as for includes.
	Silent bool
	// Diffs is filled only when the task runs in diff mode.
	Diffs []Diff
	// Ignored is set when ignore_errors or ignore_unreachable lets the host go on.
	Ignored bool
	// Rescued is set on a failure in a block that has a rescue section.
	Rescued bool
	// InRescue is set for a task of a rescue section.
	InRescue bool
	// NoLog forbids showing Fields, Shown, Item, Diffs and the text of Err.
	NoLog bool
	// Marks are those of every value that the task read.
	Marks value.Marks
	// Err is the cause of a failure.
	Err *diag.Error
	// Output is the host's text that says most about a failure.
	Output diag.Output
	// Reasons say why the task was skipped, or what was found equal or different.
	Reasons []string
	// SecretArguments forbids showing Reasons, which repeat arguments.
	SecretArguments bool
	// If the task read a secret, PlainError and PlainReasons may hold the text of Err and Reasons, with a mask in place of
	// whatever may be secret.
	PlainError   string
	PlainReasons []string
	// Notes say what the executor decided, such as why this host ran the task. They hold no secret.
	Notes []diag.Note
	// Condition is the one that skipped the task. It is set only when the run explains itself.
	Condition  *Condition
	Start, End time.Time
	// Forecast is set in a plan, where Status is only predicted.
	Forecast *Forecast

	// The censor sets these. PublicLabel is the item's label as goplay's own lines may show it, and HideSource says
	// that the line which Err points at may hold a secret.
	PublicLabel any
	HideSource  bool
}

// IsSecret reports whether the task has no_log or read a secret.
func (r *Result) IsSecret() bool { return r.NoLog || r.Marks&value.Secret != 0 }

// Public returns the name that may be shown outside the task's banner.
func (t *Task) Public() string { return cmp.Or(t.PublicName, t.Name) }

// Public returns the name that may be shown outside the play's banner.
func (p *Play) Public() string { return cmp.Or(p.PublicName, p.Name) }

// Condition is a false condition, with the value of each variable after its name and secrets masked.
type Condition struct {
	Text string
	Pos  diag.Pos
	// Inherited is set when it comes from a block, role or import around the task.
	Inherited bool
}

// Definition is one place that sets a variable.
type Definition struct {
	// Layer names the level of precedence.
	Layer string
	Pos   diag.Pos
	// Written is the value there, with its templates as text.
	Written any
	Secret  bool
	// Lacks says that the variable is set there without the key that was asked for. Merged says that hash_behaviour merges
	// this dict into the higher one.
	Lacks, Merged bool
}

// Counts is one host's line of the recap.
type Counts struct {
	Host                                                        string
	OK, Changed, Unreachable, Failed, Skipped, Rescued, Ignored int
}

type (
	// PlaybookStart opens each playbook named on the command line.
	PlaybookStart struct {
		Path  string
		Plays int
	}
	// PlayStart opens each batch of a play.
	PlayStart struct{ Play *Play }
	// NoHostsMatched follows the start of a play that has no hosts.
	NoHostsMatched struct{}
	// NoHostsLeft reports that failures have ended the play.
	NoHostsLeft struct{}
	// TaskStart opens a task or a handler.
	TaskStart struct {
		Task *Task
		// Hosts is how many hosts will start it.
		Hosts int
	}
	// TaskEnd follows the last result of a task other than meta.
	TaskEnd struct{ Task *Task }
	// Output is a line that a running command wrote, for --live.
	Output struct {
		Task       *Task
		Host, Line string
		Stderr     bool
		// Secret is set on a single event without a Line, which replaces all the output of a task that may print a secret.
		Secret bool
	}
	// Countdown reports when a pause will end. A zero time means that the pause has ended.
	Countdown struct{ Until time.Time }
	// Exit is the last event.
	Exit struct{ Code int }
	// HostStart reports that a host has begun a task.
	HostStart struct {
		Task *Task
		Host string
	}
	// Retry reports that an until condition does not hold yet.
	Retry struct {
		Result Result
		Left   int
	}
	// Included reports a file or role that was included for some hosts.
	Included struct {
		Task  *Task
		Name  string
		Hosts []string
		Item  *Item
		NoLog bool
	}
	// Notified reports that a handler is now due on a host.
	Notified struct{ Handler, Host string }
	// Message is a line for standard output, shown from the given verbosity on.
	Message struct {
		Text      string
		Verbosity int
	}
	// Remark explains something that has no result, such as a task that the tags left out.
	Remark struct {
		Pos  diag.Pos
		Text string
		// Task is the name of the task that it is about, if any.
		Task string
	}
	// Variable reports a variable of --explain-var that has changed on the host since it was last reported.
	Variable struct {
		Task       *Task
		Host, Name string
		Value      any
		// Problem says why there is no value.
		Problem string
		// Secret forbids showing Value and Problem.
		Secret bool
		// Definitions lists where the variable is set, with the highest precedence first.
		Definitions []Definition
	}
	// Warning is a warning for standard error.
	Warning struct{ diag.Warning }
	// Error is an error for standard error that belongs to no result.
	Error struct{ Err *diag.Error }
	// Recap closes a playbook. Hosts are sorted by name.
	Recap struct {
		Hosts []Counts
		// RunStats and HostStats, which is keyed by host, hold what set_stats recorded.
		RunStats, HostStats *value.Map
	}
)

func (PlaybookStart) isEvent()  {}
func (PlayStart) isEvent()      {}
func (NoHostsMatched) isEvent() {}
func (NoHostsLeft) isEvent()    {}
func (TaskStart) isEvent()      {}
func (HostStart) isEvent()      {}
func (Result) isEvent()         {}
func (Retry) isEvent()          {}
func (Included) isEvent()       {}
func (Notified) isEvent()       {}
func (Message) isEvent()        {}
func (Remark) isEvent()         {}
func (Variable) isEvent()       {}
func (Warning) isEvent()        {}
func (Error) isEvent()          {}
func (Recap) isEvent()          {}
func (TaskEnd) isEvent()        {}
func (Output) isEvent()         {}
func (Countdown) isEvent()      {}
func (Exit) isEvent()           {}
