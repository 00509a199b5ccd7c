package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/lazy"
	"goplay/internal/output/event"
	"goplay/internal/value"
)

// summary gathers what the last screen of a failed run says.
type summary struct {
	groups []*failedAlike
	index  map[string]*failedAlike
	// ofItems holds the failed items of each loop until it ends. rescued holds each host's latest rescued failures.
	ofItems map[taskOnHost][]hostFailure
	rescued map[string][]hostFailure

	interrupted []event.Interrupted
	leftBehind  []event.LeftBehind
	owed        *event.Owed
}

// hostFailure is what the summary keeps of a failed result.
type hostFailure struct {
	task *event.Task
	// verb says how the task ended. item and delegate may be empty.
	verb, item, delegate string
	err                  *diag.Error
	// code is the exit code, or 0.
	code   int
	output diag.Output
}

// failedAlike is a failure, as its first host had it, and all the hosts that had a similar one.
type failedAlike struct {
	hostFailure
	hosts []string
}

func (s *summary) note(e event.Event) {
	switch e := e.(type) {
	case event.Result:
		if e.Status >= event.Failed {
			s.noteFailure(&e)
		}
	case event.Interrupted:
		// Under the free strategy, each host has started the task on its own.
		if i := slices.IndexFunc(s.interrupted, func(other event.Interrupted) bool { return other.Task.Pos == e.Task.Pos }); i >= 0 {
			s.interrupted[i].Hosts = append(s.interrupted[i].Hosts, e.Hosts...)
		} else {
			s.interrupted = append(s.interrupted, event.Interrupted{Task: e.Task, Hosts: slices.Clone(e.Hosts)})
		}
	case event.LeftBehind:
		// The hosts of a batch that ran no task belong with those of the later batches.
		if n := len(s.leftBehind); n > 0 && s.leftBehind[n-1].Pos == e.Pos && s.leftBehind[n-1].Began && s.leftBehind[n-1].After == nil && !e.Began {
			e.Hosts, s.leftBehind = slices.Concat(s.leftBehind[n-1].Hosts, e.Hosts), s.leftBehind[:n-1]
		}
		s.leftBehind = append(s.leftBehind, e)
	case event.Owed:
		if e.AtEnd {
			s.owed = &e
		}
	}
}

func (s *summary) noteFailure(r *event.Result) {
	if s.index == nil {
		s.index, s.ofItems, s.rescued = map[string]*failedAlike{}, map[taskOnHost][]hostFailure{}, map[string][]hostFailure{}
	}
	key := taskOnHost{r.Task, r.Host}
	found := s.ofItems[key]
	if r.Err != nil && !r.Ignored && (!r.Looped || len(found) == 0) {
		found = append(found, newHostFailure(r))
	}
	if r.Item != nil {
		s.ofItems[key] = found
		return
	}
	delete(s.ofItems, key)
	switch {
	case r.Ignored:
	case r.Rescued && r.InRescue:
		s.rescued[r.Host] = append(s.rescued[r.Host], found...)
	case r.Rescued:
		s.rescued[r.Host] = found
	default:
		// A rescue section often cleans up and then fails, so that the cause is the failure that led to it.
		for _, one := range s.rescued[r.Host] {
			if one.verb = "failed, and was rescued,"; r.InRescue {
				s.add(one, r.Host)
			}
		}
		delete(s.rescued, r.Host)
		for _, one := range found {
			s.add(one, r.Host)
		}
	}
}

func newHostFailure(r *event.Result) hostFailure {
	one := hostFailure{task: r.Task, verb: "failed", err: r.Err, output: r.Output}
	one.output.Text = strings.Join(lastLines(r.Output.Text), "\n")
	if r.Status == event.Unreachable {
		one.verb = "could not connect"
	}
	if !r.NoLog {
		one.code, _ = r.Fields.Value("rc").(int)
	}
	if r.Delegate != r.Host && !r.IsSecret() {
		one.delegate = r.Delegate
	}
	if r.Item != nil && r.PublicLabel != nil {
		one.item = shorten(oneLine(value.Str(r.PublicLabel)), 60)
	}
	return one
}

