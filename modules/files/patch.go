package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/internal/host/transport"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var patchDefinition = modules.Definition{
	Name:    "ansible.posix.patch",
	Summary: "Applies or reverts a patch.",
	Notes:   "The host needs GNU patch.",
	New:     func() modules.Module { return &patch{} },
}

type patch struct {
	Src              string `arg:"src,required" alias:"patchfile" doc:"The patch, looked for in files folders."`
	RemoteSrc        bool   `arg:"remote_src" doc:"src is on the host."`
	Dest             string `arg:"dest,path" alias:"originalfile" doc:"The one file to patch."`
	BaseDir          string `arg:"basedir,path" doc:"Folder in which the patch's own file names apply."`
	State            string `arg:"state" default:"present" choices:"absent,present" doc:"Whether the patch should be applied or reverted."`
	Strip            int    `arg:"strip" doc:"How many leading parts of those names to drop."`
	Backup           bool   `arg:"backup" doc:"Keep numbered copies of the old files."`
	Binary           bool   `arg:"binary" doc:"Leave CRLF line endings as they are."`
	IgnoreWhitespace bool   `arg:"ignore_whitespace" doc:"Match lines that differ in white space."`
}

func (m *patch) Validate() error {
	if m.Dest == "" && m.BaseDir == "" {
		return errors.New("one of the following is required: dest, basedir")
	}
	return nil
}

func (m *patch) source(ctx context.Context, task *modules.Task) (hostfile.Source, error) {
	if !m.RemoteSrc {
		path, err := task.Files.Find("files", m.Src)
		if err != nil {
			return hostfile.Source{}, err
		}
		return hostfile.Local(task, path, true)
	}
	path, err := transport.ExpandPath(ctx, task.Host, m.Src)
	if err != nil {
		return hostfile.Source{}, err
	}
	file, err := hostfile.Inspect(ctx, task.Host, transport.Query{Path: path, Follow: true, Content: true})
	if err == nil && (!file.IsRegular() || file.Denied) {
		err = fmt.Errorf("src %s doesn't exist or not readable", path)
	}
	return hostfile.Bytes(path, file.Content), err
}

func (m *patch) checkPlaces(ctx context.Context, host transport.Host) error {
	found, err := host.Inspect(ctx, transport.Query{Path: cmp.Or(m.Dest, "."), Follow: true}, transport.Query{Path: cmp.Or(m.BaseDir, "."), Follow: true})
	switch {
	case err != nil:
		return err
	case m.Dest != "" && !found[0].Writable:
		return fmt.Errorf("dest %s doesn't exist or not writable", m.Dest)
	case m.BaseDir != "" && !found[1].Exists:
		return fmt.Errorf("basedir %s doesn't exist", m.BaseDir)
	}
	return nil
}

// commands returns a function that makes the command to apply the patch, or to revert it.
func (m *patch) commands(ctx context.Context, host transport.Host, source hostfile.Source) (func(reverse bool, more ...string) change.Command, error) {
	account, err := host.Account(ctx)
	if err != nil {
		return nil, err
	}
	env := map[string]string{"LC_ALL": "C"}
	if account.Env["TMPDIR"] != "" {
		// patch keeps its input in a temporary file, and fails if TMPDIR does not exist.
		if env["TMPDIR"], err = transport.SystemTempDir(ctx, host); err != nil {
			return nil, err
		}
	}
	return func(reverse bool, more ...string) change.Command {
		argv := []string{"patch", "--quiet", "--forward", "--batch", "--reject-file=-", "--strip=" + strconv.Itoa(m.Strip),
			"--directory=" + cmp.Or(m.BaseDir, hostfile.Dir(m.Dest))}
		for flag, wanted := range map[string]bool{"--reverse": reverse, "--binary": m.Binary, "--ignore-whitespace": m.IgnoreWhitespace} {
			if wanted {
				argv = append(argv, flag)
			}
		}
		if argv = slices.Concat(argv, more); m.Dest != "" {
			argv = append(argv, absolute(account, m.Dest))
		}
		return change.Command{Argv: argv, Open: source.Open, Env: env, AsIs: true}
	}, nil
}

func patchFailure(out hostcmd.Output, err error) error {
	if out.Code != 0 {
		return errors.New(cmp.Or(out.Stderr, out.Stdout, "the patch does not apply"))
	}
	return err
}

func (m *patch) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	source, err := m.source(ctx, task)
	if err := errors.Join(err, task.Lock(ctx, cmp.Or(m.Dest, m.BaseDir))); err != nil {
		return modules.Plan{}, err
	}
	if err := m.checkPlaces(ctx, task.Host); err != nil {
		return modules.Plan{}, err
	}
	command, err := m.commands(ctx, task.Host, source)
	if err != nil {
		return modules.Plan{}, err
	}
	revert := m.State == "absent"
	if undo, err := command(!revert, "--dry-run").Ask(ctx, task.Host); err != nil || undo.Code == 0 {
		return fields("the patch " + m.Src + " is already " + m.State), err
	}
	// The trial keeps a patch that only fits in part from being applied in part.
	if err := patchFailure(command(revert, "--dry-run").Ask(ctx, task.Host)); err != nil {
		return modules.Plan{}, err
	}
	var backup []string
	if m.Backup {
		backup = []string{"--backup", "--version-control=numbered"}
	}
	return modules.Plan{Steps: []modules.Step{{
		Subject:  change.Subject{Kind: change.File, Name: cmp.Or(m.Dest, m.BaseDir)},
		Observed: change.State{"patch": opposite(m.State)},
		Wanted:   change.State{"patch": m.State},
		Actions:  []change.Action{command(revert, backup...)},
		Report: func(_ context.Context, done change.Done, _ *modules.Result) error {
			return patchFailure(done.Last(), done.Err)
		},
	}}}, nil
}
