package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"goplay/internal/host/transport"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var findDefinition = modules.Definition{
	Name:    "ansible.builtin.find",
	Summary: "Lists the files in folders that meet all the given conditions.",
	Notes:   "Files are listed folder by folder, in the order of their names. Without encoding, contains reads files as UTF-8.",
	Inert:   true,
	New:     func() modules.Module { return &find{} },

	OnlyReads: true,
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

// unsearchable is an error that does not fail find. As in Ansible, the path is reported in skipped_paths.
type unsearchable struct{ error }

// search is one run of find.
type search struct {
	*find
	host     transport.Host
	takes    func(transport.File) (bool, error)
	matches  []transport.File
	examined int
	skipped  *value.Map
	// incomplete is set when one of the task's own paths is skipped, not just a folder below one.
	incomplete bool
}

func (m *find) Plan(ctx context.Context, task *modules.Task) (plan modules.Plan, err error) {
	s := search{find: m, host: task.Host, skipped: value.NewMap()}
	if s.takes, err = m.test(ctx, task.Host, &plan.Result); err != nil {
		return plan, err
	}
	if m.Contains != nil && m.FileType != "file" {
		plan.Result.Warnings = append(plan.Result.Warnings, "contains has no effect unless file_type is file.")
	}
	if m.Depth > 1 && !m.Recurse {
		plan.Result.Warnings = append(plan.Result.Warnings, "depth has no effect without recurse.")
	}
	for _, root := range m.Paths {
		if err := s.searchPath(ctx, root); err != nil {
			return plan, err
		}
	}
	message := "All paths examined"
	if s.incomplete {
		message = "Not all paths examined, check warnings for details"
	} else if s.full() {
		message = "Limit of matches reached"
	}
	for path, why := range s.skipped.All() {
		plan.Result.Warnings = append(plan.Result.Warnings, fmt.Sprintf("Skipped '%s' path due to this access issue: %s", path, why))
	}
	files, err := m.describe(ctx, task.Host, s.matches)
	plan.Reason = fmt.Sprintf("%d of %d files in %s match", len(files), s.examined, strings.Join(m.Paths, ", "))
	plan.Result.Set("files", files, "matched", len(files), "examined", s.examined, "msg", message, "skipped_paths", s.skipped)
	return plan, err
}

func (s *search) full() bool { return s.Limit != nil && len(s.matches) >= *s.Limit }

// skip notes an unsearchable error, and returns any other.
func (s *search) skip(root string, err error) error {
	if !errors.As(err, new(unsearchable)) {
		return err
	}
	s.skipped.Set(root, err.Error())
	s.incomplete = true
	return nil
}

func (s *search) searchPath(ctx context.Context, root string) error {
	if s.full() {
		return nil
	}
	found, err := s.list(ctx, root)
	if err != nil {
		return s.skip(root, err)
	}
	chosen, nameErrs := make([]bool, len(found)), make([]error, len(found))
	for i, file := range found {
		if s.Depth == 0 || levelOf(root, file) <= s.Depth {
			chosen[i], nameErrs[i] = s.takes(file)
		}
	}
	contents := contentSearch{search: s, files: found, chosen: chosen}
	// Ansible gives up at a file that it cannot search. In what order it meets files is left to chance, except that
	// a folder's own come before those further down. So only the latter are left out.
	var abandoned []string
	for i, file := range found {
		folder := hostfile.Dir(file.Path)
		if s.full() && folder != hostfile.Dir(found[i-1].Path) {
			break
		}
		if slices.ContainsFunc(abandoned, func(above string) bool { return folder != above && within(above, folder) }) {
			continue
		}
		if s.examined++; file.Denied && file.IsDir() && s.Recurse {
			s.skipped.Set(file.Path, fmt.Sprintf("[Errno 13] Permission denied: '%s'", file.Path))
		}
		holds, err := false, nameErrs[i]
		if chosen[i] && err == nil && !s.full() {
			holds, err = contents.holds(ctx, i)
		}
		switch {
		case holds:
			s.matches = append(s.matches, file)
		case s.skip(root, err) != nil:
			return err
		case err != nil && !slices.Contains(abandoned, folder):
			abandoned = append(abandoned, folder)
		}
	}
	return nil
}

// levelOf is 1 for an entry of root itself.
func levelOf(root string, file transport.File) int {
	return 1 + strings.Count(below(root, file.Path), "/")
}

// list returns what is in a folder, with links described as links.
func (s *search) list(ctx context.Context, root string) ([]transport.File, error) {
	walk := transport.Walk{Root: root, Depth: 1, Follow: s.Follow}
	if s.Recurse {
		// Ansible looks one level further than it searches, and counts that as examined.
		if walk.Depth = max(s.Depth, 0) + 1; s.Depth == 0 {
			walk.Depth = 0
		}
	}
	found, err := s.host.Walk(ctx, walk)
	switch {
	case errors.Is(err, fs.ErrPermission):
		s.skipped.Set(root, fmt.Sprintf("[Errno 13] Permission denied: '%s'", root))
	case errors.As(err, new(*fs.PathError)):
		return nil, unsearchable{fmt.Errorf("'%s' is not a directory", root)}
	case err != nil:
		return nil, err
	}
	if found, err = withLinks(ctx, s.host, found); err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(found, func(f transport.File) bool { return f.LinkTarget != "" && !f.IsLink() })
	slices.SortFunc(found, folderByFolder)
	return found, nil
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
		file.Path = path.Clean(file.Path)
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
