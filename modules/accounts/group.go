package accounts

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"goplay/internal/host/change"
	"goplay/modules"
	"goplay/modules/internal/failure"
	"goplay/modules/internal/hostfile"
)

var groupDefinition = modules.Definition{
	Name:         "ansible.builtin.group",
	Manages:      change.Group,
	Summary:      "Creates, renumbers or removes a group.",
	Notes:        "Linux only, with shadow-utils or BusyBox.",
	ObservesHost: true,
	New:          func() modules.Module { return &group{} },
}

type group struct {
	Name      string `arg:"name,required" doc:"The group's name."`
	State     string `arg:"state" default:"present" choices:"present,absent" doc:"Whether the group should exist."`
	GID       *int   `arg:"gid" doc:"The group's number."`
	System    bool   `arg:"system" doc:"Number a new group from the system's range."`
	NonUnique bool   `arg:"non_unique" doc:"Allow a gid that another group has."`
	Force     bool   `arg:"force" doc:"Remove the group even if it is some user's primary one."`
	Local     bool   `arg:"local" doc:"Look only in /etc/group, and use libuser's tools."`
	GIDMin    *int   `arg:"gid_min" doc:"Lowest number for a new group."`
	GIDMax    *int   `arg:"gid_max" doc:"Highest number for a new group."`
}

func (m *group) Validate() error {
	switch {
	case m.NonUnique && m.GID == nil:
		return errors.New("non_unique is True but all of the following are missing: gid")
	case m.Local && m.Force:
		return errors.New("force is not a valid option for local, force=True and local=True are mutually exclusive")
	case m.Local && (m.GIDMin != nil || m.GIDMax != nil):
		return errors.New("'gid_min' and 'gid_max' can not be used with 'local'")
	}
	return nil
}

func (m *group) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	if err := lockAccounts(ctx, task, "group"); err != nil {
		return modules.Plan{}, err
	}
	have, busybox, err := m.observe(ctx, task)
	if err != nil {
		return modules.Plan{}, err
	}
	var plan modules.Plan
	plan.Result.Set("name", m.Name, "state", m.State)
	switch {
	case m.State == absent && have == nil:
		plan.Reason = "there is no group " + m.Name
	case m.State == absent:
		plan.Steps, err = m.remove(busybox)
	case have == nil:
		plan.Steps, err = m.create(busybox)
	case m.GID != nil && *m.GID != have.gid:
		m.describe(&plan.Result, have)
		plan.Steps, err = m.renumber(ctx, task, have, busybox)
	default:
		m.describe(&plan.Result, have)
		plan.Reason = fmt.Sprintf("the group %s exists, with gid %d", m.Name, have.gid)
	}
	if m.State != absent && len(plan.Steps) > 0 {
		plan.Finish = func(ctx context.Context, result *modules.Result) error {
			now, _, err := m.observe(ctx, task)
			m.describe(result, now)
			return err
		}
	}
	if (have == nil) != (m.State == absent) {
		reportAfterwards(&plan)
	}
	return failure.Bare(plan, err, "name", m.Name)
}

func (m *group) observe(ctx context.Context, task *modules.Task) (have *groupEntry, busybox bool, err error) {
	entry := database("group", m.Name, m.Local)
	found, err := ask(ctx, task.Host, entry, question{"tool", "groupadd"}, question{"tool", "busybox"})
	if have = found.group(entry); have != nil && foundByNumber(found.record(entry, 3), entry) {
		have = nil
	}
	return have, !m.Local && !found.hasTool("groupadd") && found.hasTool("busybox"), err
}

func (m *group) describe(result *modules.Result, have *groupEntry) {
	if have != nil {
		result.Set("system", m.System, "gid", have.gid)
	}
}

func (m *group) create(busybox bool) ([]modules.Step, error) {
	add, system := command{toolName("groupadd", m.Local)}, "-r"
	if busybox {
		if m.NonUnique || m.GIDMin != nil || m.GIDMax != nil {
			return nil, needsShadowTools("non_unique", "gid_min", "gid_max")
		}
		add, system = command{"addgroup"}, "-S"
	}
	add.addNumber("-g", "", m.GID)
	add.addIf(m.NonUnique, "-o")
	add.addIf(m.System, system)
	add.addNumber("-K", "GID_MIN=", m.GIDMin)
	add.addNumber("-K", "GID_MAX=", m.GIDMax)
	step := presenceStep(m.State, m.step(add))
	if step.Wanted[change.System] = strconv.FormatBool(m.System); m.GID != nil {
		step.Wanted[change.GID] = strconv.Itoa(*m.GID)
	}
	return []modules.Step{step}, nil
}

func (m *group) remove(busybox bool) ([]modules.Step, error) {
	del := command{toolName("groupdel", m.Local)}
	if busybox {
		if m.Force {
			return nil, needsShadowTools("force")
		}
		del = command{"delgroup"}
	}
	del.addIf(m.Force, "-f")
	return []modules.Step{presenceStep(m.State, m.step(del))}, nil
}

func (m *group) renumber(ctx context.Context, task *modules.Task, have *groupEntry, busybox bool) ([]modules.Step, error) {
	var d differences
	if d.found(change.GID, have.gid, *m.GID); busybox {
		return m.renumberInFile(ctx, task, d)
	}
	mod := command{toolName("groupmod", m.Local)}
	mod.addNumber("-g", "", m.GID)
	mod.addIf(m.NonUnique, "-o")
	return []modules.Step{d.describe(m.step(mod))}, nil
}

// renumberInFile edits /etc/group, since BusyBox has no groupmod.
func (m *group) renumberInFile(ctx context.Context, task *modules.Task, d differences) ([]modules.Step, error) {
	file, err := hostfile.Read(ctx, task, "/etc/group")
	if err != nil {
		return nil, err
	}
	var edited strings.Builder
	gid := strconv.Itoa(*m.GID)
	for line := range strings.Lines(string(file.Content)) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), ":")
		if len(fields) > 2 && fields[0] == m.Name {
			fields[2] = gid
		} else if len(fields) > 2 && fields[2] == gid && !m.NonUnique {
			return nil, fmt.Errorf("gid '%s' in use", gid)
		}
		edited.WriteString(strings.Join(fields, ":") + "\n")
	}
	batch := hostfile.NewBatch(task)
	err = batch.Update(ctx, file, []byte(edited.String()), hostfile.Attrs{}, hostfile.Safeguards{})
	steps := batch.Steps()
	if len(steps) == 0 {
		return nil, err
	}
	renumbered := d.describe(modules.Step{Subject: change.Subject{Kind: change.Group, Name: m.Name}})
	return append([]modules.Step{renumbered}, steps...), err
}

// step runs a tool on the group. Unlike the user module's failures, its own have no rc.
func (m *group) step(tool command) modules.Step {
	step := toolStep(change.Group, m.Name, tool.on(m.Name))
	step.Report = func(ctx context.Context, done change.Done, result *modules.Result) error {
		err := reportTools(ctx, done, result)
		if err != nil {
			result.Fields = nil
		}
		return err
	}
	return step
}

// toolName returns the name of a tool of shadow-utils, or of its counterpart in libuser.
func toolName(name string, local bool) string {
	if local {
		return "l" + name
	}
	return name
}
