package transport

import (
	"cmp"
	"strings"
	"time"

	"goplay/internal/host/sshclient"
	"goplay/internal/lazy"
)

// Settings say how to reach a host. Tasks with equal settings share a connection.
type Settings struct {
	// Kind is "ssh", "local", "kubectl", "docker", "podman" or "chroot".
	Kind string
	// Name is the inventory's name for the host, and Address what to connect to: a machine, a container or a folder.
	Name, Address string
	// Port and User are left to the SSH configuration when zero.
	Port           int
	User, Password string
	// KeyFile names a private key; Key holds one, and KeyPassphrase unlocks it.
	KeyFile, Key, KeyPassphrase string
	// LeadingSSHArgs is ssh_args, which outranks the fields above. SSHArgs is ssh_common_args and ssh_extra_args.
	LeadingSSHArgs, SSHArgs string
	HostKeyChecking         bool
	// SSHClient chooses between the built-in client and SSHProgram, which is ssh unless it is set.
	SSHClient  sshclient.Choice
	SSHProgram string
	// PKCS11Provider is a smart card's library. With it, Password is the card's PIN.
	PKCS11Provider string
	// Timeout limits connecting, and sets how soon a silent host is dropped. Zero means ten seconds.
	Timeout time.Duration
	// Retries is how many more times to try to connect.
	Retries int
	// Shell is the POSIX shell to start on the host; empty means /bin/sh.
	Shell string
	// WindowsShell is sshd's default shell on a Windows host, "cmd" or "powershell". It is empty for other hosts.
	WindowsShell string
	// Dir is where a local connection starts.
	Dir       string
	Kubectl   Kubectl
	Container Container
	// TempDirs may differ between the tasks that share a connection.
	TempDirs TempDirs
}

// logsInForEachTask reports whether the SSH options stop Ansible from reusing a connection between tasks. Each task
// would then get the login user's latest groups and limits.
func (s Settings) logsInForEachTask() bool {
	options := strings.ToLower(s.LeadingSSHArgs)
	return options != "" && !strings.Contains(options, "controlpersist") ||
		containsAny(options, "controlmaster=no", "controlpersist=no") || strings.Contains(options+strings.ToLower(s.SSHArgs), "controlpath=none")
}

var controlPersist = lazy.Regexp(`(?i)controlpersist[= ]+["']?(\w+)`)

// persists returns how long an idle connection is kept, or zero for the whole run. After that time, Ansible's next task
// would see a new login, and the login user would have no process left.
func (s Settings) persists() time.Duration {
	switch match := controlPersist().FindStringSubmatch(s.LeadingSSHArgs); {
	case s.Kind != "ssh":
		return 0
	case s.logsInForEachTask():
		return time.Second
	case match == nil:
		return time.Minute
	default:
		text := strings.ToLower(match[1])
		if strings.Trim(text, "0123456789") == "" {
			text += "s"
		}
		// "yes" and times in days or weeks do not parse. They give zero, which is right, since they outlast any run.
		limit, _ := time.ParseDuration(text)
		return limit
	}
}

func (s Settings) shell() string          { return cmp.Or(s.Shell, "/bin/sh") }
func (s Settings) timeout() time.Duration { return cmp.Or(s.Timeout, 10*time.Second) }

// Kubectl holds the ansible_kubectl_* variables. Pod defaults to the host's address.
type Kubectl struct {
	Pod, Container, Namespace     string
	Kubeconfig, Context, Server   string
	Username, Password, Token     string
	ClientCert, ClientKey, CACert string
	// SkipTLSVerify is set when ansible_kubectl_verify_ssl is false.
	SkipTLSVerify bool
	ExtraArgs     string
	// LocalEnv adds to kubectl's own environment. Each NAME=value in it ends with a zero byte.
	LocalEnv string
}

// Container holds the variables of the docker, podman and chroot connections.
type Container struct {
	// Program replaces the program that has the connection's name, and ExtraArgs are its first arguments.
	Program, ExtraArgs string
	// WorkDir is the folder in which shells start.
	WorkDir string
	// Env adds to the shells' environment. Each NAME=value in it ends with a zero byte.
	Env        string
	Privileged bool
	// SkipRootCheck lets a user other than root try to enter a chroot.
	SkipRootCheck bool
}

// Become says whom to run as. The zero value is the login user.
type Become struct {
	// Method is "sudo", "su" or "doas".
	Method         string
	User, Password string
	// Exe and Flags replace the method's program and its default flags.
	Exe, Flags string
	// EvenIfSame uses the method also when User is the login user.
	EvenIfSame bool
}

// Prompter asks the person at the terminal, one question at a time.
type Prompter interface {
	// Interactive reports whether there is a terminal to ask on.
	Interactive() bool
	// Ask shows the prompt and reads a line, hiding it unless echo is set.
	Ask(prompt string, echo bool) (string, error)
}
