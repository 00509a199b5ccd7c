package event

import "goplay/internal/diag"

// Interrupted names the hosts that were running a task when the run was cancelled. It takes the place of TaskEnd.
type Interrupted struct {
	Task  *Task
	Hosts []string
}

// LeftBehind names hosts that did not finish a play, though they had no failure of their own.
type LeftBehind struct {
	// Hosts is empty for a play whose hosts are not known.
	Hosts []string
	// Play is a name that holds no secret.
	Play string
	Pos  diag.Pos
	// Began says that the hosts stopped halfway. After is the last task that they ended, if any.
	Began bool
	After *Task
	Why   string
}

// Owed lists what the resume file holds, as the run begins or ends.
type Owed struct {
	File  string
	AtEnd bool
	Debts []Debt
}

// Debt is a handler that must still run on a host, and the task that notified it.
type Debt struct {
	Host, Handler, Task string
	// Kept says why this run does not run the handler, unless a failure is the only reason.
	Kept string
}

func (Interrupted) isEvent() {}
func (LeftBehind) isEvent()  {}
func (Owed) isEvent()        {}
