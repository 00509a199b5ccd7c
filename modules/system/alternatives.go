package system

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/output/event"
	"goplay/internal/python/shellwords"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/failure"
	"goplay/modules/internal/hostfile"
)

var alternativesDefinition = modules.Definition{
	Name:         "community.general.alternatives",
	Summary:      "Registers and selects a program with update-alternatives.",
	ObservesHost: true,
	New:          func() modules.Module { return new(alternatives) },
}

type alternatives struct {
	Name      string     `arg:"name,required" doc:"The generic name, such as editor."`
	Path      string     `arg:"path,path" doc:"The real program."`
	Family    string     `arg:"family" doc:"A family of alternatives. Red Hat's tool only."`
	Link      string     `arg:"link,path" doc:"The link that users call. Needed for a new name, and always by Red Hat's tool."`
	Priority  *int       `arg:"priority" doc:"Its rank in automatic mode; 50 for a new one if not given."`
	State     string     `arg:"state" default:"selected" choices:"present,selected,auto,absent" doc:"present registers it, selected also chooses it, and auto lets priorities choose."`
	Followers []follower `arg:"subcommands" alias:"slaves" doc:"Links that change along with this one."`
}

type follower struct {
	Name string `arg:"name,required" doc:"Its generic name."`
	Path string `arg:"path,required,path" doc:"The real file."`
	Link string `arg:"link,required,path" doc:"The link to it."`
}

func (m *alternatives) Validate() error {
	if m.Path == "" && m.Family == "" {
		return errors.New("one of the following is required: path, family")
	}
	return errors.Join(refuseOption("name", m.Name), refuseOption("path", m.Path), refuseOption("family", m.Family))
}

func (m *alternatives) Plan(ctx context.Context, task *modules.Task) (plan modules.Plan, err error) {
	const script = `[ -e "$2" ] && echo exists=yes; echo "tool=$(command -v update-alternatives)"; update-alternatives --display "$1" 2>/dev/null`
	_, display, err := observe(ctx, task, nil, script, m.Name, m.Path)
	if err != nil {
		return plan, err
	}
	group := parseLinkGroup(display)
	old, registered := group.choices[m.Path]
	tool := cmp.Or(assigned(display, "tool"), "update-alternatives")
	var messages []string
	add := func(message, name string, observed, wanted change.State, args ...string) {
		messages = append(messages, message)
		plan.Steps = append(plan.Steps, modules.Step{
			Subject: change.Subject{Kind: change.Setting, Name: "alternative " + name}, Observed: observed, Wanted: wanted,
			Actions: change.Run(append([]string{tool}, args...)...), Report: reportAlternatives, NoDiff: true,
		})
	}
	entry, mode := m.Path+" for "+m.Name, map[bool]string{true: "manual", false: "auto"}[group.manual]
	found, selection := change.State{change.Presence: change.Absent}, change.State{"mode": mode, "selected": group.current}
	if registered {
		found = registration(group.link, old.priority, old.followers)
	}
	link, priority := cmp.Or(m.Link, group.link), 50
	if m.Priority != nil {
		priority = *m.Priority
	} else if registered {
		priority = old.priority
	}
	installs := m.State != "absent" && m.Path != "" && (!registered || priority != old.priority || m.followersDiffer(group, old))
	if installs {
		if exists, err := plannedExistence(ctx, m.Path, assigned(display, "exists") != ""); err != nil {
			return plan, err
		} else if !exists {
			return plan, hostfile.Failf("Specified path %s does not exist", m.Path)
		} else if link == "" {
			return plan, hostfile.Failf("Needed to install the alternative, but unable to do so as we are missing the link")
		}
		followers := map[string]string{}
		for _, f := range m.Followers {
			followers[f.Name] = f.Path
		}
		add(fmt.Sprintf("Install alternative '%s' for '%s'.", m.Path, m.Name), entry, found, registration(link, priority, followers), m.installArgs(link, priority)...)
	}
	selected := m.Path != "" && group.current == m.Path || m.Family != "" && group.choices[group.current].family == m.Family
	// In automatic mode, a lower priority may hand the link to another program.
	loses := installs && !group.manual && group.hasRivalOf(m.Path, priority) && priority < old.priority
	switch target := cmp.Or(m.Path, m.Family); {
	case m.State == "selected" && (!selected || loses):
		add(fmt.Sprintf("Set alternative '%s' for '%s'.", target, m.Name), m.Name, selection,
			change.State{"mode": "manual", "selected": target}, "--set", m.Name, target)
	case m.State == "auto" && group.manual:
		add(fmt.Sprintf("Set alternative to auto for '%s'.", m.Name), m.Name, selection, change.State{"mode": "auto"}, "--auto", m.Name)
	case m.State == "absent" && registered:
		add(fmt.Sprintf("Remove alternative '%s' from '%s'.", m.Path, m.Name), entry, found,
			change.State{change.Presence: change.Absent}, "--remove", m.Name, m.Path)
	}
	before, after := value.NewMap(), value.NewMap()
	if task.Diff {
		before, after = m.sides(group, len(plan.Steps) > 0, installs, link, priority)
	}
	if len(plan.Steps) > 0 {
		if plan.Steps[0].Diffs = []event.Diff{{Before: before, After: after}}; m.State != "absent" && link != "" {
			plan.Steps = append(plan.Steps, hostfile.ByCommand(link, "link"))
		}
	}
	plan.Result.Set("msg", strings.Join(messages, " "), "diff", value.NewMap("before", before, "after", after))
	plan.Result.Warnings = m.warnings(group, installs)
	return failure.Bare(settled(plan, "%s is %s for %s", cmp.Or(m.Path, m.Family), m.State, m.Name), nil)
}

