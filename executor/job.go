package executor

import (
	"cmp"
	"context"
	"time"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/parser"
)

// job is one task on one host. Jobs run concurrently, so a job changes only its own fields until settle is called.
type job struct {
	*step
	member     *member
	assignment *assignment
	emit       func(event.Event)
	// turn is nil unless the job must take turns with others.
	turn *turn

	// scope grows as the job goes on: later items see what earlier ones defined.
	scope  *scope
	result event.Result
	// fatal is an error that ends the run.
	fatal error
	// reachedModule is set once any item's conditions have held.
	reachedModule bool
	// args are the rendered arguments of the last item whose arguments were rendered.
	args      *value.Map
	changes   []assigned
	stored    bool
	notify    []string
	includes  []includeRequest
	postponed []postponed
	// begun and ended say how far the job came, in case the run is interrupted.
	begun, ended bool
	// recorded has the keys of the handlers that the job added to the resume file, for the first recordedNames of notify.
	recorded      []string
	recordedNames int
	// notifiesSecretly is set if a name in notify may hold a secret.
	notifiesSecretly bool
	// In a plan, unknownItems is the task that decides which items the loop has, and mayFail is set if the job may fail.
	unknownItems, mayFail *diag.Decider
	// itemMarks are those of the loop's items, and mayNotifyAny says that a plan does not know which handlers are notified.
	itemMarks    value.Marks
	mayNotifyAny bool
}

func (j *job) run(ctx context.Context) {
	j.emit(event.HostStart{Task: j.event, Host: j.member.name})
	start := time.Now()
	j.begun = true
	if bug := j.work(ctx); bug != nil {
		j.result = event.Result{Task: j.event, Host: j.member.name}
		failWith(&j.result, diag.At(j.task.Pos, bug))
	}
	if ctx.Err() != nil || j.fatal != nil || j.notifiesNobody(ctx) {
		return
	}
	j.result.Start, j.result.InRescue, j.ended = start, j.frame.rescuing, true
	j.result.Notes = append(j.whyHere(), j.result.Notes...)
	j.result.Rescued = j.result.Status == event.Failed && j.frame.rescuable && !isUnplanned(&j.result)
	j.report(j.result)
}

// work fills in the job's result, or its fatal error. It returns an error only for a panic.
func (j *job) work(ctx context.Context) (bug error) {
	defer diag.Recover(&bug)
	switch j.scope, j.fatal = j.place.scope(ctx, j.member.host); {
	case j.fatal != nil:
	case j.task.Loop == nil:
		j.result = j.newCall(ctx, j.scope).run(ctx)
	default:
		j.result = j.runLoop(ctx)
	}
	return nil
}

// whyHere returns the notes that explain why this host was chosen to run the task.
func (j *job) whyHere() []diag.Note {
	var reasons []diag.Note
	if j.assignment.reason != "" {
		reasons = append(reasons, diag.Note{Text: j.assignment.reason})
	}
	if tasks := j.frame.notifiedBy[j.member]; len(tasks) > 0 {
		reasons = append(reasons, diag.Note{Text: "notified by " + listed(tasks)})
	}
	return reasons
}

// report emits a result. It first converts stored values to plain ones, because events may hold only plain values.
func (j *job) report(result event.Result) {
	result.End = time.Now()
	result.Fields = j.runner.printable(result.Fields, &result.Marks)
	j.emit(result)
}

func (j *job) lostHost() bool {
	return (j.result.Status == event.Failed || j.result.Status == event.Unreachable) && !j.result.Ignored
}

// settle applies the job's result to the run: its variables, counts, failure and notifications.
func (j *job) settle(ctx context.Context) error {
	if j.fatal != nil {
		return j.fatal
	}
	j.store()
	j.runner.history.ended(j)
	if err := j.settleDebts(ctx); err != nil {
		return err
	}
	m, result := j.member, &j.result
	m.last = j.event
	m.worked = m.worked || j.reachedModule && j.task != j.batch.Setup && j.task.Builtin == ""
	if role := j.task.Role(); role != nil && result.Status != event.Skipped && result.Status != event.Unreachable {
		addKey(&m.rolesRan, role.Key)
	}
	switch m.mayFail = cmp.Or(j.mayFail, m.mayFail); {
	case isUnplanned(result):
		m.counts.Failed++
		j.batch.halt(m, j.frame)
	case result.Status == event.Skipped:
		m.counts.Skipped++
	case result.Status == event.Unreachable && !result.Ignored:
		m.counts.Unreachable++
		m.unreachable, m.stopped, m.lostAt = true, true, j.batch.steps
		j.batch.noteDeparture(m)
	case result.Status == event.Failed && !result.Ignored:
		task := j.describe()
		if j.args != nil && j.task.Loop == nil {
			task.Set("args", value.Mark(j.argsAsWritten(), marksOf(result)))
		}
		j.batch.fail(m, task, result.Fields, marksOf(result), j.frame)
	case result.Silent && !result.Ignored:
		// An include is counted for each file that it loads.
	default:
		m.counts.OK++
		if result.Ignored {
			m.counts.Ignored++
		}
		if result.Status != event.Unreachable && value.Truth(result.Fields.Value("changed")) {
			m.counts.Changed++
		}
	}
	// The items that changed before an unplanned one leave their handlers owed.
	mayChange := result.Forecast != nil && result.Forecast.Unknowns.Has("changed")
	if result.Status == event.Changed || mayChange || isUnplanned(result) && value.Truth(result.Fields.Value("changed")) {
		return j.batch.notify(ctx, j)
	}
	return nil
}

// argsAsWritten returns the rendered arguments. Free-form text is put under the key that Ansible uses for it.
func (j *job) argsAsWritten() *value.Map {
	args := j.args.Clone()
	if j.definition != nil && j.task.Args.Has(parser.FreeForm) && args.Has(j.definition.FreeForm) {
		args.Set(parser.FreeForm, args.Value(j.definition.FreeForm))
		args.Delete(j.definition.FreeForm)
	}
	return args
}

// store saves the job's registered result on the hosts that receive it, and also its facts unless the job failed.
func (j *job) store() {
	if j.stored || j.fatal != nil || j.result.Fields == nil {
		return
	}
	j.stored = true
	recipients := j.assignment.recipients
	// If a plan does not know who runs the task, a host that would skip it does not speak for the others.
	if recipients == nil || j.unknownRunner != nil && j.result.Status == event.Skipped {
		recipients = []*host{j.member.host}
	}
	if status := j.result.Status; status == event.OK || status == event.Changed {
		for _, c := range j.changes {
			j.runner.commit(c, recipients)
		}
	}
	if j.task.Register != "" {
		registered := registration(j.task, &j.result)
		for _, h := range recipients {
			h.define(registered)
		}
	}
}

func registration(task *parser.Task, result *event.Result) *value.Map {
	vars := value.NewMap()
	vars.SetAt(task.Register, value.Mark(registeredFields(result), marksOf(result)), task.Pos)
	return vars
}

// marksOf returns the marks that a result has as a variable.
func marksOf(result *event.Result) value.Marks {
	if result.NoLog {
		return result.Marks | value.Untrusted | value.Secret
	}
	return result.Marks | value.Untrusted
}

// failWith turns result into a failure that no module reported, such as an undefined variable.
func failWith(result *event.Result, err *diag.Error) {
	result.Status, result.Err, result.Shown = event.Failed, err, nil
	result.Fields = value.NewMap("changed", false, "failed", true, "msg", err.Msg)
}
