// Package pyini reads the default dialect of Python's configparser.
package pyini

import (
	"errors"
	"fmt"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/lazy"
	"goplay/internal/value"
)

// Defaults is the section whose entries every other section inherits.
const Defaults = "DEFAULT"

// Options are those of configparser.
type Options struct {
	CaseSensitive, AllowNoValue bool
	// Delimiters part a key from its value. Without any, they are "=" and ":".
	Delimiters []string
	// FirstSection, if set, holds the entries before any header.
	FirstSection string
	// InlineComments ends a line at a ";" that follows white space.
	InlineComments bool
	// OwnFirst puts a section's own entries before those that it inherits.
	OwnFirst bool
}

// Parse returns the sections by name, each with what it inherits. Defaults comes last. Errors and entries
// are placed in path.
func Parse(path, text string, options Options) (*value.Map, error) {
	if len(options.Delimiters) == 0 {
		options.Delimiters = []string{"=", ":"}
	}
	r := reader{Options: options, sections: value.NewMap(), defaults: value.NewMap()}
	if options.FirstSection != "" {
		r.section = value.NewMap()
		r.sections.Set(options.FirstSection, r.section)
	}
	number := 0
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		number++
		r.pos = diag.Pos{File: path, Line: number}
		if err := r.readLine(line); err != nil {
			return nil, diag.At(r.pos, err)
		}
	}
	r.closeValue()
	if r.sections.Len()*r.defaults.Len() > value.MaxItems {
		return nil, diag.At(diag.Pos{File: path}, value.ErrTooManyItems)
	}
	all := value.NewMap()
	for name, own := range r.sections.All() {
		section := r.defaults.Clone()
		if options.OwnFirst {
			section = own.(*value.Map).Clone()
			section.Update(r.defaults)
		}
		section.Update(own.(*value.Map))
		all.Set(name, section)
	}
	all.Set(Defaults, r.defaults)
	return all, nil
}

type reader struct {
	Options
	sections, defaults, section *value.Map
	// key is the entry that a line indented beyond indent continues, and lines is its value so far.
	key    string
	lines  []string
	indent int
	pos    diag.Pos
}

var inlineComment = lazy.Regexp(`\s;.*`)

func (r *reader) closeValue() {
	if r.lines != nil {
		r.section.Set(r.key, strings.TrimRight(strings.Join(r.lines, "\n"), "\n"))
	}
	r.lines = nil
}

func (r *reader) readLine(raw string) error {
	line := strings.TrimSpace(raw)
	indent := strings.Index(raw, line)
	if strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";") {
		return nil
	}
	if r.InlineComments {
		line = strings.TrimSpace(inlineComment().ReplaceAllString(line, ""))
	}
	if r.lines != nil && (line == "" || indent > r.indent) {
		r.lines = append(r.lines, line)
		return nil
	}
	if line == "" {
		return nil
	}
	r.closeValue()
	r.indent = indent
	if end := strings.LastIndexByte(line, ']'); line[0] == '[' && end > 1 {
		return r.openSection(line[1:end])
	}
	return r.readEntry(line)
}

func (r *reader) openSection(name string) error {
	switch {
	case name == Defaults:
		r.section = r.defaults
	case r.sections.Has(name):
		return fmt.Errorf("the section [%s] appears twice", name)
	default:
		r.section = value.NewMap()
		r.sections.Set(name, r.section)
	}
	return nil
}

func (r *reader) readEntry(line string) error {
	key := line
	for _, delimiter := range r.Delimiters {
		if before, after, found := strings.Cut(line, delimiter); found && len(before) < len(key) {
			key, r.lines = before, []string{strings.TrimSpace(after)}
		}
	}
	if r.key = strings.TrimSpace(key); !r.CaseSensitive {
		r.key = strings.ToLower(r.key)
	}
	switch {
	case key == "" || r.lines == nil && !r.AllowNoValue:
		return errors.New("expected key = value, or a [section]")
	case r.section == nil:
		return diag.Errorf(diag.General, r.pos, "%s is not in a section", r.key).WithHint("put a [section] line above it")
	case r.section.Has(r.key):
		return fmt.Errorf("%s is already set on line %d", r.key, r.section.PosOf(r.key).Line)
	}
	r.section.SetAt(r.key, nil, r.pos)
	return nil
}
