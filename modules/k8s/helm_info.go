package k8s

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"goplay/internal/host/picture"
	"goplay/internal/python/pyyaml"
	"goplay/internal/value"
	"goplay/modules"
)

type helmInfo struct {
	releaseNaming
	States    []string `arg:"release_state" doc:"States to look for: all, deployed, failed, pending, superseded, uninstalled or uninstalling. By default, deployed and failed."`
	AllValues bool     `arg:"get_all_values" doc:"Give the chart's own values too."`
	helmAccess
}

var releaseStates = []string{"all", "deployed", "failed", "pending", "superseded", "uninstalled", "uninstalling"}

func (m *helmInfo) Validate() error { return m.validate() }

func (m *helmInfo) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	h, err := m.toolIn(ctx, task, m.Namespace)
	if err != nil {
		return modules.Plan{}, err
	}
	return explained(func(ctx context.Context) (modules.Plan, error) { return m.read(ctx, h) })(ctx)
}

func (m *helmInfo) read(ctx context.Context, h *helmTool) (plan modules.Plan, err error) {
	var states flags
	for _, state := range m.States {
		known := slices.Contains(releaseStates, state)
		states.when(known, "--"+state)
		(*ignored)(&plan.Result.Warnings).when(!known, "release_state "+state, "since helm has no such state")
	}
	c, view := h.allowForPlan(ctx, m.releaseNaming), picture.From(ctx)
	found, err := h.findRelease(ctx, m.Name, states...)
	if plan.Reason = m.id().String() + " was not found"; found == nil || err != nil {
		if c != nil {
			_, program := view.LatestAnywhere()
			view.Doubt(program)
		}
		return plan, err
	}
	c.doubtNamespace(m.Namespace)
	values := valuesOf(found.record)
	if m.AllValues {
		all, err := h.askJSON(ctx, "", "get", "values", "--all", m.Name)
		if values = cmp.Or(mapAt(all), value.NewMap()); err != nil {
			return plan, err
		}
	}
	manifest, err := pyyaml.DecodeManifests(textAt(found.record, "manifest"))
	hooks, hooksErr := pyyaml.DecodeManifests(hooksOf(found.record))
	if err != nil || hooksErr != nil {
		// The parser's words may quote a Secret.
		return plan, fmt.Errorf("the manifests of %s are not valid YAML", m.id())
	}
	notes := textAt(found.record, "info", "notes")
	if notes != "" {
		notes = "NOTES:\n" + notes + "\n"
	}
	status := found.statusWith(values)
	status.Update(value.NewMap("manifest", value.List(manifest), "notes", notes, "hooks", value.List(hooks)))
	plan.Result.Set("status", status)
	plan.Reason = m.id().String() + " is " + found.state()
	if view != nil && slices.ContainsFunc(renderingOf(found.record), func(one rendered) bool { return one.id().isSecret() }) {
		hiding := forecast{view: view}
		hiding.conceal()
		hiding.cover(&plan.Result)
	}
	return plan, nil
}
