package network

import (
	"compress/gzip"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"goplay/internal/host/transport"
	"goplay/internal/test/testenv"
	"goplay/internal/value"
	"goplay/modules"
)

// distant is the state of a task whose host is not the controller.
type distant struct{ modules.State }

func (distant) Connection() (transport.Settings, transport.Become, error) {
	return transport.Settings{Kind: "ssh"}, transport.Become{}, nil
}

func (distant) Shared(_ string, create func() any) any { return create() }

// site serves the tests of downloads, and notes the requests.
type site struct {
	sync.Mutex
	requests []string
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	seen := []string{r.RequestURI, r.Header.Get("Authorization"), r.Header.Get("X-Token"), r.Header.Get("Proxy-Authorization")}
	s.Lock()
	s.requests = append(s.requests, strings.Join(slices.DeleteFunc(seen, func(text string) bool { return text == "" }), " "))
	s.Unlock()
	switch r.URL.Path {
	case "/login":
		if r.Header.Get("Authorization") == "" {
			w.Header().Set("WWW-Authenticate", `Basic realm="x"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.Redirect(w, r, r.URL.Query().Get("to"), http.StatusFound)
	case "/packed":
		w.Header().Set("Content-Encoding", "gzip")
		packer := gzip.NewWriter(w)
		fmt.Fprint(packer, "content")
		_ = packer.Close()
	case "/cut":
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, "half")
	case "/cut-chunk":
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n9\r\nhalf")
			_ = conn.Close()
		}
	case "/hinted":
		w.WriteHeader(http.StatusEarlyHints)
		fmt.Fprint(w, "content")
	case "/missing":
		http.NotFound(w, r)
	default:
		w.Header().Set("Content-Disposition", `attachment; filename="named"`)
		fmt.Fprint(w, "content")
	}
}

// toolHost is a host that has one program to download with, which notes its arguments.
type toolHost struct {
	*testing.T
	*site
	env map[string]string
}

func newToolHost(t *testing.T, tool string) toolHost {
	bin := t.TempDir()
	for _, name := range []string{"cat", "grep", "find", "md5sum", "mkdir", "mktemp", "chmod"} {
		_ = os.Symlink(testenv.Need(t, name, "coreutils"), filepath.Join(bin, name))
	}
	code := fmt.Sprintf("#!/bin/sh\necho \"$*\" >>%s/arguments\nPATH='%s' exec %s \"$@\"\n", bin, os.Getenv("PATH"), testenv.Need(t, tool, tool))
	if err := os.WriteFile(filepath.Join(bin, tool), []byte(code), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	return toolHost{t, new(site), map[string]string{"PATH": bin, "no_proxy": "*"}}
}

// get downloads to the file "named", and checks the error, if one is wanted, and the requests that the site has seen.
func (h toolHost) get(failure string, requests []string, args ...any) {
	h.Helper()
	dir, _ := os.Getwd()
	pool := transport.NewPool(nil)
	defer pool.Close()
	h.requests = nil
	_ = os.Remove("named")
	task := modules.Task{Host: pool.Host(transport.Settings{Kind: "local", Dir: dir}, transport.Become{}, h.env), State: distant{}}
	outcome := modules.Run(h.Context(), &getURLDefinition, value.NewMap(append([]any{"dest", "named"}, args...)...), &task)
	content, _ := os.ReadFile("named")
	if failure == "" && (outcome.Err != nil || string(content) != "content") ||
		failure != "" && (!strings.Contains(fmt.Sprint(outcome.Err), failure) || content != nil) {
		h.Errorf("%v: got %q and the error %v", args, content, outcome.Err)
	}
	if !slices.Equal(h.requests, requests) {
		h.Errorf("%v: the requests were %q, want %q", args, h.requests, requests)
	}
}

func TestTheHostDownloadsWithItsOwnTool(t *testing.T) {
	for _, tool := range []string{"curl", "python3", "wget"} {
		t.Run(tool, func(t *testing.T) {
			h := newToolHost(t, tool)
			first, second, secure := httptest.NewServer(h.site), httptest.NewServer(h.site), httptest.NewUnstartedServer(h.site)
			secure.Config.ErrorLog = log.New(io.Discard, "", 0)
			secure.StartTLS()
			for _, server := range []*httptest.Server{first, second, secure} {
				defer server.Close()
			}
			login, token := "/login?to="+second.URL+"/a%252Fb[1]", `hush "a\b" # $x`
			h.get("", []string{login + " " + token, login + " Basic YW5uOmh1c2g= " + token, "/a%2Fb[1]"},
				"url", first.URL+login, "url_username", "ann", "url_password", "hush", "headers", value.NewMap("X-Token", token),
				"dest", ".", "checksum", fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("content"))))
			h.get("did not match", []string{"/"}, "url", first.URL, "checksum", "sha256:00")
			h.get("", []string{"/packed"}, "url", first.URL+"/packed")
			h.get("Request failed", []string{"/missing"}, "url", first.URL+"/missing")
			// The controller tries again what has failed, and words the failure.
			h.get("stopped after 4 bytes", []string{"/cut", "/cut"}, "url", first.URL+"/cut")
			h.get("CERTIFICATE_VERIFY_FAILED", nil, "url", secure.URL)
			h.get("", []string{"/"}, "url", secure.URL, "validate_certs", false)
			h.env["SSL_CERT_FILE"] = filepath.Join(t.TempDir(), "authority.pem")
			_ = os.WriteFile(h.env["SSL_CERT_FILE"], pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600)
			h.get("", []string{"/"}, "url", secure.URL)
			h.env["no_proxy"], h.env["http_proxy"] = "", strings.Replace(second.URL, "//", "//ann:hush@", 1)
			h.get("", []string{first.URL + "/far Basic YW5uOmh1c2g="}, "url", first.URL+"/far")
			h.get("", []string{"/near"}, "url", first.URL+"/near", "use_proxy", false)

			arguments, _ := os.ReadFile(h.env["PATH"] + "/arguments")
			const tasks, hops = 10, 12
			starts := strings.Count(string(arguments), map[string]string{"curl": "-q ", "python3": "-I -c", "wget": "\n"}[tool])
			if starts != tasks+hops || strings.Contains(string(arguments), "hush") || strings.Contains(string(arguments), "127.0.0.1") {
				t.Errorf("%d starts, with the arguments %.2000s", starts, arguments)
			}
		})
	}
}

