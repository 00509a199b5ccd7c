package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/jinja"
	"goplay/parser"
)

// whyFalse returns one of a task's conditions with its values, and where it was written.
func (v *view) whyFalse(task *parser.Task, condition *parser.Setting) event.Condition {
	explained := event.Condition{Text: v.withValues(condition.Value, false), Pos: condition.Pos}
	for i := range len(task.When) - task.OwnWhen {
		explained.Inherited = explained.Inherited || condition == &task.When[i]
	}
	return explained
}

// withValues explains a condition whose result is known.
func (v *view) withValues(condition any, holds bool) string {
	if v.scope.vaulted() {
		condition = value.Mark(condition, value.Secret)
	}
	if holds {
		return v.ExplainTrue(condition)
	}
	return v.Explain(condition)
}

// decision says what the conditions of a keyword came to, given the one that is false, if any. It shows the values that v sees,
// unless hidden is set.
func (v *view) decision(keyword string, conditions []parser.Setting, failed *parser.Setting, hidden bool) diag.Note {
	note := diag.Note{Text: keyword + " is true", Pos: conditions[0].Pos}
	if failed != nil {
		note, conditions = diag.Note{Text: keyword + " is false", Pos: failed.Pos}, []parser.Setting{*failed}
	}
	var clauses []string
	for _, condition := range conditions {
		if _, isFixed := condition.Value.(bool); !isFixed && !hidden {
			clauses = append(clauses, v.withValues(condition.Value, failed == nil))
		}
	}
	if clauses != nil {
		note.Text += ": " + strings.Join(clauses, "; ")
	}
	return note
}

// withNote returns a copy of err that has one more note.
func withNote(err *diag.Error, note diag.Note) *diag.Error {
	noted := *err
	noted.Notes = append(slices.Clip(err.Notes), note)
	return &noted
}

// explainLeftOut says why a task that gets no banner was not run.
func (b *batch) explainLeftOut(task *parser.Task, why string) {
	if b.runner.options.Explain {
		b.runner.emit(event.Remark{Pos: task.Pos, Task: publicTitle(task), Text: fmt.Sprintf("not run: %q, as %s", publicTitle(task), why)})
	}
}

// explainTags reports that the tags excluded a task. Ansible prints nothing for such a task.
func (b *batch) explainTags(ctx context.Context, task *parser.Task) {
	if !b.runner.options.Explain {
		return
	}
	// The tags have just been evaluated.
	tags, _ := b.tagsOf(ctx, &task.Context)
	config := b.runner.config
	has := "it has no tags"
	if task.Vaulted {
		has = "its tags are vaulted"
	} else if len(tags) > 0 {
		has = "it is tagged " + strings.Join(tags, ", ")
	}
	switch {
	case selectedByTags(tags, config.Tags, nil):
		b.explainLeftOut(task, has+" and --skip-tags is "+strings.Join(config.SkipTags, ","))
	case len(config.Tags) == 0:
		b.explainLeftOut(task, has+" and no --tags asks for it")
	case task.Included:
		b.explainLeftOut(task, has+" and --tags is "+strings.Join(config.Tags, ",")+"; an include does not pass its own tags on")
	default:
		b.explainLeftOut(task, has+" and --tags is "+strings.Join(config.Tags, ","))
	}
}

// withIncludeChain adds notes to an error: where its variable is set, and the imports and includes that led to its task, the
// nearest first.
func withIncludeChain(err *diag.Error, task *parser.Task) *diag.Error {
	const most = 5
	chained := diag.At(task.Pos, err)
	chained.Notes = slices.Concat(whereSet(err, err.Notes), chained.Notes)
	for i, pos := range slices.Backward(task.Via) {
		if len(task.Via)-i <= most {
			chained.Notes = append(chained.Notes, diag.Note{Pos: pos, Text: "included from here"})
		}
	}
	return chained
}

// whereSet names the definitions of a variable that lacks a key, since the key is often in one that is overridden.
func whereSet(err error, explained []diag.Note) (notes []diag.Note) {
	missing, _ := errors.AsType[jinja.MissingKey](err)
	s := hostScope(missing.Scope)
	name := missing.Owner[:strings.IndexAny(missing.Owner+".", ".[")]
	if s == nil || s.overlay.Has(name) {
		return nil
	}
	s.host.mu.RLock()
	defer s.host.mu.RUnlock()
	text := name + " is set here"
	for l := range s.layersByPrecedence {
		if pos := l.vars.PosOf(name); !pos.IsZero() && !slices.ContainsFunc(explained, func(n diag.Note) bool { return n.Pos == pos }) {
			if notes = append(notes, diag.Note{Pos: pos, Text: text}); s.runner.config.HashBehaviour != "merge" {
				text = "that replaces the whole " + name + " set here"
			}
		}
	}
	return notes
}
