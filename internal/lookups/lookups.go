// Package lookups holds the lookup plugins, which serve lookup(), query() and the with_* loops.
package lookups

import (
	"context"
	"maps"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/value"
	"goplay/jinja"
)

// Env is what a lookup may know of the task that calls it.
type Env interface {
	// Var returns a variable's plain value.
	Var(name string) (v any, defined bool, err error)
	VarNames() []string
	// HostVar returns the plain value of another host's variable.
	HostVar(host, name string) (v any, defined bool, err error)
	// SearchPath is ansible_search_path: the role and task folders, then the playbook's.
	SearchPath() []string
	// FileKind is the subfolder that first_found tries: "files", "templates" or "vars".
	FileKind() string
	// Read returns a file's bytes, decrypted if it is vaulted.
	Read(path string) ([]byte, error)
	// RenderFile renders a template file with the task's variables and extra.
	RenderFile(path string, syntax jinja.Syntax, extra *value.Map) (string, error)
	// Hosts returns the names of the inventory's hosts that match a pattern.
	Hosts(pattern string) ([]string, error)
	// Setting returns a configuration value by Ansible's name for it, such as DEFAULT_FORKS.
	Setting(name string) (any, bool)
	CollectionsPath() []string
	// MarkSecret says that the lookup's result is a secret.
	MarkSecret()
	Warn(diag.Warning)
}

// call is one use of a lookup.
type call struct {
	env     Env
	terms   []any
	options *value.Map
}

type lookup func(ctx context.Context, c call) ([]any, error)

var registry = map[string]lookup{}

func find(name string) (lookup, bool) {
	name = strings.TrimPrefix(strings.TrimPrefix(name, "ansible.builtin."), "ansible.legacy.")
	found, ok := registry[name]
	return found, ok
}

// Run runs the lookup with a short or fully qualified name. Terms and results are plain values.
func Run(ctx context.Context, env Env, name string, terms []any, options *value.Map) ([]any, error) {
	found, ok := find(name)
	if !ok {
		return nil, diag.Errorf(diag.Unsupported, diag.Pos{}, "the lookup plugin %q was not found", name)
	}
	return found(ctx, call{env, terms, options})
}

// Known reports whether Run has a lookup of that name.
func Known(name string) bool {
	_, ok := find(name)
	return ok
}

// Names returns the short names of all lookups, sorted.
func Names() []string { return slices.Sorted(maps.Keys(registry)) }
