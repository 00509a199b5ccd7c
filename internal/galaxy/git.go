package galaxy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"goplay/internal/lazy"
)

// answerFromEnvironment is a credential helper for git. It keeps a URL's password off every command line.
const answerFromEnvironment = `!f() { printf 'username=%s\npassword=%s\n' "$GOPLAY_GIT_USER" "$GOPLAY_GIT_PASSWORD"; }; f`

// repositoryVariables would point git at the user's own repository, as they do when a hook runs goplay.
var repositoryVariables = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"}

var (
	commitID = lazy.Regexp(`^[0-9a-f]{4,64}$`)
	// needsHistory matches git's errors for a server that cannot give a shallow clone, and for a ref that is no branch or tag.
	needsHistory = lazy.Regexp(`shallow|not found in upstream`)
)

// clone checks out ref, or the default branch, in the empty folder dir. It leaves out the history where it can.
func (in *installer) clone(ctx context.Context, repository, ref, dir string) error {
	if ref = cmp.Or(ref, "HEAD"); strings.HasPrefix(ref, "-") {
		return fmt.Errorf("%q is not a branch, a tag or a commit", ref)
	}
	repository, settings, env, err := splitLogin(repository)
	if err != nil {
		return err
	}
	if !in.Elsewhere.ValidateCerts {
		settings = append(settings, "-c", "http.sslVerify=false")
	}
	defer in.clones.enter()()
	if in.Trace {
		in.out.sayNow("Cloning %s", shown(repository))
	}
	clone := func(flags ...string) error {
		return git(ctx, env, slices.Concat(settings, []string{"clone", "--quiet"}, flags, []string{"--", repository, dir})...)
	}
	var shallow []string
	if ref == "HEAD" && !in.KeepGit {
		shallow = []string{"--depth=1"}
	} else if !in.KeepGit && !commitID().MatchString(ref) {
		shallow = []string{"--depth=1", "--branch=" + ref}
	}
	if err = clone(shallow...); err != nil && shallow != nil && needsHistory().MatchString(err.Error()) {
		err = clone()
	}
	if err != nil {
		return fmt.Errorf("cannot clone %s: %w", shown(repository), err)
	}
	if err := git(ctx, env, append(settings, "-C", dir, "checkout", "--quiet", ref, "--")...); err != nil {
		return fmt.Errorf("cannot check out %s of %s: %w", ref, shown(repository), err)
	}
	return nil
}

// splitLogin takes the secret out of a repository's URL. It returns the flags and the environment that hand it to git instead.
func splitLogin(repository string) (bare string, settings, env []string, err error) {
	if !isWebURL(repository) {
		return repository, nil, nil, nil
	}
	address, err := url.Parse(repository)
	if err != nil {
		return "", nil, nil, fmt.Errorf("%s is not a valid URL", shown(repository))
	}
	user := address.User.Username()
	password, hasPassword := address.User.Password()
	if !hasPassword && !looksLikeToken(user) {
		return repository, nil, nil, nil
	}
	// The empty helper turns off the user's own, which would store the password.
	helper := "credential." + address.Scheme + "://" + address.Host + ".helper="
	address.User = nil
	return address.String(), []string{"-c", helper, "-c", helper + answerFromEnvironment},
		[]string{"GOPLAY_GIT_USER=" + user, "GOPLAY_GIT_PASSWORD=" + password}, nil
}

// looksLikeToken tells a token in the place of a URL's user from a name, whose password git must find by itself.
func looksLikeToken(user string) bool { return len(user) >= 20 && !strings.ContainsAny(user, "@.") }

// git runs git, and returns what it said as the error.
func git(ctx context.Context, env []string, args ...string) error {
	command := exec.CommandContext(ctx, "git", args...)
	command.Env = slices.DeleteFunc(slices.Concat(os.Environ(), env, []string{"LANGUAGE=en"}), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(repositoryVariables, name)
	})
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = time.Second
	var stderr bytes.Buffer
	command.Stderr = &stderr
	switch err := command.Run(); {
	case err == nil || errors.Is(err, exec.ErrWaitDelay): // An ssh that stays for later connections keeps the pipe open.
		return nil
	case errors.Is(err, exec.ErrNotFound):
		return errors.New("git is not installed")
	case stderr.Len() == 0:
		return err
	}
	// After its first paragraph, git only gives general advice.
	said, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n\n")
	return errors.New(strings.NewReplacer("fatal: ", "", "error: ", "", "\r", "", "\n", "; ").Replace(said))
}
