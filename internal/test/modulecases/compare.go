package modulecases

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// compare applies the rules that hold goplay's trial of a case to Ansible's.
func compare(c *Case, ours, theirs *trial) []fault {
	faults := compareResults(c, sameStatus, sameFields, theirs.Run.Result, ours.Run.Result)
	if theirs.Check.Result != nil {
		faults = append(faults, compareResults(c, sameCheckStatus, sameCheckFields, theirs.Check.Result, ours.Check.Result)...)
	}
	view := func(e entry) string {
		if c.is(setsTimes) {
			return byStateAndTimes(e)
		}
		return rewritten(byStateAndAge(e), c.family.arbitrary)
	}
	// Only what one of the two changed is compared, since two machines differ in such things as their keys.
	oursChanged, theirsChanged := ours.changes(c, view), theirs.changes(c, view)
	for _, d := range differences(theirs.Run.After, ours.Run.After, view) {
		// Any temporary file sets the times of the case's folder.
		if strings.HasSuffix(d.name, "/cases/"+c.ID) && theirs.Run.After[d.name].State == ours.Run.After[d.name].State {
			continue
		}
		if slices.Contains(oursChanged, d.name) || slices.Contains(theirsChanged, d.name) {
			faults = append(faults, fault{sameState, d})
		}
	}
	return faults
}

// changes names what the first run changed.
func (tr *trial) changes(c *Case, view func(entry) string) (names []string) {
	for _, d := range differences(tr.Start.without(c.family.bookkeeping), tr.Run.After.without(c.family.bookkeeping), view) {
		names = append(names, d.name)
	}
	return names
}

func compareResults(c *Case, statusRule, fieldsRule rule, theirs, ours result) []fault {
	if theirs.status() != ours.status() {
		return []fault{{statusRule, difference{"status", theirs.status(), ours.status()}}}
	}
	return faultsOf(fieldsRule, fieldDifferences(c, ours.status() == "failed", "", object(theirs), object(ours))...)
}

// fieldDifferences descends into two values for as long as they have the same shape.
func fieldDifferences(c *Case, failed bool, path string, theirs, ours any) (found []difference) {
	if notResults.MatchString(path) {
		return nil
	}
	if fmt.Sprintf("%T", theirs) == fmt.Sprintf("%T", ours) && cannotBeEqual(c, failed, path) {
		return nil
	}
	theirFields, ourFields := fieldsOf(c, path, theirs), fieldsOf(c, path, ours)
	_, theirsIsList := theirs.(list)
	_, oursIsList := ours.(list)
	if theirFields == nil || ourFields == nil || theirsIsList != oursIsList || theirsIsList && len(theirFields) != len(ourFields) {
		from, to := describeField(c, theirs), describeField(c, ours)
		if from == to {
			return nil
		}
		return []difference{{path, from, to}}
	}
	for _, d := range differences(theirFields, ourFields, toJSON) {
		inner := path + "." + d.name
		if d.from != nothing && d.to != nothing {
			found = append(found, fieldDifferences(c, failed, inner, theirFields[d.name], ourFields[d.name])...)
		} else if !notResults.MatchString(inner) {
			found = append(found, difference{inner, d.from, d.to})
		}
	}
	return found
}

// fieldsOf returns the parts of a map or list by name, and nil for any other value.
func fieldsOf(c *Case, path string, v any) object {
	items, ok := v.(list)
	if !ok {
		fields, _ := v.(object)
		return fields
	}
	if unordered.MatchString(c.Module + path) {
		items = slices.Clone(items)
		slices.SortFunc(items, byPathOrValue)
	}
	fields := object{}
	for i, item := range items {
		fields[fmt.Sprint(i)] = item
	}
	return fields
}

func byPathOrValue(a, b any) int {
	key := func(v any) []byte {
		if fields, ok := v.(object); ok {
			v = fields["path"]
		}
		return []byte(toJSON(v))
	}
	return slices.Compare(key(a), key(b))
}

func describeField(c *Case, v any) string {
	return rewritten(rewritten(toJSON(v), randomNames), c.family.arbitrary)
}

// notResults matches the fields that are about Ansible's own workings.
var notResults = regexp.MustCompile(`^\.(invocation|exception|warnings|deprecations)$`)

// unordered matches the lists, by module and path, that come in the order of the file system or of a Python set.
var unordered = regexp.MustCompile(`^(find\.files|archive\.(archived|expanded_paths|expanded_exclude_paths|missing))$`)

// unequalFields matches the fields, by module and path, whose values differ between two correct runs. Their types must agree.
var unequalFields = regexp.MustCompile(`^(` +
	// Temporary paths.
	`(copy|template|assemble|unarchive|get_url)\.src|` +
	// What the file system or the clock chose.
	`(stat\.stat|find\.files\.\d+)\.(inode|dev|ctime|version)|` +
	// The command that did the work, and what it printed on the way.
	`(acl|git|iptables)\.cmd|unarchive\.extract_results\.(cmd|out|err)|` +
	// Two packers give different bytes.
	`archive\.size|` +
	// Clocks and counters.
	`(command|shell)\.(start|end|delta)|(get_url|uri)\.elapsed` +
	`)$`)

// wording matches the fields that say why a task failed.
var wording = regexp.MustCompile(`^\.(msg|stderr|stderr_lines|module_stderr|module_stdout)$`)

func cannotBeEqual(c *Case, failed bool, path string) bool {
	return unequalFields.MatchString(c.Module+path) || unequalSystemFields.MatchString(c.Module+path) || failed && wording.MatchString(path)
}
