package postgresql

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/internal/host/transport"
	"goplay/internal/lazy"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/dbserver"
	"goplay/modules/internal/failure"
)

//go:embed psql.sh
var psqlScript string

// login has the options that all the modules share.
type login struct {
	User        string     `arg:"login_user" alias:"login" doc:"The role to log in as. The default is $PGUSER, or else postgres."`
	Secret      string     `arg:"login_password,secret" doc:"Its password."`
	Host        string     `arg:"login_host" alias:"host" doc:"The server. Without it, the login is through the local socket."`
	Socket      string     `arg:"login_unix_socket" alias:"unix_socket" doc:"The socket's folder, if login_host is localhost or not given."`
	Port        *int       `arg:"login_port" alias:"port" doc:"The server's port. The default is $PGPORT, or else 5432."`
	SSLMode     string     `arg:"ssl_mode" default:"prefer" choices:"allow,disable,prefer,require,verify-ca,verify-full" doc:"Whether TLS is used and verified."`
	Authority   string     `arg:"ca_cert" alias:"ssl_rootcert" doc:"File of the authorities that may sign the server's certificate."`
	Certificate string     `arg:"ssl_cert,path" doc:"File of the client's certificate."`
	Key         string     `arg:"ssl_key,path" doc:"File of the client's key."`
	Parameters  *value.Map `arg:"connect_params" doc:"Further parameters for libpq."`
	SessionRole string     `arg:"session_role" doc:"A role to switch to after the login."`
	TrustInput  bool       `arg:"trust_input" default:"true" doc:"If false, names that look like SQL are refused. They are quoted in any case."`
}

// session is a login to one database.
type session struct {
	host transport.Host
	// client is psql without its input, and prelude the start of that.
	client  change.Command
	prelude string
	// arguments are psql's own.
	arguments []string
}

var (
	parameterName   = lazy.Regexp(`^[a-z_]+$`)
	parameterQuotes = strings.NewReplacer(`\`, `\\`, `'`, `\'`)
)

func (l *login) session(host transport.Host, database string) (*session, error) {
	parameters := map[string]string{
		"dbname": database, "user": l.User, "password": l.Secret, "host": l.Host,
		"sslmode": l.SSLMode, "sslrootcert": l.Authority, "sslcert": l.Certificate, "sslkey": l.Key,
	}
	if l.Port != nil {
		parameters["port"] = strconv.Itoa(*l.Port)
	}
	if l.Socket != "" && (l.Host == "" || l.Host == "localhost") {
		parameters["host"] = l.Socket
	}
	for key, v := range l.Parameters.All() {
		name := value.Str(key)
		switch {
		case !parameterName().MatchString(name):
			return nil, fmt.Errorf("unable to connect to database: invalid connection option %q", name)
		case name == "sslpassword" || strings.HasSuffix(name, "_secret") || strings.HasPrefix(name, "scram_"):
			return nil, dbserver.Unsupported("%s in connect_params, since psql takes it only on its command line", name)
		case v != nil:
			parameters[name] = value.Str(v)
		}
	}
	// Playbooks are UTF-8, and in some other encodings a quote could become the second byte of a character.
	parameters["client_encoding"] = "UTF8"
	s := &session{host: host, prelude: when(l.SessionRole != "", "SET ROLE "+identifier(l.SessionRole)+";\n")}
	if password := parameters["password"]; password != "" {
		s.client.Env = map[string]string{"PGPASSWORD": password}
	}
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if parameters[name] != "" && name != "password" {
			pairs = append(pairs, name+"='"+parameterQuotes.Replace(parameters[name])+"'")
		}
	}
	s.arguments = []string{"-XqAtw", "-v", "ON_ERROR_STOP=1", "-d", strings.Join(pairs, " ")}
	s.client.Argv = transport.Script(psqlScript, s.arguments...)
	return s, nil
}

// plan logs in to a database, and lets decide work out the plan. The prefixes are those of dbserver's Begin.
func (l *login) plan(ctx context.Context, task *modules.Task, database string, decide func(*session) (modules.Plan, error), prefixes ...string) (modules.Plan, error) {
	s, err := l.session(task.Host, database)
	if err == nil {
		err = product.Begin(ctx, task, prefixes...)
	}
	if err != nil {
		return modules.Plan{}, err
	}
	return failure.Bare(decide(s))
}

// command returns psql with a script as its input. psql would drop the rest of a line after a NUL, closing quote and all.
func (s *session) command(script string) (change.Command, error) {
	command := s.client
	if command.Stdin = s.prelude + script; strings.Contains(command.Stdin, "\x00") {
		return command, errors.New("PostgreSQL takes no NUL character in a name or a value")
	}
	return command, nil
}

