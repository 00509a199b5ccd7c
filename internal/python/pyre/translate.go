package pyre

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	maxNesting = 200
	// fewRepeats is the most rounds with which a repeat of repeats, such as (\d+\.){3}, is taken to be harmless.
	fewRepeats = 8
)

// translation is a pattern for regexp2, and what was learned in writing it.
type translation struct {
	body  string
	names []string // by group number; "" for a group without a name
	// starts goes before body in a search, and rules out places where the first match cannot start.
	starts string
	// nestsRepeats says that something which can match in several ways is repeated, as in (a+)+ and (a|aa)*.
	nestsRepeats bool
}

// translator reads a Python pattern and writes one of the same meaning that needs no options.
// Every group comes out numbered, since regexp2 would number the named ones last.
type translator struct {
	src    []rune
	at     int
	flags  Flags // in force at this place
	global Flags // set by (?i) and the like
	open   []int // groups that are not yet closed
	depth  int
	err    error
	// choices counts the bars and the repeats of varying length so far.
	choices int
	translation
}

func translate(pattern string, flags Flags) (translation, error) {
	if flags&Bytes != 0 {
		flags |= ASCII
	}
	t := &translator{src: decode(pattern, flags).runes, flags: flags, global: flags}
	t.names = []string{""}
	branches := t.branches()
	if t.body = strings.Join(branches, "|"); len(branches) == 1 {
		t.starts = possibleStarts(t.body)
	}
	if t.more() {
		t.fail("unbalanced parenthesis")
	}
	if t.err == nil && t.global != flags {
		// Before Python 3.11, flags could stand anywhere and held for the whole pattern.
		return translate(pattern, t.global)
	}
	return t.translation, t.err
}

// possibleStarts spares a pattern that begins with .* from being tried at every character of a line:
// if it matched in the middle, it would have matched one character earlier.
func possibleStarts(body string) string {
	switch {
	case strings.HasPrefix(body, ".*"):
		return `(?>\G|(?m:^))`
	case strings.HasPrefix(body, anyCharacter+"*"):
		return `\G`
	}
	return ""
}

func (t *translator) fail(format string, args ...any) string {
	if t.err == nil {
		t.err = fmt.Errorf("%s at position %d", fmt.Sprintf(format, args...), t.at)
	}
	t.at = len(t.src)
	return ""
}

func (t *translator) more() bool { return t.at < len(t.src) }

func (t *translator) peek() rune {
	if t.more() {
		return t.src[t.at]
	}
	return -1
}

func (t *translator) next() rune {
	c := t.peek()
	if c >= 0 {
		t.at++
	}
	return c
}

func (t *translator) take(prefix string) bool {
	for i, c := range prefix {
		if t.at+i >= len(t.src) || t.src[t.at+i] != c {
			return false
		}
	}
	t.at += len(prefix)
	return true
}

func (t *translator) while(accept func(rune) bool) string {
	start := t.at
	for t.more() && accept(t.peek()) {
		t.at++
	}
	return string(t.src[start:t.at])
}

func (t *translator) until(end rune) string {
	text := t.while(func(c rune) bool { return c != end })
	if t.next() != end {
		return t.fail("missing %c", end)
	}
	return text
}

func (t *translator) branches() []string {
	branches := []string{t.sequence()}
	for t.take("|") {
		t.choices++
		branches = append(branches, t.sequence())
	}
	return branches
}

func (t *translator) sequence() string {
	var items []string
	refusal := "nothing to repeat" // why the last item takes no repeat, if it takes none
	choicesBefore := t.choices     // the last item
	for t.skipComments(); t.more() && t.peek() != '|' && t.peek() != ')'; t.skipComments() {
		choices := t.choices
		if count, ok := t.repeatCount(); ok {
			if refusal != "" {
				return t.fail("%s", refusal)
			}
			t.nestsRepeats = t.nestsRepeats || count.isMany && choices > choicesBefore
			if count.varies {
				t.choices++
			}
			items[len(items)-1], refusal = t.repeat(items[len(items)-1], count.text), "multiple repeat"
		} else if anchor := t.anchor(); anchor != "" {
			items, refusal = append(items, anchor), "nothing to repeat"
		} else if item := t.atom(); item != "" {
			items, refusal = append(items, item), ""
			choicesBefore = choices
		}
	}
	return strings.Join(items, "")
}

