package accounts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/picture"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/failure"
	"goplay/modules/internal/hostfile"
)

var userDefinition = modules.Definition{
	Name:    "ansible.builtin.user",
	Manages: change.User,
	Summary: "Creates, changes or removes a user.",
	Notes: "Linux only. Hashes and passphrases travel on a tool's input, never among its arguments. With BusyBox alone, " +
		"only the groups and password of an existing user can change, and nothing can expire.",
	ObservesHost: true,
	New:          func() modules.Module { return &user{} },
}

type user struct {
	Name       string   `arg:"name,required" alias:"user" doc:"The user's name."`
	State      string   `arg:"state" default:"present" choices:"present,absent" doc:"Whether the user should exist."`
	UID        *int     `arg:"uid" doc:"The user's number."`
	NonUnique  bool     `arg:"non_unique" doc:"Allow a uid that another user has."`
	Group      string   `arg:"group" doc:"Primary group, by name or number."`
	Groups     []string `arg:"groups" doc:"Other groups. The user leaves those not named, unless append is set."`
	Append     bool     `arg:"append" doc:"Only add to the user's groups."`
	Comment    *string  `arg:"comment" doc:"Description, such as the full name."`
	Shell      *string  `arg:"shell,path" doc:"Login shell."`
	Home       string   `arg:"home,path" doc:"Home folder."`
	CreateHome bool     `arg:"create_home" alias:"createhome" default:"true" doc:"Make the home folder if it is missing."`
	MoveHome   bool     `arg:"move_home" doc:"Move the old home folder when home changes."`
	Skeleton   string   `arg:"skeleton" doc:"Folder that a new home is copied from, in place of /etc/skel."`
	Umask      string   `arg:"umask" doc:"Umask for making a new user's home."`
	System     bool     `arg:"system" doc:"Make a new user a system account."`
	UIDMin     *int     `arg:"uid_min" doc:"Lowest number for a new user."`
	UIDMax     *int     `arg:"uid_max" doc:"Highest number for a new user."`
	SEUser     string   `arg:"seuser" doc:"SELinux user of a new account."`
	Local      bool     `arg:"local" doc:"Look only in /etc/passwd, and use libuser's tools."`
	Remove     bool     `arg:"remove" doc:"Remove the home folder and mail with the user."`
	Force      bool     `arg:"force" doc:"Remove a user who is logged in; with generate_ssh_key, replace the key."`
	passwordOptions
	keyOptions

	LoginClass    string `arg:"login_class" doc:"For BSD: no effect on Linux."`
	Hidden        bool   `arg:"hidden" doc:"For macOS: no effect on Linux."`
	Authorization string `arg:"authorization" doc:"For Solaris: no effect on Linux."`
	Profile       string `arg:"profile" doc:"For Solaris: no effect on Linux."`
	Role          string `arg:"role" doc:"For Solaris: no effect on Linux."`
}

func (m *user) Validate() error {
	switch {
	case m.Local && (m.Umask != "" || m.UIDMin != nil || m.UIDMax != nil):
		return errors.New("'umask', 'uid_min' and 'uid_max' can not be used with 'local'")
	case m.Password != nil && strings.ContainsAny(*m.Password, ":\n"):
		return errors.New("password must be a hash, which has no colon or line break: see the password_hash filter")
	case strings.ContainsAny(m.KeyPassphrase, "\r\n"):
		return errors.New("ssh_key_passphrase cannot hold a line break")
	}
	return nil
}

// userState is what a host knows of a user, and of the groups that the task names.
type userState struct {
	answers
	// entry is nil if the user does not exist.
	entry      *passwdEntry
	shadow     shadowEntry
	homeExists bool
}

func (s *userState) existingGroup(name string) (*groupEntry, error) {
	if entry := s.group(question{"group", name}); entry != nil {
		return entry, nil
	}
	return nil, hostfile.Failf("Group %s does not exist", name)
}

func (m *user) observe(ctx context.Context, task *modules.Task) (*userState, error) {
	entry, shadow, home := database("passwd", m.Name, m.Local), question{"shadow", m.Name}, question{"home", m.Home}
	questions := []question{entry, home, {"tool", "useradd"}, {"tool", "busybox"}}
	if m.needsShadow() {
		questions = append(questions, shadow)
	}
	if m.Groups != nil {
		questions = append(questions, allGroups)
	}
	for _, name := range append(m.groupNames(), m.primaryGroup()) {
		questions = append(questions, question{"group", name})
	}
	found, err := ask(ctx, task.Host, questions...)
	state := &userState{answers: found, entry: found.user(entry), homeExists: found[home] != ""}
	if state.entry != nil {
		state.shadow = found.shadow(shadow, state.entry)
	}
	return state, err
}

func (m *user) primaryGroup() string {
	if m.Group == "" {
		return m.Name
	}
	return m.Group
}

