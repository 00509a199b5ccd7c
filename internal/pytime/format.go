// Package pytime writes and reads dates by the formats of Python's strftime and strptime, in the C locale.
package pytime

import (
	"regexp"
	"time"

	"github.com/itchyny/timefmt-go"
)

var directive = regexp.MustCompile(`(?s)%[-_0^#:]*\d{0,3}.?`)

// Format is datetime.strftime. A moment without a zone has no text for %z and %Z.
func Format(t time.Time, format string, hasZone bool) string {
	return directive.ReplaceAllStringFunc(format, func(d string) string {
		if letter := d[len(d)-1]; !hasZone && (letter == 'z' || letter == 'Z') {
			return ""
		}
		return timefmt.Format(t, d)
	})
}
