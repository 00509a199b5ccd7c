package jinja

import (
	"strings"

	"goplay/internal/diag"
	"goplay/internal/value"
)

// expression is a node that evaluates to a live value. The comment on load lists the types of live values.
type expression interface {
	place() span
	eval(f *frame) any
}

type literalExpr struct {
	span
	value any
}

func (e *literalExpr) eval(*frame) any { return e.value }

// embeddedExpr is a string literal with a template in it, in one of the places where Ansible renders those.
type embeddedExpr struct {
	span
	text string
	// legacyOnly is set if the string is only an operand inside a lookup's term. Ansible 2.20 leaves such a string as
	// text.
	legacyOnly bool
}

func (e *embeddedExpr) eval(f *frame) any {
	const problem = "a quoted string inside an expression holds {{ }}"
	if f.ev.engine.options.LiteralStrings || f.ev.engine.parse(source{e.text, inYAML, defaultSyntax}).err != nil ||
		e.legacyOnly && !f.session.differsInLegacy(problem) {
		return e.text
	}
	if f.setPosition(e.start); !e.legacyOnly {
		f.ev.warn(legacyWarning(diag.Pos{}, problem, "join the parts with ~ instead: 'a' ~ name"))
	}
	return f.ev.load(value.Template{Text: e.text, Pos: f.session.at.pos()}, nil)
}

type nameExpr struct {
	span
	name string
}

func (e *nameExpr) eval(f *frame) any {
	f.setPosition(e.start)
	return f.lookup(e.name)
}

type listExpr struct {
	span
	kind  sequenceKind
	items []expression
}

func (e *listExpr) eval(f *frame) any { return &list{kind: e.kind, items: evalAll(f, e.items)} }

func evalAll(f *frame, expressions []expression) []any {
	values := make([]any, len(expressions))
	for i, e := range expressions {
		values[i] = e.eval(f)
	}
	return values
}

type dictExpr struct {
	span
	keys, values []expression
}

func (e *dictExpr) eval(f *frame) any {
	d := newDict()
	for i, key := range e.keys {
		k, v := key.eval(f), e.values[i].eval(f)
		f.setPosition(key.place().start)
		d.set(k, v)
	}
	return d
}

type attributeExpr struct {
	span
	owner     expression
	name      string
	nameStart int
}

func (e *attributeExpr) eval(f *frame) any {
	owner := e.owner.eval(f)
	f.setPosition(e.nameStart)
	return f.withOwnerText(e.owner, f.session.attribute(owner, e.name))
}

// withOwnerText returns v. If v is a new fault for a missing key, it first records the source text of owner in it, so
// that the error can say which expression lacks the key.
func (f *frame) withOwnerText(owner expression, v any) any {
	if made, ok := v.(*fault); ok && made.absent != nil && made.at == f.session.at && made.absent.ownerText == "" {
		made.absent.ownerText = f.sourceOf(owner)
		if _, isDict := made.absent.owner.(*dict); !isDict && made.absent.ownerText != "" {
			made.absent.home = f.foreignScope(owner)
		}
	}
	return v
}

// sourceOf returns the text of a variable with its attributes, and "" for any other expression.
func (f *frame) sourceOf(e expression) string {
	text := f.origin.tree.source[e.place().start:e.place().end]
	if strings.ContainsAny(text, "(|\n") {
		return ""
	}
	return text
}

type itemExpr struct {
	span
	owner, key expression
}

func (e *itemExpr) eval(f *frame) any {
	owner, key := e.owner.eval(f), e.key.eval(f)
	f.setPosition(e.key.place().start)
	v := f.session.item(owner, key)
	if l, ok := owner.(*list); ok {
		f.usedPosition(l, v)
	}
	return f.withOwnerText(e.owner, v)
}

type sliceExpr struct {
	span
	owner expression
	// bounds are start, stop and step. Each may be nil.
	bounds [3]expression
}

func (e *sliceExpr) eval(f *frame) any {
	owner := e.owner.eval(f)
	var bounds [3]any
	for i, bound := range e.bounds {
		if bound != nil {
			bounds[i] = bound.eval(f)
		}
	}
	f.setPosition(e.start)
	return f.session.made(slice(owner, bounds))
}

type choiceExpr struct {
	span
	condition, then, otherwise expression
}

