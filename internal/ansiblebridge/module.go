package ansiblebridge

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/host/change"
	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/internal/python/shellwords"
	"goplay/internal/value"
	"goplay/modules"
)

// Use holds what a module needs to know about its task, in addition to modules.Task.
type Use struct {
	// Setting returns the text of a variable of the host that the module runs on, or "".
	Setting func(name string) string
	// NoLog keeps the arguments out of the host's log.
	NoLog bool
}

// bundle is a Python module with the module_utils that it imports.
type bundle struct {
	Zip []byte `json:"zip"`
	// Import is the module's name in Python. Profile names the JSON dialect that the module uses.
	Import  string `json:"import"`
	Profile string `json:"profile"`
	// Pythons lists the places where this Ansible looks for Python on a host.
	Pythons []string `json:"pythons"`
	// Settings are the arguments that pass Ansible's configuration to a module.
	Settings wire `json:"settings"`

	archive *zip.Reader
}

// usualPythons are the interpreters to try for scripts that do not need Ansible.
var usualPythons = []string{"/usr/bin/python3", "python3", "/usr/libexec/platform-python", "python"}

// inProcessManagers are the modules that change packages through a library. They start no package manager that could be
// recognised by its name.
var inProcessManagers = []string{"dnf", "dnf5", "yum"}

// invocation is one run of a module. It implements modules.Module.
type invocation struct {
	Args *value.Map `arg:"args,rest"`

	module *Module
	// interpreter is the command that runs the module. An empty first word stands for the host's own Python.
	interpreter []string
	// settings are the arguments that come from the task's keywords and variables.
	settings *value.Map
}

// Definition returns the module as the executor runs it, for one task on one host.
func (m *Module) Definition(ctx context.Context, use Use) (*modules.Definition, error) {
	interpreter, err := m.interpreter(use)
	settings := value.NewMap("_ansible_no_log", use.NoLog)
	for _, name := range []string{"ansible_shell_executable", "ansible_remote_tmp", "ansible_syslog_facility"} {
		if text := use.Setting(name); text != "" {
			settings.Set("_"+name, text)
		}
	}
	definition := &modules.Definition{
		Name:          m.found.Names[0],
		New:           func() modules.Module { return &invocation{module: m, interpreter: interpreter, settings: settings} },
		TakesDefaults: func(key string) bool { return m.takesDefaults(ctx, key) },
	}
	if strings.HasSuffix(m.shortName(), "_facts") {
		definition.Traits = event.GivesFacts
	}
	if m.action != nil {
		definition.FreeForm = m.action.freeForm
	}
	return definition, err
}

// Path returns the module's file, or "" for an installed action plugin that has none.
func (m *Module) Path() string {
	if m.source == nil {
		return m.found.Path
	}
	return m.source.path
}

// interpreter returns the words of the module's #! line. A variable such as ansible_python_interpreter overrides the
// program.
func (m *Module) interpreter(use Use) ([]string, error) {
	words := slices.Clone(m.source.interpreter)
	if m.source.style == compiled {
		return nil, nil
	} else if len(words) == 0 {
		words = []string{"python"}
	}
	program := path.Base(words[0])
	chosen := use.Setting("ansible_" + program + "_interpreter")
	if program == "python" {
		chosen, words[0] = cmp.Or(chosen, m.bridge.options.Config.Python), ""
	}
	if strings.TrimSpace(chosen) == "" || slices.Contains([]string{"auto", "auto_silent", "auto_legacy", "auto_legacy_silent"}, chosen) {
		return words, nil
	}
	command, err := shellwords.Split(chosen)
	if err != nil {
		return nil, fmt.Errorf("ansible_%s_interpreter: %w", program, err)
	}
	return append(command, words[1:]...), nil
}

// Plan returns a single step that runs the module. The step runs in check mode too: the module is told about check
// mode, and either predicts its changes or skips.
func (in *invocation) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	if action := in.module.action; action != nil && !action.prepare(in.Args) {
		return modules.Plan{}, diag.Errorf(diag.Unsupported, diag.Pos{}, "with these arguments, %s needs a task of its own", in.module.shortName())
	}
	step := modules.Step{
		Subject: change.Subject{Kind: change.Opaque, Name: task.Action}, Reason: "ran " + in.module.Describe(), Effect: modules.SelfChecking,
	}
	// A plan must change nothing, and only Ansible's own library makes a module heed check mode.
	if source := in.module.source; picture.From(ctx) != nil && (source.style != ansiblePython || !bytes.Contains(source.content, []byte("check_mode"))) {
		step.Effect, step.Reason, step.Wanted = modules.Unpredictable, "it may ignore check mode, so the plan did not ask it", change.State{}
	}
	step.Apply = func(ctx context.Context, result *modules.Result) error {
		output, err := in.run(ctx, task)
		if err != nil {
			return err
		}
		return readResult(output, result)
	}
	return modules.Plan{Steps: []modules.Step{step}}, nil
}

