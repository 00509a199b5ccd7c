package sshclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"goplay/internal/diag"
)

// loginTimeout limits authentication, during which a server may wait for a second factor. It is sshd's own limit.
const loginTimeout = 2 * time.Minute

var errExpired = errors.New("the login timed out")

// handshake is one attempt to log in over an open connection.
type handshake struct {
	*Dialer
	ctx   context.Context
	route *route
	conn  *watchedConn
	timer *time.Timer

	// hostKey is the key that was accepted. If none was, hostKeyErr says why.
	hostKey    atomic.Pointer[ssh.PublicKey]
	hostKeyErr atomic.Pointer[error]
	keyChanged bool
}

func (d *Dialer) handshake(ctx context.Context, r *route, conn net.Conn) (login, error) {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	h := &handshake{Dialer: d, ctx: ctx, route: r, conn: &watchedConn{Conn: conn}}
	h.timer = time.AfterFunc(cmp.Or(r.timeout, loginTimeout), func() { end(errExpired) })
	defer h.timer.Stop()
	// A channel through a jump host does not support deadlines, so close the connection instead.
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	auth := &authenticator{handshake: h}
	inner, channels, requests, err := ssh.NewClientConn(h.conn, r.address(), &ssh.ClientConfig{
		Config:            r.crypto,
		User:              r.user,
		HostKeyAlgorithms: d.hostKeyAlgorithms(r),
		HostKeyCallback:   h.checkHostKey,
		AuthCallback:      auth.next,
	})
	if err != nil {
		_ = conn.Close()
		return login{}, h.explain(err, auth)
	}
	return login{Client: ssh.NewClient(inner, channels, acknowledged(inner, requests)), keyChanged: h.keyChanged}, nil
}

// acknowledged passes on the server's requests, and sends something back when OpenSSH lists its host keys after a login.
// OpenSSH holds its next packet, which opens the first session, until TCP has acknowledged that list. With nothing to
// send, TCP would wait 40 ms to do so.
func acknowledged(conn ssh.Conn, requests <-chan *ssh.Request) <-chan *ssh.Request {
	passed := make(chan *ssh.Request)
	go func() {
		defer close(passed)
		for request := range requests {
			if request.Type == "hostkeys-00@openssh.com" {
				// If this fails, so does the next use of the connection.
				_, _, _ = conn.SendRequest(keepaliveRequest, false, nil)
			}
			passed <- request
		}
	}()
	return passed
}

func (h *handshake) checkHostKey(_ string, _ net.Addr, key ssh.PublicKey) error {
	if first := h.hostKey.Load(); first != nil {
		if !sameKey(*first, key) {
			return errors.New("the host changed its key during the connection")
		}
		return nil
	}
	h.timer.Stop()
	if err := h.verifyHostKey(key); err != nil {
		h.hostKeyErr.Store(&err)
		return err
	}
	h.hostKey.Store(&key)
	h.timer.Reset(h.loginLimit())
	return nil
}

func (h *handshake) loginLimit() time.Duration { return max(h.route.timeout, loginTimeout) }

func (h *handshake) canAsk() bool { return h.Prompt != nil && !h.route.batchMode }

// ask prompts the user, and suspends the login timeout while they type.
func (h *handshake) ask(question string, echo bool) (string, error) {
	if h.timer.Stop() {
		defer h.timer.Reset(h.loginLimit())
	}
	return h.Prompt(h.ctx, question, echo)
}

// explain turns the SSH library's error into one that a user can act on.
func (h *handshake) explain(err error, auth *authenticator) error {
	expired := errors.Is(context.Cause(h.ctx), errExpired)
	if h.ctx.Err() != nil && !expired {
		return h.ctx.Err()
	}
	if cause := h.hostKeyErr.Load(); cause != nil {
		return *cause
	}
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return explainMismatch(mismatch)
	}
	text := strings.TrimPrefix(strings.TrimPrefix(err.Error(), "ssh: handshake failed: "), "ssh: ")
	disconnected := strings.HasPrefix(text, "disconnect")
	switch {
	case expired && h.hostKey.Load() != nil:
		return fmt.Errorf("timed out after %v while logging in as %s", h.loginLimit(), h.route.user)
	case expired:
		return fmt.Errorf("timed out after %v waiting for the SSH server to answer%s", cmp.Or(h.route.timeout, loginTimeout), h.conn.exitMessage())
	case auth.started && disconnected:
		return auth.refusal("the server hung up: " + printable(text[strings.Index(text, ":")+1:]))
	case auth.started && h.conn.hungUp.Load():
		return auth.refusal("the server hung up")
	case auth.started:
		return auth.refusal("")
	case h.conn.hungUp.Load() && !h.conn.greeted.Load():
		return fmt.Errorf("%w%s", errDropped, h.conn.exitMessage())
	case h.conn.hungUp.Load() && !disconnected:
		return fmt.Errorf("the server closed the connection during the key exchange%s", h.conn.exitMessage())
	}
	return errors.New(printable(text))
}

// explainMismatch returns a gap if the server offers an algorithm that no configuration could give the built-in client.
func explainMismatch(mismatch *ssh.AlgorithmNegotiationError) error {
	err := diag.Errorf(diag.Unreachable, diag.Pos{}, "no %s in common: the server offers %s", mismatch.What,
		printable(strings.Join(mismatch.RequestedAlgorithms, ","))).
		WithHint("allow one with Ciphers, KexAlgorithms, MACs or HostKeyAlgorithms")
	// These are no algorithms of their own: one is a second name, and two announce extensions.
	known := []string{"curve25519-sha256@libssh.org", "ext-info-s", "kex-strict-s-v00@openssh.com"}
	for _, set := range []ssh.Algorithms{ssh.SupportedAlgorithms(), ssh.InsecureAlgorithms()} {
		known = slices.Concat(set.KeyExchanges, set.Ciphers, set.MACs, set.HostKeys, known)
	}
	if len(without(mismatch.RequestedAlgorithms, known)) == 0 {
		return err
	}
	return &gap{error: err, need: "a " + mismatch.What + " algorithm that Go does not have"}
}

// watchedConn records how far the server got, which the library's errors do not say.
type watchedConn struct {
	net.Conn
	greeted, hungUp, closed atomic.Bool
	// opening holds the last bytes read, until the start of the server's banner is found in them.
	opening string
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if !c.greeted.Load() {
		c.opening = c.opening[max(0, len(c.opening)-3):] + string(p[:n])
		c.greeted.Store(strings.Contains(c.opening, "SSH-"))
	}
	c.note(err)
	return n, err
}

func (c *watchedConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.note(err)
	return n, err
}

func (c *watchedConn) Close() error {
	c.closed.Store(true)
	return c.Conn.Close()
}

func (c *watchedConn) note(err error) {
	if err != nil && !c.closed.Load() {
		c.hungUp.Store(true)
	}
}

// exitMessage says how the ProxyCommand ended, if there is one, in a form that can be appended to an error.
func (c *watchedConn) exitMessage() string {
	if proxy, ok := c.Conn.(*commandConn); ok {
		return "; " + proxy.exitMessage()
	}
	return ""
}

// printable keeps a server's text from controlling the terminal.
func printable(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if r != '\n' && (r < ' ' || 0x7f <= r && r < 0xa0) {
			return -1
		}
		return r
	}, text))
}
