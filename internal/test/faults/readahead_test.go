package faults

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"goplay/internal/test/testenv"
)

// In these tests, somebody else makes the file "new" just after goplay has looked for it. That is the work of a stand-in for
// the program file, which the first task runs on the host, after the status of all the files of its request has been read.
const (
	intruder = `#!/bin/sh
cd "${0%/*}/.."
echo "$4" >>asked
case $4 in */first) echo theirs >>new; [ ! -p begun ] || echo >begun ;; esac`
	firstTask = `
- stat: {path: "{{ dir }}first"}
  register: first`
	// hidden keeps goplay from foreseeing that a task runs, so that it reads past it.
	hidden = "\n  when: first.stat.exists"
	seeNew = `
- stat: {path: "{{ dir }}new", get_mime: false}
  register: new
- debug: {msg: "{{ inventory_hostname }} sees new: {{ new.stat.exists }}"}`
)

func intrudedProject(t *testing.T, server *testenv.Server, tasks string, playKeywords ...string) project {
	t.Helper()
	p := newProject(t, server, tasks)
	playKeywords = append(playKeywords, "environment: {PATH: '"+p.dir+"bin:/usr/bin:/bin'}")
	p.write("site.yml", p.read("site.yml")+"  "+strings.Join(playKeywords, "\n  ")+"\n")
	p.write("first", "text\n")
	p.write("bin/file", intruder)
	p.must(os.Chmod(p.dir+"bin/file", 0o700))
	return p
}

// TestOnlyReadingAheadMissesTheIntruder shows that the other tests would fail if answers were kept.
func TestOnlyReadingAheadMissesTheIntruder(t *testing.T) {
	server := testenv.SSHD(t)
	// On a busy machine, the answer may expire.
	for tries := 1; ; tries++ {
		p := intrudedProject(t, server, firstTask+"\n- debug: {msg: harmless}"+hidden+seeNew)
		r := p.start()
		if p.finish(r, 0); strings.Contains(r.output.String(), "web sees new: False") {
			break
		} else if tries == 3 {
			t.Fatalf("nothing was read ahead:\n%s", &r.output)
		}
	}
	p := intrudedProject(t, server, firstTask+seeNew)
	p.finish(p.startUnder("export GOPLAY_READ_AHEAD=false"), 0, "web sees new: True")
}

