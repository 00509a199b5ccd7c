package transport

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"goplay/internal/host/sshclient"
	"goplay/internal/python/shellwords"
)

// silenceFactor times the connection timeout is how long a host may leave a keepalive unanswered.
const silenceFactor = 6

// sshCarrier starts shells as sessions of one SSH connection, which the built-in client or the system's ssh holds.
type sshCarrier struct {
	client *sshclient.Client
	shell  string
	// launch is the command that starts a shell.
	launch string
	temp   TempDirs
	closed chan struct{}
}

// connectSSH calls onSilence before it drops a host that has stopped answering.
func connectSSH(ctx context.Context, dialer *sshclient.Dialer, s Settings, onSilence func()) (carrier, error) {
	const longestPause = 30 * time.Second
	target := sshclient.Target{
		Name: s.Name, Address: s.Address, Port: s.Port, User: s.User, Password: s.Password,
		KeyFile: s.KeyFile, Key: s.Key, KeyPassphrase: s.KeyPassphrase,
		LeadingArgs: s.LeadingSSHArgs, Args: s.SSHArgs, HostKeyChecking: s.HostKeyChecking, Timeout: s.Timeout,
		Choice: s.SSHClient, Program: s.SSHProgram, PKCS11Provider: s.PKCS11Provider, Shell: shellwords.Quote(s.shell()),
	}
	if s.WindowsShell != "" {
		target.Shell = powerShellLaunch()
	}
	client, err := dialer.Dial(ctx, target)
	for attempt, pause := 0, time.Duration(0); err != nil && attempt < s.Retries; attempt++ {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, err
		}
		pause = min(2*pause+time.Second, longestPause)
		client, err = dialer.Dial(ctx, target)
	}
	if err != nil {
		return nil, err
	}
	c := &sshCarrier{client: client, shell: s.shell(), launch: target.Shell, temp: s.TempDirs, closed: make(chan struct{})}
	go func() {
		_ = client.Wait()
		close(c.closed)
	}()
	if !client.SendsKeepalives() {
		go c.keepAlive(s.timeout(), onSilence)
	}
	return c, nil
}

func (c *sshCarrier) keepAlive(interval time.Duration, onSilence func()) {
	for {
		select {
		case <-c.closed:
			return
		case <-time.After(interval):
		}
		silence := time.AfterFunc(silenceFactor*interval, func() {
			onSilence()
			c.close()
		})
		_ = c.client.Ping()
		silence.Stop()
	}
}

func (c *sshCarrier) user() string { return c.client.User() }
func (c *sshCarrier) alive() bool  { return !isClosed(c.closed) }
func (c *sshCarrier) close()       { _ = c.client.Close() }

// answers needs no timeout of its own, because a connection that stays silent is closed.
func (c *sshCarrier) answers() bool { return c.client.Ping() == nil }

// keepsAccount is true for OpenSSH, which switches to the user only once for each connection. The system's ssh does
// not tell which server it has reached.
func (c *sshCarrier) keepsAccount() bool {
	return strings.Contains(string(c.client.ServerVersion()), "OpenSSH")
}

func (c *sshCarrier) start(ctx context.Context, terminal bool) (*stream, error) {
	if terminal {
		return openWithin(ctx, c.startWithTerminal)
	}
	return openWithin(ctx, func() (*stream, error) { return c.exec(c.launch, false) })
}

// startCode starts a shell that runs code instead of reading its input.
func (c *sshCarrier) startCode(ctx context.Context, code string) (*stream, error) {
	return openWithin(ctx, func() (*stream, error) { return c.exec(c.launch+" -c "+shellwords.Quote(code), false) })
}

// openWithin gives up on open when ctx ends.
func openWithin(ctx context.Context, open func() (*stream, error)) (*stream, error) {
	type started struct {
		stream *stream
		err    error
	}
	done := make(chan started)
	go func() {
		s, err := open()
		select {
		case done <- started{s, err}:
		case <-ctx.Done():
			if err == nil {
				s.release()
			}
		}
	}()
	select {
	case result := <-done:
		return result.stream, result.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *sshCarrier) exec(command string, terminal bool) (*stream, error) {
	session, err := c.client.NewSession()
	if refused := (*ssh.OpenChannelError)(nil); errors.As(err, &refused) {
		return nil, errNoMoreShells
	} else if err != nil {
		// The next attempt must find the connection dead.
		c.close()
		<-c.closed
		return nil, errLost
	}
	// Closing writes to the connection, which may be stuck.
	s := &stream{release: func() { go func() { _ = session.Close() }() }}
	// These fail only once the session has started.
	s.stdin, _ = session.StdinPipe()
	s.stdout, _ = session.StdoutPipe()
	s.stderr, _ = session.StderrPipe()
	if terminal && session.RequestPty("dumb", 24, 80, ssh.TerminalModes{ssh.ECHO: 0}) != nil {
		s.release()
		return nil, errNeedsTerminal
	}
	if err := session.Start(command); err != nil {
		s.release()
		return nil, &earlyExit{err.Error()}
	}
	return s, nil
}

// startWithTerminal uses two sessions, because a terminal would merge the outputs and alter bytes. The shell runs
// in the one that has the terminal, and talks through named pipes that the other one relays.
func (c *sshCarrier) startWithTerminal() (*stream, error) {
	name := ".goplay-" + rand.Text()
	s, err := c.exec(shellwords.Quote(c.shell), false)
	if err != nil {
		return nil, err
	}
	relay := script("tempdir") + script("pipes") + call(append([]string{"gp_relay_pipes", name}, c.temp.asWritten(false)...)...)
	_, _ = io.WriteString(s.stdin, "{ "+relay+"}\n")
	var holder *stream
	folder, err := readFolder(s.stdout, name)
	if err == nil {
		const attach = `{ rm -rf "$1"; "$0"; } <"$1/0" >"$1/1" 2>"$1/2"; exit`
		holder, err = c.exec(shellwords.Join([]string{c.shell, "-c", attach, c.shell, folder}), true)
	}
	if err != nil {
		s.release()
		return nil, err
	}
	_, _ = io.WriteString(s.stdin, "\n")
	s.terminal = struct {
		io.Reader
		io.Writer
	}{holder.stdout, holder.stdin}
	releaseRelay := s.release
	s.release = func() {
		releaseRelay()
		holder.release()
	}
	return s, nil
}

// readFolder returns the line that ends in name, and reads no byte beyond it.
func readFolder(from io.Reader, name string) (string, error) {
	var seen tail
	for !bytes.HasSuffix(seen, []byte(name+"\n")) {
		if _, err := io.CopyN(&seen, from, 1); err != nil {
			return "", &earlyExit{"named pipes for a terminal could not be made in remote_tmp or system_tmpdirs"}
		}
	}
	line := seen[:len(seen)-1]
	return string(line[bytes.LastIndexByte(line, '\n')+1:]), nil
}

func (c *sshCarrier) forward(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := c.client.DialContext(ctx, network, address)
	var refused *ssh.OpenChannelError
	switch {
	case err == nil:
		return withDeadlines(conn, conn, func() { _ = conn.Close() }), nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case !errors.As(err, &refused):
		return nil, fmt.Errorf("%w: %w", errLost, err)
	case refused.Reason != ssh.ConnectionFailed:
		return nil, ErrNoForwarding
	}
	return nil, dialError(network, address, refused.Message)
}
