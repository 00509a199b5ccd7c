package jinja

import (
	"strings"
	"unicode"

	"goplay/internal/lazy"
	"goplay/internal/value"
)

func textFilterTable() map[string]runner {
	return map[string]runner{
		"string": func(c *call) any { return constant(str(c.input))(c) }, "upper": onText(simple(upper)), "lower": onText(simple(lower)),
		"capitalize": onText(simple(capitalize)), "title": onText(simple(titleFilter)),
		"trim": onText(stripper(strings.TrimFunc)), "replace": onText(replaceFilter), "format": onText(formatFilter),
		"center":    onText(func(s string, c *call) any { return pad(s, asInt(c.bind("width", 80)[0]), " ", 'c') }),
		"wordcount": onText(simple(wordCount)), "indent": indent, "truncate": truncate, "wordwrap": wordWrap,
		"pprint": func(c *call) any { return constant(repr(c.input))(c) },

		"safe": asMarkup(onText(simple(identity))), "e": asMarkup(onText(escapeOnce)), "escape": asMarkup(onText(escapeOnce)),
		"forceescape": asMarkup(onText(simple(escapeHTML))), "striptags": onText(simple(stripTags)),
		"tojson": asMarkup(toJSON), "urlencode": urlEncode, "urlize": onText(urlize), "xmlattr": xmlAttributes,
	}
}

func identity(s string) string { return s }

// onText makes a filter that first converts its input to text.
func onText(method textMethod) runner {
	return func(c *call) any { return method(plainText(c.input), c) }
}

// titleFilter starts a word after a space, a hyphen or an opening bracket, unlike str.title.
func titleFilter(s string) string {
	startsWord := true
	return joinWith("", []rune(s), func(r rune) string {
		change := lower
		if startsWord {
			change = upper
		}
		startsWord = value.IsSpace(r) || strings.ContainsRune("-({[<", r)
		return change(string(r))
	})
}

func replaceFilter(s string, c *call) any {
	args := c.bind("old", required, "new", required, "count", nil)
	if args[2] == nil {
		args[2] = -1
	}
	return replaceText(s, str(args[0]), str(args[1]), asInt(args[2]))
}

func formatFilter(s string, c *call) any {
	if len(c.named) == 0 {
		return formatPercent(s, newTuple(c.args...))
	}
	if len(c.args) > 0 {
		panic(failure("can't handle positional and keyword arguments at the same time"))
	}
	return formatPercent(s, c.namedDict())
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsNumber(r) }

func wordCount(s string) (count int) {
	for range strings.FieldsFuncSeq(s, func(r rune) bool { return !isWordRune(r) }) {
		count++
	}
	return count
}

func indent(c *call) any {
	args := c.bind("width", 4, "first", false, "blank", false)
	margin, isText := args[0].(string)
	if !isText {
		margin = repeatText(" ", asInt(args[0]))
	}
	isFirst := true
	return joinWith("\n", boundedLines(asText(c.input, "the text to indent")+"\n", false), func(line string) string {
		indented := line != "" || truth(args[2])
		if isFirst {
			indented, isFirst = truth(args[1]), false
		}
		if indented {
			return margin + line
		}
		return line
	})
}

func truncate(c *call) any {
	args := c.bind("length", 255, "killwords", false, "end", "...", "leeway", nil)
	limit, end, leeway := asInt(args[0]), asText(args[2], "end"), 5
	if args[3] != nil {
		leeway = asInt(args[3])
	}
	if limit < length(end) || leeway < 0 {
		panic(failure("truncate needs a length of at least %d, and a leeway of at least 0", length(end)))
	}
	if length(c.input)-leeway <= limit {
		return c.input
	}
	kept := string([]rune(asText(c.input, "the text to truncate"))[:limit-length(end)])
	if space := strings.LastIndexByte(kept, ' '); space >= 0 && !truth(args[1]) {
		kept = kept[:space]
	}
	return kept + end
}

