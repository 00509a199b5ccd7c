// Package ansiblebridge runs the modules and plugins that goplay lacks. It takes them from the user's own
// folders and from the installed Ansible.
//
// One Python process on the controller, called the helper, finds them with Ansible's loaders and runs the plugins.
// Modules run on the host, from a private folder that lasts as long as the run. A task that needs an action, connection or
// become plugin, or PowerShell, is handed over to a worker, in which Ansible's own executor runs it. Nothing starts until
// it is needed.
//
// In this package, a "home" is the folder of a playbook or role, which may hold library/, filter_plugins/ and so on.
package ansiblebridge

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"goplay/internal/diag"
	"goplay/internal/project/config"
	"goplay/internal/project/vault"
	"goplay/jinja"
)

// Options configures a Bridge.
type Options struct {
	Config *config.Config
	// NativeOnly makes the bridge refuse to run anything.
	NativeOnly bool
	// OnlyLooks says that no task will run, as under --preflight.
	OnlyLooks bool
	Warn      func(diag.Warning)
	// Flags holds the connection and become flags that were given, under the names that Ansible's plugins read.
	Flags map[string]any
}

// Bridge serves one run. It is safe for concurrent use.
type Bridge struct {
	options Options
	// runCtx stops the helper when it ends. It is stored because filters are called without a context.
	runCtx     context.Context
	hasAnsible func() bool

	homesMu  sync.Mutex
	homeDirs []string
	// workingHome is set by RunNothingUnaskedIn.
	workingHome string
	// homeEntries maps a name, such as "library", to its paths in homeDirs. The index saves searching the many homes
	// that hold no plugin.
	homeEntries map[string][]string
	// pluginFiles maps a plugin's query to the user's file that seems to define the plugin.
	pluginFiles sync.Map
	hasPlugins  atomic.Bool

	helperMu sync.Mutex
	helper   *helper
	startErr error

	keyring *vault.Keyring
	vars    varsPlugins
	workers workers

	listings memo[folder, map[string]string]
	sources  memo[string, *source]
	found    memo[query, *resolution]
	bundles  memo[string, *bundle]
	groups   memo[string, []string]
	plugins  memo[query, string]
	replaced memo[query, bool]
	pythons  memo[storeKey, string]
	stores   memo[storeKey, *store]
}

// New returns a bridge, which has started nothing yet. Close it before the connections to the hosts.
func New(runCtx context.Context, options Options) *Bridge {
	hasAnsible := sync.OnceValue(func() bool {
		_, err := FindProgram(ansibleCommand)
		return err == nil && !options.NativeOnly
	})
	b := &Bridge{options: options, runCtx: runCtx, hasAnsible: hasAnsible, homeEntries: map[string][]string{}}
	c := options.Config
	for kind, folders := range map[jinja.UseKind][]string{jinja.UseFilter: c.FilterPath, jinja.UseTest: c.TestPath, jinja.UseLookup: c.LookupPath} {
		for _, dir := range folders {
			b.scanPluginNames(kind, folder{dir, true})
		}
	}
	return b
}

// HasAnsible reports whether Ansible is installed and the bridge is allowed to use it. It starts no Python.
func (b *Bridge) HasAnsible() bool { return b.hasAnsible() }

// Close removes what was sent to hosts, and ends the helper and the workers.
func (b *Bridge) Close() {
	var closing sync.WaitGroup
	for _, s := range b.stores.values() {
		closing.Go(s.remove)
	}
	closing.Go(b.workers.close)
	b.EndHelper()
	closing.Wait()
}

var (
	// ErrNativeOnly is the cause of every error that --native-only produces.
	ErrNativeOnly = errors.New("--native-only rules out running Python")
	errNoAnsible  = errors.New("Ansible is not installed to supply it") //nolint:staticcheck // a proper name
)

// cannotAsk returns an error that says that goplay lacks something, such as "module x", and why Ansible cannot provide
// it.
func cannotAsk(thing string, why error) *diag.Error {
	err := diag.Errorf(diag.Unsupported, diag.Pos{}, "goplay has no %s, and %w", thing, why)
	if errors.Is(why, errNoAnsible) {
		err.Hint = "install Ansible on this machine (pipx install --include-deps ansible, or apt install ansible), with the command ansible on PATH"
	}
	return err
}

// memo computes and caches one value for each key. It does not cache failures, because a role that is loaded later may
// add what was missing.
type memo[K comparable, V any] struct{ cells sync.Map }

type cell[V any] struct {
	sync.Mutex
	value V
	known bool
}

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	entry, ok := m.cells.Load(key)
	if !ok {
		entry, _ = m.cells.LoadOrStore(key, new(cell[V]))
	}
	c := entry.(*cell[V])
	c.Lock()
	defer c.Unlock()
	var err error
	if !c.known {
		c.value, err = compute()
		c.known = err == nil
	}
	return c.value, err
}

// always is get for a computation that cannot fail.
func (m *memo[K, V]) always(key K, compute func() V) V {
	v, _ := m.get(key, func() (V, error) { return compute(), nil })
	return v
}

func (m *memo[K, V]) values() (all []V) {
	for _, entry := range m.cells.Range {
		c := entry.(*cell[V])
		c.Lock()
		if c.known {
			all = append(all, c.value)
		}
		c.Unlock()
	}
	return all
}
