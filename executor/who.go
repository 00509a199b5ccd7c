package executor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"goplay/internal/diag"
	"goplay/internal/output/event"
)

// The values of goplay_run_once.
const (
	firstEligible = "first_eligible"
	firstHost     = "first_host"
)

// assignment says who runs a task.
type assignment struct {
	runners []*member
	// once is set when one host runs the task for all, so that its failure is everyone's.
	once bool
	// recipients, when set, are the hosts that get the registered result and the facts of the host that runs the task.
	recipients []*host
	// unasked are the hosts whose conditions were not evaluated. The user is warned if one of them would have run the task.
	unasked []*member
	reason  string
}

// rule is what decides who runs a task.
type rule struct {
	// runOnce is the keyword. oncePerPlay is set for the modules that never run on each host, pause among them.
	runOnce, oncePerPlay, pause bool
	// mode is goplay_run_once.
	mode string
}

// decideWhoRuns is the one place that chooses among the hosts that reach a task. eligible evaluates a host's
// conditions, and is not called unless the answer matters.
func decideWhoRuns(members []*member, r rule, eligible func(*member) bool) assignment {
	if !r.runOnce && !r.oncePerPlay {
		return assignment{runners: members}
	}
	c := assignment{runners: members[:1], once: true, reason: "this is the first"}
	switch {
	case len(members) == 1:
		c.reason = "this is the only one"
	case r.mode == firstEligible || r.mode == "" && r.pause:
		switch i := slices.IndexFunc(members, eligible); {
		case i > 0:
			c.runners, c.reason = members[i:i+1], "this is the first whose condition holds"
		case i < 0:
			c.reason = "no host's condition holds"
		}
	case r.mode == "":
		c.unasked = members[1:]
	}
	return c
}

func (s *step) whoRuns(ctx context.Context) (assignment, error) {
	k := keywords{view: s.first}
	r := rule{runOnce: k.flag(s.task.RunOnce, false)}
	if s.definition != nil {
		r.oncePerPlay, r.pause = s.definition.OncePerPlay, s.definition.Traits.Has(event.WaitsForPerson)
	} else {
		r.oncePerPlay = s.runsOnce()
	}
	if k.err != nil || !r.runOnce && !r.oncePerPlay {
		s.unknownRunner = diag.DeciderOf(k.err)
		return assignment{runners: s.members}, unlessUnknown(k.err)
	}
	if strategy := s.batch.strategy; strategy != linear && r.oncePerPlay {
		return assignment{}, s.errorf(diag.General, "%s runs once for all hosts, which the %s strategy cannot do", s.event.Action, strategy).
			WithHint("move it to a play with the linear strategy; to make each host wait, use wait_for with a timeout")
	} else if strategy != linear {
		s.runner.warnf("free_strategy", s.task.Pos, "run_once has no effect under the %s strategy: every host runs the task", strategy)
		return assignment{runners: s.members}, nil
	}
	if r.mode = k.textVar(s.runner.config.RunOnce, "goplay_run_once"); k.err != nil {
		return assignment{}, k.err
	} else if r.mode != "" && r.mode != firstEligible && r.mode != firstHost {
		return assignment{}, s.errorf(diag.Usage, "goplay_run_once is %q", r.mode).WithHint("set it to first_eligible or first_host")
	}
	if r.runOnce && s.runner.options.Sliced {
		s.runner.warn(diag.Warning{
			Name: "sliced_run_once", Pos: s.task.Pos, Msg: "run_once is used in a sliced job, so the task runs once in every slice.",
			Hint: "move the task to a job that is not sliced",
		})
	}
	c := decideWhoRuns(s.members, r, func(m *member) bool {
		// A host whose condition cannot be evaluated is chosen, so that it reports the error.
		holds, err := s.wouldRun(ctx, m, true)
		return holds || err != nil
	})
	what := "run_once"
	if r.runOnce {
		for _, m := range s.batch.members {
			c.recipients = append(c.recipients, m.host)
		}
		s.widenRunOnce(ctx, &c, r.mode)
	} else {
		what = s.event.Action
	}
	c.reason = fmt.Sprintf("%s picks one host for all, and %s", what, c.reason)
	return c, nil
}

// wouldRun reports whether the task's conditions hold on a member, for any item of its loop.
func (s *step) wouldRun(ctx context.Context, m *member, withLookups bool) (bool, error) {
	scope, err := s.place.scope(ctx, m.host)
	if err != nil {
		return false, err
	}
	if !withLookups {
		scope.noLookups = new(atomic.Bool)
	}
	if s.task.Loop == nil {
		failed, err := scope.view(ctx).firstFalse(s.task.When)
		return failed == nil && err == nil, err
	}
	l, err := newLoop(scope.view(ctx), s.task.Loop)
	if err != nil {
		if failed, _ := scope.view(ctx).firstFalse(s.task.When); failed != nil {
			return false, nil
		}
		return false, err
	}
	for i := range l.items {
		if failed, err := scope.with(l.variables(i)).view(ctx).firstFalse(s.task.When); failed == nil {
			return err == nil, err
		}
	}
	return false, nil
}

// passedOver names the hosts that would have run the task, had the first host's condition not skipped it for all.
func (s *step) passedOver(ctx context.Context, c *assignment, ran *job) (names []string) {
	if ran.result.Status != event.Skipped || ran.reachedModule {
		return nil
	}
	for _, m := range c.unasked {
		if holds, _ := s.wouldRun(ctx, m, false); holds {
			names = append(names, m.name)
		}
	}
	return names
}

func (s *step) warnThatNobodyRan(ran *job, passedOver []string) {
	if len(passedOver) == 0 {
		return
	}
	s.runner.warn(diag.Warning{
		Name: "run_once_skipped", Pos: s.task.Pos,
		Msg: fmt.Sprintf("no host ran %q. It runs once, so its condition was checked only on the first host, %s, where it is false. It is true on %s.",
			s.event.Public(), ran.member.name, listed(passedOver)),
		Hint: "set goplay_run_once: first_eligible to run it on " + passedOver[0] + ", or first_host to keep this and silence the warning",
	})
}

// listed joins host names for a message, and counts those that would not fit.
func listed(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
