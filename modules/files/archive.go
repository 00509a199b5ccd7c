package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"goplay/internal/host/transport"
	"goplay/internal/lazy"
	"goplay/internal/python/pyglob"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var archiveDefinition = modules.Definition{
	Name:    "community.general.archive",
	Summary: "Packs or compresses files on the host.",
	Notes:   "The host needs tar, and gzip, bzip2 or xz for those formats. A zip archive is put together on the controller, and holds what links lead to.",
	New:     func() modules.Module { return &archive{} },
}

type archive struct {
	Paths        []string `arg:"path,required,path" doc:"Files and folders to pack, which may have wildcards."`
	Dest         string   `arg:"dest,path" doc:"The archive. For one file, it defaults to that file's name with the format added."`
	Format       string   `arg:"format" default:"gz" choices:"bz2,gz,tar,xz,zip" doc:"Kind of archive or compression."`
	ExcludePaths []string `arg:"exclude_path,path" doc:"Entries of path to leave out."`
	Exclusions   []string `arg:"exclusion_patterns,path" doc:"Wildcards for what to leave out: names in a tar archive, or whole paths for zip."`
	ForceArchive bool     `arg:"force_archive" doc:"Make a tar archive of a single file too, not just a compressed file."`
	Remove       bool     `arg:"remove" doc:"Remove the files once they are packed."`
	hostfile.Attrs
}

// packing is one run of archive.
type packing struct {
	*archive
	task    *modules.Task
	account *transport.Account
	// root is the start of the paths that names in the archive lack.
	root string
	// many is set unless a single file is only to be compressed.
	many             bool
	targets, members []transport.File
	missing          []string
	// zip is the new archive in that format, once it has been made.
	zip *hostfile.Spooled
}

func (m *archive) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	account, err := task.Host.Account(ctx)
	if err != nil {
		return modules.Plan{}, err
	}
	j := &packing{archive: m, task: task, account: account}
	paths, err := expandGlobs(ctx, task.Host, m.Paths)
	if err != nil {
		return modules.Plan{}, err
	}
	excluded, err := expandGlobs(ctx, task.Host, m.ExcludePaths)
	if err != nil {
		return modules.Plan{}, err
	}
	wanted := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(paths))), func(p string) bool { return slices.Contains(excluded, p) })
	if len(wanted) == 0 {
		return j.refusal(ctx, "expanded_paths", strings.Join(paths, ", "), "expanded_exclude_paths", strings.Join(excluded, ", ")),
			hostfile.Failf("Error, no source paths were found")
	}
	if err := j.findTargets(ctx, wanted); err != nil {
		return j.refusal(ctx, "dest", "None"), err
	}
	plan, err := j.plan(ctx)
	if err != nil {
		if hostfile.IsBadAttribute(err) {
			dest, _ := hostfile.Inspect(ctx, task.Host, transport.Query{Path: m.Dest}) // the failure matters more
			return failedAt(dest, err)
		}
		return j.refusal(ctx), err
	}
	plan.Result.Set("dest", m.Dest, "archived", []any{}, "arcroot", j.root, "missing", value.List(j.missing),
		"expanded_paths", value.List(paths), "expanded_exclude_paths", value.List(excluded))
	return plan, nil
}

// refusal has the fields of a failure, which describe path if that names one file.
func (j *packing) refusal(ctx context.Context, pairs ...any) modules.Plan {
	plan := fields("", append(pairs, "path", strings.Join(j.Paths, ", "))...)
	if len(j.Paths) == 1 {
		file, _ := hostfile.Inspect(ctx, j.task.Host, transport.Query{Path: j.Paths[0]}) // the failure matters more
		hostfile.Describe(&plan.Result, file)
	}
	return plan
}

// report adds what has been packed, which in check mode is nothing.
func (j *packing) report(result *modules.Result) {
	archived := []any{}
	for _, file := range j.members {
		if j.Format != "zip" || !file.IsDir() {
			archived = append(archived, file.Path)
		}
	}
	state := "archive"
	if len(j.missing) > 0 {
		state = "incomplete"
	} else if j.compressesOnly() {
		state = "compress"
	}
	result.Set("archived", archived, "dest_state", state)
}

func isGlob(pattern string) bool { return strings.ContainsAny(pattern, "*?") }

func expandGlobs(ctx context.Context, host transport.Host, patterns []string) ([]string, error) {
	list := func(dir string) (names []string, err error) {
		found, err := host.Walk(ctx, transport.Walk{Root: dir, Depth: 1})
		for _, file := range found {
			names = append(names, hostfile.Base(file.Path))
		}
		if unusable := new(fs.PathError); errors.As(err, &unusable) {
			err = nil
		}
		return names, err
	}
	var paths []string
	for _, pattern := range patterns {
		if !isGlob(pattern) {
			paths = append(paths, pattern)
			continue
		}
		candidates, err := pyglob.Expand(pattern, list)
		if err != nil {
			return nil, err
		}
		found, err := host.Inspect(ctx, queriesFor(candidates)...)
		if err != nil {
			return nil, err
		}
		for _, file := range found {
			if file.Exists {
				paths = append(paths, file.Path)
			}
		}
	}
	return paths, nil
}

func queriesFor(paths []string) []transport.Query {
	queries := make([]transport.Query, len(paths))
	for i, path := range paths {
		queries[i].Path = path
	}
	return queries
}

