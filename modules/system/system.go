// Package system holds the modules that set up a host's operating system: its name, clock, locales, kernel, mounts and firewall.
package system

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/host/change"
	"goplay/internal/host/transport"
	"goplay/internal/python/shellwords"
	"goplay/modules"
)

// Definitions lists the family's modules.
var Definitions = []modules.Definition{
	alternativesDefinition,
	hostnameDefinition,
	localeGenDefinition,
	modprobeDefinition,
	mountDefinition,
	sysctlDefinition,
	timezoneDefinition,
	ufwDefinition,
}

// observe locks and reads files, which may be missing, and runs a script that only reads, all in one round trip.
// It returns the files and what the script printed.
func observe(ctx context.Context, task *modules.Task, paths []string, script string, args ...string) ([]transport.File, string, error) {
	if err := task.Lock(ctx, paths...); err != nil {
		return nil, "", err
	}
	account, err := task.Host.Account(ctx)
	if err != nil {
		return nil, "", err
	}
	// The probe has to find the same tools as the steps.
	search := cmp.Or(account.Env["PATH"], "/usr/bin:/bin") + ":/sbin:/usr/sbin:/usr/local/sbin"
	prelude := "export LC_ALL=C LANGUAGE=C PATH=" + shellwords.Quote(search) + "; set -- "
	queries := []transport.Query{{Path: "/", Probe: prelude + shellwords.Join(args) + "\n" + script}}
	// Asking timedatectl starts a service.
	queries[0].InTurn = script == timedatectlScript
	for _, path := range paths {
		queries = append(queries, transport.Query{Path: path, Follow: true, Content: true})
	}
	files, err := task.Host.Inspect(ctx, queries...)
	if err != nil {
		return nil, "", err
	}
	for _, file := range files[1:] {
		if file.Denied {
			return nil, "", fmt.Errorf("cannot read %s: permission denied", file.Path)
		}
		if file.IsDir() {
			return nil, "", fmt.Errorf("%s is a directory", file.Path)
		}
	}
	return files[1:], files[0].Probed, nil
}

// refuseOption keeps a name from a tool that would read it as an option.
func refuseOption(option, text string) error {
	if strings.HasPrefix(text, "-") {
		return fmt.Errorf("%s cannot start with a dash: %s", option, text)
	}
	return nil
}

// settingStep returns a step that runs a tool to change one property of a system setting.
func settingStep(name, property, found, wanted string, argv ...string) modules.Step {
	return modules.Step{
		Subject: change.Subject{Kind: change.Setting, Name: name}, NoDiff: true,
		Observed: change.State{property: found}, Wanted: change.State{property: wanted}, Actions: change.Run(argv...),
	}
}

func presence(exists bool) string {
	if exists {
		return change.Present
	}
	return change.Absent
}

// settled gives a plan without steps its reason.
func settled(plan modules.Plan, format string, args ...any) modules.Plan {
	if plan.Reason = ""; len(plan.Steps) == 0 {
		plan.Reason = fmt.Sprintf(format, args...)
	}
	return plan
}

func unsupported(format string, args ...any) error {
	return diag.Errorf(diag.Unsupported, diag.Pos{}, "goplay does not support "+format, args...)
}

func needLinux(ctx context.Context, task *modules.Task) error {
	account, err := task.Host.Account(ctx)
	if err == nil && account.System != "Linux" {
		return unsupported("%s on %s", modules.ShortName(task.Action), account.System)
	}
	return err
}

// assigned returns what the last KEY=value line of a settings file gives key, without quotes.
func assigned(text, key string) (setting string) {
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(line), key+"="); ok {
			setting = strings.Trim(rest, `"' `)
		}
	}
	return setting
}

// assign gives key a setting, as it is to be written, in a file of KEY=value lines.
func assign(text, key, setting string) string {
	var out strings.Builder
	found := false
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimSpace(line), key+"=") {
			line, found = key+"="+setting, true
		}
		out.WriteString(strings.TrimSuffix(line, "\n") + "\n")
	}
	if !found {
		out.WriteString(key + "=" + setting + "\n")
	}
	return out.String()
}
