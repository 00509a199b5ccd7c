package report

import (
	"fmt"

	"goplay/internal/diag"
	"goplay/internal/output/event"
)

// failure is an error, already censored, and the hosts that had it.
type failure struct {
	err   *diag.Error
	hosts []string
	// hideSource is set when the line that the error points at may hold a secret.
	hideSource bool
	// ignored is set under ignore_errors. output is the first host's, unless its result line has that text.
	ignored bool
	output  diag.Output
}

type failureKey struct {
	pos diag.Pos
	// text has the notes too, which may differ from host to host.
	text    string
	ignored bool
}

type taskOnHost struct {
	task *event.Task
	host string
}

// failures gathers the errors of a task until it has ended, so that each is printed once.
type failures struct {
	list  []*failure
	index map[failureKey]*failure
	// ofItems holds the errors of a loop's items until the loop ends. Only then is it known whether they are ignored.
	ofItems map[taskOnHost][]failure
}

func (f *failures) note(r *event.Result) {
	if r.Err == nil && !r.Looped {
		return
	}
	key := taskOnHost{r.Task, r.Host}
	found := f.ofItems[key]
	if r.Err != nil && r.Status >= event.Failed && (!r.Looped || len(found) == 0) {
		one := failure{err: r.Err, hideSource: r.HideSource}
		if !r.Fields.Has(r.Output.Source) && !r.Fields.Has("module_"+r.Output.Source) {
			one.output = r.Output
		}
		found = append(found, one)
	}
	if r.Item != nil {
		if f.ofItems == nil {
			f.ofItems = map[taskOnHost][]failure{}
		}
		f.ofItems[key] = found
		return
	}
	delete(f.ofItems, key)
	for _, one := range found {
		// Ansible's own line has the message of an ignored failure, so it is repeated only with more to say.
		saysMore := one.err.Hint != "" && !r.IsSecret() || one.err.Pos != r.Task.Pos || one.output.Text != ""
		if one.ignored = r.Ignored; r.Status >= event.Failed && (!r.Ignored || saysMore) {
			f.add(one, r.Host)
		}
	}
}

func (f *failures) add(one failure, host string) {
	key := failureKey{one.err.Pos, fmt.Sprint(one.err.Msg, one.err.Notes, one.err.Hint), one.ignored}
	shared := f.index[key]
	if shared == nil {
		if f.index == nil {
			f.index = map[failureKey]*failure{}
		}
		shared = &one
		f.index[key], f.list = shared, append(f.list, shared)
	}
	if len(shared.hosts) == 0 || shared.hosts[len(shared.hosts)-1] != host {
		shared.hosts = append(shared.hosts, host)
	}
}

func (t *Text) printFailures() {
	for _, one := range t.failures.list {
		t.printError(*one)
	}
	t.failures.list, t.failures.index = nil, nil
}
