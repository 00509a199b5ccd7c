// Package facts describes a host as Ansible's setup does, from one snapshot that a shell script takes.
package facts

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/internal/python/pyglob"
	"goplay/internal/value"
	"goplay/modules"
)

// Definitions lists the family's modules.
var Definitions = []modules.Definition{
	{
		Name:      "ansible.builtin.setup",
		Traits:    event.GathersFacts,
		Summary:   "Gathers facts about the host.",
		Platform:  modules.AnyPlatform,
		Notes:     "facts.md lists the facts.",
		OnlyReads: true,
		New:       func() modules.Module { return new(setup) },
	},
	{
		Name:        "ansible.builtin.gather_facts",
		Traits:      event.GathersFacts,
		FactsModule: "ansible.legacy.setup",
		Summary:     "Gathers facts about the host, as setup does.",
		Platform:    modules.AnyPlatform,
		OnlyReads:   true,
		New:         func() modules.Module { return new(gatherFacts) },
	},
}

// usualFactPath is the default of fact_path.
const usualFactPath = "/etc/ansible/facts.d"

type setup struct {
	GatherSubset  []string `arg:"gather_subset" default:"all" doc:"Groups of facts to gather beside min, or with ! to leave out."`
	GatherTimeout int      `arg:"gather_timeout" default:"10" doc:"Seconds to wait for a network file system's size, and for LVM."`
	Filter        []string `arg:"filter" doc:"Shell patterns. Only the facts whose names match one are returned."`
	FactPath      string   `arg:"fact_path,path" default:"/etc/ansible/facts.d" doc:"Folder of the *.fact files that make ansible_local."`
}

type gatherFacts struct {
	setup
	Parallel  bool   `arg:"parallel" doc:"Needs no action, since there is one module to run."`
	NetworkOS string `arg:"network_os,unsupported"`
}

func (m *setup) Plan(ctx context.Context, task *modules.Task) (plan modules.Plan, err error) {
	if windows, err := transport.WindowsOf(ctx, task.Host); err != nil {
		return plan, err
	} else if windows != nil {
		return m.planWindows(ctx, task, windows)
	}
	chosen, err := chooseGroups(m.GatherSubset)
	if err != nil {
		return plan, err
	}
	r := request{factPath: m.FactPath, timeLimit: m.GatherTimeout, python: chosenPython(task)}
	for _, g := range chosen {
		r.groups = append(r.groups, g.name)
	}
	// Several tasks may gather for one host at once, so each works on a copy.
	kept := task.State.Shared("facts of "+task.HostName, func() any { return new(atomic.Pointer[memory]) }).(*atomic.Pointer[memory])
	last := *cmp.Or(kept.Load(), &memory{})
	s, err := takeSnapshot(ctx, task.Host, r, &last)
	if err != nil {
		return plan, err
	}
	kept.Store(&last)
	found := value.NewMap()
	for _, g := range chosen {
		g.collect(s, found)
	}
	plan.Result.Facts, plan.Result.Warnings = m.filtered(found), s.warnings
	if view := picture.From(ctx); view != nil {
		m.allowForPlan(ctx, view, plan.Result.Facts)
	}
	return plan, nil
}

// filtered returns the facts that the task asks for, under their full names.
func (m *setup) filtered(found *value.Map) *value.Map {
	add(found, "gather_subset", value.List(m.GatherSubset), "module_setup", true)
	facts := value.NewMap()
	for key, fact := range found.All() {
		if name := fullName(key.(string)); m.wants(name) {
			facts.Set(name, fact)
		}
	}
	return facts
}

// chosenPython returns the program that ansible_python_interpreter names, or "" if Python is to be looked for.
func chosenPython(task *modules.Task) string {
	// goplay does not need Python, so a value that cannot be worked out yet is no reason to fail.
	v, _, _ := task.Templates.Var("ansible_python_interpreter")
	program, _ := v.(string)
	if strings.HasPrefix(program, "auto") {
		return ""
	}
	return strings.TrimPrefix(program, "/usr/bin/env ")
}

func fullName(name string) string {
	bare := []string{"gather_subset", "module_setup", "discovered_interpreter_python"}
	if slices.Contains(bare, name) || strings.HasPrefix(name, "facter_") || strings.HasPrefix(name, "ohai_") {
		return name
	}
	return "ansible_" + strings.ReplaceAll(name, "-", "_")
}

// wants reports whether a fact matches the filter. A pattern may omit the ansible_ prefix.
func (m *setup) wants(name string) bool {
	return len(m.Filter) == 0 || slices.ContainsFunc(m.Filter, func(pattern string) bool {
		return pattern == "" || pyglob.Match(pattern, name) || pyglob.Match("ansible_"+pattern, name)
	})
}
