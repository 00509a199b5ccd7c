package services

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/internal/host/transport"
	"goplay/internal/lazy"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/failure"
	"goplay/modules/internal/hostfile"
)

var cronDefinition = modules.Definition{
	Name:         "ansible.builtin.cron",
	Summary:      "Keeps a named job or a variable in a user's crontab, or in a file of /etc/cron.d.",
	ObservesHost: true,
	New:          func() modules.Module { return new(cron) },
}

type cron struct {
	Name         string  `arg:"name,required" doc:"Identifies the job, in a comment above it. With env, the variable's name."`
	Job          *string `arg:"job" alias:"value" doc:"The command. With env, the variable's value."`
	State        string  `arg:"state" default:"present" choices:"absent,present" doc:"Whether the job or variable is there."`
	User         string  `arg:"user" doc:"Whose crontab it is, or who runs the job of a cron_file."`
	File         string  `arg:"cron_file,path" doc:"A file to use in place of a crontab, relative to /etc/cron.d. It goes with its last job."`
	Minute       string  `arg:"minute" default:"*" doc:"Minutes at which the job runs."`
	Hour         string  `arg:"hour" default:"*" doc:"Hours."`
	Day          string  `arg:"day" alias:"dom" default:"*" doc:"Days of the month."`
	Month        string  `arg:"month" default:"*" doc:"Months."`
	Weekday      string  `arg:"weekday" alias:"dow" default:"*" doc:"Days of the week."`
	SpecialTime  string  `arg:"special_time" choices:"annually,daily,hourly,monthly,reboot,weekly,yearly" doc:"A named schedule, in place of the five fields."`
	Disabled     bool    `arg:"disabled" doc:"Keep the job, commented out."`
	Env          bool    `arg:"env" doc:"Manage a variable, not a job."`
	InsertAfter  string  `arg:"insertafter" excludes:"insertbefore" doc:"The variable that a new one follows."`
	InsertBefore string  `arg:"insertbefore" doc:"The variable that a new one precedes."`
	Backup       bool    `arg:"backup" doc:"Keep the old table in a temporary file, named in backup_file."`
}

func (m *cron) Validate() error {
	present := m.State == "present"
	switch {
	case m.File == "/etc/crontab":
		return hostfile.Failf("Will not manage /etc/crontab via cron_file, see documentation.")
	case m.SpecialTime != "" && m.fields() != "* * * * *":
		return hostfile.Failf("You cannot combine special_time with any of the time or day/date parameters.")
	case present && m.File != "" && m.User == "":
		return hostfile.Failf("To use cron_file=... parameter you must specify user=... as well")
	case present && m.Job == nil:
		return hostfile.Failf("You must specify 'job' to install a new cron job or variable")
	case present && !m.Env && m.InsertAfter+m.InsertBefore != "":
		return hostfile.Failf("Insertafter and insertbefore parameters are valid only with env=yes")
	case m.Env && strings.Contains(m.Name, " "):
		return hostfile.Failf("Invalid name for environment variable")
	case strings.ContainsAny(m.Name, "\r\n") || present && m.Env && strings.ContainsAny(*m.Job, "\r\n"):
		return errors.New("a name or a variable's value in a crontab cannot hold a line break")
	}
	return nil
}

func (m *cron) fields() string {
	return strings.Join([]string{m.Minute, m.Hour, m.Day, m.Month, m.Weekday}, " ")
}

func (m *cron) entry() string {
	schedule := either(m.SpecialTime == "", m.fields(), "@"+m.SpecialTime)
	if m.File != "" {
		schedule += " " + m.User
	}
	return either(m.Disabled, "#", "") + schedule + " " + strings.Trim(*m.Job, "\r\n")
}

func (m *cron) edit(table crontab) (crontab, error) {
	switch present := m.State == "present"; {
	case m.Env && present:
		return table.withVariable(m.Name, *m.Job, m.InsertAfter, m.InsertBefore)
	case m.Env:
		return table.withoutVariable(m.Name), nil
	case present:
		return table.withJob(m.Name, m.entry()), nil
	}
	return table.withoutJob(m.Name), nil
}

func (m *cron) Plan(ctx context.Context, task *modules.Task) (plan modules.Plan, err error) {
	store, err := m.open(ctx, task)
	if err != nil {
		return plan, err
	}
	before := parseCrontab(store.text)
	after, err := m.edit(before)
	if err != nil {
		return plan, err
	}
	jobs, variables := after.names()
	plan.Result.Set("jobs", jobs, "envs", variables)
	if plan.Result.Warnings = m.warnings(); m.File != "" {
		plan.Result.Set("cron_file", m.File)
	}
	step := m.difference(store, before)
	if slices.Equal(before, after) {
		if store.text == "" || strings.HasSuffix(store.text, "\n") {
			plan.Reason = fmt.Sprintf("%s: %q is %s as wanted", store.title, m.Name, m.State)
			return plan, nil
		}
		step.Observed, step.Reason = step.Wanted, store.title+": the last line has no newline, so cron would ignore it"
	}
	text := after.String()
	diff := event.Diff{Before: store.text, After: text, BeforeHeader: store.title, AfterHeader: store.title}
	removes := m.File != "" && !m.Env && strings.TrimSpace(text) == ""
	if removes {
		diff.After, diff.AfterHeader = "", "/dev/null"
		plan.Result.Fields = value.NewMap("cron_file", m.File, "state", m.State, "diff", value.NewMap())
	}
	if step.Diffs = []event.Diff{diff}; task.Diff {
		plan.Result.Set("diff", hostfile.DiffField(diff))
	}
	switch {
	case removes:
		plan.Steps = []modules.Step{hostfile.Step(store.file, step.Reason, transport.Remove{Path: store.title})}
		plan.Steps[0].Diffs = step.Diffs
	case m.File != "":
		plan.Steps, err = writeCronFile(ctx, task, store.file, text, step)
	default:
		step.Actions, step.Report = []change.Action{change.Command{Argv: append(store.argv, "-"), Stdin: text}}, reportInstall
		plan.Steps = []modules.Step{step}
	}
	if err == nil && m.Backup {
		var folder string
		folder, err = transport.SystemTempDir(ctx, task.Host)
		plan.Steps = slices.Insert(plan.Steps, 0, backUpCrontab(folder, store.text))
	}
	return failure.Bare(plan, err)
}

