package k8s

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"goplay/internal/host/change"
	"goplay/internal/host/picture"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/internal/wait"
	"goplay/modules"
)

func (r *release) chart() *value.Map {
	return value.NewMap("chart", textAt(r.listed, "chart"), "app_version", textAt(r.listed, "app_version"))
}

func (m *helm) planDeployment(ctx context.Context) (modules.Plan, error) {
	found, next, err := m.findAndTry(ctx)
	if err != nil {
		return modules.Plan{}, err
	}
	plan := m.idlePlan(found, "has the wanted chart, values and manifests")
	step := m.step(found, m.deployment(found.isInstalled()))
	step.Wanted = m.wanted(next)
	if err := m.checkNamespace(ctx, found); err != nil {
		return plan, err
	} else if next.err != nil {
		return m.planUntried(ctx, plan, step, found, next.err)
	} else if !found.isInstalled() {
		return m.acting(ctx, plan, step, rendering{}.changesTo(renderingOf(next.record))), nil
	}

	var reasons flags
	reasons.when(found.state() != "deployed", "is "+found.state())
	if !same(found.chart(), next.chart()) {
		reasons = append(reasons, "has the chart "+describeChart(found.chart())+", wanted "+describeChart(next.chart()))
		before, after := differences(found.chart(), next.chart())
		step.Diffs = []event.Diff{{Before: before, After: after, BeforeHeader: step.Subject.Name, AfterHeader: step.Subject.Name}}
	}
	if paths := differingPaths("", valuesOf(found.record), valuesOf(next.record)); paths != nil {
		reasons = append(reasons, "differs in the values "+summarize(paths))
	}
	reasons.when(m.Force, "is upgraded by force")
	stored, wanted := renderingOf(found.record), renderingOf(next.record)
	changes := stored.changesTo(wanted)
	if reasons == nil {
		m.doubtLookups(next)
		if reasons, err = m.steadyDifferences(ctx, found, next, changes); reasons == nil {
			return plan, err
		}
	}
	step.Reason = step.Subject.Name + " " + strings.Join(reasons, "; ")
	return m.acting(ctx, plan, step, changes), nil
}

func describeChart(chart *value.Map) string {
	if version := textAt(chart, "app_version"); version != "" {
		return textAt(chart, "chart") + " (" + version + ")"
	}
	return textAt(chart, "chart")
}

// wanted is the state that a saved plan holds the run to. The manifests are left out, since they may be random, and the
// chart's own files stand for them.
func (m *helm) wanted(next trial) change.State {
	if next.err != nil {
		return change.State{change.Presence: change.Present}
	}
	return change.State{
		change.Presence: change.Present, "chart": textAt(next.chart(), "chart"),
		change.Content: digest([]any{valuesOf(next.record), field(next.record, "chart", "templates"), field(next.record, "chart", "values")}),
	}
}

// steadyDifferences names the objects that differ for a better reason than that the chart renders differently each time.
func (m *helm) steadyDifferences(ctx context.Context, found *release, next trial, changes []objectChange) (flags, error) {
	if changes == nil {
		return nil, nil
	}
	// A second rendering would hide an edit to a field that is also random.
	if edited, err := m.isChartEdited(ctx, next); err != nil {
		return nil, err
	} else if edited {
		return differsIn(changes), nil
	}
	// A chart may write the time, to the second.
	if err := wait.For(ctx, time.Until(next.ended.Add(time.Second))); err != nil {
		return nil, err
	}
	// helm template renders revision 1, which the upgrade never has.
	args := flags{"template", "--validate", "--disable-openapi-validation", "--dry-run=server", "--values=-"}
	args.when(found.revision() > 1, "--is-upgrade")
	again, err := m.helm.ask(ctx, valuesText(valuesOf(next.record)), slices.Concat(args, m.renderFlags(), flags{m.Name, m.Chart})...)
	if err != nil {
		return nil, err
	}
	stored := renderingOf(found.record)
	return differsIn(stored.changesTo(renderingOf(next.record).steadied(parseRendering(again), stored))), nil
}

func differsIn(changes []objectChange) flags {
	var names []string
	for _, one := range changes {
		names = append(names, one.id.String())
	}
	if names == nil {
		return nil
	}
	return flags{"differs in " + summarize(names)}
}

// isChartEdited compares the chart's templates and default values with those of the last revision. helm stores no
// subcharts, and prints the rest only through a Go template.
func (m *helm) isChartEdited(ctx context.Context, next trial) (bool, error) {
	layout := `{{range .Release.Chart.Templates}}{{printf "%x:%x " .Name .Data}}{{end}}`
	var wanted []string
	for _, template := range listAt(next.record, "chart", "templates") {
		wanted = append(wanted, fmt.Sprintf("%x:%x", textAt(template, "name"), sourceOf(template)))
	}
	// Otherwise helm puts the last revision's values in place of the chart's.
	if m.ResetValues || m.ReuseValues == nil || !*m.ReuseValues {
		var defaults map[string]any // as helm decodes them, so that both print alike
		if err := json.Unmarshal([]byte(compactJSON(field(next.record, "chart", "values"))), &defaults); err != nil {
			return false, err
		}
		layout += `{{print .Release.Chart.Values | printf "%x"}}`
		wanted = append(wanted, fmt.Sprintf("%x", fmt.Sprint(defaults)))
	}
	printed, err := m.helm.ask(ctx, "", "get", "all", "--template="+layout, m.Name)
	stored := strings.Fields(printed)
	slices.Sort(stored)
	slices.Sort(wanted)
	return !slices.Equal(stored, wanted), err
}

