package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"goplay/executor"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/parser"
)

// list prints what the listing flags ask for. --syntax-check overrides them.
func (s *session) list(ctx context.Context, runner *executor.Runner, playbooks []*parser.Playbook) error {
	for _, playbook := range playbooks {
		plays, err := runner.Outline(ctx, playbook)
		if err != nil {
			return err
		}
		s.report.Say("\nplaybook: " + playbook.Path)
		if s.options.syntaxCheck {
			continue
		}
		for i, play := range plays {
			s.report.Say(s.options.describePlay(i+1, play))
		}
	}
	return nil
}

// preflight prints what goplay cannot run, and fails if it found anything.
func (s *session) preflight(ctx context.Context, runner *executor.Runner, playbooks []*parser.Playbook) error {
	found := runner.Preflight(ctx, playbooks)
	s.report.Emit(found)
	if slices.ContainsFunc(found.Findings, event.Finding.Stops) || s.config.Display.PreflightStrict && len(found.Unread) > 0 {
		return exitWith(exitError)
	}
	return nil
}

func (o *options) describePlay(number int, play executor.PlayOutline) string {
	var b strings.Builder
	fmt.Fprintf(&b, "\n  play #%d (%s): %s\tTAGS: [%s]\n", number, strings.Join(play.Patterns, ","), play.Name, strings.Join(play.Tags, ","))
	if o.listHosts {
		fmt.Fprintf(&b, "    pattern: %s\n    hosts (%d):\n", value.Repr(value.List(play.Patterns)), len(play.Hosts))
		for _, host := range play.Hosts {
			fmt.Fprintf(&b, "      %s\n", host)
		}
	}
	if o.listTasks {
		b.WriteString("    tasks:\n")
	}
	tags := slices.Clone(play.Tags)
	for _, task := range play.Tasks {
		tags = append(tags, task.Tags...)
		if o.listTasks {
			fmt.Fprintf(&b, "      %s\tTAGS: [%s]\n", task.Name, strings.Join(task.Tags, ", "))
		}
	}
	if o.listTags {
		slices.Sort(tags)
		fmt.Fprintf(&b, "      TASK TAGS: [%s]\n", strings.Join(slices.Compact(tags), ", "))
	}
	return b.String()
}
