package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/internal/plugins/lookups"
	"goplay/internal/project/inventory"
	"goplay/internal/value"
	"goplay/jinja"
	"goplay/modules"
	"goplay/parser"
)

// inquiry finds out why a host lacks a variable.
type inquiry struct {
	ctx    context.Context
	runner *Runner
	// asker is the scope of the task that wants the variable, and lacking the one in which it is missing.
	asker, lacking *scope
	// who names the host of lacking.
	who string
}

// hostScope returns the scope of a host that a template was evaluated in, or nil.
func hostScope(in jinja.Scope) *scope {
	for {
		inFile, ok := in.(templateScope)
		if !ok {
			break
		}
		in = inFile.outer
	}
	if s, ok := in.(*scope); ok && s.host != nil {
		return s
	}
	return nil
}

// withCauses returns err with notes that say whose variable is missing and why, as far as the run knows that.
func (s *scope) withCauses(ctx context.Context, err *diag.Error) *diag.Error {
	missing, isMissing := errors.AsType[jinja.MissingKey](err)
	lacking := hostScope(missing.Home)
	if !isMissing || lacking == nil || s.place == nil {
		return err
	}
	q := inquiry{ctx, s.runner, s, lacking, "this host"}
	var whose []diag.Note
	if lacking.place == nil {
		q.who = lacking.host.name
		whose = []diag.Note{{Text: "the variables are those of " + q.who + ", read through hostvars"}}
		if entry := hostvarsEntry(missing.Owner); entry != "" {
			whose[0].Text = entry + " is the host " + q.who
		}
	} else if lacking.host != s.host {
		q.who = lacking.host.name
	}
	causes, hint := q.about(missing)
	explained := *err
	explained.Notes = slices.Concat(whose, causes, err.Notes)
	// A name that is accounted for is not misspelt.
	if causes != nil && (hint != "" || strings.HasPrefix(err.Hint, "did you mean")) {
		explained.Hint = hint
	}
	return &explained
}

// hostvarsEntry returns the start of a path such as hostvars[groups.db[0]].port, up to the end of its first subscript.
func hostvarsEntry(path string) string {
	if !strings.HasPrefix(path, "hostvars[") {
		return ""
	}
	depth := 0
	for i, c := range path {
		switch c {
		case '[':
			depth++
		case ']':
			if depth--; depth == 0 {
				return path[:i+1]
			}
		}
	}
	return ""
}

func (q inquiry) about(missing jinja.MissingKey) (causes []diag.Note, hint string) {
	_, ofHosts := missing.Variables.(hostVars)
	switch {
	case missing.Key == "":
		return nil, ""
	case ofHosts:
		return []diag.Note{{Text: "the inventory has no host " + missing.Key}}, diag.DidYouMean(missing.Key, missing.Variables.Names())
	case missing.Variables != nil:
		return q.variable(missing.Key)
	case missing.Entries == q.lacking.host.namespacedFacts():
		return q.fact(missing.Key, true)
	}
	return q.lackingResult(missing.Key, missing.Entries), ""
}

// lackingResult explains a field that a registered result lacks because its task did not get that far.
func (q inquiry) lackingResult(key string, fields *value.Map) []diag.Note {
	what := "was skipped"
	if q.runner.options.Check && !fields.Has("false_condition") && !fields.Has("results") {
		what += " in check mode"
	}
	switch {
	case !fields.Has("changed") || fields.Value("failed") == true && diag.DidYouMistype(key, keysOf(fields)) != "":
		return nil
	case fields.Value("unreachable") == true:
		what = "could not reach its host"
	case fields.Value("skipped") == true && fields.Has("ansible_loop_var"):
		return []diag.Note{{Text: "that is the result of a loop item which " + what + " on " + q.who}}
	case fields.Value("skipped") == true:
	case fields.Has("results") && fields.Has("skipped"):
		what = "has a loop, so each item's fields are under results"
	case fields.Value("failed") == true:
		what = "failed"
	default:
		return nil
	}
	h := q.lacking.host
	h.mu.RLock()
	defer h.mu.RUnlock()
	for name, stored := range h.defined[setFacts].All() {
		if inner, _ := value.Unmark(stored); inner == any(fields) {
			return []diag.Note{{Pos: h.defined[setFacts].PosOf(name), Text: fmt.Sprintf("%v is the result of a task that %s", name, what)}}
		}
	}
	return nil
}

func keysOf(m *value.Map) (keys []string) {
	for key := range m.All() {
		keys = append(keys, value.Str(key))
	}
	return keys
}

func (q inquiry) variable(name string) (causes []diag.Note, hint string) {
	if causes = q.hiddenFromHostvars(name); causes != nil {
		return causes, "set it in the inventory, or with set_fact, for other hosts to see it"
	} else if causes = q.setters(name); causes != nil {
		return causes, ""
	}
	if mayBeFact(name) {
		if causes, hint = q.fact(strings.TrimPrefix(name, "ansible_"), false); causes != nil {
			return causes, hint
		}
	}
	if causes = q.onOtherHosts(name); causes == nil && q.isLimitedOut() {
		causes = []diag.Note{{Text: q.who + " was left out by --limit, so no task has set a variable on it"}}
	}
	return causes, ""
}

func (q inquiry) isLimitedOut() bool {
	if q.runner.options.Limit == "" || q.lacking.host == q.asker.host {
		return false
	}
	name := q.lacking.host.name
	selected, _ := q.runner.options.Inventory.Select("all") // the pattern is valid
	return !isLocalName(name) && !slices.ContainsFunc(selected, func(entry *inventory.Host) bool { return entry.Name == name })
}

