package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/dbserver"
	"goplay/modules/internal/failure"
)

type database struct {
	Names           []string `arg:"name,required" alias:"db" doc:"The databases. For a dump or an import, all stands for every one."`
	State           string   `arg:"state" default:"present" choices:"absent,dump,import,present" doc:"Whether they exist; or what to do with target."`
	Encoding        string   `arg:"encoding" doc:"The character set of a new database, a dump or an import."`
	Collation       string   `arg:"collation" doc:"The collation of a new database."`
	FileNamesServer bool     `arg:"config_overrides_defaults" doc:"Take the host and the port from config_file too."`
	transfer
	login
}

func (m *database) isAll() bool { return slices.Equal(m.Names, []string{"all"}) }

//nolint:staticcheck // Ansible's words
func (m *database) Validate() error {
	for i, name := range m.Names {
		if m.Names[i] = strings.TrimSpace(name); strings.HasPrefix(m.Names[i], "`") {
			return dbserver.Unsupported("a name in backticks, such as %s", name)
		}
	}
	switch transfers := m.State == "dump" || m.State == "import"; {
	case len(m.Names) == 0:
		return nil
	case len(m.Names) > 1 && m.State == "import":
		return errors.New("Multiple databases are not supported with state=import")
	case transfers && m.Target == "":
		return fmt.Errorf("with state=%s target is required", m.State)
	case !transfers && m.isAll():
		return errors.New("name is not allowed to equal 'all' unless state equals import, or dump.") //nolint:staticcheck,revive // Ansible's words
	}
	return m.validateTransfer()
}

func (m *database) Plan(ctx context.Context, task *modules.Task) (plan modules.Plan, err error) {
	if len(m.Names) == 0 {
		plan.Result.Set("db", []any{}, "db_list", []any{})
		return plan, nil
	}
	return failure.Bare(m.plan(ctx, task))
}

func (m *database) plan(ctx context.Context, task *modules.Task) (plan modules.Plan, err error) {
	var subjects, questions []string
	for _, name := range m.Names {
		subjects = append(subjects, product.Subject("database", name).Name)
		questions = append(questions, "SELECT 1 FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = "+literal(name))
	}
	if err := product.Begin(ctx, task, subjects...); err != nil {
		return plan, err
	}
	s, err := m.session(ctx, task, m.FileNamesServer)
	if err != nil {
		return plan, err
	}
	found, err := s.read(ctx, questions...)
	if err := dbserver.UnlessPlanned(ctx, err); err != nil {
		return plan, err
	}
	plan.Result.Warnings = s.warnings
	transfers := m.State == "dump" || m.State == "import"
	if s.prelude += when(!m.Logged && !transfers, notLogged); !m.Logged && transfers {
		plan.Result.Warnings = append(plan.Result.Warnings, "sql_log_bin has no effect on a dump or an import, as in Ansible")
	}
	var commands []string
	for i, name := range m.Names {
		exists := found[i] != nil
		if m.isAll() || exists != (m.State == "absent") || slices.Contains(m.Names[:i], name) {
			continue
		}
		if m.State == "dump" {
			//nolint:staticcheck // Ansible's words
			if err := dbserver.UnlessPlanned(ctx, dbserver.Refused(fmt.Errorf("Cannot dump database(s) '%s' - not found", name))); err != nil {
				return plan, err
			}
			continue
		}
		plan.Steps = append(plan.Steps, dbserver.NewStep(product.Subject("database", name), exists, !exists))
		commands = append(commands, m.statement(name))
	}
	m.giveActions(s, plan.Steps, commands)
	if transfers {
		step, shown, err := m.transferStep(ctx, task, s)
		if err != nil {
			return plan, err
		}
		plan.Steps, commands = append(plan.Steps, step), append(commands, shown)
	} else if commands == nil {
		plan.Reason = "each database is " + m.State
	}
	plan.Result.Set("db", strings.Join(m.Names, " "), "db_list", value.List(m.Names))
	plan.Finish = func(_ context.Context, result *modules.Result) error {
		result.Set("executed_commands", value.List(commands))
		return nil
	}
	return plan, nil
}

// giveActions has one client run all the statements but the first. That one runs alone, so that a task which fails
// halfway knows that it has changed something.
func (m *database) giveActions(s *session, steps []modules.Step, statements []string) {
	heading := "error creating database: "
	if m.State == "absent" {
		heading = "error deleting database: "
	}
	if len(steps) > 0 {
		s.act(&steps[0], heading, statements[0])
	}
	if len(steps) > 1 {
		s.act(&steps[1], heading, statements[1:]...)
	}
}

// statement returns what drops or creates a database.
func (m *database) statement(name string) string {
	if m.State == "absent" {
		return "DROP DATABASE " + identifier(name)
	}
	return "CREATE DATABASE " + identifier(name) +
		when(m.Encoding != "", " CHARACTER SET "+literal(m.Encoding)) + when(m.Collation != "", " COLLATE "+literal(m.Collation))
}
