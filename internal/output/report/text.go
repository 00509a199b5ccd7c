// Package report turns a run's events into output. The events have already passed through the censor, but Ansible's
// own lines are censored here, in the way that Ansible does it.
package report

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/internal/project/config"
	"goplay/internal/value"
)

// Options configures a Text.
type Options struct {
	Stdout, Stderr io.Writer
	Display        config.Display
	Style          Style
	Verbosity      int
	// Check says that the whole run is in check mode.
	Check bool
	// Color turns colours on.
	Color bool
	// Columns is the terminal's width, or 0.
	Columns int
	// Explain prints the reasons for results, and Timings the slowest tasks.
	Explain, Timings bool
	// Focus limits what Explain prints.
	Focus Focus
	// Status shows a status line. Stdout must be a terminal.
	Status bool
	// SayOnStderr makes Say write to standard error. It is set when standard output holds a JSON document.
	SayOnStderr bool
	// Summary ends a run that has failed with what went wrong and what is left to do.
	Summary bool
	// AnsibleErrors starts each error with the two lines in which ansible-lint looks for its text and place.
	AnsibleErrors bool
}

// Text prints a run as ansible-playbook does. It is safe for concurrent use.
type Text struct {
	mu      sync.Mutex
	options Options
	display *config.Display
	colors  palette
	out     *output

	lockstep bool
	// bannered is the task whose banner was printed last.
	bannered *event.Task
	warned   map[diag.Warning]bool
	failures failures
	summary  summary
	sources  sourceCache

	explanations []*explanation
	variables    []event.Variable
	// focused holds the patterns of Focus.Tasks that have matched a task.
	focused map[string]bool
	// remarked is the number of the line that the last remark was printed on.
	remarked int
	// progress and timings are nil unless they are shown.
	progress *progress
	timings  *timings
}

// NewText returns a reporter, which must be closed.
func NewText(options Options) *Text {
	t := &Text{options: options, lockstep: true, warned: map[diag.Warning]bool{}, sources: sourceCache{}}
	t.display = &t.options.Display
	if options.Color {
		t.colors = newPalette(options.Display.Colors)
	}
	t.out = newOutput(options.Stdout, options.Stderr, t.flush)
	if options.Timings {
		t.timings = newTimings(time.Now())
	}
	if path := options.Display.LogPath; path != "" {
		if err := t.out.openLog(path); err != nil {
			t.warn(diag.Warning{Name: "log_path", Msg: "nothing will be logged: " + err.Error(), Hint: "log_path must name a file that you can write"})
		}
	}
	if options.Status {
		t.startStatus()
	}
	return t
}

// Emit prints one event. Output may be held back for a few milliseconds.
func (t *Text) Emit(e event.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.observe(e)
	if t.isBrief() && isNarration(e) {
		return
	}
	switch e := e.(type) {
	case event.Result:
		t.result(&e)
	case event.TaskEnd:
		t.printReasons(e.Task)
		t.printFailures()
	case event.Output:
		t.live(&e)
	case event.Variable:
		t.variables = append(t.variables, e)
	case event.Countdown, event.Interrupted, event.LeftBehind:
	case event.Owed:
		if !e.AtEnd {
			t.printOwed(t.owedText(&e))
		}
	case event.HostStart:
		if t.display.HostStart {
			t.out.line(t.colors.ok, fmt.Sprintf(" [started %s: %s on %s]", taskKind(e.Task), e.Task.Name, e.Host))
		}
	case event.TaskStart:
		t.taskStart(e.Task)
	case event.Retry:
		t.retry(&e)
	case event.Included:
		t.included(&e)
	case event.Notified:
		t.verbose(2, fmt.Sprintf("NOTIFIED HANDLER %s for %s", e.Handler, e.Host))
	case event.Message:
		t.verbose(e.Verbosity, e.Text)
	case event.Warning:
		t.warn(e.Warning)
	default:
		t.printReasons(nil)
		t.printFailures()
		t.milestone(e)
	}
}

// observe passes an event to the displays that need to see every event.
func (t *Text) observe(e event.Event) {
	if t.variables != nil {
		if _, more := e.(event.Variable); !more {
			t.printVariables()
		}
	}
	t.summary.note(e)
	if t.progress != nil {
		t.progress.note(e, time.Now())
	}
	if t.timings != nil {
		t.timings.note(e, time.Now())
	}
}

