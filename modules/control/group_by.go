package control

import (
	"context"
	"strings"

	"goplay/internal/value"
	"goplay/modules"
)

var groupByDefinition = modules.Definition{
	Name:             "ansible.builtin.group_by",
	Summary:          "Puts the host in a group for the rest of the run.",
	InOrder:          true,
	ChangesInventory: true,
	Inert:            true,
	LeavesHostAlone:  true,
	New:              func() modules.Module { return new(groupBy) },
}

type groupBy struct {
	Key     string `arg:"key,required" doc:"Name of the group. Spaces become dashes."`
	Parents any    `arg:"parents" default:"all" doc:"A group, or a list of groups, that it is a child of."`
}

func (m *groupBy) Plan(_ context.Context, task *modules.Task) (modules.Plan, error) {
	items, isList := value.Items(m.Parents)
	if !isList {
		items = []any{m.Parents}
	}
	group, parents := strings.ReplaceAll(m.Key, " ", "-"), make([]string, len(items))
	for i, item := range items {
		parents[i] = strings.ReplaceAll(value.Str(item), " ", "-")
	}
	var result modules.Result
	result.Set("add_group", group, "parent_groups", value.List(parents))
	return inRun(result, func(result *modules.Result) (err error) {
		result.Changed, err = task.State.GroupBy(group, parents)
		return err
	}), nil
}
