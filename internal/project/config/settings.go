package config

// setting says where one value comes from and where it goes.
type setting struct {
	// name is Ansible's constant. The options of plugins have none.
	name string
	// keys lists section.key pairs, and env lists environment variables. A later one overrides an earlier one. A key
	// without a section is in [defaults].
	keys, env string
	// field points into a Config; its type decides how the text is read.
	field    any
	fallback string
}

// These types wrap fields whose Go type alone does not say how to parse their text.
type (
	// path is a file name, relative to the configuration file.
	path struct{ to *string }
	// paths is a list of them.
	paths struct {
		to        *[]string
		separator string
	}
	choice struct {
		to *string
		of []string
	}
	// optional is a boolean that may be left unset.
	optional struct{ to **bool }
)

func oneOf(to *string, of ...string) choice { return choice{to, of} }

func (c *Config) settings() []setting {
	var all []setting
	for _, group := range [][]setting{
		c.runSettings(), c.inventorySettings(), c.connectionSettings(), c.becomeSettings(),
		c.vaultSettings(), c.Display.settings(), c.Display.Colors.settings(), c.Commands.settings(), c.inert.settings(),
		c.Galaxy.settings(),
	} {
		all = append(all, group...)
	}
	return all
}

func (c *Config) runSettings() []setting {
	return []setting{
		// Later defaults refer to the home folder, so it comes first.
		{"ANSIBLE_HOME", "home", "ANSIBLE_HOME", path{&c.Home}, "~/.ansible"},
		{"DEFAULT_ROLES_PATH", "roles_path", "ANSIBLE_ROLES_PATH", paths{&c.RolesPath, ":"}, homeMark + "/roles:/usr/share/ansible/roles:/etc/ansible/roles"},
		{"COLLECTIONS_PATHS", "collections_paths collections_path", "ANSIBLE_COLLECTIONS_PATHS ANSIBLE_COLLECTIONS_PATH", paths{&c.CollectionsPath, ":"}, homeMark + "/collections:/usr/share/ansible/collections"},
		{"DEFAULT_MODULE_PATH", "library", "ANSIBLE_LIBRARY", paths{&c.ModulePath, ":"}, homeMark + "/plugins/modules:/usr/share/ansible/plugins/modules"},
		{"INTERPRETER_PYTHON", "interpreter_python", "ANSIBLE_PYTHON_INTERPRETER", &c.Python, "auto"},
		{"DEFAULT_ACTION_PLUGIN_PATH", "action_plugins", "ANSIBLE_ACTION_PLUGINS", paths{&c.ActionPath, ":"}, homeMark + "/plugins/action:/usr/share/ansible/plugins/action"},
		{"DEFAULT_CONNECTION_PLUGIN_PATH", "connection_plugins", "ANSIBLE_CONNECTION_PLUGINS", paths{&c.ConnectionPath, ":"}, homeMark + "/plugins/connection:/usr/share/ansible/plugins/connection"},
		{"BECOME_PLUGIN_PATH", "become_plugins", "ANSIBLE_BECOME_PLUGINS", paths{&c.BecomePath, ":"}, homeMark + "/plugins/become:/usr/share/ansible/plugins/become"},
		{"DEFAULT_FILTER_PLUGIN_PATH", "filter_plugins", "ANSIBLE_FILTER_PLUGINS", paths{&c.FilterPath, ":"}, homeMark + "/plugins/filter:/usr/share/ansible/plugins/filter"},
		{"DEFAULT_TEST_PLUGIN_PATH", "test_plugins", "ANSIBLE_TEST_PLUGINS", paths{&c.TestPath, ":"}, homeMark + "/plugins/test:/usr/share/ansible/plugins/test"},
		{"DEFAULT_LOOKUP_PLUGIN_PATH", "lookup_plugins", "ANSIBLE_LOOKUP_PLUGINS", paths{&c.LookupPath, ":"}, homeMark + "/plugins/lookup:/usr/share/ansible/plugins/lookup"},
		{"DEFAULT_VARS_PLUGIN_PATH", "vars_plugins", "ANSIBLE_VARS_PLUGINS", paths{&c.VarsPath, ":"}, homeMark + "/plugins/vars:/usr/share/ansible/plugins/vars"},
		{"VARIABLE_PLUGINS_ENABLED", "vars_plugins_enabled", "ANSIBLE_VARS_ENABLED", &c.VarsEnabled, "host_group_vars"},
		{"RUN_VARS_PLUGINS", "run_vars_plugins", "ANSIBLE_RUN_VARS_PLUGINS", oneOf(&c.RunVarsPlugins, "demand", "start"), "demand"},
		{"", "vars_host_group_vars.stage", "ANSIBLE_VARS_PLUGIN_STAGE", oneOf(&c.VarsFilesStage, "all", "inventory", "task"), ""},
		{"DEFAULT_JINJA2_EXTENSIONS", "jinja2_extensions", "ANSIBLE_JINJA2_EXTENSIONS", &c.JinjaExtensions, ""},
		{"DEFAULT_FORKS", "forks", "ANSIBLE_FORKS", &c.Forks, "5"},
		{"DEFAULT_VERBOSITY", "verbosity", "ANSIBLE_VERBOSITY", &c.Verbosity, ""},
		{"DEFAULT_POLL_INTERVAL", "poll_interval", "ANSIBLE_POLL_INTERVAL", &c.PollInterval, "15"},
		{"TASK_TIMEOUT", "task_timeout", "ANSIBLE_TASK_TIMEOUT", &c.TaskTimeout, ""},
		{"DEFAULT_STRATEGY", "strategy", "ANSIBLE_STRATEGY", &c.Strategy, "linear"},
		{"DEFAULT_GATHERING", "gathering", "ANSIBLE_GATHERING", oneOf(&c.Gathering, "implicit", "explicit", "smart"), "implicit"},
		{"DEFAULT_HASH_BEHAVIOUR", "hash_behaviour", "ANSIBLE_HASH_BEHAVIOUR", oneOf(&c.HashBehaviour, "replace", "merge"), "replace"},
		{"DEFAULT_MANAGED_STR", "ansible_managed", "", &c.AnsibleManaged, "Ansible managed"},
		{"GOPLAY_READ_AHEAD", "goplay.read_ahead", "GOPLAY_READ_AHEAD", &c.ReadAhead, "true"},
		{"GOPLAY_RUN_ONCE", "goplay.run_once", "GOPLAY_RUN_ONCE", oneOf(&c.RunOnce, "", "first_eligible", "first_host"), ""},
		{"GOPLAY_RESUME", "goplay.resume", "GOPLAY_RESUME", path{&c.ResumeFile}, ""},
		{"INJECT_FACTS_AS_VARS", "inject_facts_as_vars", "ANSIBLE_INJECT_FACT_VARS", &c.InjectFactsAsVars, "true"},
		{"DEFAULT_PRIVATE_ROLE_VARS", "private_role_vars", "ANSIBLE_PRIVATE_ROLE_VARS", optional{&c.PrivateRoleVars}, ""},
		{"ALLOW_BROKEN_CONDITIONALS", "allow_broken_conditionals", "ANSIBLE_ALLOW_BROKEN_CONDITIONALS", &c.BrokenConditionals, ""},
		{"ALLOW_EMBEDDED_TEMPLATES", "allow_embedded_templates", "ANSIBLE_ALLOW_EMBEDDED_TEMPLATES", &c.EmbeddedTemplates, "true"},
		{"FACTS_MODULES", "facts_modules", "ANSIBLE_FACTS_MODULES", &c.FactsModules, "smart"},
		{"DEFAULT_FORCE_HANDLERS", "force_handlers", "ANSIBLE_FORCE_HANDLERS", &c.ForceHandlers, ""},
		{"ANY_ERRORS_FATAL", "any_errors_fatal", "ANSIBLE_ANY_ERRORS_FATAL", &c.AnyErrorsFatal, ""},
		{"ERROR_ON_MISSING_HANDLER", "error_on_missing_handler", "ANSIBLE_ERROR_ON_MISSING_HANDLER", &c.ErrorOnMissingHandler, "true"},
		{"DEFAULT_NO_LOG", "no_log", "ANSIBLE_NO_LOG", &c.NoLog, ""},
		{"DIFF_ALWAYS", "diff.always", "ANSIBLE_DIFF_ALWAYS", &c.Diff, ""},
		{"MAX_FILE_SIZE_FOR_DIFF", "max_diff_size", "ANSIBLE_MAX_DIFF_SIZE", &c.MaxDiffSize, "104448"},
		{"TAGS_RUN", "tags.run", "ANSIBLE_RUN_TAGS", &c.Tags, ""},
		{"TAGS_SKIP", "tags.skip", "ANSIBLE_SKIP_TAGS", &c.SkipTags, ""},
		{"CACHE_PLUGIN", "fact_caching", "ANSIBLE_CACHE_PLUGIN", &c.FactCaching, "memory"},
		{"CACHE_PLUGIN_CONNECTION", "fact_caching_connection", "ANSIBLE_CACHE_PLUGIN_CONNECTION", path{&c.FactCachingConnection}, ""},
		{"CACHE_PLUGIN_PREFIX", "fact_caching_prefix", "ANSIBLE_CACHE_PLUGIN_PREFIX", &c.FactCachingPrefix, ""},
		{"CACHE_PLUGIN_TIMEOUT", "fact_caching_timeout", "ANSIBLE_CACHE_PLUGIN_TIMEOUT", &c.FactCachingTimeout, "86400"},
		{"RETRY_FILES_ENABLED", "retry_files_enabled", "ANSIBLE_RETRY_FILES_ENABLED", &c.RetryFiles, ""},
		{"RETRY_FILES_SAVE_PATH", "retry_files_save_path", "ANSIBLE_RETRY_FILES_SAVE_PATH", path{&c.RetryFilesPath}, ""},
		{"DUPLICATE_YAML_DICT_KEY", "duplicate_dict_key", "ANSIBLE_DUPLICATE_YAML_DICT_KEY", oneOf(&c.DuplicateKeys, "warn", "error", "ignore"), "warn"},
	}
}

