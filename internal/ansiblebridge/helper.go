package ansiblebridge

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"goplay/internal/diag"
	"goplay/internal/value"
)

//go:embed helper.py
var helperScript string

// helperGrace is how long the helper gets to remove Ansible's temporary folder.
const helperGrace = 2 * time.Second

// request is a line of the helper's input. A request without Op is the answer to a question that the helper asked while
// it was serving request ID.
type request struct {
	ID          int64    `json:"id"`
	Op          string   `json:"op,omitempty"`
	Homes       []string `json:"homes,omitempty"`
	Kind        string   `json:"kind,omitempty"`
	Name        string   `json:"name,omitempty"`
	Path        string   `json:"path,omitempty"`
	Collections []string `json:"collections,omitempty"`
	Value       wire     `json:"value"`
	Error       string   `json:"error,omitempty"`
}

// reply is a line of the helper's output: the end of a request, or a question about a variable.
type reply struct {
	ID        int64           `json:"id"`
	Variable  *string         `json:"variable"`
	Result    json.RawMessage `json:"result"`
	Error     *string         `json:"error"`
	Undefined bool            `json:"undefined"`
	Warnings  []string        `json:"warnings"`
}

// helper is the Python process on the controller. Several requests can be in progress at once, because a variable that
// a lookup asks for may itself need a Python filter.
type helper struct {
	lastID atomic.Int64
	// waiting maps a request's ID to its chan reply.
	waiting sync.Map
	writing sync.Mutex
	input   io.WriteCloser
	kill    context.CancelFunc
	// ended is closed once the process has exited, and err then says why.
	ended chan struct{}
	err   error
}

func (b *Bridge) runningHelper() (*helper, error) {
	if b.options.NativeOnly {
		return nil, ErrNativeOnly
	}
	b.helperMu.Lock()
	defer b.helperMu.Unlock()
	if b.helper == nil && b.startErr == nil {
		b.helper, b.startErr = b.startHelper()
	}
	return b.helper, b.startErr
}

func (b *Bridge) startHelper() (*helper, error) {
	python, err := findAnsiblePython(b.runCtx)
	if err != nil {
		return nil, err
	}
	ctx, kill := context.WithCancel(context.WithoutCancel(b.runCtx))
	h := &helper{kill: kill, ended: make(chan struct{})}
	command := exec.CommandContext(ctx, python[0], append(python[1:], "-c", prelude+helperScript)...)
	command.Env = append(os.Environ(), "ANSIBLE_LIBRARY="+strings.Join(b.options.Config.ModulePath, ":"))
	var complaints tail
	command.Stderr, command.WaitDelay = &complaints, helperGrace
	input, inputErr := command.StdinPipe()
	output, outputErr := command.StdoutPipe()
	if err = errors.Join(inputErr, outputErr); err == nil {
		err = command.Start()
	}
	if err != nil {
		kill()
		return nil, fmt.Errorf("could not start Ansible's Python: %w", err)
	}
	h.input = input
	go func() {
		h.deliver(output)
		_ = command.Wait() // ProcessState holds the same information
		h.err = fmt.Errorf("%s, which runs Ansible's code, ended (%s): %s", python[0], command.ProcessState, lastLine(string(complaints)))
		close(h.ended)
	}()
	return h, nil
}

func (h *helper) deliver(output io.Reader) {
	for decoder := json.NewDecoder(output); ; {
		var next reply
		if err := decoder.Decode(&next); err != nil {
			if !errors.Is(err, io.EOF) {
				h.kill()
			}
			return
		}
		if replies, ok := h.waiting.Load(next.ID); ok {
			replies.(chan reply) <- next
		}
	}
}

func (h *helper) stop() {
	_ = h.input.Close() // the helper may have exited already
	select {
	case <-h.ended:
	case <-time.After(helperGrace):
	}
	h.kill()
	<-h.ended
}

func (h *helper) send(r request) error {
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	h.writing.Lock()
	defer h.writing.Unlock()
	_, _ = h.input.Write(append(line, '\n')) // a broken pipe is reported, with its cause, when the helper exits
	return nil
}

// ask sends a request to the helper and decodes the answer into result. Only lookups need vars.
func (b *Bridge) ask(ctx context.Context, r request, vars Variables, result any) error {
	h, err := b.runningHelper()
	if err != nil {
		return err
	}
	r.ID, r.Homes = h.lastID.Add(1), b.homes()
	// A request has at most one reply outstanding, so deliver never blocks.
	replies := make(chan reply, 1)
	h.waiting.Store(r.ID, replies)
	defer h.waiting.Delete(r.ID)
	var varErr error
	for err = h.send(r); err == nil; {
		select {
		case <-ctx.Done():
			// Tell a lookup that is still running to stop waiting for answers.
			return errors.Join(context.Cause(ctx), h.send(request{ID: r.ID, Op: "abandon"}))
		case <-h.ended:
			return h.err
		case got := <-replies:
			if got.Variable == nil {
				return b.conclude(got, vars, varErr, result)
			}
			answer := request{ID: r.ID}
			if v, defined, err := vars.Var(*got.Variable); err != nil {
				answer.Error, varErr = err.Error(), err
			} else if defined {
				answer.Value = wire{value.Tuple{v}}
			}
			err = h.send(answer)
		}
	}
	return err
}

func (b *Bridge) conclude(got reply, vars Variables, varErr error, result any) error {
	warn := b.options.Warn
	if vars != nil {
		warn = vars.Warn
	}
	for _, warning := range got.Warnings {
		warn(diag.Warning{Name: "plugin", Msg: warning})
	}
	switch {
	case got.Error == nil:
		return json.Unmarshal(got.Result, result)
	case varErr != nil:
		return varErr
	case got.Undefined:
		return diag.Errorf(diag.Undefined, diag.Pos{}, "%s", *got.Error)
	}
	return errors.New(*got.Error)
}

// tail is a writer that keeps only the last bytes written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const kept = 4096
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-kept):]
	return len(p), nil
}
