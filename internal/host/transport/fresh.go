package transport

import (
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"goplay/internal/lazy"
)

// A task must not be able to tell that its shell served other tasks before. A kept shell is stale, and is replaced
// between two tasks, when:
//
//   - its fingerprint has changed. gp_stamp in sh/login.sh computes that from the login files and the working folder;
//   - it ran a script such as a profile when it started, and either anything has changed its machine since, or it is
//     old and the task is about to make a change;
//   - sudo may end it after a time, it is old, and the task needs it for something that cannot be tried again.
const (
	// oldAfter is the age at which a shell counts as old. Ansible's own start-up uses about as much of sudo's time limit.
	oldAfter = 500 * time.Millisecond
	// trustedFor is how long a command may rely on the latest check of the fingerprint. It is short because a background
	// job, or anyone else on the host, may edit the files at any time.
	trustedFor = 250 * time.Millisecond
	// suspectAfter is how long a shell may be idle before goplay checks that it is still alive. The check is made only
	// before a request that cannot be retried.
	suspectAfter = 2 * time.Second
)

// errStale means that a request was not acted on, because its shell has to be replaced.
var errStale = errors.New("the shell is out of date")

// origin describes how a shell was started, which decides when it becomes stale.
type origin struct {
	// scripted says that starting it ran code, such as a profile, that may depend on anything.
	scripted bool
	// limited says that sudo may end it after a time.
	limited bool
	// watches says that its fingerprint covers files.
	watches bool
}

// usualShells read no file of their own when they are started without a prompt.
var usualShells = []string{"sh", "ash", "bash", "dash", "ksh", "mksh", "busybox"}

func (s Settings) hasUsualShell() bool { return slices.Contains(usualShells, path.Base(s.shell())) }

// originOf returns what the settings say about a shell's origin, and the traits from which gp_learn_login finds the rest.
func originOf(s Settings, c carrier, b Become) (known origin, traits []string) {
	known.scripted = !s.hasUsualShell()
	if b.Method != "" || !c.keepsAccount() || s.logsInForEachTask() {
		traits = append(traits, "accounts")
	}
	if b.Method == "" {
		if s.Kind == "ssh" {
			traits = append(traits, "sshd")
		}
		return known, traits
	}
	known.scripted = known.scripted || !b.isPlain()
	// Any sudo counts as limited until root has read its rules. Its flags can ask for a limit too.
	known.limited = b.Method == "sudo" || strings.Contains(b.Exe, "sudo")
	if known.limited && !containsAny(b.Exe+b.Flags, "T", "timeout") {
		traits = append(traits, "sudo")
	}
	return known, traits
}

// isPlain reports whether the become method starts the shell directly, in an environment that the method itself sets up.
func (b Become) isPlain() bool {
	unusual := func(flag string) bool { return flag[0] != '-' || strings.Trim(flag, "-HSnk") != "" }
	return b.Method != "su" && len(strings.Fields(b.Exe)) <= 1 && !slices.ContainsFunc(strings.Fields(b.Flags), unusual)
}

var (
	sudoTimeout = lazy.Regexp(`(?im)^[^#\n]*(command_timeout|\btimeout\s*=)|^sudoers:.*ldap`)
	sudoInclude = lazy.Regexp(`(?m)^\s*[#@]include(?:dir)?\s+(\S+)`)
	sudoEnvFile = lazy.Regexp(`(?m)\b(?:(?:restricted_)?env_file|envfile|conffile)\s*=\s*"?([^\s",]+)`)
)

// watchedBySudoRules are the places that sudo's rules may name, and that gp_stamp looks at.
var watchedBySudoRules = []string{
	"/etc/sudoers.d", "/private/etc/sudoers.d", "/usr/etc/sudoers.d", "/usr/local/etc/sudoers.d",
	"/etc/environment", "/etc/default/locale", "/etc/locale.conf",
}

func namesUnwatched(pattern *regexp.Regexp, rules string) bool {
	return slices.ContainsFunc(pattern.FindAllStringSubmatch(rules, -1), func(match []string) bool {
		return !slices.Contains(watchedBySudoRules, strings.TrimSuffix(match[1], "/"))
	})
}

// mayLimit reports whether the lines that gp_sudo_rules found set a time limit, or lead to rules that it did not read.
func mayLimit(rules string) bool {
	return sudoTimeout().MatchString(rules) || namesUnwatched(sudoInclude(), rules)
}