func (c *Config) inventorySettings() []setting {
	return []setting{
		{"DEFAULT_HOST_LIST", "inventory", "ANSIBLE_INVENTORY", paths{&c.Inventory, ","}, DefaultInventory},
		{"INVENTORY_ENABLED", "inventory.enable_plugins", "ANSIBLE_INVENTORY_ENABLED", &c.InventoryPlugins, "host_list, script, auto, yaml, ini, toml"},
		{"HOST_PATTERN_MISMATCH", "inventory.host_pattern_mismatch", "ANSIBLE_HOST_PATTERN_MISMATCH", oneOf(&c.HostPatternMismatch, "warning", "error", "ignore"), "warning"},
		{"TRANSFORM_INVALID_GROUP_CHARS", "force_valid_group_names", "ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS", oneOf(&c.InvalidGroupChars, "never", "always", "ignore", "silently"), "never"},
		{"INVENTORY_IGNORE_EXTS", "inventory_ignore_extensions inventory.ignore_extensions", "ANSIBLE_INVENTORY_IGNORE", &c.InventoryIgnoreExts, ""},
		{"INVENTORY_IGNORE_PATTERNS", "inventory_ignore_patterns inventory.ignore_patterns", "ANSIBLE_INVENTORY_IGNORE_REGEX", &c.InventoryIgnorePatterns, ""},
		{"INVENTORY_UNPARSED_IS_FAILED", "inventory.unparsed_is_failed", "ANSIBLE_INVENTORY_UNPARSED_FAILED", &c.UnparsedIsFailed, ""},
		{"INVENTORY_ANY_UNPARSED_IS_FAILED", "inventory.any_unparsed_is_failed", "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", &c.AnyUnparsedIsFailed, ""},
		{"INVENTORY_UNPARSED_WARNING", "inventory.inventory_unparsed_warning", "ANSIBLE_INVENTORY_UNPARSED_WARNING", &c.UnparsedWarning, "true"},
		{"", "inventory_plugins.use_extra_vars", "ANSIBLE_INVENTORY_USE_EXTRA_VARS", &c.InventoryUsesExtraVars, ""},
		{"LOCALHOST_WARNING", "localhost_warning", "ANSIBLE_LOCALHOST_WARNING", &c.LocalhostWarning, "true"},
	}
}

