package pybridge

import (
	"strings"

	"goplay/internal/value"
)

// thinAction is one of Ansible's action plugins that, at least for some arguments, only calls a module.
type thinAction struct {
	// module is empty where the task's name also names the module.
	module   string
	freeForm string
	// partial says that for its usual arguments the plugin does more.
	partial bool
	// prepare makes the module's arguments of the task's. It reports false if the plugin would do more.
	prepare func(args *value.Map) bool
	// hint says which arguments will do.
	hint string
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

// kubernetesAction stands before helm and most other modules of kubernetes.core, to fetch the controller's files.
var kubernetesAction = &thinAction{
	partial: true, hint: "give kubeconfig and local_path as absolute paths, and a definition in place of src or template",
	prepare: func(args *value.Map) bool {
		for _, name := range []string{"kubeconfig", "local_path"} {
			if path, ok := value.Text(args.Value(name)); ok && !strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "~") {
				return false
			}
		}
		return args.Value("src") == nil && args.Value("template") == nil
	},
}

// thinActionOf returns nil for a plugin that does more, or is the user's own.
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
