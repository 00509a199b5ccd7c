package firewall

import (
	"context"
	"slices"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/picture"
)

// doubtPlannedFirewalld makes a task depend on an earlier one that starts, stops or reloads firewalld, or changes its files.
func doubtPlannedFirewalld(ctx context.Context) {
	view := picture.From(ctx)
	if view == nil {
		return
	}
	unit, by := view.State(change.Subject{Kind: change.Unit, Name: "firewalld"})
	if unit[change.Active]+unit[change.Restarted]+unit[change.Reloaded] != "" {
		view.Doubt(by)
	}
	view.Doubt(view.Mentioned(ctx, firewalldFolder))
}

// allowForPlan changes a scope to what the planned steps leave of it, as far as that bears on the entry.
func (z *zone) allowForPlan(ctx context.Context, s scope, e entry) {
	view := picture.From(ctx)
	if view == nil {
		return
	}
	planned, by := view.State(z.subject(s))
	switch planned[change.Presence] {
	case change.Absent:
		z.settings[s] = nil
		return
	case change.Present:
		// Whether a new zone forwards depends on the release. A zone that is made anew has lost what was planned before.
		if e.kind == forwardKind || z.settings[s] != nil {
			view.Doubt(by)
		}
		z.settings[s], z.settled[s] = settings{targetKind.label: {defaultTarget}}, true
	}
	if z.settings[s] == nil || e.kind == zoneKind {
		return
	}
	outcome, list := planned[e.property()], z.settings[s][e.label]
	switch e.kind {
	case targetKind:
		if outcome != "" {
			z.settings[s][e.label] = []string{outcome}
		}
		return
	case interfaceKind:
		zones, _ := view.State(interfacesIn(s))
		if name, moved := zones[e.value]; moved {
			outcome = presence(name == z.name)
		}
	case portKind:
		for property := range planned {
			if port, is := strings.CutPrefix(property, "port "); is && port != e.value && mayOverlap(port, e.value) {
				view.Doubt(by)
			}
		}
	}
	if outcome == "" {
		return
	}
	list = slices.DeleteFunc(slices.Clone(list), func(listed string) bool {
		// The running firewall takes a port out of a range.
		return e.isSpelled(listed) || e.kind == portKind && s == running && mayOverlap(listed, e.value)
	})
	if outcome == change.Present {
		list = append(list, e.value)
	}
	z.settings[s][e.label], z.settled[s] = list, true
}

// interfacesIn is the subject under which a plan keeps the zone of each interface, since one that joins a zone leaves another.
func interfacesIn(s scope) change.Subject {
	return change.Subject{Kind: change.Setting, Name: "firewalld's " + string(s) + " interfaces"}
}

func (z *zone) notePlannedInterface(ctx context.Context, s scope, e entry) {
	if e.kind != interfaceKind || !picture.Records(ctx) {
		return
	}
	zones := change.State{e.value: ""}
	if e.wanted {
		zones[e.value] = z.name
	}
	picture.From(ctx).Also(interfacesIn(s), zones)
}
