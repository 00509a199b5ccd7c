package packages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/internal/lazy"
	"goplay/internal/python/shellwords"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var pipDefinition = modules.Definition{
	Name:    "ansible.builtin.pip",
	Summary: "Installs or removes Python packages, in a virtual environment if wanted.",
	Notes:   "Check mode predicts a change whenever only pip could tell: with requirements, extra_args, a URL or state latest.",
	New:     func() modules.Module { return &pip{} },
}

type pip struct {
	Names        []string `arg:"name" excludes:"requirements" doc:"Requirements such as foo or foo>=1.0,<2, paths or URLs."`
	Version      string   `arg:"version" doc:"The version of the one package named."`
	Requirements string   `arg:"requirements" doc:"A requirements file on the host."`
	State        string   `arg:"state" default:"present" choices:"absent,forcereinstall,latest,present" doc:"What the packages should be."`
	Executable   string   `arg:"executable,path" excludes:"virtualenv" doc:"The pip to run. The default is that of ansible_python_interpreter, or python3."`
	Env          string   `arg:"virtualenv,path" doc:"The virtual environment to use, which is made if missing."`
	EnvCommand   string   `arg:"virtualenv_command,path" default:"virtualenv" doc:"What makes the environment, such as python3 -m venv."`
	EnvPython    string   `arg:"virtualenv_python" doc:"The Python that virtualenv builds the environment on."`
	SitePackages bool     `arg:"virtualenv_site_packages" doc:"Let a new environment see the system's packages."`
	ExtraArgs    string   `arg:"extra_args" doc:"More arguments for pip."`
	Editable     bool     `arg:"editable" doc:"Install with -e."`
	Dir          string   `arg:"chdir,path" doc:"The folder to run in."`
	Umask        string   `arg:"umask" doc:"The umask to run with, in octal."`
	BreakSystem  bool     `arg:"break_system_packages" doc:"Change a Python that the system's package manager owns."`

	task         *modules.Task
	specs, extra []string
	// path is the PATH to run with in a virtual environment.
	path string
	// made is the command that makes the environment, if that is missing, and how it ended.
	made hostcmd.Output
}

var (
	octal       = lazy.Regexp(`^[0-7]{1,4}$`)
	venvCommand = lazy.Regexp(`pyvenv|-m\s*venv`)
	quietFlag   = lazy.Regexp(`^(-q+|--quiet)$`)
	// notRemoved is how pip leaves a package that is not its own, before it exits with zero.
	notRemoved = lazy.Regexp(`(?m)Not uninstalling .* outside environment.*$|Can't uninstall .*$`)
	vcsURL     = lazy.Regexp(`(svn|git|hg|bzr)\+`)
)

func (m *pip) Validate() (err error) {
	switch m.specs = rejoinRequirements(m.Names); {
	case m.Names == nil && m.Requirements == "":
		return errors.New("one of the following is required: name, requirements")
	case m.Umask != "" && !octal().MatchString(m.Umask):
		return errors.New("umask must be an octal integer")
	case m.Version != "" && m.State == latest:
		return hostfile.Failf("version is incompatible with state=latest")
	case m.Version != "" && len(m.specs) > 1:
		return errors.New("'version' is ambiguous with several packages: put a version after each name")
	case m.Version != "" && len(m.specs) == 1 && strings.ContainsAny(m.specs[0], "<>="):
		return errors.New("'version' conflicts with the version in the package's name")
	case m.Version != "" && len(m.specs) == 1:
		if isDigit(m.Version[0]) {
			m.specs[0] += "=="
		}
		m.specs[0] += m.Version
	}
	if m.Env != "" && m.Dir != "" && !path.IsAbs(m.Env) {
		m.Env = hostfile.Join(m.Dir, m.Env)
	}
	m.extra, err = shellwords.Split(m.ExtraArgs)
	return cmp.Or(err, refuseOptions(m.specs...))
}

