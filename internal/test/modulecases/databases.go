package modulecases

import (
	"strings"

	"goplay/internal/test/testenv"
)

var databases = Family{
	Name: "databases", Place: InMachine, Share: 4,
	generators: []generator{
		{"postgresql_db", 1, postgresqlDatabaseCase}, {"postgresql_user", 4, postgresqlUserCase}, {"postgresql_schema", 1, postgresqlSchemaCase},
		{"postgresql_ext", 1, postgresqlExtensionCase}, {"postgresql_privs", 4, postgresqlPrivilegesCase}, {"postgresql_query", 1, postgresqlQueryCase},
		{"mysql_db", 1, mysqlDatabaseCase}, {"mysql_user", 6, mysqlUserCase},
	},
	reset:     testenv.InstallDatabases + script("databases_reset"),
	probe:     script("databases_probe"),
	arbitrary: []rewrite{replacing(`SCRAM-SHA-256[^"]+`, "SCRAM")},
}

// postgresql adds statements to the setup, and has the task run as the server's own user.
func (d *draft) postgresql(statements ...string) {
	d.Keywords["become"], d.Keywords["become_user"] = true, "postgres"
	d.sh(`printf '%%s;\n' %s | pg -v ON_ERROR_STOP=1 generated`, strings.Join(statements, ";\n"))
}

// perhaps returns the statement in so many cases of a hundred.
func (d *draft) perhaps(percent int, statement string) string {
	if d.chance(percent) {
		return statement
	}
	return ""
}

// oddName returns a name that needs quotes.
func (d *draft) oddName() string { return "<id>" + pick(d, "", "", "-Shop", " it's", "é") }

func postgresqlDatabaseCase(d *draft) {
	name := d.oddName()
	d.postgresql("CREATE ROLE <id>", d.perhaps(60, `CREATE DATABASE "`+name+`"`+pick(d, "", " OWNER <id>", " CONNECTION LIMIT 3")))
	d.set("name", name)
	d.maybe(25, "state", "absent")
	d.maybe(50, "owner", "<id>", "postgres")
	d.maybe(30, "conn_limit", 3, "0", -1)
	d.maybe(30, "encoding", "UTF-8", "utf8")
	d.maybe(30, "comment", "it's", `a\b`, "")
	d.flags(15, "force")
}

func postgresqlUserCase(d *draft) {
	name := d.oddName()
	options := some(d, 0, 3, "CREATEDB", "NOINHERIT", "PASSWORD 'it''s'", "CONNECTION LIMIT 3", "VALID UNTIL '2040-01-31'")
	d.postgresql(d.perhaps(70, `CREATE USER "`+name+`" `+strings.Join(options, " ")+d.perhaps(30, `; ALTER ROLE "`+name+`" SET work_mem = '8MB'`)))
	d.set("name", name)
	d.maybe(15, "state", "absent")
	d.maybe(60, "password", "it's", "it's", `a\b é`, "", "md50123456789abcdef0123456789abcdef")
	d.maybe(40, "role_attr_flags", "CREATEDB", "nocreatedb", "INHERIT", "NOLOGIN")
	d.maybe(25, "conn_limit", 3, -1)
	d.maybe(25, "expires", "2040-01-31", "Jan 31 2040", "2041-01-01 10:00+02")
	d.maybe(20, "comment", "it's", "")
	d.maybe(25, "configuration", object{"work_mem": "8MB"}, object{"lock_timeout": "5s"})
	d.flags(20, "reset_unspecified_configuration")
}

func postgresqlSchemaCase(d *draft) {
	name := d.oddName()
	d.postgresql("CREATE ROLE <id>", d.perhaps(60, `CREATE SCHEMA "`+name+`"`+pick(d, "", " AUTHORIZATION <id>", " CREATE TABLE t ()")))
	d.Args["name"], d.Args["login_db"] = name, "generated"
	d.maybe(35, "state", "absent")
	d.maybe(50, "owner", "<id>", "postgres")
	d.maybe(30, "comment", "it's")
	d.flags(40, "cascade_drop")
}

func postgresqlExtensionCase(d *draft) {
	d.sh(`cd /usr/share/postgresql/*/extension; echo "default_version = '2'" >%s; touch %s %s; cd "$DIR"`, "<id>.control", "<id>--1.sql", "<id>--1--2.sql")
	d.postgresql(pick(d, "", "CREATE EXTENSION <id>", "CREATE EXTENSION <id> VERSION '1'"))
	d.Args["name"], d.Args["login_db"] = "<id>", "generated"
	d.maybe(25, "state", "absent")
	d.maybe(60, "version", "1", "2", "latest", "3")
	d.flags(20, "cascade")
}