// planUntried plans a deployment that helm's dry run has refused.
func (m *helm) planUntried(ctx context.Context, plan modules.Plan, step modules.Step, found *release, refusal error) (modules.Plan, error) {
	failure, isFailure := errors.AsType[*helmFailure](refusal)
	if !isFailure {
		return plan, refusal
	} else if _, err := m.chartInfo(ctx); err != nil {
		return plan, err
	}
	if found.isInstalled() && strings.HasPrefix(found.state(), "pending") {
		rollback, err := m.unblock(found, time.Now())
		step.Actions = append([]change.Action{rollback}, step.Actions...)
		step.Reason = fmt.Sprintf("%s was left %s, so it is rolled back and then upgraded", m.id(), found.state())
		if err != nil {
			return plan, err
		}
		return m.acting(ctx, plan, step, nil), nil
	}
	// A dry run does not install the chart's own definitions, so it cannot know their kinds.
	if !found.isInstalled() && strings.Contains(failure.Stderr, "ensure CRDs are installed first") {
		return m.acting(ctx, plan, step, nil), nil
	}
	if view := picture.From(ctx); view != nil {
		if excuseHelm(ctx, refusal); !view.HasDoubt() && !m.DependencyUpdate {
			return plan, refusal
		}
	} else if found.isInstalled() && m.helm.task.Missing(refusal) != nil {
		return plan, refusal
	}
	// What the chart needs may come from a task that check mode has only predicted. A real installation speaks for itself.
	step.Reason = m.id().String() + " cannot be tried out"
	predict := plan.Predict
	plan.Predict = func(ctx context.Context, result *modules.Result) error {
		result.Warnings = append(result.Warnings, "helm fails unless an earlier task mends this: "+strings.TrimSpace(failure.Stderr))
		return predict(ctx, result)
	}
	return m.acting(ctx, plan, step, nil), nil
}

// unblock returns the command that ends a pending operation, once no helm can still be at work on it.
func (m *helm) unblock(found *release, now time.Time) (change.Command, error) {
	// helm allows its timeout three times: for the hooks before, for the wait, and for the hooks after.
	const defaultTimeout, phases = 5 * time.Minute, 3
	timeout, _ := time.ParseDuration(m.timeout()) // the upgrade reports a bad one
	patience := phases * max(timeout, defaultTimeout)
	began, err := time.Parse(time.RFC3339, textAt(found.record, "info", "last_deployed"))
	if err != nil || now.Sub(began) < patience {
		return change.Command{}, fmt.Errorf("%s is %s, so another helm may be at work on it; it counts as abandoned after %s, or helm rollback ends it now",
			m.id(), found.state(), patience)
	}
	args := flags{"rollback", m.Name}
	if found.state() == "pending-install" {
		if !m.DisableHook && slices.ContainsFunc(listAt(found.record, "hooks"), runsOnInstall) {
			return change.Command{}, fmt.Errorf("%s was left pending-install, and an upgrade would not run its install hooks; remove it first, with state: absent", m.id())
		}
		args = append(args, strconv.Itoa(found.revision()))
	}
	args.when(m.DisableHook, "--no-hooks")
	args.given("--timeout", m.timeout())
	return m.helm.command("", args...), nil
}

func runsOnInstall(hook any) bool {
	return slices.ContainsFunc(listAt(hook, "events"), func(event any) bool { return strings.HasSuffix(value.Str(event), "-install") })
}

// checkNamespace looks, in a plan, at the namespace as the earlier tasks leave it. helm's dry run does not miss one.
func (m *helm) checkNamespace(ctx context.Context, found *release) error {
	c := m.cluster
	if c == nil || found.isInstalled() {
		c.doubtNamespace(m.Namespace)
		return nil
	}
	namespace, err := c.get(ctx, "/api/v1/namespaces/"+m.Namespace)
	view := c.forecast.view
	switch _, program := view.LatestAnywhere(); {
	case namespace != nil || err != nil:
	case !m.CreateNamespace:
		view.Doubt(program)
		return fmt.Errorf("%s: namespaces %q not found; create it first, or set create_namespace", m.id(), m.Namespace)
	case picture.Records(ctx):
		created := value.NewMap("apiVersion", "v1", "kind", "Namespace", "metadata", value.NewMap("name", m.Namespace, "labels", value.NewMap("name", m.Namespace)))
		c.forecast.store(slot{namespace: m.Namespace}.home(), &plannedObject{
			object: created, by: view.Self(), isNew: true, unknown: view.IsUndecided(), attempt: attempt{untried: true},
		})
	}
	return nil //nolint:nilerr // a user may manage releases without the right to read namespaces
}

// doubtLookups doubts, in a plan, a release that is as wanted if its templates may read a planned object.
func (m *helm) doubtLookups(next trial) {
	if m.cluster == nil || !slices.ContainsFunc(listAt(next.record, "chart", "templates"), usesLookup) {
		return
	}
	f := m.cluster.forecast
	f.view.Doubt(f.changing(func(slot, *plannedObject) bool { return true }))
}

func usesLookup(template any) bool { return strings.Contains(sourceOf(template), "lookup ") }

func sourceOf(template any) string {
	text, _ := base64.StdEncoding.DecodeString(textAt(template, "data")) // helm has encoded it
	return string(text)
}
