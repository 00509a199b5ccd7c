package packages

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/internal/host/picture"
	"goplay/modules"
)

var aptDefinition = modules.Definition{
	Name:         "ansible.builtin.apt",
	Summary:      "Installs, upgrades and removes Debian packages.",
	Notes:        "A deb file that has dependencies needs apt 2.0 or later.",
	Manages:      change.Package,
	ObservesHost: true,
	New:          func() modules.Module { return &apt{} },
}

type apt struct {
	Names          []string `arg:"name" alias:"package,pkg" excludes:"deb" doc:"Packages: foo, foo=1.0, foo=1.*, foo>=1.0, foo:i386 or foo-*."`
	State          string   `arg:"state" default:"present" choices:"absent,build-dep,fixed,latest,present" doc:"What the packages should be. fixed also mends broken dependencies."`
	Deb            string   `arg:"deb,path" doc:"Path on the host, or URL, of a package file."`
	Upgrade        string   `arg:"upgrade" default:"no" choices:"dist,full,no,safe,yes" doc:"Upgrade everything. Only dist and full may remove packages."`
	UpdateCache    bool     `arg:"update_cache" alias:"update-cache" doc:"Run apt-get update first."`
	CacheValidTime int      `arg:"cache_valid_time" doc:"Run apt-get update first, unless that was done within so many seconds."`
	updateRetries
	DefaultRelease       string `arg:"default_release" alias:"default-release" doc:"The release to prefer, as for apt-get -t."`
	InstallRecommends    *bool  `arg:"install_recommends" alias:"install-recommends" doc:"Whether to install recommended packages. The host's setting is the default."`
	OnlyUpgrade          bool   `arg:"only_upgrade" doc:"Leave out the packages that are not installed."`
	Purge                bool   `arg:"purge" doc:"Delete the configuration files of what is removed."`
	Autoremove           bool   `arg:"autoremove" doc:"Remove dependencies that nothing needs any more."`
	Autoclean            bool   `arg:"autoclean" doc:"Without name: delete the downloaded files that no repository offers any more."`
	Clean                bool   `arg:"clean" doc:"Delete all downloaded package files first."`
	FailOnAutoremove     bool   `arg:"fail_on_autoremove" doc:"Fail rather than remove a package."`
	Force                bool   `arg:"force" doc:"Pass --force-yes, which turns off signature and downgrade checks."`
	ForceAptGet          bool   `arg:"force_apt_get" doc:"Upgrade with apt-get even if aptitude is installed."`
	AllowUnauthenticated bool   `arg:"allow_unauthenticated" alias:"allow-unauthenticated" doc:"Install packages that are not signed."`
	AllowDowngrade       bool   `arg:"allow_downgrade" alias:"allow-downgrade,allow_downgrades,allow-downgrades" doc:"Let an older version replace a newer one."`
	AllowChangeHeld      bool   `arg:"allow_change_held_packages" doc:"Change packages that are on hold."`
	DpkgOptions          string `arg:"dpkg_options" default:"force-confdef,force-confold" doc:"Options for dpkg, with commas between and no dashes before."`
	PolicyRcD            *int   `arg:"policy_rc_d" doc:"Exit code of /usr/sbin/policy-rc.d meanwhile; 101 keeps services from starting."`
	LockTimeout          int    `arg:"lock_timeout" default:"60" doc:"Seconds to wait while another program holds the package lock."`
	InstallBindings      bool   `arg:"auto_install_module_deps" doc:"Has no effect: goplay needs no python3-apt."`

	task  *modules.Task
	specs []debSpec
	// preview is set in a plan of the whole run.
	preview *preview
	// cacheUpdated and cacheTime say whether this task has changed the package lists, and when they last changed.
	cacheUpdated bool
	cacheTime    int
}

