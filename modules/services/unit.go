package services

import (
	"cmp"
	_ "embed"
	"slices"
	"strings"

	"goplay/internal/value"
	"goplay/modules/internal/hostcmd"
)

//go:embed unit.sh
var unitScript string

// unit is what systemd knows of a name.
type unit struct {
	properties *value.Map
	// setting is what is-enabled printed.
	setting        string
	enabled, known bool
	hasInitScript  bool
	// offline is set in a chroot, where systemctl edits links but ignores the rest.
	offline   bool
	complaint string
}

func readUnit(out hostcmd.Output, systemScope bool) unit {
	fields, shown := readReport(out.Stdout)
	u := unit{
		properties: parseProperties(shown), setting: fields["setting"], hasInitScript: fields["script"] != "",
		offline: strings.Contains(out.Stderr, "ignoring"), complaint: strings.TrimSpace(out.Stderr),
	}
	u.known = cmp.Or(u.property("LoadState"), u.setting, "not-found") != "not-found"
	if fields["code"] == "0" {
		// These succeed, though the unit itself is not linked to start at boot.
		u.enabled = !slices.Contains([]string{"enabled-runtime", "indirect", "alias"}, u.setting)
	} else {
		u.enabled = systemScope && fields["linked"] != "" && u.setting != "disabled" && u.setting != "masked"
	}
	return u
}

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
