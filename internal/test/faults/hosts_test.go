package faults

import (
	"fmt"
	"strings"
	"testing"

	"goplay/internal/test/testenv"
)

func TestAHostThatHangsAtConnectIsDropped(t *testing.T) {
	t.Parallel()
	server := testenv.SSHD(t)
	p, relay := newProject(t, server, "\n- ping:"), testenv.NewRelay(t, server.Port)
	relay.Freeze()
	p.write("hosts.ini", "web\nhung ansible_timeout=1"+p.behind(relay))
	p.finish(p.start(), 4, "web : ok=1", "hung : ok=0 changed=0 unreachable=1")
}

func TestAHostThatFallsSilentIsDropped(t *testing.T) {
	t.Parallel()
	server := testenv.SSHD(t)
	p := newProject(t, server, `
- shell: "{{ 'echo $$ >' ~ dir ~ 'pid; exec sleep 1000' if inventory_hostname == 'silent' else 'true' }}"
- ping:`)
	relay := testenv.NewRelay(t, server.Port)
	p.write("hosts.ini", "web\nsilent ansible_timeout=1 ansible_ssh_retries=5"+p.behind(relay))
	r := p.start()
	pid := p.awaitPID()
	relay.Freeze()
	p.finish(r, 4, "web : ok=2", "silent : ok=0 changed=0 unreachable=1", "did not answer for 6s")
	p.awaitEnd(pid)
}

func TestEndlessOutputFailsOnlyItsHost(t *testing.T) {
	testenv.SkipIfQuick(t)
	p := newProject(t, testenv.SSHD(t), `
- shell: "{{ 'echo $$ >' ~ dir ~ 'pid; exec yes' if inventory_hostname == 'noisy' else 'true' }}"
- ping:`)
	p.write("hosts.ini", "web\nnoisy\n")
	p.build = testenv.Plain // The race detector would need gigabytes for this output.
	p.finish(p.start(), 2, "web : ok=2", "more than 256 MiB of output")
	p.awaitEnd(p.awaitPID())
}

func TestATimeoutKillsTheCommandAndSparesTheHost(t *testing.T) {
	t.Parallel()
	p := newProject(t, testenv.SSHD(t), `
- ping:
- shell: sleep 1000 & echo $! >{{ dir }}pid; wait
  timeout: 6
  ignore_errors: true
- command: "true"`)
	p.finish(p.start(), 0, "ok=3", "ignored=1")
	p.awaitEnd(p.awaitPID())
}

func TestAConnectionLostDuringAPauseIsReopened(t *testing.T) {
	t.Parallel()
	server := testenv.SSHD(t)
	p := newProject(t, server, `
- command: "true"
- shell: cd {{ dir }}; echo $$ >pid; until [ -e go ]; do sleep 0.05; done
  delegate_to: localhost
- pause: {seconds: 2}
- shell: echo ran >>{{ dir }}log`)
	relay := testenv.NewRelay(t, server.Port)
	p.write("hosts.ini", "web"+p.behind(relay))
	r := p.start()
	p.awaitPID()
	relay.Forget()
	p.write("go", "")
	p.finish(r, 0, "ok=4")
	if got := p.read("log"); got != "ran\n" {
		t.Errorf("the log holds %q", got)
	}
}

func TestDelegatedEditsOfOneFileAreAllKept(t *testing.T) {
	p := newProject(t, testenv.SSHD(t, "MaxSessions 10"), `
- lineinfile: {path: "{{ dir }}out/members", line: "{{ inventory_hostname }}", create: true}
  delegate_to: "{{ ['web01', 'web02', 'localhost'][groups.all.index(inventory_hostname) % 3] }}"`)
	p.write("hosts.ini", "web[01:40]\n")
	p.finish(p.start(), 0)
	if lines := strings.Fields(p.read("out/members")); len(lines) != 40 {
		t.Errorf("%d of 40 lines were kept: %s", len(lines), lines)
	}
}

func TestRetriesDoNotRepeatACommand(t *testing.T) {
	t.Parallel()
	server := testenv.SSHD(t)
	p := newProject(t, server, "\n- shell: cd {{ dir }}; echo ran >>log; [ -e pid ] || { echo $$ >pid; exec sleep 1000; }")
	relay := testenv.NewRelay(t, server.Port)
	p.write("hosts.ini", "web ansible_ssh_retries=3"+p.behind(relay))
	r := p.start()
	p.awaitPID()
	relay.Cut()
	p.finish(r, 4, "unreachable=1")
	if got := p.read("log"); got != "ran\n" {
		t.Errorf("the log holds %q", got)
	}
}

func TestRetriesRepeatTheLogin(t *testing.T) {
	t.Parallel()
	server := testenv.SSHD(t)
	for retries, code := range []int{4, 0} {
		p, relay := newProject(t, server, "\n- ping:"), testenv.NewRelay(t, server.Port)
		relay.At(1, relay.Cut)
		p.write("hosts.ini", fmt.Sprint("web ansible_ssh_retries=", retries, p.behind(relay)))
		p.finish(p.start(), code)
	}
}
