package k8s

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/internal/python/pyyaml"
	"goplay/internal/python/shellwords"
	"goplay/internal/value"
	"goplay/modules"
)

type helm struct {
	releaseNaming
	State                string       `arg:"release_state" alias:"state" default:"present" choices:"present,absent" doc:"Whether the release is installed."`
	Chart                string       `arg:"chart_ref,path" doc:"Folder or archive on the host, URL, or name in a repository."`
	RepoURL              string       `arg:"chart_repo_url" doc:"Repository that has the chart."`
	Version              string       `arg:"chart_version" doc:"Version of the chart; by default the latest."`
	Values               *value.Map   `arg:"release_values" alias:"values" doc:"Values for the chart."`
	ValuesFiles          []string     `arg:"values_files" doc:"Files of values on the host. Later ones win, and release_values wins over them."`
	SetValues            []*value.Map `arg:"set_values" doc:"Values for --set, each with a value and a value_type: raw, string, file, json or literal."`
	ReuseValues          *bool        `arg:"reuse_values" doc:"Add to the last revision's values. It needs reset_values: false."`
	ResetValues          bool         `arg:"reset_values" default:"true" doc:"Start from the chart's own values."`
	ResetThenReuse       bool         `arg:"reset_then_reuse_values" doc:"Lay the last revision's values over the chart's. It needs reset_values: false."`
	UpdateRepoCache      bool         `arg:"update_repo_cache" doc:"Run helm repo update first."`
	DependencyUpdate     bool         `arg:"dependency_update" alias:"dep_up" doc:"Fetch the chart's dependencies first."`
	CreateNamespace      bool         `arg:"create_namespace" doc:"Create the namespace with a new release."`
	Atomic               bool         `arg:"atomic" doc:"Undo an installation or upgrade that fails."`
	DisableHook          bool         `arg:"disable_hook" doc:"Run no hooks."`
	Force                bool         `arg:"force" doc:"Upgrade even if nothing differs, by replacing the objects."`
	Purge                bool         `arg:"purge" default:"true" doc:"Remove the history with the release."`
	Replace              bool         `arg:"replace" excludes:"history_max" doc:"Install under the name of a removed release whose history was kept."`
	HistoryMax           *int         `arg:"history_max" doc:"Most revisions to keep."`
	PostRenderer         string       `arg:"post_renderer" doc:"Program that edits the rendered manifests."`
	SkipCRDs             bool         `arg:"skip_crds" doc:"Leave out the definitions in the chart's crds folder."`
	SkipSchemaValidation bool         `arg:"skip_schema_validation" doc:"Do not check the values against the chart's schema."`
	TakeOwnership        bool         `arg:"take_ownership" doc:"Adopt existing objects that are not the release's."`
	Insecure             bool         `arg:"insecure_skip_tls_verify" alias:"skip_tls_certs_check" doc:"Do not verify the certificate of the chart's server."`
	PlainHTTP            bool         `arg:"plain_http" doc:"Reach the chart's registry without TLS."`
	Wait                 bool         `arg:"wait" doc:"Wait until the objects are ready, or gone."`
	WaitTimeout          string       `arg:"wait_timeout" excludes:"timeout" doc:"How long to wait, such as 10m."`
	Timeout              string       `arg:"timeout" doc:"How long each of helm's operations may take, such as 10m."`
	helmAccess

	helm *helmTool
	// cluster is set only in a plan.
	cluster *cluster
	// sets are the flags for SetValues.
	sets flags
	// fetchesDependencies says that helm install is to do so.
	fetchesDependencies bool
}

func (m *helm) Validate() error {
	if m.State == "present" && m.Chart == "" {
		return errors.New("release_state is present but all of the following are missing: chart_ref")
	}
	for _, set := range m.SetValues {
		text, kind := textAt(set, "value"), cmp.Or(textAt(set, "value_type"), "raw")
		switch {
		case text == "":
			return errors.New("each entry of set_values needs a value")
		case kind == "raw":
			// Playbooks quote within a raw value as they would for a shell.
			words, err := shellwords.Split(text)
			if err != nil || len(words) == 0 {
				return errors.New("a raw value of set_values is blank, or has a quote that is not closed")
			}
			m.sets = slices.Concat(m.sets, flags{"--set"}, words)
		case slices.Contains([]string{"string", "file", "json", "literal"}, kind):
			m.sets = append(m.sets, "--set-"+kind, text)
		default:
			return fmt.Errorf("value_type of set_values must be one of: raw, string, file, json, literal, got: %s", kind)
		}
	}
	return cmp.Or(m.validate(), refuseFlags("chart_ref", m.Chart))
}

