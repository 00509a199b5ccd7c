package sshclient

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"goplay/internal/test/testenv"
)

// keyless reaches the server without the key that its configuration names.
func keyless(s *testenv.Server, args ...string) Target {
	t := target(s, append(args, "-F none -o UserKnownHostsFile="+s.KnownHosts)...)
	t.Address, t.Port = "127.0.0.1", s.Port
	return t
}

func authorize(t *testing.T, s *testenv.Server, key string) string {
	t.Helper()
	write(t, s.AuthorizedKeys, read(t, s.AuthorizedKeys)+read(t, key+".pub"))
	return key
}

// startAgent runs an agent that holds the keys, and returns its socket.
func startAgent(t *testing.T, s *testenv.Server, keys ...string) string {
	t.Helper()
	socket := s.Config + ".agent" // Short, as a socket's path must be.
	agent := exec.Command(testenv.Need(t, "ssh-agent", "openssh-client"), "-D", "-a", socket)
	out, err := agent.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := agent.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = agent.Process.Kill()
		_ = agent.Wait()
	})
	bufio.NewScanner(out).Scan() // It prints once it listens.
	t.Setenv("SSH_AUTH_SOCK", socket)
	tool(t, "ssh-add", keys...)
	return socket
}

func TestKeyFiles(t *testing.T) {
	s, d := testenv.SSHD(t), newDialer(t)
	expect(t, d, keyless(s), "Permission denied for user "+s.User+" (publickey)", "no key or password to try")
	wrong := newKey(t)
	expect(t, d, keyless(s, "-i", wrong, "-i /absent -i", s.Config), "tried "+wrong, "/absent: no such file", "not a private key")
	expect(t, d, keyless(s, "-i", wrong, "-i", authorize(t, s, newKey(t, "-t", "ecdsa"))))

	rsa := authorize(t, s, newKey(t, "-t", "rsa", "-b", "2048"))
	expect(t, d, keyless(s, "-i", rsa))
	expect(t, d, keyless(s, "-i", rsa, "-o PubkeyAcceptedKeyTypes=-rsa-*"), "does not allow ssh-rsa")
	if err := os.Chmod(rsa, 0o644); err != nil {
		t.Fatal(err)
	}
	expect(t, d, keyless(s, "-i", rsa), "mode 0644")

	inline := keyless(s)
	inline.Key = strings.ReplaceAll(read(t, s.Key), "\n", "\r\n")
	expect(t, d, inline)
	write(t, d.home+"/.ssh/id_ed25519", read(t, s.Key))
	expect(t, d, keyless(s))
}

func TestEncryptedKeys(t *testing.T) {
	s := testenv.SSHD(t)
	for _, format := range [][]string{{"-a", "1"}, {"-t", "ecdsa", "-m", "PEM"}} {
		key := authorize(t, s, newKey(t, append(format, "-N", "sesame")...))
		_ = os.Remove(key + ".pub")
		locked := keyless(s, "-i", key)
		expect(t, newDialer(t), locked, "no passphrase was given")
		expect(t, newDialer(t), keyless(s, "-i", key, "-i", s.Key))

		d := newDialer(t)
		asked := answering(d, "typo", "sesame")
		if dialAtOnce(t, d, 3, locked); len(*asked) != 2 {
			t.Errorf("asked %q", *asked)
		}
		locked.KeyPassphrase = "typo"
		expect(t, newDialer(t), locked, "passphrase is wrong")
		locked.KeyPassphrase = "sesame"
		expect(t, newDialer(t), locked)
	}

	d := newDialer(t)
	asked := answering(d)
	if expect(t, d, keyless(s, "-i", newKey(t, "-a", "1", "-N", "sesame"), "-i", s.Key)); len(*asked) > 0 {
		t.Errorf("asked about a key that the server does not want: %q", *asked)
	}
}

func TestAgent(t *testing.T) {
	s, d := testenv.SSHD(t, "MaxAuthTries 2"), newDialer(t)
	rsa := authorize(t, s, newKey(t, "-t", "rsa", "-b", "2048", "-C", "forwarded"))
	socket := startAgent(t, s, newKey(t), newKey(t), rsa)
	_ = os.Remove(rsa)
	expect(t, d, keyless(s), "Too many authentication failures")
	expect(t, d, keyless(s, "-i", rsa+".pub"))
	expect(t, d, keyless(s, "-i", s.Key, "-o IdentitiesOnly=yes"))
	expect(t, d, keyless(s, "-o IdentityAgent=none"), "no key or password to try")

	t.Setenv("SSH_AUTH_SOCK", "")
	for flag, want := range map[string]bool{"-A": true, "-o ForwardAgent=yes -a": false, "": false} {
		out, _ := run(t.Context(), d, keyless(s, "-i", rsa, "-o IdentityAgent="+socket, flag), "echo in; ssh-add -l 2>&1")
		if !strings.HasPrefix(out, "in") || strings.Contains(out, "forwarded") != want {
			t.Errorf("with %q the host saw %q", flag, out)
		}
	}
}

