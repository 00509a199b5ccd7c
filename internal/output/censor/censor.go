// Package censor takes secrets out of events, before any output sees them. The rest of goplay only marks what is secret.
package censor

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"goplay/internal/diag"
	"goplay/internal/lazy"
	"goplay/internal/output/credential"
	"goplay/internal/output/event"
	"goplay/internal/value"
)

// Explanations censors what goplay adds to Ansible's output: reasons, conditions, errors, warnings, variables and live
// lines. Every output gets events in this form. The fields and names that Ansible's own lines print are left as they are.
func Explanations(known *credential.Set, e event.Event) event.Event {
	switch e := maskExplanations(known, e).(type) {
	case event.Result:
		if hideExplanations(&e); e.Forecast != nil {
			hideForecast(known, &e)
		}
		return e
	case event.Variable:
		if e.Secret {
			e.Value, e.Problem = credential.Mask, ""
		}
		e.Definitions = slices.Clone(e.Definitions)
		for i, d := range e.Definitions {
			if d.Secret && d.Written != nil {
				e.Definitions[i].Written = credential.Mask
			}
		}
		return e
	case event.Warning:
		if e.Secret {
			e.Msg, e.Hint = "the text of this warning is hidden, since the task has no_log or read a secret", ""
		}
		return e
	default:
		return e
	}
}

// Results censors the rest of an event that Explanations returned, for the outputs that Ansible does not have.
func Results(known *credential.Set, e event.Event) event.Event {
	switch e := e.(type) {
	case event.Result:
		hideResult(known, &e)
		return e
	case event.Retry:
		hideResult(known, &e.Result)
		return e
	case event.Included:
		e.Item = nil
		return e
	}
	return e
}

// Fields returns a result's fields without the credentials in them.
func Fields(known *credential.Set, fields *value.Map) *value.Map {
	// A result may repeat in its text what it holds under a name, as uri's content repeats its json.
	known.Note(nil, fields)
	return known.Dict(fields)
}

func hideResult(known *credential.Set, r *event.Result) {
	if r.Diffs = nil; r.IsSecret() {
		r.Fields, r.Shown, r.Delegate, r.DelegateAddress = nil, nil, "", ""
	} else {
		r.Fields, r.Shown = Fields(known, r.Fields), known.Dict(r.Shown)
	}
	if r.Item != nil {
		r.Item = &event.Item{Label: r.PublicLabel}
	}
}

func hideExplanations(r *event.Result) {
	switch {
	case len(r.Reasons) == 0:
	case r.NoLog:
		r.Reasons = []string{"no_log hides the reason"}
	case r.SecretArguments && r.PlainReasons != nil:
		r.Reasons = r.PlainReasons
	case r.SecretArguments:
		r.Reasons = []string{"the reason is hidden, since the task's arguments hold a secret"}
	}
	// The values in the condition of a no_log task may be its data.
	if r.Condition != nil && r.NoLog {
		r.Condition = &event.Condition{Text: "no_log hides its values", Pos: r.Condition.Pos, Inherited: r.Condition.Inherited}
	}
	if r.IsSecret() {
		r.PublicLabel, r.Output = nil, diag.Output{}
	}
	if r.Err != nil {
		r.Err, r.HideSource = publicError(r)
	}
}

// namesOnly matches the errors in which the template engine repeats nothing but what a template spells out.
var namesOnly = lazy.Regexp(`^('\w+' is undefined|object of type '\w+' has no attribute '\w+')$`)

// publicError returns a result's error as it may be shown, and whether the line that it points at may hold a secret.
func publicError(r *event.Result) (public *diag.Error, hideSource bool) {
	err := *r.Err
	err.Pos = cmp.Or(err.Pos, r.Task.Pos)
	// A task's first line says nothing about why it failed, and may hold a password among its key=value arguments.
	hideSource = err.Pos == r.Task.Pos || r.IsSecret() && slices.ContainsFunc(err.Notes, leadsIntoCredential)
	switch {
	case r.NoLog:
		return &diag.Error{Kind: err.Kind, Pos: err.Pos, Msg: kindOfFailure(r), Hint: "no_log hides the details; remove it to see them"}, true
	case !r.IsSecret() || err.Kind == diag.Undefined && namesOnly().MatchString(err.Msg):
		return &err, hideSource
	}
	public = &diag.Error{Kind: err.Kind, Pos: err.Pos, Msg: kindOfFailure(r), Hint: "the task read a secret, so only its own result line has the details"}
	if r.PlainError != "" && (public.Msg == anyFailure || failureKinds[err.Kind] != "") {
		if public.Msg = r.PlainError; public.Msg == err.Msg {
			public.Hint = ""
		}
		// Any other hint may quote what a program printed.
		if public.Msg == err.Msg && (err.Kind == diag.Unsupported || strings.HasPrefix(err.Hint, "did you mean")) {
			public.Hint = err.Hint
		}
	}
	if errno, ok := errors.AsType[syscall.Errno](r.Err); ok && public.Msg == anyFailure {
		public.Msg += ": " + errno.Error()
	}
	// A note with a place is about the playbook. One without may quote a host.
	public.Notes = slices.DeleteFunc(slices.Clone(err.Notes), func(note diag.Note) bool { return note.Pos.IsZero() })
	return public, hideSource
}

// leadsIntoCredential reports whether a note says that the error is inside the value of a credential.
func leadsIntoCredential(note diag.Note) bool {
	name, isUse := strings.CutSuffix(note.Text, "' is used here")
	return isUse && credential.Named(name)
}

const anyFailure = "the task failed"

var failureKinds = map[diag.Kind]string{
	diag.Undefined:   "the task uses a variable that is not defined",
	diag.Unreachable: "the host is unreachable",
	diag.Unsupported: "the task uses something that goplay does not support",
	diag.Bug:         "this is a bug in goplay",
	diag.Unplanned:   "the task would make a change that the plan does not have",
	diag.Syntax:      "the task has a syntax error",
}

func kindOfFailure(r *event.Result) string {
	code, _ := r.Fields.Value("rc").(int)
	switch kind := failureKinds[r.Err.Kind]; {
	case kind != "":
		return kind
	case r.Fields.Has("timedout"):
		return "the task timed out"
	case r.Fields.Value("failed_when_result") == true:
		return "the task's failed_when condition holds"
	case r.Fields.Has("attempts"):
		return "the task ran out of retries"
	case r.Fields.Has("assertion"):
		return "an assertion is false"
	case errors.Is(r.Err, fs.ErrNotExist):
		return "a file or program was not found"
	case errors.Is(r.Err, fs.ErrPermission):
		return "permission was denied"
	case strings.HasPrefix(r.Err.Msg, "failed to validate"):
		return "the validate command refused the new file"
	case code != 0 && (code < 256 || r.Fields.Has("stdout")): // lineinfile and its kin give 256 and 257, and run nothing
		return "the command's exit code was not 0"
	case r.Fields.Has("status") && r.Fields.Has("url"):
		return "the HTTP request did not get the wanted answer"
	}
	return anyFailure
}
