package packages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"goplay/internal/host/hostcmd"
	"goplay/internal/host/transport"
	"goplay/internal/lazy"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

const nothingToDo = "Nothing to do"

// command puts the options after the verb, where dnf5 needs them.
func (m *dnf) command(verb string) arguments {
	argv := arguments{m.tool, verb}
	each := func(option string, values ...string) {
		for _, v := range splitCommas(values) {
			argv.add(option + "=" + v)
		}
	}
	each("--config", m.ConfFile)
	each("--releasever", m.Release)
	each("--disablerepo", m.DisableRepos...)
	each("--enablerepo", m.EnableRepos...)
	each("--disableplugin", m.DisablePlugins...)
	each("--enableplugin", m.EnablePlugins...)
	each("--exclude", m.Exclude...)
	switch {
	case m.flavor == dnf5 && m.DisableExcludes == "all":
		argv.add("--setopt=disable_excludes=*")
	case m.flavor == dnf5:
		each("--setopt=disable_excludes", m.DisableExcludes)
	default:
		each("--disableexcludes", m.DisableExcludes)
		argv.add("--setopt=exit_on_lock=1")
	}
	argv.addIf(m.Root != "/", "--installroot="+m.Root)
	argv.addIf(m.CacheOnly, "--cacheonly")
	argv.addIf(!m.SSLVerify, "--setopt=sslverify=0", "--setopt=*.sslverify=0")
	return argv
}

func (m *dnf) jobCommand(job dnfJob) arguments {
	argv := m.command(job.verb)
	argv.add(fmt.Sprint("--setopt=clean_requirements_on_remove=", m.Autoremove))
	// The host's configuration must neither hide nor colour the table of changes.
	argv.addIf(m.flavor != dnf5, "--debuglevel=2", "--color=never")
	if m.State == absent {
		return argv
	}
	argv.addIf(m.DisableGPGCheck, "--nogpgcheck")
	argv.addIf(!m.DisableGPGCheck, "--setopt=gpgcheck=1", "--setopt=localpkg_gpgcheck=1")
	argv.addIf(!m.WeakDeps, "--setopt=install_weak_deps=0")
	argv.addIf(m.AllowErasing && m.flavor != yum3, "--allowerasing")
	argv.addIf(m.SkipBroken && m.flavor != dnf5, "--skip-broken")
	argv.addIf(m.SkipBroken && m.flavor == dnf5, "--setopt=skip_broken=1", "--setopt=skip_unavailable=1")
	argv.addIf(m.DownloadOnly, "--downloadonly")
	if m.DownloadOnly && m.DownloadDir != "" {
		argv.addIf(m.flavor == yum3, "--downloaddir="+m.DownloadDir)
		argv.addIf(m.flavor != yum3, "--setopt=destdir="+m.DownloadDir)
	}
	argv.addIf(m.flavor == yum3 && !m.SkipBroken, "--setopt=skip_missing_names_on_install=0")
	argv.addIf(m.Security, "--security")
	argv.addIf(m.Bugfix, "--bugfix")
	if best := spellFlag(m.Best, "1", "0") + spellFlag(m.NoBest, "0", "1"); best != "" {
		argv.add("--setopt=best=" + best)
	}
	return argv
}

var (
	declined          = lazy.Regexp(`Operation aborted|Exiting on user command`)
	noRepositories    = lazy.Regexp(`There are no enabled repos`)
	unknownRepository = lazy.Regexp(`(?:Unknown repo:|Error getting repository data for|No matching repositories for) (.*)`)

	errNoRepositories = errors.New("no repository is enabled")
	dnfEnvironment    = map[string]string{"LC_ALL": "C.UTF-8"}
)

func (m *dnf) toolRun(argv arguments, staged *staging) toolRun {
	changes := slices.Contains(argv, "--assumeyes") && !slices.Contains(argv, "--downloadonly")
	return toolRun{argv: argv, env: dnfEnvironment, lockTimeout: m.LockTimeout, changes: changes, staged: staged}
}

// ask runs a query or a dry run. The program may renew its own cache of metadata to answer, as it does in Ansible's
// check mode.
func (m *dnf) ask(ctx context.Context, argv arguments, result *modules.Result) (hostcmd.Output, error) {
	if err := m.awaitDNF5Lock(ctx); err != nil {
		return hostcmd.Output{}, err
	}
	out, err := m.toolRun(argv, nil).ask(ctx, m.task.Host)
	return m.readAnswer(ctx, out, err, result)
}

