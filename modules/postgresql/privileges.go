package postgresql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"goplay/internal/lazy"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/dbserver"
)

type privileges struct {
	Database    string `arg:"login_db,required" alias:"db,database" doc:"The database to log in to."`
	Roles       string `arg:"roles,required" alias:"role" doc:"The roles that get or lose the privileges, with commas between them. PUBLIC is everybody."`
	State       string `arg:"state" default:"present" choices:"absent,present" doc:"Whether they have the privileges."`
	Privileges  string `arg:"privs" alias:"priv" doc:"The privileges, with commas between them."`
	Type        string `arg:"type" default:"table" choices:"database,default_privs,foreign_data_wrapper,foreign_server,function,group,language,parameter,procedure,schema,sequence,table,tablespace,type" doc:"The kind of the objects."`
	Objects     string `arg:"objs" alias:"obj" doc:"The objects, with commas between them; or ALL_IN_SCHEMA, or ALL_DEFAULT. A function is written f(int:text)."`
	Schema      string `arg:"schema" doc:"The objects' schema. The default is public, and not-specified stands for all in default_privs."`
	Creators    string `arg:"target_roles" doc:"The roles whose new objects get the default privileges."`
	GrantOption *bool  `arg:"grant_option" alias:"admin_option" doc:"Whether the roles may pass the privileges on."`
	NeedsRoles  bool   `arg:"fail_on_role" default:"true" doc:"Fail if a role does not exist. Otherwise it is left out, with a warning."`
	OldPassword string `arg:"password,secret,unsupported"`
	TypesUsage  bool   `arg:"usage_on_types,unsupported" default:"true"`
	login
}

const (
	allInSchema       = "ALL_IN_SCHEMA"
	defaultPrivileges = "default_privs"
)

var (
	privilegeNames = strings.Fields("ALL ALTER_SYSTEM CONNECT CREATE DELETE EXECUTE INSERT MAINTAIN REFERENCES SELECT SET TEMP TEMPORARY TRIGGER TRUNCATE UPDATE USAGE")
	implicitRoles  = []string{"PUBLIC", "CURRENT_USER", "SESSION_USER", "CURRENT_ROLE"}
	// defaultClasses are what ALL_DEFAULT stands for.
	defaultClasses = []string{"TABLES", "FUNCTIONS", "SEQUENCES", "TYPES"}
	// argumentTypes cannot be quoted, since int and "int" are different types. So they may hold only what names a type.
	argumentTypes = lazy.Regexp(`^([\w ,.\[\]]|\([\d ,]+\)|"[\w -]+")*\)$`)
)

func (m *privileges) isRoutine() bool { return m.Type == "function" || m.Type == "procedure" }

// schema returns the objects' schema, or nothing if they have none.
func (m *privileges) schema() string {
	if catalogs[m.Type].namespace == "" && m.Type != defaultPrivileges || m.Schema == "not-specified" ||
		m.Type == defaultPrivileges && strings.EqualFold(m.Objects, "schemas") {
		return ""
	}
	return cmp.Or(m.Schema, "public")
}

func (m *privileges) objects() []string {
	switch {
	case m.Type == defaultPrivileges && m.Objects == "ALL_DEFAULT":
		return defaultClasses
	case m.Type == defaultPrivileges:
		return strings.Split(strings.ToUpper(m.Objects), ",")
	}
	objects := strings.Split(cmp.Or(m.Objects, m.Database), ",")
	for i := 0; m.isRoutine() && i < len(objects); i++ {
		objects[i] = strings.ReplaceAll(objects[i], ":", ",")
	}
	return objects
}

//nolint:staticcheck,revive // Ansible's words
func (m *privileges) Validate() error {
	inSchema := catalogs[m.Type].namespace != ""
	switch {
	case m.Schema != "" && !inSchema && m.Type != defaultPrivileges:
		return fmt.Errorf(`Argument "schema" is not allowed for type %q.`, m.Type)
	case m.Objects == allInSchema && (!inSchema || m.Type == "type"):
		return fmt.Errorf(`Argument "objs": ALL_IN_SCHEMA can be used only for type: table, sequence, function or procedure, %s was passed.`, m.Type)
	case m.Objects == "" && m.Type != "database":
		return fmt.Errorf(`Argument "objs" is required for type %q.`, m.Type)
	case m.Privileges != "" && m.Type == "group":
		return fmt.Errorf(`Argument "privs" is not allowed for type %q.`, m.Type)
	case m.Privileges == "" && m.Type != "group":
		return fmt.Errorf(`Argument "privs" is required for type %q.`, m.Type)
	case inSchema && m.schema() == "":
		return dbserver.Unsupported("schema=not-specified for type=%s", m.Type)
	}
	for name := range strings.SplitSeq(strings.ToUpper(m.Privileges), ",") {
		if m.Privileges != "" && !slices.Contains(privilegeNames, name) {
			return fmt.Errorf("Invalid privileges specified: %s", name)
		}
	}
	return cmp.Or(m.screen(m.Roles, m.Creators, m.Schema), m.validateObjects())
}

