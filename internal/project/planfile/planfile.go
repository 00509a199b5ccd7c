// Package planfile stores a plan, and holds a later run to it. docs/plan.md describes the format.
package planfile

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"goplay/internal/diag"
)

const (
	format  = "goplay plan"
	version = 1
	// largest bounds the file that Read takes.
	largest = 1 << 30
)

// Plan is a plan as it is stored. It is safe for concurrent use.
type Plan struct {
	key key
	// base is the first playbook's folder. Paths are stored relative to it, so that a checkout may move.
	base string
	// root is the project's folder, which holds base. home is the user's.
	root, home string

	mu     sync.Mutex
	stored document
	// byPlace indexes the tasks of a plan that was read.
	byPlace map[taskKey][]*task
}

type document struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	// Key identifies the key of the digests.
	Key string `json:"key"`
	// Inputs has a digest of each thing that went into the plan, by a name for people.
	Inputs map[string]string `json:"inputs"`
	Tasks  []*task           `json:"tasks"`
	// Seal is the digest of all the rest.
	Seal string `json:"seal"`
}

type task struct {
	Host  string `json:"host"`
	Place string `json:"place"`
	Name  string `json:"name"`
	// Address is a digest. It is empty if the address is not known yet.
	Address string `json:"address,omitempty"`
	// Environment is the digest of a command's environment keyword, if that must stay the same.
	Environment string `json:"environment,omitempty"`
	// Whole approves whatever the task does with these Arguments, and Includes the tasks that it includes too.
	Whole     bool              `json:"whole,omitempty"`
	Includes  bool              `json:"includes,omitempty"`
	Arguments map[string]string `json:"arguments,omitempty"`
	Steps     []*step           `json:"steps,omitempty"`
	// Owed marks a handler that an earlier run left owed. The entry approves nothing itself.
	Owed bool `json:"owed,omitempty"`
}

type step struct {
	Kind string            `json:"kind"`
	Name string            `json:"name"`
	From map[string]string `json:"from,omitempty"`
	To   map[string]string `json:"to,omitempty"`

	// usedBy is the use of a task that has run this command.
	usedBy any
}

type taskKey struct{ host, place string }

// New returns an empty plan for the playbooks in the folder base. It makes the user's key if there is none.
func New(base string) (*Plan, error) {
	secret, err := loadKey(true)
	p := inFolder(base)
	p.key, p.stored = secret, document{Format: format, Version: version, Key: secret.id(), Tasks: []*task{}}
	return p, err
}

func (p *Plan) place(pos diag.Pos) string {
	pos.File = p.Portable(pos.File)
	return pos.String()
}

func (p *Plan) seal() string {
	unsealed := p.stored
	unsealed.Seal = ""
	text, _ := json.Marshal(unsealed) // it holds only text and numbers
	return p.key.digest("seal", string(text))
}

// Write saves the plan in a file that only its owner can read. An old file stays whole if that fails.
func (p *Plan) Write(path string) error {
	// The order of hosts that ran side by side must not show.
	slices.SortStableFunc(p.stored.Tasks, func(a, b *task) int { return strings.Compare(a.Host, b.Host) })
	p.stored.Seal = p.seal()
	text, err := json.MarshalIndent(p.stored, "", "  ")
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("cannot write the plan to %s: it is not a regular file", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".goplay-plan-")
	if err == nil {
		defer os.Remove(file.Name())
		_, err = file.Write(append(text, '\n'))
		if err = errors.Join(err, file.Close()); err == nil {
			err = os.Rename(file.Name(), path)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot write the plan to %s: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	return nil
}

// MayReplace reports whether writing a plan to path would destroy nothing but an earlier plan.
func MayReplace(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return err != nil || info.Mode().IsRegular()
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 64)) // what cannot be read is no plan
	return bytes.Contains(head, []byte(`"format": "`+format+`"`))
}

// Read opens a plan for the playbooks in the folder base.
func Read(path, base string) (*Plan, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > largest) {
		return nil, refusal(path, "this is not a plan", nameThePlan)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the plan: %w", err)
	}
	return open(path, text, base)
}

// open checks the text of the file at path, and indexes its tasks.
func open(path string, text []byte, base string) (p *Plan, err error) {
	p = inFolder(base)
	if err := p.parse(path, text); err != nil {
		return nil, err
	}
	if p.key, err = loadKey(false); err != nil {
		return nil, err
	} else if p.key.id() != p.stored.Key {
		return nil, refusal(path, "this plan was made with another key", "apply it as the user who made it, or set "+keyVariable+" to the same text for plan and apply")
	} else if !hmac.Equal([]byte(p.seal()), []byte(p.stored.Seal)) {
		return nil, refusal(path, "this plan is damaged: it has changed since it was made", planAgain)
	}
	for _, t := range p.stored.Tasks {
		at := taskKey{t.Host, t.Place}
		p.byPlace[at] = append(p.byPlace[at], t)
	}
	return p, nil
}

const (
	planAgain   = "make a new one with goplay plan --out, and review it"
	nameThePlan = "the first argument of apply is the file that goplay plan --out wrote"
)

func (p *Plan) parse(path string, text []byte) error {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	var head struct {
		Format  string
		Version int
	}
	switch err := json.Unmarshal(text, &head); {
	case err != nil:
		return refusal(path, "this is not a plan, or it is damaged: "+err.Error(), nameThePlan)
	case head.Version > version:
		return refusal(path, "this plan has version "+strconv.Itoa(head.Version)+", which is newer than this goplay can read", "upgrade goplay, or "+planAgain)
	case head.Format != format || head.Version < 1:
		return refusal(path, "this is not a plan, or it is damaged", nameThePlan)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&p.stored); err != nil {
		return refusal(path, "this plan is damaged: "+err.Error(), planAgain)
	}
	return nil
}

func refusal(path, problem, hint string) error {
	return diag.Errorf(diag.General, diag.Pos{}, "%s: %s", path, problem).WithHint(hint)
}
