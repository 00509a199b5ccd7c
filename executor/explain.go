package executor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"goplay/internal/diag"
	"goplay/internal/event"
	"goplay/internal/value"
	"goplay/parser"
)

// whyFalse returns a condition with its values, and where it was written.
func (v *view) whyFalse(task *parser.Task, condition *parser.Setting) event.Condition {
	return event.Condition{
		Text: v.Explain(condition.Value), Pos: condition.Pos,
		Inherited: condition.Pos.File != task.Pos.File || condition.Pos.Line < task.Pos.Line,
	}
}

// explainTags says that the tags left a task out, which Ansible passes over in silence.
func (b *batch) explainTags(ctx context.Context, task *parser.Task) {
	if !b.runner.options.Explain {
		return
	}
	// The tags have just been evaluated.
	tags, _ := b.tagsOf(ctx, &task.Context)
	config := b.runner.config
	why := "--skip-tags " + strings.Join(config.SkipTags, ",") + " leaves it out"
	switch {
	case selectedByTags(tags, config.Tags, nil):
	case len(config.Tags) == 0:
		why = "never leaves it out unless --tags names one of them"
	default:
		why = "--tags " + strings.Join(config.Tags, ",") + " does not select it"
	}
	has := "it has no tags"
	if len(tags) > 0 {
		has = "its tags are " + strings.Join(tags, ", ")
	}
	b.runner.emit(event.Remark{Pos: task.Pos, Text: fmt.Sprintf("not run: %q: %s, and %s", writtenTitle(task), has, why)})
}

// explainVariables reports the variables of --explain-var, for each member on which they are not as last reported.
func (s *step) explainVariables(ctx context.Context) {
	for _, name := range s.runner.options.ExplainVars {
		for _, m := range s.members {
			// The member's job reports a scope that cannot be made.
			scope, err := s.place.scope(ctx, m.host)
			if err != nil {
				continue
			}
			report := scope.explain(ctx, name)
			report.Task, report.Host = s.event, m.name
			if state := fmt.Sprint(value.Repr(report.Value), report.Problem, places(report.Definitions)); m.explained[name] != state {
				if m.explained == nil {
					m.explained = map[string]string{}
				}
				m.explained[name] = state
				s.runner.emit(report)
			}
		}
	}
}

func places(definitions []event.Definition) []diag.Pos {
	list := make([]diag.Pos, len(definitions))
	for i, d := range definitions {
		list[i] = d.Pos
	}
	return list
}

// explain evaluates a variable without running lookups, and lists its definitions.
func (s *scope) explain(ctx context.Context, name string) event.Variable {
	report := event.Variable{Name: name}
	define := func(layer string, pos diag.Pos, stored any) {
		written, marks := unrendered(asSecretIfPassword(name, stored))
		report.Definitions = append(report.Definitions, event.Definition{Layer: layer, Pos: pos, Written: written, Secret: marks&value.Secret != 0})
	}
	if _, isMagic := s.magic(name); isMagic {
		report.Definitions = append(report.Definitions, event.Definition{Layer: "magic variable"})
	}
	s.host.mu.RLock()
	for _, l := range slices.Collect(s.ladder) {
		if stored, ok := l.vars.Get(name); ok {
			define(l.kind, l.vars.PosOf(name), stored)
		}
	}
	s.host.mu.RUnlock()

	s.noLookups = new(atomic.Bool)
	v := s.view(ctx)
	plain, defined, err := v.Var(name)
	switch {
	case s.noLookups.Load():
		report.Problem = "it needs a lookup, which runs only when a task uses the variable"
	case err != nil:
		report.Problem = diag.At(diag.Pos{}, err).Msg
	case !defined:
		report.Problem = "it is not defined"
	default:
		report.Value = plain
	}
	report.Secret = v.Marks()&value.Secret != 0
	return report
}

// asSecretIfPassword marks the connection variables that hold passwords, keys and tokens.
func asSecretIfPassword(name string, stored any) any {
	if strings.HasPrefix(name, "ansible_") {
		for _, ending := range []string{"_pass", "_password", "_passphrase", "_private_key", "_token"} {
			if strings.HasSuffix(name, ending) {
				return value.Mark(stored, value.Secret)
			}
		}
	}
	return stored
}

// withIncludeChain adds to an error the imports and includes that led to its task, the nearest first.
func withIncludeChain(err *diag.Error, task *parser.Task) *diag.Error {
	const most = 5
	chained := diag.At(task.Pos, err)
	for i, pos := range slices.Backward(task.Via) {
		if len(task.Via)-i <= most {
			chained.Notes = append(chained.Notes, diag.Note{Pos: pos, Text: "reached from"})
		}
	}
	return chained
}
