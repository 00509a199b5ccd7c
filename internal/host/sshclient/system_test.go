package sshclient

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"goplay/internal/diag"
	"goplay/internal/test/testenv"
)

// warnings collects what a dialer warns about. The result returns the text so far, a warning on each line.
func warnings(d *Dialer) func() string {
	var (
		mu   sync.Mutex
		text string
	)
	d.Warn = func(w diag.Warning) {
		mu.Lock()
		defer mu.Unlock()
		text += w.Msg + "\n"
	}
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		return text
	}
}

func choosing(choice Choice, target Target) Target {
	target.Choice = choice
	return target
}

func program(t *testing.T, code string) string {
	t.Helper()
	path := write(t, filepath.Join(t.TempDir(), "program"), "#!/bin/sh\n"+code+"\n")
	if err := os.Chmod(path, 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

// beforeSSH puts an ssh first on the PATH that runs the shell code, and then the real one.
func beforeSSH(t *testing.T, code string) {
	t.Helper()
	wrapper := program(t, fmt.Sprintf(`%s; exec %s "$@"`, code, testenv.Need(t, "ssh", "openssh-client")))
	if err := os.Rename(wrapper, filepath.Dir(wrapper)+"/ssh"); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Dir(wrapper)+":"+os.Getenv("PATH"))
}

// spyOnSSH has ssh note its arguments and environment. The result returns those notes.
func spyOnSSH(t *testing.T) func() string {
	t.Helper()
	notes := write(t, t.TempDir()+"/notes", "")
	beforeSSH(t, fmt.Sprintf(`{ echo "$*"; env; } >>'%s'`, notes))
	return func() string { return read(t, notes) }
}

func wantOnce(t *testing.T, text, part string) {
	t.Helper()
	if strings.Count(text, part) != 1 {
		t.Errorf("want %q once in %q", part, text)
	}
}

func TestKerberos(t *testing.T) {
	kinit := testenv.KDC(t)
	s, d, calls := testenv.SSHD(t, testenv.KerberosSSHD), newDialer(t), spyOnSSH(t)
	warned, kerberos := warnings(d), target(s, "-o GSSAPIAuthentication=yes")

	expect(t, d, target(s), "Permission denied")
	expect(t, d, choosing(Builtin, kerberos), "Permission denied")
	expect(t, d, target(s, "-K -o UserKnownHostsFile=/dev/null"), "is not a known host")
	changed := write(t, t.TempDir()+"/known", fmt.Sprintf("[127.0.0.1]:%d %s", s.Port, read(t, newKey(t)+".pub")))
	expect(t, d, target(s, "-K -o UserKnownHostsFile="+changed), "the host key has changed")
	expect(t, newDialer(t), target(s, "-K -o StrictHostKeyChecking=no -o UserKnownHostsFile="+changed), "ssh is not started for Kerberos")
	expect(t, d, target(testenv.SSHD(t, "GSSAPIAuthentication yes"), "-K"))
	if calls() != "" || warned() != "" {
		t.Fatalf("ssh was started as %q, with the warnings %q", calls(), warned())
	}

	expect(t, d, kerberos, "Permission denied for user", "then goplay tried ssh for Kerberos")
	kinit()
	for _, name := range []string{"web1", "web2", "web1"} {
		kerberos.Name = name
		if out, err := run(t.Context(), d, kerberos, "id -un"); out != s.User {
			t.Errorf("got %q, %v", out, err)
		}
	}
	wantOnce(t, warned(), "that need Kerberos")
	if n := strings.Count(read(t, s.Log), "Accepted gssapi-with-mic"); n != 3 {
		t.Errorf("the server let %d logins in by Kerberos", n)
	}
}

func TestKnownHostsCommand(t *testing.T) {
	s, d := testenv.SSHD(t), newDialer(t)
	warned := warnings(d)
	knownBy := func(file string) Target {
		return target(s, "-o UserKnownHostsFile=none -o 'KnownHostsCommand /bin/cat "+file+"'")
	}
	expect(t, d, knownBy("/dev/null"), "needed for the SSH option KnownHostsCommand", "Host key verification failed")
	expect(t, d, knownBy(write(t, t.TempDir()+"/known", fmt.Sprintf("[127.0.0.1]:%d %s", s.Port, read(t, newKey(t)+".pub")))),
		"IDENTIFICATION HAS CHANGED")
	expect(t, d, choosing(Builtin, knownBy(s.KnownHosts)), "KnownHostsCommand is not supported")
	dialAtOnce(t, d, 3, knownBy(s.KnownHosts))
	wantOnce(t, warned(), "KnownHostsCommand")
}

func TestWhatIsLeftToSSH(t *testing.T) {
	s := testenv.SSHD(t)
	wrapped := target(s)
	wrapped.Program = program(t, `ssh "$@"; exit`)
	chacha := keyless(s, "-i", authorize(t, s, newKey(t, "-a", "1", "-N", "sesame", "-Z", "chacha20-poly1305@openssh.com")))
	chacha.KeyPassphrase = "sesame"
	const kex = "sntrup761x25519-sha512@openssh.com"
	for need, target := range map[string]Target{
		"ssh_executable":                        wrapped,
		"a private key that goplay cannot read": chacha,
		"the algorithms of KexAlgorithms":       target(s, "-o KexAlgorithms="+kex),
		"algorithm that Go does not have":       target(testenv.SSHD(t, "KexAlgorithms "+kex)),
		"RevokedHostKeys":                       target(s, "-o RevokedHostKeys=/dev/null"),
	} {
		d := newDialer(t)
		warned := warnings(d)
		expect(t, d, target)
		wantOnce(t, warned(), need)
		expect(t, d, choosing(Builtin, target), "cannot connect")
	}
}

func TestAnUnknownCriterionConcernsOnlySomeHosts(t *testing.T) {
	s, d := testenv.SSHD(t), newDialer(t)
	write(t, s.Config, read(t, s.Config)+"Match moon full originalhost web2\n Port 1\n")
	web := target(s)
	expect(t, d, web)
	web.Name = "web2"
	expect(t, d, web, "needed for Match moon at "+s.Config)
}

func TestSSHThatCannotServe(t *testing.T) {
	s, d := testenv.SSHD(t), newDialer(t)
	web := target(s)
	for path, want := range map[string]string{
		"no-such-ssh": "no-such-ssh is not installed", program(t, "true"): "did not print its configuration", program(t, "exit 3"): "exit status 3",
	} {
		web.Program = path
		expect(t, d, web, want)
	}
	expect(t, d, target(s, "-o Prt=22"), "Bad configuration option: prt")
	web = choosing(System, target(s))
	for _, web.Address = range []string{"-V", "a;b", "a b"} {
		expect(t, d, web, "is not a host's name")
	}
	web.Address, web.User = "", "$(true)"
	expect(t, d, web, "is not a user's name")
}

func TestSSHRunsNothingElse(t *testing.T) {
	s, d, trace := testenv.SSHD(t), newDialer(t), filepath.Join(t.TempDir(), "trace")
	warned := warnings(d)
	write(t, s.Config, read(t, s.Config)+fmt.Sprintf(`PermitLocalCommand yes
LocalCommand touch %[1]s
RemoteCommand touch %[1]s
Tunnel yes
ExitOnForwardFailure yes
RequestTTY force
ForkAfterAuthentication yes
SessionType none
ControlPath %[1]s
ControlPersist yes
`, trace))
	out, err := run(t.Context(), d, choosing(System, target(s, "-tt -M -q")), "echo in")
	if _, statErr := os.Lstat(trace); out != "in" || statErr == nil {
		t.Errorf("got %q, %v; looking for the trace gave %v", out, err, statErr)
	}
	for _, option := range []string{"PermitLocalCommand", "RemoteCommand", "Tunnel"} {
		wantOnce(t, warned(), option+" off")
	}
}

func TestSSHForwards(t *testing.T) {
	s := testenv.SSHD(t, "AcceptEnv MARK SENT")
	startAgent(t, s, newKey(t, "-C", "forwarded"))
	t.Setenv("SENT", "sent")
	for flag, want := range map[string]bool{"-A": true, "": false} {
		web := choosing(System, target(s, flag, `-o 'SetEnv MARK="a b"' -o SendEnv=SENT`))
		out, _ := run(t.Context(), newDialer(t), web, `echo "$MARK $SENT"; ssh-add -l 2>&1`)
		if !strings.HasPrefix(out, "a b sent") || strings.Contains(out, "forwarded") != want {
			t.Errorf("with %q the host saw %q", flag, out)
		}
	}
}

func TestSSHAsksAboutANewHost(t *testing.T) {
	s, d, known := testenv.SSHD(t), newDialer(t), write(t, t.TempDir()+"/known", "")
	web := choosing(System, target(s, "-o UserKnownHostsFile="+known))
	expect(t, d, web, "Host key verification failed")
	answering(d, "no", "yes")
	expect(t, d, web, "Host key verification failed")
	expect(t, d, web)
	expect(t, newDialer(t), web)

	write(t, known, fmt.Sprintf("[127.0.0.1]:%d %s", s.Port, read(t, newKey(t)+".pub")))
	warned := warnings(d)
	web.HostKeyChecking = false
	expect(t, d, web)
	wantOnce(t, warned(), "has changed")
}

func TestSSHGetsSecretsOnlyByAsking(t *testing.T) {
	s, calls := testenv.SSHD(t), spyOnSSH(t)
	key := authorize(t, s, newKey(t, "-a", "1", "-N", "sesame"))
	locked := choosing(System, keyless(s, "-o IdentitiesOnly=yes -i", key))
	expect(t, newDialer(t), locked, "Permission denied")
	d := newDialer(t)
	asked := answering(d, "typo", "sesame")
	if dialAtOnce(t, d, 3, locked); len(*asked) != 2 {
		t.Errorf("asked %q", *asked)
	}
	inline := choosing(System, keyless(s))
	inline.Key, inline.KeyPassphrase, inline.Password = read(t, key), "sesame", "hunter2"
	expect(t, newDialer(t), inline)
	for _, secret := range []string{"sesame", "hunter2", "PRIVATE KEY"} {
		if strings.Contains(calls(), secret) {
			t.Errorf("%q is in ssh's arguments or environment", secret)
		}
	}
}

func TestSmartCard(t *testing.T) {
	const library = "/usr/lib/softhsm/libsofthsm2.so"
	util, dir := testenv.Need(t, "softhsm2-util", "softhsm2"), t.TempDir()
	t.Setenv("SOFTHSM2_CONF", write(t, dir+"/conf", "directories.tokendir = "+dir+"\n"))
	s, d := testenv.SSHD(t), newDialer(t)
	key := authorize(t, s, newKey(t, "-t", "rsa", "-b", "2048", "-m", "PKCS8"))
	tool(t, util, "--init-token", "--free", "--label", "card", "--pin", "1234", "--so-pin", "5678")
	tool(t, util, "--import", key, "--token", "card", "--label", "key", "--id", "01", "--pin", "1234")
	// SoftHSM rewrites the card's file at each login, which can fail another process. So each ssh gets a copy of the card.
	beforeSSH(t, fmt.Sprintf(`own=$(mktemp -d '%s/XXXXXX'); cp -R '%s/.' "$own"
		export SOFTHSM2_CONF="$own/conf"; echo "directories.tokendir = $own" >"$SOFTHSM2_CONF"`, t.TempDir(), dir))

	card := keyless(s)
	card.PKCS11Provider, card.Password = library, "4321"
	expect(t, d, card, "Permission denied")
	expect(t, d, card, "could lock the card")
	card.Password = "1234"
	dialAtOnce(t, d, 3, card)

	d = newDialer(t)
	asked := answering(d, "1234")
	if dialAtOnce(t, d, 3, keyless(s, "-I", library)); len(*asked) != 1 {
		t.Errorf("asked %q", *asked)
	}
}

func TestClosingEndsALoginThatHangs(t *testing.T) {
	mute, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer mute.Close()
	d, ended := newDialer(t), make(chan error)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, err := d.Dial(ctx, Target{Address: "127.0.0.1", Port: mute.Addr().(*net.TCPAddr).Port, Args: "-F none", Choice: System})
		ended <- err
	}()
	conn, err := mute.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	var folder string
	d.masters.mu.Lock()
	for m := range d.masters.running {
		folder = m.folder
	}
	d.masters.mu.Unlock()
	cancel()
	_ = d.Close()
	left, _ := exec.Command(testenv.Need(t, "pgrep", "procps"), "-f", folder).Output()
	if _, err := os.Stat(folder); folder == "" || err == nil || len(left) > 0 {
		t.Errorf("the folder %q gave %v, and the processes %q are left", folder, err, left)
	}
	if <-ended == nil {
		t.Error("logged in")
	}
}
