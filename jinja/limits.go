package jinja

import (
	"errors"
	"fmt"
)

// The limits are far above real use. docs/templating.md lists them.
const (
	maxNesting     = 1000 // of brackets, operators, statements and values
	maxCallDepth   = 300  // of macros, includes, recursive loops and variables
	maxSteps       = 10_000_000
	maxItems       = 5_000_000
	maxTextBytes   = 256 << 20
	maxValueBytes  = 512 << 20
	maxIntegerBits = 100_000
)

// errRunaway is the cause of the faults that end an evaluation at once, since going on could take for ever.
var errRunaway = errors.New("the template passed a limit")

func runaway(format string, args ...any) *fault {
	return &fault{message: fmt.Sprintf(format, args...), cause: errRunaway}
}

func checkItems(count int) {
	if count > maxItems {
		panic(runaway("a list or dict would have more than %d items", maxItems))
	}
}

func checkText(size int) {
	if size > maxTextBytes {
		panic(runaway("a text would be longer than %d MiB", maxTextBytes>>20))
	}
}

// product multiplies two sizes, giving a size above every limit in place of an overflow.
func product(a, b int) int {
	if a <= 0 || b <= 0 {
		return 0
	}
	if a > maxValueBytes/b {
		return maxValueBytes + 1
	}
	return a * b
}

// step counts one round of a loop, or one call.
func (s *session) step() {
	if s.steps++; s.steps > maxSteps {
		panic(runaway("the template takes more than %d loop rounds and calls", maxSteps))
	}
}

// enter starts a call, which leave ends. After a fault, session.try restores the depth.
func (s *session) enter() {
	s.step()
	if s.depth++; s.depth > maxCallDepth {
		panic(runaway("Recursive loop detected in template: macros, includes or variables are nested more than %d deep",
			maxCallDepth))
	}
}

func (s *session) leave() { s.depth-- }
