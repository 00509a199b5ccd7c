package transport

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/python/shellwords"
)

// errNeedsTerminal tells the caller to try again with a terminal.
var errNeedsTerminal = errors.New("the become method needs a terminal, which this connection cannot give it")

// escalation is the exchange with sudo, su or doas in which a login shell is replaced by another user's shell.
type escalation struct {
	Become
	*wire
	secret   string
	answered bool
	// said is what came on the standard output, the error output and the terminal since the last answer.
	said [3]tail
	// started says, for each output, whether the text that login scripts print has ended.
	started [2]bool
}

// startAs starts a shell, and has it become the user if that is asked for.
func (l *link) startAs(ctx context.Context, become Become, terminal bool) (*wire, error) {
	if become.Method == "" {
		s, err := l.carrier.start(ctx, terminal)
		if err != nil {
			return nil, err
		}
		return newWire(s), nil
	}
	e := &escalation{Become: become, secret: rand.Text()}
	code, err := e.code(l.settings.shell())
	if err != nil {
		return nil, err
	}
	var s *stream
	// An SSH session takes input only a round trip after its command. But the user's login shell, which may be csh or fish,
	// reads that command, so code that those would misread is sent as input all the same.
	if overSSH, ok := l.carrier.(*sshCarrier); ok && !terminal && !strings.ContainsFunc(code, dividesShells) {
		s, err = overSSH.startCode(ctx, code)
	} else if s, err = l.carrier.start(ctx, terminal); err == nil {
		s.prelude += "{ " + code + "; }\n"
	}
	if err != nil {
		return nil, err
	}
	e.wire = newWire(s)
	if err := e.converse(ctx); err != nil {
		e.release()
		return nil, err
	}
	return e.wire, nil
}

// dividesShells reports whether some shell gives a character a meaning between single quotes.
func dividesShells(r rune) bool { return r < ' ' || r > '~' || r == '!' || r == '\\' }

// code returns the shell code that runs the become method. It replaces the shell, which therefore ends if the method fails.
func (e *escalation) code(shell string) (string, error) {
	// The marker is split, because sudo quotes the command when it refuses it.
	say := func(label string) string { return fmt.Sprintf(`echo "@%s""0:%s"`, e.secret, label) }
	// Some sudoers files allow only commands that begin as Ansible's do.
	greeting := "echo BECOME-SUCCESS-goplay ; " + say("ready")
	argv, err := e.argv([]string{shell, "-c", greeting + "; exec " + shellwords.Quote(shell)})
	return fmt.Sprintf("%s; %[1]s >&2; exec %s", say("start"), shellwords.Join(argv)), err
}

func (e *escalation) sudoPrompt() string {
	return "[sudo via goplay, key=" + e.secret[:8] + "] password:"
}

// becomeFlags has the usual flags of each method.
var becomeFlags = map[string]string{"sudo": "-H -S -n", "su": "", "doas": ""}

// HasBecomeMethod reports whether Become.Method may be method.
func HasBecomeMethod(method string) bool {
	_, known := becomeFlags[method]
	return known
}

func (e *escalation) argv(command []string) ([]string, error) {
	flags, known := becomeFlags[e.Method]
	if !known {
		return nil, diag.Errorf(diag.Unsupported, diag.Pos{}, "the become method %q is not supported", e.Method).
			WithHint("use sudo, su or doas")
	}
	argv, err := shellwords.Split(cmp.Or(e.Exe, e.Method) + " " + cmp.Or(e.Flags, flags))
	if err != nil || len(argv) == 0 {
		return nil, fmt.Errorf("become_exe and become_flags are not a command line: %q", e.Exe+" "+e.Flags)
	}
	switch {
	case e.Method == "su" && strings.HasPrefix(e.User, "-"):
		return nil, fmt.Errorf("%q is not a user's name", e.User)
	case e.Method == "su":
		return append(argv, e.User, "-c", shellwords.Join(command)), nil
	case e.Method == "sudo" && e.Password != "":
		argv = append(withoutNonInteractive(argv), "-p", e.sudoPrompt())
	case e.Method == "doas" && e.Password == "":
		argv = append(argv, "-n")
	}
	return slices.Concat(argv, []string{"-u", e.User}, command), nil
}

// withoutNonInteractive drops sudo's -n, also from a cluster such as -Hn.
func withoutNonInteractive(argv []string) []string {
	kept := argv[:1]
	for _, arg := range argv[1:] {
		if strings.HasPrefix(arg, "-") && strings.Trim(arg[1:], "AbEHiknPSs") == "" {
			arg = strings.ReplaceAll(arg, "n", "")
		}
		if arg != "-" && arg != "--non-interactive" {
			kept = append(kept, arg)
		}
	}
	return kept
}

