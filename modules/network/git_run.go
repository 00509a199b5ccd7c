package network

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/internal/host/transport"
	"goplay/internal/lazy"
	"goplay/internal/python/shellwords"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

// gitRunner runs git on the host, and keeps the first failure.
type gitRunner struct {
	host    transport.Host
	program []string
	// env is for the commands of steps, and queryEnv for those that only read.
	env, queryEnv map[string]string
	dir           string
	// address is the repository's without its credentials, which is fit for a command line.
	address string

	err    error
	failed *hostcmd.Output
	// command is the one that failed.
	command []string
	// downloadFailed is set when that command was to reach the remote of a checkout.
	downloadFailed bool
}

func (c *checkout) configure(account *transport.Account) error {
	for _, name := range []*string{&c.Dest, &c.Archive, &c.SeparateGitDir} {
		if *name != "" && !path.IsAbs(*name) {
			*name = hostfile.Join(account.Dir, *name)
		}
	}
	if rest, ok := strings.CutPrefix(c.Repo, "~/"); ok {
		c.Repo = hostfile.Join(account.Home, rest)
	}
	// git ignores depth for a plain path.
	if strings.HasPrefix(c.Repo, "/") {
		c.Repo = "file://" + c.Repo
	}
	c.host, c.program, c.address = c.task.Host, []string{c.Executable}, c.Repo
	ssh, options := c.sshCommand(account.Env)
	c.env = map[string]string{"LC_ALL": "C", "LANGUAGE": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_SSH_COMMAND": ssh + " " + options}
	c.hideCredentials(account.Env)
	if c.queryEnv = maps.Clone(c.env); c.AcceptHostKey || c.AcceptNewHostKey {
		c.queryEnv["GIT_SSH_COMMAND"] = shellwords.Join(transport.Script(forgetfulSSH, ssh, options))
	}
	if c.Umask == nil {
		return nil
	}
	umask, isNumber := c.Umask.(int)
	if parsed, err := strconv.ParseUint(value.Str(c.Umask), 8, 9); !isNumber && err == nil {
		umask = int(parsed)
	} else if !isNumber {
		return errors.New("umask must be an octal integer")
	}
	c.program = []string{"/bin/sh", "-c", `umask "$0" && exec "$@"`, fmt.Sprintf("%03o", umask), c.Executable}
	return nil
}

//go:embed git_ssh.sh
var forgetfulSSH string

// sshCommand returns the two parts of the shell code with which git starts ssh.
func (m *git) sshCommand(env map[string]string) (ssh, options string) {
	ssh = cmp.Or(env["GIT_SSH_COMMAND"], shellwords.Quote(cmp.Or(env["GIT_SSH"], "ssh")))
	words := []string{env["GIT_SSH_OPTS"], m.SSHOptions}
	if m.AcceptHostKey {
		words = append(words, "-o StrictHostKeyChecking=no")
	}
	if m.AcceptNewHostKey {
		words = append(words, "-o StrictHostKeyChecking=accept-new")
	}
	if m.KeyFile != "" {
		words = append(words, "-i", shellwords.Quote(m.KeyFile), "-o IdentitiesOnly=yes")
	}
	return ssh, strings.Join(append(words, "-o BatchMode=yes"), " ")
}

var urlWithLogin = lazy.Regexp(`^(https?://)([^/]+)@([^/@]+)`)

// hideCredentials moves a URL's login into the environment. git would pass it on to its helpers as an
// argument, also when it comes from the checkout's configuration, so that is rewritten too.
func (c *checkout) hideCredentials(env map[string]string) {
	parts := urlWithLogin().FindStringSubmatch(c.Repo)
	if parts == nil {
		return
	}
	server := parts[1] + parts[3]
	c.address = server + c.Repo[len(parts[0]):]
	username, password, hasPassword := strings.Cut(parts[2], ":")
	unescape := func(text string) string {
		plain, _ := url.PathUnescape(text)
		return cmp.Or(plain, text)
	}
	c.env["GOPLAY_GIT_PASSWORD"] = unescape(password)
	credential := "credential." + server
	settings := []string{"url." + server + ".insteadOf=" + parts[0], credential + ".username=" + unescape(username)}
	if hasPassword {
		// Other helpers are switched off, so that none answers with an old password or stores this one.
		settings = append(settings, credential+".helper=")
	}
	settings = append(settings, credential+`.helper=!answer() { printf 'password=%s\n' "$GOPLAY_GIT_PASSWORD"; }; answer`)
	for i, setting := range settings {
		settings[i] = "'" + strings.ReplaceAll(setting, "'", `'\''`) + "'"
	}
	c.env["GIT_CONFIG_PARAMETERS"] = strings.TrimSpace(env["GIT_CONFIG_PARAMETERS"] + " " + strings.Join(settings, " "))
}

func (r *gitRunner) commandFor(args []string) change.Command {
	return change.Command{Argv: slices.Concat(r.program, args), Dir: r.dir, Env: r.env, AsIs: true, MayFail: true}
}

// note keeps an error that stopped git from running.
func (r *gitRunner) note(err error) {
	if r.err = err; errors.Is(err, fs.ErrNotExist) {
		r.err = hostfile.Failf("Failed to find required executable %q", r.program[0])
	}
}

// require keeps the failure of a command that must succeed.
func (r *gitRunner) require(output hostcmd.Output, args []string) {
	if output.Code != 0 {
		r.failed, r.command = &output, append([]string{"git"}, args...)
		r.err = errors.New(cmp.Or(strings.TrimSpace(output.Stderr), shellwords.Join(r.command)+" failed"))
	}
}

// ask runs a command that only reads, and may fail.
func (r *gitRunner) ask(ctx context.Context, args ...string) hostcmd.Output {
	if r.err != nil {
		return hostcmd.Output{}
	}
	command := r.commandFor(args)
	command.Env = r.queryEnv
	output, err := command.Ask(ctx, r.host)
	r.note(err)
	return output
}

// read returns the output of a command that only reads, and must succeed.
func (r *gitRunner) read(ctx context.Context, args ...string) string {
	output := r.ask(ctx, args...)
	r.require(output, args)
	return strings.TrimSuffix(output.Stdout, "\n")
}

// query returns the output of a command that only reads, or "" if it fails.
func (r *gitRunner) query(ctx context.Context, args ...string) string {
	if output := r.ask(ctx, args...); output.Code == 0 {
		return strings.TrimSuffix(output.Stdout, "\n")
	}
	return ""
}

func (r *gitRunner) inspect(ctx context.Context, query transport.Query) (file transport.File) {
	if r.err == nil {
		file, r.err = hostfile.Inspect(ctx, r.host, query)
	}
	return file
}

func (r *gitRunner) exists(ctx context.Context, path string) bool {
	return r.inspect(ctx, transport.Query{Path: path, Follow: true}).Exists
}

func (r *gitRunner) failure(result *modules.Result) error {
	if r.err == nil {
		return nil
	}
	// As in Ansible, a failure is no change, and names no commit as the one that is checked out now.
	result.Changed = false
	result.Set()
	result.Fields.Delete("after")
	if r.command != nil {
		result.Set("cmd", shellwords.Join(r.command))
	}
	if r.failed != nil {
		for _, name := range []string{"before", "remote_url_changed", "git_dir_before", "git_dir_now"} {
			result.Fields.Delete(name)
		}
	}
	if r.downloadFailed {
		result.Set("cmd", value.List(r.command))
	} else if r.failed != nil {
		result.Set("rc", r.failed.Code, "stdout", r.failed.Stdout, "stderr", r.failed.Stderr)
	}
	return r.err
}
