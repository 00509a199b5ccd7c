package services

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"goplay/internal/transport"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostcmd"
	"goplay/modules/internal/hostfile"
)

var systemdDefinition = modules.Definition{
	Name:    "ansible.builtin.systemd_service",
	Aliases: []string{"ansible.builtin.systemd"},
	Summary: "Starts, stops, enables and masks systemd units.",
	New:     func() modules.Module { return new(systemd) },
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
}

var errOnlyAScript = errors.New("systemd has not loaded this init script")

func (m *systemd) Validate() error {
	if i := strings.IndexAny(m.Name, "*?["); i >= 0 {
		return hostfile.Failf("This module does not currently support using glob patterns, found '%c' in service name: %s", m.Name[i], m.Name)
	}
	return nil
}

func (m *systemd) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	var refreshes []modules.Step
	refresh := func(wanted bool, verb string) {
		if wanted && !task.Check {
			step := m.step(task.Host, verb+" is asked for", verb)
			step.Effect = modules.Silent
			refreshes = append(refreshes, step)
		}
	}
	refresh(m.DaemonReload, "daemon-reload")
	refresh(m.DaemonReexec, "daemon-reexec")
	plan := modules.Plan{Steps: refreshes}
	switch {
	case m.Name == "":
		plan.Reason = "no unit is named"
		plan.Result.Set("name", nil, "status", value.NewMap())
	case len(refreshes) == 0:
		return m.planUnit(ctx, task.Host)
	default:
		plan.Steps = append(plan.Steps, modules.Step{
			Reason: m.Name + " is compared once systemd has read its files again",
			Effect: modules.MayChange,
			Apply: func(ctx context.Context, result *modules.Result) error {
				return m.converge(ctx, task.Host, result)
			},
		})
	}
	return plan, nil
}

func (m *systemd) converge(ctx context.Context, host transport.Host, result *modules.Result) error {
	plan, err := m.planUnit(ctx, host)
	result.Fields, result.Warnings = plan.Result.Fields, append(result.Warnings, plan.Result.Warnings...)
	if err != nil {
		return err
	}
	for _, step := range plan.Steps {
		if err := step.Apply(ctx, result); err != nil {
			return err
		}
		result.Changed = true
	}
	return nil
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
	plan.Result.Set("name", m.Name, "status", u.properties)
	m.planBoot(host, u, &plan)
	if m.State != "" {
		err = m.planState(host, u, &plan)
	}
	if len(plan.Steps) == 0 {
		plan.Reason = strings.TrimSpace(fmt.Sprintf("%s is as wanted: %s %s", m.Name, u.property("ActiveState"), u.setting))
	}
	return plan, err
}

func (m *systemd) observe(ctx context.Context, host transport.Host) (unit, error) {
	bootMatters := strconv.FormatBool(m.Enabled != nil || m.Masked != nil)
	out, err := m.run(ctx, host, "/bin/sh", "-c", unitScript, "sh", m.Name, bootMatters, "--"+m.Scope)
	if err == nil && out.Code != 0 {
		// Running the tool alone has the failure reported in the usual words.
		_, err = m.run(ctx, host, "systemctl", "--version")
		err = cmp.Or(err, out.Err())
	}
	if err != nil {
		return unit{}, err
	}
	u := readUnit(out, m.Scope == "system")
	if problem := u.property("LoadError"); problem != "" && u.known && u.property("LoadState") != "masked" {
		return u, hostfile.Failf("Error loading unit file '%s': %s", m.Name, problem)
	}
	if !u.known && u.properties.Len() == 0 && !u.offline && m.Scope != "global" && u.complaint != "" {
		return u, hostfile.Failf("%s", u.complaint)
	}
	return u, nil
}

func (m *systemd) planBoot(host transport.Host, u unit, plan *modules.Plan) {
	add := func(verb, wanted string) {
		reason := fmt.Sprintf("%s is %s, wanted %s", m.Name, cmp.Or(u.setting, "not set up"), wanted)
		plan.Steps = append(plan.Steps, m.step(host, reason, verb))
	}
	enabled, hidden := u.enabled, false
	if m.Masked != nil && *m.Masked != (u.setting == "masked") {
		add(either(*m.Masked, "mask", "unmask"), either(*m.Masked, "masked", "unmasked"))
		// A mask hides whether the unit is enabled.
		enabled, hidden = false, !*m.Masked
	}
	if m.Enabled != nil {
		plan.Result.Set("enabled", *m.Enabled)
		if hidden || enabled != *m.Enabled {
			add(either(*m.Enabled, "enable", "disable"), either(*m.Enabled, "enabled", "disabled"))
		}
	}
}

func (m *systemd) planState(host transport.Host, u unit, plan *modules.Plan) error {
	plan.Result.Set("state", settledState(m.State))
	active := u.property("ActiveState")
	switch {
	case active == "" && u.offline:
		plan.Result.Warnings = append(plan.Result.Warnings, "Target is a chroot or systemd is offline, so "+m.Name+" is not "+m.State)
		return nil
	case active == "":
		return hostfile.Failf("Service is in unknown state: %s", u.complaint)
	}
	running := active == "active" || active == "activating" || active == "reloading" || active == "deactivating" && m.State == "stopped"
	if verb := verbFor(m.State, running); verb != "" {
		plan.Steps = append(plan.Steps, m.step(host, fmt.Sprintf("%s is %s, wanted %s", m.Name, active, m.State), verb))
	}
	return nil
}

func (m *systemd) step(host transport.Host, reason, verb string) modules.Step {
	argv := []string{"systemctl", "--" + m.Scope, verb}
	if m.NoBlock {
		argv = append(argv, "--no-block")
	}
	if m.Force {
		argv = append(argv, "--force")
	}
	ofDaemon := strings.HasPrefix(verb, "daemon-")
	if !ofDaemon {
		argv = append(argv, "--", m.Name)
	}
	return modules.Step{Reason: reason, Apply: func(ctx context.Context, _ *modules.Result) error {
		out, err := m.run(ctx, host, argv...)
		switch {
		case err != nil || out.Code == 0:
			return err
		case ofDaemon:
			return fmt.Errorf("failure %d during %s: %s", out.Code, verb, out.Stderr)
		}
		return hostfile.Failf("Unable to %s service %s: %s", verb, m.Name, out.Stdout+out.Stderr)
	}}
}

// run tells systemctl where the user's own manager listens, which sudo leaves out of the environment.
func (m *systemd) run(ctx context.Context, host transport.Host, argv ...string) (hostcmd.Output, error) {
	account, err := host.Account(ctx)
	if err != nil {
		return hostcmd.Output{}, err
	}
	runtimeDir := cmp.Or(account.Env["XDG_RUNTIME_DIR"], fmt.Sprint("/run/user/", account.UID))
	return hostcmd.Do(ctx, host, transport.Command{Argv: argv, Env: map[string]string{"XDG_RUNTIME_DIR": runtimeDir}})
}
