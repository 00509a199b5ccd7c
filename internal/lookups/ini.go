package lookups

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/pyre"
	"goplay/internal/value"
)

type iniOptions struct {
	undeclared
	File          string `arg:"file" default:"ansible.ini"`
	Type          string `arg:"type" default:"ini" choices:"ini,properties"`
	Section       string `arg:"section" default:"global"`
	Regexp        bool   `arg:"re"`
	Default       any    `arg:"default"`
	Encoding      string `arg:"encoding"`
	CaseSensitive bool   `arg:"case_sensitive"`
	AllowNoValue  bool   `arg:"allow_no_value" alias:"allow_none"`
	Interpolation bool   `arg:"interpolation" default:"true"`
}

func iniValues(_ context.Context, c call) ([]any, error) {
	return c.eachText(func(term string) ([]any, error) {
		key, inline := iniTerm(term)
		if key == "" {
			return nil, errors.New("a key to look up is required")
		}
		options := iniOptions{Default: ""}
		if err := c.decodeWith(&options, inline); err != nil {
			return nil, err
		}
		text, path, err := c.readText(options.File, options.Encoding)
		if err != nil {
			return nil, err
		}
		section, err := options.readSection(path, text)
		if err != nil {
			return nil, err
		}
		return options.search(section, key)
	})
}

// iniTerm splits "key name=value...". The key and the values may hold spaces.
func iniTerm(term string) (key string, options *value.Map) {
	options = value.NewMap()
	var open string
	for word := range strings.FieldsSeq(term) {
		if name, v, ok := strings.Cut(word, "="); ok {
			open = name
			options.Set(name, v)
		} else if open != "" {
			options.Set(open, value.Str(options.Value(open))+" "+word)
		} else {
			key = strings.TrimPrefix(key+" "+word, " ")
		}
	}
	return key, options
}

// readSection returns the wanted section's values, on top of those of [DEFAULT].
func (o iniOptions) readSection(path, text string) (*value.Map, error) {
	sections := map[string]*value.Map{"DEFAULT": value.NewMap()}
	var first *value.Map
	if o.Type == "properties" {
		first = value.NewMap()
		sections[o.Section] = first
	}
	reader := iniReader{options: o, sections: sections, section: first}
	for i, line := range splitLines(text) {
		if err := reader.readLine(line); err != nil {
			return nil, diag.At(diag.Pos{File: path, Line: i + 1}, err)
		}
	}
	if sections[o.Section] == nil {
		return nil, fmt.Errorf("%s has no section [%s]", path, o.Section)
	}
	section := sections["DEFAULT"].Clone()
	section.Update(sections[o.Section])
	return section, nil
}

// iniReader reads the default dialect of Python's configparser.
type iniReader struct {
	options  iniOptions
	sections map[string]*value.Map
	section  *value.Map
	// key is the entry that a line indented beyond indent continues.
	key    string
	indent int
}

func (r *iniReader) readLine(raw string) error {
	line := strings.TrimSpace(raw)
	indent := strings.Index(raw, line)
	if strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";") {
		return nil
	}
	if text, open := r.section.Value(r.key).(string); open && (line == "" || indent > r.indent) {
		r.section.Set(r.key, text+"\n"+line)
		return nil
	}
	if line == "" {
		return nil
	}
	r.key, r.indent = "", indent
	if end := strings.LastIndexByte(line, ']'); line[0] == '[' && end > 1 {
		name := line[1:end]
		if r.sections[name] == nil {
			r.sections[name] = value.NewMap()
		} else if name != "DEFAULT" {
			return fmt.Errorf("the section [%s] appears twice", name)
		}
		r.section = r.sections[name]
		return nil
	}
	return r.readEntry(line)
}

func (r *iniReader) readEntry(line string) error {
	var v any
	if cut := strings.IndexAny(line, "=:"); cut > 0 {
		line, v = strings.TrimSpace(line[:cut]), strings.TrimSpace(line[cut+1:])
	} else if cut == 0 || !r.options.AllowNoValue {
		return errors.New("expected key = value, or a [section]")
	}
	r.key = r.options.fold(line)
	switch {
	case r.section == nil:
		return fmt.Errorf("%s is not in a section", r.key)
	case r.section.Has(r.key):
		return fmt.Errorf("%s is set twice", r.key)
	}
	r.section.Set(r.key, v)
	return nil
}

func (o iniOptions) fold(key string) string {
	if o.CaseSensitive {
		return key
	}
	return strings.ToLower(key)
}

func (o iniOptions) search(section *value.Map, key string) ([]any, error) {
	if !o.Regexp {
		if !section.Has(o.fold(key)) {
			return oneOrMany(o.Default), nil
		}
		found, err := o.expand(section, o.fold(key), 0)
		return oneOrMany(found), err
	}
	re, err := pyre.Compile(key, 0)
	if err != nil {
		return nil, err
	}
	var all []any
	for name := range section.All() {
		match, err := re.Match(value.Str(name))
		if match != nil {
			var found any
			found, err = o.expand(section, value.Str(name), 0)
			all = append(all, found)
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

var iniReference = regexp.MustCompile(`%(%|\([^)]+\)s)?`)

// expand returns a key's value with %(other)s and %% filled in.
func (o iniOptions) expand(section *value.Map, key string, depth int) (_ any, err error) {
	const maxDepth, maxSize = 10, 1 << 20
	text, ok := section.Value(key).(string)
	if !ok {
		return section.Value(key), nil
	}
	if text = strings.TrimRight(text, "\n"); !o.Interpolation {
		return text, nil
	}
	text = iniReference.ReplaceAllStringFunc(text, func(reference string) string {
		var found any
		switch name := o.fold(strings.TrimSuffix(strings.TrimPrefix(reference, "%("), ")s")); {
		case reference == "%%" || err != nil:
			return "%"
		case reference == "%":
			err = fmt.Errorf("%s holds a lone %%: write %%%%, or pass interpolation=false", key)
		case !section.Has(name):
			err = fmt.Errorf("%s refers to %s, which is not set", key, name)
		case depth >= maxDepth:
			err = fmt.Errorf("%s refers to itself, or through more than %d other keys", key, maxDepth)
		default:
			found, err = o.expand(section, name, depth+1)
		}
		return value.Str(found)
	})
	if err == nil && depth > 0 && len(text) > maxSize {
		err = fmt.Errorf("%s expands to more than %d bytes", key, maxSize)
	}
	return text, err
}
