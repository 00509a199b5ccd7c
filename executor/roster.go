package executor

import (
	"slices"
	"sync"
)

// hostLists are the magic variables that list the hosts of a running batch.
type hostLists struct {
	// live and batch are ansible_play_hosts and ansible_play_batch.
	live, batch []any
	// working and failed are ansible_current_hosts and ansible_failed_hosts.
	working, failed []any
}

// roster gives a batch's hostLists at one moment. It never changes. Under the free strategy hosts leave one by one, so a
// roster only notes who has left since the one before, and works out its lists if a task reads them.
type roster struct {
	lists func() hostLists
	// earlier is nil if the lists were made from the hosts themselves.
	earlier *roster
	left    departure
}

// departure is a host that has left the play. It may also have ended without a fault.
type departure struct {
	name                string
	failed, unreachable bool
}

func (b *batch) newRoster() *roster {
	lists := hostLists{live: b.base.all, batch: []any{}, working: []any{}, failed: []any{}}
	if isOut := func(h *host) bool { return !h.inPlay() }; slices.ContainsFunc(b.hosts, isOut) {
		lists.live = hostNames(slices.DeleteFunc(slices.Clone(b.hosts), isOut))
	}
	for _, m := range b.members {
		if m.inPlay() {
			lists.batch = append(lists.batch, m.name)
		}
		if m.failed {
			lists.failed = append(lists.failed, m.name)
		} else if !m.unreachable {
			lists.working = append(lists.working, m.name)
		}
	}
	b.lostAny.Store(len(lists.live) < len(b.hosts))
	return &roster{lists: func() hostLists { return lists }}
}

// noteDeparture takes a member that has just left the play out of the lists that later tasks see.
func (b *batch) noteDeparture(m *member) {
	if b.current == nil {
		return
	}
	state := *b.current
	r := &roster{earlier: state.roster, left: departure{m.name, m.failed, m.unreachable}}
	r.lists = sync.OnceValue(func() hostLists { return r.replay(b.members) })
	state.roster, b.current = r, &state
	b.lostAny.Store(true)
}

func (r *roster) replay(members []*member) hostLists {
	left, lost, failed := map[any]bool{}, map[any]bool{}, map[any]bool{}
	for ; r.earlier != nil; r = r.earlier {
		d := r.left
		left[d.name], lost[d.name], failed[d.name] = true, lost[d.name] || d.failed || d.unreachable, failed[d.name] || d.failed
	}
	without := func(names []any, gone map[any]bool) []any {
		return slices.DeleteFunc(slices.Clone(names), func(name any) bool { return gone[name] })
	}
	first := r.lists()
	lists := hostLists{live: without(first.live, left), batch: without(first.batch, left), working: without(first.working, lost), failed: []any{}}
	for _, name := range first.failed {
		failed[name] = true
	}
	for _, m := range members {
		if failed[m.name] {
			lists.failed = append(lists.failed, m.name)
		}
	}
	return lists
}
