package k8s

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"goplay/internal/host/picture"
	"goplay/internal/value"
)

// releaseNaming identifies a release.
type releaseNaming struct {
	Name      string `arg:"release_name,required" alias:"name" doc:"Name of the release."`
	Namespace string `arg:"release_namespace,required" alias:"namespace" doc:"Namespace of the release."`
}

func (n releaseNaming) validate() error {
	return cmp.Or(required("release_name", n.Name, "release_namespace", n.Namespace), refuseFlags("release_name", n.Name))
}

func (n releaseNaming) id() identity {
	return identity{kind: "Release", namespace: n.Namespace, name: n.Name}
}

// release is the last revision of a release.
type release struct {
	// listed is its line of helm list, and record what helm status says of it.
	listed, record *value.Map
}

// findRelease returns nil unless there is a release in one of the states, which are flags of helm list.
func (h *helmTool) findRelease(ctx context.Context, name string, states ...string) (*release, error) {
	var record any
	var recordErr error
	var asking sync.WaitGroup
	asking.Go(func() { record, recordErr = h.askJSON(ctx, "", "status", name) })
	listed, err := h.askJSON(ctx, "", slices.Concat([]string{"list", "--filter=^" + regexp.QuoteMeta(name) + "$"}, states)...)
	if asking.Wait(); err != nil || len(listAt(listed)) == 0 {
		return nil, err
	}
	return &release{mapAt(listAt(listed)[0]), mapAt(record)}, recordErr
}

// state is helm's word, such as deployed or pending-upgrade.
func (r *release) state() string { return textAt(r.record, "info", "status") }

func (r *release) revision() int { return intAt(r.record, "version") }

func (r *release) isInstalled() bool { return r != nil && r.state() != "uninstalled" }

func valuesOf(record *value.Map) *value.Map { return cmp.Or(mapAt(record, "config"), value.NewMap()) }

// status is the result's field of that name.
func (r *release) status() any {
	if r == nil {
		return nil
	}
	return r.statusWith(valuesOf(r.record))
}

func (r *release) statusWith(values *value.Map) *value.Map {
	status := value.NewMap()
	for _, key := range slices.Sorted(slices.Values(keysOf(r.listed, nil))) {
		status.Set(key, r.listed.Value(key))
	}
	status.Update(value.NewMap("release_values", values, "values", values))
	return status
}

// hooksOf returns a record's hooks as helm prints them.
func hooksOf(record *value.Map) string {
	var text strings.Builder
	for _, hook := range listAt(record, "hooks") {
		fmt.Fprintf(&text, "---\n# Source: %s\n%s\n", textAt(hook, "path"), textAt(hook, "manifest"))
	}
	return text.String()
}

// allowForPlan notes the earlier tasks that bear on a release, since helm sees only the real cluster. It returns the
// cluster, or nil outside a plan and if only helm can reach it.
func (h *helmTool) allowForPlan(ctx context.Context, n releaseNaming) *cluster {
	view := picture.From(ctx)
	if view == nil {
		return nil
	}
	view.LogsInToCluster()
	view.Doubt(view.UnseenObject(n.Name))
	var c *cluster
	var err error
	if view.Aside(func() { c, err = h.access.reach(ctx, h.task) }); err != nil {
		return nil
	}
	return c
}

// doubtNamespace doubts a release that helm has found in a namespace which the plan deletes.
func (c *cluster) doubtNamespace(name string) {
	if c == nil {
		return
	}
	if planned := c.forecast.peek(slot{namespace: name}.home()); planned != nil && (planned.object == nil || planned.isNew) {
		c.forecast.view.Doubt(planned.by)
	}
}

// excuseHelm doubts a failure of helm in a plan. Any earlier change may bring the repository, the chart or the cluster.
func excuseHelm(ctx context.Context, err error) {
	if view := picture.From(ctx); view != nil && isHelmFailure(err) {
		latest, _ := view.LatestAnywhere()
		view.Doubt(latest)
	}
}

func isHelmFailure(err error) bool { return errors.As(err, new(*helmFailure)) }
