package services

import (
	"cmp"
	"context"
	_ "embed"
	"slices"
	"strings"

	"goplay/internal/host/hostcmd"
	"goplay/internal/host/transport"
	"goplay/internal/value"
)

//go:embed unit.sh
var unitScript string

//go:embed units.sh
var unitsScript string

// describeUnit returns what unit.sh prints of a unit. It spares the host a systemctl is-enabled if the unit's files say
// that it is enabled, and systemd agrees. Neither is enough alone: systemd's property is only as new as its last reload.
func (m *systemd) describeUnit(ctx context.Context, host transport.Host, boot string) (hostcmd.Output, error) {
	if boot == "any" {
		if out, err := m.askAboutUnit(ctx, host, "likely"); err != nil || !isWrongGuess(out.Stdout) {
			return out, err
		}
	}
	return m.askAboutUnit(ctx, host, boot)
}

func isWrongGuess(description string) bool {
	fields, shown := readReport(description)
	if fields["guessed"] == "" {
		return false
	}
	u := unit{properties: parseProperties(shown)}
	return u.property("Id") != fields["guessed"] || u.property("UnitFileState") != "enabled" || u.property("NeedDaemonReload") != "no"
}

func (m *systemd) askAboutUnit(ctx context.Context, host transport.Host, boot string) (hostcmd.Output, error) {
	wanted := boot + ":" + m.Name
	command := transport.Command{
		Argv: transport.Script("describe() {\n"+unitScript+"}\n"+unitsScript, m.Scope, wanted), Env: m.env,
		// A user's manager may be started by the question.
		ReadOnly: true, Passive: m.Scope == "system", Pools: true, Operands: 1,
	}
	out, err := hostcmd.Do(ctx, host, command)
	own, ok := pickUnit(out, wanted)
	if err == nil && out.Code == 0 && !ok {
		command.Passive = false
		out, err = hostcmd.Do(ctx, host, command)
		own, _ = pickUnit(out, wanted)
	}
	out.Stdout = own
	return out, err
}

// pickUnit finds one unit in the output of units.sh. It fails if it cannot tell that unit's part from the others'.
func pickUnit(out hostcmd.Output, wanted string) (description string, ok bool) {
	parts := strings.Split(out.Stdout, "\x00")
	units, shown := len(parts)/2, strings.Split(parts[len(parts)-1], "\n\n")
	if len(shown) != units || units > 1 && out.Stderr != "" {
		return "", false
	}
	for i := range units {
		if parts[2*i] != wanted {
			continue
		}
		if _, own := readReport(parts[2*i+1]); strings.TrimSpace(own) != "" {
			return parts[2*i+1], true
		}
		return parts[2*i+1] + shown[i], true
	}
	return "", false
}

// unit is what systemd knows of a name.
type unit struct {
	// name is the unit's own name if the task gave an alias, which systemctl will not enable or disable.
	name       string
	properties *value.Map
	// setting is what is-enabled printed.
	setting string
	known   bool
	// needsEnabling and needsDisabling say whether that command would make or remove a link.
	needsEnabling, needsDisabling bool
	lastingMask, runtimeMask      bool
	// runtimeLink says that the unit is enabled until the next boot.
	runtimeLink bool
	// foreignMask and globalLink name a link that systemctl cannot remove in the task's scope.
	foreignMask, globalLink string
	hasInitScript           bool
	// offline is set in a chroot, where systemctl edits links but ignores the rest.
	offline   bool
	complaint string
}

func readUnit(out hostcmd.Output, systemScope bool) unit {
	fields, shown := readReport(out.Stdout)
	u := unit{
		name: fields["name"], properties: parseProperties(shown), setting: fields["setting"], hasInitScript: fields["script"] != "",
		lastingMask: fields["lasting_mask"] != "", runtimeMask: fields["runtime_mask"] != "",
		runtimeLink: fields["runtime_link"] != "", foreignMask: fields["foreign_mask"], globalLink: fields["global_link"],
		offline: strings.Contains(out.Stderr, "ignoring"), complaint: strings.TrimSpace(out.Stderr),
	}
	u.known = cmp.Or(u.property("LoadState"), u.setting, "not-found") != "not-found"
	// The partners are the settings of the units that this one names with Also=.
	makesLinks, partners := fields["makes_links"] != "", strings.Fields(fields["partners"])
	switch u.setting {
	case "static", "generated":
	case "disabled", "masked", "masked-runtime":
		u.needsEnabling = true
	case "indirect", "enabled-runtime", "linked", "linked-runtime":
		u.needsEnabling = makesLinks || slices.ContainsFunc(partners, func(s string) bool { return s != "enabled" && !isMask(s) })
		u.needsDisabling = u.setting == "indirect" && (makesLinks || slices.Contains(partners, "enabled"))
	default:
		u.needsDisabling = fields["code"] == "0" || systemScope && fields["linked"] != ""
		u.needsEnabling = !u.needsDisabling
	}
	return u
}

func isMask(setting string) bool { return strings.HasPrefix(setting, "masked") }

func (u unit) property(name string) string {
	text, _ := u.properties.Value(name).(string)
	return text
}

// parseProperties reads the output of systemctl show, in which only a command in braces can span lines.
func parseProperties(shown string) *value.Map {
	properties := value.NewMap()
	lines := strings.Split(shown, "\n")
	for i := 0; i < len(lines); i++ {
		key, text, ok := strings.Cut(lines[i], "=")
		if !ok {
			continue
		}
		if strings.HasPrefix(key, "Exec") && strings.HasPrefix(strings.TrimSpace(text), "{") {
			first := i
			for i < len(lines)-1 && !strings.HasSuffix(strings.TrimSpace(lines[i]), "}") {
				i++
			}
			text = strings.Join(lines[first:i+1], "\n")[len(key)+1:]
		}
		properties.Set(key, strings.TrimSpace(text))
	}
	return properties
}
