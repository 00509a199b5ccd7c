package executor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"goplay/internal/diag"
	"goplay/internal/lazy"
	"goplay/internal/output/event"
	"goplay/internal/project/planfile"
	"goplay/internal/project/resume"
	"goplay/internal/value"
	"goplay/parser"
)

// resuming is what a run with a resume file knows of the debts that earlier runs left.
type resuming struct {
	file   *resume.File
	byHost map[string][]*resume.Debt
	// playbook and play name the ones that are running, as a debt does.
	playbook, play string

	mu sync.Mutex
	// kept says, by a debt's ID, why this run does not pay it. met holds those whose play has begun on their host.
	kept map[string]string
	met  map[string]bool
}

// openDebts says what earlier runs left, and returns the function that says what this one leaves.
func (r *Runner) openDebts(playbooks []*parser.Playbook) (closeDebts func() error) {
	file := r.options.Resume
	if file == nil {
		if approved := r.options.Approved; approved != nil && approved.HasOwed() {
			r.warnf("owed_handler", diag.Pos{}, "the plan has handlers that an earlier run left owed, but they do not run without --resume")
		}
		return func() error { return nil }
	}
	s := &resuming{file: file, byHost: map[string][]*resume.Debt{}, kept: map[string]string{}, met: map[string]bool{}}
	r.resuming = s
	plays, selected := map[string][]string{}, map[string]bool{}
	for _, playbook := range playbooks {
		plays[resume.RealPath(playbook.Path)] = playKeys(playbook)
	}
	for _, entry := range r.options.Inventory.Peek("all") {
		selected[entry.Name] = true
	}
	for i := range file.Carried {
		debt := &file.Carried[i]
		s.byHost[debt.Host] = append(s.byHost[debt.Host], debt)
		s.kept[debt.ID] = s.whyNotHere(debt, plays)
	}
	r.emitDebts(file.Carried, false, func(debt *resume.Debt) string { return s.kept[debt.ID] })
	return func() error {
		left, err := file.Tidy()
		if r.options.Check {
			// A dry run pays nothing, so it names only what a real one would leave too.
			left = slices.DeleteFunc(left, func(debt resume.Debt) bool { return s.met[debt.ID] && s.kept[debt.ID] == "" })
		}
		r.emitDebts(left, true, func(debt *resume.Debt) string { return r.whyKept(debt, selected) })
		return err
	}
}

// whyNotHere says why none of the plays can pay a debt, if that is so.
func (s *resuming) whyNotHere(debt *resume.Debt, plays map[string][]string) string {
	reason := "it belongs to the playbook " + debt.Playbook
	for playbook, keys := range plays {
		if belongs := s.file.Belongs(debt, playbook); belongs && slices.Contains(keys, debt.Play) {
			return ""
		} else if belongs {
			reason = fmt.Sprintf("the playbook no longer has the play %q", debt.Play)
		}
	}
	return reason
}

func (r *Runner) whyKept(debt *resume.Debt, selected map[string]bool) string {
	reason, isCarried := r.resuming.kept[debt.ID]
	switch {
	case reason != "" || !isCarried || r.resuming.met[debt.ID]:
		return reason
	case !selected[debt.Host]:
		return "the host is not part of this run"
	}
	return fmt.Sprintf("the play %q did not run on the host", debt.Play)
}

func (r *Runner) emitDebts(debts []resume.Debt, atEnd bool, whyKept func(*resume.Debt) string) {
	owed := event.Owed{File: r.resuming.file.Name, AtEnd: atEnd}
	for i, debt := range debts {
		owed.Debts = append(owed.Debts, event.Debt{Host: debt.Host, Handler: debt.Handler, Task: debt.Task, Kept: whyKept(&debts[i])})
	}
	if len(debts) > 0 {
		r.emit(owed)
	}
}

func (s *resuming) keep(id, reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kept[id] = reason
}

// enterPlay notes which play of a playbook runs next. It does nothing in a run without a resume file.
func (s *resuming) enterPlay(playbook *parser.Playbook, i int) {
	if s != nil {
		s.playbook, s.play = resume.RealPath(playbook.Path), playKeys(playbook)[i]
	}
}

// playKeys names each play by its name or hosts as written, which outlast the edit that mends a failure.
func playKeys(playbook *parser.Playbook) []string {
	keys, uses := make([]string, len(playbook.Plays)), map[string]int{}
	for i, written := range playbook.Plays {
		key := "a vaulted play"
		if setting := cmp.Or(written.Name, written.Hosts); setting != nil && !written.Vaulted {
			plain, _ := unrendered(setting.Value)
			key = strings.Join(flatten([]any{plain}), ",")
		}
		if uses[key]++; uses[key] > 1 {
			key += " #" + strconv.Itoa(uses[key])
		}
		keys[i] = key
	}
	return keys
}

// openLedgers gives each member the debts of this play.
func (b *batch) openLedgers(ctx context.Context, members []*member) {
	s := b.runner.resuming
	if s == nil {
		return
	}
	for _, m := range members {
		l := &ledger{
			own: map[string]string{}, unpaid: map[string]bool{}, due: map[*parser.Task][]*resume.Debt{},
			passes: map[string]int{}, selected: map[string]bool{},
		}
		for _, debt := range s.byHost[m.name] {
			if debt.Play == s.play && s.file.Belongs(debt, s.playbook) && !m.lostBefore && !s.met[debt.ID] {
				l.waiting, s.met[debt.ID] = append(l.waiting, debt), true
			}
		}
		if m.ledger = l; len(l.waiting) > 0 {
			l.firstAddress = b.addressOf(ctx, m)
		}
	}
}

