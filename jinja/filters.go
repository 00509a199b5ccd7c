package jinja

import "goplay/internal/value"

// ownFilters returns Jinja's filters, and those of Ansible's that need undefined values or other filters.
func ownFilters() map[string]*function {
	return functions(map[string]runner{
		"default": defaultFilter, "d": defaultFilter, "mandatory": mandatory, "ternary": ternary,
		"type_debug": func(c *call) any { return constant(typeName(c.input))(c) },
		"map":        mapFilter,
	}, map[string]runner{
		"extract": extract, "attr": attr,
		"select": selectFilter, "reject": selectFilter, "selectattr": selectFilter, "rejectattr": selectFilter,
	}, sequenceFilters(), textFilterTable(), numberFilters())
}

func defaultFilter(c *call) any {
	args := c.bind("default_value", "", "boolean", false)
	if isUndefined(c.input) || truth(args[1]) && !truth(c.input) {
		return args[0]
	}
	return c.input
}

func mandatory(c *call) any {
	message := c.bind("msg", nil)[0]
	if !isUndefined(c.input) {
		return c.input
	}
	if message != nil {
		panic(failure("%s", str(message)))
	}
	if held, ok := c.input.(*fault); ok && held.absent != nil && c.session.marks&value.Secret == 0 {
		unset := failure("Mandatory variable %s not defined.", value.Repr(held.absent.key))
		unset.cause = held.absent.cause(false, held.at)
		panic(unset)
	}
	panic(failure("Mandatory variable not defined."))
}

func ternary(c *call) any {
	args := c.bind("true_val", required, "false_val", required, "none_val", nil)
	switch {
	case c.input == nil && args[2] != nil:
		return args[2]
	case c.ev.truthOrWarn(c.input):
		return args[0]
	}
	return args[1]
}

func extract(c *call) any {
	args := c.bind("container", required, "morekeys", nil)
	v := c.session.item(args[0], c.input)
	if typeName(args[1]) != "list" {
		if args[1] == nil {
			return v
		}
		return c.session.item(v, args[1])
	}
	for _, key := range iterate(args[1]) {
		v = c.session.item(v, key)
	}
	return v
}

func attr(c *call) any {
	name := str(c.only("name"))
	if v, ok := ownAttribute(c.input, name); ok {
		return v
	}
	return c.session.absent(c.input, name)
}

// forward returns a function that applies the filter or test named by args[0], with the rest of the arguments.
func (c *call) forward(kind UseKind, args []any) func(item any) any {
	plugin := c.ev.engine.mustFind(kind, asText(args[0], "the name of a "+string(kind)))
	inner := &call{}
	return func(item any) any {
		*inner = call{frame: c.frame, args: args[1:], named: c.named}
		return inner.apply(plugin, item)
	}
}

func mapFilter(c *call) any {
	if !truth(c.input) {
		return newList(nil)
	}
	var convert func(any) any
	if len(c.args) > 0 {
		convert = c.forward(UseFilter, c.args)
	} else {
		args := c.bind("attribute", required, "default", nil)
		convert = c.session.getter(use(args[0]), args[1])
	}
	items := iterate(c.input)
	mapped := make([]any, len(items))
	for i, item := range items {
		mapped[i] = convert(item)
	}
	return newList(mapped)
}

// selectFilter is select, reject, selectattr and rejectattr.
func selectFilter(c *call) any {
	if !truth(c.input) {
		return newList(nil)
	}
	args, path := c.args, any(nil)
	if c.name == "selectattr" || c.name == "rejectattr" {
		if len(args) == 0 {
			panic(failure("Missing parameter for attribute name"))
		}
		path, args = args[0], args[1:]
	}
	get, test := c.session.getter(path, nil), func(v any) any { return v }
	if len(args) > 0 {
		test = c.forward(UseTest, args)
	}
	var kept []any
	for _, item := range iterate(c.input) {
		if c.ev.truthOrWarn(test(get(item))) == (c.name[0] == 's') {
			kept = append(kept, item)
		}
	}
	return newList(kept)
}
