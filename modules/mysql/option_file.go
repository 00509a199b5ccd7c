package mysql

import (
	"strings"

	"goplay/internal/value"
	"goplay/modules/internal/dbserver"
)

// clientOptions returns the section [client] of an option file such as ~/.my.cnf, which is all that Ansible reads of it.
func clientOptions(path, text string) (map[string]string, error) {
	options, inClient := map[string]string{}, false
	for line := range strings.Lines(value.UnixLineEnds(strings.TrimPrefix(text, "\ufeff"))) {
		switch line = strings.TrimSpace(line); {
		case line == "" || line[0] == '#' || line[0] == ';':
		case line[0] == '!':
			return nil, dbserver.Unsupported("%s in %s", strings.Fields(line)[0], path)
		case line[0] == '[':
			inClient = strings.HasPrefix(strings.ToLower(line), "[client]")
		case inClient:
			name, setting, _ := strings.Cut(line, "=")
			name = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
			if strings.HasPrefix(name, "ssl") {
				return nil, dbserver.Unsupported("%s in %s", name, path)
			}
			options[name] = unquoted(strings.TrimSpace(setting))
		}
	}
	return options, nil
}

// unquoted reads a value as PyMySQL does, which knows neither escapes nor a comment at the end of a line.
func unquoted(setting string) string {
	if last := len(setting) - 1; last > 0 && setting[0] == setting[last] && (setting[0] == '"' || setting[0] == '\'') {
		return setting[1:last]
	}
	return setting
}

var optionEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)

// optionLine writes an option for the client to read.
func optionLine(name, setting string) string {
	return name + `="` + optionEscapes.Replace(setting) + "\"\n"
}
