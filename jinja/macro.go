package jinja

// macroExpr defines a macro, or the body of a call block.
type macroExpr struct {
	span
	name       string
	parameters []parameter
	body       []statement
	// A macro takes these only if its body mentions them.
	takesVarargs, takesKwargs, takesCaller bool
}

type parameter struct {
	name     string
	fallback expression
}

func (e *macroExpr) eval(f *frame) any {
	return &function{name: e.name, takesFaults: true, run: func(c *call) any {
		inner := f.child()
		e.bind(inner, c)
		c.session.enter()
		result := inner.capture(e.body)
		c.session.leave()
		return result
	}}
}

func (e *macroExpr) bind(inner *frame, c *call) {
	var unset []parameter
	for i, p := range e.parameters {
		if i < len(c.args) {
			inner.set(p.name, c.args[i])
		} else if v, ok := c.take(p.name); ok {
			inner.set(p.name, v)
		} else {
			inner.set(p.name, c.session.undefined("parameter '%s' was not provided", p.name))
			unset = append(unset, p)
		}
	}
	e.bindExtras(inner, c)
	for _, p := range unset {
		if p.fallback != nil {
			inner.set(p.name, p.fallback.eval(inner))
		}
	}
}

func (e *macroExpr) bindExtras(inner *frame, c *call) {
	if e.takesCaller {
		caller, ok := c.take("caller")
		if !ok {
			caller = c.session.undefined("No caller defined")
		}
		inner.set("caller", caller)
	}
	if e.takesKwargs {
		inner.set("kwargs", c.namedDict())
	} else if len(c.named) > 0 {
		panic(failure("macro '%s' takes no keyword argument '%s'", e.name, c.named[0].name))
	}
	if extra := c.args[min(len(c.args), len(e.parameters)):]; e.takesVarargs {
		inner.set("varargs", newTuple(extra...))
	} else if len(extra) > 0 {
		panic(failure("macro '%s' takes not more than %d argument(s)", e.name, len(e.parameters)))
	}
}
