package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"goplay/internal/python/pyre"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var lineInFileDefinition = modules.Definition{
	Name:          "ansible.builtin.lineinfile",
	ObservesFiles: true,
	Summary:       "Keeps one line in a text file, or keeps matching lines out of it.",
	New:           func() modules.Module { return &lineInFile{} },
}

type lineInFile struct {
	textOptions
	State        string  `arg:"state" default:"present" choices:"absent,present" doc:"Whether the line should be there."`
	Line         *string `arg:"line" alias:"value" doc:"The line."`
	Regexp       *string `arg:"regexp" alias:"regex" excludes:"search_string" doc:"Pattern of the line to replace, or of the lines to remove."`
	SearchString *string `arg:"search_string" doc:"Like regexp, but plain text that the line contains."`
	Backrefs     bool    `arg:"backrefs" doc:"Fill the groups of regexp into the line. Without a match, nothing changes."`
	InsertAfter  string  `arg:"insertafter" excludes:"insertbefore" doc:"Pattern of the line that a new one follows, or EOF."`
	InsertBefore string  `arg:"insertbefore" doc:"Pattern of the line that a new one precedes, or BOF."`
	FirstMatch   bool    `arg:"firstmatch" doc:"Use the first line that matches, not the last."`
	Create       bool    `arg:"create" doc:"Make the file and its folders if they are missing."`
}

func (m *lineInFile) Validate() error {
	switch {
	case m.State == "absent" && m.Line == nil && m.Regexp == nil && m.SearchString == nil:
		return errors.New("one of line, search_string, or regexp is required with state=absent")
	case m.State == "absent":
	case m.Backrefs && m.Regexp == nil:
		return errors.New("regexp is required with backrefs=true")
	case m.Line == nil:
		return errors.New("line is required with state=present")
	}
	return nil
}

func (m *lineInFile) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	file, plan, err := m.openLines(ctx, task)
	switch {
	case err != nil:
		return plan, err
	case !file.Exists && m.State == "absent":
		return fields(m.Path+" does not exist", "msg", "file not present"), nil
	case !file.Exists && !m.Create:
		return file.missing("Destination")
	case m.State == "absent":
		plan, err = m.planAbsent(ctx, task, file)
	default:
		plan, err = m.planPresent(ctx, task, file)
	}
	if pattern := cmp.Or(m.Regexp, m.SearchString); pattern != nil && *pattern == "" {
		plan.Result.Warnings = append(plan.Result.Warnings,
			"An empty regexp or search_string matches every line. Write regexp: '^' if that is meant.")
	}
	return plan, err
}

func (m *lineInFile) planPresent(ctx context.Context, task *modules.Task, file *textFile) (modules.Plan, error) {
	text, message, err := m.ensure(file.text)
	if err != nil {
		return modules.Plan{}, err
	}
	if !file.Exists && text == "" {
		nothing := saved{Batch: hostfile.NewBatch(task), file: file, content: file.diff(task, text)}
		plan := nothing.planWithDiffs("", "backup", "")
		plan.Reason = "regexp matches no line of " + file.Path
		return plan, nil
	}
	return m.planEdit(ctx, task, file, text, message)
}

func (m *lineInFile) planEdit(ctx context.Context, task *modules.Task, file *textFile, text, message string, more ...any) (modules.Plan, error) {
	edit, err := file.save(ctx, task, text)
	if err != nil {
		return failedAt(file.File, err)
	}
	plan := edit.planWithDiffs(message, append(more, "backup", "")...)
	finish := plan.Finish
	plan.Finish = func(ctx context.Context, result *modules.Result) error {
		// This module alone has another name for the field.
		result.Fields.Delete("backup_file")
		if result.Set("backup", edit.Backup); finish == nil {
			return nil
		}
		return finish(ctx, result)
	}
	return plan, nil
}

func (m *lineInFile) planAbsent(ctx context.Context, task *modules.Task, file *textFile) (modules.Plan, error) {
	text, found, err := m.remove(file.text)
	if err != nil {
		return modules.Plan{}, err
	}
	return m.planEdit(ctx, task, file, text, fmt.Sprintf("%d line(s) removed", found), "found", found)
}

// pattern returns what regexp or search_string asks for, or nil if neither is given.
func (m *lineInFile) pattern() (*pyre.Regexp, error) {
	switch {
	case m.Regexp != nil:
		return compile("regexp", *m.Regexp, 0)
	case m.SearchString != nil:
		return compile("search_string", pyre.Escape(*m.SearchString), 0)
	}
	return nil, nil
}

func (m *lineInFile) remove(text string) (rest string, found int, err error) {
	re, err := m.pattern()
	if err != nil {
		return "", 0, err
	}
	if re == nil {
		rest, found = passageOf(*m.Line).removeFrom(splitLines(text))
		return rest, found, nil
	}
	var kept strings.Builder
	for line := range strings.Lines(text) {
		match, err := re.Search(line)
		if err != nil {
			return "", 0, err
		}
		if match != nil {
			found++
		} else {
			kept.WriteString(line)
		}
	}
	return kept.String(), found, nil
}

// ensure returns text with the line in it, and says what that took.
func (m *lineInFile) ensure(text string) (edited, message string, err error) {
	lines := splitLines(text)
	at, line, err := m.findMatch(lines)
	if err != nil {
		return "", "", err
	}
	wanted := passageOf(line)
	if at < 0 {
		place, err := m.findPlace(lines)
		if err != nil {
			return "", "", err
		}
		if at = wanted.lastIn(lines); at < 0 && !m.Backrefs {
			return insertLines(lines, place, line+"\n"), "line added", nil
		}
	}
	switch {
	case at < 0:
		return text, "", nil
	case !wanted.covers(lines, at) || strings.HasSuffix(line, "\r") && len(wanted) == 1:
		lines[at] = terminated(line)
	default:
		lines[at] = terminated(lines[at])
	}
	if edited = strings.Join(lines, ""); edited == text {
		return text, "", nil
	}
	return edited, "line replaced", nil
}

// findMatch returns the index of the line to replace, or -1, and what to put there.
func (m *lineInFile) findMatch(lines []string) (at int, line string, err error) {
	re, err := m.pattern()
	if re == nil {
		return -1, *m.Line, err
	}
	at, match, err := searchLines(re, lines, m.FirstMatch)
	if match == nil || !m.Backrefs {
		return at, *m.Line, err
	}
	line, err = match.Expand(*m.Line)
	return at, line, err
}

// findPlace returns the index of the line above which a new one would go.
func (m *lineInFile) findPlace(lines []string) (int, error) {
	option, anchor, offset := "insertbefore", m.InsertBefore, 0
	if anchor == "" {
		option, anchor, offset = "insertafter", m.InsertAfter, 1
	}
	if anchor == "BOF" {
		return 0, nil
	}
	if anchor == "" || m.InsertAfter == "EOF" {
		return len(lines), nil
	}
	re, err := compile(option, anchor, 0)
	if err != nil {
		return 0, err
	}
	at, _, err := searchLines(re, lines, m.FirstMatch)
	if at < 0 {
		return len(lines), err
	}
	return at + offset, err
}
