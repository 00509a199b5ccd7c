package main

import (
	"regexp"
	"strings"
	"testing"

	"goplay/internal/project/vault"
)

// secretUses has every task print, fail with or be named by a secret. Each secret starts with hush, in any letter case.
const secretUses = `-- hosts.ini --
web1 ansible_become_password=hush-become db_password=hush-plain
-- password --
p
-- site.yml --
- name: "Play {{ vaulted }}"
  hosts: all
  gather_facts: false
  vars_files: [vaulted.yml, inline.yml]
  vars:
    derived: "{{ vaulted | upper }}"
  handlers:
    - {name: Restart, command: "echo {{ derived }}"}
  tasks:
    - {name: "Named {{ derived }}", command: "echo {{ vaulted }}", register: echoed, notify: Restart}
    - {command: echo hush-logged, no_log: true, register: logged}
    - {shell: echo $TOKEN, environment: {TOKEN: "{{ inline }}"}, register: from_env}
    - {setup: {filter: ansible_env, gather_subset: min}, environment: {TOKEN: "{{ inline }}"}}
    - {ping: , when: ansible_env.TOKEN == ''}
    - {script: script.sh}
    - {set_fact: {opened: "{{ sealed | unvault('p') }}"}}
    - {set_stats: {data: {token: "{{ vaulted }}"}}}
    - {copy: {content: x, dest: "{{ item }}"}, loop: ["{{ inline }}", plain], when: item != 'plain'}
    - {file: {path: hush-file, state: touch}, no_log: true}
    - {ping: , when: "'hush-condition' == ''", no_log: true}
    - {ping: , when: "'' in [derived, inline, opened, echoed.stdout, logged.stdout, from_env.stdout, db_password, ansible_become_password]"}
    - {ping: , when: "hostvars.web1.db_password == ''"}
    - {name: "Once {{ inline }}", command: "echo {{ inline }}", register: judged, changed_when: judged.stdout == ''}
    - import_tasks: tasks.yml
    - {ping: , when: from_tasks == ''}
    - {block: [{command: "{{ derived }}"}], rescue: [ping: ]}
    - {block: [{debug: {msg: "{{ {}[vaulted] }}"}}], rescue: [ping: ]}
    - {block: [{debug: {msg: "{{ lookup('file', inline) }}{{ lookup('vars', opened) }}"}}], rescue: [ping: ]}
    - {block: [{shell: echo hush-failed; exit 3, no_log: true}], rescue: [ping: ]}
    - {block: [{fail: {msg: "{{ item }}"}, loop: ["{{ vaulted }}"]}], rescue: [ping: ]}
    - meta: flush_handlers
`

// ownLines are the lines that goplay adds to standard output.
var ownLines = regexp.MustCompile(`(?m)^(  [a-z].*|    (on|set|overrides) .*|not run.*| +[\d.]+s  .*)$`)

func TestSecretsReachNothingThatGoplayAdds(t *testing.T) {
	p := newProject(t, secretUses)
	seal := func(text string) string {
		sealed, err := vault.Encrypt([]byte(text), "p", "", nil)
		if err != nil {
			t.Fatal(err)
		}
		return sealed
	}
	block := func(text string) string { return "|\n  " + strings.ReplaceAll(seal(text), "\n", "\n  ") + "\n" }
	p.write("vaulted.yml", seal("vaulted: hush-vaulted\n"))
	p.write("inline.yml", "inline: !vault "+block("hush-inline")+"sealed: "+block("hush-opened"))
	p.write("script.sh", seal("#!/bin/sh\necho hush-script\n"))
	p.write("tasks.yml", seal(`
- {name: hush-name, set_fact: {from_tasks: hush-fact}, vars: {derived: hush-var}}
- {command: echo hush-command creates=hush-guard}
- {ping: , when: "'hush-when' == ''"}
- {name: hush-tagged, ping: , tags: [never, hush-tag]}
- {file: {path: x, state: hush-state}, when: from_tasks == ''}
`))
	const base = "site.yml -i hosts.ini --vault-password-file password "
	const everything = "--explain --live --timings --diff --events events.json --junit out.xml " +
		"--explain-var vaulted,inline,derived,opened,echoed,logged,from_env,from_tasks,db_password,ansible_become_password "
	clean := func(what, text, mustHave string) {
		t.Helper()
		if !strings.Contains(text, mustHave) {
			t.Errorf("%s lacks %q:\n%s", what, mustHave, text)
		}
		for line := range strings.Lines(text) {
			if strings.Contains(strings.ToLower(line), "hush") {
				t.Errorf("%s shows a secret: %s", what, line)
			}
		}
	}
	for _, verbosity := range []string{"", "-v", "-vvvv"} {
		got := p.run(base + everything + verbosity)
		if got.code != 0 {
			t.Fatalf("exit code %d\n%s%s", got.code, got.stdout, got.stderr)
		}
		clean("stdout "+verbosity, strings.Join(ownLines.FindAllString(got.stdout, -1), "\n"), "opened (secret)")
		clean("stderr "+verbosity, got.stderr, "error: the command's exit code was not 0")
		clean("events "+verbosity, p.read("events.json"), `"event":"recap"`)
		clean("JUnit "+verbosity, p.read("out.xml"), "Named {{ derived }}")
		for _, unlogged := range []string{"hush-logged", "hush-failed", "hush-file", "hush-become"} {
			if strings.Contains(got.stdout, unlogged) {
				t.Errorf("stdout %s shows %s", verbosity, unlogged)
			}
		}
	}
	p.write("include.yml", "- {hosts: all, gather_facts: false, tasks: [include_vars: {file: vaulted.yml, name: scope}]}")
	clean("include_vars", p.run("include.yml -i hosts.ini --vault-password-file password -v").stdout, "censored")
	clean("preflight", p.run(base+"--preflight").stdout, "tasks.yml:6")

	// The document stands for Ansible's own lines, which show the message of a failure.
	p.env = []string{"ANSIBLE_STDOUT_CALLBACK=json"}
	succeeding, _, _ := strings.Cut(p.read("site.yml"), "    - {block:")
	p.write("site.yml", succeeding)
	clean("the JSON document", p.run(base).stdout, "Named {{ derived }}")
}
