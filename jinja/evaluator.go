package jinja

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/value"
)

// Evaluator evaluates in one scope, on one goroutine. Its results are plain values, and its errors *diag.Error.
type Evaluator struct {
	engine  *Engine
	scope   Scope
	runtime Runtime
	session *session
}

// session is the state that an Evaluator shares with those made from it.
type session struct {
	marks value.Marks
	// at is the position that is being evaluated.
	at    site
	depth int
	budget
	// outsideCalls counts the calls whose result may differ next time: lookups, added filters and tests, and reads of
	// the clock.
	outsideCalls int
	// busy is set during a call of the exported API. A nested call must then come from a lookup.
	busy   bool
	legacy legacyState
	// escaped holds the texts that escape leaves alone.
	escaped map[markupID]bool
	// explaining forbids lookups and warnings.
	explaining bool
	// falseTextAt, if set, collects the positions of false_text warnings until a condition's result is final.
	falseTextAt *[]diag.Pos
}

// Evaluator returns an evaluator for a scope. Without a runtime, lookups and includes fail.
func (e *Engine) Evaluator(scope Scope, runtime Runtime) *Evaluator {
	return &Evaluator{engine: e, scope: scope, runtime: runtime, session: &session{}}
}

// With returns an evaluator for another scope, which shares ev's marks. A nil runtime keeps ev's.
func (ev *Evaluator) With(scope Scope, runtime Runtime) *Evaluator {
	if runtime == nil {
		runtime = ev.runtime
	}
	return &Evaluator{engine: ev.engine, scope: scope, runtime: runtime, session: ev.session}
}

// Marks returns the marks of every value read so far.
func (ev *Evaluator) Marks() value.Marks { return ev.session.marks }

// AddMarks records that a value with these marks was read.
func (ev *Evaluator) AddMarks(marks value.Marks) { ev.session.marks |= marks }

// Resolve renders every template in a stored value, and drops the entries that are omit.
// The result is value.Omit only when the whole value is.
func (ev *Evaluator) Resolve(stored any) (any, error) {
	if isScalar(stored) {
		return stored, nil
	}
	r := resolver{ev: ev, exporter: exporter{form: asResult, growing: &ev.engine.growing}}
	return r.resolve(stored, nil)
}

// Var returns the plain value of a variable.
func (ev *Evaluator) Var(name string) (v any, defined bool, err error) {
	stored, defined := ev.stored(name)
	if !defined {
		return nil, false, nil
	}
	v, err = ev.Resolve(stored)
	return v, true, err
}

// Expression evaluates text that is written without braces, such as debug's var. A Template is rendered first. A value
// that is not text is returned as it is.
func (ev *Evaluator) Expression(written any, pos diag.Pos) (any, error) {
	return ev.evaluate(pos, func() any { return ev.result(ev.expression(written, asExpression, pos), pos) })
}

// File renders a template file to text.
func (ev *Evaluator) File(text, path string, syntax Syntax) (string, error) {
	v, err := ev.FileValue(text, path, syntax)
	switch v := v.(type) {
	case nil:
		return "", err
	case value.Omit:
		return "", diag.Errorf(diag.General, diag.Pos{File: path}, "the whole template is omit")
	case value.Bytes:
		return string(v), nil
	}
	return value.Str(v), nil
}

// FileValue renders a template file as the template lookup does: a lone expression keeps its type.
func (ev *Evaluator) FileValue(text, path string, syntax Syntax) (any, error) {
	pos := diag.Pos{File: path}
	return ev.evaluate(pos, func() any {
		return ev.result(ev.render(ev.originOf(source{text, inFile, syntax}, pos, nil)), pos)
	})
}

// evaluate is the entry point of every exported call. It turns faults into errors.
func (ev *Evaluator) evaluate(pos diag.Pos, compute func() any) (result any, err error) {
	s := ev.session
	outermost := !s.busy
	if outermost {
		s.busy, s.legacy = true, legacyState{}
		s.begin()
		defer func() {
			s.busy = false
			s.end(err == nil)
		}()
	}
	raised := s.try(func() { result = compute() })
	if raised == nil {
		return result, nil
	}
	if outermost && !errors.Is(raised.cause, errLimit) {
		if result, ok := ev.retryAsLegacy(pos, compute); ok {
			return result, nil
		}
	}
	return nil, diag.At(pos, raised.report(s.marks))
}

// result makes the plain value that a caller gets.
func (ev *Evaluator) result(live any, pos diag.Pos) any {
	if isScalar(live) {
		return live
	}
	return ev.resultOf(&exporter{form: asResult}, live, pos)
}

func (ev *Evaluator) resultOf(x *exporter, live any, pos diag.Pos) any {
	plain := x.export(live)
	if x.legacy != "" {
		ev.warn(legacyWarning(pos, x.legacy, x.remedy))
	}
	return plain
}

