package transport

import "time"

// Settings say how to reach a host. Tasks with equal settings share a connection.
type Settings struct {
	// Kind is "ssh" or "local".
	Kind string
	// Name is the inventory's name for the host, and Address what to connect to.
	Name, Address string
	// Port and User are left to the SSH configuration when zero.
	Port           int
	User, Password string
	// KeyFile names a private key; Key holds one, and KeyPassphrase unlocks it.
	KeyFile, Key, KeyPassphrase string
	// SSHArgs is ssh_args, ssh_common_args and ssh_extra_args, joined by spaces.
	SSHArgs         string
	HostKeyChecking bool
	Timeout         time.Duration
	// Retries is how many more times to try to connect.
	Retries int
	// Shell is the POSIX shell to start on the host; empty means /bin/sh.
	Shell string
	// Dir is where a local connection starts.
	Dir string
}

// Become says whom to run as. The zero value is the login user.
type Become struct {
	// Method is "sudo", "su" or "doas".
	Method         string
	User, Password string
	// Exe and Flags replace the method's program and its default flags.
	Exe, Flags string
}

// Prompter asks the person at the terminal, one question at a time.
type Prompter interface {
	// Interactive reports whether there is a terminal to ask on.
	Interactive() bool
	// Ask shows the prompt and reads a line, hiding it unless echo is set.
	Ask(prompt string, echo bool) (string, error)
}
