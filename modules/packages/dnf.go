package packages

import (
	"cmp"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"goplay/internal/transport"
	"goplay/modules"
	"goplay/modules/internal/hostcmd"
	"goplay/modules/internal/hostfile"
	"goplay/modules/internal/hosthttp"
)

var dnfDefinition = modules.Definition{
	Name:    "ansible.builtin.dnf",
	Aliases: []string{"ansible.builtin.yum"},
	Summary: "Installs, upgrades and removes RPM packages with dnf, dnf5 or yum, whichever the host has.",
	New:     func() modules.Module { return &dnf{} },
}

var dnf5Definition = modules.Definition{
	Name:    "ansible.builtin.dnf5",
	Summary: "The same as dnf with use_backend set to dnf5.",
	New:     func() modules.Module { return &dnf{tool: "dnf5"} },
}

type dnf struct {
	Names           []string `arg:"name" alias:"pkg" excludes:"list" doc:"Packages: foo, foo-1.0, foo >= 1.0, a pattern, a provided name or file, @group, or an .rpm path or URL."`
	State           string   `arg:"state" choices:"absent,installed,latest,present,removed" doc:"What the packages should be: present, or absent if autoremove is set."`
	List            string   `arg:"list" doc:"Only list in results: installed, updates, available, repos, or the packages of a name."`
	AllowDowngrade  bool     `arg:"allow_downgrade" doc:"Let an older version replace a newer one."`
	AllowErasing    bool     `arg:"allowerasing" doc:"Remove packages that stand in the way."`
	Autoremove      bool     `arg:"autoremove" doc:"Remove dependencies that nothing needs any more."`
	Best            *bool    `arg:"best" excludes:"nobest" doc:"Fail unless the newest version can be installed."`
	NoBest          *bool    `arg:"nobest" doc:"The opposite of best."`
	Bugfix          bool     `arg:"bugfix" doc:"With latest, take only bug fixes."`
	Security        bool     `arg:"security" doc:"With latest, take only security fixes."`
	CacheOnly       bool     `arg:"cacheonly" doc:"Download no metadata."`
	ConfFile        string   `arg:"conf_file" doc:"Another configuration file."`
	DisableExcludes string   `arg:"disable_excludes" doc:"Ignore the configured excludes of all, main or one repository."`
	DisableGPGCheck bool     `arg:"disable_gpg_check" doc:"Install packages without checking their signatures."`
	DisablePlugins  []string `arg:"disable_plugin" doc:"Plugins to turn off for this task."`
	EnablePlugins   []string `arg:"enable_plugin" doc:"Plugins to turn on for this task."`
	DisableRepos    []string `arg:"disablerepo" doc:"Repositories to turn off for this task."`
	EnableRepos     []string `arg:"enablerepo" doc:"Repositories to turn on for this task."`
	Exclude         []string `arg:"exclude" doc:"Packages to leave out."`
	DownloadOnly    bool     `arg:"download_only" doc:"Download, and do not install."`
	DownloadDir     string   `arg:"download_dir" doc:"Where download_only puts the files."`
	WeakDeps        bool     `arg:"install_weak_deps" default:"true" doc:"Install recommended packages too."`
	Root            string   `arg:"installroot" default:"/" doc:"The root folder to work in."`
	Release         string   `arg:"releasever" doc:"The release to take packages from."`
	LockTimeout     int      `arg:"lock_timeout" default:"30" doc:"Seconds to wait while another dnf holds the lock."`
	SkipBroken      bool     `arg:"skip_broken" doc:"Leave out packages that are unavailable or have broken dependencies."`
	SSLVerify       bool     `arg:"sslverify" default:"true" doc:"Verify the repositories' certificates."`
	ValidateCerts   bool     `arg:"validate_certs" default:"true" doc:"Verify the certificate of a package's URL."`
	UpdateCache     bool     `arg:"update_cache" alias:"expire-cache" doc:"Fetch new metadata first."`
	UpdateOnly      bool     `arg:"update_only" doc:"With latest, leave out the packages that are not installed."`
	Backend         string   `arg:"use_backend" default:"auto" choices:"auto,dnf,dnf4,dnf5,yum,yum4" doc:"dnf5 insists on that program."`
	InstallBindings bool     `arg:"auto_install_module_deps" doc:"Has no effect: goplay needs no Python bindings."`

	task      *modules.Task
	tool      string
	isDNF5    bool
	installed []rpmPackage
	// reported collects the changes of all the task's transactions.
	reported []string
	// downloads holds the packages that were named by URL.
	downloads map[string]*hosthttp.Download
}

