package config

import (
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/value"
)

// restriction is a setting that changes how a run behaves, and of which goplay supports only some values.
type restriction struct {
	keys, env string
	allows    func(text string) bool
}

func restrictions() []restriction {
	return []restriction{
		{"enable_task_debugger", "ANSIBLE_ENABLE_TASK_DEBUGGER", is(false)},
		{"invalid_task_attribute_failed", "ANSIBLE_INVALID_TASK_ATTRIBUTE_FAILED", is(true)},
		{"jinja2_extensions", "ANSIBLE_JINJA2_EXTENSIONS", within("jinja2.ext.do", "jinja2.ext.loopcontrols", "jinja2.ext.with_", "jinja2.ext.i18n")},
		{"playbook_vars_root", "ANSIBLE_PLAYBOOK_VARS_ROOT", exactly("top")},
		{"plugin_filters_cfg", "", exactly()},
		{"precedence", "ANSIBLE_PRECEDENCE", exactly("all_inventory", "groups_inventory", "all_plugins_inventory", "all_plugins_play", "groups_plugins_inventory", "groups_plugins_play")},
		{"yaml_valid_extensions", "ANSIBLE_YAML_FILENAME_EXT", exactly(".yml", ".yaml", ".json")},
		{"inventory_plugin_yaml.yaml_valid_extensions", "ANSIBLE_INVENTORY_PLUGIN_EXTS", func(text string) bool {
			return slices.Equal(slices.Sorted(slices.Values(splitList(text, ","))), []string{".json", ".yaml", ".yml"})
		}},
		{"null_representation", "ANSIBLE_NULL_REPRESENTATION", exactly()},
		{"vault_encrypt_salt", "ANSIBLE_VAULT_ENCRYPT_SALT", exactly()},
		{"sudo_become_plugin.chdir", "ANSIBLE_SUDO_CHDIR", exactly()},
	}
}

// displayRestrictions lists the unsupported settings that only affect output. They cause a warning and not an error.
func displayRestrictions() []restriction {
	return []restriction{
		{"display_args_to_stdout", "ANSIBLE_DISPLAY_ARGS_TO_STDOUT", is(false)},
		{"log_verbosity", "ANSIBLE_LOG_VERBOSITY", exactly()},
	}
}

func is(want bool) func(string) bool {
	return func(text string) bool {
		got, _ := value.ParseBool(text)
		return got == want
	}
}

func exactly(want ...string) func(string) bool {
	return func(text string) bool { return slices.Equal(splitList(text, ","), want) }
}

func within(allowed ...string) func(string) bool {
	return func(text string) bool {
		return !slices.ContainsFunc(splitList(text, ","), func(item string) bool { return !slices.Contains(allowed, item) })
	}
}

func (s sources) checkRestrictions() error {
	for _, r := range restrictions() {
		if from, ok := s.find(r.keys, r.env); ok && !r.allows(from.text) {
			hint := "remove the setting; goplay follows Ansible's default"
			if strings.HasPrefix(from.name, "ANSIBLE_") {
				hint = "unset the variable; goplay follows Ansible's default"
			}
			return diag.Errorf(diag.Unsupported, from.pos, "goplay does not support this value of the setting %s", from.name).WithHint(hint)
		}
	}
	return nil
}

func (s sources) cosmeticWarnings() (warnings []diag.Warning) {
	for _, r := range displayRestrictions() {
		if from, ok := s.find(r.keys, r.env); ok && !r.allows(from.text) {
			warnings = append(warnings, diag.Warning{
				Name: "unused_setting", Pos: from.pos, Msg: "goplay does not support the setting " + from.name + ", and prints as if it were not set",
			})
		}
	}
	return warnings
}
