package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"goplay/internal/transport"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var findDefinition = modules.Definition{
	Name:    "ansible.builtin.find",
	Summary: "Lists the files in folders that meet all the given conditions.",
	Notes:   "Files are listed folder by folder, in the order of their names.",
	New:     func() modules.Module { return &find{} },
}

type find struct {
	Paths   []string `arg:"paths,required,path" alias:"name,path" doc:"Folders to search."`
	Recurse bool     `arg:"recurse" doc:"Search their subfolders too."`
	Depth   int      `arg:"depth" doc:"With recurse, how many levels to search."`
	Follow  bool     `arg:"follow" doc:"Search the folders that links point to."`
	Limit   *int     `arg:"limit" doc:"Stop after this many matches."`
	findFilter
	contentFilter
	GetChecksum bool   `arg:"get_checksum" doc:"Report each file's checksum."`
	Algorithm   string `arg:"checksum_algorithm" alias:"checksum,checksum_algo" default:"sha1" choices:"md5,sha1,sha224,sha256,sha384,sha512" doc:"Kind of checksum."`
}

func (m *find) Validate() error {
	if m.Limit != nil && *m.Limit <= 0 {
		return fmt.Errorf("limit cannot be %d (use None for unlimited)", *m.Limit)
	}
	return nil
}

func (m *find) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	var plan modules.Plan
	found, skipped, err := m.list(ctx, task.Host)
	if err != nil {
		return plan, err
	}
	matches, err := m.filter(ctx, task.Host, found)
	if err == nil && m.FileType == "file" {
		matches, err = m.containing(ctx, task.Host, matches)
	}
	if err != nil {
		return plan, err
	}
	message := "All paths examined"
	for path, why := range skipped.All() {
		message = "Not all paths examined, check warnings for details"
		plan.Result.Warnings = append(plan.Result.Warnings, fmt.Sprintf("Skipped '%s' path due to this access issue: %s", path, why))
	}
	if m.Limit != nil && len(matches) >= *m.Limit {
		matches, message = matches[:*m.Limit], "Limit of matches reached"
	}
	files, err := m.describe(ctx, task.Host, matches)
	plan.Reason = fmt.Sprintf("%d of %d files match", len(files), len(found))
	plan.Result.Set("files", files, "matched", len(files), "examined", len(found), "msg", message, "skipped_paths", skipped)
	return plan, err
}

// list returns what is in the folders, with links described as links, and the paths that could not be searched.
func (m *find) list(ctx context.Context, host transport.Host) (all []transport.File, skipped *value.Map, err error) {
	skipped = value.NewMap()
	depth := 1
	if m.Recurse {
		depth = max(m.Depth, 0)
	}
	for _, root := range m.Paths {
		found, err := host.Walk(ctx, transport.Walk{Root: root, Depth: depth, Follow: m.Follow})
		var unusable *fs.PathError
		switch {
		case errors.Is(err, fs.ErrPermission):
			skipped.Set(root, fmt.Sprintf("[Errno 13] Permission denied: '%s'", root))
		case errors.As(err, &unusable):
			skipped.Set(root, fmt.Sprintf("'%s' is not a directory", root))
		case err != nil:
			return nil, nil, err
		}
		if found, err = withLinks(ctx, host, found); err != nil {
			return nil, nil, err
		}
		found = slices.DeleteFunc(found, func(f transport.File) bool { return f.LinkTarget != "" && !f.IsLink() })
		slices.SortFunc(found, folderByFolder)
		for _, file := range found {
			if file.Denied && file.IsDir() && m.Recurse {
				skipped.Set(file.Path, fmt.Sprintf("[Errno 13] Permission denied: '%s'", file.Path))
			}
		}
		all = append(all, found...)
	}
	return all, skipped, nil
}

// folderByFolder orders paths as Ansible meets them: a folder's files, its subfolders, then what those hold.
func folderByFolder(a, b transport.File) int {
	rank := func(f transport.File) fs.FileMode { return f.Type & fs.ModeDir }
	return cmp.Or(strings.Compare(hostfile.Dir(a.Path), hostfile.Dir(b.Path)), cmp.Compare(rank(a), rank(b)), strings.Compare(a.Path, b.Path))
}

func (m *find) describe(ctx context.Context, host transport.Host, matches []transport.File) ([]any, error) {
	if m.GetChecksum {
		queries := make([]transport.Query, len(matches))
		for i, file := range matches {
			queries[i] = transport.Query{Path: file.Path, Checksum: m.Algorithm}
		}
		var err error
		if matches, err = host.Inspect(ctx, queries...); err != nil {
			return nil, err
		}
	}
	files := []any{}
	for _, file := range matches {
		info := statFields(file)
		info.Update(value.NewMap("pw_name", file.Owner, "gr_name", file.Group))
		if file.Checksum != "" {
			info.Set("checksum", file.Checksum)
		}
		if file.Exists {
			files = append(files, info)
		}
	}
	return files, nil
}