func (m *pip) Plan(ctx context.Context, task *modules.Task) (plan modules.Plan, err error) {
	m.task = task
	if m.Dir == "" {
		// Under become the login folder may be closed to the user, and pip reads its working folder.
		if m.Dir, err = transport.SystemTempDir(ctx, task.Host); err != nil {
			return plan, err
		}
	}
	tool, err := m.tool(ctx, &plan)
	if err != nil {
		return plan, err
	}
	if len(m.specs) == 0 && m.Requirements == "" {
		if plan.Reason = "no package is named"; len(plan.Steps) == 0 {
			plan.Result.Warnings = []string{"No valid name or requirements file found."}
			return plan, nil
		}
		plan.Finish = func(_ context.Context, result *modules.Result) error {
			m.report(result, hostcmd.Output{Argv: m.made.Argv})
			return nil
		}
		return plan, nil
	}
	if len(plan.Steps) > 0 {
		plan.Next = func(ctx context.Context) (modules.Plan, error) {
			tool, err := m.inNewEnvironment(ctx, tool)
			return modules.Plan{Steps: m.attach(m.undecided(), tool)}, err
		}
		return plan, nil
	}
	plan.Steps = m.attach(m.undecided(), tool)
	if m.isPredictable() {
		m.decideByListing(&plan.Steps[len(plan.Steps)-1], tool)
	} else if view := picture.From(ctx); view != nil {
		view.Doubt(view.Self())
	}
	return plan, nil
}

// decideByListing makes the list of installed versions pip's dry run. As in Ansible, a real run does not consult it.
func (m *pip) decideByListing(step *modules.Step, tool []string) {
	step.DryRun = []change.Action{m.listAction(tool)}
	step.Due = func(_ context.Context, done change.Done, result *modules.Result) (due []modules.Step, _ error) {
		listing, err := readListing(done, tool, result)
		if err != nil {
			return nil, err
		}
		result.Set("cmd", strings.Join(listing.Argv, " "), "stdout", listing.Stdout, "stderr", listing.Stderr)
		if _, due = pending(pipStandings(m.specs, listing.Stdout), m.State, false); len(due) > 0 {
			due = m.attach(due, tool)
		}
		return due, nil
	}
}

// undecided returns steps for packages whose state is not known. Paths and URLs, which may hold a secret, share one.
func (m *pip) undecided() (steps []modules.Step) {
	for _, spec := range m.specs {
		if parts := plainRequirement().FindStringSubmatch(spec); parts != nil {
			version := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(parts[2]), "=="))
			if version == "" && m.State == latest {
				version = latest
			}
			step := standing{name: parts[1], wanted: version}.step(m.State)
			step.Observed, step.Reason = nil, spec+": pip decides whether it must change"
			steps = append(steps, step)
		}
	}
	if m.Requirements != "" || len(steps) < len(m.specs) {
		steps = append(steps, decidedBy("pip", "what must change")...)
	}
	return steps
}

// report sets the fields of a run that succeeded.
func (m *pip) report(result *modules.Result, out hostcmd.Output) {
	var names any
	if m.Names != nil {
		names = value.List(m.Names)
	}
	result.Set("cmd", value.List(out.Argv), "name", names, "version", value.OrNull(m.Version), "state", m.State,
		"requirements", value.OrNull(m.Requirements), "virtualenv", value.OrNull(m.Env), "stdout", m.made.Stdout+out.Stdout, "stderr", m.made.Stderr+out.Stderr)
}

// pipFailure words a failed command as Ansible does, whose result has the output only in its message.
func pipFailure(out hostcmd.Output, result *modules.Result) error {
	result.Set("cmd", value.List(out.Argv))
	result.Changed = false
	var said string
	if out.Stdout != "" {
		said = "stdout: " + out.Stdout
	}
	if out.Stderr != "" {
		said += "\n:stderr: " + out.Stderr
	}
	return hostfile.Failf("%s", cmp.Or(said, fmt.Sprintf("%s failed with exit code %d", out.Argv[0], out.Code)))
}

