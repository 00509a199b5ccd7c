// Package pyre gives regular expressions the syntax and meaning of Python's re module.
//
// A pattern is translated to one for dlclark/regexp2 that spells out every class, anchor and flag.
// What Go's own parser can tell about that pattern spares regexp2 most of a long text: see shortcuts.
// Text need not be UTF-8: a stray byte counts as one character and comes back unchanged.
package pyre

import (
	"cmp"
	"fmt"
	"strings"
	"sync"

	"goplay/internal/value"
)

// Flags change how a pattern is read. Those that Python has keep Python's numbers.
type Flags int

const (
	// IgnoreCase is re.IGNORECASE.
	IgnoreCase Flags = 2
	// Multiline is re.MULTILINE.
	Multiline Flags = 8
	// DotAll is re.DOTALL.
	DotAll Flags = 16
	// Verbose is re.VERBOSE.
	Verbose Flags = 64
	// ASCII is re.ASCII.
	ASCII Flags = 256
	// Bytes reads pattern and text as Python reads bytes objects: a character is a byte, and classes are ASCII.
	Bytes Flags = 1 << 16
)

// Regexp is a compiled pattern. It is safe for concurrent use.
type Regexp struct {
	pattern string
	flags   Flags
	translation
	// advance is search, refusing an empty match where the search starts.
	search, match, fullMatch, advance *program
	shortcuts                         func() shortcuts
}

type cacheKey struct {
	pattern string
	flags   Flags
}

const cacheLimit = 1024

var cache struct {
	sync.Mutex
	compiled map[cacheKey]*Regexp
}

// Compile is re.compile. Results are cached, so callers need not keep them.
func Compile(pattern string, flags Flags) (*Regexp, error) {
	key := cacheKey{pattern, flags}
	cache.Lock()
	re := cache.compiled[key]
	cache.Unlock()
	if re != nil {
		return re, nil
	}
	re, err := compile(pattern, flags)
	if err != nil {
		return nil, err
	}
	cache.Lock()
	defer cache.Unlock()
	if cache.compiled == nil || len(cache.compiled) >= cacheLimit {
		cache.compiled = map[cacheKey]*Regexp{}
	}
	cache.compiled[key] = re
	return re, nil
}

func compile(pattern string, flags Flags) (*Regexp, error) {
	translated, err := translate(pattern, flags)
	if err != nil {
		return nil, err
	}
	body := "(?:" + translated.body + ")"
	re := &Regexp{
		pattern: pattern, flags: flags, translation: translated,
		search:    &program{source: translated.starts + body},
		match:     &program{source: `\A` + body},
		fullMatch: &program{source: `\A` + body + `\z`},
		advance:   &program{source: translated.starts + body + `(?!\G)`},
		shortcuts: sync.OnceValue(func() shortcuts { return findShortcuts(translated.body) }),
	}
	if _, err := re.search.with(matchTimeout); err != nil {
		return nil, fmt.Errorf("cannot compile the regular expression '%s'", pattern)
	}
	return re, nil
}

// String returns the pattern as it was written.
func (re *Regexp) String() string { return re.pattern }

// NumGroups returns the number of capturing groups.
func (re *Regexp) NumGroups() int { return len(re.names) - 1 }

// GroupIndex returns the number of the group called name, or -1.
func (re *Regexp) GroupIndex(name string) int { return groupIndex(re.names, name) }

// GroupName returns the name of group n, or "" if it has none.
func (re *Regexp) GroupName(n int) string { return re.names[n] }

// Search returns the first match anywhere in text, or nil. The error reports a search that took too long.
func (re *Regexp) Search(text string) (first *Match, err error) {
	err = re.each(text, 1, func(m *Match) error {
		first = m
		return nil
	})
	return first, err
}

// Match returns the match at the start of text, or nil.
func (re *Regexp) Match(text string) (*Match, error) {
	if re.rulesOut(text) {
		return nil, nil
	}
	return re.run(re.match, decode(text, re.flags), 0)
}

// FullMatch returns the match of the whole of text, or nil.
func (re *Regexp) FullMatch(text string) (*Match, error) {
	return re.run(re.fullMatch, decode(text, re.flags), 0)
}

// FindAll is re.finditer: the matches that do not overlap, at most limit of them unless that is 0.
func (re *Regexp) FindAll(text string, limit int) (matches []*Match, err error) {
	err = re.each(text, limit, func(m *Match) error {
		if matches = append(matches, m); len(matches)*max(1, re.NumGroups()) > value.MaxItems {
			return value.ErrTooManyItems
		}
		return nil
	})
	return matches, err
}

func (re *Regexp) each(text string, limit int, visit func(*Match) error) (failure error) {
	if limit < 0 || re.rulesOut(text) {
		return nil
	}
	scan, count := re.scan, 0
	if len(text) >= longText {
		scan = re.scanLong
	}
	err := scan(text, func(m *Match) bool {
		failure, count = visit(m), count+1
		return failure == nil && count != limit
	})
	return cmp.Or(err, failure)
}

// scan has regexp2 find the matches that do not overlap, until visit returns false.
func (re *Regexp) scan(text string, visit func(*Match) bool) error {
	in, next, from := decode(text, re.flags), re.search, 0
	for {
		m, err := re.run(next, in, from)
		if m == nil {
			return err
		}
		if next, from = re.search, m.spans[1]; m.spans[0] == m.spans[1] {
			next = re.advance
		}
		if !visit(m) {
			return nil
		}
	}
}

// Sub is re.subn: it replaces at most limit matches (all, if 0) and says how many it replaced.
// The text may grow by value.MaxTextBytes.
func (re *Regexp) Sub(template, text string, limit int) (result string, count int, err error) {
	parts, err := re.parseTemplate(template)
	if err != nil {
		return "", 0, err
	}
	b, done := value.TextBuffer{Extra: len(text)}, 0
	err = re.each(text, limit, func(m *Match) error {
		start, end := m.Span(0)
		b.Add(text[done:start])
		if m.expand(&b, parts); b.Full() {
			return value.ErrTextTooLong
		}
		done, count = end, count+1
		return nil
	})
	if err != nil {
		return "", 0, err
	}
	b.Add(text[done:])
	result, err = b.Text()
	return result, count, err
}

// Split is re.split, except that a group that took no part in a match gives "".
func (re *Regexp) Split(text string, limit int) ([]string, error) {
	matches, err := re.FindAll(text, limit)
	if err != nil {
		return nil, err
	}
	var pieces []string
	done := 0
	for _, m := range matches {
		start, end := m.Span(0)
		pieces = append(append(pieces, text[done:start]), m.Groups()...)
		done = end
	}
	return append(pieces, text[done:]), nil
}

func (re *Regexp) run(p *program, in *input, from int) (*Match, error) {
	timeout := re.timeout(len(in.text))
	compiled, err := p.with(timeout)
	if err != nil {
		return nil, err
	}
	found, err := compiled.FindRunesMatchStartingAt(in.runes, from)
	if err != nil {
		return nil, re.tooSlow(timeout)
	}
	if found == nil {
		return nil, nil
	}
	m := &Match{re: re, in: in, spans: make([]int, 0, 2*len(re.names))}
	for n := range re.names {
		if group := found.GroupByNumber(n); group != nil && len(group.Captures) > 0 {
			m.spans = append(m.spans, group.Index, group.Index+group.Length)
		} else {
			m.spans = append(m.spans, -1, -1)
		}
	}
	return m, nil
}

// Escape is re.escape.
func Escape(text string) string {
	var b strings.Builder
	for i := range len(text) {
		if strings.IndexByte("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", text[i]) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(text[i])
	}
	return b.String()
}
