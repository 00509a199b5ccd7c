package hostfile

import (
	"bytes"
	"context"
	"fmt"
	"math"

	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/internal/value"
)

// Delta collects the attributes that differ, for --diff. A nil *Delta discards them.
type Delta struct{ before, after *value.Map }

// Set records one attribute's old and new values.
func (d *Delta) Set(name string, before, after any) {
	if d == nil {
		return
	}
	if d.before == nil {
		d.before, d.after = value.NewMap(), value.NewMap()
	}
	d.before.Set(name, before)
	d.after.Set(name, after)
}

// Empty reports whether nothing was recorded.
func (d *Delta) Empty() bool { return d.before == nil }

// Diff returns what was recorded, with the same header on both sides.
func (d *Delta) Diff(header string) event.Diff {
	if d.Empty() {
		return event.Diff{BeforeHeader: header, AfterHeader: header}
	}
	return event.Diff{Before: d.before, After: d.after, BeforeHeader: header, AfterHeader: header}
}

// DiffField returns a diff as a result's diff field holds it, without the parts that are not set.
func DiffField(diff event.Diff) *value.Map {
	field := value.NewMap()
	if diff.Before != nil {
		field.Update(value.NewMap("before", diff.Before, "after", diff.After))
	}
	if diff.BeforeHeader != "" {
		field.Set("before_header", diff.BeforeHeader)
	}
	if diff.AfterHeader != "" {
		field.Set("after_header", diff.AfterHeader)
	}
	return field
}

// ShowDelta adds the diff that the file module prints for a path's attributes, and returns it as a result field.
func (b *Batch) ShowDelta(path string, delta *Delta) *value.Map {
	differs := !delta.Empty()
	if delta.Set("path", path, path); differs {
		b.Show(delta.Diff(""))
	}
	return DiffField(delta.Diff(""))
}

// ShowCopy adds the diff between old and source, unless either is binary or large.
func (b *Batch) ShowCopy(ctx context.Context, old transport.File, source Source) error {
	_, err := b.DiffCopy(ctx, old, source)
	return err
}

// DiffCopy is ShowCopy, and returns the diff as a result field. That is nil if the task wants no diffs.
func (b *Batch) DiffCopy(ctx context.Context, old transport.File, source Source) (*value.Map, error) {
	if !b.task.Diff || source.Open == nil {
		return nil, nil
	}
	largestDiff := b.task.MaxDiffSize
	if largestDiff <= 0 {
		largestDiff = math.MaxInt64
	}
	var before, after []byte
	if (old.IsRegular() || old.IsLink()) && old.Size <= largestDiff {
		var err error
		if old, err = Inspect(ctx, b.task.Host, transport.Query{Path: old.Path, Follow: true, Content: true}); err != nil {
			return nil, err
		}
		before = old.Content
	}
	if source.Size <= largestDiff {
		var err error
		if after, err = source.ReadAll(); err != nil {
			return nil, err
		}
	}
	diff, field := event.Diff{Before: string(before), After: string(after), AfterHeader: source.Name}, value.NewMap()
	skip := func(name string, v any, why string) {
		field.Set(name, v)
		diff.Prepared += "diff skipped: " + why + "\n"
	}
	switch {
	case bytes.IndexByte(before, 0) >= 0:
		skip("dst_binary", 1, "destination file appears to be binary")
	case !old.IsRegular():
		field.Set("before", "")
	case old.Size <= largestDiff:
		diff.BeforeHeader = old.Path
		field.Update(value.NewMap("before_header", old.Path, "before", diff.Before))
	}
	if bytes.IndexByte(after, 0) >= 0 {
		skip("src_binary", 1, "source file appears to be binary")
	} else if source.Size <= largestDiff {
		field.Update(value.NewMap("after_header", source.Name, "after", diff.After))
	}
	if old.IsRegular() && old.Size > largestDiff {
		skip("dst_larger", int(largestDiff), fmt.Sprint("destination file size is greater than ", largestDiff))
	}
	if source.Size > largestDiff {
		skip("src_larger", int(largestDiff), fmt.Sprint("source file size is greater than ", largestDiff))
	}
	if source.Vaulted {
		diff.Prepared += "diff skipped: source file is vaulted\n"
		field = value.NewMap("prepared", diff.Prepared)
	}
	if diff.Prepared != "" {
		diff = event.Diff{Prepared: diff.Prepared}
	}
	b.Show(diff)
	return field, nil
}
