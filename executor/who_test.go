package executor

import (
	"slices"
	"strings"
	"testing"
)

func names(members []*member) string {
	var list []string
	for _, m := range members {
		list = append(list, m.name)
	}
	return strings.Join(list, " ")
}

func TestDecideWhoRuns(t *testing.T) {
	pause := func(mode string) rule { return rule{oncePerPlay: true, pause: true, mode: mode} }
	for _, test := range []struct {
		name                    string
		rule                    rule
		eligible, runs, unasked string
	}{
		{"an ordinary task", rule{}, "b", "a b c", ""},
		{"run_once asks the first host, and keeps the others for the warning", rule{runOnce: true}, "b c", "a", "b c"},
		{"run_once under first_host", rule{runOnce: true, mode: firstHost}, "b c", "a", ""},
		{"run_once under first_eligible", rule{runOnce: true, mode: firstEligible}, "b c", "b", ""},
		{"run_once when no host is eligible", rule{runOnce: true, mode: firstEligible}, "", "a", ""},
		{"pause waits for any host", pause(""), "c", "c", ""},
		{"pause under first_eligible", pause(firstEligible), "b c", "b", ""},
		{"pause under first_host", pause(firstHost), "c", "a", ""},
		{"add_host follows run_once", rule{oncePerPlay: true}, "c", "a", "b c"},
	} {
		t.Run(test.name, func(t *testing.T) {
			members := []*member{{host: &host{name: "a"}}, {host: &host{name: "b"}}, {host: &host{name: "c"}}}
			got := decideWhoRuns(members, test.rule, func(m *member) bool { return slices.Contains(strings.Fields(test.eligible), m.name) })
			if names(got.runners) != test.runs || names(got.unasked) != test.unasked {
				t.Errorf("runs on %q and leaves %q unasked, want %q and %q", names(got.runners), names(got.unasked), test.runs, test.unasked)
			}
			if want := test.rule != (rule{}); got.once != want {
				t.Errorf("once is %t", got.once)
			}
		})
	}
}

func TestDefaultRunOnceEvaluatesNoCondition(t *testing.T) {
	members := []*member{{host: &host{name: "a"}}, {host: &host{name: "b"}}}
	decideWhoRuns(members, rule{runOnce: true}, func(m *member) bool {
		t.Errorf("asked %s, whose condition may run a lookup", m.name)
		return false
	})
}
