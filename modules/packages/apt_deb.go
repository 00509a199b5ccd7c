package packages

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/host/hostcmd"
	"goplay/internal/host/transport"
	"goplay/internal/host/webclient"
	"goplay/internal/lazy"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
	"goplay/modules/internal/hosthttp"
)

// debFile is a package file on the host, or a download that is not there yet.
type debFile struct {
	path     string
	download *hosthttp.Download
	fields   map[string]string
}

func (m *apt) planFiles(ctx context.Context) (modules.Plan, error) {
	files, err := m.readFiles(ctx)
	if err != nil {
		return modules.Plan{}, err
	}
	var names []string
	for _, file := range files {
		names = append(names, file.fields["Package"])
	}
	state, err := readDpkg(ctx, m.task.Host, names...)
	if err != nil {
		return modules.Plan{}, err
	}
	var wanted []debFile
	var all []standing
	for _, file := range files {
		name, version := file.fields["Package"], file.fields["Version"]
		s := standing{name: name, wanted: version}
		if p := state.packages[state.key(name+":"+file.fields["Architecture"])]; p.isInstalled() {
			s.installed, s.satisfied = p.version, compareDebian(p.version, version) == 0
			if compareDebian(p.version, version) > 0 && !m.AllowDowngrade && !m.Force {
				return modules.Plan{}, hostfile.Failf("A later version is already installed")
			}
		}
		if all = append(all, s); s.differs(present, false) {
			wanted = append(wanted, file)
		}
	}
	var plan modules.Plan
	if m.OnlyUpgrade {
		m.OnlyUpgrade, plan.Result.Warnings = false, []string{"only_upgrade has no effect with deb, as in Ansible"}
	}
	if len(wanted) == 0 {
		plan.Reason = converged(present, m.Deb).Reason
		plan.Result.Set("stdout", "", "stderr", "", "diff", "")
		return plan, nil
	}
	var coming []debSpec
	for _, file := range wanted {
		if err := m.checkArchitecture(ctx, state, file); err != nil {
			return plan, err
		}
		coming = append(coming, parseDebSpec(file.fields["Package"]+":"+file.fields["Architecture"]+"="+file.fields["Version"]))
	}
	_, steps := pending(all, present, false)
	needed := new(hostcmd.Output)
	plan.Next = func(ctx context.Context) (modules.Plan, error) {
		if m.preview != nil {
			m.preview.deliverFiles(ctx, wanted)
			return modules.Plan{Steps: steps}, nil
		}
		return m.planDpkg(ctx, wanted, steps, coming, *needed)
	}
	err = m.addDependencies(ctx, &plan, wanted, needed)
	return plan, err
}

// checkArchitecture refuses a file that dpkg would refuse only after its dependencies have been installed.
func (m *apt) checkArchitecture(ctx context.Context, state *dpkgState, file debFile) error {
	architecture := file.fields["Architecture"]
	if m.Force || architecture == "all" || architecture == state.architecture {
		return nil
	}
	foreign, err := hostcmd.Query(ctx, m.task.Host, "dpkg", "--print-foreign-architectures")
	if err == nil && !slices.Contains(strings.Fields(foreign), architecture) {
		return hostfile.Failf("Wrong architecture '%s' -- Run dpkg --add-architecture to add it and update afterwards", architecture)
	}
	return err
}

func (m *apt) readFiles(ctx context.Context) ([]debFile, error) {
	var files []debFile
	if isURL(m.Deb) {
		saved, download, err := hosthttp.Fetch(ctx, m.task, m.Deb, true)
		if err != nil {
			return nil, err
		}
		files = []debFile{{path: cmp.Or(saved, "-"), download: download}}
	} else {
		for path := range strings.SplitSeq(m.Deb, ",") {
			files = append(files, debFile{path: hostfile.Operand(path)})
		}
	}
	for i, file := range files {
		command := transport.Command{ReadOnly: true, Argv: []string{"dpkg-deb", "--field", file.path, "Package", "Version", "Architecture", "Pre-Depends", "Depends", "Recommends"}}
		if file.download != nil {
			command.Stdin = debHead(file.download.Reader())
		}
		out, err := hostcmd.Do(ctx, m.task.Host, command)
		if err != nil {
			return nil, err
		}
		if out.Code != 0 {
			return nil, hostfile.Failf("Unable to install package %s: %s", webclient.Redact(m.Deb), strings.TrimSpace(out.Stderr))
		}
		files[i].fields = controlFields(out.Stdout)
	}
	return files, nil
}

