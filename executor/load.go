package executor

import (
	"context"
	_ "embed"
	"slices"
	"strings"

	"goplay/internal/ansiblebridge"
	"goplay/modules"
	"goplay/parser"
)

// ansibleModules lists, one a line, the short module names that ansible-core resolves. Any other is a misspelling.
//
//go:embed ansible_modules.txt
var ansibleModules string

// Load reads a playbook, with the roles and files that it imports.
func (r *Runner) Load(path string) (*parser.Playbook, error) { return r.parser.Playbook(path) }

func (r *Runner) parserOptions() parser.Options {
	options := parser.Options{
		Files: r.options.Loader, Modules: moduleNames{r.options.Modules}, Render: r.renderEarly, Warn: r.warn,
		AllowDebugger: r.options.Preflight, AllowGaps: r.options.Preflight,
		RolesPath: r.config.RolesPath, CollectionsPath: r.config.CollectionsPath,
		LibraryPath: slices.Concat(r.config.ModulePath, r.config.ActionPath), Home: r.addHome,
		MergeHashes: r.config.HashBehaviour == "merge", OnTask: r.history.read, Removed: ansiblebridge.Removed,
	}
	if private := r.config.PrivateRoleVars; private != nil {
		options.PrivateRoleVars, options.PublicIncludes = *private, !*private
	}
	return options
}

// addHome keeps a role that only the preflight has read from supplying variables: the run may never include it.
func (r *Runner) addHome(dir string) {
	if r.options.Python.AddHome(dir); !r.inPreflight {
		r.options.Python.UseVarsPluginsOf(dir)
	}
}

// renderEarly resolves what the parser needs before any host is known, such as the name of an imported file.
func (r *Runner) renderEarly(stored any, written *parser.Play, at *parser.Context) (any, error) {
	view, err := r.newPlay(written).viewWithoutHost(context.Background(), at)
	if err != nil {
		return nil, err
	}
	return view.Resolve(stored)
}

// moduleNames answers the parser's questions about modules.
type moduleNames struct{ registry *modules.Registry }

func (m moduleNames) Exists(name string) bool {
	return m.registry.Find(name) != nil || strings.Contains(ansibleModules, "\n"+name+"\n")
}

func (m moduleNames) Verbatim(name string) bool {
	definition := m.registry.Find(name)
	return definition != nil && definition.Verbatim
}

func (m moduleNames) Names() []string {
	var names []string
	for _, definition := range m.registry.All() {
		names = append(names, modules.ShortName(definition.Name))
	}
	return names
}
