package control

import (
	"context"

	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
)

var setStatsDefinition = modules.Definition{
	Name:            "ansible.builtin.set_stats",
	Traits:          event.RecordsStats,
	Summary:         "Records custom statistics of the run.",
	InOrder:         true,
	Inert:           true,
	LeavesHostAlone: true,
	New:             func() modules.Module { return new(setStats) },
}

type setStats struct {
	Data      *value.Map `arg:"data" doc:"Statistics, by name."`
	PerHost   any        `arg:"per_host" default:"false" doc:"Keep them for this host, not for the whole run."`
	Aggregate any        `arg:"aggregate" default:"true" doc:"Add to the earlier values instead of replacing them."`
}

func (m *setStats) Plan(_ context.Context, task *modules.Task) (modules.Plan, error) {
	data := m.Data.Clone()
	if err := checkVariableNames(data); err != nil {
		return modules.Plan{}, err
	}
	var result modules.Result
	flag := func(option string, v any) bool {
		on, ok := value.ParseBool(v)
		if !ok {
			result.Warnings = append(result.Warnings, option+" is neither true nor false, and counts as false")
		}
		return on
	}
	perHost, aggregate := flag("per_host", m.PerHost), flag("aggregate", m.Aggregate)
	result.Set("ansible_stats", value.NewMap("data", data, "per_host", perHost, "aggregate", aggregate))
	return inRun(result, func(*modules.Result) error {
		task.State.SetStats(data, perHost, aggregate)
		return nil
	}), nil
}
