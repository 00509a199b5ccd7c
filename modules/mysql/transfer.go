package mysql

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/transport"
	"goplay/internal/python/shellwords"
	"goplay/modules"
	"goplay/modules/internal/dbserver"
)

//go:embed transfer.sh
var transferScript string

// transfer has the options of a dump or an import.
type transfer struct {
	Target            string   `arg:"target,path" doc:"The file to dump to or import. It is compressed if it ends in .gz, .bz2, .xz or .zst."`
	Folder            string   `arg:"chdir,path" doc:"The working folder."`
	Force             bool     `arg:"force" doc:"Go on after an error in SQL."`
	OnlyOptionFile    bool     `arg:"restrict_config_file" doc:"Read no other option file than config_file."`
	SingleTransaction bool     `arg:"single_transaction" doc:"Dump in one transaction."`
	Quick             bool     `arg:"quick" default:"true" doc:"Dump row by row."`
	SkipLocks         bool     `arg:"skip_lock_tables" doc:"Dump without locking tables."`
	HexBlob           bool     `arg:"hex_blob" doc:"Dump binary columns in hexadecimal."`
	IgnoredTables     []string `arg:"ignore_tables" doc:"Tables to leave out of a dump, as database.table."`
	MasterData        string   `arg:"master_data" default:"0" choices:"0,1,2" doc:"1 puts the position in the binary log into a dump, and 2 does so as a comment."`
	ExtraArguments    string   `arg:"dump_extra_args" doc:"Further arguments for the dump program."`
	PipeFail          bool     `arg:"pipefail,unsupported" default:"true"`
	UseShell          bool     `arg:"use_shell" doc:"Decompress through a shell's pipe, which goplay always does."`
	UnsafePassword    bool     `arg:"unsafe_login_password" doc:"Hand the client login_password without quotes, which goplay always does."`

	extra []string
}

func (t *transfer) validateTransfer() (err error) {
	if slices.Contains(t.IgnoredTables, "") {
		return errors.New("Name of ignored table cannot be empty") //nolint:staticcheck // Ansible's words
	} else if strings.ContainsAny(t.ExtraArguments, "$`") || shellwords.IndexUnquoted(t.ExtraArguments, "|&;<>") < len(t.ExtraArguments) {
		return dbserver.Unsupported("shell syntax in dump_extra_args")
	}
	t.extra, err = shellwords.Split(t.ExtraArguments)
	return err
}

var compressors = map[string]string{".gz": "gzip", ".bz2": "bzip2", ".xz": "xz", ".zst": "zstd"}

// transferArguments returns those for the dump program or the client, but for the login.
func (m *database) transferArguments() []string {
	options := []string{when(m.Force, "--force"), when(m.Encoding != "", "--default-character-set="+m.Encoding)}
	if m.State == "dump" {
		options = append(options, when(m.isAll(), "--all-databases"), when(len(m.Names) > 1, "--databases"), when(m.SkipLocks, "--skip-lock-tables"),
			when(m.SingleTransaction, "--single-transaction=true"), when(m.Quick, "--quick"))
		for _, name := range m.IgnoredTables {
			options = append(options, "--ignore-table="+name)
		}
		options = append(append(options, when(m.HexBlob, "--hex-blob"), when(m.MasterData != "0", "--master-data="+m.MasterData)), m.extra...)
	} else {
		// The name must follow as a plain argument. After --database, this option makes the client skip every statement.
		options = append(options, when(!m.isAll(), "--one-database"))
	}
	options = slices.DeleteFunc(options, func(option string) bool { return option == "" })
	switch {
	case m.isAll():
		return options
	case m.State == "import" || slices.ContainsFunc(m.Names, func(name string) bool { return strings.HasPrefix(name, "-") }):
		return slices.Concat(options, []string{"--"}, m.Names)
	}
	// The extra arguments may name tables, which come after the database.
	return slices.Concat(m.Names, options)
}

// transferStep returns the step of a dump or an import, and its command line as the result lists it.
func (m *database) transferStep(ctx context.Context, task *modules.Task, s *session) (step modules.Step, shown string, err error) {
	file := m.Target
	if !path.IsAbs(file) && m.Folder != "" {
		file = path.Join(m.Folder, file)
	}
	route, arguments := s.routes[0], m.transferArguments()
	work := shellwords.Join(arguments)
	if m.State == "dump" {
		work = "mysqldump " + work + " > " + shellwords.Quote(file)
		step.Wanted = change.OfCommand(work, "", file, "")
	} else {
		files, err := task.Host.Inspect(ctx, transport.Query{Path: file, Follow: true})
		if err == nil && !files[0].Exists {
			err = task.Missing(fmt.Errorf("target %s does not exist on the host", m.Target))
		}
		if err != nil {
			return step, "", err
		}
		work = "mysql " + work + " < " + shellwords.Quote(file)
		step.Wanted = change.OfCommand(work, "", "", "")
		product.MayChangeAnything(ctx, task)
	}
	filter := cmp.Or(compressors[path.Ext(file)], "cat")
	step.Subject, step.Reason = change.Subject{Kind: change.Opaque, Name: m.State + " of " + strings.Join(m.Names, ", ")}, "each run makes the "+m.State+" anew"
	step.Actions = []change.Action{change.Command{
		Argv: transport.Script(transferScript, slices.Concat(
			[]string{m.State, m.Target, filter, m.OptionFile, strconv.FormatBool(m.OnlyOptionFile), unverified}, route.arguments, arguments)...),
		Dir: m.Folder, Env: map[string]string{"GOPLAY_LOGIN": "[client]\n" + optionLine("password", route.password)},
		// The client takes a file's character set from the locale. In the C locale it would import UTF-8 as Latin-1.
		AsIs: true, UTF8: true,
	}}
	step.Report = func(_ context.Context, done change.Done, result *modules.Result) error {
		result.Set("msg", done.Last().Stdout)
		return cmp.Or(done.Last().Complaint(), done.Err)
	}
	return step, work, nil
}