// blank is the value of an inline if whose condition is false and that has no else.
// It counts as undefined, yet prints as nothing.
type blank struct{}

func (e *choiceExpr) eval(f *frame) any {
	switch {
	case f.holds(e.condition):
		return e.then.eval(f)
	case e.otherwise == nil:
		return blank{}
	}
	return e.otherwise.eval(f)
}

type logicalExpr struct {
	span
	isOr     bool
	operands []expression
}

func (e *logicalExpr) eval(f *frame) any {
	last := len(e.operands) - 1
	for _, operand := range e.operands[:last] {
		if v := operand.eval(f); f.isTrue(operand, v) == e.isOr {
			return v
		}
	}
	return e.operands[last].eval(f)
}

type notExpr struct {
	span
	operand expression
}

func (e *notExpr) eval(f *frame) any { return !f.holds(e.operand) }

type signExpr struct {
	span
	sign    string
	operand expression
}

func (e *signExpr) eval(f *frame) any {
	v := e.operand.eval(f)
	f.setPosition(e.start)
	return signed(e.sign, v)
}

type binaryExpr struct {
	span
	operator      string
	operatorStart int
	left, right   expression
}

func (e *binaryExpr) eval(f *frame) any { return e.apply(f, e.left.eval(f), e.right.eval(f)) }

func (e *binaryExpr) apply(f *frame, left, right any) any {
	f.setPosition(e.operatorStart)
	return f.session.made(operate(e.operator, left, right))
}

// compareExpr is a chain such as a < b <= c.
type compareExpr struct {
	span
	operators []string
	operands  []expression
}

func (e *compareExpr) eval(f *frame) any {
	left := e.operands[0].eval(f)
	for i, operator := range e.operators {
		right := e.operands[i+1].eval(f)
		if l, isList := right.(*list); isList {
			f.session.spend(len(l.items)) // Most searches end early, so each item is charged only one byte.
		}
		if f.setPosition(e.operands[i].place().start); !compare(operator, left, right) {
			return false
		}
		left = right
	}
	return true
}

// arguments are those of a call, a filter or a test.
type arguments struct {
	positional          []expression
	names               []string
	named               []expression
	spread, spreadNamed expression
}

func (a *arguments) eval(f *frame) *call {
	c := &call{frame: f}
	if a.positional != nil {
		c.args = evalAll(f, a.positional)
	}
	if a.spread != nil {
		c.args = append(c.args, iterate(a.spread.eval(f))...)
	}
	for i, name := range a.names {
		c.named = append(c.named, binding{name, a.named[i].eval(f)})
	}
	if a.spreadNamed == nil {
		return c
	}
	spread := use(a.spreadNamed.eval(f))
	d, ok := spread.(*dict)
	if !ok {
		panic(failure("argument after ** must be a mapping, not %s", typeName(spread)))
	}
	for key, v := range d.all() {
		c.named = append(c.named, binding{asText(key, "a keyword"), v})
	}
	return c
}

type callExpr struct {
	span
	callee expression
	args   arguments
}

func (e *callExpr) eval(f *frame) any {
	callee := e.callee.eval(f)
	c := e.args.eval(f)
	f.setPosition(e.start)
	return c.invoke(callee)
}

// pluginExpr applies a filter or a test.
type pluginExpr struct {
	span
	kind      UseKind
	name      string
	nameStart int
	input     expression
	args      arguments
}

func (e *pluginExpr) eval(f *frame) any {
	f.setPosition(e.nameStart)
	plugin := f.ev.engine.mustFind(e.kind, e.name)
	input := e.input.eval(f)
	c := e.args.eval(f)
	f.setPosition(e.nameStart)
	return c.apply(plugin, input)
}

// capturedExpr is the output of a set block's or a filter block's body.
type capturedExpr struct {
	span
	body []statement
}

func (e *capturedExpr) eval(f *frame) any {
	return f.session.passOn(func() any { return f.child().capture(e.body) })
}

func unknownPlugin(kind UseKind, name string, known []string) *fault {
	unknown := failure("No "+string(kind)+" named %s.", value.Repr(name))
	unknown.kind, unknown.hint = diag.Unsupported, diag.DidYouMean(name[strings.LastIndexByte(name, '.')+1:], known)
	return unknown
}
