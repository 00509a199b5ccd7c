package accounts

import (
	"cmp"
	"context"
	_ "embed"
	"strconv"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/transport"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

//go:embed home.sh
var homeScript string

func (m *user) planCreation(ctx context.Context, task *modules.Task, state *userState, plan *modules.Plan) error {
	groups, err := m.wantedGroups(state)
	if err == nil && m.Group != "" {
		_, err = state.existingGroup(m.Group)
	}
	if err = missing(ctx, task, err); err != nil {
		return err
	}
	commands := m.useradd(state, groups)
	if m.usesBusybox(state) {
		if commands, err = m.adduser(state, groups); err != nil {
			return err
		}
	}
	if m.Password != nil {
		commands = append(commands, m.setHash(m.wantedHash()))
	}
	if age := m.chage(shadowEntry{}, nil); age != nil && !m.usesBusybox(state) {
		commands = append(commands, age.on(m.Name))
	}
	plan.Result.Set("system", m.System, "create_home", m.CreateHome)
	if m.CreateHome && m.Home != "" {
		plan.Steps = append(plan.Steps, m.parentsStep())
	}
	step := presenceStep(m.State, toolStep(change.User, m.Name, commands...))
	m.addProperties(step.Wanted)
	plan.Steps = append(plan.Steps, step)
	return nil
}

// addProperties adds what the task gives for a new user's entry. The host chooses the rest.
func (m *user) addProperties(wanted change.State) {
	given := map[string]*string{change.Comment: m.Comment, change.Shell: m.Shell, change.Home: &m.Home, change.OwningGroup: &m.Group}
	given[change.Groups] = new(strings.Join(sortedSet(m.groupNames()), ","))
	for name, text := range given {
		if text != nil && *text != "" {
			wanted[name] = *text
		}
	}
	if m.UID != nil {
		wanted[change.UID] = strconv.Itoa(*m.UID)
	}
	if m.Password != nil {
		wanted[change.Password] = "(new hash)"
	}
	wanted[change.System], wanted[change.CreateHome] = strconv.FormatBool(m.System), strconv.FormatBool(m.CreateHome)
}

// parentsStep makes the folders above the home, since usermod and older versions of useradd do not.
func (m *user) parentsStep() modules.Step {
	step := hostfile.ByCommand(hostfile.Dir(m.Home), "directory")
	step.Actions = change.Run("mkdir", "-p", "--", step.Subject.Name)
	return step
}

// homeStep makes the home folder, unless the account tools have done so.
func (m *user) homeStep(entry *passwdEntry, newUser bool) modules.Step {
	argv := transport.Script(homeScript, entry.home, entry.owner(), cmp.Or(m.Skeleton, "/etc/skel"))
	step := m.fileStep(entry.home, "directory", change.Command{Argv: argv})
	if step.Wanted[change.Skeleton] = cmp.Or(m.Skeleton, "/etc/skel"); newUser {
		if step.Reason = "a new user needs a home folder"; m.Umask != "" {
			step.Wanted[change.Umask] = m.Umask
		}
	}
	return step
}

func (m *user) useradd(state *userState, groups []string) []change.Action {
	add := command{toolName("useradd", m.Local)}
	add.addNumber("-u", "", m.UID)
	add.addIf(m.UID != nil && m.NonUnique, "-o")
	add.addText("-Z", m.SEUser)
	add.addText("-g", m.Group)
	if m.Group == "" && state.group(question{"group", m.Name}) != nil {
		// The tools would fail on making the user's own group.
		add.addIf(m.Local, "-n")
		add.addIf(!m.Local, "-N")
	}
	add.addGiven("-c", m.Comment)
	add.addText("-d", m.Home)
	add.addGiven("-s", m.Shell)
	add.addIf(m.System, "-r")
	add.addIf(!m.CreateHome, "-M")
	add.addIf(m.CreateHome && m.Skeleton != "", "-k", m.Skeleton)
	if m.Local {
		return append([]change.Action{add.on(m.Name)}, m.moveBetweenGroups(false, groups, nil)...)
	}
	add.addText("-G", strings.Join(groups, ","))
	add.addIf(m.CreateHome, "-m")
	add.addIf(m.CreateHome && m.Umask != "", "-K", "UMASK="+m.Umask)
	add.addNumber("-K", "UID_MIN=", m.UIDMin)
	add.addNumber("-K", "UID_MAX=", m.UIDMax)
	return []change.Action{add.on(m.Name)}
}

// adduser is useradd for BusyBox.
func (m *user) adduser(state *userState, groups []string) ([]change.Action, error) {
	var beyond command
	beyond.addIf(m.NonUnique, "non_unique")
	beyond.addIf(m.SEUser != "", "seuser")
	beyond.addIf(m.Umask != "", "umask")
	beyond.addIf(m.UIDMin != nil || m.UIDMax != nil, "uid_min", "uid_max")
	never := shadowEntry{min: unset, max: unset, warn: unset, inactive: unset, expires: unset}
	var ageing differences
	m.chage(never, &ageing)
	if beyond.add(ageing.options...); len(beyond) > 0 {
		return nil, needsShadowTools(beyond...)
	}
	add := command{"adduser", "-D"}
	add.addNumber("-u", "", m.UID)
	if primary := state.group(question{"group", m.Group}); primary != nil {
		add.add("-G", primary.name)
	}
	add.addGiven("-g", m.Comment)
	add.addText("-h", m.Home)
	add.addGiven("-s", m.Shell)
	add.addIf(!m.CreateHome, "-H")
	add.addText("-k", m.Skeleton)
	add.addIf(m.System, "-S")
	return append([]change.Action{add.on(m.Name)}, m.moveBetweenGroups(true, groups, nil)...), nil
}

// moveBetweenGroups is for BusyBox and libuser, which change memberships one group at a time.
func (m *user) moveBetweenGroups(busybox bool, join, leave []string) []change.Action {
	var commands []change.Action
	each := func(groups []string, applet, flag string) {
		for _, name := range groups {
			if busybox {
				commands = append(commands, (&command{applet}).on(m.Name, name))
			} else {
				commands = append(commands, (&command{"lgroupmod", flag, m.Name}).on(name))
			}
		}
	}
	each(join, "addgroup", "-M")
	each(leave, "delgroup", "-m")
	return commands
}
