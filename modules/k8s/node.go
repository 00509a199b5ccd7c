package k8s

import (
	"context"
	"net/http"

	"goplay/internal/value"
)

// The kinds that every server has need no discovery.
var (
	nodes = resource{apiVersion: "v1", kind: "Node", plural: "nodes"}
	pods  = resource{apiVersion: "v1", kind: "Pod", plural: "pods", namespaced: true}
)

// fieldsShape is the shape of a module that words its own result.
type fieldsShape func(b *batch) *value.Map

func (s fieldsShape) success(b *batch) *value.Map { return s(b) }

func (fieldsShape) failure(*batch, *entry) *value.Map { return nil }

// editNode adds an entry that gives one field of a node's spec the value that edit returns.
func (b *batch) editNode(ctx context.Context, name, key string, edit func(old any) any) error {
	c := b.cluster
	return b.add(ctx, naming{APIVersion: nodes.apiVersion, Kind: nodes.kind, Name: name}.fill(nil), func(ctx context.Context, e *entry) (proposal, error) {
		const mostTries = 5
		for try := 1; ; try++ {
			proposed, err := c.predict(ctx, e.target, func(live *value.Map) (proposal, error) {
				if live == nil {
					return proposal{}, errMissing
				}
				old := field(live, "spec", key)
				next := edit(old)
				if same(old, next) {
					return proposal{after: live, reason: "is as wanted"}, nil
				}
				patch := with(nil, next, "spec", key)
				if _, isList := next.([]any); isList {
					// The list is replaced whole, and controllers write to it too.
					patch = withDefault(patch, versionOf(live), "metadata", "resourceVersion")
				}
				return proposal{method: "update", write: c.writer(request{method: http.MethodPatch, path: e.path(), contentType: mergePatchType, body: patch})}, nil
			})
			if try == mostTries || !refusedWith(err, http.StatusConflict) {
				return proposed, err
			}
		}
	})
}
