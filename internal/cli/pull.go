package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"goplay/internal/diag"
	"goplay/internal/project/config"
	"goplay/internal/value"
	"goplay/internal/wait"
)

// pull holds the flags of the command that checks out a repository and runs its playbook on this machine.
type pull struct {
	url, directory, checkout, module                    string
	full, clean, acceptHostKey, verifyCommit, trackSubs bool
	onlyIfChanged, force, purge                         bool
	sleep                                               int
	// own holds these flags. All others go to the run.
	own *pflag.FlagSet
}

func pullCommand() *command {
	p := &pull{}
	return &command{
		name: "pull", link: "ansible-pull", operands: "-U URL [flags] [PLAYBOOK...]",
		summary: "check out a repository, and run its playbook here",
		about: "Clones or updates a git repository, and runs its playbooks on this machine.\n" +
			"Unless one is named, the playbook is HOSTNAME.yml or else local.yml.",
		groups: []flagGroup{
			plainGroup("Repository", p.flags),
			pick("What to run", selectionFlags, "inventory", "limit", "tags", "skip-tags", "extra-vars", "module-path"),
			{title: "How to run", declare: pullRunFlags},
			{title: "Connection", declare: connectionFlags},
			pick("Privileges", becomeFlags, "ask-become-pass", "become-password-file"),
			{title: "Vault", declare: vaultFlags},
			pick("Only in goplay", ownFlags, "explain", "explain-only", "explain-task", "explain-var", "live", "timings", "events", "junit", "fail-on-change", "native-only").asOwn(),
		},
		run: p.run,
	}
}

func (p *pull) flags(f *pflag.FlagSet) {
	p.own = f
	f.StringVarP(&p.url, "url", "U", "", "the repository's `URL`")
	f.StringVarP(&p.directory, "directory", "d", "", "check it out in `FOLDER`")
	f.StringVarP(&p.checkout, "checkout", "C", "", "the `BRANCH`, tag or commit")
	f.StringVarP(&p.module, "module-name", "m", "git", "the `KIND` of repository, which must be git")
	f.BoolVar(&p.full, "full", false, "clone the whole history")
	f.BoolVar(&p.clean, "clean", false, "discard local changes")
	f.BoolVar(&p.acceptHostKey, "accept-host-key", false, "accept the server's host key without checking it")
	f.BoolVar(&p.verifyCommit, "verify-commit", false, "check the commit's GPG signature")
	f.BoolVar(&p.trackSubs, "track-subs", false, "update submodules to their latest commits")
	f.BoolVarP(&p.onlyIfChanged, "only-if-changed", "o", false, "run only if the checkout has changed")
	f.BoolVarP(&p.force, "force", "f", false, "run even if the update failed")
	f.BoolVar(&p.purge, "purge", false, "remove the checkout afterwards")
	f.IntVarP(&p.sleep, "sleep", "s", 0, "first wait for a random time, up to `SECONDS`")
}

// pullRunFlags declares flags of a run whose short forms mean something else to pull.
func pullRunFlags(f *pflag.FlagSet, o *options, c *config.Config) {
	pick("", runFlags, "check", "diff", "flush-cache").declare(f, o, c)
	f.Lookup("check").Shorthand, f.Lookup("diff").Shorthand = "", ""
	pick("", listingFlags, "list-hosts").declare(f, o, c)
}

func (p *pull) run(ctx context.Context, s *session, playbooks []string) error {
	switch {
	case p.url == "":
		return badOption("name the repository with --url")
	case p.module != "git":
		return badOption("goplay pulls only with the module git, not with %s", p.module)
	case p.sleep < 0:
		return badOption("--sleep cannot be negative")
	case s.flags.Changed("connection") && s.config.Transport != "local":
		return badOption("pull runs on this machine, so --connection cannot be %s", s.config.Transport)
	}
	names := machineNames(ctx)
	p.directory = config.Path(cmp.Or(p.directory, filepath.Join(s.config.Home, "pull", names[0])))
	args := runArguments(s, p.own, names)
	s.report.Say("Starting Ansible Pull at " + time.Now().Format(time.DateTime))
	if p.sleep > 0 {
		seconds := rand.N(p.sleep)
		s.report.Say(fmt.Sprintf("Sleeping for %d seconds...", seconds))
		if err := wait.For(ctx, time.Duration(seconds)*time.Second); err != nil {
			return err
		}
	}
	switch changed, err := p.update(ctx, s); {
	case err != nil && (!p.force || ctx.Err() != nil):
		return err
	case err != nil:
		s.report.Warn(diag.Warning{Name: "stale_checkout", Msg: "the repository could not be updated, so the run uses what is there"})
	case p.onlyIfChanged && !changed:
		s.report.Say("Repository has not changed, quitting.")
		return nil
	}
	playbooks, err := p.choosePlaybooks(playbooks, names)
	if err != nil {
		return err
	}
	// The run reads the checkout's own ansible.cfg. It stays in this process, so that no command line shows its variables.
	if err := errors.Join(os.Chdir(p.directory), os.Setenv("PWD", p.directory)); err != nil {
		return err
	}
	s.report.Flush()
	code := execute(ctx, s.release, playbookProgram, slices.Concat(args, []string{"--"}, playbooks))
	if p.purge {
		p.remove(s)
	}
	return exitWith(code)
}

