package sshclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"

	"goplay/internal/diag"
	"goplay/internal/test/testenv"
)

func TestMain(m *testing.M) {
	ServeAskpass()
	// The tests must not offer the keys of whoever runs them.
	_ = os.Unsetenv("SSH_AUTH_SOCK")
	os.Exit(m.Run())
}

func newDialer(t *testing.T) *Dialer {
	d := &Dialer{home: t.TempDir()}
	t.Cleanup(func() { _ = d.Close() })
	return d
}

// target reaches the server by its own configuration, which args override.
func target(s *testenv.Server, args ...string) Target {
	return Target{Name: "web1", Args: "-F " + s.Config + " " + strings.Join(args, " "), HostKeyChecking: true, Timeout: time.Minute}
}

// run logs in and returns what the command prints.
func run(ctx context.Context, d *Dialer, target Target, command string) (string, error) {
	client, err := d.Dial(ctx, target)
	if err != nil {
		return "", err
	}
	defer client.Close()
	session, err := client.NewSession()
	if err != nil {
		return "", err
	}
	out, err := session.CombinedOutput(command)
	return strings.TrimSpace(string(out)), err
}

// expect checks that the login works or, given words, that it fails with a message that has them and names the host.
func expect(t *testing.T, d *Dialer, target Target, words ...string) {
	t.Helper()
	client, err := d.Dial(t.Context(), target)
	switch {
	case err == nil:
		_ = client.Close()
		if len(words) > 0 {
			t.Errorf("logged in, want %q", words)
		}
		return
	case len(words) == 0 || diag.KindOf(err) != diag.Unreachable:
		t.Errorf("got %v", err)
		return
	}
	for _, word := range append(words, target.Name) {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q lacks %q", err, word)
		}
	}
}

// answering gives the dialer a user who types the answers in turn. It returns the questions asked so far.
func answering(d *Dialer, answers ...string) *[]string {
	asked := new([]string)
	d.Prompt = func(_ context.Context, question string, _ bool) (string, error) {
		if *asked = append(*asked, question); len(*asked) > len(answers) {
			return "", io.EOF
		}
		return answers[len(*asked)-1], nil
	}
	return asked
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func tool(t *testing.T, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(testenv.Need(t, program, "openssh-client"), args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, &stderr)
	}
	return string(out)
}

func newKey(t *testing.T, args ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "key")
	testenv.Keygen(t, path, append([]string{"-t", "ed25519"}, args...)...)
	return path
}

// listen serves each connection on a port of loopback, and returns the port.
func listen(t *testing.T, serve func(net.Conn)) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func dialAtOnce(t *testing.T, d *Dialer, hosts int, target Target) {
	t.Helper()
	var group errgroup.Group
	for range hosts {
		group.Go(func() error {
			client, err := d.Dial(t.Context(), target)
			if err != nil {
				return err
			}
			return client.Close()
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestServersThatDoNotAnswer(t *testing.T) {
	silent := listen(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	for want, port := range map[string]int{
		"connection refused":                    testenv.FreePort(t),
		"before the server sent its SSH banner": listen(t, func(net.Conn) {}),
	} {
		expect(t, newDialer(t), Target{Name: "web1", Address: "127.0.0.1", Port: port, Args: "-F none", Timeout: time.Minute}, want)
	}
	expect(t, newDialer(t), Target{Name: "web1", Address: "127.0.0.1", Port: silent, Args: "-F none", Timeout: time.Second}, "timed out after 1s")

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := newDialer(t).Dial(ctx, Target{Name: "127.0.0.1", Port: silent, Args: "-F none", Timeout: time.Hour})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("an ended context gave %v", err)
	}
}

func TestManyHostsStayBelowMaxStartups(t *testing.T) {
	dialAtOnce(t, newDialer(t), 30, target(testenv.SSHD(t, "MaxStartups 10:30:100")))
}

func TestWeakAlgorithmsOnlyOnRequest(t *testing.T) {
	s := testenv.SSHD(t, "Ciphers aes128-cbc")
	expect(t, newDialer(t), target(s), "cipher in common", "aes128-cbc")
	expect(t, newDialer(t), target(s, "-o Ciphers=+aes128-cbc"))
}

func TestSessionsGetTheEnvironment(t *testing.T) {
	t.Setenv("X_SENT", "a b")
	t.Setenv("X_KEPT", "secret")
	s := testenv.SSHD(t, "AcceptEnv X_*")
	got, err := run(t.Context(), newDialer(t), target(s, "-o 'SendEnv X_S* X_K*' -o SendEnv=-X_K* -o SetEnv=X_SET=1"), `echo "$X_SENT,$X_KEPT,$X_SET"`)
	if err != nil || got != "a b,,1" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestForwardedPorts(t *testing.T) {
	s := testenv.SSHD(t)
	greeter := listen(t, func(conn net.Conn) { _, _ = io.WriteString(conn, "hello") })
	for _, flag := range []string{"-L", "-R"} {
		near := fmt.Sprintf("127.0.0.1:%d", testenv.FreePort(t))
		forwarding := target(s, flag, fmt.Sprintf("%s:127.0.0.1:%d", near, greeter), "-o ExitOnForwardFailure=yes")
		client, err := newDialer(t).Dial(t.Context(), forwarding)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = client.Close() })
		conn, err := net.Dial("tcp", near)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := io.ReadAll(conn); string(got) != "hello" {
			t.Errorf("%s carried %q", flag, got)
		}
		_ = conn.Close()
		expect(t, newDialer(t), forwarding, "Forward "+near)
	}
}

func TestTheOrderOfKeyExchanges(t *testing.T) {
	s := testenv.SSHD(t, "KexAlgorithms curve25519-sha256,ecdh-sha2-nistp256")
	for option, want := range map[string]string{"": "ecdh-sha2-nistp256", "-o KexAlgorithms=-ecdh-sha2-nistp256": "curve25519-sha256"} {
		client, err := newDialer(t).Dial(t.Context(), target(s, option))
		if err != nil {
			t.Fatal(err)
		}
		got := client.Conn.(ssh.AlgorithmsConnMetadata).Algorithms().KeyExchange
		if _ = client.Close(); got != want {
			t.Errorf("with %q the key exchange is %s, want %s", option, got, want)
		}
	}
}
