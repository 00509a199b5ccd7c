// Package sshclient logs in to hosts as OpenSSH's client would, reading the same files and options.
package sshclient

import (
	"context"
	"time"

	"golang.org/x/crypto/ssh"

	"goplay/internal/diag"
)

// Target is a host, and what the inventory and ansible.cfg say about reaching it.
// A field left at its zero value is decided by Args and the SSH configuration files.
type Target struct {
	// Name is the inventory's name for the host, and Address what ssh would be given. Address defaults to Name.
	Name, Address string
	Port          int
	User          string
	Password      string
	// KeyFile is the path of a private key and Key the text of one. KeyPassphrase decrypts either.
	KeyFile, Key, KeyPassphrase string
	// Args are arguments for ssh, as a shell would split them: ssh_args, then the common and the extra ones.
	Args string
	// HostKeyChecking false means StrictHostKeyChecking=no.
	HostKeyChecking bool
	// Timeout limits connecting and the key exchange.
	Timeout time.Duration
}

// Dialer connects to hosts, and keeps what their connections share: parsed files, decrypted keys and jump hosts.
// The zero value is ready for use, also by several goroutines at once.
type Dialer struct {
	// Prompt asks the user one question at a time. It is nil when there is no terminal.
	Prompt func(ctx context.Context, question string, echo bool) (string, error)
	// Warn may be nil.
	Warn func(diag.Warning)
}

// Client is a connection on which the user is logged in. Its User method tells as whom.
type Client struct {
	*ssh.Client
	// Address is the host and port that the configuration led to.
	Address string
}

// Dial connects and logs in. Its error is a diag.Unreachable that names the cause and the host.
func (d *Dialer) Dial(_ context.Context, target Target) (*Client, error) {
	return nil, diag.Errorf(diag.Unreachable, diag.Pos{}, "cannot connect to %s: SSH logins are not built in", target.Name)
}

// Close releases what the connections share. Close the clients first.
func (d *Dialer) Close() error { return nil }