// runArguments returns the flags for the run. Files are found from the working folder, except that an inventory and the source
// of a vault id are found in the checkout, as in Ansible.
func runArguments(s *session, own *pflag.FlagSet, names []string) []string {
	o := &s.options
	for i, vars := range o.extraVars {
		if file, ok := strings.CutPrefix(vars, "@"); ok {
			o.extraVars[i] = "@" + config.Path(file)
		}
	}
	for i, list := range o.modulePaths {
		folders := filepath.SplitList(list)
		for j := range folders {
			folders[j] = config.Path(folders[j])
		}
		o.modulePaths[i] = strings.Join(folders, string(filepath.ListSeparator))
	}
	for i, file := range o.vaultPasswordFiles {
		o.vaultPasswordFiles[i] = config.Path(file)
	}
	for _, file := range []*string{&o.events, &o.junit} {
		if *file != "" {
			*file = config.Path(*file)
		}
	}
	limit := cmp.Or(o.limit, strings.Join(slices.Concat([]string{"localhost"}, names, []string{"127.0.0.1"}), ","))
	return append(s.givenFlags(func(name string) bool { return own.Lookup(name) != nil }), "--connection=local", "--limit="+limit)
}

// update runs the module git on this machine, in a session of its own. Like Ansible, it does so in check mode too.
func (p *pull) update(ctx context.Context, s *session) (changed bool, err error) {
	args := value.NewMap("repo", p.url, "dest", p.directory)
	for name, on := range map[string]bool{"force": p.clean, "accept_hostkey": p.acceptHostKey, "verify_commit": p.verifyCommit, "track_submodules": p.trackSubs} {
		if on {
			args.Set(name, true)
		}
	}
	if p.checkout != "" {
		args.Set("version", p.checkout)
	}
	if s.config.PrivateKeyFile != "" {
		args.Set("key_file", s.config.PrivateKeyFile)
	}
	if !p.full {
		args.Set("depth", 1)
	}
	// Of the settings, only those for output apply, and no variables do: the project's own may ask for passwords or for another user.
	settings := config.Default()
	settings.Display, settings.Verbosity = s.config.Display, s.config.Verbosity
	settings.Inventory, settings.Transport = []string{"localhost,"}, "local"
	git := &session{release: s.release, config: settings, flags: s.flags, options: options{nativeOnly: s.options.nativeOnly, noVarsFiles: true}}
	git.useAdhocOutput()
	s.report.Flush()
	git.report = newReport(settings, &git.options, &git.credentials)
	run, err := git.wire(ctx)
	if err == nil {
		err = git.runTask(ctx, run, "all", value.NewMap("ansible.builtin.git", args))
	}
	if code := finish(git.report, cmp.Or(context.Cause(ctx), err), git.outcome); code != exitOK {
		return false, exitWith(code)
	}
	return git.outcome.Changed, nil
}

func (p *pull) choosePlaybooks(named, machine []string) ([]string, error) {
	exists := func(name string) bool {
		if !filepath.IsAbs(name) {
			name = filepath.Join(p.directory, name)
		}
		info, err := os.Stat(name)
		return err == nil && !info.IsDir()
	}
	for _, name := range named {
		if !exists(name) {
			return nil, badOption("%s has no playbook %s", p.directory, name)
		}
	}
	if len(named) > 0 {
		return named, nil
	}
	short, _, _ := strings.Cut(machine[0], ".")
	usual := slices.Compact([]string{machine[0] + ".yml", short + ".yml", "local.yml"})
	if i := slices.IndexFunc(usual, exists); i >= 0 {
		return usual[i : i+1], nil
	}
	return nil, badOption("%s has none of the playbooks %s", p.directory, strings.Join(usual, ", ")).WithHint("name the playbook to run")
}

// remove deletes the checkout. With --force the folder may be something else, which is left alone.
func (p *pull) remove(s *session) {
	_, err := os.Stat(filepath.Join(p.directory, ".git"))
	if err == nil {
		err = errors.Join(os.Chdir("/"), os.RemoveAll(p.directory))
	}
	if err != nil {
		s.report.Warn(diag.Warning{Name: "not_purged", Msg: "the checkout was not removed: " + err.Error()})
	}
}

// machineNames lists this machine's full name first, and then its other and shorter names.
func machineNames(ctx context.Context) []string {
	host, _ := os.Hostname()
	host = cmp.Or(host, "localhost")
	var names []string
	for _, name := range []string{fullName(ctx, host), host} {
		short, _, _ := strings.Cut(name, ".")
		for _, one := range []string{name, short} {
			if !slices.Contains(names, one) {
				names = append(names, one)
			}
		}
	}
	return names
}

// fullName returns the first name with a dot that the host's address has, or else the host.
func fullName(ctx context.Context, host string) string {
	addresses, _ := net.DefaultResolver.LookupHost(ctx, host)
	if len(addresses) > 0 {
		names, _ := net.DefaultResolver.LookupAddr(ctx, addresses[0])
		for _, name := range names {
			if name = strings.TrimSuffix(name, "."); strings.Contains(name, ".") {
				return name
			}
		}
	}
	return host
}
