package transport

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"goplay/internal/host/sshclient"
	"goplay/internal/python/shellwords"
	"goplay/internal/test/testenv"
)

// backends are the ways to reach this machine. Each passes the same suite.
var backends = []struct {
	name     string
	settings func(t *testing.T) Settings
}{
	{"local", func(*testing.T) Settings { return Settings{Kind: "local"} }},
	{"dash", func(t *testing.T) Settings { return podSettings(t, testenv.Need(t, "dash", "dash"), "") }},
	{"bash", func(t *testing.T) Settings {
		return podSettings(t, linkAs(t, testenv.Need(t, "bash", "bash"), "sh")+"/sh", "")
	}},
	{"bash without setsid, tee and proc", func(t *testing.T) Settings {
		whole := library
		t.Cleanup(func() { library = whole })
		library = func() string {
			return strings.NewReplacer("gp_find setsid", "false", "gp_find tee", "false", "/proc/self", "/none").Replace(whole())
		}
		return podSettings(t, linkAs(t, testenv.Need(t, "bash", "bash"), "sh")+"/sh", "")
	}},
	{"busybox", func(t *testing.T) Settings {
		tools := busyboxTools(t)
		return podSettings(t, tools+"/sh", tools)
	}},
	{"ssh", func(t *testing.T) Settings { return sshSettings(testenv.SSHD(t)) }},
	{"the system's ssh", func(t *testing.T) Settings { return settingsFor(sshclient.System, testenv.SSHD(t)) }},
	{"chroot", func(t *testing.T) Settings {
		testenv.NeedRoot(t)
		return Settings{Kind: "chroot", Name: "/"}
	}},
}

var quickBackends = []string{"local", "busybox", "ssh"}

func settingsFor(client sshclient.Choice, server *testenv.Server) Settings {
	s := sshSettings(server)
	s.SSHClient = client
	return s
}

// withEachClient runs a test for the built-in SSH client and for the system's.
func withEachClient(t *testing.T, test func(*testing.T, sshclient.Choice)) {
	for _, client := range []sshclient.Choice{sshclient.Builtin, sshclient.System} {
		t.Run(string(client), func(t *testing.T) { test(t, client) })
	}
}

func sshSettings(server *testenv.Server) Settings {
	return Settings{Kind: "ssh", Name: "web1", SSHArgs: "-F " + server.Config, HostKeyChecking: true, Timeout: time.Minute}
}

// podSettings puts a kubectl on the PATH that starts the shell here, with tools at the front of its own PATH.
func podSettings(t *testing.T, shell, tools string) Settings {
	t.Helper()
	path := os.Getenv("PATH")
	if tools != "" {
		path = tools + ":" + path
	}
	kubectlStandIn(t, `while [ "$1" != -- ]; do shift; done; shift; PATH=`+shellwords.Quote(path)+` exec "$@"`)
	return Settings{Kind: "kubectl", Name: "pod", Shell: shell}
}

func kubectlStandIn(t *testing.T, code string) {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "kubectl"), []byte("#!/bin/sh\n"+code+"\n"), 0o755))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

// linkAs returns a folder in which a program has other names.
func linkAs(t *testing.T, program string, names ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range names {
		must(t, os.Symlink(program, filepath.Join(dir, name)))
	}
	return dir
}

func busyboxTools(t *testing.T) string {
	t.Helper()
	busybox := testenv.Need(t, "busybox", "busybox")
	applets, err := exec.Command(busybox, "--list").Output()
	must(t, err)
	return linkAs(t, busybox, strings.Fields(string(applets))...)
}

func newTestPool(t *testing.T) *Pool {
	t.Helper()
	pool := NewPool(nil)
	t.Cleanup(pool.Close)
	return pool
}

// subject is a host under test, and an empty folder on it.
type subject struct {
	*testing.T
	Host
	backend string
	dir     string
}

type suite []struct {
	name string
	test func(subject)
}

func (tests suite) runOnEachBackend(t *testing.T) {
	for _, backend := range backends {
		t.Run(backend.name, func(t *testing.T) {
			if !slices.Contains(quickBackends, backend.name) {
				testenv.SkipIfQuick(t)
			}
			host := newTestPool(t).Host(backend.settings(t), Become{}, map[string]string{"FROM_TASK": "task"})
			for _, test := range tests {
				t.Run(test.name, func(t *testing.T) {
					dir, err := filepath.EvalSymlinks(t.TempDir())
					must(t, err)
					s := subject{t, host, backend.name, dir + "/"}
					test.test(s)
					equal(t, "the next command's output", s.sh("echo well"), "well\n")
					eventually(t, "no temporary file is left", func() bool { return len(temporaries(dir)) == 0 })
				})
			}
		})
	}
}

func temporaries(dir string) []string {
	found, _ := filepath.Glob(dir + "/.goplay-*")
	return found
}

func shellCommand(code string) Command { return Command{Argv: []string{"/bin/sh", "-c", code}} }

func (s subject) run(command Command) Output {
	s.Helper()
	out, err := s.Host.Run(s.Context(), command)
	must(s.T, err)
	return out
}

func (s subject) sh(code string) string {
	s.Helper()
	command := shellCommand(code)
	command.Dir = s.dir
	out := s.run(command)
	if out.Code != 0 {
		s.Fatalf("%s: exit code %d: %s", code, out.Code, out.Stderr)
	}
	return string(out.Stdout)
}

func (s subject) look(query Query) File {
	s.Helper()
	files, err := s.Inspect(s.Context(), query)
	must(s.T, err)
	return files[0]
}

func (s subject) apply(changes ...Change) {
	s.Helper()
	must(s.T, s.Apply(s.Context(), changes...))
}

func (s subject) put(name, content string, mode uint32) string {
	s.Helper()
	must(s.T, os.WriteFile(s.dir+name, []byte(content), 0o600))
	must(s.T, setAttrs(s.dir+name, Attrs{Mode: &mode}, true))
	return s.dir + name
}

// holds checks a file without the help of the backend.
func (s subject) holds(name, content string, mode uint32) {
	s.Helper()
	file, err := new(local).answer(s.Context(), nil, Query{Path: s.dir + name, Content: true}, names{})
	must(s.T, err)
	if !file.Exists || string(file.Content) != content || file.Mode != mode {
		s.Errorf("%s holds %.60q with mode %o, want %.60q with %o", name, file.Content, file.Mode, content, mode)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %.200v, want %.200v", what, got, want)
	}
}

func fails(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got the error %v, want %v", err, want)
	}
}

func says(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

// pidIn waits for a command to write a process ID to a file.
func pidIn(t testing.TB, path string) (pid int) {
	t.Helper()
	eventually(t, path+" is written", func() bool {
		text, _ := os.ReadFile(path)
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid > 0
	})
	return pid
}

// isGone also holds for a process that nobody has reaped.
func isGone(pid int) bool {
	state, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
	return len(state) == 0 || strings.Contains(string(state), "Z")
}
