package transport

import (
	"context"
	"io"
	"io/fs"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// pathsPerCall bounds the lists that the shell builds, which takes quadratic time.
const pathsPerCall = 256

// inspectAtOnce takes one round trip, and a program for each file whose content is asked for.
func (s *shell) inspectAtOnce(ctx context.Context, env map[string]string, queries []Query) ([]File, error) {
	code := s.inspection(queries) + "gp_say end"
	if slices.ContainsFunc(queries, func(query Query) bool { return query.Probe != "" }) {
		environment, err := defineEnvironment(env)
		if err != nil {
			return nil, err
		}
		code = environment + code
	}
	found := newFindings()
	if err := s.ask(ctx, code, found.read); err != nil {
		return nil, err
	}
	files := make([]File, len(queries))
	for i, query := range queries {
		var err error
		if files[i], err = found.answer(query, s.abs(query.Path), strconv.Itoa(i)); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (s *shell) inspection(queries []Query) string {
	return s.describing(queries) + s.examining(queries)
}

// describing returns the code that asks for the status of the queries' paths.
func (s *shell) describing(queries []Query) string {
	followed := map[string]bool{}
	for _, query := range queries {
		if path := s.abs(query.Path); path != "" {
			followed[path] = followed[path] || query.Follow
		}
	}
	var code strings.Builder
	for batch := range batches(sortedKeys(followed), pathsPerCall) {
		var positions []string
		for i, path := range batch {
			if followed[path] {
				positions = append(positions, strconv.Itoa(i+1))
			}
		}
		code.WriteString(call(slices.Concat([]string{"gp_describe", strings.Join(positions, " ")}, batch)...))
	}
	return code.String()
}

// examining returns the code for what the queries want beyond the status.
func (s *shell) examining(queries []Query) string {
	var code, singly strings.Builder
	type summing struct {
		algorithm string
		follow    bool
	}
	var kinds []summing
	summed := map[summing][]string{}
	for i, query := range queries {
		path := s.abs(query.Path)
		if path == "" {
			continue
		}
		if query.Content {
			singly.WriteString(following(query.Follow) + call("gp_content", strconv.Itoa(i), path))
		} else if kind := (summing{query.Checksum, query.Follow}); query.Checksum != "" {
			if summed[kind] == nil {
				kinds = append(kinds, kind)
			}
			summed[kind] = append(summed[kind], path)
		}
		if query.Probe != "" {
			singly.WriteString(call("gp_probe", strconv.Itoa(i), path, query.Probe))
		}
		if query.RealPath {
			singly.WriteString(call("gp_resolve", strconv.Itoa(i), path))
		}
	}
	for _, kind := range kinds {
		code.WriteString(following(kind.follow) + inBatches(summed[kind], "gp_sum", kind.algorithm))
	}
	return code.String() + singly.String()
}

func following(follow bool) string { return "gp_follow=" + flag(follow) + "\n" }

func inBatches(paths []string, function ...string) string {
	var code strings.Builder
	slices.Sort(paths)
	for batch := range batches(slices.Compact(paths), pathsPerCall) {
		code.WriteString(call(slices.Concat(function, batch)...))
	}
	return code.String()
}

// batches cuts paths into lists of at most limit that a program can take as its arguments.
func batches(paths []string, limit int) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for rest := paths; len(rest) > 0; {
			count := 0
			for bytes := 0; count < min(len(rest), limit) && bytes < argumentBytes; count++ {
				bytes += len(rest[count]) + argumentOverhead
			}
			if !yield(rest[:count]) {
				return
			}
			rest = rest[count:]
		}
	}
}

func (s *shell) read(ctx context.Context, path string, to io.Writer) error {
	var failure error
	err := s.ask(ctx, call("gp_read", "end", s.abs(path)), func(x *exchange) error {
		label, err := x.record(ctx, &x.stdout, x.marker, to)
		if err != nil || label == "end" {
			return err
		}
		_, complaint, err := x.next()
		failure = &fs.PathError{Op: "open", Path: path, Err: causeOf(string(complaint))}
		return err
	})
	if err != nil {
		return err
	}
	return failure
}