func (t *translator) skipComments() {
	for {
		switch {
		case t.take("(?#"):
			t.until(')')
		case t.flags&Verbose != 0 && t.peek() == '#':
			t.while(func(c rune) bool { return c != '\n' })
		case t.flags&Verbose != 0 && t.more() && strings.ContainsRune(" \t\n\r\v\f", t.peek()):
			t.at++
		default:
			return
		}
	}
}

// repeatCount is how often an item is repeated.
type repeatCount struct {
	text           string
	varies, isMany bool
}

func (t *translator) repeatCount() (repeatCount, bool) {
	if c := t.peek(); c == '*' || c == '+' || c == '?' {
		return repeatCount{text: string(t.next()), varies: true, isMany: c != '?'}, true
	}
	start := t.at
	if t.take("{}") || !t.take("{") {
		t.at = start
		return repeatCount{}, false
	}
	low := t.while(isDigit)
	high := low
	if t.take(",") {
		high = t.while(isDigit)
	}
	if !t.take("}") {
		t.at = start
		return repeatCount{}, false
	}
	least, lowErr := strconv.ParseInt("0"+low, 10, 31)
	most, highErr := strconv.ParseInt("0"+high, 10, 31)
	switch {
	case lowErr != nil || highErr != nil:
		t.fail("the repetition number is too large")
	case high != "" && most < least:
		t.fail("min repeat greater than max repeat")
	}
	return repeatCount{
		text:   fmt.Sprintf("{%d,%s}", least, high),
		varies: high == "" || least < most, isMany: high == "" || most > fewRepeats,
	}, true
}

func (t *translator) repeat(item, count string) string {
	switch {
	case t.take("?"):
		return item + count + "?"
	case t.take("+"):
		return "(?>" + item + count + ")"
	}
	return item + count
}

func (t *translator) anchor() string {
	switch multiline := t.flags&Multiline != 0; {
	case multiline && t.take("^"):
		return "(?m:^)"
	case multiline && t.take("$"):
		return "(?m:$)"
	case t.take("^"), t.take(`\A`):
		return `\A`
	case t.take("$"):
		return `\Z`
	case t.take(`\Z`), t.take(`\z`):
		return `\z`
	case t.take(`\b`):
		return boundary(true, t.flags)
	case t.take(`\B`):
		return boundary(false, t.flags)
	}
	return ""
}

// boundary returns the pattern for the edge of a word, or for any other place.
func boundary(isEdge bool, flags Flags) string {
	if isEdge {
		return fmt.Sprintf("(?:(?<=[%[1]s])(?![%[1]s])|(?<![%[1]s])(?=[%[1]s]))", category('w', flags))
	}
	return fmt.Sprintf("(?:(?<=[%[1]s])(?=[%[1]s])|(?<![%[1]s])(?![%[1]s]))", category('w', flags))
}

func (t *translator) atom() string {
	switch c := t.next(); {
	case c == '.' && t.flags&DotAll != 0:
		return anyCharacter
	case c == '.':
		return "."
	case c == '[':
		return t.class()
	case c == '(':
		return t.group()
	case c == '\\':
		return t.escape()
	default:
		return literal(c, t.flags)
	}
}

func (t *translator) escape() string {
	if isCategory(t.peek()) {
		return charSet{categories: []rune{t.next()}}.pattern(t.flags)
	}
	if isDigit(t.peek()) {
		if number, size, octal := readNumericEscape(t.src[t.at:]); !octal {
			t.at += size
			return t.reference(number)
		}
	}
	return literal(t.characterEscape(), t.flags)
}

