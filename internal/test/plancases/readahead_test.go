package plancases

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// TestReadingAhead runs each sequence twice, so that the second run has much to read ahead. The results and the files must
// be the same with reading ahead as without it.
func TestReadingAhead(t *testing.T) {
	s := sshSite(t)
	for seed := *firstSeed; seed < *firstSeed+(*seeds+9)/10; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			seq := generate(uint64(seed), false)
			seq.tasks = slices.Concat(seq.tasks, seq.tasks)
			if with, without := outcomeOf(t, s, seq, true), outcomeOf(t, s, seq, false); with != without {
				t.Errorf("with reading ahead:\n%s\nwithout:\n%s", with, without)
			}
		})
	}
}

func outcomeOf(t *testing.T, s *site, seq sequence, readsAhead bool) string {
	tr := s.prepare(t, seq)
	tr.env = []string{fmt.Sprint("GOPLAY_READ_AHEAD=", readsAhead)}
	results, err := tr.run(t)
	must(t, err)
	var text strings.Builder
	for i, r := range results {
		stat, _ := r.Fields["stat"].(map[string]any)
		fmt.Fprintln(&text, seq.tasks[i], r.Status, r.Error.Message, r.Fields["content"], stat["exists"], stat["mode"], stat["checksum"])
	}
	// The name of a backup holds a random number and the time.
	list := tr.command("sh", "-c", `find host -printf '%p %y %m %U %G %n %l\n' -type f -exec cksum {} ';' | sed 's/[-.@:0-9]*~/~/' | sort`)
	list.Stdout, list.Stderr = &text, os.Stderr
	must(t, list.Run())
	return strings.ReplaceAll(text.String(), tr.folder, "")
}
