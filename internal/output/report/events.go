package report

import (
	"cmp"
	"io"
	"math"
	"strings"
	"time"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/internal/value"
)

// schemaVersion rises when a field of docs/events.md is removed or changes its meaning.
const schemaVersion = 1

// Recorder records a run in a format for programs to read. The caller must not call it concurrently.
type Recorder interface {
	event.Sink
	// Close writes what is outstanding, and returns the first error in writing.
	Close() error
}

// Events writes one JSON object a line, as each event happens.
type Events struct {
	out    io.Writer
	err    error
	ids    map[*event.Task]int
	warned map[diag.Warning]bool
}

// NewEvents returns the recorder of --events.
func NewEvents(out io.Writer) *Events {
	return &Events{out: out, ids: map[*event.Task]int{}, warned: map[diag.Warning]bool{}}
}

// Close implements Recorder.
func (w *Events) Close() error { return w.err }

// Emit implements event.Sink.
func (w *Events) Emit(e event.Event) {
	switch e := e.(type) {
	case event.PlaybookStart:
		w.write("playbook_start", "path", e.Path)
	case event.PlayStart:
		w.write("play_start", "name", e.Play.Public(), "place", placeObject(e.Play.Pos), "batch", e.Play.Batch, "check", e.Play.Check)
	case event.NoHostsMatched:
		w.write("no_hosts_matched")
	case event.NoHostsLeft:
		w.write("no_hosts_left")
	case event.TaskStart:
		w.ids[e.Task] = len(w.ids) + 1
		w.write("task_start", "task", w.task(e.Task))
	case event.HostStart:
		w.write("host_start", "task", w.task(e.Task), "host", e.Host)
	case event.Output:
		w.write("output", "task", w.task(e.Task), "host", e.Host, "stderr", e.Stderr, "line", e.Line, "secret", e.Secret)
	case event.Retry:
		w.write("retry", "task", w.task(e.Result.Task), "host", e.Result.Host, "retries_left", e.Left)
	case event.Result:
		w.result(&e)
	case event.Included:
		w.write("included", "name", e.Name, "hosts", value.List(e.Hosts))
	case event.Notified:
		w.write("notified", "handler", e.Handler, "host", e.Host)
	case event.Remark:
		w.write("remark", "message", e.Text, "place", placeObject(e.Pos))
	case event.Variable:
		w.variable(&e)
	case event.Preflight:
		w.preflight(&e)
	case event.Warning:
		if !w.warned[e.Warning] {
			w.warned[e.Warning] = true
			w.write("warning", "name", e.Name, "message", e.Msg, "hint", e.Hint, "place", placeObject(e.Pos))
		}
	case event.Error:
		w.write("error", "error", errorObject(e.Err))
	case event.Interrupted:
		w.write("interrupted", "task", w.task(e.Task), "hosts", value.List(e.Hosts))
	case event.LeftBehind:
		w.write("left_behind", "hosts", value.List(e.Hosts), "play", e.Play, "place", placeObject(e.Pos), "began", e.Began, "reason", e.Why)
	case event.Owed:
		for _, debt := range e.Debts {
			w.write("owed", "host", debt.Host, "handler", debt.Handler, "at_end", e.AtEnd, "kept", value.OrNull(debt.Kept))
		}
	case event.Recap:
		w.recap(&e)
	case event.Exit:
		w.write("exit", "code", e.Code)
	}
}

func (w *Events) write(name string, fields ...any) {
	line := value.NewMap("version", schemaVersion, "event", name, "time", timestamp(time.Now()))
	line.Update(value.NewMap(fields...))
	_, err := io.WriteString(w.out, strictJSON(line, value.JSONOptions{Comma: ",", Colon: ":"})+"\n")
	w.err = cmp.Or(w.err, err)
}

func (w *Events) task(task *event.Task) *value.Map {
	return value.NewMap("id", w.ids[task], "name", task.Public(), "module", task.Module, "role", task.Role,
		"handler", task.Handler, "check", task.Check, "place", placeObject(task.Pos))
}

