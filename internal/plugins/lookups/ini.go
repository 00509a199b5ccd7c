package lookups

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"goplay/internal/lazy"
	"goplay/internal/python/pyini"
	"goplay/internal/python/pyre"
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

	// expanded counts the bytes that references have expanded to so far.
	expanded int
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
		text, path, err := c.readText(options.File, options.Encoding, "surrogateescape")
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
func (o *iniOptions) readSection(path, text string) (*value.Map, error) {
	options := pyini.Options{CaseSensitive: o.CaseSensitive, AllowNoValue: o.AllowNoValue}
	if o.Type == "properties" {
		options.FirstSection = o.Section
	}
	sections, err := pyini.Parse(path, value.UnixLineEnds(text), options)
	if err != nil {
		return nil, err
	}
	section, found := sections.Value(o.Section).(*value.Map)
	if !found {
		return nil, fmt.Errorf("%s has no section [%s]", path, o.Section)
	}
	return section, nil
}

func (o *iniOptions) fold(key string) string {
	if o.CaseSensitive {
		return key
	}
	return strings.ToLower(key)
}

func (o *iniOptions) search(section *value.Map, key string) ([]any, error) {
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

var iniReference = lazy.Regexp(`%(%|\([^)]+\)s)?`)

// expand returns a key's value with %(other)s and %% filled in.
func (o *iniOptions) expand(section *value.Map, key string, depth int) (_ any, err error) {
	const maxDepth, maxSize, referenceSize = 10, 64 << 20, 64
	text, ok := section.Value(key).(string)
	if !ok {
		return section.Value(key), nil
	}
	if !o.Interpolation {
		return text, nil
	}
	text = iniReference().ReplaceAllStringFunc(text, func(reference string) string {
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
		case o.expanded > maxSize:
			err = fmt.Errorf("%s expands to more than %d MiB", key, maxSize>>20)
		default:
			found, err = o.expand(section, name, depth+1)
			o.expanded += referenceSize + len(value.Str(found))
		}
		return value.Str(found)
	})
	return text, err
}
