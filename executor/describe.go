package executor

import (
	"context"

	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/parser"
)

// ServeCallbacks passes each event to notify, after the sink, and makes events as detailed as Ansible's callback plugins
// need them. Call it before Run.
func (r *Runner) ServeCallbacks(notify func(event.Event)) {
	r.options.WholeResults, r.callbacks = true, notify
}

// keywordsOf returns a task's keywords for event.Task.
func (s *step) keywordsOf(ctx context.Context) *value.Map {
	if s.runner.callbacks == nil {
		return nil
	}
	task, noLog := s.task, s.first.NoLog()
	keywords := s.batch.sharedKeywords(ctx, &task.Context)
	keywords.Update(value.NewMap("no_log", noLog, "register", value.OrNull(task.Register)))
	if task.Name == nil {
		keywords.Set("name", "")
	}
	if role := task.Role(); role != nil {
		keywords.Set("role_path", role.Dir)
	}
	if noLog {
		return keywords
	}
	keywords.Set("args", task.Args.Clone())
	for name, conditions := range map[string][]parser.Setting{
		"when": task.When, "changed_when": task.ChangedWhen, "failed_when": task.FailedWhen, "until": task.Until, "listen": task.Listen,
	} {
		keywords.Set(name, writtenValues(conditions))
	}
	if task.Loop != nil {
		keywords.Update(value.NewMap("loop", task.Loop.Items.Value, "loop_with", value.OrNull(task.Loop.Lookup)))
	}
	vars := value.NewMap()
	for _, layer := range task.Vars {
		vars.Update(layer.Map)
	}
	keywords.Set("vars", vars)
	return keywords
}

// keywordsOfPlay returns a play's keywords for event.Play.
func (p *play) keywordsOfPlay(ctx context.Context) *value.Map {
	if p.runner.callbacks == nil {
		return nil
	}
	keywords := p.sharedKeywords(ctx, &p.Context)
	keywords.Update(value.NewMap("hosts", value.List(p.patterns), "vars", p.Variables.Clone(), "playbook_dir", p.Dir))
	setWritten(keywords, map[string]*parser.Setting{"serial": p.Serial, "strategy": p.Strategy, "gather_facts": p.GatherFacts, "order": p.Order})
	return keywords
}

func (p *play) sharedKeywords(ctx context.Context, c *parser.Context) *value.Map {
	tags, _ := p.tagsOf(ctx, c) // the error is reported where tags choose the tasks
	keywords := value.NewMap("tags", value.List(tags))
	setWritten(keywords, map[string]*parser.Setting{
		"become": c.Become, "become_user": c.BecomeUser, "become_method": c.BecomeMethod, "connection": c.Connection, "port": c.Port,
		"remote_user": c.RemoteUser, "delegate_to": c.DelegateTo, "run_once": c.RunOnce, "diff": c.Diff, "notify": c.Notify,
		"ignore_errors": c.IgnoreErrors, "ignore_unreachable": c.IgnoreUnreachable, "any_errors_fatal": c.AnyErrorsFatal,
	})
	return keywords
}

func setWritten(keywords *value.Map, settings map[string]*parser.Setting) {
	for name, setting := range settings {
		if setting != nil {
			keywords.Set(name, setting.Value)
		}
	}
}

func writtenValues(settings []parser.Setting) []any {
	values := make([]any, len(settings))
	for i := range settings {
		values[i] = settings[i].Value
	}
	return values
}
