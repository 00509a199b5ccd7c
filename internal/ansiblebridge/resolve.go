package ansiblebridge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/modules"
)

// query is a name to find, and the collections or the kind of plugin to find it among.
type query struct{ name, among string }

// resolution is what a module's name resolves to.
type resolution struct {
	// Path is empty when there is no such module.
	Path string `json:"path"`
	// Names holds the module's full name, followed by the names that its redirects passed through.
	Names []string `json:"names"`
	// Action is the action plugin that Ansible runs for the module. OwnAction is true if that plugin is the user's.
	Action    string `json:"action"`
	OwnAction bool   `json:"own_action"`
	Version   string `json:"version"`
}

// Module is a module that the bridge can run.
type Module struct {
	bridge      *Bridge
	collections []string
	found       *resolution
	source      *source
	// action is set if Ansible runs the module through an action plugin that only calls it.
	action *thinAction
	// needs is set if the module's tasks must be handed over. The source may then be missing.
	needs string
}

// find returns the module that Ansible would run for a name, under a task's collections keyword.
func (b *Bridge) find(ctx context.Context, name string, collections []string) (*Module, error) {
	if b.options.NativeOnly {
		if path := b.inLibrary(name); path != "" {
			return nil, diag.Errorf(diag.Unsupported, diag.Pos{}, "--native-only rules out the module %s (%s)", name, path)
		} else if removed := Removed(name); removed != nil {
			return nil, removed
		}
		return nil, cannotAsk("module "+name, ErrNativeOnly)
	}
	found, err := b.resolve(ctx, name, collections)
	if err != nil {
		return nil, err
	}
	m := &Module{bridge: b, collections: collections, found: found}
	if found.Action != "" {
		if m.action = thinActionOf(found); m.action == nil {
			m.needs = "action plugin " + name
			return m, nil
		}
	}
	if m.action != nil && m.action.module != "" {
		if found, err = b.resolve(ctx, m.action.module, nil); err != nil {
			return nil, err
		}
	}
	if m.source, err = b.readSource(found.Path); err != nil {
		return nil, err
	}
	if isPowerShell(m.source) {
		m.needs = "PowerShell module " + name
		return m, nil
	}
	switch m.source.style {
	case ansiblePython:
		if !b.hasAnsible() {
			return nil, cannotAsk("module_utils for "+found.Path, errNoAnsible)
		}
	case keyValueFile, jsonFile, jsonInSource:
		if len(m.source.interpreter) == 0 {
			return nil, diag.Errorf(diag.Unsupported, diag.Pos{}, "the module %s has no #! line that names its interpreter", found.Path).
				WithHint("begin it with a line such as #!/bin/sh")
		}
	case compiled, powerShell:
	}
	return m, nil
}

func (b *Bridge) resolve(ctx context.Context, name string, collections []string) (*resolution, error) {
	return b.found.get(query{name, strings.Join(collections, " ")}, func() (*resolution, error) {
		if own := b.resolveOwn(name, collections); own != nil {
			return own, nil
		}
		var found resolution
		if err := b.ask(ctx, request{Op: "resolve", Name: name, Collections: collections}, nil, &found); err != nil {
			if removed := Removed(name); removed != nil && errors.Is(err, errNoAnsible) {
				return nil, removed
			}
			return nil, notSupplied("module", name, err)
		} else if found.Path == "" && found.Action == "" {
			if removed := Removed(name); removed != nil {
				return nil, removed
			}
			return nil, notInstalled("module", name, found.Names)
		}
		return &found, nil
	})
}

// resolveOwn looks for the module in playbooks and roles, which works without Ansible. It returns nil if the task lists
// collections and Ansible is installed, because those collections must be searched first.
func (b *Bridge) resolveOwn(name string, collections []string) *resolution {
	short := strings.TrimPrefix(name, "ansible.legacy.")
	action, path := b.ownAction(short), b.inLibrary(short)
	switch {
	case action+path == "" || len(collections) > 0 && b.hasAnsible():
		return nil
	case action != "":
		return &resolution{Path: action, Action: short, OwnAction: true}
	}
	return &resolution{Path: path, Names: []string{short}}
}

// supplyError words an error from the helper so that it can follow "goplay has no x, and".
func supplyError(err error) error {
	if errors.Is(err, errNoAnsible) || errors.Is(err, ErrNativeOnly) {
		return err
	}
	return fmt.Errorf("the installed Ansible could not supply it: %w", err)
}

// notInstalled returns the error for a missing module or plugin. Its hint names the collection to install, which it
// takes from the last redirect.
func notInstalled(kind, name string, redirects []string) error {
	err := diag.Errorf(diag.Unsupported, diag.Pos{}, "goplay has no %s %s, and neither has the installed Ansible", kind, name)
	for _, full := range append([]string{name}, redirects...) {
		if parts := strings.Split(full, "."); inCollection(full) {
			err.Hint = "if the name is right, install its collection: goplay galaxy collection install " + parts[0] + "." + parts[1]
		}
	}
	return err
}

// takesDefaults reports whether a key of module_defaults names the module, or a group that holds it.
func (m *Module) takesDefaults(ctx context.Context, key string) bool {
	b := m.bridge
	group, isGroup := strings.CutPrefix(key, "group/")
	if !isGroup {
		named, err := b.resolve(ctx, key, m.collections)
		return err == nil && named.Path == m.found.Path
	}
	// A group that Ansible cannot find has no members.
	members, _ := b.groups.get(group, func() (members []string, err error) {
		err = b.ask(ctx, request{Op: "group", Name: group}, nil, &members)
		return members, err
	})
	return slices.ContainsFunc(m.found.Names, func(name string) bool { return slices.Contains(members, name) })
}

// Describe says which implementation this is.
func (m *Module) Describe() string {
	if m.found.Version == "" || !strings.Contains(m.found.Names[0], ".") {
		return "the module " + m.source.path
	}
	return fmt.Sprintf("the module %s of Ansible %s (%s)", m.found.Names[0], m.found.Version, m.source.path)
}

// NeedsPython reports whether the host must have Python for the module.
func (m *Module) NeedsPython() bool {
	return m.needs == "" && (m.source.style == ansiblePython ||
		slices.ContainsFunc(m.source.interpreter, func(word string) bool { return strings.Contains(word, "python") }))
}

func (m *Module) shortName() string { return modules.ShortName(m.found.Names[0]) }
