package pyre

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"goplay/internal/lazy"
)

// longText is the size from which a text is worth searching in parts.
const longText = 4 << 10

// shortcuts are what is known about a pattern that spares regexp2 work. The zero value claims nothing.
type shortcuts struct {
	// needles are texts that every match contains, the longest first.
	needles []string
	// withinLine says that a match lies in one line, and depends on nothing outside it.
	withinLine bool
	// linear, if set, is the pattern for Go's regexp, which does not backtrack. In valid text it finds Python's matches.
	linear *regexp.Regexp
	// startsWithRepeat says that a search which backtracks goes over the same text again from each of its characters.
	startsWithRepeat bool
}

var quoted = lazy.Regexp(`\\u([0-9a-f]{4})`)

// findShortcuts has Go parse the translation. Go refuses all that it lacks: lookarounds, references and atomic groups.
func findShortcuts(body string) (s shortcuts) {
	// A word boundary reads no text, and neither does the $ that also matches before a last line feed. So the
	// pattern still tells what a match contains if the one is left out, and the other made to match only at the end.
	loose := strings.NewReplacer(
		boundary(true, 0), "(?:)", boundary(true, ASCII), "(?:)", boundary(false, 0), "(?:)", boundary(false, ASCII), "(?:)", `\Z`, `\z`,
	).Replace(body)
	source := quoted().ReplaceAllString(loose, `\x{$1}`)
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return s
	}
	s.needles, s.withinLine, s.startsWithRepeat = needlesOf(tree), !anywhere(tree, leavesLine), startsWithRepeat(tree)
	slices.SortStableFunc(s.needles, func(a, b string) int { return len(b) - len(a) })
	// Python and Go go on differently after an empty match, and after a round of a repeat that took no text.
	if loose == body && !mayBeEmpty(tree) && !anywhere(tree, isDoubtfulRepeat) {
		s.linear, _ = regexp.Compile(source) // one that is too large stays with regexp2
	}
	return s
}

func anywhere(re *syntax.Regexp, holds func(*syntax.Regexp) bool) bool {
	return holds(re) || slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return anywhere(sub, holds) })
}

func isRepeat(re *syntax.Regexp) bool {
	return re.Op == syntax.OpStar || re.Op == syntax.OpPlus || re.Op == syntax.OpQuest || re.Op == syntax.OpRepeat
}

func isDoubtfulRepeat(re *syntax.Regexp) bool { return isRepeat(re) && mayBeEmpty(re.Sub[0]) }

func leavesLine(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpAnyChar, syntax.OpBeginText, syntax.OpEndText:
		return true
	case syntax.OpLiteral:
		return slices.Contains(re.Rune, '\n')
	case syntax.OpCharClass:
		for bounds := range slices.Chunk(re.Rune, 2) {
			if bounds[0] <= '\n' && '\n' <= bounds[1] {
				return true
			}
		}
	}
	return false
}

func mayBeEmpty(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return false
	case syntax.OpCapture, syntax.OpPlus, syntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, mayBeEmpty)
	case syntax.OpRepeat:
		return re.Min == 0 || mayBeEmpty(re.Sub[0])
	case syntax.OpConcat:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !mayBeEmpty(sub) })
	}
	return true
}

func startsWithRepeat(re *syntax.Regexp) bool {
	if re.Op == syntax.OpConcat || re.Op == syntax.OpCapture {
		return startsWithRepeat(re.Sub[0])
	}
	return re.Op == syntax.OpStar || re.Op == syntax.OpPlus || re.Op == syntax.OpRepeat && re.Max < 0
}

// needlesOf returns texts that every match contains. They are ASCII, which reads the same as text and as bytes.
func needlesOf(re *syntax.Regexp) (needles []string) {
	switch {
	case re.Op == syntax.OpLiteral && re.Flags&syntax.FoldCase == 0:
		return strings.FieldsFunc(string(re.Rune), func(r rune) bool { return r >= utf8.RuneSelf })
	case re.Op == syntax.OpConcat, re.Op == syntax.OpCapture, re.Op == syntax.OpPlus, re.Op == syntax.OpRepeat && re.Min > 0:
		for _, sub := range re.Sub {
			needles = append(needles, needlesOf(sub)...)
		}
	}
	return needles
}

// rulesOut reports whether text lacks something that every match contains.
func (re *Regexp) rulesOut(text string) bool {
	return slices.ContainsFunc(re.shortcuts().needles, func(needle string) bool { return !strings.Contains(text, needle) })
}

// scanLong is scan for a long text. Where a match lies within a line, it searches only the lines that could hold one.
func (re *Regexp) scanLong(text string, visit func(*Match) bool) error {
	s, whole, more := re.shortcuts(), &input{text: text}, true
	search := func(start, end int) error {
		return re.scanPart(text[start:end], func(spans []int) bool {
			for i := range spans {
				if spans[i] >= 0 {
					spans[i] += start
				}
			}
			more = visit(&Match{re: re, in: whole, spans: spans})
			return more
		})
	}
	if !s.withinLine || len(s.needles) == 0 {
		return search(0, len(text))
	}
	for at := 0; more; {
		offset := strings.Index(text[at:], s.needles[0])
		if offset < 0 {
			break
		}
		start := at + strings.LastIndexByte(text[at:at+offset], '\n') + 1
		line, _, _ := strings.Cut(text[start:], "\n")
		if at = start + len(line); re.rulesOut(line) {
			continue
		}
		if err := search(start, at); err != nil {
			return err
		}
	}
	return nil
}

// scanPart gives the groups of each match as byte offsets. Go's regexp is the quicker only where regexp2 would backtrack much.
func (re *Regexp) scanPart(text string, visit func(spans []int) bool) error {
	s := re.shortcuts()
	if s.linear == nil || !s.startsWithRepeat && !re.nestsRepeats || !re.readsAlike(text) {
		return re.scan(text, func(m *Match) bool { return visit(m.byteSpans()) })
	}
	// Go cannot go on from a given place. Starting again for ever more matches keeps the work in proportion to those used.
	for done, wanted := 0, 4; ; done, wanted = wanted, wanted*16 {
		found := s.linear.FindAllStringSubmatchIndex(text, wanted)
		for _, spans := range found[done:] {
			if !visit(spans) {
				return nil
			}
		}
		if len(found) < wanted {
			return nil
		}
	}
}

// readsAlike reports whether Go sees the characters in text that Python sees.
func (re *Regexp) readsAlike(text string) bool {
	if re.flags&Bytes == 0 {
		return utf8.ValidString(text)
	}
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}
