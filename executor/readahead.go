package executor

import (
	"context"
	"time"

	"goplay/internal/host/readahead"
	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/jinja"
	"goplay/modules"
)

// observes reports whether a module's tasks may be read ahead.
func observes(module *modules.Definition) bool { return module.ObservesFiles || module.ObservesHost }

// aheadHost returns the host of a module that takes part in reading ahead, or nil for any other. mayRead says whether this
// attempt may use and add to what has been read. ctx must hold nothing that belongs to this one task, such as its gate.
func (m moduleRun) aheadHost(ctx context.Context, open opener, mayRead bool) *readahead.Host {
	if m.handedOver != "" {
		// It counts as acting, also in check mode.
		return nil
	}
	gathers := m.module.Traits.Has(event.GathersFacts)
	if !observes(m.module) && !gathers {
		return nil
	}
	r := m.runner
	mayRead = mayRead && r.config.ReadAhead && r.plan == nil && !r.options.Step && m.route.target == m.member.host
	// The command of any other host would make the answers stale.
	alone := len(m.batch.members) == 1
	// The first facts of a host travel with its login, and little can be guessed without them.
	follows := m.module.Traits.Has(event.RunsCommand) || gathers && m.member.hasGatheredFacts()
	host := readahead.NewHost(readahead.Task{
		Run: &r.acts, Memory: &m.member.ahead, Open: open,
		Guess:           func(guesses *readahead.Guesses) { m.guessOnwards(ctx, guesses) },
		EndsWithCommand: mayRead && alone && follows && m.module == m.definition,
	})
	if gathers {
		// The scripts in facts.d may do anything.
		host.Act()
	} else if !mayRead {
		host.Afresh()
	}
	return host
}

// opener returns a task's host, and how it is reached.
type opener func() (transport.Host, readahead.Login, error)

func (open opener) lazy() transport.Host {
	return transport.Lazy(func() (transport.Host, error) {
		host, _, err := open()
		return host, err
	})
}

// runModule runs the module on task.Host, or on ahead if that is not nil.
func (m moduleRun) runModule(ctx context.Context, task modules.Task, ahead *readahead.Host) modules.Outcome {
	if ahead == nil {
		if !m.module.Inert {
			defer m.runner.acts.Act()()
		}
		return modules.Run(ctx, m.module, m.args, &task)
	}
	defer ahead.Close()
	task.Host, task.Templates = ahead, &renderedOnce{Templates: task.Templates}
	first := task
	observed := modules.Observe(ctx, m.module, m.args, &first)
	// Nothing is written, and no failure is reported, on the strength of what was read ahead.
	if ahead.Planned(observed.Idle() || task.Check && observed.Acts()) {
		observed.Discard()
		observed = modules.Observe(ctx, m.module, m.args, &task)
	}
	if !observed.Idle() && !task.Check {
		ahead.Act()
	}
	return observed.Apply(ctx)
}

// actInBackground stops reading ahead while an async job may be running. Call the result when the task has ended.
func (r *Runner) actInBackground(task *modules.Task) (taskEnded func()) {
	end := r.acts.Act()
	if task.Poll > 0 {
		return end
	}
	limit := task.Async
	return func() { time.AfterFunc(limit, end) }
}

// renderedOnce lets a module plan twice without running the lookups of its template twice.
type renderedOnce struct {
	modules.Templates
	path, text string
	err        error
}

func (r *renderedOnce) RenderFile(path string, syntax jinja.Syntax, extra *value.Map) (string, error) {
	if r.path != path {
		r.path = path
		r.text, r.err = r.Templates.RenderFile(path, syntax, extra)
	}
	return r.text, r.err
}
