package system

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostcmd"
	"goplay/modules/internal/hostfile"
)

var localeGenDefinition = modules.Definition{
	Name:    "community.general.locale_gen",
	Summary: "Generates or removes locales through /etc/locale.gen.",
	New:     func() modules.Module { return new(localeGen) },
}

type localeGen struct {
	Names []string `arg:"name,required" doc:"Locales with their encodings, such as en_GB.UTF-8."`
	State string   `arg:"state" default:"present" choices:"absent,present" doc:"Whether they are generated."`
}

func (m *localeGen) Plan(ctx context.Context, task *modules.Task) (plan modules.Plan, err error) {
	files, listed, err := observe(ctx, task, []string{"/etc/locale.gen", "/usr/share/i18n/SUPPORTED"}, "locale -a")
	if err != nil {
		return plan, err
	}
	if !files[0].Exists {
		return plan, errors.New(`/etc/locale.gen is missing. Is the package "locales" installed?`)
	}
	text, present := string(files[0].Content), m.State == "present"
	var wrong, unknown []string
	for _, name := range m.Names {
		generated := slices.ContainsFunc(strings.Fields(listed), func(other string) bool { return sameLocale(name, other) })
		entry := findLocale(string(files[1].Content)+"\n"+text, name)
		if entry == "" && !generated {
			unknown = append(unknown, name)
		} else if generated != present {
			wrong = append(wrong, name)
		}
		if entry != "" {
			text = switchLocale(text, entry, present)
		}
	}
	if unknown != nil {
		return plan, hostfile.Failf("The following locales you have entered are not available on your system: %s", strings.Join(unknown, ", "))
	}
	batch := hostfile.NewBatch(task)
	if wrong != nil {
		err = batch.Update(ctx, files[0], []byte(text), hostfile.Attrs{}, hostfile.Safeguards{})
	}
	plan = batch.Plan("name", value.List(m.Names), "ubuntu_mode", false, "mechanism", "glibc")
	if wrong != nil {
		plan.Steps = append(plan.Steps, hostcmd.Step(task.Host, fmt.Sprintf("not %s: %s", m.State, strings.Join(wrong, ", ")), "locale-gen"))
	}
	return settled(plan, "the locales are %s", m.State), err
}

// sameLocale allows for glibc listing en_GB.UTF-8 as en_GB.utf8.
func sameLocale(a, b string) bool {
	normal := func(name string) string {
		language, encoding, _ := strings.Cut(name, ".")
		return language + "." + strings.ToLower(strings.ReplaceAll(encoding, "-", ""))
	}
	return normal(a) == normal(b)
}

// localeEntry returns the locale and charset that a line names, commented out or not.
func localeEntry(line string) []string {
	if words := strings.Fields(strings.TrimPrefix(strings.TrimSpace(line), "#")); len(words) == 2 {
		return words
	}
	return nil
}

func findLocale(text, name string) string {
	for line := range strings.Lines(text) {
		if words := localeEntry(line); words != nil && sameLocale(words[0], name) {
			return strings.Join(words, " ")
		}
	}
	return ""
}

// switchLocale comments an entry of locale.gen in or out.
func switchLocale(text, entry string, on bool) string {
	var out strings.Builder
	found := false
	for line := range strings.Lines(text) {
		if strings.Join(localeEntry(line), " ") == entry {
			if line, found = entry, true; !on {
				line = "# " + entry
			}
		}
		out.WriteString(strings.TrimSuffix(line, "\n") + "\n")
	}
	if on && !found {
		out.WriteString(entry + "\n")
	}
	return out.String()
}
