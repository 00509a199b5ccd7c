package modules

import (
	"cmp"
	"context"

	"goplay/internal/host/change"
	"goplay/internal/output/event"
	"goplay/internal/value"
)

// Plan is what a module found, and what it would do about it. Of its functions, only a step's Apply can change the host.
type Plan struct {
	// Result is the outcome so far. Steps may add to it.
	Result Result
	// Steps are applied in order. With none, the task is ok.
	Steps []Step
	// Reason says what was compared and found equal, or why the task is skipped.
	Reason string
	// Finish, when set, completes the result after every step has been applied. Check mode does not call it.
	Finish func(ctx context.Context, result *Result) error
	// Predict, when set, gives the result what only check mode reports. It is called before the steps are noted, and only
	// in check mode. Its error fails the task, for a failure that a real run finds by acting.
	Predict func(ctx context.Context, result *Result) error
	// Next, when set, plans again after Finish, for what can only be decided once the steps are done. Its plan adds to
	// this one's result. Check mode calls it too, and it then sees a host on which the steps were not applied.
	Next func(ctx context.Context) (Plan, error)
	// NextNeedsSteps says that Next cannot plan unless the steps were really applied, so check mode does not call it.
	// The steps then name all the differences, though later plans have some of the actions.
	NextNeedsSteps bool
	// OnFailure, when set, reshapes the result when a step fails, and returns the error to report. The result then has
	// only the fields that the step set; earlier has those from before it, which describe success. It holds for the
	// plans from Next too.
	OnFailure func(result *Result, earlier *value.Map, err error) error
}

// Step is one difference between a host and what the task asks for, with the actions that remove it.
type Step struct {
	Subject change.Subject
	// Observed and Wanted are the subject's state before and after the step.
	Observed, Wanted change.State
	// Actions may be empty when those of another step of the plan cover this one too, as one apt-get does for many packages.
	Actions []change.Action
	// DryRun is the form of Actions that changes nothing, which check mode runs in their place. In a SelfChecking step,
	// Report reads how it ended. In any other, it has only commands, and Due reads that.
	DryRun []change.Action
	// Due returns the steps that the dry run finds due. They replace this step and those without actions directly before
	// it. It adds to the result as Report does, but leaves Changed to the steps.
	Due func(ctx context.Context, done change.Done, result *Result) ([]Step, error)
	// Details, when set, returns the steps that carry this one out, where those need something that is fetched only to act,
	// such as a key from a server. A real run calls it when the step's turn comes. The step itself has no actions.
	Details func(ctx context.Context) ([]Step, error)
	// OnController says that the actions are carried out on the machine that goplay runs on, and not on the host.
	OnController bool
	// Reason replaces the one that is derived from the states, where they do not tell why the step is due.
	Reason string
	// Content is the text that a file holds before the step. --diff shows a file's changes only if it is set.
	Content *string
	// Diffs replace the ones that are derived from the states and Content, where Ansible's module has a form of its own.
	// NoDiff derives none, where it shows none.
	Diffs  []event.Diff
	NoDiff bool
	Effect Effect
	// Undoes marks a step that takes back earlier ones after a failure. It is applied even if the task was cancelled.
	Undoes bool
	// Report, when set, reads how the actions ended, and adds to the result. Its error replaces done.Err.
	Report func(ctx context.Context, done change.Done, result *Result) error
	// Apply takes the place of Actions in a step that cannot be data, such as one that waits or talks to a server.
	Apply func(ctx context.Context, result *Result) error
}

// Why returns the step's reason, as given or derived.
func (s *Step) Why() string { return cmp.Or(s.Reason, change.Reason(s.Subject, s.Observed, s.Wanted)) }

// Effect says how a step bears on changed, and what check mode makes of it.
type Effect = change.Effect

const (
	// Changes always counts as a change, also in check mode.
	Changes = change.Changes
	// MayChange learns by acting: the step sets Result.Changed. Check mode counts it as a change.
	MayChange = change.MayChange
	// Unpredictable is MayChange, but check mode skips the task.
	Unpredictable = change.Unpredictable
	// Silent writes without counting as a change. Check mode leaves it out.
	Silent = change.Silent
	// Harmless changes no host, and cannot: it is applied in check mode too. The step may set Result.Changed.
	Harmless = change.Harmless
	// SelfChecking runs a program on the host, also in check mode. The program is told of check mode, as by DryRun, and
	// is trusted to change nothing then. The step sets Result.Changed.
	SelfChecking = change.SelfChecking
)

// Unforeseeable is the former name of Unpredictable.
//
// Deprecated: Use Unpredictable.
const Unforeseeable = Unpredictable
