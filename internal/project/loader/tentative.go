package loader

import (
	"errors"
	"io/fs"
	"os"

	"goplay/internal/diag"
)

// largestTentative is the size of the largest file that is read before it is known to be needed.
const largestTentative = 1 << 20

var errNotPlain = errors.New("only small, regular files are read ahead")

// Tentative returns a loader for files that the run may never need. Reading through it has no effect: it gives no
// warnings, decrypts nothing, and opens only small, regular files. It reuses what l has parsed, and adds nothing to that.
func (l *Loader) Tentative() *Loader {
	return &Loader{DuplicateKeys: l.DuplicateKeys, warn: func(diag.Warning) {}, behind: l}
}

// CheckPlain returns an error unless path leads to a file that a tentative loader would open.
func CheckPlain(path string) error {
	info, err := os.Stat(path)
	if err == nil && (!info.Mode().IsRegular() || info.Size() > largestTentative) {
		return errNotPlain
	}
	return err
}

func (l *Loader) checkTentative(path string) error {
	if l.behind == nil {
		return nil
	}
	return CheckPlain(path)
}

// borrow fills f with what the loader behind has parsed, if the file seems not to have changed since.
func (l *Loader) borrow(f *file, path string, info fs.FileInfo) bool {
	if l.behind == nil {
		return false
	}
	entry, known := l.behind.files.Load(path)
	if !known {
		return false
	}
	parsed := entry.(*file)
	parsed.mu.Lock()
	defer parsed.mu.Unlock()
	if parsed.info == nil || !unchanged(parsed.info, info) {
		return false
	}
	f.info, f.raw, f.document, f.vars = parsed.info, parsed.raw, parsed.document, parsed.vars
	return true
}
