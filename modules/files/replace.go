package files

import (
	"context"
	"fmt"

	"goplay/internal/python/pyre"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var replaceDefinition = modules.Definition{
	Name:          "ansible.builtin.replace",
	ObservesFiles: true,
	Summary:       "Replaces every match of a pattern in a text file.",
	New:           func() modules.Module { return &replace{} },
}

type replace struct {
	textOptions
	Regexp  string `arg:"regexp,required" doc:"Python pattern; ^ and $ match at each line."`
	Replace string `arg:"replace" doc:"What a match becomes; it may name the pattern's groups."`
	After   string `arg:"after" doc:"Only replace below the first match of this pattern."`
	Before  string `arg:"before" doc:"Only replace above a match of this pattern."`
}

func (m *replace) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	file, plan, err := m.openLines(ctx, task)
	if err != nil {
		return plan, err
	}
	if !file.Exists {
		return file.missing("Path")
	}
	start, end, err := m.section(file.text)
	if err != nil {
		return modules.Plan{}, err
	}
	if start < 0 {
		message := "Pattern for before/after params did not match the given file: " + m.sectionPattern()
		return fields("before and after match no part of "+m.Path, "msg", message, "rc", 0), nil
	}
	re, err := compile("regexp", m.Regexp, pyre.Multiline)
	if err != nil {
		return modules.Plan{}, err
	}
	section, count, err := re.Sub(m.Replace, file.text[start:end], 0)
	if err != nil {
		return modules.Plan{}, fmt.Errorf("cannot replace in %s: %w", m.Path, err)
	}
	file.header = m.Path
	edit, err := file.save(ctx, task, file.text[:start]+section+file.text[end:])
	if err != nil {
		return failedAt(file.File, err)
	}
	plan = edit.PlanAt(m.Path, "msg", edit.message(fmt.Sprintf("%d replacements made", count)), "rc", 0)
	if task.Diff && edit.edited {
		plan.Result.Set("diff", hostfile.DiffField(edit.content))
	}
	return bareOnFailure(plan, file.File), nil
}

func (m *replace) sectionPattern() string {
	if m.After != "" && m.Before != "" {
		return m.After + "(?P<subsection>.*?)" + m.Before
	}
	return m.After + "(?P<subsection>.*)" + m.Before
}

// section returns the offsets of the part of text that after and before leave, or -1 twice.
func (m *replace) section(text string) (start, end int, err error) {
	if m.After == "" && m.Before == "" {
		return 0, len(text), nil
	}
	re, err := compile("before or after", m.sectionPattern(), pyre.DotAll)
	if err != nil {
		return -1, -1, err
	}
	match, err := re.Search(text)
	if match == nil {
		return -1, -1, err
	}
	start, end = match.Span(re.GroupIndex("subsection"))
	return start, end, nil
}
