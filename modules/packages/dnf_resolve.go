package packages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"goplay/internal/host/hostcmd"
	"goplay/internal/host/transport"
	"goplay/internal/host/webclient"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
	"goplay/modules/internal/hosthttp"
)

// dnfJob is one dnf command.
type dnfJob struct {
	verb     string
	operands []string
	// steps has one step for each operand, or one for the whole command if it has none.
	steps []modules.Step
}

// dnfRequest is one of a task's names, and the installed package that answers to it.
type dnfRequest struct {
	spec      string
	installed rpmPackage
	match     rpmMatch
	// shadowed says that an installed package provides the name, which belongs to another.
	shadowed bool
	// file is the package in the file that spec names, if it names one.
	file *rpmPackage
}

func isRPMFile(spec string) bool { return isURL(spec) || strings.HasSuffix(spec, ".rpm") }

func isGroup(spec string) bool { return strings.HasPrefix(spec, "@") }

// jobs says which commands are due. What it has to say of the other names goes to m.reported.
func (m *dnf) jobs(ctx context.Context, result *modules.Result) ([]dnfJob, error) {
	if m.State == latest && slices.Equal(m.Names, []string{"*"}) {
		return []dnfJob{{verb: "upgrade", steps: decidedBy("dnf", "what there is to upgrade")}}, nil
	}
	if m.State == absent && m.flavor == dnf4 && slices.ContainsFunc(m.Names, isRPMFile) {
		result.Set("results", []any{})
		return nil, hostfile.Failf("Cannot remove paths -- please specify package name.")
	}
	requests, err := m.requests(ctx, result)
	if err != nil {
		result.Set("rc", 1, "results", []any{})
		return nil, err
	}
	var jobs []dnfJob
	// Installing comes before upgrading, so that a name which does not exist fails the task before anything has changed.
	for _, verb := range []string{"remove", "install", "downgrade", "upgrade"} {
		job := dnfJob{verb: verb}
		for _, r := range requests {
			if slices.Contains(m.verbs(r), verb) {
				job.operands, job.steps = append(job.operands, m.operand(r)), append(job.steps, r.step(verb, m.State))
			}
		}
		if len(job.steps) > 0 {
			jobs = append(jobs, job)
		}
	}
	if m.Autoremove {
		jobs = append(jobs, dnfJob{verb: "autoremove", steps: decidedBy("dnf", "which packages are no longer needed")})
	}
	m.remark(requests)
	return jobs, nil
}

// verbs lists the commands that a request must be given to.
func (m *dnf) verbs(r dnfRequest) (verbs arguments) {
	if m.State == absent {
		verbs.addIf(r.match == exactly || r.match == byProviding || isGroup(r.spec), "remove")
		return verbs
	}
	if r.match == byBeingNewer {
		if m.AllowDowngrade && (!m.UpdateOnly || m.flavor == yum3) {
			verbs.addIf(m.flavor == yum3, "downgrade")
			verbs.addIf(m.flavor != yum3, "install")
		}
		return verbs
	}
	if r.file != nil {
		verbs.addIf(r.match == unmatched && (!m.UpdateOnly || r.installed.name != ""), "install")
		return verbs
	}
	// Only dnf knows whether a repository has more packages that match a pattern.
	verbs.addIf(!m.UpdateOnly && (r.match == unmatched || isPattern(r.spec)), "install")
	verbs.addIf((m.State == latest || m.UpdateOnly) && r.match != unmatched || m.State == latest && isGroup(r.spec), "upgrade")
	return verbs
}

func (m *dnf) operand(r dnfRequest) string {
	if parts := rpmRelation().FindStringSubmatch(r.spec); parts != nil && r.file == nil {
		return strings.Join(parts[1:], " ")
	}
	if r.file != nil && m.State == absent {
		return r.installed.String()
	}
	if strings.HasPrefix(r.spec, "/") && r.file == nil && r.match == exactly && !isPattern(r.spec) {
		return r.installed.name
	}
	return r.spec
}

func (r dnfRequest) step(verb, state string) modules.Step {
	s := standing{name: r.spec}
	if r.installed.name != "" {
		s.name, s.installed = r.installed.name, r.installed.evr()
	}
	switch {
	case r.file != nil:
		s.name, s.wanted = r.file.name, r.file.evr()
	case verb == "upgrade":
		s.wanted = latest
	case r.match == byBeingNewer:
		s.wanted = strings.TrimPrefix(r.spec, s.name+"-")
	}
	step := s.step(state)
	if r.file == nil && (isGroup(r.spec) || isPattern(r.spec)) {
		// Only dnf knows which packages the name stands for.
		step.Subject.Name, step.Observed = r.spec, nil
	}
	if verb == "upgrade" || step.Observed == nil {
		step.Reason = r.spec + ": dnf decides what there is to " + verb
	}
	return step
}

