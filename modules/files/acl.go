package files

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"goplay/internal/event"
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
	Entry       string `arg:"entry" excludes:"etype,entity,permissions" doc:"All three at once, as setfacl takes them."`
	Default     bool   `arg:"default" doc:"Use a folder's default list, which new files inherit."`
	Recursive   bool   `arg:"recursive" alias:"recurse" doc:"Do the same to everything in the folder."`
	Follow      bool   `arg:"follow" default:"true" doc:"Follow links."`
	Mask        string `arg:"recalculate_mask" default:"default" choices:"default,mask,no_mask" doc:"Whether the mask is worked out anew."`
	NFSv4       bool   `arg:"use_nfsv4_acls,unsupported" doc:"Use NFSv4 lists."`
}

func (m *acl) Validate() error {
	if m.Entry != "" {
		entry, isDefault := strings.CutPrefix(m.Entry, "default:")
		if !isDefault {
			entry, isDefault = strings.CutPrefix(entry, "d:")
		}
		parts := append(strings.SplitN(entry, ":", 3), "", "")
		m.Type, m.Entity, m.Permissions, m.Default = parts[0], parts[1], parts[2], m.Default || isDefault
	}
	switch {
	case m.State == "query" && (m.Entry != "" || m.Recursive || m.Mask != "default"):
		return errors.New("entry, recursive and recalculate_mask must not be set when state=query")
	case m.State != "query" && m.Type == "":
		return fmt.Errorf("'etype' must be set when state=%s", m.State)
	case m.State == "absent" && (m.Permissions != "" || m.Entity == "" && m.Entry == ""):
		return errors.New("state=absent takes an entity and no permissions")
	case m.State == "present" && m.Permissions == "":
		return errors.New("'permissions' must be set when state=present")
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
	out, err := hostfile.Run(ctx, task.Host, m.command("getfacl", "--omit-header", "--absolute-names")...)
	return value.List(strings.FieldsFunc(out, func(r rune) bool { return r == '\n' })), err
}

func (m *acl) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	entries, err := m.list(ctx, task)
	if err != nil || m.State == "query" {
		return fields("read the list of "+m.Path, "acl", entries, "msg", "current acl"), err
	}
	entry, flag := m.Type+":"+m.Entity, "-x"
	if m.State == "present" {
		entry, flag = entry+":"+m.Permissions, "-m"
	}
	change := []string{"setfacl", flag, entry}
	if m.Mask != "default" {
		change = append(change, "--"+strings.ReplaceAll(m.Mask, "_", "-"))
	}
	// -d only applies to the entries that follow it.
	if m.Default {
		change = slices.Insert(change, 1, "-d")
	}
	trial, err := hostfile.Run(ctx, task.Host, m.command(slices.Insert(slices.Clone(change), 1, "--test")...)...)
	plan := fields("", "acl", entries, "msg", entry+" is "+m.State)
	differences := slices.DeleteFunc(splitLines(terminated(trial)), func(line string) bool { return line == "\n" || strings.HasSuffix(line, "*,*\n") })
	if err != nil || len(differences) == 0 {
		plan.Reason = entry + " is already " + m.State
		return plan, err
	}
	plan.Steps = []modules.Step{{
		Reason: fmt.Sprintf("%s is not %s on %d paths", entry, m.State, len(differences)),
		Diffs:  shown(task, event.Diff{Prepared: strings.Join(differences, "")}),
		Apply: func(ctx context.Context, result *modules.Result) error {
			if _, err := hostfile.Run(ctx, task.Host, m.command(change...)...); err != nil {
				return err
			}
			entries, err := m.list(ctx, task)
			result.Set("acl", entries)
			return err
		},
	}}
	return plan, nil
}
