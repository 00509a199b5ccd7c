// Package pytime writes and reads dates by the formats of Python's strftime and strptime, in the C locale.
package pytime

import (
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"goplay/internal/lazy"
	"goplay/internal/value"
)

// directive has flags and a width, a modifier that the C locale ignores, and a letter.
var directive = lazy.Regexp(`(?s)%([-_0^#:]*\d{0,3})[EO]?(.?)`)

// Format is datetime.strftime. A moment without a zone has no text for %z and %Z.
func Format(t time.Time, format string, hasZone bool) string {
	return expand(t, format, "fzZ", func(written, text string) string {
		if !hasZone && !strings.HasSuffix(written, "f") {
			return ""
		}
		return text
	})
}

// FormatAsC is time.strftime, which knows no %f.
func FormatAsC(t time.Time, format string) string {
	return expand(t, format, "f", func(written, _ string) string { return written })
}

// expand lets adjust choose the text of the directives whose letters are special.
func expand(t time.Time, format, special string, adjust func(written, text string) string) string {
	size := 0
	return directive().ReplaceAllStringFunc(format, func(written string) (expanded string) {
		// Widths can make the text far longer than the format. Beyond the limit it is bound to be refused.
		if size > value.MaxTextBytes {
			return ""
		}
		defer func() { size += len(expanded) }()
		parts := directive().FindStringSubmatch(written)
		flags, letter := parts[1], parts[2]
		switch text := timefmt.Format(t, "%"+flags+letter); {
		case letter == "v" || letter == "+" || letter == "": // timefmt's additions to the C library, or a lone %
			return written
		case strings.Contains(special, letter):
			return adjust(written, text)
		default:
			return text
		}
	})
}
