package all

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"goplay/internal/value"
	"goplay/modules"
)

var ansiblePython = flag.String("ansible-python", "", "a Python that has Ansible: record testdata/options.json afresh")

// optionDifferences gives the reasons why declarations differ from Ansible's. Each pattern is a regular expression
// for "MODULE OPTION ASPECT". An option that is missing is refused by name, unless its module takes any option.
var optionDifferences = []struct {
	reason   string
	patterns []string
}{
	{"Ansible's own parts pass it to each other, and it is not documented", []string{
		"async_status _async_dir missing", "(command|shell) _uses_shell missing", "file _diff_peek missing",
		"(copy|file|template) _original_basename missing", "(copy|template) raw missing",
	}},
	{"Ansible looks for it only to refuse it, or for the sake of another module", []string{
		"shell expand_argument_vars missing", "(win_)?template (content|state) missing", "k8s(_scale)? local_path missing",
		"k8s_scale (state|template) missing", "k8s_(cluster_info|info|json_patch) (definition|local_path|src|state|template) missing",
		"(helm|helm_info|helm_repository|k8s_(drain|exec|log|rollback)) (definition|local_path|src|state|template) missing",
	}},
	{"the module reads it among its other options, or hands it to its backend", []string{
		"add_host (group|host) missing", "package (name|state) missing", "service name required", "service runlevel default",
	}},
	{"Ansible accepts it on one of its ways to the host, or under a name that it computes", []string{
		"assemble (checksum|directory_mode|force|local_follow) extra", "dnf auto_install_module_deps extra", "dnf5 use extra",
		"reboot (pre|post)_reboot_delay_sec extra", "win_shell cmd extra",
	}},
	{"an older Ansible accepted it", []string{
		"(command|shell) warn extra", "dnf5? install_repoquery extra", "stat get_md5 extra", "yum_repository keepcache extra",
		`x509_certificate (entrust_\w+ extra|provider choices)`,
	}},
	{"a variable of the host comes before the default", []string{`helm\w* validate_certs default`}},
	{"goplay adds it", []string{"k8s prune extra", `k8s_rollout_restart \S+ extra`}},
	{"it has no effect, so it needs no default", []string{
		"(apt|dnf5) auto_install_module_deps default", "apt_repository install_python_apt default", "unarchive io_buffer_size default",
		"synchronize _local_rsync_path (default|type)", "(win_)?template decrypt default", "win_template local_follow default",
	}},
	{"the default is the same, but one side works it out and does not declare it", []string{
		"git executable default", "reboot reboot_(command|timeout_sec) default", "template comment_(start|end)_string default",
		"unarchive copy default", "user ssh_key_comment default",
	}},
	{"the check is the same, but one side makes it and does not declare it", []string{
		"(add_host|known_hosts|k8s_json_patch) name required", "k8s_(info|json_patch) kind required", "script cmd required",
		"(win_)?template newline_sequence choices", "dnf use choices", "wait_for active_connection_states choices",
	}},
	{"Ansible writes these choices as booleans, which goplay takes for them", []string{`k8s\w* wait_condition.status (choices|default)`}},
	{"Ansible does not hold to what it declares", []string{
		"set_stats data required", "set_stats (aggregate|per_host) type", "(win_)?copy content type", "fail msg type",
		"add_host groups type", "group_by parents type", "include_vars (dir|file|ignore_files) type",
	}},
	{"the module expands the path itself, once it knows on which machine it lies", []string{
		"(assemble|copy|k8s|k8s_scale|patch|template|unarchive) src type", `k8s\w* (ca_cert|client_cert|client_key) type`,
		"synchronize (dest|private_key|src) type", `win_\w+ (chdir|creates|dest|executable|path|removes|src) type`,
	}},
	{"community.postgresql 2 accepted it", []string{
		"postgresql_user (groups|priv) extra", "postgresql_privs (password|usage_on_types) extra", "postgresql_query (as_single_query|path_to_script) extra",
	}},
	{"the default comes from the host's environment", []string{`postgresql_\w+ login_(port|user) default`}},
	{"only text can have choices in goplay", []string{"mysql_db master_data type"}},
	{"docs/compatibility.md lists it", []string{"script (creates|removes) type"}},
}

// ansibleOption is what Ansible declares about an option.
type ansibleOption struct {
	Type, Default    string
	Aliases, Choices []string
	Required         bool
}

