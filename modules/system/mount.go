package system

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"goplay/internal/transport"
	"goplay/modules"
	"goplay/modules/internal/hostcmd"
	"goplay/modules/internal/hostfile"
)

var mountDefinition = modules.Definition{
	Name:    "ansible.posix.mount",
	Summary: "Keeps an entry in fstab, and mounts or unmounts it.",
	Notes:   "Linux only. `--diff` shows nothing, since fstab may hold passwords. When mounting fails, fstab is put back and the folders made for it are removed.",
	New:     func() modules.Module { return new(mount) },
}

type mount struct {
	Path      string `arg:"path,required,path" alias:"name" doc:"The mount point."`
	State     string `arg:"state,required" choices:"absent,absent_from_fstab,mounted,present,unmounted,remounted,ephemeral" doc:"present and absent_from_fstab only edit fstab; unmounted, remounted and ephemeral leave it alone; mounted and absent do both."`
	Source    string `arg:"src,path" doc:"What to mount."`
	Type      string `arg:"fstype" doc:"The type of file system."`
	Options   string `arg:"opts" doc:"Mount options; defaults if not given."`
	OptsNoLog bool   `arg:"opts_no_log" doc:"Keep opts out of results, diffs and errors."`
	Dump      string `arg:"dump" default:"0" doc:"The fifth field of fstab."`
	Passno    string `arg:"passno" default:"0" doc:"The sixth field of fstab."`
	Boot      bool   `arg:"boot" default:"true" doc:"If false, noauto is added to opts."`
	Fstab     string `arg:"fstab" doc:"A file to use in place of /etc/fstab."`
	Backup    bool   `arg:"backup" doc:"Keep the old fstab beside the new one."`
}

// mountScript prints whether the path $1 exists and has $2 mounted on it, its resolved name, and the mount table.
const mountScript = `real=$(readlink -f -- "$1")
[ -e "$1" ] && echo exists=yes
[ "$2" ] && { [ "$2" -ef "$1" ] || findmnt -S "$2" -M "$real" || mount | grep -F -- "$2 on $real type "; } >/dev/null 2>&1 && echo same=yes
printf '\0%s\0' "$real"; cat /proc/self/mountinfo`

// mountPoint is what was found at the path.
type mountPoint struct{ exists, mounted, sameSource bool }

func (m *mount) Validate() error {
	var missing []string
	if m.Source == "" {
		missing = append(missing, "src")
	}
	if m.Type == "" {
		missing = append(missing, "fstype")
	}
	if missing != nil && (m.State == "mounted" || m.State == "present" || m.State == "ephemeral") {
		return fmt.Errorf("state is %s but all of the following are missing: %s", m.State, strings.Join(missing, ", "))
	}
	m.Options, m.Dump, m.Passno = cmp.Or(m.Options, "defaults"), cmp.Or(m.Dump, "0"), cmp.Or(m.Passno, "0")
	if !m.Boot && !slices.Contains(strings.Split(m.Options, ","), "noauto") {
		m.Options += ",noauto"
	}
	if m.Path == "" {
		return errors.New("path cannot be empty")
	}
	return nil
}

func (m *mount) Plan(ctx context.Context, task *modules.Task) (plan modules.Plan, err error) {
	if err := needLinux(ctx, task); err != nil {
		return plan, err
	}
	compared := ""
	if m.State == "ephemeral" {
		compared = m.Source
	}
	files, found, err := observe(ctx, task, []string{cmp.Or(m.Fstab, "/etc/fstab")}, mountScript, m.Path, compared)
	if err != nil {
		return plan, err
	}
	flags, rest, _ := strings.Cut(found, "\x00")
	resolved, table, _ := strings.Cut(rest, "\x00")
	point := mountPoint{assigned(flags, "exists") != "", isMounted(table, resolved), assigned(flags, "same") != ""}
	if plan, err = m.planFstab(ctx, task, files[0]); err != nil {
		return plan, err
	}
	steps, err := m.planKernel(task.Host, point, files[0], len(plan.Steps) > 0)
	if m.State == "absent" && point.mounted && len(steps) > 0 {
		// Unmounting comes first: a mount that is busy keeps its entry, so that the next run tries again.
		plan.Steps, steps = slices.Insert(plan.Steps, 0, steps[0]), steps[1:]
	}
	plan.Steps = append(plan.Steps, steps...)
	return settled(plan, "%s is %s", m.Path, m.State), err
}

