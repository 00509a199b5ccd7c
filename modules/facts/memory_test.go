package facts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"goplay/internal/host/transport"
	"goplay/internal/test/testenv"
	"goplay/internal/value"
)

func TestALaterSnapshotReusesOnlyWhatCannotHaveChanged(t *testing.T) {
	pool, dir := transport.NewPool(nil), t.TempDir()
	t.Cleanup(pool.Close)
	settings := transport.Settings{Kind: "ssh", Name: "web", SSHArgs: "-F " + testenv.SSHD(t).Config, HostKeyChecking: true}
	host := pool.Host(settings, transport.Become{}, map[string]string{"PATH": dir + ":/usr/bin:/bin"})
	write := func(name, text string, mode os.FileMode) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), mode); err != nil {
			t.Fatal(err)
		}
	}
	uname := func(release string) {
		write("uname", "#!/bin/sh\necho >>\"$0.runs\"; echo Linux web "+release+" '#1' x86_64\n", 0o700)
	}
	var last memory
	var clock any
	expect := func(groups string, runs int, want string) {
		t.Helper()
		s, err := takeSnapshot(t.Context(), host, request{groups: strings.Fields(groups), factPath: dir, python: dir + "/python"}, &last)
		if err != nil {
			t.Fatal(err)
		}
		facts := value.NewMap()
		for _, collect := range []func(*snapshot, *value.Map){platformFacts, localFacts, dateFacts} {
			collect(s, facts)
		}
		ran, _ := os.ReadFile(dir + "/uname.runs")
		got := value.Repr([]any{facts.Value("kernel"), facts.Value("python_version"), facts.Value("local")})
		if got != want || len(ran) != runs {
			t.Errorf("got %s after %d runs of uname, want %s after %d", got, len(ran), want, runs)
		}
		if now := lookUp(facts, "date_time.iso8601_micro"); now == clock {
			t.Errorf("the clock is still %v", now)
		} else {
			clock = now
		}
	}
	const usual = "platform date_time local"
	uname("6.1")
	write("lspci", "#!/bin/sh\n", 0o700)
	write("python", "#!/bin/sh\ncat \"$0.version\"\n", 0o700)
	write("python.version", "Python 3.11.1", 0o600)
	write("a.fact", "1", 0o600)
	expect("date_time", 1, "['6.1', None, {}]")
	expect(usual, 2, "['6.1', '3.11.1', {'a': 1}]")

	write("python.version", "Python 3.12.2", 0o600)
	write("a.fact", "2", 0o600)
	expect(usual, 2, "['6.1', '3.12.2', {'a': 2}]")

	write("b.fact", "#!/bin/sh\necho >>\"$0.runs\"; wc -l <\"$0.runs\"\n", 0o700)
	expect(usual, 2, "['6.1', '3.12.2', {'a': 2, 'b': 1}]")
	uname("6.12")
	expect(usual, 3, "['6.12', '3.12.2', {'a': 2, 'b': 2}]")
	expect("date_time", 4, "['6.12', None, {}]")
}
