// Package postgresql has the modules of community.postgresql. They run the host's psql, so that a peer login is the become user's.
package postgresql

import (
	"goplay/modules"
	"goplay/modules/internal/dbserver"
)

const product dbserver.Product = "PostgreSQL"

// Definitions lists the family's modules.
var Definitions = []modules.Definition{
	define("postgresql_db", "Creates, changes or drops a PostgreSQL database.",
		"The states dump, restore and rename are left to Ansible's module.", func() modules.Module { return &database{} }),
	define("postgresql_ext", "Adds, updates or drops an extension in a PostgreSQL database.", "", func() modules.Module { return &extension{} }),
	define("postgresql_privs", "Grants or revokes privileges on PostgreSQL's objects, or membership in a role.",
		"As in Ansible, state=absent with type=default_privs revokes all default privileges on tables, sequences, functions and types.",
		func() modules.Module { return &privileges{} }),
	define("postgresql_query", "Runs SQL in a PostgreSQL database, and returns its rows.",
		"Check mode runs it and rolls it back. A plan lists it, and does not run it.", func() modules.Module { return &query{} }),
	define("postgresql_schema", "Creates, changes or drops a schema in a PostgreSQL database.", "", func() modules.Module { return &schema{} }),
	define("postgresql_user", "Creates, changes or drops a PostgreSQL role.",
		"A password can be compared only by a login that may read pg_authid. Any other sets it on each run.", func() modules.Module { return &role{} }),
}

func define(name, summary, notes string, create func() modules.Module) modules.Definition {
	return modules.Definition{
		Name: "community.postgresql." + name, Aliases: []string{"community.general." + name}, Summary: summary, Notes: notes, New: create,
		Groups: []string{"community.postgresql.all"},
	}
}
