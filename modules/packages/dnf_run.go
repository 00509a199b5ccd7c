package packages

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"goplay/internal/event"
	"goplay/internal/transport"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostcmd"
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
	if m.isDNF5 {
		each("--setopt=disable_excludes", m.DisableExcludes)
	} else {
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
	if m.State == absent {
		return argv
	}
	argv.addIf(m.DisableGPGCheck, "--nogpgcheck")
	argv.addIf(!m.DisableGPGCheck, "--setopt=gpgcheck=1", "--setopt=localpkg_gpgcheck=1")
	argv.addIf(!m.WeakDeps, "--setopt=install_weak_deps=0")
	argv.addIf(m.AllowErasing, "--allowerasing")
	argv.addIf(m.SkipBroken && !m.isDNF5, "--skip-broken")
	argv.addIf(m.SkipBroken && m.isDNF5, "--setopt=skip_broken=1", "--setopt=skip_unavailable=1")
	argv.addIf(m.DownloadOnly, "--downloadonly")
	argv.addIf(m.DownloadOnly && m.DownloadDir != "", "--setopt=destdir="+m.DownloadDir)
	argv.addIf(m.Security && job.verb == "upgrade", "--security")
	argv.addIf(m.Bugfix && job.verb == "upgrade", "--bugfix")
	if best := spellFlag(m.Best, "1", "0") + spellFlag(m.NoBest, "0", "1"); best != "" {
		argv.add("--setopt=best=" + best)
	}
	return argv
}

var declined = regexp.MustCompile(`Operation aborted|Exiting on user command`)

func (m *dnf) run(ctx context.Context, argv arguments) (hostcmd.Output, error) {
	out, err := waitForLock(ctx, m.task.Host, m.LockTimeout, transport.Command{Argv: argv, Env: map[string]string{"LC_ALL": "C.UTF-8"}})
	if slices.Contains(argv, "--assumeno") && declined.MatchString(out.Stdout+out.Stderr) {
		return out, err
	}
	return out, cmp.Or(err, out.Err())
}

var (
	unavailable = regexp.MustCompile(`(?m)^(?:No match for argument: (.+)|No package (.+) available\.)$`)
	noSuchGroup = regexp.MustCompile(`No groups marked for removal|is not installed`)
)

func (m *dnf) transaction(job dnfJob) transaction {
	return func(ctx context.Context, dryRun bool, result *modules.Result) (err error) {
		argv := m.jobCommand(job)
		argv.addIf(dryRun, "--assumeno")
		argv.addIf(!dryRun, "--assumeyes")
		for i, operand := range job.operands {
			if download := m.downloads[operand]; download != nil {
				if operand, err = stage(ctx, m.task, fmt.Sprintf("package%d.rpm", i), download.Reader()); err != nil {
					return err
				}
			}
			argv.add(operand)
		}
		out, err := m.run(ctx, argv)
		if err != nil && (job.verb != "remove" || !noSuchGroup.MatchString(out.Stderr)) {
			return dnfFailure(out, err, result)
		}
		changes := parseTransaction(out.Stdout, m.installed, m.DownloadOnly)
		if len(changes) == 0 && !strings.Contains(out.Stdout, " module streams:") {
			return nil
		}
		m.reported, result.Changed = append(m.reported, changes...), true
		result.Set("msg", "", "results", value.List(m.reported))
		if dryRun {
			result.Set("msg", "Check mode: No changes made, but would have if not in check mode")
		}
		if m.task.Diff {
			result.Diffs = append(result.Diffs, event.Diff{Prepared: strings.Join(changes, "\n") + "\n"})
		}
		return nil
	}
}

func dnfFailure(out hostcmd.Output, err error, result *modules.Result) error {
	failures := []any{}
	for _, match := range unavailable.FindAllStringSubmatch(out.Stdout+out.Stderr, -1) {
		failures = append(failures, "No package "+match[1]+match[2]+" available.")
	}
	result.Set("rc", 1, "failures", failures)
	if len(failures) > 0 {
		return hostfile.Failf("Failed to install some of the specified packages")
	}
	return err
}

