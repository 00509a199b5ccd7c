package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/lazy"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/dbserver"
	"goplay/modules/internal/failure"
)

type user struct {
	Name           string     `arg:"name,required" alias:"user" doc:"The account's user. An empty name is the anonymous user."`
	Host           string     `arg:"host" default:"localhost" doc:"The account's host."`
	AllHosts       bool       `arg:"host_all" doc:"Act on the user's accounts for all hosts."`
	State          string     `arg:"state" default:"present" choices:"absent,present" doc:"Whether the account exists."`
	Password       string     `arg:"password,secret" doc:"Its password, for mysql_native_password."`
	Encrypted      bool       `arg:"encrypted" doc:"The password is a hash already."`
	UpdatePassword string     `arg:"update_password" default:"always" choices:"always,on_create,on_new_username" doc:"When the password and plugin are set. on_new_username gives a new account those of the user's other accounts."`
	Plugin         string     `arg:"plugin" doc:"The plugin that checks its logins, such as unix_socket."`
	PluginHash     string     `arg:"plugin_hash_string" doc:"What the server stores for that plugin."`
	PluginSecret   string     `arg:"plugin_auth_string" doc:"The password for that plugin."`
	Privileges     any        `arg:"priv" doc:"Its privileges, as in shop.*:SELECT,INSERT/*.*:PROCESS, or as a dict. It loses all others."`
	Append         bool       `arg:"append_privs" excludes:"subtract_privs" doc:"Grant priv, and revoke nothing."`
	Subtract       bool       `arg:"subtract_privs" doc:"Revoke priv, and grant nothing."`
	KeepColumnCase bool       `arg:"column_case_sensitive" default:"true" doc:"If false, the columns in priv are granted in capitals."`
	TLS            *value.Map `arg:"tls_requires" doc:"What it needs to log in: SSL, X509, or any of CIPHER, ISSUER and SUBJECT. Without this, it needs none."`
	Limits         *value.Map `arg:"resource_limits" doc:"Limits such as MAX_USER_CONNECTIONS."`
	Locked         *bool      `arg:"locked" doc:"Whether it is locked."`
	InMySQL        bool       `arg:"force_context" doc:"Run in the database mysql, for the filters of replication."`
	Variables      *value.Map `arg:"session_vars" doc:"Variables to set for the session."`
	Salt           string     `arg:"salt,unsupported"`
	Attributes     *value.Map `arg:"attributes,unsupported"`
	Expiry         string     `arg:"password_expire,unsupported" choices:"default,interval,never,now"`
	ExpiryDays     int        `arg:"password_expire_interval,unsupported"`
	login

	// wanted is nil if the task leaves privileges alone.
	wanted grants
}

func (m *user) Validate() (err error) {
	if m.Host = strings.ToLower(m.Host); m.State == "absent" {
		return nil
	} else if m.Encrypted && m.Password != "" && !nativeHash().MatchString(m.Password) {
		return errors.New("encrypted was specified however it does not appear to be a valid hash expecting: *SHA1(SHA1(your_password))")
	} else if m.Password != "" && (cmp.Or(m.Plugin, nativePlugin) != nativePlugin || m.Plugin != "" && m.PluginHash+m.PluginSecret != "") {
		return dbserver.Unsupported("password together with another plugin or its secret")
	}
	for name := range m.TLS.All() {
		if name := strings.ToUpper(value.Str(name)); name != "SSL" && name != "X509" && certificateColumns[name] == "" {
			return dbserver.Unsupported("%s in tls_requires", name)
		}
	}
	text, isText := value.Text(m.Privileges)
	if dict, isDict := m.Privileges.(*value.Map); isDict {
		var items []string
		for on, list := range dict.All() {
			items = append(items, value.Str(on)+":"+value.Str(list))
		}
		text = strings.Join(items, "/")
	} else if m.Privileges == nil {
		return nil
	} else if !isText {
		return fmt.Errorf("priv parameter must be str or dict but %s was passed", value.TypeName(m.Privileges))
	}
	m.wanted, err = parseWanted(text)
	for _, privileges := range m.wanted {
		for i := 0; !m.KeepColumnCase && i < len(privileges); i++ {
			privileges[i].column = strings.ToUpper(privileges[i].column)
		}
	}
	return err
}

// server is what a task finds of a server and of one user's accounts.
type server struct {
	isMariaDB bool
	vocabulary
	// accounts are rows of mysql.user.
	accounts table
	// details has the results of SHOW GRANTS and SHOW CREATE USER, by host.
	details map[string][]table
}

func (m *user) account(host string) string { return literal(m.Name) + "@" + literal(host) }

