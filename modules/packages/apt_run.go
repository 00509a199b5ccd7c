package packages

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"goplay/internal/event"
	"goplay/internal/shellwords"
	"goplay/internal/transport"
	"goplay/modules"
	"goplay/modules/internal/hostcmd"
	"goplay/modules/internal/hostfile"
)

const dpkgDatabase = "/var/lib/dpkg"

// The locale is C with UTF-8 because packages' scripts inherit it, and some keep its encoding for good.
var aptEnvironment = map[string]string{
	"DEBIAN_FRONTEND": "noninteractive", "DEBIAN_PRIORITY": "critical", "LC_ALL": "C.UTF-8", "LANG": "C.UTF-8",
}

var (
	aptSummary = regexp.MustCompile(`(?m)^\d+ (packages )?upgraded, .*$`)
	aptActed   = regexp.MustCompile(`(?m)^[1-9]\d* (packages )?upgraded, |\b[1-9]\d* (newly installed|reinstalled|downgraded|to remove|not fully installed)\b|^Del `)
)

// updateRetries are the options of the modules that run apt-get update.
type updateRetries struct {
	Attempts     int `arg:"update_cache_retries" default:"5" doc:"How often to try apt-get update."`
	LongestDelay int `arg:"update_cache_retry_max_delay" default:"12" doc:"The most seconds between two tries; the wait doubles up to this."`
}

func (r updateRetries) update(ctx context.Context, host transport.Host, lockTimeout int) error {
	for attempt, delay := 1, 1; ; attempt, delay = attempt+1, min(2*delay, r.LongestDelay) {
		out, err := waitForLock(ctx, host, lockTimeout, transport.Command{Argv: []string{"apt-get", "-q", "update"}, Env: aptEnvironment})
		// apt-get exits with zero when a server cannot be reached.
		if err != nil || out.Code == 0 && !strings.Contains(out.Stderr, "Some index files failed to download") {
			return err
		}
		if attempt >= r.Attempts || strings.Contains(out.Stderr, "Could not open lock file") {
			return hostfile.Failf("Failed to update apt cache after %d retries: %s", attempt, strings.TrimSpace(out.Stderr))
		}
		if err := sleep(ctx, time.Duration(min(delay, r.LongestDelay))*time.Second); err != nil {
			return err
		}
	}
}

func (m *apt) dpkgOptions(prefix string) (words []string) {
	for option := range strings.SplitSeq(m.DpkgOptions, ",") {
		if option = strings.TrimSpace(option); option != "" {
			words = append(words, prefix+"--"+option)
		}
	}
	return words
}

func (m *apt) command(tool string) arguments {
	return append(arguments{tool, "-y"}, m.dpkgOptions("-oDpkg::Options::=")...)
}

func (m *apt) aptGet() arguments {
	argv := m.command("apt-get")
	argv.addIf(m.Force, "--force-yes")
	argv.addIf(m.Autoremove, "--auto-remove")
	argv.addIf(m.Purge && (m.Autoremove || m.State == absent), "--purge")
	argv.addIf(m.AllowChangeHeld, "--allow-change-held-packages")
	return argv
}

func (m *apt) installCommand(verb string, operands []string) arguments {
	argv := m.aptGet()
	argv.addIf(m.OnlyUpgrade, "--only-upgrade")
	argv.addIf(m.State == "fixed", "--fix-broken")
	argv.addIf(m.FailOnAutoremove, "--no-remove")
	argv.addIf(m.AllowUnauthenticated, "--allow-unauthenticated")
	argv.addIf(m.AllowDowngrade, "--allow-downgrades")
	argv.addIf(m.DefaultRelease != "", "-t", m.DefaultRelease)
	if m.InstallRecommends != nil {
		argv.add("-o", fmt.Sprint("APT::Install-Recommends=", *m.InstallRecommends))
	}
	return slices.Concat(argv, []string{verb, "--"}, operands)
}

func (m *apt) removeCommand(verb string, operands []string) arguments {
	return slices.Concat(m.aptGet(), []string{"-q", verb, "--"}, operands)
}

