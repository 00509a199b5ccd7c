package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"goplay/internal/diag"
)

// remote is the backend that works through shells.
type remote struct {
	*connection
	become Become
	temp   TempDirs
	// visit is nil if each call counts as a task of its own.
	visit *Visit
}

// access is what a call does with its shell.
type access int

const (
	// reading may share a shell, and may be tried again.
	reading access = iota
	// streaming occupies a shell for a long time, and has nothing to clean up.
	streaming
	// querying runs a command that changes nothing that a login depends on. Once begun, it is never tried again.
	querying
	// acting may change anything. Once begun, it is never tried again.
	acting
)

// claim describes what a call needs from a shell.
type claim struct {
	how    access
	become Become
	visit  *Visit
	// needsEnvironment is set if the outcome depends on the shell's variables. canCheckItself is set if the call's own
	// request can check the fingerprint first.
	needsEnvironment, canCheckItself bool
	// once is set if the call can never be retried: either it consumes its input, even when it has not begun, or its shell
	// does not report when it has begun.
	once bool
	// opening may be nil.
	opening *opening
}

// turn is a shell that has been lent to a call.
type turn struct {
	*shell
	// checkFresh says that the request must check the fingerprint before it acts.
	checkFresh bool
}

// use calls do with a shell. If that shell turns out to be stale or dead, it tries again where that is safe.
func (r remote) use(ctx context.Context, c claim, do func(turn) error) error {
	if r.visit.isOver() {
		r.visit = new(Visit)
		defer r.visit.End()
	}
	// The first failure may come before the loss of the whole connection is noticed.
	const lossesAllowed = 2
	for losses := 0; ; {
		repeatable, err := r.try(ctx, c, do)
		if errors.Is(err, errLost) {
			losses++
		} else if !errors.Is(err, errStale) {
			repeatable = false
		}
		if !repeatable || losses > lossesAllowed || ctx.Err() != nil {
			return r.explain(ctx, err)
		}
	}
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

func (r remote) try(ctx context.Context, c claim, do func(turn) error) (repeatable bool, err error) {
	l, become, err := r.reach(ctx)
	if err != nil {
		return false, err
	}
	c.become, c.visit = become, r.visit
	s, err := l.acquire(ctx, c)
	if errors.Is(err, errStale) {
		r.reset(l)
	}
	if err != nil {
		var early *earlyExit
		return !errors.As(err, &early) || !l.carrier.alive(), err
	}
	defer l.release(s)
	checkFresh, err := l.ensureFresh(ctx, s, c)
	if err != nil {
		return true, err
	}
	if c.how < querying {
		err = do(turn{shell: s.shell})
		return c.how == reading, err
	}
	s.machine.endIdleGuests(l, become)
	start, heard := time.Now(), s.heard.Load()
	err = do(turn{s.shell, checkFresh})
	silent := isClosed(s.ended) && s.heard.Load() == heard
	if l.record(s, c, start, checkFresh, err); !s.usable() {
		s.stop()
	}
	switch {
	case !errors.Is(err, errLost):
		return errors.Is(err, errStale), err
	case silent && !c.once:
		// The shell reports that it has begun before it acts. If the connection still works, that report was not lost.
		return l.carrier.answers(), err
	case s.limited && l.carrier.answers():
		return false, fmt.Errorf("the shell that %s started was ended during the task; sudoers may set a command_timeout", become.Method)
	}
	return false, err
}

// reach returns the link, and the zero Become if the login user is the one that was asked for.
func (r remote) reach(ctx context.Context) (*link, Become, error) {
	r.keepFor(r.visit)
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
	if user == r.become.User && !r.become.EvenIfSame {
		return l, Become{}, nil
	}
	return l, r.become, nil
}

func (r remote) account(ctx context.Context) (*Account, error) {
	var account *Account
	err := r.use(ctx, claim{needsEnvironment: ctx.Value(environmentKey{}) != nil}, func(t turn) error {
		account = &t.self
		return nil
	})
	return account, err
}

func (r remote) run(ctx context.Context, command Command) (int, error) {
	c := claim{how: acting, needsEnvironment: true}
	if command.ReadOnly {
		c.how = querying
	}
	// A short input is kept, so that the command can be offered to another shell.
	var start []byte
	rest := command.Stdin
	if rest != nil {
		var err error
		if start, err = io.ReadAll(io.LimitReader(rest, maxInlineInput+1)); err != nil {
			return 0, err
		}
	}
	c.once = len(start) > maxInlineInput
	if command.inline != nil && r.settings.hasUsualShell() && !c.once {
		return r.runInline(ctx, command, start)
	}
	c.canCheckItself = !c.once
	var code int
	err := r.use(ctx, c, func(t turn) (err error) {
		if rest != nil {
			command.Stdin = io.MultiReader(bytes.NewReader(start), rest)
		}
		code, err = t.run(ctx, command, runOptions{checkBefore: t.checkFresh, checkAfter: c.how == acting, temp: r.temp})
		return err
	})
	return code, err
}

func (r remote) inspect(ctx context.Context, env map[string]string, queries []Query) ([]File, error) {
	var files []File
	err := r.use(ctx, claim{}, func(t turn) (err error) {
		files, err = t.inspect(ctx, env, queries)
		return err
	})
	return files, err
}

func (r remote) walk(ctx context.Context, walk Walk) ([]File, error) {
	var files []File
	err := r.use(ctx, claim{}, func(t turn) (err error) {
		files, err = t.walk(ctx, walk)
		return err
	})
	return files, err
}

func (r remote) read(ctx context.Context, path string, to io.Writer) error {
	return r.use(ctx, claim{how: streaming}, func(t turn) error {
		err := t.read(ctx, path, to)
		if !t.usable() {
			t.release()
		}
		return err
	})
}

func (r remote) apply(ctx context.Context, env map[string]string, temp TempDirs, changes []Change) error {
	return r.use(ctx, claim{how: acting}, func(t turn) error { return t.apply(ctx, env, changes, temp) })
}

func (r remote) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if r.visit.isOver() {
		r.visit = new(Visit)
		defer r.visit.End()
	}
	l, become, err := r.reach(ctx)
	if err != nil {
		return nil, err
	}
	conn, err := l.dial(ctx, claim{how: streaming, become: become, visit: r.visit}, network, address)
	return conn, r.explain(ctx, err)
}
