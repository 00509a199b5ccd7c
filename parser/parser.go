package parser

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"goplay/internal/diag"
	"goplay/internal/value"
)

// Files reads YAML files as stored values.
type Files interface {
	Load(path string) (any, error)
	LoadVars(path string) (*value.Map, error)
	// FindVars lists the variables files that name stands for in dir.
	FindVars(dir, name string) ([]string, error)
}

// Renderer resolves a stored value with the variables that are known without a host.
type Renderer func(stored any, play *Play, at *Context) (any, error)

// Modules answers the parser's questions about module names.
type Modules interface {
	// Exists reports whether goplay or Ansible has a module of that name.
	Exists(name string) bool
	// Verbatim reports whether the module's free-form argument is a command line.
	Verbatim(name string) bool
	// Names lists the modules to suggest for a misspelt one.
	Names() []string
}

// Options configures a Parser.
type Options struct {
	Files   Files
	Modules Modules
	Render  Renderer
	Warn    func(diag.Warning)
	// Home, if set, is called with the folder of a playbook or role each time that it is read. It may hold modules and plugins.
	Home func(dir string)
	// OnTask, if set, is called with each task that has been read, other than an import.
	OnTask func(*Task)
	// Removed, if set, returns the error for a module that no longer exists, and nil for any other name.
	Removed func(module string) *diag.Error
	// RolesPath, CollectionsPath and LibraryPath are searched for roles, collections and users' own modules.
	RolesPath, CollectionsPath, LibraryPath []string
	// PrivateRoleVars keeps the variables of listed and imported roles to those roles.
	PrivateRoleVars bool
	// PublicIncludes makes the variables of included roles visible to the whole play too, unless the task says
	// otherwise.
	PublicIncludes bool
	// MergeHashes merges the dicts that several files of a role's defaults or vars define.
	MergeHashes bool
	// AllowDebugger records the debugger keyword in the context instead of refusing it.
	AllowDebugger bool
	// AllowGaps reads on past a role or an imported task file that is missing, or whose name cannot be known.
	AllowGaps bool
}

// Parser reads playbooks, and what they include while they run. It is safe for concurrent use.
type Parser struct {
	options Options

	mu    sync.Mutex
	homes []string
}

// New returns a parser.
func New(options Options) *Parser { return &Parser{options: options} }

// Homes lists the folders of the playbooks and roles read so far. Each may hold modules and plugins of its own.
func (p *Parser) Homes() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.homes)
}

func (p *Parser) addHome(dir string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.Contains(p.homes, dir) {
		p.homes = append(p.homes, dir)
	}
	if p.options.Home != nil {
		p.options.Home(dir)
	}
}

// hasOwnModule reports whether a library folder holds a module of that name.
func (p *Parser) hasOwnModule(name string) bool {
	dirs := slices.Clone(p.options.LibraryPath)
	for _, home := range p.Homes() {
		dirs = append(dirs, filepath.Join(home, "library"), filepath.Join(home, "action_plugins"))
	}
	found := false
	for _, dir := range dirs {
		// A folder that cannot be read holds no module.
		_ = filepath.WalkDir(dir+"/", func(path string, _ os.DirEntry, _ error) error {
			base := filepath.Base(path)
			found = found || strings.TrimSuffix(base, filepath.Ext(base)) == name
			return nil
		})
	}
	return found
}

// Limits on what one playbook or include may expand to. Imports that double at each level reach them quickly.
const (
	maxNesting = 500
	maxTasks   = 250_000
	maxImports = 25_000
)

// reader holds the state of reading one play or include, with everything that it imports.
type reader struct {
	*Parser
	play  *Play
	added *Additions
	// handlerFiles collects the handlers of the play, or of the imported or included role, that is being read. They are
	// appended to added once it has been read completely, so they come after the handlers of the roles that it imports.
	handlerFiles [][]*Task
	// open lists the imported files and roles that are being read, to catch cycles.
	open []string
	// taskCount and importCount are how many tasks, and how many files and roles, have been read.
	taskCount, importCount int
}

