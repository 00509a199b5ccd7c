package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/pflag"

	"goplay/executor"
	"goplay/internal/ansiblebridge"
	"goplay/internal/diag"
	"goplay/internal/output/awx"
	"goplay/internal/output/credential"
	"goplay/internal/output/event"
	"goplay/internal/output/terminal"
	"goplay/internal/plugins/filters"
	"goplay/internal/project/config"
	"goplay/internal/project/inventory"
	"goplay/internal/project/loader"
	"goplay/internal/project/vault"
	"goplay/jinja"
	"goplay/modules/all"
)

// session is one use of the command: it wires the parts together and runs them.
type session struct {
	release Release
	flags   *pflag.FlagSet
	options options
	config  *config.Config
	report  *outputs
	outcome executor.Outcome
	// python may start while the inventory is read, and so without a runner that would close it.
	python *ansiblebridge.Bridge
	// credentials are noted by the executor, and masked by the censor.
	credentials credential.Set
}

func (s *session) introduce() {
	s.report.Emit(event.Message{Verbosity: 2, Text: s.release.describe(s.config)})
	source := "No config file found; using defaults"
	if s.config.File != "" {
		source = "Using " + s.config.File + " as config file"
	}
	s.report.Emit(event.Message{Verbosity: 1, Text: source})
	for _, program := range []string{"scp", "sftp"} {
		if flag := program + "-extra-args"; s.flags.Changed(flag) && s.flags.Lookup(flag).Value.String() != "" {
			s.report.Warn(diag.Warning{Name: "unused_setting", Msg: "--" + flag + " has no effect, since goplay does not run " + program})
		}
	}
}

// wire makes what the executor needs. It asks for passwords in Ansible's order: login, become, vault.
func (s *session) wire(ctx context.Context) (executor.Options, error) {
	o, warn := &s.options, s.report.Warn
	console := s.console(ctx)
	python := ansiblebridge.New(ctx, ansiblebridge.Options{
		Config: s.config, NativeOnly: o.nativeOnly, OnlyLooks: o.onlyLooks(), Warn: warn, Flags: s.pluginFlags(),
	})
	s.python = python
	run := executor.Options{
		Config: s.config, Modules: all.Registry(), Lookups: all.Lookups(), Sink: s.report, Console: console, Python: python,
		Credentials: &s.credentials,
		Engine: jinja.New(jinja.Options{
			Filters: all.WithFilters(filters.Filters()), Tests: filters.Tests(), Plugin: python.Plugin, Replaces: python.ReplacesPlugin,
			Warn: warn, Extensions: s.config.JinjaExtensions, Watched: executor.HostLists(),
			BrokenConditionals: s.config.BrokenConditionals, LiteralStrings: !s.config.EmbeddedTemplates,
		}),
		Limit: o.limit, Check: o.check, Step: o.step, StartAtTask: o.startAtTask, FlushCache: o.flushCache, Preflight: o.preflight,
		Explain: o.explain || o.events != "" || o.junit != "", ExplainVars: o.explainVars, Live: o.live,
		AskedTags: addTags(nil, o.tags), AskedSkipTags: addTags(nil, o.skipTags),
	}
	if !o.onlyLooks() && !o.showsInventory {
		given, err := readPasswords(ctx, s.config, console)
		if errors.Is(err, terminal.ErrNoInput) {
			// As in Ansible, an unattended run of a project that sets ask_pass goes on without the password.
			warn(diag.Warning{Name: "no_terminal", Msg: err.Error()})
		} else if err != nil {
			return run, err
		}
		run.Password, run.BecomePassword = given.connection, given.become
	}
	keyring, err := vault.NewKeyring(s.vaultOptions(ctx))
	if err != nil {
		return run, err
	}
	python.UseKeyring(keyring)
	s.addHomes(python)
	run.Loader = loader.New(keyring, warn)
	run.Loader.DuplicateKeys = s.config.DuplicateKeys
	if run.ExtraVars, err = readExtraVars(o.extraVars, run.Loader, s.config.HashBehaviour); err != nil {
		return run, err
	}
	run.WholeResults = s.config.Display.Callback == awx.Callback || o.printsDocument(s.config) || printsAllResults(s.config) || o.tree != ""
	run.Sliced = awx.Sliced(run.ExtraVars)
	run.Inventory, err = inventory.Load(inventory.Options{
		Config: s.config, Loader: run.Loader, Warn: warn, Engine: run.Engine, ExtraVars: run.ExtraVars,
		Python: python, NoPython: o.nativeOnly, NoVarsFiles: o.noVarsFiles, LocalPython: ansiblebridge.ControllerPython,
	})
	if err != nil {
		return run, err
	}
	return run, s.limitHosts(run.Inventory)
}

// addHomes names the folders of the playbooks before the inventory is read, since their vars plugins may run then.
func (s *session) addHomes(python *ansiblebridge.Bridge) {
	var dirs []string
	switch dir := s.config.Commands.PlaybookDir; {
	case len(s.options.playbooks) > 0:
	case dir != "":
		dirs = append(dirs, config.Path(dir))
	default:
		python.RunNothingUnaskedIn(config.Path("."))
	}
	for _, playbook := range s.options.playbooks {
		// The name may also be that of a collection's playbook.
		if _, err := os.Stat(playbook); err == nil {
			dirs = append(dirs, filepath.Dir(config.Path(playbook)))
		}
	}
	for _, dir := range dirs {
		python.AddHome(dir)
		python.UseVarsPluginsOf(dir)
	}
}

// pluginFlags returns the flags that were given and that Ansible's connection and become plugins read.
func (s *session) pluginFlags() map[string]any {
	given := map[string]any{}
	for flag, name := range map[string]string{
		"user": "remote_user", "private-key": "private_key_file", "become-user": "become_user",
		"ssh-common-args": "ssh_common_args", "ssh-extra-args": "ssh_extra_args", "scp-extra-args": "scp_extra_args", "sftp-extra-args": "sftp_extra_args",
	} {
		if s.flags.Changed(flag) {
			given[name] = s.flags.Lookup(flag).Value.String()
		}
	}
	if s.flags.Changed("timeout") {
		given["timeout"] = s.options.timeout
	}
	return given
}

func (s *session) console(ctx context.Context) *terminal.Console {
	console := terminal.New(ctx, os.Stdin, s.report, os.Stderr)
	console.Countdown = func(until time.Time) { s.report.Emit(event.Countdown{Until: until}) }
	return console
}

func (s *session) vaultOptions(ctx context.Context) vault.Options {
	return vault.Options{
		Config: s.config, IDs: s.options.vaultIDs, PasswordFiles: s.options.vaultPasswordFiles, Warn: s.report.Warn,
		Prompt: func(question string) (string, error) { return s.console(ctx).Ask(question, false) },
	}
}

// limitHosts applies --limit. It is an error if no host is left, unless the inventory is empty.
func (s *session) limitHosts(hosts *inventory.Inventory) error {
	empty := len(hosts.Hosts()) == 0
	if empty && s.config.LocalhostWarning && !s.options.preflight {
		s.report.Warn(diag.Warning{
			Name: "empty_inventory", Msg: "the inventory is empty, so only localhost is available",
			Hint: `name an inventory with -i; "all" does not match this localhost`,
		})
	}
	if s.options.limit == "" {
		return nil
	}
	if err := hosts.SetLimit(s.options.limit); err != nil {
		return err
	}
	left, err := hosts.Select("all")
	if err == nil && len(left) == 0 && !empty && !s.options.showsInventory {
		return errors.New("--limit leaves no hosts to run on")
	}
	return err
}