func (t *translator) reference(number int) string {
	switch {
	case number >= len(t.names):
		return t.fail("invalid group reference %d", number)
	case slices.Contains(t.open, number):
		return t.fail("cannot refer to an open group")
	case t.flags&IgnoreCase != 0:
		return fmt.Sprintf(`(?i:\k<%d>)`, number)
	}
	return fmt.Sprintf(`(?:\k<%d>)`, number)
}

func (t *translator) group() string {
	if t.depth++; t.depth > maxNesting {
		return t.fail("groups are nested more than %d deep", maxNesting)
	}
	defer func() { t.depth-- }()
	switch {
	case !t.take("?"):
		return t.capture("")
	case t.take("P<"):
		return t.namedCapture(t.until('>'))
	case t.take("P="):
		return t.reference(t.groupNumber(t.until(')')))
	case t.take("("):
		return t.conditional()
	}
	for _, kind := range []string{":", "=", "!", "<=", "<!", ">"} {
		if t.take(kind) {
			return "(?" + kind + t.groupBody()
		}
	}
	return t.flagGroup()
}

// groupBody reads up to and including the closing parenthesis.
func (t *translator) groupBody() string {
	body := strings.Join(t.branches(), "|")
	if !t.take(")") {
		return t.fail("missing ), unterminated subpattern")
	}
	return body + ")"
}

func (t *translator) namedCapture(name string) string {
	isPart := func(c rune) bool { return c == '_' || unicode.IsLetter(c) || unicode.IsDigit(c) }
	switch {
	case name == "" || isDigit(rune(name[0])) || strings.TrimFunc(name, isPart) != "":
		return t.fail("bad character in group name '%s'", name)
	case groupIndex(t.names, name) >= 0:
		return t.fail("redefinition of group name '%s'", name)
	}
	return t.capture(name)
}

func (t *translator) capture(name string) string {
	t.open, t.names = append(t.open, len(t.names)), append(t.names, name)
	body := t.groupBody()
	t.open = t.open[:len(t.open)-1]
	return "(" + body
}

func (t *translator) groupNumber(name string) int {
	number := groupIndex(t.names, name)
	if number < 0 {
		t.fail("unknown group name '%s'", name)
	}
	return number
}

func (t *translator) conditional() string {
	name := t.until(')')
	number, err := strconv.Atoi(name)
	if err != nil || number <= 0 {
		number = t.groupNumber(name)
	}
	branches := append(t.branches(), "")
	switch {
	case len(branches) > 3:
		return t.fail("conditional backref with more than two branches")
	case !t.take(")"):
		return t.fail("missing ), unterminated subpattern")
	}
	return fmt.Sprintf("(?(%d)(?:%s)|(?:%s))", number, branches[0], branches[1])
}

func (t *translator) flagGroup() string {
	start := t.at
	on, off := t.flagLetters(), Flags(0)
	if t.at > start && t.take(")") {
		t.global |= on
		t.flags |= on
		return ""
	}
	if t.take("-") {
		off = t.flagLetters()
	}
	if !t.take(":") {
		return t.fail("unknown extension ?%s", string(t.src[start:min(t.at+1, len(t.src))]))
	}
	outer := t.flags
	t.flags = (outer | on) &^ off
	body := t.groupBody()
	t.flags = outer
	return "(?:" + body
}

func (t *translator) flagLetters() (flags Flags) {
	meanings := map[rune]Flags{'i': IgnoreCase, 'm': Multiline, 's': DotAll, 'x': Verbose, 'a': ASCII, 'u': 0}
	for {
		flag, ok := meanings[t.peek()]
		if !ok {
			return flags
		}
		flags |= flag
		t.at++
	}
}

func groupIndex(names []string, name string) int {
	if name == "" {
		return -1
	}
	return slices.Index(names, name)
}