// remark adds what Ansible's results say besides the packages that change.
func (m *dnf) remark(requests []dnfRequest) {
	for _, r := range requests {
		switch {
		case m.State != absent && r.file != nil && m.flavor == dnf4:
			m.reported = append(m.reported, "Installed "+webclient.Redact(r.spec))
		case r.match != unmatched || isGroup(r.spec):
		case m.State == absent && m.flavor == dnf4 && r.shadowed:
			m.reported = append(m.reported, filteredOut+r.spec)
		case m.State == absent && m.flavor == dnf4:
			m.reported = append(m.reported, "No match for argument: "+r.spec)
		case m.State != absent && m.UpdateOnly:
			m.reported = append(m.reported, fmt.Sprintf("Packages providing %s not installed due to update_only specified", r.spec))
		}
	}
}

// requests compares the task's names with the host. It asks the repositories only about those that rpm's answer does
// not settle: curl means the package curl if there is one, though curl-minimal provides that name.
func (m *dnf) requests(ctx context.Context, result *modules.Result) ([]dnfRequest, error) {
	requests := make([]dnfRequest, len(m.Names))
	var open []string
	for i, spec := range m.Names {
		r := &requests[i]
		if r.spec = spec; isRPMFile(spec) {
			if err := m.compareFile(ctx, r); err != nil {
				return nil, err
			}
			continue
		}
		if r.installed, r.match = m.state.match(spec); r.match == byBeingNewer && m.State == absent {
			r.match = unmatched
		}
		if r.match == byProviding || r.match == byBeingNewer {
			open = append(open, spec)
		}
	}
	if len(open) == 0 {
		return requests, nil
	}
	offered, err := m.offered(ctx, open, result)
	for i, r := range requests {
		_, exists := findRPM(offered, rpmPackage.isNamedBy, r.spec)
		if r.file == nil && (r.match == byProviding && exists || r.match == byBeingNewer && !exists) {
			requests[i] = dnfRequest{spec: r.spec, shadowed: r.match == byProviding}
		}
	}
	return requests, err
}

// offered lists the repositories' packages that the specs name.
func (m *dnf) offered(ctx context.Context, specs []string, result *modules.Result) ([]rpmPackage, error) {
	if m.flavor == yum3 {
		out, err := m.ask(ctx, slices.Concat(m.command("list"), []string{"--quiet", "--showduplicates", "available"}, specs), result)
		if errors.Is(err, errNoRepositories) || strings.Contains(out.Stderr, "No matching Packages") {
			err = nil
		}
		return parseYumList(out.Stdout), err
	}
	argv := append(m.command("repoquery"), "--quiet", "--available", "--qf", "%{name}\t%{epoch}\t%{version}\t%{release}\t%{arch}\n")
	argv.addIf(m.UpdateCache, "--refresh")
	out, err := m.ask(ctx, append(argv, specs...), result)
	return slices.DeleteFunc(parseRPMs(out.Stdout), func(p rpmPackage) bool { return p.arch == "src" }), err
}

func (m *dnf) compareFile(ctx context.Context, r *dnfRequest) error {
	const largestHeader = 32 << 20
	command := transport.Command{ReadOnly: true, Argv: []string{"rpm", "--nodigest", "--nosignature", "--nomanifest", "--qf", rpmFormat, "-qp", r.spec}}
	if isURL(r.spec) {
		download, err := hosthttp.Get(ctx, m.task.Host, r.spec, m.ValidateCerts)
		if err != nil {
			return err
		}
		m.task.Defer(download.Close)
		m.downloads[r.spec] = download
		command.Argv[len(command.Argv)-1], command.Stdin = "-", io.LimitReader(download.Reader(), largestHeader)
	}
	out, err := hostcmd.Do(ctx, m.task.Host, command)
	inFile := parseRPMs(out.Stdout)
	if len(inFile) == 0 {
		return cmp.Or(err, hostfile.Failf("Error occurred attempting remote rpm operation: Could not open: %s", webclient.Redact(r.spec)))
	}
	r.file = &inFile[0]
	for _, p := range m.state.installed {
		if p.name != r.file.name || p.arch != r.file.arch || r.match == exactly {
			continue
		}
		switch {
		case p == *r.file:
			r.installed, r.match = p, exactly
		case meets(p.evr(), ">", r.file.evr()):
			r.installed, r.match = p, byBeingNewer
		case r.match == unmatched:
			r.installed = p
		}
	}
	return nil
}
