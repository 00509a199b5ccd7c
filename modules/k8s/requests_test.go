package k8s

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"goplay/internal/value"
	"goplay/jinja"
	"goplay/modules"
)

func testErrors(t *testing.T, s *sandbox) {
	closed := httptest.NewServer(nil)
	closed.Close()
	s.call("POST", configMaps, `{"metadata": {"name": "held", "finalizers": ["example.com/hold"]}}`)
	for args, wanted := range map[string][]string{
		"kind: ConfigMop, name: a":            {"ConfigMop $NS/a", "no kind ConfigMop in v1", "ConfigMap"},
		"kind: ConfigMap, name: ../secrets/a": {"may not contain '/'"},
		"kind: ConfigMap":                     {"a name is required"},
		"definition: 'a: b: c'":               {"definition is not valid YAML at line 1"},
		"definition: [3]":                     {"expected a Kubernetes object"},
		"name: a, definition: " + deployment("ports: [{containerPort: 0}]"):           {"Deployment $NS/a", "ports[0].containerPort", "422"},
		"name: a, validate: {fail_on_error: true}, definition: " + deployment("x: y"): {"Deployment $NS/a", "unknown field"},
		"kind: ConfigMap, name: a, impersonate_user: guest":                           {"ConfigMap $NS/a", "forbidden", "403"},
		"kind: ConfigMap, name: a, host: '$URL', api_key: '$TOKEN'":                   {"ConfigMap $NS/a", "unknown authority"},
		"kind: ConfigMap, name: a, api_key: '$TOKEN', host: '" + closed.URL + "'":     {"ConfigMap $NS/a", closed.URL, "refused"},
		"name: slow, wait: true, wait_timeout: 0, definition: " + deployment(""):      {"Deployment $NS/slow", "timed out", "generation 1"},
		"kind: ConfigMap, name: held, state: absent, wait: true, wait_timeout: 0":     {"ConfigMap $NS/held", "timed out", "example.com/hold"},
	} {
		outcome := s.task("k8s", "namespace: $NS, "+args, false)
		for _, part := range wanted {
			if outcome.Err == nil || !strings.Contains(outcome.Err.Error(), s.expand(part)) {
				t.Errorf("%s: got %v, wanted %q in it", args, outcome.Err, part)
			}
		}
		if strings.Contains(printed(outcome)+value.Repr(outcome.Fields), s.kube.Token) {
			t.Errorf("%s: the token is shown", args)
		}
	}
}

// printed is what a run with --diff may show of an outcome.
func printed(outcome modules.Outcome) string {
	text := fmt.Sprint(outcome.Err, outcome.Reasons, outcome.Warnings, value.Repr(outcome.Fields.Value("diff")))
	for _, diff := range outcome.Diffs {
		text += value.Repr(diff.Before) + value.Repr(diff.After)
	}
	if outcome.Err != nil {
		text += value.Repr(outcome.Fields)
	}
	return text
}

func testSecretStaysHidden(t *testing.T, s *sandbox) {
	for _, mode := range modes {
		args := mode.args + ", kind: Secret, name: " + mode.name + ", definition: "
		shown := printed(s.must(args+"{stringData: {password: swordfish}}", false, true)) +
			printed(s.must(args+"{stringData: {password: sturgeon1}}", true, true))
		for _, bad := range []string{"{stringData: {password: sturgeon1, port: 5}}", "{data: {password: 'sturgeon1!'}}"} {
			outcome := s.task("k8s", "namespace: $NS, "+args+bad, false)
			if shown += printed(outcome); outcome.Err == nil {
				t.Errorf("%s: %s was accepted", mode.name, bad)
			}
		}
		for _, secret := range []string{"swordfish", "sturgeon1"} {
			if strings.Contains(shown, secret) || strings.Contains(shown, base64.StdEncoding.EncodeToString([]byte(secret))) {
				t.Errorf("%s: %s is shown in %s", mode.name, secret, shown)
			}
		}
		if !strings.Contains(shown, "'password': '(hidden, after)'") {
			t.Errorf("%s: the key that differs is not named in %s", mode.name, shown)
		}
	}
}

func numbered(n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf("{metadata: {name: n%02d}}", i)
	}
	return "kind: ConfigMap, definition: [" + strings.Join(items, ", ") + "]"
}

func testPaging(t *testing.T, s *sandbox) {
	s.must(numbered(5), false, true)
	twoAtATime := s.through(func(_ http.ResponseWriter, r *http.Request) bool {
		r.URL.RawQuery = strings.Replace(r.URL.RawQuery, "limit="+pageSize, "limit=2", 1)
		return false
	})
	outcome := s.task("k8s_info", "kind: cm, namespace: $NS, "+twoAtATime, false)
	if found := listAt(outcome.Fields, "resources"); len(found) != 5 || textAt(found[4], "metadata", "name") != "n04" {
		t.Errorf("found %d: %v", len(found), outcome.Err)
	}
}

