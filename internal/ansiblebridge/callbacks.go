package ansiblebridge

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"goplay/internal/diag"
	"goplay/internal/lazy"
	"goplay/internal/output/event"
	"goplay/internal/value"
)

//go:embed callbacks.py
var callbacksScript string

var callbacksExtension = extension{"goplay_callbacks", callbacksScript}

// callbackGrace is how long callbacks get after the run, to send what they have queued.
const callbackGrace = 30 * time.Second

// CallbackOptions say which callbacks run, and what they are told besides events.
type CallbackOptions struct {
	// Enabled is callbacks_enabled without the callbacks that goplay has itself.
	Enabled []string
	// Flags is the command line, under the names of Ansible's CLIARGS. ExtraVars holds stored values.
	Flags, ExtraVars *value.Map
	// Inventory returns the hosts and groups, as Entities has them.
	Inventory func() *value.Map
	// Print shows what a callback wrote, without its last line feed.
	Print func(text string, onStderr bool)
	// Exit is called when a callback ends the run with sys.exit.
	Exit func(callback string, code int)
}

// Callbacks passes a run's events to Ansible's notification and aggregate callbacks. They have a Python process of their
// own, so that none can hold up or end the one that runs lookups and filters.
type Callbacks struct {
	bridge  *Bridge
	options CallbackOptions
	helper  *helper

	mu sync.Mutex
	// stopped is set once the callbacks can take no more events.
	stopped bool
	// tasks numbers the tasks of the current play that the callbacks know.
	tasks    map[*event.Task]int
	lastTask int
	told     *value.Map
}

// heard is what callbacks did on a request.
type heard struct {
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
	// Exit is the code with which the callback ExitBy has ended the run.
	Exit   *int   `json:"exit"`
	ExitBy string `json:"exit_by"`
	// Loaded counts the callbacks that run, and Missing lists the enabled ones that Ansible does not have.
	Loaded  int      `json:"loaded"`
	Missing []string `json:"missing"`
}

var (
	stdoutCallback = lazy.Regexp(`(?m)^\s+CALLBACK_TYPE\s*=\s*u?['"]stdout['"]`)
	needsEnabled   = lazy.Regexp(`(?m)^\s+CALLBACK_NEEDS_(ENABLED|WHITELIST)\s*=\s*True\b`)
)

// CallbackNames returns the callbacks that may run, judging by their source: the user's own, and then the enabled ones.
// It starts no Python.
func (b *Bridge) CallbackNames(enabled []string) (names []string) {
	var ofStdout []string
	for _, file := range b.ownPlugins(b.foldersNamed("callback_plugins"), b.options.Config.Display.CallbackPath) {
		switch {
		case stdoutCallback().MatchString(file.source):
			ofStdout = append(ofStdout, file.name)
		case file.isIn(enabled) || strings.Contains(file.source, "CallbackModule") && !needsEnabled().MatchString(file.source):
			names = append(names, file.name)
		}
	}
	for _, name := range enabled {
		if name = strings.TrimPrefix(name, "ansible.legacy."); name != "" && !slices.Contains(names, name) && !slices.Contains(ofStdout, name) {
			names = append(names, name)
		}
	}
	return names
}

// StartCallbacks returns nil if no callback runs. It warns of each that cannot.
func (b *Bridge) StartCallbacks(ctx context.Context, options CallbackOptions) *Callbacks {
	names := b.CallbackNames(options.Enabled)
	if len(names) == 0 {
		return nil
	}
	c := &Callbacks{bridge: b, options: options}
	got, err := c.load(ctx, names)
	if err != nil {
		got.Missing = names
	}
	b.warnOfCallbacks(got.Missing, err)
	if c.pass(got); got.Loaded == 0 {
		c.Close()
		return nil
	}
	return c
}

// CheckCallbacks warns of the callbacks for which there is no Ansible. It loads none, since that may have effects.
func (b *Bridge) CheckCallbacks(enabled []string) {
	if !b.hasAnsible() {
		b.warnOfCallbacks(b.CallbackNames(enabled), b.whyNoPython())
	}
}

func (b *Bridge) warnOfCallbacks(names []string, noPython error) {
	for _, name := range names {
		warning := diag.Warning{Name: "unknown_callback", Msg: fmt.Sprintf("goplay has no callback %q, so the run goes on without it", name)}
		if noPython != nil {
			warning.Hint = "it needs Ansible's Python: " + noPython.Error()
		}
		b.options.Warn(warning)
	}
}

func (c *Callbacks) load(ctx context.Context, names []string) (got heard, err error) {
	b := c.bridge
	if !b.hasAnsible() {
		return got, b.whyNoPython()
	}
	// goplay writes to the log what callbacks print.
	if c.helper, err = b.startHelper("ANSIBLE_LOG_PATH=" + os.DevNull); err != nil {
		return got, err
	}
	for _, e := range []extension{varsExtension, callbacksExtension} {
		if err = b.extend(ctx, c.helper, e); err != nil {
			return got, err
		}
	}
	args := wire{[]any{value.List(names), value.List(c.options.Enabled), c.options.Flags, c.options.ExtraVars}}
	err = b.askOf(ctx, c.helper, request{Op: "load_callbacks", Value: args}, nil, &got)
	return got, err
}

// Notify returns once every callback has dealt with the event, as in Ansible.
func (c *Callbacks) Notify(ctx context.Context, e event.Event) {
	happened := describeEvent(e)
	if happened.fields == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return
	}
	if _, isPlay := e.(event.PlayStart); isPlay {
		c.tasks = map[*event.Task]int{}
		if inventory := c.options.Inventory(); inventory != c.told {
			c.told = inventory
			happened.fields.Set("inventory", inventory)
		}
	}
	if task := happened.task; task != nil {
		if c.tasks[task] == 0 {
			c.lastTask++
			c.tasks[task] = c.lastTask
			happened.fields.Set("new_task", describeTask(task))
		}
		happened.fields.Set("task", c.tasks[task])
	}
	asker := &noTask{warn: func(warning diag.Warning) {
		warning.Secret = happened.secret
		c.bridge.options.Warn(warning)
	}}
	var got heard
	err := c.bridge.askOf(ctx, c.helper, request{Op: "notify", Name: happened.name, Value: wire{happened.fields}}, asker, &got)
	if err != nil && ctx.Err() == nil {
		asker.Warn(diag.Warning{Name: "plugin", Msg: "the run goes on without its callbacks: " + err.Error()})
	}
	c.stopped = err != nil
	c.pass(got)
}

func (c *Callbacks) pass(got heard) {
	if got.Stdout != "" {
		c.options.Print(strings.TrimSuffix(got.Stdout, "\n"), false)
	}
	if got.Stderr != "" {
		c.options.Print(strings.TrimSuffix(got.Stderr, "\n"), true)
	}
	if got.Exit != nil {
		c.stopped = true
		c.options.Exit(got.ExitBy, *got.Exit)
	}
}

// Close lets the callbacks finish what they do at exit, and ends their process.
func (c *Callbacks) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	grace := callbackGrace
	if c.stopped {
		grace = helperGrace
	}
	if c.stopped = true; c.helper != nil {
		c.helper.stopWithin(grace)
	}
}
