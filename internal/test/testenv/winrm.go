package testenv

import (
	"encoding/base64"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// winRM is a listener that speaks enough WS-Management for Ansible's winrm plugin. It runs nothing. It finds each module's
// name and arguments in the input that it is sent, writes them to a log, and answers as that module might.
type winRM struct {
	name, log string
	isActive  bool

	mu    sync.Mutex
	input []byte
}

// WinRMCluster starts listeners on loopback for node1 and node2, of which node2 has the cluster's files. They take the user
// Operator with the password "p{{ss}} word", below the path /cluster. It returns the environment that names their ports as
// NODE1_PORT and NODE2_PORT and their log as WINRM_LOG, and that lets any Ansible import Debian's pywinrm.
func WinRMCluster(t testing.TB) (env []string) {
	t.Helper()
	dir := t.TempDir()
	for _, library := range strings.Fields("winrm xmltodict.py six.py requests urllib3 idna certifi chardet") {
		installed := "/usr/lib/python3/dist-packages/" + library
		if _, err := os.Stat(installed); err != nil {
			Missing(t, "install python3-winrm")
		} else if err := os.Symlink(installed, filepath.Join(dir, library)); err != nil {
			t.Fatal(err)
		}
	}
	log := filepath.Join(dir, "log")
	for _, name := range []string{"node1", "node2"} {
		server := httptest.NewServer(&winRM{name: name, log: log, isActive: name == "node2"})
		t.Cleanup(server.Close)
		env = append(env, strings.ToUpper(name)+"_PORT="+server.URL[strings.LastIndexByte(server.URL, ':')+1:])
	}
	return append(env, "WINRM_LOG="+log, "PYTHONPATH="+dir, "PYTHONDONTWRITEBYTECODE=1", "NO_PROXY=127.0.0.1")
}

const (
	wsmanReply = `<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope" xmlns:a="http://schemas.xmlsoap.org/ws/2004/08/addressing"
xmlns:w="http://schemas.dmtf.org/wbem/wsman/1/wsman.xsd" xmlns:rsp="http://schemas.microsoft.com/wbem/wsman/1/windows/shell">
<s:Header><a:RelatesTo>%s</a:RelatesTo></s:Header><s:Body>%s</s:Body></s:Envelope>`
	wsmanOutput = `<rsp:Stream Name="stdout">%s</rsp:Stream>
<rsp:CommandState State="http://schemas.microsoft.com/wbem/wsman/1/windows/shell/CommandState/Done"><rsp:ExitCode>0</rsp:ExitCode></rsp:CommandState>`
)

func (w *winRM) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	if user, password, _ := r.BasicAuth(); user != "Operator" || password != "p{{ss}} word" || r.URL.Path != "/cluster" {
		out.WriteHeader(http.StatusUnauthorized)
		return
	}
	var envelope struct {
		Action    string `xml:"Header>Action"`
		MessageID string `xml:"Header>MessageID"`
		Input     string `xml:"Body>Send>Stream"`
	}
	if err := xml.NewDecoder(r.Body).Decode(&envelope); err != nil {
		http.Error(out, err.Error(), http.StatusBadRequest)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	var body string
	switch path.Base(envelope.Action) {
	case "Create":
		w.note("opens a shell")
		body = `<w:Selector Name="ShellId">shell</w:Selector>`
	case "Command":
		w.input, body = nil, `<rsp:CommandId>command</rsp:CommandId>`
	case "Send":
		piece, _ := base64.StdEncoding.DecodeString(envelope.Input) // bad input shows as a missing module
		w.input = append(w.input, piece...)
	case "Receive":
		body = fmt.Sprintf(wsmanOutput, base64.StdEncoding.EncodeToString(w.answer()))
	case "Delete":
		w.note("closes its shell")
	}
	fmt.Fprintf(out, wsmanReply, envelope.MessageID, body)
}

var moduleArguments = regexp.MustCompile(`\{[^{}]*"_ansible_module_name": ?"[^{}]*\}`)

func (w *winRM) answer() []byte {
	var args map[string]any
	if err := json.Unmarshal(moduleArguments.Find(w.input), &args); err != nil {
		return []byte(`{"failed": true, "msg": "the listener found no module"}`)
	}
	module := strings.TrimPrefix(fmt.Sprint(args["_ansible_module_name"]), "ansible.windows.")
	for name := range args {
		if strings.HasPrefix(name, "_ansible_") {
			delete(args, name)
		}
	}
	w.note(fmt.Sprint("runs ", module, " ", args))
	if module == "win_stat" {
		return fmt.Appendf(nil, `{"changed": false, "stat": {"exists": %t}}`, w.isActive)
	}
	return fmt.Appendf(nil, `{"changed": %t}`, module != "win_ping")
}

func (w *winRM) note(what string) {
	if log, err := os.OpenFile(w.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		_, _ = io.WriteString(log, w.name+" "+what+"\n") // the test misses the line
		log.Close()
	}
}
