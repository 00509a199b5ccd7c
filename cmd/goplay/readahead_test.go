package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"goplay/internal/test/fixture"
	"goplay/internal/test/testenv"
)

const hostsFile = `"{{ playbook_dir }}/{{ inventory_hostname }}.txt"`

// onFiles turns the generated playbooks' messages into tasks on one file for each host. Most find nothing to do, until a
// handler or an edit has run.
var onFiles = strings.NewReplacer(
	"debug: {msg: edit}", "lineinfile: {line: edited, path: "+hostsFile+"}",
	"debug: {msg: handled}", "shell: echo handled >>"+hostsFile,
	"debug: {msg: risky}", "replace: {regexp: handled, replace: seen, path: "+hostsFile+"}",
	"\nrun: ", "\nsh: for host in h1 h2 h3 h4; do echo start >$host.txt; done\nrun: ",
)

var shownVariable = regexp.MustCompile(`debug: \{msg: "\{\{ .*`)

// TestGeneratedPlaybooksWithReadingAhead requires the same transcripts and files with reading ahead as without it.
func TestGeneratedPlaybooksWithReadingAhead(t *testing.T) {
	t.Parallel()
	server := testenv.SSHD(t)
	for seed := range max(*generated, 12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			text := onFiles.Replace(string(fixture.Generate(seed)))
			text = shownVariable.ReplaceAllLiteralString(text, `copy: {content: "start\n", dest: `+hostsFile+"}")
			// Only a host that is alone reads ahead in its commands' requests.
			if seed%2 == 0 {
				text = strings.Replace(text, "[web]\nh3\nh1\n[db]\nh2\nh4\n", "[web]\nh1\n[db]\nh1\n", 1)
			}
			path := filepath.Join(t.TempDir(), "case.txtar")
			if err := os.WriteFile(path, []byte(strings.Replace(text, "\n-- ", "\nsh: tail -n 99 h?.txt\n-- ", 1)), 0o644); err != nil {
				t.Fatal(err)
			}
			c, err := fixture.Load(path)
			if err != nil {
				t.Fatal(err)
			}
			play := func(setting string) string {
				env := slices.Concat(server.Env(), []string{"GOPLAY_READ_AHEAD=" + setting})
				transcript, _ := fixture.Runner{Program: testenv.Goplay(t, testenv.Normal), Env: env}.Play(t, c)
				return transcript
			}
			if with, without := play("true"), play("false"); with != without || !strings.Contains(with, "PLAY RECAP") {
				t.Errorf("with reading ahead:\n%s\nwithout:\n%s", with, without)
			}
		})
	}
}
