package accounts

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/host/change"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

func (m *user) planChanges(ctx context.Context, task *modules.Task, state *userState, plan *modules.Plan) (due userFiles, err error) {
	var d differences
	commands, err := m.mend(state, &d, &plan.Result)
	if err != nil {
		return due, err
	}
	plan.Result.Set("append", m.Append, "move_home", m.MoveHome)
	m.describe(&plan.Result, state.entry)
	if !d.empty() {
		if m.MoveHome && slices.Contains(d.options, change.Home) {
			moved := hostfile.ByCommand(m.Home, "directory")
			moved.Wanted[change.Source] = state.entry.home
			plan.Steps = append(plan.Steps, m.parentsStep(), moved, hostfile.ByCommand(state.entry.home, change.Absent))
		}
		plan.Steps = append(plan.Steps, d.describe(toolStep(change.User, m.Name, commands...)))
	}
	if due.home = m.CreateHome && !state.homeExists; !m.GenerateKey {
		return due, nil
	}
	home := cmp.Or(m.Home, state.entry.home)
	exists, err := m.describeKey(ctx, task.Host, home, &plan.Result)
	if due.key, due.replacesKey = !exists || m.Force, exists; !due.key {
		plan.Result.Warnings = append(plan.Result.Warnings, "Found existing ssh key "+m.keyPath(home)+", no force, so skipping ssh-keygen generation")
	}
	return due, err
}

// mend compares the account with what is wanted, and returns the commands that make it so.
func (m *user) mend(state *userState, d *differences, result *modules.Result) ([]change.Action, error) {
	mod, err := m.usermod(state, d)
	if err != nil {
		return nil, err
	}
	age := m.chage(state.shadow, d)
	busybox := m.usesBusybox(state)
	if busybox && !d.empty() {
		return nil, needsShadowTools(d.options...)
	}
	join, leave, err := m.groupChanges(state, d)
	if err != nil {
		return nil, err
	}
	var commands []change.Action
	switch {
	case busybox || m.Local:
		commands = m.moveBetweenGroups(busybox, join, leave)
	case len(leave) > 0:
		wanted, _ := m.wantedGroups(state) // groupChanges has found them all
		mod.add("-G", strings.Join(wanted, ","))
	case len(join) > 0:
		mod.add("-a", "-G", strings.Join(join, ","))
	}
	lock, hash := m.passwordChanges(state.shadow.hash, d, result)
	switch {
	case hash != nil:
		commands = append(commands, m.setHash(*hash))
	case lock != "" && busybox:
		commands = append(commands, (&command{"passwd", strings.ToLower(lock)}).on(m.Name))
	case lock != "":
		mod.add(lock)
	}
	if len(mod) > 1 {
		commands = slices.Insert(commands, 0, change.Action(mod.on(m.Name)))
	}
	if age != nil {
		commands = append(commands, age.on(m.Name))
	}
	return commands, nil
}

// usermod starts the command that updates the user's line in /etc/passwd.
func (m *user) usermod(state *userState, d *differences) (command, error) {
	mod, have := command{toolName("usermod", m.Local)}, state.entry
	if m.UID != nil && d.found(change.UID, have.uid, *m.UID) {
		mod.addNumber("-u", "", m.UID)
		mod.addIf(m.NonUnique, "-o")
	}
	if m.Group != "" {
		primary, err := state.existingGroup(m.Group)
		if err != nil {
			return nil, err
		}
		mod.addIf(d.found(change.OwningGroup, have.gid, primary.gid), "-g", strconv.Itoa(primary.gid))
	}
	if m.Comment != nil && d.found(change.Comment, have.comment, *m.Comment) {
		mod.add("-c", *m.Comment)
	}
	// usermod drops a final slash, and useradd keeps it.
	if m.Home != "" && d.found(change.Home, hostfile.TrimSlash(have.home), hostfile.TrimSlash(m.Home)) {
		mod.add("-d", m.Home)
		mod.addIf(m.MoveHome, "-m")
	}
	if m.Shell != nil && d.found(change.Shell, have.shell, *m.Shell) {
		mod.add("-s", *m.Shell)
	}
	return mod, nil
}

func (m *user) groupChanges(state *userState, d *differences) (join, leave []string, err error) {
	if m.Groups == nil {
		return nil, nil, nil
	}
	wanted, err := m.wantedGroups(state)
	if err != nil {
		return nil, nil, err
	}
	have, primary := state.memberships(m.Name, state.entry.gid)
	if m.Append {
		wanted = sortedSet(append(wanted, have...))
	} else if primary != "" && m.usesBusybox(state) {
		// BusyBox lists a new user in the primary group too.
		wanted = sortedSet(append(wanted, primary))
	}
	d.found(change.Groups, strings.Join(have, ","), strings.Join(wanted, ","))
	return without(wanted, have), without(have, wanted), nil
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
