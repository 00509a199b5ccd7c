package executor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/internal/project/resume"
	"goplay/internal/value"
	"goplay/parser"
)

// ledger is a member's part of the resume file during one play. Only the member's own job, or the holder of the
// batch's lock between jobs, uses it.
type ledger struct {
	// own maps a handler's key to the ID of the debt that this run has recorded.
	own map[string]string
	// unpaid holds the keys of own whose handler or task went wrong. They stay owed even if the member finishes the play.
	unpaid map[string]bool
	// waiting holds the debts of earlier runs whose place the member has not reached. due holds the others, by handler.
	waiting []*resume.Debt
	due     map[*parser.Task][]*resume.Debt
	// firstAddress is where the host was when the play began. A task may move it, as one that changes sshd's port does.
	firstAddress string

	// These say where the member is in the play, in the terms of resume.Debt.
	section, flushes int
	passes           map[string]int
	// selected says, by its title, whether the tags let a notifying task run. includeLeftOut says that they left out an include.
	selected       map[string]bool
	includeLeftOut bool

	handling handling
}

// handling is what became of the handler that a member ran last.
type handling struct {
	result *event.Result
	// missed is set if it, or a task that it includes, could not reach the host or was declined under --step.
	missed bool
	// skipped is a task that it includes, and that was skipped by asking what changed.
	skipped *parser.Task
}

func (h *handling) note(j *job) {
	h.missed = h.missed || j.result.Status == event.Unreachable
	if j.frame.notifiedBy != nil {
		h.result = &j.result
	} else if j.result.Status == event.Skipped && !j.event.Check && asksWhatChanged(j.task) {
		h.skipped = j.task
	}
}

// placeInPlay names a task's file and line in a way that stays the same if the project moves.
func (s *step) placeInPlay() string {
	file := s.task.Pos.File
	if relative, err := filepath.Rel(s.batch.Dir, file); err == nil {
		file = relative
	}
	return file + ":" + strconv.Itoa(s.task.Pos.Line)
}

// recordDebts writes down the handlers that the job notifies. It is called before the job's module acts.
func (j *job) recordDebts(ctx context.Context) error {
	if j.member.ledger == nil || j.event.Check || j.recordedNames == len(j.notify) {
		return nil
	}
	j.batch.mu.Lock()
	debts, err := j.newDebts(ctx)
	j.batch.mu.Unlock()
	return errors.Join(err, j.owe(debts))
}

// newDebts returns a debt for each handler that the job notifies, unless this run owes it already. The caller holds the batch's lock.
func (j *job) newDebts(ctx context.Context) ([]resume.Debt, error) {
	l, b := j.member.ledger, j.batch
	var keys []string
	for _, name := range j.notify[j.recordedNames:] {
		found, err := b.answering(ctx, name)
		if err != nil {
			return nil, err
		}
		for _, handler := range found {
			keys = append(keys, b.handlers.keys[handler])
		}
		// A handler that is missing ends the run after the change, and the next run may have it.
		if len(found) == 0 && j.runner.config.ErrorOnMissingHandler && !j.notifiesSecretly {
			keys = append(keys, name)
		}
	}
	slices.Sort(keys)
	keys = slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return l.own[key] != "" })
	if len(keys) == 0 {
		return nil, nil
	}
	place := j.placeInPlay()
	debt := resume.Debt{
		Host: j.member.name, Address: b.addressOf(ctx, j.member), Playbook: j.runner.resuming.playbook, Play: j.runner.resuming.play,
		Task: publicTitle(j.task), Place: place, Pass: l.passes[place], Section: l.section, Flushes: l.flushes,
	}
	debts := make([]resume.Debt, len(keys))
	for i, key := range keys {
		debt.Handler = key
		debts[i] = debt
	}
	return debts, nil
}

func (j *job) owe(debts []resume.Debt) error {
	if err := j.runner.resuming.file.Owe(debts); err != nil {
		return err
	}
	for _, debt := range debts {
		j.member.ledger.own[debt.Handler], j.recorded = debt.ID, append(j.recorded, debt.Handler)
	}
	j.recordedNames = len(j.notify)
	return nil
}

// settleDebts brings the resume file in line with the job's result.
func (j *job) settleDebts(ctx context.Context) error {
	l := j.member.ledger
	if l == nil {
		return nil
	}
	if j.task.Handler {
		l.handling.note(j)
	}
	if j.task.Notify == nil {
		return nil
	}
	defer func() { l.passes[j.placeInPlay()]++ }()
	l.selected[publicTitle(j.task)] = true
	switch {
	case j.event.Check:
		return nil
	case j.result.Status == event.Unreachable:
		for _, key := range j.recorded {
			l.unpaid[key] = true
		}
	case !j.mayHaveChanged():
		return j.runner.resuming.file.Clear(l.takeOwn(j.recorded...)...)
	case j.result.Status == event.Changed || value.Truth(j.result.Fields.Value("changed")):
		// changed_when can report a change though no module has acted.
		debts, err := j.newDebts(ctx)
		return errors.Join(err, j.owe(debts))
	}
	return nil
}

