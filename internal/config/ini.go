package config

import (
	"strings"

	"goplay/internal/diag"
)

// iniFile holds values by section, then by lower-case key.
type iniFile map[string]map[string]*source

// parseINI reads the dialect of Python's configparser: "=" or ":" after a key, indented continuation lines,
// whole-line comments with "#" or ";", and inline comments with ";" alone.
func parseINI(path, text string) (iniFile, error) {
	file := iniFile{}
	var section map[string]*source
	var open *source
	var openLines []string
	var openIndent int
	closeValue := func() {
		if open != nil {
			open.text = strings.TrimSpace(strings.Join(openLines, "\n"))
		}
		open = nil
	}
	for i, raw := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		pos := diag.Pos{File: path, Line: i + 1}
		line := stripComment(raw)
		indent := len(raw) - len(strings.TrimLeft(raw, " \t"))
		if line == "" {
			continue
		}
		if open != nil && indent > openIndent {
			openLines = append(openLines, line)
			continue
		}
		closeValue()
		if end := strings.LastIndexByte(line, ']'); line[0] == '[' && end > 1 {
			name := line[1:end]
			if file[name] == nil {
				file[name] = map[string]*source{}
			} else if name != "DEFAULT" {
				return nil, diag.Errorf(diag.Usage, pos, "the section [%s] appears twice", name)
			}
			section = file[name]
			continue
		}
		cut := strings.IndexAny(line, "=:")
		if cut < 1 {
			return nil, diag.Errorf(diag.Usage, pos, "expected key = value, or a [section]")
		}
		key := strings.ToLower(strings.TrimSpace(line[:cut]))
		if section == nil {
			return nil, diag.Errorf(diag.Usage, pos, "%s is not in a section", key).WithHint("put [defaults] above it")
		}
		if earlier := section[key]; earlier != nil {
			return nil, diag.Errorf(diag.Usage, pos, "%s is already set on line %d", key, earlier.pos.Line)
		}
		open, openLines, openIndent = &source{name: key, pos: pos}, []string{line[cut+1:]}, indent
		section[key] = open
	}
	closeValue()
	return file, nil
}

func stripComment(line string) string {
	line = strings.TrimSpace(line)
	if strings.HasPrefix(line, "#") {
		return ""
	}
	for i := range len(line) {
		if line[i] == ';' && (i == 0 || line[i-1] == ' ' || line[i-1] == '\t') {
			return strings.TrimSpace(line[:i])
		}
	}
	return line
}
