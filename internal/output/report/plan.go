package report

import (
	"fmt"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/internal/python/yamldump"
	"goplay/internal/value"
)

// Plan prints what a plan has found, for a reviewer: only what changes, with the hosts that change alike together.
// Errors and warnings go to standard error, as in any run.
type Plan struct {
	*Text
	// tasks shows each task first, as a run does.
	tasks   bool
	entries []*planEntry
	byTask  map[planKey]*planEntry
	hosts   map[string]bool
	// counts has the certain changes by their sign.
	counts            map[event.Sign]int
	uncertain, failed int
	// restarts has the hosts of each service that is restarted or reloaded.
	restarts     grouping
	restarted    map[hostRestart]bool
	listsCommand bool
	// ended says that the run came to its end, and no error stopped it.
	ended bool
}

type planKey struct {
	pos  diag.Pos
	name string
}

// planEntry is one task, with the lines that each host has under it.
type planEntry struct {
	planKey
	hosts []planHost
	lines map[string]*diffWriter
}

type planHost struct {
	name     string
	position int
}

// NewPlan returns a reporter, which must be closed. With tasks, it first shows each task as a run does.
func NewPlan(options Options, tasks bool) *Plan {
	return &Plan{
		Text: NewText(options), tasks: tasks,
		byTask: map[planKey]*planEntry{}, hosts: map[string]bool{}, counts: map[event.Sign]int{}, restarted: map[hostRestart]bool{},
	}
}

