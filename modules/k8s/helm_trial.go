package k8s

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"goplay/internal/host/change"
	"goplay/internal/value"
)

// trial is the revision that helm's dry run would make.
type trial struct {
	record *value.Map
	err    error
	ended  time.Time
}

// findAndTry returns the release's last revision and its next. The cluster is asked about the new objects only if its
// answer matters and no upgrade follows at once, which would ask the same before it changed anything.
func (m *helm) findAndTry(ctx context.Context) (found *release, next trial, err error) {
	// helm takes only one post-renderer.
	first, isQuick := m.tryQuickly, m.PostRenderer == ""
	if !isQuick {
		first = m.tryFully
	}
	var trying sync.WaitGroup
	trying.Go(func() { next = first(ctx) })
	found, err = m.helm.findRelease(ctx, m.Name, "--all")
	if trying.Wait(); err != nil || !isQuick {
		return found, next, err
	}
	isForetold := m.helm.task.Check || change.ReviewerOf(ctx) != nil
	// A revision that failed may have left objects unmade, so helm starts from the one before.
	hasNewObjects := !found.isInstalled() || found.state() != "deployed" || textAt(found.record, "manifest") != textAt(next.record, "manifest")
	if isHelmFailure(next.err) || isForetold && hasNewObjects {
		next = m.tryFully(ctx)
	}
	return found, next, nil
}

func (m *helm) tryFully(ctx context.Context) trial { return m.try(ctx, nil) }

// tryQuickly hides the new manifests from helm, as comments. helm spends most of a dry run on making a client for each
// object, three times over, and for each object that is new, on asking whether it exists.
func (m *helm) tryQuickly(ctx context.Context) trial {
	next := m.try(ctx, flags{"--post-renderer=sed", "--post-renderer-args=s/^/#/"})
	if next.record != nil {
		comments := textAt(next.record, "manifest")
		next.record.Set("manifest", strings.ReplaceAll(strings.TrimPrefix(comments, "#"), "\n#", "\n"))
	}
	return next
}

func (m *helm) try(ctx context.Context, extra flags) trial {
	values, stdin := m.valueFlags()
	// Validation takes much time, only to learn for each object that it is the server's job.
	dryRun := flags{"--dry-run=server", "--disable-openapi-validation"}
	args := slices.Concat(m.upgradeFlags(), dryRun, extra, m.renderFlags(), values, flags{m.Name, m.Chart})
	record, err := m.helm.askJSON(ctx, stdin, args...)
	return trial{mapAt(record), err, time.Now()}
}

// chart describes the chart in the terms of helm list.
func (t trial) chart() *value.Map {
	metadata := mapAt(t.record, "chart", "metadata")
	return value.NewMap("chart", textAt(metadata, "name")+"-"+textAt(metadata, "version"), "app_version", textAt(metadata, "appVersion"))
}
