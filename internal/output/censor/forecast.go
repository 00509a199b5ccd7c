package censor

import (
	"slices"

	"goplay/internal/output/credential"
	"goplay/internal/output/event"
	"goplay/internal/value"
)

// hideForecast censors what a plan says of a result. A plan shows diffs without being asked, so they are censored too.
func hideForecast(known *credential.Set, r *event.Result) {
	forecast := *r.Forecast
	r.Forecast, forecast.Changes, forecast.Problem = &forecast, slices.Clone(forecast.Changes), known.Text(forecast.Problem)
	if r.IsSecret() && !namesOnly().MatchString(forecast.Problem) {
		forecast.Problem = ""
	}
	if forecast.RanCommand = known.Text(forecast.RanCommand); r.IsSecret() {
		forecast.RanCommand = ""
	}
	for i := range forecast.Changes {
		one := &forecast.Changes[i]
		if one.Name, one.Details = known.Text(one.Name), known.Text(one.Details); r.IsSecret() {
			if one.Details = "the details are hidden, since they may hold a secret"; !one.PublicName {
				one.Name = credential.Mask
			}
		}
	}
	// The old side of such a diff may hold an earlier credential, which nothing has named.
	holdsCredential := func(diff event.Diff) bool {
		text := value.Str(diff.Before) + "\n" + value.Str(diff.After) + "\n" + diff.Prepared
		return known.Text(text) != text
	}
	if r.IsSecret() && r.Diffs != nil || slices.ContainsFunc(r.Diffs, holdsCredential) {
		if r.Diffs = nil; !r.IsSecret() {
			r.Diffs = []event.Diff{{Prepared: "the diff is hidden, since it holds a credential\n"}}
		}
	}
}
