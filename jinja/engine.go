// Package jinja evaluates templates, expressions and conditions as Ansible does.
//
// A source is lexed and parsed once into a tree, whose nodes evaluate themselves in a frame.
//
// A value has three forms. Variables hold stored values, which may contain unrendered templates. The nodes work on live
// values, whose lists and dicts render their members on demand. Callers get plain values, which are fully rendered
// data. load turns a stored value into a live one, and export turns a live value into a plain one. Package value
// defines the stored and plain forms.
package jinja

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"goplay/internal/diag"
	"goplay/internal/value"
)

// Options configures an Engine.
type Options struct {
	Filters, Tests map[string]Func
	// Plugin is called for a filter or test that the engine does not know. If it has none either, it returns a nil
	// Func, with an error if there is a reason to report. Plugin may be nil.
	Plugin func(kind UseKind, name string) (Func, error)
	// Replaces reports whether to call Plugin even though the engine has a filter or test of that name. It may be nil.
	Replaces func(kind UseKind, name string) bool
	Warn     func(diag.Warning)
	// Extensions is Ansible's jinja2_extensions setting.
	Extensions []string
	// BrokenConditionals converts a condition that is not a boolean to one, as allow_broken_conditionals does.
	BrokenConditionals bool
	// LiteralStrings leaves the {{ }} in a quoted string as text, as allow_embedded_templates = false does.
	LiteralStrings bool
	// Watched names the list variables whose positions are reported to a PositionWatcher.
	Watched []string
}

// Engine holds the filters, tests and parsed templates. It is safe for concurrent use.
type Engine struct {
	options Options
	plugins map[UseKind]map[string]*function
	globals map[string]any
	// statements are the tags that extensions add.
	statements []string
	// quiet is set by Quiet. A variable that is unknown may then not even exist.
	quiet bool

	*parsed
}

// parsed holds the trees of the templates that have been used.
type parsed struct {
	mu    sync.RWMutex
	trees map[source]*tree

	growing growing
}

// New returns an engine.
func New(options Options) *Engine {
	e := &Engine{
		options: options,
		plugins: map[UseKind]map[string]*function{UseFilter: ownFilters(), UseTest: ownTests()},
		globals: globals(),
		parsed:  &parsed{trees: map[source]*tree{}},
	}
	for kind, added := range map[UseKind]map[string]Func{UseFilter: options.Filters, UseTest: options.Tests} {
		for name, fn := range added {
			e.plugins[kind][name] = adapt(kind, name, fn)
		}
	}
	for _, extension := range options.Extensions {
		e.enable(strings.TrimSpace(extension))
	}
	return e
}

func (e *Engine) enable(extension string) {
	switch strings.TrimPrefix(extension, "jinja2.ext.") {
	case "":
	case "do", "ExprStmtExtension":
		e.statements = append(e.statements, "do")
	case "loopcontrols", "LoopControlExtension":
		e.statements = append(e.statements, "break", "continue")
	default:
		e.warn(diag.Warning{
			Name: "jinja2_extensions",
			Msg:  "the Jinja extension " + extension + " is not supported: a template that uses it will fail",
		})
	}
}

func (e *Engine) warn(w diag.Warning) {
	if e.options.Warn != nil {
		e.options.Warn(w)
	}
}

func shortName(name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(name, "ansible.builtin."), "ansible.legacy.")
}

// find returns the filter or test with a short or qualified name, or nil.
func (e *Engine) find(kind UseKind, name string) *function {
	found, _ := e.search(kind, name)
	return found
}

// search is like find, but also returns the error from Options.Plugin.
func (e *Engine) search(kind UseKind, name string) (*function, error) {
	found := e.plugins[kind][name]
	if found == nil {
		found = e.plugins[kind][shortName(name)]
	}
	if e.options.Plugin == nil || found != nil && (e.options.Replaces == nil || !e.options.Replaces(kind, name)) {
		return found, nil
	}
	fn, err := e.options.Plugin(kind, name)
	if fn == nil {
		return nil, err
	}
	return adapt(kind, name, fn), nil
}

func (e *Engine) mustFind(kind UseKind, name string) *function {
	found, err := e.search(kind, name)
	if err != nil {
		reason := diag.At(diag.Pos{}, err)
		panic(&fault{kind: reason.Kind, message: reason.Msg, hint: reason.Hint, cause: err})
	} else if found == nil {
		panic(unknownPlugin(kind, name, slices.Sorted(maps.Keys(e.plugins[kind]))))
	}
	return found
}

// Scope gives the stored values of variables.
type Scope = value.Mapping

// Foreign is a stored value: a lazy dict whose entries are resolved in its own scope.
type Foreign struct{ Scope Scope }

// Runtime is what templates need from the world outside.
type Runtime interface {
	// Lookup runs a lookup plugin, whose terms, options and results are plain values.
	Lookup(ev *Evaluator, name string, terms []any, options *value.Map) ([]any, error)
	// Load reads a template that another includes, imports or extends. A missing one gives fs.ErrNotExist.
	Load(name string) (source, path string, err error)
}

// FileWatcher is a Runtime that is told before a test or a lookup looks at a path on the controller, or below it. An
// error says that the answer cannot be known.
type FileWatcher interface {
	LooksAt(path string) error
}

// PositionWatcher is a Runtime that is told when a template relies on the order of a list in Options.Watched: through
// list.index(item), list[n], or loop.index in a loop over it.
type PositionWatcher interface {
	UsedPosition(variable, item string, pos diag.Pos)
}
