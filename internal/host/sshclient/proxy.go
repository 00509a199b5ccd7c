package sshclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/singleflight"

	"goplay/internal/diag"
)

// open makes the underlying connection: directly, through a jump host or through a ProxyCommand.
func (d *Dialer) open(ctx context.Context, r *route) (net.Conn, error) {
	switch {
	case r.proxyCommand != "":
		return startProxyCommand(r.proxyCommand)
	case r.jump != nil:
		return d.openThroughJump(ctx, r)
	}
	dialer := net.Dialer{Timeout: r.timeout}
	if r.bindAddress != "" {
		local, err := net.ResolveTCPAddr(r.network, net.JoinHostPort(r.bindAddress, "0"))
		if err != nil {
			return nil, fmt.Errorf("BindAddress: %w", err)
		}
		dialer.LocalAddr = local
	}
	conn, err := dialer.DialContext(ctx, r.network, r.address())
	if err == nil || ctx.Err() != nil {
		return withQuickAcks(conn), err
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return nil, fmt.Errorf("could not resolve the host name: %s", lookup.Err)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return nil, errno
	}
	if os.IsTimeout(err) {
		return nil, fmt.Errorf("connection timed out after %v", r.timeout)
	}
	return nil, err
}

func (d *Dialer) openThroughJump(ctx context.Context, r *route) (net.Conn, error) {
	via := fmt.Sprintf("jump host %s (%s)", r.jump.alias, r.jump.address())
	for retried := false; ; retried = true {
		jump, err := d.jumps.get(ctx, r.jump.id, func() (*Client, error) { return d.connect(ctx, r.jump) })
		if err != nil {
			return nil, fmt.Errorf("%s: %w", via, err)
		}
		limit := cmp.Or(r.timeout, loginTimeout)
		limited, cancel := context.WithTimeout(ctx, limit)
		conn, err := jump.DialContext(limited, "tcp", r.address())
		cancel()
		refusal, refused := errors.AsType[*ssh.OpenChannelError](err)
		switch {
		case err == nil || ctx.Err() != nil:
			return conn, err
		case refused && refusal.Reason == ssh.Prohibited:
			return nil, diag.Errorf(diag.Unreachable, diag.Pos{}, "%s does not allow forwarding to it", via).
				WithHint("see AllowTcpForwarding and PermitOpen in the jump host's sshd_config")
		case refused:
			return nil, fmt.Errorf("%s cannot reach it: %s", via, printable(refusal.Message))
		case errors.Is(err, context.DeadlineExceeded):
			return nil, fmt.Errorf("connection through %s timed out after %v", via, limit)
		case retried:
			return nil, fmt.Errorf("%s: %w", via, err)
		}
		// The shared connection died while it was idle.
		_ = jump.Close()
		<-jump.done
	}
}

// jumpPool holds one connection to each jump host.
type jumpPool struct {
	clients    sync.Map // string to *Client
	connecting singleflight.Group
}

// get returns the connection to a jump host. Concurrent callers share one attempt to connect, and its error if it
// fails.
func (p *jumpPool) get(ctx context.Context, id string, connect func() (*Client, error)) (*Client, error) {
	for {
		attempt := p.connecting.DoChan(id, func() (any, error) {
			if client, ok := p.clients.Load(id); ok {
				select {
				case <-client.(*Client).done:
				default:
					return client, nil
				}
			}
			client, err := connect()
			if err == nil {
				p.clients.Store(id, client)
			} else if ctx.Err() != nil {
				err = errAbandoned
			}
			return client, err
		})
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case result := <-attempt:
			if !errors.Is(result.Err, errAbandoned) {
				return result.Val.(*Client), result.Err
			}
		}
	}
}

// errAbandoned means that the caller who was connecting was cancelled. The callers who waited for it must try again.
var errAbandoned = errors.New("the attempt was abandoned")

func (p *jumpPool) close() {
	for _, client := range p.clients.Range {
		_ = client.(*Client).Close()
	}
	p.clients.Clear()
}

// commandConn is a connection through a ProxyCommand's standard input and output.
type commandConn struct {
	net.Conn
	cmd    *exec.Cmd
	stderr lastBytes
	hangUp context.CancelFunc
	exited chan struct{}
}

func startProxyCommand(command string) (net.Conn, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, fmt.Errorf("ProxyCommand: %w", err)
	}
	defer theirs.Close()
	ctx, hangUp := context.WithCancel(context.Background())
	c := &commandConn{Conn: ours, cmd: shellCommand(ctx, "exec "+command), hangUp: hangUp, exited: make(chan struct{})}
	c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr = theirs, theirs, &c.stderr
	c.cmd.Cancel = func() error { return c.cmd.Process.Signal(syscall.SIGHUP) }
	c.cmd.WaitDelay = time.Second
	if err := c.cmd.Start(); err != nil {
		hangUp()
		_ = ours.Close()
		return nil, fmt.Errorf("ProxyCommand: %w", err)
	}
	go func() {
		_ = c.cmd.Wait() // exitMessage reports how it ended.
		close(c.exited)
	}()
	return c, nil
}

func socketPair() (net.Conn, *os.File, error) {
	// No other command may start until both ends are marked close-on-exec, or it would inherit them and hold them open.
	syscall.ForkLock.RLock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	ours, theirs := os.NewFile(uintptr(ends[0]), "proxy"), os.NewFile(uintptr(ends[1]), "proxy")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		_ = theirs.Close()
	}
	return conn, theirs, err
}

func (c *commandConn) Close() error {
	defer c.hangUp()
	return c.Conn.Close()
}

// exitMessage says how the command ended. Call it after Close.
func (c *commandConn) exitMessage() string {
	<-c.exited
	if said := printable(string(c.stderr)); said != "" {
		return "the ProxyCommand said: " + strings.ReplaceAll(said, "\n", " ")
	}
	return fmt.Sprintf("the ProxyCommand ended with %v", c.cmd.ProcessState)
}

// lastBytes is a writer that keeps only the last bytes written to it.
type lastBytes []byte

func (b *lastBytes) Write(p []byte) (int, error) {
	const kept = 1000
	*b = append(*b, p...)
	*b = (*b)[max(0, len(*b)-kept):]
	return len(p), nil
}
