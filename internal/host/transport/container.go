package transport

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"syscall"

	"goplay/internal/lazy"
	"goplay/internal/python/shellwords"
)

// containerCarrier starts shells in a container, with docker exec or podman exec.
type containerCarrier struct {
	processCarrier
	argv []string
	// exports sets the extra variables. They travel on the shell's input, because other users can see a command line.
	exports string
}

var variableName = lazy.Regexp(`^[A-Za-z_]\w*$`)

func newContainerCarrier(s Settings) (carrier, error) {
	options, name := s.Container, cmp.Or(s.Address, s.Name)
	extra, err := shellwords.Split(options.ExtraArgs)
	if err != nil {
		return nil, fmt.Errorf("ansible_%s_extra_args: %w", s.Kind, err)
	}
	if strings.HasPrefix(name, "-") {
		return nil, fmt.Errorf("%q is not a container's name", name)
	}
	// podman would take the bytes of Ctrl-P and Ctrl-Q in a file for the keys that detach it, even without a terminal.
	argv := append(append([]string{cmp.Or(options.Program, s.Kind)}, extra...), "exec", "--interactive", "--detach-keys=")
	if s.User != "" {
		argv = append(argv, "--user="+s.User)
	}
	if options.WorkDir != "" {
		argv = append(argv, "--workdir="+options.WorkDir)
	}
	if options.Privileged {
		argv = append(argv, "--privileged")
	}
	c := containerCarrier{argv: append(argv, name, s.shell())}
	for _, variable := range strings.FieldsFunc(options.Env, func(r rune) bool { return r == 0 }) {
		name, text, _ := strings.Cut(variable, "=")
		if !variableName().MatchString(name) {
			return nil, fmt.Errorf("ansible_%s_extra_env: the name %q may hold only letters, digits and underscores", s.Kind, name)
		}
		c.exports += "export " + name + "=" + shellwords.Quote(text) + "\n"
	}
	return c, nil
}

// user is empty even if one was asked for, since that may be a number, or name a group too.
func (containerCarrier) user() string { return "" }

// answers always returns false: a client that has exited may have lost its connection before all the output arrived.
func (containerCarrier) answers() bool { return false }

func (containerCarrier) forward(context.Context, string, string) (net.Conn, error) {
	return nil, ErrNoForwarding
}

func (c containerCarrier) start(_ context.Context, terminal bool) (*stream, error) {
	if terminal {
		return nil, errNeedsTerminal
	}
	s, err := startProcess(exec.Command(c.argv[0], c.argv[1:]...), &syscall.SysProcAttr{Setsid: true}, func() {})
	if err != nil {
		return nil, &earlyExit{err.Error()}
	}
	s.prelude = c.exports
	return s, nil
}
