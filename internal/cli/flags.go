package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"goplay/internal/output/report"
	"goplay/internal/project/config"
)

// options holds the flags that have no setting. A flag that has one overwrites its field in config.Config.
type options struct {
	playbooks                                   []string
	extraVars, vaultIDs, vaultPasswordFiles     []string
	limit, startAtTask, generate, doc           string
	check, step, flushCache, version            bool
	listHosts, listTasks, listTags, syntaxCheck bool
	nativeOnly                                  bool

	preflight, explain, live, timings, failOnChange bool
	explainVars                                     []string
	focus                                           report.Focus
	events, junit                                   string

	// command is plan, apply or empty. out is the file that plan writes, and approved the one that apply reads.
	command, out, approved string

	// asAnsible says that goplay was called by one of Ansible's names.
	asAnsible bool
	// adhoc and showsInventory mark those two commands. tree is the folder of --tree.
	adhoc, showsInventory bool
	tree                  string
	// noVarsFiles marks the session in which pull updates its checkout.
	noVarsFiles bool

	// apply merges these into the settings.
	inventories, modulePaths, tags, skipTags []string
	timeout, verbosity                       int
}

// flagAliases maps Ansible's other spellings to the flags' own names.
var flagAliases = map[string]string{
	"inventory-file": "inventory", "key-file": "private-key",
	"conn-pass-file": "connection-password-file", "become-pass-file": "become-password-file",
	"ask-vault-pass": "ask-vault-password", "vault-pass-file": "vault-password-file",
}

var exclusiveFlags = [][2]string{
	{"ask-pass", "connection-password-file"}, {"ask-become-pass", "become-password-file"}, {"ask-vault-password", "vault-password-file"},
}

// flagGroup is a section of the help.
type flagGroup struct {
	title string
	// own marks the flags that Ansible lacks. They cannot be abbreviated, so Ansible's abbreviations stay unambiguous.
	own     bool
	declare func(*pflag.FlagSet, *options, *config.Config)
	// aliases adds to flagAliases.
	aliases map[string]string
}

// generalGroup is part of every command.
var generalGroup = flagGroup{title: "General", declare: generalFlags}

var playbookGroups = []flagGroup{
	{title: "What to run", declare: selectionFlags},
	{title: "How to run", declare: runFlags},
	{title: "Looking without running", declare: listingFlags},
	{title: "Connection", declare: connectionFlags},
	{title: "Privileges", declare: becomeFlags},
	{title: "Vault", declare: vaultFlags},
	{title: "Only in goplay", declare: ownFlags, own: true},
	{title: "Plans", declare: planFlags, own: true},
}

func selectionFlags(f *pflag.FlagSet, o *options, _ *config.Config) {
	f.StringArrayVarP(&o.inventories, "inventory", "i", nil, "a `SOURCE` of hosts: a file, a folder, or names with commas")
	f.StringVarP(&o.limit, "limit", "l", "", "run only on hosts that match `PATTERN`, or are listed in @FILE")
	f.StringArrayVarP(&o.tags, "tags", "t", nil, "run only tasks with one of these `TAGS`")
	f.StringArrayVar(&o.skipTags, "skip-tags", nil, "leave out tasks with one of these `TAGS`")
	f.StringVar(&o.startAtTask, "start-at-task", "", "start at the first task with this `NAME`")
	f.StringArrayVarP(&o.extraVars, "extra-vars", "e", nil, "set `VARS`: key=value, JSON, YAML or @FILE")
	f.StringArrayVarP(&o.modulePaths, "module-path", "M", nil, "folders of your own modules, as a `PATH`")
}

func runFlags(f *pflag.FlagSet, o *options, c *config.Config) {
	f.BoolVarP(&o.check, "check", "C", false, "change nothing; say what would change")
	f.BoolVarP(&c.Diff, "diff", "D", c.Diff, "show how files change")
	f.BoolVar(&o.step, "step", false, "ask before each task")
	f.IntVarP(&c.Forks, "forks", "f", c.Forks, "work on `N` hosts at once")
	f.BoolVar(&c.ForceHandlers, "force-handlers", c.ForceHandlers, "run notified handlers on failed hosts too")
	f.BoolVar(&o.flushCache, "flush-cache", false, "forget the cached facts of the inventory's hosts")
}

