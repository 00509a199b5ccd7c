package k8s

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"goplay/internal/host/change"
	"goplay/internal/host/picture"
	"goplay/internal/value"
	"goplay/modules"
)

type drain struct {
	Name         string       `arg:"name,required" doc:"Name of the node."`
	State        string       `arg:"state" default:"drain" choices:"cordon,drain,uncordon" doc:"Keep new pods off the node, also evict its pods, or admit pods again."`
	PodSelectors []string     `arg:"pod_selectors" alias:"label_selectors" doc:"Evict only the pods whose labels match all of these."`
	Options      drainOptions `arg:"delete_options" doc:"Which pods may go, and how."`
	access

	cluster *cluster
	// removed counts the pods that the task has evicted or deleted.
	removed int
}

type drainOptions struct {
	GracePeriod      int  `arg:"terminate_grace_period" doc:"Seconds that a pod gets to stop, in place of its own setting."`
	Force            bool `arg:"force" doc:"Also evict pods that no controller would replace."`
	IgnoreDaemonSets bool `arg:"ignore_daemonsets" doc:"Leave the pods of DaemonSets, instead of failing."`
	DeleteEmptyDir   bool `arg:"delete_emptydir_data" doc:"Also evict pods that have an emptyDir volume."`
	DisableEviction  bool `arg:"disable_eviction" doc:"Delete the pods, whatever their disruption budgets say."`
	WaitTimeout      *int `arg:"wait_timeout" doc:"Seconds to wait for disruption budgets, and for the pods to go. 0 is no limit."`
	WaitSleep        int  `arg:"wait_sleep" default:"5" doc:"Most seconds between looks."`
}

func (m *drain) Validate() error { return required("name", m.Name) }

func (m *drain) DeclineCheck(task *modules.Task) modules.Plan {
	plan := modules.Plan{Reason: "in check mode, as in Ansible"}
	plan.Result.Set("msg", "remote module ("+task.Action+") does not support check mode")
	return plan
}

func (m *drain) Plan(ctx context.Context, task *modules.Task) (plan modules.Plan, err error) {
	if m.cluster, err = m.reach(ctx, task); err != nil {
		return plan, err
	}
	b := newBatch(m.cluster, task, waiting{})
	b.intent, b.shape = m.State, fieldsShape(m.result)
	var leaving []*value.Map
	if m.State == "drain" {
		// This comes first, so that a node which cannot be drained is not cordoned either.
		if leaving, b.ignored, err = m.podsToRemove(ctx); err != nil {
			return plan, err
		}
	}
	err = b.editNode(ctx, m.Name, "unschedulable", func(any) any {
		if m.State == "uncordon" {
			return nil
		}
		return true
	})
	if err != nil {
		return plan, err
	}
	if plan, err = b.plan(ctx); err != nil || m.State != "drain" || b.entries[0].err != nil {
		return plan, err
	}
	if len(leaving) > 0 || len(plan.Steps) > 0 {
		plan.Steps, plan.Reason = append(plan.Steps, m.removal(ctx, leaving)), ""
	}
	return plan, nil
}

func (m *drain) result(b *batch) *value.Map {
	already, word := "already ", "unschedulable"
	if b.entries[0].changed {
		already = ""
	}
	if m.State == "uncordon" {
		word = "schedulable"
	}
	text := fmt.Sprintf("node %s %smarked %s.", m.Name, already, word)
	if m.removed > 0 {
		text += fmt.Sprintf(" %d Pod(s) deleted from node.", m.removed)
	}
	return value.NewMap("result", text)
}

func isTerminating(pod *value.Map) bool { return field(pod, "metadata", "deletionTimestamp") != nil }

func podNames(list []*value.Map) string {
	names := make([]string, len(list))
	for i, pod := range list {
		names[i] = textAt(pod, "metadata", "namespace") + "/" + textAt(pod, "metadata", "name")
	}
	return strings.Join(names, ",")
}

// podClass says what draining must mind about a pod.
type podClass int