func (c *Config) connectionSettings() []setting {
	return []setting{
		{"DEFAULT_TRANSPORT", "transport", "ANSIBLE_TRANSPORT", &c.Transport, "ssh"},
		{"DEFAULT_REMOTE_USER", "remote_user", "ANSIBLE_REMOTE_USER", &c.RemoteUser, ""},
		{"DEFAULT_REMOTE_PORT", "remote_port", "ANSIBLE_REMOTE_PORT", &c.RemotePort, ""},
		{"DEFAULT_TIMEOUT", "timeout ssh_connection.timeout", "ANSIBLE_TIMEOUT ANSIBLE_SSH_TIMEOUT", &c.Timeout, "10"},
		{"DEFAULT_PRIVATE_KEY_FILE", "private_key_file", "ANSIBLE_PRIVATE_KEY_FILE", path{&c.PrivateKeyFile}, ""},
		{"DEFAULT_EXECUTABLE", "executable", "ANSIBLE_EXECUTABLE", &c.Executable, "/bin/sh"},
		{"HOST_KEY_CHECKING", "host_key_checking ssh_connection.host_key_checking", "ANSIBLE_HOST_KEY_CHECKING ANSIBLE_SSH_HOST_KEY_CHECKING", &c.HostKeyChecking, "true"},
		{"DEFAULT_ASK_PASS", "ask_pass", "ANSIBLE_ASK_PASS", &c.AskPass, ""},
		{"CONNECTION_PASSWORD_FILE", "connection_password_file", "ANSIBLE_CONNECTION_PASSWORD_FILE", path{&c.PasswordFile}, ""},
		{"", "remote_tmp", "ANSIBLE_REMOTE_TEMP ANSIBLE_REMOTE_TMP", &c.RemoteTmp, ""},
		{"", "async_dir", "ANSIBLE_ASYNC_DIR", &c.AsyncDir, ""},
		{"", "system_tmpdirs", "ANSIBLE_SYSTEM_TMPDIRS", &c.SystemTmpDirs, ""},
		{"", "connection.retries ssh_connection.retries", "ANSIBLE_SSH_RETRIES", &c.SSHRetries, ""},
		{"", "", "ANSIBLE_PRIVATE_KEY", &c.PrivateKey, ""},
		{"", "", "ANSIBLE_PRIVATE_KEY_PASSPHRASE", &c.PrivateKeyPassphrase, ""},
		{"", "ssh_connection.ssh_args", "ANSIBLE_SSH_ARGS", &c.SSHArgs, ""},
		{"", "ssh_connection.ssh_common_args", "ANSIBLE_SSH_COMMON_ARGS", &c.SSHCommonArgs, ""},
		{"", "ssh_connection.ssh_extra_args", "ANSIBLE_SSH_EXTRA_ARGS", &c.SSHExtraArgs, ""},
		{"", "ssh_connection.ssh_executable", "ANSIBLE_SSH_EXECUTABLE", &c.SSHExecutable, ""},
		{"", "ssh_connection.pkcs11_provider", "ANSIBLE_PKCS11_PROVIDER", &c.PKCS11Provider, ""},
		{"GOPLAY_SSH_CLIENT", "goplay.ssh_client", "GOPLAY_SSH_CLIENT", oneOf(&c.SSHClient, "auto", "builtin", "system"), "auto"},
		{"", "docker_connection.extra_cli_args", "", &c.Docker.ExtraArgs, ""},
		{"", "docker_connection.working_dir", "ANSIBLE_DOCKER_WORKING_DIR", &c.Docker.WorkDir, ""},
		{"", "docker_connection.privileged", "ANSIBLE_DOCKER_PRIVILEGED", &c.Docker.Privileged, ""},
		{"", "docker_connection.timeout", "ANSIBLE_DOCKER_TIMEOUT", &c.Docker.Timeout, ""},
		{"", "podman_executable", "ANSIBLE_PODMAN_EXECUTABLE", &c.Podman.Program, ""},
		{"", "podman_extra_args", "ANSIBLE_PODMAN_EXTRA_ARGS", &c.Podman.ExtraArgs, ""},
		{"", "podman_timeout", "ANSIBLE_PODMAN_TIMEOUT", &c.Podman.Timeout, ""},
		{"", "chroot_connection.exe", "ANSIBLE_CHROOT_EXE", &c.Chroot.Program, ""},
		{"", "chroot_connection.disable_root_check", "ANSIBLE_CHROOT_DISABLE_ROOT_CHECK", &c.Chroot.SkipRootCheck, ""},
	}
}

