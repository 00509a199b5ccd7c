package ansiblebridge

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"
)

// closingTime is how long a worker, or the forker, gets to close connections at the end of the run.
const closingTime = 10 * time.Second

// worker is a Python process that runs handed-over tasks, one at a time. It leads a process group, which holds the programs
// that its task has started.
type worker struct {
	forker   *forker
	pid      int
	socket   *net.UnixConn
	messages *json.Decoder
}

// workerMessage is a question that the worker asks while it runs a task or, without one, the task's end.
type workerMessage struct {
	Question string   `json:"question"`
	Value    wire     `json:"value"`
	Warnings []string `json:"warnings"`
	// ReadsVariables says that the task's plugin may have used any variable, and Decrypted that it has opened vault data.
	ReadsVariables bool `json:"reads_variables"`
	Decrypted      bool `json:"decrypted"`
	// Returned is false if the plugin could not start, or raised an exception.
	Returned bool `json:"returned"`
	// WasReset says that the plugin has asked for a new connection.
	WasReset bool `json:"was_reset"`
	// Spent says that the worker must run no other task: this one has left a program running in its process group, or may
	// have run a network module inside it.
	Spent bool `json:"spent"`
}

func newWorker(f *forker, pid int, socket *net.UnixConn) *worker {
	return &worker{forker: f, pid: pid, socket: socket, messages: json.NewDecoder(socket)}
}

// run has the worker run a task, and answers its questions. After an error, the worker has ended.
func (w *worker) run(ctx context.Context, task *workerTask, answer func(question string, about any) (any, error)) (*workerMessage, error) {
	stopWatching := context.AfterFunc(ctx, func() { _ = w.socket.SetDeadline(time.Now()) })
	end, err := w.converse(task, answer)
	switch inTime := stopWatching(); {
	case !inTime:
		w.cancel()
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, fmt.Errorf("the Python process that ran this task ended without a result (%s)", w.cancel())
	}
	return end, nil
}

func (w *worker) converse(task *workerTask, answer func(question string, about any) (any, error)) (*workerMessage, error) {
	for next := any(task); ; {
		var message workerMessage
		if err := json.NewEncoder(w.socket).Encode(next); err != nil {
			return nil, err
		} else if err := w.messages.Decode(&message); err != nil || message.Question == "" {
			return &message, err
		}
		var reply request
		if v, err := answer(message.Question, message.Value.plain); err != nil {
			reply.Error = err.Error()
		} else {
			reply.Value = wire{v}
		}
		next = reply
	}
}

// cancel ends the worker and the programs of its task, and says how the worker ended.
func (w *worker) cancel() string {
	_ = syscall.Kill(-w.pid, syscall.SIGTERM) // the group may be empty
	w.awaitExit(helperGrace)
	_ = syscall.Kill(-w.pid, syscall.SIGKILL)
	return w.forker.reap(w.pid)
}

// stop lets an idle worker close its connections and exit.
func (w *worker) stop() {
	w.awaitExit(closingTime)
	w.forker.reap(w.pid)
}

func (w *worker) awaitExit(limit time.Duration) {
	defer w.socket.Close()
	// Each of these fails only if the worker has ended, or if the time is up.
	_ = w.socket.CloseWrite()
	_ = w.socket.SetDeadline(time.Now().Add(limit))
	_, _ = io.Copy(io.Discard, w.socket)
}

// hasDied reports whether an idle worker has ended.
func (w *worker) hasDied() (died bool) {
	raw, err := w.socket.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) {
			_, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
			died = err == nil
		})
	}
	return died || err != nil
}

// workers are those of a run. There are as many as tasks have run at the same time.
type workers struct {
	mu     sync.Mutex
	forker *forker
	// refusal is set if the installed Ansible cannot be driven.
	refusal error
	idle    []*worker
	// latest maps a host to the worker that last reached it. Only that worker's connection to it is up to date.
	latest map[string]*worker
}

// runningForker returns the forker, and starts it if need be. The caller holds the lock of b.workers.
func (b *Bridge) runningForker() (_ *forker, err error) {
	all := &b.workers
	if all.refusal == nil && (all.forker == nil || all.forker.hasEnded()) {
		all.forker, all.refusal = b.startForker()
	}
	return all.forker, all.refusal
}

// takeWorker returns a worker for a task on host. fresh says that the worker must not use a connection that it has kept.
func (b *Bridge) takeWorker(host string) (w *worker, fresh bool, err error) {
	all := &b.workers
	all.mu.Lock()
	defer all.mu.Unlock()
	for w == nil && len(all.idle) > 0 {
		i := max(0, slices.Index(all.idle, all.latest[host]))
		w = all.idle[i]
		if all.idle = slices.Delete(all.idle, i, i+1); w.hasDied() {
			w.stop()
			w = nil
		}
	}
	if w == nil {
		f, err := b.runningForker()
		if err != nil {
			return nil, false, err
		} else if w, err = f.fork(); err != nil {
			return nil, false, err
		}
	}
	if all.latest == nil {
		all.latest = map[string]*worker{}
	}
	fresh, all.latest[host] = all.latest[host] != w, w
	return w, fresh, nil
}

func (all *workers) giveBack(w *worker) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.idle = append(all.idle, w)
}

func (all *workers) close() {
	all.mu.Lock()
	defer all.mu.Unlock()
	var closing sync.WaitGroup
	for _, w := range all.idle {
		closing.Go(w.stop)
	}
	closing.Wait()
	if all.idle = nil; all.forker != nil {
		all.forker.stop()
	}
}
