// Package diag describes errors and warnings as data: what is wrong, where, and what to try.
package diag

import (
	"errors"
	"fmt"
)

// Pos is a place in a user's file. Line and Col count from 1, and are 0 when unknown.
type Pos struct {
	File      string
	Line, Col int
}

func (p Pos) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Col == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Col)
}

// IsZero reports whether the place is unknown.
func (p Pos) IsZero() bool { return p == Pos{} }

// Kind classifies an error for the callers that react to it.
type Kind int

const (
	// General is any other error. It ends a run with exit code 1.
	General Kind = iota
	// Syntax is a file that cannot be read as what it should be. It ends a run with exit code 4.
	Syntax
	// Usage is a wrong setting or option value. It ends a run with exit code 5.
	Usage
	// Undefined is the use of a variable, key or attribute that does not exist.
	Undefined
	// Unreachable is a host that cannot be connected to, or whose connection was lost.
	Unreachable
	// Unsupported is something that Ansible does and goplay refuses by name.
	Unsupported
	// Bug is a panic in goplay itself.
	Bug
	// Unknown is the use of something that a plan cannot know. DeciderOf names the task that decides it.
	Unknown
	// Unplanned is a step that the plan which the run is held to does not have.
	Unplanned
)

// Note points at another place that helps to understand an error.
type Note struct {
	Pos  Pos
	Text string
}

// Error is a failure that a user can act on.
type Error struct {
	Kind  Kind
	Pos   Pos
	Msg   string
	Hint  string
	Notes []Note
	Cause error

	wording *wording
}

func (e *Error) Error() string {
	if e.Pos.IsZero() {
		return e.Msg
	}
	return e.Pos.String() + ": " + e.Msg
}

func (e *Error) Unwrap() error { return e.Cause }

// Errorf makes an error at pos. A %w verb sets its cause.
func Errorf(kind Kind, pos Pos, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Kind: kind, Pos: pos, Msg: err.Error(), Cause: errors.Unwrap(err), wording: &wording{err.Error(), format, args}}
}

// WithHint sets what to try, and returns e.
func (e *Error) WithHint(hint string) *Error {
	e.Hint = hint
	return e
}

// At returns a copy of err as an *Error, placed at pos unless it has a place already.
func At(pos Pos, err error) *Error {
	placed := Error{Msg: err.Error(), Cause: err}
	var inner *Error
	if errors.As(err, &inner) {
		placed.Kind, placed.Hint, placed.Notes = inner.Kind, inner.Hint, inner.Notes[:len(inner.Notes):len(inner.Notes)]
		if inner.Error() == placed.Msg {
			placed.Pos, placed.Msg = inner.Pos, inner.Msg
		}
	}
	if placed.Pos.IsZero() {
		placed.Pos = pos
	}
	return &placed
}

// KindOf returns the kind of the outermost *Error in err's chain.
func KindOf(err error) Kind {
	var e *Error
	if errors.As(err, &e) {
		return e.Kind
	}
	return General
}

// Warning is something that a user should know, though the run goes on. Equal warnings are shown once.
type Warning struct {
	// Name lets users switch this kind of warning off. It may be empty.
	Name string
	Pos  Pos
	Msg  string
	Hint string
	// Secret says that the text may repeat a secret, so that the censor hides it.
	Secret bool
}
