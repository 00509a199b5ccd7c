package jinja

import (
	"maps"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/value"
)

// Quiet returns an engine like e for looking ahead of a run. It gives no warnings, and a filter or test that would come from
// Options.Plugin fails with refusal.
func (e *Engine) Quiet(refusal error) *Engine {
	quiet := &Engine{quiet: true, options: e.options, plugins: e.plugins, globals: e.globals, statements: e.statements, parsed: e.parsed}
	quiet.options.Warn, quiet.options.Watched = nil, nil
	quiet.options.Plugin = func(UseKind, string) (Func, error) { return nil, refusal }
	return quiet
}

// OwnOnly returns a quiet engine like e that never asks about plugins, and lacks the named filters too.
func (e *Engine) OwnOnly(refusal error, without ...string) *Engine {
	own := e.Quiet(refusal)
	own.options.Replaces, own.plugins = nil, maps.Clone(e.plugins)
	own.plugins[UseFilter] = maps.Clone(e.plugins[UseFilter])
	maps.DeleteFunc(own.plugins[UseFilter], func(name string, _ *function) bool {
		return slices.Contains(without, name[strings.LastIndexByte(name, '.')+1:])
	})
	return own
}

// Foresee is Condition for a scope in which some values are unknown. One operand that is known may decide an and or an or.
// An error, the clock or chance leaves the answer unknown.
func (ev *Evaluator) Foresee(written any, pos diag.Pos) (holds, known bool) {
	if holds, known = ev.steadyCondition(written, pos); known {
		return holds, true
	}
	if text, isText := written.(string); isText {
		if parsed := ev.engine.parse(source{text, asCondition, defaultSyntax}); parsed.err == nil {
			return ev.foreseePart(parsed, parsed.lone, pos)
		}
	}
	return false, false
}

func (ev *Evaluator) steadyCondition(written any, pos diag.Pos) (holds, known bool) {
	var err error
	marks := ev.session.marksOf(func() { holds, err = ev.Condition(written, pos) })
	return holds, err == nil && marks&value.Volatile == 0
}

func (ev *Evaluator) foreseePart(t *tree, part expression, pos diag.Pos) (holds, known bool) {
	switch part := part.(type) {
	case *notExpr:
		holds, known = ev.foreseePart(t, part.operand, pos)
		return !holds, known
	case *logicalExpr:
		all := true
		for _, operand := range part.operands {
			if holds, known = ev.foreseePart(t, operand, pos); known && holds == part.isOr {
				return holds, true
			}
			all = all && known
		}
		return !part.isOr, all
	}
	if part == t.lone {
		return false, false
	}
	at := part.place()
	holds, known = ev.steadyCondition("not ("+t.source[at.start:at.end]+")", pos)
	return !holds, known
}

// HasGlobal reports whether templates have a function of that name, such as range, unless a variable hides it.
func (e *Engine) HasGlobal(name string) bool { return e.globals[name] != nil }