func (m *apt) upgradeCommand(hasAptitude bool) arguments {
	// aptitude has no way to forbid removals or to allow downgrades.
	if hasAptitude && !m.ForceAptGet && m.Upgrade != "dist" && !m.FailOnAutoremove && !m.AllowDowngrade {
		argv := m.command("aptitude")
		argv.addIf(m.Force || m.AllowUnauthenticated, "--allow-untrusted")
		argv.addIf(m.DefaultRelease != "", "-t", m.DefaultRelease)
		if m.Upgrade == "full" {
			return append(argv, "full-upgrade")
		}
		return append(argv, "safe-upgrade")
	}
	if m.Upgrade == "dist" || m.Upgrade == "full" {
		return m.installCommand("dist-upgrade", nil)
	}
	return slices.Insert(m.installCommand("upgrade", nil), 1, "--with-new-pkgs")
}

// transaction runs apt-get, aptitude or dpkg.
func (m *apt) transaction(argv arguments) transaction {
	return func(ctx context.Context, dryRun bool, result *modules.Result) (err error) {
		argv := slices.Clone(argv)
		if dryRun {
			argv = slices.Insert(argv, 1, "--simulate")
		} else if m.PolicyRcD != nil {
			restore, failure := setServicePolicy(ctx, m.task.Host, *m.PolicyRcD)
			if failure != nil {
				return failure
			}
			defer func() { err = cmp.Or(err, restore()) }()
		}
		out, err := m.runLocked(ctx, result, argv...)
		if err != nil {
			return err
		}
		if m.Upgrade != "no" {
			result.Set("msg", out.Stdout)
		}
		if argv[0] == "dpkg" || aptActed.MatchString(out.Stdout) {
			result.Changed = true
			if m.task.Diff {
				result.Diffs = append(result.Diffs, event.Diff{Prepared: aptDiff(out.Stdout)})
			}
		}
		return nil
	}
}

func (m *apt) runLocked(ctx context.Context, result *modules.Result, argv ...string) (hostcmd.Output, error) {
	out, err := waitForLock(ctx, m.task.Host, m.LockTimeout, transport.Command{Argv: argv, Env: aptEnvironment})
	result.Set("stdout", out.Stdout, "stderr", out.Stderr)
	if out.Code != 0 {
		result.Set("rc", out.Code)
		err = cmp.Or(err, fmt.Errorf("'%s' failed: %s", shellwords.Join(argv), out.Stderr))
	}
	return out, err
}

// aptDiff cuts apt's output down to its list of what changes.
func aptDiff(output string) string {
	for _, preamble := range []string{"Reading state information...\n", "Resolving dependencies...\n"} {
		if _, after, ok := strings.Cut(output, preamble); ok {
			output = after
		}
	}
	if summary := aptSummary.FindStringIndex(output); summary != nil {
		output = output[:summary[1]]
	}
	return strings.TrimSuffix(output, "\n")
}

// setServicePolicy replaces the script that packages ask before they start a service, until restore is called.
func setServicePolicy(ctx context.Context, host transport.Host, code int) (restore func() error, err error) {
	const path = "/usr/sbin/policy-rc.d"
	old, err := hostfile.Inspect(ctx, host, transport.Query{Path: path})
	if err != nil {
		return nil, err
	}
	var undo transport.Change = transport.Remove{Path: path}
	if old.Exists {
		aside := hostfile.BackupName(path)
		if err := host.Apply(ctx, transport.Rename{From: path, To: aside}); err != nil {
			return nil, err
		}
		undo = transport.Rename{From: aside, To: path}
	}
	restore = func() error { return host.Apply(context.WithoutCancel(ctx), undo) }
	if err := host.Apply(ctx, writeFile(path, fmt.Appendf(nil, "#!/bin/sh\nexit %d\n", code), new(uint32(0o755)))); err != nil {
		return nil, cmp.Or(err, restore())
	}
	return restore, nil
}
