// Package loader reads the user's files: it decrypts them, parses each once, and finds variables files.
package loader

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"sync"
	"time"

	"goplay/internal/diag"
	"goplay/internal/project/vault"
	"goplay/internal/python/pyyaml"
	"goplay/internal/value"
)

// Loader is safe for concurrent use.
type Loader struct {
	// DuplicateKeys is the setting duplicate_dict_key. Set it before the first use.
	DuplicateKeys string
	// OnRead, when set, is told the path of each file that is read.
	OnRead func(path string)

	keyring *vault.Keyring
	warn    func(diag.Warning)
	files   sync.Map // path to *file
	// behind is set in a loader that Tentative has made.
	behind *Loader
}

// file is the cached state of one path.
type file struct {
	mu   sync.Mutex
	info fs.FileInfo
	raw  []byte
	// settled is set if the file was read long enough after its last change that any further change must give it a new
	// modification time.
	settled  bool
	document func() (any, error)
	vars     func() (*value.Map, error)
}

// mtimeResolution is the coarsest resolution with which file systems record times.
const mtimeResolution = 2 * time.Second

// New returns a loader. The keyring may be nil.
func New(keyring *vault.Keyring, warn func(diag.Warning)) *Loader {
	return &Loader{keyring: keyring, warn: warn}
}

// Keyring returns the vault passwords that the loader uses.
func (l *Loader) Keyring() *vault.Keyring { return l.keyring }

// Read returns a file's content, decrypted if it is vault data.
func (l *Loader) Read(path string) (data []byte, vaulted bool, err error) {
	l.noteRead(path)
	if err := l.checkTentative(path); err != nil {
		return nil, false, err
	}
	if data, err = ReadFile(path); err != nil {
		return nil, false, readError(path, err)
	}
	return l.decrypt(data, path)
}

func (l *Loader) decrypt(data []byte, name string) (plaintext []byte, vaulted bool, err error) {
	if !vault.IsEncrypted(data) {
		return data, false, nil
	}
	if plaintext, err = l.keyring.Decrypt(data); err != nil {
		return nil, true, diag.At(diag.Pos{File: name}, err)
	}
	return plaintext, true, nil
}

func readError(path string, err error) error {
	var failure *fs.PathError
	if errors.As(err, &failure) {
		err = failure.Err
	}
	return diag.Errorf(diag.General, diag.Pos{}, "cannot read %s: %w", path, err)
}

// Parse reads YAML, JSON or vault data that the user wrote, as a stored value. What was vaulted is marked Secret.
func (l *Loader) Parse(data []byte, name string) (any, error) {
	data, vaulted, err := l.decrypt(data, name)
	if err != nil {
		return nil, err
	}
	document, err := pyyaml.Decode(data, name, pyyaml.Options{Keyring: l.keyring, Warn: l.warn, DuplicateKeys: l.DuplicateKeys})
	if vaulted && document != nil {
		document = value.Mark(document, value.Secret)
	}
	return document, err
}

// Load is Parse for a file. The result is shared, and the file is parsed again only if it has changed.
func (l *Loader) Load(path string) (any, error) {
	f := l.file(path)
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := l.refresh(f, path); err != nil {
		return nil, err
	}
	return f.document()
}

// LoadVars is Load for a file of variables. An empty file has no variables. Those of a vaulted file are each marked
// Secret.
func (l *Loader) LoadVars(path string) (*value.Map, error) {
	f := l.file(path)
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := l.refresh(f, path); err != nil {
		return nil, err
	}
	return f.vars()
}

func (l *Loader) noteRead(path string) {
	if l.OnRead != nil {
		l.OnRead(path)
	}
}

func (l *Loader) file(path string) *file {
	l.noteRead(path)
	f, ok := l.files.Load(path)
	if !ok {
		f, _ = l.files.LoadOrStore(path, &file{})
	}
	return f.(*file)
}

// refresh reads the file again if it has changed. Playbooks do rewrite a file and then include it.
func (l *Loader) refresh(f *file, path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return readError(path, err)
	}
	if err := l.checkTentative(path); err != nil || l.borrow(f, path, info) {
		return err
	}
	if f.settled && (!info.Mode().IsRegular() || unchanged(f.info, info)) {
		return nil
	}
	// A pipe can be read only once.
	settled := !info.Mode().IsRegular() || time.Since(info.ModTime()).Abs() > mtimeResolution
	raw, err := ReadFile(path)
	if err != nil {
		return readError(path, err)
	}
	if f.info == nil || !bytes.Equal(raw, f.raw) {
		f.raw = raw
		f.document = sync.OnceValues(func() (any, error) { return l.Parse(raw, path) })
		f.vars = sync.OnceValues(func() (*value.Map, error) {
			document, err := f.document()
			if err != nil {
				return nil, err
			}
			return asVars(document, path)
		})
	}
	f.info, f.settled = info, settled
	return nil
}

func unchanged(before, now fs.FileInfo) bool {
	return os.SameFile(before, now) && before.Size() == now.Size() && before.ModTime().Equal(now.ModTime())
}

func asVars(document any, path string) (*value.Map, error) {
	inner, marks := value.Unmark(document)
	vars, ok := inner.(*value.Map)
	switch {
	case ok && marks == 0:
		return vars, nil
	case ok:
		return value.MarkEntries(vars, marks), nil
	case !value.Truth(inner):
		return value.NewMap(), nil
	}
	err := diag.Errorf(diag.Syntax, diag.Pos{File: path}, "a variables file must hold a dictionary, not a %s", value.TypeName(inner))
	if text, _ := value.Text(inner); vault.IsEncrypted([]byte(text)) {
		return nil, err.WithHint("a vault file must start with $ANSIBLE_VAULT: remove the byte order mark or blank space before it")
	}
	return nil, err.WithHint(`write each variable as "name: value"`)
}