func TestTheHostsToolDoesNotShow(t *testing.T) {
	for _, tool := range []string{"curl", "python3", "wget"} {
		t.Run(tool, func(t *testing.T) {
			h := newToolHost(t, tool)
			server := httptest.NewServer(h.site)
			defer server.Close()
			h.get("", []string{"/"}, "url", server.URL, "tmp_dest", ".")
			if _, err := os.Stat(h.env["PATH"] + "/arguments"); err == nil {
				t.Error("the host downloaded to its temporary folder in spite of tmp_dest")
			}
			for _, uri := range []string{"/a/../b", "/a/.", "/?a|b", "/?100%"} {
				h.get("", []string{uri}, "url", server.URL+uri)
			}
			h.get("stopped after 4 bytes", []string{"/cut-chunk", "/cut-chunk"}, "url", server.URL+"/cut-chunk")
			hinted := []string{"/hinted"}
			if tool == "python3" {
				hinted = append(hinted, "/hinted")
			}
			h.get("", hinted, "url", server.URL+"/hinted")
		})
	}
}

func TestURISavesWithTheHostsTool(t *testing.T) {
	for _, tool := range []string{"curl", "python3", "wget"} {
		t.Run(tool, func(t *testing.T) {
			h := newToolHost(t, tool)
			server := httptest.NewServer(h.site)
			defer server.Close()
			dir, _ := os.Getwd()
			pool := transport.NewPool(nil)
			defer pool.Close()
			save := func(task modules.Task, path string) string {
				_ = os.Remove("named")
				task.Host = pool.Host(transport.Settings{Kind: "local", Dir: dir}, transport.Become{}, h.env)
				outcome := modules.Run(t.Context(), &uriDefinition, value.NewMap("url", server.URL+path, "dest", "."), &task)
				content, _ := os.ReadFile("named")
				outcome.Fields.Delete("date")
				outcome.Fields.Delete("elapsed")
				return fmt.Sprint(value.Repr(outcome.Fields), outcome.Changed, outcome.Err, string(content))
			}
			for _, path := range []string{"/", "/missing"} {
				if got, want := save(modules.Task{State: distant{}}, path), save(modules.Task{}, path); got != want {
					t.Errorf("%s through the host's tool:\n%s\nthrough the controller:\n%s", path, got, want)
				}
			}
			if _, err := os.Stat(h.env["PATH"] + "/arguments"); err != nil {
				t.Error("the host's tool did not run")
			}
		})
	}
}