func (m *pip) isPredictable() bool {
	return m.Requirements == "" && m.ExtraArgs == "" && (m.State == present || m.State == absent) &&
		!slices.ContainsFunc(m.specs, func(spec string) bool { return !plainRequirement().MatchString(spec) })
}

// tool returns the command that runs pip, and plans making the virtual environment that it is in.
func (m *pip) tool(ctx context.Context, plan *modules.Plan) ([]string, error) {
	python := "python3"
	if chosen, _, _ := m.task.Templates.Var("ansible_python_interpreter"); chosen != nil && !strings.HasPrefix(value.Str(chosen), "auto") {
		python = value.Str(chosen)
	}
	if err := m.task.Lock(ctx, cmp.Or(m.Env, "/usr/bin/pip")); err != nil {
		return nil, err
	}
	if m.Env == "" {
		return m.systemTool(ctx, python)
	}
	account, err := m.task.Host.Account(ctx)
	if err != nil {
		return nil, err
	}
	if !path.IsAbs(m.Env) {
		m.Env = hostfile.Join(account.Dir, m.Env)
	}
	m.path = hostfile.Join(m.Env, "bin:") + account.Env["PATH"]
	bin := hostfile.Join(m.Env, "bin/")
	files, err := m.task.Host.Inspect(ctx, transport.Query{Path: bin + "activate"}, transport.Query{Path: bin + "pip3"})
	if err != nil {
		return nil, err
	}
	if !files[0].Exists {
		step, err := m.environmentStep(python)
		plan.Steps = append(plan.Steps, step)
		return []string{bin + "pip3"}, err
	}
	if files[1].Exists {
		return []string{bin + "pip3"}, nil
	}
	return []string{bin + "pip"}, nil
}

// systemTool finds the executable that the task names, or else the pip of python, or else pip3.
func (m *pip) systemTool(ctx context.Context, python string) ([]string, error) {
	if strings.Contains(m.Executable, "/") {
		return []string{m.Executable}, nil
	}
	words, err := shellwords.Split(python)
	if err != nil {
		return nil, err
	}
	program := cmp.Or(m.Executable, "pip3")
	if m.Executable != "" {
		words = nil
	}
	found, err := survey(ctx, m.task.Host, "pip", append([]string{program}, words...)...)
	switch {
	case err != nil:
		return nil, err
	case found["python"] != "":
		return []string{found["python"], "-m", "pip"}, nil
	case found["program"] != "":
		return []string{found["program"]}, nil
	}
	return nil, hostfile.Failf("Unable to find any of %s to use.  pip needs to be installed.", program)
}

func (m *pip) environmentStep(python string) (modules.Step, error) {
	words, err := shellwords.Split(m.EnvCommand)
	argv, isVenv := arguments(words), venvCommand().MatchString(m.EnvCommand)
	if len(words) == 0 {
		err = cmp.Or(err, errors.New("virtualenv_command is empty"))
	} else if isVenv && m.EnvPython != "" {
		err = errors.New("virtualenv_python should not be used when using the venv module or pyvenv as virtualenv_command")
	}
	argv.addIf(m.SitePackages, "--system-site-packages")
	argv.addIf(!isVenv, "-p"+cmp.Or(m.EnvPython, python))
	argv.add(m.Env)
	return modules.Step{
		Subject: change.Subject{Kind: change.File, Name: m.Env}, Reason: m.Env + ": the environment is missing",
		Observed: change.State{"virtualenv": change.Absent},
		Wanted:   change.State{change.Presence: change.Present, change.Type: "directory", "virtualenv": change.Present},
		Actions:  []change.Action{m.action(argv, true)},
		Report: func(_ context.Context, done change.Done, result *modules.Result) error {
			m.made = done.Last()
			if m.made.Argv = argv; m.made.Code != 0 {
				return pipFailure(m.made, result)
			}
			return done.Err
		},
	}, err
}

