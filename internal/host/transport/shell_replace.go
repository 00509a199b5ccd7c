package transport

import (
	"maps"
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
		e.stepInBatches(names, "gp_in", temp, "cp", "--parents", "--link", "--force", "-t", root, "--")
		e.step("gp_clean")
		return nil
	})
}
