package picture

import (
	"cmp"
	"context"
	"slices"

	"goplay/internal/diag"
)

// doubt is one reason why a task's result is not certain.
type doubt struct {
	by *diag.Decider
	// path is the file that was asked about, if any.
	path string
	// ofDetails says that the file is sure to exist, and hasContent that its content is known too.
	ofDetails, hasContent bool
	// account is the name of a user or group that may not exist.
	account string
	// compared says that only the file's checksum was asked for, as it is by a module that replaces the whole file.
	compared bool
	// delivery is the one that may bring the file, if that is the only doubt about it.
	delivery *Delivery
}

func (v *View) doubt(by *diag.Decider) {
	if by != nil {
		v.doubts = append(v.doubts, doubt{by: by})
	}
}

func (v *View) doubtIf(unknown bool, by *diag.Decider) {
	if unknown {
		v.doubt(by)
	}
}

// keepDoubts returns a function that drops the doubts which have been added since.
func (v *View) keepDoubts() (restore func()) {
	doubts := v.doubts
	return func() { v.doubts = doubts }
}

// Aside calls look, whose findings do not decide the task's steps, and drops the doubts that it adds. The view may be nil.
func (v *View) Aside(look func()) {
	if v != nil {
		var restore func()
		v.locked(func() { restore = v.keepDoubts() })
		defer v.locked(restore)
	}
	look()
}

// locked calls do under the machine's lock, or without one if the task has not reached a machine.
func (v *View) locked(do func()) {
	if v.machine != nil {
		v.machine.mu.Lock()
		defer v.leave()
	}
	do()
}

// Doubt notes that the task's result depends on another task, unless that is nil.
func (v *View) Doubt(by *diag.Decider) { v.locked(func() { v.doubt(by) }) }

// DependOnLatest is for a module that lacks a program or a server. In a plan that has changed anything, it makes the task
// depend on the latest change and returns true. The module then goes on with a guess.
func DependOnLatest(ctx context.Context) bool {
	if !Records(ctx) {
		return false
	}
	latest, _ := From(ctx).LatestAnywhere()
	From(ctx).Doubt(latest)
	return latest != nil
}

// Self returns the task itself, for a result that only running it would tell.
func (v *View) Self() *diag.Decider { return v.task.Self }

// Certain drops the doubts so far, for a module that acts whatever it has found, as one that restarts a service does.
func (v *View) Certain() {
	v.locked(func() { v.doubts, v.seen.Loose = nil, v.seen.Loose || v.doubts != nil })
}

// Loose notes that the task's steps are sure to be due, but may differ in their details.
func (v *View) Loose() { v.locked(func() { v.seen.Loose = true }) }

// OnlyExistence drops the doubts about the details of files that are sure to exist. It returns the task that decides
// those details, or nil. A nil view has no doubts.
func (v *View) OnlyExistence() (by *diag.Decider) {
	if v == nil {
		return nil
	}
	v.locked(func() {
		v.doubts = slices.DeleteFunc(v.doubts, func(d doubt) bool {
			if d.ofDetails {
				by = d.by
			}
			return d.ofDetails
		})
	})
	return by
}

// HasDoubt reports whether something that the module has read is not certain. A nil view has no doubts.
func (v *View) HasDoubt() (has bool) {
	if v != nil {
		v.locked(func() { has = len(v.doubts) > 0 })
	}
	return has
}

func (v *View) firstDoubt() *diag.Decider {
	if v.task.Doubt != nil || len(v.doubts) == 0 {
		return v.task.Doubt
	}
	return v.doubts[0].by
}

// End returns what the view has seen, once the module has ended.
func (v *View) End() (seen Seen) {
	v.locked(func() {
		if v.machine != nil {
			v.doubtEarlierSettings()
			for _, path := range v.read {
				v.seen.Secret = v.seen.Secret || v.machine.secret[path]
			}
			for _, path := range v.read {
				if v.seen.Secret || v.task.Secret() {
					v.machine.secret[path] = true
				}
			}
		}
		v.seen.Doubt, v.seen.Planned = v.firstDoubt(), v.planned
		seen = v.seen
	})
	return seen
}

// Excuse returns a task whose effect may keep this one from failing as it just did, or nil if it is sure to fail.
func (v *View) Excuse() (by *diag.Decider) {
	if v.connectErr != nil {
		// An earlier task may make the user or open the port. A login that has worked before has no such excuse.
		if login, err := v.task.Login(); err == nil {
			if m, worked := v.picture.known(login); m != nil && !worked {
				m.mu.Lock()
				defer m.mu.Unlock()
				if login.Become != "" {
					return cmp.Or(m.bringsAccount(login.Become), m.latest)
				}
				return m.latest
			}
		}
		return nil
	}
	v.locked(func() {
		switch {
		case v.machine == nil:
		case v.dialled:
			by = v.picture.latest.Load()
		case v.asked && len(v.consulted) == 0:
			by = v.machine.latest
		default:
			by = v.machine.program
		}
		by = cmp.Or(v.firstDoubt(), by)
	})
	return by
}

// IsLast reports whether no later task will look at the picture.
func (v *View) IsLast() bool { return v.picture.OneTask }
