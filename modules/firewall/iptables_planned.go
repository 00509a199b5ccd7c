package firewall

import (
	"context"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/picture"
)

// These name the properties of a table. A rule's own is ruleIn and then its words. An empty chain stands for all.

func (t *table) chainProperty() string { return "chain " + t.chain }

func (t *table) policyProperty() string { return "policy of " + t.chain }

func rulesOf(chain string) string {
	if chain == "" {
		return "rules"
	}
	return "rules of " + chain
}

func ruleIn(chain string) string {
	if chain == "" {
		return "rule "
	}
	return "rule " + chain + " "
}

// isEmptied reports whether the planned steps take the host's present rules out of the chain.
func (t *table) isEmptied(planned change.State) bool {
	return planned[rulesOf("")]+planned[rulesOf(t.chain)]+planned[t.chainProperty()] != ""
}

// allowForPlan changes a listing to what the planned steps leave of it.
func (t *table) allowForPlan(ctx context.Context, found *listing) {
	planned, by := plannedState(ctx, t.subject())
	if state := planned[t.chainProperty()]; state != "" {
		found.exists = state == change.Present
	}
	if policy := planned[t.policyProperty()]; policy != "" {
		found.policy = policy
	}
	var added, removed bool
	for property, state := range planned {
		if strings.HasPrefix(property, ruleIn(t.chain)) || t.chain == "" && strings.HasPrefix(property, rulesOf("")) {
			added, removed = added || state == change.Present, removed || state == change.Absent
		}
	}
	found.hasRules = added || found.hasRules && !t.isEmptied(planned)
	if t.Flush && found.hasRules && removed && !added {
		// The rules that were removed may have been the last.
		picture.From(ctx).Doubt(by)
	}
}

// plannedRule returns what the planned steps leave of a rule's presence, which is now as found.
func (t *table) plannedRule(ctx context.Context, property, found string) string {
	switch planned, _ := plannedState(ctx, t.subject()); {
	case planned[property] != "":
		return planned[property]
	case t.isEmptied(planned):
		return change.Absent
	}
	return found
}

// notePlannedFlush takes back the rules that a plan has added so far.
func (t *table) notePlannedFlush(ctx context.Context) {
	if !picture.Records(ctx) {
		return
	}
	planned, _ := plannedState(ctx, t.subject())
	gone := change.State{}
	for property := range planned {
		if strings.HasPrefix(property, ruleIn(t.chain)) {
			gone[property] = change.Absent
		}
	}
	picture.From(ctx).Also(t.subject(), gone)
}
