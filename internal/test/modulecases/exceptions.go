package modulecases

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// An exception lets some cases break some rules.
type exception struct {
	// reason says why. For a difference from Ansible it is the first cell of the row that documents it.
	reason string
	// modules names those that it holds for, with spaces between them. If it is empty, it holds for all.
	modules string
	rules   []rule
	when    func(evidence, fault) bool
}

// Traits of cases, beside the kinds of starting path.
const (
	setsTimes       = "sets times"
	guardNeverHolds = "guard never holds"
	initScript      = "init script"
	crlf            = "CRLF"
	noFinalNewline  = "no final newline"
	trailingSlash   = "trailing slash"
	copiesFolder    = "copies a folder"
	notUTF8         = "not UTF-8"
)

func (e evidence) exceptionFor(f fault) string {
	module := strings.TrimPrefix(e.Module, "kubernetes.core.")
	for _, x := range slices.Concat(exceptions, systemExceptions, selinuxExceptions, deliberateDifferences, deliberateSystemDifferences) {
		if slices.Contains(x.rules, f.rule) && (x.modules == "" || slices.Contains(strings.Fields(x.modules), module)) && x.when(e, f) {
			return x.reason
		}
	}
	return ""
}

// option reports whether the task gives an option one of the values.
func (c *Case) option(name string, values ...any) bool {
	return slices.ContainsFunc(values, func(v any) bool { return toJSON(v) == toJSON(c.Args[name]) })
}

// given returns an option's value as text, which is empty if the option is not given.
func (c *Case) given(option string) string {
	if !c.has(option) {
		return ""
	}
	return fmt.Sprint(c.Args[option])
}

// goes reports whether the fault is that one status was followed by another.
func (f fault) goes(from, to string) bool { return f.from == from && f.to == to }

// about reports whether the name of the fault's path or field matches a pattern.
func (f fault) about(pattern string) bool { return regexp.MustCompile(pattern).MatchString(f.name) }

func (c *Case) isGuarded() bool { return c.has("creates") || c.has("removes") }

// exceptions lists where a correct module breaks a rule that needs no Ansible.
var exceptions = []exception{
	{
		"The task asks for the time of the run", "file", []rule{secondRunIsOK, changedMeansChange},
		func(e evidence, f fault) bool {
			now := func(option string) bool {
				return e.option(option, "now") || !e.has(option) && e.option("state", "touch")
			}
			return f.from == "changed" && f.to != "failed" && (now("modification_time") || now("access_time"))
		},
	},
	{
		"Each run makes a new file", "tempfile", []rule{secondRunIsOK},
		func(_ evidence, f fault) bool { return f.goes("changed", "changed") },
	},
	{
		"Each run replaces one more of the lines that match, since the new line does not", "lineinfile", []rule{secondRunIsOK},
		func(e evidence, f fault) bool {
			pattern, err := regexp.Compile(e.given("regexp"))
			return f.goes("changed", "changed") && e.ours.Second.Result["msg"] == "line replaced" && err == nil && !pattern.MatchString(e.given("line"))
		},
	},
	{
		"As in Ansible, each run removes one of two blocks", "blockinfile", []rule{secondRunIsOK},
		func(e evidence, f fault) bool {
			return f.goes("changed", "changed") && e.startsBy("between") && e.ours.Second.Result["msg"] == "Block removed"
		},
	},
	{
		"As in Ansible, a wildcard whose files were removed finds nothing to pack", "archive", []rule{secondRunIsOK},
		func(e evidence, f fault) bool {
			return f.goes("changed", "failed") && e.option("remove", true) && strings.Contains(e.given("path"), "*")
		},
	},
	{
		"As in Ansible, an empty value is written with its sign, which allow_no_value then takes away", "ini_file", []rule{secondRunIsOK},
		func(e evidence, f fault) bool {
			return f.goes("changed", "changed") && e.option("allow_no_value", true) && e.ours.Second.Result["msg"] == "option changed" &&
				(e.option("value", "") || e.option("values", list{"", "x"}))
		},
	},
	{
		"As in Ansible, changed says that there is no checkout when clone is false", "git", []rule{secondRunIsOK, changedMeansChange},
		func(e evidence, f fault) bool {
			return f.from == "changed" && f.to != "failed" && e.option("clone", false) && e.ours.Run.Result["before"] == nil
		},
	},
	{
		"A command runs each time, unless a guard stops it", "command shell script", []rule{secondRunIsOK},
		func(e evidence, f fault) bool {
			return f.goes("changed", "changed") && (!e.isGuarded() || e.is(guardNeverHolds))
		},
	},
	{
		"--check skips a command that has no guard", "command shell script", []rule{checkPredicts},
		func(e evidence, f fault) bool { return f.from == "skipped" && !e.isGuarded() },
	},
	{
		"--check skips the module, as in Ansible", "tempfile fetch uri", []rule{checkPredicts},
		func(_ evidence, f fault) bool { return f.from == "skipped" },
	},
	{
		"--check skips the task, since only unzip can tell that a pattern matches nothing", "unarchive", []rule{checkPredicts},
		func(e evidence, f fault) bool {
			return f.goes("skipped", "failed") && e.is("zip") && strings.Contains(toJSON(e.ours.Run.Result["msg"]), "filename not matched")
		},
	},
	{
		"A guard that holds makes the task skipped, not ok, as in Ansible", "unarchive script", []rule{secondRunIsOK},
		func(e evidence, f fault) bool { return f.goes("changed", "skipped") && e.isGuarded() },
	},
}
