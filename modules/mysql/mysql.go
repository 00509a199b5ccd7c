// Package mysql has the modules of community.mysql, for MySQL and MariaDB. They run the host's client, so that a login
// through the socket is the become user's.
package mysql

import (
	"strings"

	"goplay/modules"
	"goplay/modules/internal/dbserver"
)

const product dbserver.Product = "MySQL"

// Definitions lists the family's modules.
var Definitions = []modules.Definition{
	define("mysql_db", "Creates, drops, dumps or imports MySQL and MariaDB databases.",
		"As in Ansible, the encoding and collation of an existing database stay as they are.", func() modules.Module { return &database{} }),
	define("mysql_user", "Creates, changes or drops an account of MySQL or MariaDB, with its privileges.",
		"Privileges are compared as sets. A plugin_auth_string is set on each run, unless the plugin is mysql_native_password or pam.",
		func() modules.Module { return &user{} }),
}

func define(name, summary, notes string, create func() modules.Module) modules.Definition {
	return modules.Definition{
		Name: "community.mysql." + name, Aliases: []string{"ansible.mysql." + name, "community.general." + name},
		Summary: summary, Notes: notes, New: create, Groups: []string{"community.mysql.all", "ansible.mysql.all"},
	}
}

func identifier(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

var literalEscapes = strings.NewReplacer(`\`, `\\`, "'", `\'`, "\x00", `\0`, "\n", `\n`, "\r", `\r`, "\x1a", `\Z`)

// literal quotes text for a session in which a backslash escapes, as the prelude makes sure.
func literal(text string) string { return "'" + literalEscapes.Replace(text) + "'" }

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
