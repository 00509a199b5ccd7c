package packages

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"goplay/internal/lazy"
)

// rpmChanges is what a transaction installs and removes. An upgrade does both.
type rpmChanges struct{ installed, removed []rpmPackage }

const filteredOut = "All matches were filtered out by exclude filtering for argument: "

var (
	tableHeading = lazy.Regexp(`^(Installing|Upgrading|Updating|Downgrading|Reinstalling|Removing)( [a-z/ ]+(".*")?)?:$`)
	// tableRow may span lines: dnf wraps one that is too wide.
	tableRow    = lazy.Regexp(`(?m)^ (\S+)\s+(\w+)\s+(\S+-\S+)\s+\S+\s+[\d.]+`)
	replacedRow = lazy.Regexp(`(?m)^ +replacing +(\S+)(?:\.| +)(\w+) +(\S+-\S+)`)
	yumListRow  = lazy.Regexp(`(?m)^(\S+)\.(\w+)\s+(\S+-\S+)\s+\S+`)
	unavailable = lazy.Regexp(`(?m)^(?:No match for argument: (.+)|No package (.+) available\.|All matches were filtered out .* for argument: (.+))$`)
)

// findPackages reads the rows that a pattern splits into name, architecture and version.
func findPackages(row *regexp.Regexp, text string) (list []rpmPackage) {
	for _, match := range row.FindAllStringSubmatch(text, -1) {
		epoch, version, release := splitVersion(match[3])
		list = append(list, rpmPackage{match[1], cmp.Or(epoch, "0"), version, release, match[2]})
	}
	return list
}

func parseYumList(output string) []rpmPackage { return findPackages(yumListRow(), output) }

// parseTransaction reads the table that dnf prints before it asks for consent.
func parseTransaction(output string, installed []rpmPackage) (changes rpmChanges) {
	table, _, _ := strings.Cut(output, "Transaction Summary")
	var heading []string
	var section strings.Builder
	for line := range strings.Lines(table + "\nend") {
		if strings.HasPrefix(line, " ") {
			section.WriteString(line)
			continue
		}
		if heading != nil {
			changes.add(heading[1], section.String(), installed)
		}
		heading = tableHeading().FindStringSubmatch(strings.TrimSpace(line))
		section.Reset()
	}
	return changes
}

func (c *rpmChanges) add(action, section string, installed []rpmPackage) {
	listed := findPackages(tableRow(), section)
	if action == "Removing" {
		c.removed = append(c.removed, listed...)
		return
	}
	c.installed = append(c.installed, listed...)
	replaced := findPackages(replacedRow(), section)
	for _, old := range installed {
		succeeded := action != "Installing" && slices.ContainsFunc(listed, func(p rpmPackage) bool { return p.name == old.name && p.arch == old.arch })
		if (succeeded || slices.Contains(replaced, old)) && !slices.Contains(c.removed, old) {
			c.removed = append(c.removed, old)
		}
	}
}

// lines spells the changes as Ansible's results do.
func (c rpmChanges) lines(downloadOnly bool) (lines []string) {
	action := "Installed: "
	if downloadOnly {
		action = "Downloaded: "
	}
	for _, p := range c.installed {
		lines = append(lines, action+p.String())
	}
	for _, p := range c.removed {
		lines = append(lines, "Removed: "+p.String())
	}
	return lines
}

// missingNames returns the names for which a program says that it found no package.
func missingNames(output string) (names []string) {
	for _, match := range unavailable().FindAllStringSubmatch(output, -1) {
		if name := strings.Join(match[1:], ""); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
