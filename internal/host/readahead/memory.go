package readahead

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// These are how many guesses, each a task or an item of a loop, may share a survey: after a change, at first, and at most.
	narrowest, usualWindow, widest = 8, 64, 128
	// calmTasks is how many tasks in a row must have nothing to do, after a change, before reading ahead starts again.
	calmTasks = 3
	// mostWasted bounds the pause after surveys that were of no use, which doubles with each.
	mostWasted = 6
	// So many guesses, or so much time spent on them, count as the cost of one question that is asked alone.
	guessesPerQuestion, timePerQuestion = 16, 50 * time.Millisecond
)

// Memory holds what has been read ahead for one host, and decides when reading more is worth it. The zero value is ready.
type Memory struct {
	mu       sync.Mutex
	readings []*reading

	window int
	// affordable is how many guesses the host can answer in time. It is zero while the host is quick.
	affordable int
	// pause is how many tasks must have nothing to do before the next survey.
	pause int
	// wasted counts the surveys in a row that no later task used.
	wasted int
	// rest is how many questions are asked alone before guessing again, after guesses that found little to ask.
	rest int
}

// reading is the answers to one survey.
type reading struct {
	login Login
	epoch int
	made  time.Time
	// by is the task that asked. used says that another task has had an answer.
	by   *Host
	used bool
	// answers is nil until collect has been called.
	answers map[question]answer
	collect func(context.Context) map[question]answer
}

// dropStale forgets the readings that are old, or since which something has acted. It reports whether the run is at rest.
func (m *Memory) dropStale(run *Run) (atRest bool) {
	epoch, acting := run.state()
	m.readings = slices.DeleteFunc(m.readings, func(r *reading) bool {
		stale := acting > 0 || r.epoch != epoch || time.Since(r.made) >= life
		if stale && !r.used {
			m.wasted = min(m.wasted+1, mostWasted)
			m.pause = max(m.pause, 1<<m.wasted-2)
		}
		return stale
	})
	return acting == 0
}

// refresh waits for the answers that are on their way, and then is dropStale.
func (m *Memory) refresh(ctx context.Context, run *Run) (atRest bool) {
	m.dropStale(run)
	for _, r := range m.readings {
		if r.answers == nil {
			r.answers = r.collect(ctx)
		}
	}
	return m.dropStale(run)
}

// find returns an answer, which the caller may change, and the reading that has it. Call refresh first.
func (m *Memory) find(login Login, q question) (answer, *reading) {
	for _, r := range slices.Backward(m.readings) {
		if a, ok := r.answers[q]; ok && r.login == login {
			a.file.Content = bytes.Clone(a.file.Content)
			a.output.Stdout, a.output.Stderr = bytes.Clone(a.output.Stdout), bytes.Clone(a.output.Stderr)
			return a, r
		}
	}
	return answer{}, nil
}

func (m *Memory) noteUse(r *reading) {
	if !r.used {
		r.used, m.wasted, m.window = true, 0, min(4*m.width(), widest)
	}
}

func (m *Memory) width() int {
	return min(cmp.Or(m.window, usualWindow), cmp.Or(m.affordable, widest))
}

// noteSurvey keeps the next survey narrow enough for its answers to arrive before they expire. One that was not full
// tells nothing, since its time may be all the network's.
func (m *Memory) noteSurvey(asking int, took time.Duration) {
	if took < life/4 {
		m.affordable = 0
	} else if asking >= m.width() {
		m.affordable = max(narrowest, int(time.Duration(asking)*(life*2/3)/took))
	}
}

// noteTask takes in whether a task that looked at the host found something to change. The next probably will too.
func (m *Memory) noteTask(changes bool) {
	if m.pause = max(m.pause-1, 0); changes {
		m.pause, m.window = max(m.pause, calmTasks), narrowest
	}
}

// wantsGuesses is called for a question that has no answer yet.
func (m *Memory) wantsGuesses() bool {
	if m.rest > 0 {
		m.rest--
		return false
	}
	return m.pause == 0
}

// noteGuesses makes up for guessing that cost more than it can save.
func (m *Memory) noteGuesses(g *Guesses) {
	cost := max(g.visited/guessesPerQuestion, int(time.Since(g.started)/timePerQuestion))
	m.rest = max(0, cost-g.asking)
}
