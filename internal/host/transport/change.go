package transport

import (
	"fmt"
	"io"
	"time"
)

// Change is one edit of a host's files: a Write, Mkdir, Link, Remove, Rename, SetAttrs or SetTimes.
type Change interface{ isChange() }

// Attrs are the owner, group and mode to give a path. An empty field is left as it is.
type Attrs struct {
	// Owner and Group are names or numbers.
	Owner, Group string
	Mode         *uint32
}

// Write replaces a file in one step. The content is written beside Path under a private random name,
// validated, given its attributes and renamed into place. It keeps the owner, mode and extended attributes
// of the file that it replaces, unless Attrs says otherwise; a new file gets 0666 less the umask.
// When it fails, Path is as it was and no temporary file remains.
type Write struct {
	Path string
	// Open supplies exactly Size bytes. It is called only when the content is about to be sent.
	Open func() (io.ReadCloser, error)
	Size int64
	// From, instead of Open, names a file on the host to copy.
	From  string
	Attrs Attrs
	// Validate is a command that must succeed first. "%s" in an argument stands for the new file.
	Validate []string
	// Backup is where to keep a copy of the old file, with its attributes, once validation has passed.
	Backup string
	// Unsafe allows writing in place when renaming fails, as it does onto a bind mount.
	Unsafe bool
	// Replaces says that the caller has just seen a regular file without set-ID bits at Path. Many such files may be
	// staged together.
	Replaces bool
}

// ValidationError is returned by Apply when a Write's Validate command fails.
type ValidationError struct{ Output Output }

func (e *ValidationError) Error() string {
	return fmt.Sprintf("failed to validate: rc:%d error:%s", e.Output.Code, e.Output.Stderr)
}

// Mkdir makes one folder, whose parent exists. A folder that is already there only gets the attributes.
type Mkdir struct {
	Path  string
	Attrs Attrs
	// Missing says that the caller has just seen nothing at Path. Such folders, and what the next changes put
	// in them, may be made all at once, so that a failure among them leaves none.
	Missing bool
	// CopyOf names a folder on the host. It says that the changes which follow at once fill Path with all that this
	// folder holds, and that those of SetTimes only give the copies their sources' times. One program may then do it all.
	CopyOf string
}

// Link makes Path a link to Target, replacing any file or link there in one step.
type Link struct {
	Path, Target string
	Hard         bool
}

// Remove deletes a path and all that is below it. A missing path is not an error.
type Remove struct{ Path string }

// Rename moves From to To.
type Rename struct {
	From, To string
	// Regular says that the caller has just seen a regular file at From, and another or nothing at To. Many such files
	// may be moved by one program, whatever their folders.
	Regular bool
}

// SetAttrs changes the attributes of a path. Without Follow, a link itself is changed and its mode is left.
type SetAttrs struct {
	Path   string
	Attrs  Attrs
	Follow bool
}

// SetTimes sets a path's times, leaving those that are zero. Now sets both from the host's clock.
type SetTimes struct {
	Path               string
	Accessed, Modified time.Time
	Now                bool
}

func (Write) isChange()    {}
func (Mkdir) isChange()    {}
func (Link) isChange()     {}
func (Remove) isChange()   {}
func (Rename) isChange()   {}
func (SetAttrs) isChange() {}
func (SetTimes) isChange() {}

// PathsOf returns the paths that a change writes to.
func PathsOf(change Change) []string {
	switch c := change.(type) {
	case Write:
		if c.Backup != "" {
			return []string{c.Path, c.Backup}
		}
		return []string{c.Path}
	case Mkdir:
		return []string{c.Path}
	case Link:
		if c.Hard {
			// A hard link would let later changes reach the target, so the target counts as written too.
			return []string{c.Path, c.Target}
		}
		return []string{c.Path}
	case Remove:
		return []string{c.Path}
	case Rename:
		return []string{c.From, c.To}
	case SetAttrs:
		return []string{c.Path}
	}
	return []string{change.(SetTimes).Path}
}