func splitCommas(list []string) (items []string) {
	for item := range strings.SplitSeq(strings.Join(list, ","), ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func (m *dnf) Validate() error {
	if m.State == "removed" || m.State == "" && m.Autoremove {
		m.State = absent
	} else if m.State == "installed" || m.State == "" {
		m.State = present
	}
	if m.Autoremove && m.State != absent {
		return hostfile.Failf("Autoremove should be used alone or with state=absent")
	}
	if m.Names == nil && m.List == "" && !m.UpdateCache && !m.Autoremove {
		return errors.New("one of the following is required: name, list, update_cache")
	}
	if m.Backend == "dnf5" {
		m.tool = "dnf5"
	}
	m.Names = splitCommas(m.Names)
	return cmp.Or(refuseOptions(m.Names...), refuseOptions(m.List))
}

// namePattern matches a spec that has a wildcard before any version.
var namePattern = regexp.MustCompile(`^([^-:]|-[^\d])*-?[*?[]`)

func isRPMFile(spec string) bool { return isURL(spec) || strings.HasSuffix(spec, ".rpm") }

func (m *dnf) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	m.task, m.downloads = task, map[string]*hosthttp.Download{}
	if err := task.Lock(ctx, "/var/lib/rpm"); err != nil {
		return modules.Plan{}, err
	}
	found, err := survey(ctx, task.Host, "rpm", append([]string{m.Root}, slices.DeleteFunc(slices.Clone(m.Names), isRPMFile)...)...)
	if err != nil {
		return modules.Plan{}, err
	}
	for row := range rows(found["tools"], 2) {
		if m.tool = cmp.Or(m.tool, row[0]); m.tool == row[0] {
			m.isDNF5 = strings.HasSuffix(row[1], "dnf5")
		}
	}
	m.tool, m.installed = cmp.Or(m.tool, "dnf"), parseRPMs(found["packages"])
	if m.List != "" {
		return m.planList(ctx)
	}
	jobs, err := m.jobs(ctx, found)
	if err != nil {
		return modules.Plan{}, err
	}
	var plan modules.Plan
	if len(jobs) == 0 {
		plan = converged(m.State)
	}
	plan.Result.Set("msg", nothingToDo, "rc", 0, "results", []any{})
	if m.UpdateCache {
		m.planRefresh(&plan)
	}
	for _, job := range jobs {
		if err := m.transaction(job).addTo(ctx, task, &plan, job.reason); err != nil {
			return plan, err
		}
	}
	return plan, nil
}

func (m *dnf) planRefresh(plan *modules.Plan) {
	commands := []arguments{append(m.command("clean"), "expire-cache")}
	if len(m.Names) == 0 {
		commands = append(commands, m.command("makecache"))
		plan.Result.Set("msg", "Cache updated")
	}
	for _, argv := range commands {
		plan.Steps = append(plan.Steps, modules.Step{Reason: "update_cache is set", Effect: modules.Silent, Apply: func(ctx context.Context, _ *modules.Result) error {
			_, err := m.run(ctx, argv)
			return err
		}})
	}
}

// dnfJob is one dnf command.
type dnfJob struct {
	verb, reason string
	operands     []string
}

func (m *dnf) jobs(ctx context.Context, found map[string]string) (jobs []dnfJob, err error) {
	if m.State == latest && slices.Equal(m.Names, []string{"*"}) {
		return []dnfJob{{verb: "upgrade", reason: "dnf decides what there is to upgrade"}}, nil
	}
	var all []standing
	var upgrades []string
	for _, spec := range m.Names {
		s := rpmStanding(spec, m.installed, parseRPMs(found["provides "+spec]), !m.AllowDowngrade && m.State != absent)
		isGroup := strings.HasPrefix(spec, "@")
		if isRPMFile(spec) {
			if s, err = m.fileStanding(ctx, spec); err != nil {
				return nil, err
			}
		} else if m.State == latest && (s.satisfied || isGroup) {
			upgrades = append(upgrades, s.operand)
		}
		if m.State == absent && isGroup {
			s.installed, s.satisfied = "perhaps some of it", true
		} else if m.State != absent && namePattern.MatchString(spec) {
			// Only dnf knows whether a repository has more packages that match.
			s.installed = ""
		}
		all = append(all, s)
	}
	verb := "install"
	if m.State == absent {
		verb = "remove"
	}
	if operands, reason := pending(all, m.State, m.UpdateOnly && m.State == latest); len(operands) > 0 {
		jobs = append(jobs, dnfJob{verb, reason, operands})
	}
	if len(upgrades) > 0 {
		jobs = append(jobs, dnfJob{"upgrade", "dnf decides what there is to upgrade", upgrades})
	}
	if m.Autoremove {
		jobs = append(jobs, dnfJob{verb: "autoremove", reason: "dnf decides which packages are no longer needed"})
	}
	return jobs, nil
}

func (m *dnf) fileStanding(ctx context.Context, spec string) (standing, error) {
	const largestHeader = 32 << 20
	command := transport.Command{Argv: []string{"rpm", "--nodigest", "--nosignature", "--nomanifest", "--qf", rpmFormat, "-qp", spec}}
	if isURL(spec) {
		download, err := hosthttp.Get(ctx, m.task.Host, spec, m.ValidateCerts)
		if err != nil {
			return standing{}, err
		}
		m.task.Defer(download.Close)
		m.downloads[spec] = download
		command.Argv[len(command.Argv)-1], command.Stdin = "-", io.LimitReader(download.Reader(), largestHeader)
	}
	out, err := hostcmd.Do(ctx, m.task.Host, command)
	offered := parseRPMs(out.Stdout)
	if len(offered) == 0 {
		return standing{}, cmp.Or(err, out.Err(), errors.New("not an RPM package"))
	}
	p := offered[0]
	s := rpmStanding(p.name+"-"+p.epoch+":"+p.version+"-"+p.release+"."+p.arch, m.installed, nil, !m.AllowDowngrade && m.State != absent)
	if i := slices.IndexFunc(m.installed, func(other rpmPackage) bool { return other.name == p.name }); i >= 0 {
		s.installed = m.installed[i].String()
	}
	if m.State != absent {
		s.operand = spec
	}
	return s, nil
}
