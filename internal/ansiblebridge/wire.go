package ansiblebridge

import (
	_ "embed"
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"goplay/internal/project/vault"
	"goplay/internal/value"
)

// prelude is Python's side of wire. Each script for the controller starts with it.
//
//go:embed prelude.py
var prelude string

// wire is a plain value on its way to or from the helper. A type that JSON lacks is sent as an object with one key,
// such as {"tuple": [1, 2]}. A dict is {"dict": [key, value, …]}, because its keys need not be text.
// Vars plugins and callbacks also get stored values, whose templates and !vault values have tags of their own.
type wire struct{ plain any }

// tag is a value for which the receiving script has a function of that name.
type tag struct {
	name    string
	content any
}

const naiveLayout = "2006-01-02T15:04:05.999999"

func (w wire) MarshalJSON() ([]byte, error) {
	return []byte(value.JSON(tagged(w.plain), value.JSONOptions{})), nil
}

func (w *wire) UnmarshalJSON(text []byte) error {
	parsed, err := value.ParseJSON(string(text))
	if err == nil {
		w.plain, err = untagged(parsed)
	}
	return err
}

func tagged(v any) any {
	switch v := v.(type) {
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = tagged(item)
		}
		return list
	case tag:
		return value.NewMap(v.name, tagged(v.content))
	case value.Tuple:
		return value.NewMap("tuple", tagged([]any(v)))
	case *value.Map:
		pairs := make([]any, 0, 2*v.Len())
		for key, item := range v.All() {
			pairs = append(pairs, tagged(key), tagged(item))
		}
		return value.NewMap("dict", pairs)
	case string:
		if !utf8.ValidString(v) {
			return value.NewMap("text", base64.StdEncoding.EncodeToString([]byte(v)))
		}
	case value.Bytes:
		return value.NewMap("bytes", base64.StdEncoding.EncodeToString([]byte(v)))
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return value.NewMap("float", value.Str(v))
		}
	case value.Date:
		return value.NewMap("date", v.Format(time.DateOnly))
	case value.DateTime:
		return value.NewMap("datetime", v.ISO("T"))
	case time.Duration:
		return value.NewMap("microseconds", int(v.Microseconds()))
	case value.Omit:
		return value.NewMap("omit", nil)
	case value.Template:
		return value.NewMap("template", tagged(v.Text))
	case *vault.Inline:
		return value.NewMap("vault", v.Ciphertext())
	case value.Marked:
		return tagged(v.Value)
	case value.Deferred:
		forced, _ := v.Force() // what cannot be worked out is sent as null
		return tagged(forced)
	}
	return v
}

func untagged(v any) (_ any, err error) {
	switch v := v.(type) {
	case []any:
		for i := 0; i < len(v) && err == nil; i++ {
			v[i], err = untagged(v[i])
		}
		return v, err
	case *value.Map:
		for tag, content := range v.All() {
			if content, err = untagged(content); err != nil {
				return nil, err
			}
			return fromTag(value.Str(tag), content)
		}
	}
	return v, nil
}

func fromTag(tag string, content any) (any, error) {
	text, _ := content.(string)
	items, _ := content.([]any)
	switch tag {
	case "tuple":
		return value.Tuple(items), nil
	case "dict":
		return value.NewMap(items...), nil
	case "text":
		raw, err := base64.StdEncoding.DecodeString(text)
		return string(raw), err
	case "bytes":
		raw, err := base64.StdEncoding.DecodeString(text)
		return value.Bytes(raw), err
	case "float":
		return strconv.ParseFloat(text, 64)
	case "date":
		day, err := time.Parse(time.DateOnly, text)
		return value.Date{Time: day}, err
	case "datetime":
		layout := naiveLayout
		if _, clock, _ := strings.Cut(text, "T"); strings.ContainsAny(clock, "+-") {
			layout += "-07:00"
		}
		moment, err := time.Parse(layout, text)
		return value.DateTime{Time: moment, HasZone: layout != naiveLayout}, err
	case "microseconds":
		count, _ := content.(int)
		return time.Duration(count) * time.Microsecond, nil
	case "omit":
		return value.Omit{}, nil
	case "template", "untrusted", "vault":
		return pluginText{tag, text}, nil
	}
	return nil, fmt.Errorf("a value of the unknown kind %q", tag)
}
