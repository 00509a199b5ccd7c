package files

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/internal/python/pycodec"
	"goplay/internal/python/pyre"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

// textOptions are shared by the modules that edit part of a text file.
type textOptions struct {
	Path     string `arg:"path,required,path" alias:"dest,destfile,name" doc:"File to edit."`
	Encoding string `arg:"encoding" default:"utf-8" doc:"The file's encoding."`
	hostfile.Attrs
	hostfile.Safeguards
}

// textFile is a host's file that is being edited.
type textFile struct {
	transport.File
	options *textOptions
	// text is the decoded content.
	text string
	// header names the file in a diff.
	header string
}

// The rc of a task whose path is a folder, or is missing.
const (
	rcIsFolder = 256
	rcMissing  = 257
)

// open reads the file, which may be missing. On failure, the plan holds the result fields.
func (o *textOptions) open(ctx context.Context, task *modules.Task) (*textFile, modules.Plan, error) {
	file, err := hostfile.Read(ctx, task, o.Path)
	if file.IsDir() {
		return nil, fields("", "rc", rcIsFolder), err
	}
	if err != nil {
		return nil, modules.Plan{}, err
	}
	text, err := pycodec.Decode(string(file.Content), o.Encoding)
	if err != nil {
		return nil, modules.Plan{}, fmt.Errorf("cannot read %s: %w", o.Path, err)
	}
	return &textFile{File: file, options: o, text: text, header: o.Path + " (content)"}, modules.Plan{}, nil
}

// openLines is open with every line ending read as \n, which is how Ansible writes them back after an edit.
func (o *textOptions) openLines(ctx context.Context, task *modules.Task) (*textFile, modules.Plan, error) {
	file, plan, err := o.open(ctx, task)
	if err == nil && strings.Contains(file.text, "\r") {
		file.text = value.UnixLineEnds(file.text)
	}
	return file, plan, err
}

func (f *textFile) missing(noun string) (modules.Plan, error) {
	return fields("", "rc", rcMissing), hostfile.Failf("%s %s does not exist !", noun, f.Path)
}

// saved is the outcome of an edit.
type saved struct {
	*hostfile.Batch
	hostfile.Stored
	file *textFile
	// content is the diff of the text. Both sides are empty unless the task wants diffs.
	content event.Diff
	edited  bool
}

// save plans giving the file its new text and its attributes.
func (f *textFile) save(ctx context.Context, task *modules.Task, text string) (*saved, error) {
	s := &saved{Batch: hostfile.NewBatch(task), file: f, content: f.diff(task, text)}
	content := f.Content
	if !f.Exists || text != f.text {
		encoded, err := pycodec.Encode(text, f.options.Encoding)
		if err != nil {
			return nil, fmt.Errorf("cannot write %s: %w", f.Path, err)
		}
		content = []byte(encoded)
	}
	if s.edited = !f.Exists || !bytes.Equal(content, f.Content); s.edited {
		s.Show(s.content)
	}
	if !f.Exists {
		if err := s.MkdirAll(ctx, hostfile.Dir(f.Path), hostfile.Attrs{}, nil); err != nil {
			return nil, err
		}
	}
	var err error
	s.Stored, err = s.Store(ctx, f.File, content, f.options.Attrs, f.options.Safeguards)
	return s, err
}

func (f *textFile) diff(task *modules.Task, text string) event.Diff {
	diff := event.Diff{Before: "", After: "", BeforeHeader: f.header, AfterHeader: f.header}
	if task.Diff {
		diff.Before, diff.After = f.text, text
	}
	return diff
}

// message returns the result's msg, given the words for the edit of the text.
func (s *saved) message(edit string) string {
	if !s.edited {
		edit = ""
	}
	if s.Attrs.Empty() {
		return edit
	}
	return strings.TrimPrefix(edit+" and ownership, perms or SE linux context changed", " and ")
}

// planWithDiffs returns the plan of lineinfile or blockinfile, whose result has a diff field even without --diff.
func (s *saved) planWithDiffs(edit string, more ...any) modules.Plan {
	content, attrs := hostfile.DiffField(s.content), s.Attrs.Diff(s.file.Path+" (file attributes)")
	final := []any{"msg", s.message(edit), "diff", []any{content, hostfile.DiffField(attrs)}}
	if s.file.Exists {
		if !s.Attrs.Empty() {
			s.Show(attrs)
		}
		return bareOnFailure(s.PlanAt(s.file.Path, append(more, final...)...), s.file.File)
	}
	// Ansible compares attributes only once there is a file.
	plan := s.PlanAt(s.file.Path, append(more, "msg", edit, "diff", content)...)
	plan.Finish = func(_ context.Context, result *modules.Result) error {
		if result.Set(final...); !s.Attrs.Empty() && s.Len() > 0 {
			result.Diffs = append(result.Diffs, attrs)
		}
		return nil
	}
	return bareOnFailure(plan, s.file.File)
}

// splitLines cuts text after each newline.
func splitLines(text string) []string {
	lines := strings.SplitAfter(text, "\n")
	if lines[len(lines)-1] == "" {
		return lines[:len(lines)-1]
	}
	return lines
}

func chomp(line string) string { return strings.TrimRight(line, "\r\n") }

func terminated(line string) string {
	if strings.HasSuffix(line, "\n") {
		return line
	}
	return line + "\n"
}

// insertLines returns the text of lines with added put before lines[at], ending the line above if it was open.
func insertLines(lines []string, at int, added string) string {
	above := strings.Join(lines[:at], "")
	if above != "" {
		above = terminated(above)
	}
	return above + added + strings.Join(lines[at:], "")
}

// compile compiles the pattern that an option holds.
func compile(option, pattern string, flags pyre.Flags) (*pyre.Regexp, error) {
	re, err := pyre.Compile(pattern, flags)
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid regular expression: %w", option, err)
	}
	return re, nil
}

// searchLines returns the index of the last line that matches, or of the first; -1 if there is none.
func searchLines(re *pyre.Regexp, lines []string, first bool) (int, *pyre.Match, error) {
	var match *pyre.Match
	var err error
	i := indexLine(lines, first, func(line string) bool {
		match, err = re.Search(line)
		return match != nil || err != nil
	})
	return i, match, err
}

func indexLine(lines []string, first bool, matches func(string) bool) int {
	for i := range lines {
		if !first {
			i = len(lines) - 1 - i
		}
		if matches(lines[i]) {
			return i
		}
	}
	return -1
}
