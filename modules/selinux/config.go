package selinux

import "strings"

// The settings of /etc/selinux/config.
const modeKey, policyKey = "SELINUX=", "SELINUXTYPE="

// valueOf returns what a line gives a key. libselinux takes the policy's key indented and in any case, but not the mode's.
func valueOf(line, key string) (string, bool) {
	if trimmed := strings.TrimSpace(line); key == policyKey && len(trimmed) >= len(key) && strings.EqualFold(trimmed[:len(key)], key) {
		line = key + trimmed[len(key):]
	}
	rest, ok := strings.CutPrefix(line, key)
	return strings.TrimSpace(rest), ok
}

// configuredMode returns the first mode in the file, which is the one that counts.
func configuredMode(text string) string {
	for line := range strings.Lines(text) {
		if mode, ok := valueOf(line, modeKey); ok {
			return mode
		}
	}
	return ""
}

// configuredPolicy returns the last policy in the file, which is the one that counts.
func configuredPolicy(text string) (policy string) {
	for line := range strings.Lines(text) {
		if name, ok := valueOf(line, policyKey); ok {
			policy = name
		}
	}
	return policy
}

// assign replaces each line for a key, or adds one. As in Ansible, all lines then end in a plain newline.
func assign(text, key, setting string) string {
	var out strings.Builder
	found := false
	for line := range strings.Lines(text) {
		if _, ok := valueOf(line, key); ok {
			line, found = key+setting, true
		}
		out.WriteString(strings.TrimRight(line, "\r\n") + "\n")
	}
	if !found {
		out.WriteString(key + setting + "\n")
	}
	return out.String()
}