// readsOtherFiles reports whether those lines make sudo read rules or variables from a file that goplay does not watch.
func readsOtherFiles(rules string) bool {
	return namesUnwatched(sudoInclude(), rules) || namesUnwatched(sudoEnvFile(), rules)
}

// suits reports whether the shell may serve a call. The caller holds the link's lock.
func (s *slot) suits(c claim) bool {
	switch old := time.Since(s.startedAt) > oldAfter; {
	case !s.usable():
		return false
	case s.keepers[c.visit]:
		return true
	case s.outdated():
		return false
	case s.scripted && c.how == acting, s.limited && c.how > reading:
		return !old
	}
	return true
}

// outdated reports whether the shell is known to be unusable for any new task.
func (s *slot) outdated() bool {
	acted, _ := s.machine.lastAct()
	return s.stale || s.scripted && acted.After(s.startedAt)
}

// freshnessCheck says how a shell's fingerprint must be checked before a call.
type freshnessCheck int

const (
	noCheck freshnessCheck = iota
	// checkInRequest checks it at the start of the call's own request.
	checkInRequest
	// checkSeparately uses an extra round trip, which also shows that the connection still works.
	checkSeparately
)

func (l *link) checkNeeded(s *slot, c claim) freshnessCheck {
	l.mu.Lock()
	defer l.mu.Unlock()
	acted, actor := s.machine.lastAct()
	changed, aged := acted.After(s.checkedAt), time.Since(s.checkedAt) > trustedFor
	switch {
	case c.how > reading && time.Since(s.lastUsed) > suspectAfter:
		return checkSeparately
	case s.keepers[c.visit] || s.powerShell || !changed && (!aged || !c.needsEnvironment):
		return noCheck
	case c.canCheckItself && (!changed || actor == l):
		return checkInRequest
	}
	return checkSeparately
}

// ensureFresh checks the fingerprint in its own round trip if needed, and reports whether the request must check it instead.
func (l *link) ensureFresh(ctx context.Context, s *slot, c claim) (checkFresh bool, err error) {
	// Calls that share the shell share the round trip.
	s.checking.Lock()
	defer s.checking.Unlock()
	if needed := l.checkNeeded(s, c); needed != checkSeparately {
		return needed == checkInRequest, nil
	}
	start := time.Now()
	stale, err := s.checkFresh(ctx)
	if err != nil {
		return false, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	s.checkedAt, s.lastUsed, s.stale = start, start, s.stale || stale
	if !s.suits(c) && s.stale {
		return false, errStale
	}
	return false, nil
}

// machine is the state that all links to one machine share.
type machine struct {
	mu sync.Mutex
	// acted is when the latest call that may have changed the machine ended. actor is the link that made that call, if any.
	acted time.Time
	actor *link
	// hosts are the links that may have a guest's shell.
	hosts []*link
	// tenants are the links to the containers and chroots that this machine controls.
	tenants []*link
}

// machines finds a machine by Account.Machine.
type machines struct{ byID sync.Map }

func (all *machines) get(id string) *machine {
	m, _ := all.byID.LoadOrStore(id, new(machine))
	return m.(*machine)
}

func (m *machine) lastAct() (time.Time, *link) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.acted, m.actor
}

// noteAct records that a call may have changed the machine. It returns the current time, and that of the previous such call.
func (m *machine) noteAct(actor *link) (now, before time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	before, m.acted, m.actor = m.acted, time.Now(), actor
	return m.acted, before
}

func (m *machine) noteGuest(l *link) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.Contains(m.hosts, l) {
		m.hosts = append(m.hosts, l)
	}
}

func (m *machine) noteTenant(l *link) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tenants = append(m.tenants, l)
}

// endIdleGuests stops the idle shells of guests and waits for them, so that a command cannot list them, kill them or be
// blocked by them. It keeps the shells on the caller's own link that run as the caller's user. It also stops the idle
// shells of tenants, since a command may be about to unmount a chroot, or to give a container's name to another one.
func (m *machine) endIdleGuests(own *link, become Become) {
	m.mu.Lock()
	hosts, tenants := slices.Clone(m.hosts), slices.Clone(m.tenants)
	m.mu.Unlock()
	var leaving []*shell
	for _, l := range hosts {
		leaving = append(leaving, l.endGuests(func(s *slot) bool { return l != own || s.become != become })...)
	}
	for _, l := range tenants {
		if l != own {
			leaving = append(leaving, l.endIdle()...)
		}
	}
	for _, s := range leaving {
		<-s.released
	}
}

type environmentKey struct{}
