package censor

import (
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/output/credential"
	"goplay/internal/output/event"
)

// maskExplanations masks the credentials in those parts of an event that Ansible's own lines do not show.
func maskExplanations(known *credential.Set, e event.Event) event.Event {
	switch e := e.(type) {
	case event.Result:
		e.Err, e.Notes, e.Reasons = maskError(known, e.Err), maskNotes(known, e.Notes), slices.Clone(e.Reasons)
		for i, reason := range e.Reasons {
			e.Reasons[i] = known.Text(reason)
		}
		e.Output.Text = known.Text(e.Output.Text)
		e.PlainError, e.PlainReasons = known.Text(e.PlainError), slices.Clone(e.PlainReasons)
		for i, reason := range e.PlainReasons {
			e.PlainReasons[i] = known.Text(reason)
		}
		if e.Item != nil {
			e.PublicLabel = known.Value(nil, e.Item.Label)
		}
		if e.Condition != nil {
			condition := *e.Condition
			condition.Text = known.Text(condition.Text)
			e.Condition = &condition
		}
		return e
	case event.Variable:
		e.Secret = e.Secret || credential.Holds(e.Name, e.Value)
		e.Value, e.Problem, e.Definitions = known.Value(nil, e.Value), known.Text(e.Problem), slices.Clone(e.Definitions)
		for i := range e.Definitions {
			d := &e.Definitions[i]
			// A lone expression says where the value comes from, not what it is.
			text, _ := d.Written.(string)
			computed := strings.HasPrefix(text, "{{") && strings.HasSuffix(text, "}}")
			d.Secret, d.Written = d.Secret || !computed && credential.Holds(e.Name, d.Written), known.Value(nil, d.Written)
		}
		return e
	case event.Output:
		e.Line = known.Text(e.Line)
		return e
	case event.Warning:
		e.Msg, e.Hint = known.Text(e.Msg), known.Text(e.Hint)
		return e
	case event.Error:
		return event.Error{Err: maskError(known, e.Err)}
	}
	return e
}

func maskError(known *credential.Set, err *diag.Error) *diag.Error {
	if err == nil {
		return nil
	}
	masked := *err
	masked.Msg, masked.Hint, masked.Notes = known.Text(err.Msg), known.Text(err.Hint), maskNotes(known, err.Notes)
	return &masked
}

func maskNotes(known *credential.Set, notes []diag.Note) []diag.Note {
	notes = slices.Clone(notes)
	for i := range notes {
		notes[i].Text = known.Text(notes[i].Text)
	}
	return notes
}
