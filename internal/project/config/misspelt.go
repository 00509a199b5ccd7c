package config

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/python/pyini"
	"goplay/internal/value"
)

// ansibleKeys has a line for each section that ansible-core reads: its name, and then its keys.
//
//go:embed ansible_keys.txt
var ansibleKeys string

// knownKeys maps each section to the keys that goplay or Ansible reads there.
func (c *Config) knownKeys() map[string][]string {
	known := map[string][]string{}
	for line := range strings.Lines(ansibleKeys) {
		if words := strings.Fields(line); words[0] != "#" {
			known[words[0]] = words[1:]
		}
	}
	var keys []string
	for _, s := range c.settings() {
		keys = append(keys, strings.Fields(s.keys)...)
	}
	for _, r := range slices.Concat(restrictions(), displayRestrictions()) {
		keys = append(keys, strings.Fields(r.keys)...)
	}
	for _, key := range keys {
		section, name, qualified := strings.Cut(key, ".")
		if !qualified {
			section, name = "defaults", key
		}
		known[section] = append(known[section], name)
	}
	return known
}

// misspellings warns of the keys that nothing reads. Plugins have keys and sections of their own, so outside [goplay] a name
// is reported only if it is nearly a known one, or is known in another section.
func (c *Config) misspellings(file *value.Map) (warnings []diag.Warning) {
	if file == nil {
		return nil
	}
	known := c.knownKeys()
	sections := slices.Sorted(maps.Keys(known))
	everywhere, _ := file.Value(pyini.Defaults).(*value.Map)
	for name, entries := range file.All() {
		section := value.Str(name)
		keys, _ := entries.(*value.Map)
		for key := range keys.All() {
			if everywhere.Has(key) || slices.Contains(known[section], value.Str(key)) {
				continue
			}
			if hint := keyHint(known, sections, section, value.Str(key)); hint != "" || section == "goplay" {
				warnings = append(warnings, diag.Warning{
					Name: "unknown_setting", Pos: keys.PosOf(key), Msg: fmt.Sprintf("there is no setting %s in [%s], so it has no effect", key, section), Hint: hint,
				})
			}
		}
	}
	return warnings
}

// keyHint says what an unknown key was meant to be, or returns "".
func keyHint(known map[string][]string, sections []string, section, key string) string {
	homes := slices.DeleteFunc(slices.Clone(sections), func(other string) bool { return !slices.Contains(known[other], key) })
	switch {
	case known[section] == nil && diag.DidYouMistype(section, homes) != "":
		return "the section's name is wrong: " + diag.DidYouMistype(section, homes)
	case known[section] == nil:
		return ""
	case slices.Contains(homes, "defaults"):
		return "it belongs in [defaults]"
	case len(homes) > 0:
		return "it belongs in [" + strings.Join(homes, "] or [") + "]"
	case section == "goplay":
		return diag.DidYouMean(key, known[section])
	}
	return diag.DidYouMistype(key, known[section])
}
