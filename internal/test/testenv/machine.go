package testenv

import (
	"bufio"
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// MachineOptions chooses what a throwaway machine has installed.
type MachineOptions struct {
	// Python lets Ansible run there too.
	Python bool
	// System is Debian12 unless it is set.
	System System
}

// System is what a throwaway machine boots.
type System string

// The systems of scripts/with-host.
const (
	Debian12 System = "debian12"
	Debian13 System = "debian13"
	// Debian13Hardened has bash as sh, and sudo-rs as sudo.
	Debian13Hardened System = "debian13-hardened"
)

// Systems lists them all.
var Systems = []System{Debian12, Debian13, Debian13Hardened}

// Box is a throwaway Debian machine with systemd, sshd, sudo and apt. It shares this machine's kernel and network.
type Box struct {
	// Inventory is a file that names host `box` with user `deploy` and that user's sudo password.
	Inventory string
	// SSHConfig is a file for `ssh -F` that reaches `box` by key, as root or as deploy.
	SSHConfig string
	// Root is the machine's root folder, without its own mounts (/run, /proc, /sys and /dev).
	Root string
	// Password is deploy's.
	Password string
}

func needMachines(t testing.TB) {
	t.Helper()
	Need(t, "mmdebstrap", "mmdebstrap")
	Need(t, "systemd-nspawn", "systemd-container")
	Need(t, "ssh", "openssh-client")
	NeedRoot(t)
}

// Machine boots a machine that is thrown away when the test ends. Several can run at once.
func Machine(t testing.TB, options MachineOptions) *Box {
	t.Helper()
	needMachines(t)

	args := []string{"--system", string(cmp.Or(options.System, Debian12))}
	if options.Python {
		args = append(args, "--python")
	}
	return boxOf(t, "with-host", args...)
}

// Firewall gives a test a host with a network namespace of its own, as scripts/with-firewall describes. Its user is root.
func Firewall(t testing.TB) *Box {
	t.Helper()
	for program, name := range map[string]string{"iptables": "iptables", "dbus-daemon": "dbus-daemon", "busctl": "systemd", "sshd": "openssh-server"} {
		Need(t, program, name)
	}
	if _, err := os.Stat("/usr/lib/python3/dist-packages/firewall"); err != nil {
		Missing(t, "firewalld's library is missing: install python3-dbus python3-firewall python3-gi python3-nftables")
	}
	NeedRoot(t)
	return boxOf(t, "with-firewall")
}

// boxOf runs a script that makes a host, and keeps that until the test ends.
func boxOf(t testing.TB, script string, args ...string) *Box {
	t.Helper()
	// The machine lives until its input closes, so it also goes when the test binary dies.
	args = append(args, "sh", "-c", `printf '%s\n' "$TEST_INVENTORY" "$TEST_SSH_CONFIG" "$TEST_ROOT" "$TEST_PASSWORD"; cat`)
	cmd := exec.Command(filepath.Join(Repository(t), "scripts", script), args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = stdin.Close()
		if err := cmd.Wait(); err != nil {
			t.Errorf("%s: %v\n%s", script, err, &stderr)
		}
	})

	box := &Box{}
	lines := bufio.NewScanner(stdout)
	for _, field := range []*string{&box.Inventory, &box.SSHConfig, &box.Root, &box.Password} {
		if !lines.Scan() {
			t.Fatal("the machine did not boot")
		}
		*field = lines.Text()
	}
	return box
}

// Env returns the environment variables that scripts/with-host gives its command.
func (b *Box) Env() []string {
	return []string{
		"TEST_INVENTORY=" + b.Inventory, "TEST_SSH_CONFIG=" + b.SSHConfig, "TEST_ROOT=" + b.Root, "TEST_PASSWORD=" + b.Password,
	}
}

// SSH returns the command line that runs a shell script on the machine as root.
func (b *Box) SSH(script string) []string {
	// OpenSSH's default key exchange takes six times the processor time of a login with this one.
	return []string{"ssh", "-F", b.SSHConfig, "-o", "KexAlgorithms=curve25519-sha256", "root@box", script}
}

// Run runs a shell script on the machine as root and returns its output. The test ends if the script fails.
func (b *Box) Run(t testing.TB, script string) string {
	t.Helper()
	argv := b.SSH(script)
	cmd := exec.Command(argv[0], argv[1:]...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("on the machine, %s: %v\n%s%s", script, err, out, &stderr)
	}
	return string(out)
}