func (c *Config) becomeSettings() []setting {
	all := []setting{
		{"DEFAULT_BECOME", "privilege_escalation.become", "ANSIBLE_BECOME", &c.Become, ""},
		{"DEFAULT_BECOME_METHOD", "privilege_escalation.become_method", "ANSIBLE_BECOME_METHOD", &c.BecomeMethod, "sudo"},
		{"DEFAULT_BECOME_USER", "privilege_escalation.become_user", "ANSIBLE_BECOME_USER", &c.BecomeUser, "root"},
		{"DEFAULT_BECOME_EXE", "privilege_escalation.become_exe", "ANSIBLE_BECOME_EXE", &c.BecomeExe, ""},
		{"DEFAULT_BECOME_FLAGS", "privilege_escalation.become_flags", "ANSIBLE_BECOME_FLAGS", &c.BecomeFlags, ""},
		{"DEFAULT_BECOME_ASK_PASS", "privilege_escalation.become_ask_pass", "ANSIBLE_BECOME_ASK_PASS", &c.BecomeAskPass, ""},
		{"BECOME_ALLOW_SAME_USER", "privilege_escalation.become_allow_same_user", "ANSIBLE_BECOME_ALLOW_SAME_USER", &c.BecomeAllowSameUser, ""},
		{"AGNOSTIC_BECOME_PROMPT", "privilege_escalation.agnostic_become_prompt", "ANSIBLE_AGNOSTIC_BECOME_PROMPT", &c.AgnosticBecomePrompt, "true"},
		{"BECOME_PASSWORD_FILE", "become_password_file", "ANSIBLE_BECOME_PASSWORD_FILE", path{&c.BecomePasswordFile}, ""},
		{"", "", "ANSIBLE_BECOME_PASS", &c.BecomePassword, ""},
	}
	all = append(all, c.Sudo.settings("sudo_become_plugin", "ANSIBLE_SUDO")...)
	all = append(all, c.Su.settings("su_become_plugin", "ANSIBLE_SU")...)
	return append(all, c.Doas.settings("doas_become_plugin", "ANSIBLE_DOAS")...)
}

