package executor

import (
	"context"
	"sync"
	"sync/atomic"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/parser"
)

// step is one task on the members that reach it together.
type step struct {
	batch   *batch
	runner  *Runner
	task    *parser.Task
	members []*member
	frame   frame
	place   *place
	event   *event.Task
	// definition is nil when the action is a template, or no module of goplay's.
	definition *modules.Definition
	// first is the view of the first member. Keywords that apply to all members are evaluated in it.
	first   *view
	warming sync.Once
	// unknownRunner is, in a plan, the task that decides which of the members run this one.
	unknownRunner *diag.Decider
}

func (b *batch) newStep(ctx context.Context, task *parser.Task, members []*member, f frame) (*step, error) {
	s := &step{batch: b, runner: b.runner, task: task, members: members, frame: f, place: b.newPlace(b.state(), &task.Context)}
	b.runner.options.Inventory.ExpireVars()
	action := value.AsWritten(task.Action)
	s.place.action, s.definition = action, b.runner.nativeModule(action, task)
	scope, err := s.place.scope(ctx, members[0].host)
	if err != nil {
		return nil, err
	}
	s.first = scope.view(ctx)
	name, publicName := title(task, s.first.name(task.Name)), ""
	if s.first.repeatsSecret(name) {
		publicName = publicTitle(task)
	}
	// A check_mode that cannot be evaluated fails the job; here it only marks the banner.
	k := keywords{view: s.first}
	s.event = &event.Task{
		Name: name, PublicName: publicName, Action: action, Module: action, Pos: task.Pos,
		Handler: task.Handler, Check: k.flag(task.CheckMode, b.runner.options.Check), Conditional: len(task.When) > 0,
		Keywords: s.keywordsOf(ctx),
	}
	if s.definition != nil {
		s.event.Module, s.event.Traits = s.definition.Name, s.definition.Traits
	} else if task.Builtin != "" {
		s.event.Module = "ansible.builtin." + task.Builtin
	}
	if role := task.Role(); role != nil {
		s.event.Role = role.Name
		b.runner.noteRole(role.Dir)
	}
	return s, nil
}

func (s *step) run(ctx context.Context) error {
	k := keywords{view: s.first}
	throttle, fatal := k.integer(s.task.Throttle, 0), k.flag(s.task.AnyErrorsFatal, s.runner.config.AnyErrorsFatal)
	// Neither keyword bears on what the task changes.
	if err := unlessUnknown(k.err); err != nil {
		return err
	}
	assignment, err := s.whoRuns(ctx)
	if err != nil {
		return err
	}
	jobs := make([]*job, len(assignment.runners))
	for i, m := range assignment.runners {
		jobs[i] = &job{step: s, member: m, assignment: &assignment}
	}
	s.runner.emit(event.TaskStart{Task: s.event, Hosts: len(jobs)})
	s.explainVariables(ctx)
	if err := s.runJobs(ctx, jobs, throttle); err != nil {
		return err
	}
	passedOver := s.passedOver(ctx, &assignment, jobs[0])
	var lost *event.Result
	for _, j := range jobs {
		if err := j.settle(ctx); err != nil {
			return err
		}
		if lost == nil && j.lostHost() {
			lost = &j.result
		}
	}
	s.explainVariables(ctx)
	s.runner.emit(event.TaskEnd{Task: s.event})
	s.warnThatNobodyRan(jobs[0], passedOver)
	if fatal = fatal || assignment.once; lost != nil && fatal {
		s.failEveryone(lost, assignment.once)
	}
	s.batch.checkFailureRate()
	return s.include(ctx, jobs, fatal)
}

// runJobs runs the jobs side by side, without the batch's lock. Their events keep the hosts' order.
func (s *step) runJobs(ctx context.Context, jobs []*job, throttle int) error {
	gates := s.gates(throttle)
	s.giveTurns(jobs)
	s.batch.mu.Unlock()
	var passed []chan struct{}
	// The gates open only once the lock is taken, so that few hosts wait for the lock. With thousands waiting for one
	// mutex, each garbage collection takes quadratic time.
	defer func() {
		s.batch.mu.Lock()
		for _, gate := range passed {
			<-gate
		}
	}()
	for _, gate := range gates {
		select {
		case gate <- struct{}{}:
			passed = append(passed, gate)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	width := max(1, min(s.runner.config.Forks, len(jobs)))
	if s.definition != nil && s.definition.InOrder {
		width = 1
	} else if throttle > 0 {
		width = min(width, throttle)
	}
	events := newSequencer(len(jobs), s.runner.emit)
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < len(jobs) && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
			jobs[i].emit = func(e event.Event) { events.emit(i, e) }
			jobs[i].run(ctx)
			jobs[i].turn.end()
			// Hosts that run one at a time see each other's new variables. Hosts that run concurrently never do.
			if width == 1 {
				jobs[i].store()
			}
			events.finish(i)
		}
	}
	var workers sync.WaitGroup
	for range width - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
	events.close()
	if ctx.Err() != nil {
		s.interrupted(jobs)
	}
	return context.Cause(ctx)
}

// gates returns the semaphores that a job must acquire when hosts do not wait for each other.
func (s *step) gates(throttle int) []chan struct{} {
	b := s.batch
	switch {
	case b.strategy == linear:
		return nil
	case throttle <= 0:
		return []chan struct{}{b.slots}
	case b.throttles[s.task.Pos] == nil:
		b.throttles[s.task.Pos] = make(chan struct{}, throttle)
	}
	return []chan struct{}{b.throttles[s.task.Pos], b.slots}
}

// failEveryone spreads a failure to the whole batch, for any_errors_fatal and for a task that ran once for all.
func (s *step) failEveryone(cause *event.Result, ranForAll bool) {
	// ignore_errors does not save a host that is unreachable or whose include is missing, but it does save the others.
	if k := (keywords{view: s.first}); k.flag(s.task.IgnoreErrors, false) && !isUnplanned(cause) {
		return
	}
	b := s.batch
	if b.strategy != linear {
		s.runner.warnf("free_strategy", s.task.Pos, "any_errors_fatal has no effect under the %s strategy", b.strategy)
		return
	}
	for _, m := range b.members {
		if m.lostBefore || m.unreachable || m.failing {
			continue
		}
		if m.stoppedFor = "a task with any_errors_fatal failed on " + cause.Host; ranForAll {
			m.stoppedFor = "a task that runs once for all hosts failed on " + cause.Host
		}
		m.halted = isUnplanned(cause)
		b.markFailing(m, frame{beforeAlways: s.frame.beforeAlways})
		if s.frame.rescuable {
			m.define(value.NewMap("ansible_failed_task", s.describe(), "ansible_failed_result", value.Mark(cause.Fields, marksOf(cause))))
		}
	}
}

// describe returns the task as ansible_failed_task shows it.
func (s *step) describe() *value.Map {
	args, _ := unrendered(s.task.Args)
	tags := []any{}
	for _, tag := range s.task.Tags {
		tags = append(tags, value.AsWritten(tag.Value))
	}
	when := []any{}
	for _, condition := range s.task.When {
		written, _ := unrendered(condition.Value)
		when = append(when, written)
	}
	return value.NewMap("name", s.first.name(s.task.Name), "action", s.event.Action, "args", args, "tags", tags, "when", when,
		"register", value.OrNull(s.task.Register))
}

func (s *step) errorf(kind diag.Kind, format string, args ...any) *diag.Error {
	return diag.Errorf(kind, s.task.Pos, format, args...)
}
