package system

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/internal/host/transport"
	"goplay/internal/lazy"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var sysctlDefinition = modules.Definition{
	Name:         "ansible.posix.sysctl",
	Summary:      "Keeps a kernel setting in sysctl.conf, and loads it.",
	Notes:        "Loading needs Linux's sysctl. Tested on files and dry runs only, since the test machine shares its kernel.",
	ObservesHost: true,
	New:          func() modules.Module { return new(sysctl) },
}

type sysctl struct {
	Name         string  `arg:"name,required" alias:"key" doc:"The setting, such as vm.swappiness."`
	Value        *string `arg:"value" alias:"val" doc:"Its value. Booleans become 1 and 0."`
	State        string  `arg:"state" default:"present" choices:"present,absent" doc:"Whether the file has the setting."`
	File         string  `arg:"sysctl_file,path" default:"/etc/sysctl.conf" doc:"The file to keep it in."`
	Reload       bool    `arg:"reload" default:"true" doc:"Load the file when it changes, or when the kernel has another value."`
	Set          bool    `arg:"sysctl_set" doc:"Also give the value to the kernel directly."`
	IgnoreErrors bool    `arg:"ignoreerrors" doc:"Pass over settings that the kernel does not know."`

	// wanted is empty when the setting is to be absent.
	wanted string
}

func (m *sysctl) Validate() error {
	if m.Name = strings.TrimSpace(m.Name); m.Name == "" {
		return errors.New("name cannot be blank")
	}
	if m.State == "absent" {
		return nil
	}
	if m.Value == nil {
		return errors.New("state is present but all of the following are missing: value")
	}
	m.wanted = strings.TrimSpace(*m.Value)
	if on, isBool := value.ParseBool(m.wanted); isBool {
		m.wanted = map[bool]string{true: "1", false: "0"}[on]
	}
	switch {
	case m.wanted == "":
		return errors.New("value cannot be blank")
	case strings.ContainsAny(m.Name, "=\n") || strings.ContainsAny(m.Name[:1], "#;") || strings.Contains(m.wanted, "\n"):
		return fmt.Errorf("%q cannot be written as one setting", m.Name+"="+m.wanted)
	}
	return nil
}

func (m *sysctl) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	// In the file, a leading dash means that the setting may fail.
	key := strings.TrimPrefix(m.Name, "-")
	files, live, err := observe(ctx, task, []string{m.File}, sysctlScript, key)
	if err != nil {
		return modules.Plan{}, err
	}
	if live != "" {
		live = plannedSetting(ctx, "sysctl "+key, change.Value, live)
	}
	batch := hostfile.NewBatch(task)
	if edited, changed := setSysctl(string(files[0].Content), m.Name, m.wanted); changed {
		if err := batch.Update(ctx, files[0], []byte(edited), hostfile.Attrs{}, hostfile.Safeguards{}); err != nil {
			return modules.Plan{}, err
		}
	}
	plan := batch.Plan()
	stale := m.wanted != "" && (m.Set || m.Reload) && !sameSetting(live, m.wanted)
	if stale && live == unknownSetting && (m.IgnoreErrors || key != m.Name && !m.Set) {
		stale, plan.Result.Warnings = false, []string{"The kernel has no setting " + key + ", so it is only kept in " + m.File}
	}
	reloads := m.Reload && (stale || len(plan.Steps) > 0)
	if m.Set && stale {
		// The kernel comes first, so that a value which it rejects stays out of the file.
		plan.Steps = slices.Insert(plan.Steps, 0, m.step(key, live, "setting "+key+" failed", "-w", "--", key+"="+m.wanted))
	}
	if reloads {
		reload := m.step(key, live, "Failed to reload sysctl", "-p", hostfile.Operand(m.File))
		if !stale || m.Set {
			// The kernel has the value by now, or keeps the one that is removed from the file.
			reload.Wanted, reload.Reason = nil, m.File+" is to be loaded again"
		}
		plan.Steps = append(plan.Steps, reload)
	}
	if stale {
		plan.Finish = func(ctx context.Context, result *modules.Result) error {
			return m.confirm(ctx, task.Host, key, live, result)
		}
	}
	return settled(plan, "%s is as wanted in %s", m.Name, m.File), nil
}

//go:embed sysctl.sh
var sysctlScript string

// unknownSetting is what the script prints for a setting that the kernel lacks.
const unknownSetting = "(unknown)"

// sameSetting compares what the kernel prints with what it would be given. It reads numbers in any base,
// and has a line for each setting that a pattern matches.
func sameSetting(live, wanted string) bool {
	number := func(text string) (int64, bool) {
		n, err := strconv.ParseInt(text, 0, 64)
		return n, err == nil
	}
	sameField := func(have, want string) bool {
		a, isNumber := number(have)
		b, isNumberToo := number(want)
		return have == want || isNumber && isNumberToo && a == b
	}
	for line := range strings.Lines(live) {
		if !slices.EqualFunc(strings.Fields(line), strings.Fields(wanted), sameField) {
			return false
		}
	}
	return live != ""
}

// confirm counts loading as a change only if the kernel's value moved. sysctl also succeeds where it may not write.
func (m *sysctl) confirm(ctx context.Context, host transport.Host, key, before string, result *modules.Result) error {
	out, err := hostcmd.AskScript(ctx, host, sysctlScript, key)
	// A setting that cannot be read, such as vm.drop_caches, acts each time.
	if out.Stdout != before || before == "" {
		result.Changed = true
	} else if err == nil {
		result.Warnings = append(result.Warnings, fmt.Sprintf("The kernel still has %s=%s, though it was given %s", key, strings.TrimSpace(before), m.wanted))
	}
	return err
}

// rejectedSetting matches the failures after which sysctl still exits with zero.
var rejectedSetting = lazy.Regexp(`(?m)^sysctl: setting key "[^"]+": (Invalid argument|Read-only file system)$`)

func (m *sysctl) step(key, live, failure string, args ...string) modules.Step {
	argv := []string{"sysctl"}
	if m.IgnoreErrors {
		argv = append(argv, "-e")
	}
	step := settingStep("sysctl "+key, change.Value, strings.TrimSpace(live), m.wanted, append(argv, args...)...)
	step.Effect = modules.MayChange
	step.Report = func(_ context.Context, done change.Done, _ *modules.Result) error {
		if out := done.Last(); out.Code != 0 || rejectedSetting().MatchString(out.Stderr) {
			return hostfile.Failf("%s: %s", failure, out.Stdout+out.Stderr)
		}
		return done.Err
	}
	return step
}

// setSysctl gives name the wanted value in a sysctl.conf, or removes it if wanted is empty. As in Ansible, an edit
// rewrites every setting as key=value, and keeps only the first of each key.
func setSysctl(text, name, wanted string) (edited string, changed bool) {
	var out strings.Builder
	seen, current := map[string]bool{}, ""
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		key, setting, ok := strings.Cut(line, "=")
		if !ok || line[0] == '#' || line[0] == ';' {
			out.WriteString(line + "\n")
			continue
		}
		key, setting = strings.TrimSpace(key), strings.TrimSpace(setting)
		if key == name {
			current, setting = setting, wanted
		}
		if !seen[key] && (key != name || wanted != "") {
			out.WriteString(key + "=" + setting + "\n")
		}
		seen[key] = true
	}
	if !seen[name] && wanted != "" {
		out.WriteString(name + "=" + wanted + "\n")
	}
	return out.String(), current != wanted || wanted == "" && seen[name]
}
