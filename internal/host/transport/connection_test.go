package transport

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"goplay/internal/diag"
	"goplay/internal/host/sshclient"
	"goplay/internal/test/testenv"
)

// relayed returns a host behind a relay that the test controls.
func relayed(t *testing.T, client sshclient.Choice, timeout time.Duration) (subject, *testenv.Relay) {
	server := testenv.SSHD(t)
	relay := testenv.NewRelay(t, server.Port)
	settings := settingsFor(client, server)
	settings.Port, settings.Timeout = relay.Port, timeout
	settings.SSHArgs += " -o HostKeyAlias=[127.0.0.1]:" + strconv.Itoa(server.Port)
	return subject{T: t, Host: newTestPool(t).Host(settings, Become{}, nil), dir: t.TempDir() + "/"}, relay
}

func unreachable(t *testing.T, err error) {
	t.Helper()
	if diag.KindOf(err) != diag.Unreachable {
		t.Errorf("got the error %v, want an unreachable host", err)
	}
}

func TestEachCallIsOneRoundTrip(t *testing.T) {
	withEachClient(t, func(t *testing.T, client sshclient.Choice) {
		s, relay := relayed(t, client, time.Hour)
		var (
			queries []Query
			changes []Change
		)
		for i := range 20 {
			name := strconv.Itoa(i)
			queries = append(queries, Query{Path: s.dir + name, Checksum: "sha1", RealPath: true})
			changes = append(changes, s.writing(name, name, withMode(0o600)))
		}
		s.look(queries[0])
		before := relay.RoundTrips()
		s.apply(changes...)
		_, err := s.Inspect(t.Context(), queries...)
		must(t, err)
		_, err = s.Walk(t.Context(), Walk{Root: s.dir})
		must(t, err)
		// A stalled machine may add a sign of life.
		if trips := relay.RoundTrips() - before; trips > 4 {
			t.Errorf("three calls took %d round trips", trips)
		}
	})
}

func TestACommandIsKilledAndNotRepeatedWhenTheConnectionDrops(t *testing.T) {
	withEachClient(t, func(t *testing.T, client sshclient.Choice) {
		s, relay := relayed(t, client, 0)
		ended := make(chan error)
		go func() {
			_, err := s.Host.Run(t.Context(), shellCommand("cd "+s.dir+"; echo ran >>log; sleep 1000 & echo $! >pid; wait"))
			ended <- err
		}()
		pid := pidIn(t, s.dir+"pid")
		relay.Cut()
		unreachable(t, <-ended)
		eventually(t, "the command is killed", func() bool { return isGone(pid) })
		equal(t, "the log", s.sh("cat log"), "ran\n")
	})
}

func TestAConnectionThatDiedWhileIdleIsReopened(t *testing.T) {
	withEachClient(t, func(t *testing.T, client sshclient.Choice) {
		s, relay := relayed(t, client, 0)
		s.sh("true")
		relay.Cut()
		equal(t, "the folder exists", s.look(Query{Path: s.dir}).Exists, true)

		relay.Forget()
		time.Sleep(suspectAfter)
		equal(t, "the log", s.sh("echo ran >>log; cat log"), "ran\n")
	})
}

func TestASilentHostIsDropped(t *testing.T) {
	withEachClient(t, func(t *testing.T, client sshclient.Choice) {
		s, relay := relayed(t, client, time.Second)
		// So short a timeout may end a login on a busy machine.
		eventually(t, "the host is reached", func() bool { _, err := s.Account(t.Context()); return err == nil })
		relay.Freeze()
		_, err := s.Host.Run(t.Context(), shellCommand("true"))
		unreachable(t, err)
	})
}

func TestCancellingNeedsNoAnswer(t *testing.T) {
	withEachClient(t, func(t *testing.T, client sshclient.Choice) {
		s, relay := relayed(t, client, time.Hour)
		s.sh("true")
		relay.Freeze()
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		fails(t, s.Apply(ctx, Bytes(s.dir+"a", nil)), context.DeadlineExceeded)
	})
}

