package executor

import (
	"slices"
	"sync"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/parser"
)

// history records which tasks were read, and what became of those that define variables, so that an error can say why a
// variable is undefined. It only grows, and is safe for concurrent use.
type history struct {
	mu sync.Mutex
	// tasks has every task that the parser has read, once for each place that it was included from.
	tasks []*parser.Task
	known map[[2]diag.Pos]bool
	fates map[diag.Pos]*fate
	// lost says, for a host that has left the run, at which task.
	lost map[*host]diag.Note
	// cleared says where clear_facts last took a host's facts.
	cleared map[*host]diag.Pos
	// computedTags holds the tags that templates have given.
	computedTags map[string]bool
}

// fate is what became of a task that the run has reached.
type fate struct {
	// leftOut says why no host was offered the task, in words that can follow its name.
	leftOut string
	// statuses holds each host's latest result.
	statuses map[*host]ending
}

// ending is how a task ended on one host.
type ending struct {
	status event.Status
	// once says that one host ran the task for all, and forDelegate that what it defined went to the delegate.
	once, forDelegate bool
}

func (h *history) read(task *parser.Task) {
	key := [2]diag.Pos{task.Pos}
	if len(task.Via) > 0 {
		key[1] = task.Via[len(task.Via)-1]
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.known[key] {
		if h.known == nil {
			h.known = map[[2]diag.Pos]bool{}
		}
		h.known[key], h.tasks = true, append(h.tasks, task)
	}
}

func (h *history) allTasks() []*parser.Task {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clip(h.tasks)
}

// fateAt needs the lock.
func (h *history) fateAt(pos diag.Pos) *fate {
	if h.fates[pos] == nil {
		if h.fates == nil {
			h.fates = map[diag.Pos]*fate{}
		}
		h.fates[pos] = &fate{statuses: map[*host]ending{}}
	}
	return h.fates[pos]
}

func (h *history) leftOut(task *parser.Task, why string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.fateAt(task.Pos).leftOut = why
}

// ended records a job's result, if a later error may need it.
func (h *history) ended(j *job) {
	lost := j.lostHost() && (!j.frame.rescuable || j.result.Status == event.Unreachable)
	defines := j.task.Builtin != "" || j.definition != nil && (j.definition.SetsVariables || j.definition.Traits.Has(event.GathersFacts))
	if !lost && !defines && j.task.Register == "" {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	// A task that registers defines its variable on every host that reaches it, so no status is needed.
	if f := h.fateAt(j.task.Pos); defines {
		ended := ending{j.result.Status, j.assignment.once, slices.ContainsFunc(j.changes, func(c assigned) bool { return c.to != nil })}
		f.statuses[j.member.host] = ended
		for _, recipient := range j.assignment.recipients {
			f.statuses[recipient] = ended
		}
	}
	if lost {
		if h.lost == nil {
			h.lost = map[*host]diag.Note{}
		}
		what := "failed"
		if j.result.Status == event.Unreachable {
			what = "was unreachable"
		}
		h.lost[j.member.host] = diag.Note{Pos: j.task.Pos, Text: what}
	}
}

func (h *history) clearedFacts(of *host, at diag.Pos) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.cleared == nil {
		h.cleared = map[*host]diag.Pos{}
	}
	h.cleared[of] = at
}

func (h *history) clearing(of *host) diag.Pos {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.cleared[of]
}

// visit is what became of a task on one host.
type visit struct {
	// reached says that the run came to the task, and ran that this host has a status for it.
	reached, ran bool
	ending
	leftOut string
}

func (h *history) visit(pos diag.Pos, by *host) visit {
	h.mu.Lock()
	defer h.mu.Unlock()
	f := h.fates[pos]
	if f == nil {
		return visit{}
	}
	ended, ran := f.statuses[by]
	return visit{true, ran, ended, f.leftOut}
}

func (h *history) loss(of *host) (diag.Note, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	note, lost := h.lost[of]
	return note, lost
}
