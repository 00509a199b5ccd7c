package picture

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha1" //nolint:gosec // Ansible's modules compare files by it
	"crypto/sha256"
	"encoding/hex"
	"io"
	"maps"

	"goplay/internal/host/change"
	"goplay/internal/host/transport"
)

// largestKept is the size up to which the picture keeps a planned file's bytes. Of a larger one it keeps two digests.
const largestKept = 16 << 20

// content is what a planned file holds.
type content struct {
	size         int64
	sha1, sha256 string
	data         []byte
}

// checksum returns "" if the digest cannot be worked out.
func (c *content) checksum(name string) string {
	switch digest := transport.NewDigest(name); {
	case name == "sha1":
		return c.sha1
	case name == "sha256":
		return c.sha256
	case digest != nil && c.isKept():
		_, _ = digest.Write(c.data) // a hash never fails
		return hex.EncodeToString(digest.Sum(nil))
	}
	return ""
}

func (c *content) isKept() bool { return c.size <= largestKept }

func readContent(write transport.Write) (*content, error) {
	source, err := write.Open()
	if err != nil {
		return nil, err
	}
	defer source.Close()
	var kept bytes.Buffer
	short, long := sha1.New(), sha256.New() //nolint:gosec // as above
	sinks := []io.Writer{short, long}
	if write.Size <= largestKept {
		sinks = append(sinks, &kept)
	}
	size, err := io.Copy(io.MultiWriter(sinks...), io.LimitReader(source, write.Size))
	return &content{size, hex.EncodeToString(short.Sum(nil)), hex.EncodeToString(long.Sum(nil)), kept.Bytes()}, err
}

// contentsOf reads what the steps write, by the path as the module spelt it. first has each step's first write.
func (p *Picture) contentsOf(steps []change.Step) (contents map[string]*content, first map[int]*content, _ error) {
	contents, first = map[string]*content{}, map[int]*content{}
	for i := range steps {
		changes, _ := changesOf(&steps[i])
		for _, one := range changes {
			if write, ok := one.(transport.Write); ok && write.Open != nil {
				written, err := readContent(write)
				if err != nil {
					return nil, nil, err
				}
				contents[write.Path] = p.share(written)
				first[i] = cmp.Or(first[i], contents[write.Path])
			}
		}
	}
	return contents, first, nil
}

func (p *Picture) share(c *content) *content {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.contents[c.sha256] == nil {
		p.contents[c.sha256] = c
	}
	return p.contents[c.sha256]
}

// changesOf returns a step's changes to files, and whether those are all that it does.
func changesOf(step *change.Step) (changes []transport.Change, whole bool) {
	whole = len(step.Actions) > 0
	for _, action := range step.Actions {
		files, isFiles := action.(change.Files)
		changes, whole = append(changes, files...), whole && isFiles
	}
	return changes, whole
}

// AddDigests gives the steps' states the property change.Content, for each file that they replace or remove. A plan and
// the run that is held to it both call this, so that a step stands for one old content and one new one.
func AddDigests(ctx context.Context, host transport.Host, steps []change.Step) error {
	return addDigests(ctx, host, steps, nil)
}

// addDigests is AddDigests, given what some of the steps write.
func addDigests(ctx context.Context, host transport.Host, steps []change.Step, known map[int]*content) error {
	var queries []transport.Query
	var states []change.State
	ask := func(state change.State, path string) {
		queries, states = append(queries, transport.Query{Path: path, Follow: true, Checksum: "sha1"}), append(states, state)
	}
	for i := range steps {
		step := &steps[i]
		if step.Wanted == nil {
			continue
		}
		step.Observed, step.Wanted = maps.Clone(step.Observed), maps.Clone(step.Wanted)
		write, writes := change.WriteOf(step.Actions)
		switch {
		case step.Wanted[change.Content] == change.Random:
		case writes && write.Open == nil:
			ask(step.Wanted, write.From)
		case known[i] != nil:
			step.Wanted[change.Content] = known[i].sha1
		case writes:
			written, err := readContent(write)
			if err != nil {
				return err
			}
			step.Wanted[change.Content] = written.sha1
		case step.Subject.Kind == change.Setting && inputOf(step) != "":
			sum := sha1.Sum([]byte(inputOf(step))) //nolint:gosec // as above
			step.Wanted[change.Content] = hex.EncodeToString(sum[:])
		}
		if step.Observed[change.Type] == "file" && (writes || step.Wanted[change.Type] != "file") {
			ask(step.Observed, step.Subject.Name)
		}
	}
	if queries == nil {
		return nil
	}
	files, err := host.Inspect(ctx, queries...)
	for i, file := range files {
		states[i][change.Content] = file.Checksum
	}
	return err
}

func inputOf(step *change.Step) (input string) {
	for _, action := range step.Actions {
		if command, ok := action.(change.Command); ok {
			input += command.Stdin
		}
	}
	return input
}
