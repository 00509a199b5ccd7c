package picture

import (
	"cmp"
	"sync"
	"sync/atomic"

	"goplay/internal/diag"
	"goplay/internal/host/change"
)

// clusters holds what a plan knows of Kubernetes clusters, which belong to no one machine.
type clusters struct {
	// kept has what the Kubernetes modules keep, by their own keys.
	kept sync.Map
	// unseen maps an object's name to a task that may change it in an unknown way. The empty name stands for any.
	unseen sync.Map
	// program is the last task that runs something with unknown effects on any machine.
	program atomic.Pointer[diag.Decider]
}

// LogsInToCluster notes that the module allows for planned objects itself. The files that it has read so far only served
// to log in, so they pass no secret on to the task, and take none from it.
func (v *View) LogsInToCluster() {
	v.locked(func() { v.consulted[change.Object], v.read = true, nil })
}

// Cluster returns the one value that the picture keeps under a key. That is fresh, if it has none yet.
func (v *View) Cluster(key, fresh any) any {
	kept, _ := v.picture.clusters.kept.LoadOrStore(key, fresh)
	return kept
}

// UnseenObject returns a task that may change an object with one of the names in an unknown way, or nil. With no
// names, any object counts.
func (v *View) UnseenObject(names ...string) (by *diag.Decider) {
	for key, task := range v.picture.clusters.unseen.Range {
		matches := key == "" || len(names) == 0
		for _, name := range names {
			matches = matches || key == name
		}
		if matches {
			by = earlier(by, task.(*diag.Decider))
		}
	}
	return by
}

// MayChangeObjects notes that the task changes the objects with these names, and perhaps makes others, in ways that
// the picture does not hold.
func (v *View) MayChangeObjects(names ...string) {
	v.picture.clusters.program.Store(v.task.Self)
	for _, name := range names {
		if name != "" {
			v.picture.clusters.unseen.Store(name, v.task.Self)
		}
	}
}

// LatestAnywhere returns the last task that changes any machine, and the last that runs a program on any. Either may be nil.
func (v *View) LatestAnywhere() (change, program *diag.Decider) {
	return v.picture.latest.Load(), v.picture.clusters.program.Load()
}

// RestsOn notes that the task has seen a change that another one plans.
func (v *View) RestsOn(by *diag.Decider) { v.locked(func() { v.planned = cmp.Or(v.planned, by) }) }

// IsUndecided reports whether it is open so far if the task runs, or what it does.
func (v *View) IsUndecided() (is bool) {
	v.locked(func() { is = v.firstDoubt() != nil })
	return is
}

// Conceal notes that the task's result holds a secret.
func (v *View) Conceal() { v.locked(func() { v.seen.Secret = true }) }
