// Package hostcmd runs a host's administration tools: in the C locale, so that their output can be parsed, and
// with the sbin folders on the PATH, which an ordinary user's lacks.
package hostcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"goplay/internal/host/transport"
)

// Output is how a tool ended.
type Output struct {
	Argv           []string
	Code           int
	Stdout, Stderr string
}

// Err is nil if the tool exited with zero, and otherwise quotes what it said.
func (o Output) Err() error {
	if o.Code == 0 {
		return nil
	}
	said := cmp.Or(strings.TrimSpace(o.Stderr), strings.TrimSpace(o.Stdout))
	tool := o.Argv[0]
	if len(o.Argv) > 2 && tool == "xargs" {
		tool = o.Argv[2]
	}
	return fmt.Errorf("%s failed with exit code %d: %s", tool, o.Code, said)
}

// Complaint is Err in the tool's own words alone, as Ansible's modules pass them on.
func (o Output) Complaint() error {
	if o.Code == 0 || o.Stderr == "" {
		return o.Err()
	}
	return errors.New(o.Stderr)
}

// Report adds rc, stdout and stderr to a result.
func (o Output) Report(result interface{ Set(pairs ...any) }) {
	result.Set("rc", o.Code, "stdout", o.Stdout, "stderr", o.Stderr)
}

// MissingError says that the host lacks a tool.
type MissingError struct{ Tool, Path string }

func (e *MissingError) Error() string {
	return fmt.Sprintf("Failed to find required executable %q in paths: %s", e.Tool, e.Path)
}

// Do runs a command. One that exits non-zero is not an error; a tool that is not there is a *MissingError.
// The command's own Env wins, so it can ask for another locale.
func Do(ctx context.Context, host transport.Host, command transport.Command) (Output, error) {
	account, err := host.Account(ctx)
	if err != nil {
		return Output{}, err
	}
	env := map[string]string{"LC_ALL": "C", "LANGUAGE": "C", "PATH": withSbin(account.Env["PATH"])}
	maps.Copy(env, command.Env)
	command.Env = env
	out, err := host.Run(ctx, command)
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == command.Argv[0] && errors.Is(err, fs.ErrNotExist) {
		err = &MissingError{Tool: command.Argv[0], Path: env["PATH"]}
	}
	return Output{Argv: command.Argv, Code: out.Code, Stdout: string(out.Stdout), Stderr: string(out.Stderr)}, err
}

// Ask runs a tool that only reads. One that exits non-zero is not an error.
func Ask(ctx context.Context, host transport.Host, argv ...string) (Output, error) {
	return Do(ctx, host, transport.Command{Argv: argv, ReadOnly: true})
}

// Query returns all that a tool that only reads printed on standard output. One that exits non-zero is an error.
func Query(ctx context.Context, host transport.Host, argv ...string) (string, error) {
	out, err := Ask(ctx, host, argv...)
	return out.Stdout, cmp.Or(err, out.Err())
}

// AskScript is Ask for shell code, which gets args as $1 and on, so that several tools share one round trip.
func AskScript(ctx context.Context, host transport.Host, script string, args ...string) (Output, error) {
	return Ask(ctx, host, transport.Script(script, args...)...)
}

// Look is Ask for a passive tool, which may be run before its task's turn. transport.Command says what that requires.
func Look(ctx context.Context, host transport.Host, argv ...string) (Output, error) {
	return Do(ctx, host, transport.Command{Argv: argv, ReadOnly: true, Passive: true})
}

func withSbin(path string) string {
	folders := strings.Split(cmp.Or(path, "/usr/bin:/bin"), ":")
	for _, folder := range []string{"/sbin", "/usr/sbin", "/usr/local/sbin"} {
		if !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return strings.Join(folders, ":")
}
