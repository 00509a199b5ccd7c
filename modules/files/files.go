// Package files holds the modules that read, write, edit and pack a host's files.
package files

import "goplay/modules"

// Definitions lists the family's modules.
var Definitions = []modules.Definition{
	assembleDefinition,
	blockInFileDefinition,
	copyDefinition,
	fetchDefinition,
	fileDefinition,
	findDefinition,
	iniFileDefinition,
	lineInFileDefinition,
	replaceDefinition,
	slurpDefinition,
	statDefinition,
	tempFileDefinition,
	templateDefinition,
}

// fields returns a plan that has nothing to do, with result fields whose names and values alternate.
func fields(reason string, pairs ...any) modules.Plan {
	plan := modules.Plan{Reason: reason}
	plan.Result.Set(pairs...)
	return plan
}
