package transport

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// connection reaches one host with one set of settings. It logs in when needed, and again when the login is lost.
type connection struct {
	settings Settings
	// persists is that of the settings, which is needed after every task.
	persists time.Duration
	// connect is cancelled only when the pool closes, since several calls may be waiting for it.
	connect func(s Settings, onSilence func()) (*link, error)
	tried   atomic.Bool
	// silent is set if the latest login was dropped because the host did not answer a keepalive.
	silent atomic.Bool
	// surveyStalled is set for good once a survey has taken longer than the connection's timeout.
	surveyStalled atomic.Bool

	mu      sync.Mutex
	current *login
	// visits counts the tasks that are using the connection, and left is when the latest of them ended.
	visits int
	left   time.Time
	// expiry closes the connection once it has been idle for as long as Ansible would have kept it.
	expiry *time.Timer
}

// login is an attempt to connect. Its results are set when done is closed.
type login struct {
	done chan struct{}
	link *link
	err  error
}

func (c *connection) link(ctx context.Context) (*link, error) {
	c.mu.Lock()
	attempt := c.current
	if attempt == nil || isClosed(attempt.done) && (attempt.err != nil || !attempt.link.carrier.alive()) {
		if attempt != nil && attempt.err == nil {
			go attempt.link.retire()
		}
		attempt = &login{done: make(chan struct{})}
		c.current = attempt
		c.tried.Store(true)
		c.silent.Store(false)
		go func() {
			attempt.link, attempt.err = c.connect(c.settings, func() { c.silent.Store(true) })
			close(attempt.done)
		}()
	}
	c.mu.Unlock()
	select {
	case <-attempt.done:
		return attempt.link, attempt.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// reset makes the next call log in again. If only is not nil, it does so only while that is still the current link.
func (c *connection) reset(only *link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.current; old != nil && (only == nil || isClosed(old.done) && old.link == only) {
		c.current = nil
		go func() {
			if <-old.done; old.err == nil {
				old.link.retire()
			}
		}()
	}
}

// keepFor keeps the connection from being closed as idle until the visit ends.
func (c *connection) keepFor(v *Visit) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if v.keep(resource{connection: c}, c.leave) {
		c.visits++
	}
}

func (c *connection) leave() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.visits, c.left = c.visits-1, time.Now()
	if c.expiry != nil {
		c.expiry.Reset(c.persists)
	} else if c.persists > 0 {
		c.expiry = time.AfterFunc(c.persists, c.closeIfIdle)
	}
}

// idleSince returns the zero time unless the connection is open and no task is using it.
func (c *connection) idleSince() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.isIdle() {
		return time.Time{}
	}
	return c.left
}

func (c *connection) isIdle() bool {
	return c.visits == 0 && c.current != nil && isClosed(c.current.done) && c.current.err == nil
}

// closeIfIdle closes the connection if no task is using it, and waits until its file descriptors are free.
func (c *connection) closeIfIdle() {
	c.mu.Lock()
	idle, old := c.isIdle(), c.current
	if idle {
		c.current = nil
	}
	c.mu.Unlock()
	if idle {
		old.link.close()
	}
}
