package system

import (
	"slices"
	"strings"
)

// fstabEntry is a line's six fields, escaped as the file has them.
type fstabEntry [6]string

const (
	fstabSource = iota
	fstabPath
	fstabType
)

var (
	escapeField   = strings.NewReplacer(`\`, `\134`, " ", `\040`, "\t", `\011`, "\n", `\012`, "&", `\046`)
	unescapeField = strings.NewReplacer(`\134`, `\`, `\040`, " ", `\011`, "\t", `\012`, "\n", `\046`, "&")
)

func newFstabEntry(fields ...string) (entry fstabEntry) {
	for i, field := range fields {
		entry[i] = escapeField.Replace(field)
	}
	return entry
}

func parseFstabLine(line string) (entry fstabEntry, ok bool) {
	fields := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n", r) })
	if comment := slices.IndexFunc(fields, func(field string) bool { return field[0] == '#' }); comment >= 0 {
		fields = fields[:comment]
	}
	copy(entry[:], fields)
	return entry, len(fields) >= 4 && len(fields) <= len(entry)
}

// covers reports whether other is about the same mount point. Swap areas have none, and differ by their source.
func (e fstabEntry) covers(other fstabEntry) bool {
	isSwap := other[fstabPath] == "none" && other[fstabType] == "swap"
	return other[fstabPath] == e[fstabPath] && (!isSwap || e[fstabSource] == "" || other[fstabSource] == e[fstabSource])
}

// editFstab makes text have the entry, or with keep false, no entry for its mount point.
func editFstab(text string, entry fstabEntry, keep bool) (edited string, changed bool) {
	var out strings.Builder
	wanted, found := strings.Join(entry[:], " ")+"\n", false
	for line := range strings.Lines(text) {
		old, ok := parseFstabLine(line)
		ours := ok && entry.covers(old)
		found = found || ours
		if !ours || keep && old == entry {
			out.WriteString(strings.TrimSuffix(line, "\n") + "\n")
		} else if changed = true; keep {
			out.WriteString(wanted)
		}
	}
	if keep && !found {
		return out.String() + wanted, true
	}
	return out.String(), changed
}

// isMounted looks for a resolved path in the kernel's mountinfo.
func isMounted(mountinfo, path string) bool {
	for line := range strings.Lines(mountinfo) {
		if fields := strings.Split(line, " "); len(fields) > 4 && unescapeField.Replace(fields[4]) == path {
			return true
		}
	}
	return false
}
