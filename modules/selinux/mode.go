package selinux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/modules"
	"goplay/modules/internal/failure"
	"goplay/modules/internal/hostfile"
)

const (
	enforcing, permissive, disabled = "enforcing", "permissive", "disabled"

	systemConfig = "/etc/selinux/config"
	// defaultPolicy is libselinux's, for a file that names none.
	defaultPolicy = "targeted"
	// switchedOff is the kernel's parameter that turns SELinux off.
	switchedOff = "selinux=0"
)

var (
	modeSubject   = setting("mode")
	policySubject = setting("policy")
	kernelSubject = setting("in the kernels' parameters")
)

type mode struct {
	Policy       string `arg:"policy" doc:"The policy, such as targeted. It is required unless state is disabled."`
	State        string `arg:"state,required" choices:"enforcing,permissive,disabled" doc:"The mode."`
	File         string `arg:"configfile" alias:"conf,file" default:"/etc/selinux/config" doc:"The file that holds both."`
	UpdateKernel bool   `arg:"update_kernel_param" doc:"Also add selinux=0 to each kernel's parameters or remove it, with grubby."`
}

// modePlan collects a task's steps, and what its result says about them.
type modePlan struct {
	steps              []modules.Step
	messages, warnings []string
	reboot             bool
}

func (p *modePlan) note(what, from, to string) {
	p.messages = append(p.messages, fmt.Sprintf("%s changed from '%s' to '%s'", what, cmp.Or(from, "None"), to))
}

func (p *modePlan) run(subject change.Subject, from, to string, argv ...string) {
	p.steps = append(p.steps, modules.Step{
		Subject: subject, Observed: change.State{change.Value: from}, Wanted: change.State{change.Value: to},
		Actions: change.Run(argv...), NoDiff: true,
	})
}

func (p *modePlan) needReboot(warning string) {
	p.reboot, p.warnings = true, append(p.warnings, warning)
}

func (m *mode) Validate() error {
	if m.Policy == "" && m.State != disabled {
		return hostfile.Failf("Policy is required if state is not 'disabled'")
	}
	return nil
}

func (m *mode) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	if err := task.Lock(ctx, m.File); err != nil {
		return modules.Plan{}, err
	}
	found, files, err := observe(ctx, task, "mode", "", transport.Query{Path: m.File, Follow: true, Content: true, RealPath: true})
	if err != nil {
		return modules.Plan{}, err
	}
	file := files[0]
	if file.Denied {
		return modules.Plan{}, fmt.Errorf("cannot read %s: permission denied", m.File)
	} else if !file.IsRegular() {
		if err := unlessPlanned(ctx, hostfile.Failf("Unable to find file %s", m.File)); err != nil {
			return modules.Plan{}, err
		}
	}
	running := cmp.Or(planned(ctx, modeSubject)[change.Value], found.get("mode"))

	var p modePlan
	text, err := m.planPolicy(ctx, task, &p, file, running)
	if err != nil {
		return modules.Plan{}, err
	}
	// The kernel comes first, so that a mode which locks everybody out does not outlast a reboot.
	if err := m.planRunning(ctx, &p, found, running); err != nil {
		return modules.Plan{}, err
	}
	if atBoot := configuredMode(text); atBoot != m.State {
		text = assign(text, modeKey, m.State)
		p.note("Config SELinux state", atBoot, m.State)
	}
	batch := hostfile.NewBatch(task)
	if _, err := batch.Store(ctx, file, []byte(text), hostfile.Attrs{}, hostfile.Safeguards{}); err != nil {
		return modules.Plan{}, err
	}
	p.steps = append(p.steps, batch.Steps()...)
	if m.UpdateKernel {
		if err := m.planKernels(ctx, task, &p, found); err != nil {
			return modules.Plan{}, err
		}
	}
	result := plan(p.steps, "SELinux is "+running+", and "+m.File+" is as wanted", "msg", strings.Join(p.messages, ", "),
		"configfile", m.File, "policy", orNull(configuredPolicy(text)), "state", m.State, "reboot_required", p.reboot)
	result.Result.Warnings = p.warnings
	return failure.Bare(result, nil)
}

