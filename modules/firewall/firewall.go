// Package firewall has the modules for firewalld and iptables. They work through the host's own programs.
package firewall

import (
	"context"
	"errors"

	"goplay/internal/diag"
	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/internal/host/picture"
	"goplay/modules"
)

// Definitions lists the family's modules.
var Definitions = []modules.Definition{firewalldDefinition, iptablesDefinition}

func presence(exists bool) string {
	if exists {
		return change.Present
	}
	return change.Absent
}

// propertyStep returns the step of one command that changes one property of a zone or a table.
func propertyStep(subject change.Subject, property, observed, wanted string, argv []string) modules.Step {
	return modules.Step{
		Subject: subject, Observed: change.State{property: observed}, Wanted: change.State{property: wanted},
		Actions: change.Run(argv...), NoDiff: true,
	}
}

// plannedState returns what the earlier tasks of a plan change of a subject, and the last of them. Outside a plan, both are nil.
func plannedState(ctx context.Context, subject change.Subject) (change.State, *diag.Decider) {
	if view := picture.From(ctx); view != nil {
		return view.State(subject)
	}
	return nil, nil
}

// isYetToBeInstalled reports whether err is about a missing program that an earlier task of a plan may bring.
func isYetToBeInstalled(ctx context.Context, err error) bool {
	_, missing := errors.AsType[*hostcmd.MissingError](err)
	return missing && picture.DependOnLatest(ctx)
}

func unsupported(format string, args ...any) error {
	return diag.Errorf(diag.Unsupported, diag.Pos{}, "goplay does not support "+format, args...)
}
