package files

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/transport"
	"goplay/internal/lazy"
	"goplay/modules/internal/hostfile"
)

// preparations give the staged files their owner and mode, with a few commands however many files there are.
func (m *merge) preparations() (actions []change.Action) {
	for _, owners := range slices.Sorted(maps.Keys(m.owners)) {
		actions = append(actions, change.OnEach(m.owners[owners], "chown", "-h", "--", owners))
	}
	for _, mode := range slices.Sorted(maps.Keys(m.modes)) {
		actions = append(actions, change.OnEach(m.modes[mode], "chmod", change.ChmodMode(mode)))
	}
	return actions
}

// checkRoom fails if the moves would fill the destination, which from another file system would leave a part of a file.
func (m *merge) checkRoom(ctx context.Context) error {
	out, err := m.task.Host.Run(ctx, transport.Command{Argv: []string{"df", "-Pk", m.dest.Path}, ReadOnly: true})
	columns := dfColumns().FindSubmatch(out.Stdout)
	if err != nil || columns == nil {
		return err
	}
	// Root may also use the blocks that are reserved.
	total, used, available := kibibytes(columns[1]), kibibytes(columns[2]), kibibytes(columns[3])
	if m.account.UID == 0 {
		available = total - used
	}
	if total > 0 && m.growth > available {
		return fmt.Errorf("failed to unpack %s to %s: No space left on device: it takes %d bytes, and %d are free", m.archive.Name, m.Dest, m.growth, available)
	}
	return nil
}

var dfColumns = lazy.Regexp(` (\d+) +(\d+) +(\d+) +\d+% `)

func kibibytes(digits []byte) int64 {
	count, _ := strconv.ParseInt(string(digits), 10, 52) // what is out of range gives the largest, which will do
	return count << 10
}

// placements put the staged files that differ in their places.
func (m *merge) placements(ctx context.Context) ([]change.Action, error) {
	if len(m.moves) == 0 {
		return nil, nil
	}
	labelled, err := hostfile.SELinuxEnabled(ctx, m.task)
	if labelled && !m.extra.ownLabels && !m.extra.ownXattrs {
		return m.copiesIntoPlace(), err
	}
	changes, places := change.Files(slices.Clone(m.removals)), []string{}
	// The moves of regular files can share a program, and so can any others into one folder.
	slices.SortStableFunc(m.moves, func(a, b transport.Rename) int {
		switch {
		case a.Regular == b.Regular:
			return strings.Compare(hostfile.Dir(a.To), hostfile.Dir(b.To))
		case a.Regular:
			return -1
		}
		return 1
	})
	for _, move := range m.moves {
		changes, places = append(changes, move), append(places, move.To)
	}
	if !labelled || m.extra.ownLabels {
		return []change.Action{changes}, err
	}
	// cp cannot keep the archive's extended attributes without keeping the stage's label too.
	return []change.Action{changes, change.OnEach(places, "restorecon", "-R")}, err
}

// copiesIntoPlace make each file anew under its final name, so that the kernel labels it as it does when tar
// unpacks in place: after its folder, and by the policy's rules for its name. A renamed file would keep the stage's label.
func (m *merge) copiesIntoPlace() []change.Action {
	actions := []change.Action{change.Files(m.removals)}
	sources := map[string][]string{}
	for _, move := range m.moves {
		sources[hostfile.Dir(move.To)] = append(sources[hostfile.Dir(move.To)], move.From)
	}
	for _, folder := range slices.Sorted(maps.Keys(sources)) {
		argv := []string{"cp", "-RP", "--remove-destination", "--preserve=mode,ownership,timestamps,links", "-t", folder}
		actions = append(actions, change.OnEach(sources[folder], argv...))
	}
	return actions
}
