package ansiblebridge

import (
	"goplay/internal/diag"
	"goplay/internal/value"
	"goplay/modules"
)

// readPluginResult fills in a result from the one that Ansible's executor gave. Unlike a module, a plugin may say that the
// host is unreachable, and may change the inventory. Ansible has taken those fields out of what a host answered.
func readPluginResult(answer *value.Map, state modules.State, result *modules.Result) error {
	if value.Truth(answer.Value("unreachable")) {
		return diag.Errorf(diag.Unreachable, diag.Pos{}, "%s", value.Str(answer.Value("msg")))
	}
	err := readAnswer(answer, result)
	result.Declined = !answer.Has("failed")
	if value.Truth(answer.Value("_ansible_verbose_always")) {
		result.Shown = result.Fields.Clone()
		result.Shown.Update(value.NewMap("changed", result.Changed))
	}
	if err != nil || result.Skipped {
		return err
	}
	if stats, _ := answer.Value("ansible_stats").(*value.Map); stats != nil {
		data, _ := stats.Value("data").(*value.Map)
		state.SetStats(data, !stats.Has("per_host") || value.Truth(stats.Value("per_host")), value.Truth(stats.Value("aggregate")))
	}
	if host, _ := answer.Value("add_host").(*value.Map); host != nil {
		vars, _ := host.Value("host_vars").(*value.Map)
		result.Changed, err = state.AddHost(value.Str(host.Value("host_name")), texts(host.Value("groups")), vars)
	} else if group, ok := answer.Get("add_group"); ok {
		result.Changed, err = state.GroupBy(value.Str(group), texts(answer.Value("parent_groups")))
	}
	return err
}

func texts(list any) (all []string) {
	for _, item := range asList(list) {
		all = append(all, value.Str(item))
	}
	return all
}
