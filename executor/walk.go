package executor

import (
	"context"

	"goplay/internal/diag"
	"goplay/parser"
)

// frame says how the blocks around a task affect it.
type frame struct {
	// rescuable is set inside the body of a block that has a rescue section.
	rescuable bool
	// beforeAlways is set where a failure leads to an always section.
	beforeAlways bool
	// rescuing is set inside a rescue section.
	rescuing bool
	// notifiedBy names, for a handler, the tasks that notified it on each host.
	notifiedBy map[*member][]string
	premises   map[*member]premise
	// coming is what follows the task, for reading ahead.
	coming *coming
}

// walk runs nodes on members, one task at a time. A member that fails or stops drops out, and the caller deals with it.
func (b *batch) walk(ctx context.Context, nodes []parser.Node, entered []*member, f frame) error {
	outer := f.coming
	for i, node := range nodes {
		f.coming = outer.after(nodes[i+1:])
		members := where(entered, (*member).active)
		if len(members) == 0 {
			return nil
		}
		var err error
		switch node := node.(type) {
		case *parser.Task:
			err = b.task(ctx, node, members, f)
		case *parser.Block:
			if node.Role != nil {
				err = b.role(ctx, node, members, f)
			} else {
				err = b.block(ctx, node, members, f)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) block(ctx context.Context, block *parser.Block, members []*member, f frame) error {
	outer := f
	f.coming = f.coming.after(block.Always)
	f.beforeAlways = f.beforeAlways || b.selectsAny(ctx, block.Always)
	inner, rescues := f, b.selectsAny(ctx, block.Rescue)
	inner.rescuable = f.rescuable || rescues
	var risksBefore []*diag.Decider
	if rescues && b.runner.plan != nil {
		for _, m := range members {
			risksBefore = append(risksBefore, m.mayFail)
		}
	}
	if err := b.walk(ctx, block.Body, members, inner); err != nil {
		return err
	}
	if risksBefore != nil {
		if err := b.planRescue(ctx, block.Rescue, members, risksBefore, f); err != nil {
			return err
		}
	}
	if rescues {
		rescued := where(members, func(m *member) bool { return m.failing && !m.stopped && !m.halted })
		for _, m := range rescued {
			m.failing, m.stoppedFor = false, ""
			if m.failed {
				m.failed, b.current = false, nil
			}
		}
		inRescue := f
		inRescue.rescuing = true
		if err := b.walk(ctx, block.Rescue, rescued, inRescue); err != nil {
			return err
		}
	}
	if len(block.Always) == 0 {
		return nil
	}
	err := despiteFailure(members, func() error { return b.walk(ctx, block.Always, members, outer) })
	for _, m := range members {
		m.cleaningUp = m.cleaningUp && outer.beforeAlways
	}
	b.checkFailureRate()
	return err
}

// despiteFailure lets failing members take part in run. They are failing again afterwards, unless
// clear_host_errors has run since they failed.
func despiteFailure(members []*member, run func() error) error {
	failing := where(members, func(m *member) bool { return m.failing })
	halted := where(failing, func(m *member) bool { return m.halted })
	defer func() {
		for _, m := range halted {
			m.halted, m.failing, m.failed, m.cleared = true, true, true, false
		}
	}()
	for _, m := range failing {
		if m.failing, m.halted = false, false; !m.cleared {
			m.setAside++
		}
	}
	err := run()
	for _, m := range failing {
		if m.setAside > 0 {
			m.failing, m.setAside = true, m.setAside-1
		}
	}
	return err
}

// role runs a role's tasks, and notes on which members it ran to its end.
func (b *batch) role(ctx context.Context, block *parser.Block, members []*member, f frame) error {
	role := block.Role
	err := b.walk(ctx, block.Body, members, f)
	for _, m := range members {
		if m.roleInDoubt == role {
			m.roleInDoubt, m.mayHaveLeftRole = nil, nil
		}
		if m.leaving == role {
			m.leaving = nil
		}
		if m.active() && m.rolesRan[role.Key] {
			addKey(&m.rolesDone, role.Key)
		}
	}
	return err
}

func addKey(set *map[string]bool, key string) {
	if *set == nil {
		*set = map[string]bool{}
	}
	(*set)[key] = true
}

// task runs one task on members, unless the command line leaves it out.
func (b *batch) task(ctx context.Context, task *parser.Task, members []*member, f frame) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if first := members[0].seeking; first != nil && !task.Handler {
		if task != first {
			b.runner.history.leftOut(task, beforeStart)
			b.passOver(task, members, false)
			b.explainLeftOut(task, "it comes before --start-at-task")
			return nil
		}
		for _, m := range members {
			m.seeking = nil
		}
	}
	// A role runs only once. This is checked for each task, so the roles that a repeated role imports do run again.
	if role := task.Role(); role != nil && !role.AllowDuplicates && !task.Handler {
		if members = where(members, func(m *member) bool { return !m.rolesDone[role.Key] }); len(members) == 0 {
			b.explainLeftOut(task, "its role has already run in this play with the same parameters")
			return nil
		}
	}
	if selected, err := b.selects(ctx, task); err != nil {
		return err
	} else if !selected {
		b.runner.history.leftOut(task, "was left out by the tags")
		b.passOver(task, members, true)
		b.explainTags(ctx, task)
		return nil
	}
	s, err := b.newStep(ctx, task, members, f)
	if err != nil {
		return err
	}
	if task.Builtin == parser.Meta {
		return s.meta(ctx)
	}
	if confirmed, err := b.runner.confirmStep(ctx, s.event.Name); err != nil || !confirmed {
		b.passOver(task, members, false)
		return err
	}
	b.steps++
	return s.run(ctx)
}