// readAnswer is readExit for a query or a dry run, which it repeats if need be.
func (m *dnf) readAnswer(ctx context.Context, out hostcmd.Output, err error, result *modules.Result) (hostcmd.Output, error) {
	again, err := readExit(out, err, result)
	if again != nil {
		return m.ask(ctx, again, result)
	}
	return out, err
}

// planRun plans the command that covers the steps, and plans it again if it must be repeated with fewer options.
func (m *dnf) planRun(ctx context.Context, steps []modules.Step, argv arguments, staged *staging, read outputReader) (plan modules.Plan, err error) {
	if err = m.awaitDNF5Lock(ctx); err != nil {
		err = read(ctx, hostcmd.Output{}, err, &plan.Result)
		return plan, err
	}
	var again arguments
	plan.Steps = m.toolRun(argv, staged).attach(steps, func(ctx context.Context, out hostcmd.Output, err error, result *modules.Result) error {
		if again, err = readExit(out, err, result); again != nil {
			return nil
		}
		return read(ctx, out, err, result)
	})
	plan.Next = func(ctx context.Context) (modules.Plan, error) {
		if again == nil {
			return modules.Plan{}, nil
		}
		retry := steps[len(steps)-1]
		retry.Reason = m.tool + " runs again, without a repository that the host does not have"
		return m.planRun(ctx, []modules.Step{retry}, again, staged, read)
	}
	return plan, nil
}

// readExit turns a run's exit code into an error. The programs refuse a repository that the host does not have, while
// Ansible passes over it: then it returns the command to run again, without that repository.
func readExit(out hostcmd.Output, err error, result *modules.Result) (again arguments, _ error) {
	switch said := out.Stdout + out.Stderr; {
	case err != nil || out.Code == 0:
		return nil, err
	case slices.Contains(out.Argv, "--assumeno") && declined().MatchString(said):
		return nil, nil
	case noRepositories().MatchString(said):
		return nil, errNoRepositories
	}
	i := unknownRepositoryOption(out.Argv, out.Stderr)
	if i < 0 {
		return nil, out.Err()
	}
	if warning := strings.TrimPrefix(out.Argv[i], "--") + " matches no repository, and has no effect"; !slices.Contains(result.Warnings, warning) {
		result.Warnings = append(result.Warnings, warning)
	}
	return slices.Concat(out.Argv[:i], out.Argv[i+1:]), nil
}

// unknownRepositoryOption returns the index of an option that names a repository which stderr calls unknown, or -1.
func unknownRepositoryOption(argv arguments, stderr string) int {
	complaint := unknownRepository().FindStringSubmatch(stderr)
	if complaint == nil {
		return -1
	}
	name := strings.Trim(strings.Fields(complaint[1] + " .")[0], `'",.`)
	return slices.IndexFunc(argv, func(word string) bool { return word == "--enablerepo="+name || word == "--disablerepo="+name })
}

// awaitDNF5Lock applies lock_timeout to dnf5 5.4 and later, which wait for their lock without end. A command that
// changes packages must not be stopped, so a query does the waiting.
func (m *dnf) awaitDNF5Lock(ctx context.Context) error {
	if m.flavor != dnf5 || m.hadLock {
		return nil
	}
	tooLong := hostfile.Failf("Failed to lock %s for exclusive operation: another process has held the lock for %d seconds", m.tool, m.LockTimeout)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stderr := &phraseWatcher{phrase: "Waiting for a lock", seen: func() {
		time.AfterFunc(time.Duration(m.LockTimeout)*time.Second, func() { cancel(tooLong) })
	}}
	argv := arguments{m.tool, "repoquery", "--installed", "rpm"}
	argv.addIf(m.Root != "/", "--installroot="+m.Root)
	_, err := hostcmd.Do(ctx, m.task.Host, transport.Command{Argv: argv, Env: dnfEnvironment, Stderr: stderr, ReadOnly: true})
	if m.hadLock = err == nil; m.hadLock {
		return nil
	}
	return cmp.Or(context.Cause(ctx), err)
}

// phraseWatcher is a writer that calls seen once, when the phrase has been written to it.
type phraseWatcher struct {
	phrase, text string
	seen         func()
}

func (w *phraseWatcher) Write(p []byte) (int, error) {
	if !strings.Contains(w.text, w.phrase) {
		if w.text += string(p); strings.Contains(w.text, w.phrase) {
			w.seen()
		}
	}
	return len(p), nil
}
