package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"goplay/internal/lazy"
	"goplay/internal/python/shellwords"
)

// greeting is what a shell says about itself when it starts.
type greeting struct {
	self       Account
	tempPrefix string
	// inlineLimit is the most content that travels inside a request. It is zero where printf is a program,
	// whose arguments other users could see.
	inlineLimit int64
	// displaced says that the user may not enter the folder in which the shell was started.
	displaced bool
	origin
}

// hello loads the functions. Whatever login scripts print comes before the first marker, and is skipped. It calls
// sent once other requests may follow.
func (s *shell) hello(ctx context.Context, known origin, traits []string, sent func()) error {
	code := library() + call("gp_hello", s.secret) + call(append([]string{"gp_learn_login"}, traits...)...) + "gp_say end"
	if err := s.send(ctx, []byte("{ "+code+"\n}\n")); err != nil && !errors.Is(err, errLost) {
		return err
	}
	read := make(chan struct{})
	defer close(read)
	s.lastReply = read
	sent()
	x := &exchange{shell: s, ctx: ctx, marker: markerOf(s.secret, 0)}
	if err := x.skipNoise(); err != nil {
		return err
	}
	said := map[string]string{}
	err := x.each(func(kind, _ string, body []byte) error {
		said[kind] = string(body)
		return nil
	})
	if err == nil {
		err = s.parse(said)
	}
	if err != nil {
		return err
	}
	_, s.displaced = said["displaced"]
	_, scripted := said["scripted"]
	_, watches := said["watches"]
	s.origin = origin{scripted: known.scripted || scripted, limited: known.limited, watches: watches}
	if rules, read := said["sudoers"]; read && s.self.UID == 0 {
		s.limited, s.scripted = mayLimit(rules), s.scripted || readsOtherFiles(rules)
	}
	return x.more(fmt.Sprintf("gp_umask=%03o", s.self.Umask))
}

func flag(set bool) string {
	if set {
		return "yes"
	}
	return ""
}

// skipNoise discards what login scripts print.
func (x *exchange) skipNoise() error {
	var stdout, stderr tail
	_, err := x.bothRecords(&stdout, &stderr)
	if errors.Is(err, errLost) {
		return &earlyExit{strings.TrimSpace(string(stdout) + string(stderr))}
	}
	return err
}

// bothRecords reads a record from each output, and returns the label of standard output's. It reads them at once, since
// either may fill up.
func (x *exchange) bothRecords(stdout, stderr io.Writer) (string, error) {
	done := make(chan error, 1)
	go func() {
		_, err := x.record(x.ctx, &x.stderr, x.marker, stderr)
		if errors.Is(err, ErrTooMuchOutput) {
			x.hangUp()
		}
		done <- err
	}()
	label, err := x.record(x.ctx, &x.stdout, x.marker, stdout)
	if err != nil {
		defer time.AfterFunc(outputGrace, x.hangUp).Stop()
	}
	if stderrErr := <-done; err == nil || errors.Is(stderrErr, ErrTooMuchOutput) {
		err = stderrErr
	}
	return label, err
}

// earlyExit is the error for a shell that ended before it was ready. It holds the last text that the shell printed.
type earlyExit struct{ said string }

func (e *earlyExit) Error() string {
	return strings.TrimSuffix("the shell did not start: "+e.said, ": ")
}

func (e *earlyExit) Unwrap() error { return errLost }

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const kept = 2048
	*t = append(*t, p[max(0, len(p)-kept):]...)
	*t = (*t)[max(0, len(*t)-kept):]
	return len(p), nil
}

func (g *greeting) parse(said map[string]string) error {
	system := strings.SplitN(strings.TrimSuffix(said["system"], "\n"), "\n", 7)
	if len(system) < 7 {
		return errGarbled
	}
	umask, umaskErr := strconv.ParseUint(system[0], 8, 12)
	pid, pidErr := strconv.Atoi(system[2])
	if umaskErr != nil || pidErr != nil {
		return errGarbled
	}
	root, _, ok := parseStatus(said["root"])
	if !ok {
		return errors.New("the host has no usable stat program")
	}
	variables := strings.Split(said["env"], "\x00")
	if exports, listed := said["exports"]; listed {
		// The word "export", and a name that has no value, hold no equals sign and so are left out.
		var err error
		if variables, err = shellwords.Split(exports); err != nil {
			return errGarbled
		}
	}
	hostname, bootID := system[4], system[5]
	g.tempPrefix = tempPrefix(hostname)
	if system[1] == "printf" {
		g.inlineLimit = 64 << 10
	}
	g.self = Account{
		Umask: fs.FileMode(umask), System: system[3], Dir: system[6], Machine: machineID(bootID, hostname, root),
		Process: pid, Env: parseEnvironment(variables),
	}
	g.self.Home = g.self.Env["HOME"]
	return parseID(said["id"], &g.self)
}

var idPattern = lazy.Regexp(`(uid=|gid=|groups=|,)(\d+)(?:\(([^)]*)\))?`)

// parseID reads the output of id, such as "uid=0(root) gid=0(root) groups=0(root),4(adm)".
func parseID(text string, account *Account) error {
	text, _, _ = strings.Cut(text, " context=")
	fields := idPattern().FindAllStringSubmatch(text, -1)
	if len(fields) < 2 {
		return errors.New("the host has no usable id program")
	}
	account.User = fields[0][3]
	account.UID, _ = strconv.Atoi(fields[0][2])
	account.GID, _ = strconv.Atoi(fields[1][2])
	for _, field := range fields[1:] {
		if id, _ := strconv.Atoi(field[2]); field[1] != "uid=" && !slices.Contains(account.Groups, id) {
			account.Groups = append(account.Groups, id)
		}
	}
	return nil
}