func (r *reader) enter(name string, pos diag.Pos) (leave func(), err error) {
	if i := slices.Index(r.open, name); i >= 0 {
		return nil, diag.Errorf(diag.General, pos, "a recursion loop was detected: %s", strings.Join(append(r.open[i:], name), " -> ")).
			WithHint("imports and role dependencies are expanded before the run, so only include_tasks and include_role can be recursive")
	}
	if r.importCount++; r.importCount > maxImports {
		return nil, syntaxError(pos, "this expands to more than %d imported files and roles", maxImports).
			WithHint("every import and role dependency is expanded again each time it is named, so look for ones that are repeated at several levels")
	}
	r.open = append(r.open, name)
	return func() { r.open = r.open[:len(r.open)-1] }, nil
}

// ErrMissing is the cause of the error for a role or a task file that does not exist.
var ErrMissing = errors.New("no such role or task file")

func missing(pos diag.Pos, format string, args ...any) *diag.Error {
	err := diag.Errorf(diag.General, pos, format, args...)
	err.Cause = ErrMissing
	return err
}

// leavesGap reports whether reading goes on after err, which it then records.
func (r *reader) leavesGap(err error) bool {
	if !r.options.AllowGaps || !errors.Is(err, ErrMissing) && diag.KindOf(err) != diag.Unknown {
		return false
	}
	r.added.Gaps = append(r.added.Gaps, err)
	return true
}

func (r *reader) countTask(pos diag.Pos) error {
	if r.taskCount++; r.taskCount > maxTasks {
		return syntaxError(pos, "this expands to more than %d tasks", maxTasks)
	}
	return nil
}

// text renders a name that must be known before the run.
func (r *reader) text(stored any, at *Context, pos diag.Pos) (string, error) {
	if text, ok := stored.(string); ok {
		return text, nil
	}
	v, err := r.options.Render(stored, r.play, at)
	if diag.KindOf(err) == diag.Undefined {
		return "", diag.At(pos, err).WithHint("this name is needed before the run, so it can use play, role and extra " +
			"variables, but no facts or inventory variables; include_tasks and include_role can use those")
	} else if err != nil {
		return "", diag.At(pos, err)
	}
	return value.Str(v), nil
}

func (p *Parser) warn(name string, pos diag.Pos, format string, args ...any) {
	p.options.Warn(diag.Warning{Name: name, Pos: pos, Msg: fmt.Sprintf(format, args...)})
}

func syntaxError(pos diag.Pos, format string, args ...any) *diag.Error {
	return diag.Errorf(diag.Syntax, pos, format, args...)
}

// unmarked removes the marks that a vaulted file or !unsafe put on a structure.
func unmarked(v any) any {
	inner, _ := value.Unmark(v)
	return inner
}

func isSecret(v any) bool {
	_, marks := value.Unmark(v)
	return marks&value.Secret != 0
}

// asList reads a keyword that takes one value or a list of them.
func asList(v any) []any {
	inner, marks := value.Unmark(v)
	items, ok := inner.([]any)
	switch {
	case inner == nil:
		return nil
	case !ok:
		return []any{v}
	case marks == 0:
		return items
	}
	marked := make([]any, len(items))
	for i, item := range items {
		marked[i] = value.Mark(item, marks)
	}
	return marked
}

// extend appends to a copy of list, because other contexts share its array.
func extend[T any](list []T, more ...T) []T {
	if len(more) == 0 {
		return list
	}
	return append(slices.Clip(list), more...)
}

// builtinName strips the prefixes under which Ansible's own actions can be named.
func builtinName(name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(name, "ansible.builtin."), "ansible.legacy.")
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// below joins dir and name, unless name is absolute or starts with ~.
func below(dir, name string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(name, "~/") {
		return filepath.Join(home, name[2:])
	}
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}
