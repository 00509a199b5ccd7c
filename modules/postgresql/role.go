package postgresql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/dbserver"
)

type role struct {
	Name          string     `arg:"user,required" alias:"name" doc:"The role."`
	State         string     `arg:"state" default:"present" choices:"absent,present" doc:"Whether it exists."`
	Password      *string    `arg:"password,secret" doc:"Its password, or the MD5 or SCRAM hash of that. An empty one removes the password."`
	Encrypted     bool       `arg:"encrypted" default:"true" doc:"Store the password as a hash. PostgreSQL 10 and later refuse anything else."`
	KeepPassword  bool       `arg:"no_password_changes" doc:"Leave the password of an existing role alone."`
	Flags         string     `arg:"role_attr_flags" doc:"Attributes with commas between them, such as CREATEDB,NOSUPERUSER."`
	Expires       *string    `arg:"expires" doc:"When the password expires, or infinity."`
	Limit         *int       `arg:"conn_limit" doc:"The most connections at once; -1 for no limit."`
	Comment       *string    `arg:"comment" doc:"Its comment."`
	Settings      *value.Map `arg:"configuration" doc:"The role's own settings."`
	ResetOthers   bool       `arg:"reset_unspecified_configuration" doc:"Remove the settings that configuration does not name."`
	MustBeDropped bool       `arg:"fail_on_user" alias:"fail_on_role" default:"true" doc:"Fail if the role cannot be dropped."`
	Database      string     `arg:"login_db" alias:"db" doc:"The database to log in to."`
	QuoteSettings bool       `arg:"quote_configuration_values" default:"true" doc:"If false, each setting is a list of SQL's words and quoted texts, as search_path needs."`
	Privileges    string     `arg:"priv,unsupported"`
	Groups        []string   `arg:"groups,unsupported"`
	login

	settings []setting
}

var roleAttributes = []string{"SUPERUSER", "CREATEROLE", "CREATEDB", "INHERIT", "LOGIN", "REPLICATION", "BYPASSRLS"}

// flags returns the wanted attributes, such as NOLOGIN, each once.
func (m *role) flags() (flags []string) {
	for flag := range strings.SplitSeq(strings.ToUpper(m.Flags), ",") {
		if flag != "" && !slices.Contains(flags, flag) {
			flags = append(flags, flag)
		}
	}
	return flags
}

func (m *role) Validate() error {
	m.Name = unquoted(m.Name)
	texts := []string{m.Name, orEmpty(m.Password), orEmpty(m.Expires), m.Flags, orEmpty(m.Comment)}
	for name, setting := range m.Settings.All() {
		texts = append(texts, value.Str(name), value.Str(setting))
	}
	if err := cmp.Or(m.screen(texts...), m.readSettings()); err != nil {
		return err
	}
	invalid := slices.DeleteFunc(m.flags(), func(flag string) bool { return slices.Contains(roleAttributes, strings.TrimPrefix(flag, "NO")) })
	switch {
	case len(invalid) > 0:
		return fmt.Errorf("Invalid role_attr_flags specified: %s", strings.Join(invalid, " ")) //nolint:staticcheck // Ansible's words
	case m.Name == "":
		return errors.New("the name of a role cannot be empty")
	case m.Name == "PUBLIC":
		return dbserver.Unsupported("the role PUBLIC in postgresql_user")
	}
	return nil
}

type foundRole struct {
	// Attributes has those of roleAttributes that the role has.
	Attributes, Settings []string
	Limit                int
	Expires, Comment     string
	ExpiresAsWanted      bool
	// Password is the stored hash, and Scheme the server's way to hash a new one.
	Password, Scheme string
}

func (m *role) survey() string {
	expires := "NULL"
	if m.Expires != nil && m.State == "present" {
		expires = literal(*m.Expires)
	}
	// pg_roles shows asterisks for each password, and those fit none.
	return `SELECT CASE WHEN has_table_privilege('pg_catalog.pg_authid', 'SELECT') THEN 'pg_authid' ELSE 'pg_roles' END AS roles \gset
		` + rowOf(`SELECT ARRAY[CASE WHEN rolsuper THEN 'SUPERUSER' END, CASE WHEN rolcreaterole THEN 'CREATEROLE' END,
			CASE WHEN rolcreatedb THEN 'CREATEDB' END, CASE WHEN rolinherit THEN 'INHERIT' END, CASE WHEN rolcanlogin THEN 'LOGIN' END,
			CASE WHEN rolreplication THEN 'REPLICATION' END, CASE WHEN rolbypassrls THEN 'BYPASSRLS' END] AS attributes,
		(SELECT setconfig FROM pg_db_role_setting WHERE setrole = a.oid AND setdatabase = 0) AS settings,
		rolconnlimit AS limit, rolvaliduntil AS expires, rolvaliduntil = `+expires+`::timestamptz AS expiresaswanted,
		shobj_description(a.oid, 'pg_authid') AS comment, rolpassword AS password, current_setting('password_encryption') AS scheme
		FROM pg_catalog.:roles a WHERE rolname = `+literal(m.Name))
}

