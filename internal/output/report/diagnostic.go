package report

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"goplay/internal/diag"
	"goplay/internal/lazy"
	"goplay/internal/output/credential"
	"goplay/internal/project/loader"
)

// deprecation is the name of the warnings that the setting deprecation_warnings turns off.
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
	first, more, _ := strings.Cut(w.Msg, "\n")
	if w.Name != "" {
		first += " [" + w.Name + "]"
	}
	lines := []string{t.paragraph("warning: ", first+"\n"+more)}
	if !w.Pos.IsZero() {
		lines = append(lines, "  "+place(w.Pos))
	}
	if w.Hint != "" {
		lines = append(lines, t.paragraph("  hint: ", w.Hint))
	}
	t.out.errorLine("WARNING", c, strings.Join(lines, "\n"))
}

// muted reports whether a warning is turned off. It treats "-" and "_" in a name as the same.
func (t *Text) muted(name string) bool {
	return name == deprecation && !t.display.Deprecations || slices.ContainsFunc(t.display.Muted, func(muted string) bool {
		return strings.ReplaceAll(muted, "_", "-") == strings.ReplaceAll(name, "_", "-")
	})
}

func (t *Text) printError(f failure) {
	label, level, c := "error: ", "ERROR", t.colors.failed
	if f.ignored {
		label, level, c = "ignored: ", "WARNING", t.colors.skip
	}
	lines := []string{t.paragraph(label, strings.TrimRight(f.err.Msg, "\r\n")+onHosts(f.hosts))}
	if pos := f.err.Pos; !pos.IsZero() {
		if source, ok := t.sources.line(pos); ok && !f.hideSource {
			pos = atOffendingName(pos, source, f.err)
			lines = append(lines, "  "+place(pos), "  "+strings.Join(excerpt(credential.InSource(source), pos), "\n  "))
		} else {
			lines = append(lines, "  "+place(pos))
		}
	}
	if t.options.AnsibleErrors {
		lines = inAnsibleForm(f.err, lines)
	}
	for _, note := range f.err.Notes {
		lines = append(lines, t.paragraph("  note: ", noteText(note)))
	}
	if f.err.Hint != "" {
		lines = append(lines, t.paragraph("  hint: ", f.err.Hint))
	}
	lines = append(lines, outputLines("  ", f.output, f.hosts)...)
	t.out.errorLine(level, c, strings.Join(lines, "\n"))
}

// inAnsibleForm replaces an error's first lines, which are its text and its place, if it has one.
func inAnsibleForm(err *diag.Error, lines []string) []string {
	lines[0] = "[ERROR]: " + oneLine(strings.TrimSpace(err.Msg))
	if pos := err.Pos; !pos.IsZero() {
		pos.Line, pos.Col = max(pos.Line, 1), max(pos.Col, 1)
		lines[1] = "Origin: " + pos.String()
	}
	return lines
}

var culprit = lazy.Regexp(`^'(\w+)' is undefined$|has no attribute '(\w+)'$|^No \w+ named '([\w.]+)'`)

// atOffendingName moves pos forward to the name that an error is about. In YAML, an error points only at its string's start.
func atOffendingName(pos diag.Pos, source string, err *diag.Error) diag.Pos {
	match, line := culprit().FindStringSubmatch(err.Msg), []rune(source)
	if match == nil || pos.Col < 1 || pos.Col > len(line) {
		return pos
	}
	rest := string(line[pos.Col-1:])
	if at := regexp.MustCompile(`\b` + regexp.QuoteMeta(strings.Join(match[1:], "")) + `\b`).FindStringIndex(rest); at != nil {
		pos.Col += utf8.RuneCountInString(rest[:at[0]])
	}
	return pos
}

// paragraph indents the later lines of a message, so that none of them can be mistaken for a line of goplay's own.
func (t *Text) paragraph(label, text string) string {
	return t.wrap(label, "    ", strings.ReplaceAll(text, "\r\n", "\n"))
}

func onHosts(hosts []string) string {
	if len(hosts) == 0 {
		return ""
	}
	return " (on " + listed(hosts) + ")"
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

// readSource returns nothing for a pipe, which cannot be read twice, or for a vault, whose lines are encrypted.
func readSource(path string) []string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, err := loader.ReadFile(path)
	text := strings.TrimPrefix(string(data), "\ufeff")
	if err != nil || strings.HasPrefix(text, "$ANSIBLE_VAULT") {
		return nil
	}
	return strings.Split(text, "\n")
}
