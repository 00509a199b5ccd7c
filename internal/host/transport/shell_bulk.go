package transport

import (
	"path"
	"slices"
	"sync"
	"time"
)

// smallestBulk is the least number of changes that are worth the two round trips of an attempt.
const smallestBulk = 32

var bulkFunctions = sync.OnceValue(func() string { return script("bulk") })

// inBulk sends the next change together with those that can share its programs, and reports whether there were any.
func (e *editor) inBulk() (done bool, err error) {
	switch c := e.changes[e.index].(type) {
	case Mkdir:
		if c.CopyOf != "" && !e.oneByOne {
			return e.clone(c)
		}
	case Write:
		if c.Replaces && !e.oneByOne {
			return e.replaceAll()
		}
	case Rename:
		if c.Regular && !e.oneByOne {
			if done, err := e.linkAll(c); done || err != nil {
				return done, err
			}
		}
		return e.moveAll(c), nil
	case SetTimes:
		return e.touchAll(c), nil
	}
	return false, nil
}

// stepInBatches calls a function of sh/bulk.sh, or any other, with as many of the paths at a time as a program can take.
func (e *editor) stepInBatches(paths []string, function ...string) {
	if !e.loaded {
		e.loaded = true
		e.pending.WriteString(bulkFunctions())
	}
	for batch := range batches(paths, len(paths)) {
		e.step(slices.Concat(function, batch)...)
	}
}

// attempt sends steps that need GNU's cp, and stand for the next count changes. If the host refuses one, those changes
// are left to be made one by one, which works everywhere and names the file that is at fault.
func (e *editor) attempt(count int, steps func() error) (done bool, err error) {
	start := e.index
	e.stepInBatches(nil)
	able, err := e.await(`"$(gp_has_gnu_cp && echo yes)"`)
	if err != nil || e.failure != nil {
		return true, err
	}
	if e.oneByOne = able == ""; e.oneByOne {
		return false, nil
	}
	if err := steps(); err != nil {
		return true, err
	}
	if _, err := e.await(""); err != nil {
		return true, err
	}
	if e.index = start + count; e.failure != nil {
		e.pending.WriteString("gp_failed=\n")
		e.index, e.failure, e.oneByOne = start, nil, true
	}
	return !e.oneByOne, nil
}

// moveAll sends the Renames that keep their names and go into one folder.
func (e *editor) moveAll(first Rename) bool {
	folder, names := folderOf(e.abs(first.To)), map[string]bool{}
	var sources []string
	for _, change := range e.changes[e.index:] {
		c, ok := change.(Rename)
		name := path.Base(c.From)
		if !ok || e.abs(c.To) != folder+name || e.abs(c.From) != folderOf(e.abs(first.From))+name || names[name] {
			break
		}
		sources, names[name] = append(sources, e.abs(c.From)), true
	}
	if len(sources) < 2 {
		return false
	}
	e.stepInBatches(sources, "gp_move_all", folder)
	e.index += len(sources)
	return true
}

// touchAll sends the SetTimes that set the same times.
func (e *editor) touchAll(first SetTimes) bool {
	var paths []string
	for _, change := range e.changes[e.index:] {
		c, ok := change.(SetTimes)
		if !ok || c.Now != first.Now || !c.Accessed.Equal(first.Accessed) || !c.Modified.Equal(first.Modified) || e.cloned[e.abs(c.Path)] {
			break
		}
		paths = append(paths, e.abs(c.Path))
	}
	if len(paths) < 2 {
		return false
	}
	touch := func(option string, t time.Time) {
		if !t.IsZero() {
			e.stepInBatches(paths, slices.Concat([]string{"gp_touch_all", option}, touchTimes(t))...)
		}
	}
	if first.Now {
		e.stepInBatches(paths, "gp_touch_all", "", "", "")
	} else {
		touch("-a", first.Accessed)
		touch("-m", first.Modified)
	}
	e.index += len(paths)
	return true
}
