package change

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"goplay/internal/host/transport"
)

// sameAttrs is a set of paths that need the same change of attributes.
type sameAttrs struct {
	owner, mode string
	follow      bool
}

// do makes the changes. When they only set the attributes and times of many files, a few commands do it, which is far
// quicker than two for each file.
func (changes Files) do(ctx context.Context, host transport.Host, _ *Done) error {
	const many = 100
	if len(changes) == 0 {
		return nil
	} else if len(changes) < many {
		return host.Apply(ctx, changes...)
	}
	var order []sameAttrs
	paths := map[sameAttrs][]string{}
	var times []transport.Change
	for _, change := range changes {
		set, ok := change.(transport.SetAttrs)
		if _, isTime := change.(transport.SetTimes); isTime {
			times = append(times, change)
			continue
		} else if !ok {
			return host.Apply(ctx, changes...)
		}
		key := sameAttrs{owner: strings.TrimSuffix(set.Attrs.Owner+":"+set.Attrs.Group, ":"), follow: set.Follow}
		if set.Attrs.Mode != nil {
			key.mode = ChmodMode(*set.Attrs.Mode)
		}
		if paths[key] == nil {
			order = append(order, key)
		}
		if strings.HasPrefix(set.Path, "-") {
			set.Path = "./" + set.Path
		}
		paths[key] = append(paths[key], set.Path)
	}
	for _, key := range order {
		if err := Do(ctx, host, key.commands(paths[key])).Err; err != nil {
			return err
		}
	}
	if times == nil {
		return nil
	}
	return host.Apply(ctx, times...)
}

func (s sameAttrs) commands(paths []string) (commands []Action) {
	if s.owner != "" && s.follow {
		commands = append(commands, OnEach(paths, "chown", "--", s.owner))
	} else if s.owner != "" {
		commands = append(commands, OnEach(paths, "chown", "-h", "--", s.owner))
	}
	if s.mode != "" {
		commands = append(commands, OnEach(paths, "chmod", s.mode))
	}
	return commands
}

// ChmodMode writes permission bits for chmod. With five digits, it clears a folder's setgid bit too.
func ChmodMode(mode uint32) string { return fmt.Sprintf("%05o", mode) }

// OnEach returns a command that runs a tool with the paths as its last arguments, as often as their number takes.
func OnEach(paths []string, argv ...string) Command {
	if len(paths) == 1 {
		return Command{Argv: slices.Concat(argv, paths)}
	}
	return Command{Argv: append([]string{"xargs", "-0"}, argv...), Stdin: strings.Join(paths, "\x00")}
}