func listingFlags(f *pflag.FlagSet, o *options, _ *config.Config) {
	f.BoolVar(&o.listHosts, "list-hosts", false, "list each play's hosts")
	f.BoolVar(&o.listTasks, "list-tasks", false, "list each play's tasks")
	f.BoolVar(&o.listTags, "list-tags", false, "list each play's tags")
	f.BoolVar(&o.syntaxCheck, "syntax-check", false, "only read the playbooks and their roles")
}

func generalFlags(f *pflag.FlagSet, o *options, _ *config.Config) {
	f.CountVarP(&o.verbosity, "verbose", "v", "show more; repeat for still more")
	f.BoolVar(&o.version, "version", false, "show the version and where settings come from")
	f.BoolP("help", "h", false, "show this help")
}

func connectionFlags(f *pflag.FlagSet, o *options, c *config.Config) {
	f.StringVarP(&c.Transport, "connection", "c", c.Transport, "reach hosts by `KIND`, such as ssh or local")
	f.StringVarP(&c.RemoteUser, "user", "u", c.RemoteUser, "log in as `USER`")
	f.StringVar(&c.PrivateKeyFile, "private-key", c.PrivateKeyFile, "log in with the key in `FILE`")
	f.BoolVarP(&c.AskPass, "ask-pass", "k", c.AskPass, "ask for the login password")
	f.StringVar(&c.PasswordFile, "connection-password-file", c.PasswordFile, "read the login password from `FILE`")
	f.IntVarP(&o.timeout, "timeout", "T", int(c.Timeout/time.Second), "give up connecting after `SECONDS`")
	f.StringVar(&c.SSHCommonArgs, "ssh-common-args", c.SSHCommonArgs, "`OPTIONS` as for ssh, such as -J bastion")
	f.StringVar(&c.SSHExtraArgs, "ssh-extra-args", c.SSHExtraArgs, "more such `OPTIONS`")
	f.String("scp-extra-args", "", "no effect, with a warning: goplay has no scp to give `OPTIONS` to")
	f.String("sftp-extra-args", "", "the same for sftp's `OPTIONS`")
}

func becomeFlags(f *pflag.FlagSet, _ *options, c *config.Config) {
	f.BoolVarP(&c.Become, "become", "b", c.Become, "run tasks as another user")
	f.StringVar(&c.BecomeUser, "become-user", c.BecomeUser, "that `USER`")
	f.StringVar(&c.BecomeMethod, "become-method", c.BecomeMethod, "by `METHOD`: sudo, su or doas")
	f.BoolVarP(&c.BecomeAskPass, "ask-become-pass", "K", c.BecomeAskPass, "ask for the method's password")
	f.StringVar(&c.BecomePasswordFile, "become-password-file", c.BecomePasswordFile, "read that password from `FILE`")
}

func vaultFlags(f *pflag.FlagSet, o *options, c *config.Config) {
	f.BoolVarP(&c.AskVaultPass, "ask-vault-password", "J", c.AskVaultPass, "ask for the vault password")
	f.StringArrayVar(&o.vaultPasswordFiles, "vault-password-file", nil, "read a vault password from `FILE`, or run it")
	f.StringArrayVar(&o.vaultIDs, "vault-id", nil, "a vault password as `[ID@]SOURCE`: a file, a script or prompt")
}

