package transport

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// nextReplacements returns the files that the remaining changes begin by replacing, and the folder that holds them all.
func (e *editor) nextReplacements() (root string, files []treePart) {
	seen, bytes := map[string]bool{}, int64(0)
	for i := e.index; i < len(e.changes) && bytes < largestTree; i++ {
		w, ok := e.changes[i].(Write)
		name := e.abs(w.Path)
		if !ok || !w.Replaces || !isPlain(w) || w.From == "" && !e.fitsInline(w) || seen[name] {
			break
		}
		if len(files) == 0 {
			root = folderOf(name)
		}
		for !strings.HasPrefix(name, root) {
			root = folderOf(root[:len(root)-1])
		}
		files, seen[name], bytes = append(files, treePart{i, name, w.Attrs}), true, bytes+min(w.Size, e.inlineLimit)
	}
	for i := range files {
		if files[i].name = files[i].name[len(root):]; !isInside(files[i].name) {
			return "", nil
		}
	}
	return root, files
}

// replaceAll replaces many files, in any number of folders, with a few programs. One private folder mirrors theirs.
// cp gives the new files the old ones' attributes, and at the end links each in its place, which takes one step.
func (e *editor) replaceAll() (done bool, err error) {
	root, files := e.nextReplacements()
	if len(files) < smallestBulk {
		return false, nil
	}
	var names []string
	folders, copies := map[string]bool{}, map[string][]string{}
	for _, file := range files {
		names, folders["./"+folderOf(file.name)] = append(names, file.name), true
		if from := e.changes[file.index].(Write).From; from != "" {
			source, mirrors := strings.CutSuffix(e.abs(from), "/"+file.name)
			if e.oneByOne = !mirrors; e.oneByOne {
				return false, nil
			}
			copies[source+"/"] = append(copies[source+"/"], file.name)
		}
	}
	return e.attempt(len(files), func() error {
		temp := e.temp(root)
		e.step("gp_stage", temp)
		e.stepInBatches(slices.Sorted(maps.Keys(folders)), "gp_in", temp, "mkdir", "-p")
		e.stepInBatches(names, "gp_in", root, "cp", "--parents", "--attributes-only", "--preserve=all", "--no-preserve=timestamps,links", "-t", temp, "--")
		for _, source := range sortedKeys(copies) {
			e.stepInBatches(copies[source], "gp_in", source, "cp", "--parents", "-t", temp, "--")
		}
		for _, file := range files {
			if w := e.changes[file.index].(Write); w.From == "" {
				if err := e.inline(w, "gp_add", file.name); err != nil || e.failure != nil {
					return err
				}
			}
		}
		e.ownAll(temp, files)
		e.linkInto(root, temp, names)
		e.step("gp_clean")
		return nil
	})
}

// linkInto gives the files that have these names below source the same names below root.
func (e *editor) linkInto(root, source string, names []string) {
	e.stepInBatches(names, "gp_in", source, "cp", "--parents", "--link", "--force", "-t", root, "--")
}

// linkAll moves many files from one tree to the same places in another.
func (e *editor) linkAll(first Rename) (done bool, err error) {
	source, root := e.abs(first.From), e.abs(first.To)
	for path.Base(source) == path.Base(root) && folderOf(source) != "/" && folderOf(root) != "/" {
		source, root = strings.TrimSuffix(folderOf(source), "/"), strings.TrimSuffix(folderOf(root), "/")
	}
	var names []string
	for _, change := range e.changes[e.index:] {
		c, _ := change.(Rename)
		name, isBelow := strings.CutPrefix(e.abs(c.From), source+"/")
		if !c.Regular || !isBelow || e.abs(c.To) != root+"/"+name || !isInside(name) || source == root {
			break
		}
		names = append(names, name)
	}
	if len(names) < smallestBulk {
		return false, nil
	}
	start := e.index
	done, err = e.attempt(len(names), func() error {
		e.linkInto(root, source, names)
		return nil
	})
	if done && err == nil && e.failure == nil {
		e.index = start
		e.stepInBatches(names, "gp_in", source, "rm", "-f", "--")
		e.index += len(names)
	}
	return done, err
}