func (m *pip) command(tool []string) arguments {
	argv := slices.Concat(tool, map[string][]string{
		present: {"install"}, absent: {"uninstall", "-y"}, latest: {"install", "-U"}, "forcereinstall": {"install", "-U", "--force-reinstall"},
	}[m.State], m.extra)
	if m.Requirements != "" {
		return append(argv, "-r", m.Requirements)
	}
	for _, spec := range m.specs {
		if m.Editable && m.State != absent && argv[len(argv)-1] != "-e" {
			argv = append(argv, "-e")
		}
		argv = append(argv, spec)
	}
	return argv
}

func (m *pip) action(argv []string, changes bool) change.Command {
	command := change.Command{Argv: argv, Dir: m.Dir, Env: map[string]string{"LC_ALL": "C.UTF-8"}, Finishes: changes}
	if m.BreakSystem {
		command.Env["PIP_BREAK_SYSTEM_PACKAGES"] = "1"
	}
	if m.Env != "" {
		command.Env["PATH"] = m.path
	}
	if m.Umask != "" {
		command.Argv = append([]string{"/bin/sh", "-c", `umask "$0" && exec "$@"`, m.Umask}, argv...)
	}
	return command
}

var pipList = []string{"list", "--format=freeze"}

func (m *pip) listAction(tool []string) change.Command {
	return m.action(slices.Concat(tool, pipList, []string{"--disable-pip-version-check"}), false)
}

func readListing(done change.Done, tool []string, result *modules.Result) (hostcmd.Output, error) {
	out := done.Last()
	if out.Argv = slices.Concat(tool, pipList); out.Code != 0 {
		return out, pipFailure(out, result)
	}
	return out, done.Err
}

// attach gives pip's command to the last of the steps that it covers, and returns them.
func (m *pip) attach(steps []modules.Step, tool []string) []modules.Step {
	for _, step := range steps {
		if step.Subject.Kind != change.Package {
			continue
		}
		if step.Wanted[change.Manager] = "pip"; m.Env != "" {
			step.Wanted[change.Environment] = m.Env
		}
		if step.Observed != nil {
			step.Observed[change.Manager], step.Observed[change.Environment] = "pip", m.Env
		}
	}
	last, command := &steps[len(steps)-1], m.action(m.command(tool), true)
	command.MayFail = true
	// pip installs a checkout anew each time, and says nothing when it is quiet. Then only the list of versions tells a change.
	compare := m.State != "forcereinstall" && (m.Requirements != "" || slices.ContainsFunc(m.specs, vcsURL().MatchString) || slices.ContainsFunc(m.extra, quietFlag().MatchString))
	if compare {
		last.Actions = []change.Action{m.listAction(tool)}
	}
	last.Actions = append(last.Actions, command)
	last.Report = func(ctx context.Context, done change.Done, result *modules.Result) error {
		// Either the first listing failed, or a command could not be run.
		if done.Err != nil {
			_, err := readListing(done, tool, result)
			return err
		}
		out := done.Last()
		out.Argv = m.command(tool)
		said := out.Stdout + out.Stderr
		if out.Code != 0 && (m.State != absent || !strings.Contains(said, "not installed")) || m.State == absent && notRemoved().MatchString(said) {
			return pipFailure(out, result)
		}
		acted := strings.Contains(out.Stdout, "Successfully installed") || strings.Contains(out.Stdout, "Successfully uninstalled") || m.State == "forcereinstall"
		if compare {
			after, err := readListing(change.Query(ctx, m.task.Host, []change.Action{m.listAction(tool)}), tool, result)
			if err != nil {
				return err
			}
			acted = after.Stdout != done.Outputs[0].Stdout
		}
		m.report(result, out)
		result.Changed = result.Changed || acted
		return nil
	}
	return steps
}

// inNewEnvironment corrects the guess of pip3 for an environment that has just been made, and has only pip.
func (m *pip) inNewEnvironment(ctx context.Context, tool []string) ([]string, error) {
	if m.made.Argv == nil {
		return tool, nil
	}
	file, err := hostfile.Inspect(ctx, m.task.Host, transport.Query{Path: tool[0]})
	if !file.Exists {
		return []string{strings.TrimSuffix(tool[0], "3")}, err
	}
	return tool, err
}
