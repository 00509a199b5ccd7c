package packages

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/transport"
	"goplay/internal/webclient"
	"goplay/modules"
	"goplay/modules/internal/hostcmd"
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
		s := standing{spec: name + "=" + version}
		if p := state.packages[state.key(name+":"+file.fields["Architecture"])]; p.isInstalled() {
			s.installed, s.satisfied = p.version, compareDebian(p.version, version) == 0
			if compareDebian(p.version, version) > 0 && !m.AllowDowngrade && !m.Force {
				return modules.Plan{}, hostfile.Failf("A later version is already installed")
			}
		}
		if all = append(all, s); s.differs(present, m.OnlyUpgrade) != "" {
			wanted = append(wanted, file)
		}
	}
	if len(wanted) == 0 {
		plan := converged(present)
		plan.Result.Set("stdout", "", "stderr", "")
		return plan, nil
	}
	var plan modules.Plan
	_, reason := pending(all, present, m.OnlyUpgrade)
	err = m.installFiles(wanted).addTo(ctx, m.task, &plan, reason)
	return plan, err
}

func (m *apt) readFiles(ctx context.Context) ([]debFile, error) {
	var files []debFile
	if isURL(m.Deb) {
		download, err := hosthttp.Get(ctx, m.task.Host, m.Deb, true)
		if err != nil {
			return nil, err
		}
		m.task.Defer(download.Close)
		files = []debFile{{path: "-", download: download}}
	} else {
		for path := range strings.SplitSeq(m.Deb, ",") {
			files = append(files, debFile{path: hostfile.Operand(path)})
		}
	}
	for i, file := range files {
		command := transport.Command{Argv: []string{"dpkg-deb", "--field", file.path, "Package", "Version", "Architecture", "Pre-Depends", "Depends", "Recommends"}}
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

// installFiles has apt install what the files depend on, and dpkg install the files.
func (m *apt) installFiles(files []debFile) transaction {
	return func(ctx context.Context, dryRun bool, result *modules.Result) error {
		if needs := m.dependencies(files); len(needs) > 0 {
			argv := slices.Insert(m.installCommand("satisfy", needs), 1, "-oAPT::Get::Satisfy-Automatic=true")
			if err := m.transaction(argv)(ctx, dryRun, result); err != nil && !m.Force {
				return err
			}
		}
		if dryRun {
			result.Changed = true
			return nil
		}
		argv := append(arguments{"dpkg"}, m.dpkgOptions("")...)
		argv.addIf(m.Force, "--force-all")
		argv.add("--install")
		for _, file := range files {
			if file.download != nil {
				var err error
				if file.path, err = stage(ctx, m.task, "package.deb", file.download.Reader()); err != nil {
					return fmt.Errorf("cannot copy the package to the host: %w", err)
				}
			}
			argv.add(file.path)
		}
		return m.transaction(argv)(ctx, false, result)
	}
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
