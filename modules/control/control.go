// Package control holds the modules that act on the run itself: its variables, inventory and output.
package control

import (
	"context"

	"goplay/modules"
)

// Definitions lists the family's modules.
var Definitions = []modules.Definition{
	addHostDefinition,
	assertDefinition,
	debugDefinition,
	failDefinition,
	groupByDefinition,
	includeVarsDefinition,
	pauseDefinition,
	pingDefinition,
	setFactDefinition,
	setStatsDefinition,
	validateArgumentSpecDefinition,
}

// inRun plans a change to the run's own state, which check mode makes too.
func inRun(result modules.Result, apply func(result *modules.Result) error) modules.Plan {
	return modules.Plan{Result: result, Steps: []modules.Step{{
		Effect: modules.Harmless,
		Apply:  func(_ context.Context, result *modules.Result) error { return apply(result) },
	}}}
}
