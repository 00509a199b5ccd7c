package services

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"goplay/internal/diag"
	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/internal/lazy"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/failure"
	"goplay/modules/internal/hostfile"
)

var systemdDefinition = modules.Definition{
	Name:    "ansible.builtin.systemd_service",
	Manages: change.Unit,
	Aliases: []string{"ansible.builtin.systemd"},
	Summary: "Starts, stops, enables and masks systemd units.",
	Notes: "`enabled` follows an alias to its unit, and `Also=` to a unit's partners. A static or generated unit cannot be " +
		"disabled: the task is ok, with a warning.",
	ObservesHost: true,
	New:          func() modules.Module { return new(systemd) },
}

type systemd struct {
	Name         string `arg:"name" alias:"service,unit" doc:"One unit. Without a suffix it is a service."`
	State        string `arg:"state" choices:"reloaded,restarted,started,stopped" requires:"name" doc:"restarted and reloaded always act, and start a unit that is stopped."`
	Enabled      *bool  `arg:"enabled" requires:"name" doc:"Whether the unit starts at boot."`
	Masked       *bool  `arg:"masked" requires:"name" doc:"Whether the unit is made impossible to start."`
	Force        bool   `arg:"force" doc:"Replace links that are in the way."`
	DaemonReload bool   `arg:"daemon_reload" alias:"daemon-reload" doc:"Have systemd read its unit files first. Not counted as a change."`
	DaemonReexec bool   `arg:"daemon_reexec" alias:"daemon-reexec" doc:"Have systemd execute itself anew first. Not counted as a change."`
	Scope        string `arg:"scope" default:"system" choices:"system,user,global" doc:"The system's units, this user's, or those of all users."`
	NoBlock      bool   `arg:"no_block" doc:"Queue the job and do not wait for it."`

	// leavesScripts has Plan return errOnlyAScript for an init script that systemd has not loaded, and so cannot start.
	leavesScripts bool
	// omitsStatus leaves status out of the result, as Ansible's generic service module does.
	omitsStatus bool
	// env tells systemctl where the user's own manager listens, which sudo leaves out of the environment.
	env map[string]string
	// host is asked for the journal of a unit that fails.
	host transport.Host
}

var errOnlyAScript = errors.New("systemd has not loaded this init script")

func (m *systemd) Validate() error {
	if i := strings.IndexAny(m.Name, "*?["); i >= 0 {
		return hostfile.Failf("This module does not currently support using glob patterns, found '%c' in service name: %s", m.Name[i], m.Name)
	}
	return nil
}

func (m *systemd) Plan(ctx context.Context, task *modules.Task) (plan modules.Plan, err error) {
	account, err := task.Host.Account(ctx)
	if err != nil {
		return plan, err
	}
	m.host = task.Host
	m.env = map[string]string{"XDG_RUNTIME_DIR": cmp.Or(account.Env["XDG_RUNTIME_DIR"], fmt.Sprint("/run/user/", account.UID))}
	refresh := func(wanted bool, verb string) {
		if wanted {
			manager := change.Subject{Kind: change.Setting, Name: "systemd --" + m.Scope}
			step := modules.Step{Subject: manager, Reason: "the task asks for " + verb, Effect: modules.Silent}
			plan.Steps = append(plan.Steps, m.systemctl(step, nil, verb))
		}
	}
	refresh(m.DaemonReload, "daemon-reload")
	refresh(m.DaemonReexec, "daemon-reexec")
	planUnit := func(ctx context.Context) (modules.Plan, error) { return failure.Bare(m.planUnit(ctx, task.Host)) }
	switch {
	case m.Name == "":
		plan.Reason = "no unit is named"
		m.describe(&plan.Result, nil, value.NewMap())
	case len(plan.Steps) == 0:
		return planUnit(ctx)
	default:
		plan.Next = planUnit
	}
	return failure.Bare(plan, nil)
}

func (m *systemd) describe(result *modules.Result, name any, status *value.Map) {
	if result.Set("name", name); !m.omitsStatus {
		result.Set("status", status)
	}
}

