package faults

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"goplay/internal/test/testenv"
)

// rollingDeployment has three services on each host. A restart copies a service's configuration, as a real one reads it.
const rollingDeployment = `
- hosts: all
  serial: 2
  gather_facts: false
  vars: {at: "{{ playbook_dir }}/out/{{ inventory_hostname }}"}
  tasks:
    - copy: {content: new, dest: "{{ at }}-db.conf"}
      notify: restart db
    - meta: flush_handlers
    - lineinfile: {path: "{{ at }}-{{ item }}.conf", line: added}
      loop: [app, worker]
      notify: code changed
    - command: "true"
  handlers:
    - name: restart db
      command: cp {{ at }}-db.conf {{ at }}-db.running
    - listen: code changed
      command: cp {{ at }}-app.conf {{ at }}-app.running
      notify: restart worker
    - name: restart worker
      command: cp {{ at }}-worker.conf {{ at }}-worker.running
`

var services = func() (names []string) {
	for host := range 4 {
		for _, service := range []string{"db", "app", "worker"} {
			names = append(names, fmt.Sprintf("out/web%d-%s", host, service))
		}
	}
	return names
}()

func deployment(t *testing.T, server *testenv.Server) (project, *testenv.Relay) {
	p, relay := newProject(t, server, ""), testenv.NewRelay(t, server.Port)
	p.write("site.yml", rollingDeployment)
	p.write("hosts.ini", "web[0:3]"+p.behind(relay))
	for _, service := range services {
		p.write(service+".conf", "old\n")
		p.write(service+".running", "old\n")
	}
	return p, relay
}

func (p project) deploy() *run {
	return p.launch(testenv.Goplay(p, p.build), "site.yml", "-i", "hosts.ini", "--resume", "owed")
}

// staleServices lists those whose configuration has changed since they started.
func (p project) staleServices() (stale []string) {
	for _, service := range services {
		if p.read(service+".conf") != p.read(service+".running") {
			stale = append(stale, service)
		}
	}
	return stale
}

func TestResumeRestartsEveryChangedServiceAfterAKill(t *testing.T) {
	server, points := testenv.SSHD(t), 40
	if testenv.Quick() || testing.Short() {
		points = 12
	}
	p, relay := deployment(t, server)
	p.finish(p.deploy(), 0)
	trips, random := relay.RoundTrips(), rand.New(rand.NewPCG(3, 4))
	var leftStale atomic.Int32
	t.Run("points", func(t *testing.T) {
		for point := range points {
			trip, delay := 1+random.IntN(trips), time.Duration(random.IntN(4000))*time.Microsecond
			t.Run(fmt.Sprint(point), func(t *testing.T) {
				t.Parallel()
				p, relay := deployment(t, server)
				p.killAt(p.deploy, relay, trip, delay)
				if len(p.staleServices()) > 0 {
					leftStale.Add(1)
				}
				p.finish(p.deploy(), 0)
				if stale := p.staleServices(); len(stale) > 0 {
					t.Errorf("not restarted: %v", stale)
				}
				if _, err := os.Stat(p.dir + "owed"); err == nil {
					t.Errorf("the file is left:\n%s", p.read("owed"))
				}
			})
		}
	})
	if leftStale.Load() == 0 {
		t.Error("no kill came between a change and its restart, so the test has shown nothing")
	}
}

func (p project) killAt(start func() *run, relay *testenv.Relay, trip int, delay time.Duration) {
	reached, ended := make(chan struct{}), make(chan struct{})
	relay.At(trip, func() { close(reached) })
	r := start()
	go func() {
		_ = r.Wait()
		close(ended)
	}()
	select {
	case <-reached:
		time.Sleep(delay)
		_ = r.Process.Kill()
		<-ended
	case <-ended:
	}
}

func TestAnInterruptNamesWhatWasRunning(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil, `
- name: Configure
  copy: {content: new, dest: "{{ dir }}{{ inventory_hostname }}"}
  notify: restart
- name: Migrate
  shell: "{{ 'echo $$ >' ~ dir ~ 'pid; sleep 1000' if inventory_hostname == 'slow' else 'true' }}"
  throttle: 1
handlers:
- {name: restart, ping: }`)
	p.write("hosts.ini", "quick\nslow\nwaiting\n[all:vars]\nansible_connection=local\n")
	r := p.launch(testenv.Goplay(p, p.build), "site.yml", "-i", "hosts.ini", "--timings")
	p.awaitPID()
	time.Sleep(20 * time.Millisecond)
	p.must(r.Process.Signal(syscall.SIGTERM))
	p.finish(r, 143, `"Migrate" (site.yml:8) was interrupted on slow.`, `quick stopped halfway, after "Migrate"`,
		`waiting stopped halfway, after "Configure"`, `the handler "restart" was notified`)
	if _, timings, _ := strings.Cut(r.output.String(), "SLOWEST TASKS"); !strings.Contains(timings, "s  Migrate") {
		t.Errorf("the timings lack the task that was running:\n%s", timings)
	}
}