func TestWhatWasReadAheadIsDropped(t *testing.T) {
	server := testenv.SSHD(t)
	for name, between := range map[string]string{
		"a command":             "- command: 'true'\n  changed_when: false" + hidden,
		"a raw command":         "- raw: 'true'" + hidden,
		"a failed command":      "- command: 'false'\n  ignore_errors: true" + hidden,
		"a write":               "- copy: {content: text, dest: '{{ dir }}other'}" + hidden,
		"a delegated command":   "- command: 'true'\n  delegate_to: localhost" + hidden,
		"a delegated write":     "- file: {path: '{{ dir }}other', state: touch}\n  delegate_to: localhost" + hidden,
		"a handler":             "- debug: {}\n  changed_when: true\n  notify: act\n- meta: flush_handlers",
		"a lookup":              `- debug: {msg: "{{ lookup('pipe', 'true') }}"}`,
		"a pause":               "- pause: {prompt: nobody answers}" + hidden,
		"a loop's pause":        "- debug: {}\n  loop: [1, 2]\n  loop_control: {pause: 0.001}" + hidden,
		"a wait":                "- wait_for: {path: '{{ dir }}first'}" + hidden,
		"a retry":               "- debug: {}\n  register: tried\n  until: tried.attempts > 1\n  delay: 0",
		"a job on the host":     "- command: 'true'\n  async: 30\n  poll: 0\n  vars: {ansible_async_dir: '{{ dir }}jobs'}" + hidden,
		"a job inside goplay":   "- ping:\n  async: 30\n  poll: 0" + hidden,
		"a new connection":      "- meta: reset_connection" + hidden,
		"facts":                 "- setup: {gather_subset: '!all,!min'}" + hidden,
		"a command in a rescue": "- block: [{assert: {that: false}}]\n  rescue: [command: 'true']",
		"time":                  `- debug: {msg: "{{ lookup('file', dir ~ 'slow') }}"}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := intrudedProject(t, server, firstTask+"\n"+between+seeNew, "handlers: [{name: act, command: 'true'}]")
			prepare := "true"
			if name == "time" {
				p.must(syscall.Mkfifo(p.dir+"slow", 0o600))
				prepare = "{ (sleep 1.1 >slow) >/dev/null 2>&1 & }"
			}
			p.finish(p.startUnder(prepare), 0, "web sees new: True")
		})
	}
}

func TestAnotherHostsActDropsWhatWasReadAhead(t *testing.T) {
	server := testenv.SSHD(t)
	t.Run("linear", func(t *testing.T) {
		p := intrudedProject(t, server, firstTask+"\n  when: inventory_hostname == 'web'\n- command: 'true'\n  when: inventory_hostname == 'twin'"+seeNew)
		p.write("hosts.ini", "web\ntwin\n")
		p.finish(p.start(), 0, "web sees new: True")
	})
	t.Run("free", func(t *testing.T) {
		// Reading a pipe is no act. So twin acts after web has read ahead, and web goes on after that.
		p := intrudedProject(t, server, firstTask+`
  when: inventory_hostname == 'web'
- debug: {msg: "{{ lookup('file', dir ~ ('acted' if inventory_hostname == 'web' else 'begun')) }}"}
- shell: echo >{{ dir }}acted
  when: inventory_hostname == 'twin'`+seeNew, "strategy: free")
		p.write("hosts.ini", "web\ntwin\n")
		p.must(syscall.Mkfifo(p.dir+"begun", 0o600))
		p.must(syscall.Mkfifo(p.dir+"acted", 0o600))
		p.finish(p.start(), 0, "web sees new: True")
	})
}

func TestAnAnswerServesOnlyTheSameLoginAndAttempt(t *testing.T) {
	server := testenv.SSHD(t)
	for name, keywords := range map[string]string{
		"environment": "environment: {OTHER: '{{ first.stat.size | default(0) }}'}",
		"connection":  "vars: {ansible_ssh_extra_args: '-o ConnectionAttempts=2'}",
		"delegate":    "delegate_to: twin",
		"timeout":     "timeout: 60",
		"retry":       "until: new.stat.exists\n  retries: 1\n  delay: 0",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The first of the two is read ahead, and asks the same.
			const same = "\n- stat: {path: '{{ dir }}new', get_mime: false}"
			p := intrudedProject(t, server, firstTask+same+strings.Replace(seeNew, "register: new", "register: new\n  "+keywords, 1))
			p.finish(p.start(), 0, "web sees new: True")
		})
	}
}

func TestALoginAsAFurtherUserDropsWhatWasReadAhead(t *testing.T) {
	p := newProject(t, testenv.SSHD(t), `
- stat: {path: "{{ dir }}"}
- {ping: , become: true, become_user: nobody, become_exe: "{{ dir }}sudo"}`+seeNew)
	// It makes a folder, as pam_mkhomedir does.
	p.write("sudo", "#!/bin/sh\nmkdir "+p.dir+"new\nshift 5\nexec \"$@\"")
	p.must(os.Chmod(p.dir+"sudo", 0o700))
	p.finish(p.start(), 0, "web sees new: True")
}

func TestADeadMountOfATaskThatNeverRunsHoldsNothingUp(t *testing.T) {
	server := testenv.SSHD(t)
	for name, guard := range map[string]string{
		"an assertion":     "{stat: {path: '{{ dir }}'}}, {assert: {that: false}}",
		"a command":        "{command: 'false'}",
		"a killed command": "{shell: 'kill -9 $$'}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := intrudedProject(t, server, "\n- block: ["+guard+", {stat: {path: '{{ dir }}first'}}]\n  rescue: [{shell: 'echo once >>{{ dir }}rescued'}]")
			p.write("bin/file", "#!/bin/sh\ncase $4 in */first) touch \"$4.asked\"; while [ -e \"$4\" ]; do sleep 1; done ;; esac")
			r := p.startUnder("export ANSIBLE_TIMEOUT=8")
			defer time.AfterFunc(time.Minute, func() { _ = r.Process.Kill() }).Stop()
			if p.finish(r, 0, "rescued=1"); p.read("rescued") != "once\n" {
				t.Errorf("the rescue wrote %q", p.read("rescued"))
			}
			p.must(os.Remove(p.dir + "first.asked"))
		})
	}
}

func TestAModuleLooksAgainBeforeItWritesOrFails(t *testing.T) {
	server := testenv.SSHD(t)
	p := intrudedProject(t, server, firstTask+"\n- lineinfile: {path: '{{ dir }}new', line: ours, create: true}")
	if p.finish(p.start(), 0); p.read("new") != "theirs\nours\n" {
		t.Errorf("the file holds %q", p.read("new"))
	}
	for _, task := range []string{"file: {path: '{{ dir }}new', state: file}", "command: {cmd: 'false', creates: '{{ dir }}new'}"} {
		p = intrudedProject(t, server, firstTask+"\n- "+task)
		p.finish(p.start(), 0, "changed=0")
	}
	t.Run("under a plan", func(t *testing.T) {
		p := intrudedProject(t, server, firstTask+"\n- lineinfile: {path: '{{ dir }}new', line: ours, create: true}")
		const key = "GOPLAY_PLAN_KEY=a key that is only for this test"
		goplay := testenv.Goplay(t, p.build)
		p.write("bin/file", "#!/bin/sh")
		p.finish(p.launch("env", key, goplay, "plan", "site.yml", "-i", "hosts.ini", "--out", "plan"), 0)
		p.write("bin/file", intruder)
		r := p.launch("env", key, goplay, "apply", "plan", "site.yml", "-i", "hosts.ini")
		if err := r.Wait(); err == nil || p.read("new") != "theirs\n" {
			t.Errorf("the file holds %q after:\n%s", p.read("new"), &r.output)
		}
	})
}

func TestPlanningAgainRepeatsNothing(t *testing.T) {
	server := testenv.SSHD(t)
	t.Run("a template's lookup", func(t *testing.T) {
		// Both tasks ask the same of the host, but the second has something to change. Its pipe can be read only once.
		p := intrudedProject(t, server, "\n- {raw: printf pipe, register: pipe}"+firstTask+`
- template: {src: plain/t.j2, dest: "{{ dir }}out"}
- template: {src: piped/t.j2, dest: "{{ dir }}out"}`)
		p.write("plain/t.j2", "old")
		p.write("out", "old")
		p.write("piped/t.j2", "{{ lookup('file', dir ~ pipe.stdout) }}")
		p.must(syscall.Mkfifo(p.dir+"pipe", 0o600))
		go func() { _ = os.WriteFile(p.dir+"pipe", []byte("new"), 0o600) }()
		r := p.start()
		defer time.AfterFunc(time.Minute, func() { _ = r.Process.Kill() }).Stop()
		if p.finish(r, 0); p.read("out") != "new" {
			t.Errorf("the file holds %q", p.read("out"))
		}
	})
	t.Run("a download", func(t *testing.T) {
		testenv.Need(t, "dpkg", "dpkg")
		var requests atomic.Int32
		web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.WriteHeader(http.StatusNotFound)
		}))
		defer web.Close()
		p := intrudedProject(t, server, firstTask+"\n- apt: {deb: '"+web.URL+"/missing.deb'}")
		count := func(setting string) int32 {
			p.finish(p.startUnder("export GOPLAY_READ_AHEAD="+setting), 2, "404")
			return requests.Swap(0)
		}
		if with, without := count("true"), count("false"); with != without {
			t.Errorf("%d requests with reading ahead, and %d without", with, without)
		}
	})
}

func TestWhatFollowsACommandSeesItsWork(t *testing.T) {
	server := testenv.SSHD(t)
	for name, task := range map[string]string{
		"late output":   "shell: (sleep 0.1; touch {{ dir }}new) &",
		"a signal":      "shell: touch {{ dir }}new; kill -9 $$\n  ignore_errors: true",
		"a later item":  "command: touch {{ dir }}{{ item }}\n  loop: [other, new]\n  register: made\n  when: item == 'other' or made.changed",
		"a retry":       "shell: cd {{ dir }}; test -e other && touch new || ! touch other\n  retries: 1\n  delay: 0",
		"a late lookup": "command: 'true'\n  changed_when: lookup('pipe', 'sleep 0.1; touch ' ~ dir ~ 'new') == ''",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, server, "\n- "+task+seeNew)
			p.finish(p.start(), 0, "web sees new: True")
		})
	}
}

func TestTasksThatNeverRunLeaveNoTrace(t *testing.T) {
	p := intrudedProject(t, testenv.SSHD(t), "\n- {raw: printf pipe, register: pipe}"+firstTask+`
- debug: {msg: "{{ dir }}first"}
- meta: end_play`+hidden+`
- stat: {path: "{{ lookup('pipe', 'touch ' ~ dir ~ 'trace') }}"}
- template: {src: lookup.j2, dest: "{{ dir }}out"}
- stat: {path: "{{ dir }}{{ 'x' | own }}"}
- stat: {path: "{{ dir }}{{ api_token }}"}
  vars: {api_token: first}
  when: "'not a boolean'"
  environment: text
- stat: {path: "{{ undefined }}"}
  loop: "{{ '[1]' }}"
- stat: {path: "{{ dir }}theirs"}
  become: true
  become_user: nobody
  become_exe: "{{ dir }}bin/sudo"
- stat: {path: "{{ dir }}{{ pipe.stdout }}"}
- stat: {path: "{{ dir }}large"}
- stat: {path: "{{ dir }}kernel", follow: true}
- slurp: {src: "{{ dir }}{{ pipe.stdout }}"}
- copy: {src: "{{ dir }}{{ pipe.stdout }}", dest: "{{ dir }}out"}
- template: {src: "{{ dir }}{{ pipe.stdout }}", dest: "{{ dir }}out"}
- add_host: {name: stranger}
- include_role: {name: "{{ 'late' if inventory_hostname else '' }}"}
- stat: {path: "{{ dir }}last"}
- include_vars: "{{ dir }}{{ pipe.stdout }}"`)
	for name, content := range map[string]string{
		"theirs": "text", "last": "text", "large": strings.Repeat("x", 2<<20),
		"lookup.j2":                        "{{ lookup('pipe', 'touch " + p.dir + "trace') }}",
		"bin/sudo":                         "#!/bin/sh\ntouch " + p.dir + "trace",
		"filter_plugins/own.py":            "class FilterModule:\n  def filters(self): return {'own': lambda _: open('" + p.dir + "trace', 'w').name}",
		"roles/late/tasks/main.yml":        "- debug: {msg: a, msg: b}",
		"roles/late/callback_plugins/x.py": "",
	} {
		p.write(name, content)
	}
	p.must(os.Chmod(p.dir+"bin/sudo", 0o700))
	p.must(syscall.Mkfifo(p.dir+"pipe", 0o600))
	p.must(os.Symlink("/proc/uptime", p.dir+"kernel"))
	play := func(setting string) (output, asked string, traced bool) {
		p.write("asked", "")
		r := p.startUnder("export GOPLAY_READ_AHEAD="+setting, "-v")
		// Opening the pipe would never end.
		defer time.AfterFunc(30*time.Second, func() { _ = r.Process.Signal(syscall.SIGQUIT) }).Stop()
		p.finish(r, 0)
		return r.output.String(), strings.ReplaceAll(p.read("asked"), p.dir, ""), os.Remove(p.dir+"trace") == nil
	}
	play("false") // The first run changes the time at which the first file was read.
	without, _, _ := play("false")
	with, asked, traced := play("true")
	if with != without || traced {
		t.Errorf("with reading ahead, which left a trace (%t):\n%s\nwithout:\n%s", traced, with, without)
	}
	if strings.Replace(asked, "last\n", "", 1) != "first\n" {
		t.Errorf("the host opened:\n%s", asked)
	}
}