func (m *mount) planFstab(ctx context.Context, task *modules.Task, file transport.File) (modules.Plan, error) {
	batch := hostfile.NewBatch(task)
	keep := m.State == "mounted" || m.State == "present"
	entry := newFstabEntry(m.Source, m.Path, m.Type, m.Options, m.Dump, m.Passno)
	edited, changed := editFstab(string(file.Content), entry, keep)
	if changed && (keep || strings.HasPrefix(m.State, "absent")) {
		if !file.Exists {
			if err := batch.MkdirAll(ctx, hostfile.Dir(file.Path), hostfile.Attrs{}, nil); err != nil {
				return modules.Plan{}, err
			}
		}
		// No diff is shown, since any line may hold a password among its options.
		if _, err := batch.Store(ctx, file, []byte(edited), hostfile.Attrs{}, hostfile.Safeguards{Backup: m.Backup}); err != nil {
			return modules.Plan{}, err
		}
	}
	plan := batch.Plan("name", m.Path, "opts", m.censor(m.Options), "dump", m.Dump, "passno", m.Passno, "fstab", file.Path,
		"boot", map[bool]string{true: "yes", false: "no"}[m.Boot], "backup_file", "")
	if m.Source != "" {
		plan.Result.Set("src", m.Source)
	}
	if m.Type != "" {
		plan.Result.Set("fstype", m.Type)
	}
	return plan, nil
}

func (m *mount) censor(text string) string {
	if m.OptsNoLog {
		return strings.ReplaceAll(text, m.Options, "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER")
	}
	return text
}

func (m *mount) planKernel(host transport.Host, point mountPoint, fstab transport.File, edited bool) (steps []modules.Step, err error) {
	add := func(reason string, do func(context.Context) error) {
		steps = append(steps, modules.Step{Reason: m.Path + " " + reason, Apply: func(ctx context.Context, result *modules.Result) error {
			err := do(ctx)
			if err != nil && edited && m.State == "mounted" {
				stuck := restore(context.WithoutCancel(ctx), host, fstab)
				if result.Changed = stuck != nil; stuck != nil {
					return fmt.Errorf("%w; %s could not be put back: %w", err, fstab.Path, stuck)
				}
			}
			return err
		}})
	}
	switch mounts := m.State == "mounted" || m.State == "ephemeral"; {
	case mounts && !point.mounted:
		add("is not mounted", func(ctx context.Context) error { return m.mountAfresh(ctx, host) })
	case m.State == "ephemeral" && !point.sameSource:
		return nil, fmt.Errorf("%s has something other than %s mounted on it", m.Path, m.Source)
	case m.State == "remounted" || m.State == "ephemeral" || mounts && edited:
		add("is to be mounted again", func(ctx context.Context) error { return m.remount(ctx, host) })
	case point.mounted && (m.State == "unmounted" || m.State == "absent" && edited):
		add("is mounted", func(ctx context.Context) error { return m.run(ctx, host, "unmounting", "umount", m.operand()) })
	}
	if m.State == "absent" && edited && point.exists {
		add("is a mount point no more", func(ctx context.Context) error { return m.run(ctx, host, "rmdir", "rmdir", m.operand()) })
	}
	return steps, nil
}

func restore(ctx context.Context, host transport.Host, file transport.File) error {
	if !file.Exists {
		return host.Apply(ctx, transport.Remove{Path: file.Path})
	}
	target, err := hostfile.Inspect(ctx, host, transport.Query{Path: file.Path, RealPath: true})
	if err != nil {
		return err
	}
	old := hostfile.Bytes(file.Path, file.Content)
	return host.Apply(ctx, transport.Write{Path: target.RealPath, Open: old.Open, Size: old.Size})
}

func (m *mount) operand() string { return hostfile.Operand(m.Path) }

func (m *mount) run(ctx context.Context, host transport.Host, doing string, argv ...string) error {
	out, err := hostcmd.Try(ctx, host, argv...)
	if err == nil && out.Code != 0 {
		return hostfile.Failf("Error %s %s: %s", doing, m.Path, m.censor(out.Stdout+out.Stderr))
	}
	return err
}

// command returns a mount command with flags, which finds the rest in fstab unless the mount is ephemeral.
func (m *mount) command(flags ...string) []string {
	argv := append([]string{"mount"}, flags...)
	if m.State == "ephemeral" {
		return append(argv, "-t", m.Type, "-o", m.Options, "--", m.Source, m.operand())
	}
	if m.Fstab != "" {
		argv = append(argv, "-T", m.Fstab)
	}
	return append(argv, m.operand())
}

func (m *mount) mountAfresh(ctx context.Context, host transport.Host) error {
	const script = `point=$1; shift
kept=$point; while [ ! -e "$kept" ]; do kept=$(dirname "$kept"); done
mkdir -p "$point" && "$@" && exit
while [ "$point" != "$kept" ] && rmdir "$point" 2>/dev/null; do point=$(dirname "$point"); done
exit 1`
	return m.run(ctx, host, "mounting", append([]string{"/bin/sh", "-c", script, "sh", m.operand()}, m.command()...)...)
}

func (m *mount) remount(ctx context.Context, host transport.Host) error {
	if m.State == "remounted" && m.Options != "defaults" {
		// Mounting afresh would take the options of fstab, not these.
		return m.run(ctx, host, "remounting", m.command("-o", "remount,"+m.Options)...)
	}
	out, err := hostcmd.Try(ctx, host, m.command("-o", "remount")...)
	if err != nil || out.Code == 0 {
		return err
	}
	if err := m.run(ctx, host, "remounting", "umount", m.operand()); err != nil {
		return err
	}
	return m.run(ctx, host, "mounting", m.command()...)
}
