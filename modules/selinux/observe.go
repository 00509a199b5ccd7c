package selinux

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/host/transport"
	"goplay/internal/python/shellwords"
	"goplay/modules"
)

//go:embed observe.sh
var observeScript string

// findings holds the script's lines by their key. For a line of a file, that is the file's name without its folder.
type findings map[string][]string

func parseFindings(text string) (findings, error) {
	if !strings.HasSuffix(strings.TrimSpace(text), "\nend:") {
		return nil, errors.New("cannot read the state of SELinux from /sys/fs/selinux and the policy store")
	}
	found := findings{}
	for line := range strings.Lines(text) {
		key, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ":")
		found[path.Base(key)] = append(found[path.Base(key)], rest)
	}
	return found, nil
}

func (f findings) get(key string) string { return cmp.Or(f[key]...) }

// observe runs the script about one thing, and asks about files in the same round trip. Tasks that share a machine take turns.
func observe(ctx context.Context, task *modules.Task, kind, name string, files ...transport.Query) (findings, []transport.File, error) {
	if err := task.Lock(ctx, "/the settings of SELinux"); err != nil {
		return nil, nil, err
	}
	account, err := task.Host.Account(ctx)
	if err != nil {
		return nil, nil, err
	}
	// The script has to find the same tools as the steps.
	search := cmp.Or(account.Env["PATH"], "/usr/bin:/bin") + ":/sbin:/usr/sbin:/usr/local/sbin"
	prelude := "export LC_ALL=C PATH=" + shellwords.Quote(search) + "; set -- " + shellwords.Join([]string{kind, name}) + "\n"
	answers, err := task.Host.Inspect(ctx, append(files, transport.Query{Path: "/", Probe: prelude + observeScript})...)
	if err != nil {
		return nil, nil, err
	}
	found, err := parseFindings(answers[len(files)].Probed)
	return found, answers[:len(files)], err
}

var packageOf = map[string]string{
	"semanage":   "policycoreutils-python-utils",
	"setenforce": "libselinux-utils, or selinux-utils on Debian",
	"setsebool":  "policycoreutils",
}

// need refuses the task if the host lacks a tool. Ansible's module may then still do it, since that calls the libraries.
func (f findings) need(ctx context.Context, tool string) error {
	if f.has(tool) {
		return nil
	}
	const format = "goplay's module needs the program %s, which the host does not have; install the package %s"
	return unlessPlanned(ctx, diag.Errorf(diag.Unsupported, diag.Pos{}, format, tool, packageOf[tool]))
}

func (f findings) has(tool string) bool { return slices.Contains(f["tool"], tool) }

// needStore fails unless the script has read the policy store.
func (f findings) needStore(ctx context.Context) error {
	switch {
	case f["denied"] != nil:
		return fmt.Errorf("cannot read the SELinux policy store at %s: permission denied; the task needs become", f.get("denied"))
	case f["store"] == nil:
		const format = "goplay's module finds no store for the SELinux policy %q; install a policy, such as the package " +
			"selinux-policy-targeted, or selinux-policy-default on Debian"
		return unlessPlanned(ctx, diag.Errorf(diag.Unsupported, diag.Pos{}, format, f.get("policy")))
	}
	return nil
}