// read runs a script that changes nothing, and decodes each JSON value that it prints into the next target.
// It returns the server's notices and warnings.
func (s *session) read(ctx context.Context, script string, targets ...any) (string, error) {
	command, err := s.command(script)
	if err != nil {
		return "", err
	}
	out, err := dbserver.Ask(ctx, s.host, transport.Inline(psqlScript, s.arguments...), command)
	if err != nil {
		return "", err
	} else if err := complaint(out, "Database query failed"); err != nil {
		return "", dbserver.Refused(err)
	}
	decoder := json.NewDecoder(strings.NewReader(out.Stdout))
	for _, target := range targets {
		if err := decoder.Decode(target); err != nil {
			return "", fmt.Errorf("cannot read the answer of psql: %w", err)
		}
	}
	return out.Stderr, nil
}

// observe is read, except that a plan may go on without the server. The targets then stay as they are.
func (s *session) observe(ctx context.Context, script string, targets ...any) error {
	// Otherwise a function that the database's owner has made could stand in for the catalog's, and run as the login.
	_, err := s.read(ctx, "SET search_path = pg_catalog;\n"+script, targets...)
	return dbserver.UnlessPlanned(ctx, err)
}

// rowOf returns a statement that prints the only row of a query as a JSON object, or null.
func rowOf(query string) string {
	return "SELECT coalesce((SELECT pg_catalog.row_to_json(r) FROM (" + query + ") r), 'null');\n"
}

// The exit codes of psql.
const (
	noConnection = 2
	scriptFailed = 3
)

// noise is what psql prints beside an error. The line that it quotes from a statement may hold a password.
var noise = lazy.Regexp(`(?m)^(psql: error: |(psql:<stdin>:\d+: )?ERROR: +|(could not change directory|LINE \d+:|(psql:<stdin>:\d+: )?NOTICE: ).*\n| *\^\n)`)

// complaint returns the error that psql ended with, if any. A statement's own comes after the heading.
func complaint(out hostcmd.Output, heading string) error {
	said := cmp.Or(strings.TrimSpace(noise().ReplaceAllString(out.Stderr, "")), "psql ended with exit code "+strconv.Itoa(out.Code))
	switch out.Code {
	case 0:
		return nil
	case dbserver.NotFound:
		return dbserver.NoClient("psql")
	case noConnection:
		heading = "unable to connect to database"
	}
	return errors.New(when(heading != "", heading+": ") + said)
}

// edit collects the statements that change one subject.
type edit struct {
	step modules.Step
	// shown has the statements as the result lists them.
	statements, shown []string
	// heading starts the message of a failure.
	heading string
	// alone says that the statements cannot run in a transaction.
	alone    bool
	warnings []string
}

func newEdit(subject change.Subject, exists, wanted bool) *edit {
	return &edit{step: dbserver.NewStep(subject, exists, wanted), heading: "Database query failed"}
}

func (e *edit) run(statement string) { e.runShownAs(statement, statement) }

func (e *edit) runShownAs(statement, shown string) {
	e.statements, e.shown = append(e.statements, statement), append(e.shown, shown)
}

func (e *edit) differs(property, observed, wanted string) bool {
	return dbserver.Differs(&e.step, property, observed, wanted)
}

// comment sets the comment on an object, such as `ROLE "clerk"`, if one is wanted.
func (e *edit) comment(object, observed string, wanted *string) {
	if wanted != nil && e.differs("comment", observed, *wanted) {
		e.run("COMMENT ON " + object + " IS " + literal(*wanted))
	}
}

// plan returns the plan that runs the statements, if there are any.
func (e *edit) plan(s *session, fields ...any) (plan modules.Plan, err error) {
	plan.Result.Warnings = e.warnings
	if plan.Result.Set(fields...); e.statements == nil {
		plan.Reason = e.step.Subject.Name + " is as wanted"
		return plan, nil
	}
	script := strings.Join(e.statements, ";\n") + ";\n"
	command, err := s.command(when(!e.alone, "BEGIN;\n") + script + when(!e.alone, "COMMIT;\n"))
	if e.step.Actions = []change.Action{command}; e.step.Report == nil {
		e.step.Report = func(_ context.Context, done change.Done, _ *modules.Result) error {
			return cmp.Or(complaint(done.Last(), e.heading), done.Err)
		}
	}
	plan.Steps = []modules.Step{e.step}
	return plan, err
}
