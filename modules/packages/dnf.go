package packages

import (
	"cmp"
	"context"
	"errors"
	"path"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
	"goplay/modules/internal/hosthttp"
)

var dnfDefinition = modules.Definition{
	Name:         "ansible.builtin.dnf",
	Manages:      change.Package,
	Aliases:      []string{"ansible.builtin.yum"},
	Summary:      "Installs, upgrades and removes RPM packages with dnf, dnf5 or yum, whichever the host has.",
	Notes:        "It has been run against dnf 4. For yum 3 and dnf5 it has been tested only against stand-ins. With yum 3 there is no list.",
	ObservesHost: true,
	New:          func() modules.Module { return &dnf{} },
}

var dnf5Definition = modules.Definition{
	Name:         "ansible.builtin.dnf5",
	Manages:      change.Package,
	Summary:      "The same as dnf with use_backend set to dnf5.",
	ObservesHost: true,
	New:          func() modules.Module { return &dnf{tool: "dnf5"} },
}

type dnf struct {
	Names            []string `arg:"name" alias:"pkg" excludes:"list" doc:"Packages: foo, foo-1.0, foo >= 1.0, a pattern, a provided name or file, @group, or an .rpm path or URL."`
	State            string   `arg:"state" choices:"absent,installed,latest,present,removed" doc:"What the packages should be: present, or absent if autoremove is set."`
	List             string   `arg:"list" doc:"Only list in results: installed, updates, available, repos, or the packages of a name."`
	AllowDowngrade   bool     `arg:"allow_downgrade" doc:"Let an older version replace a newer one."`
	AllowErasing     bool     `arg:"allowerasing" doc:"Remove packages that stand in the way."`
	Autoremove       bool     `arg:"autoremove" doc:"Remove dependencies that nothing needs any more."`
	Best             *bool    `arg:"best" excludes:"nobest" doc:"Fail unless the newest version can be installed."`
	NoBest           *bool    `arg:"nobest" doc:"The opposite of best."`
	Bugfix           bool     `arg:"bugfix" doc:"Take only bug fixes."`
	Security         bool     `arg:"security" doc:"Take only security fixes."`
	CacheOnly        bool     `arg:"cacheonly" doc:"Download no metadata."`
	ConfFile         string   `arg:"conf_file" doc:"Another configuration file."`
	DisableExcludes  string   `arg:"disable_excludes" doc:"Ignore the configured excludes of all, main or one repository."`
	DisableGPGCheck  bool     `arg:"disable_gpg_check" doc:"Install packages without checking their signatures."`
	DisablePlugins   []string `arg:"disable_plugin" doc:"Plugins to turn off for this task."`
	EnablePlugins    []string `arg:"enable_plugin" doc:"Plugins to turn on for this task."`
	DisableRepos     []string `arg:"disablerepo" doc:"Repositories to turn off for this task."`
	EnableRepos      []string `arg:"enablerepo" doc:"Repositories to turn on for this task."`
	Exclude          []string `arg:"exclude" doc:"Packages to leave out."`
	DownloadOnly     bool     `arg:"download_only" doc:"Download, and do not install."`
	DownloadDir      string   `arg:"download_dir" doc:"Where download_only puts the files."`
	WeakDeps         bool     `arg:"install_weak_deps" default:"true" doc:"Install recommended packages too."`
	Root             string   `arg:"installroot" default:"/" doc:"The root folder to work in."`
	Release          string   `arg:"releasever" doc:"The release to take packages from."`
	LockTimeout      int      `arg:"lock_timeout" default:"30" doc:"Seconds to wait while another dnf holds the lock."`
	SkipBroken       bool     `arg:"skip_broken" doc:"Leave out packages that are unavailable or have broken dependencies."`
	SSLVerify        bool     `arg:"sslverify" default:"true" doc:"Verify the repositories' certificates."`
	ValidateCerts    bool     `arg:"validate_certs" default:"true" doc:"Verify the certificate of a package's URL."`
	UpdateCache      bool     `arg:"update_cache" alias:"expire-cache" doc:"Fetch new metadata first."`
	UpdateOnly       bool     `arg:"update_only" doc:"Upgrade the packages that are installed, and leave out the others."`
	Backend          string   `arg:"use_backend" default:"auto" choices:"auto,dnf,dnf4,dnf5,yum,yum4" doc:"dnf5 insists on that program."`
	Use              string   `arg:"use" choices:"auto,dnf,dnf4,dnf5,yum,yum4" doc:"Another name for use_backend, which it overrides."`
	InstallRepoquery *bool    `arg:"install_repoquery" doc:"Has no effect but a warning; ansible-core 2.20 no longer has it."`
	InstallBindings  bool     `arg:"auto_install_module_deps" doc:"Has no effect: goplay needs no Python bindings."`

	task   *modules.Task
	tool   string
	flavor dnfFlavor
	state  rpmState
	// hadLock says that dnf5 has been seen to get its lock in this task.
	hadLock bool
	// reported is the results field so far: remarks on names, and the changes of the task's transactions.
	reported []string
	// downloads holds the packages that were named by URL.
	downloads map[string]*hosthttp.Download
}