// hiddenFromHostvars finds a variable of the play, a role or the task, none of which hostvars holds.
func (q inquiry) hiddenFromHostvars(name string) []diag.Note {
	if q.lacking.place != nil {
		return nil
	}
	withoutHost := *q.asker
	withoutHost.host, withoutHost.inventory, withoutHost.pending = nil, nil, [levels]*value.Map{}
	for l := range withoutHost.layersByPrecedence {
		if l.vars.Has(name) {
			return []diag.Note{{Pos: l.vars.PosOf(name), Text: name + " is set in " + l.kind + ", which hostvars does not hold"}}
		}
	}
	return nil
}

// onOtherHosts finds a variable in the inventory of the first few other hosts, as far as the run has read that.
func (q inquiry) onOtherHosts(name string) []diag.Note {
	const most = 100
	entries := q.runner.options.Inventory.Hosts()
	for _, entry := range entries[:min(most, len(entries))] {
		known, ok := q.runner.hosts.Load(entry.Name)
		if !ok || known == any(q.lacking.host) {
			continue
		}
		h := known.(*host)
		h.mu.RLock()
		layers := h.inventory.layers
		h.mu.RUnlock()
		for _, l := range slices.Backward(layers) {
			if pos := l.Vars.PosOf(name); !pos.IsZero() {
				return []diag.Note{{Pos: pos, Text: fmt.Sprintf("the inventory sets %s for %s, but not for %s", name, h.name, q.who)}}
			}
		}
	}
	return nil
}

// setters says what became of the tasks that would have defined a variable.
func (q inquiry) setters(name string) (causes []diag.Note) {
	const most = 3
	var later []diag.Note
	for _, task := range q.runner.history.allTasks() {
		what := q.sets(task, name)
		if what == "" {
			continue
		}
		why, reached := q.whyNotRun(task)
		switch note := (diag.Note{Text: fmt.Sprintf("the %s at %s %s", what, q.asker.shortPlace(task.Pos), why)}); {
		case why == "" || slices.Contains(causes, note) || slices.Contains(later, note):
		case reached:
			causes = append(causes, note)
		default:
			later = append(later, note)
		}
	}
	if causes == nil {
		causes = later
	}
	return causes[:min(most, len(causes))]
}

// sets returns what to call a task that defines the variable, and otherwise "".
func (q inquiry) sets(task *parser.Task, name string) string {
	action, _ := task.Action.(string)
	definition := q.runner.options.Modules.Find(action)
	switch {
	case task.Vaulted:
	case task.Register == name:
		return "task that registers it"
	case definition == nil || !definition.SetsVariables:
	case definition.Traits.Has(event.LoadsVariables):
		if q.loads(task, name) {
			return modules.ShortName(action)
		}
	case task.Args.Has(name):
		return modules.ShortName(action)
	}
	return ""
}

// loads reports whether the variables file that a task names has the variable.
func (q inquiry) loads(task *parser.Task, name string) bool {
	if task.Args.Has("name") {
		return task.Args.Value("name") == any(name)
	}
	quiet := *q.asker
	quiet.noLookups = new(atomic.Bool)
	file, err := quiet.view(q.ctx).Resolve(parser.Target(task.Args))
	if err != nil || file == nil {
		return false
	}
	pl := q.asker.place
	path, err := lookups.Find(pl.play.newPlace(pl.state, &task.Context).searchPath(), "vars", value.Str(file))
	if err != nil {
		return false
	}
	vars, _ := q.runner.options.Loader.LoadVars(path) // a file that cannot be read explains nothing
	return vars.Has(name)
}

// whyNotRun says why a task defined nothing on the host, in words that can follow its name. It returns "" if that is
// not known. reached is false if the run has not come to the task.
func (q inquiry) whyNotRun(task *parser.Task) (why string, reached bool) {
	record, h := &q.runner.history, q.lacking.host
	v := record.visit(task.Pos, h)
	switch {
	case v.ran && v.status == event.Skipped && v.once:
		return "has run_once, and was skipped for all hosts", true
	case v.ran && v.status == event.Skipped:
		return "was skipped on " + q.who, true
	case v.ran && v.status >= event.Failed:
		return "failed on " + q.who, true
	case v.forDelegate:
		return "has delegate_facts, so it set the variable on the delegate", true
	case v.ran:
		return "", true
	case v.leftOut != "":
		return v.leftOut, true
	}
	for _, pos := range slices.Backward(task.Via) {
		if include := record.visit(pos, h); include.ran && include.status == event.Skipped {
			return fmt.Sprintf("is in a file whose include, at %s, was skipped on %s", q.asker.shortPlace(pos), q.who), true
		} else if !include.ran && include.leftOut != "" {
			return fmt.Sprintf("is in a file whose include, at %s, %s", q.asker.shortPlace(pos), include.leftOut), true
		}
	}
	if q.isLimitedOut() {
		return "did not run on " + q.who + ", which was left out by --limit", true
	} else if loss, lost := record.loss(h); lost && h != q.asker.host {
		return fmt.Sprintf("did not run on %s, which %s at %s", q.who, loss.Text, q.asker.shortPlace(loss.Pos)), true
	} else if v.reached {
		return "was reached by other hosts, but not by " + q.who, true
	}
	return "has not been reached so far", false
}

// shortPlace names a file and line, from the playbook's folder.
func (s *scope) shortPlace(pos diag.Pos) string {
	return diag.Pos{File: strings.TrimPrefix(pos.File, s.dir+"/"), Line: pos.Line}.String()
}
