package mysql

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/internal/host/transport"
	"goplay/internal/lazy"
	"goplay/modules"
	"goplay/modules/internal/dbserver"
)

//go:embed client.sh
var clientScript string

const (
	localhost   = "localhost"
	defaultPort = 3306
)

// login has the options that both modules share.
type login struct {
	LoginUser     string `arg:"login_user" doc:"The account to log in as. The default comes from config_file, or is the name of the host's user."`
	LoginPassword string `arg:"login_password,secret" doc:"Its password. The default comes from config_file."`
	Server        string `arg:"login_host" default:"localhost" doc:"The server, unless this task or config_file names a socket."`
	Port          int    `arg:"login_port" default:"3306" doc:"The server's port."`
	Socket        string `arg:"login_unix_socket" doc:"The server's socket."`
	OptionFile    string `arg:"config_file,path" default:"~/.my.cnf" doc:"An option file, whose section [client] may give the user, password and socket."`
	Timeout       int    `arg:"connect_timeout" default:"30" doc:"Seconds to wait for the server."`
	TryRoot       bool   `arg:"check_implicit_admin" doc:"First try to log in as root without login_password."`
	Logged        bool   `arg:"sql_log_bin" default:"true" doc:"Whether changes go into the binary log."`
	Certificate   string `arg:"client_cert,path,unsupported" alias:"ssl_cert"`
	Key           string `arg:"client_key,path,unsupported" alias:"ssl_key"`
	Authority     string `arg:"ca_cert,path,unsupported" alias:"ssl_ca"`
	CheckHostname *bool  `arg:"check_hostname,unsupported"`
}

// route is one way to log in.
type route struct {
	// arguments name the server and the user.
	arguments []string
	password  string
}

// session is a login to a server.
type session struct {
	host transport.Host
	// routes are tried in order, until one has worked and is the only one left.
	routes []route
	// prelude starts each script.
	prelude  string
	timeout  int
	noLogin  string
	database string
	warnings []string
}

// session reads the option file. With fileNamesServer, that also gives the host and the port.
func (l *login) session(ctx context.Context, task *modules.Task, fileNamesServer bool) (*session, error) {
	if l.Port < 0 || l.Port > 65535 {
		return nil, errors.New("login_port must be a valid unix port number (0-65535)")
	}
	account, err := task.Host.Account(ctx)
	if err != nil {
		return nil, err
	}
	options, err := l.readOptionFile(ctx, task.Host)
	if err != nil {
		return nil, err
	}
	if fileNamesServer {
		l.Server = cmp.Or(options["host"], l.Server)
		if l.Port, err = strconv.Atoi(cmp.Or(options["port"], strconv.Itoa(l.Port))); err != nil {
			return nil, fmt.Errorf("the port in %s is not a number", l.OptionFile)
		}
	}
	s := &session{
		host: task.Host, timeout: l.Timeout, prelude: "SET sql_mode = '', sql_quote_show_create = 1;\n",
		noLogin: "unable to connect to database, check login_user and login_password are correct or " + l.OptionFile + " has the credentials. Exception message: ",
	}
	s.warnings = l.warnOfSocket(options["socket"])
	add := func(user, password string) {
		for _, address := range l.addresses(cmp.Or(l.Socket, options["socket"])) {
			s.routes = append(s.routes, route{append(address, "--user="+user), cmp.Or(password, options["password"])})
		}
	}
	if l.TryRoot {
		add("root", "")
	}
	add(cmp.Or(l.LoginUser, options["user"], account.User), l.LoginPassword)
	return s, nil
}

// warnOfSocket tells that the option file's socket wins over the server that the task names, as it does in Ansible.
func (l *login) warnOfSocket(socket string) []string {
	if isLocal := slices.Contains([]string{"", localhost, "127.0.0.1", "::1"}, l.Server); socket == "" || l.Socket != "" || isLocal && l.Port == defaultPort {
		return nil
	}
	return []string{fmt.Sprintf("The login goes to the socket that %s names, and not to port %d of %s. Set config_file to '' to leave that file out.",
		l.OptionFile, l.Port, l.Server)}
}

func (l *login) readOptionFile(ctx context.Context, host transport.Host) (map[string]string, error) {
	if l.OptionFile == "" {
		return nil, nil
	}
	files, err := host.Inspect(ctx, transport.Query{Path: l.OptionFile, Follow: true, Content: true})
	if err != nil {
		return nil, err
	}
	return clientOptions(l.OptionFile, string(files[0].Content))
}

