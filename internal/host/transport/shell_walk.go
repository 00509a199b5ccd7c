package transport

import (
	"context"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// longestPath is Linux's PATH_MAX. find also lists longer paths, which no other program could use.
const longestPath = 4096

var walkFunctions = sync.OnceValue(func() string { return script("walk") })

// walked is an entry of a walk.
type walked struct {
	File
	// name is its path below the walk's root, and level the number of parts in that.
	name  string
	level int
	// parent is nil for the root.
	parent *walked
	// listed is set if only the name is known.
	listed bool
}

// sharedStatus identifies the files that have the same owner's name, group's name and block size, which find does not tell.
type sharedStatus struct {
	uid, gid int
	device   uint64
}

func (w *walked) shared() sharedStatus { return sharedStatus{w.UID, w.GID, w.Device} }

// loops reports whether a folder is also one of those above it.
func (w *walked) loops() bool {
	for above := w.parent; above != nil; above = above.parent {
		if above.Device == w.Device && above.Inode == w.Inode {
			return true
		}
	}
	return false
}

// shellWalk is one walk. A round lists some folders, and completes what it found. The links to follow start the next.
type shellWalk struct {
	*shell
	Walk
	examples map[sharedStatus]*walked
	found    []*walked
}

func (s *shell) walk(ctx context.Context, walk Walk) ([]File, error) {
	if walk.Root == "" {
		return nil, checkWalkRoot(File{})
	}
	w := shellWalk{shell: s, Walk: walk, examples: map[sharedStatus]*walked{}}
	for folders := []*walked{{File: File{Path: walk.Root}}}; len(folders) > 0; {
		listings, err := w.list(ctx, folders)
		if err == nil {
			err = w.complete(ctx, slices.Concat(listings...))
		}
		if err != nil {
			return nil, err
		}
		var linked []*walked
		for i, entries := range listings {
			linked = append(linked, w.keep(folders[i], entries)...)
		}
		folders = linked
	}
	slices.SortFunc(w.found, inWalkOrder)
	files := make([]File, len(w.found))
	for i, entry := range w.found {
		files[i] = entry.File
	}
	return files, nil
}

// inWalkOrder sorts by name within each folder, and puts a folder's contents right after it.
func inWalkOrder(a, b *walked) int {
	for i := range min(len(a.name), len(b.name)) {
		switch x, y := a.name[i], b.name[i]; {
		case x == y:
		case x == '/' || y != '/' && x < y:
			return -1
		default:
			return 1
		}
	}
	return len(a.name) - len(b.name)
}

// list returns what is below each folder, with each folder before its contents. For the root, it also describes that.
func (w *shellWalk) list(ctx context.Context, folders []*walked) ([][]*walked, error) {
	var code strings.Builder
	root, status := folders[0], newFindings()
	if code.WriteString(walkFunctions()); root.parent == nil {
		code.WriteString(w.describing([]Query{{Path: w.Root, Follow: true}}))
	}
	for i, folder := range folders {
		code.WriteString(call("gp_walk", strconv.Itoa(i), w.abs(folder.Path), strconv.Itoa(max(w.Depth-folder.level, 0)), w.Checksum))
	}
	listings := make([][]*walked, len(folders))
	take := func(kind, detail string, body []byte) (err error) {
		i, numberErr := strconv.Atoi(detail)
		switch {
		case kind != "entries" && kind != "names" && kind != "sums":
			return status.take(kind, detail, body)
		case numberErr != nil || i < 0 || i >= len(folders):
			return errGarbled
		case kind == "sums":
			takeSums(string(body), listings[i])
		case kind == "names":
			listings[i], err = parseNames(string(body))
		default:
			listings[i], err = parseEntries(string(body))
		}
		return err
	}
	if err := w.ask(ctx, code.String()+"gp_say end", func(x *exchange) error { return x.each(take) }); err != nil {
		return nil, err
	}
	for i, folder := range folders {
		for _, entry := range listings[i] {
			entry.Path, entry.level = below(folder.Path, entry.name), folder.level+1+strings.Count(entry.name, "/")
			if folder.parent != nil {
				entry.name = folder.name + "/" + entry.name
			}
		}
	}
	if root.parent != nil {
		return listings, nil
	}
	root.File = status.describe(w.Root, w.abs(w.Root), true)
	w.examples[root.shared()] = root
	return listings, checkWalkRoot(root.File)
}

// isInside guards callers who join names to local paths: a host must not be able to send one that leads outside the folder.
func isInside(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." {
			return false
		}
	}
	return true
}

// parseNames reads what gp_list prints. A name comes twice if it is also a pattern that matched nothing.
func parseNames(text string) (entries []*walked, err error) {
	seen := map[string]bool{}
	for word := range strings.SplitSeq(text, "\x00") {
		name, isName := strings.CutPrefix(word, "./")
		if !isName || seen[name] {
			continue
		}
		if seen[name] = true; !isInside(name) {
			return nil, errGarbled
		}
		entries = append(entries, &walked{name: name, listed: true})
	}
	return entries, nil
}

var findTypes = map[string]fs.FileMode{
	"f": 0, "d": fs.ModeDir, "l": fs.ModeSymlink, "p": fs.ModeNamedPipe, "s": fs.ModeSocket,
	"b": fs.ModeDevice, "c": fs.ModeDevice | fs.ModeCharDevice,
}

