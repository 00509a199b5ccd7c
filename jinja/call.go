package jinja

import (
	"goplay/internal/diag"
	"goplay/internal/value"
)

// Func is a filter or a test that is added to the engine's own. It takes and returns plain values.
type Func func(call *Call) (any, error)

// Call is one use of a Func. No part of it is undefined: the engine passes undefined on without calling.
type Call struct {
	// Input is the value left of the | or the is.
	Input  any
	Args   []any
	Kwargs *value.Map
	// Warn reports a warning at the place of the call.
	Warn func(diag.Warning)
}

// Syntax holds the settings that a template module's options or a #jinja2: header can change.
// An empty delimiter is Jinja's usual one.
type Syntax struct {
	BlockStart, BlockEnd       string
	VariableStart, VariableEnd string
	CommentStart, CommentEnd   string
	TrimBlocks, LstripBlocks   bool
	// Newline ends the lines of the output; empty means "\n".
	Newline string
}
