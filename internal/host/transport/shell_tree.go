package transport

import (
	"cmp"
	"slices"
	"strings"
)

const (
	// smallestTree is the least number of changes for which building a tree in a private folder starts fewer programs.
	smallestTree = 8
	// largestTree limits a tree's size, since the next run must send all of it again after an interruption.
	largestTree = 32 << 20
	// argumentBytes keeps a program's arguments below every system's limit.
	argumentBytes = 96 << 10
	// argumentOverhead is what an argument takes beyond its text: a zero byte and a pointer.
	argumentOverhead = 9
)

// treePart is a change that makes something in a tree.
type treePart struct {
	index int
	// name is its path, relative to the folder in which the tree is made.
	name  string
	attrs Attrs
}

// tree is a series of changes that make folders and fill them. None of them replaces anything, so the tree is built in
// one private folder, without checking each destination, and then moved into place.
type tree struct {
	parent                string
	folders, files, links []treePart
}

func (t tree) size() int { return len(t.folders) + len(t.files) + len(t.links) }

// nextTree returns the longest tree that the remaining changes begin with.
func (e *editor) nextTree(parent string) tree {
	t, isFolder, bytes := tree{parent: parent}, map[string]bool{}, int64(0)
	for i := e.index; i < len(e.changes) && bytes < largestTree; i++ {
		var (
			parts *[]treePart
			path  string
			attrs Attrs
		)
		switch c := e.changes[i].(type) {
		case Mkdir:
			// An ordinary user cannot move a folder whose mode denies access to its owner.
			if c.Missing && (c.Attrs.Mode == nil || *c.Attrs.Mode&0o700 == 0o700) {
				parts, path, attrs = &t.folders, withoutEndSlash(c.Path), c.Attrs
			}
		case Write:
			if isPlain(c) && e.fitsInline(c) {
				parts, path, attrs, bytes = &t.files, c.Path, c.Attrs, bytes+c.Size
			}
		case Link:
			if !c.Hard {
				parts, path = &t.links, c.Path
			}
		}
		name, isBelow := strings.CutPrefix(e.abs(path), parent)
		folder := folderOf(name)
		_, repeated := isFolder[name]
		fits := isFolder[strings.TrimSuffix(folder, "/")] || folder == "" && parts == &t.folders
		if parts == nil || !isBelow || !fits || repeated || slices.Contains([]string{"", ".", ".."}, name[len(folder):]) {
			break
		}
		isFolder[name] = parts == &t.folders
		*parts = append(*parts, treePart{i, name, attrs})
	}
	return t
}

// mkdir sends the next Mkdir, and with it the changes that fill the folder, if there are many.
func (e *editor) mkdir(first Mkdir) error {
	path := withoutEndSlash(e.abs(first.Path))
	if first.Missing {
		e.sweep(folderOf(path))
		if t := e.nextTree(folderOf(path)); t.size() >= smallestTree {
			return e.plant(t)
		}
	}
	e.step("gp_mkdir", ownerOf(first.Attrs), modeOf(first.Attrs), path)
	e.index++
	return nil
}

func (e *editor) plant(t tree) error {
	start, temp := e.index, e.temp(t.parent)
	e.step("gp_stage", temp)
	// Each level of folders gets its attributes before the next level is made, because that inherits from it.
	levels := map[int][]treePart{}
	for _, folder := range t.folders {
		depth := strings.Count(folder.name, "/")
		levels[depth] = append(levels[depth], folder)
	}
	for depth := range len(levels) {
		e.stepForAll(temp, levels[depth], "gp_try", "mkdir")
		e.ownAll(temp, levels[depth])
	}
	for _, file := range t.files {
		e.index = file.index
		if err := e.inline(e.changes[e.index].(Write), "gp_add", file.name); err != nil || e.failure != nil {
			return err
		}
	}
	e.ownAll(temp, t.files)
	for _, link := range t.links {
		e.index = link.index
		e.step("gp_try", "ln", "-s", "--", e.changes[e.index].(Link).Target, below(temp, link.name))
	}
	e.graft(temp, t.parent, levels[0])
	e.index = start + t.size()
	return nil
}

// graft moves folders from temp into parent, and removes temp.
func (e *editor) graft(temp, parent string, tops []treePart) {
	e.stepForAll(temp, tops[:len(tops)-1], "gp_graft", parent)
	e.index = tops[len(tops)-1].index
	e.step("gp_graft_last", parent, tops[len(tops)-1].name)
}

// ownAll gives the parts their attributes, with one step for those that are alike.
func (e *editor) ownAll(temp string, parts []treePart) {
	for _, alike := range byAttrs(parts) {
		e.stepForAll(temp, alike, "gp_own", ownerOf(alike[0].attrs), modeOf(alike[0].attrs))
	}
}

// byAttrs groups the parts that are to get the same attributes, and leaves out those that get none.
func byAttrs(parts []treePart) (groups [][]treePart) {
	type ownership struct{ owner, mode string }
	places := map[ownership]int{}
	for _, part := range parts {
		if key := (ownership{ownerOf(part.attrs), modeOf(part.attrs)}); cmp.Or(key.owner, key.mode) != "" {
			if _, known := places[key]; !known {
				places[key], groups = len(groups), append(groups, nil)
			}
			groups[places[key]] = append(groups[places[key]], part)
		}
	}
	return groups
}

// stepForAll calls a function with the parts' paths in temp, as many at a time as a program can take.
func (e *editor) stepForAll(temp string, parts []treePart, function ...string) {
	for len(parts) > 0 {
		e.index = parts[0].index
		words := slices.Clone(function)
		for bytes := 0; len(parts) > 0 && bytes < argumentBytes; parts = parts[1:] {
			words = append(words, below(temp, parts[0].name))
			bytes += len(words[len(words)-1])
		}
		e.step(words...)
	}
}