// parseEntries reads what gp_survey prints: for each entry its status, its name and a link's text.
func parseEntries(text string) ([]*walked, error) {
	words := strings.Split(text, "\x00")
	if len(words)%3 != 1 {
		return nil, errGarbled
	}
	entries := make([]*walked, len(words)/3)
	for i := range entries {
		if !isInside(words[3*i+1]) {
			return nil, errGarbled
		}
		file, ok := parseFindStatus(words[3*i])
		file.LinkTarget = words[3*i+2]
		entries[i] = &walked{File: file, name: words[3*i+1], listed: !ok}
	}
	return entries, nil
}

func parseFindStatus(text string) (file File, ok bool) {
	next := func() (field string) {
		field, text, _ = strings.Cut(text, "/")
		return field
	}
	number := func(field string, base int) uint64 {
		n, err := strconv.ParseUint(field, base, 64)
		ok = ok && err == nil
		return n
	}
	// Unlike stat, find counts the fraction of a time before 1970 forwards.
	moment := func() time.Time {
		whole, fraction, _ := strings.Cut(next(), ".")
		seconds, err := strconv.ParseInt(whole, 10, 64)
		if ok = ok && err == nil && len(fraction) >= 9; !ok {
			return time.Time{}
		}
		return time.Unix(seconds, int64(number(fraction[:9], 10)))
	}
	rights := next()
	file.Readable, file.Writable = strings.Contains(rights, "r"), strings.Contains(rights, "w")
	file.Executable, file.Exists = strings.Contains(rights, "x"), true
	file.Type, ok = findTypes[next()]
	file.Mode, file.UID, file.GID = uint32(number(next(), 8)), int(number(next(), 10)), int(number(next(), 10))
	file.Size, file.Blocks = int64(number(next(), 10)), int64(number(next(), 10))
	file.Inode, file.Device, file.Links = number(next(), 10), number(next(), 10), int(number(next(), 10))
	file.Accessed, file.Modified, file.Changed = moment(), moment(), moment()
	if strings.Contains(text, ":") {
		file.Context = text
	}
	return file, ok
}

func takeSums(text string, entries []*walked) {
	sums := map[string]string{}
	for line := range strings.SplitSeq(text, "\n") {
		sum, path, _ := strings.Cut(line, " ")
		sums[strings.TrimPrefix(strings.TrimLeft(path, " *"), "./")] = sum
	}
	for _, entry := range entries {
		if entry.IsRegular() {
			entry.Checksum = sums[entry.name]
		}
	}
}

// needsStat reports whether find has left out something that no other file can tell.
func (w *shellWalk) needsStat(entry *walked) bool {
	return entry.listed || entry.Type&fs.ModeDevice != 0 || w.Follow && entry.IsLink() ||
		w.Checksum != "" && entry.IsRegular() && entry.Checksum == ""
}

// complete asks about the entries that need it, and about one example of each owner. It asks again if an example has gone.
func (w *shellWalk) complete(ctx context.Context, entries []*walked) error {
	for len(entries) > 0 {
		var asked, waiting []*walked
		coming := map[sharedStatus]bool{}
		for _, entry := range entries {
			switch example := w.examples[entry.shared()]; {
			case w.needsStat(entry):
				asked = append(asked, entry)
			case example != nil:
				entry.Owner, entry.Group, entry.BlockSize = example.Owner, example.Group, example.BlockSize
			case coming[entry.shared()]:
				waiting = append(waiting, entry)
			default:
				asked, coming[entry.shared()] = append(asked, entry), true
			}
		}
		if err := w.describe(ctx, asked); err != nil {
			return err
		}
		entries = waiting
	}
	return nil
}

func (w *shellWalk) describe(ctx context.Context, entries []*walked) error {
	if len(entries) == 0 {
		return nil
	}
	queries, found := make([]Query, len(entries)), newFindings()
	for i, entry := range entries {
		queries[i] = Query{Path: entry.Path, Follow: w.Follow, Checksum: w.Checksum}
	}
	if err := w.ask(ctx, w.inspection(queries)+"gp_say end", found.read); err != nil {
		return err
	}
	for i, entry := range entries {
		var err error
		if entry.File, err = found.answer(queries[i], w.abs(entry.Path), ""); err != nil {
			return err
		}
		if !entry.Exists {
			entry.File = found.describe(entry.Path, w.abs(entry.Path), false)
		}
		if entry.Exists {
			w.examples[entry.shared()] = entry
		}
	}
	return nil
}

// keep adds the entries below a folder to the result, and returns the links among them that are to be listed in turn.
func (w *shellWalk) keep(folder *walked, entries []*walked) (linked []*walked) {
	entered := map[string]*walked{folder.name: folder}
	for _, entry := range entries {
		entry.parent = entered[strings.TrimSuffix(folderOf(entry.name), "/")]
		if entry.parent == nil || !entry.Exists || len(entry.Path) >= longestPath {
			continue
		}
		entry.Denied = entry.Denied || entry.IsDir() && (!entry.Readable || !entry.Executable)
		switch w.found = append(w.found, entry); {
		case !entry.IsDir() || entry.Denied || entry.level == w.Depth || entry.loops():
		case entry.LinkTarget != "":
			linked = append(linked, entry)
		default:
			entered[entry.name] = entry
		}
	}
	return linked
}
