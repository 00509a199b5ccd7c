package executor

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/parser"
)

// These list the meta actions that each host performs for itself, and those that the first host performs for all.
var (
	metaPerHost = strings.Fields(`end_host end_role flush_handlers noop reset_connection`)
	metaForAll  = strings.Fields(`clear_facts clear_host_errors end_batch end_play refresh_inventory`)
)

func metaAction(task *parser.Task) any {
	return cmp.Or(task.Args.Value(parser.FreeForm), task.Args.Value("free_form"))
}

func (s *step) meta(ctx context.Context) error {
	k := keywords{view: s.first}
	action := k.text(&parser.Setting{Value: metaAction(s.task), Pos: s.task.Pos}, "")
	members, invalid := s.members, false
	switch {
	case k.err != nil:
		return k.err
	case slices.Contains(metaForAll, action):
		members = members[:1]
	case !slices.Contains(metaPerHost, action):
		invalid = true
	case action == "flush_handlers" && s.task.Handler:
		return s.errorf(diag.General, "flush_handlers cannot be used as a handler")
	case action == "end_role" && (s.task.Role() == nil || s.task.Handler):
		return s.errorf(diag.Syntax, "end_role can only be used among a role's tasks")
	}
	var flushing []*member
	for _, m := range members {
		// Each host has a banner of its own.
		start := *s.event
		s.event = &start
		s.runner.emit(event.TaskStart{Task: s.event})
		if invalid {
			return s.errorf(diag.General, "invalid meta action requested: %s", action).
				WithHint(diag.DidYouMean(action, slices.Concat(metaPerHost, metaForAll)))
		}
		scope, err := s.place.scope(ctx, m.host)
		if err != nil {
			return err
		}
		v := scope.view(ctx)
		failed, doubt, err := v.plannedConditions(s.task.When, nil)
		switch doubt = cmp.Or(s.doubtOf(m), doubt); {
		case err != nil && doubt == nil:
			return err
		case failed != nil:
			s.skipMeta(v, m, action, failed)
		case action == "flush_handlers":
			flushing = append(flushing, m)
		case doubt != nil:
			s.planMeta(m, action, doubt)
		default:
			if err := s.doMeta(v, m, action); err != nil {
				return diag.At(s.task.Pos, err)
			}
		}
	}
	if action != "flush_handlers" {
		return nil
	}
	defer passFlush(members)
	if err := s.batch.callInDebts(ctx, flushing, false); err != nil {
		return err
	}
	return s.batch.flush(ctx, flushing, s.frame)
}

// skipMeta reports a meta task whose condition is false. The recap does not count it.
func (s *step) skipMeta(v *view, m *member, action string, condition *parser.Setting) {
	now := time.Now()
	result := event.Result{
		Task: s.event, Host: m.name, Status: event.Skipped, Start: now, End: now,
		Fields: value.NewMap("msg", action, "skipped", true, "skip_reason", action+" conditional evaluated to False"),
	}
	if s.runner.options.Explain {
		result.Condition = new(v.whyFalse(s.task, condition))
	}
	s.runner.emit(result)
}

func (s *step) doMeta(v *view, m *member, action string) error {
	b := s.batch
	if action != "noop" {
		defer s.runner.acts.Act()()
	}
	switch action {
	case "end_host":
		m.stopped, m.ended, m.endedBy = true, true, action
		b.noteDeparture(m)
	case "end_role":
		m.leaving = s.task.Role()
	case "reset_connection":
		k := keywords{view: v}
		settings := k.connectionSettings()
		if k.err != nil {
			return k.err
		}
		s.runner.pool.Reset(settings)
		return s.resetAnsiblesConnection(v, m, settings)
	case "refresh_inventory":
		return s.runner.options.Inventory.Refresh()
	case "clear_facts":
		for _, other := range b.members {
			if other.hasGatheredFacts() {
				s.runner.history.clearedFacts(other.host, s.task.Pos)
			}
			other.clearFacts()
			s.runner.cacheFacts(other.host)
		}
	case "clear_host_errors":
		s.clearHostErrors()
	case "end_play", "end_batch":
		for _, other := range b.members {
			if !other.stopped {
				other.stopped, other.endedBy = true, action
			}
		}
		b.playEnded = action == "end_play"
	}
	return nil
}

// clearHostErrors lets failed and unreachable hosts take part in the next play. A host also continues in this play if
// it has an always section to run, or if it became unreachable in the task just before.
func (s *step) clearHostErrors() {
	b := s.batch
	var behind []string
	for _, m := range b.members {
		m.setAside = 0
	}
	for _, m := range where(b.members, func(m *member) bool { return (m.failed || m.unreachable) && !m.halted }) {
		if m.unreachable && !m.lostBefore {
			if m.stopped = m.lostAt != b.steps || b.strategy != linear; m.stopped {
				behind = append(behind, m.name)
			}
		}
		m.failed, m.unreachable, m.cleared, m.ended = false, false, true, true
		b.current = nil
	}
	if len(behind) > 0 {
		s.runner.warn(diag.Warning{
			Name: "host_left_behind", Pos: s.task.Pos,
			Msg:  "this play goes on without " + listed(behind) + ", which missed tasks while unreachable. Later plays include it.",
			Hint: "put clear_host_errors right after the task that finds hosts unreachable, or use ignore_unreachable",
		})
	}
}
