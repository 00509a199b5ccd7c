package packages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"goplay/internal/shellwords"
	"goplay/internal/transport"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostcmd"
	"goplay/modules/internal/hostfile"
)

var pipDefinition = modules.Definition{
	Name:    "ansible.builtin.pip",
	Summary: "Installs or removes Python packages, in a virtual environment if wanted.",
	Notes:   "Check mode foretells a change whenever only pip could tell: with requirements, extra_args, a URL or state latest.",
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
}

var (
	octal       = regexp.MustCompile(`^[0-7]{1,4}$`)
	venvCommand = regexp.MustCompile(`pyvenv|-m\s*venv`)
	vcsURL      = regexp.MustCompile(`(svn|git|hg|bzr)\+`)
)

func (m *pip) Validate() (err error) {
	switch m.specs = rejoinRequirements(m.Names); {
	case m.Names == nil && m.Requirements == "":
		return errors.New("one of the following is required: name, requirements")
	case m.Umask != "" && !octal.MatchString(m.Umask):
		return errors.New("umask must be an octal integer")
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

func (m *pip) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	m.task = task
	var plan modules.Plan
	tool, err := m.tool(ctx, &plan)
	if err != nil {
		return plan, err
	}
	if len(m.specs) == 0 && m.Requirements == "" {
		plan.Reason, plan.Result.Warnings = "no package is named", []string{"No valid name or requirements file found."}
		return plan, nil
	}
	argv := m.command(tool)
	var names any
	if m.Names != nil {
		names = value.List(m.Names)
	}
	plan.Result.Set("cmd", value.List(argv), "name", names, "version", orNull(m.Version), "state", m.State,
		"requirements", orNull(m.Requirements), "virtualenv", orNull(m.Env))
	reason := "pip decides what is missing"
	if task.Check && len(plan.Steps) == 0 && m.isForeseeable() {
		listing, err := m.list(ctx, tool)
		if err != nil {
			return plan, err
		}
		if _, reason = pending(pipStandings(m.specs, listing), m.State, false); reason == "" {
			plan.Reason = converged(m.State).Reason
			return plan, nil
		}
	}
	plan.Steps = append(plan.Steps, modules.Step{Reason: reason, Effect: modules.MayChange, Apply: func(ctx context.Context, result *modules.Result) error {
		return m.apply(ctx, tool, argv, result)
	}})
	return plan, nil
}

func (m *pip) isForeseeable() bool {
	return m.Requirements == "" && m.ExtraArgs == "" && (m.State == present || m.State == absent) &&
		!slices.ContainsFunc(m.specs, func(spec string) bool { return !plainRequirement.MatchString(spec) })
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
	if m.Executable != "" {
		return []string{m.Executable}, nil
	}
	if m.Env == "" {
		words, err := shellwords.Split(python)
		return append(words, "-m", "pip.__main__"), err
	}
	account, err := m.task.Host.Account(ctx)
	if err != nil {
		return nil, err
	}
	if !path.IsAbs(m.Env) {
		m.Env = hostfile.Join(account.Dir, m.Env)
	}
	bin := hostfile.Join(m.Env, "bin/")
	files, err := m.task.Host.Inspect(ctx, transport.Query{Path: bin + "activate"}, transport.Query{Path: bin + "pip3"})
	if err != nil {
		return nil, err
	}
	if !files[0].Exists {
		step, err := m.environmentStep(python)
		plan.Steps = append(plan.Steps, step)
		return []string{bin + "pip"}, err
	}
	if files[1].Exists {
		return []string{bin + "pip3"}, nil
	}
	return []string{bin + "pip"}, nil
}

func (m *pip) environmentStep(python string) (modules.Step, error) {
	words, err := shellwords.Split(m.EnvCommand)
	argv, isVenv := arguments(words), venvCommand.MatchString(m.EnvCommand)
	if len(words) == 0 {
		err = cmp.Or(err, errors.New("virtualenv_command is empty"))
	} else if isVenv && m.EnvPython != "" {
		err = errors.New("virtualenv_python should not be used when using the venv module or pyvenv as virtualenv_command")
	}
	argv.addIf(m.SitePackages, "--system-site-packages")
	argv.addIf(!isVenv, "-p"+cmp.Or(m.EnvPython, python))
	argv.add(m.Env)
	return modules.Step{Reason: m.Env + ": the environment is missing", Apply: func(ctx context.Context, _ *modules.Result) error {
		out, err := m.run(ctx, argv)
		return cmp.Or(err, out.Err())
	}}, err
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

func (m *pip) run(ctx context.Context, argv []string) (hostcmd.Output, error) {
	account, err := m.task.Host.Account(ctx)
	if err != nil {
		return hostcmd.Output{}, err
	}
	// Under become the login folder may be closed to the user, and pip reads its working folder.
	command := transport.Command{Argv: argv, Dir: cmp.Or(m.Dir, account.Env["TMPDIR"], "/tmp"), Env: map[string]string{"LC_ALL": "C.UTF-8"}}
	if m.BreakSystem {
		command.Env["PIP_BREAK_SYSTEM_PACKAGES"] = "1"
	}
	if m.Env != "" {
		command.Env["PATH"] = hostfile.Join(m.Env, "bin:") + account.Env["PATH"]
	}
	if m.Umask != "" {
		command.Argv = append([]string{"/bin/sh", "-c", `umask "$0" && exec "$@"`, m.Umask}, argv...)
	}
	out, err := hostcmd.Do(ctx, m.task.Host, command)
	out.Argv = argv
	return out, err
}

func (m *pip) list(ctx context.Context, tool []string) (string, error) {
	out, err := m.run(ctx, slices.Concat(tool, []string{"list", "--format=freeze", "--disable-pip-version-check"}))
	return out.Stdout, cmp.Or(err, out.Err())
}

func (m *pip) apply(ctx context.Context, tool, argv []string, result *modules.Result) (err error) {
	// pip installs a checkout anew each time, so for those only the list of versions tells a change.
	var before string
	compare := m.State != "forcereinstall" && (m.Requirements != "" || slices.ContainsFunc(m.specs, vcsURL.MatchString))
	if compare {
		if before, err = m.list(ctx, tool); err != nil {
			return err
		}
	}
	out, err := m.run(ctx, argv)
	if err != nil {
		return err
	}
	result.Set("stdout", out.Stdout, "stderr", out.Stderr)
	if out.Code != 0 && (m.State != absent || !strings.Contains(out.Stdout+out.Stderr, "not installed")) {
		return fmt.Errorf("stdout: %s\n:stderr: %s", out.Stdout, out.Stderr)
	}
	acted := strings.Contains(out.Stdout, "Successfully installed") || strings.Contains(out.Stdout, "Successfully uninstalled")
	if compare {
		var after string
		after, err = m.list(ctx, tool)
		acted = after != before
	}
	result.Changed = result.Changed || acted
	return err
}