// incidental matches the numbers that differ between hosts with one fault: times, process IDs, addresses and ports.
var incidental = lazy.Regexp(`\d+([.:-]\d+)+|\d{4,}|\[\d+\]`)

func (s *summary) add(one hostFailure, host string) {
	// The notes count, since a cause that is printed for a group must hold for each of its hosts.
	text := incidental().ReplaceAllString(strings.ReplaceAll(fmt.Sprintln(one.err.Msg, one.err.Notes, one.output.Text), host, ""), "")
	key := fmt.Sprint(one.task.Pos, one.verb, one.code, text)
	group := s.index[key]
	if group == nil {
		group = &failedAlike{hostFailure: one}
		s.index[key], s.groups = group, append(s.groups, group)
	}
	if len(group.hosts) == 0 || group.hosts[len(group.hosts)-1] != host {
		group.hosts = append(group.hosts, host)
	}
}

// printSummary ends a run. What is still owed is printed even if nothing has failed.
func (t *Text) printSummary(exitCode int) {
	s := &t.summary
	var causes, left []string
	if t.options.Summary && exitCode != 0 {
		causes, left = t.failureParts(s.groups), t.leftBehindParts(s.leftBehind)
		for _, cut := range s.interrupted {
			causes = append(causes, t.paragraph("", fmt.Sprintf("%s was interrupted on %s.", taskAndPlace(cut.Task), strings.Join(cut.Hosts, ", "))))
		}
	}
	parts, owed := slices.Concat(causes, left), t.owedText(s.owed)
	// What is left to do comes first if it would push a cause off the screen.
	if len(causes) > 0 && !t.fitsAScreen(strings.Join(slices.Concat(causes[len(causes)-1:], left, []string{owed}), "\n\n")) {
		t.printOwed(owed)
		parts, owed = slices.Concat(left, causes), ""
	}
	if len(parts) > 0 {
		t.out.errorLine("ERROR", t.colors.failed, "The run did not finish:\n\n"+strings.Join(parts, "\n\n")+"\n\n")
	}
	t.printOwed(owed)
	*s = summary{}
}

// fitsAScreen reports whether a small terminal shows all of a text, and the prompt after it.
func (t *Text) fitsAScreen(text string) bool {
	const usualColumns, screenRows = 80, 24
	rows := 0
	for line := range strings.SplitSeq(text, "\n") {
		rows += 1 + max(displayWidth(line)-1, 0)/cmp.Or(t.options.Columns, usualColumns)
	}
	return rows < screenRows
}

func taskAndPlace(task *event.Task) string {
	return fmt.Sprintf("%q (%s)", strings.TrimSpace(task.Public()), fileAndLine(task.Pos))
}

// failureParts words each group of failures. So that the summary fits a screen, only the first few get their details.
func (t *Text) failureParts(groups []*failedAlike) (parts []string) {
	const mostDetailed, mostNotes = 4, 4
	for i, g := range groups {
		hosts, lines := strings.Join(g.hosts, ", "), []string(nil)
		// A long list comes first, so that the task stays beside its error.
		if brief := listed(g.hosts); brief != hosts && i < mostDetailed {
			hosts, lines = brief, []string{t.paragraph("", fmt.Sprintf("%d hosts failed alike: %s.", len(g.hosts), hosts))}
		}
		head := fmt.Sprintf("%s %s on %s", taskAndPlace(g.task), g.verb, hosts)
		if g.delegate != "" {
			head += " (delegated to " + g.delegate + ")"
		}
		if g.item != "" {
			head += ", for the item " + g.item
		}
		if g.code != 0 {
			head += ", with exit code " + strconv.Itoa(g.code)
		}
		message := lastLines(g.err.Msg)
		if i >= mostDetailed {
			parts[len(parts)-1] += "\n" + t.paragraph("", head+": "+shorten(strings.Join(message, " "), 100))
			continue
		}
		lines = append(lines, t.paragraph("", head+":"), t.paragraph("  ", strings.Join(message, "\n")))
		if pos := g.err.Pos; !pos.IsZero() && (pos.File != g.task.Pos.File || pos.Line != g.task.Pos.Line) {
			lines = append(lines, "  at "+fileAndLine(pos))
		}
		for _, note := range g.err.Notes[:min(len(g.err.Notes), mostNotes)] {
			lines = append(lines, t.paragraph("  note: ", noteText(note)))
		}
		if g.err.Hint != "" {
			lines = append(lines, t.paragraph("  hint: ", g.err.Hint))
		}
		if !strings.Contains(g.err.Msg, g.output.Text) {
			lines = append(lines, outputLines("  ", g.output, g.hosts)...)
		}
		if parts = append(parts, strings.Join(lines, "\n")); i == mostDetailed-1 && len(groups) > mostDetailed {
			parts[i] += "\n"
		}
	}
	return parts
}