func TestUserCertificates(t *testing.T) {
	authority := newKey(t)
	s, d := testenv.SSHD(t, "TrustedUserCAKeys "+authority+".pub"), newDialer(t)
	keys := []string{newKey(t), newKey(t, "-t", "rsa", "-b", "2048")}
	for _, key := range keys {
		expect(t, d, keyless(s, "-i", key), "Permission denied")
		tool(t, "ssh-keygen", "-s", authority, "-I", "user", "-n", s.User, key+".pub")
		expect(t, d, keyless(s, "-i", key))
	}
	moved := keys[0] + ".certificate"
	if err := os.Rename(keys[0]+"-cert.pub", moved); err != nil {
		t.Fatal(err)
	}
	expect(t, d, keyless(s, "-i", keys[0], "-o CertificateFile="+moved))
	startAgent(t, s, keys[1])
	expect(t, d, keyless(s))
}

func TestTwoKeysRequired(t *testing.T) {
	s := testenv.SSHD(t, "AuthenticationMethods publickey,publickey")
	expect(t, newDialer(t), target(s), "accepted publickey but requires further authentication")
	expect(t, newDialer(t), target(s, "-i", authorize(t, s, newKey(t))))
}

// Passwords need an account, so these run on a throwaway machine.
func TestPasswords(t *testing.T) {
	box := testenv.Machine(t, testenv.MachineOptions{})
	box.Run(t, "sed -i 's/pam_unix.so/& nodelay/' /etc/pam.d/common-auth")
	for _, methods := range []string{"password", "keyboard-interactive", "password keyboard-interactive", "publickey,keyboard-interactive"} {
		t.Run(methods, func(t *testing.T) {
			if methods != "password keyboard-interactive" {
				testenv.SkipIfQuick(t)
			}
			box.Run(t, fmt.Sprintf(`printf '%%s\n' 'KbdInteractiveAuthentication yes' 'Match User deploy' 'AuthenticationMethods %s' \
				>/etc/ssh/sshd_config.d/zz.conf && systemctl reset-failed && systemctl restart ssh`, methods))
			for _, choice := range []Choice{Builtin, System} {
				checkPasswords(t, box, choice)
			}
		})
	}
	t.Run("a refused one is not left to ssh", func(t *testing.T) {
		calls, unreadable := spyOnSSH(t), newKey(t, "-a", "1", "-N", "sesame", "-Z", "aes256-gcm@openssh.com")
		ghost := Target{Name: "box", User: "ghost", Password: "guess", KeyFile: unreadable, Args: "-F " + box.SSHConfig, HostKeyChecking: true}
		if expect(t, newDialer(t), ghost, "the password", "then goplay tried ssh"); !strings.Contains(calls(), "PasswordAuthentication=no") {
			t.Error("ssh was allowed to send the password again")
		}
	})
	t.Run("never to a jump host", func(t *testing.T) {
		// The jump host has the same user, name and password, so only the process that asks tells them apart.
		box.Run(t, "useradd -m hop")
		deploy := Target{Name: "box", User: "deploy", Password: box.Password, HostKeyChecking: true, Choice: System}
		config := write(t, t.TempDir()+"/config", "Host box gate\n"+strings.TrimPrefix(read(t, box.SSHConfig), "Host box\n"))
		deploy.Args = "-F " + config + " -J deploy@gate"
		expect(t, newDialer(t), deploy, "there is no terminal to ask on")
		deploy.Args = "-F " + config + " -J hop@gate"
		expect(t, newDialer(t), deploy)
	})
}

func checkPasswords(t *testing.T, box *testenv.Box, choice Choice) {
	deploy := Target{Name: "box", User: "deploy", Args: "-F " + box.SSHConfig, HostKeyChecking: true, Choice: choice}
	d := newDialer(t)
	asked := answering(d, "typo", box.Password)
	expect(t, d, deploy, "Permission denied", "deploy")
	deploy.Password = box.Password
	expect(t, d, deploy)

	deploy.Password = "guess"
	_, err := newDialer(t).Dial(t.Context(), deploy)
	if got := fmt.Sprint(err); !strings.Contains(got, "the password") || strings.Contains(got, "guess") || len(*asked) > 0 {
		t.Errorf("a wrong password gave %v, and the user was asked %q", err, *asked)
	}

	deploy.Password = ""
	deploy.LeadingArgs = "-o PreferredAuthentications=publickey,keyboard-interactive,password " +
		"-o PasswordAuthentication=yes -o KbdInteractiveAuthentication=yes"
	if expect(t, d, deploy); len(*asked) != 2 {
		t.Errorf("asked %q", *asked)
	}
}