func TestADaemonOutlivesTheConnection(t *testing.T) {
	withEachClient(t, func(t *testing.T, client sshclient.Choice) {
		pool := newTestPool(t)
		s := subject{T: t, Host: pool.Host(settingsFor(client, testenv.SSHD(t)), Become{}, nil), dir: t.TempDir() + "/"}
		s.sh("{ until [ -e go ]; do sleep 0.05; done; echo 1 >survived; } >/dev/null 2>&1 &")
		pool.Close()
		s.put("go", "", 0o600)
		pidIn(t, s.dir+"survived")
		_, err := s.Account(t.Context())
		equal(t, "a closed pool refuses", err != nil, true)
	})
}

func TestADaemonOutlivesAShellThatNeverHeardOfTheCommandsEnd(t *testing.T) {
	// A tee that is a link is not used.
	linked := linkAs(t, testenv.Need(t, "tee", "coreutils"), "tee")
	for _, test := range []struct{ tools, outputs string }{{"/usr/bin", ">/dev/null 2>&1"}, {linked, ""}} {
		dir := t.TempDir() + "/"
		kubectlStandIn(t, `sed -u '/^gp_run /,/^done$/ { /^done$/Q }' | PATH=`+test.tools+`:$PATH /bin/sh; echo 1 >`+dir+"ended")
		s := subject{T: t, Host: newTestPool(t).Host(Settings{Kind: "kubectl", Name: "pod"}, Become{}, nil), dir: dir}
		s.sh("{ until [ -e ended ]; do sleep 0.05; done; echo 1 >survived; } " + test.outputs + " &")
		pidIn(t, dir+"survived")
	}
}

func TestCommandsRunAfterATaskRemovesAnOptionalTool(t *testing.T) {
	for _, name := range []string{"tee", "setsid"} {
		tools := t.TempDir()
		install(t, testenv.Need(t, name, "coreutils util-linux"), tools)
		s := subject{T: t, Host: newTestPool(t).Host(podSettings(t, "/bin/sh", tools), Become{}, nil), dir: tools}
		s.sh("sleep 0.1; rm " + name)
		equal(t, "without "+name, s.sh("echo well"), "well\n")
	}
}

func TestAnAccountHasTheExactEnvironment(t *testing.T) {
	const text = awkward + "\xff\x81\x01\r\nexport FORGED='1'\n"
	t.Setenv("AWKWARD", text)
	t.Setenv("EMPTY", "")
	for _, shell := range []string{"dash", "bash"} {
		account, err := newTestPool(t).Host(podSettings(t, testenv.Need(t, shell, shell), ""), Become{}, nil).Account(t.Context())
		must(t, err)
		_, hasEmpty := account.Env["EMPTY"]
		equal(t, "under "+shell, fmt.Sprintf("%q %v %q", account.Env["AWKWARD"], hasEmpty, account.Env["FORGED"]), fmt.Sprintf(`%q true ""`, text))
	}
}

func TestCallsQueueUnderMaxSessions(t *testing.T) {
	withEachClient(t, func(t *testing.T, client sshclient.Choice) {
		s := subject{T: t, Host: newTestPool(t).Host(settingsFor(client, testenv.SSHD(t, "MaxSessions 2")), Become{}, nil)}
		var group sync.WaitGroup
		failures := make([]error, 12)
		for i := range failures {
			group.Go(func() { _, failures[i] = s.Host.Run(t.Context(), shellCommand("sleep 0.15")) })
		}
		group.Wait()
		must(t, errors.Join(failures...))
	})
}

func TestLoginNoiseIsSkipped(t *testing.T) {
	withEachClient(t, func(t *testing.T, client sshclient.Choice) {
		noisy := `ForceCommand head -c 300000 /dev/zero >&2; printf 'Welcome @'; exec $SSH_ORIGINAL_COMMAND`
		s := subject{T: t, Host: newTestPool(t).Host(settingsFor(client, testenv.SSHD(t, noisy)), Become{}, nil)}
		out := s.run(shellCommand("echo out; echo err >&2"))
		equal(t, "outputs", string(out.Stdout)+string(out.Stderr), "out\nerr\n")
	})
}

