package pybridge

import "goplay/internal/value"

// thinAction is one of Ansible's action plugins that, at least for some arguments, only calls a module.
type thinAction struct {
	module   string
	freeForm string
	// partial says that for its usual arguments the plugin does more.
	partial bool
	// prepare makes the module's arguments of the task's. It reports false if the plugin would do more.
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
