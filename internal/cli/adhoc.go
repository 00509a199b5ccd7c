package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"goplay/executor"
	"goplay/internal/diag"
	"goplay/internal/project/config"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/parser"
)

// adhoc holds the flags of a command that runs one module.
type adhoc struct {
	oneLine                 bool
	background, taskTimeout int
}

// argsOrigin takes the place of a file name in the positions of the values of --args.
const argsOrigin = "--args"

func adhocCommand() *command {
	a := &adhoc{}
	return &command{
		name: "adhoc", link: "ansible", operands: "[flags] PATTERN", summary: "run one module on the hosts that match a pattern",
		groups: []flagGroup{
			{title: "What to run", declare: a.taskFlags},
			pick("Hosts and variables", selectionFlags, "inventory", "limit", "extra-vars", "module-path"),
			playbookDirGroup,
			pick("How to run", runFlags, "check", "diff", "forks", "flush-cache"),
			{title: "Output", declare: a.outputFlags},
			{title: "Connection", declare: connectionFlags},
			{title: "Privileges", declare: becomeFlags},
			{title: "Vault", declare: vaultFlags},
			pick("Only in goplay", ownFlags, "explain", "explain-only", "explain-var", "live", "events", "junit", "fail-on-change", "native-only").asOwn(),
		},
		runsTasks: true, prepare: a.prepare, run: a.run,
	}
}

var playbookDirGroup = flagGroup{title: "In place of a playbook", declare: func(f *pflag.FlagSet, _ *options, c *config.Config) {
	f.StringVar(&c.Commands.PlaybookDir, "playbook-dir", c.Commands.PlaybookDir, "look in `FOLDER` for group_vars, host_vars, roles and plugins")
}}

// checkPlaybookDir refuses a folder that is not there, since its variables would silently be missing.
func (s *session) checkPlaybookDir() error {
	dir := cmp.Or(s.config.Commands.PlaybookDir, ".")
	if info, err := os.Stat(config.Path(dir)); err != nil || !info.IsDir() {
		return badOption("the playbook folder %s does not exist", dir)
	}
	return nil
}

func (a *adhoc) taskFlags(f *pflag.FlagSet, _ *options, c *config.Config) {
	f.StringVarP(&c.Commands.Module, "module-name", "m", c.Commands.Module, "run the module `NAME`")
	f.StringVarP(&c.Commands.ModuleArgs, "args", "a", c.Commands.ModuleArgs, "its `OPTIONS`: key=value, JSON or a command")
	f.IntVarP(&a.background, "background", "B", 0, "run in the background, for at most `SECONDS`")
	f.IntVarP(&c.PollInterval, "poll", "P", c.PollInterval, "with -B: look every `SECONDS`, or never for 0")
	f.IntVar(&a.taskTimeout, "task-timeout", 0, "fail after `SECONDS`")
}

func (a *adhoc) outputFlags(f *pflag.FlagSet, o *options, _ *config.Config) {
	f.BoolVarP(&a.oneLine, "one-line", "o", false, "print one line for each host")
	f.StringVarP(&o.tree, "tree", "t", "", "also write each host's result to a file in `FOLDER`")
	f.BoolVar(&o.listHosts, "list-hosts", false, "list the hosts, and run nothing")
}

func (a *adhoc) prepare(s *session, operands []string) error {
	switch {
	case len(operands) == 0 || operands[0] == "":
		return errors.New("name the hosts, as in: all -m ping")
	case len(operands) > 1:
		return diag.Errorf(diag.Usage, diag.Pos{}, "there is more than one pattern of hosts").WithHint("put the whole value of -a in quotes")
	case a.background < 0 || a.taskTimeout < 0 || s.config.PollInterval < 0:
		return errors.New("a number of seconds cannot be negative")
	}
	s.useAdhocOutput()
	if a.oneLine {
		s.config.Display.Callback = "oneline"
	}
	return nil
}

// useAdhocOutput sets the callback settings aside unless bin_ansible_callbacks says that they apply.
func (s *session) useAdhocOutput() {
	display := &s.config.Display
	if !s.config.Commands.AdhocCallbacks {
		display.Callback, display.Callbacks = "minimal", nil
	} else if display.Callback == "default" {
		display.Callback = "minimal"
	}
	s.options.adhoc = true
}