func (m *systemd) planUnit(ctx context.Context, host transport.Host) (plan modules.Plan, err error) {
	u, err := m.observe(ctx, host)
	if err != nil {
		return plan, err
	}
	if !u.known && !u.hasInitScript && (m.Enabled != nil || m.State != "") {
		return plan, notFound(m.Name)
	}
	if m.leavesScripts && u.hasInitScript && !u.offline && cmp.Or(u.property("LoadState"), "not-found") == "not-found" {
		return plan, errOnlyAScript
	}
	if !u.known && u.hasInitScript {
		plan.Result.Warnings = []string{fmt.Sprintf("The service (%s) is actually an init script but the system is managed by systemd", m.Name)}
	}
	m.describe(&plan.Result, m.Name, u.properties)
	if err := m.planBoot(u, &plan); err != nil {
		return plan, err
	}
	last, err := m.planState(host, u, &plan.Result)
	if m.unmasks(u) && m.Enabled != nil {
		// The mask hides whether the unit is enabled.
		plan.Next = func(ctx context.Context) (later modules.Plan, err error) {
			unmasked, err := m.observe(ctx, host)
			if err == nil {
				err = m.planEnabled(unmasked, &later)
			}
			later.Steps = append(later.Steps, last...)
			return later, err
		}
	} else {
		plan.Steps = append(plan.Steps, last...)
	}
	if len(plan.Steps) == 0 {
		plan.Reason = strings.TrimSpace(fmt.Sprintf("%s is as wanted: %s %s", m.Name, u.property("ActiveState"), u.setting))
	}
	return plan, err
}

func (m *systemd) observe(ctx context.Context, host transport.Host) (unit, error) {
	boot := either(m.Enabled != nil || m.Masked != nil, "any", "")
	if m.Enabled != nil && !*m.Enabled {
		boot = "off"
	}
	out, err := m.describeUnit(ctx, host, boot)
	if err == nil && out.Code != 0 {
		// If systemctl is missing, running it alone gives the usual error for a missing tool.
		_, err = m.ask(ctx, host, "systemctl", "--version")
		err = cmp.Or(err, out.Err())
	}
	if err != nil {
		return unit{}, err
	}
	u := readUnit(out, m.Scope == "system")
	if view := picture.From(ctx); view != nil && m.Scope == "system" {
		if err := m.allowForPlan(ctx, view, &u); err != nil {
			return u, err
		}
	}
	if problem := u.property("LoadError"); problem != "" && u.known && u.property("LoadState") != "masked" {
		return u, hostfile.Failf("Error loading unit file '%s': %s", m.Name, problem)
	}
	if !u.known && u.properties.Len() == 0 && !u.offline && m.Scope != "global" && u.complaint != "" {
		return u, hostfile.Failf("%s", u.complaint)
	}
	return u, nil
}

// planState returns the step for the state option, if one is due.
func (m *systemd) planState(host transport.Host, u unit, result *modules.Result) ([]modules.Step, error) {
	if m.State == "" {
		return nil, nil
	}
	result.Set("state", settledState(m.State))
	active := u.property("ActiveState")
	switch {
	case active == "" && u.offline:
		result.Warnings = append(result.Warnings, "Target is a chroot or systemd is offline, so "+m.Name+" is not "+m.State)
		return nil, nil
	case active == "":
		return nil, hostfile.Failf("Service is in unknown state: %s", u.complaint)
	}
	running := active == "active" || active == "activating" || active == "reloading" || active == "deactivating" && m.State == "stopped"
	verb := verbFor(m.State, running)
	if verb == "" {
		return nil, nil
	}
	step := m.systemctl(stateStep(u.name, active, m.State), nil, verb, u.name)
	if verb == "start" && !m.NoBlock {
		step = m.unlessSkipped(host, u, step)
	}
	return []modules.Step{step}, nil
}

