package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"

	"goplay/internal/output/event"
	"goplay/internal/value"
)

func (t *Text) diffs(r *event.Result) {
	if r.NoLog {
		return
	}
	var w diffWriter
	for _, diff := range r.Diffs {
		if diff.Before != nil || diff.After != nil {
			t.unified(&w, diff)
		}
		w.write("", diff.Prepared)
	}
	if w.plain.Len() > 0 {
		t.out.painted(w.painted.String(), w.plain.String())
	}
}

type diffWriter struct{ painted, plain strings.Builder }

func (w *diffWriter) write(c color, text string) {
	text = printable(text)
	w.plain.WriteString(text)
	w.painted.WriteString(c.paint(text))
}

func (t *Text) unified(w *diffWriter, diff event.Diff) {
	skipped := narrow(&diff, t.display.DiffContext)
	before, after := t.diffLines(diff.Before), t.diffLines(diff.After)
	if slices.Equal(before, after) {
		return
	}
	w.write(t.colors.diffRemove, diffHeader("--- before", diff.BeforeHeader))
	w.write(t.colors.diffAdd, diffHeader("+++ after", diff.AfterHeader))
	t.hunks(w, before, after, skipped)
	w.write("", "\n")
}

// narrow cuts from two large texts most of what they both begin and end with, since comparing takes ten times their
// size in memory. It returns how many lines it has cut from the start.
func narrow(diff *event.Diff, context int) (skipped int) {
	const large, margin = 1 << 20, 1000
	before, _ := diff.Before.(string)
	after, _ := diff.After.(string)
	shorter := min(len(before), len(after))
	if shorter < large {
		return 0
	}
	head, tail := 0, 0
	for head < shorter && before[head] == after[head] {
		head++
	}
	for tail < shorter-head && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	for i := 0; i < context+margin && head+tail > 0; i++ {
		head = strings.LastIndexByte(before[:max(head-1, 0)], '\n') + 1
		_, rest, _ := strings.Cut(before[len(before)-tail:], "\n")
		tail = len(rest)
	}
	diff.Before, diff.After = before[head:len(before)-tail], after[head:len(after)-tail]
	return strings.Count(before[:head], "\n")
}

// hunks numbers the lines as if skipped ones came before them.
func (t *Text) hunks(w *diffWriter, before, after []string, skipped int) {
	if slices.Equal(before, after) {
		return
	}
	lines := func(c color, mark string, lines []string) {
		for _, line := range lines {
			w.write(c, mark+line)
		}
	}
	for _, hunk := range difflib.NewMatcher(before, after).GetGroupedOpCodes(t.display.DiffContext) {
		first, last := hunk[0], hunk[len(hunk)-1]
		w.write(t.colors.diffLines, "@@ -"+lineRange(skipped+first.I1, skipped+last.I2)+" +"+lineRange(skipped+first.J1, skipped+last.J2)+" @@\n")
		for _, op := range hunk {
			if op.Tag == 'e' {
				lines("", " ", before[op.I1:op.I2])
				continue
			}
			lines(t.colors.diffRemove, "-", before[op.I1:op.I2])
			lines(t.colors.diffAdd, "+", after[op.J1:op.J2])
		}
	}
}

func (t *Text) diffLines(side any) []string {
	var text string
	switch side := side.(type) {
	case nil:
	case string:
		text = side
	case value.Bytes:
		text = string(side)
	default:
		if t.display.ResultFormat == "yaml" {
			text = t.yaml(side, 4) + "\n"
		} else {
			text = indentedJSON(side, 4) + "\n"
		}
	}
	lines := slices.Collect(strings.Lines(text))
	if text != "" && !strings.HasSuffix(text, "\n") {
		lines[len(lines)-1] += "\n\\ No newline at end of file\n"
	}
	return lines
}

func diffHeader(side, name string) string {
	if name == "" {
		return side + "\n"
	}
	return side + ": " + name + "\n"
}

func lineRange(start, end int) string {
	switch end - start {
	case 0:
		return fmt.Sprintf("%d,0", start)
	case 1:
		return fmt.Sprint(start + 1)
	}
	return fmt.Sprintf("%d,%d", start+1, end-start)
}
