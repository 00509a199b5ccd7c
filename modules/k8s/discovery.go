package k8s

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"k8s.io/client-go/rest"

	"goplay/internal/diag"
	"goplay/internal/lazy"
	"goplay/internal/value"
)

// resource is a kind in one version, as the server offers it.
type resource struct {
	apiVersion, kind, plural string
	namespaced               bool
	// createOnly marks a kind that is never stored, such as a review: the server answers it and forgets it.
	createOnly bool
}

func groupOf(apiVersion string) string {
	if group, _, named := strings.Cut(apiVersion, "/"); named {
		return group
	}
	return ""
}

func versionPath(apiVersion string) string {
	if apiVersion == "v1" {
		return "/api/v1"
	}
	return "/apis/" + apiVersion
}

// target is an object, or without a name all objects of a kind.
type target struct {
	resource
	namespace, name string
}

func (r resource) target(namespace, name string) target {
	if !r.namespaced {
		namespace = ""
	}
	return target{r, namespace, name}
}

func (r resource) targetOf(object *value.Map) target {
	return r.target(textAt(object, "metadata", "namespace"), textAt(object, "metadata", "name"))
}

func (t target) id() identity { return identity{groupOf(t.apiVersion), t.kind, t.namespace, t.name} }

func (t target) collection() string {
	if t.namespace == "" {
		return versionPath(t.apiVersion) + "/" + t.plural
	}
	return versionPath(t.apiVersion) + "/namespaces/" + t.namespace + "/" + t.plural
}

func (t target) path() string { return t.collection() + "/" + t.name }

// failure names the object in an error.
func (t target) failure(err error) error {
	if t.kind == "" {
		return err
	}
	return fmt.Errorf("%s: %w", t.id(), err)
}

func (c *cluster) locateDefinition(ctx context.Context, d *value.Map) (target, error) {
	return c.locate(ctx, textAt(d, "apiVersion"), textAt(d, "kind"), textAt(d, "metadata", "namespace"), textAt(d, "metadata", "name"))
}

// locate finds where the server keeps an object. On an error, the target is as it was written.
func (c *cluster) locate(ctx context.Context, apiVersion, kind, namespace, name string) (target, error) {
	written := target{resource{apiVersion: apiVersion, kind: kind, namespaced: true}, namespace, name}
	for _, segment := range []string{namespace, name} {
		if faults := rest.IsValidPathSegmentName(segment); len(faults) > 0 {
			return written, fmt.Errorf("the name %q %s", segment, faults[0])
		}
	}
	r, err := c.resolve(ctx, apiVersion, kind)
	if err != nil {
		return written, err
	}
	return r.target(namespace, name), nil
}

var (
	errUnknownKind = errors.New("the server has no kind")
	validVersion   = lazy.Regexp(`^(\w[\w.-]*/)?\w[\w-]*$`)
)

// resolve finds a kind by any of its names. The run's knowledge is renewed only when it lacks the kind.
func (c *cluster) resolve(ctx context.Context, apiVersion, kind string) (resource, error) {
	if kind == "" {
		return resource{}, errors.New("the object has no kind")
	}
	var known []string
	for _, renew := range []bool{false, true} {
		if !validVersion().MatchString(apiVersion) {
			break
		}
		entries, err := c.kindsOf(ctx, apiVersion, renew)
		if err != nil {
			return resource{}, err
		}
		if r, ok := match(entries, apiVersion, kind); ok {
			return r, nil
		}
		if groupOf(apiVersion) == "" {
			if r, err := c.searchGroups(ctx, apiVersion, kind, renew); !errors.Is(err, errUnknownKind) {
				return r, err
			}
		}
		for _, entry := range entries {
			known = append(known, textAt(entry, "kind"))
		}
	}
	return resource{}, fmt.Errorf("%w %s in %s%s", errUnknownKind, kind, apiVersion, suggestion(kind, known))
}

func suggestion(kind string, known []string) string {
	if hint := diag.DidYouMean(kind, known); hint != "" {
		return "; " + hint
	}
	return ""
}

