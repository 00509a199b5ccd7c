package system

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/failure"
	"goplay/modules/internal/hostfile"
)

var timezoneDefinition = modules.Definition{
	Name:         "community.general.timezone",
	Summary:      "Sets the host's time zone.",
	Notes:        "Linux only. `hwclock` needs timedatectl, and is tested in check mode only.",
	ObservesHost: true,
	New:          func() modules.Module { return new(timezone) },
}

type timezone struct {
	Name    string `arg:"name" doc:"The zone, such as Europe/Oslo."`
	HWClock string `arg:"hwclock" alias:"rtc" choices:"local,UTC" doc:"Which time the hardware clock keeps."`
}

const zoneFolder = "/usr/share/zoneinfo/"

//go:embed timezone.sh
var timezoneScript string

const timedatectlScript = `timedatectl status 2>/dev/null | sed -n 's/^ *Time \{0,1\}zone: \([^ ]*\).*/zone=\1/p; s/^ *RTC in local TZ: /localrtc=/p'`

func (m *timezone) Validate() error {
	if m.Name == "" && m.HWClock == "" {
		return errors.New("one of the following is required: hwclock, name")
	}
	return refuseOption("name", m.Name)
}

func (m *timezone) Plan(ctx context.Context, task *modules.Task) (plan modules.Plan, err error) {
	if err := needLinux(ctx, task); err != nil {
		return plan, err
	}
	files, found, err := observe(ctx, task, []string{"/etc/timezone", "/etc/sysconfig/clock"}, timezoneScript, zoneFolder+m.Name)
	if err != nil {
		return plan, err
	}
	available := assigned(found, "available") != ""
	// On a host without zone files, UTC may have another name afterwards.
	if view := picture.From(ctx); view != nil && !available && !strings.Contains(m.Name, "UTC") && view.Brings(zoneFolder+m.Name) {
		available = true
		view.Certain()
	}
	if m.Name != "" && (!available || strings.Contains(m.Name, "..")) {
		return plan, fmt.Errorf("given timezone %q is not available", m.Name)
	}
	if assigned(found, "tool") != "" && (picture.From(ctx) != nil || !m.isSetInFiles(files[0], files[1], found)) {
		_, status, err := observe(ctx, task, nil, timedatectlScript)
		if found += "\n" + status; err != nil {
			return plan, err
		}
	}
	before, after := value.NewMap(), value.NewMap()
	compare := func(option, current, wanted string) bool {
		if wanted != "" {
			before.Set(option, current)
			after.Set(option, wanted)
		}
		return wanted != "" && current != wanted
	}
	var executed []string
	set := func(property, current, wanted string, args ...string) {
		argv := append([]string{assigned(found, "tool")}, args...)
		step := settingStep("timezone", property, current, wanted, argv...)
		plan.Steps, executed = append(plan.Steps, step), append(executed, "executed `"+strings.Join(argv, " ")+"`")
		plan.Finish = func(_ context.Context, result *modules.Result) error {
			result.Set("msg", strings.Join(executed, "\n"))
			return nil
		}
	}
	zone := assigned(found, "zone")
	switch {
	case zone != "":
		zone = plannedSetting(ctx, "timezone", "name", zone)
		if compare("name", zone, m.Name) {
			set("name", zone, m.Name, "set-timezone", m.Name)
			link := hostfile.ByCommand("/etc/localtime", "link")
			link.Wanted[change.Target] = zoneFolder + m.Name
			plan.Steps = append(plan.Steps, link)
		}
		clock := map[string]string{"yes": "local", "no": "UTC"}[assigned(found, "localrtc")]
		clock = plannedSetting(ctx, "timezone", "hwclock", clock)
		if compare("hwclock", clock, m.HWClock) {
			set("hwclock", clock, m.HWClock, "set-local-rtc", fmt.Sprint(m.HWClock == "local"))
		}
	case m.HWClock != "":
		return plan, unsupported("the option hwclock of timezone on a host without timedatectl")
	default:
		if plan.Steps, zone, err = m.planFiles(ctx, task, files[0], files[1], found); err != nil {
			return plan, err
		}
		compare("name", zone, m.Name)
	}
	if plan.Result.Set("diff", value.NewMap("before", before, "after", after)); len(plan.Steps) > 0 {
		plan.Steps[0].Diffs = []event.Diff{{Before: before, After: after}}
	}
	return failure.Bare(settled(plan, "the zone is %s", zone), nil)
}

// isSetInFiles reports whether there is nothing to do, with or without systemd. timedatectl would read the same link, but has
// to start a service for that, which takes a tenth of a second.
func (m *timezone) isSetInFiles(file, sysconfig transport.File, found string) bool {
	_, zone, _ := m.namingFile(file, sysconfig, found)
	return m.HWClock == "" && zone == m.Name && assigned(found, "same") != "" &&
		strings.TrimPrefix(assigned(found, "link"), "..") == zoneFolder+m.Name && path.Clean(m.Name) == m.Name
}

// namingFile returns the file that names the zone where systemd does not run, that name, and the content that the task wants.
func (m *timezone) namingFile(file, sysconfig transport.File, found string) (_ transport.File, zone, content string) {
	if assigned(found, "debian") != "" || assigned(found, "sysconfig") == "" {
		return file, firstSetting(file), m.Name + "\n"
	}
	text, key := string(sysconfig.Content), "ZONE"
	if assigned(text, "TIMEZONE") != "" {
		key = "TIMEZONE"
	}
	return sysconfig, assigned(text, key), assign(text, key, `"`+m.Name+`"`)
}

// planFiles sets the zone where systemd does not run: in /etc/localtime, and in the file that names it.
func (m *timezone) planFiles(ctx context.Context, task *modules.Task, file, sysconfig transport.File, found string) ([]modules.Step, string, error) {
	debian := assigned(found, "debian") != ""
	file, zone, content := m.namingFile(file, sysconfig, found)
	batch := hostfile.NewBatch(task)
	if zone != m.Name {
		if _, err := batch.Store(ctx, file, []byte(content), hostfile.Attrs{}, hostfile.Safeguards{}); err != nil {
			return nil, "", err
		}
	}
	if batch.Len() > 0 || assigned(found, "same") == "" {
		link, err := hostfile.Inspect(ctx, task.Host, transport.Query{Path: "/etc/localtime"})
		if err != nil {
			return nil, "", err
		}
		batch.Add(link, "", transport.Link{Path: link.Path, Target: zoneFolder + m.Name})
		if zone == m.Name {
			_, zone, _ = strings.Cut(link.LinkTarget, "zoneinfo/")
		}
	}
	steps := batch.Steps()
	if debian && len(steps) > 0 {
		steps = append(steps, settingStep("debconf", "zone", zone, m.Name, "dpkg-reconfigure", "--frontend", "noninteractive", "tzdata"))
	}
	return steps, zone, nil
}
