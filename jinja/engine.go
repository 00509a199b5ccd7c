// Package jinja evaluates templates, expressions and conditions as Ansible does.
package jinja

import (
	"errors"

	"goplay/internal/diag"
	"goplay/internal/value"
)

// Options configures an Engine.
type Options struct {
	Filters, Tests map[string]Func
	Warn           func(diag.Warning)
	// Extensions is Ansible's jinja2_extensions setting.
	Extensions []string
}

// Engine holds the filters, tests and parsed templates. It is safe for concurrent use.
type Engine struct{}

// New returns an engine.
func New(Options) *Engine { return &Engine{} }

// Scope gives the stored values of variables.
type Scope = value.Mapping

// Foreign is a stored value: a lazy dict whose entries are resolved in its own scope.
type Foreign struct{ Scope Scope }

// Runtime is what templates need from the world outside.
type Runtime interface {
	Lookup(ev *Evaluator, name string, terms []any, options *value.Map) ([]any, error)
	Load(name string) (source, path string, err error)
}

// Evaluator evaluates in one scope, on one goroutine.
type Evaluator struct{ marks value.Marks }

var errNotBuilt = errors.New("the template engine is not built yet")

func (e *Engine) Evaluator(Scope, Runtime) *Evaluator            { return &Evaluator{} }
func (ev *Evaluator) Resolve(any) (any, error)                   { return nil, errNotBuilt }
func (ev *Evaluator) Expression(any, diag.Pos) (any, error)      { return nil, errNotBuilt }
func (ev *Evaluator) Condition(any, diag.Pos) (bool, error)      { return false, errNotBuilt }
func (ev *Evaluator) File(_, _ string, _ Syntax) (string, error) { return "", errNotBuilt }
func (ev *Evaluator) With(Scope, Runtime) *Evaluator             { return ev }
func (ev *Evaluator) Var(string) (any, bool, error)              { return nil, false, errNotBuilt }
func (ev *Evaluator) Marks() value.Marks                         { return ev.marks }
func (ev *Evaluator) AddMarks(marks value.Marks)                 { ev.marks |= marks }
func LegacyLiteral(string) (any, bool)                           { return nil, false }
