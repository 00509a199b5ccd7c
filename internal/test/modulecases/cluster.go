package modulecases

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"goplay/internal/test/testenv"
)

// A cluster is an API server, reached with plain HTTP. Each run of a batch gets a new namespace in it.
type cluster struct {
	*testenv.Cluster
	client    *http.Client
	namespace string
}

// resources maps each kind that the cases use to its API version and plural name.
var resources = map[string]struct{ version, plural string }{
	"ConfigMap": {"v1", "configmaps"}, "Secret": {"v1", "secrets"}, "Service": {"v1", "services"}, "ServiceAccount": {"v1", "serviceaccounts"},
	"Deployment": {"apps/v1", "deployments"}, "Widget": {"example.test/v1", "widgets"}, "Node": {"v1", "nodes"},
}

const widgetDefinition = `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "widgets.example.test"},
"spec": {"group": "example.test", "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"}, "versions": [
{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}`

// Cluster makes a site of this machine and a throwaway API server.
func Cluster(t testing.TB, server *testenv.Cluster) *Site {
	t.Helper()
	certificate, err := os.ReadFile(server.Cert)
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	c := &cluster{Cluster: server, client: &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}}
	c.must(t, http.MethodPost, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", widgetDefinition)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if _, err := c.request(t, http.MethodGet, "/apis/example.test/v1/widgets", ""); err == nil {
			break
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
	site := Scratch(t)
	site.cluster, site.env = c, server.Env()
	return site
}

func (s *Site) namespace() string {
	if s.cluster == nil {
		return ""
	}
	return s.cluster.namespace
}

func (c *cluster) request(t testing.TB, method, path, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(t.Context(), method, c.URL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + c.Token}, "Content-Type": {"application/json"}, "User-Agent": {"setup"}}
	response, err := c.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s %s: %s", method, path, body, answer)
	}
	return answer, err
}

func (c *cluster) must(t testing.TB, method, path, body string) []byte {
	t.Helper()
	answer, err := c.request(t, method, path, body)
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func (c *cluster) collection(kind string) string {
	if kind == "Node" {
		return "/api/v1/nodes"
	}
	prefix := "/apis/"
	if resources[kind].version == "v1" {
		prefix = "/api/"
	}
	return prefix + resources[kind].version + "/namespaces/" + c.namespace + "/" + resources[kind].plural
}

func (c *cluster) setUp(t testing.TB, cases []*Case) {
	t.Helper()
	c.namespace = fmt.Sprintf("batch-%08x", rand.Uint32())
	c.must(t, http.MethodPost, "/api/v1/namespaces", toJSON(object{"metadata": object{"name": c.namespace}}))
	c.must(t, http.MethodDelete, c.collection("Node"), "")
	for _, one := range cases {
		for _, o := range one.Objects {
			c.must(t, http.MethodPost, c.collection(fmt.Sprint(o["kind"])), strings.ReplaceAll(toJSON(o), "$NAMESPACE", c.namespace))
		}
	}
}

// addObjects adds the namespace's objects to the snapshots, with an entry for each of their fields.
func (s *Site) addObjects(t testing.TB, all snapshots) {
	t.Helper()
	for kind := range resources {
		var answer struct{ Items []object }
		if err := json.Unmarshal([]byte(s.generalize(string(s.cluster.must(t, http.MethodGet, s.cluster.collection(kind), "")))), &answer); err != nil {
			t.Fatal(err)
		}
		for _, o := range answer.Items {
			metadata, _ := o["metadata"].(object)
			name := fmt.Sprint(kind, " ", metadata["name"])
			all.add(name, entry{State: "exists", Version: fmt.Sprint(metadata["uid"], " ", metadata["generation"]), Touched: fmt.Sprint(metadata["resourceVersion"])})
			for _, field := range []string{"uid", "generation", "resourceVersion", "creationTimestamp", "managedFields"} {
				delete(metadata, field)
			}
			all.addFields(name+" ", o)
		}
	}
}

func (all snapshots) addFields(path string, v any) {
	fields, _ := v.(object)
	if len(fields) == 0 {
		all.add(path, entry{State: toJSON(v)})
	}
	for name, field := range fields {
		all.addFields(path+"."+name, field)
	}
}
