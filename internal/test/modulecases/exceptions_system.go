package modulecases

import (
	"regexp"
	"strings"
)

// failedWith reports whether goplay's run failed with a message that holds the text.
func (e evidence) failedWith(text string) bool {
	return e.ours.Run.Result.status() == "failed" && strings.Contains(toJSON(e.ours.Run.Result["msg"]), text)
}

// systemExceptions continues exceptions for accounts, packages, services, system settings and Kubernetes.
var systemExceptions = []exception{
	{
		"Each run restarts or reloads the service", "systemd_service service sysvinit", []rule{secondRunIsOK},
		func(e evidence, f fault) bool {
			return f.goes("changed", "changed") && e.option("state", "restarted", "reloaded")
		},
	},
	{
		"Each run mounts again, which may leave no trace", "mount", []rule{secondRunIsOK, changedMeansChange},
		func(e evidence, f fault) bool {
			remounts := e.option("state", "remounted") || e.option("state", "ephemeral") && (f.name != "first run" || e.is(mounted))
			return f.from == "changed" && f.to != "failed" && remounts
		},
	},
	{
		"The entry goes although its folder holds files and cannot, as in Ansible", "mount", []rule{secondRunIsOK},
		func(e evidence, f fault) bool {
			return f.goes("failed", "ok") && e.option("state", "absent") && e.failedWith("Directory not empty")
		},
	},
	{
		"A timer that runs cannot be reloaded, and stops when it is masked", "systemd_service service", []rule{secondRunIsOK},
		func(e evidence, f fault) bool {
			return f.goes("changed", "failed") && e.is("timer unit") && (e.option("state", "reloaded") || e.option("masked", true) && e.option("state", "started"))
		},
	},
	{
		"Marking a named package as installed by hand is no change, as in Ansible", "apt package", []rule{okMeansNoChange},
		func(e evidence, f fault) bool {
			return f.name == "probe" && !e.option("state", "absent") && strings.TrimSuffix(f.from, "\n"+e.ID+" is automatic") == f.to
		},
	},
}

// unequalSystemFields continues unequalFields for the same modules.
var unequalSystemFields = regexp.MustCompile(`^(` +
	// Clocks and counters.
	`(apt|package)\.cache_update_time|` +
	`kubernetes.*\.(resourceVersion|duration)|` +
	// Each driver quotes a backslash in its own way.
	`postgresql_query\.(execution_time_ms\.\d+|query)|` +
	// The server notes the name of the program that wrote.
	`kubernetes.*\.managedFields\.\d+\.manager|` +
	`(systemd_service|service)\.status\.(\w*Timestamp\w*|InvocationID|\w*PID|Exec\w+|(Memory|CPU|Tasks|IO)\w+|ControlGroupId|NextElapse\w+|TimersMonotonic)|` +
	// systemd lists these in the order of a hash table.
	`(systemd_service|service)\.status\.(After|Before|Requires|Conflicts|Names|WantedBy)|` +
	// apt tells of the whole machine: how many files it has, and which other packages could go.
	`(apt|package)\.(stdout|stdout_lines)` +
	`)$`)
