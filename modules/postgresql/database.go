package postgresql

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/dbserver"
)

type database struct {
	Name          string  `arg:"db,required" alias:"name" doc:"The database."`
	State         string  `arg:"state" default:"present" choices:"absent,dump,present,rename,restore" doc:"Whether it exists."`
	Owner         string  `arg:"owner" doc:"The role that owns it."`
	Template      string  `arg:"template" doc:"The database that a new one is a copy of."`
	Encoding      string  `arg:"encoding" doc:"Its encoding. This and the locales cannot change later."`
	Collate       string  `arg:"lc_collate" doc:"Its locale for sorting."`
	CType         string  `arg:"lc_ctype" doc:"Its locale for classes of characters."`
	ICULocale     string  `arg:"icu_locale" doc:"Its ICU locale, from PostgreSQL 15 on."`
	Provider      string  `arg:"locale_provider" doc:"The provider of its locale, from PostgreSQL 15 on."`
	Limit         string  `arg:"conn_limit" doc:"The most connections at once; -1 for no limit."`
	Tablespace    string  `arg:"tablespace,path" doc:"Its tablespace."`
	Comment       *string `arg:"comment" doc:"Its comment."`
	Force         bool    `arg:"force" doc:"End its connections in order to drop it."`
	Maintenance   string  `arg:"maintenance_db" default:"postgres" doc:"The database to log in to."`
	Target        string  `arg:"target,path,unsupported"`
	TargetOptions string  `arg:"target_opts,unsupported"`
	DumpArguments string  `arg:"dump_extra_args,unsupported"`
	login
}

func (m *database) Validate() error {
	if m.State != "present" && m.State != "absent" {
		return dbserver.Unsupported("state=%s of postgresql_db", m.State)
	}
	if err := m.screen(m.Owner, m.Limit, m.Encoding, m.Name, m.Template, m.Tablespace, orEmpty(m.Comment)); err != nil || m.Limit == "" {
		return err
	}
	limit, err := strconv.Atoi(strings.TrimSpace(m.Limit))
	if err != nil {
		return fmt.Errorf("conn_limit must be a whole number, not %q", m.Limit)
	}
	m.Limit = strconv.Itoa(limit)
	return nil
}

type foundDatabase struct {
	Owner, Encoding, Tablespace, Comment string
	// WantedEncoding is the server's own name for the task's encoding.
	WantedEncoding string
	// Columns differ between versions.
	Columns struct {
		DatCollate, DatCType, DatLocale, DatICULocale, DatLocProvider string
		DatConnLimit                                                  int
	}
}

func (m *database) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	subject := product.Subject("database", m.Name)
	return m.plan(ctx, task, m.Maintenance, func(s *session) (modules.Plan, error) {
		var found *foundDatabase
		var version int
		err := s.observe(ctx, "SHOW server_version_num;\n"+rowOf(`SELECT pg_get_userbyid(datdba) AS owner, pg_encoding_to_char(encoding) AS encoding,
			pg_encoding_to_char(pg_char_to_encoding(`+literal(m.Encoding)+`)) AS wantedencoding, spcname AS tablespace,
			shobj_description(d.oid, 'pg_database') AS comment, row_to_json(d) AS columns
			FROM pg_database d JOIN pg_tablespace t ON t.oid = dattablespace WHERE datname = `+literal(m.Name)), &version, &found)
		if err != nil {
			return modules.Plan{}, err
		}
		e := newEdit(subject, found != nil, m.State == "present")
		switch e.alone = true; {
		case m.State == "absent" && found != nil && m.Force && version < 130000:
			err = dbserver.Unsupported("force before PostgreSQL 13")
		case m.State == "absent" && found != nil:
			e.run("DROP DATABASE " + identifier(m.Name) + when(m.Force, " WITH (FORCE)"))
		case m.State == "absent":
		case m.ICULocale+m.Provider != "" && version != 0 && version < 150000:
			err = dbserver.Unsupported("icu_locale and locale_provider before PostgreSQL 15")
		case found == nil:
			m.create(e)
		default:
			err = m.alter(e, found)
		}
		if err != nil {
			return modules.Plan{}, err
		}
		plan, err := e.plan(s, "db", m.Name, "executed_commands", value.List(e.shown))
		plan.Predict = func(_ context.Context, result *modules.Result) error {
			result.Set("executed_commands", []any{})
			return nil
		}
		return plan, err
	}, subject.Name)
}

func (m *database) create(e *edit) {
	e.differs("owner", "", m.Owner)
	e.run("CREATE DATABASE " + identifier(m.Name) + clause("OWNER", m.Owner, identifier) + clause("TEMPLATE", m.Template, identifier) +
		clause("ENCODING", m.Encoding, literal) + clause("LC_COLLATE", m.Collate, literal) + clause("LC_CTYPE", m.CType, literal) +
		clause("ICU_LOCALE", m.ICULocale, literal) + clause("LOCALE_PROVIDER", m.Provider, literal) +
		clause("TABLESPACE", m.Tablespace, identifier) + when(m.Limit != "", " CONNECTION LIMIT "+m.Limit))
	e.comment("DATABASE "+identifier(m.Name), "", m.Comment)
}

var localeProviders = map[string]string{"b": "builtin", "c": "libc", "i": "icu"}

func (m *database) alter(e *edit, found *foundDatabase) error {
	columns := &found.Columns
	for _, fixed := range []struct{ what, name, observed, wanted string }{
		{"database encoding", "encoding", found.Encoding, cmp.Or(found.WantedEncoding, m.Encoding)},
		{"LC_COLLATE", "LC_COLLATE", columns.DatCollate, m.Collate},
		{"LC_CTYPE", "LC_CTYPE", columns.DatCType, m.CType},
		{"ICU_LOCALE", "ICU_LOCALE", columns.DatLocale + columns.DatICULocale, m.ICULocale},
		{"LOCALE_PROVIDER", "LOCALE_PROVIDER", localeProviders[columns.DatLocProvider], m.Provider},
	} {
		if fixed.wanted != "" && fixed.wanted != fixed.observed {
			//nolint:staticcheck // Ansible's words
			return fmt.Errorf("Changing %s is not supported. Current %s: %s", fixed.what, fixed.name, fixed.observed)
		}
	}
	object := "DATABASE " + identifier(m.Name)
	if m.Owner != "" && e.differs("owner", found.Owner, m.Owner) {
		e.run("ALTER " + object + " OWNER TO " + identifier(m.Owner))
	}
	if m.Limit != "" && e.differs("conn_limit", strconv.Itoa(columns.DatConnLimit), m.Limit) {
		e.run("ALTER " + object + " CONNECTION LIMIT " + m.Limit)
	}
	if m.Tablespace != "" && e.differs("tablespace", found.Tablespace, m.Tablespace) {
		e.run("ALTER " + object + " SET TABLESPACE " + identifier(m.Tablespace))
	} else {
		e.alone = false
	}
	e.comment(object, found.Comment, m.Comment)
	return nil
}
