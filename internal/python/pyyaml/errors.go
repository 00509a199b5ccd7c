package pyyaml

import (
	"reflect"
	"strings"

	"gopkg.in/yaml.v3"

	"goplay/internal/diag"
	"goplay/internal/lazy"
)

const quoteTemplateHint = `a value that starts with {{ must be quoted whole, as in "{{ name }}/path"`

var (
	errorPrefix      = lazy.Regexp(`^yaml: (line \d+: )?`)
	unquotedTemplate = lazy.Regexp(`(^\s*-|:)\s+\{\{`)
	partlyQuoted     = lazy.Regexp(`(^\s*-|:)\s+("[^"]*"|'[^']*')\s*[^\s#:,\]}]`)
)

// parseError places an error of yaml.v3. Its message has only the line where the enclosing block starts,
// so the exact place is read from the decoder's fields.
func parseError(decoder *yaml.Decoder, err error, text, file string) error {
	outer := reflect.ValueOf(decoder).Elem().FieldByName("parser").Elem()
	state := outer.FieldByName("parser")
	place := func(mark reflect.Value) diag.Pos {
		return diag.Pos{File: file, Line: int(mark.FieldByName("line").Int()) + 1, Col: int(mark.FieldByName("column").Int()) + 1}
	}
	problem := errorPrefix().ReplaceAllString(err.Error(), "")
	pos := place(state.FieldByName("problem_mark"))
	switch {
	case strings.HasPrefix(problem, "unknown anchor"):
		// Its name is left out: it may be a password that starts with a star.
		problem, pos = "found an undefined alias", place(outer.FieldByName("event").FieldByName("start_mark"))
	case strings.HasPrefix(problem, "control characters"):
		pos = posAt(text, int(state.FieldByName("problem_offset").Int()), file)
	}
	failure := diag.Errorf(diag.Syntax, pos, "YAML parsing failed: %s", problem).WithHint(hintFor(problem, lineOf(text, pos.Line)))
	if context := state.FieldByName("context").String(); context != "" {
		if start := place(state.FieldByName("context_mark")); start.Line != pos.Line {
			failure.Notes = []diag.Note{{Pos: start, Text: context + " that starts here"}}
		}
	}
	return failure
}

func lineOf(text string, number int) string {
	for line := range strings.Lines(text) {
		if number--; number == 0 {
			return line
		}
	}
	return ""
}

func hintFor(problem, line string) string {
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	switch {
	case strings.Contains(indent, "\t"):
		return "indent with spaces; YAML allows no tabs there"
	case unquotedTemplate().MatchString(line):
		return quoteTemplateHint
	case strings.Contains(problem, "unknown escape"):
		return `inside double quotes a backslash is written \\; single quotes keep it as it is`
	case strings.Contains(problem, "undefined alias"):
		return "a value that starts with * must be quoted, unless it names an &anchor above"
	case partlyQuoted().MatchString(line):
		return "a value that starts with a quote must end with it; put other quotes around the whole value"
	case strings.Contains(problem, "mapping values are not allowed") && strings.Count(line, ": ") > 1:
		return `a value that holds ": " must be quoted`
	case strings.Contains(problem, "mapping values are not allowed"), strings.Contains(problem, "did not find expected"):
		return "check the indentation of this line and the one before it"
	}
	return ""
}
