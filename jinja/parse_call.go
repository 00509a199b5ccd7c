package jinja

import (
	"slices"
	"strings"
)

func (p *parser) call(start int, callee expression) *callExpr {
	e := &callExpr{callee: callee}
	if name, ok := callee.(*nameExpr); !ok || !slices.Contains([]string{"lookup", "query", "q"}, name.name) {
		e.args = p.arguments(p.expression)
	} else if e.args = p.arguments(p.lookupTerm); e.args.positional != nil {
		p.mentionNamed(UseLookup, e.args.positional[0])
		p.mentionTerms(&e.args)
	}
	e.span = p.since(start)
	return e
}

func (p *parser) lookupTerm() expression {
	defer func(before bool) { p.inLookupTerm = before }(p.inLookupTerm)
	p.inLookupTerm = true
	term := p.expression()
	alwaysRender(term)
	return term
}

// alwaysRender marks for rendering the strings that are a whole lookup term, or a member of a term's lists and dicts.
func alwaysRender(terms ...expression) {
	for _, term := range terms {
		switch term := term.(type) {
		case *embeddedExpr:
			term.legacyOnly = false
		case *listExpr:
			alwaysRender(term.items...)
		case *dictExpr:
			alwaysRender(term.values...)
		}
	}
}

func (p *parser) arguments(positional func() expression) arguments {
	var args arguments
	opening := p.peek()
	p.expect("(")
	p.commaSeparated(")", func() {
		inOrder := args.spreadNamed == nil
		switch {
		case p.accept("*"):
			inOrder = inOrder && args.spread == nil
			args.spread = p.expression()
		case p.accept("**"):
			args.spreadNamed = p.expression()
		case p.peek().kind == tokenName && p.peekSecond().is("="):
			name := p.name()
			p.next()
			inOrder = inOrder && !slices.Contains(args.names, name)
			args.names, args.named = append(args.names, name), append(args.named, p.expression())
		default:
			inOrder = inOrder && args.spread == nil && args.names == nil
			args.positional = append(args.positional, positional())
		}
		if !inOrder {
			panic(badSyntax(opening.start, "invalid syntax for function call expression"))
		}
	})
	return args
}

func (p *parser) plugin(kind UseKind, input expression) *pluginExpr {
	e := &pluginExpr{kind: kind, input: input, nameStart: p.peek().start}
	parts := []string{p.name()}
	for p.accept(".") {
		parts = append(parts, p.name())
	}
	e.name = strings.Join(parts, ".")
	p.mention(kind, e.name, e.nameStart)
	return e
}

// namedPlugins says which argument of a filter names another filter or a test.
var namedPlugins = map[string]struct {
	kind  UseKind
	index int
}{
	"map": {UseFilter, 0}, "select": {UseTest, 0}, "reject": {UseTest, 0},
	"selectattr": {UseTest, 1}, "rejectattr": {UseTest, 1},
}

func (p *parser) filter(start int, input expression) *pluginExpr {
	e := p.plugin(UseFilter, input)
	if p.peek().is("(") {
		e.args = p.arguments(p.expression)
	}
	if named, ok := namedPlugins[shortName(e.name)]; ok && named.index < len(e.args.positional) {
		p.mentionNamed(named.kind, e.args.positional[named.index])
	}
	e.span = p.since(start)
	return e
}

func (p *parser) test(start int, input expression) expression {
	negated := p.accept("not")
	e := p.plugin(UseTest, input)
	switch t := p.peek(); {
	case t.is("("):
		e.args = p.arguments(p.expression)
	case t.is("is"):
		panic(badSyntax(t.start, "You cannot chain multiple tests with is"))
	case t.is("else", "or", "and"):
	case t.kind == tokenName || t.kind == tokenString || t.kind == tokenNumber || t.is("[", "{"):
		e.args.positional = []expression{p.postfix(t.start, p.primary())}
	}
	if e.span = p.since(start); negated {
		return &notExpr{e.span, e}
	}
	return e
}
