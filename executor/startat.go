package executor

import (
	"context"
	"slices"
	"strings"

	"goplay/internal/python/pyglob"
	"goplay/internal/value"
	"goplay/parser"
)

// startAt is the --start-at-task that has not been found yet.
type startAt struct{ name string }

// find returns the task to start at, or nil to start at the play's first task. reached is false if the whole play is skipped.
func (s *startAt) find(play *parser.Play) (first *parser.Task, reached bool) {
	if s.name == "" {
		return nil, true
	}
	if first = s.search(slices.Concat(play.Sections[:]...)); first != nil {
		s.name = ""
	}
	return first, first != nil
}

// search skips rescue sections, since they run only after a failure.
func (s *startAt) search(nodes []parser.Node) *parser.Task {
	for _, node := range nodes {
		switch node := node.(type) {
		case *parser.Block:
			if task := s.search(slices.Concat(node.Body, node.Always)); task != nil {
				return task
			}
		case *parser.Task:
			name := ""
			if node.Name != nil {
				name = value.AsWritten(node.Name.Value)
			}
			if s.matches(name) || s.matches(title(node, name)) {
				return node
			}
		}
	}
	return nil
}

func (s *startAt) matches(name string) bool { return name == s.name || pyglob.Match(s.name, name) }

const beforeStart = "comes before --start-at-task"

// skipAll records that the tasks are in a play before the one in which the run starts.
func (r *Runner) skipAll(nodes []parser.Node) {
	for _, node := range nodes {
		switch node := node.(type) {
		case *parser.Block:
			r.skipAll(slices.Concat(node.Body, node.Rescue, node.Always))
		case *parser.Task:
			r.history.leftOut(node, beforeStart)
		}
	}
}

// confirmStep asks whether to run a task, under --step.
func (r *Runner) confirmStep(ctx context.Context, name string) (bool, error) {
	if !r.stepping {
		return true, nil
	}
	answer, err := r.options.Console.Ask("Perform task: TASK: "+name+" (N)o/(y)es/(c)ontinue: ", true)
	if err != nil {
		return false, err
	}
	switch strings.ToLower(strings.TrimSpace(answer)) {
	case "c", "continue":
		r.stepping = false
	case "y", "yes":
	default:
		return false, context.Cause(ctx)
	}
	return true, nil
}