func (in *invocation) run(ctx context.Context, task *modules.Task) (output transport.Output, err error) {
	m, b := in.module, in.module.bridge
	packed := &bundle{Pythons: usualPythons}
	if m.source.style == ansiblePython {
		if packed, err = m.bundle(ctx); err != nil {
			return output, err
		}
	}
	account, err := task.Host.Account(ctx)
	if err != nil {
		return output, err
	}
	key := storeKey{account.Machine, account.UID, m.source.style == compiled, strings.Join(account.TempDirs, "\x00")}
	interpreter, err := in.onHost(ctx, task.Host, key, packed.Pythons)
	if err != nil {
		return output, err
	}
	folder := b.stores.always(key, func() *store { return &store{programs: key.programs} })
	output, err = folder.run(ctx, task.Host, m.job(packed, interpreter, account, in.arguments(task, packed)))
	if errors.Is(err, errNoInterpreter) {
		err = m.lacksInterpreter(in.interpreter)
	}
	return output, err
}

// job says what to send for the module, and how to run it.
func (m *Module) job(packed *bundle, interpreter []string, account *transport.Account, args *value.Map) job {
	input := m.source.input(args)
	if m.source.style == ansiblePython {
		shell := account.Process
		if account.Guest {
			shell = 0
		}
		return job{
			interpreter: interpreter, files: launcher, archive: packed.archive, args: []string{strconv.Itoa(shell)},
			finishes: slices.Contains(inProcessManagers, m.shortName()),
			input:    append([]byte(packed.Import+" "+packed.Profile+"\n"), input...),
		}
	}
	j := job{interpreter: interpreter, input: input, inputAsFile: true}
	if m.source.style != jsonInSource {
		// The prefix keeps a script from shadowing a library that other scripts in the folder import.
		j.files = []file{{fmt.Sprintf("%08x-%s", m.source.checksum, path.Base(m.source.path)), m.source.content}}
	}
	return j
}

func (in *invocation) arguments(task *modules.Task, packed *bundle) *value.Map {
	args := in.Args.Clone()
	if configured, ok := packed.Settings.plain.(*value.Map); ok {
		args.Update(configured)
	}
	args.Update(in.settings)
	args.Update(value.NewMap("_ansible_check_mode", task.Check, "_ansible_diff", task.Diff,
		"_ansible_verbosity", task.Verbosity, "_ansible_module_name", task.Action))
	return args
}

// onHost returns the interpreter's command, with the host's own Python and home folder filled in.
func (in *invocation) onHost(ctx context.Context, host transport.Host, key storeKey, pythons []string) (command []string, err error) {
	command = slices.Clone(in.interpreter)
	switch {
	case len(command) == 0:
	case command[0] != "":
		command[0], err = transport.ExpandPath(ctx, host, command[0])
	default:
		command[0], err = in.module.bridge.pythons.get(key, func() (string, error) {
			const search = `for python; do command -v "$python" && break; done`
			output, err := host.Run(ctx, transport.Command{Argv: append([]string{"/bin/sh", "-c", search, "sh"}, pythons...)})
			if err == nil && output.Code != 0 {
				err = in.module.lacksInterpreter(in.interpreter)
			}
			return strings.TrimSpace(string(output.Stdout)), err
		})
	}
	return command, err
}

func (m *Module) lacksInterpreter(interpreter []string) error {
	const installPython = "add a task `package: name=python3` before this one (that task needs no Python), or set ansible_python_interpreter"
	if len(interpreter) == 0 {
		return fmt.Errorf("the host cannot execute %s", m.source.path)
	}
	err := diag.Errorf(diag.General, diag.Pos{}, "the module %s needs %s, which the host does not have", m.shortName(), cmp.Or(interpreter[0], "Python"))
	if m.NeedsPython() {
		err.Hint = installPython
	}
	return err
}

func (m *Module) bundle(ctx context.Context) (*bundle, error) {
	return m.bridge.bundles.get(m.source.path, func() (*bundle, error) {
		var packed bundle
		err := m.bridge.ask(ctx, request{Op: "bundle", Name: m.found.Names[0], Path: m.source.path}, nil, &packed)
		if err != nil {
			return nil, fmt.Errorf("could not pack %s with its imports: %w", m.source.path, err)
		}
		packed.archive, err = zip.NewReader(bytes.NewReader(packed.Zip), int64(len(packed.Zip)))
		return &packed, err
	})
}
