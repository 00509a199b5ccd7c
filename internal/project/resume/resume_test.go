package resume

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func sample(t testing.TB) string {
	text, err := os.ReadFile("testdata/version1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func openText(t *testing.T, text string) (path string, f *File, err error) {
	path = filepath.Join(t.TempDir(), "owed")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	f, err = Open(path, false)
	return path, f, err
}

func TestVersion1OpensWholeHoweverItWasSaved(t *testing.T) {
	want := []Debt{{
		ID: "IEDGLNAKPB6L", Host: "web3", Address: "ssh 192.0.2.3", Handler: "app : restart", Playbook: "/srv/shop/site.yml", Beside: "site.yml",
		Play: "Deploy", Task: "app : Configure", Place: "roles/app/tasks/main.yml:9", Pass: 2, Section: 1, Flushes: 3,
	}}
	clean := sample(t)
	for name, text := range map[string]string{
		"clean": clean, "from Windows": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n\r\n"),
		"no last line feed": strings.TrimSpace(clean), "cut by a crash": clean + `{"owed":{"id":"A`,
	} {
		path, f, err := openText(t, text)
		if err != nil || !slices.Equal(f.Carried, want) {
			t.Fatalf("%s: got %+v, %v", name, f.Carried, err)
		}
		if err := f.Owe([]Debt{{Host: "h", Handler: "later"}}); err != nil {
			t.Fatal(err)
		}
		if again, err := Open(path, true); err != nil || len(again.Carried) != 2 {
			t.Errorf("%s: after one more debt, got %+v, %v", name, again.Carried, err)
		}
	}
}

func TestAFileThatCannotBeReadIsLeftAlone(t *testing.T) {
	for text, problem := range map[string]string{
		"- hosts: all\n":  "is not a resume file",
		"no line feed":    "is not a resume file",
		`{"version":1}`:   "is not a resume file",
		sample(t) + "x\n": "owed:5: this line of the resume file is damaged",
		strings.Replace(sample(t), `"version":1`, `"version":2`, 1): "newer than this goplay",
	} {
		path, _, err := openText(t, text)
		if left, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), problem) || string(left) != text {
			t.Errorf("%.20q: got %v, and the file holds %.20q", text, err, left)
		}
	}
}

func TestRunsThatShareAFileLoseNothing(t *testing.T) {
	const runs, rounds = 4, 15
	path := filepath.Join(t.TempDir(), "owed")
	var group sync.WaitGroup
	for run := range runs {
		group.Go(func() {
			for range rounds {
				debts := []Debt{{Host: fmt.Sprint(run), Handler: "paid"}, {Host: fmt.Sprint(run), Handler: "kept"}}
				f, err := Open(path, false)
				if err != nil || f.Owe(debts) != nil || f.Clear(debts[0].ID) != nil {
					t.Errorf("a run failed: %v", err)
				}
			}
		})
	}
	group.Wait()
	f, err := Open(path, true)
	if err != nil || len(f.Carried) != runs*rounds || slices.ContainsFunc(f.Carried, func(d Debt) bool { return d.Handler != "kept" }) {
		t.Errorf("got %d debts, %v", len(f.Carried), err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(sample(f))
	f.Fuzz(func(t *testing.T, text string) {
		debts, err := decode("owed", []byte(text))
		lines := []line{header}
		for i := range debts {
			lines = append(lines, line{Owed: &debts[i]})
		}
		if again, againErr := decode("owed", encode(lines)); err == nil && (againErr != nil || !slices.Equal(again, debts)) {
			t.Errorf("%+v became %+v, %v", debts, again, againErr)
		}
	})
}
