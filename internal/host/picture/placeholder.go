package picture

import (
	"cmp"
	"strconv"
	"sync/atomic"

	"goplay/internal/host/transport"
	"goplay/internal/lazy"
	"goplay/internal/value"
)

// Modules need a number for a planned user, group or inode, though only the host will choose it. Each gets one from a
// range that no system hands out, so that it can be recognised, and kept out of results and of the plan.
const firstPlaceholder, placeholders = 2_146_900_000, 100_000

var placeholder = lazy.Regexp(`\b21469\d{5}\b`)

type counter struct{ atomic.Int64 }

func (c *counter) next() int { return firstPlaceholder + int(c.Add(1)%placeholders) }

func isPlaceholder(number int) bool {
	return number >= firstPlaceholder && number < firstPlaceholder+placeholders
}

// stir makes up what depends on a folder's entries.
func (p *Picture) stir(folder *transport.File) {
	folder.Size, folder.Blocks, folder.Links, folder.Modified, folder.Changed = firstPlaceholder, firstPlaceholder, firstPlaceholder, p.now, p.now
}

// HasPlaceholder reports whether text holds a number that the host has yet to choose.
func HasPlaceholder(text string) bool { return placeholder().MatchString(text) }

// WithoutPlaceholders words the numbers in text that the host has yet to choose.
func WithoutPlaceholders(text string) string { return placeholder().ReplaceAllString(text, "(new)") }

// MarkUnknown replaces the numbers and times in a result that the picture has made up.
func (v *View) MarkUnknown(fields *value.Map) *value.Map {
	by := cmp.Or(v.planned, v.stirred)
	if by == nil || fields == nil {
		return fields
	}
	now := float64(v.picture.now.Unix()) + float64(v.picture.now.Nanosecond())*1e-9
	return value.MapLeaves(fields, func(leaf any) any {
		number, _ := leaf.(int)
		if text, isText := leaf.(string); isText {
			number, _ = strconv.Atoi(text)
		}
		if leaf == any(now) || isPlaceholder(number) {
			return value.Unknown{By: by}
		}
		return leaf
	}).(*value.Map)
}