// originOf parses a source that is about to be evaluated, and raises its syntax error if it has one.
func (ev *Evaluator) originOf(from source, pos diag.Pos, variable any) *origin {
	o := &origin{
		tree: ev.engine.parse(from), pos: pos, variable: variable, ev: ev, caller: ev.session.at,
		isFile: from.dialect == inFile || from.dialect == inInclude,
	}
	if err := o.tree.err; err != nil {
		what := "template"
		if from.dialect >= asExpression {
			what = "expression"
		}
		invalid := failure("Syntax error in "+what+": %s", err.message)
		invalid.hint, invalid.at = err.hint, site{o, err.offset}
		panic(invalid)
	}
	return o
}

// render returns the live value of a template or an expression.
func (ev *Evaluator) render(o *origin) any {
	s := ev.session
	o.checkRecursion()
	s.enter()
	root := &frame{ev: ev, session: s, origin: o}
	var result any
	switch root.setPosition(0); {
	case o.tree.lone != nil && o.caller.origin == nil:
		result = evalResult(o.tree.lone, root)
	case o.tree.lone != nil:
		result = o.tree.lone.eval(root)
	default:
		var out output
		renderPage(root, o, &out)
		result = s.collect(&out)
	}
	if text, ok := result.(string); ok && o.tree.finalNewlines > 0 {
		result = text + strings.Repeat(o.tree.syntax.Newline, max(0, o.tree.finalNewlines-countFinalNewlines(text)))
	}
	s.leave()
	s.at = o.caller
	return result
}

// checkRecursion raises a fault if o depends on its own value.
func (o *origin) checkRecursion() {
	for earlier := o.caller.origin; earlier != nil; earlier = earlier.caller.origin {
		if earlier.tree != o.tree || earlier.ev != o.ev || o.isFile {
			continue
		}
		var names []string
		for link := o; link != earlier; link = link.caller.origin {
			if link.variable != nil {
				names = append(names, value.Str(link.variable))
			}
		}
		slices.Reverse(names)
		if o.variable != nil {
			names = slices.Insert(names, 0, value.Str(o.variable))
		}
		panic(limitExceeded("Recursive loop detected in template: %s", strings.Join(names, " -> ")))
	}
}

func (ev *Evaluator) stored(name string) (any, bool) {
	if ev.scope == nil {
		return nil, false
	}
	return ev.scope.Var(name)
}

func (ev *Evaluator) names() []string {
	if ev.scope == nil {
		return nil
	}
	return slices.Clone(ev.scope.Names())
}

// variable returns the live value of a variable in ev's scope.
func (ev *Evaluator) variable(name string) (any, bool) {
	stored, ok := ev.stored(name)
	if !ok || isScalar(stored) {
		return stored, ok
	}
	v := ev.load(stored, name)
	if l, isList := v.(*list); isList && slices.Contains(ev.engine.options.Watched, name) {
		l.watchedAs = name
	}
	return v, true
}

func (ev *Evaluator) loadTemplate(name string) (text, path string, err error) {
	if ev.runtime == nil {
		return "", "", &fs.PathError{Op: "include", Path: name, Err: fs.ErrNotExist}
	}
	return ev.runtime.Load(name)
}

// warn reports a warning. Its position defaults to the one that is being evaluated.
func (ev *Evaluator) warn(w diag.Warning) {
	if w.Pos.IsZero() {
		w.Pos = ev.session.at.pos()
	}
	if !ev.session.explaining {
		ev.engine.warn(w)
	}
}

// resolver walks a stored value, and evaluates each template in it separately.
type resolver struct {
	ev *Evaluator
	exporter
	// made is the size of the templates' results so far.
	made int
}

func (r *resolver) resolve(stored, key any) (any, error) {
	switch plain, err := r.checkPlain(stored); {
	case err != nil:
		return nil, err
	case plain:
		return stored, nil
	}
	var pos diag.Pos
	switch v := stored.(type) {
	case []any:
		return r.resolveList(v, key)
	case *value.Map:
		return r.resolveMap(v)
	case value.Marked:
		r.ev.AddMarks(v.Marks &^ value.Loose)
		return r.resolve(v.Value, key)
	case value.Template:
		pos = v.Pos
	}
	return r.ev.evaluate(pos, func() any {
		x := exporter{form: asResult, bytes: r.made, keepsUnknown: r.keepsUnknown}
		plain := r.ev.resultOf(&x, r.ev.load(stored, key), pos)
		r.made = x.bytes
		return plain
	})
}

func (r *resolver) checkPlain(stored any) (plain bool, err error) {
	if raised := r.ev.session.try(func() { plain = r.isPlain(stored) }); raised != nil {
		return false, raised.report(0)
	}
	return plain, nil
}

func (r *resolver) resolveList(stored []any, key any) (any, error) {
	items := make([]any, 0, len(stored))
	for _, item := range stored {
		v, err := r.resolvePart(item, key)
		if err != nil {
			return nil, err
		}
		if v != (value.Omit{}) {
			items = append(items, v)
		}
	}
	return items, nil
}

func (r *resolver) resolveMap(stored *value.Map) (any, error) {
	m := &value.Map{}
	for key, item := range stored.All() {
		v, err := r.resolvePart(item, key)
		if err != nil {
			return nil, diag.At(stored.PosOf(key), err)
		}
		if v != (value.Omit{}) {
			m.SetAt(key, v, stored.PosOf(key))
		}
	}
	return m, nil
}
