package k8s

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"goplay/internal/value"
)

// strategy says how a definition is brought to the server.
type strategy struct {
	MergeType  []string    `arg:"merge_type" choices:"merge,strategic-merge" doc:"Kinds of patch to try in turn; by default strategic-merge, then merge."`
	Apply      bool        `arg:"apply" doc:"Also remove what an earlier definition had and this one lacks."`
	ServerSide *serverSide `arg:"server_side_apply" doc:"With apply, let the server track who owns each field."`
	Force      bool        `arg:"force" doc:"Replace the whole object."`
	Validation *validation `arg:"validate" doc:"Have the server check for unknown and repeated fields."`
}

type serverSide struct {
	FieldManager   string `arg:"field_manager,required" doc:"Name under which the fields are owned."`
	ForceConflicts bool   `arg:"force_conflicts" doc:"Take over fields that others own."`
}

type validation struct {
	FailOnError bool   `arg:"fail_on_error" doc:"Fail, where the default is to warn."`
	Strict      bool   `arg:"strict" default:"true" doc:"Count unknown fields as errors."`
	Version     string `arg:"version" doc:"Draws a warning, since the server's own version is what is checked against."`
}

// prepare chooses the request that brings live, which may be nil, to wanted.
func (s strategy) prepare(c *cluster, t target, live, wanted *value.Map) change {
	r := request{method: http.MethodPatch, path: t.path(), query: map[string]string{"fieldValidation": s.Validation.directive()}, body: wanted}
	switch {
	case s.Apply && s.ServerSide != nil && t.name != "":
		r.contentType, r.query["fieldManager"] = applyPatchType, s.ServerSide.FieldManager
		if s.ServerSide.ForceConflicts {
			r.query["force"] = "true"
		}
		return change{method: "apply", write: c.writer(r)}
	case s.Apply && live == nil:
		r.method, r.path, r.body = http.MethodPost, t.collection(), annotated(nil, wanted)
		return change{method: "apply", write: c.writer(r)}
	case s.Apply:
		r.contentType, r.body = mergePatchType, applyPatch(t, live, wanted)
		return change{method: "apply", write: c.writer(r)}
	case live == nil:
		r.method, r.path = http.MethodPost, t.collection()
		return change{method: "create", write: c.writer(r)}
	case s.Force:
		return change{method: "replace", write: c.replacer(r, live, wanted)}
	}
	return change{method: "update", write: c.patcher(r, s.MergeType)}
}

func (v *validation) directive() string {
	switch {
	case v == nil:
		return ""
	case !v.Strict:
		return "Ignore"
	case v.FailOnError:
		return "Strict"
	}
	return "Warn"
}

// patcher tries each kind of patch until the server takes one. Custom resources have no strategic merge.
func (c *cluster) patcher(r request, mergeTypes []string) writer {
	if len(mergeTypes) == 0 {
		mergeTypes = []string{"strategic-merge", "merge"}
	}
	return func(ctx context.Context, dryRun bool) (reply, error) {
		for {
			r.contentType, r.dryRun = "application/"+mergeTypes[0]+"-patch+json", dryRun
			answer, err := c.send(ctx, r)
			if len(mergeTypes) == 1 || !refusedWith(err, http.StatusUnsupportedMediaType) {
				return answer, err
			}
			mergeTypes = mergeTypes[1:]
		}
	}
}

// revisionPath is an annotation that the Deployment controller would put straight back.
var revisionPath = []string{"metadata", "annotations", "deployment.kubernetes.io/revision"}

// replacer replaces an object. Custom resources demand the current version for that, which a busy operator
// keeps moving, so after a conflict it sends a patch that has the same effect and needs no version.
func (c *cluster) replacer(patch request, live, wanted *value.Map) writer {
	wanted = withDefault(wanted, textAt(live, revisionPath...), revisionPath...)
	put := patch
	put.method, put.body = http.MethodPut, withDefault(wanted, versionOf(live), "metadata", "resourceVersion")
	patch.contentType, patch.body = jsonPatchType, replacingPatch(live, wanted)
	return func(ctx context.Context, dryRun bool) (reply, error) {
		answer, err := c.writer(put)(ctx, dryRun)
		if refusedWith(err, http.StatusConflict) && versionOf(wanted) == "" {
			return c.writer(patch)(ctx, dryRun)
		}
		return answer, err
	}
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func replacingPatch(live, wanted *value.Map) []any {
	var operations []any
	replace := func(path string, v any) {
		// Adding first lets the removal succeed whether or not the field is there.
		operations = append(operations, value.NewMap("op", "add", "path", path, "value", v))
		if v == nil {
			operations = append(operations, value.NewMap("op", "remove", "path", path))
		}
	}
	for _, key := range keysOf(wanted, live) {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata"}, key) {
			replace("/"+pointerEscapes.Replace(key), wanted.Value(key))
		}
	}
	for _, key := range []string{"labels", "annotations", "finalizers", "ownerReferences"} {
		replace("/metadata/"+key, field(wanted, "metadata", key))
	}
	return operations
}