func ownFlags(f *pflag.FlagSet, o *options, c *config.Config) {
	f.BoolVar(&o.preflight, "preflight", false, "list what goplay cannot run; connect to no host")
	f.BoolVar(&o.explain, "explain", false, "say why each task was skipped, ok or changed")
	f.StringSliceVar(&o.focus.Statuses, "explain-only", nil, "explain only these `RESULTS`: changed, skipped, ok or failed")
	f.StringArrayVar(&o.focus.Tasks, "explain-task", nil, "explain only the task with this `NAME`, or at FILE:LINE")
	f.StringArrayVar(&o.explainVars, "explain-var", nil, "show where the variable `NAME`, or a key in it, gets its value")
	f.BoolVar(&o.live, "live", false, "show the output of commands as it comes")
	f.BoolVar(&o.timings, "timings", false, "list the slowest tasks at the end")
	f.StringVar(&o.events, "events", "", "write each event to `FILE`, as a line of JSON")
	f.StringVar(&o.junit, "junit", "", "write the results to `FILE`, as JUnit XML")
	f.StringVar(&c.ResumeFile, "resume", c.ResumeFile, "keep the owed handlers in `FILE`, and run those that it has")
	f.BoolVar(&o.failOnChange, "fail-on-change", false, "exit with 6 if anything changed, or would change")
	f.StringVar(&c.RunOnce, "run-once", c.RunOnce, "the `HOST` for run_once and pause: first_eligible or first_host")
	f.BoolVar(&o.nativeOnly, "native-only", false, "run no Python: refuse the modules and plugins that goplay lacks")
	f.StringVar(&o.doc, "doc", "", "print the options of `MODULE`")
	f.StringVar(&o.generate, "generate", "", "print `WHAT`: the man page (man), or completions for bash, zsh or fish")
}

// apply checks the parsed flags, and merges them into the settings.
func (o *options) apply(flags *pflag.FlagSet, c *config.Config) error {
	if err := o.validate(flags, c); err != nil {
		return usageError{err}
	} else if err := o.readExplainFlags(); err != nil {
		return usageError{err}
	}
	if o.inventories != nil {
		c.Inventory = nil
	}
	for _, source := range o.inventories {
		if !strings.Contains(source, ",") {
			source = config.Path(source)
		}
		c.Inventory = append(c.Inventory, source)
	}
	for _, path := range o.modulePaths {
		for _, folder := range slices.Backward(filepath.SplitList(path)) {
			c.ModulePath = slices.Insert(c.ModulePath, 0, config.Path(folder))
		}
	}
	for _, file := range []*string{&c.PrivateKeyFile, &c.PasswordFile, &c.BecomePasswordFile} {
		if *file != "" && *file != "-" {
			*file = config.Path(*file)
		}
	}
	c.Tags, c.SkipTags = addTags(c.Tags, o.tags), addTags(c.SkipTags, o.skipTags)
	if o.listTags && len(c.Tags)+len(c.SkipTags) == 0 {
		c.Tags = []string{"all", "never"}
	}
	c.Timeout = time.Duration(o.timeout) * time.Second
	c.Verbosity += o.verbosity
	return nil
}

func (o *options) validate(flags *pflag.FlagSet, c *config.Config) error {
	for _, pair := range exclusiveFlags {
		if flags.Changed(pair[0]) && flags.Changed(pair[1]) {
			return fmt.Errorf("--%s cannot be used with --%s", pair[0], pair[1])
		}
	}
	switch {
	case c.Forks < 1:
		return fmt.Errorf("--forks must be at least 1, not %d", c.Forks)
	case !slices.Contains([]string{"", "first_eligible", "first_host"}, c.RunOnce):
		return fmt.Errorf("--run-once must be first_eligible or first_host, not %q", c.RunOnce)
	}
	return nil
}

// addTags appends the tags of each comma-separated list, without duplicates.
func addTags(tags, lists []string) []string {
	for _, list := range lists {
		for tag := range strings.SplitSeq(list, ",") {
			if tag = strings.TrimSpace(tag); !slices.Contains(tags, tag) {
				tags = append(tags, tag)
			}
		}
	}
	return tags
}

func (o *options) onlyLooks() bool {
	return o.listHosts || o.listTasks || o.listTags || o.syntaxCheck || o.preflight
}
