package packages

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"goplay/internal/host/hostcmd"
	"goplay/internal/lazy"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var (
	noSuchGroup      = lazy.Regexp(`No groups marked for removal|is not installed`)
	unknownGroup     = lazy.Regexp(`Module or Group '(.*)' is not available`)
	nothingToUpgrade = lazy.Regexp(`No packages marked for upgrade`)
	unsolvable       = lazy.Regexp(`(?m)^ ?Problem( \d+)?: `)
	// yumSkipped is how yum 3 passes over a file or a group, before it goes on to exit with zero.
	yumSkipped = lazy.Regexp(`(?m)^.*(Cannot open.*Skipping|Cannot add package|[gG]roup .* does not exist).*$`)
)

// operands returns a job's operands, with the path on the host for each package that was downloaded.
func (m *dnf) operands(ctx context.Context, job dnfJob) (operands []string, staged *staging, err error) {
	operands, staged = slices.Clone(job.operands), &staging{}
	for i, operand := range operands {
		if download := m.downloads[operand]; download != nil && err == nil {
			operands[i], err = staged.add(ctx, m.task, fmt.Sprintf("package%d.rpm", i), download.Reader())
		}
	}
	return operands, staged, err
}

func (m *dnf) planJob(ctx context.Context, job dnfJob) (modules.Plan, error) {
	operands, staged, err := m.operands(ctx, job)
	if err != nil {
		return modules.Plan{}, err
	}
	answering := func(flag string) arguments { return slices.Concat(m.jobCommand(job), []string{flag}, operands) }
	plan, err := m.planRun(ctx, job.steps, answering("--assumeyes"), staged, m.jobReader(job, false))
	if err == nil {
		m.toolRun(answering("--assumeno"), nil).decide(plan.Steps, func(ctx context.Context, out hostcmd.Output, err error, result *modules.Result) error {
			out, err = m.readAnswer(ctx, out, err, result)
			return m.jobReader(job, true)(ctx, out, err, result)
		})
	}
	return plan, err
}

// jobReader reports what a job did, or would do.
func (m *dnf) jobReader(job dnfJob, dryRun bool) outputReader {
	return func(ctx context.Context, out hostcmd.Output, err error, result *modules.Result) error {
		if err := m.judge(job, out, err, result); err != nil {
			return err
		}
		before := m.state.installed
		changes := parseTransaction(out.Stdout, before)
		lines := changes.lines(m.DownloadOnly)
		m.reported = append(m.reported, lines...)
		result.Set("results", value.List(m.reported))
		if err := m.confirm(ctx, job, out, changes, dryRun, result); err != nil {
			return err
		}
		if len(lines) == 0 && slices.Equal(before, m.state.installed) && !strings.Contains(out.Stdout, " module streams:") {
			return nil
		}
		result.Changed = true
		result.Set("msg", "")
		if dryRun {
			result.Set("msg", "Check mode: No changes made, but would have if not in check mode")
		}
		return nil
	}
}

// judge decides from what the program said whether the job failed. Its exit code can be wrong either way.
func (m *dnf) judge(job dnfJob, out hostcmd.Output, err error, result *modules.Result) error {
	said := out.Stdout + out.Stderr
	failures := m.missing(job, said, err)
	if errors.Is(err, errNoRepositories) || job.verb == "remove" && noSuchGroup().MatchString(out.Stderr) ||
		job.verb == "upgrade" && nothingToUpgrade().MatchString(said) {
		err = nil
	}
	// dnf installs the rest and exits with zero only if it has been configured to.
	if err == nil && (m.SkipBroken || m.flavor != yum3 && job.verb == "install" && out.Code == 0) {
		m.reported = append(m.reported, failures...)
		if !m.SkipBroken && len(failures) > 0 {
			result.Warnings = append(result.Warnings, "the host's dnf is configured to skip missing packages: "+strings.Join(failures, " "))
		}
		return nil
	}
	if group := unknownGroup().FindStringSubmatch(said); group != nil && err != nil {
		result.Set()
		result.Fields.Delete("rc")
		return hostfile.Failf("No group %s available.", group[1])
	}
	if err != nil && m.ConfFile != "" && strings.Contains(out.Stderr, "Config file") {
		result.Set("conf_file", m.ConfFile)
		return hostfile.Failf("cannot read configuration file")
	}
	if err == nil && len(failures) == 0 {
		return nil
	}
	result.Set("rc", 1, "failures", value.List(failures))
	switch {
	case len(failures) > 0:
		return hostfile.Failf("Failed to install some of the specified packages")
	case unsolvable().MatchString(out.Stderr):
		return hostfile.Failf("Depsolve Error occurred: %s", strings.TrimSuffix(strings.TrimPrefix(out.Stderr, "Error: "), "\n"))
	}
	return err
}

