package lookups

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/ianaindex"

	"goplay/internal/value"
)

type csvOptions struct {
	undeclared
	File      string `arg:"file" default:"ansible.csv"`
	Delimiter string `arg:"delimiter" default:"TAB"`
	Column    int    `arg:"col" default:"1"`
	KeyColumn int    `arg:"keycol"`
	Default   any    `arg:"default"`
	Encoding  string `arg:"encoding"`
}

func csvFile(_ context.Context, c call) ([]any, error) {
	return c.eachText(func(term string) ([]any, error) {
		key, inline, err := splitTerm(term)
		if err != nil {
			return nil, err
		}
		if key == "" {
			return nil, errors.New("a key to search for is required")
		}
		var options csvOptions
		if err := c.decodeWith(&options, inline); err != nil {
			return nil, err
		}
		text, path, err := c.readText(options.File, options.Encoding)
		if err != nil {
			return nil, err
		}
		found, err := options.search(text, key)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return oneOrMany(found), nil
	})
}

// oneOrMany returns no results for null, and the elements of a list.
func oneOrMany(found any) []any {
	if found == nil {
		return nil
	}
	return flattenOnce([]any{found})
}

func (o csvOptions) search(text, key string) (any, error) {
	delimiter := []rune(o.Delimiter)
	if o.Delimiter == "TAB" || o.Delimiter == `\t` {
		delimiter = []rune{'\t'}
	}
	if len(delimiter) != 1 {
		return nil, fmt.Errorf("the delimiter must be one character, got %s", value.Repr(o.Delimiter))
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = delimiter[0], -1, true
	rows, err := reader.ReadAll()
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		if found, ok := cell(row, o.KeyColumn); !ok || found != key {
			continue
		}
		if found, ok := cell(row, o.Column); ok {
			return found, nil
		}
		return nil, fmt.Errorf("the row of %s has no column %d", key, o.Column)
	}
	return o.Default, nil
}

// cell counts a negative column from the end.
func cell(row []string, column int) (string, bool) {
	if column < 0 {
		column += len(row)
	}
	if column < 0 || column >= len(row) {
		return "", false
	}
	return row[column], true
}

// readText reads a file of the search path in an encoding that Python has that name for, without its BOM.
func (c call) readText(name, encoding string) (text, path string, err error) {
	content, path, err := c.read(name)
	if err != nil {
		return "", "", err
	}
	spelling := strings.NewReplacer("_", "-", "latin-", "latin", "latin_", "latin", "cp125", "windows-125", "utf8", "utf-8", "-sig", "")
	if encoding = spelling.Replace(strings.ToLower(encoding)); encoding != "" && encoding != "utf-8" && encoding != "ascii" {
		codec, err := ianaindex.IANA.Encoding(encoding)
		if err != nil || codec == nil {
			return "", "", fmt.Errorf("unknown encoding: %s", encoding)
		}
		if content, err = codec.NewDecoder().Bytes(content); err != nil {
			return "", "", fmt.Errorf("%s: %w", path, err)
		}
	}
	return strings.TrimPrefix(string(content), "\ufeff"), path, nil
}