// archiveRoot returns the deepest folder that holds all the paths, with a slash at its end unless it is empty.
func archiveRoot(paths []string) string {
	root := paths[0]
	for _, path := range paths {
		for !strings.HasPrefix(path, root) {
			root = root[:len(root)-1]
		}
	}
	return strings.TrimSuffix(root, hostfile.Base(root))
}

func (j *packing) findTargets(ctx context.Context, paths []string) error {
	found, err := j.task.Host.Inspect(ctx, queriesFor(paths)...)
	if err != nil {
		return err
	}
	for _, file := range found {
		if file.IsLink() {
			if target, err := hostfile.Inspect(ctx, j.task.Host, transport.Query{Path: file.Path, Follow: true}); err != nil {
				return err
			} else if target.IsDir() {
				file = target
			}
		}
		if file.Exists {
			j.targets, j.many = append(j.targets, file), j.many || file.IsDir()
		} else {
			j.missing = append(j.missing, file.Path)
		}
	}
	j.root = archiveRoot(paths)
	j.many = j.many || j.ForceArchive || len(paths) > 1 || slices.ContainsFunc(j.Paths, isGlob)
	if j.Dest == "" && j.many {
		return hostfile.Failf(`Error, must specify "dest" when archiving multiple files or trees`)
	}
	if j.Dest == "" {
		j.Dest = paths[0] + "." + j.Format
	}
	return nil
}

func (j *packing) clean(name string) string { return path.Clean(absolute(j.account, name)) }

// listMembers finds what goes into the archive. As in Ansible, a folder's contents do, but not the folder.
func (j *packing) listMembers(ctx context.Context) error {
	listed := map[string]bool{}
	for _, target := range j.targets {
		if j.Remove && within(j.clean(target.Path), j.clean(j.Dest)) {
			return hostfile.Failf("Error, created archive can not be contained in source paths when remove=true")
		}
		found := []transport.File{target}
		if target.IsDir() {
			var err error
			if found, err = j.task.Host.Walk(ctx, transport.Walk{Root: target.Path}); err != nil {
				return err
			}
		}
		for _, file := range found {
			if file.Type != fs.ModeSocket && j.clean(file.Path) != j.clean(j.Dest) && !j.excludes(file) && !listed[file.Path] {
				j.members, listed[file.Path] = append(j.members, file), true
			}
		}
	}
	return nil
}

// compressesOnly is set when the result is one compressed file, not an archive.
func (j *packing) compressesOnly() bool { return !j.many && j.Format != "tar" && j.Format != "zip" }

func (j *packing) excludes(file transport.File) bool {
	name := j.nameOf(file)
	if j.Format == "zip" {
		name = file.Path
	}
	return !j.compressesOnly() && slices.ContainsFunc(j.Exclusions, func(pattern string) bool { return pyglob.Match(pattern, name) })
}

func (j *packing) nameOf(file transport.File) string { return below(j.root, file.Path) }

var archiveName = lazy.Regexp(`(?i)\.(tar|tar\.(gz|bz2|xz)|tgz|tbz2|zip)$`)

// destState is dest_state before anything is packed.
func (j *packing) destState(dest transport.File) string {
	switch {
	case len(j.targets) > 0 || !dest.Exists:
		return "absent"
	case archiveName().MatchString(j.Dest):
		return "archive"
	}
	return "compress"
}

func (j *packing) plan(ctx context.Context) (modules.Plan, error) {
	if err := errors.Join(j.task.Lock(ctx, j.Dest), j.listMembers(ctx)); err != nil {
		return modules.Plan{}, err
	}
	dest, err := hostfile.Inspect(ctx, j.task.Host, transport.Query{Path: j.Dest, Follow: true})
	if err != nil {
		return modules.Plan{}, err
	}
	if dest.Exists && !dest.IsRegular() {
		return modules.Plan{}, fmt.Errorf("cannot write an archive at %s: it is not a regular file", j.Dest)
	}
	// When an earlier run has removed all but what is left out, an empty archive must not replace the only copy.
	current := len(j.targets) == 0 || j.Remove && dest.Exists && len(j.members) == 0 && len(j.missing) > 0
	if !current && dest.Exists {
		if current, err = j.isCurrent(ctx); err != nil {
			return modules.Plan{}, err
		}
	}
	batch := hostfile.NewBatch(j.task)
	scratch := scratchName(hostfile.Dir(absolute(j.account, j.Dest)))
	if !current {
		_, err = batch.Write(ctx, dest, hostfile.Source{Name: j.Dest, From: scratch}, j.Attrs, hostfile.Safeguards{}, nil)
	} else if dest.Exists {
		err = batch.Adjust(ctx, dest, j.Attrs, true, nil)
	}
	for _, target := range j.targets {
		// A file that was left out stays. As in Ansible, a folder goes with all that it holds.
		if j.Remove && (target.IsDir() || !j.excludes(target)) {
			batch.Add(target, target.Path+": to be removed once packed", transport.Remove{Path: hostfile.TrimSlash(target.Path)})
		}
	}
	plan := bareOnFailure(batch.PlanFor(dest, "dest_state", j.destState(dest)), dest)
	if describe := plan.Finish; len(j.targets) > 0 {
		plan.Finish = func(ctx context.Context, result *modules.Result) error {
			if j.report(result); describe == nil {
				return nil
			}
			return describe(ctx, result)
		}
	}
	if !current {
		plan = j.buildFirst(scratch, plan)
	}
	return plan, err
}
