package control

import (
	"context"

	"goplay/internal/value"
	"goplay/modules"
)

var setStatsDefinition = modules.Definition{
	Name:    "ansible.builtin.set_stats",
	Summary: "Records custom statistics of the run.",
	InOrder: true,
	New:     func() modules.Module { return new(setStats) },
}

type setStats struct {
	Data      *value.Map `arg:"data" doc:"Statistics, by name."`
	PerHost   bool       `arg:"per_host" doc:"Keep them for this host, not for the whole run."`
	Aggregate bool       `arg:"aggregate" default:"true" doc:"Add to the earlier values instead of replacing them."`
}

func (m *setStats) Plan(_ context.Context, task *modules.Task) (modules.Plan, error) {
	data := m.Data.Clone()
	if err := checkVariableNames(data); err != nil {
		return modules.Plan{}, err
	}
	var result modules.Result
	result.Set("ansible_stats", value.NewMap("data", data, "per_host", m.PerHost, "aggregate", m.Aggregate))
	return inRun(result, func(*modules.Result) error {
		task.State.SetStats(data, m.PerHost, m.Aggregate)
		return nil
	}), nil
}