// difference describes how the table's entry differs. It leaves out the entry's text, which may hold a secret.
func (m *cron) difference(store cronStore, table crontab) modules.Step {
	entry, listed := "job "+m.Name, slices.Contains(table, jobMarker+m.Name)
	if m.Env {
		entry, listed = "variable "+m.Name, slices.ContainsFunc(table, assigns(m.Name))
	}
	observed := either(listed, either(m.State == change.Present, "different", change.Present), change.Absent)
	return modules.Step{
		Subject:  change.Subject{Kind: change.Setting, Name: store.title},
		Observed: change.State{entry: observed}, Wanted: change.State{entry: m.State},
		Reason: fmt.Sprintf("%s: the %s is %s", store.title, entry, either(m.State == change.Absent, "present, wanted absent", observed)),
	}
}

// writeCronFile returns the steps that write a cron_file, with the reason and diffs of difference.
func writeCronFile(ctx context.Context, task *modules.Task, file transport.File, text string, difference modules.Step) ([]modules.Step, error) {
	var attrs hostfile.Attrs
	if !file.Exists {
		attrs.Mode = 0o644 // cron refuses a file that others can write, as a lax umask would leave it
	}
	batch := hostfile.NewBatch(task)
	if _, err := batch.Write(ctx, file, hostfile.Bytes(file.Path, []byte(text)), attrs, hostfile.Safeguards{}, nil); err != nil {
		return nil, err
	}
	steps := batch.Steps()
	steps[0].Reason, steps[0].Diffs = difference.Reason, difference.Diffs
	// This fails if cron is not installed, since the job would never run. In check mode, an earlier task may install it.
	needsCron := change.Command{Argv: []string{"crontab", "-l"}, MayFail: true}
	return slices.Insert(steps, 0, modules.Step{Subject: steps[0].Subject, Effect: modules.Silent, Actions: []change.Action{needsCron}}), nil
}

func reportInstall(_ context.Context, done change.Done, result *modules.Result) error {
	out := done.Last()
	if out.Code == 0 {
		return done.Err
	}
	out.Report(result)
	return hostfile.Failf("Failed to install new cronfile: %s", strings.TrimSpace(out.Stderr))
}

// readByCron matches the names that cron reads in /etc/cron.d.
var readByCron = lazy.Regexp(`^[\w-]+$`)

func (m *cron) warnings() (warnings []string) {
	if name := path.Base(m.File); m.File != "" && !readByCron().MatchString(name) {
		warnings = append(warnings, fmt.Sprintf("cron may ignore %q: the name of a cron_file should have only letters, digits, _ and -", name))
	}
	if m.State == "present" && strings.ContainsAny(m.entry(), "\r\n") {
		warnings = append(warnings, "Job should not contain line breaks")
	}
	return warnings
}

// cronStore is where a table is kept.
type cronStore struct {
	title, text string
	// file is set for a cron_file, and argv, the crontab command, for a user's table.
	file transport.File
	argv []string
}

func (m *cron) open(ctx context.Context, task *modules.Task) (cronStore, error) {
	if m.File == "" {
		return m.openCrontab(ctx, task)
	}
	name := either(path.IsAbs(m.File), m.File, "/etc/cron.d/"+m.File)
	file, err := hostfile.Read(ctx, task, name)
	return cronStore{title: name, text: string(file.Content), file: file}, err
}

// refusedByCron matches how crontab says that it will not show a table. Its exit code is that for a missing one.
var refusedByCron = lazy.Regexp(`(?i)privileged|not allowed|permission denied|not permitted|must be suid|only root`)

func (m *cron) openCrontab(ctx context.Context, task *modules.Task) (cronStore, error) {
	store := cronStore{title: either(m.User == "", "crontab", `crontab for user "`+m.User+`"`)}
	account, err := task.Host.Account(ctx)
	if err != nil {
		return store, err
	}
	user := cmp.Or(m.User, account.User)
	if store.argv = []string{"crontab"}; user != account.User {
		store.argv = []string{"crontab", "-u", user}
	}
	if err := task.Lock(ctx, "/var/spool/cron/"+user); err != nil {
		return store, err
	}
	out, err := hostcmd.Look(ctx, task.Host, append(store.argv, "-l")...)
	const noTable = 1
	if err != nil || out.Code == noTable && !refusedByCron().MatchString(out.Stderr) {
		return store, err
	}
	store.text = installNotice().ReplaceAllString(out.Stdout, "")
	return store, out.Err()
}

func backUpCrontab(folder, text string) modules.Step {
	const script = `file=$(mktemp "$1") && cat >"$file" && printf %s "$file"`
	template := folder + "/crontabXXXXXXXX"
	return modules.Step{
		Subject: change.Subject{Kind: change.File, Name: template}, Reason: "the task asks for a backup", Effect: modules.Silent,
		Actions: []change.Action{change.Command{Argv: transport.Script(script, template), Stdin: text}},
		Report: func(_ context.Context, done change.Done, result *modules.Result) error {
			result.Set("backup_file", done.Last().Stdout)
			return done.Err
		},
	}
}