//nolint:staticcheck,revive // Ansible's words
func (m *privileges) validateObjects() error {
	for _, object := range m.objects() {
		switch _, arguments, hasArguments := strings.Cut(object, "("); {
		case m.Type == defaultPrivileges && object != "SCHEMAS" && !slices.Contains(defaultClasses, object):
			return fmt.Errorf("Invalid Object set specified: %s", object)
		case !m.isRoutine() || m.Objects == allInSchema:
		case !hasArguments:
			return fmt.Errorf("Illegal function / procedure signature: %q.", object)
		case !argumentTypes().MatchString(arguments):
			return dbserver.Unsupported("the types in the signature %s", object)
		}
	}
	return nil
}

func isImplicit(role string) bool { return slices.Contains(implicitRoles, strings.ToUpper(role)) }

func (m *privileges) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	return m.plan(ctx, task, m.Database, func(s *session) (modules.Plan, error) {
		roles, warnings, err := m.existingRoles(ctx, s)
		if err != nil {
			return modules.Plan{}, err
		}
		e := newEdit(subjectIn(m.Database, "privileges of", m.Roles), true, true)
		var queries []string
		if len(roles) == 0 {
			warnings = append(warnings, "No valid roles provided, nothing to do")
		} else {
			queries = []string{m.statements(roles)}
			if err := m.tryOut(ctx, s, e, queries[0]); err != nil {
				return modules.Plan{}, err
			}
		}
		if m.Creators != "" && m.Type != defaultPrivileges {
			warnings = append(warnings, `"target_roles" will be ignored Argument "type: default_privs" is required for usage of "target_roles".`)
		}
		plan, err := e.plan(s, "queries", value.List(queries))
		plan.Result.Warnings = append(plan.Result.Warnings, warnings...)
		return plan, err
	}, string(product))
}

// existingRoles leaves out the roles that are missing, if the task allows that.
func (m *privileges) existingRoles(ctx context.Context, s *session) (roles, warnings []string, err error) {
	named := strings.Split(m.Roles, ",")
	if m.NeedsRoles {
		return named, nil, nil
	}
	existing := slices.Clone(named)
	err = s.observe(ctx, "SELECT to_json(ARRAY(SELECT rolname FROM pg_roles WHERE rolname IN ("+joined(named, literal)+")));\n", &existing)
	for _, role := range named {
		if isImplicit(role) || slices.Contains(existing, role) {
			roles = append(roles, role)
		} else {
			warnings = append(warnings, "Role '"+role+"' does not exist, pass it")
		}
	}
	return roles, warnings, err
}

func (m *privileges) statements(roles []string) string {
	whom := joined(roles, func(role string) string {
		if isImplicit(role) {
			return strings.ToUpper(role)
		}
		return identifier(role)
	})
	names := strings.ReplaceAll(strings.ToUpper(m.Privileges), "_", " ")
	what, option := names+" ON "+m.target(), "GRANT OPTION"
	if m.Type == "group" {
		what, option = joined(m.objects(), identifier), "ADMIN OPTION"
	}
	with := when(m.GrantOption != nil && *m.GrantOption, " WITH "+option) + ";"
	switch {
	case m.Type == defaultPrivileges:
		return m.defaultStatements(names, whom, with)
	case m.State == "absent":
		return "REVOKE " + what + " FROM " + whom + ";"
	}
	return "GRANT " + what + " TO " + whom + with + when(m.GrantOption != nil && !*m.GrantOption, "\nREVOKE "+option+" FOR "+what+" FROM "+whom+";")
}

func (m *privileges) target() string {
	if m.Objects == allInSchema {
		return "ALL " + strings.ToUpper(m.Type) + "S IN SCHEMA " + identifier(m.schema())
	}
	return strings.ReplaceAll(m.Type, "_", " ") + " " + joined(m.objects(), func(object string) string {
		prefix := when(m.schema() != "", identifier(m.schema())+".")
		if name, arguments, _ := strings.Cut(object, "("); m.isRoutine() {
			return prefix + identifier(name) + "(" + arguments
		}
		return prefix + identifier(object)
	})
}

// defaultStatements replaces the roles' default privileges, and does not add to them.
func (m *privileges) defaultStatements(names, whom, with string) string {
	alter := "ALTER DEFAULT PRIVILEGES" + when(m.Creators != "", " FOR ROLE "+joined(strings.Split(m.Creators, ","), identifier)) +
		clause("IN SCHEMA", m.schema(), identifier)
	classes := m.objects()
	if m.State == "absent" && !slices.Contains(classes, "SCHEMAS") {
		classes = defaultClasses
	}
	var revokes, grants []string
	for _, class := range classes {
		revokes = append(revokes, alter+" REVOKE ALL ON "+class+" FROM "+whom+";")
		if m.State == "present" {
			grants = append(grants, alter+" GRANT "+names+" ON "+class+" TO "+whom+with)
		}
	}
	return strings.Join(append(revokes, grants...), "\n")
}