func (m *BecomeMethod) settings(section, env string) []setting {
	return []setting{
		{"", section + ".user", env + "_USER", &m.User, ""},
		{"", section + ".executable", env + "_EXE", &m.Exe, ""},
		{"", section + ".flags", env + "_FLAGS", &m.Flags, ""},
		{"", section + ".password", env + "_PASS", &m.Password, ""},
	}
}

func (c *Config) vaultSettings() []setting {
	return []setting{
		{"DEFAULT_ASK_VAULT_PASS", "ask_vault_pass", "ANSIBLE_ASK_VAULT_PASS", &c.AskVaultPass, ""},
		{"DEFAULT_VAULT_PASSWORD_FILE", "vault_password_file", "ANSIBLE_VAULT_PASSWORD_FILE", path{&c.VaultPasswordFile}, ""},
		{"DEFAULT_VAULT_IDENTITY", "vault_identity", "ANSIBLE_VAULT_IDENTITY", &c.VaultIdentity, "default"},
		{"DEFAULT_VAULT_IDENTITY_LIST", "vault_identity_list", "ANSIBLE_VAULT_IDENTITY_LIST", &c.VaultIdentities, ""},
		{"DEFAULT_VAULT_ID_MATCH", "vault_id_match", "ANSIBLE_VAULT_ID_MATCH", &c.VaultIDMatch, ""},
	}
}

