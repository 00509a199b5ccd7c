package executor

import (
	"context"
	"sync/atomic"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
)

// delegate points the route at the host of delegate_to, which it evaluates in v, and names that host in the result.
func (r *route) delegate(ctx context.Context, v *view, result *event.Result) error {
	k := keywords{view: v}
	const omitted = "\x00"
	name, moveFacts := k.text(r.task.DelegateTo, omitted), k.flag(r.task.DelegateFacts, false)
	r.delegated = name != omitted
	switch {
	case k.err != nil || !r.delegated || name == r.member.name:
		return k.err
	case name == "":
		return diag.Errorf(diag.General, r.task.DelegateTo.Pos, "delegate_to is empty").WithHint("to run the task without delegating it, set delegate_to to {{ omit }}")
	}
	r.target = r.runner.host(name)
	r.target.delegatedTo.Store(true)
	var err error
	if r.targetScope, err = r.own.ofDelegate(ctx, r.target); err != nil {
		return err
	}
	own := *r.own
	own.delegate = r.targetScope
	r.own = &own
	if moveFacts {
		r.factsTo = r.target
	}
	result.Delegate = name
	// An address that cannot be evaluated is reported by whatever connects to it.
	k = keywords{view: r.targetScope.view(ctx)}
	local := modules.ShortName(k.text(k.variable(r.task.Connection, "ansible_connection"), r.runner.config.Transport)) == "local"
	if address := k.textVar(name, "ansible_ssh_host", "ansible_host"); k.err == nil && address != name && !local {
		result.DelegateAddress = address
	}
	return nil
}

// ofDelegate returns the variables that a delegate has in the same task and loop item.
func (s *scope) ofDelegate(ctx context.Context, delegate *host) (*scope, error) {
	theirs, err := s.place.scope(ctx, delegate)
	if err != nil {
		return nil, err
	}
	theirs.overlay, theirs.undelegated = s.overlay, true
	return theirs.with(value.NewMap("inventory_hostname", s.host.name)), nil
}

// delegatedVars returns ansible_delegated_vars. Before the call has been delegated, for example in when, it evaluates
// delegate_to itself. It runs no lookups for that, since they might give another answer the second time.
func (s *scope) delegatedVars() (any, bool) {
	if s.host == nil || s.undelegated || s.place.context.DelegateTo == nil {
		return nil, false
	}
	theirs := s.delegate
	if theirs == nil {
		early := *s
		early.undelegated, early.noLookups = true, new(atomic.Bool)
		k := keywords{view: early.view(context.Background())}
		name := k.text(s.place.context.DelegateTo, "")
		if name == "" {
			return nil, false
		}
		var err error
		if theirs, err = s.ofDelegate(k.view.ctx, s.runner.host(name)); err != nil {
			return broken{err}, true
		}
	}
	// As in Ansible, templates in these variables see the variables of the task's own host. Those in hostvars do not.
	return value.NewMap(theirs.host.name, theirs), true
}
