package report

import (
	"fmt"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/output/event"
)

// topic is one thing that goplay lacks, with every place that uses it.
type topic struct {
	title, hint string
	places      []string
}

func topics(findings []event.Finding, support event.Support, certain bool) []*topic {
	var list []*topic
	byTitle := map[string]*topic{}
	for _, f := range findings {
		if f.Support != support || f.Certain != certain || f.Accepted {
			continue
		}
		title := oneLine(f.Title())
		if byTitle[title] == nil {
			byTitle[title] = &topic{title: title, hint: f.Hint}
			list = append(list, byTitle[title])
		}
		if one, at := byTitle[title], fileAndLine(f.Pos); !slices.Contains(one.places, at) {
			one.places = append(one.places, at)
		}
	}
	return list
}

func (t *Text) preflight(p *event.Preflight) {
	section := func(c color, heading string, list []*topic) {
		if len(list) == 0 {
			return
		}
		t.out.line(c, heading)
		for _, one := range list {
			t.out.line("", t.wrap("  ", "    ", one.title))
			for _, at := range one.places {
				t.out.line("", "      "+at)
			}
			if one.hint != "" {
				t.out.line("", t.wrap("      hint: ", "        ", one.hint))
			}
		}
		t.out.line("", "")
	}
	certain, conditional := topics(p.Findings, event.Missing, true), topics(p.Findings, event.Missing, false)
	section(t.colors.failed, "A run will reach these, and goplay cannot run them:", certain)
	section(t.colors.warn, "A run may reach these, and goplay cannot run them:", conditional)
	var bridged, accepted []event.Finding
	for _, f := range p.Findings {
		if f.Certain = true; f.Accepted {
			f.Accepted, f.Hint = false, ""
			accepted = append(accepted, f)
		} else {
			bridged = append(bridged, f)
		}
	}
	section(t.colors.skip, "These run with your own code or Ansible's:", topics(bridged, event.Bridged, true))
	section(t.colors.skip, "goplay cannot run these, and the project accepts that:", topics(accepted, event.Missing, true))
	var needless []*topic
	for _, entry := range p.Needless {
		needless = append(needless, &topic{title: oneLine(entry)})
	}
	section(t.colors.skip, "These lines of preflight_accept match nothing in this run:", needless)
	var unread []event.Finding
	for _, note := range p.Unread {
		unread = append(unread, event.Finding{Problem: note.Text, Pos: note.Pos, Support: event.Missing})
	}
	section(t.colors.skip, "These could not be checked before a run:", topics(unread, event.Missing, false))
	if p.OutOfReach > 0 {
		t.out.line("", "Left out "+count(p.OutOfReach, "task")+" that no host reaches with this inventory and these variables.")
	}
	verdict := "goplay can run all of it."
	switch {
	case len(certain)+len(conditional) > 0:
		verdict = fmt.Sprintf("%s, %d conditional.", count(len(certain), "certain problem"), len(conditional))
	case len(accepted) > 0:
		verdict = "no problems but those that are accepted."
	case len(unread) > 0:
		verdict = "goplay can run all that was checked."
	}
	t.out.line("", fmt.Sprintf("Checked %s and %s: %s", count(p.Tasks, "task"), count(p.Templates, "template"), verdict))
}

// WarnOf prints a preflight's findings as one warning, if there are any.
func WarnOf(p *event.Preflight, sink event.Sink) {
	const most = 10
	var lines []string
	for _, certain := range []bool{true, false} {
		for _, one := range topics(p.Findings, event.Missing, certain) {
			line := one.title + " (" + one.places[0]
			if more := len(one.places) - 1; more > 0 {
				line += fmt.Sprintf(" and %d more", more)
			}
			if !certain {
				line += ", if reached"
			}
			lines = append(lines, line+")")
		}
	}
	if len(lines) == 0 {
		return
	} else if len(lines) > most {
		lines = append(lines[:most-1], fmt.Sprintf("and %d more", len(lines)-most+1))
	}
	sink.Emit(event.Warning{Warning: diag.Warning{
		Name: "preflight", Msg: "goplay cannot run the following, so a task that uses one of them will fail:\n" + strings.Join(lines, "\n"),
		Hint: "--preflight lists every place, and runs nothing",
	}})
}