func wordWrap(c *call) any {
	args := c.bind("width", 79, "break_long_words", true, "wrapstring", nil, "break_on_hyphens", true)
	w := wrapper{width: asInt(args[0]), breakLong: truth(args[1]), atHyphens: truth(args[3])}
	if w.width < 1 {
		panic(failure("invalid width %d (must be > 0)", w.width))
	}
	newline := c.origin.tree.syntax.Newline
	if args[2] != nil {
		newline = asText(args[2], "wrapstring")
	}
	return joinWith(newline, boundedLines(asText(c.input, "the text to wrap"), false), func(paragraph string) string {
		return joinWith(newline, w.wrap(paragraph), identity)
	})
}

// wrapper fills lines as Python's textwrap does.
type wrapper struct {
	width                int
	breakLong, atHyphens bool
}

var spacesOrWord = lazy.Regexp(`[ \t]+|[^ \t]+`)

// chunks cuts text at each place where a line may end.
func (w wrapper) chunks(text string) (chunks [][]rune) {
	for _, part := range spacesOrWord().FindAllString(text, maxItems+2) {
		checkItems(len(chunks))
		word, start := []rune(part), 0
		for i := 1; w.atHyphens && i < len(word); i++ {
			if breaksBefore(word, i) {
				chunks, start = append(chunks, word[start:i]), i
			}
		}
		chunks = append(chunks, word[start:])
	}
	return chunks
}

// breaksBefore reports whether word[i] follows a hyphen between letters, or is on either side of a dash between words.
func breaksBefore(word []rune, i int) bool {
	is := func(at int, test func(rune) bool) bool { return at >= 0 && at < len(word) && test(word[at]) }
	letter := func(at int) bool { return is(at, func(r rune) bool { return r == '_' || unicode.IsLetter(r) }) }
	hyphen := func(at int) bool { return is(at, func(r rune) bool { return r == '-' }) }
	if hyphen(i-1) == hyphen(i) {
		return false
	}
	if hyphen(i-1) && letter(i-2) && (letter(i-3) || hyphen(i-3) && letter(i-4)) &&
		letter(i) && (letter(i+1) || hyphen(i+1) && letter(i+2)) {
		return true
	}
	start, end := i, i
	for hyphen(start - 1) {
		start--
	}
	for hyphen(end) {
		end++
	}
	endsWord := func(r rune) bool { return isWordRune(r) || strings.ContainsRune(`!"'&.,?`, r) }
	return end-start > 1 && is(start-1, endsWord) && is(end, isWordRune)
}

func (w wrapper) wrap(text string) (lines []string) {
	isBlank := func(chunk []rune) bool { return strings.TrimFunc(string(chunk), value.IsSpace) == "" }
	for chunks := w.chunks(text); len(chunks) > 0; {
		if lines != nil && len(chunks[0]) > 0 && value.IsSpace(chunks[0][0]) && isBlank(chunks[0]) {
			chunks = chunks[1:]
		}
		var line [][]rune
		line, chunks = w.fill(chunks)
		if len(line) > 0 && isBlank(line[len(line)-1]) {
			line = line[:len(line)-1]
		}
		if len(line) > 0 {
			lines = append(lines, joinWith("", line, func(chunk []rune) string { return string(chunk) }))
		}
	}
	return lines
}

// fill takes one line's worth of chunks.
func (w wrapper) fill(chunks [][]rune) (line, rest [][]rune) {
	room := w.width
	for len(chunks) > 0 && len(chunks[0]) <= room {
		room -= len(chunks[0])
		line, chunks = append(line, chunks[0]), chunks[1:]
	}
	switch {
	case len(chunks) == 0 || len(chunks[0]) <= w.width || !w.breakLong && line != nil:
		return line, chunks
	case !w.breakLong:
		return chunks[:1], chunks[1:]
	}
	head := string(chunks[0][:room])
	if hyphen := strings.LastIndexByte(head, '-'); w.atHyphens && hyphen > 0 && strings.Trim(head[:hyphen], "-") != "" {
		room = length(head[:hyphen+1])
	}
	line, chunks[0] = append(line, chunks[0][:room]), chunks[0][room:]
	return line, chunks
}
