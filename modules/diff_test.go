package modules

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"goplay/internal/host/change"
	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/internal/value"
)

func TestDiffsAreDerivedFromSteps(t *testing.T) {
	states := func(kind change.Kind, observed, wanted change.State) Step {
		return Step{Subject: change.Subject{Kind: kind, Name: "x"}, Observed: observed, Wanted: wanted}
	}
	setting := states(change.Setting, change.State{"a": "1", "b": "2"}, change.State{"a": "1", "b": "3"})
	own, none, silent := setting, setting, setting
	own.Diffs, none.NoDiff, silent.Effect = []event.Diff{{Before: "p", After: "q"}}, true, Silent
	unread := states(change.File, change.State{change.Mode: "0644"}, change.State{change.Mode: "0600", change.Size: "3"})
	unread.Actions = []change.Action{change.Files{transport.Bytes("x", []byte("new"))}}
	edit := unread
	edit.Content = new("old")
	missing, made := change.State{change.Presence: change.Absent}, change.State{change.Presence: change.Present, change.UID: "7"}
	for name, c := range map[string]struct {
		step Step
		want []string
	}{
		"a setting":        {setting, []string{"setting x: {'b': '2'} to {'b': '3'}"}},
		"a new user":       {states(change.User, missing, made), []string{"user x: {'state': 'absent'} to {'state': 'present'}"}},
		"a group":          {states(change.Group, change.State{change.GID: "1"}, change.State{change.GID: "2"}), []string{"group x: {'gid': '1'} to {'gid': '2'}"}},
		"an edit":          {edit, []string{"x: old to new", "x (file attributes): {'mode': '0644'} to {'mode': '0600'}"}},
		"the module's own": {own, []string{": p to q"}},
		"a package":        {states(change.Package, missing, made), nil},
		"an unread file":   {unread, nil},
		"NoDiff":           {none, nil},
		"a silent step":    {silent, nil},
	} {
		definition := definitionOf(func(context.Context, *Task) (Plan, error) { return Plan{Steps: []Step{c.step}}, nil })
		var got []string
		for _, diff := range Run(t.Context(), definition, nil, &Task{Check: true, Diff: true}).Diffs {
			got = append(got, fmt.Sprintf("%s: %s to %s", diff.AfterHeader, value.Str(diff.Before), value.Str(diff.After)))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if diffs := Run(t.Context(), definition, nil, &Task{Check: true}).Diffs; diffs != nil {
			t.Errorf("%s: without --diff, got %v", name, diffs)
		}
	}
}
