package transport

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"goplay/internal/host/sshclient"
	"goplay/internal/test/testenv"
)

func TestStopping(t *testing.T) {
	suite{
		{"traps run", testTrapsRun},
		{"TERM ignored", testTermIgnored},
		{"a package manager finishes", testPackageManagerFinishes},
	}.runOnEachBackend(t)
}

// cancelled runs a command until it has written the file pid, and returns that ID once the call has ended.
func (s subject) cancelled(command Command) int {
	s.Helper()
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	ended := make(chan error)
	command.Dir = s.dir
	go func() {
		_, err := s.Host.Run(ctx, command)
		ended <- err
	}()
	pid := pidIn(s, s.dir+"pid")
	cancel()
	fails(s, <-ended, context.Canceled)
	return pid
}

// talkativeTrap prints twice, since only the second write would find that its reader has gone.
const talkativeTrap = `trap 'echo a; echo a >&2; sleep 0.1; echo b; echo b >&2; echo 1 >tidied; exit' TERM; echo $$ >pid; while :; do sleep 0.05; done`

func testTrapsRun(s subject) {
	s.cancelled(shellCommand(talkativeTrap))
	pidIn(s, s.dir+"tidied")
}

func testTermIgnored(s subject) {
	pid := s.cancelled(shellCommand(`trap '' TERM; sleep 1000 & echo $! >pid; wait`))
	eventually(s, "the command is killed", func() bool { return isGone(pid) })
}

// slowWork goes on printing until the test lets it finish.
const slowWork = `echo $$ >pid; until [ -e go ]; do echo working; echo working >&2; sleep 0.05; done; echo 1 >finished`

func testPackageManagerFinishes(s subject) {
	s.put("dpkg", "#!/bin/sh\n"+slowWork, 0o700)
	s.cancelled(shellCommand("echo $$ >script; ./dpkg; : >next"))
	s.put("go", "", 0o600)
	pidIn(s, s.dir+"finished")
	script := pidIn(s, s.dir+"script")
	eventually(s, "the script has ended", func() bool { return isGone(script) })
	_, err := os.Stat(s.dir + "next")
	fails(s.T, err, os.ErrNotExist)
}

func TestACommandThatMustFinishDoes(t *testing.T) {
	for name, settings := range map[string]Settings{"local": {Kind: "local"}, "ssh": sshSettings(testenv.SSHD(t))} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := subject{T: t, Host: newTestPool(t).Host(settings, Become{}, nil), dir: t.TempDir() + "/"}
			command := shellCommand(slowWork)
			command.Finishes = true
			s.cancelled(command)
			s.put("go", "", 0o600)
			pidIn(t, s.dir+"finished")
		})
	}
}

func TestTrapsRunWhenTheConnectionDrops(t *testing.T) {
	withEachClient(t, func(t *testing.T, client sshclient.Choice) {
		s, relay := relayed(t, client, 0)
		go func() { _, _ = s.Host.Run(t.Context(), shellCommand("cd "+s.dir+"; "+talkativeTrap)) }()
		pidIn(t, s.dir+"pid")
		relay.Cut()
		pidIn(t, s.dir+"tidied")
	})
}

// The shell is stopped while the request arrives, so that goplay cannot have seen its end before sending.
func TestARequestThatADeadShellNeverBeganIsSentAgain(t *testing.T) {
	withEachClient(t, func(t *testing.T, client sshclient.Choice) {
		s := subject{T: t, Host: newTestPool(t).Host(settingsFor(client, testenv.SSHD(t)), Become{}, nil), dir: t.TempDir() + "/"}
		dying := func() {
			s.sh("true")
			account, err := s.Account(t.Context())
			must(t, err)
			must(t, syscall.Kill(account.Process, syscall.SIGSTOP))
			time.AfterFunc(200*time.Millisecond, func() { _ = syscall.Kill(account.Process, syscall.SIGKILL) })
		}
		dying()
		s.run(Command{Argv: []string{"sh", "-c", "cat >>log"}, Dir: s.dir, Stdin: strings.NewReader("ran\n")})
		dying()
		s.apply(Bytes(s.dir+"written", []byte("once\n")))
		equal(t, "the files", s.sh("cat log written"), "ran\nonce\n")
	})
}

func TestACommandThatKillsItsShellIsNotRepeated(t *testing.T) {
	withEachClient(t, func(t *testing.T, client sshclient.Choice) {
		s := subject{T: t, Host: newTestPool(t).Host(settingsFor(client, testenv.SSHD(t)), Become{}, nil), dir: t.TempDir() + "/"}
		account, err := s.Account(t.Context())
		must(t, err)
		command := shellCommand(`echo ran >>log; kill -9 "-$0"`)
		command.Argv, command.Dir = append(command.Argv, strconv.Itoa(account.Process)), s.dir
		_, err = s.Host.Run(t.Context(), command)
		unreachable(t, err)
		equal(t, "the log", s.sh("cat log"), "ran\n")
	})
}

// A terminal that hangs up kills the shell's own subshells. The relays then end, if the command writes elsewhere.
func TestACommandThatWritesElsewhereIsStoppedAfterAHangUp(t *testing.T) {
	s := subject{T: t, Host: newTestPool(t).Host(podSettings(t, "/bin/sh", ""), Become{}, nil), dir: t.TempDir() + "/"}
	account, err := s.Account(t.Context())
	must(t, err)
	command := shellCommand(`exec >log 2>&1; sleep 0.2; kill -HUP "-$0"; sleep 0.2; echo $$ >pid; exec sleep 100`)
	command.Argv = append(command.Argv, strconv.Itoa(account.Process))
	pid := s.cancelled(command)
	eventually(t, "the command is stopped", func() bool { return isGone(pid) })
}

// The stand-in dies of SIGPIPE even if that was ignored, as the tee of uutils does.
func TestACommandOutlivesItsReaderBesideAProgramOfManyNames(t *testing.T) {
	for name, link := range map[string]func(string, string) error{"symbolic": os.Symlink, "hard": os.Link} {
		t.Run(name, func(t *testing.T) {
			tools := t.TempDir()
			must(t, os.WriteFile(tools+"/all", []byte("#!/bin/sh\nexec env --default-signal=PIPE \"/usr/bin/${0##*/}\" \"$@\"\n"), 0o700))
			must(t, link(tools+"/all", tools+"/tee"))
			must(t, link(tools+"/all", tools+"/cat"))
			if exec.Command(tools+"/cat", os.DevNull).Run() != nil {
				t.Skip("needs GNU's env")
			}
			kubectlStandIn(t, "PATH="+tools+":$PATH /bin/sh | sed -u '/^cut$/q'")
			s := subject{T: t, Host: newTestPool(t).Host(Settings{Kind: "kubectl", Name: "pod"}, Become{}, nil), dir: t.TempDir() + "/"}
			s.cancelled(shellCommand("for word in cut a b c; do echo $word; sleep 0.1; done; echo $$ >pid"))
		})
	}
}
