package executor

import (
	"cmp"
	"strings"

	"goplay/internal/ansiblebridge"
	"goplay/internal/diag"
	"goplay/internal/host/sshclient"
	"goplay/internal/host/transport"
	"goplay/internal/project/config"
	"goplay/parser"
)

// connectionSettings reads how to reach the view's host: from variables, else keywords, else the configuration.
func (k *keywords) connectionSettings() transport.Settings {
	scope, options := k.view.scope, &k.view.runner.options
	c, defaults := scope.place.context, options.Config
	s := transport.Settings{
		Kind:  k.connectionKind(),
		Name:  scope.host.name,
		Shell: k.textVar(defaults.Executable, "ansible_shell_executable"),
	}
	s.TempDirs = k.tempDirs()
	switch s.Kind {
	case "local":
		// All local hosts are one machine, so they share one entry in the connection pool.
		s.Name, s.Dir = "localhost", scope.dir
		return s
	case "kubectl":
		s.Address, s.Kubectl = k.textVar(s.Name, "ansible_host"), k.kubectlSettings()
		return s
	case "docker":
		return k.dockerSettings(s)
	case "podman":
		return k.podmanSettings(s)
	case "chroot":
		return k.chrootSettings(s)
	}
	s.SSHClient = k.sshClient()
	s.SSHProgram = k.textVar(defaults.SSHExecutable, "ansible_ssh_executable")
	s.PKCS11Provider = k.textVar(defaults.PKCS11Provider, "ansible_ssh_pkcs11_provider")
	s.WindowsShell = k.windowsShell()
	s.Address = k.textVar(s.Name, "ansible_ssh_host", "ansible_host")
	s.Port = k.integer(k.variable(c.Port, "ansible_ssh_port", "ansible_port"), defaults.RemotePort)
	s.User = k.text(k.variable(c.RemoteUser, "ansible_ssh_user", "ansible_user"), defaults.RemoteUser)
	s.Password = k.textVar(options.Password, "ansible_ssh_password", "ansible_ssh_pass", "ansible_password")
	if s.KeyFile = k.textVar(defaults.PrivateKeyFile, "ansible_ssh_private_key_file", "ansible_private_key_file"); s.KeyFile != "" {
		s.KeyFile = config.Path(s.KeyFile)
	}
	s.Key = k.textVar(defaults.PrivateKey, "ansible_ssh_private_key", "ansible_private_key")
	s.KeyPassphrase = k.textVar(defaults.PrivateKeyPassphrase, "ansible_ssh_private_key_passphrase", "ansible_private_key_passphrase")
	s.LeadingSSHArgs = k.textVar(defaults.SSHArgs, "ansible_ssh_args")
	s.SSHArgs = strings.TrimSpace(strings.Join([]string{
		k.textVar(defaults.SSHCommonArgs, "ansible_ssh_common_args"),
		k.textVar(defaults.SSHExtraArgs, "ansible_ssh_extra_args"),
	}, " "))
	s.HostKeyChecking = k.flag(k.variable(nil, "ansible_ssh_host_key_checking", "ansible_host_key_checking"), defaults.HostKeyChecking)
	s.Timeout = k.seconds(k.variable(nil, "ansible_ssh_timeout", "ansible_timeout"), defaults.Timeout)
	s.Retries = k.integer(k.variable(nil, "ansible_ssh_retries"), defaults.SSHRetries)
	return s
}

func (k *keywords) sshClient() sshclient.Choice {
	choice := sshclient.Choice(k.textVar(k.view.runner.options.Config.SSHClient, "goplay_ssh_client"))
	if choice != sshclient.Auto && choice != sshclient.Builtin && choice != sshclient.System && k.err == nil {
		k.err = diag.Errorf(diag.General, diag.Pos{}, "goplay_ssh_client must be auto, builtin or system, not %q", choice)
	}
	return choice
}

// connectionKind returns the transport's name for the connection of the view's host.
func (k *keywords) connectionKind() string {
	r := k.view.runner
	return r.connectionKind(k.text(k.variable(k.view.scope.place.context.Connection, "ansible_connection"), r.config.Transport))
}

// connectionKind returns the transport's name for a connection plugin.
func (r *Runner) connectionKind(name string) string {
	short := r.options.Python.NativeName(ansiblebridge.Connection, name)
	return cmp.Or(map[string]string{"smart": "ssh", "paramiko": "ssh", "paramiko_ssh": "ssh"}[short], short)
}

// unsupported fails the task if a variable that goplay cannot act on has a value.
func (k *keywords) unsupported(name string) {
	if k.textVar("", name) != "" && k.err == nil {
		k.err = diag.Errorf(diag.Unsupported, k.variable(nil, name).Pos, "goplay does not support the variable %s", name)
	}
}

func (k *keywords) tempDirs() transport.TempDirs {
	defaults := k.view.runner.options.Config
	system := strings.Join(defaults.SystemTmpDirs, "\x00")
	if variable := k.variable(nil, "ansible_system_tmpdirs"); variable != nil {
		folders := strings.Split(strings.Join(k.texts(variable), ","), ",")
		for i, folder := range folders {
			folders[i] = strings.TrimSpace(folder)
		}
		system = strings.Join(folders, "\x00")
	}
	return transport.TempDirs{
		Remote: k.textVar(defaults.RemoteTmp, "ansible_remote_tmp"), System: system, Async: k.textVar(defaults.AsyncDir, "ansible_async_dir"),
	}
}

// becomeMethod returns the transport's name for the become method, or "" if the task has no become.
func (k *keywords) becomeMethod(own *keywords) string {
	c, r := k.view.scope.place.context, k.view.runner
	if on := k.variable(nil, "ansible_become"); !k.flag(on, false) && (on != nil || !own.flag(c.Become, r.config.Become)) {
		return ""
	}
	from, method := own, c.BecomeMethod
	if variable := k.variable(nil, "ansible_become_method"); variable != nil {
		from, method = k, variable
	}
	return r.options.Python.NativeName(ansiblebridge.Become, from.text(method, r.config.BecomeMethod))
}

// become reads which user to run as. own renders the keywords for the task's own host, and k renders the variables.
func (k *keywords) become(own *keywords) transport.Become {
	c, options := k.view.scope.place.context, &k.view.runner.options
	defaults := options.Config
	method := k.becomeMethod(own)
	if method == "" {
		return transport.Become{}
	}
	read := func(keyword *parser.Setting, usual string, names ...string) string {
		if variable := k.variable(nil, names...); variable != nil {
			return k.text(variable, usual)
		}
		return own.text(keyword, usual)
	}
	special, prefix := defaults.Method(method), "ansible_"+method
	if method == "sudo" {
		k.unsupported("ansible_sudo_chdir")
	}
	return transport.Become{
		Method: method, EvenIfSame: defaults.BecomeAllowSameUser,
		User:  read(c.BecomeUser, cmp.Or(special.User, defaults.BecomeUser), prefix+"_user", "ansible_become_user"),
		Exe:   read(c.BecomeExe, cmp.Or(special.Exe, defaults.BecomeExe), prefix+"_exe", "ansible_become_exe"),
		Flags: read(c.BecomeFlags, cmp.Or(special.Flags, defaults.BecomeFlags), prefix+"_flags", "ansible_become_flags"),
		Password: k.textVar(cmp.Or(options.BecomePassword, special.Password, defaults.BecomePassword),
			prefix+"_password", prefix+"_pass", "ansible_become_pass", "ansible_become_password"),
	}
}
