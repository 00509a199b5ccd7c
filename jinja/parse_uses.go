package jinja

import (
	"slices"

	"goplay/internal/value"
)

// mention records a use of something that must exist when it is reached.
func (p *parser) mention(kind UseKind, name string, offset int) {
	p.tree.uses = append(p.tree.uses, mention{Use{Kind: kind, Name: name, Conditional: p.branches > 0}, offset})
}

// mentionNamed records a use whose name is given by an expression.
func (p *parser) mentionNamed(kind UseKind, name expression) *Use {
	text := p.asTemplate(name)
	p.mention(kind, text, name.place().start)
	use := &p.tree.uses[len(p.tree.uses)-1].Use
	_, isLiteral := name.(*literalExpr)
	use.Computed = !isLiteral
	return use
}

// asTemplate writes an expression that gives text as a template, in which its fixed parts stand as they are.
func (p *parser) asTemplate(e expression) string {
	switch e := e.(type) {
	case *literalExpr:
		return value.Str(e.value)
	case *embeddedExpr:
		return e.text
	case *binaryExpr:
		if e.operator == "~" || e.operator == "+" {
			return p.asTemplate(e.left) + p.asTemplate(e.right)
		}
	}
	return "{{ " + p.tree.source[e.place().start:e.place().end] + " }}"
}

// mentionTerms records the files that a template or file lookup reads.
func (p *parser) mentionTerms(args *arguments) {
	kind, reads := map[string]UseKind{"template": UseRendered, "file": UseFile}[shortName(p.asTemplate(args.positional[0]))]
	if !reads {
		return
	}
	option := func(name string) string {
		if i := slices.Index(args.names, name); i >= 0 {
			return p.asTemplate(args.named[i])
		}
		return ""
	}
	for _, term := range args.positional[1:] {
		use := p.mentionNamed(kind, term)
		use.Conditional = use.Conditional || !slices.Contains([]string{"", "strict"}, option("errors"))
		use.Syntax = Syntax{
			VariableStart: option("variable_start_string"), VariableEnd: option("variable_end_string"),
			CommentStart: option("comment_start_string"), CommentEnd: option("comment_end_string"),
		}
	}
}