func (e *escalation) converse(ctx context.Context) error {
	stdout, stderr := e.stdout.chunks, e.stderr.chunks
	var terminal <-chan []byte
	if e.stream.terminal != nil {
		terminal = e.pump(e.stream.terminal, func() {})
	}
	for ready := false; !ready; {
		if stdout == nil && stderr == nil {
			return e.refusal()
		}
		var err error
		select {
		case chunk, open := <-stdout:
			if ready, err = e.hear(ctx, 0, &e.stdout, chunk); !open {
				stdout = nil
			}
		case chunk, open := <-stderr:
			if _, err = e.hear(ctx, 1, &e.stderr, chunk); !open {
				stderr = nil
			}
		case chunk, open := <-terminal:
			if !open {
				terminal = nil
			}
			if _, _ = e.said[2].Write(chunk); e.isPrompt(string(e.said[2])) {
				err = e.answer(func(line []byte) error { _, err := e.stream.terminal.Write(line); return err })
			}
		case <-ctx.Done():
			err = &stalled{e.heard(), ctx.Err()}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// stalled is an escalation that neither asked for the password nor succeeded in time.
type stalled struct {
	said  string
	cause error
}

func (s *stalled) Error() string { return "waiting for privilege escalation prompt: " + s.said }
func (s *stalled) Unwrap() error { return s.cause }

func (e *escalation) hear(ctx context.Context, index int, from *output, chunk []byte) (ready bool, err error) {
	from.feed(chunk)
	for {
		p, ok, err := from.next(markerOf(e.secret, 0))
		if err != nil || p.label == "ready" && ok {
			return err == nil, err
		}
		if !ok {
			break
		}
		if _, _ = e.said[index].Write(p.data); p.label == "start" {
			e.said[index], e.started[index] = nil, true
		}
	}
	if !e.started[index] || !e.isPrompt(string(e.said[index])) {
		return false, nil
	}
	return false, e.answer(func(line []byte) error { return e.send(ctx, line) })
}

// isPrompt reports whether said asks for the password. A wrong guess would make the new shell run the password.
func (e *escalation) isPrompt(said string) bool {
	if e.Method == "sudo" && e.Password != "" {
		// sudo-rs adds its own text around the prompt.
		return strings.Contains(said, e.sudoPrompt()) && strings.HasSuffix(strings.TrimRight(said, " "), ":")
	}
	line := strings.ToLower(strings.TrimRight(said[strings.LastIndexByte(said, '\n')+1:], " "))
	return (strings.HasSuffix(line, ":") || strings.HasSuffix(line, "：")) && containsAny(line, passwordWords...)
}

var passwordWords = []string{
	"passw", "mot de passe", "contraseña", "contrasenya", "senha", "palavra-passe", "wachtwoord", "lösenord", "passord",
	"adgangskode", "salasana", "hasło", "heslo", "jelszó", "parol", "lozinka", "geslo", "slaptažodis", "sandi",
	"mật khẩu", "пароль", "парола", "лозинка", "συνθηματικό", "ססמה", "パスワード", "密码", "密碼", "口令", "암호", "비밀번호",
}

// The texts of these errors are Ansible's, because playbooks see them.
func (e *escalation) errMissingPassword() error {
	return diag.Errorf(diag.General, diag.Pos{}, "Missing %s password", e.Method).
		WithHint("give it with --ask-become-pass, or in ansible_become_password")
}

func (e *escalation) errWrongPassword() error {
	return diag.Errorf(diag.General, diag.Pos{}, "Incorrect %s password", e.Method)
}

func (e *escalation) answer(send func([]byte) error) error {
	switch {
	case e.Password == "":
		return e.errMissingPassword()
	case e.answered:
		return e.errWrongPassword()
	case strings.Contains(strings.TrimRight(e.Password, "\n"), "\n"):
		return errors.New("the become password has more than one line")
	}
	e.answered, e.said = true, [3]tail{}
	if err := send([]byte(strings.TrimRight(e.Password, "\n") + "\n")); !errors.Is(err, io.EOF) {
		return err
	}
	return errLost
}

func (e *escalation) heard() string {
	return strings.TrimSpace(string(e.said[0]) + string(e.said[1]) + string(e.said[2]))
}

// refusal explains why the shell ended instead of becoming the user.
func (e *escalation) refusal() error {
	said := e.heard()
	switch lower := strings.ToLower(said); {
	case !e.started[0]:
		return &earlyExit{said}
	case e.Password == "" && containsAny(lower, "password is required", "authentication required", "authorization required",
		"authentication is required", "to read the password"):
		return e.errMissingPassword()
	case e.stream.terminal == nil && containsAny(lower, "a tty", "no tty", "a terminal"):
		return errNeedsTerminal
	case e.answered && containsAny(lower, "authentication fail", "incorrect password", "su: sorry"):
		return e.errWrongPassword()
	}
	return fmt.Errorf("%s could not become %s: %s", e.Method, e.User, cmp.Or(said, "it exited without printing a reason"))
}
