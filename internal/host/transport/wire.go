package transport

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// cleanupGrace is how long a shell gets to stop its command and remove its temporary files.
const cleanupGrace = 3 * time.Second

// errLost means that a shell has ended, or the connection to it.
var errLost = errors.New("the connection was lost")

// stream is a running POSIX shell that reads commands from its input.
type stream struct {
	stdin          io.WriteCloser
	stdout, stderr io.Reader
	// terminal is the shell's controlling terminal, if it has one.
	terminal io.ReadWriter
	// prelude is code for the shell to run before anything else.
	prelude string
	// release frees what the stream holds, and does not wait for the other side.
	release func()
}

// wire turns a stream into channels, so that every wait for a host can be cancelled.
type wire struct {
	stream         *stream
	input          chan []byte
	stdout, stderr output
	// ended is closed when the output has ended, hungUp when the input should be closed, and released after both.
	ended, hungUp, released chan struct{}
	hangUp, release         func()
	// heard counts the bytes of standard output, also those that come after a hang-up.
	heard atomic.Int64
	// lastErrors is the end of standard error, hang-up or not. Read it only once stderr.chunks is closed.
	lastErrors tail
}

type output struct {
	chunks <-chan []byte
	frames
}

func newWire(s *stream) *wire {
	w := &wire{
		stream: s, input: make(chan []byte, 4),
		ended: make(chan struct{}), hungUp: make(chan struct{}), released: make(chan struct{}),
	}
	w.hangUp = sync.OnceFunc(func() { close(w.hungUp) })
	w.release = sync.OnceFunc(func() {
		w.hangUp()
		close(w.released)
		s.release()
	})
	w.stdout.chunks = w.pump(countingReader{s.stdout, &w.heard}, func() { close(w.ended) })
	w.stderr.chunks = w.pump(io.TeeReader(s.stderr, &w.lastErrors), func() {})
	if s.prelude != "" {
		w.input <- []byte(s.prelude)
	}
	go w.write()
	return w
}

type countingReader struct {
	from  io.Reader
	count *atomic.Int64
}

func (r countingReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	r.count.Add(int64(n))
	return n, err
}

// pump reads until the end, and drops what comes after a hang-up. Its buffer grows only for large replies.
func (w *wire) pump(from io.Reader, atEnd func()) <-chan []byte {
	const smallest, largest = 2 << 10, 128 << 10
	chunks := make(chan []byte, 1)
	go func() {
		defer close(chunks)
		defer atEnd()
		for buffer := make([]byte, smallest); ; {
			n, err := from.Read(buffer)
			if n > 0 {
				select {
				case chunks <- bytes.Clone(buffer[:n]):
				case <-w.hungUp:
				}
			}
			if err != nil {
				return
			}
			if n == len(buffer) && n < largest {
				buffer = make([]byte, 2*n)
			}
		}
	}()
	return chunks
}

func (w *wire) write() {
	defer func() { _ = w.stream.stdin.Close() }()
	for {
		select {
		case data := <-w.input:
			// After a failure nothing more may be written, or the shell would read a request with a hole in it.
			if _, err := w.stream.stdin.Write(data); err != nil {
				return
			}
		case <-w.hungUp:
			// Send what is still queued. It may be the end of what a relayed connection has written.
			for len(w.input) > 0 {
				if _, err := w.stream.stdin.Write(<-w.input); err != nil {
					return
				}
			}
			return
		}
	}
}

// send takes ownership of data.
func (w *wire) send(ctx context.Context, data []byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case w.input <- data:
		return nil
	case <-w.ended:
		return errLost
	case <-w.hungUp:
		return errLost
	case <-ctx.Done():
		return ctx.Err()
	}
}

// record copies a record's bytes to body, and returns its label.
func (w *wire) record(ctx context.Context, from *output, marker []byte, body io.Writer) (string, error) {
	for {
		p, ok, err := from.next(marker)
		switch {
		case err != nil:
			return "", err
		case !ok:
			err = w.fill(ctx, from)
		case p.label != "":
			return p.label, nil
		default:
			_, err = body.Write(p.data)
		}
		if err != nil {
			return "", err
		}
	}
}

func (w *wire) fill(ctx context.Context, from *output) error {
	select {
	case chunk, open := <-from.chunks:
		return w.accept(from, chunk, open)
	case <-w.hungUp:
		return errLost
	case <-ctx.Done():
		return ctx.Err()
	}
}

// accept refuses data that arrives after a hang-up, since an earlier chunk may have been dropped.
func (w *wire) accept(from *output, chunk []byte, open bool) error {
	if !open || isClosed(w.hungUp) {
		return errLost
	}
	from.feed(chunk)
	return nil
}

func (w *wire) usable() bool { return !isClosed(w.ended) && !isClosed(w.hungUp) }

// stop ends the shell's input, and waits a little for it to clean up and exit.
func (w *wire) stop() {
	w.hangUp()
	select {
	case <-w.ended:
	case <-w.released:
	case <-time.After(cleanupGrace):
	}
	w.release()
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
