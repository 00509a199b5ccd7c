package postgresql

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/picture"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/dbserver"
	"goplay/modules/internal/failure"
)

type query struct {
	Query      any        `arg:"query" doc:"The SQL, or a list of texts that run one after another."`
	Database   string     `arg:"login_db" alias:"db" doc:"The database to log in to."`
	Positional []any      `arg:"positional_args" excludes:"named_args" doc:"The values for each %s."`
	Named      *value.Map `arg:"named_args" doc:"The values for each %(name)s."`
	Autocommit bool       `arg:"autocommit" doc:"Run outside a transaction, as VACUUM must."`
	SearchPath []string   `arg:"search_path" doc:"The schemas in which names are looked up."`
	Encoding   string     `arg:"encoding" doc:"The client's encoding. Any other than UTF-8 is left to Ansible's module."`
	Script     string     `arg:"path_to_script,path,unsupported"`
	AsOne      bool       `arg:"as_single_query,unsupported" default:"true"`
	login

	// written has the texts as the task gives them, and texts has them with their values.
	written []any
	texts   []sqlText
}

func (m *query) Validate() error {
	if encoding := strings.ReplaceAll(strings.ToUpper(m.Encoding), "-", ""); encoding != "" && encoding != "UTF8" {
		return dbserver.Unsupported("the encoding %s in postgresql_query", m.Encoding)
	}
	var isList bool
	if m.written, isList = value.Items(m.Query); !isList {
		m.written = []any{m.Query}
	}
	for _, item := range m.written {
		text, isText := value.Text(item)
		if !isText {
			return errors.New("query argument must be of type string or list")
		}
		text, err := bind(text, m.Positional, m.Named)
		if err != nil {
			return err
		}
		scanned, err := scan(text)
		if err != nil {
			return err
		}
		m.texts = append(m.texts, scanned)
	}
	if m.texts == nil {
		return errors.New("the list of queries is empty")
	}
	return m.screen()
}

// hasOther reports whether a statement starts with none of the words.
func (m *query) hasOther(verbs ...string) bool {
	return slices.ContainsFunc(m.texts, func(t sqlText) bool {
		return slices.ContainsFunc(t.verbs, func(verb string) bool { return !slices.Contains(verbs, verb) })
	})
}

func (m *query) endsTransaction() bool {
	return slices.ContainsFunc(m.texts, func(t sqlText) bool { return t.endsTransaction })
}

func (m *query) Plan(ctx context.Context, task *modules.Task) (plan modules.Plan, err error) {
	s, err := m.session(task.Host, m.Database)
	if err != nil {
		return plan, err
	}
	marks := separators(rand.Text())
	script := m.script(marks)
	run, err := s.command(script + when(!m.Autocommit, "COMMIT;\n"))
	tryOut := run
	tryOut.Stdin = s.prelude + script + "ROLLBACK;\n"
	step := modules.Step{
		Subject: change.Subject{Kind: change.Opaque, Name: "SQL in " + cmp.Or(m.Database, "the default database")},
		// The values may be secrets.
		Wanted: change.State{change.CommandLine: "SQL: " + joinedTexts(m.written), change.Input: value.Repr([]any{m.Database, m.Positional, m.Named.Clone()})},
		Reason: "only running SQL tells what it does", Effect: modules.SelfChecking,
		Actions: []change.Action{run}, DryRun: []change.Action{tryOut},
		Report: func(_ context.Context, done change.Done, result *modules.Result) error {
			return m.report(done, marks, result)
		},
	}
	switch planning := picture.From(ctx) != nil; {
	case m.Autocommit && !planning:
		plan.Predict = func(context.Context, *modules.Result) error {
			return errors.New("Using autocommit is mutually exclusive with check_mode") //nolint:staticcheck // Ansible's words
		}
	case planning || m.endsTransaction():
		step.Effect, step.DryRun = modules.Unpredictable, nil
	}
	if m.hasOther("SELECT", "SHOW") {
		product.MayChangeAnything(ctx, task)
	}
	if m.Database == "" {
		plan.Result.Warnings = []string{"Database name has not been passed, used default database to connect to."}
	}
	plan.Steps = []modules.Step{step}
	return failure.Bare(plan, err)
}

func joinedTexts(texts []any) string {
	var lines []string
	for _, text := range texts {
		lines = append(lines, value.Str(text))
	}
	return strings.Join(lines, "; ")
}

// script prints two parts for each text: its result with the time that it took, and the types of its columns.
func (m *query) script(marks separators) string {
	var script strings.Builder
	script.WriteString("SET datestyle TO iso;\n")
	if len(m.SearchPath) > 0 {
		// As a value, the list is read with the rules of SQL's names.
		fmt.Fprintf(&script, "SELECT set_config('search_path', %s, false) \\gset\n", literal(strings.Join(m.SearchPath, ",")))
	}
	fmt.Fprintf(&script, "\\set SHOW_ALL_RESULTS off\n\\pset tuples_only off\n\\pset fieldsep %s\n\\pset recordsep %s\n\\pset null %s\n%s",
		marks.field(), marks.record(), marks.null(), when(!m.Autocommit, "BEGIN;\n"))
	for _, text := range m.texts {
		// \gexec sends the text as it is, so nothing in it is taken for a command or variable of psql's.
		fmt.Fprintf(&script, "\\timing on\n\\set QUIET off\nSELECT %s \\gexec\n\\set QUIET on\n\\timing off\n\\echo %s\n", literal(text.whole), marks.part())
		if text.described != "" {
			script.WriteString(text.described + "\n\\gdesc\n")
		}
		script.WriteString("\\echo " + marks.part() + "\n")
	}
	return script.String()
}

func (m *query) report(done change.Done, marks separators, result *modules.Result) error {
	parts := strings.Split(done.Last().Stdout, marks.part()+"\n")
	reached := min((len(parts)-1)/2, len(m.texts)-1)
	if err := cmp.Or(complaint(done.Last(), "Cannot execute SQL '"+value.Str(m.written[reached])+"'"), done.Err); err != nil {
		return err
	} else if len(parts) != 2*len(m.texts)+1 {
		return errors.New("cannot read the answer of psql")
	}
	var last answer
	var all, times []any
	count := 0
	for i, text := range m.texts {
		last = marks.readAnswer(parts[2*i], parts[2*i+1], text.verbs[len(text.verbs)-1])
		all, times, count = append(all, last.result()), append(times, last.milliseconds), count+last.count()
		result.Changed = result.Changed || last.changes()
	}
	result.Set("query", m.texts[len(m.texts)-1].whole, "query_list", m.written, "statusmessage", last.status,
		"query_result", last.result(), "query_all_results", all, "rowcount", count, "execution_time_ms", times)
	return nil
}
