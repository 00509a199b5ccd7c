package event

import (
	"cmp"

	"goplay/internal/diag"
)

// Support says how goplay can run something that a playbook names.
type Support int

const (
	// Native means that goplay implements it.
	Native Support = iota
	// Missing means that a run fails when it reaches it.
	Missing
	// Bridged means that it runs with the user's own code or their installed Ansible. Problem says where Python is needed.
	Bridged
)

// Finding is one place that uses something which is not Native.
type Finding struct {
	// Kind is module, option, filter, test, lookup, keyword, connection, become method, strategy, template, file, role or handler.
	Kind, Name string
	Support    Support
	// Problem, when set, says what is wrong in place of the kind and the name.
	Problem, Hint string
	Pos           diag.Pos
	// Certain is false if a condition, a tag or an empty loop may keep the run from reaching this place.
	Certain bool
	// Accepted is set if the project lists it as one that it accepts.
	Accepted bool
}

// Title is the line by which reports show the finding, and a project accepts it.
func (f Finding) Title() string { return cmp.Or(f.Problem, f.Kind+" "+f.Name) }

// Stops reports whether the finding is a problem that the project has not accepted.
func (f Finding) Stops() bool { return f.Support == Missing && !f.Accepted }

// Preflight is what reading the playbooks found, before any host was reached. It is emitted only for --preflight.
type Preflight struct {
	// Findings are sorted by place.
	Findings []Finding
	// Unread lists what could not be followed, such as a file whose name is computed.
	Unread []diag.Note
	// Needless lists what the project accepts, and the check did not find.
	Needless         []string
	Tasks, Templates int
	// OutOfReach counts the tasks that were not checked, since no host of this run can get to them.
	OutOfReach int
	// Refusal, from the quick check before a run, is why no task may start.
	Refusal error
}

func (Preflight) isEvent() {}
