package transport

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	// flushSize is how much code is collected before it is sent. flushTime is the least time that a shell needs to run that much.
	flushSize = 32 << 10
	flushTime = time.Millisecond
	// leastAhead is how many such pieces may be queued for the shell, in addition to those in transit on the network.
	leastAhead = 4
)

// editFunctions are sent with a shell's first change, since a converged run needs none of them.
var editFunctions = sync.OnceValue(func() string { return script("apply") + script("tree") })

// editor sends changes as steps of sh/apply.sh. It waits for the host only where it must know the outcome.
type editor struct {
	*exchange
	env      map[string]string
	tempDirs TempDirs
	changes  []Change
	// index is the change that new steps belong to.
	index   int
	pending strings.Builder
	// failure is the first change that the host refused. The shell skips all steps after it.
	failure error
	// oneByOne is set once the host could not make many changes at once. cloned has the paths that cp gave their times.
	oneByOne bool
	cloned   map[string]bool
	// loaded is set once the shell has been sent sh/bulk.sh.
	loaded bool

	// ahead counts the full pieces that were sent and that the shell has not begun. window is the limit for that count.
	ahead, window int
	firstSent     time.Time
}

func (s *shell) apply(ctx context.Context, env map[string]string, changes []Change, temp TempDirs) error {
	return s.edit(ctx, env, temp, changes, func(e *editor) error {
		for e.index < len(changes) && e.failure == nil {
			if err := e.change(); err != nil {
				return err
			}
			if err := e.flushIfFull(); err != nil {
				return err
			}
		}
		e.pending.WriteString("gp_is_fresh\n")
		return nil
	})
}

// edit applies changes. The caller has the shell to itself, so edit does not use the shell's queue.
func (s *shell) edit(ctx context.Context, env map[string]string, temp TempDirs, changes []Change, steps func(*editor) error) error {
	e := &editor{exchange: &exchange{shell: s, ctx: ctx}, env: env, tempDirs: temp, changes: changes}
	if !s.canEdit {
		s.canEdit = true
		e.pending.WriteString(editFunctions())
	}
	e.begin()
	e.pending.WriteString("gp_say begun\n")
	err := steps(e)
	if err == nil {
		_, err = e.await("")
	}
	if err != nil {
		s.hangUp()
	}
	if e.failure != nil {
		return e.failure
	}
	return err
}

func (e *editor) begin() {
	e.requests++
	e.marker = markerOf(e.secret, e.requests)
	fmt.Fprintf(&e.pending, "gp_begin %d\n", e.requests)
}

func (e *editor) step(words ...string) {
	fmt.Fprintf(&e.pending, "gp_step %d %s", e.index, call(words...))
}

func (e *editor) flush() error {
	defer e.pending.Reset()
	return e.more(e.pending.String())
}

// flushIfFull sends a full piece. It stays only a little ahead of the shell, since sshd copies its whole backlog as it grows.
func (e *editor) flushIfFull() error {
	if e.pending.Len() <= flushSize {
		return nil
	}
	if e.firstSent.IsZero() {
		e.firstSent = time.Now()
	}
	// gp_pace is sent as a separate request, so that its first answer measures only the network's delay.
	if err := cmp.Or(e.more(call("gp_pace", string(e.marker))), e.flush()); err != nil {
		return err
	}
	if e.ahead++; e.ahead <= max(e.window, leastAhead) {
		return nil
	}
	_, err := e.expect("paced")
	if e.window == 0 {
		e.window = leastAhead + int(time.Since(e.firstSent)/flushTime)
	}
	return err
}

// await waits for all the steps so far, and returns what word, a piece of shell code, then expands to.
func (e *editor) await(word string) (string, error) {
	e.pending.WriteString("gp_say end " + word)
	if err := e.flush(); err != nil {
		return "", e.exitReason(err)
	}
	return e.expect("end")
}

func (e *editor) expect(wanted string) (string, error) {
	for {
		label, body, err := e.next()
		if label == "paced" {
			e.ahead--
		}
		if err != nil || label == wanted {
			return string(body), err
		}
		kind, detail, _ := strings.Cut(label, " ")
		index, numberErr := strconv.Atoi(detail)
		switch {
		case kind == "paced", kind == "begun":
		case kind == "stale":
			e.saidStale = true
		case kind == "skipped" && wanted == "ready":
			return "", nil
		case kind != "failed" && kind != "fatal" || numberErr != nil || index < 0 || index >= len(e.changes):
			return "", errGarbled
		default:
			if e.failure = changeError(e.changes[index], string(body)); kind == "fatal" {
				return "", errLost
			}
		}
	}
}

