package pyyaml

import (
	"encoding/base64"
	"errors"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"goplay/internal/lazy"
	"goplay/internal/value"
)

const (
	strTag       = "!!str"
	nullTag      = "!!null"
	boolTag      = "!!bool"
	intTag       = "!!int"
	floatTag     = "!!float"
	timestampTag = "!!timestamp"
	binaryTag    = "!!binary"

	// maxDigits is Python's limit on the length of an integer's text, which takes quadratic time to read.
	maxDigits = 4300
)

// The patterns of the YAML 1.1 type repository, narrowed as PyYAML narrows them.
var (
	intPattern   = lazy.Regexp(`^[-+]?(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*(:[0-5]?[0-9])*)$`)
	floatPattern = lazy.Regexp(`^(([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?` +
		`|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)
	timestampPattern = lazy.Regexp(`^(\d{4})-(\d\d?)-(\d\d?)` +
		`(?:(?:[Tt]|[ \t]+)(\d\d?):(\d\d):(\d\d)(?:\.(\d*))?(?:[ \t]*(Z|[-+])(?:(\d\d?)(?::(\d\d))?)?)?)?$`)
)

func isScalarTag(tag string) bool {
	return slices.Contains([]string{strTag, nullTag, boolTag, intTag, floatTag, timestampTag, binaryTag}, tag)
}

// resolve returns the tag that a plain scalar has.
func resolve(text string) string {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nullTag
	case "yes", "Yes", "YES", "no", "No", "NO", "true", "True", "TRUE", "false", "False", "FALSE",
		"on", "On", "ON", "off", "Off", "OFF":
		return boolTag
	}
	switch {
	case strings.IndexByte("+-.0123456789", text[0]) < 0:
		return strTag
	case intPattern().MatchString(text):
		return intTag
	case floatPattern().MatchString(text):
		return floatTag
	}
	// A date without a time needs both digits of its month and day.
	if parts := timestampParts(text); parts != nil && (parts[4] != "" || len(text) == len(time.DateOnly)) {
		return timestampTag
	}
	return strTag
}

// construct reads text as the type that tag names.
func construct(tag, text string) (v any, ok bool) {
	switch tag {
	case boolTag:
		word := strings.ToLower(text)
		truth := word == "yes" || word == "true" || word == "on"
		return truth, truth || word == "no" || word == "false" || word == "off"
	case intTag:
		return integer(text)
	case floatTag:
		return float(text)
	case timestampTag:
		return timestamp(text)
	case binaryTag:
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
		return value.Bytes(data), err == nil
	}
	return nil, true
}

func cutSign(text string) (digits string, negative bool) {
	text = strings.ReplaceAll(text, "_", "")
	if digits, negative = strings.CutPrefix(text, "-"); negative {
		return digits, true
	}
	return strings.TrimPrefix(text, "+"), false
}

func integer(text string) (any, bool) {
	digits, negative := cutSign(text)
	if len(digits) > maxDigits {
		return nil, false
	}
	base := 10
	switch {
	case strings.HasPrefix(digits, "0b"):
		base, digits = 2, digits[2:]
	case strings.HasPrefix(digits, "0x"):
		base, digits = 16, digits[2:]
	case strings.HasPrefix(digits, "0"):
		base, digits = 8, strings.TrimPrefix(digits, "0o")
	}
	total, part := new(big.Int), new(big.Int)
	for sixtieth := range strings.SplitSeq(digits, ":") {
		if _, ok := part.SetString(sixtieth, base); !ok {
			return nil, false
		}
		total.Add(total.Mul(total, big.NewInt(60)), part)
	}
	if negative {
		total.Neg(total)
	}
	return value.Int(total), true
}

func float(text string) (any, bool) {
	digits, negative := cutSign(strings.ToLower(text))
	if digits == ".inf" || digits == ".nan" {
		digits = digits[1:]
	}
	total, weight := 0.0, 1.0
	for _, sixtieth := range slices.Backward(strings.Split(digits, ":")) {
		part, err := strconv.ParseFloat(sixtieth, 64)
		if err != nil && !errors.Is(err, strconv.ErrRange) {
			return nil, false
		}
		total += float64(part * weight) // the conversion keeps the two roundings apart
		weight *= 60
	}
	if negative && !math.IsNaN(total) {
		total = -total
	}
	return total, true
}

// timestampParts returns the groups of timestampPattern, or nil. A sign needs hours after it, and Z has none.
func timestampParts(text string) []string {
	parts := timestampPattern().FindStringSubmatch(text)
	if parts == nil || (parts[8] == "+" || parts[8] == "-") != (parts[9] != "") {
		return nil
	}
	return parts
}

func timestamp(text string) (any, bool) {
	parts := timestampParts(text)
	if parts == nil {
		return nil, false
	}
	parts[7] = (parts[7] + "000000")[:6]
	var n [11]int
	for i := range n {
		n[i], _ = strconv.Atoi(parts[i]) // a missing part is zero
	}
	zone, offset := time.UTC, n[9]*3600+n[10]*60
	switch parts[8] {
	case "-":
		zone = time.FixedZone("", -offset)
	case "+":
		zone = time.FixedZone("", offset)
	}
	t := time.Date(n[1], time.Month(n[2]), n[3], n[4], n[5], n[6], n[7]*1000, zone)
	// time.Date carries what is out of range into the next field.
	valid := n[1] > 0 && offset < 24*3600 &&
		[5]int{int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second()} == [5]int(n[2:7])
	if parts[4] == "" {
		return value.Date{Time: t}, valid
	}
	return value.DateTime{Time: t, HasZone: parts[8] != ""}, valid
}
