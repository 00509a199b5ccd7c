package report

import (
	"fmt"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/output/credential"
	"goplay/internal/output/event"
	"goplay/internal/value"
)

var statusWords = [...]string{
	event.OK: "ok", event.Changed: "changed", event.Skipped: "skipped", event.Failed: "failed", event.Unreachable: "unreachable",
}

// reasonLine is one reason for a result. The reasons for one false condition share a heading, and differ in their text.
type reasonLine struct {
	status        string
	heading, text string
}

// affectedHosts is the hosts that a reason applies to, each with the loop items that it applies to.
type affectedHosts struct {
	hosts []string
	items map[string][]string
}

// explanation gathers a task's reasons until it has ended, so that hosts with the same one share a line.
type explanation struct {
	task     *event.Task
	order    []reasonLine
	affected map[reasonLine]*affectedHosts
	// itemCounts is how many items each host had.
	itemCounts map[string]int
}

// reasonsOf lists the reasons for a result. A failure has an error instead.
func reasonsOf(r *event.Result) []reasonLine {
	var list []reasonLine
	for _, note := range r.Notes {
		list = append(list, reasonLine{text: noteText(note)})
	}
	if r.Condition != nil {
		heading := "the condition at " + fileAndLine(r.Condition.Pos) + " is false"
		if r.Condition.Inherited {
			heading = "the inherited condition at " + fileAndLine(r.Condition.Pos) + " is false"
		}
		list = append(list, reasonLine{statusWords[r.Status], heading, r.Condition.Text})
	}
	if r.Status < event.Failed {
		for _, reason := range r.Reasons {
			list = append(list, reasonLine{status: statusWords[r.Status], text: reason})
		}
	}
	return list
}

func noteText(note diag.Note) string {
	if note.Pos.IsZero() {
		return note.Text
	}
	return note.Text + " (" + fileAndLine(note.Pos) + ")"
}

func (t *Text) gatherReasons(r *event.Result) {
	// An item that is not explained still counts, so that a reason is not said to hold for all items.
	shown := t.explains(r.Status, r.Task.Pos, r.Task.Name, r.Task.Public())
	if !shown && r.Item == nil {
		return
	}
	i := slices.IndexFunc(t.explanations, func(x *explanation) bool { return x.task == r.Task })
	if i < 0 {
		i = len(t.explanations)
		t.explanations = append(t.explanations, &explanation{task: r.Task, affected: map[reasonLine]*affectedHosts{}, itemCounts: map[string]int{}})
	}
	x, label := t.explanations[i], ""
	if r.Item != nil {
		x.itemCounts[r.Host]++
		if label = shorten(value.Str(r.PublicLabel), 30); r.IsSecret() {
			label = fmt.Sprint("#", x.itemCounts[r.Host])
		}
	}
	if !shown {
		return
	}
	reasons := reasonsOf(r)
	for i, one := range reasons {
		if slices.Contains(reasons[:i], one) {
			continue
		} else if r.Delegate != "" && r.Delegate != r.Host && slices.Contains(r.Reasons, one.text) {
			one.text = "on the delegate " + r.Delegate + ", " + one.text
		}
		a := x.affected[one]
		if a == nil {
			a = &affectedHosts{items: map[string][]string{}}
			x.affected[one], x.order = a, append(x.order, one)
		}
		labels, known := a.items[r.Host]
		if !known {
			a.hosts = append(a.hosts, r.Host)
		}
		if r.Item != nil {
			labels = append(labels, label)
		}
		a.items[r.Host] = labels
	}
}

// describe names the hosts, and their items unless the reason holds for all of them.
func (x *explanation) describe(a *affectedHosts) string {
	var order []string
	hostsWith := map[string][]string{}
	for _, host := range a.hosts {
		items := ""
		switch labels := a.items[host]; {
		case len(labels) == 0 || len(labels) >= x.itemCounts[host]:
		case len(labels) == 1:
			items = " for item " + labels[0]
		default:
			items = " for items " + listed(labels)
		}
		if hostsWith[items] == nil {
			order = append(order, items)
		}
		hostsWith[items] = append(hostsWith[items], host)
	}
	for i, items := range order {
		order[i] = listed(hostsWith[items]) + items
	}
	return strings.Join(order, "; ")
}