// dnfFlavor is the program behind the name dnf or yum.
type dnfFlavor int

const (
	dnf4 dnfFlavor = iota
	dnf5
	yum3
)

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
	if cmp.Or(m.Use, m.Backend) == "dnf5" {
		m.tool = "dnf5"
	}
	m.Names = splitCommas(m.Names)
	for _, name := range m.Names {
		if strings.Contains(name, " ") && !strings.ContainsAny(name, "@<=>") && !isRPMFile(name) {
			return hostfile.Failf("It appears that a space separated string of packages was passed in as an argument. " +
				"To operate on several packages, pass a comma separated string of packages or a list of packages.")
		}
	}
	return cmp.Or(refuseOptions(m.Names...), refuseOptions(m.List))
}

func (m *dnf) Plan(ctx context.Context, task *modules.Task) (plan modules.Plan, err error) {
	m.task, m.downloads = task, map[string]*hosthttp.Download{}
	if m.Autoremove && m.State != absent {
		plan.Result.Set("results", []any{})
		return plan, hostfile.Failf("Autoremove should be used alone or with state=absent")
	}
	if err := task.Lock(ctx, "/var/lib/rpm"); err != nil {
		return plan, err
	}
	if m.state, err = readRPM(ctx, task.Host, m.Root, m.Names); err != nil {
		return plan, err
	}
	m.chooseTool()
	if m.InstallRepoquery != nil {
		plan.Result.Warnings = append(plan.Result.Warnings, "install_repoquery has no effect, and ansible-core 2.20 refuses it")
	}
	if m.List != "" {
		return m.planList(ctx, plan)
	}
	if m.AllowErasing && m.flavor == yum3 {
		plan.Result.Warnings = append(plan.Result.Warnings, "allowerasing has no effect with yum 3")
	}
	jobs, err := m.jobs(ctx, &plan.Result)
	if err != nil {
		return plan, err
	}
	if len(jobs) == 0 {
		plan.Reason = converged(m.State, m.Names...).Reason
	}
	plan.Result.Set("msg", nothingToDo, "rc", 0, "results", value.List(m.reported))
	if m.UpdateCache {
		m.planRefresh(&plan)
	}
	for _, job := range jobs {
		plan = then(plan, func(ctx context.Context) (modules.Plan, error) { return m.planJob(ctx, job) })
	}
	return plan, nil
}

func (m *dnf) chooseTool() {
	for row := range rows(m.state.found["tools"], 2) {
		if m.tool = cmp.Or(m.tool, row[0]); m.tool != row[0] {
			continue
		}
		if program := path.Base(row[1]); m.tool == "dnf5" || strings.HasSuffix(program, "dnf5") {
			m.flavor = dnf5
		} else if m.tool == "yum" && !strings.HasPrefix(program, "dnf") {
			m.flavor = yum3
		}
	}
	m.tool = cmp.Or(m.tool, "dnf")
}

func (m *dnf) planRefresh(plan *modules.Plan) {
	commands := []arguments{append(m.command("clean"), "expire-cache")}
	if len(m.Names) == 0 {
		commands = append(commands, m.command("makecache"))
		plan.Result.Set("msg", "Cache updated")
	}
	read := func(_ context.Context, _ hostcmd.Output, err error, result *modules.Result) error {
		if err == nil || errors.Is(err, errNoRepositories) {
			return nil
		}
		result.Set("rc", 1)
		return err
	}
	for _, argv := range commands {
		*plan = then(*plan, func(ctx context.Context) (modules.Plan, error) {
			return m.planRun(ctx, []modules.Step{maintenance(m.tool+"'s metadata", "update_cache is set")}, argv, nil, read)
		})
	}
}
