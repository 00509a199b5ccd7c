package pyre

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"goplay/internal/test/testenv"
)

var seeds = flag.Int("seeds", 1500, "how many patterns the seeded tests draw")

type drawing struct{ *rand.Rand }

func draw(seed int) drawing { return drawing{rand.New(rand.NewPCG(uint64(seed), 0))} }

func (d drawing) one(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d drawing) sequence(depth int) (pattern string) {
	for range 1 + d.IntN(3) {
		item := d.one("a", "a", "b", "ab", "A", "k", "é", " ", `\n`, ".", ".", "[ab]", "[aA]", "[^a]", `[^b\n]`, `\w`, `\s`, `\S`, `\d`, `\ufffd`)
		switch kind := d.IntN(12); {
		case kind == 0:
			pattern += d.one("^", "$", "^", "$", `\b`, `\A`, `\Z`)
			continue
		case kind < 3 && depth > 0:
			item = d.one("(", "(", "(?:", "(?i:") + d.sequence(depth-1) + ")"
		case kind < 5 && depth > 0:
			item = d.one("(", "(?:") + d.sequence(depth-1) + "|" + d.sequence(depth-1) + ")"
		}
		pattern += item + d.one("", "", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{1,2}", "{1,}")
	}
	return pattern
}

func (d drawing) pattern() string {
	return d.one("", "(?m)", "(?m)", "(?m)", "(?s)", "(?im)", "(?am)") + d.one("", "", ".*", "(.*)", `\w+`) + d.sequence(2)
}

func (d drawing) text(more ...string) (text string) {
	for range d.IntN(24) {
		text += d.one(append(more, "a", "a", "a", "b", "ab", "A", "K", "\u212a", "é", " ", "1", "\n", "\n", "\r", "\ufffd")...)
	}
	return text
}

// spansOf lists the matches that a way of scanning finds.
func spansOf(scan func(string, func(*Match) bool) error, text string) (spans [][]int, err error) {
	err = scan(text, func(m *Match) bool {
		spans = append(spans, m.byteSpans())
		return true
	})
	return spans, err
}

func TestShortcutsChangeNoMatch(t *testing.T) {
	shortenTimeout(t)
	byLine := 0
	for seed := range *seeds {
		d := draw(seed)
		re, err := Compile(d.pattern(), []Flags{0, 0, Bytes}[seed%3])
		if err != nil {
			continue // bytes have no \u
		}
		s := re.shortcuts()
		if s.withinLine && len(s.needles) > 0 {
			byLine++
		}
		for _, text := range []string{d.text(), d.text(), d.text("\xff", "\xc3")} {
			want, tooSlow := spansOf(re.scan, text)
			if re.rulesOut(text) && len(want) > 0 {
				t.Errorf("%s matches %q, which lacks %q", re, text, s.needles)
			}
			if got, err := spansOf(re.scanLong, text); tooSlow == nil && err == nil && !reflect.DeepEqual(got, want) {
				t.Errorf("seed %d: %s in %q: got %v, want %v", seed, re, text, got, want)
			}
		}
	}
	if byLine < *seeds/20 {
		t.Errorf("only %d patterns were searched line by line", byLine)
	}
}

func TestLinearPatternsMatchAsInPython(t *testing.T) {
	var questions bytes.Buffer
	var names, answers []string
	for seed := range *seeds {
		d := draw(seed)
		re := mustCompile(t, d.pattern(), 0)
		for i := 0; i < 3 && re.shortcuts().linear != nil; i++ {
			text := d.text()
			question, _ := json.Marshal([]string{re.pattern, text})
			answer, _ := json.Marshal(append([][]int{}, re.shortcuts().linear.FindAllStringSubmatchIndex(text, -1)...))
			questions.Write(append(question, '\n'))
			names, answers = append(names, fmt.Sprintf("seed %d: %s", seed, question)), append(answers, string(answer))
		}
	}
	python := exec.Command(testenv.Need(t, "python3", "python3"), "-X", "utf8", "testdata/spans.py")
	python.Stdin = &questions
	out, err := python.Output()
	wanted := strings.Fields(strings.ReplaceAll(string(out), " ", ""))
	if err != nil || len(wanted) != len(answers) || len(answers) < *seeds/2 {
		t.Fatalf("Python answered %d of %d questions: %v", len(wanted), len(answers), err)
	}
	for i, want := range wanted {
		if answers[i] != want {
			t.Errorf("%s: got %s, want %s", names[i], answers[i], want)
		}
	}
}

func TestLongTextGivesEveryMatchUpToTheLimit(t *testing.T) {
	text := strings.Repeat("é x@y\nno\n", 1000)
	for _, pattern := range []string{`(\w+)@y`, `(\w+)@y\s`, `\b(x)@`} {
		for limit, want := range map[int]int{0: 1000, 1: 1, 70: 70, -1: 0} {
			got, count, err := mustCompile(t, pattern, 0).Sub(`<\1>`, text, limit)
			if err != nil || count != want || strings.Count(got, "é <x>") != want {
				t.Errorf("%s with the limit %d: %d matches (%v), want %d", pattern, limit, count, err, want)
			}
		}
	}
}
