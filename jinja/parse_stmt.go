package jinja

import (
	"slices"
	"strings"
)

// statements reads up to the end of the template, or up to the name of one of the closing tags.
func (p *parser) statements(closers ...string) []statement {
	defer p.restoreDepth(p.depth)
	p.deepen()
	var body []statement
	for {
		switch t := p.next(); {
		case t.kind == tokenText:
			body = append(body, &textStatement{t.text})
		case t.kind == tokenPrintStart:
			body = append(body, &printStatement{p.tuple(p.expression)})
			p.expectKind(tokenPrintEnd)
		case t.kind == tokenEOF && closers == nil, p.peek().is(closers...):
			return body
		case t.kind == tokenEOF:
			panic(badSyntax(t.start, "Unexpected end of template.%s", lookingFor(closers)))
		default:
			body = append(body, p.statement(closers))
			p.expectKind(tokenBlockEnd)
		}
	}
}

func lookingFor(closers []string) string {
	if closers == nil {
		return ""
	}
	return " Jinja was looking for the following tags: '" + strings.Join(closers, "' or '") + "'."
}

// body reads the end of the current tag and the statements after it, and returns the tag that closed them.
func (p *parser) body(closers ...string) (body []statement, closer string) {
	p.accept(":")
	p.expectKind(tokenBlockEnd)
	body = p.statements(closers...)
	return body, p.next().text
}

func (p *parser) bodyUntil(closer string) []statement {
	body, _ := p.body(closer)
	return body
}

// extensionOfTag names the Jinja extension that each optional statement needs.
var extensionOfTag = map[string]string{"do": "do", "break": "loopcontrols", "continue": "loopcontrols"}

func (p *parser) statement(closers []string) statement {
	tag := p.next()
	if tag.kind != tokenName {
		panic(badSyntax(tag.start, "tag name expected"))
	}
	unknown := badSyntax(tag.start, "Encountered unknown tag '%s'.%s", tag.text, lookingFor(closers))
	if extension, ok := extensionOfTag[tag.text]; ok && !slices.Contains(p.extraTags, tag.text) {
		unknown.hint = "set jinja2_extensions = jinja2.ext." + extension + " in ansible.cfg"
		panic(unknown)
	}
	switch tag.text {
	case "if":
		return p.ifStatement()
	case "for":
		return p.forStatement()
	case "set":
		return p.setStatement()
	case "with":
		return p.withStatement()
	case "filter":
		return &printStatement{p.capture(p.filter(p.peek().start, &capturedExpr{}), "endfilter")}
	case "macro":
		name := p.name()
		return &setStatement{&nameExpr{tag.span, name}, p.macro(name, p.parameters(), "endmacro")}
	case "call":
		return p.callStatement()
	case "block":
		return p.blockStatement()
	case "extends":
		return &extendsStatement{p.templateName()}
	case "include":
		return p.includeStatement()
	case "import", "from":
		return p.importStatement(tag.text == "from")
	case "print":
		return &printStatement{p.expression()}
	case "autoescape": // Ansible's native output escapes nothing, whatever this says.
		p.expression()
		return &withStatement{body: p.bodyUntil("endautoescape")}
	case "do":
		return &doStatement{p.tuple(p.expression)}
	case "break", "continue":
		return p.jumpStatement(tag)
	}
	panic(unknown)
}

func (p *parser) jumpStatement(tag token) statement {
	if p.loops == 0 {
		panic(badSyntax(tag.start, "'%s' outside loop", tag.text))
	}
	if tag.text == "break" {
		return breakLoop
	}
	return continueLoop
}

func (p *parser) ifStatement() statement {
	s := &ifStatement{}
	defer func(branches int) { p.branches = branches }(p.branches)
	for closer := "elif"; closer != "endif"; {
		var b branch
		if closer == "else" {
			b.body, closer = p.body("endif")
		} else {
			b.condition = p.tuple(p.or)
			p.branches++
			b.body, closer = p.body("elif", "else", "endif")
		}
		s.branches = append(s.branches, b)
	}
	return s
}

func (p *parser) forStatement() statement {
	s := &forStatement{target: p.tuple(p.target)}
	p.expect("in")
	s.source = p.tuple(p.or)
	p.branches++
	if p.accept("if") {
		s.filter = p.expression()
	}
	s.recursive = p.accept("recursive")
	var closer string
	p.loops++
	s.body, closer = p.body("endfor", "else")
	p.loops--
	if closer == "else" {
		s.otherwise = p.bodyUntil("endfor")
	}
	p.branches--
	return s
}

// target reads what a value can be assigned to: a name, or targets in brackets.
func (p *parser) target() expression {
	defer p.restoreDepth(p.depth)
	p.deepen()
	if p.accept("(") {
		targets := p.tuple(p.target)
		p.expect(")")
		return targets
	}
	t := p.expectKind(tokenName)
	if _, isConstant := constants[t.text]; isConstant {
		panic(badSyntax(t.start, "can't assign to '%s'", t.text))
	}
	return &nameExpr{t.span, t.text}
}

// setTarget also reads an attribute of a namespace.
func (p *parser) setTarget() expression {
	target := p.target()
	if name, ok := target.(*nameExpr); ok && p.accept(".") {
		field := p.expectKind(tokenName)
		return &attributeExpr{p.since(name.start), name, field.text, field.start}
	}
	return target
}