var (
	tableHeading = regexp.MustCompile(`^(Installing|Upgrading|Updating|Downgrading|Reinstalling|Removing)( [a-z/ ]+)?:$`)
	// tableRow may span lines: dnf wraps one that is too wide.
	tableRow = regexp.MustCompile(`(?m)^ (\S+)\s+(\S+)\s+(?:0:)?(\S+-\S+)\s+\S+\s+[\d.]+`)
)

// parseTransaction reads the table that dnf prints before it asks for consent.
func parseTransaction(output string, installed []rpmPackage, downloadOnly bool) (changes []string) {
	table, _, _ := strings.Cut(output, "Transaction Summary")
	var heading []string
	var section strings.Builder
	for line := range strings.Lines(table + "\nend") {
		if strings.HasPrefix(line, " ") {
			section.WriteString(line)
			continue
		}
		if heading != nil {
			action := "Installed"
			if heading[1] == "Removing" {
				action = "Removed"
			} else if downloadOnly {
				action = "Downloaded"
			}
			for _, row := range tableRow.FindAllStringSubmatch(section.String(), -1) {
				changes = append(changes, fmt.Sprintf("%s: %s-%s.%s", action, row[1], row[3], row[2]))
				old := slices.IndexFunc(installed, func(p rpmPackage) bool { return p.name == row[1] && p.arch == row[2] })
				if old >= 0 && action == "Installed" && heading[1] != "Installing" {
					changes = append(changes, "Removed: "+installed[old].String())
				}
			}
		}
		heading = tableHeading.FindStringSubmatch(strings.TrimSpace(line))
		section.Reset()
	}
	return changes
}

func (m *dnf) planList(ctx context.Context) (modules.Plan, error) {
	var results []any
	var err error
	switch m.List {
	case "repos", "repositories":
		results, err = m.listRepositories(ctx)
	case "installed", "available", "upgrades":
		results, err = m.listPackages(ctx, "--"+m.List)
	case "updates":
		results, err = m.listPackages(ctx, "--upgrades")
	default:
		if results, err = m.listPackages(ctx, "--installed", m.List); err == nil {
			var available []any
			available, err = m.listPackages(ctx, "--available", m.List)
			results = append(results, available...)
		}
	}
	plan := modules.Plan{Reason: "list changes nothing"}
	plan.Result.Set("msg", "", "results", results)
	return plan, err
}

func (m *dnf) listRepositories(ctx context.Context) ([]any, error) {
	out, err := m.run(ctx, append(m.command("repolist"), "--quiet"))
	results := []any{}
	for line := range strings.Lines(out.Stdout) {
		if words := strings.Fields(line); len(words) > 0 && !strings.HasPrefix(line, "repo id") {
			results = append(results, value.NewMap("repoid", words[0], "state", "enabled"))
		}
	}
	return results, err
}

func (m *dnf) listPackages(ctx context.Context, selection ...string) ([]any, error) {
	format := []string{"--quiet", "--qf", "%{name}\t%{epoch}\t%{version}\t%{release}\t%{arch}\t%{repoid}\n"}
	out, err := m.run(ctx, slices.Concat(m.command("repoquery"), format, selection))
	results, state := []any{}, "available"
	if selection[0] == "--installed" {
		state = "installed"
	}
	for row := range rows(out.Stdout, 6) {
		full := fmt.Sprintf("%s:%s-%s-%s.%s", row[1], row[0], row[2], row[3], row[4])
		results = append(results, value.NewMap("name", row[0], "epoch", row[1], "version", row[2], "release", row[3], "arch", row[4],
			"repo", row[5], "envra", full, "nevra", full, "yumstate", state))
	}
	return results, err
}
