package transport

import (
	"errors"
	"io/fs"
	"strings"
	"syscall"
)

// reasons lists the error messages of tools in the C locale, as glibc, musl, the BSDs and the shells word them.
var reasons = []struct {
	text  string
	errno syscall.Errno
}{
	{"no such file", syscall.ENOENT}, {"directory nonexistent", syscall.ENOENT}, {"nonexistent directory", syscall.ENOENT},
	{"permission denied", syscall.EACCES}, {"operation not permitted", syscall.EPERM},
	{"not a directory", syscall.ENOTDIR}, {"is a directory", syscall.EISDIR},
	{"file exists", syscall.EEXIST}, {"directory not empty", syscall.ENOTEMPTY},
	{"read-only file system", syscall.EROFS}, {"no space left", syscall.ENOSPC}, {"quota exceeded", syscall.EDQUOT},
	{"file too large", syscall.EFBIG}, {"name too long", syscall.ENAMETOOLONG},
	{"levels of symbolic links", syscall.ELOOP}, {"symbolic link loop", syscall.ELOOP},
	{"cross-device link", syscall.EXDEV}, {"resource busy", syscall.EBUSY}, {"text file busy", syscall.ETXTBSY},
	{"invalid argument", syscall.EINVAL}, {"input/output error", syscall.EIO},
	{"connection refused", syscall.ECONNREFUSED}, {"timed out", syscall.ETIMEDOUT},
	{"no route to host", syscall.EHOSTUNREACH}, {"network is unreachable", syscall.ENETUNREACH},
}

// causeOf turns a tool's error message into the error of the underlying system call, if it recognises the message.
func causeOf(complaint string) error {
	complaint = strings.TrimSpace(complaint)
	// The reason comes last, after the file's name, which may hold any words.
	last := strings.ToLower(complaint[strings.LastIndex(complaint, ": ")+1:])
	for _, reason := range reasons {
		if strings.Contains(last, reason.text) {
			return reason.errno
		}
	}
	if complaint == "" {
		complaint = "the host gave no reason"
	}
	return errors.New(complaint)
}

// changeError gives the error that the local connection gives for the same failure.
func changeError(change Change, complaint string) error {
	var (
		op, path string
		attrs    Attrs
	)
	switch c := change.(type) {
	case Write:
		op, path, attrs = "write", c.Path, c.Attrs
		if strings.HasPrefix(complaint, "cat: ") && c.From != "" && !containsAny(complaint, "write error", "cat: stdout") {
			op, path = "open", c.From
		} else if strings.HasPrefix(complaint, "chown: ") || strings.HasPrefix(complaint, "chmod: ") {
			op = "change attributes of"
		}
	case Mkdir:
		op, path, attrs = "mkdir", c.Path, c.Attrs
	case Link:
		op, path = "link", c.Path
	case Remove:
		op, path = "remove", c.Path
	case Rename:
		op, path = "rename", c.From
	case SetAttrs:
		op, path, attrs = "change attributes of", c.Path, c.Attrs
	case SetTimes:
		op, path = "touch", c.Path
	}
	switch {
	case attrs.Owner != "" && containsAny(complaint, "invalid user", "unknown user", "illegal user"):
		return errUnknownOwner(attrs.Owner)
	case attrs.Group != "" && containsAny(complaint, "invalid group", "unknown group", "illegal group"):
		return errUnknownGroup(attrs.Group)
	}
	return &fs.PathError{Op: op, Path: path, Err: causeOf(complaint)}
}

func containsAny(text string, phrases ...string) bool {
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			return true
		}
	}
	return false
}
