package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"goplay/internal/project/vault"
	"goplay/internal/test/fixture"
	"goplay/internal/test/testenv"
)

// dialogue is a goplay that runs on a pseudo-terminal.
type dialogue struct {
	t        *testing.T
	cmd      *exec.Cmd
	keyboard *os.File
	// screen is all that was printed, of which the first seen bytes have been expected.
	screen string
	seen   int
}

// command prepares to run tasks on localhost, in a new folder.
func command(t *testing.T, tasks string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), testenv.Goplay(t, testenv.Normal), append([]string{"site.yml", "-i", "localhost,", "-c", "local"}, args...)...)
	cmd.Dir, cmd.Env = t.TempDir(), append(fixture.CleanEnv(), "TERM=xterm")
	write(t, cmd, "site.yml", "- {hosts: all, gather_facts: false, tasks: ["+tasks+"]}")
	return cmd
}

func write(t *testing.T, cmd *exec.Cmd, name, text string) {
	if err := os.WriteFile(filepath.Join(cmd.Dir, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, cmd *exec.Cmd) *dialogue {
	keyboard, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	watchdog := time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() {
		watchdog.Stop()
		keyboard.Close()
	})
	return &dialogue{t: t, cmd: cmd, keyboard: keyboard}
}

func (d *dialogue) read() bool {
	buffer := make([]byte, 4096)
	n, err := d.keyboard.Read(buffer)
	d.screen += string(buffer[:n])
	return err == nil
}

// answer waits for text to appear, and then types keys.
func (d *dialogue) answer(text, keys string) {
	d.t.Helper()
	for !strings.Contains(d.screen[d.seen:], text) {
		if !d.read() {
			d.t.Fatalf("%q never appeared in\n%s", text, d.screen)
		}
	}
	d.seen += strings.Index(d.screen[d.seen:], text) + len(text)
	_, _ = d.keyboard.WriteString(keys)
}

func (d *dialogue) ends(code int, without ...string) {
	d.t.Helper()
	for more := true; more; {
		more = d.read()
	}
	if err := d.cmd.Wait(); d.cmd.ProcessState.ExitCode() != code {
		d.t.Errorf("ended with %v, want exit status %d, after\n%s", err, code, d.screen)
	}
	for _, text := range without {
		if strings.Contains(d.screen, text) {
			d.t.Errorf("%q appears in\n%s", text, d.screen)
		}
	}
}

func TestPasswordPrompts(t *testing.T) {
	cmd := command(t, "{debug: {var: a}}", "-kK", "--vault-id", "dev@prompt", "-J", "-e", "@secret.yml")
	secret, err := vault.Encrypt([]byte("a: opened"), "hush-4", "", nil)
	if err != nil {
		t.Fatal(err)
	}
	write(t, cmd, "secret.yml", secret)
	d := start(t, cmd)
	d.answer("SSH password: ", "hush-1\r")
	d.answer("BECOME password[defaults to SSH password]: ", "hush-2\r")
	d.answer("Vault password (dev): ", "hush-3\r")
	d.answer("Vault password: ", "hush-4\r")
	d.answer("\x1b[0;32m    \"a\": \"opened\"", "")
	d.ends(exitOK, "hush")
}

func TestPauseAsksOnATerminal(t *testing.T) {
	d := start(t, command(t, `{name: ask, pause: {prompt: Name}, register: asked}, {debug: {msg: "got {{ asked.user_input }}"}},
		{pause: {minutes: 60}}, {pause: {echo: false}}, {debug: {msg: too far}}`))
	d.answer("[ask]\r\nName:", "{{ x }}\r")
	d.answer("got {{ x }}", "")
	d.answer("Pausing for 3600 seconds\r\n(ctrl+C then", "\x03")
	d.answer("'A' to abort", "c")
	d.answer("Press enter to continue, Ctrl+C to interrupt (output is hidden):", "\x03")
	d.answer("'A' to abort", "a")
	d.ends(exitHostFailed, "too far")
}

func TestStep(t *testing.T) {
	d := start(t, command(t, "{name: one, fail: null}, {name: two, debug: {msg: ran}}, {name: three, ping: null}, {ping: null}", "--step"))
	d.answer("Perform task: TASK: one (N)o/(y)es/(c)ontinue: ", "\r")
	d.answer("TASK: two", "y\r")
	d.answer(`"ran"`, "")
	d.answer("TASK: three", "c\r")
	d.answer("ok=3", "")
	d.ends(exitOK)
}

func TestCtrlCAtAPrompt(t *testing.T) {
	d := start(t, command(t, "{ping: null}", "-K"))
	d.answer("BECOME password: ", "\x03")
	d.ends(exitInterrupted, "PLAY")
}

func TestSignalsEndRunningCommands(t *testing.T) {
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: exitInterrupted, syscall.SIGTERM: 143} {
		cmd := command(t, `{shell: "exec sleep 600 3>{{ playbook_dir }}/pipe"}, {debug: {msg: too far}}`)
		path := filepath.Join(cmd.Dir, "pipe")
		if err := syscall.Mkfifo(path, 0o600); err != nil {
			t.Fatal(err)
		}
		d := start(t, cmd)
		d.answer("TASK [shell]", "")
		// The pipe opens when the command starts, and ends when the command does.
		pipe, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		_ = cmd.Process.Signal(signal)
		d.ends(code, "too far")
		_, _ = pipe.Read(make([]byte, 1))
		pipe.Close()
	}
}

func TestRunOutlivesItsReader(t *testing.T) {
	cmd := command(t, `{pause: {seconds: 1}}, {copy: {content: x, dest: "{{ playbook_dir }}/done"}}`)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	reader.Close()
	defer writer.Close()
	cmd.Stdout = writer
	if err := cmd.Run(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Join(cmd.Dir, "done")); err != nil {
		t.Error(err)
	}
}

func TestUnknownCallbackWarnsOnce(t *testing.T) {
	cmd := command(t, "{ping: null}")
	write(t, cmd, "ansible.cfg", "[defaults]\nno_such_key = 1\nstdout_callback = community.general.yaml\ncallbacks_enabled = a.b.mail, a.b.mail\n")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	const want = "warning: goplay has no callback \"a.b.mail\", so the run goes on without it [unknown_callback]\n"
	// A hint follows if no Ansible is installed.
	if err := cmd.Run(); err != nil || !strings.HasPrefix(stderr.String(), want) || strings.Count(stderr.String(), "warning") != 1 {
		t.Errorf("got %v and %q, want %q", err, &stderr, want)
	}
}

func TestVersionAndHelp(t *testing.T) {
	for flag, want := range map[string]string{"--version": "goplay [core 2.20.", "-h": "usage: goplay"} {
		if out, err := exec.Command(testenv.Goplay(t, testenv.Normal), flag).Output(); err != nil || !strings.HasPrefix(string(out), want) {
			t.Errorf("%s gives %v and\n%s", flag, err, out)
		}
	}
}
