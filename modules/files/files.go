// Package files holds the modules that read, write, edit and pack a host's files.
package files

import (
	"goplay/internal/host/change"
	"goplay/modules"
)

// Definitions lists the family's modules.
var Definitions = []modules.Definition{
	aclDefinition,
	archiveDefinition,
	assembleDefinition,
	blockInFileDefinition,
	copyDefinition,
	fetchDefinition,
	fileDefinition,
	findDefinition,
	iniFileDefinition,
	lineInFileDefinition,
	patchDefinition,
	replaceDefinition,
	slurpDefinition,
	statDefinition,
	synchronizeDefinition,
	tempFileDefinition,
	templateDefinition,
	unarchiveDefinition,
}

// fields returns a plan that has nothing to do, with result fields whose names and values alternate.
func fields(reason string, pairs ...any) modules.Plan {
	plan := modules.Plan{Reason: reason}
	plan.Result.Set(pairs...)
	return plan
}

// opposite returns absent for present, and present for absent.
func opposite(state string) string {
	if state == change.Present {
		return change.Absent
	}
	return change.Present
}
