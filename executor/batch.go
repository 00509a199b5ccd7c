package executor

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/parser"
)

// batch is one run of a play, on the hosts that serial puts together.
type batch struct {
	*play
	// mu guards the batch, its members, and its hosts' counts and failures. walk holds it except while jobs run.
	mu      sync.Mutex
	members []*member
	// seeking is the task that --start-at-task names. It is cleared when a host reaches that task.
	seeking  *parser.Task
	roles    *playState
	current  *playState
	handlers handlers
	// slots limit how many jobs run at once when hosts do not wait for each other: forks in total, and throttle per task.
	slots     chan struct{}
	throttles map[diag.Pos]chan struct{}
	// steps counts the tasks that have begun, other than meta.
	steps int
	// aborted is set to end the playbook, and playEnded to end only the play.
	aborted, playEnded bool
}

// member is a host's progress through a batch.
type member struct {
	*host
	// lostBefore is set for a host that failed or was unreachable in an earlier play.
	lostBefore bool
	// failing is set from a failure until the host reaches a rescue section. Only always sections run meanwhile.
	failing bool
	// setAside counts the failures that are suspended while an always section runs.
	setAside int
	// cleaningUp is set from a failure until the last always section around it has run.
	cleaningUp bool
	// stopped is set for a host that runs nothing more in this batch.
	stopped bool
	// endedBy is the meta action that has stopped it, if any.
	endedBy string
	// lostAt is the step at which the host became unreachable.
	lostAt int
	// leaving is the role that end_role is taking the host out of.
	leaving *parser.Role
	seeking *parser.Task
	// rolesRan holds the keys of the roles in which a task ran. rolesDone holds those of them that ran to their end.
	rolesRan, rolesDone map[string]bool
	notifications       []notification
	due                 map[*parser.Task][]string
	// duePremises has the premise of each handler that is due, where there is one.
	duePremises map[*parser.Task]premise

	// ledger is nil unless the run has a resume file.
	ledger *ledger

	// These tell the summary how far the member came. last is the latest task that it ended, and stoppedFor says
	// why another host's failure has stopped it.
	last                                *event.Task
	stoppedFor                          string
	failedItself, interrupted, finished bool

	// playApproved is set, in a run that is held to a plan, if the plan approved this play as a whole for the host.
	playApproved bool
	// In a plan, these name the latest task that may fail, and the meta tasks that may have ended the host's play or role.
	mayFail, mayHaveEnded, mayHaveLeftRole *diag.Decider
	// roleInDoubt is the role that mayHaveLeftRole is about.
	roleInDoubt *parser.Role
}

func (m *member) active() bool { return !m.failing && !m.stopped && m.leaving == nil }

func (p *play) newBatch(hosts []*host, first *parser.Task) *batch {
	b := &batch{play: p, roles: p.base, seeking: first}
	b.handlers.add(p.Handlers)
	for _, h := range hosts {
		lost := h.failed || h.unreachable
		m := &member{host: h, lostBefore: lost, stopped: lost, mayHaveEnded: cmp.Or(p.mayHaveEnded, h.mayBeElsewhere.Load())}
		if approved := p.runner.options.Approved; approved != nil {
			m.playApproved = approved.ApprovesPlay(h.name, p.Pos)
		}
		b.members = append(b.members, m)
	}
	return b
}

func (b *batch) run(ctx context.Context) error {
	if b.strategy == linear {
		b.mu.Lock()
		defer b.mu.Unlock()
		return b.runSections(ctx, b.members)
	}
	if b.maxFailed >= 0 {
		b.runner.warnf("free_strategy", b.MaxFailPercentage.Pos, "max_fail_percentage has no effect under the %s strategy", b.strategy)
	}
	forks := max(1, b.runner.config.Forks)
	b.slots, b.throttles = make(chan struct{}, forks), map[diag.Pos]chan struct{}{}
	group, ctx := errgroup.WithContext(ctx)
	if b.strategy == hostPinned {
		group.SetLimit(forks)
	}
	for _, m := range b.members {
		// One host starts at a time, so that they do not all wait for the lock.
		started := make(chan struct{})
		group.Go(func() error {
			b.mu.Lock()
			close(started)
			defer b.mu.Unlock()
			return b.runSections(ctx, []*member{m})
		})
		<-started
	}
	return group.Wait()
}

