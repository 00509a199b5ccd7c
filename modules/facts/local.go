package facts

import (
	"fmt"
	"path"
	"strings"

	"goplay/internal/value"
)

// localFacts reads the user's *.fact files. One that fails becomes a warning, and its fact the warning's text.
func localFacts(s *snapshot, facts *value.Map) {
	local := value.NewMap()
	for _, file := range below(s.sections, "local ") {
		fact, ok := parseLocalFact(s.sections["local "+file])
		problem := "error loading facts as JSON or ini - please check content: " + file
		if failure, failed := s.sections["failed "+file]; failed {
			problem, ok = fmt.Sprintf("Failure executing fact script (%s), %s", file, failure), false
		}
		if !ok {
			fact, s.warnings = problem, append(s.warnings, problem)
		}
		local.Set(strings.TrimSuffix(path.Base(file), ".fact"), fact)
	}
	facts.Set("local", local)
}

func parseLocalFact(text string) (any, bool) {
	text = strings.TrimPrefix(text, "\uFEFF")
	if fact, err := value.ParseJSON(text); err == nil {
		return fact, true
	}
	return parseINI(text)
}

// parseINI reads what Python's configparser does: names in lower case, indented lines that continue a value,
// and a DEFAULT section that every other inherits.
func parseINI(text string) (*value.Map, bool) {
	sections := value.NewMap()
	var section *value.Map
	var name string
	var parts []string
	var nameIndent int
	finishValue := func() {
		if name != "" {
			section.Set(name, strings.ReplaceAll(strings.TrimSpace(strings.Join(parts, "\n")), "%%", "%"))
		}
		name = ""
	}
	for raw := range strings.Lines(text) {
		line := strings.TrimSpace(raw)
		indent, separator := strings.Index(raw, line), strings.IndexAny(line, "=:")
		switch {
		case strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";"):
		case line == "" || name != "" && indent > nameIndent:
			parts = append(parts, line)
		case line[0] == '[' && strings.LastIndexByte(line, ']') > 1:
			finishValue()
			title := line[1:strings.LastIndexByte(line, ']')]
			if sections.Has(title) {
				return nil, false
			}
			section = value.NewMap()
			sections.Set(title, section)
		case section == nil || separator < 1:
			return nil, false
		default:
			finishValue()
			name, nameIndent = strings.ToLower(strings.TrimSpace(line[:separator])), indent
			parts = []string{strings.TrimSpace(line[separator+1:])}
			if section.Has(name) {
				return nil, false
			}
		}
	}
	finishValue()
	inheritDefaults(sections)
	return sections, true
}

func inheritDefaults(sections *value.Map) {
	defaults, ok := sections.Value("DEFAULT").(*value.Map)
	if !ok {
		return
	}
	sections.Delete("DEFAULT")
	for _, entry := range sections.All() {
		for name, text := range defaults.All() {
			if section := entry.(*value.Map); !section.Has(name) {
				section.Set(name, text)
			}
		}
	}
}

// toolFacts takes over the JSON that facter or ohai prints, with the tool's name before each key.
func toolFacts(tool string) func(*snapshot, *value.Map) {
	return func(s *snapshot, facts *value.Map) {
		parsed, _ := value.ParseJSON(s.sections[tool])
		if found, ok := parsed.(*value.Map); ok {
			for name, fact := range found.All() {
				facts.Set(tool+"_"+strings.ReplaceAll(value.Str(name), "-", "_"), fact)
			}
		}
	}
}
