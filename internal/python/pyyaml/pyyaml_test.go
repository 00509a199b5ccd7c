package pyyaml

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"goplay/internal/diag"
	"goplay/internal/value"
)

func decode(t *testing.T, text string) *value.Map {
	t.Helper()
	v, err := Decode([]byte(text), "f.yml", Options{})
	if err != nil {
		t.Fatal(err)
	}
	return v.(*value.Map)
}

func TestAMappingWithMergedKeysKeepsItsOwnPlace(t *testing.T) {
	task := decode(t, "common: &common\n  become: true\ntask:\n  name: x\n  <<: *common\n").Value("task").(*value.Map)
	if got := task.Clone().Pos().String(); got != "f.yml:4:3" {
		t.Errorf("the mapping is at %s", got)
	}
	if got := task.PosOf("become").String(); got != "f.yml:2:3" {
		t.Errorf("the merged key is at %s", got)
	}
}

func TestOnlyTheUsersValuesAreTemplates(t *testing.T) {
	m := decode(t, "a: x\nb:\n  - '{{ y }}'\n'{{ k }}': 1\nc: !unsafe ['{{ z }}', '12']\nd: !unsafe '12'\n")
	if got, want := m.Value("b").([]any)[0], (value.Template{Text: "{{ y }}", Pos: diag.Pos{File: "f.yml", Line: 3, Col: 5}}); got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
	if got := m.PosOf("{{ k }}").String(); got != "f.yml:4:1" {
		t.Errorf("the key is at %s", got)
	}
	unsafe := m.Value("c").([]any)
	if unsafe[0] != value.Mark("{{ z }}", value.Untrusted) || unsafe[1] != value.Mark("12", value.Untrusted) || m.Value("d") != 12 {
		t.Errorf("!unsafe gave %#v and %#v", unsafe, m.Value("d"))
	}
	if v, err := DecodeData("'{{ y }}'"); v != "{{ y }}" || err != nil {
		t.Errorf("DecodeData gave %#v, %v", v, err)
	}
	if _, err := DecodeData("!vault x"); err == nil {
		t.Error("data may hold !vault")
	}
}

func TestJSONComesFirst(t *testing.T) {
	m := decode(t, "{\n\t\"n\": 1e3, \"pair\": \"\\ud83d\\ude00\", \"t\": \"{{ x }}\", \"u\": {\"__ansible_unsafe\": \"{{ x }}\"}}")
	if _, isTemplate := m.Value("t").(value.Template); m.Value("n") != 1000.0 || m.Value("pair") != "😀" || !isTemplate ||
		m.Value("u") != value.Mark("{{ x }}", value.Untrusted) {
		t.Errorf("got %s", value.Repr(m))
	}
}

func TestDuplicateKeys(t *testing.T) {
	text := []byte("base: &b {a: 0}\nm:\n  <<: *b\n  a: 1\n  a: 2\n")
	for setting, want := range map[string]string{"warn": "[f.yml:5:3] <nil>", "ignore": "[] <nil>", "error": "[] f.yml:5:3: "} {
		var places []diag.Pos
		_, err := Decode(text, "f.yml", Options{DuplicateKeys: setting, Warn: func(w diag.Warning) { places = append(places, w.Pos) }})
		if got := fmt.Sprint(places, " ", err); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", setting, got, want)
		}
	}
}

func TestErrorsSayWhereAndWhatToTry(t *testing.T) {
	bomb, chain := "a0: &a0 [x, x, x, x, x, x, x, x]\n", "a0: &a0 x\n"
	for i := 1; i < 600; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 8))
		chain += fmt.Sprintf("a%d: &a%d [*a%d]\n", i, i, i-1)
	}
	for _, c := range []struct{ text, place, words string }{
		{"a:\n  b: 1\n  c: 2\n d: 3\n", "4:2", "indentation"},
		{"a: 1\nb: {{ x }}\n", "2:5", "must be quoted whole"},
		{"a: 1\nb: {{ x }} y\n", "2:12", "must be quoted whole"},
		{"a:\n\tb: 1\n", "2:1", "no tabs"},
		{"a: 1\nb: note: this\n", "2:8", `holds ": "`},
		{"a: 1\nb: \"x\" y\n", "2:8", "starts with a quote"},
		{"a: \"\\d\"\n", "1:5", "backslash"},
		{"a: 1\nb: *hunter2\n", "2:4", "undefined alias"},
		{"a: !hunter2\n", "1:4", "starts with !"},
		{"a: 1\n---\nb: 2\n", "2:1", "single document"},
		{"a: 1\nb: caf\xe9\n", "2:7", "UTF-8"},
		{"a: 1\nb: \x1b\n", "2:4", "control characters"},
		{"a: 2024-02-30\n", "1:4", "timestamp"},
		{"a: &x [*x]\n", "1:8", "its own anchor"},
		{"a: " + strings.Repeat("[", 600) + strings.Repeat("]", 600), "1:503", "nested more than"},
		{strings.Repeat("[", 100_000), "1:", "depth"},
		{bomb, "8:", "aliases expand"},
		{chain, "500:", "nested more than"},
	} {
		_, err := Decode([]byte(c.text), "f.yml", Options{})
		var failure *diag.Error
		if !errors.As(err, &failure) {
			t.Errorf("%.40q: got %v", c.text, err)
			continue
		}
		got := failure.Error() + "; " + failure.Hint
		if failure.Kind != diag.Syntax || !strings.HasPrefix(got, "f.yml:"+c.place) || !strings.Contains(got, c.words) || strings.Contains(got, "hunter2") {
			t.Errorf("%.40q: got %s, want %s and %q", c.text, got, c.place, c.words)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, document := range documents {
		f.Add(document)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, err := Decode([]byte(text), "f.yml", Options{})
		var failure *diag.Error
		if err != nil && (!errors.As(err, &failure) || failure.Pos.Line == 0) {
			t.Fatalf("an error without a line: %v", err)
		}
		if _, dataErr := DecodeData(text); dataErr == nil && err != nil {
			t.Fatalf("valid as data, but: %v", err)
		}
	})
}
