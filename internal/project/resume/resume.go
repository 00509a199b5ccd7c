// Package resume keeps the file of --resume: the handlers that hosts are owed. docs/failures.md describes the format.
package resume

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/google/renameio/v2"
)

// Debt is one handler that must still run on one host.
type Debt struct {
	ID      string `json:"id"`
	Host    string `json:"host"`
	Address string `json:"address"`
	Handler string `json:"handler"`
	// Playbook is an absolute path. Beside is the same path from the file's folder, which holds when both move together.
	Playbook string `json:"playbook"`
	Beside   string `json:"beside"`
	Play     string `json:"play"`
	// Task notified the handler. Place is its file and line, and Pass counts the earlier times that the host ran it in the play.
	Task  string `json:"task"`
	Place string `json:"place"`
	Pass  int    `json:"pass"`
	// Section counts pre_tasks, tasks and post_tasks from 0. Flushes counts the flush_handlers that the host had passed in it.
	Section int `json:"section"`
	Flushes int `json:"flushes"`
}

// File is an open record of debts. Several runs may use one file at once. It is safe for concurrent use.
type File struct {
	// Name is the path as the user gave it.
	Name string
	// Carried holds the debts that the file had when it was opened.
	Carried []Debt

	path     string
	readOnly bool
}

// Open reads the file, which need not exist. Unless readOnly, it also makes sure that the file can be written.
func Open(name string, readOnly bool) (f *File, err error) {
	f = &File{Name: name, path: RealPath(name), readOnly: readOnly}
	if info, err := os.Stat(f.path); err == nil && (!info.Mode().IsRegular() || info.Size() > largest) {
		return nil, notAResumeFile(name)
	}
	f.Carried, err = f.Tidy()
	return f, err
}

// RealPath returns a path without links, as far as it exists.
func RealPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	} else if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(folder, filepath.Base(path))
	}
	return path
}

func (f *File) beside(playbook string) string {
	relative, _ := filepath.Rel(filepath.Dir(f.path), playbook) // both are absolute, so it cannot fail
	return relative
}

// Belongs reports whether a debt is one of the playbook, whose path is one that RealPath returned.
func (f *File) Belongs(debt *Debt, playbook string) bool {
	return debt.Playbook == playbook || debt.Beside == f.beside(playbook)
}

// Owe gives the debts their IDs, and returns once they are on the disk.
func (f *File) Owe(debts []Debt) error {
	lines := make([]line, len(debts))
	for i := range debts {
		debts[i].ID, debts[i].Beside = rand.Text()[:12], f.beside(debts[i].Playbook)
		lines[i].Owed = &debts[i]
	}
	return f.append(lines, true)
}

// Clear strikes out debts. If a crash loses that, a handler only runs once more, so Clear does not wait for the disk.
func (f *File) Clear(ids ...string) error {
	if len(ids) == 0 {
		return nil
	}
	return f.append([]line{{Cleared: ids}}, false)
}

func (f *File) append(lines []line, durable bool) error {
	if f.readOnly || len(lines) == 0 {
		return nil
	}
	return f.locked(func(file *os.File, size int64) error {
		if size == 0 {
			lines = slices.Insert(lines, 0, header)
		}
		if _, err := file.Write(encode(lines)); err != nil {
			// Half a line, as a full disk leaves it, would spoil the next one.
			return errors.Join(err, file.Truncate(size))
		} else if durable {
			return file.Sync()
		}
		return nil
	})
}

// Tidy returns what is owed. It rewrites the file to hold only that, and removes it if that is nothing.
func (f *File) Tidy() (debts []Debt, err error) {
	if f.readOnly {
		text, err := os.ReadFile(f.path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("cannot read the resume file: %w", err)
		}
		return decode(f.Name, text)
	}
	var invalid error
	err = f.locked(func(file *os.File, _ int64) error {
		text, err := io.ReadAll(file)
		if err != nil {
			return err
		} else if debts, invalid = decode(f.Name, text); invalid != nil {
			return invalid
		} else if len(debts) == 0 {
			return os.Remove(f.path)
		}
		lines := []line{header}
		for i := range debts {
			lines = append(lines, line{Owed: &debts[i]})
		}
		return renameio.WriteFile(f.path, encode(lines), 0o600, renameio.WithTempDir(filepath.Dir(f.path)))
	})
	if invalid != nil {
		return nil, invalid
	}
	return debts, err
}

// locked calls use while no other run or goroutine has the file, which it creates if need be.
func (f *File) locked(use func(file *os.File, size int64) error) (err error) {
	for replaced := true; replaced && err == nil; {
		replaced, err = f.tryLocked(use)
	}
	if err != nil {
		return fmt.Errorf("cannot write the resume file: %w", err)
	}
	return nil
}

// tryLocked reports whether another run replaced or removed the file while this one waited for the lock.
func (f *File) tryLocked(use func(file *os.File, size int64) error) (replaced bool, err error) {
	file, err := os.OpenFile(f.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return false, err
	}
	defer file.Close()
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return false, err
	}
	// A command that is being started holds a copy of the descriptor for a moment, so closing it would not be enough.
	defer syscall.Flock(int(file.Fd()), syscall.LOCK_UN) //nolint:errcheck // closing the file follows
	held, err := file.Stat()
	if err != nil {
		return false, err
	}
	if named, err := os.Stat(f.path); err != nil || !os.SameFile(held, named) {
		return true, nil //nolint:nilerr // the file was removed, so the caller opens it again
	}
	return false, use(file, held.Size())
}
