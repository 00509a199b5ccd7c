package hostfile

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"goplay/internal/host/change"
	"goplay/internal/host/transport"
	"goplay/internal/python/shellwords"
	"goplay/internal/value"
	"goplay/modules"
)

// Safeguards are the options that protect a file which is about to be replaced. Embed them in a module's options.
type Safeguards struct {
	Backup    bool   `arg:"backup" doc:"Keep the old file beside the new one, with the time in its name."`
	Validator string `arg:"validate" doc:"Command that must accept the new file first; %s stands for its path."`
}

// Write plans replacing old, which need not exist, with source. A link that old was inspected through is
// followed. The name of a backup is reported as backup_file, and returned.
func (b *Batch) Write(ctx context.Context, old transport.File, source Source, attrs Attrs, guards Safeguards, delta *Delta) (string, error) {
	write := transport.Write{Path: old.Path, Open: source.Open, Size: source.Size, From: source.From}
	var err error
	if write.Unsafe, err = attrs.mayWriteInPlace(ctx, b.task.Host); err != nil {
		return "", err
	}
	if write.Validate, err = guards.command(); err != nil {
		return "", err
	}
	if guards.Backup && old.Exists {
		write.Backup = BackupName(old.Path)
		b.Report("backup_file", write.Backup)
	}
	if old.LinkTarget != "" && !old.IsLink() {
		link, err := Inspect(ctx, b.task.Host, transport.Query{Path: old.Path, RealPath: true})
		if err != nil {
			return "", err
		}
		write.Path, old.Path = link.RealPath, link.RealPath
	}
	// What stands in place of a link owes nothing to the link's target.
	found := old
	reason, disowns := "the content differs", old.IsLink() || old.Exists && source.Mode != nil
	switch {
	case !old.Exists:
		reason = "the file is missing"
	case !old.IsRegular():
		reason = "not a regular file"
	}
	if !old.IsRegular() || disowns {
		if old, err = b.Fresh(ctx, old.Path, 0); err != nil {
			return "", err
		}
		if disowns && source.Mode != nil {
			old.Mode = *source.Mode
		}
		if !attrs.InheritsContext {
			if err := b.NoteCreated(ctx, old.Path); err != nil {
				return "", err
			}
		}
	}
	wanted, reasons, err := b.compare(ctx, old, attrs, delta)
	if err != nil {
		return "", err
	}
	if !old.Exists {
		reasons = nil
	}
	if disowns {
		wanted, err = b.spellOut(ctx, old, wanted)
	} else if wanted.Mode == nil {
		wanted.Mode, err = b.withoutSetID(ctx, old)
	}
	if err != nil {
		return "", err
	}
	write.Attrs, write.Replaces = wanted, found.IsRegular() && found.Mode&(setUID|setGID) == 0
	b.Add(found, old.Path+": "+strings.Join(append([]string{reason}, reasons...), "; "), write)
	// The new file has the old one's context, but starts without its flags.
	old.Exists = false
	return write.Backup, b.adjustExtended(ctx, old, attrs, false, delta)
}

// spellOut adds to wanted the attributes that a fresh file is born with, so that it inherits none from the old one.
func (b *Batch) spellOut(ctx context.Context, fresh transport.File, wanted transport.Attrs) (transport.Attrs, error) {
	folder, err := Inspect(ctx, b.task.Host, transport.Query{Path: Dir(fresh.Path), Follow: true})
	if folder.Mode&setGID != 0 {
		fresh.GID = folder.GID
	}
	wanted.Owner, wanted.Group = cmp.Or(wanted.Owner, strconv.Itoa(fresh.UID)), cmp.Or(wanted.Group, strconv.Itoa(fresh.GID))
	wanted.Mode = cmp.Or(wanted.Mode, &fresh.Mode)
	return wanted, err
}

// withoutSetID returns the mode for a set-ID file that passes to the user who replaces it, since only root can give
// it back to its owner. For any other file it returns nil.
func (b *Batch) withoutSetID(ctx context.Context, old transport.File) (*uint32, error) {
	account, err := b.task.Host.Account(ctx)
	if err != nil || old.Mode&(setUID|setGID) == 0 || account.UID == 0 || account.UID == old.UID {
		return nil, err
	}
	return new(old.Mode &^ (setUID | setGID)), nil
}

