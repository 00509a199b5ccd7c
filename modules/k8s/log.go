package k8s

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"goplay/internal/value"
	"goplay/modules"
)

type podLog struct {
	APIVersion     string   `arg:"api_version" alias:"api,version" default:"v1" doc:"Group and version, such as apps/v1."`
	Kind           string   `arg:"kind" default:"Pod" doc:"Pod, or a kind that selects pods, of which the first is read."`
	Name           string   `arg:"name" doc:"Name of the object."`
	Namespace      string   `arg:"namespace" doc:"Namespace of the object."`
	LabelSelectors []string `arg:"label_selectors" doc:"Read the first pod whose labels match all of these."`
	Container      string   `arg:"container" excludes:"all_containers" doc:"Container to read, if the pod has several."`
	AllContainers  bool     `arg:"all_containers" doc:"Join the logs of all its containers."`
	Previous       bool     `arg:"previous" doc:"Read the container's previous run."`
	SinceSeconds   string   `arg:"since_seconds" doc:"Read only this many seconds back."`
	TailLines      int      `arg:"tail_lines" doc:"Read only this many of the last lines."`
	access
}

func (m *podLog) Validate() error {
	if m.Name != "" && len(m.LabelSelectors) > 0 {
		return errors.New("Only one of name or label_selectors can be provided") //nolint:staticcheck,revive // Ansible's words
	} else if m.Name == "" && len(m.LabelSelectors) == 0 {
		return errors.New("name must be provided for resources that do not support namespaced base url")
	}
	return nil
}

func (m *podLog) Plan(ctx context.Context, task *modules.Task) (plan modules.Plan, err error) {
	c, err := m.reach(ctx, task)
	if err != nil {
		return plan, err
	}
	if f := c.forecast; f != nil {
		// Any change may make the pod, or add to its log.
		latest, _ := f.view.LatestAnywhere()
		f.view.Doubt(latest)
	}
	pod, containers, err := m.findPod(ctx, c)
	if err != nil {
		return plan, err
	}
	query := map[string]string{"sinceSeconds": m.SinceSeconds, "previous": strconv.FormatBool(m.Previous)}
	if m.TailLines != 0 {
		query["tailLines"] = strconv.Itoa(m.TailLines)
	}
	var log strings.Builder
	for _, query["container"] = range containers {
		text, _, err := c.askText(ctx, request{method: http.MethodGet, path: pod.path() + "/log", query: query})
		if refusedWith(err, http.StatusNotFound) {
			return plan, podNotFound(pod)
		} else if err != nil {
			return plan, fmt.Errorf("Unable to retrieve log from Pod due to: %w", err) //nolint:staticcheck,revive // Ansible's words
		}
		log.WriteString(strings.ToValidUTF8(string(text), "\uFFFD"))
	}
	plan.Reason = "read the log of " + pod.id().String()
	plan.Result.Set("log", log.String(), "log_lines", value.List(strings.Split(log.String(), "\n")))
	return plan, nil
}

func podNotFound(t target) error {
	return fmt.Errorf("%s %s/%s not found.", t.kind, t.namespace, t.name) //nolint:staticcheck,revive // Ansible's words
}

// findPod returns the pod to read, and its containers to read. An empty name leaves the choice to the server.
func (m *podLog) findPod(ctx context.Context, c *cluster) (_ target, containers []string, _ error) {
	t, err := c.locate(ctx, m.APIVersion, m.Kind, m.Namespace, m.Name)
	if err = cmp.Or(err, required("namespace", m.Namespace)); err != nil {
		return t, nil, err
	} else if t.resource != pods && m.Name == "" {
		return t, nil, errors.New("name must be provided for resources that do not support the log subresource")
	} else if t.resource == pods && m.Name != "" && !m.AllContainers {
		return t, []string{m.Container}, nil
	}
	selector := strings.Join(m.LabelSelectors, ",")
	found, err := c.find(ctx, t, m.LabelSelectors, nil)
	if err == nil && m.Name != "" && len(found) == 0 {
		return t, nil, podNotFound(t)
	} else if err == nil && t.resource != pods {
		if selector, err = podSelector(found[0]); err == nil {
			found, err = c.find(ctx, pods.target(m.Namespace, ""), []string{selector}, nil)
		}
	}
	switch {
	case err != nil:
		return t, nil, t.failure(err)
	case len(found) == 0:
		return t, nil, fmt.Errorf("No pods in namespace %s matched selector %s", m.Namespace, selector) //nolint:staticcheck,revive // Ansible's words
	case !m.AllContainers:
		return pods.targetOf(found[0]), []string{m.Container}, nil
	}
	for _, status := range listAt(found[0], "status", "containerStatuses") {
		containers = append(containers, textAt(status, "name"))
	}
	if containers == nil {
		return t, nil, pods.targetOf(found[0]).failure(errors.New("no container has started"))
	}
	return pods.targetOf(found[0]), containers, nil
}

// podSelector returns the label selector of an object's pods. A Service has bare labels, and a workload a LabelSelector.
func podSelector(object *value.Map) (string, error) {
	written := mapAt(object, "spec", "selector")
	if written.Len() == 0 {
		return "", errors.New("it has no selector for pods")
	} else if !written.Has("matchLabels") && !written.Has("matchExpressions") {
		written = value.NewMap("matchLabels", written)
	}
	var structured metav1.LabelSelector
	if err := json.Unmarshal([]byte(compactJSON(written)), &structured); err != nil {
		return "", fmt.Errorf("its selector is not one for labels: %w", err)
	}
	selector, err := metav1.LabelSelectorAsSelector(&structured)
	if err != nil {
		return "", err
	}
	return selector.String(), nil
}