func (m *helm) Plan(ctx context.Context, task *modules.Task) (plan modules.Plan, err error) {
	if m.helm, err = m.toolIn(ctx, task, m.Namespace); err != nil {
		return plan, err
	}
	m.cluster = m.helm.allowForPlan(ctx, m.releaseNaming)
	if m.UpdateRepoCache || m.DependencyUpdate {
		// Once these have acted, the task can no longer go to Ansible's module.
		if err := m.helm.checkVersion(ctx); err != nil {
			return plan, err
		}
	}
	if m.UpdateRepoCache {
		return m.planCacheUpdate(), nil
	}
	return m.planWithCache(ctx)
}

// planCacheUpdate renews the repositories' indexes. Check mode fetches them into a folder of its own.
func (m *helm) planCacheUpdate() modules.Plan {
	update := modules.Step{
		Subject: change.Subject{Kind: change.Setting, Name: "helm's repository cache"}, Reason: "update_repo_cache is set",
		Effect: modules.Silent, Actions: []change.Action{m.helm.command("", "repo", "update")}, Report: reportHelm,
	}
	return modules.Plan{Steps: []modules.Step{update}, Next: m.planWithCache, Predict: func(ctx context.Context, result *modules.Result) error {
		folder, err := m.helm.task.Scratch(ctx, transport.ForData)
		if err != nil {
			return err
		}
		m.helm.env["HELM_REPOSITORY_CACHE"] = folder
		_, err = m.helm.ask(ctx, "", "repo", "update")
		excuseHelm(ctx, err)
		failed, err := failedPlan(err)
		result.Fields = failed.Result.Fields
		return err
	}}
}

func (m *helm) planWithCache(ctx context.Context) (modules.Plan, error) {
	if m.State == "absent" {
		return explained(m.planRemoval)(ctx)
	} else if m.DependencyUpdate {
		return explained(m.planDependencies)(ctx)
	}
	return explained(m.planDeployment)(ctx)
}

type planner = func(context.Context) (modules.Plan, error)

// explained gives a failure of helm its result fields, and in a plan its excuse.
func explained(plan planner) planner {
	return func(ctx context.Context) (modules.Plan, error) {
		planned, err := plan(ctx)
		if excuseHelm(ctx, err); err != nil {
			return failedPlan(err)
		}
		return planned, nil
	}
}

func (m *helm) chartInfo(ctx context.Context) (any, error) {
	text, err := m.helm.ask(ctx, "", slices.Concat(flags{"show", "chart"}, m.sourceFlags(), flags{m.Chart})...)
	if err != nil {
		return nil, err
	}
	return pyyaml.DecodeData(text)
}

func (m *helm) planDependencies(ctx context.Context) (plan modules.Plan, err error) {
	chart, err := m.chartInfo(ctx)
	plan.Next = explained(m.planDeployment)
	switch {
	case err != nil:
	case len(listAt(chart, "dependencies")) == 0:
		plan.Result.Warnings = []string{"There is no dependencies block defined in Chart.yaml. Dependency update will not be performed. " +
			"Please consider add dependencies block or disable dependency_update to remove this warning."}
	case m.RepoURL == "" && !strings.Contains(m.Chart, "://"):
		plan.Steps = []modules.Step{{
			Subject: change.Subject{Kind: change.Setting, Name: "the chart's dependencies"}, Reason: "dependency_update is set",
			Effect: modules.Silent, Actions: []change.Action{m.helm.command("", "dependency", "update", m.Chart)}, Report: reportHelm,
		}}
	case m.Replace:
		m.fetchesDependencies = true
	default:
		err = errors.New("'--dependency-update' hasn't been supported yet with 'helm upgrade'. Please use 'helm install' instead by adding 'replace' option")
	}
	return plan, err
}

func (m *helm) planRemoval(ctx context.Context) (modules.Plan, error) {
	found, err := m.helm.findRelease(ctx, m.Name, "--all")
	plan := m.idlePlan(found, "is not installed")
	if err != nil || !found.isInstalled() {
		return plan, err
	} else if m.Replace {
		return plan, errors.New("replace is not applicable when state is absent")
	}
	m.cluster.doubtNamespace(m.Namespace)
	args := flags{"uninstall"}
	args.when(!m.Purge, "--keep-history")
	args.when(m.DisableHook, "--no-hooks")
	args.when(m.Wait, "--wait")
	args.given("--timeout", cmp.Or(m.WaitTimeout, m.Timeout))
	step := m.step(found, m.helm.command("", append(args, m.Name)...))
	step.Wanted = change.State{change.Presence: change.Absent}
	return m.acting(ctx, plan, step, parseRendering(textAt(found.record, "manifest")).changesTo(nil)), nil
}

