// Package lazy puts off work that would otherwise slow down every start of goplay.
package lazy

import (
	"regexp"
	"sync"
	"testing"
)

// Regexp is regexp.MustCompile for a package's variable, and compiles the pattern when it is first used. A test binary
// compiles it at once, so that a bad pattern cannot go unnoticed.
func Regexp(pattern string) func() *regexp.Regexp {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	if testing.Testing() {
		compiled()
	}
	return compiled
}