func (m *role) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	subject := product.Subject("role", m.Name)
	return m.plan(ctx, task, m.Database, func(s *session) (modules.Plan, error) {
		var found *foundRole
		if err := s.observe(ctx, m.survey(), &found); err != nil {
			return modules.Plan{}, err
		}
		e, fields := newEdit(subject, found != nil, m.State == "present"), []any{"user", m.Name}
		if m.State == "present" {
			m.ensure(e, found)
		} else if found != nil {
			m.drop(e)
			fields = append(fields, "user_removed", true)
		}
		plan, err := e.plan(s, append(fields, "queries", value.List(e.shown))...)
		if m.State == "absent" {
			plan.Predict = func(_ context.Context, result *modules.Result) error {
				result.Set("queries", []any{})
				return nil
			}
		}
		return plan, err
	}, subject.Name)
}

func (m *role) drop(e *edit) {
	e.run("DROP USER " + identifier(m.Name))
	if e.heading = "Unable to remove user"; m.MustBeDropped {
		return
	}
	e.step.Effect = modules.MayChange
	e.step.Report = func(_ context.Context, done change.Done, result *modules.Result) error {
		result.Changed = done.Err == nil
		if result.Set("user_removed", result.Changed); done.Last().Code == scriptFailed {
			return nil
		}
		return cmp.Or(complaint(done.Last(), e.heading), done.Err)
	}
}

func (m *role) ensure(e *edit, found *foundRole) {
	isNew := found == nil
	if e.heading = ""; isNew {
		found, e.heading = &foundRole{Limit: -1, Attributes: []string{"INHERIT", "LOGIN"}}, "Unable to add user with given requirement due to "
	}
	setsPassword := m.Password != nil && (isNew || !m.KeepPassword) && !passwordFits(found.Password, *m.Password, m.Name, found.Scheme)
	due := setsPassword && e.differs(change.Password, "old", "new")
	for _, flag := range m.flags() {
		attribute, denied := strings.CutPrefix(flag, "NO")
		due = e.differs(strings.ToLower(attribute), strconv.FormatBool(slices.Contains(found.Attributes, attribute)), strconv.FormatBool(!denied)) || due
	}
	if m.Expires != nil && !found.ExpiresAsWanted {
		e.differs("expires", found.Expires, *m.Expires)
		due = true
	}
	if m.Limit != nil && e.differs("conn_limit", strconv.Itoa(found.Limit), strconv.Itoa(*m.Limit)) || due || isNew {
		e.runShownAs(m.statement(isNew, setsPassword, literal(orEmpty(m.Password)), literal(orEmpty(m.Expires))),
			m.statement(isNew, setsPassword, "%(password)s", "%(expires)s"))
	}
	e.comment("ROLE "+identifier(m.Name), found.Comment, m.Comment)
	m.configure(e, found.Settings)
}

// statement returns the CREATE or ALTER, with the words in the order in which Ansible reports them.
func (m *role) statement(isNew, setsPassword bool, password, expires string) string {
	flags := strings.Join(m.flags(), " ")
	password = " WITH " + when(!m.Encrypted, "UN") + "ENCRYPTED PASSWORD " + password
	if orEmpty(m.Password) == "" {
		password = " WITH PASSWORD NULL"
	}
	limits := when(m.Expires != nil, " VALID UNTIL "+expires)
	if m.Limit != nil {
		limits += " CONNECTION LIMIT " + strconv.Itoa(*m.Limit)
	}
	switch name := identifier(m.Name); {
	case isNew:
		return "CREATE USER " + name + when(setsPassword, password) + limits + " " + flags
	case setsPassword:
		return "ALTER USER " + name + password + " " + flags + limits
	default:
		return "ALTER USER " + name + when(flags != "", " WITH "+flags) + limits
	}
}
