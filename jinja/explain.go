package jinja

import (
	"cmp"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/output/credential"
	"goplay/internal/value"
)

// maxShownRunes keeps one long value from hiding the rest of an explanation.
const maxShownRunes = 60

// Explain returns the clause that makes a condition false, with the value of each variable after its name:
//
//	ansible_hostname ("agent2") == hostvars[...]["ansible_hostname"] ("server1")
//
// Secrets are masked, and a value that its test does not need is only described.
// It runs no lookups, gives no warnings and adds no marks.
func (ev *Evaluator) Explain(written any) string { return ev.explain(written, false) }

// ExplainTrue is Explain for a condition that holds.
func (ev *Evaluator) ExplainTrue(written any) string { return ev.explain(written, true) }

func (ev *Evaluator) explain(written any, holds bool) string {
	text, isText := value.Text(written)
	if _, marks := value.Unmark(written); marks&value.Secret != 0 {
		return "(secret)"
	} else if !isText {
		return shown(written)
	} else if marks&value.Untrusted != 0 {
		return shown(text)
	}
	t := ev.engine.parse(source{text, asCondition, defaultSyntax})
	if t.err != nil {
		t = ev.engine.parse(source{strings.TrimSpace(text), inYAML, defaultSyntax})
	}
	if t.err != nil {
		return oneLine(text)
	}
	x := explainer{ev, t, summaries(t.lone)}
	if t.lone == nil {
		return x.withValues(span{0, len(t.source)})
	} else if holds {
		return x.withValues(x.narrowed(t.lone, true).place())
	}
	return x.whyFalse(t.lone)
}

type explainer struct {
	ev        *Evaluator
	tree      *tree
	summaries map[expression]summary
}

// inspect evaluates e in a separate session, and passes the value to look.
func (x explainer) inspect(e expression, look func(live any)) (value.Marks, *fault) {
	s := &session{explaining: true, busy: true}
	ev := &Evaluator{engine: x.ev.engine, scope: x.ev.scope, runtime: x.ev.runtime, session: s}
	f := &frame{ev: ev, session: s, origin: &origin{tree: x.tree, ev: ev}}
	raised := s.try(func() { look(e.eval(f)) })
	return s.marks, raised
}

// withValues returns the source text of a span, with each variable's value inserted after its name.
func (x explainer) withValues(within span) string {
	reads := slices.Clone(x.tree.reads)
	slices.SortFunc(reads, func(a, b expression) int { return cmp.Compare(a.place().start, b.place().start) })
	var b strings.Builder
	at := within.start
	for _, read := range reads {
		if place := read.place(); place.start >= at && place.end <= within.end {
			b.WriteString(oneLine(x.tree.source[at:place.start]))
			b.WriteString(x.path(read) + " (" + x.valueOf(read) + ")")
			at = place.end
		}
	}
	return strings.TrimSpace(b.String() + oneLine(x.tree.source[at:within.end]))
}

func oneLine(text string) string {
	before, after, found := strings.Cut(text, "\n")
	if !found {
		return text
	}
	return strings.TrimRight(before, " \t") + " " + oneLine(strings.TrimLeft(after, " \t\n"))
}

// path writes a variable with its attributes and subscripts, leaving out the subscripts that are long.
func (x explainer) path(e expression) string {
	switch e := e.(type) {
	case *attributeExpr:
		return x.path(e.owner) + "." + e.name
	case *itemExpr:
		switch key := e.key.(type) {
		case *literalExpr:
			return x.path(e.owner) + "[" + shown(key.value) + "]"
		case *nameExpr:
			return x.path(e.owner) + "[" + key.name + " (" + x.valueOf(key) + ")]"
		case *signExpr:
			return x.path(e.owner) + "[" + x.path(key) + "]"
		}
		return x.path(e.owner) + "[...]"
	}
	return oneLine(x.tree.source[e.place().start:e.place().end])
}

func (x explainer) valueOf(e expression) string {
	var plain any
	var exists bool
	marks, raised := x.inspect(e, func(v any) {
		exists = !isUndefined(v)
		plain = export(v, asResult)
	})
	switch {
	case raised != nil && raised.kind == diag.Undefined && exists:
		return "defined, with an undefined part"
	case raised != nil && raised.kind == diag.Undefined:
		return "undefined" + x.indirectCause(raised)
	case marks&value.Secret != 0:
		return "secret"
	case raised != nil:
		return "not shown"
	}
	if summarize := x.summaries[e]; summarize != nil && summarize(plain) != "" {
		return summarize(plain)
	} else if x.namesCredential(e, plain) {
		return "secret"
	}
	return shown(x.ev.credentials().Value(nil, plain))
}

// indirectCause names the undefined variable that a variable's own template uses.
func (x explainer) indirectCause(raised *fault) string {
	if raised.absent == nil || raised.at.origin == nil || raised.at.origin.tree == x.tree {
		return ""
	} else if _, isVariable := raised.absent.owner.(*frame); !isVariable {
		return ", since its template uses a missing key"
	}
	return ", since its template uses the undefined " + value.Str(raised.absent.key)
}

// namesCredential reports whether a variable, or any key on the way to the value, has a credential's name.
func (x explainer) namesCredential(e expression, plain any) bool {
	switch e := e.(type) {
	case *nameExpr:
		return credential.Holds(e.name, plain)
	case *attributeExpr:
		return credential.Holds(e.name, plain) || x.namesCredential(e.owner, plain)
	case *sliceExpr:
		return x.namesCredential(e.owner, plain)
	case *itemExpr:
		var key any
		_, raised := x.inspect(e.key, func(v any) { key = v })
		return raised != nil || credential.Holds(key, plain) || x.namesCredential(e.owner, plain)
	}
	return false
}

// shown formats a value on one line, with control characters escaped.
func shown(plain any) string {
	if plain == (value.Omit{}) {
		return "omit"
	}
	text := []rune(value.JSON(plain, value.JSONOptions{}))
	if len(text) > maxShownRunes {
		return string(text[:maxShownRunes]) + "..."
	}
	return string(text)
}
