package executor

import (
	"fmt"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/internal/value"
)

// gatheredApart maps the facts that gathering does not give to the tasks that do.
var gatheredApart = map[string]string{"services": "service_facts", "packages": "package_facts"}

// notFacts are the variables that look like facts, and that a loop, a rescue section or a template defines.
var notFacts = strings.Fields("ansible_loop ansible_loop_var ansible_index_var ansible_failed_task ansible_failed_result ansible_managed")

func mayBeFact(name string) bool {
	return strings.HasPrefix(name, "ansible_") && !steers(name) && !slices.Contains(magicNames, name) && !slices.Contains(notFacts, name)
}

// fact explains a missing fact, given its name within ansible_facts. namespaced says that it was asked for there.
func (q inquiry) fact(name string, namespaced bool) (causes []diag.Note, hint string) {
	facts, written := q.lacking.host.namespacedFacts(), "ansible_"+name
	if namespaced {
		written = "ansible_facts." + name
	}
	said := func(text, hint string) ([]diag.Note, string) { return []diag.Note{{Text: text}}, hint }
	subset, _ := unrendered(facts.Value("gather_subset"))
	switch short, isPrefixed := strings.CutPrefix(name, "ansible_"); {
	case !namespaced && facts.Has(name) && !q.runner.config.InjectFactsAsVars:
		return said("inject_facts_as_vars is off, so facts are not variables", "write ansible_facts."+name)
	case namespaced && isPrefixed && facts.Has(short):
		return said("the names in ansible_facts have no prefix", "write ansible_facts."+short)
	case namespaced && gatheredApart[name] != "":
		return said("no "+gatheredApart[name]+" task has given "+q.who+" that fact", "")
	case !q.lacking.host.hasGatheredFacts():
		return q.noFacts()
	case subset != nil && value.Repr(subset) != "['all']":
		return said("the facts of "+q.who+" were last gathered with gather_subset "+value.Repr(subset), nearFact(written, name, facts))
	case (name == "python" || name == "python_version") && lacksPython(facts):
		return said(q.who+" has no Python, so there is no "+written, "goplay needs none; install it first, or give the variable a default")
	}
	return nil, ""
}

// nearFact suggests a fact that the host has, in the form in which the missing one is written.
func nearFact(written, name string, facts *value.Map) string {
	prefix := strings.TrimSuffix(written, name)
	return strings.Replace(diag.DidYouMistype(name, keysOf(facts)), `"`, `"`+prefix, 1)
}

// gatheredForDelegate returns the place of a task by which the host gathered facts for another one, if there is any.
func (q inquiry) gatheredForDelegate() diag.Pos {
	for _, task := range q.runner.history.allTasks() {
		if v := q.runner.history.visit(task.Pos, q.lacking.host); !v.forDelegate || v.status != event.OK {
			continue
		}
		if definition := q.runner.options.Modules.Find(value.AsWritten(task.Action)); definition != nil && definition.Traits.Has(event.GathersFacts) {
			return task.Pos
		}
	}
	return diag.Pos{}
}

// lacksPython reports whether gathering found no Python. Facts of unrelated groups show that no filter dropped it.
func lacksPython(facts *value.Map) bool {
	return facts.Has("pkg_mgr") && facts.Has("kernel") && !facts.Has("python") && !facts.Has("python_version")
}

// noFacts says why no facts were gathered on the host.
func (q inquiry) noFacts() (causes []diag.Note, hint string) {
	const gatherFirst = "gather them in an earlier task: setup, with delegate_to and delegate_facts: true"
	h, p := q.lacking.host, q.asker.place.play
	setup := q.runner.history.visit(p.Setup.Pos, h)
	said := func(pos diag.Pos, cause, hint string) ([]diag.Note, string) {
		return []diag.Note{{Pos: pos, Text: cause + ", so it has no facts"}}, hint
	}
	cleared, delegated := q.runner.history.clearing(h), q.gatheredForDelegate()
	switch loss, lost := q.runner.history.loss(h); {
	case !cleared.IsZero():
		return []diag.Note{{Pos: cleared, Text: "clear_facts has removed the facts of " + q.who}}, ""
	case !delegated.IsZero():
		return []diag.Note{{Pos: delegated, Text: q.who + " has no facts, since delegate_facts gave those that it gathered to the delegate"}}, ""
	case q.isLimitedOut():
		return said(diag.Pos{}, q.who+" was left out by --limit", gatherFirst+"; or keep facts between runs with fact_caching")
	case lost && h != q.asker.host:
		return said(loss.Pos, q.who+" "+loss.Text+" earlier", "")
	case h.namespacedFacts().Len() > 0:
		return []diag.Note{{Text: q.who + " has only some facts, since they have not been gathered in full"}}, ""
	case !slices.Contains(p.hosts, h):
		return said(diag.Pos{}, q.who+" is not among this play's hosts, and no earlier play gathered on it", gatherFirst)
	case p.gather == false:
		return []diag.Note{{Pos: p.GatherFacts.Pos, Text: "gather_facts is false, so " + q.who + " has no facts"}}, ""
	case p.gather == nil && q.runner.config.Gathering == "explicit":
		return []diag.Note{{Text: "the setting gathering is explicit and the play lacks gather_facts, so " + q.who + " has no facts"}}, ""
	case setup.leftOut != "":
		return []diag.Note{{Text: fmt.Sprintf("gathering facts %s, so %s has none", setup.leftOut, q.who)}}, ""
	case setup.ran && setup.status == event.Skipped:
		return []diag.Note{{Pos: p.Pos, Text: "a condition around the play skipped gathering, so " + q.who + " has no facts"}}, ""
	case !setup.ran && p.batches > 1 && p.strategy == linear:
		return said(p.Serial.Pos, "serial puts "+q.who+" in a later batch", "gather facts in a play of its own, before this one")
	}
	return []diag.Note{{Text: q.who + " has no gathered facts"}}, ""
}
