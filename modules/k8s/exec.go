package k8s

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/gorilla/websocket"
	"k8s.io/client-go/rest"

	"goplay/internal/host/change"
	"goplay/internal/python/shellwords"
	"goplay/modules"
)

type podExec struct {
	Namespace string `arg:"namespace,required" doc:"Namespace of the pod."`
	Pod       string `arg:"pod,required" doc:"Name of the pod."`
	Container string `arg:"container" doc:"Container to run in; by default the first."`
	Command   string `arg:"command,required" doc:"Program and arguments, quoted as for a shell. No shell runs it."`
	access

	argv []string
}

func (m *podExec) Validate() (err error) {
	if m.argv, err = shellwords.Split(m.Command); err != nil {
		return fmt.Errorf("command: %w", err)
	}
	return required("namespace", m.Namespace, "pod", m.Pod, "command", strings.Join(m.argv, ""))
}

func (m *podExec) Plan(_ context.Context, task *modules.Task) (modules.Plan, error) {
	where := pods.target(m.Namespace, m.Pod).id().String()
	line := "in " + strings.TrimSpace(where+" "+m.Container) + ": " + m.Command
	return modules.Plan{Steps: []modules.Step{{
		Subject: change.Subject{Kind: change.Opaque, Name: "a command in " + where}, Wanted: change.OfCommand(line, "", "", ""),
		Effect: modules.Unpredictable, Reason: "a command in a pod runs each time",
		Apply: func(ctx context.Context, result *modules.Result) error {
			out, err := m.run(ctx, task)
			if out != nil {
				result.Changed = true
				result.Set("stdout", out.text(stdoutChannel), "stderr", out.text(stderrChannel))
			}
			var code int
			if err == nil {
				code, err = out.exitCode()
			}
			if err != nil {
				return fmt.Errorf("Failed to execute on pod %s due to : %w", m.Pod, err) //nolint:staticcheck,revive // Ansible's words
			} else if result.Set("rc", code, "return_code", code); code != 0 {
				return modules.ErrFailed
			}
			return nil
		},
	}}}, nil
}

func (m *podExec) run(ctx context.Context, task *modules.Task) (*channels, error) {
	c, err := m.reach(ctx, task)
	if err != nil {
		return nil, err
	}
	t, err := c.locate(ctx, pods.apiVersion, pods.kind, m.Namespace, m.Pod)
	if err != nil {
		return nil, err
	}
	query := url.Values{"command": m.argv, "stdout": {"true"}, "stderr": {"true"}, "container": {m.Container}}
	if m.Container == "" {
		// A user may be allowed to run commands in a pod, and not to read it.
		pod, _ := c.get(ctx, t.path())
		if containers := listAt(pod, "spec", "containers"); len(containers) > 0 {
			query.Set("container", textAt(containers[0], "name"))
		}
	}
	return c.stream(ctx, t.path()+"/exec", query)
}

// channels holds what a command has sent. The first byte of each message is the number of its channel.
type channels [statusChannel + 1][]byte

const stdoutChannel, stderrChannel, statusChannel = 1, 2, 3

func (c *channels) text(channel int) string { return strings.ToValidUTF8(string(c[channel]), "\uFFFD") }

func (c *channels) exitCode() (int, error) {
	status := parseObject(c[statusChannel])
	if textAt(status, "status") == "Success" {
		return 0, nil
	}
	for _, cause := range listAt(status, "details", "causes") {
		if textAt(cause, "reason") == "ExitCode" {
			return strconv.Atoi(textAt(cause, "message"))
		}
	}
	return 0, errors.New(cmp.Or(textAt(status, "message"), "the connection ended before the command did"))
}

// stream reads a WebSocket to its end. client-go's own executor would connect from the controller, and not from the host.
func (c *cluster) stream(ctx context.Context, path string, query url.Values) (*channels, error) {
	opener := &socketOpener{settings: c.connections}
	authorized, err := rest.HTTPWrappersForConfig(c.config, opener)
	if err != nil {
		return nil, err
	}
	address := c.client.Get().AbsPath(path).URL()
	address.RawQuery = query.Encode()
	opening, err := http.NewRequestWithContext(context.WithValue(ctx, hostKey{}, c.dialFrom), http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := authorized.RoundTrip(opening)
	if err != nil {
		return nil, c.unreachable(err)
	}
	defer response.Body.Close()
	if opener.socket == nil {
		body, _ := io.ReadAll(response.Body) // the code alone will do
		return nil, &refusal{response.StatusCode, parseObject(body)}
	}
	defer opener.socket.Close()
	defer context.AfterFunc(ctx, func() { _ = opener.socket.Close() })()
	var received channels
	for {
		_, message, err := opener.socket.ReadMessage()
		if err != nil {
			// Servers close in several ways. The status channel tells whether the command had ended.
			return &received, ctx.Err()
		} else if len(message) > 0 && int(message[0]) < len(received) {
			received[message[0]] = append(received[message[0]], message[1:]...)
		}
	}
}

// socketOpener turns a request, to which client-go has added the credentials, into a WebSocket.
type socketOpener struct {
	settings *http.Transport
	socket   *websocket.Conn
}

func (o *socketOpener) RoundTrip(r *http.Request) (response *http.Response, err error) {
	dialer := websocket.Dialer{
		NetDialContext: dialFromHost, Proxy: o.settings.Proxy, TLSClientConfig: o.settings.TLSClientConfig.Clone(),
		HandshakeTimeout: answerTimeout, Subprotocols: []string{"v5.channel.k8s.io", "v4.channel.k8s.io"},
	}
	if dialer.TLSClientConfig != nil {
		dialer.TLSClientConfig.NextProtos = nil // HTTP/2 has no upgrade
	}
	address := *r.URL
	address.Scheme = strings.Replace(address.Scheme, "http", "ws", 1)
	if o.socket, response, err = dialer.DialContext(r.Context(), address.String(), r.Header); response != nil {
		return response, nil
	}
	return nil, err
}