// debHead returns a package file up to the end of its second member, the control archive, which describes it.
func debHead(file *io.SectionReader) io.Reader {
	const magicSize, headerSize, sizeAt, sizeWidth = 8, 60, 48, 10
	end := int64(magicSize)
	for range 2 {
		field := make([]byte, sizeWidth)
		_, readErr := file.ReadAt(field, end+sizeAt)
		size, err := strconv.ParseInt(strings.TrimSpace(string(field)), 10, 64)
		if cmp.Or(readErr, err) != nil || size < 0 {
			return file
		}
		end += headerSize + size + size%2
	}
	return io.NewSectionReader(file, 0, end)
}

var dpkgConflict = lazy.Regexp(`(?m)^ (\S+ conflicts with .*)$`)

// addDependencies has apt install what the files depend on. If it installs anything, needed gets its output.
func (m *apt) addDependencies(ctx context.Context, plan *modules.Plan, files []debFile, needed *hostcmd.Output) error {
	needs := m.dependencies(files)
	if len(needs) == 0 {
		return nil
	}
	argv := slices.Insert(m.installCommand("satisfy", needs), 1, "-oAPT::Get::Satisfy-Automatic=true")
	return m.addRun(ctx, plan, decidedBy("apt", "which dependencies are missing"), argv, nil, func(_ context.Context, out hostcmd.Output, err error, result *modules.Result) error {
		var report modules.Result
		if err = reportApt(out, err, &report); err != nil && (!m.Force || out.Code == 0) {
			result.Fields = report.Fields
			return err
		}
		if aptActed().MatchString(out.Stdout) {
			*needed = out
		}
		return nil
	})
}

// planDpkg has dpkg install the files, once apt has printed needed in installing their dependencies.
func (m *apt) planDpkg(ctx context.Context, files []debFile, steps []modules.Step, coming []debSpec, needed hostcmd.Output) (plan modules.Plan, err error) {
	read := func(_ context.Context, out hostcmd.Output, err error, result *modules.Result) error {
		err = reportApt(out, err, &modules.Result{})
		if conflict := dpkgConflict().FindStringSubmatch(out.Stderr); conflict != nil && err != nil {
			return hostfile.Failf("Conflicts with an installed package: %s", conflict[1])
		}
		result.Set("stdout", needed.Stdout+out.Stdout, "stderr", needed.Stderr+out.Stderr)
		if err != nil {
			return err
		}
		result.Changed = true
		if needed.Stdout != "" {
			m.reportDiff(result, aptDiff(needed.Stdout)+"\n\n"+out.Stdout, true)
		} else {
			m.reportDiff(result, aptDiff(out.Stdout), true)
			result.Set("diff", value.NewMap("prepared", aptDiff(out.Stdout)))
		}
		return nil
	}
	argv := append(arguments{"dpkg"}, m.dpkgOptions("")...)
	argv.addIf(m.Force, "--force-all")
	argv.add("--install")
	staged := &staging{}
	for _, file := range files {
		if file.download != nil {
			if file.path, err = staged.add(ctx, m.task, "package.deb", file.download.Reader()); err != nil {
				plan.Result.Set("stdout", needed.Stdout, "stderr", needed.Stderr)
				return plan, fmt.Errorf("cannot copy the package to the host: %w", err)
			}
		}
		argv.add(file.path)
	}
	// dpkg selects a package before it finds a conflict, so a trial looks for one first.
	plan.Steps = m.simulation(argv).attach([]modules.Step{maintenance("dpkg's trial", "")}, func(ctx context.Context, out hostcmd.Output, err error, result *modules.Result) error {
		if out.Code != 0 && dpkgConflict().MatchString(out.Stderr) {
			return read(ctx, out, err, result)
		}
		return nil
	})
	steps = m.changing(argv, staged).attach(steps, m.confirmed(read, coming))
	// The dry run must do without the dependencies that apt would have installed.
	if needed.Stdout != "" {
		argv = slices.Concat(argv[:1], arguments{"--force-depends", "--force-conflicts", "--force-breaks"}, argv[1:])
	}
	plan.Steps = append(plan.Steps, m.simulation(argv).decide(steps, read)...)
	return plan, nil
}

// dependencies lists what the files need, but for what they need of one another.
func (m *apt) dependencies(files []debFile) (needs []string) {
	kinds := arguments{"Pre-Depends", "Depends"}
	kinds.addIf(m.InstallRecommends != nil && *m.InstallRecommends, "Recommends")
	for _, file := range files {
		for _, kind := range kinds {
			for need := range strings.SplitSeq(file.fields[kind], ",") {
				words := strings.Fields(need)
				if len(words) > 0 && !slices.ContainsFunc(files, func(f debFile) bool { return f.fields["Package"] == words[0] }) {
					needs = append(needs, strings.Join(words, " "))
				}
			}
		}
	}
	return needs
}