func (p *parser) setStatement() statement {
	target := p.tuple(p.setTarget)
	if p.accept("=") {
		return &setStatement{target, p.tuple(p.expression)}
	}
	return &setStatement{target, p.capture(&capturedExpr{}, "endset")}
}

// capture reads more filters after e, then the body whose output they start from.
func (p *parser) capture(e expression, closer string) expression {
	defer p.restoreDepth(p.depth)
	for start := p.peek().start; p.accept("|"); p.deepen() {
		e = p.filter(start, e)
	}
	innermost := e
	for filter, ok := e.(*pluginExpr); ok; filter, ok = innermost.(*pluginExpr) {
		innermost = filter.input
	}
	captured := innermost.(*capturedExpr)
	captured.span = p.peek().span
	captured.body = p.detachedBody(closer)
	return e
}

// detachedBody reads a body from which break and continue cannot reach an outer loop.
func (p *parser) detachedBody(closer string) []statement {
	defer func(loops int) { p.loops = loops }(p.loops)
	p.loops = 0
	return p.bodyUntil(closer)
}

func (p *parser) withStatement() statement {
	s := &withStatement{}
	for p.peek().kind != tokenBlockEnd {
		if s.assignments != nil {
			p.expect(",")
		}
		target := p.tuple(p.target)
		p.expect("=")
		s.assignments = append(s.assignments, setStatement{target, p.expression()})
	}
	s.body = p.bodyUntil("endwith")
	return s
}

func (p *parser) parameters() []parameter {
	var parameters []parameter
	p.expect("(")
	p.commaSeparated(")", func() {
		start, next := p.peek().start, parameter{name: p.name()}
		if p.accept("=") {
			next.fallback = inBranch(p, p.expression)
		} else if len(parameters) > 0 && parameters[len(parameters)-1].fallback != nil {
			panic(badSyntax(start, "non-default argument follows default argument"))
		}
		parameters = append(parameters, next)
	})
	return parameters
}

func (p *parser) macro(name string, parameters []parameter, closer string) *macroExpr {
	first := p.at
	e := &macroExpr{span: p.peek().span, name: name, parameters: parameters}
	e.body = inBranch(p, func() []statement { return p.detachedBody(closer) })
	mentions := func(name string) bool {
		return slices.ContainsFunc(p.tokens[first:p.at], func(t token) bool { return t.is(name) }) &&
			!slices.ContainsFunc(parameters, func(p parameter) bool { return p.name == name })
	}
	e.takesVarargs, e.takesKwargs, e.takesCaller = mentions("varargs"), mentions("kwargs"), mentions("caller")
	return e
}

func (p *parser) callStatement() statement {
	var parameters []parameter
	if p.peek().is("(") {
		parameters = p.parameters()
	}
	start := p.peek().start
	call, ok := p.expression().(*callExpr)
	if !ok {
		panic(badSyntax(start, "expected call"))
	}
	call.args.names = append(call.args.names, "caller")
	call.args.named = append(call.args.named, p.macro("caller", parameters, "endcall"))
	return &printStatement{call}
}

func (p *parser) blockStatement() statement {
	s := &blockStatement{span: p.peek().span, name: p.name()}
	s.scoped, s.required = p.accept("scoped"), p.accept("required")
	if p.tree.blocks[s.name] != nil {
		panic(badSyntax(s.start, "block '%s' defined twice", s.name))
	}
	if p.tree.blocks == nil {
		p.tree.blocks = map[string]*blockStatement{}
	}
	p.tree.blocks[s.name] = s
	s.body = p.detachedBody("endblock")
	p.accept(s.name)
	return s
}

func (p *parser) templateName() expression {
	name := p.expression()
	if p.peek().is("ignore") {
		p.branches++
		defer func() { p.branches-- }()
	}
	if choices, ok := name.(*listExpr); ok {
		p.branches++
		for _, choice := range choices.items {
			p.mentionNamed(UseTemplate, choice)
		}
		p.branches--
	} else {
		p.mentionNamed(UseTemplate, name)
	}
	return name
}

// context reads `with context` or `without context`.
func (p *parser) context(usual bool) bool {
	if p.acceptBoth("with", "context") {
		return true
	}
	return !p.acceptBoth("without", "context") && usual
}

func (p *parser) includeStatement() statement {
	s := &includeStatement{name: p.templateName()}
	s.ignoreMissing = p.acceptBoth("ignore", "missing")
	s.withContext = p.context(true)
	return s
}

func (p *parser) importStatement(selective bool) statement {
	s := &importStatement{name: p.templateName()}
	if !selective {
		p.expect("as")
		s.alias = p.name()
	} else {
		p.expect("import")
		for more := true; more && !p.peekSecond().is("context"); more = p.accept(",") {
			s.members = append(s.members, p.importedMember())
		}
	}
	s.withContext = p.context(false)
	return s
}

func (p *parser) importedMember() importedMember {
	t := p.expectKind(tokenName)
	if strings.HasPrefix(t.text, "_") {
		panic(badSyntax(t.start, "names starting with an underline can not be imported"))
	}
	if p.accept("as") {
		return importedMember{t.text, p.name()}
	}
	return importedMember{t.text, t.text}
}
