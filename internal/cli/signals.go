package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// interruption is the cause of a context that a signal has cancelled.
type interruption struct{ signal syscall.Signal }

func (i interruption) Error() string {
	if i.signal == syscall.SIGINT {
		return "user interrupted execution"
	}
	return "stopped by a signal: " + i.signal.String()
}

// echoTime is how long a further signal counts as the same one. timeout and sudo send theirs twice.
const echoTime = 250 * time.Millisecond

// withSignals returns a context that the first signal cancels, so that running commands are ended and files are
// left whole. A second signal ends goplay at once.
func withSignals(parent context.Context) context.Context {
	// If the reader of our output exits early, as head does, the run must still finish.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) { // A signal that is already ignored, as under nohup, stays ignored.
			signal.Notify(signals, s)
		}
	}
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		received := <-signals
		cancel(interruption{received.(syscall.Signal)})
		time.Sleep(echoTime)
		signal.Stop(signals)
	}()
	return ctx
}

func isBrokenPipe(err error) bool { return errors.Is(err, syscall.EPIPE) }