// lastLines returns the last lines of a text that are not blank, each cut to a width that a person would read.
func lastLines(text string) []string {
	const most, widest = 12, 300
	var lines []string
	for text != "" && len(lines) < most {
		start := strings.LastIndexAny(text, "\r\n")
		if line := strings.TrimRight(text[start+1:], " \t"); line != "" {
			lines = append(lines, shorten(line, widest))
		}
		text = text[:max(start, 0)]
	}
	slices.Reverse(lines)
	return lines
}

// outputLines quotes the end of the first host's output. No line starts with the host's own text.
func outputLines(indent string, output diag.Output, hosts []string) []string {
	lines := lastLines(output.Text)
	if len(lines) == 0 {
		return nil
	}
	for i, line := range lines {
		lines[i] = indent + "| " + line
	}
	if len(hosts) > 1 {
		output.Source += " on " + hosts[0]
	}
	return slices.Insert(lines, 0, indent+output.Source+":")
}

// leftBehindParts names every host that stopped halfway, and every one that a play never reached.
func (t *Text) leftBehindParts(all []event.LeftBehind) (parts []string) {
	var plays grouping
	for _, left := range all {
		hosts, play := strings.Join(left.Hosts, ", "), strconv.Quote(left.Play)
		if slices.ContainsFunc(all, func(other event.LeftBehind) bool { return other.Play == left.Play && other.Pos != left.Pos }) {
			play += " (" + fileAndLine(left.Pos) + ")"
		}
		switch {
		case left.Began && left.After != nil:
			parts = append(parts, t.paragraph("", fmt.Sprintf("%s stopped halfway, after %s, since %s.", hosts, taskAndPlace(left.After), left.Why)))
		case hosts == "":
			plays.add("did not run, since "+left.Why+".", play)
		default:
			plays.add("did not begin on "+hosts+", since "+left.Why+".", play)
		}
	}
	var lines []string
	for _, text := range plays.texts {
		noun := "The play "
		if len(plays.hosts[text]) > 1 {
			noun = "The plays "
		}
		lines = append(lines, t.paragraph("", noun+listed(plays.hosts[text])+" "+text))
	}
	if len(lines) > 0 {
		parts = append(parts, strings.Join(lines, "\n"))
	}
	return parts
}

func (t *Text) printOwed(text string) {
	if text != "" {
		t.out.errorLine("WARNING", t.colors.warn, text)
	}
}

// owedText words what is owed. It is empty for nil.
func (t *Text) owedText(owed *event.Owed) string {
	if owed == nil {
		return ""
	}
	var alike grouping
	seen, isPayable := map[event.Debt]bool{}, false
	for _, debt := range owed.Debts {
		if !seen[debt] {
			alike.add(debt.Handler+"\x00"+debt.Task+"\x00"+debt.Kept, debt.Host)
		}
		seen[debt], isPayable = true, isPayable || debt.Kept == ""
	}
	lines := []string{"An earlier run left these handlers owed, in " + owed.File + ":"}
	if owed.AtEnd {
		lines[0] = "These handlers are still owed, and stay in " + owed.File + ":"
	}
	for _, key := range alike.texts {
		about := strings.SplitN(key, "\x00", 3)
		line := fmt.Sprintf("%q on %s, notified by %q", about[0], strings.Join(alike.hosts[key], ", "), about[1])
		if about[2] != "" {
			line += "; not run, since " + about[2]
		}
		lines = append(lines, t.paragraph("  ", line))
	}
	if owed.AtEnd && isPayable {
		lines = append(lines, "The next run with --resume "+owed.File+" will run them.")
	}
	return strings.Join(lines, "\n")
}
