package modules

import (
	"io"
	"maps"
	"slices"

	"goplay/internal/host/change"
	"goplay/internal/output/event"
	"goplay/internal/value"
)

// diffs returns what --diff shows of the step, as given or derived. As in Ansible, packages, units and mounts have none.
func (s *Step) diffs() ([]event.Diff, error) {
	if s.Diffs != nil || s.NoDiff || s.Effect == Silent || s.Observed == nil {
		return s.Diffs, nil
	}
	switch kind, name := s.Subject.Kind, s.Subject.Name; {
	case kind == change.File && s.Content != nil:
		diffs, err := s.contentDiff()
		return append(diffs, s.stateDiff(name+" (file attributes)", change.Owner, change.OwningGroup, change.Mode)...), err
	case kind != change.User && kind != change.Group && kind != change.Setting:
		return nil, nil
	case s.Observed[change.Presence] != s.Wanted[change.Presence]:
		return s.stateDiff(string(kind)+" "+name, change.Presence), nil
	default:
		return s.stateDiff(string(kind)+" "+name, slices.Sorted(maps.Keys(s.Wanted))...), nil
	}
}

// stateDiff shows those of the properties that were observed, and are wanted otherwise.
func (s *Step) stateDiff(header string, properties ...string) []event.Diff {
	before, after := value.NewMap(), value.NewMap()
	for _, name := range properties {
		was, observed := s.Observed[name]
		if wants, wanted := s.Wanted[name]; observed && wanted && was != wants {
			before.Set(name, was)
			after.Set(name, wants)
		}
	}
	if before.Len() == 0 {
		return nil
	}
	return []event.Diff{{Before: before, After: after, BeforeHeader: header, AfterHeader: header}}
}

// contentDiff compares Content with what the step writes, if it does.
func (s *Step) contentDiff() ([]event.Diff, error) {
	write, writes := change.WriteOf(s.Actions)
	if !writes || write.Open == nil {
		return nil, nil
	}
	source, err := write.Open()
	if err != nil {
		return nil, err
	}
	defer source.Close()
	after, err := io.ReadAll(source)
	return []event.Diff{{Before: *s.Content, After: string(after), BeforeHeader: s.Subject.Name, AfterHeader: s.Subject.Name}}, err
}
