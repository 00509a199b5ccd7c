package system

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/lazy"
)

// fstabEntry is a line's fields, with their escapes undone. Those that the line leaves out are empty.
type fstabEntry struct{ source, point, kind, options, dump, passno string }

var (
	escapeField = strings.NewReplacer(`\`, `\134`, " ", `\040`, "\t", `\011`, "\n", `\012`, "\r", `\015`, "&", `\046`)
	octalEscape = lazy.Regexp(`\\[0-3][0-7][0-7]`)
)

func unescapeField(field string) string {
	return octalEscape().ReplaceAllStringFunc(field, func(escape string) string {
		code, _ := strconv.ParseUint(escape[1:], 8, 8) // the pattern admits only a byte
		return string([]byte{byte(code)})
	})
}

func (e fstabEntry) String() string {
	fields := []string{e.source, e.point, e.kind, e.options, e.dump, e.passno}
	for i, field := range fields {
		fields[i] = escapeField.Replace(field)
		if rest, ok := strings.CutPrefix(fields[i], "#"); ok {
			fields[i] = `\043` + rest
		}
	}
	return strings.Join(fields, " ")
}

// parseFstabLine accepts what mount does: three fields are enough, and what follows the sixth is passed over.
func parseFstabLine(line string) (entry fstabEntry, ok bool) {
	words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n", r) })
	if comment := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); comment >= 0 {
		words = words[:comment]
	}
	for i, field := range []*string{&entry.source, &entry.point, &entry.kind, &entry.options, &entry.dump, &entry.passno} {
		if i < len(words) {
			*field = unescapeField(words[i])
		}
	}
	return entry, len(words) >= 3
}

// hasPoint is false for a swap area, whose second field is only a filler. Such entries differ by their source.
func (e fstabEntry) hasPoint() bool {
	return e.kind != "swap" && e.point != "none" && e.point != "swap"
}

func (e fstabEntry) hasOption(name string) bool {
	return slices.Contains(strings.Split(e.options, ","), name)
}

func (e fstabEntry) binds() bool { return e.hasOption("bind") || e.hasOption("rbind") }

// selectors returns the options that choose what is mounted. A remount cannot change those.
func (e fstabEntry) selectors() []string {
	return slices.DeleteFunc(asSet(strings.Split(e.options, ",")), func(option string) bool {
		name, _, _ := strings.Cut(option, "=")
		return !slices.Contains([]string{"lowerdir", "upperdir", "subvol", "subvolid", "offset"}, name)
	})
}

// realNames holds what a host makes of paths and of tags such as UUID=: the path without links, or a device's number.
type realNames map[string]string

func (r realNames) of(name string) string {
	if resolved := r[name]; resolved != "" {
		return resolved
	}
	if strings.HasPrefix(name, "/") {
		return path.Clean(name)
	}
	return strings.TrimRight(strings.ReplaceAll(name, `"`, ""), "/")
}

func (r realNames) same(a, b string) bool { return r.of(a) == r.of(b) }

// fstab is the file's lines, each with its end.
type fstab []string

func parseFstab(text string) fstab { return slices.Collect(strings.Lines(text)) }

func (t fstab) String() string {
	var text strings.Builder
	for _, line := range t {
		text.WriteString(strings.TrimSuffix(line, "\n") + "\n")
	}
	return text.String()
}

// entries returns the entries that pass a test.
func (t fstab) entries(test func(fstabEntry) bool) (found []fstabEntry) {
	for _, line := range t {
		if entry, ok := parseFstabLine(line); ok && test(entry) {
			found = append(found, entry)
		}
	}
	return found
}

// samePlace returns a test for the entries that are about the same mount point as e, or the same swap area.
// e may lack its source and type, as when an entry is to be removed.
func (e fstabEntry) samePlace(names realNames) func(fstabEntry) bool {
	return func(other fstabEntry) bool {
		samePoint := names.same(e.point, other.point)
		switch {
		case e.hasPoint() && other.hasPoint():
			return samePoint
		case other.hasPoint():
			return false
		case e.source == "":
			return samePoint && (e.kind == "" || !e.hasPoint())
		}
		return names.same(e.source, other.source) && (!e.hasPoint() || samePoint && e.kind == "")
	}
}

// replacedBy returns the entries that wanted takes the place of. Where several sources share a mount point, those
// are the entries of its own source. A line that only remounts belongs with other such lines.
func (t fstab) replacedBy(wanted fstabEntry, names realNames) ([]fstabEntry, error) {
	rivals := slices.DeleteFunc(t.entries(wanted.samePlace(names)), func(e fstabEntry) bool {
		return e.hasOption("remount") != wanted.hasOption("remount")
	})
	own := slices.DeleteFunc(slices.Clone(rivals), func(e fstabEntry) bool { return !names.same(e.source, wanted.source) })
	if len(own) > 0 {
		return own, nil
	}
	for _, rival := range rivals {
		if !names.same(rival.source, rivals[0].source) {
			return nil, fmt.Errorf("%s has entries for both %s and %s, and none for %s: remove the one that is to be replaced",
				wanted.point, rivals[0].source, rival.source, wanted.source)
		}
	}
	return rivals, nil
}

// with returns the table with wanted in the place of the old entries, or at its end if there are none.
func (t fstab) with(wanted fstabEntry, old []fstabEntry) fstab {
	edited := slices.Clone(t)
	if len(old) == 0 {
		return append(edited, wanted.String())
	}
	for i, line := range t {
		entry, ok := parseFstabLine(line)
		if !ok || !slices.Contains(old, entry) {
			continue
		}
		// Another spelling of the same mount point, or another filler in its place, is no difference.
		if entry.point = wanted.point; entry != wanted {
			edited[i] = wanted.String()
		}
	}
	return edited
}

func (t fstab) without(old []fstabEntry) fstab {
	return slices.DeleteFunc(slices.Clone(t), func(line string) bool {
		entry, ok := parseFstabLine(line)
		return ok && slices.Contains(old, entry)
	})
}
