package packages

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"goplay/internal/host/hostcmd"
	"goplay/internal/lazy"
	"goplay/internal/output/event"
	"goplay/internal/python/shellwords"
	"goplay/internal/value"
	"goplay/internal/wait"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

const dpkgDatabase = "/var/lib/dpkg"

// The locale is C with UTF-8 because packages' scripts inherit it, and some keep its encoding for good.
var aptEnvironment = map[string]string{
	"DEBIAN_FRONTEND": "noninteractive", "DEBIAN_PRIORITY": "critical", "LC_ALL": "C.UTF-8", "LANG": "C.UTF-8",
}

var (
	aptSummary = lazy.Regexp(`(?m)^\d+ (packages )?upgraded, .*$`)
	aptActed   = lazy.Regexp(`(?m)^[1-9]\d* (packages )?upgraded, |\b[1-9]\d* (newly installed|reinstalled|downgraded|to remove|not fully installed)\b|^Del `)
)

// updateRetries are the options of the modules that run apt-get update.
type updateRetries struct {
	Attempts     int `arg:"update_cache_retries" default:"5" doc:"How often to try apt-get update."`
	LongestDelay int `arg:"update_cache_retry_max_delay" default:"12" doc:"The most seconds between two tries; the wait doubles up to this."`
}

// update plans one attempt at apt-get update, and another after it if that fails. The last attempt calls ended.
func (r updateRetries) update(step modules.Step, lockTimeout, attempt int, ended func(context.Context, error, *modules.Result) error) (plan modules.Plan) {
	again := false
	tool := toolRun{argv: []string{"apt-get", "-q", "update"}, env: aptEnvironment, lockTimeout: lockTimeout}
	plan.Steps = tool.attach([]modules.Step{step}, func(ctx context.Context, out hostcmd.Output, err error, result *modules.Result) error {
		switch {
		// apt-get exits with zero when a server cannot be reached.
		case err != nil, out.Code == 0 && !strings.Contains(out.Stderr, "Some index files failed to download"):
		case attempt >= r.Attempts || strings.Contains(out.Stderr, "Could not open lock file"):
			err = hostfile.Failf("Failed to update apt cache after %d retries: %s", attempt, strings.TrimSpace(out.Stderr))
		default:
			err = wait.For(ctx, time.Duration(min(1<<min(attempt-1, 30), r.LongestDelay))*time.Second)
			if again = err == nil; again {
				return nil
			}
		}
		return ended(ctx, err, result)
	})
	plan.Next = func(context.Context) (modules.Plan, error) {
		if !again {
			return modules.Plan{}, nil
		}
		step.Reason = fmt.Sprintf("attempt %d to update the package lists failed", attempt)
		return r.update(step, lockTimeout, attempt+1, ended), nil
	}
	return plan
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

// add adds one run of apt-get or aptitude to plan. It covers the steps, and must leave specs in the wanted state.
func (m *apt) add(ctx context.Context, plan *modules.Plan, steps []modules.Step, argv arguments, specs []debSpec) error {
	return m.addRun(ctx, plan, steps, argv, specs, m.readRun)
}

func (m *apt) addRun(ctx context.Context, plan *modules.Plan, steps []modules.Step, argv arguments, specs []debSpec, read outputReader) error {
	if m.preview != nil {
		return m.previewRun(ctx, plan, steps, argv)
	}
	steps = m.changing(argv, nil).attach(steps, m.confirmed(read, specs))
	plan.Steps = append(plan.Steps, m.simulation(argv).decide(steps, read)...)
	return nil
}

// readRun reports what apt-get or aptitude did, or would do.
func (m *apt) readRun(_ context.Context, out hostcmd.Output, err error, result *modules.Result) error {
	err = reportApt(out, err, result)
	if m.Upgrade != "no" && out.Code != 0 {
		result.Fields.Delete("stderr")
	}
	if err != nil {
		return err
	}
	acted := aptActed().MatchString(out.Stdout)
	if m.Upgrade != "no" {
		result.Set("msg", out.Stdout)
	}
	if acted || m.Upgrade == "no" {
		m.reportDiff(result, aptDiff(out.Stdout), acted)
	}
	result.Changed = result.Changed || acted
	return nil
}

// reportDiff sets the diff field, which is empty unless the task wants diffs.
func (m *apt) reportDiff(result *modules.Result, text string, show bool) {
	result.Set("diff", value.NewMap())
	if m.task.Diff {
		result.Set("diff", value.NewMap("prepared", text))
		if show {
			result.Diffs = append(result.Diffs, event.Diff{Prepared: text})
		}
	}
}

func (m *apt) tool(argv arguments) toolRun {
	return toolRun{argv: argv, env: aptEnvironment, lockTimeout: m.LockTimeout}
}

// changing is tool for a command that changes packages.
func (m *apt) changing(argv arguments, staged *staging) toolRun {
	tool := m.tool(argv)
	tool.changes, tool.policy, tool.staged = true, m.PolicyRcD, staged
	return tool
}

func (m *apt) simulation(argv arguments) toolRun {
	return m.tool(m.withLists(slices.Concat(argv[:1], []string{"--simulate"}, argv[1:])...))
}

// reportApt adds a tool's output to the result, and turns an exit code other than 0 into an error.
func reportApt(out hostcmd.Output, err error, result *modules.Result) error {
	result.Set("stdout", out.Stdout, "stderr", out.Stderr)
	if out.Code != 0 {
		result.Set("rc", out.Code)
		err = cmp.Or(err, hostfile.Failf("'%s' failed: %s", shellwords.Join(out.Argv), out.Stderr))
	}
	return err
}

// confirmed makes a run fail if the packages are not as wanted afterwards. Options in apt's and dpkg's
// configuration, such as Download-Only and refuse-downgrade, make them leave work undone and exit with zero.
func (m *apt) confirmed(read outputReader, specs []debSpec) outputReader {
	return func(ctx context.Context, out hostcmd.Output, err error, result *modules.Result) error {
		if err := read(ctx, out, err, result); err != nil || len(specs) == 0 {
			return err
		}
		state, err := readDpkg(ctx, m.task.Host, specNames(specs)...)
		if err != nil {
			return err
		}
		for _, spec := range specs {
			p := state.packages[state.key(spec.name)]
			done := p.isConfigured() && compareDebian(p.version, spec.version) == 0
			if m.State == absent {
				done = !p.hasFiles(m.Purge)
			}
			if !done {
				result.Changed = false
				return hostfile.Failf("apt reported success, but dpkg has %s as %s", spec.name, strings.TrimSpace(cmp.Or(p.status, "not-installed")+" "+p.version))
			}
		}
		return nil
	}
}

// aptDiff cuts apt's output down to its list of what changes.
func aptDiff(output string) string {
	for _, preamble := range []string{"Reading state information...\n", "Resolving dependencies...\n"} {
		if _, after, ok := strings.Cut(output, preamble); ok {
			output = after
		}
	}
	if summary := aptSummary().FindStringIndex(output); summary != nil {
		output = output[:summary[1]]
	}
	return strings.TrimSuffix(output, "\n")
}
