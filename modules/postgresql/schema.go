package postgresql

import (
	"context"
	"strconv"

	"goplay/internal/host/change"
	"goplay/internal/value"
	"goplay/modules"
)

type schema struct {
	Name     string  `arg:"schema,required" alias:"name" doc:"The schema."`
	Database string  `arg:"login_db" alias:"db,database" default:"postgres" doc:"The database that holds it."`
	State    string  `arg:"state" default:"present" choices:"absent,present" doc:"Whether it exists."`
	Owner    string  `arg:"owner" doc:"The role that owns it."`
	Comment  *string `arg:"comment" doc:"Its comment."`
	Cascade  bool    `arg:"cascade_drop" doc:"Drop it with all that it holds."`
	login
}

func (m *schema) Validate() error {
	m.Name = unquoted(m.Name)
	return m.screen(m.Name, m.Owner, orEmpty(m.Comment))
}

// subjectIn names an object of one database.
func subjectIn(database, kind, name string) change.Subject {
	subject := product.Subject(kind, name)
	subject.Name += " in " + strconv.Quote(database)
	return subject
}

func (m *schema) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	subject, object := subjectIn(m.Database, "schema", m.Name), "SCHEMA "+identifier(m.Name)
	return m.plan(ctx, task, m.Database, func(s *session) (modules.Plan, error) {
		var found *struct{ Owner, Comment string }
		err := s.observe(ctx, rowOf(`SELECT pg_get_userbyid(nspowner) AS owner, obj_description(oid, 'pg_namespace') AS comment
			FROM pg_namespace WHERE nspname = `+literal(m.Name)), &found)
		if err != nil {
			return modules.Plan{}, err
		}
		e := newEdit(subject, found != nil, m.State == "present")
		switch {
		case m.State == "absent" && found != nil:
			e.run("DROP " + object + when(m.Cascade, " CASCADE"))
		case m.State == "absent":
		case found == nil:
			e.differs("owner", "", m.Owner)
			e.run("CREATE " + object + clause("AUTHORIZATION", m.Owner, identifier))
			e.comment(object, "", m.Comment)
		default:
			if m.Owner != "" && e.differs("owner", found.Owner, m.Owner) {
				e.run("ALTER " + object + " OWNER TO " + identifier(m.Owner))
			}
			e.comment(object, found.Comment, m.Comment)
		}
		plan, err := e.plan(s, "schema", m.Name)
		plan.Finish = func(_ context.Context, result *modules.Result) error {
			result.Set("queries", value.List(e.shown))
			return nil
		}
		return plan, err
	}, subject.Name, product.Subject("database", m.Database).Name, product.Any("extension"))
}