// idlePlan is the plan of a task with nothing to do.
func (m *helm) idlePlan(found *release, reason string) modules.Plan {
	plan := modules.Plan{Reason: m.id().String() + " " + reason}
	plan.Result.Set("command", m.helm.program, "stdout", "", "stderr", "")
	// The status comes last, since a failure prints its result, and the values may hold passwords.
	plan.Finish = func(_ context.Context, result *modules.Result) error {
		result.Set("status", found.status())
		return nil
	}
	plan.Predict = func(_ context.Context, result *modules.Result) error {
		values := value.NewMap("current", value.NewMap(), "declared", value.NewMap())
		if found != nil {
			values = value.NewMap("current", valuesOf(found.record), "declared", found.status())
		}
		result.Set("status", value.NewMap("values", values, "release_values", values))
		return nil
	}
	return plan
}

func (m *helm) step(found *release, command change.Command) modules.Step {
	step := modules.Step{
		Subject: change.Subject{Kind: change.Object, Name: m.id().String()}, Observed: change.State{change.Presence: change.Absent},
		Actions: []change.Action{command}, Report: reportHelm,
	}
	if found.isInstalled() {
		step.Observed = change.State{change.Presence: change.Present, "revision": strconv.Itoa(found.revision()), "chart": textAt(found.listed, "chart")}
	}
	return step
}

// acting adds the step that changes the release, and with it the objects.
func (m *helm) acting(ctx context.Context, plan modules.Plan, step modules.Step, changes []objectChange) modules.Plan {
	names := []string{m.Name}
	for _, one := range changes {
		step.Diffs, names = append(step.Diffs, one.diff()), append(names, one.id.name)
	}
	if picture.Records(ctx) {
		picture.From(ctx).MayChangeObjects(names...)
	}
	plan.Steps, plan.Reason = append(plan.Steps, step), ""
	plan.Result.Set("command", shellwords.Join(step.Actions[len(step.Actions)-1].(change.Command).Argv))
	plan.Finish = func(ctx context.Context, result *modules.Result) error {
		now, err := m.helm.findRelease(ctx, m.Name, "--all")
		result.Set("status", now.status())
		return err
	}
	return plan
}

// sourceFlags say where the chart comes from.
func (m *helm) sourceFlags() (f flags) {
	f.given("--version", m.Version)
	f.given("--repo", m.RepoURL)
	f.when(m.Insecure, "--insecure-skip-tls-verify")
	f.when(m.PlainHTTP, "--plain-http")
	return f
}

// renderFlags are those, besides the values, that bear on the manifests or on their validation.
func (m *helm) renderFlags() flags {
	f := m.sourceFlags()
	f.given("--post-renderer", m.PostRenderer)
	f.when(m.SkipSchemaValidation, "--skip-schema-validation")
	f.when(m.TakeOwnership, "--take-ownership")
	return f
}

// valueFlags has helm read release_values from its input, so that they reach neither a file nor the command line.
func (m *helm) valueFlags() (f flags, stdin string) {
	for _, file := range m.ValuesFiles {
		f.given("--values", file)
	}
	if m.Values.Len() > 0 {
		f, stdin = append(f, "--values=-"), valuesText(m.Values)
	}
	return append(f, m.sets...), stdin
}

// valuesText writes JSON that helm's YAML parser reads rightly. That refuses raw control characters and surrogate
// pairs, and takes some other characters for line ends.
func valuesText(values *value.Map) string {
	var text strings.Builder
	for _, r := range value.JSON(values, value.JSONOptions{}) {
		if r >= 0x7f {
			fmt.Fprintf(&text, `\U%08x`, r)
		} else {
			text.WriteRune(r)
		}
	}
	return text.String()
}

func (m *helm) upgradeFlags() flags {
	f := flags{"upgrade", "--install"}
	f.when(m.ResetValues, "--reset-values")
	if m.ReuseValues != nil {
		f.given("--reuse-values", value.Str(*m.ReuseValues))
	}
	f.when(m.ResetThenReuse, "--reset-then-reuse-values")
	return f
}

func (m *helm) timeout() string {
	if m.Wait {
		return cmp.Or(m.WaitTimeout, m.Timeout)
	}
	return m.Timeout
}

// deployment is the command that installs or upgrades the release.
func (m *helm) deployment(installed bool) change.Command {
	f := m.upgradeFlags()
	if m.Replace {
		f = flags{"install", "--replace"}
		f.when(m.fetchesDependencies, "--dependency-update")
	}
	f.when(m.Wait, "--wait")
	f.when(m.timeout() != "", "--timeout", m.timeout())
	f.when(m.Atomic, "--atomic")
	f.when(m.Force && installed, "--force")
	f.when(m.DisableHook, "--no-hooks")
	f.when(m.CreateNamespace, "--create-namespace")
	f.when(m.SkipCRDs, "--skip-crds")
	if m.HistoryMax != nil {
		f.given("--history-max", strconv.Itoa(*m.HistoryMax))
	}
	values, stdin := m.valueFlags()
	return m.helm.command(stdin, slices.Concat(f, m.renderFlags(), values, flags{m.Name, m.Chart})...)
}
