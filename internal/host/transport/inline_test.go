package transport

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"goplay/internal/python/shellwords"
	"goplay/internal/test/testenv"
)

func TestInlineScripts(t *testing.T) {
	suite{
		{"get their arguments and the task's environment", func(s subject) {
			out := s.run(Inline(`printf %s "$1"; echo "$FROM_TASK $PATH ${LC_ALL-unset}" >&2; exit 3`, awkward))
			equal(s, "output", string(out.Stdout), awkward)
			equal(s, "error output", string(out.Stderr), s.sh(`echo "$FROM_TASK $PATH ${LC_ALL-unset}"`))
			equal(s, "exit code", out.Code, 3)
		}},
		{"get their input, whether or not they read it", func(s subject) {
			for _, data := range [][]byte{[]byte("-"), []byte(awkward), randomBytes(maxInlineInput), randomBytes(maxInlineInput + 1)} {
				reader, deaf := Inline("cat; exit 3"), Inline("true")
				reader.Stdin, deaf.Stdin = bytes.NewReader(data), bytes.NewReader(data)
				out := s.run(reader)
				equal(s, "output", string(out.Stdout), string(data))
				equal(s, "exit codes", [2]int{out.Code, s.run(deaf).Code}, [2]int{3, 0})
			}
		}},
		{"may fill both outputs", func(s subject) {
			out := s.run(Inline(`head -c 3000000 /dev/zero >&2; head -c 3000000 /dev/zero`))
			equal(s, "bytes", len(out.Stdout)+len(out.Stderr), 6000000)
		}},
		{"cannot harm the shell", func(s subject) {
			before := s.sh("pwd; umask")
			s.run(Inline("cat; gp_say() { :; }; cd /tmp; umask 777; exec >/dev/null"))
			equal(s, "folder and umask", s.sh("pwd; umask"), before)
		}},
	}.runOnEachBackend(t)
}

func TestAnInlineScriptIsSentBeforeTheShellHasAnswered(t *testing.T) {
	heard := shellwords.Quote(filepath.Join(t.TempDir(), "heard"))
	kubectlStandIn(t, "tee "+heard+" | /bin/sh | { until grep -qs 'echo early' "+heard+"; do sleep 0.05; done; cat; }")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	out, err := newTestPool(t).Host(Settings{Kind: "kubectl", Name: "pod"}, Become{}, nil).Run(ctx, Inline("echo early"))
	must(t, err)
	equal(t, "output", string(out.Stdout), "early\n")
}

// Each stand-in for sudo notes all that it is sent. It waits first, so that a request that was sent too early has arrived.
func TestNoRequestIsSentUntilBecomeHasSucceeded(t *testing.T) {
	const listen = `sleep 0.2; timeout 0.2 cat >>"$0.heard"; `
	const prompt = `while [ "$1" != -p ]; do shift; done; printf %s "$2" >&2; `
	overSSH := sshSettings(testenv.SSHD(t))
	for _, way := range []struct {
		name     string
		settings Settings
		user     string
	}{
		{"as the session's command", overSSH, "app"},
		{"as the session's input", overSSH, `domain\app`},
		{"locally", Settings{Kind: "local"}, "app"},
	} {
		for _, test := range []struct{ name, sudo, password, failure, heard string }{
			{"refused", listen + "echo not allowed >&2; exit 1", "", "not allowed", ""},
			{"runs nothing", listen + "exit 0", "", "without printing a reason", ""},
			{"no password", `sleep 0.2; printf 'Password: ' >&2; cat >>"$0.heard"`, "", "Missing sudo password", ""},
			{"wrong password", prompt + listen + `printf %s "$2" >&2; cat >>"$0.heard"`, "guess", "Incorrect sudo password", "guess\n"},
			{"refused after the password", prompt + listen + "echo not allowed >&2; exit 1", "right", "not allowed", "right\n"},
		} {
			t.Run(way.name+"/"+test.name, func(t *testing.T) {
				t.Parallel()
				sudo := filepath.Join(t.TempDir(), "sudo")
				must(t, os.WriteFile(sudo, []byte(test.sudo), 0o600))
				pool := NewPool(nil)
				become := Become{Method: "sudo", Exe: "/bin/sh " + shellwords.Quote(sudo), User: way.user, Password: test.password}
				_, err := pool.Host(way.settings, become, nil).Run(t.Context(), Inline(`: >"$1"`, sudo+".ran"))
				says(t, err, test.failure)
				pool.Close()
				heard, _ := os.ReadFile(sudo + ".heard")
				if !strings.HasPrefix(test.heard, string(heard)) || test.name == "refused after the password" && len(heard) == 0 {
					t.Errorf("sudo was sent %q, want %q", heard, test.heard)
				}
				_, err = os.Stat(sudo + ".ran")
				fails(t, err, os.ErrNotExist)
			})
		}
	}
}
