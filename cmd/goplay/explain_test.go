package main

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"goplay/internal/test/fixture"
	"goplay/internal/test/testenv"
)

// project is a folder to run goplay in.
type project struct {
	t   *testing.T
	dir string
	env []string
}

type ran struct {
	stdout, stderr string
	code           int
}

// newProject unpacks a txtar archive. Unless that has its own, the inventory is web1 and web2.
func newProject(t *testing.T, archive string) *project {
	t.Parallel()
	p := &project{t: t, dir: t.TempDir()}
	if !strings.Contains(archive, "-- hosts.ini --") {
		p.write("hosts.ini", "[web]\nweb1\nweb2\n")
	}
	for _, file := range txtar.Parse([]byte(archive)).Files {
		p.write(file.Name, string(file.Data))
	}
	return p
}

func (p *project) write(name, text string) {
	path := filepath.Join(p.dir, name)
	mode := os.FileMode(0o600)
	if strings.HasPrefix(text, "#!") {
		mode = 0o700
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		p.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), mode); err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) read(name string) string {
	data, err := os.ReadFile(filepath.Join(p.dir, name))
	if err != nil {
		p.t.Fatal(err)
	}
	return string(data)
}

// run uses one fork, so that hosts print in their order however busy the machine is.
func (p *project) run(args string) ran {
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(p.t.Context(), testenv.Goplay(p.t, testenv.Normal), strings.Fields("-c local -f 1 "+args)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.dir, append(fixture.CleanEnv(), p.env...), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		p.t.Fatal(err)
	}
	return ran{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func wantText(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got\n%s\nwant\n%s", what, got, want)
	}
}

func TestStoriesWarnOnStandardError(t *testing.T) {
	for _, c := range []struct{ example, args, want string }{
		{"k3s-rerun", "", `warning: every task was skipped on agent1, agent2. [all_skipped]
  hint: variables set by an earlier run are not kept; run with --explain to see each condition that was false
`},
		{"kafka-broker-ids", "", ""},
		{"kafka-broker-ids", "--limit kafka-c -e properties=stable.properties.j2", ""},
		{"kafka-broker-ids", "--limit kafka-c", `warning: this uses a host's position in play_hosts, which changed because of --limit: kafka-c is at index 0 in this run, but at 2 in the play's full list. [host_position]
  templates/server.properties.j2:1:14
  hint: for a number that must not change, such as a broker id, give each host a variable in the inventory
`},
	} {
		t.Run(c.example, func(t *testing.T) {
			p := newProject(t, "")
			p.dir = filepath.Join(p.dir, "example")
			if err := os.CopyFS(p.dir, testenv.Example("../../examples/"+c.example)); err != nil {
				t.Fatal(err)
			}
			wantText(t, c.args, p.run("site.yml -i hosts.ini "+c.args).stderr, c.want)
		})
	}
}

var warningName = regexp.MustCompile(`(?m)^warning: .* \[([a-z_-]+)\]$`)

func TestWarningsComeOnlyWhenDueAndCanBeMuted(t *testing.T) {
	const (
		position = `{debug: {msg: "{{ play_hosts.index(inventory_hostname) }}"}}`
		script   = "-- hosts.ini --\n#!/bin/sh\necho '{\"web\": [\"web2\", \"web1\"], \"_meta\": {\"hostvars\": {}}}'\n"
		handler  = `handlers: [{name: h, ping: }], tasks: [{command: "true", notify: h}, {fail: }]`
	)
	for name, c := range map[string]struct{ play, files, args, want string }{
		"healthy":               {play: `tasks: [{ping: }, {ping: , when: false}, ` + position + `]`},
		"all skipped":           {play: `tasks: [{ping: , when: "inventory_hostname == 'web1'"}]`, want: "all_skipped"},
		"skipped by check mode": {play: `tasks: [{command: "true"}]`, args: "--check"},
		"stray host":            {play: `tasks: [{ping: }]`, files: "-- hosts.ini --\nstray\n[web]\nweb1\n", want: "unmatched_host"},
		"another group":         {play: `tasks: [{ping: }]`, files: "-- hosts.ini --\n[db]\ndb1\n[web]\nweb1\n"},
		"limit to the first":    {play: `tasks: [` + position + `]`, args: "--limit web1"},
		"serial":                {play: `serial: 1, tasks: [` + position + `]`, want: "host_position"},
		"order":                 {play: `order: reverse_sorted, tasks: [` + position + `]`, want: "host_position"},
		"failed host":           {play: `tasks: [{fail: , when: "inventory_hostname == 'web1'"}, ` + position + `]`, want: "host_position"},
		"script":                {play: `tasks: [` + position + `]`, files: script, want: "host_position"},
		"sorted script":         {play: `order: sorted, tasks: [` + position + `]`, files: script},
		"lost handler":          {play: handler, want: "handlers_not_run"},
		"forced handler":        {play: handler, args: "--force-handlers"},
		"unknown module":        {play: `tasks: [{ping: }, {acme.site.gate: , when: ansible_lvm is defined}]`, args: "--native-only", want: "preflight"},
		"out of reach":          {play: `tasks: [{ping: }, {acme.site.gate: , when: false}]`, args: "--native-only"},
		"left out by tags":      {play: `tasks: [{ping: }, {acme.site.gate: , tags: x}]`, args: "--skip-tags x --native-only"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, "-- site.yml --\n- {hosts: web, gather_facts: false, "+c.play+"}\n"+c.files)
			warned := func() string {
				var names []string
				for _, match := range warningName.FindAllStringSubmatch(p.run("site.yml -i hosts.ini "+c.args).stderr, -1) {
					names = append(names, match[1])
				}
				return strings.Join(names, " ")
			}
			if wantText(t, "warnings", warned(), c.want); c.want != "" {
				p.env = []string{"GOPLAY_MUTE_WARNINGS=" + c.want}
				wantText(t, "muted", warned(), "")
			}
		})
	}
}

