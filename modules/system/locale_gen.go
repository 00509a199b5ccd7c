package system

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/internal/host/transport"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var localeGenDefinition = modules.Definition{
	Name:         "community.general.locale_gen",
	Summary:      "Generates or removes locales through /etc/locale.gen.",
	ObservesHost: true,
	New:          func() modules.Module { return new(localeGen) },
}

type localeGen struct {
	Names []string `arg:"name,required" doc:"Locales with their encodings, such as en_GB.UTF-8."`
	State string   `arg:"state" default:"present" choices:"absent,present" doc:"Whether they are generated."`
}

var localeFiles = []string{"/etc/locale.gen", "/usr/share/i18n/SUPPORTED", "/usr/local/share/i18n/SUPPORTED"}

// localeScript lists the locales that exist and, after a zero byte, those that are built in or come whole from a package.
const localeScript = `locale -a; printf '\0C POSIX\n'; ls /usr/lib/locale 2>/dev/null`

func (m *localeGen) Plan(ctx context.Context, task *modules.Task) (plan modules.Plan, err error) {
	files, found, err := observe(ctx, task, localeFiles, localeScript)
	if err != nil {
		return plan, err
	}
	if !files[0].Exists {
		return plan, errors.New(`/etc/locale.gen is missing. Is the package "locales" installed?`)
	}
	text, present := string(files[0].Content), m.State == "present"
	listed, fixed, _ := strings.Cut(found, "\x00")
	var wrong, unknown, warnings []string
	for _, name := range m.Names {
		generated := plannedSetting(ctx, "locale "+name, change.Presence, presence(listsLocale(listed, name))) == change.Present
		entry := findLocale(string(files[1].Content)+"\n"+string(files[2].Content)+"\n"+text, name)
		switch {
		case entry == "" && !generated:
			unknown = append(unknown, name)
		case !present && generated && listsLocale(fixed, name):
			warnings = append(warnings, "The locale "+name+" stays, since it is not one that locale-gen made")
			continue
		case generated != present:
			wrong = append(wrong, name)
		}
		if entry != "" {
			text = switchLocale(text, entry, present)
		}
	}
	fields := []any{"name", value.List(m.Names), "ubuntu_mode", false, "mechanism", "glibc"}
	if unknown != nil {
		plan.Result.Set(append(fields, "output", value.NewMap(fields...), "vars", value.NewMap(fields...))...)
		return plan, hostfile.Failf("The following locales you have entered are not available on your system: %s", strings.Join(unknown, ", "))
	}
	batch := hostfile.NewBatch(task)
	if wrong != nil {
		err = batch.Update(ctx, files[0], []byte(text), hostfile.Attrs{}, hostfile.Safeguards{})
	}
	if plan = batch.Plan(fields...); task.Diff {
		plan.Result.Set("diff", value.NewMap())
	}
	if plan.Result.Warnings = warnings; wrong != nil {
		plan.Steps = append(plan.Steps, m.generate(task.Host, wrong)...)
	}
	return settled(plan, "the locales are %s", m.State), err
}

// generate returns a step for each locale. The first runs locale-gen for all of them.
func (m *localeGen) generate(host transport.Host, names []string) (steps []modules.Step) {
	for _, name := range names {
		steps = append(steps, modules.Step{
			Subject: change.Subject{Kind: change.Setting, Name: "locale " + name}, NoDiff: true,
			Observed: change.State{change.Presence: presence(m.State != "present")}, Wanted: change.State{change.Presence: m.State},
		})
	}
	steps[0].Actions = change.Run("locale-gen")
	steps[0].Report = func(ctx context.Context, done change.Done, _ *modules.Result) error {
		if done.Err != nil {
			return done.Err
		}
		// locale-gen succeeds even if it could not compile a locale.
		listed, err := hostcmd.Query(ctx, host, "locale", "-a")
		for _, name := range names {
			if err == nil && listsLocale(listed, name) != (m.State == "present") {
				err = fmt.Errorf("after locale-gen, the locale %s is still not %s: %s", name, m.State, strings.TrimSpace(done.Last().Stdout+done.Last().Stderr))
			}
		}
		return err
	}
	return steps
}

func listsLocale(list, name string) bool {
	return slices.ContainsFunc(strings.Fields(list), func(other string) bool { return sameLocale(name, other) })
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