// Emit implements event.Sink. The plan is printed when the run has ended.
func (p *Plan) Emit(e event.Event) {
	switch e.(type) {
	case event.Warning, event.Error, event.Preflight, event.Owed:
		p.Text.Emit(e)
	case event.Recap, event.Exit:
	default:
		if p.tasks {
			p.Text.Emit(e)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.progress != nil && !p.tasks {
		p.observe(e)
	}
	switch e := e.(type) {
	case event.PlaybookStart:
		p.ended = false
	case event.Recap:
		p.ended = true
	case event.Result:
		if p.add(&e); !p.tasks {
			p.failures.note(&e)
		}
	case event.TaskEnd:
		p.printFailures()
	case event.Exit:
		if p.printFailures(); p.ended || len(p.entries) > 0 {
			p.print()
		}
		p.milestone(e)
	}
}

func (p *Plan) add(r *event.Result) {
	forecast := r.Forecast
	fails := r.Status >= event.Failed && !r.Ignored && !r.Rescued
	if r.Host != event.UnknownHosts {
		p.hosts[r.Host] = true
	}
	if fails && r.Item == nil {
		p.failed++
	}
	isListed := fails || forecast.DependsOn != nil || forecast.Ran || len(forecast.Changes) > 0 || r.Status == event.Changed
	if r.Looped || !isListed {
		return
	}
	w, where := p.linesOf(r), ""
	if r.Delegate != "" && !r.IsSecret() {
		where = " (on " + r.Delegate + ")"
	}
	switch {
	case fails && r.Err == nil:
		w.signed(p.colors.failed, '!', "fails"+where)
	case fails:
		w.signed(p.colors.failed, '!', "fails"+where+": "+r.Err.Msg)
	case forecast.DependsOn != nil:
		p.uncertain++
		w.signed(p.colors.skip, '?', dependence(r)+where)
	case len(forecast.Changes) == 0 && !forecast.Ran:
		p.counts[event.Alters]++
		w.signed(p.colors.changed, event.Alters, "reports a change"+where)
	}
	if forecast.Ran {
		w.signed(p.colors.changed, event.Runs, "ran while planning, since it has check_mode: false"+where+"\n"+forecast.RanCommand)
	}
	if fails {
		return
	}
	for _, one := range forecast.Changes {
		p.addChange(w, r, one, where)
	}
	if forecast.Varies {
		w.signed(p.colors.skip, ' ', "The content differs at each rendering, so apply approves this task as a whole.")
	}
	p.addDiffs(w, r)
}

// addChange lists and counts one change. That of an uncertain task is only a guess, so it is indented and not counted.
func (p *Plan) addChange(w *diffWriter, r *event.Result, one event.Change, where string) {
	text, verb := strings.TrimSpace(one.Kind+" "+one.Name)+where, "will "
	if one.Details != "" {
		text += ": " + one.Details
	}
	if r.Forecast.DependsOn != nil {
		verb = "may "
		w.signed(p.colors.skip, ' ', string(one.Sign)+" "+text)
	} else {
		p.counts[one.Sign]++
		w.signed(p.colorOf(one.Sign), one.Sign, text)
	}
	p.listsCommand = p.listsCommand || one.Sign == event.Runs && one.Kind == "run"
	if restart := (hostRestart{r.Host, verb + restartOf(one)}); one.Restarts && !p.restarted[restart] {
		p.restarted[restart] = true
		p.restarts.add(restart.text, r.Host)
	}
}

type hostRestart struct{ host, text string }

func (p *Plan) colorOf(sign event.Sign) color {
	switch sign {
	case event.Adds:
		return p.colors.diffAdd
	case event.Removes:
		return p.colors.diffRemove
	}
	return p.colors.changed
}

// signed writes text below a task, after its sign.
func (w *diffWriter) signed(c color, sign event.Sign, text string) {
	w.write(c, fmt.Sprintf("    %c %s\n", sign, strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n      ")))
}

func restartOf(one event.Change) string {
	if one.Details == "reload" {
		return "reload " + one.Name
	}
	return "restart " + one.Name
}

func dependence(r *event.Result) string {
	var text string
	switch by := r.Forecast.DependsOn; {
	case by.Pos == r.Task.Pos:
		text = "depends on what happens when it runs"
	case by.Pos.IsZero():
		text = "depends on " + by.Task
	default:
		text = fmt.Sprintf("depends on %q (%s)", by.Task, fileAndLine(by.Pos))
	}
	if r.Item != nil && r.PublicLabel != nil && r.PublicLabel != any(value.Unknown{}.String()) && len(r.Forecast.Changes) == 0 {
		text = "item " + shorten(oneLine(value.Str(r.PublicLabel)), 60) + " " + text
	}
	if r.Host == event.UnknownHosts {
		text += "\nIts tasks are not listed, and apply approves all of them."
	} else if r.Forecast.Unlisted {
		text += "\nThe tasks that it includes are not known, so they are not listed."
	}
	if r.Forecast.Problem != "" {
		text += "\nAs things stand, it fails: " + oneLine(r.Forecast.Problem)
	}
	return text
}

// addDiffs adds the diffs of content. The lines above them have the attributes.
func (p *Plan) addDiffs(w *diffWriter, r *event.Result) {
	var diffs diffWriter
	ofObjects := slices.ContainsFunc(r.Forecast.Changes, func(one event.Change) bool { return one.Kind == "object" })
	for _, diff := range r.Diffs {
		// A Kubernetes object's content is a dict, which is empty once the object is deleted.
		if after, _ := diff.After.(*value.Map); ofObjects && after != nil && (after.Len() > 0 || !isReference(diff.Before)) {
			if len(r.Forecast.Changes) > 1 {
				diffs.write("", diff.AfterHeader+":\n")
			}
			p.hunks(&diffs, p.diffLines(manifest(diff.Before)), p.diffLines(manifest(after)), 0)
		}
		// Without its headers, a diff is the same for all hosts that change alike.
		if _, ofAttributes := diff.After.(*value.Map); !ofAttributes && (diff.Before != nil || diff.After != nil) {
			skipped := narrow(&diff, p.display.DiffContext)
			p.hunks(&diffs, p.diffLines(diff.Before), p.diffLines(diff.After), skipped)
		}
		diffs.write("", diff.Prepared)
	}
	indent := func(to, from *strings.Builder) {
		lines := strings.Split(from.String(), "\n")
		for _, line := range lines[:len(lines)-1] {
			to.WriteString("      " + line + "\n")
		}
		// What follows the last line feed is the end of a colour, or a line without one.
		if last := lines[len(lines)-1]; strings.HasSuffix(diffs.plain.String(), "\n") || last == "" {
			to.WriteString(last)
		} else {
			to.WriteString("      " + last + "\n")
		}
	}
	indent(&w.painted, &diffs.painted)
	indent(&w.plain, &diffs.plain)
}

// isReference reports whether one side of an object's diff only names the object.
func isReference(side any) bool {
	dict, _ := side.(*value.Map)
	return dict.Has("kind") && dict.Has("name") && !dict.Has("metadata")
}

// manifest writes one side of an object's diff as YAML.
func manifest(side any) string {
	if dict, _ := side.(*value.Map); dict.Len() == 0 {
		return ""
	}
	text, err := yamldump.Dump(side, yamldump.Options{Width: -1, SortKeys: true, Restyle: func(text string) (string, yamldump.Style) {
		if strings.Contains(text, "\n") {
			return text, yamldump.Literal
		}
		return text, yamldump.Plain
	}})
	if err != nil {
		return indentedJSON(side, 2) + "\n"
	}
	return text
}

func (p *Plan) linesOf(r *event.Result) *diffWriter {
	key := planKey{r.Task.Pos, r.Task.Public()}
	if r.Task.Handler {
		key.name = "handler " + key.name
	}
	entry := p.byTask[key]
	if entry == nil {
		entry = &planEntry{planKey: key, lines: map[string]*diffWriter{}}
		p.byTask[key], p.entries = entry, append(p.entries, entry)
	}
	if entry.lines[r.Host] == nil {
		entry.lines[r.Host], entry.hosts = new(diffWriter), append(entry.hosts, planHost{r.Host, r.Forecast.Position})
	}
	return entry.lines[r.Host]
}

// grouping collects hosts under texts, in the order in which the texts first come.
type grouping struct {
	texts []string
	hosts map[string][]string
}

func (g *grouping) add(text, host string) {
	if g.hosts == nil {
		g.hosts = map[string][]string{}
	}
	if g.hosts[text] == nil {
		g.texts = append(g.texts, text)
	}
	g.hosts[text] = append(g.hosts[text], host)
}

func (p *Plan) print() {
	p.hideStatus()
	if len(p.entries) == 0 {
		p.out.line(p.colors.ok, "No changes on "+count(len(p.hosts), "host")+".")
		return
	}
	var w diffWriter
	if p.tasks {
		w.write("", "\n")
	}
	for _, entry := range p.entries {
		w.write("", fmt.Sprintf("%s (%s)\n", oneLine(entry.name), fileAndLine(entry.pos)))
		var alike grouping
		slices.SortStableFunc(entry.hosts, func(a, b planHost) int { return a.position - b.position })
		for _, host := range entry.hosts {
			alike.add(entry.lines[host.name].plain.String(), host.name)
		}
		for _, text := range alike.texts {
			hosts := alike.hosts[text]
			w.write("", "  on "+strings.Join(hosts, ", ")+"\n")
			w.plain.WriteString(text)
			w.painted.WriteString(entry.lines[hosts[0]].painted.String())
		}
		w.write("", "\n")
	}
	for _, text := range p.restarts.texts {
		w.write(p.colors.changed, "The run "+text+" on "+strings.Join(slices.Sorted(slices.Values(p.restarts.hosts[text])), ", ")+".\n")
	}
	if p.listsCommand {
		w.write("", "The plan assumes that a command makes its creates path, and changes nothing else that the playbook manages.\n")
	}
	summary := fmt.Sprintf("Plan for %s: %d to add, %d to change, %d to remove, %d to run, %d uncertain", count(len(p.hosts), "host"),
		p.counts[event.Adds], p.counts[event.Alters], p.counts[event.Removes], p.counts[event.Runs], p.uncertain)
	if p.failed > 0 {
		summary += fmt.Sprintf(", %d failing", p.failed)
	}
	if !p.ended {
		summary = "The plan is incomplete, since it was stopped before its end"
	}
	w.write("", summary+".\n")
	p.out.painted(w.painted.String(), w.plain.String())
}
