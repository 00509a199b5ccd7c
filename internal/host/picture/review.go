package picture

import (
	"context"
	"path"
	"slices"

	"goplay/internal/host/change"
	"goplay/internal/host/transport"
)

// Review implements change.Reviewer. It adds the steps to the picture, and leaves none that check mode would skip.
func (v *View) Review(ctx context.Context, steps []change.Step) error {
	if v.reviewCommand(steps) {
		return nil
	}
	contents, first, err := v.picture.contentsOf(steps)
	if err == nil && v.picture.Digests {
		// This asks what the module has asked already.
		v.Aside(func() { err = addDigests(ctx, v, steps, first) })
	}
	if err != nil {
		return err
	} else if err := v.enter(ctx); err != nil {
		return err
	}
	defer v.leave()
	if !v.isWindows() {
		if err := v.learnAhead(ctx, pathsToFind(steps)); err != nil {
			return err
		} else if err := v.settleReplaced(ctx, steps); err != nil {
			return err
		}
	}
	v.settleCreated(steps)
	for i := range steps {
		if v.reconcile(&steps[i]) {
			steps[i].Effect, steps[i].Subject = change.Silent, change.Subject{}
		}
	}
	e := &editor{View: v, contents: contents}
	for i := range steps {
		if step := &steps[i]; isDue(step) {
			if err := e.step(ctx, step); err != nil {
				e.giveUp(ctx, steps, i)
				return err
			}
		}
	}
	return nil
}

func isDue(step *change.Step) bool { return step.Subject.Kind != "" && step.Effect != change.Harmless }

// pathsToFind lists the paths that the steps change, but for those in the folders that they make.
func pathsToFind(steps []change.Step) (names []string) {
	made := map[string]bool{}
	for i := range steps {
		changes, _ := changesOf(&steps[i])
		for _, one := range changes {
			for _, name := range transport.PathsOf(one) {
				if !made[path.Dir(name)] && !steps[i].OnController {
					names = append(names, name)
				}
			}
			if folder, ok := one.(transport.Mkdir); ok && folder.Missing {
				made[folder.Path] = true
			}
		}
	}
	return names
}

// giveUp handles the failure of a step. The real run may ignore or rescue it, so the plan needs all the steps, for apply
// to let the task fail in the same way. How much of their work is left by then depends on the connection.
func (e *editor) giveUp(ctx context.Context, steps []change.Step, failed int) {
	for i := range steps {
		if i >= failed && isDue(&steps[i]) {
			e.seen.Steps = append(e.seen.Steps, steps[i])
		}
		if subject := steps[i].Subject; e.begun && i <= failed && subject.Kind == change.File {
			_ = e.markWritable(ctx, subject.Name) // the task has an error already
		}
	}
	if e.seen.Partial = e.begun; e.begun {
		e.noteChange(e.machine, false)
	}
}

