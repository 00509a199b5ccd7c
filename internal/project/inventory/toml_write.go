package inventory

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"goplay/internal/lazy"
	"goplay/internal/value"
)

// WriteTOML writes plain values as TOML. The library's encoder is of no use here, since it sorts the hosts and silently drops
// null values.
func WriteTOML(tables *value.Map) (string, error) {
	var w tomlWriter
	w.table("", tables)
	return w.text.String(), w.err
}

type tomlWriter struct {
	text strings.Builder
	err  error
}

func (w *tomlWriter) table(name string, entries *value.Map) {
	var lines []string
	var below []any
	for key, v := range entries.All() {
		if _, isTable := v.(*value.Map); isTable {
			below = append(below, key)
		} else {
			lines = append(lines, w.pair(name, key, v)+"\n")
		}
	}
	if name != "" && (len(lines) > 0 || len(below) == 0) {
		if w.text.Len() > 0 {
			w.text.WriteByte('\n')
		}
		w.text.WriteString("[" + name + "]\n")
	}
	w.text.WriteString(strings.Join(lines, ""))
	for _, key := range below {
		w.table(w.path(name, key), entries.Value(key).(*value.Map))
	}
}

func (w *tomlWriter) pair(table string, key, v any) string {
	return w.path("", key) + " = " + w.inline(w.path(table, key), v)
}

var bareKey = lazy.Regexp(`^[A-Za-z0-9_-]+$`)

func (w *tomlWriter) path(table string, key any) string {
	text, isText := key.(string)
	if !isText {
		w.err = cmp.Or(w.err, fmt.Errorf("TOML cannot hold the key %s, which is not text", value.Repr(key)))
	} else if !bareKey().MatchString(text) {
		text = tomlString(text)
	}
	if table == "" {
		return text
	}
	return table + "." + text
}

func tomlString(text string) string {
	return strings.ReplaceAll(value.JSON(text, value.JSONOptions{}), "\x7f", `\u007f`)
}

func (w *tomlWriter) inline(path string, v any) string {
	var parts []string
	switch v := v.(type) {
	case string:
		return tomlString(v)
	case bool, int:
		return value.JSON(v, value.JSONOptions{})
	case float64:
		if math.IsNaN(v) {
			return "nan"
		}
		return value.Repr(v)
	case value.Date, value.DateTime:
		return value.Str(v)
	case []any:
		for _, item := range v {
			parts = append(parts, w.inline(path, item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case *value.Map:
		for key, item := range v.All() {
			parts = append(parts, w.pair(path, key, item))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	w.err = cmp.Or(w.err, fmt.Errorf("TOML cannot hold the value of %s, which is of the type %s", path, value.TypeName(v)))
	return ""
}
