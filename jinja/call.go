package jinja

import (
	"slices"

	"goplay/internal/diag"
	"goplay/internal/value"
)

// Func is a filter or a test that is added to the engine's own. It takes and returns plain values.
type Func func(call *Call) (any, error)

// Call is one use of a Func. Its input and arguments are never undefined: in that case the engine returns undefined
// without calling the Func.
type Call struct {
	// Input is the value left of the | or the is.
	Input  any
	Args   []any
	Kwargs *value.Map
	// Warn reports a warning at the place of the call.
	Warn func(diag.Warning)
	// AddMarks adds marks to the result, on top of those that it inherits from the values read.
	AddMarks func(value.Marks)

	runtime Runtime
	frame   *frame
}

// LooksAt must be called before the function looks at a path on the controller. The function fails with its error.
func (c *Call) LooksAt(path string) error {
	if watcher, ok := c.runtime.(FileWatcher); ok {
		return watcher.LooksAt(path)
	}
	return nil
}

// Syntax holds the settings that a template module's options or a #jinja2: header can change.
// An empty delimiter is Jinja's usual one.
type Syntax struct {
	BlockStart, BlockEnd       string
	VariableStart, VariableEnd string
	CommentStart, CommentEnd   string
	TrimBlocks, LstripBlocks   bool
	// Newline ends the lines of the output; empty means "\n".
	Newline string

	keepFinalNewline bool
}

// function is anything that a template can call or apply: a global, a method, a macro, a filter or a test.
type function struct {
	name string
	run  func(c *call) any
	// takesFaults lets run receive undefined arguments. Otherwise the first undefined argument becomes the result.
	takesFaults bool
	// receiver is the value that a method was taken from.
	receiver any
}

// call is one use of a function, with live values.
type call struct {
	*frame
	name string
	// input is a filter's or a test's operand, or a method's receiver.
	input any
	args  []any
	named []binding
}

// invoke calls callee, the value in front of the parentheses.
func (c *call) invoke(callee any) any {
	switch callee := callee.(type) {
	case *function:
		return c.apply(callee, callee.receiver)
	case *loop:
		return c.apply(&function{name: "loop", run: callee.recurse}, nil)
	case *fault:
		return callee
	}
	panic(failure("'%s' object is not callable", typeName(callee)))
}

func (c *call) apply(fn *function, input any) any {
	c.name, c.input = fn.name, input
	if held, ok := input.(*fault); ok && held.sealed != nil {
		var isResult bool
		if c.input, isResult = sealedInput(fn.name, held); isResult {
			return c.input
		}
	}
	if !fn.takesFaults {
		if held := c.firstFault(); held != nil {
			return held.derived()
		}
		if c.input == (blank{}) {
			c.input = ""
		}
	}
	return c.session.called(input, c.session.passOn(func() any { return fn.run(c) }))
}

func (c *call) firstFault() *fault {
	if held, ok := c.input.(*fault); ok {
		return held
	}
	for _, arg := range c.args {
		if held, ok := arg.(*fault); ok {
			return held
		}
	}
	for _, b := range c.named {
		if held, ok := b.value.(*fault); ok {
			return held
		}
	}
	return nil
}

type requirement struct{}

// required is passed to bind as the default of a parameter that has no default.
var required requirement

// bind matches the arguments to parameters, which are given as alternating names and defaults.
func (c *call) bind(parameters ...any) []any {
	bound := make([]any, len(parameters)/2)
	if len(c.args) > len(bound) {
		panic(failure("%s() takes at most %d arguments (%d given)", c.name, len(bound), len(c.args)))
	}
	copy(bound, c.args)
	for i := len(c.args); i < len(bound); i++ {
		bound[i] = parameters[2*i+1]
	}
	for _, b := range c.named {
		bound[c.indexOf(b.name, parameters)] = b.value
	}
	for i, v := range bound {
		if v == required {
			panic(failure("%s() missing required argument '%s'", c.name, parameters[2*i]))
		}
	}
	return bound
}

func (c *call) indexOf(keyword string, parameters []any) int {
	var names []string
	for i := 0; i < len(parameters); i += 2 {
		names = append(names, parameters[i].(string))
	}
	i := slices.Index(names, keyword)
	if i < 0 {
		unknown := failure("%s() got an unexpected keyword argument '%s'", c.name, keyword)
		unknown.hint = diag.DidYouMean(keyword, names)
		panic(unknown)
	}
	if i < len(c.args) {
		panic(failure("%s() got multiple values for argument '%s'", c.name, keyword))
	}
	return i
}

// only returns the argument of a function that takes exactly one.
func (c *call) only(name string) any {
	if len(c.args) == 1 && c.named == nil {
		return c.args[0]
	}
	return c.bind(name, required)[0]
}

// take removes a named argument.
func (c *call) take(name string) (any, bool) {
	for i, b := range c.named {
		if b.name == name {
			c.named = slices.Concat(c.named[:i], c.named[i+1:])
			return b.value, true
		}
	}
	return nil, false
}

func (c *call) namedDict() *dict {
	d := newDict()
	for _, b := range c.named {
		d.set(b.name, b.value)
	}
	return d
}

// plainNamed returns the named arguments as plain values.
func (c *call) plainNamed(form exportForm) *value.Map {
	m := &value.Map{}
	for _, b := range c.named {
		if v := export(b.value, form); form == asArgument || v != (value.Omit{}) {
			m.Set(b.name, v)
		}
	}
	return m
}

// adapt wraps a Func as a function.
func adapt(kind UseKind, name string, fn Func) *function {
	keepsSealed := sealedUseOf(name) == writesSealed
	tested := testedFields[shortName(name)]
	run := func(c *call) any {
		if tested != "" && c.session.marks&value.Planned != 0 {
			c.input = c.testedPart(tested)
		}
		x := exporter{form: asArgument, keepsSealed: keepsSealed}
		outside := &Call{Input: x.export(c.input), Kwargs: c.plainNamed(asArgument), Warn: c.ev.warn, AddMarks: c.ev.AddMarks, runtime: c.ev.runtime, frame: c.frame}
		for _, arg := range c.args {
			outside.Args = append(outside.Args, x.export(arg))
		}
		c.watchTruthTest(outside)
		c.session.spend(nodeBytes * x.nodes)
		c.session.outsideCalls++
		result, err := fn(outside)
		c.session.measureIfDue()
		if err == nil {
			return c.ev.load(result, nil)
		}
		inner := diag.At(diag.Pos{}, err)
		// The place is left out, since it would become a part of the message.
		inner.Pos = diag.Pos{}
		failed := failure("The "+string(kind)+" plugin '%s' failed: %w", name, inner)
		failed.kind, failed.hint, failed.held = inner.Kind, inner.Hint, inner.Kind == diag.Undefined
		panic(failed)
	}
	return &function{name: name, run: func(c *call) any {
		if r, ok := c.input.(*numberRange); ok {
			if answer := r.answerFor(c, run); answer != nil {
				return answer
			}
		}
		return run(c)
	}}
}