func ansibleOptions(t *testing.T) (byModule map[string]map[string]ansibleOption) {
	t.Helper()
	const path = "testdata/options.json"
	if *ansiblePython != "" {
		command := exec.CommandContext(t.Context(), *ansiblePython, "testdata/options.py")
		for _, definition := range Registry().All() {
			command.Args = append(command.Args, definition.Name)
		}
		var complaints strings.Builder
		command.Stderr = &complaints
		recorded, err := command.Output()
		if err != nil {
			t.Fatalf("testdata/options.py: %v\n%s", err, &complaints)
		}
		if err := os.WriteFile(path, recorded, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	recorded, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(recorded, &byModule)
	}
	if err != nil {
		t.Fatal(err)
	}
	return byModule
}

// bySpelling indexes options under their names and aliases, and sub-options as option.sub.
func bySpelling(options []modules.Option) map[string]modules.Option {
	index := map[string]modules.Option{}
	for _, option := range options {
		if option.Rest {
			continue
		}
		for _, name := range append([]string{option.Name}, option.Aliases...) {
			index[name] = option
		}
		for name, sub := range bySpelling(option.SubOptions) {
			index[option.Name+"."+name] = sub
		}
	}
	return index
}

// usual returns what an option holds when it is not given, in one spelling. An empty value is the same as none.
func usual(kind, text string) string {
	if truth, ok := value.ParseBool(text); ok && kind == "bool" {
		text = fmt.Sprint(truth)
	}
	if text == "false" || text == "0" {
		return ""
	}
	return text
}

// compareOption returns the ways in which an option differs from Ansible's, by aspect.
func compareOption(ours modules.Option, theirs ansibleOption) map[string]string {
	found := map[string]string{}
	compare := func(aspect string, ours, theirs any) {
		if fmt.Sprint(ours) != fmt.Sprint(theirs) {
			found[aspect] = fmt.Sprintf("goplay has %#v, and Ansible %#v", ours, theirs)
		}
	}
	compare("default", usual(ours.Type, ours.Default), usual(ours.Type, theirs.Default))
	if ours.Unsupported {
		return found
	}
	if theirs.Type != "" {
		compare("type", ours.Type, theirs.Type)
	}
	compare("choices", slices.Sorted(slices.Values(ours.Choices)), theirs.Choices)
	compare("required", ours.Required, theirs.Required)
	return found
}

// compareModule returns the ways in which a module differs from Ansible's, under keys such as "state default".
func compareModule(definition *modules.Definition, theirs map[string]ansibleOption) map[string]string {
	found, ours := map[string]string{}, bySpelling(definition.Options())
	extra := maps.Clone(ours)
	for name, option := range theirs {
		parent := name[:strings.LastIndexByte(name, '.')+1]
		if ours[strings.TrimSuffix(parent, ".")].Unsupported {
			continue
		}
		for _, spelling := range append([]string{strings.TrimPrefix(name, parent)}, option.Aliases...) {
			delete(extra, parent+spelling)
			if _, declared := ours[parent+spelling]; !declared {
				found[parent+spelling+" missing"] = "goplay does not declare it"
			}
		}
		if declared, ok := ours[name]; ok {
			for aspect, how := range compareOption(declared, option) {
				found[name+" "+aspect] = how
			}
		}
	}
	for name := range extra {
		if name != definition.FreeForm && name != "_raw_params" {
			found[name+" extra"] = "Ansible does not declare it"
		}
	}
	return found
}

// explained reports whether a line of optionDifferences covers a difference, and notes that it was needed.
func explained(difference string, needed map[string]bool) bool {
	for _, group := range optionDifferences {
		for _, pattern := range group.patterns {
			if regexp.MustCompile("^(?:" + pattern + ")$").MatchString(difference) {
				needed[pattern] = true
				return true
			}
		}
	}
	return false
}

func TestOptionsAgreeWithAnsible(t *testing.T) {
	recorded, needed := ansibleOptions(t), map[string]bool{}
	for _, definition := range Registry().All() {
		theirs, ok := recorded[definition.Name]
		if !ok {
			t.Errorf("%s is not recorded: run go test ./modules/all -ansible-python $ANSIBLE/bin/python", definition.Name)
			continue
		}
		found := compareModule(definition, theirs)
		for _, key := range slices.Sorted(maps.Keys(found)) {
			if difference := modules.ShortName(definition.Name) + " " + key; !explained(difference, needed) {
				t.Errorf("%s: %s. Mend it, or give the reason in optionDifferences.", difference, found[key])
			}
		}
	}
	for _, group := range optionDifferences {
		for _, pattern := range group.patterns {
			if !needed[pattern] {
				t.Errorf("optionDifferences no longer needs %q", pattern)
			}
		}
	}
}