// milestone prints the events that come between tasks.
func (t *Text) milestone(e event.Event) {
	switch e := e.(type) {
	case event.PlaybookStart:
		if t.options.Verbosity >= 2 {
			t.banner("PLAYBOOK: " + filepath.Base(e.Path))
		}
		t.dryRunBanner()
		t.verbose(2, fmt.Sprintf("%d plays in %s", e.Plays, e.Path))
	case event.PlayStart:
		t.lockstep, t.bannered = e.Play.Lockstep, nil
		title := "PLAY"
		if name := strings.TrimSpace(e.Play.Name); name != "" {
			title += " [" + name + "]"
		}
		t.banner(title + t.checkMarker(e.Play.Check))
	case event.NoHostsMatched:
		t.out.line(t.colors.skip, "skipping: no hosts matched")
	case event.NoHostsLeft:
		t.banner("NO MORE HOSTS LEFT")
	case event.Error:
		t.printError(failure{err: e.Err})
	case event.Recap:
		t.recap(&e)
	case event.Remark:
		t.remark(&e)
	case event.Preflight:
		t.preflight(&e)
	case event.Exit:
		t.printTimings(time.Now())
		t.timings = nil
		t.printSummary(e.Code)
	}
}

// Say prints a line on standard output at once.
func (t *Text) Say(text string) {
	// Of Ansible's callbacks, the brief ones do not report on the polling of a job.
	if t.isBrief() && strings.HasPrefix(text, "ASYNC ") {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hideStatus()
	if t.options.SayOnStderr {
		t.out.errorLine("INFO", "", text)
		return
	}
	t.out.line("", text)
	t.out.flush()
}

// Flush writes all buffered output, and frees the terminal for a prompt.
func (t *Text) Flush() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hideStatus()
	t.out.flush()
}

func (t *Text) flush() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.out.flush()
}

// Close prints what is outstanding, and returns the first error in writing standard output.
func (t *Text) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hideStatus()
	t.printReasons(nil)
	t.printFailures()
	t.warnOfUnmatchedFocus()
	t.progress = nil
	return t.out.close()
}

func (t *Text) taskStart(task *event.Task) {
	if t.lockstep {
		t.printReasons(nil)
	}
	t.printFailures()
	// Otherwise the banner is printed only when the first result is shown.
	if t.lockstep && t.display.SkippedHosts && t.display.OKHosts {
		t.taskBanner(task)
	}
}

func (t *Text) taskBanner(task *event.Task) {
	if last := t.bannered; last == task || last != nil && !t.lockstep && last.Pos == task.Pos && last.Name == task.Name {
		return
	}
	t.bannered = task
	prefix := "TASK"
	if task.Handler {
		prefix = "RUNNING HANDLER"
	}
	t.banner(prefix + " [" + strings.TrimSpace(task.Name) + "]" + t.checkMarker(task.Check))
	if t.options.Verbosity >= 2 && !t.isBrief() {
		t.taskPath(t.colors.debug, task)
	}
}

func (t *Text) taskPath(c color, task *event.Task) {
	if !task.Pos.IsZero() {
		t.out.line(c, fmt.Sprintf("task path: %s:%d", task.Pos.File, task.Pos.Line))
	}
}

func taskKind(task *event.Task) string {
	if task.Handler {
		return "HANDLER"
	}
	return "TASK"
}

func (t *Text) checkMarker(check bool) string {
	if check && t.display.CheckMarkers {
		return " [CHECK MODE]"
	}
	return ""
}

func (t *Text) dryRunBanner() {
	if t.options.Check && t.display.CheckMarkers {
		t.banner("DRY RUN")
	}
}

func (t *Text) banner(title string) {
	if t.isBrief() {
		return
	}
	const narrowest, fewestStars = 79, 3
	stars := max(max(t.options.Columns-1, narrowest)-displayWidth(title), fewestStars)
	t.out.line("", "\n"+title+" "+strings.Repeat("*", stars))
}

func (t *Text) verbose(level int, text string) {
	switch {
	case level == 0:
		t.out.line("", text)
	case t.options.Verbosity < level:
	case t.display.VerboseToStderr:
		t.out.errorLine("INFO", t.colors.verbose, text)
	default:
		t.out.line(t.colors.verbose, text)
	}
}

func (t *Text) included(e *event.Included) {
	line := "included: " + e.Name + " for " + strings.Join(e.Hosts, ", ")
	// Ansible leaves out a label that is false, such as 0.
	if e.Item != nil && (e.NoLog || value.Truth(e.Item.Label)) {
		line += " => " + itemLabel(e.Item, e.NoLog)
	}
	t.out.line(t.colors.included, line)
}
