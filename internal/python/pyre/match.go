package pyre

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"goplay/internal/value"
)

// strayByte plus a byte that is not UTF-8 is the character that stands for it, as in Python's surrogateescape.
const strayByte = 0xDC00

// input is text as the characters that a pattern sees.
type input struct {
	text    string
	runes   []rune
	offsets []int // of each character and of the end; nil when each character is one byte
}

func decode(text string, flags Flags) *input {
	in := &input{text: text, runes: make([]rune, 0, len(text))}
	for at := 0; at < len(text); {
		r, size := rune(text[at]), 1
		if r >= utf8.RuneSelf && flags&Bytes == 0 {
			if r, size = utf8.DecodeRuneInString(text[at:]); size == 1 {
				r = strayByte + rune(text[at])
			}
		}
		if size > 1 && in.offsets == nil {
			in.offsets = make([]int, at+1, len(text)+1)
			for i := range in.offsets {
				in.offsets[i] = i
			}
		}
		at += size
		in.runes = append(in.runes, r)
		if in.offsets != nil {
			in.offsets = append(in.offsets, at)
		}
	}
	return in
}

// Match is one match of a pattern. Group 0 is the whole of it.
type Match struct {
	re    *Regexp
	in    *input
	spans []int // each group's start and end, in characters
}

// Span returns the byte offsets of group n, or -1 twice if it took no part in the match.
func (m *Match) Span(n int) (start, end int) {
	if n < 0 || n > m.re.NumGroups() {
		return -1, -1
	}
	start, end = m.spans[2*n], m.spans[2*n+1]
	if start < 0 || m.in.offsets == nil {
		return start, end
	}
	return m.in.offsets[start], m.in.offsets[end]
}

// byteSpans returns the start and end of each group in turn.
func (m *Match) byteSpans() []int {
	if m.in.offsets == nil {
		return m.spans
	}
	spans := make([]int, len(m.spans))
	for n := range len(spans) / 2 {
		spans[2*n], spans[2*n+1] = m.Span(n)
	}
	return spans
}

// Group returns the text of group n, and whether it took part in the match.
func (m *Match) Group(n int) (string, bool) {
	start, end := m.Span(n)
	if start < 0 {
		return "", false
	}
	return m.in.text[start:end], true
}

// Text returns the text that matched.
func (m *Match) Text() string {
	text, _ := m.Group(0)
	return text
}

// Groups returns the text of each group from 1 on, with "" for one that took no part.
func (m *Match) Groups() []string {
	groups := make([]string, m.re.NumGroups())
	for i := range groups {
		groups[i], _ = m.Group(i + 1)
	}
	return groups
}

// Expand fills in a replacement template, with its \1, \g<name> and \n.
func (m *Match) Expand(template string) (string, error) {
	parts, err := m.re.parseTemplate(template)
	if err != nil {
		return "", err
	}
	var b value.TextBuffer
	m.expand(&b, parts)
	return b.Text()
}

// templatePart is literal text followed by a group's, unless group is noGroup.
type templatePart struct {
	text  string
	group int
}

const noGroup = -1

func (m *Match) expand(b *value.TextBuffer, parts []templatePart) {
	for _, part := range parts {
		captured, _ := m.Group(part.group)
		b.Add(part.text)
		b.Add(captured)
	}
}

func (re *Regexp) parseTemplate(template string) ([]templatePart, error) {
	var parts []templatePart
	for rest := template; ; {
		text, after, found := strings.Cut(rest, `\`)
		if !found {
			return append(parts, templatePart{text, noGroup}), nil
		}
		part, size, err := re.templateEscape(after)
		if err != nil {
			return nil, fmt.Errorf("%w at position %d", err, len(template)-len(after)-1)
		}
		part.text = text + part.text
		parts, rest = append(parts, part), after[size:]
	}
}

// templateEscape reads what follows a backslash in a replacement, and returns how many bytes it took.
func (re *Regexp) templateEscape(s string) (part templatePart, size int, err error) {
	if s == "" {
		return part, 0, fmt.Errorf("bad escape (end of pattern)")
	}
	c := rune(s[0])
	switch control, isControl := controlEscape(c); {
	case isControl:
		return templatePart{string(control), noGroup}, 1, nil
	case c == '\\':
		return templatePart{`\`, noGroup}, 1, nil
	case c == 'g':
		return re.templateGroup(s)
	case isDigit(c):
		return re.templateNumber(s)
	case isLetter(c):
		return part, 0, fmt.Errorf(`bad escape \%c`, c)
	}
	return templatePart{`\`, noGroup}, 0, nil
}

func (re *Regexp) templateGroup(s string) (part templatePart, size int, err error) {
	inside, opened := strings.CutPrefix(s, "g<")
	name, _, closed := strings.Cut(inside, ">")
	if !opened || !closed || name == "" {
		return part, 0, fmt.Errorf(`\g needs a group, as in \g<1>,`)
	}
	if group := re.GroupIndex(name); group >= 0 && strings.Trim(name, "0123456789") != "" {
		return templatePart{group: group}, len(name) + 3, nil
	}
	number, err := strconv.ParseUint(name, 10, 31)
	switch {
	case err != nil:
		return part, 0, fmt.Errorf("unknown group name '%s'", name)
	case int(number) > re.NumGroups():
		return part, 0, fmt.Errorf("invalid group reference %d", number)
	}
	return templatePart{group: int(number)}, len(name) + 3, nil
}

func (re *Regexp) templateNumber(s string) (part templatePart, size int, err error) {
	number, size, octal := readNumericEscape([]rune(s[:min(len(s), 3)]))
	switch {
	case octal && number > 0xff:
		return part, 0, fmt.Errorf(`octal escape value \%s outside of range 0-0o377`, s[:size])
	case octal && re.flags&Bytes != 0:
		return templatePart{string([]byte{byte(number)}), noGroup}, size, nil
	case octal:
		return templatePart{string(rune(number)), noGroup}, size, nil
	case number > re.NumGroups():
		return part, 0, fmt.Errorf("invalid group reference %d", number)
	}
	return templatePart{group: number}, size, nil
}
