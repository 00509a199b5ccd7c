package transport

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"goplay/internal/diag"
)

// suspectAfter is how long a shell may idle before it has to show a sign of life, ahead of a request that
// could not be sent again.
const suspectAfter = 2 * time.Second

// connection reaches one host with one set of settings. It logs in when needed, and again when the login is lost.
type connection struct {
	settings Settings
	// connect ends only with the pool, since several calls may be waiting for it.
	connect func(s Settings, onSilence func()) (*link, error)
	tried   atomic.Bool
	// silent is set when the latest login was dropped for leaving a keepalive unanswered.
	silent atomic.Bool

	mu      sync.Mutex
	current *login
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

func (c *connection) reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.current; old != nil {
		c.current = nil
		go func() {
			if <-old.done; old.err == nil {
				old.link.retire()
			}
		}()
	}
}

// remote is the backend that works through shells.
type remote struct {
	*connection
	become Become
}

// access is what a call does with its shell.
type access int

const (
	// reading may share a shell, and may be tried again.
	reading access = iota
	// streaming keeps a shell for long, and has nothing to clean up.
	streaming
	// changing is never tried again.
	changing
)

// use lends a shell to do. If that shell turns out to have died, it tries again where that is safe.
func (r remote) use(ctx context.Context, how access, do func(*link, *shell) error) error {
	repeatable, err := r.try(ctx, how, do)
	// The first failure may come before the loss of the whole connection is noticed.
	for range 2 {
		if repeatable && errors.Is(err, errLost) && ctx.Err() == nil {
			repeatable, err = r.try(ctx, how, do)
		}
	}
	return r.explain(ctx, err)
}

func (r remote) explain(ctx context.Context, err error) error {
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, errLost) && r.silent.Load():
		return diag.Errorf(diag.Unreachable, diag.Pos{}, "%s did not answer for %s", r.settings.Name, silenceFactor*r.settings.timeout()).
			WithHint("the limit is six times the connection timeout, which --timeout sets")
	case errors.Is(err, errLost), errors.Is(err, errGarbled), errors.Is(err, errNoMoreShells):
		return diag.Errorf(diag.Unreachable, diag.Pos{}, "%s: %w", r.settings.Name, err)
	}
	return err
}

func (r remote) try(ctx context.Context, how access, do func(*link, *shell) error) (repeatable bool, err error) {
	l, become, err := r.reach(ctx)
	if err != nil {
		return false, err
	}
	s, err := l.acquire(ctx, become, how != reading)
	if err != nil {
		var early *earlyExit
		return !errors.As(err, &early) || !l.carrier.alive(), err
	}
	defer l.release(s)
	idle := l.idleFor(s)
	if how != reading && idle > suspectAfter {
		if err := s.ping(ctx); err != nil {
			return true, err
		}
	}
	if err = do(l, s.shell); how == changing && !s.usable() {
		s.stop()
	}
	return how == reading, err
}

// reach returns the link, and the zero Become if the login user is the one that was asked for.
func (r remote) reach(ctx context.Context) (*link, Become, error) {
	l, err := r.link(ctx)
	if err != nil || r.become.Method == "" {
		return l, Become{}, err
	}
	user := l.carrier.user()
	if user == "" {
		account, err := remote{connection: r.connection}.account(ctx)
		if err != nil {
			return nil, Become{}, err
		}
		user = account.User
	}
	if user == r.become.User {
		return l, Become{}, nil
	}
	return l, r.become, nil
}

func (r remote) account(ctx context.Context) (*Account, error) {
	var account *Account
	err := r.use(ctx, reading, func(_ *link, s *shell) error {
		account = &s.self
		return nil
	})
	return account, err
}

// accountTools refuse to remove or move a user who has a process, as one of goplay's idle shells would be.
var accountTools = []string{"userdel", "usermod", "deluser"}

func (r remote) run(ctx context.Context, command Command) (int, error) {
	var code int
	err := r.use(ctx, changing, func(l *link, s *shell) (err error) {
		if slices.ContainsFunc(command.Argv, func(word string) bool { return containsAny(word, accountTools...) }) {
			l.endIdleBecomes()
		}
		code, err = s.run(ctx, command, l.stamping())
		return err
	})
	return code, err
}

func (r remote) inspect(ctx context.Context, env map[string]string, queries []Query) ([]File, error) {
	var files []File
	err := r.use(ctx, reading, func(_ *link, s *shell) (err error) {
		files, err = s.inspect(ctx, env, queries)
		return err
	})
	return files, err
}

func (r remote) walk(ctx context.Context, walk Walk) ([]File, error) {
	var files []File
	err := r.use(ctx, reading, func(_ *link, s *shell) (err error) {
		files, err = s.walk(ctx, walk)
		return err
	})
	return files, err
}

func (r remote) read(ctx context.Context, path string, to io.Writer) error {
	return r.use(ctx, streaming, func(_ *link, s *shell) error {
		err := s.read(ctx, path, to)
		if !s.usable() {
			s.release()
		}
		return err
	})
}

func (r remote) apply(ctx context.Context, env map[string]string, changes []Change) error {
	return r.use(ctx, changing, func(l *link, s *shell) error { return s.apply(ctx, env, changes, l.stamping()) })
}

func (r remote) dial(ctx context.Context, network, address string) (net.Conn, error) {
	l, become, err := r.reach(ctx)
	if err != nil {
		return nil, err
	}
	conn, err := l.dial(ctx, become, network, address)
	return conn, r.explain(ctx, err)
}
