package files

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"goplay/internal/lazy"
	"goplay/internal/python/pyre"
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
	State          string  `arg:"state" default:"present" choices:"absent,present" doc:"Whether the block should be there."`
	Block          string  `arg:"block" alias:"content" doc:"The text. If it is empty, the block is removed."`
	Marker         string  `arg:"marker" default:"# {mark} ANSIBLE MANAGED BLOCK" doc:"The marker lines; {mark} stands for marker_begin or marker_end."`
	MarkerBegin    string  `arg:"marker_begin" default:"BEGIN" doc:"{mark} in the opening marker."`
	MarkerEnd      string  `arg:"marker_end" default:"END" doc:"{mark} in the closing marker."`
	InsertAfter    string  `arg:"insertafter" excludes:"insertbefore" doc:"Pattern of the line that a new block follows, or EOF."`
	InsertBefore   *string `arg:"insertbefore" doc:"Pattern of the line that a new block precedes, or BOF."`
	PrependNewline bool    `arg:"prepend_newline" doc:"Keep a blank line above the block."`
	AppendNewline  bool    `arg:"append_newline" doc:"Keep a blank line below the block."`
	Create         bool    `arg:"create" doc:"Make the file and its folders if they are missing."`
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
	case m.State == "absent" || m.Block == "":
		message = "Block removed"
	}
	edit, err := file.save(ctx, task, text)
	if err != nil {
		return failedAt(file.File, err)
	}
	if vagueMarker(m.Marker) {
		edit.Warn("marker has no {mark} and no word, so the block is found only as long as its text stays the same")
	}
	return edit.planWithDiffs(message), nil
}

func (m *blockInFile) edit(text string) (string, error) {
	begin, end, err := m.markers()
	if err != nil {
		return "", err
	}
	if m.Block == "" && vagueMarker(m.Marker) {
		return text, nil
	}
	lines, block := splitLines(text), begin+"\n"+terminated(m.Block)+end+"\n"
	at, after := findBlock(lines, begin, end, block)
	remove := m.State == "absent" || m.Block == ""
	switch {
	case at >= 0 && remove:
		return strings.Join(slices.Delete(lines, at, after), ""), nil
	case remove:
		return text, nil
	case at >= 0:
		lines = slices.Delete(lines, at, after)
	case begin == end && slices.Contains(lines, end+"\n"):
		// Ansible takes the last such line for both markers.
		at = passageOf(end).lastIn(lines)
		lines = slices.Delete(lines, at, at+1)
	default:
		if at, err = m.findPlace(text, lines); err != nil {
			return "", err
		}
	}
	if m.PrependNewline && at > 0 && chomp(lines[at-1]) != "" {
		block = "\n" + block
	}
	if m.AppendNewline && at < len(lines) && chomp(lines[at]) != "" {
		block += "\n"
	}
	return insertLines(lines, at, block), nil
}

// markers returns the opening and the closing marker. As in Ansible, their words may hold escapes such as \t.
func (m *blockInFile) markers() (begin, end string, err error) {
	mark, err := compile("marker", `\{mark\}`, 0)
	if err != nil {
		return "", "", err
	}
	if begin, _, err = mark.Sub(m.MarkerBegin, m.Marker, 0); err != nil {
		return "", "", fmt.Errorf("marker_begin: %w", err)
	}
	if end, _, err = mark.Sub(m.MarkerEnd, m.Marker, 0); err != nil {
		return "", "", fmt.Errorf("marker_end: %w", err)
	}
	return begin, end, nil
}

// findBlock returns the index of the old block's first line and of the line after it, or -1 twice. That is what
// lies between the last two markers, unless the wanted block is there and one of those is not its own.
func findBlock(lines []string, begin, end, wanted string) (at, after int) {
	opening, closing, whole := markerLines(begin), markerLines(end), markerLines(strings.TrimSuffix(wanted, "\n"))
	first, last, found := opening.lastIn(lines), closing.lastIn(lines), whole.lastIn(lines)
	vague := begin == end && vagueMarker(begin)
	if found >= 0 && (vague || first < found+len(whole) || last < found+len(whole)) {
		return found, found + len(whole)
	}
	if begin == end {
		first = opening.lastIn(lines[:max(last, 0)])
	}
	if vague || first < 0 || last < 0 {
		return -1, -1
	}
	return min(first, last), max(first+len(opening), last+len(closing))
}

// vagueMarker reports whether a marker is such as a blank line or a lone #, which the rest of a file may have too.
func vagueMarker(marker string) bool { return !strings.ContainsFunc(marker, unicode.IsLetter) }

// markerLines keeps the blank lines that end a marker, since they are written and removed with the block.
func markerLines(marker string) passage {
	lines := splitLines(marker + "\n")
	for i, line := range lines {
		lines[i] = chomp(line)
	}
	return lines
}

var multilineFlag = lazy.Regexp(`^(\(\?[a-zA-Z]+\))*\(\?[a-zA-Z]*m[a-zA-Z]*\)`)

// findPlace returns the index of the line above which a new block goes.
func (m *blockInFile) findPlace(text string, lines []string) (int, error) {
	anchor, option, offset := m.InsertAfter, "insertafter", 1
	switch {
	case m.InsertBefore != nil && *m.InsertBefore == "BOF":
		return 0, nil
	case m.InsertBefore != nil:
		anchor, option, offset = *m.InsertBefore, "insertbefore", 0
	case anchor == "" || anchor == "EOF":
		return len(lines), nil
	}
	re, err := compile(option, anchor, 0)
	if err != nil {
		return 0, err
	}
	var at int
	var match *pyre.Match
	if !multilineFlag().MatchString(anchor) {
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
