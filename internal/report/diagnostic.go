package report

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/diag"
)

// deprecation names the warnings that deprecation_warnings switches off.
const deprecation = "legacy"

func (t *Text) warn(w diag.Warning) {
	c := t.colors.warn
	if w.Name == deprecation {
		c = t.colors.deprecate
	}
	if t.warned[w] || t.muted(w.Name) {
		return
	}
	t.warned[w] = true
	lines := []string{"warning: " + hanging(w.Msg)}
	if !w.Pos.IsZero() {
		lines = append(lines, place(w.Pos))
	}
	if w.Hint != "" {
		lines = append(lines, "hint: "+hanging(w.Hint))
	}
	t.out.errorLine("WARNING", c, strings.Join(lines, "\n  "))
}

// muted takes "-" and "_" in a name for the same.
func (t *Text) muted(name string) bool {
	return name == deprecation && !t.display.Deprecations || slices.ContainsFunc(t.display.Muted, func(muted string) bool {
		return strings.ReplaceAll(muted, "_", "-") == strings.ReplaceAll(name, "_", "-")
	})
}

func (t *Text) printError(f failure) {
	lines := []string{"error: " + hanging(f.err.Msg) + onHosts(f.hosts)}
	if pos := f.err.Pos; !pos.IsZero() {
		lines = append(lines, place(pos))
		if source, ok := t.sources.line(pos); ok && !f.hideSource {
			lines = append(lines, excerpt(source, pos)...)
		}
	}
	for _, note := range f.err.Notes {
		text := "note: " + hanging(note.Text)
		if !note.Pos.IsZero() {
			text += " (" + place(note.Pos) + ")"
		}
		lines = append(lines, text)
	}
	if f.err.Hint != "" {
		lines = append(lines, "hint: "+hanging(f.err.Hint))
	}
	t.out.errorLine("ERROR", t.colors.failed, strings.Join(lines, "\n  "))
}

// hanging indents a message's later lines, so that none can pass for a line of goplay's own.
func hanging(text string) string {
	return strings.ReplaceAll(strings.TrimRight(text, "\r\n"), "\n", "\n    ")
}

func onHosts(hosts []string) string {
	const mostNamed = 8
	switch {
	case len(hosts) == 0:
		return ""
	case len(hosts) > mostNamed:
		return fmt.Sprintf(" (on %s and %d more)", strings.Join(hosts[:mostNamed-1], ", "), len(hosts)-mostNamed+1)
	}
	return " (on " + strings.Join(hosts, ", ") + ")"
}

// place names a file below the working folder by its relative path.
func place(pos diag.Pos) string {
	if cwd, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(cwd, pos.File); err == nil && filepath.IsLocal(relative) {
			pos.File = relative
		}
	}
	return pos.String()
}

// excerpt shows a source line, cut down if it is long, and marks the word at pos.
func excerpt(source string, pos diag.Pos) []string {
	const mostBefore, mostAfter = 60, 80
	text := []rune(strings.ReplaceAll(source, "\t", " "))
	at := min(max(pos.Col-1, 0), len(text))
	before, after := string(text[:at]), string(text[at:])
	if at > mostBefore {
		before = "..." + string(text[at-mostBefore:at])
	}
	if len(text)-at > mostAfter {
		after = string(text[at:at+mostAfter]) + "..."
	}
	number := strconv.Itoa(pos.Line)
	lines := []string{number + " | " + before + after}
	if pos.Col == 0 {
		return lines
	}
	word := after
	if end := strings.IndexAny(after, " :,.|()[]{}\"'"); end >= 0 {
		word = after[:end]
	}
	return append(lines, strings.Repeat(" ", len(number))+" | "+
		strings.Repeat(" ", displayWidth(printable(before)))+strings.Repeat("^", max(displayWidth(word), 1)))
}

// sourceCache holds the lines of the files that errors have pointed at.
type sourceCache map[string][]string

func (c sourceCache) line(pos diag.Pos) (string, bool) {
	lines, known := c[pos.File]
	if !known {
		lines = readSource(pos.File)
		c[pos.File] = lines
	}
	if pos.Line < 1 || pos.Line > len(lines) {
		return "", false
	}
	return strings.TrimRight(lines[pos.Line-1], "\r"), true
}

// readSource gives nothing for a pipe, which cannot be read twice, or a vault, whose lines are not the ones meant.
func readSource(path string) []string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, err := os.ReadFile(path)
	text := strings.TrimPrefix(string(data), "\ufeff")
	if err != nil || strings.HasPrefix(text, "$ANSIBLE_VAULT") {
		return nil
	}
	return strings.Split(text, "\n")
}
