package filters

import (
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"

	"goplay/internal/pyini"
	"goplay/internal/value"
)

func tabularFilters() table {
	return table{
		"from_csv": define("dialect? fieldnames? delimiter? skipinitialspace? strict?", fromCSV),
		"from_ini": define("delimiters?", fromINI),
		"to_ini":   define("", toINI),
	}
}

func fromCSV(a *args) ([]any, error) {
	usual := either(a.choice("dialect", "excel", "excel-tab", "unix") == "excel-tab", "\t", ",")
	delimiter := []rune(a.text("delimiter", usual))
	if len(delimiter) != 1 {
		return nil, errors.New("the delimiter must be one character")
	}
	reader := csv.NewReader(strings.NewReader(strings.TrimPrefix(a.inputText(), "\ufeff")))
	reader.Comma, reader.FieldsPerRecord = delimiter[0], -1
	reader.LazyQuotes, reader.TrimLeadingSpace = !a.flag("strict", false), a.flag("skipinitialspace", false)
	records, err := reader.ReadAll()
	if err != nil || len(records) == 0 {
		return []any{}, err
	}
	names := records[0]
	if given := a.get("fieldnames"); given != nil {
		names = a.asTexts("fieldnames", given)
	} else {
		records = records[1:]
	}
	rows := make([]any, len(records))
	for i, record := range records {
		rows[i] = csvRow(names, record)
	}
	return rows, nil
}

// csvRow gives None to missing fields, and lists extra ones under the key None.
func csvRow(names, record []string) *value.Map {
	row := value.NewMap()
	for i, name := range names {
		if row.Set(name, nil); i < len(record) {
			row.Set(name, record[i])
		}
	}
	if len(record) > len(names) {
		row.Set(nil, value.List(record[len(names):]))
	}
	return row
}

func fromINI(a *args) (*value.Map, error) {
	options := pyini.Options{CaseSensitive: true}
	if given := a.get("delimiters"); given != nil {
		options.Delimiters = a.asTexts("delimiters", given)
	}
	sections, err := pyini.Parse("the input", a.inputText(), options)
	if err == nil && !value.Truth(sections.Value(pyini.Defaults)) {
		sections.Delete(pyini.Defaults)
	}
	return sections, err
}

func toINI(a *args) (string, error) {
	sections := a.inputDict()
	if sections.Len() == 0 {
		return "", errors.New("the input has no sections")
	}
	names := sections.Keys()
	if i := slices.Index(names, any(pyini.Defaults)); i > 0 {
		names = slices.Insert(slices.Delete(names, i, i+1), 0, any(pyini.Defaults))
	}
	var b strings.Builder
	for _, name := range names {
		fmt.Fprintf(&b, "[%s]\n", value.Str(name))
		for key, v := range a.asDict("each section", sections.Value(name)).All() {
			if v == nil {
				return "", fmt.Errorf("%s has no value", value.Repr(key))
			}
			fmt.Fprintf(&b, "%s = %s\n", value.Str(key), strings.ReplaceAll(value.Str(v), "\n", "\n\t"))
		}
		b.WriteByte('\n')
	}
	return strings.TrimSuffix(b.String(), "\n"), nil
}