func TestErrorShowsItsChain(t *testing.T) {
	p := newProject(t, `-- site.yml --
- hosts: web
  gather_facts: false
  roles: [app]
-- group_vars/web.yml --
db: {port: 5432}
-- roles/app/defaults/main.yml --
db: {prot: tcp}
url: "db:{{ db.prot }}"
-- roles/app/tasks/main.yml --
- template: {src: app.conf.j2, dest: app.conf}
-- roles/app/templates/app.conf.j2 --
url = {{ url }}
`)
	wantText(t, "stderr", p.run("site.yml -i hosts.ini").stderr, `error: object of type 'dict' has no attribute 'prot' (on web1, web2)
  roles/app/defaults/main.yml:2:16
  2 | url: "db:{{ db.prot }}"
    |                ^^^^
  note: db is set here (group_vars/web.yml:1)
  note: that replaces the whole db set here (roles/app/defaults/main.yml:1)
  note: 'url' is used here (roles/app/templates/app.conf.j2:1)
  note: included from here (site.yml:3)
  hint: did you mean "port"?
The run did not finish:

"app : template" (roles/app/tasks/main.yml:1) failed on web1, web2:
  object of type 'dict' has no attribute 'prot'
  at roles/app/defaults/main.yml:2
  note: db is set here (group_vars/web.yml:1)
  note: that replaces the whole db set here (roles/app/defaults/main.yml:1)
  note: 'url' is used here (roles/app/templates/app.conf.j2:1)
  note: included from here (site.yml:3)
  hint: did you mean "port"?

`)
}

const everyStatus = `-- site.yml --
- name: Deploy
  hosts: web1
  gather_facts: false
  tasks:
    - {name: Change, command: echo hi}
    - {name: Skip, ping: , when: 1 > 2}
    - {name: Loop, debug: {msg: "{{ 'nan' | float }}"}, loop: [a]}
    - block: [{name: Rescued, fail: }]
      rescue: [{name: Rescue, ping: }]
    - {name: Fail <it>, fail: {msg: "no\e[2J"}}
`

func TestEventsAreDocumentedJSON(t *testing.T) {
	p := newProject(t, everyStatus)
	plain := p.run("site.yml -i hosts.ini")
	if got := p.run("site.yml -i hosts.ini --events events.json"); got != plain {
		t.Errorf("--events changed the output from\n%v\nto\n%v", plain, got)
	}
	manual, err := os.ReadFile("../../docs/events.md")
	if err != nil {
		t.Fatal(err)
	}
	var summary []string
	for line := range strings.Lines(p.read("events.json")) {
		var fields map[string]any
		var e struct {
			Version, Code int
			Event, Status string
			Reasons       []string
		}
		if json.Unmarshal([]byte(line), &fields) != nil || json.Unmarshal([]byte(line), &e) != nil || e.Version != 1 {
			t.Fatalf("not an event of version 1: %s", line)
		}
		fields[e.Event] = nil
		for name := range fields {
			if !strings.Contains(string(manual), "`"+name+"`") {
				t.Errorf("docs/events.md does not have %s", name)
			}
		}
		if e.Event != "task_start" && e.Event != "host_start" {
			summary = append(summary, strings.TrimSpace(e.Event+" "+e.Status+" "+strings.Join(e.Reasons, ";")))
		}
	}
	wantText(t, "events", strings.Join(summary, "\n"), `playbook_start
play_start
result changed a command always reports a change, unless it has creates or changed_when
result skipped the condition at site.yml:6 is false: 1 > 2
item_result ok
result ok
result failed
result ok
result failed
remark
recap
exit`)
}

