package ansiblebridge

import (
	"context"
	"errors"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/project/vault"
	"goplay/internal/value"
	"goplay/jinja"
)

// Variables gives a plugin access to the variables of the task that calls it.
type Variables interface {
	// Var returns a variable's plain value.
	Var(name string) (v any, defined bool, err error)
	VarNames() []string
	// MarkSecret says that the plugin's result may hold what it decrypted.
	MarkSecret()
	// Warn reports a plugin's warning. It hides the text if the task has no_log or has read a secret.
	Warn(diag.Warning)
}

// ErrUnknown is returned for a name that does not look like a Python plugin's, and so is probably misspelt.
var ErrUnknown = errors.New("no such plugin")

var errAbsent = errors.New("not found")

// FindPlugin returns nil if the bridge can run a filter, test or lookup, and otherwise why not.
func (b *Bridge) FindPlugin(ctx context.Context, kind jinja.UseKind, name string) error {
	_, err := b.pluginOrigin(ctx, kind, name)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errAbsent) && inCollection(name):
		return notInstalled(string(kind), name, nil)
	case errors.Is(err, errAbsent):
		return ErrUnknown
	case (errors.Is(err, errNoAnsible) || errors.Is(err, ErrNativeOnly)) && !b.SuggestsPlugin(name):
		return ErrUnknown
	}
	return notSupplied(string(kind), name, err)
}

// SuggestsPlugin reports whether an unknown name is likely to be a plugin's, and not a misspelling. It starts no Python.
func (b *Bridge) SuggestsPlugin(name string) bool { return inCollection(name) || b.hasPlugins.Load() }

func inCollection(name string) bool {
	return strings.Count(name, ".") >= 2 && !strings.HasPrefix(name, "ansible.builtin.") && !strings.HasPrefix(name, "ansible.legacy.")
}

// Plugin implements jinja.Options.Plugin.
func (b *Bridge) Plugin(kind jinja.UseKind, name string) (jinja.Func, error) {
	if err := b.FindPlugin(b.runCtx, kind, name); errors.Is(err, ErrUnknown) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return func(call *jinja.Call) (any, error) {
		var result wire
		args := wire{[]any{append([]any{call.Input}, call.Args...), call.Kwargs}}
		err := b.ask(b.runCtx, request{Op: "apply", Kind: string(kind), Name: name, Value: args}, callVariables{call}, &result)
		return result.plain, err
	}, nil
}

// callVariables is the Variables of a filter or test.
type callVariables struct{ *jinja.Call }

func (c callVariables) MarkSecret() { c.AddMarks(value.Secret) }

func (c callVariables) Warn(warning diag.Warning) { c.Call.Warn(warning) }

// UseKeyring lets plugins open what the run's vault passwords open. Call it before any plugin runs.
func (b *Bridge) UseKeyring(keyring *vault.Keyring) { b.keyring = keyring }

// Lookup runs a lookup plugin. Terms, options and results are plain values.
func (b *Bridge) Lookup(ctx context.Context, vars Variables, name string, terms []any, options *value.Map) ([]any, error) {
	if err := b.FindPlugin(ctx, jinja.UseLookup, name); err != nil {
		return nil, err
	}
	var result wire
	args := wire{[]any{terms, options}}
	err := b.ask(ctx, request{Op: "lookup", Name: name, Value: args}, vars, &result)
	if err != nil && diag.KindOf(err) != diag.Undefined {
		failure := diag.At(diag.Pos{}, err)
		failure.Msg = "The lookup plugin '" + name + "' failed: " + failure.Msg
		return nil, failure
	}
	if items, ok := value.Items(result.plain); ok {
		return items, err
	}
	return append([]any{}, asList(result.plain)...), err
}
