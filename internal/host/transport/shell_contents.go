package transport

import (
	"context"
	"encoding/hex"
	"errors"
	"io/fs"
	"slices"
	"strings"
)

// manyContents is the number of files from which reading them together is worth a second round trip.
const manyContents = 200

func (s *shell) inspect(ctx context.Context, env map[string]string, queries []Query) ([]File, error) {
	var places []int
	summed := slices.Clone(queries)
	for i, query := range queries {
		if query.Content && query.Checksum == "" {
			places, summed[i].Content, summed[i].Checksum = append(places, i), false, "sha1"
		}
	}
	if len(places) < manyContents {
		return s.inspectAtOnce(ctx, env, queries)
	}
	files, err := s.inspectAtOnce(ctx, env, summed)
	if errors.As(err, new(*fs.PathError)) {
		// The host may have no program for checksums.
		return s.inspectAtOnce(ctx, env, queries)
	} else if err != nil {
		return nil, err
	}
	places = slices.DeleteFunc(places, func(i int) bool { return files[i].Checksum == "" })
	if places, err = s.readTogether(ctx, files, places); err != nil || len(places) == 0 {
		return files, err
	}
	var again []Query
	for _, i := range places {
		again = append(again, queries[i])
	}
	answers, err := s.inspectAtOnce(ctx, env, again)
	for n, answer := range answers {
		files[places[n]] = answer
	}
	return files, err
}

// readTogether has one cat read the files at many places, and cuts its output by their sizes. A part counts only if it
// has the file's checksum. It returns the places of the other files, such as those that have changed or lie in /proc.
func (s *shell) readTogether(ctx context.Context, files []File, places []int) (unread []int, err error) {
	var paths []string
	for _, i := range places {
		paths = append(paths, s.abs(files[i].Path))
	}
	var code strings.Builder
	for batch := range batches(paths, len(paths)) {
		code.WriteString(call(append([]string{"cat"}, batch...)...))
	}
	var joined []byte
	err = s.ask(ctx, code.String()+"gp_say end", func(x *exchange) (err error) {
		_, joined, err = x.next()
		return err
	})
	for _, i := range places {
		size := min(max(files[i].Size, 0), int64(len(joined)))
		part, digest := joined[:size:size], NewDigest("sha1")
		digest.Write(part)
		if joined = joined[size:]; hex.EncodeToString(digest.Sum(nil)) == files[i].Checksum {
			files[i].Content, files[i].Checksum = part, ""
		} else {
			unread = append(unread, i)
		}
	}
	return unread, err
}
