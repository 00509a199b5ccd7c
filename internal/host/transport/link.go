package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"goplay/internal/diag"
)

const (
	// maxShells stays below sshd's default MaxSessions of 10.
	maxShells = 8
	// busyShellWait is how long a call waits for a busy shell before another is started.
	busyShellWait = 100 * time.Millisecond
)

var errNoMoreShells = errors.New("the host refused to open a session (MaxSessions in sshd_config)")

// carrier starts shells on one machine.
type carrier interface {
	// start starts a shell of the login user, with a controlling terminal if asked.
	start(ctx context.Context, terminal bool) (*stream, error)
	// user is the login user, or empty if only a shell can tell.
	user() string
	// forward connects from the machine, or returns ErrNoForwarding.
	forward(ctx context.Context, network, address string) (net.Conn, error)
	alive() bool
	// answers checks that the host still responds. If it does, all that the carrier's shells have printed has arrived.
	answers() bool
	// keepsAccount reports whether every shell gets the groups, limits and PAM variables of the first.
	keepsAccount() bool
	close()
}

// link is one login to a host, and lends out the shells that run on it.
type link struct {
	carrier  carrier
	settings Settings
	machines *machines
	// closed is called after the link has been closed.
	closed func()

	mu    sync.Mutex
	slots []*slot
	limit int
	// leaving are the discarded shells that may not have ended yet.
	leaving []*shell
	// changed is closed and replaced to wake the calls that are waiting for a shell.
	changed       chan struct{}
	needsTerminal map[Become]bool
	// retired makes the link close as soon as it is idle.
	retired bool
}

// slot is a shell and who is using it. The shell is nil while it starts.
type slot struct {
	*shell
	become    Become
	users     int
	exclusive bool
	machine   *machine
	// keepers are the visits that go on using the shell, even if it is stale.
	keepers map[*Visit]bool
	// startedAt is when the shell was requested. checkedAt is the latest time at which its fingerprint was known to match.
	startedAt, checkedAt, lastUsed time.Time
	stale                          bool
	checking                       sync.Mutex
}

func newLink(c carrier, s Settings, all *machines) *link {
	return &link{carrier: c, settings: s, machines: all, limit: maxShells, changed: make(chan struct{}), needsTerminal: map[Become]bool{}}
}

