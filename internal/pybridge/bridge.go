// Package pybridge runs the modules, filters, tests and lookups that goplay lacks, from the user's own folders
// and installed Ansible.
//
// One Python on the controller, the helper, finds them with Ansible's loaders and runs the plugins. Modules run
// on the host, from a private folder that lasts as long as the run. Nothing starts until it is needed.
package pybridge

import (
	"context"
	"errors"
	"os/exec"
	"sync"
	"sync/atomic"

	"goplay/internal/config"
	"goplay/internal/diag"
	"goplay/jinja"
)

// Options are a bridge's surroundings.
type Options struct {
	Config *config.Config
	// NativeOnly refuses everything that the bridge would run.
	NativeOnly bool
	Warn       func(diag.Warning)
}

// Bridge serves one run. It is safe for concurrent use.
type Bridge struct {
	options Options
	// life ends the helper. It is kept because filters are called without a context.
	life       context.Context
	hasAnsible func() bool

	placing  sync.Mutex
	homeDirs []string
	// inHomes maps a name to the paths that have it in homeDirs, since most homes hold no plugin.
	inHomes map[string][]string
	// claims maps the query for a plugin to the user's file that seems to define it.
	claims     sync.Map
	hasPlugins atomic.Bool

	starting sync.Mutex
	helper   *helper
	startErr error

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
func New(life context.Context, options Options) *Bridge {
	hasAnsible := sync.OnceValue(func() bool {
		_, err := exec.LookPath(ansibleCommand)
		return err == nil && !options.NativeOnly
	})
	b := &Bridge{options: options, life: life, hasAnsible: hasAnsible, inHomes: map[string][]string{}}
	c := options.Config
	for kind, folders := range map[jinja.UseKind][]string{jinja.UseFilter: c.FilterPath, jinja.UseTest: c.TestPath, jinja.UseLookup: c.LookupPath} {
		for _, dir := range folders {
			b.noteClaims(kind, folder{dir, true})
		}
	}
	return b
}

// HasAnsible reports whether there is an Ansible to ask, and the bridge may ask it. It starts no Python.
func (b *Bridge) HasAnsible() bool { return b.hasAnsible() }

// Close removes what was sent to hosts, and ends the helper.
func (b *Bridge) Close() {
	var closing sync.WaitGroup
	for _, s := range b.stores.values() {
		closing.Go(s.remove)
	}
	b.starting.Lock()
	defer b.starting.Unlock()
	if b.helper != nil {
		b.helper.stop()
	}
	closing.Wait()
}

var (
	// ErrNativeOnly is the cause of the refusals under --native-only.
	ErrNativeOnly = errors.New("--native-only rules out running Python")
	errNoAnsible  = errors.New("Ansible is not installed to supply it") //nolint:staticcheck // a proper name
)

// cannotAsk explains that goplay lacks a thing, such as "module x", and why Ansible cannot stand in.
func cannotAsk(thing string, why error) *diag.Error {
	err := diag.Errorf(diag.Unsupported, diag.Pos{}, "goplay has no %s, and %w", thing, why)
	if errors.Is(why, errNoAnsible) {
		err.Hint = "install Ansible on this machine (pipx install --include-deps ansible, or apt install ansible), with the command ansible on PATH"
	}
	return err
}

// memo works out one value for each key. Failures are not kept, since a later role may bring what was missing.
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