// Touch plans making an empty file. Unlike one that is written, it keeps the SELinux context that it is born with.
func (b *Batch) Touch(ctx context.Context, missing transport.File, attrs Attrs, delta *Delta) error {
	attrs.InheritsContext = true
	_, err := b.Write(ctx, missing, Bytes(missing.Path, nil), attrs, Safeguards{}, delta)
	return err
}

// BackupName returns a name for a copy of path, in the form that Ansible uses.
func BackupName(path string) string {
	// Ansible has the module's process id here. Many tasks share goplay's, even within a second.
	return fmt.Sprintf("%s.%d.%s~", path, 1+rand.IntN(4_000_000), time.Now().Format("2006-01-02@15:04:05"))
}

// Trial returns a step that runs the validate command on a temporary copy of content, for a module that reports what
// the command printed. It adds that to the result as validation.
func (s Safeguards) Trial(ctx context.Context, task *modules.Task, content Source) (modules.Step, error) {
	argv, err := s.command()
	if err != nil {
		return modules.Step{}, err
	}
	dir, err := task.Scratch(ctx, transport.ForData)
	if err != nil {
		return modules.Step{}, err
	}
	path := Join(dir, "content")
	for i, word := range argv {
		argv[i] = strings.ReplaceAll(word, "%s", path)
	}
	return modules.Step{
		Subject: change.Subject{Kind: change.Opaque, Name: argv[0]}, Effect: modules.Silent,
		Actions: []change.Action{
			change.Files{transport.Write{Path: path, Open: content.Open, Size: content.Size}},
			change.Command{Argv: argv, AsIs: true},
		},
		Report: func(_ context.Context, done change.Done, result *modules.Result) error {
			out := done.Last()
			if out.Code != 0 {
				return &transport.ValidationError{Output: transport.Output{Code: out.Code, Stdout: []byte(out.Stdout), Stderr: []byte(out.Stderr)}}
			}
			result.Set("validation", value.NewMap("rc", out.Code, "stdout", out.Stdout, "stderr", out.Stderr))
			return done.Err
		},
	}, nil
}

func (s Safeguards) command() ([]string, error) {
	command := s.Validator
	if command == "" {
		return nil, nil
	}
	if !strings.Contains(command, "%s") {
		return nil, Failf("validate must contain %%s: %s", command)
	}
	argv, err := shellwords.Split(strings.ReplaceAll(command, "%%", "%"))
	if err != nil {
		return nil, fmt.Errorf("validate: %w", err)
	}
	return argv, nil
}

// Read locks a path and returns the file there with its content, following links. It may be missing.
func Read(ctx context.Context, task *modules.Task, path string) (transport.File, error) {
	if err := task.Lock(ctx, path); err != nil {
		return transport.File{}, err
	}
	file, err := Inspect(ctx, task.Host, transport.Query{Path: path, Follow: true, Content: true})
	switch {
	case err != nil:
	case file.IsDir():
		err = Failf("Path %s is a directory !", path)
	case file.Denied:
		err = fmt.Errorf("cannot read %s: permission denied", path)
	case file.Exists && !file.IsRegular():
		err = fmt.Errorf("%s is not a regular file", path)
	}
	return file, err
}

// Update plans making a file that Read returned hold content, with attrs. It adds nothing if that is so already.
func (b *Batch) Update(ctx context.Context, old transport.File, content []byte, attrs Attrs, guards Safeguards) error {
	first := len(b.steps)
	_, err := b.Store(ctx, old, content, attrs, guards)
	if first < len(b.steps) {
		b.steps[first].Content = new(string(old.Content))
	}
	return err
}

// Stored says what Store planned.
type Stored struct {
	// Backup names the copy of the old file, if one is made.
	Backup string
	Attrs  Delta
}

// Store is Update for a module whose diff has a form of its own, or that shows none.
func (b *Batch) Store(ctx context.Context, old transport.File, content []byte, attrs Attrs, guards Safeguards) (stored Stored, err error) {
	b.reportsIDs = true
	if old.LinkTarget != "" && !old.IsLink() {
		if attrs, err = b.labelLink(ctx, old.Path, attrs, &stored.Attrs); err != nil {
			return stored, err
		}
	}
	if old.Exists && bytes.Equal(old.Content, content) {
		err = b.Adjust(ctx, old, attrs, true, &stored.Attrs)
	} else {
		stored.Backup, err = b.Write(ctx, old, Bytes(old.Path, content), attrs, guards, &stored.Attrs)
	}
	return stored, err
}