func TestALoginWithoutAShellSaysWhy(t *testing.T) {
	withEachClient(t, func(t *testing.T, client sshclient.Choice) {
		server := testenv.SSHD(t, "ForceCommand echo Please log in as admin")
		_, err := newTestPool(t).Host(settingsFor(client, server), Become{}, nil).Account(t.Context())
		unreachable(t, err)
		says(t, err, "Please log in as admin")
	})
}

func TestWarmedHostsLogInOnce(t *testing.T) {
	const hosts = 25
	server, pool := testenv.SSHD(t, "MaxStartups 10:30:100"), newTestPool(t)
	logins := func() int {
		log, err := os.ReadFile(server.Log)
		must(t, err)
		return strings.Count(string(log), "Accepted publickey")
	}
	var all []Host
	for i := range hosts {
		settings := sshSettings(server)
		settings.Name, settings.Timeout = fmt.Sprint("web", i), time.Minute
		pool.Warm(settings)
		all = append(all, pool.Host(settings, Become{}, nil))
	}
	eventually(t, "all have logged in", func() bool { return logins() == hosts })
	for _, host := range all {
		subject{T: t, Host: host}.look(Query{Path: "/"})
	}
	equal(t, "logins", logins(), hosts)
}

func TestAHostThatStillAnswersIsToldFromOneThatIsGone(t *testing.T) {
	withEachClient(t, func(t *testing.T, client sshclient.Choice) {
		s, relay := relayed(t, client, time.Hour)
		b, err := s.Host.(*host).open(t.Context())
		must(t, err)
		l, err := b.(remote).link(t.Context())
		must(t, err)
		equal(t, "the host answers", l.carrier.answers(), true)
		relay.Cut()
		equal(t, "the host answers after the cut", l.carrier.answers(), false)
	})
}

func TestAKilledShellIsReplaced(t *testing.T) {
	dir := t.TempDir()
	kubectlStandIn(t, "echo $$ >"+dir+"/pid; exec /bin/sh")
	s := subject{T: t, Host: newTestPool(t).Host(Settings{Kind: "kubectl", Name: "pod"}, Become{}, nil)}
	s.sh("true")
	must(t, syscall.Kill(pidIn(t, dir+"/pid"), syscall.SIGKILL))
	equal(t, "the folder exists", s.look(Query{Path: dir}).Exists, true)
}

func TestKubectlGetsItsOptionsAndNoSecret(t *testing.T) {
	dir := t.TempDir() + "/"
	kubectlStandIn(t, `cd `+dir+`; echo "$* $PROFILE" >args; cat "${KUBECONFIG%%:*}" >credentials; echo "$KUBECONFIG" >files; exec /bin/sh`)
	pool := newTestPool(t)
	s := subject{T: t, Host: pool.Host(Settings{Kind: "kubectl", Name: "web", Kubectl: Kubectl{
		Pod: "web-0", Container: "app", Namespace: "shop", Kubeconfig: "/config", Token: "t0ken", ExtraArgs: "-v '0'",
		LocalEnv: "PROFILE=dev\x00",
	}}, Become{}, nil)}
	equal(t, "arguments", s.sh("cat args"), "--namespace=shop --user=goplay -v 0 exec -i web-0 --container=app -- /bin/sh dev\n")
	equal(t, "the token is in the file", strings.Contains(s.sh("cat credentials"), `"token":"t0ken"`), true)
	private, own, _ := strings.Cut(s.sh("cat files"), ":")
	equal(t, "the user's kubeconfig", own, "/config\n")
	pool.Close()
	_, err := os.Stat(private)
	fails(t, err, os.ErrNotExist)
}

func TestAMissingPodIsUnreachable(t *testing.T) {
	kubectlStandIn(t, `echo 'pods "web" not found' >&2; exit 1`)
	_, err := newTestPool(t).Host(Settings{Kind: "kubectl", Name: "web"}, Become{}, nil).Account(t.Context())
	unreachable(t, err)
	says(t, err, `pods "web" not found`)
}