func (w *Events) result(r *event.Result) {
	name, lines := "result", []any{}
	for _, one := range reasonsOf(r) {
		lines = append(lines, one.sentence())
	}
	var fields, item, delegate, condition, problem any
	if r.Item != nil {
		name = "item_result"
	}
	if !r.IsSecret() {
		if fields = storedFields(r, 0); r.Item != nil {
			item = r.Item.Label
		}
		if r.Delegate != "" {
			delegate = r.Delegate
		}
	}
	if c := r.Condition; c != nil {
		condition = value.NewMap("text", r.Condition.Text, "inherited", c.Inherited, "place", placeObject(c.Pos))
	}
	if r.Err != nil && r.Status >= event.Failed {
		described := errorObject(r.Err)
		described.Set("output", value.OrNull(strings.Join(lastLines(r.Output.Text), "\n")))
		problem = described
	}
	w.write(name, append([]any{
		"task", w.task(r.Task), "host", r.Host, "delegate", delegate, "status", statusWords[r.Status], "ignored", r.Ignored,
		"seconds", seconds(r), "reasons", lines, "condition", condition, "error", problem, "secret", r.IsSecret(), "item", item, "fields", fields,
	}, forecastFields(r.Forecast)...)...)
}

// forecastFields returns the fields that a result has in a plan.
func forecastFields(forecast *event.Forecast) []any {
	if forecast == nil {
		return nil
	}
	var decider any
	if by := forecast.DependsOn; by != nil {
		decider = value.NewMap("name", by.Task, "place", placeObject(by.Pos))
	}
	changes := []any{}
	for _, one := range forecast.Changes {
		changes = append(changes, value.NewMap("sign", string(one.Sign), "kind", one.Kind, "name", one.Name, "details", one.Details))
	}
	return []any{"certain", decider == nil, "depends_on", decider, "ran", forecast.Ran, "changes", changes}
}

func (w reasonLine) sentence() string {
	if w.heading == "" {
		return w.text
	}
	return w.heading + ": " + w.text
}

func (w *Events) variable(e *event.Variable) {
	unless := func(secret bool, v any) any {
		if secret {
			return nil
		}
		return v
	}
	definitions := []any{}
	for _, d := range e.Definitions {
		definitions = append(definitions,
			value.NewMap("layer", d.Layer, "place", placeObject(d.Pos), "secret", d.Secret, "written", unless(d.Secret, d.Written),
				"lacks_key", d.Lacks))
	}
	w.write("variable", "task", w.task(e.Task), "host", e.Host, "name", e.Name, "secret", e.Secret,
		"value", unless(e.Secret, e.Value), "problem", unless(e.Secret || e.Problem == "", e.Problem), "definitions", definitions)
}

func (w *Events) preflight(e *event.Preflight) {
	for _, f := range e.Findings {
		w.write("finding", "kind", f.Kind, "name", f.Name, "message", f.Problem, "hint", f.Hint,
			"runs", f.Support != event.Missing, "certain", f.Certain, "accepted", f.Accepted, "place", placeObject(f.Pos))
	}
	for _, note := range e.Unread {
		w.write("remark", "message", "not checked: "+note.Text, "place", placeObject(note.Pos))
	}
}

func (w *Events) recap(e *event.Recap) {
	hosts := value.NewMap()
	for _, n := range e.Hosts {
		hosts.Set(n.Host, value.NewMap("ok", n.OK, "changed", n.Changed, "unreachable", n.Unreachable, "failed", n.Failed,
			"skipped", n.Skipped, "rescued", n.Rescued, "ignored", n.Ignored))
	}
	w.write("recap", "hosts", hosts)
}

func placeObject(pos diag.Pos) any {
	if pos.IsZero() {
		return nil
	}
	return value.NewMap("file", place(diag.Pos{File: pos.File}), "line", pos.Line)
}

func errorObject(err *diag.Error) *value.Map {
	notes := []any{}
	for _, note := range err.Notes {
		notes = append(notes, value.NewMap("message", note.Text, "place", placeObject(note.Pos)))
	}
	return value.NewMap("message", err.Msg, "hint", err.Hint, "place", placeObject(err.Pos), "notes", notes)
}

func timestamp(moment time.Time) string { return moment.UTC().Format("2006-01-02T15:04:05.000000Z") }

func seconds(r *event.Result) float64 { return r.End.Sub(r.Start).Round(time.Microsecond).Seconds() }

// strictJSON returns JSON that every parser accepts, and that holds no control characters for a terminal to act on.
func strictJSON(v any, options value.JSONOptions) string {
	return printable(value.JSON(finite(v), options))
}

// finite turns NaN and the infinities, which JSON cannot represent, into text.
func finite(v any) any {
	if items, isList := value.Items(v); isList {
		list := make([]any, len(items))
		for i, item := range items {
			list[i] = finite(item)
		}
		return list
	}
	switch v := v.(type) {
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return value.Str(v)
		}
	case *value.Map:
		dict := value.NewMap()
		for key, item := range v.All() {
			dict.Set(key, finite(item))
		}
		return dict
	}
	return v
}
