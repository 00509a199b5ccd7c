package preflight

import (
	"cmp"
	"slices"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/modules"
	"goplay/parser"
)

func (s *survey) nodes(nodes []parser.Node, arriving party) {
	for _, node := range nodes {
		switch node := node.(type) {
		case *parser.Task:
			s.task(node, arriving)
		case *parser.Block:
			s.nodes(node.Body, arriving)
			s.nodes(node.Rescue, arriving.doubted())
			s.nodes(node.Always, arriving)
			if node.Role != nil {
				s.endings = slices.DeleteFunc(s.endings, func(e ending) bool { return e.role == node.Role })
			}
		}
	}
}

func (s *survey) task(task *parser.Task, calls party) {
	if selected := s.selects(task); !selected && !s.run.Thorough {
		return
	} else if !selected || s.run.SkipsTasks || !fixedTags(task) {
		calls = calls.doubted()
	}
	defer func(outer playSurvey) { s.current, s.calls, s.vaulted = outer.current, outer.calls, outer.vaulted }(s.playSurvey)
	s.current, s.calls, s.vaulted = task, calls, task.Vaulted
	if s.decides() || task.Builtin != "" {
		s.calls = s.stillPlaying(calls)
	} else if s.calls = s.sample(calls); len(calls) > 0 && s.seen[task.Pos] {
		s.notify(task)
		return
	}
	if len(s.calls) > 0 {
		s.settings(s.calls.certain(), task.Name)
		s.decideWhoRuns()
	}
	if len(s.calls) == 0 {
		s.passed[task.Pos] = true
		return
	}
	if s.isNew(task.Pos) {
		s.report.Tasks++
	}
	certain := s.calls.certain()
	s.inherited(&task.Context, certain)
	if loop := task.Loop; loop != nil {
		s.settings(certain, loop.Label, loop.Pause)
		s.conditions(loop.BreakWhen, certain)
	}
	s.settings(certain, task.MoreArgs, task.Retries, task.Delay, task.Async, task.Poll, task.DelegateTo, task.BecomeUser, task.Notify)
	for _, conditions := range [][]parser.Setting{task.ChangedWhen, task.FailedWhen, task.Until} {
		s.conditions(conditions, certain)
	}
	s.stored(task.Action, certain)
	s.stored(task.Args, certain)
	s.action(task, certain)
	if task.Register != "" {
		s.altered.add(task.Register)
	}
}

func (s *survey) action(task *parser.Task, certain bool) {
	switch name, isFixed := task.Action.(string); {
	case task.Builtin == parser.Meta:
		s.meta(task)
		return
	case task.Builtin != "":
		s.include(task)
		return
	case isFixed:
		s.module(task, name, certain)
	default:
		s.eachText(task.Action, func(c cohort, name text) {
			if !name.known || name.secret {
				s.unread(task.Pos, "the module's name is computed")
				s.noteComputedModule(name.pattern)
				return
			}
			defer func(all party) { s.calls = all }(s.calls)
			s.calls = party{c}
			s.module(task, name.text, c.certain)
		})
	}
	s.notify(task)
	s.noteLocalWork(task)
}

// selects takes a task whose tags are computed for selected, since they may need a lookup.
func (s *survey) selects(task *parser.Task) bool { return !fixedTags(task) || s.play.Selects(task) }

func fixedTags(task *parser.Task) bool {
	return !slices.ContainsFunc(task.Tags, func(tag parser.Setting) bool { return !modules.IsFixed(tag.Value) })
}

// inherited reads the keywords that can be inherited, other than when.
func (s *survey) inherited(c *parser.Context, certain bool) {
	for _, vars := range slices.Concat(c.Vars, c.Params) {
		s.variables(vars.Map)
	}
	for _, setting := range slices.Concat(c.Environment, c.ModuleDefaults) {
		s.stored(setting.Value, false)
	}
	s.settings(certain, c.Become, c.RemoteUser, c.RunOnce, c.NoLog, c.CheckMode, c.Diff, c.IgnoreErrors, c.Throttle, c.Timeout)
	// A variable overrides either keyword.
	s.namedBy(Connection, c.Connection, false)
	method := cmp.Or(c.BecomeMethod, &parser.Setting{Value: s.run.Config.BecomeMethod, Pos: s.written.Pos})
	if c.Become != nil && c.Become.Value != false || c.Become == nil && s.run.Config.Become {
		s.namedBy(Become, method, certain && (c.Become == nil || c.Become.Value == true))
	}
	if c.Debugger != nil {
		s.add(event.Finding{Kind: "keyword", Name: "debugger", Support: event.Missing, Pos: c.Debugger.Pos, Certain: true, Hint: "remove it, or set it to never"})
	}
}

func (s *survey) module(task *parser.Task, name string, certain bool) {
	definition := s.nativeModule(task, name, certain)
	if definition == nil {
		return
	}
	for _, option := range definition.Unrendered {
		items, isList := task.Args.Value(option).([]any)
		if !isList {
			items = []any{task.Args.Value(option)}
		}
		for _, item := range items {
			s.conditions([]parser.Setting{{Value: item, Pos: cmp.Or(task.Args.PosOf(option), task.Pos)}}, certain)
		}
	}
	s.eachArguments(task, definition, func(c cohort, args *arguments) {
		if !args.handedOver {
			s.checkOptions(c, definition, args)
		}
		s.sources(c, definition, args)
		if definition.HasOption("argument_spec") {
			s.requiredArguments(c)
		}
		s.noteAlterations(c, definition, args)
	})
}

// tolerates reports whether the task goes on after a failure, as one does whose file is optional.
func tolerates(task *parser.Task) bool {
	return task != nil && (task.IgnoreErrors != nil && task.IgnoreErrors.Value != false || isNever(task.FailedWhen))
}

func hasNoLog(task *parser.Task) bool {
	return task != nil && task.NoLog != nil && task.NoLog.Value != false
}

func isNever(conditions []parser.Setting) bool {
	return slices.ContainsFunc(conditions, func(c parser.Setting) bool {
		return c.Value == false || c.Value == "false" || c.Value == "False"
	})
}

// failure records an error that a call would meet. If the error comes from variables and the call is in doubt, the
// condition that is in doubt may well guard against it, so it is only noted.
func (s *survey) failure(kind, name string, pos diag.Pos, err error, certain, computed bool) {
	if computed && !certain {
		s.unread(pos, "if the task runs: "+diag.At(pos, hiddenIf(s.vaulted, err)).Msg)
		return
	}
	s.problem(kind, name, pos, err, certain)
}
