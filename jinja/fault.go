package jinja

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"goplay/internal/diag"
	"goplay/internal/value"
)

// fault is a failure inside the engine. It is raised by panic, and the panic never crosses the exported API.
//
// A fault can also be a value: an undefined name evaluates to one, and so does a variable whose own template failed.
// Such a value does no harm until it is used, which raises it.
type fault struct {
	kind          diag.Kind
	message, hint string
	cause         error
	at            site
	// held is set once the fault has been a value. If a filter raises such a fault, the fault becomes the filter's
	// result.
	held bool
	// absent is set for a missing name or key. The message is built only when the fault is reported, because most such
	// faults are only tested or replaced by a default.
	absent *absence
	// sealed is set while the fault stands for a !vault value that cannot be decrypted.
	sealed sealedValue
}

// absence is a key that owner lacks. For a variable, owner is the *frame in which it was looked up.
type absence struct {
	owner, key any
	ownerText  string
	// home is the scope of the Foreign that owner was read from. It is set only if owner is no dict.
	home Scope
}

func failure(format string, args ...any) *fault {
	worded := diag.Errorf(diag.General, diag.Pos{}, format, args...)
	return &fault{message: worded.Msg, cause: worded}
}

// faultOf wraps an error from outside the engine.
func faultOf(err error) *fault {
	return &fault{kind: diag.KindOf(err), cause: err}
}

func (s *session) undefined(format string, args ...any) *fault {
	return &fault{kind: diag.Undefined, message: fmt.Sprintf(format, args...), at: s.at, held: true}
}

func (s *session) absent(owner, key any) *fault {
	return &fault{kind: diag.Undefined, absent: &absence{owner: owner, key: key}, at: s.at, held: true}
}

// use raises v if it is a fault, and otherwise returns it.
func use(v any) any {
	if f, ok := v.(*fault); ok {
		panic(f)
	}
	return v
}

// isUndefined reports whether v is undefined. It raises any other kind of fault, because default and `is defined` must
// not hide those.
func isUndefined(v any) bool {
	switch v := v.(type) {
	case *fault:
		if v.kind != diag.Undefined {
			panic(v)
		}
		return true
	case blank:
		return true
	}
	return false
}

// try runs do, and returns the fault that it raises.
func (s *session) try(do func()) (raised *fault) {
	at, depth := s.at, s.depth
	defer func() {
		recovered := recover()
		if recovered == nil {
			return
		}
		var ok bool
		if raised, ok = recovered.(*fault); !ok {
			panic(recovered)
		}
		if raised.at.origin == nil {
			raised.at = s.at
		}
		s.at, s.depth = at, depth
	}()
	do()
	return nil
}

// hold returns the result of compute. If compute raises a fault, hold returns the fault as a value, unless a limit was
// exceeded.
func (s *session) hold(compute func() any) (result any) {
	raised := s.try(func() { result = compute() })
	if raised == nil {
		return result
	}
	if errors.Is(raised.cause, errLimit) {
		panic(raised)
	}
	raised.held = true
	return raised.derived()
}

// passOn is like hold, but catches only the faults that have been values before.
func (s *session) passOn(compute func() any) (result any) {
	raised := s.try(func() { result = compute() })
	if raised == nil {
		return result
	}
	if !raised.held {
		panic(raised)
	}
	return raised.derived()
}

// origin is one use of a parsed template: where it was written, and what led to it.
type origin struct {
	tree   *tree
	pos    diag.Pos
	isFile bool
	// variable is the name or key whose value the template is, if any.
	variable any
	ev       *Evaluator
	caller   site
}

// site is a byte offset in a template.
type site struct {
	origin *origin
	offset int
}

// pos returns the exact position in a template file. For a YAML string it returns the start of the string, because its
// quoting and folding are not known here.
func (s site) pos() diag.Pos {
	if s.origin == nil {
		return diag.Pos{}
	}
	if !s.origin.isFile {
		return s.origin.pos
	}
	before := s.origin.tree.source[:s.offset]
	return diag.Pos{
		File: s.origin.pos.File,
		Line: 1 + s.origin.tree.headerLines + strings.Count(before, "\n"),
		Col:  1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]),
	}
}

// report turns the fault into the error that callers see.
func (f *fault) report(marks value.Marks) *diag.Error {
	err := &diag.Error{Kind: f.kind, Msg: f.message, Hint: f.hint, Pos: f.at.pos(), Cause: f.cause}
	switch {
	case f.absent != nil:
		err.Msg, err.Hint = f.absent.describe(marks&value.Secret != 0, f.at)
		err.Cause = f.absent.cause(marks&value.Secret != 0, f.at)
	case f.message == "" && f.cause != nil:
		err = diag.At(err.Pos, f.cause)
		if err.Pos != f.at.pos() && f.at.origin != nil {
			err.Notes = append(err.Notes, diag.Note{Pos: f.at.pos(), Text: "reached from here"})
		}
	}
	err.Notes = append(err.Notes, f.at.origin.chain()...)
	if err.Pos.IsZero() && len(err.Notes) > 0 {
		err.Pos = err.Notes[0].Pos
	}
	return err
}

// chain lists the variables and includes that led to o, nearest first and each once.
func (o *origin) chain() []diag.Note {
	var notes []diag.Note
	for ; o != nil && o.caller.origin != nil; o = o.caller.origin {
		note := diag.Note{Pos: o.caller.pos()}
		switch {
		case o.isFile:
			note.Text = filepath.Base(o.pos.File) + " is used here"
		case o.variable != nil:
			note.Text = value.Repr(o.variable) + " is used here"
		default:
			note.Text = "reached from here"
		}
		if !note.Pos.IsZero() && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}

// describe words the error. Once a secret has been read, it names the key only if the template's source contains it,
// because a computed key may be a secret.
func (a *absence) describe(secret bool, at site) (message, hint string) {
	name, isName := a.key.(string)
	if f, ok := a.owner.(*frame); ok {
		return fmt.Sprintf("'%s' is undefined", name), diag.DidYouMean(name, f.visibleNames())
	}
	key := value.Repr(a.key)
	if secret && (at.origin == nil || !strings.Contains(at.origin.tree.source, value.Str(a.key))) {
		key = "(secret)"
	}
	message = fmt.Sprintf("object of type '%s' has no attribute %s", typeName(a.owner), key)
	if d, ok := a.owner.(*dict); ok && isName && !secret {
		var keys []string
		for _, key := range d.keys() {
			keys = append(keys, value.Str(key))
		}
		hint = diag.DidYouMean(name, keys)
	}
	if hint == "" && a.ownerText != "" {
		hint = a.ownerText + " " + describeOwner(a.owner)
	}
	return message, hint
}

func describeOwner(owner any) string {
	switch owner := owner.(type) {
	case nil:
		return "is null"
	case *list:
		return fmt.Sprintf("is a list of length %d", len(owner.items))
	case *dict:
		return "has no such key"
	}
	return "is of type " + typeName(owner)
}
