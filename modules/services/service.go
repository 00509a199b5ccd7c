package services

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"goplay/internal/diag"
	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/internal/value"
	"goplay/modules"
)

var serviceDefinition = modules.Definition{
	Name:    "ansible.builtin.service",
	Manages: change.Unit,
	Summary: "Starts, stops and enables a service with whatever manages the host's services.",
	Notes: "Drives systemd, OpenRC and System V init scripts, on Linux only; OpenRC is untested. " +
		"runit, svc, launchd and openwrt_init take Ansible's module, which needs Python. Other options go to `systemd_service` or `sysvinit`.",
	ObservesHost: true,
	New:          func() modules.Module { return new(service) },
}

var (
	ownManagers      = []string{"systemd", "systemd_service", "sysvinit", "openrc"}
	borrowedManagers = []string{"runit", "openwrt_init", "svc", "launchd"}
)

//go:embed manager.sh
var managerScript string

type service struct {
	Name      string     `arg:"name" doc:"The service."`
	State     string     `arg:"state" choices:"reloaded,restarted,started,stopped" doc:"restarted and reloaded always act."`
	Enabled   *bool      `arg:"enabled" doc:"Whether the service starts at boot."`
	Arguments string     `arg:"arguments" alias:"args" doc:"More words for the init script. Not for systemd."`
	Pattern   string     `arg:"pattern" doc:"Text in the output of ps which shows that the service runs. Not for systemd."`
	Runlevel  string     `arg:"runlevel" doc:"OpenRC's runlevel; default if not given."`
	Sleep     *int       `arg:"sleep" doc:"Seconds between the stop and the start of a restart. Not for systemd."`
	Use       string     `arg:"use" default:"auto" doc:"systemd, sysvinit or service, in place of what the host is found to have."`
	Rest      *value.Map `arg:"others,rest" doc:"Options of the module that does the work, such as daemon_reload."`
}

func (m *service) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	manager, err := m.manager(ctx, task)
	if err != nil {
		return modules.Plan{}, err
	}
	if slices.Contains(borrowedManagers, manager) {
		return task.PlanBackend(ctx, manager, nil, m.given())
	}
	if manager != "systemd" && manager != "systemd_service" {
		return m.planScript(ctx, task, manager)
	}
	return m.planSystemd(ctx, task, manager)
}

func (m *service) planScript(ctx context.Context, task *modules.Task, manager string) (modules.Plan, error) {
	script := new(sysvinit)
	args := m.given()
	args.Delete("runlevel")
	if m.Sleep == nil && manager != "sysvinit" {
		args.Set("sleep", 0)
	}
	if err := task.DecodeBackend(ctx, &sysvinitDefinition, script, args); err != nil {
		return modules.Plan{}, err
	}
	if manager == "openrc" {
		return planOpenRC(ctx, task.Host, script, m.Runlevel)
	}
	script.generic, script.direct = manager != "sysvinit", strings.HasPrefix(manager, "systemd")
	plan, err := script.Plan(ctx, task)
	m.warnUnused(&plan, manager, m.Runlevel != "", "runlevel")
	return plan, err
}

func (m *service) planSystemd(ctx context.Context, task *modules.Task, manager string) (modules.Plan, error) {
	use := modules.ShortName(strings.ToLower(m.Use))
	unit := &systemd{leavesScripts: m.State != "" && m.Rest.Len() == 0, omitsStatus: use != "auto" && !slices.Contains(ownManagers, use)}
	if err := task.DecodeBackend(ctx, &systemdDefinition, unit, m.forwarded()); err != nil {
		return modules.Plan{}, err
	}
	orScript := func(plan modules.Plan, err error) (modules.Plan, error) {
		if errors.Is(err, errOnlyAScript) {
			return m.planScript(ctx, task, manager)
		}
		m.warnUnused(&plan, "systemd", m.Pattern != "", "pattern")
		m.warnUnused(&plan, "systemd", m.Runlevel != "", "runlevel")
		m.warnUnused(&plan, "systemd", m.Sleep != nil, "sleep")
		m.warnUnused(&plan, "systemd", m.Arguments != "", "arguments")
		return plan, err
	}
	plan, err := unit.Plan(ctx, task)
	if next := plan.Next; next != nil && (unit.DaemonReload || unit.DaemonReexec) {
		// These may come from module_defaults. The unit is then first looked at in the next plan.
		plan.Next = func(ctx context.Context) (modules.Plan, error) { return orScript(next(ctx)) }
		return plan, err
	}
	return orScript(plan, err)
}

func (*service) warnUnused(plan *modules.Plan, manager string, given bool, option string) {
	if given {
		plan.Result.Warnings = append(plan.Result.Warnings, fmt.Sprintf("Ignoring %q as it is not used in %q", option, manager))
	}
}

// forwarded returns the arguments that every manager gets.
func (m *service) forwarded() *value.Map {
	args := m.Rest.Clone()
	if m.Name != "" {
		args.Set("name", m.Name)
	}
	if m.State != "" {
		args.Set("state", m.State)
	}
	if m.Enabled != nil {
		args.Set("enabled", *m.Enabled)
	}
	return args
}

// given adds the arguments that systemd has no use for.
func (m *service) given() *value.Map {
	args := m.forwarded()
	for name, text := range value.NewMap("arguments", m.Arguments, "pattern", m.Pattern, "runlevel", m.Runlevel).All() {
		if text != "" {
			args.Set(name, text)
		}
	}
	if m.Sleep != nil {
		args.Set("sleep", *m.Sleep)
	}
	return args
}

func (m *service) manager(ctx context.Context, task *modules.Task) (string, error) {
	manager := modules.ShortName(strings.ToLower(m.Use))
	if fact, ok := task.State.Fact("service_mgr"); ok && manager == "auto" {
		manager = value.Str(fact)
	}
	if slices.Contains(ownManagers, manager) || slices.Contains(borrowedManagers, manager) {
		return manager, nil
	}
	found, err := findManager(ctx, task)
	if manager != "auto" && found == "sysvinit" {
		found = "service"
	}
	return found, err
}

func findManager(ctx context.Context, task *modules.Task) (string, error) {
	account, err := task.Host.Account(ctx)
	if err != nil {
		return "", err
	}
	if account.System != "Linux" {
		return "", diag.Errorf(diag.Unsupported, diag.Pos{}, "goplay does not support the services of %s", account.System)
	}
	// Only systemd is remembered: a play may well install it, but hardly removes it.
	hasSystemd := task.State.Shared("systemd on "+account.Machine, func() any { return new(atomic.Bool) }).(*atomic.Bool)
	if hasSystemd.Load() {
		return "systemd", nil
	}
	out, err := hostcmd.AskScript(ctx, task.Host, managerScript)
	manager := strings.TrimSpace(out.Stdout)
	hasSystemd.Store(manager == "systemd")
	return manager, err
}
