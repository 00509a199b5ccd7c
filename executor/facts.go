package executor

import (
	"goplay/internal/lazy"
	"goplay/internal/project/factcache"
	"goplay/internal/value"
)

// steering matches the variables by which a host could redirect the run. harmless matches ordinary facts with similar names.
var (
	steering = lazy.Regexp(`^(goplay_|ansible_(become|sudo|su|doas|ssh|paramiko|kubectl|winrm|psrp|shell|async|remote|private_key)(_|$)|` +
		// A network interface named docker_gwbridge has a fact too.
		`ansible_(podman|chroot)_|ansible_docker_(host|user|extra_args|extra_env|privileged|timeout|working_dir)$|` +
		`ansible_(runas|ksu|pbrun|pfexec|pmrun|dzdo|machinectl|sesu|sudosu|run0|enable)_|ansible_network_os$|` +
		`ansible_(connection|host|port|user|password|timeout|executable|host_key_checking|local_tmp|rsync_path|playbook_python|facts|facts_modules|\w+_interpreter)$)`)
	harmless = lazy.Regexp(`^ansible_ssh_host_key_\w+_public(_keytype)?$`)
)

// volatileFacts differ from one run to the next.
var volatileFacts = []string{"ansible_date_time", "ansible_uptime_seconds", "ansible_loadavg", "ansible_memfree_mb", "ansible_swapfree_mb"}

func steers(name string) bool { return steering().MatchString(name) && !harmless().MatchString(name) }

// steers reports whether a fact could redirect the run. It caches the answer, since all hosts send much the same names.
func (r *Runner) steers(name string) bool {
	known, ok := r.steering.Load(name)
	if !ok {
		known = steers(name)
		r.steering.Store(name, known)
	}
	return known.(bool)
}

// addFacts records a host's facts, except those whose names would let the host redirect the run.
func (c *call) addFacts(facts *value.Map) {
	kept := value.NewMap()
	for name, v := range facts.All() {
		if text := value.Str(name); c.runner.steers(text) {
			c.runner.warnf("restricted_fact", c.task.Pos, "the fact %s was ignored, because a host is not allowed to set that variable", text)
		} else {
			kept.Set(name, v)
		}
	}
	if env, ok := kept.Get("ansible_env"); ok && c.lateSecret() {
		kept.Set("ansible_env", value.Mark(env, value.Secret))
	}
	for _, name := range volatileFacts {
		if fact, ok := kept.Get(name); ok && c.forecaster != nil {
			kept.Set(name, value.Mark(fact, value.Volatile))
		}
	}
	c.record(gatheredFacts, kept, value.Untrusted)
}

func (r *Runner) openFactCache() (err error) {
	if r.cache, err = factcache.Open(r.config, r.warn); err != nil || r.cache == nil {
		return err
	}
	if r.options.FlushCache {
		for _, entry := range r.options.Inventory.Hosts() {
			r.cache.Remove(entry.Name)
		}
		r.cache.Remove("localhost")
	}
	// Outline may have created hosts before the cache was opened.
	for _, h := range r.knownHosts() {
		h.store(gatheredFacts, r.cachedFacts(h.name), false)
	}
	return nil
}

func (r *Runner) cachedFacts(name string) *value.Map {
	facts := r.cache.Load(name)
	for _, key := range facts.Keys() {
		if r.steers(value.Str(key)) {
			facts.Delete(key)
		}
	}
	return facts
}

func (r *Runner) cacheFacts(h *host) {
	if r.cache != nil && r.plan == nil {
		facts, marks := unrendered(h.facts())
		r.cache.Save(h.name, facts, marks)
	}
}
