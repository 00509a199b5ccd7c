// Package sshclient logs in to hosts as OpenSSH's client would, reading the same files and options.
package sshclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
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
	// LeadingArgs and Args are arguments for ssh, as a shell would split them. LeadingArgs (ssh_args) outrank
	// the other fields, which outrank Args (the common and the extra arguments).
	LeadingArgs, Args string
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

	// home replaces the user's home folder in tests.
	home string

	configs    fileCache[[]directive]
	knownHosts fileCache[*hostKeyFile]
	keyFiles   fileCache[*privateKey]
	keyTexts   sync.Map // string to *privateKey
	startups   sync.Map // string to chan struct{}
	jumps      jumpPool
	// learning is held from finding a host unknown until its key is recorded, so that the user is asked once.
	learning sync.Mutex
}

// Dial connects and logs in. Its error is a diag.Unreachable that names the cause and the host.
func (d *Dialer) Dial(ctx context.Context, target Target) (*Client, error) {
	name := cmp.Or(target.Name, target.Address)
	r, err := d.routeTo(ctx, target)
	if err != nil {
		return nil, unreachable(name, err)
	}
	client, err := d.connect(ctx, r)
	if err != nil {
		return nil, unreachable(fmt.Sprintf("%s (%s)", name, r.address()), err)
	}
	return client, nil
}

func unreachable(host string, cause error) error {
	err := diag.Errorf(diag.Unreachable, diag.Pos{}, "cannot connect to %s: %w", host, cause)
	if inner, ok := errors.AsType[*diag.Error](cause); ok {
		err.Hint = inner.Hint
	}
	return err
}

// Close releases what the connections share. Close the clients first.
func (d *Dialer) Close() error {
	d.jumps.close()
	return nil
}

func (d *Dialer) warn(format string, args ...any) {
	if d.Warn != nil {
		d.Warn(diag.Warning{Name: "ssh", Msg: fmt.Sprintf(format, args...)})
	}
}

// maxStartups is how many logins sshd lets be under way, by default, before it drops connections.
const maxStartups = 10

// errDropped is a server that hung up without greeting, as sshd does when too many logins are under way.
var errDropped = errors.New("the connection was closed before the server greeted")

func (d *Dialer) connect(ctx context.Context, r *route) (*Client, error) {
	entry, _ := d.startups.LoadOrStore(r.firstServer(), make(chan struct{}, maxStartups))
	slots := entry.(chan struct{})
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}

	const redials = 3
	for try := 1; ; try++ {
		client, opened, err := d.connectOnce(ctx, r)
		pause := time.Second
		switch {
		case errors.Is(err, errDropped) && r.proxyCommand == "" && try <= redials:
			pause = 25 * time.Millisecond << try
		case opened || try >= r.attempts:
			return client, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// connectOnce also reports whether it got as far as a connection to the server.
func (d *Dialer) connectOnce(ctx context.Context, r *route) (client *Client, opened bool, err error) {
	conn, err := d.open(ctx, r)
	if err != nil {
		return nil, false, err
	}
	inner, err := d.handshake(ctx, r, conn)
	if err != nil {
		return nil, true, err
	}
	client, err = d.newClient(r, inner)
	return client, true, err
}

// login is a connection on which the user has just been let in.
type login struct {
	*ssh.Client
	// distrusted is set when the host's key has changed and StrictHostKeyChecking=no let that pass.
	distrusted bool
}