func (m *apt) Validate() error {
	if m.Upgrade != "no" && (len(m.Names) > 0 || m.Deb != "") {
		return errors.New("parameters are mutually exclusive: deb|package|upgrade")
	}
	if m.Deb != "" && m.State != present {
		return errors.New("deb only supports state=present")
	}
	for _, name := range m.Names {
		if strings.Count(name, "=") > 1 {
			return fmt.Errorf("invalid package spec: %s", name)
		}
		if name != "*" {
			m.specs = append(m.specs, parseDebSpec(name))
		}
	}
	if m.State == latest && slices.Contains(m.Names, "*") {
		if len(m.specs) > 0 {
			return errors.New("unable to install additional packages when upgrading all installed packages")
		}
		m.Upgrade = "yes"
	}
	return nil
}

func (m *apt) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	m.task = task
	if err := task.Lock(ctx, dpkgDatabase); err != nil {
		return modules.Plan{}, err
	}
	state, err := readDpkg(ctx, task.Host, specNames(m.specs)...)
	if err != nil {
		return modules.Plan{}, err
	}
	// Cleaning and updating count as changes only when they are all that the task asks for.
	alone := len(m.Names) == 0 && m.Upgrade == "no" && m.Deb == ""
	planRest := func(ctx context.Context) (modules.Plan, error) {
		if view := picture.From(ctx); view != nil {
			m.startPreview(ctx, view, state)
			// The update is in the picture by now, and is sure to run. Only whether it finds anything new is open.
			if m.cacheUpdated && alone && (state.hasLists || state.updatePlanned) {
				view.Doubt(view.Self())
			}
		}
		plan, err := m.planPackages(ctx, state)
		if err != nil && m.preview != nil {
			m.preview.Doubt(m.preview.awaits())
		}
		if m.Clean && alone && !plan.Result.Fields.Has("stdout") {
			plan.Result.Set("msg", "", "stdout", "", "stderr", "")
			m.reportDiff(&plan.Result, "", false)
		}
		return plan, err
	}
	stale := (m.UpdateCache || m.CacheValidTime > 0) && (m.CacheValidTime <= 0 || state.updated+m.CacheValidTime < state.now)
	// An update that really runs corrects these two.
	m.cacheUpdated, m.cacheTime = stale, state.updated
	var plan modules.Plan
	if stale {
		plan = then(m.planUpdate(state, alone), planRest)
	} else {
		plan, err = planRest(ctx)
	}
	if m.Clean {
		plan.Steps = append(m.cleanSteps(alone), plan.Steps...)
	}
	return plan, err
}

// reportCache adds the fields that Ansible gives when it installs by name, or only updates the lists.
func (m *apt) reportCache(plan *modules.Plan) {
	plan.Result.Set("cache_updated", m.cacheUpdated, "cache_update_time", m.cacheTime)
}

func (m *apt) cleanSteps(counts bool) []modules.Step {
	step := maintenance("apt's downloaded files", "clean is set")
	if counts {
		step.Effect = modules.Changes
	}
	return m.tool(arguments{"apt-get", "clean"}).attach([]modules.Step{step}, func(_ context.Context, out hostcmd.Output, err error, result *modules.Result) error {
		var report modules.Result
		if err = reportApt(out, err, &report); err != nil {
			result.Fields = report.Fields
		}
		return err
	})
}

func (m *apt) planUpdate(before *dpkgState, counts bool) modules.Plan {
	step := maintenance(change.PackageLists.Name, fmt.Sprintf("the package lists are %d seconds old", before.now-before.updated))
	step.Observed, step.Wanted = change.State{"age": fmt.Sprint(before.now-before.updated, "s")}, change.State{"age": "0s"}
	if counts {
		step.Effect = modules.MayChange
	}
	return m.update(step, m.LockTimeout, 1, func(ctx context.Context, err error, result *modules.Result) error {
		if err != nil {
			return err
		}
		after, err := readDpkg(ctx, m.task.Host)
		if err != nil {
			return err
		}
		m.cacheUpdated, m.cacheTime = after.updated != before.updated, after.updated
		result.Changed = result.Changed || counts && m.cacheUpdated
		return nil
	})
}