func (d *Display) settings() []setting {
	return []setting{
		{"DEFAULT_STDOUT_CALLBACK", "stdout_callback", "ANSIBLE_STDOUT_CALLBACK", &d.Callback, "default"},
		{"CALLBACKS_ENABLED", "callback_whitelist callbacks_enabled", "ANSIBLE_CALLBACK_WHITELIST ANSIBLE_CALLBACKS_ENABLED", &d.Callbacks, ""},
		{"DEFAULT_CALLBACK_PLUGIN_PATH", "callback_plugins", "ANSIBLE_CALLBACK_PLUGINS", paths{&d.CallbackPath, ":"}, homeMark + "/plugins/callback:/usr/share/ansible/plugins/callback"},
		{"", "callback_result_format", "ANSIBLE_CALLBACK_RESULT_FORMAT", oneOf(&d.ResultFormat, "json", "yaml"), "json"},
		{"", "callback_result_indentation", "ANSIBLE_CALLBACK_RESULT_INDENTATION", &d.ResultIndent, "4"},
		{"", "callback_format_pretty", "ANSIBLE_CALLBACK_FORMAT_PRETTY", optional{&d.Pretty}, ""},
		{"DISPLAY_SKIPPED_HOSTS", "display_skipped_hosts", "ANSIBLE_DISPLAY_SKIPPED_HOSTS", &d.SkippedHosts, "true"},
		{"", "display_ok_hosts", "ANSIBLE_DISPLAY_OK_HOSTS", &d.OKHosts, "true"},
		{"", "display_failed_stderr", "ANSIBLE_DISPLAY_FAILED_STDERR", &d.FailedToStderr, ""},
		{"VERBOSE_TO_STDERR", "verbose_to_stderr", "ANSIBLE_VERBOSE_TO_STDERR", &d.VerboseToStderr, ""},
		{"", "check_mode_markers", "ANSIBLE_CHECK_MODE_MARKERS", &d.CheckMarkers, ""},
		{"SHOW_CUSTOM_STATS", "show_custom_stats", "ANSIBLE_SHOW_CUSTOM_STATS", &d.CustomStats, ""},
		{"", "show_per_host_start", "ANSIBLE_SHOW_PER_HOST_START", &d.HostStart, ""},
		{"", "show_task_path_on_failure", "ANSIBLE_SHOW_TASK_PATH_ON_FAILURE", &d.TaskPathOnFailure, ""},
		{"DEPRECATION_WARNINGS", "deprecation_warnings", "ANSIBLE_DEPRECATION_WARNINGS", &d.Deprecations, "true"},
		{"DIFF_CONTEXT", "diff.context", "ANSIBLE_DIFF_CONTEXT", &d.DiffContext, "3"},
		{"DEFAULT_LOG_PATH", "log_path", "ANSIBLE_LOG_PATH", path{&d.LogPath}, ""},
		{"GOPLAY_MUTE_WARNINGS", "goplay.mute_warnings", "GOPLAY_MUTE_WARNINGS", &d.Muted, ""},
		{"GOPLAY_PREFLIGHT_ACCEPT", "goplay.preflight_accept", "GOPLAY_PREFLIGHT_ACCEPT", &d.PreflightAccept, ""},
		{"GOPLAY_PREFLIGHT_STRICT", "goplay.preflight_strict", "GOPLAY_PREFLIGHT_STRICT", &d.PreflightStrict, ""},
		{"GOPLAY_STATUS_LINE", "goplay.status_line", "GOPLAY_STATUS_LINE", &d.StatusLine, "true"},
		{"ANSIBLE_NOCOLOR", "nocolor", "ANSIBLE_NOCOLOR", &d.NoColor, ""},
		{"ANSIBLE_FORCE_COLOR", "force_color", "ANSIBLE_FORCE_COLOR", &d.ForceColor, ""},
	}
}

