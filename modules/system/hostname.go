package system

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"goplay/internal/host/hostcmd"
	"goplay/internal/host/transport"
	"goplay/internal/lazy"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/failure"
	"goplay/modules/internal/hostfile"
)

var hostnameDefinition = modules.Definition{
	Name:         "ansible.builtin.hostname",
	Summary:      "Sets the host's name, and the facts that follow from it.",
	Notes:        "Linux only. Without systemd, the name takes effect at the next boot, except on Alpine. `/etc/hosts` is left alone.",
	ObservesHost: true,
	New:          func() modules.Module { return new(hostname) },
}

type hostname struct {
	Name string `arg:"name,required" doc:"The new name."`
	Use  string `arg:"use" choices:"alpine,debian,freebsd,generic,macos,macosx,darwin,openbsd,openrc,redhat,sles,solaris,systemd" doc:"Whose way of keeping the name to follow. Found out if not given."`
}

// hostnameFiles says where each system without hostnamectl keeps its name.
var hostnameFiles = map[string]struct{ path, key, quote string }{
	"file":   {path: "/etc/hostname"},
	"alpine": {path: "/etc/hostname"},
	"sles":   {path: "/etc/HOSTNAME"},
	"redhat": {path: "/etc/sysconfig/network", key: "HOSTNAME"},
	"openrc": {path: "/etc/conf.d/hostname", key: "hostname", quote: `"`},
}

var (
	//go:embed host_names.sh
	namesScript string
	//go:embed hostname.sh
	hostnameScript string
)

func (m *hostname) Validate() error {
	const longest = 64
	if plainHostname(m.Name) == "" || len(m.Name) > longest || strings.ContainsAny(m.Name, "\r\n\"$`\\") {
		return fmt.Errorf("%q cannot be a host name, which has 1 to %d plain characters", m.Name, longest)
	}
	return refuseOption("name", m.Name)
}

func (m *hostname) Plan(ctx context.Context, task *modules.Task) (plan modules.Plan, err error) {
	if err := needLinux(ctx, task); err != nil {
		return plan, err
	}
	file, found, err := observeHostname(ctx, task)
	if err != nil {
		return plan, err
	}
	var before string
	if way := cmp.Or(m.Use, assigned(found, "way"), "file"); way == "systemd" || way == "debian" {
		before = m.planSystemd(&plan, found, firstSetting(file))
	} else if plan.Steps, before, err = m.planFile(ctx, task, way, assigned(found, "node"), file); err != nil {
		return plan, err
	}
	plan.Result.Set("name", m.Name)
	plan.Result.Facts = m.facts(found)
	if len(plan.Steps) == 0 {
		return settled(plan, "the host is called %s", m.Name), nil
	}
	was, is := "hostname = "+before+"\n", "hostname = "+m.Name+"\n"
	plan.Steps[0].Diffs = []event.Diff{{Before: was, After: is}}
	plan.Result.Set("diff", value.NewMap("after", is, "before", was))
	plan.Finish = func(ctx context.Context, result *modules.Result) error {
		out, err := hostcmd.AskScript(ctx, task.Host, namesScript)
		result.Facts = m.facts(out.Stdout)
		return err
	}
	return failure.Bare(plan, nil)
}

func (m *hostname) planSystemd(plan *modules.Plan, found, permanent string) (before string) {
	wanted, plain := m.Name, plainHostname(m.Name)
	if plain != m.Name && permanent != m.Name {
		plan.Result.Warnings = []string{fmt.Sprintf("systemd keeps %q only as the pretty name, and calls the host %q", m.Name, plain)}
		// Older versions allow more characters, so the plain name counts only once hostnamectl has made it of this one.
		if assigned(found, "PRETTY_HOSTNAME") == m.Name {
			wanted = plain
		}
	}
	set := func(kind, have, name string, flags ...string) {
		if have != wanted {
			argv := slices.Concat([]string{"hostnamectl"}, flags, []string{"set-hostname", name})
			plan.Steps, before = append(plan.Steps, settingStep("hostname", kind, have, name, argv...)), have
		}
	}
	set("permanent", permanent, m.Name, "--pretty", "--static")
	if permanent != wanted {
		plan.Steps = append(plan.Steps, hostfile.ByCommand("/etc/hostname", "file"))
	}
	set("current", assigned(found, "node"), plain, "--transient")
	return before
}

// plainHostname returns what hostnamectl leaves of a name: labels of letters and digits, with dashes inside them.
func plainHostname(name string) string {
	var labels []string
	for label := range strings.SplitSeq(notInHostname().ReplaceAllString(name, ""), ".") {
		if label = strings.Trim(label, "-"); label != "" {
			labels = append(labels, label)
		}
	}
	return strings.Join(labels, ".")
}

var notInHostname = lazy.Regexp(`[^a-zA-Z0-9.-]`)

func (m *hostname) planFile(ctx context.Context, task *modules.Task, way, current string, file transport.File) (steps []modules.Step, before string, err error) {
	place, known := hostnameFiles[way]
	if !known {
		return nil, "", unsupported("use=%s of hostname", way)
	}
	if place.path != file.Path {
		if file, err = hostfile.Read(ctx, task, place.path); err != nil {
			return nil, "", err
		}
	}
	before, content := firstSetting(file), m.Name+"\n"
	if text := string(file.Content); place.key != "" {
		before, content = assigned(text, place.key), assign(text, place.key, place.quote+m.Name+place.quote)
	}
	if before == m.Name {
		return nil, before, nil
	}
	batch := hostfile.NewBatch(task)
	// Containers have the file bind-mounted, where it cannot be replaced.
	_, err = batch.Store(ctx, file, []byte(content), hostfile.Attrs{UnsafeWrites: true}, hostfile.Safeguards{})
	if steps = batch.Steps(); way == "alpine" {
		steps = append(steps, settingStep("hostname", "current", current, m.Name, "hostname", "-F", place.path))
	}
	return steps, before, err
}

// firstSetting returns a file's first line that is not a comment.
func firstSetting(file transport.File) string {
	for line := range strings.Lines(string(file.Content)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			return line
		}
	}
	return ""
}

func (m *hostname) facts(found string) *value.Map {
	fqdn := assigned(found, "node")
	if words := strings.Fields(assigned(found, "names")); len(words) > 1 {
		names := words[1:]
		fqdn = names[max(0, slices.IndexFunc(names, func(name string) bool { return strings.Contains(name, ".") }))]
	}
	short, _, _ := strings.Cut(m.Name, ".")
	_, domain, _ := strings.Cut(fqdn, ".")
	return value.NewMap("ansible_hostname", short, "ansible_nodename", m.Name, "ansible_fqdn", fqdn, "ansible_domain", domain)
}
