package hostfile

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"goplay/internal/transport"
	"goplay/internal/value"
	"goplay/modules"
)

// adjustExtended plans the attributes that need tools: the SELinux context and chattr's flags.
func (b *Batch) adjustExtended(ctx context.Context, file transport.File, attrs Attrs, delta *Delta) error {
	if err := b.adjustContext(ctx, file, attrs, delta); err != nil {
		return err
	}
	if attrs.Flags == "" || file.Type == fs.ModeSymlink {
		return nil
	}
	var current string
	if file.Exists {
		out, err := Run(ctx, b.task.Host, "lsattr", "-d", Operand(file.Path))
		if err != nil {
			return err
		}
		current, _, _ = strings.Cut(out, " ")
		current = strings.ReplaceAll(current, "-", "")
	}
	add, remove := flagChanges(current, attrs.Flags)
	if add+remove == "" {
		return nil
	}
	argv := []string{"chattr"}
	if remove != "" {
		argv = append(argv, "-"+remove)
	}
	if add != "" {
		argv = append(argv, "+"+add)
	}
	delta.Set("attributes", current, attrs.Flags)
	b.Add(fmt.Sprintf("%s: attributes %q, wanted %q", file.Path, current, attrs.Flags))
	b.commands = append(b.commands, append(argv, Operand(file.Path)))
	return nil
}

// flagChanges returns the flags to add and remove, for an option such as "+i", "-a" or "=i".
func flagChanges(current, option string) (add, remove string) {
	// The file system sets these itself, and chattr cannot clear them.
	const automatic = "eEhINV"
	letters := strings.TrimLeft(option, "+-=")
	without := func(flags, unwanted string) string {
		return string(slices.DeleteFunc([]rune(flags), func(r rune) bool { return strings.ContainsRune(unwanted, r) }))
	}
	switch option[0] {
	case '+':
		return without(letters, current), ""
	case '-':
		return "", without(letters, without(letters, current))
	}
	return without(letters, current), without(current, letters+automatic)
}

func (b *Batch) adjustContext(ctx context.Context, file transport.File, attrs Attrs, delta *Delta) error {
	wanted := []string{attrs.SEUser, attrs.SERole, attrs.SEType, attrs.SELevel}
	if strings.Join(wanted, "") == "" {
		return nil
	}
	if enabled, err := SELinuxEnabled(ctx, b.task); !enabled {
		return err
	}
	current, standard := make([]string, len(wanted)), make([]string, len(wanted))
	if file.Exists {
		out, err := Run(ctx, b.task.Host, "stat", "-c", "%C", Operand(file.Path))
		if err != nil {
			return err
		}
		copy(current, strings.SplitN(out, ":", len(wanted)))
	}
	if slices.Contains(wanted, "_default") {
		out, err := Run(ctx, b.task.Host, "matchpathcon", "-n", Operand(file.Path))
		if err != nil {
			return err
		}
		if strings.Contains(out, ":") {
			copy(standard, strings.SplitN(out, ":", len(wanted)))
		}
	}
	argv := []string{"chcon", "-h"}
	for i, flag := range []string{"-u", "-r", "-t", "-l"} {
		if wanted[i] == "_default" {
			wanted[i] = standard[i]
		}
		if wanted[i] == "" {
			wanted[i] = current[i]
		}
		if wanted[i] != current[i] {
			argv = append(argv, flag, wanted[i])
		}
	}
	if !slices.Equal(current, wanted) {
		delta.Set("secontext", value.List(current), value.List(wanted))
		b.Add(fmt.Sprintf("%s: context %s, wanted %s", file.Path, strings.Join(current, ":"), strings.Join(wanted, ":")))
		b.commands = append(b.commands, append(argv, Operand(file.Path)))
	}
	return nil
}

// SELinuxEnabled reports whether the host labels its files. Each machine is asked once in a run.
func SELinuxEnabled(ctx context.Context, task *modules.Task) (bool, error) {
	account, err := task.Host.Account(ctx)
	if err != nil {
		return false, err
	}
	known := new(sync.Map)
	if task.State != nil {
		known = task.State.Shared("selinux", func() any { return known }).(*sync.Map)
	}
	if enabled, ok := known.Load(account.Machine); ok {
		return enabled.(bool), nil
	}
	file, err := Inspect(ctx, task.Host, transport.Query{Path: "/sys/fs/selinux/enforce"})
	if err == nil {
		known.Store(account.Machine, file.Exists)
	}
	return file.Exists, err
}

// relabel gives new files the context that the policy has for their names, not their folder's.
func (b *Batch) relabel(ctx context.Context) error {
	if len(b.created) == 0 {
		return nil
	}
	if enabled, err := SELinuxEnabled(ctx, b.task); !enabled {
		return err
	}
	// As in Ansible, a host that cannot work out the default context keeps the inherited one.
	_, err := b.task.Host.Run(ctx, transport.Command{
		Argv:  []string{"xargs", "-0", "restorecon", "-F"},
		Stdin: strings.NewReader(strings.Join(b.created, "\x00")),
	})
	return err
}