// jumps matches the options of ssh by which one address can lead to different machines.
var jumps = lazy.Regexp(`(?i)(^|\s)-[JF]|ProxyJump|ProxyCommand|HostName`)

// addressOf says where a member is, so that a host of the same name in another inventory is not taken for it.
func (b *batch) addressOf(ctx context.Context, m *member) string {
	scope, err := b.newPlace(b.state(), &b.Context).scope(ctx, m.host)
	if err != nil {
		return "unknown"
	}
	k, config := keywords{view: scope.view(ctx)}, b.runner.config
	kind := k.connectionKind()
	address := kind + " " + k.textVar(m.name, "ansible_ssh_host", "ansible_host")
	if port := k.integer(k.variable(b.Port, "ansible_ssh_port", "ansible_port"), config.RemotePort); port != 0 && port != 22 {
		address += ":" + strconv.Itoa(port)
	}
	if k.err != nil {
		return "unknown"
	} else if k.view.repeatsSecret(address) {
		address = resume.Digest(m.name, address)
	}
	var way string
	switch kind {
	case "local":
	case "kubectl", "docker", "podman", "chroot":
		way = addressIn(k.connectionSettings())
	default:
		args := k.textVar(config.SSHArgs, "ansible_ssh_args") + " " + k.textVar(config.SSHCommonArgs, "ansible_ssh_common_args") +
			" " + k.textVar(config.SSHExtraArgs, "ansible_ssh_extra_args")
		if jumps().MatchString(args) {
			way = args
		}
	}
	if way != "" {
		address += " via " + resume.Digest(m.name, way)
	}
	return address
}

// callInDebts makes the owed handlers due whose place the members have reached. Each runs at the flush at which the
// earlier run would have run it, and so not before the tasks that prepare for it.
func (b *batch) callInDebts(ctx context.Context, members []*member, endsSection bool) error {
	for _, m := range members {
		l := m.ledger
		if l == nil || !m.active() {
			continue
		}
		var later []*resume.Debt
		for _, debt := range l.waiting {
			reached := debt.Section < l.section || l.passes[debt.Place] > debt.Pass ||
				debt.Section == l.section && (endsSection || debt.Flushes <= l.flushes)
			var found []*parser.Task
			if reached && !b.tagsLeaveOut(l, debt) {
				var err error
				if found, err = b.handlersOf(ctx, debt.Handler); err != nil {
					return err
				}
			}
			if len(found) == 0 {
				later = append(later, debt)
			} else {
				b.callIn(ctx, m, debt, found)
			}
		}
		l.waiting = later
	}
	return nil
}

func (b *batch) callIn(ctx context.Context, m *member, debt *resume.Debt, found []*parser.Task) {
	options := &b.runner.options
	if address := b.addressOf(ctx, m); debt.Address != address && debt.Address != m.ledger.firstAddress {
		b.runner.resuming.keep(debt.ID, fmt.Sprintf("it is owed at the address %s, but the host is now at %s", debt.Address, address))
		return
	}
	isUnplanned := func(handler *parser.Task) bool { return !options.Approved.Has(m.name, handler.Pos) }
	if options.Approved != nil && !m.playApproved && slices.ContainsFunc(found, isUnplanned) {
		b.runner.resuming.keep(debt.ID, "the plan does not have it; make a new plan with --resume")
		return
	}
	for _, handler := range found {
		if options.Saved != nil {
			options.Saved.AddOwed(planfile.Task{Host: m.name, Pos: handler.Pos}, debt.Handler)
		}
		b.makeDue(m, handler, notification{by: strconv.Quote(debt.Task) + " in an earlier run", premise: premise{planned: b.runner.plan != nil}})
		m.ledger.due[handler] = append(m.ledger.due[handler], debt)
	}
}

// payCarried returns the IDs of the earlier runs' debts that a handler has paid. The member may have no result of its own.
func (b *batch) payCarried(m *member, handler *parser.Task, handled handling) (ids []string) {
	debts, result := m.ledger.due[handler], handled.result
	delete(m.ledger.due, handler)
	var kept string
	switch {
	case len(debts) == 0 || result == nil:
	case result.Task.Check && !b.runner.options.Check:
		kept = "the handler ran in check mode"
	case result.Task.Check:
	case result.Status == event.Skipped && asksWhatChanged(handler):
		kept = "it asks what this run changed, and so was skipped; do its work by hand, and remove its line from the file"
	case handler.Loop != nil && asksWhatChanged(handler):
		kept = "its loop asks what this run changed, and so misses the earlier run's items; do their work by hand, and remove its line from the file"
	case handled.skipped != nil:
		b.runner.warnf("owed_handler", handled.skipped.Pos, "the owed handler %q skipped %q on %s, which asks what this run changed; do its work by hand if it is needed",
			publicTitle(handler), publicTitle(handled.skipped), m.name)
	case result.Status == event.Skipped:
		b.runner.warnf("owed_handler", handler.Pos, "the owed handler %q was skipped on %s, so it is no longer owed", publicTitle(handler), m.name)
	}
	for _, debt := range debts {
		if kept != "" {
			b.runner.resuming.keep(debt.ID, kept)
		} else {
			ids = append(ids, debt.ID)
		}
	}
	return ids
}

var changeTest = lazy.Regexp(`\bchanged?\b`)

// asksWhatChanged reports whether a handler's conditions or loop read whether a task has changed. The earlier run's answer is lost.
func asksWhatChanged(handler *parser.Task) bool {
	settings := handler.When
	if handler.Loop != nil {
		settings = append(slices.Clip(settings), handler.Loop.Items)
	}
	return slices.ContainsFunc(settings, func(setting parser.Setting) bool {
		written, _ := unrendered(setting.Value)
		return changeTest().MatchString(value.Str(written))
	})
}
