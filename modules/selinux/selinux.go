// Package selinux holds the modules that set SELinux's mode, booleans, port types and file contexts. They read the kernel's
// files and the policy store, and leave every change of the policy to the host's tools.
package selinux

import (
	"context"

	"goplay/internal/host/change"
	"goplay/internal/host/picture"
	"goplay/internal/lazy"
	"goplay/modules"
)

// Definitions lists the family's modules.
var Definitions = []modules.Definition{
	{
		Name: "ansible.posix.selinux", Summary: "Sets the mode and policy of SELinux, now and at boot.",
		Notes:        "It never reboots. The result's reboot_required says whether a reboot is needed.",
		ObservesHost: true, New: func() modules.Module { return new(mode) },
	},
	{
		Name: "ansible.posix.seboolean", Summary: "Turns an SELinux boolean on or off.",
		ObservesHost: true, New: func() modules.Module { return new(boolean) },
	},
	{
		Name: "community.general.seport", Summary: "Gives network ports an SELinux type, or takes it away.",
		ObservesHost: true, New: func() modules.Module { return new(ports) },
	},
	{
		Name: "community.general.sefcontext", Summary: "Keeps a rule for the SELinux context of files.",
		Notes:        "It relabels no file. Run restorecon for that.",
		ObservesHost: true, New: func() modules.Module { return new(fileContext) },
	},
}

// identifier matches the name of a type or a boolean. Such a name is safe in a path, as an operand, and in semanage's input.
var identifier = lazy.Regexp(`^\w[\w.-]*$`)

func setting(name string) change.Subject {
	return change.Subject{Kind: change.Setting, Name: "SELinux " + name}
}

// planned returns the properties that earlier tasks of a plan give a subject. It is nil in any other run.
func planned(ctx context.Context, subject change.Subject) change.State {
	view := picture.From(ctx)
	if view == nil {
		return nil
	}
	state, _ := view.State(subject)
	return state
}

// unlessPlanned returns err, which says that the host lacks something, unless an earlier task of a plan may bring that.
// The task then depends on that one.
func unlessPlanned(ctx context.Context, err error) error {
	if err == nil || !picture.Records(ctx) {
		return err
	}
	view := picture.From(ctx)
	latest, _ := view.LatestAnywhere()
	if latest == nil {
		return err
	}
	view.Doubt(latest)
	return nil
}

// plan returns a plan with result fields, whose names and values alternate. The reason counts only if there are no steps.
func plan(steps []modules.Step, reason string, fields ...any) modules.Plan {
	p := modules.Plan{Steps: steps}
	if len(steps) == 0 {
		p.Reason = reason
	}
	p.Result.Set(fields...)
	return p
}

// orNull is for a result field that Ansible leaves null when it has no value.
func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}