const (
	ordinaryPod podClass = iota
	unmanagedPod
	mirrorPod
	podWithData
	daemonPod
)

func classOf(pod *value.Map) podClass {
	owners, phase := listAt(pod, "metadata", "ownerReferences"), textAt(pod, "status", "phase")
	switch {
	case field(pod, "metadata", "annotations", "kubernetes.io/config.mirror") != nil:
		return mirrorPod
	case phase == "Succeeded" || phase == "Failed":
		return ordinaryPod
	case slices.ContainsFunc(owners, func(owner any) bool { return textAt(owner, "kind") == "DaemonSet" }):
		return daemonPod
	case slices.ContainsFunc(listAt(pod, "spec", "volumes"), func(volume any) bool { return field(volume, "emptyDir") != nil }):
		return podWithData
	case len(owners) == 0:
		return unmanagedPod
	}
	return ordinaryPod
}

// podsToRemove fails if the node has a pod that the options neither let go nor let stay.
func (m *drain) podsToRemove(ctx context.Context) (leaving []*value.Map, warnings []string, err error) {
	found, err := m.cluster.find(ctx, pods.target("", ""), m.PodSelectors, []string{"spec.nodeName=" + m.Name})
	if err != nil {
		return nil, nil, fmt.Errorf("cannot list the pods of node %s: %w", m.Name, err)
	}
	if f := m.cluster.forecast; f != nil {
		f.view.Doubt(f.mayMake(pods.target("", "").slot(), len(found) == 0))
	}
	classes := map[podClass][]*value.Map{}
	for _, pod := range found {
		classes[classOf(pod)] = append(classes[classOf(pod)], pod)
	}
	const unmanaged = "Pods not managed by ReplicationController, ReplicaSet, Job, DaemonSet or StatefulSet"
	var refusals []string
	leaving = classes[ordinaryPod]
	for _, rule := range []struct {
		class            podClass
		allowed, leaves  bool
		warning, refusal string
	}{
		{unmanagedPod, m.Options.Force, true, "Deleting " + unmanaged, "cannot delete " + unmanaged + " (use option force set to yes)"},
		{mirrorPod, true, false, "cannot delete mirror Pods using API server", ""},
		{podWithData, m.Options.DeleteEmptyDir, true, "Deleting Pods with local storage", "cannot delete Pods with local storage"},
		{daemonPod, m.Options.IgnoreDaemonSets, false, "Ignoring DaemonSet-managed Pods", "cannot delete DaemonSet-managed Pods (use option ignore_daemonset set to yes)"},
	} {
		switch these := classes[rule.class]; {
		case len(these) == 0:
		case !rule.allowed:
			refusals = append(refusals, rule.refusal+": "+podNames(these)+".")
		default:
			if warnings = append(warnings, rule.warning+": "+podNames(these)+"."); rule.leaves {
				leaving = append(leaving, these...)
			}
		}
	}
	if refusals != nil {
		return nil, nil, errors.New("Pod deletion errors: " + strings.Join(refusals, " ")) //nolint:staticcheck,revive // Ansible's words
	}
	return leaving, warnings, nil
}

// removal is the step that empties the node. Its states name no pod, since pods come and go between a plan and its run.
func (m *drain) removal(ctx context.Context, leaving []*value.Map) modules.Step {
	step := modules.Step{
		Subject: change.Subject{Kind: change.Object, Name: "the pods of Node " + m.Name}, Effect: modules.Silent,
		Observed: change.State{change.Presence: change.Present}, Wanted: change.State{change.Presence: change.Absent},
		Reason: "the pods of Node " + m.Name + " need no eviction so far", Apply: m.empty,
	}
	if running := slices.DeleteFunc(slices.Clone(leaving), isTerminating); len(running) > 0 {
		step.Effect, step.Reason = modules.MayChange, "the pods of Node "+m.Name+" must go: "+summarize(strings.Split(podNames(running), ","))
	}
	if picture.Records(ctx) {
		for _, pod := range leaving {
			picture.From(ctx).MayChangeObjects(textAt(pod, "metadata", "name"))
		}
	}
	return step
}