// acquire returns a shell, which must be released.
func (l *link) acquire(ctx context.Context, c claim) (*slot, error) {
	const refusalsAllowed = 5
	var waited <-chan time.Time
	for impatient, refusals := false, 0; ; {
		l.mu.Lock()
		if err := l.refusal(c); err != nil {
			l.mu.Unlock()
			return nil, err
		}
		s, changed := l.choose(c, impatient), l.changed
		started := s != nil && s.shell != nil
		l.mu.Unlock()
		// A request that cannot be repeated must not queue behind a survey, since the shell is given up if that stalls.
		if started && c.how != reading && !s.outlivesSequel(ctx) {
			l.release(s)
			continue
		} else if started {
			return s, nil
		}
		if s != nil {
			err := l.fill(ctx, s, c)
			if err == nil {
				return s, nil
			}
			// sshd counts a closed session until its process has ended.
			if refusals++; !errors.Is(err, errNoMoreShells) || refusals > refusalsAllowed+maxShells {
				return nil, err
			}
			changed, waited = nil, nil
		}
		if waited == nil {
			waited = time.After(busyShellWait)
		}
		select {
		case <-changed:
		case <-waited:
			impatient = true
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// refusal returns why the link cannot serve a call. The call is then made on a new link.
func (l *link) refusal(c claim) error {
	if l.retired {
		return errStale
	}
	outdated := func(s *slot) bool { return s.shell != nil && s.become == c.become && s.outdated() }
	kept := func(s *slot) bool { return s.keepers[c.visit] }
	if l.settings.logsInForEachTask() && slices.ContainsFunc(l.slots, outdated) && !slices.ContainsFunc(l.slots, kept) {
		return errStale
	}
	return nil
}

// choose returns a free shell, or an empty slot to start one in, or nil if the caller has to wait.
func (l *link) choose(c claim, impatient bool) *slot {
	l.discard(func(s *slot) bool { return !s.usable() || len(s.keepers) == 0 && s.become == c.become && !s.suits(c) })
	exclusive := c.how != reading
	var free *slot
	busy, starting := false, false
	for _, s := range l.slots {
		switch {
		case s.become != c.become:
		case s.shell == nil:
			starting = true
		case !s.suits(c):
		case s.users > 0 && (exclusive || s.exclusive):
			busy = true
		case free == nil || s.keepers[c.visit]:
			free = s
		}
	}
	if free != nil {
		free.users, free.exclusive = free.users+1, exclusive
		return free
	}
	if starting || busy && !impatient {
		return nil
	}
	l.discard(func(s *slot) bool { return len(l.slots) >= l.limit && len(s.keepers) == 0 })
	l.discard(func(*slot) bool { return len(l.slots) >= l.limit })
	if len(l.slots) >= l.limit {
		return nil
	}
	s := &slot{become: c.become, users: 1, exclusive: true, keepers: map[*Visit]bool{}, startedAt: time.Now()}
	l.slots = append(l.slots, s)
	return s
}

// keep lets the call's task go on using the shell. The caller holds the lock.
func (l *link) keep(s *slot, c claim) {
	release := func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(s.keepers, c.visit)
	}
	if c.visit.keep(resource{slot: s}, release) {
		s.keepers[c.visit] = true
	}
}

// discard stops the idle shells that are unwanted.
func (l *link) discard(unwanted func(*slot) bool) {
	for i := len(l.slots) - 1; i >= 0; i-- {
		if s := l.slots[i]; s.users == 0 && unwanted(s) {
			l.slots = slices.Delete(l.slots, i, i+1)
			l.leaving = append(slices.DeleteFunc(l.leaving, func(old *shell) bool { return isClosed(old.released) }), s.shell)
			go s.stop()
		}
	}
}

// endGuests stops the idle shells of guests that are unwanted, and returns all those that may not have ended yet.
func (l *link) endGuests(unwanted func(*slot) bool) []*shell {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.discard(func(s *slot) bool { return s.self.Guest && len(s.keepers) == 0 && unwanted(s) })
	return slices.DeleteFunc(slices.Clone(l.leaving), func(s *shell) bool { return !s.self.Guest })
}

// endIdle stops the shells that no task is using, and returns all those that may not have ended yet.
func (l *link) endIdle() []*shell {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.discard(func(s *slot) bool { return len(s.keepers) == 0 })
	return slices.Clone(l.leaving)
}

func (l *link) fill(ctx context.Context, s *slot, c claim) error {
	l.mu.Lock()
	// doas reads a password only from a terminal.
	terminal := l.needsTerminal[s.become] || s.become.Method == "doas" && s.become.Password != ""
	l.mu.Unlock()
	started, err := l.startShell(ctx, c, terminal)
	if errors.Is(err, errNeedsTerminal) && !terminal {
		terminal = true
		started, err = l.startShell(ctx, c, terminal)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.announce()
	if err != nil {
		l.slots = slices.DeleteFunc(l.slots, func(other *slot) bool { return other == s })
		if errors.Is(err, errNoMoreShells) {
			l.limit = max(1, len(l.slots))
		}
		return err
	}
	s.shell, s.exclusive, l.needsTerminal[s.become] = started, c.how != reading, terminal
	s.machine, s.checkedAt, s.lastUsed = l.machines.get(s.self.Machine), time.Now(), time.Now()
	// A file that was edited while the shell started may be in its fingerprint without having affected its environment.
	acted, _ := s.machine.lastAct()
	s.stale = s.watches && acted.After(s.startedAt)
	if l.keep(s, c); s.self.Guest {
		s.machine.noteGuest(l)
	}
	return nil
}

func (l *link) startShell(ctx context.Context, c claim, terminal bool) (*shell, error) {
	limit := silenceFactor * l.settings.timeout()
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	// Nothing is sent to the shell until this has succeeded, so no request can reach a prompt, or the login user's shell.
	w, err := l.startAs(limited, c.become, terminal)
	var s *shell
	if err == nil {
		s = newShell(w)
		if l.settings.WindowsShell != "" {
			err = s.helloPowerShell(limited)
		} else {
			known, traits := originOf(l.settings, l.carrier, c.become)
			if terminal {
				traits = append(traits, "terminal")
			}
			err = s.hello(limited, known, traits, func() { c.opening.send(ctx, s) })
			s.self.Guest = c.become.Method != "" && s.self.UID != 0
		}
		if err != nil {
			s.release()
		}
	}
	if err == nil || ctx.Err() != nil || limited.Err() == nil {
		return s, err
	}
	awaited := "waiting for a shell on " + l.settings.Name
	if stall := (*stalled)(nil); errors.As(err, &stall) {
		awaited = strings.TrimSuffix(stall.Error(), ": ")
	}
	return nil, diag.Errorf(diag.Unreachable, diag.Pos{}, "Timeout (%s) %s", fmt.Sprint(limit.Seconds(), "s"), awaited)
}

// record notes what a command or change, begun at start, revealed about the shell, and whether it may have changed the machine.
func (l *link) record(s *slot, c claim, start time.Time, checked bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s.stale = s.stale || s.saidStale; errors.Is(err, errStale) {
		return
	}
	if checked {
		s.checkedAt = start
	}
	if c.how != acting {
		return
	}
	l.keep(s, c)
	// The request checked the fingerprint as it ended, but another shell may have finished a change after that check.
	if now, before := s.machine.noteAct(l); err == nil && before.Before(start) {
		s.checkedAt = now
	}
}

func (l *link) release(s *slot) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s.users, s.exclusive, s.lastUsed = s.users-1, false, time.Now()
	l.discard(func(s *slot) bool { return !s.usable() })
	l.announce()
}

func (l *link) announce() {
	close(l.changed)
	l.changed = make(chan struct{})
	if l.retired && !slices.ContainsFunc(l.slots, func(s *slot) bool { return s.users > 0 }) {
		go l.close()
	}
}

// retire closes the link once the calls that are in progress have finished.
func (l *link) retire() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.retired = true
	l.announce()
}

// close closes the link. It waits for the shells that still have to kill a command or wait for one to end.
func (l *link) close() {
	var stopping sync.WaitGroup
	_, overSSH := l.carrier.(*sshCarrier)
	l.mu.Lock()
	for _, s := range l.slots {
		if s.shell != nil && overSSH && s.users == 0 && s.endsByItself() {
			s.release()
		} else if s.shell != nil {
			stopping.Go(s.stop)
		}
	}
	l.mu.Unlock()
	stopping.Wait()
	l.carrier.close()
	l.closed()
}
