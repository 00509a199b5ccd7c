package k8s

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/gorilla/websocket"

	"goplay/internal/host/transport"
	"goplay/modules"
)

// KWOK reports every failed command as an internal error, so a stand-in sends what a kubelet does.
func TestExecReadsTheStatusChannel(t *testing.T) {
	for _, test := range []struct {
		status string
		code   int
		fails  bool
	}{
		{`{"status": "Success"}`, 0, false},
		{`{"status": "Failure", "reason": "NonZeroExitCode", "details": {"causes": [{"reason": "ExitCode", "message": "7"}]}}`, 7, false},
		{`{"status": "Failure", "message": "no such program"}`, 0, true},
		{"", 0, true},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			socket, err := (&websocket.Upgrader{}).Upgrade(w, r, nil)
			if err != nil {
				return
			}
			defer socket.Close()
			for _, message := range []string{"", "\x01" + r.Header.Get("Authorization") + " \xc3", "\x02oops", "\xff?", "\x01\xa9", "\x03" + test.status} {
				_ = socket.WriteMessage(websocket.BinaryMessage, []byte(message))
			}
		}))
		defer server.Close()
		c, err := access{Host: server.URL, APIKey: "token"}.reachFrom(t.Context(), localSite(t))
		if err != nil {
			t.Fatal(err)
		}
		out, err := c.stream(t.Context(), "/exec", nil)
		if err != nil {
			t.Fatal(err)
		}
		code, err := out.exitCode()
		if out.text(stdoutChannel) != "Bearer token é" || out.text(stderrChannel) != "oops" || code != test.code || (err != nil) != test.fails {
			t.Errorf("%s: got %q, code %d, error %v", test.status, *out, code, err)
		}
	}
}

func localSite(t *testing.T) *site {
	host := transport.NewPool(nil).Host(transport.Settings{Kind: "local"}, transport.Become{}, nil)
	s, err := newSite(t.Context(), modules.Surroundings{Host: host, Shared: (&runState{}).Shared}, true)
	if err != nil {
		t.Fatal(err)
	}
	return s
}