func (c *Colors) settings() []setting {
	return []setting{
		{"COLOR_OK", "colors.ok", "ANSIBLE_COLOR_OK", &c.OK, "green"},
		{"COLOR_CHANGED", "colors.changed", "ANSIBLE_COLOR_CHANGED", &c.Changed, "yellow"},
		{"COLOR_SKIP", "colors.skip", "ANSIBLE_COLOR_SKIP", &c.Skip, "cyan"},
		{"COLOR_INCLUDED", "colors.included", "ANSIBLE_COLOR_INCLUDED", &c.Included, "cyan"},
		{"COLOR_UNREACHABLE", "colors.unreachable", "ANSIBLE_COLOR_UNREACHABLE", &c.Unreachable, "bright red"},
		{"COLOR_ERROR", "colors.error", "ANSIBLE_COLOR_ERROR", &c.Error, "red"},
		{"COLOR_WARN", "colors.warn", "ANSIBLE_COLOR_WARN", &c.Warn, "bright purple"},
		{"COLOR_DEPRECATE", "colors.deprecate", "ANSIBLE_COLOR_DEPRECATE", &c.Deprecate, "purple"},
		{"COLOR_VERBOSE", "colors.verbose", "ANSIBLE_COLOR_VERBOSE", &c.Verbose, "blue"},
		{"COLOR_DEBUG", "colors.debug", "ANSIBLE_COLOR_DEBUG", &c.Debug, "dark gray"},
		{"COLOR_DIFF_ADD", "colors.diff_add", "ANSIBLE_COLOR_DIFF_ADD", &c.DiffAdd, "green"},
		{"COLOR_DIFF_REMOVE", "colors.diff_remove", "ANSIBLE_COLOR_DIFF_REMOVE", &c.DiffRemove, "red"},
		{"COLOR_DIFF_LINES", "colors.diff_lines", "ANSIBLE_COLOR_DIFF_LINES", &c.DiffLines, "cyan"},
	}
}

func (i *inert) settings() []setting {
	return []setting{
		{"DEFAULT_LOCAL_TMP", "local_tmp", "ANSIBLE_LOCAL_TEMP", path{&i.localTmp}, homeMark + "/tmp"},
		{"ANSIBLE_PIPELINING", "pipelining connection.pipelining", "ANSIBLE_PIPELINING", &i.pipelining, ""},
		{"DEFAULT_KEEP_REMOTE_FILES", "keep_remote_files", "ANSIBLE_KEEP_REMOTE_FILES", &i.keepRemoteFiles, ""},
		{"DEFAULT_MODULE_COMPRESSION", "module_compression", "", &i.compression, "ZIP_DEFLATED"},
		{"ACTION_WARNINGS", "action_warnings", "ANSIBLE_ACTION_WARNINGS", &i.actionWarnings, "true"},
		{"DEFAULT_DEBUG", "debug", "ANSIBLE_DEBUG", &i.debug, ""},
		{"DEFAULT_JINJA2_NATIVE", "jinja2_native", "ANSIBLE_JINJA2_NATIVE", &i.nativeJinja, "true"},
	}
}