// reviewCommand plans a lone command on a host that has answered before. It needs no login, which matters if the command
// runs as a user whom a package is yet to bring.
func (v *View) reviewCommand(steps []change.Step) bool {
	step := &steps[0]
	if len(steps) > 1 || step.Wanted[change.CommandLine] == "" || step.Wanted[change.Creates]+step.Wanted[change.Removes] != "" {
		return false
	}
	login, err := v.task.Login()
	m, _ := v.picture.known(login)
	if err != nil || m == nil {
		return false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	step.Effect, v.seen.Steps = change.MayChange, append(v.seen.Steps, *step)
	if !v.task.Inert {
		v.noteChange(m, true)
	}
	return true
}

func (v *View) noteChange(m *machine, runsProgram bool) {
	if m.latest = v.task.Self; runsProgram {
		m.program = v.task.Self
		v.picture.clusters.program.Store(v.task.Self)
	}
	v.picture.latest.Store(v.task.Self)
}

// settleReplaced drops the doubts that do not matter to a task which writes a file. If the content is known, the
// attributes cannot make the write needless. Nor can a package, unless it ships the very content.
func (v *View) settleReplaced(ctx context.Context, steps []change.Step) error {
	if len(v.doubts) == 0 {
		return nil
	}
	byPath := map[string][]doubt{}
	for _, d := range v.doubts {
		byPath[d.path] = append(byPath[d.path], d)
	}
	settled, needed := map[string]bool{}, map[string]bool{}
	for i := range steps {
		write, writes := change.WriteOf(steps[i].Actions)
		if !writes {
			continue
		}
		at, err := v.resolve(ctx, write.Path, true)
		if err != nil {
			return err
		}
		isMoot := func(d doubt) bool {
			return d.hasContent || d.compared && d.delivery != nil && d.delivery.lacks(d.path, write.Size)
		}
		if at.path != "" && slices.ContainsFunc(byPath[at.path], isMoot) {
			settled[at.path], v.seen.Loose = true, true
			for name := at.path; !needed[name]; name = path.Dir(name) {
				needed[name] = true
			}
		}
	}
	v.doubts = slices.DeleteFunc(v.doubts, func(d doubt) bool {
		// The write needs the folders above the file, and the owner that it names, so they are there or it fails.
		// copy also asks for a file below its destination, in case that is a folder.
		return d.account != "" && len(settled) > 0 || needed[d.path] || settled[path.Dir(d.path)]
	})
	return nil
}

// settleCreated drops the doubts of a task that makes something which is sure to be missing, if they are only about
// the details of a link's target, or about accounts that it refers to. Either a package brings those, or the task fails.
func (v *View) settleCreated(steps []change.Step) {
	for _, step := range steps {
		matters := func(d doubt) bool {
			if d.ofDetails {
				return step.Wanted[change.Type] != "link"
			}
			return d.account == "" || d.account == step.Subject.Name
		}
		creates := step.Effect == change.Changes && step.Observed[change.Presence] == change.Absent
		if creates && len(v.doubts) > 0 && !slices.ContainsFunc(v.doubts, matters) {
			v.doubts, v.seen.Loose = nil, true
		}
	}
}

func (e *editor) step(ctx context.Context, step *change.Step) (err error) {
	subject := step.Subject
	isCommand := step.Wanted[change.CommandLine] != ""
	switch step.Effect {
	case change.SelfChecking:
		// It sees the real host, so any earlier change may bear on its answer.
		if e.doubt(e.machine.latest); e.task.Doubt == nil {
			e.seen.Asked = true
			e.seen.Steps = append(e.seen.Steps, *step)
			return nil
		}
		step.Effect = change.MayChange
	case change.Unpredictable:
		e.doubtIf(!isCommand, e.task.Self)
		if step.Effect = change.MayChange; !isCommand && subject.Kind == change.Opaque && step.Wanted == nil {
			e.seen.MayBeOK = true
		}
	}
	e.unknown, e.random = e.firstDoubt() != nil, step.Wanted[change.Content] == change.Random
	changes, onlyFiles := changesOf(step)
	switch {
	case e.isWindows(), step.OnController:
	case subject.Kind == change.Opaque:
		err = e.opaque(ctx, step.Wanted)
	case onlyFiles:
		for i := 0; i < len(changes) && err == nil; i++ {
			err = e.change(ctx, changes[i])
		}
		if write, writes := change.WriteOf(step.Actions); writes {
			e.seen.Fields["dest"] = write.Path
		}
	case subject.Kind == change.File:
		err = e.byCommand(ctx, step)
	case subject.Kind == change.User:
		err = e.changeUser(ctx, step)
	case subject.Kind == change.Group:
		err = e.changeGroup(ctx, step)
	default:
		err = e.other(ctx, step)
	}
	if err != nil {
		return err
	}
	e.seen.Steps = append(e.seen.Steps, *step)
	if isUpkeep := step.Effect == change.Silent && subject.Kind != change.File || leavesAsItIs(step) || step.OnController; !isUpkeep && (!e.task.Inert || subject.Kind != change.Opaque) {
		e.noteChange(e.machine, subject.Kind == change.Opaque || step.Wanted[change.Active] == "active")
	}
	return nil
}