// addresses returns the arguments that may lead to the server. For localhost, one of Ansible's two drivers takes TCP
// and the other the usual socket, and playbooks count on either.
func (l *login) addresses(socket string) [][]string {
	if socket != "" {
		return [][]string{{"--protocol=socket", "--host=" + localhost, "--socket=" + socket}}
	}
	server := cmp.Or(l.Server, localhost)
	addresses := [][]string{{"--protocol=tcp", "--host=" + server, "--port=" + strconv.Itoa(l.Port)}}
	if server == localhost && l.Port == defaultPort {
		addresses = append(addresses, []string{"--protocol=socket", "--host=" + localhost})
	}
	return addresses
}

// unverified keeps newer clients of MariaDB from insisting on TLS, which Ansible's drivers do not.
const unverified = "--loose-skip-ssl-verify-server-cert"

// arguments are the client's. In binary mode, it has no commands of its own.
func (s *session) arguments() []string {
	arguments := append([]string{
		"--no-defaults", "--batch", "--binary-mode", "--default-character-set=utf8mb4", unverified, "--connect-timeout=" + strconv.Itoa(s.timeout),
	}, s.routes[0].arguments...)
	if s.database != "" {
		arguments = append(arguments, "--database="+s.database)
	}
	return arguments
}

// command returns the client with statements as its input.
func (s *session) command(statements ...string) change.Command {
	command := change.Command{Argv: transport.Script(clientScript, s.arguments()...), Stdin: s.prelude + strings.Join(statements, ";\n") + ";\n"}
	if password := s.routes[0].password; password != "" {
		command.Env = map[string]string{"MYSQL_PWD": password}
	}
	return command
}

// table is the result of a statement. Its rows have the columns by their names in lower case, and the first one also as "".
type table []map[string]string

// divider is longer than any name, and starts like no grant.
const divider = "the result of the next statement follows after this line and the one below it"

// read runs statements that change nothing, and returns a table for each. After an error, the later ones are empty.
func (s *session) read(ctx context.Context, statements ...string) ([]table, error) {
	var script []string
	for _, statement := range statements {
		script = append(script, "SELECT 1 AS "+identifier(divider), statement)
	}
	tables := make([]table, len(statements))
	for {
		out, err := dbserver.Ask(ctx, s.host, transport.Inline(clientScript, s.arguments()...), s.command(script...))
		if err != nil {
			return tables, err
		}
		copy(tables, parseTables(out.Stdout))
		switch err := complaint(out); {
		case err == nil || failedStatement().MatchString(out.Stderr):
			s.routes = s.routes[:1]
			return tables, err
		case out.Code == dbserver.NotFound:
			return tables, err
		case len(s.routes) == 1:
			return tables, dbserver.Refused(fmt.Errorf("%s%w", s.noLogin, err))
		}
		s.routes = s.routes[1:]
	}
}

var batchEscapes = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\t`, "\t", `\0`, "\x00")

func parseTables(printed string) (tables []table) {
	for _, part := range strings.Split("\n"+printed, "\n"+divider+"\n1")[1:] {
		var rows table
		lines := strings.Split(strings.TrimSuffix(strings.TrimPrefix(part, "\n"), "\n"), "\n")
		names := strings.Split(strings.ToLower(lines[0]), "\t")
		for _, line := range lines[1:] {
			fields := strings.Split(line, "\t")
			row := map[string]string{"": batchEscapes.Replace(fields[0])}
			for i, field := range fields[:min(len(fields), len(names))] {
				row[names[i]] = batchEscapes.Replace(field)
			}
			rows = append(rows, row)
		}
		tables = append(tables, rows)
	}
	return tables
}

var (
	failedStatement = lazy.Regexp(`(?m)^ERROR \d+ \(\w+\) at line \d+`)
	// errorLine leaves out the statement that some clients print first, and the part that a syntax error quotes. Both may hold a password.
	errorLine = lazy.Regexp(`(?m)^ERROR (\d+)[^:\n]*: (.*?)(?: near '.*)?$`)
)

// complaint returns the error that the client ended with, if any.
func complaint(out hostcmd.Output) error {
	switch match := errorLine().FindStringSubmatch(out.Stderr); {
	case out.Code == 0:
		return nil
	case out.Code == dbserver.NotFound:
		return dbserver.NoClient("mariadb or mysql")
	case match != nil:
		return fmt.Errorf("(%s, %q)", match[1], match[2])
	}
	return fmt.Errorf("the client ended with exit code %d: %s", out.Code, strings.TrimSpace(out.Stderr))
}

// act gives a step the statements as its action. The heading starts the message of a failure.
func (s *session) act(step *modules.Step, heading string, statements ...string) {
	step.Actions = []change.Action{s.command(statements...)}
	step.Report = func(_ context.Context, done change.Done, _ *modules.Result) error {
		if err := complaint(done.Last()); err != nil {
			return fmt.Errorf("%s%w", heading, err)
		}
		return done.Err
	}
}

const notLogged = "SET sql_log_bin = 0;\n"
