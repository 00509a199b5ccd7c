package jinja

import "slices"

// parser holds the state of one parse. Its methods raise a *syntaxError by panic.
type parser struct {
	tree      *tree
	tokens    []token
	at        int
	extraTags []string
	depth     int
	// branches counts the enclosing constructs that may skip the current code. loops counts the enclosing for
	// statements.
	branches, loops int
	// In these two places a string literal may hold a template.
	inCondition, inLookupTerm bool
}

func (p *parser) peek() token { return p.tokens[p.at] }

func (p *parser) peekSecond() token { return p.tokens[min(p.at+1, len(p.tokens)-1)] }

func (p *parser) next() token {
	t := p.tokens[p.at]
	if t.kind != tokenEOF {
		p.at++
	}
	return t
}

// is reports whether the token is one of the given names or operators.
func (t token) is(words ...string) bool {
	return (t.kind == tokenName || t.kind == tokenOperator) && slices.Contains(words, t.text)
}

func (p *parser) accept(word string) bool {
	found := p.peek().is(word)
	if found {
		p.at++
	}
	return found
}

// acceptBoth moves past two words, or neither.
func (p *parser) acceptBoth(first, second string) bool {
	found := p.peek().is(first) && p.peekSecond().is(second)
	if found {
		p.at += 2
	}
	return found
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		panic(p.expected(word))
	}
}

func (p *parser) expectKind(kind tokenKind) token {
	if p.peek().kind != kind {
		panic(p.expected(token{kind: kind, text: "name"}.describe()))
	}
	return p.next()
}

func (p *parser) name() string { return p.expectKind(tokenName).text }

func (p *parser) expected(what string) *syntaxError {
	got := p.peek()
	if got.kind == tokenEOF {
		return badSyntax(got.start, "unexpected end of template, expected '%s'.", what)
	}
	err := badSyntax(got.start, "expected token '%s', got '%s'", what, got.describe())
	if what == ":" && got.is("}") {
		err.hint = "{{ }} cannot be nested: inside an expression, write the variable's name alone"
	}
	return err
}

// since returns the span from start to the end of the last token read.
func (p *parser) since(start int) span { return span{start, p.tokens[p.at-1].end} }

// deepen counts a level of the tree. The caller restores depth with restoreDepth.
func (p *parser) deepen() {
	if p.depth++; p.depth > maxNesting {
		panic(badSyntax(p.peek().start, "the template is nested more than %d deep", maxNesting))
	}
}

func (p *parser) restoreDepth(depth int) { p.depth = depth }

// commaSeparated calls item until closer. A comma may follow the last item.
func (p *parser) commaSeparated(closer string, item func()) {
	for first := true; !p.accept(closer); first = false {
		if !first {
			if p.expect(","); p.accept(closer) {
				return
			}
		}
		item()
	}
}

// inBranch parses something that may not be run.
func inBranch[T any](p *parser, parse func() T) T {
	p.branches++
	defer func() { p.branches-- }()
	return parse()
}
