package executor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/parser"
)

// notification is a name that a task notified. It is matched to handlers when they are flushed.
type notification struct {
	name, by string
	// toAll stands, in a plan, for a name that is unknown.
	toAll bool
	premise
}

// notify records the notifications of a job that changed something.
func (b *batch) notify(ctx context.Context, j *job) error {
	if j.mayNotifyAny {
		j.member.notifications = append(j.member.notifications, notification{by: strconv.Quote(j.event.Public()), toAll: true, premise: j.handlersPremise()})
	}
	for _, name := range j.notify {
		found, err := b.answering(ctx, name)
		if err != nil {
			return err
		}
		if len(found) == 0 {
			missing := diag.Errorf(diag.General, j.task.Notify.Pos,
				"The requested handler '%s' was not found in either the main handlers list nor in the listening handlers list", name).
				WithHint(diag.DidYouMean(name, b.handlers.notifications()))
			if b.runner.config.ErrorOnMissingHandler && !j.mayFindHandler() {
				return missing
			}
			b.runner.warn(diag.Warning{Name: "missing_handler", Pos: missing.Pos, Msg: missing.Msg, Hint: missing.Hint})
		} else if n := (notification{name: name, by: strconv.Quote(j.event.Public()), premise: j.handlersPremise()}); !slices.Contains(j.member.notifications, n) {
			j.member.notifications = append(j.member.notifications, n)
		}
	}
	return nil
}

// handlersPremise returns what holds for the handlers that the job notifies.
func (j *job) handlersPremise() premise {
	p := premise{approved: j.frame.premises[j.member].approved}
	if forecast := j.result.Forecast; forecast != nil {
		if p.planned = true; forecast.Unknowns.Has("changed") || j.mayNotifyAny {
			p.doubt = j.decider()
		}
	}
	return p
}

// mayFindHandler reports whether a plan cannot be sure that a missing handler ends the real run.
func (j *job) mayFindHandler() bool {
	return j.runner.plan != nil && (j.result.Forecast.DependsOn != nil || j.runner.plan.mayDefine.Load() != nil)
}

// notifiesNobody reports whether a missing handler will end the run. Ansible then shows no result for the job.
func (j *job) notifiesNobody(ctx context.Context) bool {
	if len(j.notify) == 0 || j.result.Status != event.Changed || !j.runner.config.ErrorOnMissingHandler || j.mayFindHandler() {
		return false
	}
	j.batch.mu.Lock()
	defer j.batch.mu.Unlock()
	return slices.ContainsFunc(j.notify, func(name string) bool {
		found, err := j.batch.answering(ctx, name)
		return err == nil && len(found) == 0
	})
}

// collect turns members' notifications into handlers that are due.
func (b *batch) collect(ctx context.Context, members []*member) error {
	for _, m := range members {
		for _, n := range m.notifications {
			found, err := b.answering(ctx, n.name)
			if err != nil {
				return err
			} else if n.toAll {
				found = b.handlers.all
			}
			for _, handler := range found {
				b.makeDue(m, handler, n)
			}
		}
		m.notifications = nil
	}
	return nil
}

func (b *batch) makeDue(m *member, handler *parser.Task, n notification) {
	if m.due == nil {
		m.due, m.duePremises = map[*parser.Task][]string{}, map[*parser.Task]premise{}
	}
	if m.due[handler] == nil {
		b.runner.emit(event.Notified{Handler: publicTitle(handler), Host: m.name})
		m.duePremises[handler] = n.premise
	}
	m.duePremises[handler] = m.duePremises[handler].either(n.premise)
	if !slices.Contains(m.due[handler], n.by) {
		m.due[handler] = append(m.due[handler], n.by)
	}
}

// flush runs the handlers that are due, in the order in which they are defined.
func (b *batch) flush(ctx context.Context, members []*member, f frame) error {
	members = where(members, func(m *member) bool { return len(m.notifications)+len(m.due) > 0 })
	if len(members) == 0 {
		return nil
	}
	var queue []int
	for next, end := 0, len(b.handlers.all); next < end; {
		// A handler may have notified a later one.
		if next == 0 || slices.ContainsFunc(members, func(m *member) bool { return len(m.notifications) > 0 }) {
			if err := b.collect(ctx, members); err != nil {
				return err
			}
			queue = b.handlers.dueBetween(next, end, members)
		}
		if len(queue) == 0 {
			break
		}
		handler := b.handlers.all[queue[0]]
		next, queue = queue[0]+1, queue[1:]
		notified := where(members, func(m *member) bool { return m.due[handler] != nil && m.active() })
		f.notifiedBy = map[*member][]string{}
		premises := map[*member]premise{}
		for _, m := range notified {
			f.notifiedBy[m], premises[m] = m.due[handler], m.duePremises[handler]
			delete(m.due, handler)
		}
		if err := b.walk(ctx, []parser.Node{handler}, notified, f.given(premises)); err != nil {
			return err
		}
		if err := b.payDebts(handler, notified); err != nil {
			return err
		}
	}
	return nil
}

// warnOfLostHandlers warns about the handlers that a failure kept from running. A rerun finds nothing to change, so it
// does not notify them again. With a resume file, they are not lost.
func (b *batch) warnOfLostHandlers(ctx context.Context, err error) {
	lost := where(b.members, func(m *member) bool { return m.failed || m.unreachable || err != nil && !m.finished })
	if len(lost) == 0 || b.runner.options.Check || b.runner.resuming != nil {
		return
	}
	owed := map[*parser.Task][]string{}
	for _, m := range lost {
		handlers := slices.Collect(maps.Keys(m.due))
		for _, n := range m.notifications {
			found, _ := b.answering(ctx, n.name)
			handlers = append(handlers, found...)
		}
		for _, handler := range handlers {
			if names := owed[handler]; len(names) == 0 || names[len(names)-1] != m.name {
				owed[handler] = append(names, m.name)
			}
		}
	}
	for _, handler := range b.handlers.all {
		if names := owed[handler]; len(names) > 0 {
			b.runner.warn(diag.Warning{
				Name: "handlers_not_run", Pos: handler.Pos,
				Msg: fmt.Sprintf("the handler %q was notified, but a failure kept it from running on %s. A rerun that finds nothing to change will not run it either.",
					publicTitle(handler), listed(names)),
				Hint: "do the handler's work by hand now; next time, pass --resume FILE, and a rerun will run the handlers that are owed",
			})
		}
	}
}
