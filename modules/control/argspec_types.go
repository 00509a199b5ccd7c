package control

import (
	"errors"
	"fmt"
	"math/big"
	"strings"

	"goplay/internal/lazy"
	"goplay/internal/value"
	"goplay/modules"
)

// convertArgument converts v to a type of the argument specification language.
func convertArgument(v any, wanted string) (any, error) {
	var converted any
	ok := false
	switch wanted {
	case "raw":
		return v, nil
	case "str", "path":
		if v == nil {
			return "", nil
		}
		return value.Str(v), nil
	case "list":
		converted, ok = toList(v)
	case "dict":
		converted, ok = modules.ToDict(v)
	case "bool":
		converted, ok = value.ParseBool(v)
	case "int":
		if _, isBig := v.(*big.Int); isBig {
			return v, nil
		}
		if converted, ok = modules.ToInt(v); !ok {
			return nil, fmt.Errorf("%s cannot be converted to an int", value.Repr(value.Repr(v)))
		}
	case "float":
		converted, ok = toNumber(v)
	case "json", "jsonarg":
		_, isList := value.Items(v)
		converted, ok = v, isList || value.TypeName(v) == "dict" || value.TypeName(v) == "str"
	case "bytes", "bits":
		converted, ok = v, isSize(value.Str(v), wanted)
	default:
		return nil, errors.New("there is no such type")
	}
	if !ok {
		return nil, fmt.Errorf("<class '%s'> cannot be converted to a %s", value.TypeName(v), wanted)
	}
	return converted, nil
}

func toList(v any) ([]any, bool) {
	switch v := v.(type) {
	case string:
		return value.List(strings.Split(v, ",")), true
	case int, float64, bool, *big.Int:
		return []any{value.Str(v)}, true
	}
	return value.Items(v)
}

var sizePattern = lazy.Regexp(`^[0-9]*\.?[0-9]+\s*([A-Za-z]*)\s*$`)

// isSize reports whether text is a number of "bytes" or "bits", such as 2K, 2KB or 2Kb.
func isSize(text, kind string) bool {
	match := sizePattern().FindStringSubmatch(text)
	if match == nil {
		return false
	}
	unit, symbol := match[1], "B"
	if kind == "bits" {
		symbol = "b"
	}
	if unit == "" {
		return true
	}
	spelledOut := strings.HasSuffix(strings.ToLower(unit), strings.TrimSuffix(kind, "s"))
	return strings.ContainsAny(strings.ToUpper(unit[:1]), "BKMGTPEZY") && (len(unit) == 1 || unit[1:] == symbol || spelledOut)
}

// toNumber reads v as Ansible reads a float option.
func toNumber(v any) (float64, bool) {
	if n, ok := modules.ToInt(v); ok {
		return float64(n), true
	}
	return value.ParseFloat(value.Str(v))
}
