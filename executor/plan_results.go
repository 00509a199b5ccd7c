package executor

import (
	"cmp"
	"slices"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/internal/value"
)

// sumForecasts returns the forecast of a whole loop. unknownItems is the task that decides its items, if any.
func sumForecasts(results []event.Result, unknownItems *diag.Decider) *event.Forecast {
	sum := &event.Forecast{Unknowns: value.NewMap()}
	items := make([]any, len(results))
	for i := range results {
		forecast := results[i].Forecast
		items[i], sum.DependsOn = registeredFields(&results[i]), cmp.Or(sum.DependsOn, forecast.DependsOn)
		for _, field := range []string{"changed", "failed", "skipped"} {
			if unknown, ok := forecast.Unknowns.Get(field); ok {
				sum.Unknowns.Set(field, unknown)
			}
		}
	}
	isSure := func(field string, statuses ...event.Status) bool {
		return slices.ContainsFunc(results, func(r event.Result) bool {
			return slices.Contains(statuses, r.Status) && !r.Forecast.Unknowns.Has(field)
		})
	}
	if isSure("changed", event.Changed) || isSure("failed", event.Failed, event.Unreachable) {
		sum.DependsOn = nil
	}
	if isSure("changed", event.Changed) {
		sum.Unknowns.Delete("changed")
	}
	if isSure("skipped", event.OK, event.Changed) {
		sum.Unknowns.Delete("skipped")
	}
	if sum.Unknowns.Set("results", items); unknownItems != nil {
		sum.Unknowns.Set("results", value.Unknown{By: unknownItems})
	}
	return sum
}

// registeredFields returns a result's fields as a variable holds them.
func registeredFields(result *event.Result) *value.Map {
	if result.Forecast == nil || result.Forecast.Unknowns.Len() == 0 {
		return result.Fields
	}
	fields := result.Fields.Clone()
	fields.Update(result.Forecast.Unknowns)
	return fields
}

// asPlanned returns a result as a plan's events have it: with a forecast, and with only plain values.
func (r *Runner) asPlanned(result event.Result) event.Result {
	result.Forecast = new(*cmp.Or(result.Forecast, new(event.Forecast)))
	result.Forecast.Unknowns = nil
	if h, isKnown := r.hosts.Load(result.Host); isKnown {
		result.Forecast.Position = h.(*host).position
	}
	if result.Fields != nil {
		fields, _ := unrendered(result.Fields)
		result.Fields = fields.(*value.Map)
	}
	if result.Item != nil {
		label, _ := unrendered(result.Item.Label)
		result.Item = &event.Item{Label: label}
	}
	return result
}

// firstUnknown returns the task that decides a part of a value, or nil.
func firstUnknown(v any) *diag.Decider {
	switch v := v.(type) {
	case value.Unknown:
		return v.By
	case []any:
		for _, item := range v {
			if by := firstUnknown(item); by != nil {
				return by
			}
		}
	case *value.Map:
		for _, item := range v.All() {
			if by := firstUnknown(item); by != nil {
				return by
			}
		}
	}
	return nil
}