func (m *alternatives) warnings(group linkGroup, installs bool) []string {
	switch {
	case m.Path == "" && (m.State == "present" || m.State == "absent"):
		return []string{"Nothing is done for state " + m.State + " without a path"}
	case m.State != "absent" && !installs && m.Link != "" && group.link != "" && m.Link != group.link:
		return []string{fmt.Sprintf("Ignoring the link %s, since %s is registered with the link %s", m.Link, m.Name, group.link)}
	}
	return nil
}

// registration describes a registered program. followers maps each follower's name to its target.
func registration(link string, priority int, followers map[string]string) change.State {
	state := change.State{change.Presence: change.Present, "link": link, "priority": strconv.Itoa(priority)}
	for name, path := range followers {
		state["subcommand "+name] = path
	}
	return state
}

func reportAlternatives(_ context.Context, done change.Done, result *modules.Result) error {
	out := done.Last()
	if out.Code == 0 {
		return done.Err
	}
	out.Report(result)
	result.Set("cmd", shellwords.Join(out.Argv))
	out.Stderr = strings.TrimSpace(out.Stderr)
	return out.Complaint()
}

// sides returns the two sides of the diff. As in Ansible, the second has only what the task sets.
func (m *alternatives) sides(group linkGroup, changes, installs bool, link string, priority int) (before, after *value.Map) {
	before, after = value.NewMap(), value.NewMap()
	old, registered := group.choices[m.Path]
	var followers []follower
	for _, name := range slices.Sorted(maps.Keys(old.followers)) {
		followers = append(followers, follower{name, old.followers[name], group.followerLinks[name]})
	}
	if registered {
		before = withFollowers(value.NewMap("state", "present", "path", m.Path, "priority", old.priority, "link", value.OrNull(group.link)), followers)
	} else if len(group.choices) > 0 {
		before.Set("state", "absent")
	}
	if installs {
		after = withFollowers(value.NewMap("path", m.Path, "family", value.OrNull(m.Family), "priority", priority, "link", link), m.Followers)
	}
	if changes {
		after.Set("state", strings.Replace(m.State, "auto", "present", 1))
	}
	return before, after
}

func withFollowers(side *value.Map, followers []follower) *value.Map {
	var list []any
	for _, f := range followers {
		list = append(list, value.NewMap("name", f.Name, "path", f.Path, "link", value.OrNull(f.Link)))
	}
	if list != nil {
		side.Set("subcommands", list)
	}
	return side
}

func (m *alternatives) followersDiffer(group linkGroup, old choice) bool {
	return m.Followers != nil && (len(m.Followers) != len(old.followers) || slices.ContainsFunc(m.Followers, func(f follower) bool {
		return old.followers[f.Name] != f.Path || cmp.Or(group.followerLinks[f.Name], f.Link) != f.Link
	}))
}

func (m *alternatives) installArgs(link string, priority int) []string {
	args := []string{"--install", link, m.Name, m.Path, strconv.Itoa(priority)}
	if m.Family != "" {
		args = append(args, "--family", m.Family)
	}
	for _, f := range m.Followers {
		args = append(args, "--slave", f.Link, f.Name, f.Path)
	}
	return args
}
