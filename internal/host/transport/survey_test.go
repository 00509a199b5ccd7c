package transport

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

func passive(argv ...string) Command { return Command{Argv: argv, ReadOnly: true, Passive: true} }

// throughAShell skips the backend that answers no surveys.
func throughAShell(test func(subject)) func(subject) {
	return func(s subject) {
		if s.backend != "local" {
			test(s)
		}
	}
}

func TestSurveys(t *testing.T) {
	suite{
		{"answer as the task's own questions would", throughAShell(func(s subject) {
			must(s, os.WriteFile(s.dir+"a *", []byte(awkward), 0o644))
			command := passive(Script(`cat; printf %s "$1"; echo "$FROM_TASK $OWN $PATH ${LC_ALL-unset} " >&2; echo >&2; exit 3`, awkward)...)
			command.Env = map[string]string{"OWN": "own"}
			survey := Survey{Commands: []Command{command}, Queries: []Query{
				{Path: s.dir + "a *", Content: true}, {Path: s.dir + "a *", Checksum: "sha1"}, {Path: s.dir + "none", Content: true},
				{Path: s.dir, Probe: `echo "$FROM_TASK $OWN"`},
			}}
			got := Ask(s.Context(), s.Host, survey)
			files, err := s.Inspect(s.Context(), survey.Queries...)
			must(s, err)
			for i, want := range files {
				want.Accessed = got.Files[i].Accessed
				equal(s, "file", fmt.Sprint(*got.Files[i]), fmt.Sprint(want))
			}
			equal(s, "output", fmt.Sprint(*got.Outputs[0]), fmt.Sprint(s.run(command)))
		})},
		{"split words and match names as a new shell would", throughAShell(func(s subject) {
			const code = `words='a b:c'; printf '<%s>' $words /de[v]`
			env, want := map[string]string{"IFS": ":", "GLOBIGNORE": "/*"}, "<a><b:c></dev>"
			command, inline := passive(Script(code)...), Inline(code)
			command.Env, inline.Env = env, env
			equal(s, "survey", string(Ask(s.Context(), s.Host, Survey{Commands: []Command{command}}).Outputs[0].Stdout), want)
			equal(s, "inline", string(s.run(inline).Stdout), want)
		})},
		{"keep apart the answers of commands that run side by side", throughAShell(func(s subject) {
			for _, queries := range [][]Query{nil, {{Path: s.put("file", "text", 0o600), Content: true}}} {
				survey := Survey{Queries: queries}
				for n := range 6 {
					// Each reads its input, and prints more than a pipe holds.
					command := passive(Script(`cat; yes "$OWN" | head -n 50000; echo "$OWN" >&2; exit "$OWN"`)...)
					command.Env, command.Pools = map[string]string{"OWN": fmt.Sprint(n)}, n != 3 || queries == nil
					survey.Commands = append(survey.Commands, command)
				}
				got := Ask(s.Context(), s.Host, survey)
				equal(s, "answers", [2]int{len(got.Files), len(got.Outputs)}, [2]int{len(queries), 6})
				for _, file := range got.Files {
					equal(s, "content", string(file.Content), "text")
				}
				for n, out := range got.Outputs {
					line := fmt.Sprintln(n)
					if out.Code != n || string(out.Stdout) != strings.Repeat(line, 50000) || !strings.HasSuffix(string(out.Stderr), line) {
						s.Errorf("command %d got the code %d, %d bytes and %q", n, out.Code, len(out.Stdout), out.Stderr)
					}
				}
			}
		})},
		{"leave out what is not plain", throughAShell(func(s subject) {
			must(s, syscall.Mkfifo(s.dir+"pipe", 0o600))
			must(s, os.WriteFile(s.dir+"large", []byte(strings.Repeat("x", 2<<20)), 0o600))
			must(s, os.Symlink("large", s.dir+"link [*] to large"))
			must(s, os.Symlink("/proc/uptime", s.dir+"kernel"))
			survey := Survey{Commands: []Command{passive(s.dir + "missing"), passive(Script(`sh -c 'kill -9 $PPID'; :`)...)}}
			for _, name := range []string{"pipe", "large", "kernel", "link [*] to large"} {
				survey.Queries = append(survey.Queries, Query{Path: s.dir + name, Follow: true, Content: true, Probe: `: >"$1.opened"`})
			}
			equal(s, "answers", fmt.Sprint(Ask(s.Context(), s.Host, survey)), "{[<nil> <nil> <nil> <nil>] [<nil> <nil>]}")
			equal(s, "files", s.sh("ls "+s.dir), "kernel\nlarge\nlink [*] to large\npipe\n")
			files, err := s.Inspect(s.Context(), Query{Path: s.dir + "large", Content: true})
			must(s, err)
			equal(s, "bytes that the task itself reads", len(files[0].Content), 2<<20)
		})},
		{"open a file of just the largest size, and change nothing for later commands", throughAShell(func(s subject) {
			const settings = `printf '<%s>' "$IFS" /de[v]`
			before := fmt.Sprint(s.run(Inline(settings)))
			full, over := s.put("full", strings.Repeat("x", largestSurveyed), 0o600), s.put("over", strings.Repeat("x", largestSurveyed+1), 0o600)
			got := Ask(s.Context(), s.Host, Survey{Queries: []Query{{Path: full, Checksum: "sha1"}, {Path: over, Checksum: "sha1"}, {Path: over}}}).Files
			equal(s, "which are answered", [3]bool{got[0] != nil, got[1] != nil, got[2] != nil}, [3]bool{true, false, true})
			equal(s, "settings", fmt.Sprint(s.run(Inline(settings))), before)
		})},
		{"take no file for missing when stat cannot start", throughAShell(func(s subject) {
			there, endless := Query{Path: s.put("file", "", 0o600)}, Query{Path: s.dir + strings.Repeat("x", 128<<10)}
			equal(s, "an endless path may be asked", endless.Surveyable(), false)
			if got := Ask(s.Context(), s.Host, Survey{Queries: []Query{there, endless}}).Files; len(got) != 2 {
				s.Error("the survey failed")
			} else if got[0] != nil && !got[0].Exists {
				s.Error("the survey says that the file is missing")
			}
			if files, err := s.Inspect(s.Context(), there, endless); err == nil && !files[0].Exists {
				s.Error("the host says that the file is missing")
			}
		})},
		{"follow a command", throughAShell(func(s subject) {
			survey := Survey{Queries: []Query{{Path: s.dir + "made", Content: true}}, Commands: []Command{passive("cat", s.dir+"made")}}
			for _, command := range []Command{{Argv: Script(`echo 1 >"$1"; echo out`, s.dir+"made")}, Inline("echo out")} {
				out, await, err := RunAndAsk(s.Context(), s.Host, command, survey)
				must(s, err)
				equal(s, "output", string(out.Stdout), "out\n")
				equal(s, "a later request's output", s.sh("echo later"), "later\n")
				got := await(s.Context())
				equal(s, "answers", string(got.Files[0].Content)+string(got.Outputs[0].Stdout), "1\n1\n")
			}
			killed := Command{Argv: Script("kill -9 $$")}
			out, _, err := RunAndAsk(s.Context(), s.Host, killed, survey)
			must(s, err)
			equal(s, "exit code", out.Code, s.run(killed).Code)
		})},
	}.runOnEachBackend(t)
}

func TestOnlyAScriptWithoutAnEnvironmentSharesTheKeptShell(t *testing.T) {
	for shares, env := range map[bool]map[string]string{true: nil, false: {"OPTIND": "2"}} {
		host := newTestPool(t).Host(podSettings(t, "/bin/sh", ""), Become{}, env)
		account, err := host.Account(t.Context())
		must(t, err)
		out := Ask(t.Context(), host, Survey{Commands: []Command{passive(Script("echo $$")...)}}).Outputs[0]
		equal(t, fmt.Sprint("runs in the kept shell with ", env), string(out.Stdout) == fmt.Sprintln(account.Process), shares)
	}
}
