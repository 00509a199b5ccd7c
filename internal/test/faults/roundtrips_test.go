package faults

import (
	"fmt"
	"strings"
	"testing"

	"goplay/internal/test/testenv"
)

// convergedRoundTrips runs tasks twice, and counts the round trips that the second run needs beyond logging in.
// On a busy machine, requests may be split up, and what was read ahead may expire. So a count above most is taken again.
func convergedRoundTrips(t *testing.T, tasks string, most int, readsAhead bool) (trips int) {
	server := testenv.SSHD(t)
	count := func(tasks string, runs int) (last int) {
		p, relay := newProject(t, server, "\n- ping:"+tasks), testenv.NewRelay(t, server.Port)
		p.build = testenv.Plain // A slower goplay could split its requests over more round trips.
		p.write("hosts.ini", "web"+p.behind(relay))
		p.write("item.j2", "{{ item | default('alone') }}\n")
		p.write("out/.keep", "")
		p.write("ansible.cfg", fmt.Sprintf("[goplay]\nread_ahead = %t\n", readsAhead))
		p.write("roles/files/vars/own.yml", "place: '{{ dir }}out/role'")
		p.write("roles/files/tasks/main.yml", "[include_vars: own.yml, set_fact: {folder: '{{ place }}'}, {include_tasks: one.yml, loop: [1, 2, 3]}]")
		p.write("roles/files/tasks/one.yml", "[file: {path: '{{ folder }}{{ item }}', state: directory}]")
		for run := range runs {
			before, changed := relay.RoundTrips(), "changed="
			if run == runs-1 {
				changed += "0"
			}
			p.finish(p.start(), 0, changed)
			last = relay.RoundTrips() - before
		}
		return last
	}
	for range 3 {
		if trips = count(tasks, 2) - count("", 1); trips <= most {
			break
		}
	}
	return trips
}

// A login's messages cross in a slightly different order each time, which moves the count by this much.
const loginJitter = 3

func TestATaskThatChangesNothingTakesOneRoundTrip(t *testing.T) {
	const rounds, kinds = 10, 5
	const most = rounds*kinds + loginJitter
	var tasks strings.Builder
	for i := range rounds {
		fmt.Fprintf(&tasks, `
- file: {path: "{{ dir }}out/d%[1]d", state: directory, mode: "0750"}
- template: {src: item.j2, dest: "{{ dir }}out/t%[1]d", mode: "0640"}
- copy: {content: text, dest: "{{ dir }}out/c%[1]d"}
- lineinfile: {path: "{{ dir }}out/l", line: "%[1]d", create: true}
- stat: {path: "{{ dir }}out/l"}`, i)
	}
	if got := convergedRoundTrips(t, tasks.String(), most, false); got > most {
		t.Errorf("%d tasks took %d round trips", rounds*kinds, got)
	}
}

func TestAConvergedLoopSharesItsRoundTrips(t *testing.T) {
	const most = 2 + loginJitter
	for _, task := range []string{
		`template: {src: item.j2, dest: "{{ dir }}out/{{ item }}"}`,
		`copy: {src: item.j2, dest: "{{ dir }}out/{{ item }}"}`,
		`file: {path: "{{ dir }}out/{{ item }}", state: directory}`,
	} {
		if got := convergedRoundTrips(t, "\n- "+task+"\n  register: done\n  loop: '{{ range(100) | list }}'", most, true); got > most {
			t.Errorf("100 items of %s took %d round trips", task, got)
		}
	}
}

func TestATemplateIsReadAheadBeforeItCanBeRendered(t *testing.T) {
	const most = 1 + loginJitter
	var tasks strings.Builder
	for i := range 10 {
		fmt.Fprintf(&tasks, `
- {stat: {path: "{{ dir }}out"}, register: found}
- {template: {src: item.j2, dest: "{{ dir }}out/t%d"}, vars: {item: "{{ found.stat.exists }}"}}`, i)
	}
	if got := convergedRoundTrips(t, tasks.String(), most, true); got > most {
		t.Errorf("the tasks took %d round trips", got)
	}
}

func TestConvergedTasksShareTheirRoundTrips(t *testing.T) {
	const rounds = 5
	const tasks = `
- template: {src: item.j2, dest: "{{ dir }}out/t%[1]d", mode: "0640"}
- include_role: {name: files}
- block:
    - stat: {path: "{{ dir }}out/t%[1]d"}
      register: found
    - command: "false"
      when: not found.stat.exists
  always:
    - command: {cmd: "touch {{ dir }}out/c%[1]d", creates: "{{ dir }}out/c%[1]d"}
- lineinfile: {path: "{{ dir }}out/l", line: "%[1]d", create: true}`
	var alone, withCommands string
	for i := range rounds {
		alone += fmt.Sprintf(tasks, i)
		withCommands += "\n- {command: 'true', changed_when: false}" + fmt.Sprintf(tasks, i)
	}
	if got := convergedRoundTrips(t, alone, 1+loginJitter, true); got > 1+loginJitter {
		t.Errorf("the tasks took %d round trips", got)
	}
	// The relay counts a command twice, since goplay acknowledges its end.
	if got := convergedRoundTrips(t, withCommands, 2*rounds+loginJitter, true); got > 2*rounds+loginJitter {
		t.Errorf("the tasks and %d commands took %d round trips", rounds, got)
	}
}
