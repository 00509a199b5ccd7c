package change

import (
	"context"
	"io"
	"regexp"
	"strings"
	"time"

	"goplay/internal/host/hostcmd"
	"goplay/internal/host/transport"
	"goplay/internal/wait"
)

// Action is one thing that is done to a host: Files or a Command.
type Action interface {
	do(ctx context.Context, host transport.Host, done *Done) error
}

// Files are changes to a host's files, which share one round trip.
type Files []transport.Change

// Command runs one of the host's administration tools, as hostcmd does. An exit code other than 0 fails the step.
type Command struct {
	Argv []string
	Dir  string
	// Env and Stdin may hold secrets. Argv may not.
	Env   map[string]string
	Stdin string
	// Open, instead of Stdin, supplies an input that may be too large to hold in memory.
	Open func() (io.ReadCloser, error)
	// AsIs leaves the host's locale and PATH alone, for a program that the user chose or whose output the user sees.
	AsIs bool
	// Finishes and UTF8 are those of transport.Command.
	Finishes, UTF8 bool
	// MayFail goes on to the next action whatever the exit code is.
	MayFail bool
	// RetryOn, when set, runs a failed command again each second while its standard error matches, for up to RetryFor.
	RetryOn  *regexp.Regexp
	RetryFor time.Duration
}

// Run returns the actions of a step that runs one tool.
func Run(argv ...string) []Action { return []Action{Command{Argv: argv}} }

// WriteOf returns the first write among a step's actions.
func WriteOf(actions []Action) (transport.Write, bool) {
	for _, action := range actions {
		files, _ := action.(Files)
		for _, one := range files {
			if write, ok := one.(transport.Write); ok {
				return write, true
			}
		}
	}
	return transport.Write{}, false
}

// Done is how a step's actions ended.
type Done struct {
	// Outputs has an entry for each command that ran, a failed one included.
	Outputs []hostcmd.Output
	// Err is the failure that stopped the actions, if any.
	Err error
}

// Last returns the output of the last command that ran, which is empty if none did.
func (d Done) Last() hostcmd.Output {
	if len(d.Outputs) == 0 {
		return hostcmd.Output{}
	}
	return d.Outputs[len(d.Outputs)-1]
}

// Do carries out actions in order, and stops at the first that fails.
func Do(ctx context.Context, host transport.Host, actions []Action) (done Done) {
	for _, action := range actions {
		if done.Err = action.do(ctx, host, &done); done.Err != nil {
			break
		}
	}
	return done
}

func (c Command) do(ctx context.Context, host transport.Host, done *Done) error {
	return c.runWithRetries(ctx, host, false, done)
}

// Query is Do for commands that only read, such as a step's dry run.
func Query(ctx context.Context, host transport.Host, commands []Action) (done Done) {
	for _, command := range commands {
		if done.Err = command.(Command).runWithRetries(ctx, host, true, &done); done.Err != nil {
			break
		}
	}
	return done
}

func (c Command) runWithRetries(ctx context.Context, host transport.Host, readOnly bool, done *Done) error {
	deadline := time.Now().Add(c.RetryFor)
	for {
		out, err := c.run(ctx, host, readOnly)
		if err != nil {
			return err
		}
		if out.Code == 0 || c.RetryOn == nil || !c.RetryOn.MatchString(out.Stderr) || time.Now().After(deadline) {
			if done.Outputs = append(done.Outputs, out); c.MayFail {
				return nil
			}
			return out.Err()
		}
		if err := wait.For(ctx, time.Second); err != nil {
			done.Outputs = append(done.Outputs, out)
			return err
		}
	}
}

// Ask runs a command that only reads, such as the dry run of a step's. One that exits non-zero is not an error.
func (c Command) Ask(ctx context.Context, host transport.Host) (hostcmd.Output, error) {
	return c.run(ctx, host, true)
}

func (c Command) run(ctx context.Context, host transport.Host, readOnly bool) (hostcmd.Output, error) {
	command := transport.Command{Argv: c.Argv, Dir: c.Dir, Env: c.Env, Finishes: c.Finishes, UTF8: c.UTF8, ReadOnly: readOnly}
	if c.Open != nil {
		input, err := c.Open()
		if err != nil {
			return hostcmd.Output{}, err
		}
		defer input.Close()
		command.Stdin = input
	} else if c.Stdin != "" {
		command.Stdin = strings.NewReader(c.Stdin)
	}
	if !c.AsIs {
		return hostcmd.Do(ctx, host, command)
	}
	out, err := host.Run(ctx, command)
	return hostcmd.Output{Argv: c.Argv, Code: out.Code, Stdout: string(out.Stdout), Stderr: string(out.Stderr)}, err
}
