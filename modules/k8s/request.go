package k8s

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"goplay/internal/host/webclient"
	"goplay/internal/lazy"
	"goplay/internal/value"
)

const (
	jsonType       = "application/json"
	jsonPatchType  = "application/json-patch+json"
	mergePatchType = "application/merge-patch+json"
	applyPatchType = "application/apply-patch+yaml"

	// sideBySide is how many requests one task has under way at once.
	sideBySide = 16
	pageSize   = "500"
)

type request struct {
	method, path string
	// query leaves out its empty values.
	query       map[string]string
	contentType string
	body        any
	dryRun      bool
}

type reply struct {
	object   *value.Map
	warnings []string
}

// send makes a request, which in a plan the planned objects may answer.
func (c *cluster) send(ctx context.Context, r request) (reply, error) {
	if c.forecast != nil {
		return c.forecast.answer(ctx, c, r)
	}
	return c.ask(ctx, r)
}

// ask sends a request whose answer is an object to the server.
func (c *cluster) ask(ctx context.Context, r request) (reply, error) {
	body, warnings, err := c.askText(ctx, r)
	if err != nil {
		return reply{}, err
	}
	object := parseObject(body)
	if object == nil {
		return reply{}, fmt.Errorf("%s does not answer as a Kubernetes API server does", webclient.Redact(c.login.server.Server))
	}
	return reply{object, warnings}, nil
}

// parseObject returns nil for what is not a JSON object.
func parseObject(body []byte) *value.Map {
	parsed, _ := value.ParseJSON(string(body))
	return mapAt(parsed)
}

// askText sends a request to the server. client-go repeats it for as long as the server asks with Retry-After, up to ten times.
func (c *cluster) askText(ctx context.Context, r request) (body []byte, warnings []string, err error) {
	call := c.client.Verb(r.method).AbsPath(r.path)
	for name, v := range r.query {
		if v != "" {
			call.Param(name, v)
		}
	}
	if r.dryRun {
		call.Param("dryRun", "All")
	}
	if r.body != nil {
		call.SetHeader("Content-Type", cmp.Or(r.contentType, jsonType)).Body([]byte(value.JSON(r.body, value.JSONOptions{})))
	}
	result := call.Do(context.WithValue(ctx, hostKey{}, c.dialFrom))
	body, err = result.Raw()
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, nil, c.unreachable(failed.Err)
	} else if refused, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return nil, nil, &refusal{int(refused.Status().Code), parseObject(body)}
	}
	for _, warning := range result.Warnings() {
		warnings = append(warnings, warning.Text)
	}
	return body, warnings, err
}

var errUnreachable = errors.New("cannot reach the API server")

func (c *cluster) unreachable(cause error) error {
	server := webclient.Redact(c.login.server.Server)
	if errors.As(cause, new(*tls.CertificateVerificationError)) {
		return fmt.Errorf("cannot trust the API server %s: %w; name its authority with ca_cert", server, cause)
	}
	return fmt.Errorf("%w %s: %w", errUnreachable, server, cause)
}

// refusal is an answer with an error code.
type refusal struct {
	code int
	// status is the server's Status object, if it sent one.
	status *value.Map
}

// echoedObject matches where a message repeats the whole request, which may be a Secret.
var echoedObject = lazy.Regexp(`Invalid value: "(\{|map\[|\[\{)(\\.|[^"\\])*"`)

func (r *refusal) Error() string {
	summary := fmt.Sprint(r.code, " ", http.StatusText(r.code))
	if message := textAt(r.status, "message"); message != "" && message != http.StatusText(r.code) {
		return echoedObject().ReplaceAllString(message, "Invalid value") + " (" + summary + ")"
	}
	return "the server answered " + summary
}

// refusedWith reports whether the server answered with one of these codes.
func refusedWith(err error, codes ...int) bool {
	var r *refusal
	return errors.As(err, &r) && slices.Contains(codes, r.code)
}

// get returns what is at a path, or nil if nothing is.
func (c *cluster) get(ctx context.Context, path string) (*value.Map, error) {
	answer, err := c.send(ctx, request{method: http.MethodGet, path: path})
	if refusedWith(err, http.StatusNotFound) {
		return nil, nil
	}
	return answer.object, err
}

// list returns the objects that match a query, from every page.
func (c *cluster) list(ctx context.Context, t target, query map[string]string) ([]*value.Map, error) {
	objects, err := c.listPages(ctx, t, query)
	if c.forecast == nil || err != nil {
		return objects, err
	}
	return c.forecast.list(t, query, objects)
}

func (c *cluster) listPages(ctx context.Context, t target, query map[string]string) ([]*value.Map, error) {
	var objects []*value.Map
	query["limit"] = pageSize
	for {
		page, err := c.send(ctx, request{method: http.MethodGet, path: t.collection(), query: query})
		if refusedWith(err, http.StatusNotFound) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		for _, item := range listAt(page.object, "items") {
			object := value.NewMap("kind", t.kind, "apiVersion", t.apiVersion)
			object.Update(mapAt(item))
			objects = append(objects, object)
		}
		if query["continue"] = textAt(page.object, "metadata", "continue"); query["continue"] == "" {
			return objects, nil
		}
	}
}

// find returns the object that t names, or without a name those that the selectors match.
func (c *cluster) find(ctx context.Context, t target, labels, fields []string) ([]*value.Map, error) {
	if t.name == "" {
		return c.list(ctx, t, map[string]string{"labelSelector": strings.Join(labels, ","), "fieldSelector": strings.Join(fields, ",")})
	}
	if t.namespaced && t.namespace == "" {
		return nil, nil
	}
	object, err := c.get(ctx, t.path())
	if object == nil {
		return nil, err
	}
	return []*value.Map{object}, nil
}

// each calls do for all items, several at a time.
func each[T any](items []T, do func(int, T)) {
	var group errgroup.Group
	group.SetLimit(sideBySide)
	for i, item := range items {
		group.Go(func() error {
			do(i, item)
			return nil
		})
	}
	_ = group.Wait()
}
