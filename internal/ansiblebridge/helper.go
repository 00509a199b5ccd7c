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
	Source      string   `json:"source,omitempty"`
	Value       wire     `json:"value"`
	Error       string   `json:"error,omitempty"`
}

// reply is a line of the helper's output: the end of a request, or a question.
type reply struct {
	ID int64 `json:"id"`
	// Question is "variable" or "decrypt", with the name or the vault data in About, or else "names".
	Question  string          `json:"question"`
	About     string          `json:"about"`
	Result    json.RawMessage `json:"result"`
	Error     *string         `json:"error"`
	Undefined bool            `json:"undefined"`
	// Secret says that the plugin has decrypted something.
	Secret   bool     `json:"secret"`
	Warnings []string `json:"warnings"`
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
	// extensions holds the names of the further scripts that the process has loaded.
	extensions memo[string, bool]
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

// EndHelper ends the Python on the controller, if it still runs. Close does that too.
func (b *Bridge) EndHelper() {
	b.helperMu.Lock()
	defer b.helperMu.Unlock()
	if b.helper != nil {
		b.helper.stop()
	}
}

func (b *Bridge) startHelper(env ...string) (*helper, error) {
	python, err := findAnsiblePython(b.runCtx)
	if err != nil {
		return nil, err
	}
	ctx, kill := context.WithCancel(context.WithoutCancel(b.runCtx))
	h := &helper{kill: kill, ended: make(chan struct{})}
	command := exec.CommandContext(ctx, python[0], append(python[1:], "-c", prelude+helperScript)...)
	command.Env = append(os.Environ(), "ANSIBLE_LIBRARY="+strings.Join(b.options.Config.ModulePath, ":"))
	command.Env = append(command.Env, env...)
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

func (h *helper) stop() { h.stopWithin(helperGrace) }

func (h *helper) stopWithin(grace time.Duration) {
	_ = h.input.Close() // the helper may have exited already
	select {
	case <-h.ended:
	case <-time.After(grace):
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

// extension is a script that adds operations to the helper. It is sent when it is first needed.
type extension struct{ module, source string }

func (b *Bridge) extend(ctx context.Context, h *helper, e extension) error {
	_, err := h.extensions.get(e.module, func() (bool, error) {
		return true, b.askOf(ctx, h, request{Op: "extend", Name: e.module, Source: e.source}, nil, new(any))
	})
	return err
}

// ask sends a request to the run's helper and decodes the answer into result. Only plugins need vars.
func (b *Bridge) ask(ctx context.Context, r request, vars Variables, result any) error {
	h, err := b.runningHelper()
	if err != nil {
		return err
	}
	return b.askOf(ctx, h, r, vars, result)
}

func (b *Bridge) askOf(ctx context.Context, h *helper, r request, vars Variables, result any) (err error) {
	if vars == nil {
		vars = &noTask{warn: b.options.Warn}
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
			// Tell a plugin that is still running to stop waiting for answers.
			return errors.Join(context.Cause(ctx), h.send(request{ID: r.ID, Op: "abandon"}))
		case <-h.ended:
			return h.err
		case got := <-replies:
			if got.Question == "" {
				return conclude(got, vars, varErr, result)
			}
			answer, failure := b.answer(got, vars)
			if failure != nil && got.Question == "variable" && diag.KindOf(varErr) != diag.Unknown {
				varErr = failure
			}
			if failure != nil {
				err = h.send(request{ID: r.ID, Error: failure.Error()})
			} else {
				err = h.send(request{ID: r.ID, Value: wire{answer}})
			}
		}
	}
	return err
}

func (b *Bridge) answer(asked reply, vars Variables) (any, error) {
	switch asked.Question {
	case "names":
		return value.List(vars.VarNames()), nil
	case "decrypt":
		plaintext, err := b.keyring.Decrypt([]byte(asked.About))
		return value.Bytes(plaintext), err
	}
	v, defined, err := vars.Var(asked.About)
	if !defined || err != nil {
		return nil, err
	}
	return value.Tuple{v}, nil
}

func conclude(got reply, vars Variables, varErr error, result any) error {
	if got.Secret {
		vars.MarkSecret()
	}
	for _, warning := range got.Warnings {
		vars.Warn(diag.Warning{Name: "plugin", Msg: warning})
	}
	switch {
	// A plugin that copes without a variable must not turn what a plan cannot know into a sure answer.
	case varErr != nil && (got.Error != nil || diag.KindOf(varErr) == diag.Unknown):
		return varErr
	case got.Error == nil:
		return json.Unmarshal(got.Result, result)
	case got.Undefined:
		return diag.Errorf(diag.Undefined, diag.Pos{}, "%s", *got.Error)
	}
	return errors.New(*got.Error)
}

// noTask is the Variables of a request that belongs to no task.
type noTask struct {
	warn   func(diag.Warning)
	secret bool
}

func (*noTask) Var(string) (any, bool, error) { return nil, false, nil }

func (*noTask) VarNames() []string { return nil }

func (n *noTask) MarkSecret() { n.secret = true }

func (n *noTask) Warn(warning diag.Warning) { n.warn(warning) }

// tail is a writer that keeps only the last bytes written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const kept = 4096
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-kept):]
	return len(p), nil
}