// unlessSkipped counts a start as a change only if systemd acted on it. systemctl also succeeds when one of the
// unit's conditions is unmet.
func (m *systemd) unlessSkipped(host transport.Host, u unit, start modules.Step) modules.Step {
	start.Effect = modules.MayChange
	start.Report = func(ctx context.Context, done change.Done, result *modules.Result) error {
		if done.Err != nil {
			return m.failed(ctx, "start", done)
		}
		out, err := m.ask(ctx, host, "systemctl", "--"+m.Scope, "-p", "ActiveState,ConditionResult,ConditionTimestampMonotonic", "--", "show", u.name)
		now := unit{properties: parseProperties(out.Stdout)}
		// A unit that has finished and been unloaded says "no" too, but has no time for it.
		if now.property("ActiveState") == "inactive" && now.property("ConditionResult") == "no" && now.property("ConditionTimestampMonotonic") != "0" {
			result.Warnings = append(result.Warnings, "systemd did not start "+m.Name+", since one of the unit's conditions is unmet")
		} else {
			result.Changed = true
		}
		return err
	}
	return start
}

// systemctl returns the step with a systemctl command as its action. Options come before the verb, since a task's
// environment may have POSIXLY_CORRECT.
func (m *systemd) systemctl(step modules.Step, flags []string, verb string, units ...string) modules.Step {
	argv := append([]string{"systemctl", "--" + m.Scope}, flags...)
	if m.NoBlock {
		argv = append(argv, "--no-block")
	}
	if m.Force {
		argv = append(argv, "--force")
	}
	step.Actions = []change.Action{change.Command{Argv: slices.Concat(argv, []string{"--", verb}, units), Env: m.env}}
	step.Report = func(ctx context.Context, done change.Done, _ *modules.Result) error { return m.failed(ctx, verb, done) }
	return step
}

// failed returns the failure of systemctl in Ansible's words, or nil.
func (m *systemd) failed(ctx context.Context, verb string, done change.Done) error {
	switch out := done.Last(); {
	case done.Err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		// The task's timeout has passed, and the journal tells what the unit is waiting for.
		late, cancel := context.WithTimeout(context.WithoutCancel(ctx), journalPatience)
		defer cancel()
		return m.withJournal(late, done.Err)
	case out.Code == 0:
		return done.Err
	case strings.HasPrefix(verb, "daemon-"):
		return fmt.Errorf("failure %d during %s: %s", out.Code, verb, out.Stderr)
	case strings.HasSuffix(verb, "mask"):
		return hostfile.Failf("Failed to %s the service (%s): %s", verb, m.Name, strings.TrimSpace(out.Stderr))
	default:
		err := hostfile.Failf("Unable to %s service %s: %s", verb, m.Name, out.Stdout+out.Stderr)
		if verb == "enable" || verb == "disable" {
			return err
		}
		return m.withJournal(ctx, err)
	}
}

const journalPatience = 5 * time.Second

// withJournal adds the end of the unit's journal to a failure, if the host has a journal.
func (m *systemd) withJournal(ctx context.Context, err error) error {
	journal, _ := m.ask(ctx, m.host, transport.Script(journalScript, m.Name, either(m.Scope == "user", "user-unit", "unit"))...)
	return diag.WithOutput(err, diag.Output{Source: "journal", Text: withoutRepeats(journal.Stdout)})
}

var digits = lazy.Regexp(`\d+`)

// withoutRepeats keeps the last of the lines that differ only in their numbers. Otherwise systemd's own lines about a unit
// that restarts itself would crowd out what the unit said.
func withoutRepeats(journal string) string {
	var kept []string
	seen := map[string]bool{}
	for _, line := range slices.Backward(strings.Split(journal, "\n")) {
		if form := digits().ReplaceAllString(line, "0"); !seen[form] {
			seen[form], kept = true, append(kept, line)
		}
	}
	slices.Reverse(kept)
	return strings.Join(kept, "\n")
}

//go:embed journal.sh
var journalScript string

func (m *systemd) ask(ctx context.Context, host transport.Host, argv ...string) (hostcmd.Output, error) {
	return hostcmd.Do(ctx, host, transport.Command{Argv: argv, Env: m.env, ReadOnly: true})
}
