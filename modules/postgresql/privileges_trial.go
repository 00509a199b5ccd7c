package postgresql

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"goplay/internal/lazy"
	"goplay/modules/internal/dbserver"
)

// catalog says where the server keeps the access lists of one kind of object. All but table are SQL expressions.
type catalog struct{ table, name, list, namespace string }

// tableList has the privileges on a table's columns too, since a REVOKE on the table takes those away.
const tableList = `(relacl::text[] || ARRAY(SELECT format('%s on %I', unnest(attacl), attname) FROM pg_attribute WHERE attrelid = pg_class.oid))`

var catalogs = map[string]catalog{
	"table":                {"pg_class", "relname", tableList, "relnamespace"},
	"sequence":             {"pg_class", "relname", "relacl", "relnamespace"},
	"function":             {"pg_proc", "oid::regprocedure", "proacl", "pronamespace"},
	"procedure":            {"pg_proc", "oid::regprocedure", "proacl", "pronamespace"},
	"type":                 {"pg_type", "typname", "typacl", "typnamespace"},
	"database":             {"pg_database", "datname", "datacl", ""},
	"schema":               {"pg_namespace", "nspname", "nspacl", ""},
	"language":             {"pg_language", "lanname", "lanacl", ""},
	"tablespace":           {"pg_tablespace", "spcname", "spcacl", ""},
	"foreign_data_wrapper": {"pg_foreign_data_wrapper", "fdwname", "fdwacl", ""},
	"foreign_server":       {"pg_foreign_server", "srvname", "srvacl", ""},
	"parameter":            {"pg_parameter_acl", "parname", "paracl", ""},
	"group": {
		"pg_auth_members m", "format('%s for %s by %s', roleid::regrole, member::regrole, grantor::regrole)",
		"ARRAY[CASE WHEN admin_option THEN 'admin' ELSE 'member' END, 'inherit ' || (row_to_json(m) ->> 'inherit_option')]", "",
	},
	defaultPrivileges: {"pg_default_acl", "format('%s of %s in %s', defaclobjtype, defaclrole::regrole, defaclnamespace::regnamespace)", "defaclacl", ""},
}

// snapshot returns a statement that prints the sorted access list of each object that has one, as a JSON object.
func (m *privileges) snapshot() string {
	c := catalogs[m.Type]
	where := c.list + " IS NOT NULL"
	if c.namespace != "" {
		where += " AND " + c.namespace + " = (SELECT oid FROM pg_namespace WHERE nspname = " + literal(m.schema()) + ")"
		where += when(m.Objects != allInSchema && !m.isRoutine(), " AND "+c.name+" IN ("+joined(m.objects(), literal)+")")
	}
	// The statements between two snapshots need the usual search_path, for the types in a signature.
	return fmt.Sprintf(`SET LOCAL search_path = pg_catalog;
		SELECT coalesce(json_object_agg((%s)::text, ARRAY(SELECT i::text FROM unnest(%s) i WHERE i IS NOT NULL ORDER BY 1)::text), '{}') FROM %s WHERE %s;
		SET LOCAL search_path TO DEFAULT;
		`, c.name, c.list, c.table, where)
}

var (
	missingRole = lazy.Regexp(`: role "(.*)" does not exist$`)
	// withheld matches the server's warning to a login that lacks the grant option. The statement succeeds all the same.
	withheld = lazy.Regexp(`(?m)(?:no|not all) privileges (?:were granted|could be revoked) for ".*"$`)
)

// tryOut runs the statements in a transaction that it rolls back, since only the server knows what ALL stands for and who
// the grantor is. It adds them to the edit if they change an access list.
func (m *privileges) tryOut(ctx context.Context, s *session, e *edit, statements string) error {
	var before, after map[string]string
	said, err := s.read(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ;\n"+m.snapshot()+statements+"\n"+m.snapshot()+"ROLLBACK;\n", &before, &after)
	if err != nil {
		if match := missingRole().FindStringSubmatch(err.Error()); match != nil {
			err = dbserver.Refused(fmt.Errorf("Role '%s' does not exist", match[1])) //nolint:staticcheck // Ansible's words
		}
		e.differs(m.Type+" "+cmp.Or(m.Objects, m.Database), "", when(m.State == "absent", "without ")+cmp.Or(m.Privileges, "member"))
		e.run(statements)
		return dbserver.UnlessPlanned(ctx, err)
	}
	for _, warning := range withheld().FindAllString(said, 1) {
		e.warnings = append(e.warnings, "The login may not pass on or take back all of these privileges. PostgreSQL says: "+warning)
	}
	if maps.Equal(before, after) {
		return nil
	}
	const mostNamed = 5
	differing, kind := 0, strings.ReplaceAll(m.Type, "_", " ")
	objects := maps.Clone(before)
	maps.Copy(objects, after)
	for object := range objects {
		if e.differs(kind+" "+object, before[object], after[object]) {
			differing++
		}
	}
	if differing > mostNamed {
		e.step.Reason = fmt.Sprintf("%s: those on %d objects differ", e.step.Subject.Name, differing)
	}
	e.run(statements)
	return nil
}