// detailsOf returns the statements for server.details, if the task needs those.
func (m *user) detailsOf(host string) []string {
	if m.State == "absent" || m.wanted == nil && m.Locked == nil {
		return nil
	}
	return []string{"SHOW GRANTS FOR " + m.account(host), "SHOW CREATE USER " + m.account(host)}
}

var tooOld = lazy.Regexp(`^(5\.[0-6]|10\.[01])\.`)

// observe asks for the account's details in the same run of the client, before it knows that there is such an account.
func (m *user) observe(ctx context.Context, s *session) (*server, error) {
	const general = 4
	tables, err := s.read(ctx, append([]string{
		"SELECT VERSION() AS version, @@lower_case_table_names AS folds", "SHOW PRIVILEGES",
		"SELECT * FROM mysql.user WHERE User = " + literal(m.Name), "SELECT 'read' AS accounts",
	}, m.detailsOf(m.Host)...)...)
	found := &server{details: map[string][]table{}}
	if tables[general-1] == nil {
		return found, dbserver.UnlessPlanned(ctx, cmp.Or(err, errors.New("cannot read the answer of the client")))
	} else if err == nil {
		found.details[m.Host] = tables[general:]
	}
	version := tables[0][0]["version"]
	if tooOld().MatchString(version) {
		return nil, dbserver.Unsupported("mysql_user on a server as old as %s", version)
	}
	found.isMariaDB, found.foldsNames = strings.Contains(strings.ToLower(version), "mariadb"), tables[0][0]["folds"] == "1"
	for _, row := range tables[1] {
		found.names = append(found.names, strings.ToUpper(row[""]))
	}
	found.accounts = slices.DeleteFunc(tables[2], func(row map[string]string) bool { return row["is_role"] == "Y" })
	for _, row := range m.chosen(found) {
		if _, has := found.details[row["host"]]; !has && m.detailsOf(row["host"]) != nil {
			if found.details[row["host"]], err = s.read(ctx, m.detailsOf(row["host"])...); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

// chosen returns the existing accounts that the task is about.
func (m *user) chosen(found *server) table {
	// The server takes an empty host for any.
	host := cmp.Or(m.Host, "%")
	return slices.DeleteFunc(slices.Clone(found.accounts), func(row map[string]string) bool {
		return !m.AllHosts && !strings.EqualFold(cmp.Or(row["host"], "%"), host)
	})
}

// edit collects the statements that change one account.
type edit struct {
	step modules.Step
	// account is its name in SQL.
	account    string
	statements []string
	// message is that of the result, which tells of the last change.
	message         string
	changesPassword bool
}

func (m *user) newEdit(host string, exists bool) *edit {
	subject := product.Subject("user", m.Name)
	subject.Name += "@" + strconv.Quote(host)
	return &edit{step: dbserver.NewStep(subject, exists, m.State == "present"), account: m.account(host)}
}

func (e *edit) differs(property, observed, wanted string) bool {
	return dbserver.Differs(&e.step, property, observed, wanted)
}

func (m *user) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	if err := product.Begin(ctx, task, product.Subject("user", m.Name).Name+"@"+when(!m.AllHosts && m.UpdatePassword != "on_new_username", strconv.Quote(m.Host))); err != nil {
		return modules.Plan{}, err
	}
	s, err := m.session(ctx, task, false)
	if err != nil {
		return modules.Plan{}, err
	}
	s.database, s.prelude = when(m.InMySQL, "mysql"), m.settings()+s.prelude+when(!m.Logged, notLogged)
	found, err := m.observe(ctx, s)
	if err != nil {
		return modules.Plan{}, err
	}
	return failure.Bare(m.plan(ctx, s, found))
}

// settings returns the statements for session_vars. They come before the prelude, which has the last word on quoting.
func (m *user) settings() (statements string) {
	for name, v := range m.Variables.All() {
		text := literal(value.Str(v))
		switch v.(type) {
		case int, float64, bool:
			text = value.Str(v)
		}
		statements += "SET sql_mode = '';\nSET SESSION " + identifier(value.Str(name)) + " = " + text + ";\n"
	}
	return statements
}

func (m *user) plan(ctx context.Context, s *session, found *server) (plan modules.Plan, err error) {
	rows, message, changesPassword := m.chosen(found), "User unchanged", false
	isNew := len(rows) == 0 && m.State == "present"
	plan.Result.Warnings = s.warnings
	var attributes any
	var statements []string
	switch {
	case isNew && m.AllHosts:
		return plan, dbserver.UnlessPlanned(ctx, dbserver.Refused(errors.New("host_all parameter cannot be used when adding a user")))
	case isNew:
		rows = table{{"host": m.Host}}
	case m.State == "absent":
		message = "User doesn't exist"
	default:
		attributes = attributesOf(rows[len(rows)-1])
	}
	for _, row := range rows {
		e := m.newEdit(row["host"], !isNew)
		if m.State == "absent" {
			e.statements, e.message = []string{"DROP USER " + e.account}, "User deleted"
		} else if err := m.ensure(e, &plan.Result, found, row, isNew); err != nil {
			return plan, err
		}
		if e.statements != nil {
			statements = append(statements, e.statements...)
			plan.Steps, message, changesPassword = append(plan.Steps, e.step), cmp.Or(e.message, message), changesPassword || e.changesPassword
		}
	}
	if statements != nil {
		// One login serves all the accounts, since it may be to one of them.
		s.act(&plan.Steps[len(plan.Steps)-1], "", statements...)
	}
	plan.Reason = when(plan.Steps == nil, product.Subject("user", m.Name).Name+" is as wanted")
	plan.Result.Set("user", m.Name, "msg", message, "password_changed", changesPassword, "attributes", attributes)
	plan.Predict = func(_ context.Context, result *modules.Result) error {
		if result.Set("msg", cmp.Or(predictions[message], message)); isNew {
			result.Set("password_changed", nil)
		}
		return nil
	}
	return plan, nil
}

// predictions has the messages that check mode words otherwise.
var predictions = map[string]string{
	"Password updated (new style)": "Password updated", "User locked": "User will be locked", "User unlocked": "User will be unlocked",
}

// attributesOf returns an account's attributes, which only MySQL 8 and later have.
func attributesOf(row map[string]string) any {
	stored, supported := row["user_attributes"]
	if !supported {
		return value.NewMap()
	}
	parsed, _ := value.ParseJSON(stored) // NULL is no JSON
	dict, _ := parsed.(*value.Map)
	return dict.Value("metadata")
}

// ensure gives an account what the task asks for. All but its privileges go into one statement.
func (m *user) ensure(e *edit, result *modules.Result, found *server, row map[string]string, isNew bool) error {
	var shown, created table
	if details := found.details[row["host"]]; len(details) > 1 {
		shown, created = details[0], details[1]
	}
	var clauses string
	if isNew {
		wanted, reused := m.firstCredential(result, found)
		clauses, e.changesPassword = e.identify(credential{}, wanted, found.isMariaDB), !reused
	} else if m.UpdatePassword == "always" {
		clauses = e.identify(credentialOf(row), m.credential(), found.isMariaDB)
		e.changesPassword, e.message = clauses != "", when(clauses != "" && m.Password != "", "Password updated (new style)")
	}
	if m.wanted != nil {
		current, err := parseShown(shown)
		if err == nil {
			err = m.changePrivileges(e, found.vocabulary, current)
		}
		if err != nil {
			return err
		}
	}
	lock := m.lock(e, created)
	if wanted := m.wantedRequirement(); e.differs("tls_requires", requirementOf(row), wanted) {
		clauses, e.message = clauses+" REQUIRE "+wanted, "TLS requires updated"
	}
	limits, err := m.limits(e, row)
	if clauses += limits + lock; isNew {
		e.statements, e.message = slices.Insert(e.statements, 0, "CREATE USER "+e.account+clauses), "User added"
	} else if clauses != "" {
		e.statements = slices.Insert(e.statements, 0, "ALTER USER "+e.account+clauses)
	}
	return err
}

// lock returns the clause that locks or unlocks the account, if that is due. created is the result of SHOW CREATE USER.
func (m *user) lock(e *edit, created table) string {
	isLocked := created != nil && strings.Contains(quotedText().ReplaceAllString(created[0][""], ""), "ACCOUNT LOCK")
	if m.Locked == nil || !e.differs("locked", strconv.FormatBool(isLocked), strconv.FormatBool(*m.Locked)) {
		return ""
	}
	e.message = "User " + when(isLocked, "un") + "locked"
	return " ACCOUNT " + when(isLocked, "UN") + "LOCK"
}

// firstCredential returns that of a new account, and whether it comes from the user's other accounts.
func (m *user) firstCredential(result *modules.Result, found *server) (c credential, reused bool) {
	if m.UpdatePassword != "on_new_username" || len(found.accounts) == 0 {
		return m.credential(), false
	}
	c = credentialOf(found.accounts[0])
	if slices.ContainsFunc(found.accounts, func(row map[string]string) bool { return credentialOf(row) != c }) {
		result.Warnings = append(result.Warnings, "The accounts of "+m.Name+" have different passwords, so on_new_username gives the new one the task's own.")
		return m.credential(), false
	}
	return c, true
}
