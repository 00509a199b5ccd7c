package k8s

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"goplay/internal/value"
	"goplay/modules"
)

type rollback struct {
	naming
	LabelSelectors []string `arg:"label_selectors" doc:"Without a name, roll back every workload whose labels match."`
	FieldSelectors []string `arg:"field_selectors" doc:"Without a name, roll back every workload whose fields match."`
	access

	cluster *cluster
}

func (m *rollback) Validate() error { return required("kind", m.Kind, "namespace", m.Namespace) }

// histories has, for each kind that can be rolled back, the kind that holds its revisions.
var histories = map[string]resource{
	"Deployment": {apiVersion: "apps/v1", kind: "ReplicaSet", plural: "replicasets", namespaced: true},
	"DaemonSet":  {apiVersion: "apps/v1", kind: "ControllerRevision", plural: "controllerrevisions", namespaced: true},
}

func (m *rollback) Plan(ctx context.Context, task *modules.Task) (plan modules.Plan, err error) {
	if m.cluster, err = m.reach(ctx, task); err != nil {
		return plan, err
	}
	t, err := m.cluster.locate(ctx, m.APIVersion, m.Kind, m.Namespace, m.Name)
	if err != nil {
		return plan, t.failure(err)
	} else if _, can := histories[t.kind]; !can {
		return plan, errors.New("Cannot perform rollback on resource of kind " + t.kind) //nolint:staticcheck,revive // Ansible's words
	} else if m.Name == "" && len(m.LabelSelectors)+len(m.FieldSelectors) == 0 {
		return plan, errors.New("one of the following is required: name, label_selectors, field_selectors")
	}
	found, err := m.cluster.find(ctx, t, m.LabelSelectors, m.FieldSelectors)
	if err != nil {
		return plan, t.failure(err)
	}
	if f := m.cluster.forecast; f != nil && len(found) == 0 {
		f.view.Doubt(f.mayMake(t.slot(), true))
	}
	b := newBatch(m.cluster, task, waiting{})
	patches := make([]any, len(found))
	for i, workload := range found {
		b.entries = append(b.entries, &entry{target: t.targetOf(workload), definition: workload, decide: func(ctx context.Context, e *entry) (proposal, error) {
			return m.cluster.predict(ctx, e.target, func(live *value.Map) (proposed proposal, err error) {
				proposed, patches[i], err = m.propose(ctx, e.target, live)
				return proposed, err
			})
		}})
	}
	b.intent, b.shape = "rollback", fieldsShape(func(b *batch) *value.Map { return rollbackResult(b, patches) })
	b.ignored.when(m.Name != "" && len(m.LabelSelectors)+len(m.FieldSelectors) > 0, "a selector", "with name")
	return b.plan(ctx)
}

func (m *rollback) propose(ctx context.Context, t target, live *value.Map) (_ proposal, patch any, _ error) {
	if live == nil {
		return proposal{}, nil, errMissing
	}
	if f := m.cluster.forecast; f != nil {
		// Only the controller makes the revision for a planned change.
		f.view.Doubt(f.changing(func(at slot, _ *plannedObject) bool { return at == t.slot() }))
	}
	selector, err := podSelector(live)
	if err != nil {
		return proposal{}, nil, err
	}
	revisions, err := m.cluster.find(ctx, histories[t.kind].target(t.namespace, ""), []string{selector}, nil)
	if err != nil {
		return proposal{}, nil, err
	}
	previous := previousTemplate(live, revisions)
	if previous == nil {
		warning := fmt.Sprintf("No rollout history found for resource %s/%s", t.kind, t.name)
		return proposal{reason: "has no earlier revision", warnings: []string{warning}}, nil, nil
	}
	operations := []any{value.NewMap("op", "replace", "path", "/spec/template", "value", previous)}
	send := m.cluster.writer(request{method: http.MethodPatch, path: t.path(), contentType: jsonPatchType, body: operations})
	return proposal{method: "patch", write: func(ctx context.Context, dryRun bool) (reply, error) {
		answer, err := send(ctx, dryRun)
		if err == nil && !dryRun {
			m.awaitController(ctx, t)
		}
		return answer, err
	}}, operations, nil
}

// awaitController gives the controller a moment to number the new revision, which the next task may read.
func (m *rollback) awaitController(ctx context.Context, t target) {
	_ = poll(ctx, 5*time.Second, time.Second, func() (bool, error) { // the rollback stands, whatever the controller does
		workload, err := m.cluster.get(ctx, t.path())
		return shortfall(workload, 0) == "", err
	})
}

// previousTemplate returns the pod template of the workload's latest revision that differs from its present template, or
// nil. Going by content gives the right one also if the controller has not yet seen the last change.
func previousTemplate(workload *value.Map, revisions []*value.Map) *value.Map {
	number := func(revision *value.Map) int {
		if n, err := strconv.Atoi(textAt(revision, revisionPath...)); err == nil && textAt(revision, "kind") == "ReplicaSet" {
			return n
		}
		return intAt(revision, "revision")
	}
	slices.SortFunc(revisions, func(a, b *value.Map) int { return number(b) - number(a) })
	for _, revision := range revisions {
		template := without(mapAt(revision, "data", "spec", "template"), "$patch")
		if textAt(revision, "kind") == "ReplicaSet" {
			template = without(mapAt(revision, "spec", "template"), "metadata", "labels", "pod-template-hash")
		}
		owned := slices.ContainsFunc(listAt(revision, "metadata", "ownerReferences"), func(owner any) bool { return textAt(owner, "uid") == uidOf(workload) })
		if owned && !same(withoutNulls(template), withoutNulls(field(workload, "spec", "template"))) {
			return template
		}
	}
	return nil
}

func rollbackResult(b *batch, patches []any) *value.Map {
	results := []any{}
	for i, e := range b.entries {
		result := value.NewMap("changed", b.tookEffect(e))
		if object := e.before; e.changed {
			if e.written {
				object = e.after
			}
			result.Update(value.NewMap("method", e.method, "body", patches[i], "resources", b.cluster.forecast.shown(e.target, object)))
		}
		results = append(results, result)
	}
	return value.NewMap("rollback_info", results)
}