func (m *drain) empty(ctx context.Context, result *modules.Result) error {
	// Pods may have arrived until the node was cordoned.
	leaving, _, err := m.podsToRemove(ctx)
	if err != nil {
		return err
	}
	var patience time.Duration
	if limit := m.Options.WaitTimeout; limit != nil {
		patience = time.Duration(cmp.Or(*limit, math.MaxInt32)) * time.Second
	}
	deadline, pause := time.Now().Add(patience), time.Duration(cmp.Or(m.Options.WaitSleep, 5))*time.Second
	err = m.removeAll(ctx, slices.DeleteFunc(slices.Clone(leaving), isTerminating), patience, pause)
	if result.Changed = result.Changed || m.removed > 0; err != nil || m.Options.WaitTimeout == nil {
		return err
	}
	err = poll(ctx, time.Until(deadline), pause, func() (bool, error) {
		left, err := m.cluster.find(ctx, pods.target("", ""), nil, []string{"spec.nodeName=" + m.Name})
		return !slices.ContainsFunc(left, func(pod *value.Map) bool {
			return slices.ContainsFunc(leaving, func(old *value.Map) bool { return uidOf(old) == uidOf(pod) })
		}), err
	})
	if errors.Is(err, errTimedOut) {
		result.Warnings, err = append(result.Warnings, "timeout reached while pods were still running."), nil
	}
	return err
}

func uidOf(object any) string { return textAt(object, "metadata", "uid") }

// removeAll asks again for the pods that a disruption budget holds, for as long as its patience lasts.
func (m *drain) removeAll(ctx context.Context, waiting []*value.Map, patience, pause time.Duration) error {
	var held error
	err := poll(ctx, patience, pause, func() (_ bool, fatal error) {
		outcomes := make([]error, len(waiting))
		each(waiting, func(i int, pod *value.Map) { outcomes[i] = m.remove(ctx, pod) })
		var again []*value.Map
		for i, err := range outcomes {
			failure := fmt.Errorf("Failed to delete pod %s due to: %w", podNames(waiting[i:i+1]), err) //nolint:staticcheck,revive // Ansible's words
			switch {
			case err == nil:
				m.removed++
			case refusedWith(err, http.StatusNotFound) || isReplaced(err) || goesWithNamespace(err):
			case refusedWith(err, http.StatusTooManyRequests):
				again, held = append(again, waiting[i]), failure
			default:
				fatal = failure
			}
		}
		waiting = again
		return len(again) == 0, fatal
	})
	if errors.Is(err, errTimedOut) {
		return held
	}
	return err
}

// isReplaced reports whether a new pod has taken the name, as in a StatefulSet.
func isReplaced(err error) bool {
	return refusedWith(err, http.StatusConflict) && strings.Contains(err.Error(), "UID")
}

// goesWithNamespace reports whether an eviction was refused because the pod's namespace is being deleted.
func goesWithNamespace(err error) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && slices.ContainsFunc(listAt(refused.status, "details", "causes"), func(cause any) bool { return textAt(cause, "reason") == "NamespaceTerminating" })
}

func (m *drain) remove(ctx context.Context, pod *value.Map) error {
	var options deleteOptions
	if options.Preconditions.UID = uidOf(pod); m.Options.GracePeriod != 0 {
		options.GracePeriodSeconds = &m.Options.GracePeriod
	}
	t := pods.targetOf(pod)
	r := request{method: http.MethodDelete, path: t.path(), body: options.body(false)}
	if !m.Options.DisableEviction {
		eviction := naming{"policy/v1", "Eviction", t.name, t.namespace}.fill(value.NewMap("deleteOptions", r.body))
		r = request{method: http.MethodPost, path: t.path() + "/eviction", body: eviction}
	}
	_, err := m.cluster.send(ctx, r)
	return err
}