func testThrottling(t *testing.T, s *sandbox) {
	var requests atomic.Int32
	s.must(numbered(1)+", "+s.through(func(w http.ResponseWriter, _ *http.Request) bool {
		if requests.Add(1)%2 == 0 {
			return false
		}
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	}), false, true)
	if s.call("GET", configMaps+"n00", "") == nil {
		t.Error("it was not created")
	}
}

// testRequestCount requires one discovery for the run, and a read and a dry run for each unchanged object.
func testRequestCount(t *testing.T, s *sandbox) {
	var discoveries, others atomic.Int32
	args := numbered(30) + ", " + s.through(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, "/configmaps") {
			others.Add(1)
		} else {
			discoveries.Add(1)
		}
		return false
	})
	for i, result := range listAt(s.must(args, false, true).Fields, "result", "results") {
		if name := textAt(result, "result", "metadata", "name"); name != fmt.Sprintf("n%02d", i) {
			t.Errorf("result %d is of %s", i, name)
		}
	}
	others.Store(0)
	if s.must(args, false, false); discoveries.Load() != 1 || others.Load() != 60 {
		t.Errorf("%d discoveries and %d other requests", discoveries.Load(), others.Load())
	}
}

// testWait plays the Deployment controller, which makes the object ready when it is looked at for the third time.
func testWait(t *testing.T, s *sandbox) {
	var looks atomic.Int32
	controller := s.through(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == "GET" && strings.HasSuffix(r.URL.Path, "/deployments/a") && looks.Add(1) == 3 {
			s.call("PATCH", deployments+"a/status", `{"status": {"observedGeneration": 1, "replicas": 1, "readyReplicas": 1, "availableReplicas": 1}}`)
		}
		return false
	})
	outcome := s.must("wait: true, name: a, definition: "+deployment("")+", "+controller, false, true)
	if intAt(outcome.Fields, "result", "status", "availableReplicas") != 1 || !outcome.Fields.Has("duration") {
		t.Errorf("the result is not the ready object: %s", value.Repr(outcome.Fields))
	}
	for args, ready := range map[string]bool{"": true, "wait_condition: {type: Available}": false} {
		if err := s.task("k8s_info", "kind: Deployment, namespace: $NS, wait: true, wait_timeout: 0, "+args, false).Err; (err == nil) != ready {
			t.Errorf("k8s_info with %q: %v", args, err)
		}
	}
}

// testForbiddenMember requires a set to recover from an object that its user was never allowed to make.
func testForbiddenMember(_ *testing.T, s *sandbox) {
	s.must(`definition: [
 {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: r}, rules: [{apiGroups: [''], resources: [secrets, configmaps], verbs: ['*']}]},
 {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: r}, roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: $NS}]}]`, false, true)
	const args = "impersonate_user: $NS, prune: set, name: a, definition: [{kind: ConfigMap}"
	// The server's authorizer learns of a binding a moment after it is stored.
	_ = poll(s.t.Context(), time.Minute, time.Second, func() (bool, error) {
		return s.task("k8s_info", "impersonate_user: $NS, kind: Secret, namespace: $NS", false).Err == nil, nil
	})
	if outcome := s.task("k8s", "namespace: $NS, "+args+", {kind: ServiceAccount}]", false); !refusedWith(outcome.Err, http.StatusForbidden) {
		s.t.Fatalf("got %v", outcome.Err)
	}
	s.run = &runState{}
	s.must(args+"]", false, false)
}

func TestConfigResourceName(t *testing.T) {
	// The name is the one that kubernetes.core gave in testdata/cases/k8s/options.txtar.
	object := value.NewMap("kind", "ConfigMap", "metadata", value.NewMap("name", "app"), "data", value.NewMap("b", "é <1>", "a", "2"))
	if name, err := configResourceName(&jinja.Call{Input: object}); name != "app-898mf2fcdd" {
		t.Errorf("got %v, %v", name, err)
	}
	if _, err := configResourceName(&jinja.Call{Input: "app"}); err == nil {
		t.Error("text was accepted")
	}
}

func testSourceURL(t *testing.T, s *sandbox) {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "\ufeffkind: ConfigMap\r\nmetadata: {name: a}\r\ndata:\r\n  day: 2024-01-02\r\n  80: http\r\n---\r\n")
	}))
	defer web.Close()
	s.must("src: '"+web.URL+"'", false, true)
	if data := fmt.Sprint(s.call("GET", configMaps+"a", "")["data"]); data != "map[80:http day:2024-01-02]" {
		t.Errorf("stored %s", data)
	}
}
