package commands

import (
	"path"
	"slices"
	"strings"
)

// betterModules names, for a program or a program and its subcommand, the module that does the same job and
// can tell whether it changed anything.
var betterModules = map[string]string{
	"mkdir": "file", "rmdir": "file", "rm": "file", "ln": "file", "touch": "file", "chmod": "file", "chown": "file", "chgrp": "file",
	"cp": "copy", "install": "copy", "rsync": "synchronize", "sed -i": "replace or lineinfile",
	"tar": "unarchive or archive", "unzip": "unarchive", "wget": "get_url", "curl": "get_url or uri",
	"git clone": "git", "git pull": "git", "git checkout": "git",
	"apt": "apt", "apt-get": "apt", "dpkg -i": "apt", "apt-key": "apt_key", "add-apt-repository": "apt_repository",
	"dnf": "dnf", "yum": "dnf", "pip install": "pip", "pip3 install": "pip",
	"systemctl": "systemd", "service": "service", "crontab": "cron", "sysctl": "sysctl", "modprobe": "modprobe",
	"mount": "mount", "umount": "mount", "ufw": "ufw", "update-alternatives": "alternatives", "locale-gen": "locale_gen",
	"hostnamectl set-hostname": "hostname", "timedatectl set-timezone": "timezone",
	"useradd": "user", "usermod": "user", "userdel": "user", "adduser": "user", "groupadd": "group", "groupdel": "group",
	"kubectl apply": "k8s", "kubectl create": "k8s", "kubectl delete": "k8s", "kubectl patch": "k8s", "kubectl get": "k8s_info",
}

// alwaysChanges is the reason of a command that has neither creates nor removes.
func alwaysChanges(line string) string {
	const reason = "a command always reports a change"
	if module := betterModule(line); module != "" {
		return reason + "; the " + module + " module would know if it made one"
	}
	return reason + ", unless it has creates or changed_when"
}

func betterModule(line string) string {
	line, _, _ = strings.Cut(strings.TrimSpace(line), "\n")
	words := strings.Fields(line)
	start := slices.IndexFunc(words, func(word string) bool { return word != "sudo" && word != "env" && !strings.Contains(word, "=") })
	if start < 0 {
		return ""
	}
	program := path.Base(words[start])
	for _, word := range words[start+1:] {
		if module := betterModules[program+" "+word]; module != "" {
			return module
		}
	}
	return betterModules[program]
}
