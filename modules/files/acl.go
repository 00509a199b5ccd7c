package files

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/internal/python/shellwords"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var aclDefinition = modules.Definition{
	Name:    "ansible.posix.acl",
	Summary: "Shows, sets or removes an entry of a file's access control list.",
	Notes:   "The host needs Linux's getfacl and setfacl.",
	New:     func() modules.Module { return &acl{} },
}

type acl struct {
	Path        string `arg:"path,required,path" alias:"name" doc:"File or folder."`
	State       string `arg:"state" default:"query" choices:"absent,present,query" doc:"Whether the entry should be there; query only reports."`
	Type        string `arg:"etype" choices:"group,mask,other,user" doc:"Kind of entry."`
	Entity      string `arg:"entity" doc:"The user or group that it is for."`
	Permissions string `arg:"permissions" doc:"Such as rwX."`
	Entry       string `arg:"entry" doc:"All three at once, as setfacl takes them."`
	Default     bool   `arg:"default" doc:"Use a folder's default list, which new files inherit."`
	Recursive   bool   `arg:"recursive" alias:"recurse" doc:"Do the same to everything in the folder."`
	Follow      bool   `arg:"follow" default:"true" doc:"Follow links."`
	Mask        string `arg:"recalculate_mask" default:"default" choices:"default,mask,no_mask" doc:"Whether the mask is worked out anew."`
	NFSv4       bool   `arg:"use_nfsv4_acls,unsupported" doc:"Use NFSv4 lists."`
}

func (m *acl) Validate() error {
	switch {
	case m.Entry != "" && m.Type+m.Entity+m.Permissions != "":
		return errors.New("'entry' must not be set when 'entity', 'etype' or 'permissions' are set")
	case m.State == "query" && (m.Entry != "" || m.Recursive || m.Mask != "default"):
		return errors.New("entry, recursive and recalculate_mask must not be set when state=query")
	case m.Entry != "":
		return m.readEntry()
	case m.State != "query" && m.Type == "":
		return fmt.Errorf("'etype' must be set when state=%s", m.State)
	case m.State == "absent" && (m.Permissions != "" || m.Entity == ""):
		return errors.New("state=absent takes an entity and no permissions")
	case m.State == "present" && m.Permissions == "":
		return errors.New("'permissions' must be set when state=present")
	}
	return nil
}

// readEntry fills in the options that entry stands for. Only the first letter of its keywords counts.
func (m *acl) readEntry() error {
	parts := strings.Split(m.Entry, ":")
	if strings.HasPrefix(strings.ToLower(m.Entry), "d") {
		m.Default, parts = true, parts[1:]
	}
	if m.State == "absent" && len(parts) == 2 {
		parts = append(parts, "")
	}
	if len(parts) == 3 && parts[0] != "" {
		kinds := map[string]string{"u": "user", "g": "group", "m": "mask", "o": "other"}
		m.Type, m.Entity, m.Permissions = kinds[strings.ToLower(parts[0][:1])], parts[1], parts[2]
	}
	if m.Type == "" || m.State == "present" && m.Permissions == "" {
		return fmt.Errorf("entry must have the form [default:]user:NAME:PERMISSIONS, not %q", m.Entry)
	}
	return nil
}

func (m *acl) command(words ...string) []string {
	if m.Recursive {
		words = append(words, "--recursive")
	}
	if !m.Follow {
		words = append(words, "--physical")
	}
	if m.Default {
		words = append(words, "-d")
	}
	return append(words, "--", hostfile.Operand(m.Path))
}

func (m *acl) list(ctx context.Context, task *modules.Task) ([]any, error) {
	out, err := hostcmd.Query(ctx, task.Host, m.command("getfacl", "--omit-header", "--absolute-names")...)
	if out = strings.TrimSuffix(strings.TrimSuffix(out, "\n"), "\n"); out == "" {
		return []any{}, err
	}
	// A blank line stands between the lists of a folder's files.
	return value.List(strings.Split(out, "\n")), err
}

// setfaclFailure returns the error of a setfacl that failed, which the result then describes in place of the list.
func setfaclFailure(result *modules.Result, out hostcmd.Output, err error) error {
	if out.Code == 0 {
		return err
	}
	result.Fields = value.NewMap("cmd", shellwords.Join(out.Argv))
	out.Report(result)
	return errors.New(strings.TrimSpace(out.Stderr))
}

func (m *acl) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	entries, err := m.list(ctx, task)
	if err != nil {
		if file, lookErr := hostfile.Inspect(ctx, task.Host, transport.Query{Path: m.Path, Follow: true}); lookErr == nil && !file.Exists {
			err = hostfile.Failf("Path not found or not accessible.")
		}
		return modules.Plan{}, err
	}
	if m.State == "query" {
		plan := fields("read the list of "+m.Path, "acl", entries, "msg", "current acl")
		if m.Type+m.Entity+m.Permissions != "" {
			plan.Result.Warnings = []string{"etype, entity and permissions have no effect with state=query, which is the default"}
		}
		return plan, nil
	}
	entry, flag := m.Type+":"+m.Entity, "-x"
	if m.State == "present" {
		entry, flag = entry+":"+m.Permissions, "-m"
	}
	words := []string{"setfacl", flag, entry}
	if m.Mask != "default" {
		words = append(words, "--"+strings.ReplaceAll(m.Mask, "_", "-"))
	}
	// -d only applies to the entries that follow it.
	if m.Default {
		words = slices.Insert(words, 1, "-d")
	}
	plan := fields("", "acl", entries, "msg", entry+" is "+m.State)
	trial, err := change.Command{Argv: slices.Insert(m.command(slices.Clone(words)...), 1, "--test"), AsIs: true}.Ask(ctx, task.Host)
	err = setfaclFailure(&plan.Result, trial, err)
	differences := slices.DeleteFunc(splitLines(terminated(trial.Stdout)), func(line string) bool { return line == "\n" || strings.HasSuffix(line, "*,*\n") })
	if err != nil || len(differences) == 0 {
		plan.Reason = m.Path + ": " + entry + " is already " + m.State
		return plan, err
	}
	plan.Steps = []modules.Step{{
		Subject:  change.Subject{Kind: change.File, Name: m.Path},
		Observed: change.State{"acl " + entry: opposite(m.State)},
		Wanted:   change.State{"acl " + entry: m.State},
		Actions:  []change.Action{change.Command{Argv: m.command(words...), AsIs: true}},
		Reason:   fmt.Sprintf("%s is not %s on %d paths", entry, m.State, len(differences)),
		Diffs:    []event.Diff{{Prepared: strings.Join(differences, "")}},
		Report: func(ctx context.Context, done change.Done, result *modules.Result) error {
			if err := setfaclFailure(result, done.Last(), done.Err); err != nil {
				return err
			}
			entries, err := m.list(ctx, task)
			result.Set("acl", entries)
			return err
		},
	}}
	return plan, nil
}
