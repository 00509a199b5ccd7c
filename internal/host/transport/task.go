package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"strings"
	"syscall"

	"goplay/internal/diag"
)

// backend is a machine as one user. It may assume that its arguments are valid and that a command's outputs are set.
type backend interface {
	account(ctx context.Context) (*Account, error)
	run(ctx context.Context, command Command) (code int, err error)
	// inspect gives env to probes.
	inspect(ctx context.Context, env map[string]string, queries []Query) ([]File, error)
	walk(ctx context.Context, walk Walk) ([]File, error)
	read(ctx context.Context, path string, to io.Writer) error
	// apply gives env to validation commands.
	apply(ctx context.Context, env map[string]string, temp TempDirs, changes []Change) error
	dial(ctx context.Context, network, address string) (net.Conn, error)
}

// host adds one task's environment to a backend, and does what is the same for all backends.
type host struct {
	env  map[string]string
	temp TempDirs
	name string
	warn func(diag.Warning)
	open func(context.Context) (backend, error)
}

func (h *host) backend(ctx context.Context) (backend, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return h.open(ctx)
}

func (h *host) Account(ctx context.Context) (*Account, error) {
	b, err := h.backend(ctx)
	if err != nil {
		return nil, err
	}
	account, err := b.account(ctx)
	if err != nil {
		return nil, err
	}
	own := *account
	own.Env, own.TempDirs, own.asyncDir = merged(account.Env, h.env), h.temp.candidates(account), h.temp.Async
	return &own, nil
}

func (h *host) Run(ctx context.Context, command Command) (Output, error) {
	command.Env = merged(h.env, command.Env)
	if err := checkCommand(command); err != nil {
		return Output{}, err
	}
	b, err := h.backend(ctx)
	if err != nil {
		return Output{}, err
	}
	var stdout, stderr boundedBuffer
	if command.Stdout == nil {
		command.Stdout = &stdout
	}
	if command.Stderr == nil {
		command.Stderr = &stderr
	}
	code, err := b.run(ctx, command)
	if err != nil && command.Finishes && (ctx.Err() != nil || errors.Is(err, errLost)) {
		h.warn(diag.Warning{Name: "left_running", Msg: "the package manager on " + h.name + " is left to finish, since stopping it could break packages"})
	}
	if err != nil && ctx.Err() != nil {
		return Output{Stdout: stdout.data, Stderr: stderr.data}, err
	} else if err != nil {
		return Output{}, err
	}
	return Output{Code: code, Stdout: stdout.data, Stderr: stderr.data}, nil
}

func (h *host) Inspect(ctx context.Context, queries ...Query) ([]File, error) {
	for _, query := range queries {
		if err := errors.Join(checkPaths("stat", query.Path), checkDigest(query.Checksum)); err != nil {
			return nil, err
		}
		if query.Probe != "" {
			if err := checkEnvironment(h.env); err != nil {
				return nil, err
			}
		}
	}
	b, err := h.backend(ctx)
	if err != nil || len(queries) == 0 {
		return nil, err
	}
	return b.inspect(ctx, h.env, queries)
}

func (h *host) Walk(ctx context.Context, walk Walk) ([]File, error) {
	if err := errors.Join(checkPaths("walk", walk.Root), checkDigest(walk.Checksum)); err != nil {
		return nil, err
	}
	b, err := h.backend(ctx)
	if err != nil {
		return nil, err
	}
	return b.walk(ctx, walk)
}

func (h *host) Read(ctx context.Context, path string, to io.Writer) error {
	if err := checkPaths("open", path); err != nil {
		return err
	}
	b, err := h.backend(ctx)
	if err != nil {
		return err
	}
	return b.read(ctx, path, to)
}

func (h *host) Apply(ctx context.Context, changes ...Change) error {
	for _, change := range changes {
		if err := checkChange(change, h.env); err != nil {
			return err
		}
	}
	b, err := h.backend(ctx)
	if err != nil || len(changes) == 0 {
		return err
	}
	return b.apply(ctx, h.env, h.temp, changes)
}

func (h *host) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	if network != "tcp" && network != "unix" {
		return nil, net.UnknownNetworkError(network)
	}
	b, err := h.backend(ctx)
	if err != nil {
		return nil, err
	}
	return b.dial(ctx, network, address)
}

// merged returns the variables of both maps, those of over winning. It changes neither.
func merged(base, over map[string]string) map[string]string {
	if len(base) == 0 {
		return over
	}
	if len(over) == 0 {
		return base
	}
	all := maps.Clone(base)
	maps.Copy(all, over)
	return all
}

// checkPaths refuses a path with a zero byte. A shell would silently drop the byte, and so use a different file.
func checkPaths(op string, paths ...string) error {
	for _, path := range paths {
		if strings.Contains(path, "\x00") {
			return &fs.PathError{Op: op, Path: path, Err: syscall.EINVAL}
		}
	}
	return nil
}

func checkCommand(command Command) error {
	if len(command.Argv) == 0 {
		return errors.New("no command given")
	}
	if strings.Contains(strings.Join(command.Argv, "")+command.Dir, "\x00") {
		return &fs.PathError{Op: "exec", Path: command.Argv[0], Err: syscall.EINVAL}
	}
	return checkEnvironment(command.Env)
}

func checkEnvironment(env map[string]string) error {
	for _, name := range sortedKeys(env) {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(env[name], "\x00") {
			return fmt.Errorf("the environment variable %q has an invalid name or holds a zero byte", name)
		}
	}
	return nil
}

func checkChange(change Change, env map[string]string) error {
	switch c := change.(type) {
	case Write:
		if len(c.Validate) > 0 {
			if err := checkCommand(Command{Argv: c.Validate, Env: env}); err != nil {
				return err
			}
		}
		if c.Open == nil && c.From == "" {
			return fmt.Errorf("no content given for %s", c.Path)
		}
		return checkPaths("write", c.Path, c.From, c.Backup, c.Attrs.Owner, c.Attrs.Group)
	case Mkdir:
		return checkPaths("mkdir", c.Path, c.Attrs.Owner, c.Attrs.Group)
	case Link:
		return checkPaths("link", c.Path, c.Target)
	case Remove:
		return checkPaths("remove", c.Path)
	case Rename:
		return checkPaths("rename", c.From, c.To)
	case SetAttrs:
		return checkPaths("chown", c.Path, c.Attrs.Owner, c.Attrs.Group)
	case SetTimes:
		return checkPaths("touch", c.Path)
	}
	return fmt.Errorf("unknown change %T", change)
}

// Bytes returns a Write of data to path.
func Bytes(path string, data []byte) Write {
	return Write{
		Path: path,
		Size: int64(len(data)),
		Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil },
	}
}