func TestJUnitHasACaseForEachResult(t *testing.T) {
	p := newProject(t, everyStatus)
	type message struct {
		Text string `xml:"message,attr"`
	}
	for args, want := range map[string][]string{
		"":                 {"Skip: the condition at site.yml:6 is false: 1 > 2", `Fail <it>: no\u001b[2J`},
		"--fail-on-change": {"Change: changed", "Skip: the condition at site.yml:6 is false: 1 > 2", `Fail <it>: no\u001b[2J`},
	} {
		p.run("site.yml -i hosts.ini --junit out.xml " + args)
		var report struct {
			Tests    int `xml:"tests,attr"`
			Failures int `xml:"failures,attr"`
			Cases    []struct {
				Name    string    `xml:"name,attr"`
				Failure []message `xml:"failure"`
				Skipped []message `xml:"skipped"`
			} `xml:"testsuite>testcase"`
		}
		if err := xml.Unmarshal([]byte(p.read("out.xml")), &report); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, c := range report.Cases {
			for _, m := range slices.Concat(c.Failure, c.Skipped) {
				got = append(got, c.Name+": "+m.Text)
			}
		}
		if !slices.Equal(got, want) || report.Tests != 6 || report.Failures != len(want)-1 {
			t.Errorf("with %q: %d tests, %d failures, %q; want 6 tests and %q", args, report.Tests, report.Failures, got, want)
		}
	}
}

func TestJSONCallbackPrintsOnlyItsDocument(t *testing.T) {
	p := newProject(t, everyStatus)
	p.env = []string{"ANSIBLE_STDOUT_CALLBACK=ansible.posix.json"}
	var document struct {
		Plays []struct {
			Play  struct{ Name string }
			Tasks []struct{ Hosts map[string]map[string]any }
		}
		Stats map[string]map[string]int
	}
	if err := json.Unmarshal([]byte(p.run("site.yml -i hosts.ini -v --explain").stdout), &document); err != nil {
		t.Fatal(err)
	}
	play, stats := document.Plays[0], document.Stats["web1"]
	field := func(task int, name string) any { return play.Tasks[task].Hosts["web1"][name] }
	got := []any{play.Play.Name, field(0, "action"), field(0, "stdout"), field(0, "failed"), field(1, "skipped"), field(5, "failed"), stats["failures"]}
	if want := []any{"Deploy", "command", "hi", nil, true, true, 1}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFailOnChange(t *testing.T) {
	p := newProject(t, "-- site.yml --\n- {hosts: web1, gather_facts: false, tasks: [copy: {content: x, dest: made}]}\n")
	var codes []int
	for _, args := range []string{"--check", "", "--check", ""} {
		codes = append(codes, p.run("site.yml -i hosts.ini --fail-on-change "+args).code)
	}
	if want := []int{exitChanged, exitChanged, 0, 0}; !slices.Equal(codes, want) {
		t.Errorf("exit codes %v, want %v", codes, want)
	}
}

func TestTimingCallbacksListTheTasks(t *testing.T) {
	p := newProject(t, "-- site.yml --\n- {hosts: web1, gather_facts: false, tasks: [{name: One, command: sleep 0.1}]}\n")
	p.env = []string{"ANSIBLE_CALLBACKS_ENABLED=ansible.posix.profile_tasks,timer"}
	got := p.run("site.yml -i hosts.ini")
	if !regexp.MustCompile(`SLOWEST TASKS \*+\n +[\d.]+s  One \(site.yml:1\)\n +[\d.]+s  the whole run, with 1 task\n$`).MatchString(got.stdout) || got.stderr != "" {
		t.Errorf("got %v", got)
	}
}

// The command cannot end until the test has seen its first line and the status line.
func TestLiveOutputAndStatusLineOnATerminal(t *testing.T) {
	cmd := command(t, `{name: Build, register: r, shell: "echo first; until [ -e go ]; do sleep 0.05; done; printf 'x\\rok: [a]\\033[A' >&2"},
		{assert: {that: r.stdout == 'first'}}, {pause: {seconds: 600}}`, "--live")
	d := start(t, cmd)
	d.answer("  localhost | first", "")
	d.answer("Build: 0/1 done, waiting for localhost ", "")
	write(t, cmd, "go", "")
	d.answer("\r\x1b[K  localhost ! x\r\n  localhost ! ok: [a]\\u001b[A", "")
	d.answer("All assertions passed", "")
	d.answer("Pausing: ", "")
}