// searchGroups lets a bare version stand for that version of any group, so that Deployment needs no api_version.
func (c *cluster) searchGroups(ctx context.Context, version, kind string, renew bool) (resource, error) {
	groups, err := c.groups(ctx, renew)
	if err != nil {
		return resource{}, err
	}
	candidates := slices.DeleteFunc(apiVersionsOf(groups...), func(v string) bool { return !strings.HasSuffix(v, "/"+version) })
	found := make([]resource, len(candidates))
	each(candidates, func(i int, apiVersion string) {
		entries, _ := c.kindsOf(ctx, apiVersion, renew) // one broken extension must not hide the other groups
		found[i], _ = match(entries, apiVersion, kind)
	})
	switch found = slices.DeleteFunc(found, func(r resource) bool { return r.kind == "" }); len(found) {
	case 0:
		return resource{}, errUnknownKind
	case 1:
		return found[0], nil
	}
	return resource{}, fmt.Errorf("both %s and %s have the kind %s: choose with api_version", found[0].apiVersion, found[1].apiVersion, kind)
}

// resolveInGroup finds a kind in whichever version of its group serves it.
func (c *cluster) resolveInGroup(ctx context.Context, group, kind string) (resource, error) {
	versions := []string{"v1"}
	if group != "" {
		described, err := c.get(ctx, "/apis/"+group)
		if err != nil {
			return resource{}, err
		}
		versions = apiVersionsOf(described)
	}
	for _, apiVersion := range versions {
		if r, err := c.resolve(ctx, apiVersion, kind); !errors.Is(err, errUnknownKind) {
			return r, err
		}
	}
	return resource{}, errUnknownKind
}

func apiVersionsOf(groups ...any) (versions []string) {
	for _, group := range groups {
		for _, version := range listAt(group, "versions") {
			versions = append(versions, textAt(version, "groupVersion"))
		}
	}
	return versions
}

func match(entries []any, apiVersion, name string) (resource, bool) {
	for _, key := range []string{"kind", "name", "singularName", "shortNames"} {
		for _, entry := range entries {
			if !isSubresource(entry) && (field(entry, key) == name || slices.Contains(listAt(entry, key), any(name))) {
				return resource{
					apiVersion: apiVersion, kind: textAt(entry, "kind"), plural: textAt(entry, "name"),
					namespaced: field(entry, "namespaced") == true, createOnly: same(field(entry, "verbs"), []any{"create"}),
				}, true
			}
		}
	}
	return resource{}, false
}

func isSubresource(entry any) bool { return strings.Contains(textAt(entry, "name"), "/") }

func (c *cluster) kindsOf(ctx context.Context, apiVersion string, renew bool) ([]any, error) {
	document, err := c.discover(ctx, versionPath(apiVersion), renew)
	if c.forecast != nil {
		return c.forecast.kinds(apiVersion, listAt(document, "resources")), err
	}
	return listAt(document, "resources"), err
}

// extensionIsDown reports whether a failure to locate a kind came from an aggregated server, while the main one is up.
func (c *cluster) extensionIsDown(ctx context.Context, apiVersion string, failure error) bool {
	if !refusedWith(failure, http.StatusServiceUnavailable) {
		return false
	}
	groups, _ := c.groups(ctx, true)
	return slices.Contains(apiVersionsOf(groups...), apiVersion)
}

func (c *cluster) groups(ctx context.Context, renew bool) ([]any, error) {
	document, err := c.discover(ctx, "/apis", renew)
	if c.forecast != nil {
		return c.forecast.groups(listAt(document, "groups")), err
	}
	return listAt(document, "groups"), err
}

type discovered struct {
	sync.Mutex
	document *value.Map
}

func (c *cluster) discover(ctx context.Context, path string, renew bool) (*value.Map, error) {
	stored, _ := c.served.LoadOrStore(path, &discovered{})
	d := stored.(*discovered)
	d.Lock()
	defer d.Unlock()
	if d.document == nil || renew {
		document, err := c.get(ctx, path)
		if err != nil {
			return nil, err
		}
		d.document = document
	}
	return d.document, nil
}

// defines reports whether a CustomResourceDefinition is that of an object's kind.
func defines(crd *value.Map, id identity) bool {
	return textAt(crd, "spec", "group") == id.group && textAt(crd, "spec", "names", "kind") == id.kind
}
