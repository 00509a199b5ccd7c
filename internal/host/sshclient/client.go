package sshclient

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

const keepaliveRequest = "keepalive@openssh.com"

// Client is a connection on which the user is logged in.
type Client struct {
	*ssh.Client
	// Address is the host and port after the SSH configuration has been applied.
	Address string

	user          string
	env           []string
	forwardsAgent bool
	// done is closed when the connection has ended.
	done chan struct{}
	// master is nil unless the system's ssh holds the connection.
	master *master
}

// User returns the name of the user who is logged in.
func (c *Client) User() string { return c.user }

// SendsKeepalives reports whether the connection ends by itself once the server has been silent for six times the timeout.
func (c *Client) SendsKeepalives() bool { return c.master != nil }

// Ping waits for an answer from the server, and fails if the connection ends first.
func (c *Client) Ping() error {
	if c.master == nil {
		_, _, err := c.SendRequest(keepaliveRequest, true, nil)
		return err
	}
	// ssh passes no such request on. A server refuses a channel of an unknown type, which is an answer too.
	channel, _, err := c.OpenChannel(keepaliveRequest, nil)
	if err == nil {
		return channel.Close()
	}
	if _, refused := errors.AsType[*ssh.OpenChannelError](err); refused {
		return nil
	}
	return err
}

// Close ends the connection, and the process of ssh that holds it.
func (c *Client) Close() error {
	if c.master != nil {
		defer c.master.stop()
	}
	return c.Client.Close()
}

func (d *Dialer) newClient(r *route, l login) (*Client, error) {
	c := &Client{Client: l.Client, Address: r.address(), user: r.user, env: r.env, done: make(chan struct{})}
	go func() {
		_ = c.Wait()
		close(c.done)
	}()
	if r.aliveInterval > 0 {
		go c.keepAlive(r.aliveInterval, r.aliveCount)
	}
	if l.keyChanged {
		return c, nil
	}
	if r.forwardedAgent != "" {
		c.forwardsAgent = agent.ForwardToRemote(c.Client, r.forwardedAgent) == nil
	}
	for _, f := range r.forwards {
		if err := f.start(c); err != nil && r.exitOnForwardFailure {
			_ = c.Close()
			return nil, fmt.Errorf("%s: %w", f, err)
		} else if err != nil {
			d.warn("%s: %s: %v", r.alias, f, err)
		}
	}
	return c, nil
}

// NewSession opens a session, and requests agent forwarding and the variables of SendEnv and SetEnv. The server may
// decline these. Like ssh, NewSession does not wait for its answer.
func (c *Client) NewSession() (*ssh.Session, error) {
	session, err := c.Client.NewSession()
	if err != nil {
		return nil, err
	}
	// A request fails only if the connection is lost, which the session's first use reports.
	if c.forwardsAgent {
		_, _ = session.SendRequest("auth-agent-req@openssh.com", false, nil)
	}
	for _, variable := range c.env {
		name, text, _ := strings.Cut(variable, "=")
		_, _ = session.SendRequest("env", false, ssh.Marshal(struct{ Name, Value string }{name, text}))
	}
	return session, nil
}

// keepAlive closes the connection once the server has been silent for count intervals.
func (c *Client) keepAlive(interval time.Duration, count int) {
	for {
		select {
		case <-c.done:
			return
		case <-time.After(interval):
		}
		limit := time.AfterFunc(interval*time.Duration(max(count, 1)), func() { _ = c.Close() })
		_ = c.Ping()
		limit.Stop()
	}
}
