package ansiblebridge

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/value"
	"goplay/modules"
)

// Handover is a task that Ansible's own code runs on one host. It holds what modules.Task does not.
type Handover struct {
	// Args are plain values, and Written the same arguments as the task wrote them. Untrusted says that rendering them
	// read text that the user did not write.
	Args, Written *value.Map
	Untrusted     bool
	Collections   []string
	// Keywords holds plain values under the names of the attributes of Ansible's tasks.
	Keywords *value.Map
	// ModuleDefaults are stored values. Ansible applies them, also to the modules that a plugin calls.
	ModuleDefaults []any
	// Vars are the task's variables, and HostVars those of each host.
	Vars, HostVars value.Mapping
	// Target is the host that the task acts on: its own, or its delegate.
	Target, Play, PlaybookDir string
	SearchPath                []string
	Role                      *Role
	// Password and BecomePassword apply where no variable gives one.
	Password, BecomePassword string
	// Once says that the task runs on one host for all.
	Once bool
}

// Role is the role that a task belongs to.
type Role struct {
	Name       string `json:"name"`
	Dir        string `json:"dir"`
	Collection string `json:"collection"`
}

// Requests are what a plugin asks of the run, besides its result.
type Requests struct {
	NoLog, Reconnect bool
	Notify           []any
	// Invocation is the result's field of that name, in which the module has hidden its secret options.
	Invocation any
}

// workerTask is a Handover as worker.py reads it.
type workerTask struct {
	Action         string         `json:"action"`
	Args           wire           `json:"args"`
	Collections    []string       `json:"collections"`
	Keywords       wire           `json:"keywords"`
	ModuleDefaults wire           `json:"module_defaults"`
	Variables      wire           `json:"variables"`
	Passwords      wire           `json:"passwords"`
	Host           string         `json:"host"`
	Target         string         `json:"target"`
	Delegate       string         `json:"delegate"`
	Play           string         `json:"play"`
	Role           *Role          `json:"role"`
	Position       string         `json:"position"`
	PlaybookDir    string         `json:"playbook_dir"`
	SearchPath     []string       `json:"search_path"`
	Homes          []string       `json:"homes"`
	Flags          map[string]any `json:"flags"`
	Verbosity      int            `json:"verbosity"`
	Once           bool           `json:"once"`
	Fresh          bool           `json:"fresh"`
	Reset          bool           `json:"reset"`
}

// HandOver has Ansible run a task, and fills in its result. The error is the task's failure.
func (b *Bridge) HandOver(ctx context.Context, h *Handover, task *modules.Task, result *modules.Result) (Requests, error) {
	sender := &sender{Handover: h, task: task}
	end, err := b.runInWorker(ctx, sender, false)
	if err != nil {
		return Requests{}, aborted{err}
	}
	answer, _ := end.Value.plain.(*value.Map)
	result.Warnings = end.Warnings
	mayRepeatSecret := end.Decrypted || sender.sentSecret && end.ReadsVariables
	result.Secret = mayRepeatSecret || sender.sentSecret && len(h.ModuleDefaults) > 0
	requests := Requests{
		NoLog: value.Truth(answer.Value("_ansible_no_log")), Reconnect: end.WasReset,
		Notify: asList(answer.Value("_ansible_notify")), Invocation: answer.Value("invocation"),
	}
	if err = readPluginResult(answer, task.State, result); err != nil && !end.Returned && diag.KindOf(err) != diag.Unreachable {
		err = aborted{err}
	}
	if mayRepeatSecret && result.Facts != nil {
		facts := value.NewMap()
		for name, fact := range result.Facts.All() {
			facts.Set(name, value.Mark(fact, value.Secret))
		}
		result.Facts = facts
	}
	return requests, err
}

// ErrAborted is the cause of a failure for which the plugin gave no result. As in Ansible, failed_when and until do not apply.
var ErrAborted = errors.New("the plugin gave no result")

type aborted struct{ error }

func (a aborted) Unwrap() []error { return []error{a.error, ErrAborted} }

// HasReached reports whether a task for the host has been handed over.
func (b *Bridge) HasReached(host string) bool {
	b.workers.mu.Lock()
	defer b.workers.mu.Unlock()
	return b.workers.latest[host] != nil
}

// ResetConnection has Ansible's connection plugin reset its connection to the host, and returns the plugin's warnings.
func (b *Bridge) ResetConnection(ctx context.Context, h *Handover, task *modules.Task) ([]string, error) {
	// Any module will do, since it does not run.
	task.Action = "ansible.builtin.ping"
	end, err := b.runInWorker(ctx, &sender{Handover: h, task: task}, true)
	if err != nil {
		return nil, err
	}
	answer, _ := end.Value.plain.(*value.Map)
	return end.Warnings, failure(answer)
}

func (b *Bridge) runInWorker(ctx context.Context, s *sender, reset bool) (*workerMessage, error) {
	s.keyring = b.keyring
	message, err := s.message()
	if err != nil {
		return nil, err
	}
	w, fresh, err := b.takeWorker(s.Target)
	if err != nil {
		return nil, err
	}
	message.Homes, message.Flags, message.Fresh, message.Reset = b.homes(), b.options.Flags, fresh, reset
	end, err := w.run(ctx, message, s.answer)
	switch {
	case err != nil:
	case end.Spent:
		w.stop()
	default:
		b.workers.giveBack(w)
	}
	return end, err
}

func (s *sender) message() (*workerTask, error) {
	task := s.task
	keywords := s.Keywords.Clone()
	keywords.Update(value.NewMap("name", task.Name, "check_mode", task.Check, "diff", task.Diff, "timeout", 0,
		"async_val", int(task.Async.Seconds()), "poll", int(task.Poll.Seconds())))
	message := &workerTask{
		Action: task.Action, Args: wire{s.argument(s.Args, s.Written)}, Collections: s.Collections,
		Keywords: wire{s.stored(keywords, value.Untrusted)}, ModuleDefaults: wire{s.stored(s.ModuleDefaults, 0)},
		Variables: wire{s.variables(s.Vars)},
		Passwords: wire{s.stored(value.NewMap("conn_pass", value.OrNull(s.Password), "become_pass", value.OrNull(s.BecomePassword)), value.Untrusted)},
		Host:      task.HostName, Target: s.Target, Play: s.Play, Role: s.Role, Position: fmt.Sprintf("%s:%d", task.Pos.File, task.Pos.Line),
		PlaybookDir: s.PlaybookDir, SearchPath: s.SearchPath, Verbosity: task.Verbosity, Once: s.Once,
	}
	if s.Target != task.HostName {
		message.Delegate = s.Target
	}
	return message, s.err
}

// answer answers a question of the worker.
func (s *sender) answer(question string, about any) (any, error) {
	switch question {
	case "hosts":
		return value.List(s.HostVars.Names()), nil
	case "hostvars":
		vars, _ := s.HostVars.Var(value.Str(about))
		s.err = nil
		sent := s.stored(vars, 0)
		return sent, s.err
	case "decrypt":
		plaintext, err := s.keyring.Decrypt([]byte(strings.TrimSpace(value.Str(about))))
		return value.Bytes(plaintext), err
	case "say":
		s.task.Console.Say(value.Str(about))
		return nil, nil
	}
	return nil, fmt.Errorf("goplay has no answer to %q", question)
}
