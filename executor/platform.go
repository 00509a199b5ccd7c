package executor

import (
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/host/transport"
	"goplay/modules"
)

const windowsHosts = "a Windows host has ansible_connection: winrm or psrp, or else ssh with ansible_shell_type: cmd or powershell"

// windowsShell returns "powershell" or "cmd" for a Windows host. A POSIX host's login shell makes no difference.
func (k *keywords) windowsShell() string {
	if name := modules.ShortName(k.textVar("", "ansible_shell_type")); name == "powershell" || name == "cmd" {
		return name
	}
	return ""
}

// checkPlatform refuses a module, or a way of connecting, that does not suit the host's system.
func (r *route) checkPlatform(definition *modules.Definition, settings transport.Settings, become transport.Become) error {
	name, isWindows := modules.ShortName(definition.Name), settings.WindowsShell != ""
	switch platform := definition.Platform; {
	case !transport.HasConnection(settings.Kind):
		return r.errorf(diag.Unsupported, "goplay has no connection %s", settings.Kind)
	case become.Method != "" && !transport.HasBecomeMethod(become.Method):
		return r.errorf(diag.Unsupported, "goplay has no become method %s", become.Method)
	case isWindows && become.Method != "":
		return r.errorf(diag.Unsupported, "the become method %s does not work on a Windows host", become.Method).
			WithHint("set become_method: runas, or log in as the user that the task needs and set ansible_become: false")
	case isWindows && platform == modules.POSIX:
		return r.errorf(diag.Unsupported, "the module %s cannot run on a Windows host; %s", name, r.runner.windowsCounterpart(name))
	case !isWindows && platform == modules.Windows:
		return r.errorf(diag.Unsupported, "the module %s needs a Windows host; on this one use %s", name, strings.TrimPrefix(name, "win_")).
			WithHint(windowsHosts)
	}
	return nil
}

func (r *Runner) windowsCounterpart(name string) string {
	registry := r.options.Modules
	for _, definition := range registry.All() {
		if slices.Contains(definition.Counterparts, name) {
			return "use " + modules.ShortName(definition.Name)
		}
	}
	switch counterpart := "win_" + name; {
	case registry.Find(counterpart) != nil:
		return "use " + counterpart
	case moduleNames{registry}.Exists(counterpart):
		return "goplay lacks " + counterpart + ", so use win_shell"
	}
	return "use win_shell"
}
