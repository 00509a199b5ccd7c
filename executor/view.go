package executor

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/plugins/lookups"
	"goplay/internal/project/preflight"
	"goplay/internal/value"
	"goplay/jinja"
	"goplay/modules"
	"goplay/parser"
)

// view evaluates templates in one scope, on one goroutine. Templates, lookups and modules use it as a jinja.Runtime, a
// lookups.Env and a modules.Files.
type view struct {
	*jinja.Evaluator
	// ctx is kept for lookups, because templates call them without a context.
	ctx    context.Context
	runner *Runner
	scope  *scope
	// template is the file being rendered. The files that it includes are searched for in its folder.
	template string
	// servesLoop is set for the lookup of a with_* keyword.
	servesLoop bool
	// probe is set if the view evaluates for the preflight check.
	probe *probe
	// unmet is the last condition that a module asked about, if that was false.
	unmet any
}

func (s *scope) view(ctx context.Context) *view {
	v := &view{ctx: ctx, runner: s.runner, scope: s}
	v.Evaluator = s.runner.options.Engine.Evaluator(s, v)
	if s.vaulted() {
		v.MarkSecret()
	}
	return v
}

// name renders the name of a play or task. A name that cannot be rendered does not stop the run.
func (v *view) name(written *parser.Setting) string {
	if written == nil {
		return ""
	} else if text, isFixed := written.Value.(string); isFixed {
		return text
	}
	resolved, err := v.Resolve(written.Value)
	if err == nil {
		return value.Str(resolved)
	}
	// Render every part that can be rendered, and replace each other part by its error.
	failures := 0
	return value.Expressions.ReplaceAllStringFunc(value.AsWritten(written.Value), func(part string) string {
		resolved, err := v.Resolve(value.Written(part, written.Pos))
		if diag.KindOf(err) == diag.Unknown {
			return part
		} else if err != nil {
			failures++
			return fmt.Sprintf("<< error %d - %s >>", failures, diag.At(written.Pos, err).Msg)
		}
		return value.Str(resolved)
	})
}

var errNoLookups = errors.New("lookups do not run here")

// Lookup implements jinja.Runtime.
func (v *view) Lookup(ev *jinja.Evaluator, name string, terms []any, options *value.Map) ([]any, error) {
	if v.barsLookup(name) {
		return nil, preflight.ErrComputed
	}
	isGuess := v.runner.guessesFor != nil
	if isGuess && !lookups.Pure(name) {
		return nil, errOnlyAGuess
	}
	if v.scope.noLookups != nil && !lookups.Pure(name) {
		v.scope.noLookups.Store(true)
		return nil, errNoLookups
	}
	if v.scope.onlyReads != nil && !lookups.OnlyReads(name) {
		return nil, v.scope.onlyReads.Err()
	}
	caller := *v
	if caller.Evaluator = ev; isGuess {
		return lookups.Run(v.ctx, &caller, name, terms, options)
	}
	if !lookups.OnlyReads(name) || v.runner.options.Python.ReplacesPlugin(jinja.UseLookup, name) {
		defer v.runner.acts.Act()()
	}
	if lookup := v.runner.options.Lookups[name]; lookup != nil {
		return caller.runModuleLookup(lookup, name, terms, options)
	}
	return caller.runLookup(name, terms, options)
}

// VarNames implements lookups.Env, as do the methods below.
func (v *view) VarNames() []string { return v.scope.Names() }

func (v *view) SearchPath() []string { return v.scope.place.searchPath() }

func (v *view) FileKind() string {
	switch action := modules.ShortName(v.scope.place.action); {
	case !v.servesLoop:
		return ""
	case strings.Contains(action, "template"):
		return "templates"
	case strings.Contains(action, "var"):
		return "vars"
	}
	return "files"
}

func (v *view) Evaluate(expression string, extra *value.Map) (any, error) {
	inner := *v
	inner.scope = v.scope.with(extra)
	inner.Evaluator = v.With(inner.scope, &inner)
	return inner.Expression(expression, diag.Pos{})
}

func (v *view) Hosts(pattern string) ([]string, error) {
	hosts, err := v.runner.options.Inventory.Match(pattern)
	names := make([]string, len(hosts))
	for i, entry := range hosts {
		names[i] = entry.Name
	}
	return names, err
}

func (v *view) Setting(name string) (any, bool) { return v.runner.config.Get(name) }

func (v *view) CollectionsPath() []string {
	return append([]string{filepath.Join(v.scope.dir, "collections")}, v.runner.config.CollectionsPath...)
}

func (v *view) MarkSecret() { v.AddMarks(value.Secret) }

func (v *view) Warn(warning diag.Warning) {
	warning.Secret = v.readSecret() || v.NoLog()
	v.runner.warn(warning)
}

// templates is a view as modules.Templates.
type templates struct {
	*view
	// pos is the task's place.
	pos diag.Pos
}

func (t templates) Evaluate(expression any) (any, error) { return t.Expression(expression, t.pos) }

func (t templates) Holds(condition any) (bool, error) {
	holds, err := t.Condition(condition, t.pos)
	if t.unmet = nil; !holds && err == nil {
		t.unmet = condition
	}
	return holds, err
}