// printReasons prints the explanation of a task or, given nil, all that are waiting.
func (t *Text) printReasons(task *event.Task) {
	t.explanations = slices.DeleteFunc(t.explanations, func(x *explanation) bool {
		if task != nil && x.task != task {
			return false
		}
		t.printExplanation(x)
		return true
	})
}

func (t *Text) printExplanation(x *explanation) {
	if len(x.order) > 0 {
		t.taskBanner(x.task)
	}
	headed := map[string]bool{}
	for _, one := range x.order {
		if one.heading == "" {
			t.aside("  ", strings.TrimSpace("why "+one.status)+" on "+x.describe(x.affected[one])+": "+one.text)
			continue
		} else if headed[one.heading] {
			continue
		}
		headed[one.heading] = true
		t.aside("  ", "why "+one.status+": "+one.heading)
		for _, other := range x.order {
			if other.heading == one.heading {
				t.aside("    ", "on "+x.describe(x.affected[other])+": "+other.text)
			}
		}
	}
}

// aside prints one indented line that goplay adds to Ansible's output.
func (t *Text) aside(indent, text string) { t.out.line("", t.wrap(indent, "      ", oneLine(text))) }

func (t *Text) remark(e *event.Remark) {
	if !t.options.Explain || !t.explains(event.Skipped, e.Pos, e.Task) {
		return
	}
	if t.remarked != t.out.lines {
		t.out.line("", "")
	}
	t.out.line(t.colors.skip, t.wrap("", "  ", oneLine(noteText(diag.Note{Pos: e.Pos, Text: e.Text}))))
	t.remarked = t.out.lines
}

// printVariables prints what --explain-var has reported since the last other event.
func (t *Text) printVariables() {
	type account struct{ name, lines string }
	var order []account
	hosts := map[account][]string{}
	for i := range t.variables {
		e := &t.variables[i]
		t.taskBanner(e.Task)
		key := account{e.Name, strings.Join(variableLines(e), "\n")}
		if hosts[key] == nil {
			order = append(order, key)
		}
		hosts[key] = append(hosts[key], e.Host)
	}
	for _, key := range order {
		lines := strings.Split(key.lines, "\n")
		t.aside("  ", key.name+" on "+listed(hosts[key])+": "+lines[0])
		for _, line := range lines[1:] {
			t.aside("    ", line)
		}
	}
	t.variables = nil
}

// variableLines returns the value, and then a line for each definition.
func variableLines(e *event.Variable) []string {
	const longest = 200
	show := func(v any, secret bool) string {
		if secret {
			return credential.Mask
		}
		return shorten(value.JSON(v, value.JSONOptions{}), longest)
	}
	lines := []string{show(e.Value, e.Secret)}
	if e.Problem != "" && !e.Secret {
		lines[0] = oneLine(e.Problem)
	}
	for i, d := range e.Definitions {
		from, written := "by "+d.Layer, show(d.Written, d.Secret)
		if d.Pos.Line == 0 && d.Pos.File != "" {
			from = "by " + fileAndLine(d.Pos)
		} else if !d.Pos.IsZero() {
			from = "at " + fileAndLine(d.Pos) + " (" + d.Layer + ")"
		}
		switch {
		case d.Lacks:
			lines = append(lines, "the whole variable is set "+oneLine(from)+", without that key")
		case d.Merged:
			lines = append(lines, "is merged with "+written+", set "+oneLine(from))
		case i > 0:
			lines = append(lines, "overrides "+written+", set "+oneLine(from))
		case written == lines[0] || d.Written == nil:
			lines = append(lines, "set "+oneLine(from))
		default:
			lines = append(lines, "set "+oneLine(from)+" to "+written)
		}
	}
	return lines
}
