package facts

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"goplay/internal/lazy"
	"goplay/internal/python/pyini"
	"goplay/internal/value"
)

// localFacts reads the user's *.fact files. A file that fails gives a warning, and its fact holds the warning's text.
func localFacts(s *snapshot, facts *value.Map) {
	local := value.NewMap()
	for _, file := range below(s.sections, "local ") {
		fact, problem := s.localFact(file)
		if problem != "" {
			fact, s.warnings = problem, append(s.warnings, problem)
		}
		local.Set(strings.TrimSuffix(path.Base(file), ".fact"), fact)
	}
	facts.Set("local", local)
}

func (s *snapshot) localFact(file string) (fact any, problem string) {
	if _, dangling := s.sections["dangling "+file]; dangling {
		return nil, fmt.Sprintf("Could not stat fact (%s): the link's target does not exist", file)
	}
	if failure, failed := s.sections["failed "+file]; failed {
		return nil, fmt.Sprintf("Failure executing fact script (%s), %s", file, failure)
	}
	text := strings.TrimPrefix(s.sections["local "+file], "\uFEFF")
	if fact, err := value.ParseJSON(text); err == nil {
		return fact, ""
	}
	sections, err := pyini.Parse(file, text, pyini.Options{OwnFirst: true})
	if err != nil {
		return nil, "error loading facts as JSON or ini - please check content: " + file
	}
	sections.Delete(pyini.Defaults)
	if err := interpolate(sections); err != nil {
		return nil, fmt.Sprintf("error loading facts as ini - please check content: %s (%v)", file, err)
	}
	return sections, ""
}

// percentForm matches each percent sign of an INI value, with the second sign or the (name)s that must follow it.
var percentForm = lazy.Regexp(`%(%|\([^)]+\)s)?`)

// interpolate replaces %(name)s with that option of the same section, and %% with one sign.
func interpolate(sections *value.Map) error {
	// The text comes from a host, so nesting and repetition must not make it grow without limit.
	const deepest = 10
	budget := 16 << 20
	var problem error
	var expand func(section *value.Map, text string, depth int) string
	expand = func(section *value.Map, text string, depth int) string {
		return percentForm().ReplaceAllStringFunc(text, func(form string) string {
			if form == "%%" || problem != nil {
				return "%"
			}
			other, found := section.Value(strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(form, "%("), ")s"))).(string)
			switch budget -= len(other) + len(form); {
			case form == "%":
				problem = errors.New("'%' must be followed by '%' or '('")
			case !found:
				problem = fmt.Errorf("%s names no option", form)
			case depth == deepest || budget < 0:
				problem = fmt.Errorf("%s expands without end", form)
			default:
				return expand(section, other, depth+1)
			}
			return ""
		})
	}
	for _, entry := range sections.All() {
		section := entry.(*value.Map)
		written := section.Clone()
		for name, text := range written.All() {
			section.Set(name, expand(written, text.(string), 0))
		}
	}
	return problem
}

// toolFacts copies the JSON that facter or ohai prints into the facts, with the tool's name before each key.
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
