package executor

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/parser"
)

// Run runs the playbooks in order, and stops after one in which a host failed.
// An error is what ended the run early, such as a missing handler; failed tasks are in the outcome.
func (r *Runner) Run(ctx context.Context, playbooks []*parser.Playbook) (Outcome, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r.jobs.lifetime = ctx
	defer r.jobs.wait(r.warn)
	if err := r.openFactCache(); err != nil {
		return Outcome{}, err
	}
	if r.plan != nil {
		defer r.plan.picture.Close(ctx)
	}
	if saved, approved := r.options.Saved, r.options.Approved; saved != nil || approved != nil {
		inputs, err := r.inputs(ctx, cmp.Or(saved, approved), playbooks)
		if err == nil && approved != nil {
			err = approved.CheckInputs(inputs)
		}
		if err != nil {
			return Outcome{}, err
		} else if saved != nil {
			defer func() { saved.SetInputs(inputs, r.plan.notedFiles()) }()
		}
	}
	r.warnOfUnknownTags(false)
	closeDebts := r.openDebts(playbooks)
	outcome, err := r.runPlaybooks(ctx, playbooks)
	return outcome, cmp.Or(err, closeDebts())
}

func (r *Runner) runPlaybooks(ctx context.Context, playbooks []*parser.Playbook) (outcome Outcome, err error) {
	start := &startAt{name: r.options.StartAtTask}
	leaveOut := func(later []*parser.Playbook, why string) {
		for _, playbook := range later {
			r.reportNotReached(context.WithoutCancel(ctx), playbook.Plays, why)
		}
	}
	for i, playbook := range playbooks {
		complete, err := r.runPlaybook(ctx, playbook, start)
		if err != nil {
			leaveOut(playbooks[i+1:], whyCutShort(ctx))
			return outcome, err
		} else if complete && i == len(playbooks)-1 && !r.options.Adhoc {
			r.warnOfUnknownTags(true)
			r.warnOfIdleHosts()
		}
		if outcome = r.recap(playbook); outcome.Failed || outcome.Unreachable {
			leaveOut(playbooks[i+1:], "a host failed in an earlier playbook")
			break
		}
	}
	if start.name != "" {
		r.emit(event.Error{Err: diag.Errorf(diag.General, diag.Pos{}, "No matching task %q found.", start.name).
			WithHint("--start-at-task can find imported tasks, but not tasks that include_tasks or include_role load")})
	}
	return outcome, nil
}

// runPlaybook reports whether every play was reached.
func (r *Runner) runPlaybook(ctx context.Context, playbook *parser.Playbook, start *startAt) (complete bool, err error) {
	r.emit(event.PlaybookStart{Path: playbook.Path, Plays: len(playbook.Plays)})
	for i, written := range playbook.Plays {
		prompted, err := r.withPrompts(ctx, written)
		r.acts.Interrupt()
		if err != nil {
			return false, err
		}
		r.resuming.enterPlay(playbook, i)
		p, err := r.preparePlay(ctx, prompted)
		goOn, mayAddHosts := false, r.mayAddHosts()
		if err == nil {
			goOn, err = p.run(ctx, start)
		}
		if err == nil && goOn {
			p.listFurtherHosts(mayAddHosts)
		}
		if by := diag.DeciderOf(err); by != nil {
			r.listPlay(written, by)
		} else if err != nil || !goOn {
			later := playbook.Plays[i+1:]
			if p == nil && i > 0 {
				later = playbook.Plays[i:]
			}
			r.reportNotReached(context.WithoutCancel(ctx), later, cmp.Or(r.endedFor, whyCutShort(ctx)))
			return i == len(playbook.Plays)-1, err
		}
	}
	return true, nil
}

func (r *Runner) knownHosts() []*host {
	var hosts []*host
	for _, h := range r.hosts.Range {
		hosts = append(hosts, h.(*host))
	}
	slices.SortFunc(hosts, func(a, b *host) int { return strings.Compare(a.name, b.name) })
	return hosts
}

func (r *Runner) recap(playbook *parser.Playbook) Outcome {
	var outcome Outcome
	var retry strings.Builder
	recap := event.Recap{RunStats: r.stats.run.Clone(), HostStats: r.stats.hosts.Clone()}
	for _, h := range r.knownHosts() {
		if h.counts != (event.Counts{Host: h.name}) {
			recap.Hosts = append(recap.Hosts, h.counts)
		}
		if h.failed || h.unreachable {
			retry.WriteString(h.name + "\n")
		}
		outcome.Failed = outcome.Failed || h.failed
		// A run that max_fail_percentage ended has failed, whatever else happened.
		outcome.Unreachable = outcome.Unreachable || h.unreachable && !r.aborted
		outcome.Changed = outcome.Changed || h.counts.Changed > 0
	}
	if r.config.RetryFiles && r.plan == nil && retry.Len() > 0 {
		r.writeRetryFile(playbook.Path, retry.String())
	}
	r.emit(recap)
	return outcome
}

func (r *Runner) writeRetryFile(playbook, hosts string) {
	name := strings.TrimSuffix(filepath.Base(playbook), filepath.Ext(playbook)) + ".retry"
	path, err := filepath.Abs(filepath.Join(cmp.Or(r.config.RetryFilesPath, filepath.Dir(playbook)), name))
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o777)
	}
	if err == nil {
		err = os.WriteFile(path, []byte(hosts), 0o666)
	}
	if err != nil {
		r.warnf("retry_file", diag.Pos{}, "could not write the retry file: %v", err)
		return
	}
	r.emit(event.Message{Text: "\tto retry, use: --limit @" + path + "\n"})
}