func (a *adhoc) run(ctx context.Context, s *session, operands []string) error {
	if err := s.record(); err != nil {
		return err
	}
	s.introduce()
	if s.flags.Changed("poll") && a.background == 0 {
		s.report.Warn(diag.Warning{Name: "unused_setting", Msg: "--poll has no effect without --background"})
	}
	if err := s.checkPlaybookDir(); err != nil {
		return err
	}
	// Whoever names localhost needs no warning that it is the only host.
	s.config.LocalhostWarning = s.config.LocalhostWarning && operands[0] != "localhost"
	run, err := s.wire(ctx)
	if err != nil {
		return err
	}
	hosts, err := run.Inventory.Select(operands[0])
	switch {
	case err != nil:
		return err
	case len(hosts) == 0 && s.options.limit != "" && len(run.Inventory.Hosts()) > 0:
		return fmt.Errorf("--limit leaves no host of %s to run on", operands[0])
	case len(hosts) == 0:
		s.report.Warn(diag.Warning{Name: "no_hosts", Msg: "no host matches, so there is nothing to do"})
	}
	if s.options.listHosts {
		s.report.Say(fmt.Sprintf("  hosts (%d):", len(hosts)))
		for _, host := range hosts {
			s.report.Say("    " + host.Name)
		}
		return nil
	}
	task, err := a.task(&run)
	if err != nil {
		return err
	}
	return s.failOnChange(s.runTask(ctx, run, operands[0], task))
}

func (a *adhoc) task(run *executor.Options) (*value.Map, error) {
	name, text := run.Config.Commands.Module, run.Config.Commands.ModuleArgs
	if definition := run.Modules.Find(name); definition != nil && definition.Verbatim && text == "" {
		return nil, badOption("the module %s needs a command", name).WithHint("give it with -a, or choose another module with -m")
	} else if modules.ShortName(name) == "import_playbook" {
		return nil, badOption("import_playbook cannot run ad hoc").WithHint("run the playbook itself")
	}
	args := value.Written(text, diag.Pos{File: argsOrigin})
	if parsed, err := value.ParseJSON(text); err == nil && value.TypeName(parsed) == "dict" {
		if args, err = run.Loader.Parse([]byte(text), argsOrigin); err != nil {
			return nil, err
		}
	} else if _, err := parser.KeyValues(text, diag.Pos{File: argsOrigin}); err != nil {
		return nil, err
	}
	task := value.NewMap(name, args)
	if a.background > 0 {
		task.Update(value.NewMap("async", a.background, "poll", run.Config.PollInterval))
	}
	if a.taskTimeout > 0 {
		task.Set("timeout", a.taskTimeout)
	}
	return task, nil
}

// runTask runs a play of one task, to which the settings for tags and retry files do not apply.
func (s *session) runTask(ctx context.Context, run executor.Options, pattern string, task *value.Map) error {
	s.config.Tags, s.config.SkipTags, s.config.RetryFiles = nil, nil, false
	run.Adhoc = true
	runner := executor.New(run)
	defer runner.Close()
	playbook, err := s.loadPlay(runner, pattern, task)
	if diag.KindOf(err) == diag.Syntax {
		// The module is unknown. Ansible finds that out on each host, and so exits as for a failed task.
		s.report.Error(err)
		return exitWith(exitHostFailed)
	} else if err != nil {
		return err
	}
	return s.withCallbacks(ctx, &run, runner, func(ctx context.Context) (err error) {
		s.outcome, err = runner.Run(ctx, []*parser.Playbook{playbook})
		return err
	})
}

func (s *session) loadPlay(runner *executor.Runner, pattern string, tasks ...any) (*parser.Playbook, error) {
	play := value.NewMap("name", "Ansible Ad-Hoc", "hosts", strings.TrimSpace(pattern), "gather_facts", false, "tasks", tasks)
	return runner.LoadPlay(play, config.Path(cmp.Or(s.config.Commands.PlaybookDir, ".")))
}