// runSections runs the whole play on members, which all finish each task before the next one starts.
func (b *batch) runSections(ctx context.Context, members []*member) (err error) {
	defer diag.Recover(&err)
	b.openLedgers(ctx, members)
	if err := b.walk(ctx, []parser.Node{b.Setup}, where(members, b.needsFacts), b.sectionsFrom(0)); err != nil {
		return err
	}
	for _, m := range members {
		m.seeking = b.seeking
	}
	for i, section := range b.Sections {
		enterSection(members, i)
		if err := b.runSection(ctx, section, where(members, (*member).active), b.sectionsFrom(i+1)); err != nil {
			return err
		}
	}
	for _, m := range members {
		m.failed = m.failed || m.failing && !m.cleared
		m.cleared, m.finished = false, true
	}
	return b.closeLedgers(members)
}

// runSection runs tasks and then their handlers. With force_handlers, the handlers run like an always section.
func (b *batch) runSection(ctx context.Context, section []parser.Node, members []*member, f frame) error {
	if err := b.walk(ctx, section, members, f); err != nil {
		return err
	}
	flush := func() error {
		if err := b.callInDebts(ctx, members, true); err != nil {
			return err
		}
		return b.flush(ctx, members, frame{})
	}
	if b.forceHandlers {
		return despiteFailure(members, flush)
	}
	return flush()
}

func (b *batch) needsFacts(m *member) bool {
	switch b.runner.config.Gathering {
	case "explicit":
		return b.gather == true
	case "smart":
		return b.gather != false && !m.hasGatheredFacts()
	}
	return b.gather != false
}

// allNewlyLost reports whether this batch lost every one of its hosts, which ends the playbook.
func (b *batch) allNewlyLost() bool {
	return !slices.ContainsFunc(b.members, func(m *member) bool { return m.lostBefore || !m.failed && !m.unreachable })
}

// checkFailureRate ends the playbook once more hosts have failed than max_fail_percentage allows.
// A host counts once its always sections have run, since they undo what their block began.
func (b *batch) checkFailureRate() {
	if b.maxFailed < 0 || b.strategy != linear || b.aborted {
		return
	}
	failed := where(b.members, func(m *member) bool { return m.failed && !m.lostBefore && !m.cleaningUp })
	if float64(len(failed))/float64(len(b.members)) <= b.maxFailed/100 {
		return
	}
	for _, m := range b.members {
		if !m.failed && !m.unreachable && !m.stopped {
			m.stoppedFor = tooManyFailed
		}
		m.failed, m.stopped = m.failed || !m.unreachable, true
	}
	b.aborted = true
	// Ansible prints the banner twice.
	b.runner.emit(event.NoHostsLeft{})
	b.runner.emit(event.NoHostsLeft{})
}

// state returns what tasks now see of the play.
func (b *batch) state() *playState {
	if b.current == nil {
		state := *b.roles
		state.roster = b.newRoster()
		b.current = &state
	}
	return b.current
}

// addRoles makes included roles known to later tasks.
func (b *batch) addRoles(roles []*parser.Role) {
	if b.roles = b.roles.withRoles(roles); b.current != nil {
		state := *b.roles
		state.roster, b.current = b.current.roster, &state
	}
}

// markFailing makes a member skip ahead to the nearest rescue section. It is left out of play_hosts until it gets there.
func (b *batch) markFailing(m *member, f frame) {
	m.failing, m.cleared, m.cleaningUp = true, false, f.beforeAlways
	if !f.rescuable {
		m.failed = true
		b.noteDeparture(m)
	}
}

// halt ends a member that has met a step which its plan does not have. Only always sections still run.
func (b *batch) halt(m *member, f frame) {
	m.halted = true
	b.markFailing(m, frame{beforeAlways: f.beforeAlways})
}

// fail records a task's failure, which a surrounding block may rescue.
func (b *batch) fail(m *member, task, result *value.Map, marks value.Marks, f frame) {
	b.markFailing(m, f)
	if !f.rescuable {
		m.failedItself = true
		m.counts.Failed++
		return
	}
	m.counts.Rescued++
	m.define(value.NewMap("ansible_failed_task", task, "ansible_failed_result", value.Mark(result, marks|value.Untrusted)))
}

func where(members []*member, keep func(*member) bool) []*member {
	if !slices.ContainsFunc(members, func(m *member) bool { return !keep(m) }) {
		return members
	}
	return slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return !keep(m) })
}
