package transport

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// outputGrace is how long a command's children may go on printing after it has ended.
const outputGrace = time.Second

// local is this machine as this user, reached by system calls.
type local struct {
	self       Account
	tempPrefix string
	swept      sync.Map
}

// processUmask reads the umask once, since outside Linux that means changing it for a moment.
var processUmask = sync.OnceValue(func() fs.FileMode {
	status, _ := os.ReadFile("/proc/self/status")
	if _, rest, ok := strings.Cut(string(status), "Umask:\t"); ok && len(rest) > 4 {
		if mask, err := strconv.ParseUint(rest[:4], 8, 32); err == nil {
			return fs.FileMode(mask)
		}
	}
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return fs.FileMode(mask)
})

func newLocal(dir string) (*local, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	var system unix.Utsname
	if err := unix.Uname(&system); err != nil {
		return nil, err
	}
	hostname := unix.ByteSliceToString(system.Nodename[:])
	l := &local{tempPrefix: tempPrefix(hostname), self: Account{
		UID: os.Geteuid(), GID: os.Getegid(), Dir: dir, Umask: processUmask(), Process: os.Getpid(),
		Env: parseEnvironment(os.Environ()), System: unix.ByteSliceToString(system.Sysname[:]),
	}}
	l.self.Env["PWD"] = dir
	l.self.Home = l.self.Env["HOME"]
	if u, err := user.LookupId(strconv.Itoa(l.self.UID)); err == nil {
		l.self.User = u.Username
		if l.self.Home == "" {
			l.self.Home = u.HomeDir
		}
	}
	groups, _ := os.Getgroups()
	l.self.Groups = []int{l.self.GID}
	for _, group := range groups {
		if group != l.self.GID {
			l.self.Groups = append(l.self.Groups, group)
		}
	}
	bootID, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	root, err := l.describe("/", true, names{})
	l.self.Machine = machineID(strings.TrimSpace(string(bootID)), hostname, root)
	return l, err
}

func parseEnvironment(entries []string) map[string]string {
	env := make(map[string]string, len(entries))
	for _, entry := range entries {
		if name, text, ok := strings.Cut(entry, "="); ok && name != "" {
			env[name] = text
		}
	}
	return env
}

// abs leaves an empty path empty, so that it names nothing.
func (l *local) abs(path string) string {
	if path == "" || strings.HasPrefix(path, "/") {
		return path
	}
	return below(l.self.Dir, path)
}

func (l *local) account(context.Context) (*Account, error) { return &l.self, nil }

func (l *local) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if network == "unix" && !strings.HasPrefix(address, "@") {
		address = l.abs(address)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

func (l *local) run(ctx context.Context, command Command) (int, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	cmd, err := l.prepare(ctx, command)
	if err != nil {
		return 0, err
	}
	var writing sync.Mutex
	cmd.Stdout = &cancellingWriter{command.Stdout, &writing, cancel}
	cmd.Stderr = &cancellingWriter{command.Stderr, &writing, cancel}
	err = cmd.Start()
	if errors.Is(err, syscall.ENOEXEC) {
		// A shell runs a script that has no #! line, and so it is on every other connection.
		command.Argv = append([]string{"/bin/sh", cmd.Path}, command.Argv[1:]...)
		return l.run(ctx, command)
	}
	if err != nil {
		var cause *fs.PathError
		if errors.As(err, &cause) {
			return 0, &fs.PathError{Op: "exec", Path: command.Argv[0], Err: cause.Err}
		}
		return 0, err
	}
	defer watch(cmd.Process.Pid)()
	err = cmd.Wait()
	if ctx.Err() != nil {
		return 0, stopReason(ctx)
	}
	var exit *exec.ExitError
	if err != nil && !errors.As(err, &exit) && !errors.Is(err, exec.ErrWaitDelay) {
		return 0, err
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return -int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}

func (l *local) prepare(ctx context.Context, command Command) (*exec.Cmd, error) {
	dir, env := l.self.Dir, merged(l.self.Env, command.Env)
	if command.Dir != "" {
		dir = l.abs(command.Dir)
		if err := unix.Access(dir+"/.", unix.X_OK); err != nil {
			return nil, &fs.PathError{Op: "chdir", Path: command.Dir, Err: err}
		}
		env = merged(env, map[string]string{"PWD": filepath.Clean(dir)})
	}
	program, err := findProgram(command.Argv[0], dir, env)
	if err != nil {
		return nil, &fs.PathError{Op: "exec", Path: command.Argv[0], Err: err}
	}
	cmd := exec.CommandContext(ctx, program)
	cmd.Args, cmd.Dir, cmd.Stdin, cmd.WaitDelay = command.Argv, dir, command.Stdin, outputGrace
	for _, name := range sortedKeys(env) {
		cmd.Env = append(cmd.Env, name+"="+env[name])
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd, nil
}

// findProgram searches the command's own PATH, which exec.LookPath cannot do.
func findProgram(name, dir string, env map[string]string) (string, error) {
	if strings.Contains(name, "/") {
		if name[0] != '/' {
			name = below(dir, name)
		}
		return name, nil
	}
	search, ok := env["PATH"]
	if !ok {
		search = "/usr/local/bin:/usr/bin:/bin"
	}
	failure := syscall.ENOENT
	for folder := range strings.SplitSeq(search, ":") {
		if !strings.HasPrefix(folder, "/") {
			folder = below(dir, folder)
		}
		path := below(folder, name)
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			if unix.Access(path, unix.X_OK) == nil {
				return path, nil
			}
			failure = syscall.EACCES
		}
	}
	return "", failure
}

// writeFailure marks a context that was cancelled because output could not be stored.
type writeFailure struct{ error }

func stopReason(ctx context.Context) error {
	var failure writeFailure
	if errors.As(context.Cause(ctx), &failure) {
		return failure.error
	}
	return ctx.Err()
}

// cancellingWriter stops a command whose output cannot be stored. Its lock lets both outputs share a writer.
type cancellingWriter struct {
	to      io.Writer
	writing *sync.Mutex
	cancel  context.CancelCauseFunc
}

func (w *cancellingWriter) Write(p []byte) (int, error) {
	w.writing.Lock()
	defer w.writing.Unlock()
	n, err := w.to.Write(p)
	if err != nil {
		w.cancel(writeFailure{err})
	}
	return n, err
}

// contextReader ends a long copy when its context ends.
type contextReader struct {
	ctx  context.Context
	from io.Reader
}

func (r contextReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.from.Read(p)
}