// exitReason tries to find out why a shell has stopped reading its input.
func (e *editor) exitReason(err error) error {
	if isClosed(e.ended) {
		_, _ = e.expect("end")
	}
	return err
}

// stream sends size bytes to the open file. It returns io.ErrUnexpectedEOF if content has fewer.
func (e *editor) stream(content io.Reader, size int64) error {
	const chunkSize = 256 << 10
	e.step("gp_receive", strconv.FormatInt(size, 10))
	e.pending.WriteString(`[ -z "$gp_failed" ] || gp_say skipped`)
	if err := e.flush(); err != nil {
		return err
	}
	if _, err := e.expect("ready"); err != nil || e.failure != nil {
		return err
	}
	for size > 0 {
		chunk := make([]byte, min(size, chunkSize))
		if _, err := io.ReadFull(content, chunk); err != nil {
			return err
		}
		if err := e.send(e.ctx, chunk); err != nil {
			return e.exitReason(err)
		}
		size -= int64(len(chunk))
	}
	_, err := e.expect("received")
	return err
}

// temp returns a new name beside path.
func (e *editor) temp(path string) string {
	e.sweep(folderOf(path))
	return tempPath(path, e.tempPrefix, e.self.Process)
}

// withTempDirs appends to a step's words a new name, and the folders in which a temporary folder of that name may be made.
func (e *editor) withTempDirs(words ...string) []string {
	return slices.Concat(words, []string{tempPath("", e.tempPrefix, e.self.Process)}, e.tempDirs.candidates(&e.self))
}

// sweep removes what killed runs left in a folder, the first time that this shell works there.
func (e *editor) sweep(folder string) {
	if !e.swept[folder] {
		e.swept[folder] = true
		e.pending.WriteString(call("gp_sweep", folder+e.tempPrefix))
	}
}

// change adds the steps of the next change, or of several that can share them.
func (e *editor) change() error {
	if done, err := e.inBulk(); done || err != nil {
		return err
	}
	switch c := e.changes[e.index].(type) {
	case Write:
		return e.write(c)
	case Mkdir:
		return e.mkdir(c)
	case Link:
		option, target, path := "-s", c.Target, e.abs(c.Path)
		if c.Hard {
			option, target = "-f", e.abs(c.Target)
		}
		e.step("gp_link", option, target, path, e.temp(path))
	case Remove:
		if c.Path != "" {
			e.step("gp_remove", withoutEndSlash(e.abs(c.Path)))
		}
	case Rename:
		e.step("gp_rename", e.abs(c.From), e.abs(c.To))
	case SetAttrs:
		function := "gp_own_link"
		if c.Follow {
			function = "gp_own"
		}
		e.step(function, ownerOf(c.Attrs), modeOf(c.Attrs), e.abs(c.Path))
	case SetTimes:
		if e.cloned[e.abs(c.Path)] {
			break
		}
		if c.Now {
			e.step("gp_touch", e.abs(c.Path))
			break
		}
		e.touch(c.Path, "-a", c.Accessed)
		e.touch(c.Path, "-m", c.Modified)
	}
	e.index++
	return nil
}

func (e *editor) touch(path, option string, t time.Time) {
	if !t.IsZero() {
		e.step(append([]string{"gp_touch", e.abs(path), option}, touchTimes(t)...)...)
	}
}

// touchTimes writes a time for touch's -d, and in whole seconds for its -t.
func touchTimes(t time.Time) []string {
	return []string{t.UTC().Format(time.RFC3339Nano), t.UTC().Format("200601021504.05")}
}

// withoutEndSlash keeps tools from following a link at the end of a path.
func withoutEndSlash(path string) string {
	if trimmed := strings.TrimRight(path, "/"); trimmed != "" {
		return trimmed
	}
	return path
}

func ownerOf(attrs Attrs) string {
	return strings.TrimSuffix(attrs.Owner+":"+attrs.Group, ":")
}

// modeOf gives five digits, with which GNU's chmod also clears a folder's set-ID bits.
func modeOf(attrs Attrs) string {
	if attrs.Mode == nil {
		return ""
	}
	return fmt.Sprintf("%05o", *attrs.Mode)
}
