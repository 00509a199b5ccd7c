package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"goplay/internal/diag"
	"goplay/internal/output/event"
)

type timedTask struct {
	name string
	pos  diag.Pos
}

// timings adds up how long each written task took, over all its batches and includes.
type timings struct {
	began   time.Time
	started map[*event.Task]time.Time
	order   []timedTask
	took    map[timedTask]time.Duration
	// counted is when each task last ended. If hosts run a task at overlapping times, the overlap is counted once.
	counted map[timedTask]time.Time
}

func newTimings(now time.Time) *timings {
	return &timings{began: now, started: map[*event.Task]time.Time{}, took: map[timedTask]time.Duration{}, counted: map[timedTask]time.Time{}}
}

func (m *timings) note(e event.Event, now time.Time) {
	switch e := e.(type) {
	case event.TaskStart:
		m.started[e.Task] = now
	case event.TaskEnd:
		m.end(e.Task, now)
	case event.Interrupted:
		m.end(e.Task, now)
	}
}

func (m *timings) end(task *event.Task, now time.Time) {
	key := timedTask{task.Public(), task.Pos}
	last, known := m.counted[key]
	if !known {
		m.order = append(m.order, key)
	}
	m.took[key] += min(now.Sub(m.started[task]), now.Sub(last))
	m.counted[key] = now
	delete(m.started, task)
}

func (t *Text) printTimings(now time.Time) {
	// A task that is quicker than shortest would be printed as 0.00s.
	const most, shortest = 20, 5 * time.Millisecond
	m := t.timings
	if m == nil || len(m.order) == 0 {
		return
	}
	slices.SortStableFunc(m.order, func(a, b timedTask) int { return cmp.Compare(m.took[b], m.took[a]) })
	t.banner("SLOWEST TASKS")
	for _, task := range m.order[:min(most, len(m.order))] {
		if m.took[task] < shortest {
			break
		}
		t.out.line("", t.wrap(fmt.Sprintf("%8.2fs  ", m.took[task].Seconds()), "           ", oneLine(noteText(diag.Note{Pos: task.pos, Text: task.name}))))
	}
	t.out.line("", fmt.Sprintf("%8.2fs  the whole run, with %s", now.Sub(m.began).Seconds(), count(len(m.order), "task")))
}
