package services

import (
	"fmt"

	"goplay/internal/host/change"
	"goplay/modules"
)

// planBoot plans the options masked and enabled. For a unit that it unmasks, it leaves enabled to a later plan.
func (m *systemd) planBoot(u unit, plan *modules.Plan) error {
	if m.Enabled != nil {
		plan.Result.Set("enabled", *m.Enabled)
	}
	switch {
	case m.Masked == nil:
	case *m.Masked && u.setting != "masked":
		plan.Steps = append(plan.Steps, m.bootStep(m.Name, u.setting, "masked", "mask"))
		u = unit{name: u.name, setting: "masked", needsEnabling: true}
	case m.unmasks(u):
		return m.planUnmasking(u, plan)
	}
	return m.planEnabled(u, plan)
}

func (m *systemd) unmasks(u unit) bool { return m.Masked != nil && !*m.Masked && isMask(u.setting) }

// bootStep takes a unit from one setting at boot to another.
func (m *systemd) bootStep(name, observed, wanted, verb string, flags ...string) modules.Step {
	step := unitStep(name, change.Enabled, observed, wanted)
	if masks := verb == "mask"; masks || verb == "unmask" {
		step.Observed[change.Masked], step.Wanted = fmt.Sprint(!masks), change.State{change.Masked: fmt.Sprint(masks)}
	}
	return m.systemctl(step, flags, verb, name)
}

func (m *systemd) planUnmasking(u unit, plan *modules.Plan) error {
	if u.foreignMask != "" {
		return fmt.Errorf("%s is masked by %s, which systemctl cannot remove in the scope %s", m.Name, u.foreignMask, m.Scope)
	}
	if u.lastingMask || u.setting == "masked" {
		plan.Steps = append(plan.Steps, m.bootStep(u.name, u.setting, "unmasked", "unmask"))
	}
	if u.runtimeMask || u.setting == "masked-runtime" {
		plan.Steps = append(plan.Steps, m.bootStep(u.name, "masked-runtime", "unmasked", "unmask", "--runtime"))
	}
	return nil
}

func (m *systemd) planEnabled(u unit, plan *modules.Plan) error {
	warn := func(text string) { plan.Result.Warnings = append(plan.Result.Warnings, m.Name+" "+text) }
	switch {
	case m.Enabled == nil:
	case *m.Enabled && u.needsEnabling:
		plan.Steps = append(plan.Steps, m.bootStep(u.name, u.setting, "enabled", "enable"))
	case *m.Enabled && (u.setting == "linked" || u.setting == "linked-runtime"):
		warn("cannot be enabled, since its file has no [Install] section")
	case *m.Enabled:
	case u.globalLink != "":
		return fmt.Errorf("%s is enabled for all users by %s: disable it with scope: global, or mask it for this user", m.Name, u.globalLink)
	case u.needsDisabling || u.runtimeLink && !isMask(u.setting):
		if u.runtimeLink {
			plan.Steps = append(plan.Steps, m.bootStep(u.name, "enabled-runtime", "disabled", "disable", "--runtime"))
		}
		if u.needsDisabling {
			plan.Steps = append(plan.Steps, m.bootStep(u.name, u.setting, "disabled", "disable"))
		}
	case u.setting == "static" || u.setting == "generated" || u.setting == "enabled-runtime":
		warn("is " + u.setting + ", so it cannot be disabled. To keep it from starting, use masked: true")
	}
	return nil
}
