package executor

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"goplay/internal/ansiblebridge"
	"goplay/internal/value"
	"goplay/jinja"
	"goplay/parser"
)

// magicNames are the variables that goplay defines itself, where they apply. vars is left out, as it holds them all.
var magicNames = strings.Fields(`ansible_facts playbook_dir ansible_playbook_python ansible_config_file groups
	ansible_version ansible_check_mode ansible_diff_mode ansible_forks ansible_inventory_sources ansible_skip_tags
	ansible_limit ansible_run_tags ansible_verbosity hostvars ansible_play_name ansible_play_hosts_all ansible_play_hosts
	ansible_play_batch play_hosts role_names ansible_role_names ansible_play_role_names ansible_dependent_role_names
	role_name role_path role_uuid ansible_role_name ansible_collection_name ansible_parent_role_names ansible_parent_role_paths
	ansible_search_path environment ansible_current_hosts ansible_failed_hosts ansible_delegated_vars`)

func (s *scope) magic(name string) (any, bool) {
	switch name {
	case "inventory_hostname", "inventory_hostname_short", "group_names":
		if len(s.inventory) == 0 {
			return nil, false
		}
		return s.inventory[len(s.inventory)-1].Vars.Get(name)
	case "ansible_facts":
		return s.facts()
	case "playbook_dir":
		return s.dir, true
	}
	if v, ok := s.runner.magic(name); ok || s.place == nil {
		return v, ok
	}
	switch name {
	case "hostvars":
		return hostVars{s.runner, s.dir}, true
	case "ansible_delegated_vars":
		return s.delegatedVars()
	case "vars":
		return jinja.Foreign{Scope: s}, true
	}
	return s.place.magic(name)
}

func (s *scope) facts() (any, bool) {
	if s.host == nil {
		return nil, false
	}
	facts := s.host.namespacedFacts()
	if pending := s.pending[gatheredFacts]; pending != nil {
		facts = facts.Clone()
		addNamespaced(facts, pending)
	}
	return facts, true
}

func (r *Runner) magic(name string) (any, bool) {
	switch name {
	case "groups":
		if r.plan != nil && r.plan.mayRegroup.Load() != nil {
			return value.Mark(value.Unknown{By: r.plan.mayRegroup.Load()}, value.Planned), true
		}
		return r.options.Inventory.Groups(), true
	case "ansible_check_mode":
		if r.plan != nil {
			return value.Mark(true, value.OfCheckMode), true
		}
		return r.options.Check, true
	case "ansible_diff_mode":
		return r.config.Diff, true
	case "ansible_forks":
		return r.config.Forks, true
	case "ansible_verbosity":
		return r.config.Verbosity, true
	case "ansible_limit":
		return r.options.Limit, r.options.Limit != ""
	case "ansible_run_tags":
		if len(r.config.Tags) == 0 {
			return []any{"all"}, true
		}
		return value.List(r.config.Tags), true
	case "ansible_skip_tags":
		return value.List(r.config.SkipTags), true
	case "ansible_inventory_sources":
		return value.List(r.options.Inventory.Sources()), true
	case "ansible_config_file":
		return value.OrNull(r.config.File), true
	case "ansible_version":
		return ansibleVersion(), true
	case "ansible_playbook_python":
		return controllerPython(), true
	}
	return nil, false
}

var ansibleVersion = sync.OnceValue(func() *value.Map {
	version := value.NewMap("string", AnsibleVersion, "full", AnsibleVersion)
	for i, part := range strings.Split(AnsibleVersion, ".") {
		number, _ := strconv.Atoi(part)
		version.Set([]string{"major", "minor", "revision"}[i], number)
	}
	return version
})

// controllerPython finds the controller's Python, which some playbooks pass on as ansible_python_interpreter.
var controllerPython = sync.OnceValue(ansiblebridge.ControllerPython)

func (pl *place) magic(name string) (any, bool) {
	state := pl.state
	switch name {
	case "ansible_play_name":
		return pl.play.name, true
	case "ansible_play_hosts_all":
		return state.all, state.all != nil
	case "ansible_play_hosts", "ansible_play_batch", "play_hosts", "ansible_current_hosts", "ansible_failed_hosts":
		return state.hostList(name)
	case "role_names", "ansible_play_role_names":
		names := []any{}
		for _, role := range state.roles.inOrder() {
			names = append(names, role.Name)
		}
		return names, true
	case "ansible_dependent_role_names":
		return roleNames(dependencies(state.roles.inOrder())), true
	case "ansible_role_names":
		roles := state.roles.inOrder()
		return roleNames(slices.Concat(dependencies(roles), roles)), true
	case "ansible_search_path":
		return value.List(pl.searchPath()), true
	case "environment":
		list := []any{}
		for _, setting := range pl.context.Environment {
			list = append(list, setting.Value)
		}
		return list, true
	}
	if chain := pl.context.RoleChain; len(chain) > 0 {
		return roleMagic(name, chain)
	}
	return nil, false
}

