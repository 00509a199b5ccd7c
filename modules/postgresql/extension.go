package postgresql

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"goplay/internal/host/change"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/dbserver"
)

type extension struct {
	Name     string  `arg:"ext,required" alias:"name" doc:"The extension."`
	Database string  `arg:"login_db,required" alias:"db" doc:"The database that holds it."`
	State    string  `arg:"state" default:"present" choices:"absent,present" doc:"Whether it is installed."`
	Schema   string  `arg:"schema" doc:"The schema for a new extension's objects."`
	Version  string  `arg:"version" doc:"The version to install or update to, or latest. Without it, any version will do."`
	Cascade  bool    `arg:"cascade" doc:"Also install what it needs, or drop what needs it."`
	Comment  *string `arg:"comment" doc:"Its comment."`
	login
}

func (m *extension) Validate() error {
	return m.screen(m.Name, m.Schema, m.Version, orEmpty(m.Comment))
}

type foundExtension struct {
	Installed, Latest, Comment string
	// Available is looked up only for an extension that is missing, and Reachable for one of another version.
	Available, Reachable []string
}

func (m *extension) survey() string {
	name := literal(m.Name)
	// The server reads every extension's control file to list them, so it is asked only if the answer matters.
	latest := "(SELECT default_version FROM pg_available_extensions WHERE name = " + name + ")"
	if m.Version != "latest" {
		latest = "CASE WHEN extversion IS NULL THEN " + latest + " END"
	}
	return rowOf(`SELECT extversion AS installed, ` + latest + ` AS latest,
		CASE WHEN extversion IS NULL THEN (SELECT comment FROM pg_available_extensions WHERE name = ` + name + `)
			ELSE obj_description(e.oid, 'pg_extension') END AS comment,
		CASE WHEN extversion IS NULL THEN ARRAY(SELECT version FROM pg_available_extension_versions WHERE name = ` + name + `) END AS available,
		CASE WHEN ` + literal(m.Version) + ` NOT IN ('', extversion) AND extversion IS NOT NULL
			THEN ARRAY(SELECT target FROM pg_extension_update_paths(extname) WHERE source = extversion AND path IS NOT NULL) END AS reachable
		FROM (SELECT 1) one LEFT JOIN pg_extension e ON extname = ` + name)
}

func (m *extension) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	return m.plan(ctx, task, m.Database, func(s *session) (modules.Plan, error) {
		var found foundExtension
		if err := s.observe(ctx, m.survey(), &found); err != nil {
			return modules.Plan{}, err
		}
		e := newEdit(subjectIn(m.Database, "extension", m.Name), found.Installed != "", m.State == "present")
		e.heading = "Management of PostgreSQL extension failed"
		var version string
		if m.State == "present" {
			version = m.wantedVersion(&found)
			// A package that an earlier task installs may bring the version.
			if err := dbserver.UnlessPlanned(ctx, m.checkVersion(&found, version)); err != nil {
				return modules.Plan{}, err
			}
			m.install(e, &found, version)
		} else if found.Installed != "" {
			e.run("DROP EXTENSION " + identifier(m.Name) + when(m.Cascade, " CASCADE"))
		}
		plan, err := e.plan(s, "db", m.Database, "ext", m.Name, "prev_version", found.Installed, "version", version, "queries", value.List(e.shown))
		if m.State == "absent" && m.Version != "" {
			plan.Result.Warnings = []string{"Parameter version is ignored when state=absent"}
		}
		return plan, err
	}, product.Subject("database", m.Database).Name, product.Any("extension"), product.Any("schema"))
}

func (m *extension) wantedVersion(found *foundExtension) string {
	if m.Version == "latest" {
		return found.Latest
	}
	return cmp.Or(m.Version, found.Installed, found.Latest)
}

//nolint:staticcheck // Ansible's words
func (m *extension) checkVersion(found *foundExtension, version string) error {
	switch {
	case version == "":
		return dbserver.Refused(fmt.Errorf("Extension %s is not available", m.Name))
	case found.Installed == "" && !slices.Contains(found.Available, version):
		return dbserver.Refused(fmt.Errorf("Passed version '%s' is not available", version))
	case found.Installed != "" && found.Installed != version && !slices.Contains(found.Reachable, version):
		return dbserver.Refused(fmt.Errorf("Passed version '%s' has no valid update path from the currently installed version '%s' or "+
			"the passed version is not available", version, found.Installed))
	}
	return nil
}

func (m *extension) install(e *edit, found *foundExtension, version string) {
	object, named := "EXTENSION "+identifier(m.Name), when(m.Version != "latest", m.Version)
	if differs := e.differs(change.Version, found.Installed, version); found.Installed == "" {
		e.run("CREATE " + object + clause("WITH SCHEMA", m.Schema, identifier) + clause("VERSION", named, literal) + when(m.Cascade, " CASCADE"))
	} else if differs {
		e.run("ALTER " + object + " UPDATE" + clause("TO", named, literal))
	}
	e.comment(object, found.Comment, m.Comment)
}
