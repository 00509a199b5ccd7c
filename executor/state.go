package executor

import (
	"sync"

	"goplay/internal/value"
)

// assigned is what a module defined, to be stored once its task has succeeded.
type assigned struct {
	// to is the delegate under delegate_facts, and otherwise nil.
	to    *host
	level level
	vars  *value.Map
}

// level is one of the places where a host keeps what tasks have defined.
type level int

const (
	setFacts level = iota
	includedVars
	gatheredFacts
	levels
)

func (r *Runner) commit(c assigned, recipients []*host) {
	if c.to != nil {
		recipients = []*host{c.to}
	}
	for _, h := range recipients {
		h.store(c.level, c.vars, r.config.HashBehaviour == "merge")
		if c.level == gatheredFacts {
			r.cacheFacts(h)
		}
	}
}

// record saves a change to be stored when the task succeeds. The job's own conditions and later items see it at once.
func (c *call) record(where level, vars *value.Map, marks value.Marks) {
	if c.result.NoLog {
		marks |= value.Secret
	}
	if c.forecaster != nil {
		var more value.Marks
		vars, more = c.forecaster.known(where, vars)
		marks |= more
	}
	marked := value.NewMap()
	for name, v := range vars.All() {
		pos := vars.PosOf(name)
		if pos.IsZero() {
			pos = c.task.Pos
		}
		marked.SetAt(name, value.Mark(v, marks), pos)
	}
	// A loop that sets one variable again and again must not keep every value that it had.
	if last := len(c.changes) - 1; last >= 0 && where == setFacts && c.changes[last].level == where && c.changes[last].to == c.route.factsTo {
		c.changes[last].vars.Update(marked)
	} else {
		c.changes = append(c.changes, assigned{to: c.route.factsTo, level: where, vars: marked})
	}
	// As in Ansible, later items also see the variables that were set for a delegate.
	if (c.route.factsTo == nil || where != gatheredFacts) && (c.task.Loop != nil || len(c.task.Until)+len(c.task.ChangedWhen)+len(c.task.FailedWhen) > 0) {
		c.scope = c.scope.withPending(where, marked)
	}
}

func (r *Runner) sharedValue(key string, create func() any) any {
	if r.guessesFor != nil {
		return r.guessesFor.sharedValue(key, create)
	}
	once, ok := r.shared.Load(key)
	if !ok {
		once, _ = r.shared.LoadOrStore(key, sync.OnceValue(create))
	}
	return once.(func() any)()
}
