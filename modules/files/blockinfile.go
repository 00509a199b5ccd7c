package files

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"goplay/internal/pyre"
	"goplay/modules"
)

var blockInFileDefinition = modules.Definition{
	Name:          "ansible.builtin.blockinfile",
	ObservesFiles: true,
	Summary:       "Keeps a block of text between two marker lines in a file.",
	New:           func() modules.Module { return &blockInFile{} },
}

type blockInFile struct {
	textOptions
	State          string `arg:"state" default:"present" choices:"absent,present" doc:"Whether the block should be there."`
	Block          string `arg:"block" alias:"content" doc:"The text. If it is empty, the block is removed."`
	Marker         string `arg:"marker" default:"# {mark} ANSIBLE MANAGED BLOCK" doc:"The marker lines; {mark} stands for marker_begin or marker_end."`
	MarkerBegin    string `arg:"marker_begin" default:"BEGIN" doc:"{mark} in the opening marker."`
	MarkerEnd      string `arg:"marker_end" default:"END" doc:"{mark} in the closing marker."`
	InsertAfter    string `arg:"insertafter" excludes:"insertbefore" doc:"Pattern of the line that a new block follows, or EOF."`
	InsertBefore   string `arg:"insertbefore" doc:"Pattern of the line that a new block precedes, or BOF."`
	PrependNewline bool   `arg:"prepend_newline" doc:"Keep a blank line above the block."`
	AppendNewline  bool   `arg:"append_newline" doc:"Keep a blank line below the block."`
	Create         bool   `arg:"create" doc:"Make the file and its folders if they are missing."`
}

func (m *blockInFile) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	file, plan, err := m.open(ctx, task)
	switch {
	case err != nil:
		return plan, err
	case !file.Exists && !m.Create:
		return file.missing("Path")
	case !file.Exists && m.State == "absent":
		return fields(m.Path+" does not exist", "msg", "File "+m.Path+" not present"), nil
	}
	text, err := m.edit(file.text)
	if err != nil {
		return modules.Plan{}, err
	}
	message := "Block inserted"
	switch {
	case !file.Exists:
		message = "File created"
	case text == file.text:
		message = ""
	case m.State == "absent" || m.Block == "":
		message = "Block removed"
	}
	edit, err := file.save(ctx, task, text, message)
	return edit.Plan("msg", edit.message), err
}

func (m *blockInFile) edit(text string) (string, error) {
	lines := splitLines(text)
	begin, end := strings.ReplaceAll(m.Marker, "{mark}", m.MarkerBegin), strings.ReplaceAll(m.Marker, "{mark}", m.MarkerEnd)
	at, last := findBlock(lines, begin, end)
	remove := m.State == "absent" || m.Block == ""
	switch {
	case at >= 0 && remove:
		return strings.Join(slices.Delete(lines, at, last+1), ""), nil
	case remove:
		return text, nil
	case at >= 0:
		lines = slices.Delete(lines, at, last+1)
	default:
		var err error
		if at, err = m.findPlace(text, lines); err != nil {
			return "", err
		}
	}
	block := begin + "\n" + terminated(m.Block) + end + "\n"
	if m.PrependNewline && at > 0 && chomp(lines[at-1]) != "" {
		block = "\n" + block
	}
	if m.AppendNewline && at < len(lines) && chomp(lines[at]) != "" {
		block += "\n"
	}
	return insertLines(lines, at, block), nil
}

// findBlock returns the indexes of the last two marker lines, in order, or -1 twice.
func findBlock(lines []string, begin, end string) (first, last int) {
	is := func(marker string) func(string) bool {
		return func(line string) bool { return chomp(line) == marker }
	}
	last = indexLine(lines, false, is(end))
	if begin == end {
		lines = lines[:max(last, 0)]
	}
	first = indexLine(lines, false, is(begin))
	if first < 0 || last < 0 {
		return -1, -1
	}
	return min(first, last), max(first, last)
}

var multilineFlag = regexp.MustCompile(`^(\(\?[a-zA-Z]+\))*\(\?[a-zA-Z]*m[a-zA-Z]*\)`)

// findPlace returns the index of the line above which a new block goes.
func (m *blockInFile) findPlace(text string, lines []string) (int, error) {
	anchor, option, offset := cmp.Or(m.InsertAfter, m.InsertBefore), "insertbefore", 0
	if m.InsertAfter != "" {
		option, offset = "insertafter", 1
	}
	switch {
	case m.InsertBefore == "BOF":
		return 0, nil
	case anchor == "" || m.InsertAfter == "EOF":
		return len(lines), nil
	}
	re, err := compile(option, anchor, 0)
	if err != nil {
		return 0, err
	}
	var at int
	var match *pyre.Match
	if !multilineFlag.MatchString(anchor) {
		at, match, err = searchLines(re, lines, false)
	} else if match, err = re.Search(text); match != nil {
		// Such a pattern may span lines. Its first match counts.
		position, end := match.Span(0)
		if m.InsertAfter != "" {
			position = end
		}
		at = strings.Count(text[:position], "\n")
	}
	if match == nil {
		return len(lines), err
	}
	return min(at+offset, len(lines)), nil
}