// planPolicy returns the file's text with the wanted policy.
func (m *mode) planPolicy(ctx context.Context, task *modules.Task, p *modePlan, file transport.File, running string) (string, error) {
	text := string(file.Content)
	old := configuredPolicy(text)
	if m.Policy == "" || m.Policy == old {
		return text, nil
	}
	folder, err := hostfile.Inspect(ctx, task.Host, transport.Query{Path: "/etc/selinux/" + m.Policy + "/policy", Follow: true})
	if err == nil && !folder.Exists {
		err = task.Missing(hostfile.Failf("Policy %s does not exist in /etc/selinux/", m.Policy))
	}
	p.note("SELinux policy configuration in '"+m.File+"'", old, m.Policy)
	if loaded := cmp.Or(old, defaultPolicy); loaded != m.Policy && (m.File == systemConfig || file.RealPath == systemConfig) {
		planPolicySwitch(ctx, m.Policy)
		if running != disabled && m.State != disabled {
			p.needReboot(fmt.Sprintf("Reboot is required to change the SELinux policy from '%s' to '%s'", loaded, m.Policy))
		}
	}
	return assign(text, policyKey, m.Policy), err
}

// planPolicySwitch tells a plan that later tasks will work on another policy's store.
func planPolicySwitch(ctx context.Context, policy string) {
	if picture.Records(ctx) {
		picture.From(ctx).Also(policySubject, change.State{change.Value: policy})
	}
}

// planRunning brings the kernel as near to the wanted mode as it can get without a reboot.
func (m *mode) planRunning(ctx context.Context, p *modePlan, found findings, running string) error {
	next := m.State
	switch {
	case running == m.State:
		return nil
	case running == disabled:
		p.needReboot("Reboot is required to set SELinux state to '" + m.State + "'")
		if found.get("booted") == switchedOff && !m.UpdateKernel {
			p.warnings = append(p.warnings, "The kernel was started with "+switchedOff+", which keeps SELinux off; update_kernel_param removes it")
		}
		return nil
	case m.State == disabled && running == permissive:
		p.needReboot("SELinux state change will take effect next reboot")
		return nil
	case m.State == disabled:
		next = permissive
		p.needReboot("SELinux state temporarily changed from 'enforcing' to 'permissive'. State change will take effect next reboot.")
	default:
		p.note("SELinux state", running, m.State)
	}
	p.run(modeSubject, running, next, "setenforce", next)
	return found.need(ctx, "setenforce")
}

func (m *mode) planKernels(ctx context.Context, task *modules.Task, p *modePlan, found findings) error {
	now := planned(ctx, kernelSubject)[change.Value]
	if !found.has("grubby") {
		return unlessPlanned(ctx, errors.New("'grubby' command not found on host; update_kernel_param needs the package grubby"))
	} else if now == "" {
		entries, err := hostcmd.Query(ctx, task.Host, "grubby", "--info=ALL")
		if err != nil {
			return err
		}
		now = kernelsState(entries)
	}
	wanted, other, flag := "enabled", disabled, "--remove-args"
	if m.State == disabled {
		wanted, other, flag = other, wanted, "--args"
	}
	switch now {
	case "":
		p.warnings = append(p.warnings, "grubby lists no kernel, so update_kernel_param has no effect")
	case other, inconsistent:
		p.run(kernelSubject, now, wanted, "grubby", "--update-kernel=ALL", flag, switchedOff)
		p.note("Kernel SELinux state", now, wanted)
	}
	return nil
}

const inconsistent = "<inconsistent>"

// kernelsState says whether the kernels that grubby lists start with SELinux enabled or disabled. It is empty if there is none.
func kernelsState(entries string) (state string) {
	for line := range strings.Lines(entries) {
		args, ok := strings.CutPrefix(strings.TrimSpace(line), "args=")
		if !ok {
			continue
		}
		one := "enabled"
		if slices.Contains(strings.Fields(strings.Trim(args, `"`)), switchedOff) {
			one = disabled
		}
		if state != "" && state != one {
			return inconsistent
		}
		state = one
	}
	return state
}
