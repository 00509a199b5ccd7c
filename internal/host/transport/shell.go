package transport

import (
	"context"
	"crypto/rand"
	"embed"
	"fmt"
	"strings"
	"sync"
	"time"

	"goplay/internal/python/shellwords"
)

//go:embed sh/*.sh
var scripts embed.FS

// script returns a file of sh/ without comments and indentation, since bash reads its input a byte at a time.
func script(name string) string {
	text, _ := scripts.ReadFile("sh/" + name + ".sh")
	var code strings.Builder
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimLeft(line, "\t"); line != "\n" && line[0] != '#' {
			code.WriteString(line)
		}
	}
	return code.String()
}

var library = sync.OnceValue(func() string {
	return script("base") + script("login") + script("run") + script("stop") + script("locale") +
		script("tempdir") + script("inspect") + script("survey")
})

// shell is a long-lived POSIX shell on a host. Requests that only read may be pipelined by several goroutines;
// for the others, the caller must have the shell to itself.
type shell struct {
	*wire
	secret string
	greeting
	swept map[string]bool
	// canEdit is set once the shell has been sent editFunctions.
	canEdit bool
	// powerShell marks a Windows host's shell, which takes operations in place of code.
	powerShell bool
	// saidStale is set when a command or a change has found that the fingerprint no longer matches.
	saidStale bool
	// lastSequel may still be being answered. Only a caller that has the shell to itself uses it.
	lastSequel *sequel

	// queue holds one token. A goroutine must take it before it sends a request.
	queue    chan struct{}
	requests int
	// touched is when touchTerminal last wrote.
	touched time.Time
	// lastReply is closed once the latest request's reply has been read.
	lastReply chan struct{}
}

func newShell(w *wire) *shell {
	s := &shell{
		wire: w, secret: rand.Text(), swept: map[string]bool{},
		queue: make(chan struct{}, 1), lastReply: make(chan struct{}),
	}
	close(s.lastReply)
	return s
}

func markerOf(secret string, request int) []byte { return fmt.Appendf(nil, "@%s%d:", secret, request) }

// group wraps code so that the shell runs none of it until all has arrived, and tools cannot read the shell's input.
func group(code string) []byte { return []byte("{ " + code + "\n} </dev/null\n") }

func call(words ...string) string { return shellwords.Join(words) + "\n" }

// exchange is one request and its reply.
type exchange struct {
	*shell
	ctx    context.Context
	marker []byte
}

// ask sends code, and calls read for the reply once the replies to earlier requests have been read. An error from read
// leaves the protocol in an unknown state, and so ends the shell.
func (s *shell) ask(ctx context.Context, code string, read func(*exchange) error) error {
	return s.converse(ctx, func(number int) []byte { return group(fmt.Sprintf("gp_begin %d\n%s", number, code)) }, read)
}

// touchTerminal keeps sshd's ChannelTimeout from closing the terminal's session, which carries nothing else.
func (s *shell) touchTerminal() {
	const eraseLine = 0x15 // The terminal swallows it, so no command can read it.
	if terminal := s.stream.terminal; terminal != nil && time.Since(s.touched) > time.Second {
		s.touched = time.Now()
		// If this fails, so does the request.
		go func() { _, _ = terminal.Write([]byte{eraseLine}) }()
	}
}

// converse is like ask, but the request need not be shell code.
func (s *shell) converse(ctx context.Context, request func(number int) []byte, read func(*exchange) error) error {
	select {
	case s.queue <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	s.requests++
	x := &exchange{shell: s, ctx: ctx, marker: markerOf(s.secret, s.requests)}
	earlier, done := s.lastReply, make(chan struct{})
	s.lastReply = done
	defer close(done)
	s.touchTerminal()
	err := s.send(ctx, request(s.requests))
	<-s.queue
	if err == nil {
		select {
		case <-earlier:
			err = read(x)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err != nil {
		s.hangUp()
	}
	return err
}

// endsByItself reports whether an idle shell needs nothing more than to lose its connection, so nobody has to wait for it.
func (s *shell) endsByItself() bool {
	return s.usable() && !s.displaced && !s.self.Guest && !s.powerShell && s.stream.terminal == nil
}

// more adds code to a request whose caller has the shell to itself.
func (x *exchange) more(code string) error { return x.send(x.ctx, group(code)) }

// next returns a whole record.
func (x *exchange) next() (label string, body []byte, err error) {
	var buffer boundedBuffer
	label, err = x.record(x.ctx, &x.stdout, x.marker, &buffer)
	return label, buffer.data, err
}

// each calls take for every record before the one labelled "end". Together they may not exceed MaxOutput.
func (x *exchange) each(take func(kind, detail string, body []byte) error) error {
	for total := 0; ; {
		label, body, err := x.next()
		if err != nil || label == "end" {
			return err
		}
		if total += len(label) + len(body); total > MaxOutput {
			return ErrTooMuchOutput
		}
		kind, detail, _ := strings.Cut(label, " ")
		if err := take(kind, detail, body); err != nil {
			return err
		}
	}
}

// checkFresh uses one round trip to find out whether the shell's fingerprint has changed.
func (s *shell) checkFresh(ctx context.Context) (stale bool, err error) {
	if s.powerShell {
		return false, s.perform(ctx, operation{name: "ping"})
	}
	err = s.ask(ctx, "gp_is_fresh; gp_say end", func(x *exchange) error {
		return x.each(func(string, string, []byte) error {
			stale = true
			return nil
		})
	})
	return stale, err
}

// abs makes a path safe as a tool's argument. It leaves an empty path empty, so that it names nothing.
func (s *shell) abs(path string) string {
	if path == "" || path[0] == '/' {
		return path
	}
	return below(s.self.Dir, path)
}

// asFormat returns a format from which printf prints data, whatever bytes it holds.
func asFormat(data []byte) string {
	var format strings.Builder
	format.Grow(len(data) + len(data)/8)
	for i, c := range data {
		switch {
		case c == '%' || c == '\\':
			format.WriteByte(c)
			format.WriteByte(c)
		// Shells use 1, 127 and the bytes just above as markers of their own, and not all versions escape them.
		case c <= 1 || 0x7f <= c && c <= 0x8f || c == '\'' || c == '-' && i == 0:
			format.Write([]byte{'\\', '0' + c>>6, '0' + c>>3&7, '0' + c&7})
		default:
			format.WriteByte(c)
		}
	}
	return format.String()
}
