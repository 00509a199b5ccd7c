package executor

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/parser"
)

// interrupted reports the jobs that had begun and not ended when the run was cancelled.
func (s *step) interrupted(jobs []*job) {
	cut := event.Interrupted{Task: s.event}
	for _, j := range jobs {
		if j.begun && !j.ended {
			cut.Hosts = append(cut.Hosts, j.member.name)
			j.member.interrupted = true
		} else if j.ended {
			j.member.last = s.event
			j.member.failedItself = j.lostHost()
		}
	}
	if len(cut.Hosts) > 0 {
		s.runner.emit(cut)
	}
}

// whyCutShort says why a run that has returned an error went no further.
func whyCutShort(ctx context.Context) string {
	if ctx.Err() != nil {
		return "the run was interrupted"
	}
	return "an error ended the run"
}

// reportStopped names the members that stopped halfway through no failure of their own. err is what ended the batch.
func (b *batch) reportStopped(ctx context.Context, err error) {
	type cause struct {
		last diag.Pos
		why  string
	}
	var stopped []*event.LeftBehind
	byCause := map[cause]*event.LeftBehind{}
	for _, m := range b.members {
		one := cause{why: m.stoppedFor}
		if err != nil && !m.finished && !m.stopped && !m.failed {
			one.why = whyCutShort(ctx)
		} else if !m.failed {
			continue
		}
		if one.why == "" || m.lostBefore || m.failedItself || m.interrupted {
			continue
		}
		if m.last != nil {
			one.last = m.last.Pos
		}
		if byCause[one] == nil {
			byCause[one] = &event.LeftBehind{Play: b.public(), Pos: b.Pos, Began: true, After: m.last, Why: one.why}
			stopped = append(stopped, byCause[one])
		}
		byCause[one].Hosts = append(byCause[one].Hosts, m.name)
	}
	for _, left := range stopped {
		b.runner.emit(*left)
	}
}

func (p *play) public() string { return cmp.Or(p.publicName, p.name) }

// whyItEnds says why no batch follows this one, or returns nothing if the playbook goes on.
func (b *batch) whyItEnds(ctx context.Context, err error) string {
	switch {
	case err != nil:
		return whyCutShort(ctx)
	case b.aborted:
		return tooManyFailed
	case !b.allNewlyLost():
		return ""
	}
	if i := slices.IndexFunc(b.members, func(m *member) bool { return m.stoppedFor != "" }); i >= 0 {
		return b.members[i].stoppedFor
	} else if b.batches > 1 {
		return "every host of a batch failed"
	}
	return "every host of a play failed"
}

const tooManyFailed = "more hosts failed than max_fail_percentage allows"

// reportNotBegun names the hosts of the batches that will not run.
func (p *play) reportNotBegun(hosts []*host, why string) {
	p.runner.endedFor = why
	left := event.LeftBehind{Play: p.public(), Pos: p.Pos, Why: why}
	for _, h := range hosts {
		if !h.failed && !h.unreachable {
			left.Hosts = append(left.Hosts, h.name)
		}
	}
	if len(left.Hosts) > 0 {
		p.runner.emit(left)
	}
}

// reportNotReached names the plays that will not run, with their hosts as far as those can be known without a lookup.
func (r *Runner) reportNotReached(ctx context.Context, plays []*parser.Play, why string) {
	for _, written := range plays {
		p := r.newPlay(written)
		p.publicName = "the play at line " + strconv.Itoa(written.Pos.Line)
		scope, err := p.newPlace(p.base, &written.Context).scope(ctx, nil)
		if err == nil {
			scope.noLookups = new(atomic.Bool)
			k := keywords{view: scope.view(ctx)}
			p.patterns = k.texts(written.Hosts)
			p.name = cmp.Or(k.view.name(written.Name), strings.Join(p.patterns, ","))
			if err = k.err; err == nil && !k.view.repeatsSecret(p.name) {
				p.publicName = ""
			}
		}
		if err != nil {
			r.emit(event.LeftBehind{Play: p.publicName, Pos: written.Pos, Why: why})
			continue
		}
		var hosts []*host
		for _, entry := range r.options.Inventory.Peek(p.patterns...) {
			hosts = append(hosts, r.host(entry.Name))
		}
		p.reportNotBegun(hosts, why)
	}
}