// hostList returns a variable that lists hosts. When no batch is running, all the hosts of the play count as present.
func (s *playState) hostList(name string) (any, bool) {
	lists := hostLists{live: s.all, batch: s.all}
	if s.roster != nil {
		lists = s.roster.lists()
	}
	hosts := lists.batch
	switch name {
	case "ansible_play_hosts":
		hosts = lists.live
	case "ansible_current_hosts":
		hosts = lists.working
	case "ansible_failed_hosts":
		hosts = lists.failed
	}
	return hosts, hosts != nil
}

func roleMagic(name string, chain []*parser.Role) (any, bool) {
	switch role := chain[len(chain)-1]; name {
	case "role_name":
		return strings.TrimPrefix(role.Name, role.Collection+"."), true
	case "ansible_role_name":
		return role.Name, true
	case "role_uuid":
		sum := sha256.Sum256([]byte(role.Key))
		return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16]), true
	case "role_path":
		return role.Dir, true
	case "ansible_collection_name":
		return value.OrNull(role.Collection), true
	case "ansible_parent_role_names", "ansible_parent_role_paths":
		var list []any
		for i, parent := range slices.Backward(chain[:len(chain)-1]) {
			switch {
			case !chain[i+1].ByTask:
			case name == "ansible_parent_role_names":
				list = append(list, parent.Name)
			default:
				list = append(list, parent.Dir)
			}
		}
		return list, list != nil
	}
	return nil, false
}

func dependencies(roles []*parser.Role) []*parser.Role {
	var all []*parser.Role
	for _, role := range roles {
		all = append(all, role.Dependencies...)
	}
	return all
}

func roleNames(roles []*parser.Role) []any {
	names, seen := []any{}, map[string]bool{}
	for _, role := range roles {
		if !seen[role.Name] {
			names, seen[role.Name] = append(names, role.Name), true
		}
	}
	return names
}

// fallback gives the variables that have a value even when nobody defined them.
func (s *scope) fallback(name string) (any, bool) {
	if s.host == nil {
		return nil, false
	}
	if name == "ansible_local" {
		return s.host.namespacedFacts().Get(name)
	}
	if s.place == nil {
		return nil, false
	}
	c, config := s.place.context, s.runner.config
	if s.delegate != nil {
		s = s.delegate
	}
	first := func(keyword *parser.Setting, configured any, variables ...string) (any, bool) {
		for _, variable := range variables {
			if v, ok := s.defined(variable); ok {
				return v, true
			}
		}
		if keyword != nil {
			return keyword.Value, true
		}
		return configured, value.Truth(configured)
	}
	switch name {
	case "ansible_host", "ansible_ssh_host":
		return first(nil, s.host.name, "ansible_ssh_host", "ansible_host")
	case "ansible_connection":
		return first(c.Connection, config.Transport, name)
	case "ansible_user", "ansible_ssh_user":
		return first(c.RemoteUser, config.RemoteUser, "ansible_ssh_user", "ansible_user")
	case "ansible_port", "ansible_ssh_port":
		return first(c.Port, config.RemotePort, "ansible_ssh_port", "ansible_port")
	case "ansible_private_key_file", "ansible_ssh_private_key_file":
		return first(nil, config.PrivateKeyFile, "ansible_ssh_private_key_file", "ansible_private_key_file")
	case "ansible_shell_executable":
		return first(nil, config.Executable, name)
	case "ansible_pipelining", "ansible_ssh_pipelining":
		return config.Get("ANSIBLE_PIPELINING")
	case "ansible_module_compression":
		return config.Get("DEFAULT_MODULE_COMPRESSION")
	case "ansible_password", "ansible_ssh_pass":
		return first(nil, s.runner.options.Password, "ansible_ssh_pass", "ansible_password")
	case "ansible_timeout", "ansible_ssh_timeout":
		return int(config.Timeout.Seconds()), true
	}
	return nil, false
}

// hostVars is the variable hostvars: each host's own variables, without those of the play.
type hostVars struct {
	runner *Runner
	dir    string
}

func (h hostVars) Names() []string {
	hosts := h.runner.options.Inventory.Hosts()
	names := make([]string, len(hosts))
	for i, entry := range hosts {
		names[i] = entry.Name
	}
	return names
}

func (h hostVars) Var(name string) (any, bool) {
	s, err := h.scope(name)
	if err != nil {
		return broken{err}, true
	} else if s == nil {
		return nil, false
	}
	return jinja.Foreign{Scope: s}, true
}

// scope returns nil for a host that is not in the inventory.
func (h hostVars) scope(name string) (*scope, error) {
	entry := h.runner.options.Inventory.Host(name)
	if entry == nil {
		return nil, nil
	}
	s := &scope{runner: h.runner, dir: h.dir, host: h.runner.host(entry.Name)}
	var err error
	s.inventory, err = h.runner.inventoryLayers(s.host, h.dir)
	return s, err
}

// broken is a value that returns an error whenever it is used.
type broken struct{ err error }

func (b broken) Force() (any, error) { return nil, b.err }

// HostVar implements lookups.Env.
func (v *view) HostVar(host, name string) (any, bool, error) {
	s, err := hostVars{v.runner, v.scope.dir}.scope(host)
	if err != nil || s == nil {
		return nil, false, err
	}
	return v.With(s.with(value.NewMap("hostvars", hostVars{v.runner, v.scope.dir})), v).Var(name)
}