func (m *user) groupNames() []string {
	var names []string
	for name := range strings.SplitSeq(strings.Join(m.Groups, ","), ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// wantedGroups returns the sorted names of the supplementary groups, which the task may give as numbers.
func (m *user) wantedGroups(state *userState) ([]string, error) {
	names := m.groupNames()
	for i, name := range names {
		entry, err := state.existingGroup(name)
		if err != nil {
			return nil, err
		}
		names[i] = entry.name
	}
	return sortedSet(names), nil
}

func (m *user) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	plan, err := m.plan(ctx, task)
	plan.Result.Warnings = append(m.ignoredOptions(), plan.Result.Warnings...)
	return failure.Bare(plan, err, "name", m.Name)
}

func (m *user) ignoredOptions() (warnings []string) {
	if m.Append && m.Groups == nil {
		warnings = append(warnings, "'append' is set, but no 'groups' are specified. Use 'groups' for appending new groups.")
	}
	var foreign command
	foreign.addIf(m.LoginClass != "", "login_class")
	foreign.addIf(m.Hidden, "hidden")
	foreign.addIf(m.Authorization != "", "authorization")
	foreign.addIf(m.Profile != "", "profile")
	foreign.addIf(m.Role != "", "role")
	if foreign != nil {
		warnings = append(warnings, "Ignoring options that have no effect on Linux: "+strings.Join(foreign, ", "))
	}
	return warnings
}

func (m *user) plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	if err := lockAccounts(ctx, task, "user"); err != nil {
		return modules.Plan{}, err
	}
	state, err := m.observe(ctx, task)
	if err != nil {
		return modules.Plan{}, err
	}
	var plan modules.Plan
	plan.Result.Set("name", m.Name, "state", m.State)
	if m.State == absent {
		if m.planRemoval(state, &plan); state.entry != nil {
			reportAfterwards(&plan)
		}
		return plan, nil
	}
	if m.Password != nil {
		plan.Result.Set("password", "NOT_LOGGING_PASSWORD")
		if !looksHashed(*m.Password) {
			plan.Result.Warnings = append(plan.Result.Warnings, "The input password appears not to have been hashed, "+
				"so nobody can log in with it: see the password_hash filter.")
		}
	}
	due := userFiles{home: m.CreateHome, key: m.GenerateKey}
	if state.entry == nil {
		err = m.planCreation(ctx, task, state, &plan)
	} else {
		due, err = m.planChanges(ctx, task, state, &plan)
	}
	if err != nil {
		return plan, err
	}
	if len(plan.Steps) == 0 && !due.home && !due.key {
		plan.Reason = "the user " + m.Name + " is as wanted"
		return plan, nil
	}
	if m.planFiles(task, state, due, &plan); state.entry == nil {
		reportAfterwards(&plan)
	}
	return plan, nil
}

func (m *user) planRemoval(state *userState, plan *modules.Plan) {
	if state.entry == nil {
		plan.Reason = "there is no user " + m.Name
		return
	}
	del := command{toolName("userdel", m.Local)}
	del.addIf(m.Force && !m.Local, "-f")
	del.addIf(m.Remove, "-r")
	if m.usesBusybox(state) {
		del = command{"deluser"}
		del.addIf(m.Remove, "--remove-home")
	}
	plan.Result.Set("force", m.Force, "remove", m.Remove)
	plan.Steps = []modules.Step{presenceStep(absent, toolStep(change.User, m.Name, del.on(m.Name)))}
	if m.Remove {
		plan.Steps = append(plan.Steps, hostfile.ByCommand(state.entry.home, change.Absent))
	}
}

func (m *user) usesBusybox(state *userState) bool {
	return !m.Local && !state.hasTool("useradd") && state.hasTool("busybox")
}

// current returns the user's entry once the steps so far have been applied.
func (m *user) current(ctx context.Context, task *modules.Task) (*passwdEntry, error) {
	q := database("passwd", m.Name, m.Local)
	found, err := ask(ctx, task.Host, q)
	entry := found.user(q)
	if entry == nil && err == nil {
		err = fmt.Errorf("the host does not list the user %s, though its tools reported success", m.Name)
	}
	return entry, err
}

// userFiles says which of a user's files are to be made.
type userFiles struct{ home, key, replacesKey bool }

// planFiles adds the home folder and the key to a plan. They need the user's numbers and home, which the plan's own
// steps may decide, so they are planned after those. Check mode goes by the home that is expected.
func (m *user) planFiles(task *modules.Task, state *userState, due userFiles, plan *modules.Plan) {
	entry := new(*cmp.Or(state.entry, &passwdEntry{uid: unset, gid: unset, home: "~" + m.Name}))
	entry.home = cmp.Or(m.Home, entry.home)
	plan.Finish = func(ctx context.Context, result *modules.Result) (err error) {
		if entry, err = m.current(ctx, task); err != nil {
			result.Fields = value.NewMap("name", m.Name)
			return err
		}
		m.describe(result, entry)
		return nil
	}
	plan.Next = func(ctx context.Context) (files modules.Plan, err error) {
		if picture.Records(ctx) {
			if entry, err = m.current(ctx, task); err != nil {
				return files, err
			}
			files.Result.Set("home", entry.home)
		}
		if due.home {
			files.Steps = append(files.Steps, m.homeStep(entry, state.entry == nil))
		}
		if due.key {
			files.Steps = append(files.Steps, m.keyStep(entry, due.replacesKey), hostfile.ByCommand(m.keyPath(entry.home)+".pub", "file"))
		}
		if m.GenerateKey {
			files.Finish = func(ctx context.Context, result *modules.Result) error {
				_, err := m.describeKey(ctx, task.Host, entry.home, result)
				return err
			}
		}
		return files, nil
	}
}

func (m *user) describe(result *modules.Result, entry *passwdEntry) {
	result.Set("uid", entry.uid, "group", entry.gid, "comment", entry.comment, "home", entry.home, "shell", entry.shell)
	if m.Groups != nil {
		result.Set("groups", strings.Join(m.Groups, ","))
	}
}

// fileStep returns a step that makes a missing file or folder of the user's.
func (m *user) fileStep(path, kind string, script change.Command) modules.Step {
	step := toolStep(change.File, path, script)
	step.Observed = change.State{change.Presence: change.Absent}
	step.Wanted = change.State{change.Presence: change.Present, change.Type: kind, change.Owner: m.Name}
	return step
}
