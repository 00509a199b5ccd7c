package selinux

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/lazy"
	"goplay/modules"
	"goplay/modules/internal/failure"
	"goplay/modules/internal/hostfile"
)

type boolean struct {
	Name       string `arg:"name,required" doc:"The boolean."`
	State      bool   `arg:"state,required" doc:"Whether it is on."`
	Persistent bool   `arg:"persistent" doc:"Also keep the value in the policy, so that it outlasts a reboot."`
	policyOptions
}

// The properties of a boolean, which are "on" or "off".
const valueNow, valueAtBoot = "now", "at boot"

var onOrOff = map[string]string{"0": "off", "1": "on", "false": "off", "true": "on"}

func (m *boolean) Validate() error {
	if !identifier().MatchString(m.Name) {
		return fmt.Errorf("%q cannot be the name of an SELinux boolean", m.Name)
	}
	return nil
}

func (m *boolean) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	s, err := m.open(ctx, task, "boolean", m.Name)
	if err != nil {
		return modules.Plan{}, err
	}
	// The policy may have renamed the boolean.
	name, wanted := s.get("name"), onOrOff[strconv.FormatBool(m.State)]
	subject := setting("boolean " + name)
	earlier := planned(ctx, subject)
	now := cmp.Or(earlier[valueNow], onOrOff[s.get("now")])
	step := modules.Step{Subject: subject, Observed: change.State{}, Wanted: change.State{}, NoDiff: true}
	reason := subject.Name + " is " + wanted

	switch {
	case now != "" && now != wanted:
		step.Observed[valueNow], step.Wanted[valueNow] = now, wanted
	case now != "" || m.Persistent:
	case s.get("mode") == disabled && m.IgnoreState:
		reason = "SELinux is off, and the value is not to be persistent"
	default:
		step.Wanted[valueNow] = wanted
		err = unlessPlanned(ctx, hostfile.Failf("Failed to determine current state for boolean %s", name))
	}
	argv := []string{"setsebool"}
	if m.Persistent {
		atBoot := cmp.Or(earlier[valueAtBoot], localBoolean(s.findings["booleans.local"], name))
		// A boolean that has to be set anyway is set for good, which spares asking semanage for the policy's own value.
		if err = s.needStore(ctx); err == nil && atBoot == "" && len(step.Wanted) == 0 {
			atBoot, err = policyBoolean(ctx, s, name)
		}
		if atBoot != wanted {
			step.Observed[valueAtBoot], step.Wanted[valueAtBoot] = atBoot, wanted
			// The kernel gets the value directly. A reload would also load what other tasks have put off.
			argv = append(argv, "-P", "-N", "-V")
		}
	}
	var steps []modules.Step
	if err == nil && len(step.Wanted) > 0 {
		step.Actions = []change.Action{change.Command{Argv: append(argv, name, wanted), Finishes: true}}
		steps, err = append(steps, step), s.need(ctx, "setsebool")
	}
	return failure.Bare(plan(steps, reason, "name", m.Name, "persistent", m.Persistent, "state", m.State), err)
}

// localBoolean returns the value that the lines of booleans.local give a boolean, if any.
func localBoolean(lines []string, name string) (value string) {
	for _, line := range lines {
		if key, rest, _ := strings.Cut(line, "="); strings.TrimSpace(key) == name {
			value = onOrOff[strings.ToLower(strings.TrimSpace(rest))]
		}
	}
	return value
}

// policyBoolean returns the value that the compiled policy gives a boolean.
func policyBoolean(ctx context.Context, s *store, name string) (string, error) {
	listing, err := s.listing(ctx)
	value := listedBoolean(listing, name)
	if err == nil && value == "" {
		err = unlessPlanned(ctx, hostfile.Failf("SELinux boolean %s is not defined in persistent policy", name))
	}
	return value, err
}

// booleanRow matches a line of semanage's, which has a name, the value now, and the value at boot.
var booleanRow = lazy.Regexp(`(?m)^(\S+) +\(\w+ *, *(on|off)\)`)

func listedBoolean(listing, name string) string {
	for _, row := range booleanRow().FindAllStringSubmatch(listing, -1) {
		if row[1] == name {
			return row[2]
		}
	}
	return ""
}
