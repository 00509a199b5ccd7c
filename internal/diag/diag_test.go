package diag

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
)

func TestAtKeepsTheInnermostPlace(t *testing.T) {
	inner, outer := Pos{File: "t.j2", Line: 4, Col: 2}, Pos{File: "site.yml", Line: 9}
	placed := Errorf(Undefined, inner, "no x: %w", fs.ErrNotExist).WithHint("define it")
	for want, err := range map[string]error{
		"t.j2:4:2: no x: file does not exist":                      placed,
		"site.yml:9: in loop: t.j2:4:2: no x: file does not exist": fmt.Errorf("in loop: %w", placed),
		"site.yml:9: no x: file does not exist":                    Errorf(Undefined, Pos{}, "no x: %w", fs.ErrNotExist).WithHint("define it"),
	} {
		got := At(outer, err)
		if got.Error() != want || KindOf(got) != Undefined || got.Hint != "define it" || !errors.Is(got, fs.ErrNotExist) {
			t.Errorf("got %#v, want %s", got, want)
		}
	}
	if got := At(Pos{File: "f"}, errors.New("plain")); got.Error() != "f: plain" || got.Kind != General {
		t.Errorf("got %#v", got)
	}
}

func TestAtCopiesAnErrorThatHostsShare(t *testing.T) {
	shared := &Error{Msg: "m", Notes: append(make([]Note, 0, 4), Note{Text: "own"})}
	first, second := At(Pos{File: "a"}, shared).WithHint("h"), At(Pos{File: "b"}, shared)
	first.Notes, second.Notes = append(first.Notes, Note{Text: "first"}), append(second.Notes, Note{Text: "second"})
	if !shared.Pos.IsZero() || shared.Hint != "" || first.Notes[1].Text != "first" {
		t.Errorf("got %#v and %#v", shared, first)
	}
}

func TestDidYouMean(t *testing.T) {
	candidates := []string{"port", "path", "become_user", "x"}
	for word, want := range map[string]string{"prot": "port", "PATH": "path", "becomeuser": "become_user", "x": "", "y": "", "owner": "", "": ""} {
		got := DidYouMean(word, candidates)
		if (want == "") != (got == "") || !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
}

func FuzzEditDistance(f *testing.F) {
	f.Add("port", "prot")
	f.Fuzz(func(t *testing.T, a, b string) {
		a, b = a[:min(len(a), 100)], b[:min(len(b), 100)]
		d := editDistance(a, b)
		if d != editDistance(b, a) || (d == 0) != (a == b) || d > max(len(a), len(b)) || d < len(a)-len(b) {
			t.Fatalf("got %d", d)
		}
	})
}
