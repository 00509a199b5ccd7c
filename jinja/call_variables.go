package jinja

import "slices"

// Var returns the plain value of a variable as Jinja's context has it where the function is called. That includes what
// the template has set outside loops and blocks.
func (c *Call) Var(name string) (v any, defined bool, err error) {
	for _, set := range c.assigned() {
		if set.name == name {
			v, err = c.frame.ev.evaluate(c.frame.session.at.pos(), func() any { return (&exporter{form: asArgument}).export(set.value) })
			return v, true, err
		}
	}
	if c.frame == nil {
		return nil, false, nil
	}
	return c.frame.ev.Var(name)
}

// VarNames lists the names that Var knows.
func (c *Call) VarNames() (names []string) {
	if c.frame != nil && c.frame.ev.scope != nil {
		names = slices.Clone(c.frame.ev.scope.Names())
	}
	for _, set := range c.assigned() {
		if !slices.Contains(names, set.name) {
			names = append(names, set.name)
		}
	}
	return names
}

func (c *Call) assigned() []binding {
	if c.frame == nil || c.frame.page == nil || c.frame.page.top == nil {
		return nil
	}
	return c.frame.page.top.names
}
