package report

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"goplay/internal/diag"
	"goplay/internal/output/censor"
	"goplay/internal/output/event"
	"goplay/internal/project/config"
	"goplay/internal/value"
)

var stars = regexp.MustCompile(`\*{9,}`)

// render returns both streams, with the banners' stars shortened.
func render(t *testing.T, configure func(*Options), events ...event.Event) (stdout, stderr string) {
	t.Helper()
	var out, errOut strings.Builder
	options := Options{Stdout: &out, Stderr: &errOut, Display: config.Default().Display}
	if configure != nil {
		configure(&options)
	}
	text := NewText(options)
	for _, e := range events {
		text.Emit(censor.Explanations(nil, e))
	}
	if err := text.Close(); err != nil {
		t.Fatal(err)
	}
	return stars.ReplaceAllString(out.String(), "***"), errOut.String()
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestBannerFillsTheTerminal(t *testing.T) {
	for _, c := range []struct {
		name           string
		columns, stars int
	}{{"é漢字", 0, 67}, {"x", 120, 111}, {strings.Repeat("x", 90), 0, 3}} {
		var out strings.Builder
		text := NewText(Options{Stdout: &out, Columns: c.columns})
		text.Emit(event.PlayStart{Play: &event.Play{Name: c.name}})
		text.Flush()
		same(t, out.String(), "\nPLAY ["+c.name+"] "+strings.Repeat("*", c.stars)+"\n")
	}
}

type chanWriter chan string

func (w chanWriter) Write(p []byte) (int, error) {
	w <- string(p)
	return len(p), nil
}

func TestOutputAppearsWhileATaskRuns(t *testing.T) {
	written := make(chanWriter, 1)
	text := NewText(Options{Stdout: written})
	for _, line := range []string{"first", "second"} {
		text.Emit(event.Message{Text: line})
		same(t, <-written, line+"\n")
	}
}

func TestInterleavedTasksRepeatTheirBanners(t *testing.T) {
	result := func(name, host string) event.Event { return event.Result{Task: &event.Task{Name: name}, Host: host} }
	stdout, _ := render(t, nil, event.PlayStart{Play: &event.Play{Name: "p"}}, event.TaskStart{Task: &event.Task{Name: "b"}},
		result("a", "h1"), result("a", "h2"), result("b", "h1"), result("a", "h3"))
	same(t, stdout, "\nPLAY [p] ***\n\nTASK [a] ***\nok: [h1]\nok: [h2]\n\nTASK [b] ***\nok: [h1]\n\nTASK [a] ***\nok: [h3]\n")
}

// The recorded cases cannot hold these lines, since Ansible prints its errors among them.
func TestFailureLines(t *testing.T) {
	task := &event.Task{Name: "t", Pos: diag.Pos{File: "/site.yml", Line: 3, Col: 5}}
	fields := value.NewMap("msg", "no", "failed", true, "changed", false, "attempts", 1)
	failed := event.Result{Task: task, Host: "h", Status: event.Failed, Fields: fields}
	with := func(change func(*event.Result)) event.Result {
		r := failed
		change(&r)
		return r
	}
	stdout, _ := render(t, func(o *Options) { o.Display.TaskPathOnFailure = true },
		event.TaskStart{Task: task}, event.Retry{Result: failed, Left: 1},
		with(func(r *event.Result) { r.Delegate, r.DelegateAddress, r.NoLog = "d", "10.0.0.1", true }),
		with(func(r *event.Result) { r.Item = &event.Item{Label: []any{"a"}} }),
		with(func(r *event.Result) { r.Looped, r.Ignored, r.Fields = true, true, value.NewMap("results", []any{}) }),
		with(func(r *event.Result) { r.Status = event.Unreachable }))
	const result = `{"attempts": 1, "changed": false, "msg": "no"}`
	same(t, stdout, `
TASK [t] ***
FAILED - RETRYING: [h]: t (1 retries left).
task path: /site.yml:3
fatal: [h -> d(10.0.0.1)]: FAILED! => {"attempts": 1, "censored": "`+event.Censored+`", "changed": false}
failed: [h] (item=['a']) => `+result+`
...ignoring
fatal: [h]: UNREACHABLE! => `+result+"\n")

	_, stderr := render(t, func(o *Options) { o.Display.FailedToStderr = true }, failed)
	same(t, stderr, "fatal: [h]: FAILED! => "+result+"\n")
}

func TestErrorIsShownOnceWithItsSource(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("app.j2", []byte("\ufeff# app\r\nport = {{ db.prot }}\r\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	path, _ := filepath.Abs("app.j2")
	err := &diag.Error{
		Pos: diag.Pos{File: path, Line: 2, Col: 14}, Msg: `db has no key "prot"`, Hint: `did you mean "port"?`,
		Notes: []diag.Note{{Pos: diag.Pos{File: "web.yml", Line: 2}, Text: "db is set here"}},
	}
	task := &event.Task{Name: "t"}
	_, stderr := render(t, nil,
		event.Result{Task: task, Host: "web1", Status: event.Failed, Err: err},
		event.Result{Task: task, Host: "web2", Status: event.Failed, Err: err, Item: &event.Item{}},
		event.Result{Task: task, Host: "web2", Status: event.Failed, Err: err, Item: &event.Item{}},
		event.Result{Task: task, Host: "web3", Status: event.Failed, Err: err, Item: &event.Item{}},
		event.Result{Task: task, Host: "web2", Status: event.Failed, Looped: true},
		event.Result{Task: task, Host: "web3", Status: event.Failed, Looped: true, Ignored: true},
		event.Result{Task: task, Host: "web4", Status: event.Failed, Err: err, Ignored: true})
	same(t, stderr, `error: db has no key "prot" (on web1, web2)
  app.j2:2:14
  2 | port = {{ db.prot }}
    |              ^^^^
  note: db is set here (web.yml:2)
  hint: did you mean "port"?
ignored: db has no key "prot" (on web3, web4)
  app.j2:2:14
  2 | port = {{ db.prot }}
    |              ^^^^
  note: db is set here (web.yml:2)
  hint: did you mean "port"?
`)
}

func TestWarningsAppearOnceUnlessMuted(t *testing.T) {
	warning := func(name string) event.Event {
		return event.Warning{Warning: diag.Warning{Name: name, Msg: "about " + name, Hint: "fix it"}}
	}
	_, stderr := render(t, func(o *Options) { o.Display.Muted, o.Display.Deprecations = []string{"b-c"}, false },
		warning("a"), warning("b_c"), warning("a"), warning(deprecation))
	same(t, stderr, "warning: about a [a]\n  hint: fix it\n")
}

// everywhere puts text into every part of a result, with every status.
func everywhere(t *testing.T, text string, adjust func(*event.Result)) (events []event.Event) {
	source := filepath.Join(t.TempDir(), "site.yml")
	if err := os.WriteFile(source, []byte("password: "+text), 0o644); err != nil {
		t.Fatal(err)
	}
	fields := value.NewMap("msg", "a "+text, "nested", []any{value.NewMap("k", text)}, "lines", "a\n"+text)
	for status := event.OK; status <= event.Unreachable; status++ {
		for _, shown := range []*value.Map{nil, fields} {
			r := event.Result{
				Task: &event.Task{Pos: diag.Pos{File: source, Line: 1}}, Host: "h", Status: status, Fields: fields, Shown: shown,
				Diffs: []event.Diff{{Before: text, After: fields, Prepared: text}},
				Err:   &diag.Error{Msg: text, Hint: text, Notes: []diag.Note{{Text: text}}},
			}
			adjust(&r)
			events = append(events, r, event.Retry{Result: r}, event.Included{Item: r.Item, NoLog: r.NoLog})
		}
	}
	return events
}

func TestWhatMustNeverBePrinted(t *testing.T) {
	const secret, steering = "hunter2", "x\x1b[2A\r\b\u009b\x9bx"
	for name, c := range map[string]struct {
		text      string
		adjust    func(*event.Result)
		forbidden []string
	}{
		"no_log":        {secret, func(r *event.Result) { r.NoLog = true }, []string{secret}},
		"no_log item":   {secret, func(r *event.Result) { r.NoLog, r.Item = true, &event.Item{Label: secret} }, []string{secret}},
		"controls":      {steering, func(*event.Result) {}, []string{"\x1b", "\r", "\b", "\x9b"}},
		"item controls": {steering, func(r *event.Result) { r.Item = &event.Item{Label: steering} }, []string{"\x1b", "\r", "\b", "\x9b"}},
	} {
		for _, format := range []string{"json", "yaml"} {
			for _, verbosity := range []int{0, 1, 3} {
				log := filepath.Join(t.TempDir(), "log")
				stdout, stderr := render(t, func(o *Options) {
					o.Verbosity, o.Display.ResultFormat, o.Display.LogPath = verbosity, format, log
				}, everywhere(t, c.text, c.adjust)...)
				logged, _ := os.ReadFile(log)
				if !strings.Contains(string(logged), "n=ansible INFO| changed: [h]") {
					t.Errorf("%s: the log lacks a result:\n%s", name, logged)
				}
				for _, text := range c.forbidden {
					if all := stdout + stderr + string(logged); strings.Contains(all, text) {
						t.Errorf("%s, %s, verbosity %d: %q appears in\n%s", name, format, verbosity, text, all)
					}
				}
			}
		}
	}
}

func TestNumberedColours(t *testing.T) {
	for name, want := range map[string]color{"color200": "38;5;200", "rgb505": "38;5;201", "gray3": "38;5;235", "dark gray": "1;30"} {
		if got := named(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func BenchmarkResults(b *testing.B) {
	for _, verbosity := range []int{0, 1} {
		b.Run(fmt.Sprint("verbosity ", verbosity), func(b *testing.B) {
			text := NewText(Options{Stdout: io.Discard, Display: config.Default().Display, Verbosity: verbosity})
			result := event.Result{Task: &event.Task{}, Host: "web1", Fields: value.NewMap("changed", false, "rc", 0, "stdout", "text")}
			for b.Loop() {
				text.Emit(result)
			}
		})
	}
}