// missing has a line for each of a job's operands that the program could not find.
func (m *dnf) missing(job dnfJob, said string, err error) (failures []string) {
	if m.State == absent {
		return nil
	}
	names := missingNames(said)
	if errors.Is(err, errNoRepositories) && job.verb != "upgrade" {
		names = slices.DeleteFunc(slices.Clone(job.operands), m.isMet)
	}
	for _, name := range names {
		switch {
		case job.verb == "upgrade" && (isPattern(name) || isGroup(name)):
		// Only an exclusion hides an installed package.
		case job.verb == "upgrade" || strings.Contains(said, filteredOut+name+"\n"):
			failures = append(failures, name+" "+filteredOut+name)
		default:
			failures = append(failures, "No package "+name+" available.")
		}
	}
	if m.flavor == yum3 && job.verb != "upgrade" {
		failures = append(failures, yumSkipped().FindAllString(said, -1)...)
	}
	return failures
}

func (m *dnf) isMet(spec string) bool {
	_, match := m.state.match(spec)
	return match != unmatched
}

// confirm checks the work of a program that reported success, against rpm's database or, in a dry run, its table.
func (m *dnf) confirm(ctx context.Context, job dnfJob, out hostcmd.Output, changes rpmChanges, dryRun bool, result *modules.Result) (err error) {
	if m.DownloadOnly && m.State != absent {
		return nil
	}
	var undone []string
	remaining := slices.DeleteFunc(slices.Clone(m.state.installed), func(p rpmPackage) bool { return slices.Contains(changes.removed, p) })
	if !dryRun {
		if m.state, err = readRPM(ctx, m.task.Host, m.Root, job.operands); err != nil {
			return err
		}
		remaining, undone = m.state.installed, m.leftOut(job, out, changes)
	}
	for _, spec := range job.operands {
		if p, stays := findRPM(remaining, rpmPackage.isNamedBy, spec); stays && job.verb == "remove" && len(m.Exclude) == 0 && !isPattern(spec) {
			undone = append(undone, p.String()+" is still installed")
		}
	}
	if undone = slices.Compact(undone); len(undone) == 0 {
		return nil
	}
	result.Set("rc", 1, "failures", value.List(undone))
	return hostfile.Failf("%s reported success, but %s. It said: %s", m.tool, strings.Join(undone, ", "), strings.TrimSpace(out.Stdout+out.Stderr))
}

// leftOut lists what a finished job should have done to m.state, and did not.
func (m *dnf) leftOut(job dnfJob, out hostcmd.Output, changes rpmChanges) (undone []string) {
	for _, p := range changes.installed {
		if !slices.Contains(m.state.installed, p) {
			undone = append(undone, p.String()+" is not installed")
		}
	}
	for _, p := range changes.removed {
		if slices.Contains(m.state.installed, p) && !slices.Contains(changes.installed, p) {
			undone = append(undone, p.String()+" is still installed")
		}
	}
	// yum 3 leaves out, with no error, what it would have to downgrade.
	if m.flavor == yum3 && len(undone) == 0 && job.verb != "upgrade" && m.State != absent && !m.SkipBroken && !strings.Contains(out.Stdout, "is obsoleted by") {
		for _, spec := range job.operands {
			_, match := m.state.match(spec)
			if (match == unmatched || match == byBeingNewer) && !isGroup(spec) && !isRPMFile(spec) && !isPattern(spec) {
				undone = append(undone, spec+" is not installed")
			}
		}
	}
	return undone
}