// mayHaveChanged reports whether the job's handlers are owed. A task that failed may have done part of its work.
func (j *job) mayHaveChanged() bool {
	result := &j.result
	switch {
	case !j.lostHost():
		return result.Status == event.Changed
	case j.task.Loop != nil || result.Fields.Has("timedout") || value.Truth(result.Fields.Value("changed")):
		return true
	}
	_, wasRefused := errors.AsType[*transport.ValidationError](result.Err)
	return !wasRefused && len(j.task.ChangedWhen) == 0
}

// takeOwn forgets this run's debts for the handlers, and returns their IDs.
func (l *ledger) takeOwn(keys ...string) (ids []string) {
	for _, key := range keys {
		if id := l.own[key]; id != "" {
			ids = append(ids, id)
		}
		delete(l.own, key)
		delete(l.unpaid, key)
	}
	return ids
}

// payDebts strikes out a handler for the members on which it has run.
func (b *batch) payDebts(handler *parser.Task, members []*member) error {
	var ids []string
	for _, m := range members {
		l := m.ledger
		if l == nil {
			return nil
		}
		// The member may have failed since, because another host did. Under run_once, it has no result of its own.
		handled, key := l.handling, b.handlers.keys[handler]
		result := handled.result
		succeeded := result != nil && handler.Builtin == "" && (result.Status < event.Failed || result.Ignored)
		if l.handling = (handling{}); handled.missed || !succeeded && (m.failing || m.unreachable || b.aborted) {
			l.unpaid[key] = true
		} else if !b.isStillDue(m, key) {
			ids = append(ids, l.takeOwn(key)...)
			ids = append(ids, b.payCarried(m, handler, handled)...)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	return b.runner.resuming.file.Clear(ids...)
}

// isStillDue reports whether a member is waiting for another handler of the same key, as two without a name may have.
func (b *batch) isStillDue(m *member, key string) bool {
	for handler := range m.due {
		if b.handlers.keys[handler] == key {
			return true
		}
	}
	return false
}

// closeLedgers ends the play for the members that have finished it. What this run still owes them, Ansible would never
// run either: the handlers of a task whose failure was rescued, or one that a later handler notified.
func (b *batch) closeLedgers(members []*member) error {
	var ids []string
	for _, m := range members {
		switch l := m.ledger; {
		case l == nil || m.failed:
		case m.endedBy != "":
			b.keepAll(l, "meta: "+m.endedBy+" ended the play before it")
		case m.active():
			for key, id := range l.own {
				if !l.unpaid[key] {
					ids = append(ids, id)
				}
			}
			for _, debt := range l.waiting {
				b.runner.resuming.keep(debt.ID, b.whyNeverDue(l, debt))
			}
		}
	}
	if len(ids) == 0 {
		return nil
	}
	return b.runner.resuming.file.Clear(ids...)
}

func (b *batch) keepAll(l *ledger, reason string) {
	for _, id := range l.own {
		b.runner.resuming.keep(id, reason)
	}
	for _, debt := range slices.Concat(l.waiting, slices.Concat(slices.Collect(maps.Values(l.due))...)) {
		b.runner.resuming.keep(debt.ID, reason)
	}
}

// whyNeverDue says why a debt is still waiting at the end of its play.
func (b *batch) whyNeverDue(l *ledger, debt *resume.Debt) string {
	switch {
	case b.tagsLeaveOut(l, debt):
		return "the tags do not select the task that notified it"
	case strings.Contains(debt.Handler, " : "):
		return fmt.Sprintf("the play %q has no such handler, or did not include its role", debt.Play)
	}
	return fmt.Sprintf("the play %q has no such handler", debt.Play)
}

// tagsLeaveOut reports whether the run is about other work than the debt. The tasks that prepare for its handler have then not run.
func (b *batch) tagsLeaveOut(l *ledger, debt *resume.Debt) bool {
	if selected, known := l.selected[debt.Task]; known {
		return !selected
	}
	isNotifier := func(handler *parser.Task) bool { return publicTitle(handler) == debt.Task }
	return l.includeLeftOut && !slices.ContainsFunc(slices.Concat(b.handlers.files...), isNotifier)
}

// passOver follows the members past a task that they do not run. A flush still counts, so that a debt's place does not
// depend on the command line.
func (b *batch) passOver(task *parser.Task, members []*member, byTags bool) {
	if b.runner.resuming == nil {
		return
	}
	for _, m := range members {
		switch l := m.ledger; {
		case task.Handler:
			l.handling.missed = true
		case task.Builtin == parser.Meta:
			if value.AsWritten(metaAction(task)) == "flush_handlers" {
				l.flushes++
			}
		case !byTags:
		case task.Builtin != "":
			l.includeLeftOut = l.includeLeftOut || len(b.runner.config.Tags)+len(b.runner.config.SkipTags) > 0
		case task.Notify != nil && !l.selected[publicTitle(task)]:
			l.selected[publicTitle(task)] = false
		}
	}
}

// enterSection and passFlush follow the members through the play.
func enterSection(members []*member, section int) {
	for _, m := range members {
		if m.ledger != nil {
			m.ledger.section, m.ledger.flushes = section, 0
		}
	}
}

func passFlush(members []*member) {
	for _, m := range members {
		if m.ledger != nil {
			m.ledger.flushes++
		}
	}
}
