package jinja

import (
	"goplay/internal/diag"
	"goplay/internal/value"
)

// UseKind is a kind of thing that a template refers to by name.
type UseKind string

// The kinds of Use.
const (
	UseFilter   UseKind = "filter"
	UseTest     UseKind = "test"
	UseLookup   UseKind = "lookup"
	UseTemplate UseKind = "template"
	// UseRendered and UseFile are the terms of the lookups template and file.
	UseRendered UseKind = "rendered"
	UseFile     UseKind = "file"
)

// Use is a filter, test, lookup or file that a source names.
type Use struct {
	Kind UseKind
	Name string
	Pos  diag.Pos
	// Conditional is set if evaluating the source may not reach this use.
	Conditional bool
	// Computed is set if Name is a template that gives the name.
	Computed bool
	// Syntax holds the delimiters that a template lookup is given as literals.
	Syntax Syntax
}

// mention is a Use inside a tree. It holds only an offset, because a shared tree does not know which file it came from.
type mention struct {
	Use
	offset int
}

// Has reports whether the engine itself has the filter or test of that name. It does not ask Options.Plugin.
func (e *Engine) Has(kind UseKind, name string) bool {
	return e.plugins[kind][name] != nil || e.plugins[kind][shortName(name)] != nil
}

// Uses lists what a template in YAML names, without evaluating it. The error is its syntax error.
func (e *Engine) Uses(t value.Template) ([]Use, error) {
	return e.uses(source{t.Text, inYAML, defaultSyntax}, t.Pos)
}

// FileUses is Uses for a template file.
func (e *Engine) FileUses(text, path string, syntax Syntax) ([]Use, error) {
	return e.uses(source{text, inFile, syntax}, diag.Pos{File: path})
}

// ConditionUses is Uses for what Condition takes.
func (e *Engine) ConditionUses(written any, pos diag.Pos) ([]Use, error) {
	text, isText := value.Text(written)
	if !isText || isBlankCondition(text) {
		return nil, nil
	}
	uses, err := e.uses(source{text, asCondition, defaultSyntax}, pos)
	if err != nil && value.HasJinja(text) {
		return e.Uses(value.Template{Text: text, Pos: pos})
	}
	return uses, err
}

func (e *Engine) uses(from source, pos diag.Pos) ([]Use, error) {
	ev := e.Evaluator(nil, nil)
	var uses []Use
	_, err := ev.evaluate(pos, func() any {
		o := ev.originOf(from, pos, nil)
		for _, m := range o.tree.uses {
			m.Pos = site{o, m.offset}.pos()
			uses = append(uses, m.Use)
		}
		return nil
	})
	return uses, err
}
