// Package hostfile plans changes to a host's files: their content, attributes, backups and diffs.
//
// A module that keeps one text file calls Read, edits the content and calls Update. One that does more
// collects its changes in a Batch, which applies them in one round trip.
package hostfile

import (
	"context"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"goplay/internal/host/transport"
	"goplay/internal/value"
)

// Attrs are the options that every module which makes files has. Embed them in its options.
type Attrs struct {
	Mode         any    `arg:"mode" doc:"Permissions: octal such as '0644', or symbolic such as u=rw,go=r."`
	Owner        string `arg:"owner" doc:"Owning user, by name or number."`
	Group        string `arg:"group" doc:"Owning group, by name or number."`
	Flags        string `arg:"attributes" alias:"attr" doc:"Flags as chattr takes them, such as +i."`
	SEUser       string `arg:"seuser" doc:"SELinux user, or _default. Has no effect where SELinux is off."`
	SERole       string `arg:"serole" doc:"SELinux role, or _default."`
	SEType       string `arg:"setype" doc:"SELinux type, or _default."`
	SELevel      string `arg:"selevel" doc:"SELinux level, or _default."`
	UnsafeOption *bool  `arg:"unsafe_writes" doc:"Write in place when the file cannot be replaced in one step. The default is the host's ANSIBLE_UNSAFE_WRITES."`
	// UnsafeWrites is for a module that always allows writing in place.
	UnsafeWrites bool
	// InheritsContext leaves a new file the SELinux context that it is born with, in place of the default for its name.
	InheritsContext bool
}

// mayWriteInPlace reads unsafe_writes, whose default comes from the task's environment on the host.
func (a Attrs) mayWriteInPlace(ctx context.Context, host transport.Host) (bool, error) {
	const variable = "ANSIBLE_UNSAFE_WRITES"
	if a.UnsafeOption != nil || a.UnsafeWrites {
		return a.UnsafeWrites || *a.UnsafeOption, nil
	}
	account, err := host.Account(ctx)
	if err != nil || account.Env[variable] == "" {
		return false, err
	}
	allowed, ok := value.ParseBool(account.Env[variable])
	if !ok {
		return false, fmt.Errorf("%s must be true or false, not %q", variable, account.Env[variable])
	}
	return allowed, nil
}

// WithMode returns the attributes with another mode; nil leaves the mode alone.
func (a Attrs) WithMode(mode any) Attrs {
	a.Mode = mode
	return a
}

// Adjust plans giving a file its attributes: one that exists, or a Fresh one that the batch makes first.
// With follow, file describes what a link points to.
func (b *Batch) Adjust(ctx context.Context, file transport.File, attrs Attrs, follow bool, delta *Delta) error {
	wanted, reasons, err := b.compare(ctx, file, attrs, delta)
	if err != nil {
		return err
	}
	set := transport.SetAttrs{Path: file.Path, Attrs: wanted, Follow: follow}
	if len(reasons) > 0 {
		b.Add(file, file.Path+": "+strings.Join(reasons, "; "), set)
	} else if !file.Exists && wanted.Group != "" {
		b.Then(set)
	}
	return b.adjustExtended(ctx, file, attrs, follow, delta)
}

// adjustExtended plans the attributes that need tools: the SELinux context and chattr's flags.
func (b *Batch) adjustExtended(ctx context.Context, file transport.File, attrs Attrs, follow bool, delta *Delta) error {
	if err := b.adjustContext(ctx, file, attrs, follow, delta); err != nil {
		return err
	}
	return b.adjustFlags(ctx, file, attrs, delta)
}

// Fresh describes what creating path would make, before any attributes are set.
func (b *Batch) Fresh(ctx context.Context, path string, kind fs.FileMode) (transport.File, error) {
	account, err := b.task.Host.Account(ctx)
	if err != nil {
		return transport.File{}, err
	}
	mode := uint32(0o666)
	if kind == fs.ModeDir {
		mode = 0o777
	}
	// The group's name is a guess. It only words the report: a new file is always given the wanted group.
	return transport.File{
		Path: path, Type: kind, Mode: mode &^ uint32(account.Umask),
		UID: account.UID, GID: account.GID, Owner: account.User, Group: account.User,
	}, nil
}

// compare returns the owner, group and mode to set on file, and how they differ from what it has.
func (b *Batch) compare(ctx context.Context, file transport.File, attrs Attrs, delta *Delta) (transport.Attrs, []string, error) {
	var wanted transport.Attrs
	var reasons []string
	for _, id := range []struct {
		kind         idKind
		wanted, name string
		number       int
		set          *string
	}{
		{userID, attrs.Owner, file.Owner, file.UID, &wanted.Owner},
		{groupID, attrs.Group, file.Group, file.GID, &wanted.Group},
	} {
		if !file.Exists {
			*id.set = id.wanted
		}
		if id.wanted == "" || id.wanted == id.name {
			continue
		}
		number, err := b.lookUp(ctx, id.kind, id.wanted, file.Exists)
		if err != nil {
			return wanted, nil, err
		}
		if number == id.number {
			continue
		}
		*id.set = id.wanted
		if id.name == "" {
			id.name = strconv.Itoa(id.number)
		}
		reasons = append(reasons, fmt.Sprintf("%s %s, wanted %s", id.kind.option, id.name, id.wanted))
		if number != unknownID {
			delta.Set(id.kind.option, id.number, number)
		}
	}
	current := file.Mode
	if len(reasons) > 0 && file.Type == 0 {
		if current = AfterChown(current); current != file.Mode {
			wanted.Mode = new(current)
		}
	}
	if attrs.Mode == nil || attrs.Mode == "" || file.Type == fs.ModeSymlink {
		return wanted, reasons, nil
	}
	account, err := b.task.Host.Account(ctx)
	if err != nil {
		return wanted, nil, err
	}
	mode, err := ResolveMode(attrs.Mode, current, file.Type == fs.ModeDir, account.Umask)
	if err != nil {
		return wanted, nil, err
	}
	// The mode is set even when equal, because a change of owner clears the setuid and setgid bits.
	wanted.Mode = &mode
	if mode != file.Mode {
		reasons = append(reasons, fmt.Sprintf("mode %s, wanted %s", FormatMode(file.Mode), FormatMode(mode)))
		delta.Set("mode", FormatMode(file.Mode), FormatMode(mode))
	}
	return wanted, reasons, nil
}

// AfterChown returns the mode that the system leaves a file whose owner or group changes, so that no set-ID bit
// passes to the new owner unless the task asks for it.
func AfterChown(mode uint32) uint32 {
	const groupExecute = 0o010
	if mode&groupExecute != 0 {
		mode &^= setGID
	}
	return mode &^ setUID
}

// Symlink plans making old, which is no folder and need not exist, a link to target. The link itself gets attrs.
func (b *Batch) Symlink(ctx context.Context, old transport.File, target string, attrs Attrs, delta *Delta) error {
	if old.IsLink() && old.LinkTarget == target {
		return b.Adjust(ctx, old, attrs, false, delta)
	}
	reason := fmt.Sprintf("%s: %s, wanted a link to %s", old.Path, State(old), target)
	if old.IsLink() {
		reason = fmt.Sprintf("%s: points to %s, wanted %s", old.Path, old.LinkTarget, target)
	}
	b.Add(old, reason, transport.Link{Path: old.Path, Target: target})
	fresh, err := b.Fresh(ctx, old.Path, fs.ModeSymlink)
	if err != nil {
		return err
	}
	return b.Adjust(ctx, fresh, attrs, false, delta)
}
