package ansiblebridge

import (
	"strings"

	"goplay/internal/value"
)

// thinAction is one of Ansible's action plugins that, at least for some arguments, only calls a module.
type thinAction struct {
	// module is the module to call. It is empty if that has the same name as the plugin.
	module   string
	freeForm string
	// partial is set if the plugin usually does more than call the module.
	partial bool
	// prepare turns the task's arguments into the module's. It returns false if, with these arguments, the plugin would
	// do more than call the module.
	prepare func(args *value.Map) bool
}

const commandLine = "_raw_params"

var thinActions = map[string]*thinAction{
	"ansible.builtin.command": {module: "ansible.builtin.command", freeForm: commandLine, prepare: moveCommand},
	"ansible.builtin.shell": {module: "ansible.builtin.command", freeForm: commandLine, prepare: func(args *value.Map) bool {
		args.Set("_uses_shell", true)
		return moveCommand(args)
	}},
	"ansible.builtin.dnf": {module: "ansible.builtin.dnf", prepare: func(args *value.Map) bool { return !args.Has("use_backend") && !args.Has("use") }},
	"ansible.builtin.uri": {module: "ansible.builtin.uri", partial: true, prepare: func(args *value.Map) bool {
		return staysOnHost(args) || args.Value("src") == nil && args.Value("body_format") != "form-multipart"
	}},
	"ansible.builtin.copy": {module: "ansible.builtin.copy", partial: true, prepare: func(args *value.Map) bool {
		return staysOnHost(args) && !args.Has("content")
	}},
}

// kubernetesAction is the action plugin of helm and most other kubernetes.core modules. In Ansible it sends files from
// the controller to the host.
var kubernetesAction = &thinAction{
	partial: true,
	prepare: func(args *value.Map) bool {
		for _, name := range []string{"kubeconfig", "local_path"} {
			if path, ok := value.Text(args.Value(name)); ok && !strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "~") {
				return false
			}
		}
		return args.Value("src") == nil && args.Value("template") == nil
	},
}

// thinActionOf returns nil if the plugin does more than call a module, or is the user's own.
func thinActionOf(found *resolution) *thinAction {
	switch {
	case found.OwnAction:
		return nil
	case strings.HasPrefix(found.Action, "kubernetes.core.") && found.Path != "":
		return kubernetesAction
	}
	return thinActions[found.Action]
}

func moveCommand(args *value.Map) bool {
	if command, ok := args.Get("cmd"); ok && !args.Has(commandLine) {
		args.Delete("cmd")
		args.Set(commandLine, command)
	}
	return true
}

func staysOnHost(args *value.Map) bool {
	remote, _ := value.ParseBool(args.Value("remote_src"))
	return remote
}
