package value

import (
	"encoding/json"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"goplay/internal/diag"
)

var huge = new(big.Int).Lsh(big.NewInt(1), 70)

func TestReprIsPythons(t *testing.T) {
	moment := time.Date(2024, 1, 2, 3, 4, 0, 0, time.UTC)
	for want, v := range map[string]any{
		`[None, True, 1180591620717411303424]`:                []any{nil, true, huge},
		`(1.0, 1e+16, 1e-05, 0.0001, -0.0, nan, -inf)`:        Tuple{1.0, 1e16, 1e-5, 1e-4, math.Copysign(0, -1), math.NaN(), math.Inf(-1)},
		`["it's", '\'"', 'é\n\x00\xa0\u200b', b'\xff']`:       []any{"it's", `'"`, "é\n\x00\u00a0\u200b", Bytes("\xff")},
		`{'b': (1,), 2: ()}`:                                  NewMap("b", Tuple{1}, 2, Tuple{}),
		`datetime.datetime(2024, 1, 2, 3, 4)`:                 DateTime{Time: moment},
		`datetime.timedelta(days=-1, seconds=86399)`:          -time.Second,
		`['{{ x }}', datetime.date(2024, 1, 2), <object>, 1]`: []any{Template{Text: "{{ x }}"}, Date{moment}, struct{ secret string }{"s"}, Mark(1, Secret)},
	} {
		if got := Repr(v); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got := Str(-time.Second); got != "-1 day, 23:59:59" {
		t.Errorf("got %s", got)
	}
}

func TestEqualityAndOrderArePythons(t *testing.T) {
	const below, equal, above, unordered = -1, 0, 1, 2
	for _, c := range []struct {
		a, b any
		want int
	}{
		{1, true, equal}, {1, 1.0, equal}, {huge, math.Ldexp(1, 70), equal}, {1<<53 + 1, float64(1 << 53), above},
		{huge, math.Inf(1), below}, {"Z", "a", below}, {[]any{1, "a"}, []any{1.0, "a", nil}, below},
		{[]any{nil, 2}, []any{nil, 1}, above}, {"1", 1, unordered}, {[]any{}, Tuple{}, unordered}, {nil, 0, unordered},
		{"a", Bytes("a"), unordered}, {DateTime{}, DateTime{HasZone: true}, unordered},
	} {
		got, err := Compare(c.a, c.b)
		if err != nil {
			got = unordered
		}
		if got != c.want || Equal(c.a, c.b) != (c.want == equal) || Equal(c.b, c.a) != (c.want == equal) {
			t.Errorf("%s and %s: got %d, want %d", Repr(c.a), Repr(c.b), got, c.want)
		}
	}
	if Equal(math.NaN(), math.NaN()) || Equal(0, math.NaN()) || !Equal(NewMap("a", 1, "b", 2), NewMap("b", 2, "a", true)) {
		t.Error("NaN equals something, or the order of a dict counts")
	}
}

func TestTruthIsPythons(t *testing.T) {
	falsy, truthy := []any{nil, false, 0, 0.0, "", Bytes(""), []any{}, Tuple{}, NewMap(), time.Duration(0)}, []any{"false", "0", math.NaN(), []any{nil}, huge}
	if slices.ContainsFunc(falsy, Truth) || slices.ContainsFunc(truthy, func(v any) bool { return !Truth(v) }) {
		t.Error("a value has the wrong truth")
	}
}

// A Map scans while it is small and has an index after that. Both must agree with a plain list of pairs.
func TestMapAgreesWithAList(t *testing.T) {
	noon := time.Date(2024, 1, 2, 12, 0, 0, 0, time.UTC)
	keys := []any{
		nil, 0, false, 1, 1.0, true, 1.5, "1", Bytes("1"), "a", "b", "c", "d", "e", "f", "g", "h", "(1,)",
		huge, new(big.Int).Set(huge), math.Ldexp(1, 70), math.MinInt64, float64(math.MinInt64), math.Inf(1),
		Tuple{1}, Tuple{1.0}, Tuple{"1"}, Date{noon},
		DateTime{Time: noon}, DateTime{Time: noon, HasZone: true}, DateTime{Time: noon.In(time.FixedZone("", 3600)), HasZone: true},
	}
	random := rand.New(rand.NewPCG(1, 1))
	m := NewMap()
	var model []entry
	for step := 1; step <= 3000; step++ {
		key := keys[random.IntN(len(keys))]
		i := slices.IndexFunc(model, func(e entry) bool { return Equal(e.key, key) })
		if m.Has(key) != (i >= 0) || i >= 0 && (m.Value(key) != model[i].value || m.PosOf(key).Line != model[i].value) {
			t.Fatalf("step %d: %s in %s", step, Repr(key), Repr(m))
		}
		switch m = m.Clone(); {
		case random.IntN(2) == 0 && i >= 0:
			m.Delete(key)
			model = slices.Delete(model, i, i+1)
		case i >= 0:
			m.SetAt(key, step, diag.Pos{Line: step})
			model[i].value = step
		case random.IntN(3) == 0:
			m.SetAt(key, step, diag.Pos{Line: step})
			model = append(model, entry{key, step})
		}
		if !slices.EqualFunc(m.Keys(), model, func(key any, e entry) bool { return Repr(key) == Repr(e.key) }) {
			t.Fatalf("step %d: the keys are %s", step, Repr(m.Keys()))
		}
	}
}

func TestMergeKeepsMarksAndItsArguments(t *testing.T) {
	low := NewMap("d", NewMap("a", 1, "list", []any{1}), "kept", 1, "replaced", NewMap("a", 1))
	high := NewMap("replaced", Template{Text: "{{ x }}"}, "d", Mark(NewMap("list", []any{2}, "b", 2), Secret))
	before := Repr([]any{low, high})
	merged := Merge(low, high).(*Map)
	if got := Repr(merged); got != "{'d': {'a': 1, 'list': [2], 'b': 2}, 'kept': 1, 'replaced': '{{ x }}'}" || Repr([]any{low, high}) != before {
		t.Errorf("got %s", got)
	}
	if d := merged.Value("d").(*Map); d.Value("a") != 1 || d.Value("b") != Mark(2, Secret) {
		t.Errorf("got %#v", d)
	}
	if got := Merge(Mark(NewMap("a", 1), Secret), NewMap()).(*Map).Value("a"); got != Mark(1, Secret) {
		t.Errorf("got %#v", got)
	}
}

func TestJSONIsPythons(t *testing.T) {
	v := NewMap("é😀", []any{1.0, math.Inf(-1), Tuple{}}, "a", NewMap(nil, "<\x7f>"))
	for want, options := range map[string]JSONOptions{
		"{\"é😀\": [1.0, -Infinity, []], \"a\": {\"null\": \"<\x7f>\"}}":                            {},
		`{"a":{"null":"<\u007f>"},"\u00e9\ud83d\ude00":[1.0,-Infinity,[]]}`:                        {SortKeys: true, ASCII: true, Comma: ",", Colon: ":"},
		"{\n \"é😀\": [\n  1.0,\n  -Infinity,\n  []\n ],\n \"a\": {\n  \"null\": \"<\x7f>\"\n }\n}": {Pretty: true, Indent: " "},
	} {
		if got := JSON(v, options); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if _, err := ParseJSON(strings.Repeat("[", 600) + strings.Repeat("]", 600)); err == nil {
		t.Error("nesting has no limit")
	}
}

func FuzzParseJSON(f *testing.F) {
	for _, seed := range []string{`{"b": [1, -0, 1e3, 99999999999999999999], "a": "\ud83d\ude00", "b": null}`, `[1,]`, `{"a"}`, `1 2`, `{1: 2}`, `]`, ``} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v, err := ParseJSON(text)
		if err != nil {
			if json.Valid([]byte(text)) && !strings.Contains(err.Error(), "nested") {
				t.Fatalf("valid JSON gave %v", err)
			}
			return
		}
		written := JSON(v, JSONOptions{ASCII: true})
		if strings.Contains(written, "Infinity") || strings.Contains(written, "NaN") {
			return
		}
		if again, err := ParseJSON(written); !json.Valid([]byte(text)) || err != nil || Repr(again) != Repr(v) {
			t.Fatalf("read as %s, then as %s, %v", Repr(v), Repr(again), err)
		}
	})
}
