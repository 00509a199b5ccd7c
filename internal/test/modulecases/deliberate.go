package modulecases

import (
	"crypto/sha1"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	outcomeRules = []rule{sameStatus, sameCheckStatus, sameState, sameFields, sameCheckFields}
	statusRules  = []rule{sameStatus, sameCheckStatus}
	fieldRules   = []rule{sameFields, sameCheckFields}
	checkRules   = []rule{sameCheckStatus, sameCheckFields}
)

// ansibleFailedWith reports whether Ansible's run failed with a message that holds the text.
func (e evidence) ansibleFailedWith(text string) bool {
	return e.theirs.Run.Result.status() == "failed" && strings.Contains(toJSON(e.theirs.Run.Result["msg"]), text)
}

func (e evidence) bothFailed() bool {
	return e.theirs.Run.Result.status() == "failed" && e.ours.Run.Result.status() == "failed"
}

// onlyAnsibleWrote reports whether Ansible's run changed the host, and goplay's did not.
func (e evidence) onlyAnsibleWrote() bool {
	return differences(e.theirs.Start, e.theirs.Run.After, byStateAndAge) != nil && differences(e.ours.Start, e.ours.Run.After, byStateAndAge) == nil
}

// leftWhatAnsibleRewrote reports whether goplay left a file alone, and Ansible gave it nothing but another time.
func (e evidence) leftWhatAnsibleRewrote(path string) bool {
	ours := e.ours.Run.After[path]
	return ours == e.ours.Start[path] && ours.State == e.theirs.Run.After[path].State
}

// startsBy reports whether a line of the case's setup holds the text.
func (c *Case) startsBy(text string) bool {
	return slices.ContainsFunc(c.Setup, func(line string) bool { return strings.Contains(line, text) })
}

func (c *Case) namesUnknownOwner() bool {
	return c.option("owner", "no-such-user") || c.option("group", "no-such-group")
}

func (c *Case) setsAttributesAtLink() bool {
	return (c.is(linkToFile) || c.is(linkChain)) && (c.has("mode") || c.has("owner") || c.has("group"))
}

// givesWholeMode reports whether the task's mode is a number, which owes nothing to the mode that the file had.
func (c *Case) givesWholeMode() bool { return strings.ContainsAny(c.given("mode"), "01234567") }

// These match the start of an entry's state.
var (
	fileMode          = regexp.MustCompile(`^file \d{4}`)
	attributesOfEntry = regexp.MustCompile(`^(file|link) \d{4} \d+:\d+`)
)

// inAttributesOnly reports whether two states of a file differ in no more than mode, owner and group.
func (f fault) inAttributesOnly() bool {
	return attributesOfEntry.ReplaceAllString(f.from, "$1") == attributesOfEntry.ReplaceAllString(f.to, "$1")
}

// tookOver reports whether a file passed to the ordinary user, or to that user's group, when Ansible replaced it.
func (e evidence) tookOver(path string) bool {
	before, after := strings.Fields(e.theirs.Start[path].State), strings.Fields(e.theirs.Run.After[path].State)
	const owners = 2
	return e.Keywords["become"] == true && len(before) > owners && len(after) > owners && before[0] == "file" && before[owners] != after[owners]
}

// description matches the result fields that describe a file.
const description = `^\.(path|state|size|mode|owner|group|uid|gid)$`

