package hostfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"goplay/internal/host/transport"
)

// idKind tells users from groups.
type idKind struct{ option, noun, database, verb string }

var (
	userID  = idKind{"owner", "user", "passwd", "chown"}
	groupID = idKind{"group", "group", "group", "chgrp"}
)

const unknownID = -1

// IsBadAttribute reports whether an error is about the task's mode, owner or group.
func IsBadAttribute(err error) bool {
	failed, ok := errors.AsType[*fs.PathError](err)
	return ok && failed.Op == "change attributes of" || errors.Is(err, transport.ErrUnknownName) || errors.As(err, new(modeError))
}

// lookUp returns the number of a user or group, or unknownID. The host is asked only when the answer matters:
// for a diff, or for an existing file, whose owner may be the wanted one under another name.
func (b *Batch) lookUp(ctx context.Context, kind idKind, name string, exists bool) (int, error) {
	if number, err := strconv.Atoi(name); err == nil {
		return number, nil
	}
	if !exists && !b.task.Diff && !b.reportsIDs {
		return unknownID, nil
	}
	key := kind.database + " " + name
	if number, ok := b.ids[key]; ok {
		return number, nil
	}
	number, err := b.askID(ctx, kind, name)
	b.ids[key] = number
	return number, err
}

func (b *Batch) askID(ctx context.Context, kind idKind, name string) (int, error) {
	const getentNotFound = 2
	out, err := b.task.Host.Run(ctx, transport.Command{ReadOnly: true, Passive: true, Argv: []string{"getent", "--", kind.database, name}})
	var noGetent *fs.PathError
	switch {
	case errors.As(err, &noGetent):
		return unknownID, nil
	case err != nil:
		return unknownID, err
	case out.Code == getentNotFound:
		if err := b.task.Missing(Failf(kind.verb+" failed: %w "+kind.noun+" %s", transport.ErrUnknownName, name)); err != nil {
			return unknownID, err
		}
		b.Warn(fmt.Sprintf("failed to look up %s %s. Create %[1]s up to this point in real play", kind.noun, name))
	}
	if fields := strings.Split(string(out.Stdout), ":"); len(fields) > 2 {
		if number, err := strconv.Atoi(fields[2]); err == nil {
			return number, nil
		}
	}
	return unknownID, nil
}
