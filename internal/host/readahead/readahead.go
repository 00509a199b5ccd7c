// Package readahead keeps a host's answers to the questions that coming tasks are expected to ask.
//
// The executor guesses at the coming tasks, and runs their modules on a Guesses, which collects their questions. A wrong
// guess costs only time, because an answer serves only the very same question, asked through the same Login.
package readahead

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"goplay/internal/host/transport"
)

// life is how long an answer stays valid. It is short because a host can change at any time.
const life = time.Second

// Run knows when anything in a run acts. Two hosts may be one machine, and one machine can change another, so whatever
// acts makes the answers of all hosts stale.
type Run struct {
	mu     sync.Mutex
	acting int
	// epoch counts the starts and the ends of acts.
	epoch int
	// logins holds, by the name of a host, the ways in which it has been reached.
	logins map[string][]Login
}

// Act says that something may be changing a host, or waiting for one to change, until end is called.
func (r *Run) Act() (end func()) {
	r.count(1)
	return sync.OnceFunc(func() { r.count(-1) })
}

// Interrupt makes all answers stale.
func (r *Run) Interrupt() { r.count(0) }

// NoteLogin is called before a task reaches its host. Logging in as a further user makes all answers stale, since that may
// make the user's home or start their services.
func (r *Run) NoteLogin(login Login) {
	login.environment = ""
	r.mu.Lock()
	defer r.mu.Unlock()
	known := r.logins[login.settings.Name]
	if slices.Contains(known, login) {
		return
	}
	if len(known) > 0 {
		r.epoch++
	} else if r.logins == nil {
		r.logins = map[string][]Login{}
	}
	r.logins[login.settings.Name] = append(known, login)
}

func (r *Run) count(acts int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.acting += acts
	r.epoch++
}

func (r *Run) state() (epoch, acting int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.epoch, r.acting
}

// Login is all that an answer depends on, besides the question and the state of the host.
type Login struct {
	settings    transport.Settings
	become      transport.Become
	environment string
}

// NewLogin returns the login of a task with that environment.
func NewLogin(settings transport.Settings, become transport.Become, env map[string]string) Login {
	return Login{settings, become, fmt.Sprintf("%q", env)}
}

// isDistant is false where asking costs no round trip, and for Windows, whose shell answers no surveys.
func (l Login) isDistant() bool { return l.settings.Kind != "local" && l.settings.WindowsShell == "" }

// question is a query, or else a command in a form that can be compared.
type question struct {
	query   transport.Query
	command string
}

func commandQuestion(c transport.Command) question {
	return question{command: commandKey(c.Argv, c.Env)}
}

// commandKey relies on a command having no zero byte in it.
func commandKey(argv []string, env map[string]string) string {
	return fmt.Sprintf("%q", env) + strings.Join(argv, "\x00")
}

// answer is that to a query or to a command.
type answer struct {
	file   transport.File
	output transport.Output
}