// deliberateDifferences lists where goplay differs from Ansible on purpose. Each names its row of docs/compatibility.md,
// or of the table in docs/kubernetes.md that a row there refers to.
var deliberateDifferences = []exception{
	{
		"A task that leaves the host as it was", "", statusRules,
		func(e evidence, f fault) bool {
			return f.goes("changed", "ok") && (e.theirs.Run.Result.status() == "ok" || untruths(e.Case, "", e.theirs.Start, e.theirs.Run) != nil)
		},
	},
	{
		"`--check` of a task whose real run ends otherwise", "", []rule{sameCheckStatus},
		func(e evidence, f fault) bool { return f.from != "skipped" && f.to == e.theirs.Run.Result.status() },
	},
	{
		"`--diff` and the result's `diff` for keys and certificates", "openssl_privatekey openssl_csr community.crypto.x509_certificate", fieldRules,
		func(_ evidence, f fault) bool { return strings.HasPrefix(f.name, ".diff.") },
	},
	{
		"What a failed task leaves behind", "", []rule{sameState},
		func(e evidence, f fault) bool {
			return e.bothFailed() && e.ours.Start[f.name] == e.ours.Run.After[f.name]
		},
	},
	{
		"What a failed task leaves behind", "", []rule{sameFields},
		func(e evidence, f fault) bool {
			return e.bothFailed() && e.onlyAnsibleWrote() && f.about(description) && f.from != nothing && f.to != nothing
		},
	},
	{
		"The file that a failure for an unknown owner or group describes", "copy template assemble", []rule{sameFields},
		func(e evidence, f fault) bool {
			return e.bothFailed() && f.about(description) && strings.Contains(toJSON(e.theirs.Run.Result["path"]), "/ansible-tmp-")
		},
	},
	{
		"The file that a failure for an unknown owner or group describes", "", []rule{sameFields},
		func(e evidence, f fault) bool {
			madeAnother := e.theirs.Run.Result["state"] != nil && differences(e.theirs.Start, e.theirs.Run.After, byState) != nil
			return e.bothFailed() && e.ansibleFailedWith("failed to look up") && f.about(description) && e.ours.Run.Result["path"] != nil &&
				(madeAnother || e.Module == "unarchive")
		},
	},
	{
		"A failure that ends Ansible's module with a Python error", "", fieldRules,
		func(e evidence, f fault) bool {
			return e.ansibleFailedWith("Module failed: [Errno") && f.from == nothing && f.about(description)
		},
	},
	{
		"An ordinary user replacing a file of another owner or group", "copy lineinfile ini_file", []rule{sameState, sameFields},
		func(e evidence, f fault) bool {
			if f.rule == sameState {
				return e.tookOver(f.name) && fileMode.ReplaceAllString(f.from, "") == fileMode.ReplaceAllString(f.to, "") && !e.givesWholeMode()
			}
			return slices.ContainsFunc(slices.Collect(maps.Keys(e.theirs.Start)), e.tookOver) &&
				(f.name == ".mode" && !e.givesWholeMode() || e.Module == "lineinfile" && f.about(`^\.(msg|diff\.1\..*)$`))
		},
	},
	{
		"`mode`, `owner` and `group` of an edit or a download through a link", "lineinfile blockinfile replace get_url uri", outcomeRules,
		func(e evidence, f fault) bool {
			return e.setsAttributesAtLink() && (f.inAttributesOnly() || f.from == "ok" || f.about(`^\.(msg|diff\.1\..*)$`))
		},
	},
	{
		"`stat` of a path below a file", "stat", statusRules,
		func(e evidence, f fault) bool { return f.to == "ok" && e.ansibleFailedWith("Not a directory") },
	},
	{
		"An unknown owner or group under `--check`", "", []rule{sameCheckStatus},
		func(e evidence, f fault) bool {
			return f.to == "changed" && e.namesUnknownOwner() && e.ansibleFailedWith("failed to look up")
		},
	},
	{
		"`copy`, `template` or `fetch` with a path that leads through a file or a looping link", "copy template assemble fetch",
		slices.Concat(fieldRules, []rule{sameCheckStatus}),
		func(e evidence, _ fault) bool {
			return e.bothFailed() && e.ansibleFailedWith("Failed to get information on remote file")
		},
	},
	{
		"`file` with `state: hard` and attributes, in place of a link", "file", []rule{sameState, sameFields},
		func(e evidence, f fault) bool {
			return e.option("state", "hard") && e.setsAttributesAtLink() &&
				(f.about(`^\.(mode|owner|group|uid|gid)$`) || f.inAttributesOnly())
		},
	},
	{
		"`file` with `state: directory` and a final slash, where a file is", "file", statusRules,
		func(e evidence, f fault) bool {
			return f.to == "failed" && e.option("state", "directory") && e.is(trailingSlash) && e.theirs.Run.Result.status() == "ok" &&
				e.theirs.Run.Result["state"] != "directory"
		},
	},
	{
		"`copy` of a folder onto a file or a dangling link", "copy", slices.Concat(statusRules, fieldRules),
		func(e evidence, f fault) bool {
			lacksField := e.bothFailed() && f.to == nothing && f.about(`^\.(checksum|diff|exit_status|std\w+)$`)
			return e.is(copiesFolder) && (lacksField || f.goes("ok", "failed")) &&
				slices.ContainsFunc([]string{plainFile, hardLinked, linkToFile, linkChain, linkedParent, belowAFile, danglingLink, linkLoop}, e.is)
		},
	},
	{
		"`acl` with `recursive`, where some files have the entry already", "acl", outcomeRules,
		func(e evidence, _ fault) bool {
			return e.option("recursive", true) && e.theirs.Run.Result.status() == "ok" && e.ours.Run.Result.status() == "changed"
		},
	},
	{
		"`lineinfile` on a folder, with a needed option missing", "lineinfile", fieldRules,
		func(e evidence, f fault) bool {
			return f.name == ".rc" && e.ansibleFailedWith("is a directory") && strings.Contains(toJSON(e.ours.Run.Result["msg"]), "is required")
		},
	},
	{
		"`ini_file` removing the lines above the first section", "ini_file", []rule{sameState, sameFields},
		func(e evidence, f fault) bool {
			return e.option("state", "absent") && e.given("section") == "" && !e.has("option") && (f.rule == sameState || f.name == ".size")
		},
	},
	{
		"`ini_file` with `section_has_values` and no `section`", "ini_file", outcomeRules,
		func(e evidence, _ fault) bool {
			return e.given("section") == "" && strings.Contains(toJSON(e.ours.Run.Result["msg"]), "do not meet section_has_values")
		},
	},
	{
		"`ini_file` with a value and no `option`", "ini_file", outcomeRules,
		func(e evidence, _ fault) bool { return !e.has("option") && e.ansibleFailedWith("NoneType") },
	},
	{
		"`unarchive` where another kind of file stands in a member's place", "unarchive", outcomeRules,
		func(e evidence, f fault) bool {
			return e.ours.Run.Result.status() == "changed" && (f.rule != sameState || f.about(`/out/(a\.txt|sub)`)) &&
				slices.ContainsFunc([]string{"echo file >out/sub", "mkdir out/a.txt", "ln -s ../moved out/a.txt"}, e.startsBy) &&
				(e.theirs.Run.Result.status() == "failed" || e.theirs.Run.Result["extract_results"] == nil)
		},
	},
	{
		"`unarchive` when only a file's time differs", "unarchive", []rule{sameState},
		func(e evidence, f fault) bool { return e.leftWhatAnsibleRewrote(f.name) },
	},
	{
		"`archive` when the archive has the wanted content", "archive", []rule{sameState},
		func(e evidence, f fault) bool { return e.leftWhatAnsibleRewrote(f.name) },
	},
	{
		"`unarchive` of zip over a folder with another mode", "unarchive", fieldRules,
		func(e evidence, f fault) bool {
			return e.is("zip") && f.name == ".diff.prepared" && strings.ReplaceAll(f.from, ".d...p", ".d....") == f.to
		},
	},
	{
		"`unarchive` of zip over a file whose name is not ASCII", "unarchive", outcomeRules,
		func(e evidence, _ fault) bool {
			return e.is("zip") && e.ansibleFailedWith("Module failed: 'odd name é'") && e.ours.Run.Result.status() != "failed"
		},
	},
	{
		"`archive` over a file that is not of its format", "archive", outcomeRules,
		func(e evidence, _ fault) bool {
			return e.ours.Run.Result.status() != "failed" && e.ansibleFailedWith("is not a valid format")
		},
	},
	{
		"`archive` with `remove`, of a folder that holds a link to a folder", "archive", outcomeRules,
		func(e evidence, _ fault) bool {
			return e.ours.Run.Result.status() == "changed" && e.startsBy("/sublink") && e.ansibleFailedWith("Error deleting some source files")
		},
	},
	{
		"`unarchive` with `-j` and a mode, owner or group", "unarchive", outcomeRules,
		func(e evidence, _ fault) bool {
			return e.option("extra_opts", list{"-j"}) && e.ours.Run.Result.status() != "failed" && e.ansibleFailedWith("accessing exploded file")
		},
	},
	{
		"`git` switching a clone of one branch to another", "git", outcomeRules,
		func(e evidence, _ fault) bool {
			return e.startsBy("--depth 1") && e.ansibleFailedWith("Failed to checkout side") && e.ours.Run.Result.status() == "changed"
		},
	},
	{
		"`get_url` into a folder that is missing or closed", "get_url", []rule{sameFields},
		func(e evidence, f fault) bool {
			return f.name == ".checksum_src" && f.to == "null" && e.bothFailed() && e.ansibleFailedWith("Destination ")
		},
	},
	{
		"`checksum_src` of `get_url` under `--check`", "get_url", []rule{sameCheckFields},
		func(_ evidence, f fault) bool {
			return f.name == ".checksum_src" && f.from == fmt.Sprintf(`"%x"`, sha1.Sum(nil))
		},
	},
	{
		"Editing a file that is not UTF-8", "lineinfile blockinfile replace ini_file", outcomeRules,
		func(e evidence, _ fault) bool { return e.is(notUTF8) && e.ansibleFailedWith("codec can't") },
	},
	{
		"`unarchive` of tar, and `archive`, in check mode", "unarchive archive", checkRules,
		func(e evidence, f fault) bool {
			return f.rule == sameCheckStatus && (f.from == "skipped" && !e.is("zip") || e.Module == "archive" && f.from == "changed")
		},
	},
}
