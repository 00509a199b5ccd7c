package preflight

import (
	"path/filepath"
	"strings"

	"goplay/internal/diag"
)

// acceptance is the setting preflight_accept.
type acceptance []*acceptedLine

// acceptedLine is a finding's title, and perhaps @ and the file or folder where it is accepted. * stands for any text.
type acceptedLine struct {
	written, title, path string
	used                 bool
}

func readAcceptance(setting string) (lines acceptance) {
	for line := range strings.Lines(setting) {
		if line = strings.TrimSpace(line); line != "" {
			title, path, _ := strings.Cut(line, " @ ")
			lines = append(lines, &acceptedLine{written: line, title: squeezed(title), path: strings.TrimSpace(path)})
		}
	}
	return lines
}

// squeezed undoes the wrapping of a title that was copied from a report.
func squeezed(text string) string { return strings.Join(strings.Fields(text), " ") }

func (a acceptance) covers(title string, pos diag.Pos) (covered bool) {
	for _, line := range a {
		// The path may start at any folder, so that it holds wherever the project is checked out.
		place := "*/" + strings.Trim(filepath.Clean(line.path), "/") + "/*"
		if fits(line.title, squeezed(title)) && (line.path == "" || fits(place, "/"+pos.File+"/")) {
			line.used, covered = true, true
		}
	}
	return covered
}

func (a acceptance) unused() (lines []string) {
	for _, line := range a {
		if !line.used {
			lines = append(lines, line.written)
		}
	}
	return lines
}
