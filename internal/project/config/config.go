// Package config reads ansible.cfg and the ANSIBLE_* environment variables.
package config

import (
	"time"

	"goplay/internal/diag"
)

// Config holds every setting that goplay acts on. Command-line flags overwrite its fields.
type Config struct {
	// File is the absolute path of the ansible.cfg that was read, if any.
	File string
	// Warnings are the problems found while loading. The caller prints them.
	Warnings []diag.Warning
	// Refusal names a setting that a run cannot honour. Only Read sets it.
	Refusal error

	Home                                         string
	Inventory, RolesPath, CollectionsPath        []string
	ActionPath, FilterPath, TestPath, LookupPath []string
	ModulePath, JinjaExtensions                  []string
	ConnectionPath, BecomePath                   []string
	// VarsPath is searched for vars plugins, and VarsEnabled names those that run only when asked to.
	VarsPath, VarsEnabled []string
	// RunVarsPlugins is "demand" or "start". VarsFilesStage overrides it for group_vars and host_vars.
	RunVarsPlugins, VarsFilesStage string

	Forks, Verbosity, PollInterval int
	TaskTimeout                    time.Duration
	Strategy, Gathering            string
	HashBehaviour, AnsibleManaged  string
	// RunOnce is "", "first_eligible" or "first_host".
	RunOnce string
	// ReadAhead lets a task's questions to its host share a round trip with those of later tasks.
	ReadAhead bool
	// PrivateRoleVars is nil unless it was set, since writing false differs from leaving it out.
	PrivateRoleVars                              *bool
	InjectFactsAsVars                            bool
	BrokenConditionals, EmbeddedTemplates        bool
	FactsModules, InventoryPlugins               []string
	ForceHandlers, AnyErrorsFatal                bool
	MaxDiffSize                                  int
	ErrorOnMissingHandler, NoLog, Diff           bool
	Tags, SkipTags                               []string
	FactCaching                                  string
	FactCachingConnection, FactCachingPrefix     string
	FactCachingTimeout                           time.Duration
	RetryFiles                                   bool
	RetryFilesPath, ResumeFile                   string
	DuplicateKeys, HostPatternMismatch           string
	InvalidGroupChars                            string
	InventoryIgnoreExts, InventoryIgnorePatterns []string
	UnparsedIsFailed, AnyUnparsedIsFailed        bool
	UnparsedWarning, LocalhostWarning            bool
	InventoryUsesExtraVars                       bool

	Transport, RemoteUser                            string
	RemotePort, SSHRetries                           int
	Timeout                                          time.Duration
	PrivateKeyFile, PrivateKey, PrivateKeyPassphrase string
	SSHArgs, SSHCommonArgs, SSHExtraArgs, Executable string
	RemoteTmp, AsyncDir                              string
	SystemTmpDirs                                    []string
	HostKeyChecking, AskPass                         bool
	PasswordFile                                     string
	// SSHClient is "auto", "builtin" or "system".
	SSHClient, SSHExecutable, PKCS11Provider string
	// Docker, Podman and Chroot hold the settings of those connections.
	Docker, Podman, Chroot Container

	Become, BecomeAskPass, BecomeAllowSameUser       bool
	BecomeMethod, BecomeUser, BecomeExe, BecomeFlags string
	BecomePassword, BecomePasswordFile               string
	AgnosticBecomePrompt                             bool
	// Sudo, Su and Doas hold the settings made for one method, which override the general ones.
	Sudo, Su, Doas BecomeMethod

	AskVaultPass, VaultIDMatch       bool
	VaultPasswordFile, VaultIdentity string
	VaultIdentities                  []string

	Display Display
	Galaxy  Galaxy

	// Python is the interpreter_python setting: a host's Python, or a word that starts with "auto".
	Python string

	Commands Commands

	inert inert
	// origins maps the name of each setting that was made to its file or variable.
	origins map[string]string
}

// inert holds settings that have no effect in goplay. They tune Ansible's internals, but playbooks look them up.
type inert struct {
	compression                 string
	localTmp                    string
	pipelining, keepRemoteFiles bool
	actionWarnings              bool
	debug, nativeJinja          bool
}

// Container holds the settings of the docker, podman or chroot connection. Each of them has only some.
type Container struct {
	Program, ExtraArgs, WorkDir string
	Timeout                     time.Duration
	Privileged, SkipRootCheck   bool
}

// BecomeMethod holds the settings of one become method. Each is empty unless it was set.
type BecomeMethod struct{ User, Exe, Flags, Password string }

// Display holds the settings that shape output.
type Display struct {
	// Callback names the format of standard output, and Callbacks any additions to it.
	Callback  string
	Callbacks []string
	// CallbackPath is searched for callback plugins.
	CallbackPath []string
	// ResultFormat is "json" or "yaml".
	ResultFormat string
	ResultIndent int
	// Pretty is nil when the format decides.
	Pretty *bool

	SkippedHosts, OKHosts, FailedToStderr, VerboseToStderr  bool
	CheckMarkers, CustomStats, HostStart, TaskPathOnFailure bool
	Deprecations                                            bool
	DiffContext                                             int
	LogPath                                                 string
	// Muted names the warnings that are switched off.
	Muted []string
	// PreflightAccept lists, one a line, the findings that the project accepts.
	PreflightAccept string
	// PreflightStrict fails --preflight for what it could not check, too.
	PreflightStrict bool
	// StatusLine lets a terminal show what a slow task is waiting for.
	StatusLine bool

	NoColor, ForceColor bool
	Colors              Colors
}

// Colors names the colour of each kind of line, as Ansible spells colours.
type Colors struct {
	OK, Changed, Skip, Included, Unreachable, Error string
	Warn, Deprecate, Verbose, Debug                 string
	DiffAdd, DiffRemove, DiffLines                  string
}

// Default returns the settings that hold when nothing is configured.
func Default() *Config {
	c := &Config{origins: map[string]string{}}
	for _, s := range c.settings() {
		if s.fallback != "" {
			// This cannot fail: the defaults are constants, and the tests parse them all.
			_ = c.assign(s, source{text: s.fallback})
		}
	}
	return c
}

// Method returns the settings made for one become method alone.
func (c *Config) Method(name string) BecomeMethod {
	switch name {
	case "sudo":
		return c.Sudo
	case "su":
		return c.Su
	case "doas":
		return c.Doas
	}
	return BecomeMethod{}
}

// Get returns a setting's value by the name that ansible-config gives it, as a playbook value.
func (c *Config) Get(name string) (any, bool) {
	switch name {
	case "CONFIG_FILE":
		return plain(&c.File), true
	case "DEFAULT_PRIVATE_ROLE_VARS":
		return c.PrivateRoleVars != nil && *c.PrivateRoleVars, true
	}
	for _, s := range c.settings() {
		if s.name != "" && s.name == name {
			return plain(s.field), true
		}
	}
	return nil, false
}