func postgresqlPrivilegesCase(d *draft) {
	d.postgresql(append([]string{"CREATE ROLE <id>", "CREATE ROLE <id>_staff", `CREATE SCHEMA <id> CREATE TABLE a () CREATE TABLE "B b" ()`}, some(d, 0, 3,
		"GRANT SELECT ON <id>.a TO <id>", "GRANT ALL ON ALL TABLES IN SCHEMA <id> TO <id> WITH GRANT OPTION", "GRANT USAGE ON SCHEMA <id> TO <id>",
		"GRANT <id>_staff TO <id>", "ALTER DEFAULT PRIVILEGES IN SCHEMA <id> GRANT SELECT ON TABLES TO <id>")...)...)
	d.Args["login_db"], d.Args["roles"] = "generated", "<id>"
	d.maybe(35, "state", "absent")
	d.maybe(30, "grant_option", true, false)
	switch d.set("type", "table", "table", "schema", "group", "default_privs"); d.Args["type"] {
	case "table":
		d.Args["schema"] = "<id>"
		d.set("objs", "a", "a,B b", "ALL_IN_SCHEMA", "missing")
		d.set("privs", "SELECT", "select,insert", "ALL")
		d.maybe(25, "roles", "PUBLIC", "<id>,<id>_staff", "<id>_missing")
		d.maybe(15, "fail_on_role", false)
	case "schema":
		d.Args["objs"] = "<id>"
		d.set("privs", "USAGE", "ALL")
	case "group":
		d.Args["objs"] = "<id>_staff"
	default:
		d.Args["schema"], d.Args["objs"] = "<id>", "TABLES"
		d.set("privs", "SELECT", "INSERT", "ALL")
	}
}

// postgresqlQueryCase has only statements whose status tells the truth, and that find nothing to do a second time.
func postgresqlQueryCase(d *draft) {
	d.postgresql("CREATE TABLE <id> (n int, note text)", d.perhaps(50, "INSERT INTO <id> VALUES (1, 'it''s')"))
	d.Args["login_db"] = "generated"
	d.set("query", "SELECT *, %s::text AS given FROM <id>", "DELETE FROM <id> WHERE note = %s RETURNING n",
		"INSERT INTO <id> SELECT 2, %s WHERE NOT EXISTS (TABLE <id>)")
	d.set("positional_args", list{"it's"}, list{`a\b; --`}, list{nil})
}

func (d *draft) mysql(statements ...string) {
	d.sh(`printf '%%s;\n' %s | mariadb`, strings.Join(statements, ";\n"))
}

func mysqlDatabaseCase(d *draft) {
	name := d.oddName()
	d.mysql("SET NAMES utf8mb4", d.perhaps(50, "CREATE DATABASE `"+name+"`"))
	d.set("name", name, list{name, "<id>_two"})
	d.maybe(35, "state", "absent")
	d.maybe(30, "encoding", "latin1", "utf8mb4")
	d.maybe(20, "collation", "utf8mb4_bin")
}

func mysqlUserCase(d *draft) {
	host := pick(d, "localhost", "%", "10.0.0.%")
	account := "<id>@'" + host + "'"
	setup := []string{"CREATE DATABASE <id>", "CREATE TABLE <id>.t (a int, b int)"}
	if d.chance(75) {
		setup = append(setup, "CREATE USER "+account+pick(d, "", " IDENTIFIED BY 'it''s'", " IDENTIFIED VIA unix_socket")+d.perhaps(20, " REQUIRE SSL"))
		for _, grant := range some(d, 0, 3, "ALL ON <id>.*", "SELECT, INSERT ON <id>.*", "PROCESS ON *.*", "SELECT (a, b) ON <id>.t", "SELECT ON <id>.t") {
			setup = append(setup, "GRANT "+grant+" TO "+account+d.perhaps(20, " WITH GRANT OPTION"))
		}
	}
	d.mysql(setup...)
	d.Args["name"], d.Args["host"] = "<id>", host
	d.maybe(10, "state", "absent")
	d.maybe(50, "password", "it's", "it's", `a\b é`)
	d.maybe(15, "update_password", "on_create")
	if d.chance(80) {
		d.set("priv", strings.Join(append(some(d, 0, 1, "*.*:USAGE", "*.*:PROCESS,REPLICATION CLIENT", "<id>.t:SELECT (b)", "<id>.t:SELECT,UPDATE (b, a)"),
			pick(d, "<id>.*:ALL", "<id>.*:insert,select", "<id>.*:SELECT,GRANT", "`<id>`.*:ALL,GRANT")), "/"))
		d.maybe(40, pick(d, "append_privs", "subtract_privs"), true)
	}
	d.maybe(15, "tls_requires", object{"SSL": nil}, object{"subject": "/CN=a"})
	d.maybe(10, "resource_limits", object{"MAX_USER_CONNECTIONS": 4})
	d.flags(10, "locked", "host_all")
}

var deliberateDatabaseDifferences = []exception{
	{
		"`mysql_user` with privileges that the server words otherwise", "mysql_user", fieldRules,
		func(e evidence, f fault) bool { return f.name == ".msg" && e.has("priv") },
	},
	{
		"`subtract_privs` of a privilege that is part of `ALL`, or of `ALL` from an account that has only some", "mysql_user", outcomeRules,
		func(e evidence, _ fault) bool {
			return e.has("subtract_privs") && (e.startsBy("GRANT ALL") || strings.Contains(e.given("priv"), ":ALL"))
		},
	},
}