func (m *apt) planPackages(ctx context.Context, state *dpkgState) (modules.Plan, error) {
	var plan modules.Plan
	switch {
	case m.Upgrade != "no":
		err := m.add(ctx, &plan, decidedBy("apt", "what there is to upgrade"), m.upgradeCommand(state.hasAptitude), nil)
		return plan, err
	case m.Deb != "":
		return m.planFiles(ctx)
	case len(m.specs) == 0:
		return m.planHousekeeping(ctx)
	}
	specs, err := m.expand(ctx, state)
	if err != nil {
		return plan, err
	}
	switch m.State {
	case "build-dep":
		var sources []string
		for _, spec := range specs {
			sources = append(sources, spec.text)
		}
		m.reportCache(&plan)
		err := m.add(ctx, &plan, decidedBy("apt", "which build dependencies are missing"), m.installCommand("build-dep", sources), nil)
		return plan, err
	case absent:
		return m.planRemoval(ctx, state, specs)
	}
	return m.planInstall(ctx, state, specs)
}

func (m *apt) planHousekeeping(ctx context.Context) (modules.Plan, error) {
	var plan modules.Plan
	if m.UpdateCache || m.CacheValidTime > 0 || m.State != absent && !m.Clean && !m.Autoremove && !m.Autoclean {
		m.reportCache(&plan)
	}
	for _, job := range []struct {
		wanted   bool
		question string
		argv     arguments
	}{
		{m.State == "fixed", "which dependencies are broken", m.installCommand("install", nil)},
		{m.Autoremove, "which packages are no longer needed", m.removeCommand("autoremove", nil)},
		{m.Autoclean, "which downloads are obsolete", arguments{"apt-get", "-y", "autoclean"}},
	} {
		if job.wanted {
			if err := m.add(ctx, &plan, decidedBy("apt", job.question), job.argv, nil); err != nil {
				return plan, err
			}
		}
	}
	if len(plan.Steps) == 0 && plan.Reason == "" {
		plan.Reason = "no package is named"
	}
	return plan, nil
}

func (m *apt) planRemoval(ctx context.Context, state *dpkgState, specs []debSpec) (modules.Plan, error) {
	var all []standing
	var going []debSpec
	for _, spec := range specs {
		p := state.packages[state.key(spec.name)]
		s := standing{name: spec.name, operand: spec.name, installed: p.version, satisfied: p.hasFiles(m.Purge) && spec.allows(p.version)}
		if all = append(all, s); s.satisfied {
			going = append(going, spec)
		}
	}
	operands, steps := pending(all, absent, false)
	if len(operands) == 0 {
		return converged(absent, m.Names...), nil
	}
	var plan modules.Plan
	err := m.add(ctx, &plan, steps, m.removeCommand("remove", operands), going)
	return plan, err
}

func (m *apt) planInstall(ctx context.Context, state *dpkgState, specs []debSpec) (modules.Plan, error) {
	var plan modules.Plan
	all, err := m.standings(ctx, state, specs)
	if err == nil || errors.Is(err, errNoCandidate) {
		m.reportCache(&plan)
	}
	if err != nil {
		return plan, err
	}
	if operands, steps := pending(all, m.State, m.OnlyUpgrade); len(operands) == 0 {
		if plan.Reason = converged(m.State, m.Names...).Reason; m.OnlyUpgrade {
			plan.Reason += "; only_upgrade leaves out any that is not installed"
		}
	} else {
		var coming []debSpec
		for _, s := range all {
			if !s.virtual && slices.Contains(operands, s.operand) {
				coming = append(coming, parseDebSpec(s.operand))
			}
		}
		if err := m.add(ctx, &plan, steps, m.installCommand("install", operands), coming); err != nil {
			return plan, err
		}
	}
	// A package that a task names is marked as manually installed, so that autoremove leaves it.
	names := slices.DeleteFunc(specNames(specs), func(name string) bool {
		return !state.automatic[state.key(name)] || !state.packages[state.key(name)].isInstalled()
	})
	for _, name := range names {
		plan.Steps = append(plan.Steps, modules.Step{
			Subject: change.Subject{Kind: change.Package, Name: name}, Effect: modules.Silent,
			Observed: change.State{change.Mark: "auto"}, Wanted: change.State{change.Mark: "manual"},
		})
	}
	if len(names) > 0 {
		plan.Steps[len(plan.Steps)-1].Actions = change.Run(append([]string{"apt-mark", "manual", "--"}, names...)...)
	}
	return plan, nil
}
