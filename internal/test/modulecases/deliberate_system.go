package modulecases

import (
	"slices"
	"strings"
)

// sameWords reports whether two files differ only in their white space.
func sameWords(a, b string) bool {
	unspaced := strings.NewReplacer(" ", "", `\t`, "", `\r`, "", `\n`, "")
	return unspaced.Replace(a) == unspaced.Replace(b)
}

// left returns the state in which a run left the thing that has that name, or else whose name ends so.
func (tr *trial) left(suffix string) string {
	if e, ok := tr.Run.After[suffix]; ok {
		return e.State
	}
	for name, e := range tr.Run.After {
		if strings.HasSuffix(name, suffix) {
			return e.State
		}
	}
	return nothing
}

// deliberateSystemDifferences continues deliberateDifferences for accounts, packages, services, system settings and Kubernetes.
var deliberateSystemDifferences = slices.Concat(
	deliberateAccountDifferences, deliberateDatabaseDifferences, deliberatePackageDifferences, deliberateServiceDifferences, deliberateSettingDifferences, deliberateKubernetesDifferences,
	deliberateFirewallDifferences,
	deliberateSELinuxDifferences,
)

var deliberateAccountDifferences = []exception{
	{
		"`user` moving a home below a folder that is missing", "user", outcomeRules,
		func(e evidence, _ fault) bool {
			return e.ansibleFailedWith("cannot rename directory") && e.option("home", "$DIR/not/yet") && e.ours.left("/not/yet") != nothing
		},
	},
	{
		"`user` with a `home` that differs only by a final slash", "user", outcomeRules,
		func(e evidence, _ fault) bool {
			return e.option("home", "$DIR/home/") && e.option("move_home", true) && e.ansibleFailedWith("/home exists") && e.ours.Run.Result.status() != "failed"
		},
	},
	{
		"`user` with `password: \"!\"` for an account whose password is empty", "user", []rule{sameStatus, sameCheckStatus, sameState},
		func(e evidence, f fault) bool {
			return e.option("password", "!") && strings.Contains(e.theirs.left("/etc/shadow"), e.ID+"::") &&
				strings.Contains(e.ours.left("/etc/shadow"), e.ID+":!:") && (f.name == "/etc/shadow" || f.goes("ok", "changed"))
		},
	},
	{
		"`user` making a home", "user", []rule{sameState, sameFields},
		func(_ evidence, f fault) bool {
			return f.about(`^\.stderr`) && f.to == nothing && strings.Contains(f.from, "Not copying any file from skel") ||
				f.about(`/link$`) && f.from == "link 0777 0:0 to .rc" && strings.HasSuffix(f.to, " to .rc")
		},
	},
	{
		"`authorized_key` whose `path` is a link to a folder", "authorized_key", outcomeRules,
		func(e evidence, _ fault) bool { return e.is(linkToFolder) && e.failedWith("is a directory") },
	},
	{
		"`known_hosts` removing all of a host's keys", "known_hosts", []rule{sameState, sameFields, sameCheckFields},
		func(e evidence, f fault) bool {
			_, theirText, _ := strings.Cut(f.from, " links=")
			_, ourText, _ := strings.Cut(f.to, " links=")
			return e.option("state", "absent") && !e.has("key") && e.ours.Run.Result.status() == "changed" &&
				(f.about(`^\.(diff\.after|mode|owner|group|uid|gid)$`) || f.rule == sameState && ourText != "" && ourText == theirText)
		},
	},
	{
		"`pam_limits` with nothing to change", "pam_limits", []rule{sameState},
		func(e evidence, _ fault) bool {
			return e.theirs.Run.Result.status() == "ok" && e.ours.Run.Result.status() == "ok"
		},
	},
	{
		"`pam_limits` replacing a line that has a comment", "pam_limits", []rule{sameState, sameFields, sameCheckFields},
		func(e evidence, f fault) bool {
			written, _ := e.theirs.Run.Result["msg"].(string)
			return strings.HasSuffix(written, "\n\n") && sameWords(f.from, f.to)
		},
	},
	{
		"Editing a file that is not UTF-8", "pam_limits known_hosts authorized_key", outcomeRules,
		func(e evidence, _ fault) bool { return e.is(notUTF8) && e.ansibleFailedWith("codec can't") },
	},
}

var deliberateServiceDifferences = []exception{
	{
		"A service that is enabled or masked, and then fails to start", "systemd_service service", []rule{sameFields},
		func(e evidence, f fault) bool {
			return e.bothFailed() && f.name == ".changed" && f.goes("false", "true") && differences(e.ours.Start, e.ours.Run.After, byState) != nil
		},
	},
	{
		"`enabled: false` for a unit that is enabled until the next boot", "systemd_service service", []rule{sameStatus, sameCheckStatus, sameState},
		func(e evidence, f fault) bool {
			const links = "/run/systemd/system/"
			return e.is(enabledUntilBoot) && e.option("enabled", false) && strings.Contains(e.theirs.left("probe"), links) &&
				!strings.Contains(e.ours.left("probe"), links) && (f.name == "probe" || f.goes("ok", "changed"))
		},
	},
	{
		"`enabled` for a unit's alias", "systemd_service service", outcomeRules,
		func(e evidence, _ fault) bool {
			return e.option("enabled", false) && e.ansibleFailedWith("-alias.service not found") && e.ours.Run.Result.status() == "changed"
		},
	},
	{
		"`sysvinit` enabling a script that has been disabled", "sysvinit", []rule{sameState, sameFields},
		func(e evidence, f fault) bool {
			return e.option("enabled", true) && e.theirs.left("/rc2.d/K01"+e.ID) != nothing && e.ours.left("/rc2.d/S01"+e.ID) != nothing &&
				f.about(`^/etc/rc[2-5]\.d/|^\.status\.enabled\.stderr$`)
		},
	},
}

var deliberateSettingDifferences = []exception{
	{
		"`mount` and an entry in another spelling, or without exactly six fields", "mount", outcomeRules,
		func(e evidence, _ fault) bool {
			removes := e.option("state", "absent", "absent_from_fstab")
			overlooked := e.is(otherSpelling) && (removes || e.option("state", "present", "mounted")) || e.is(notSixFields) && removes
			theirs, ours := e.theirs.left("/fstab"), e.ours.left("/fstab")
			return overlooked && theirs != ours && strings.Count(ours, `\n`) <= strings.Count(theirs, `\n`)
		},
	},
	{
		"`sysctl` removing a setting from a `sysctl_file` that is a folder", "sysctl", statusRules,
		func(e evidence, f fault) bool {
			return f.goes("ok", "failed") && e.option("state", "absent") && e.failedWith("is a directory")
		},
	},
}

var deliberatePackageDifferences = []exception{
	{
		"`apt` with `state: latest` for a virtual package whose provider is old", "apt", outcomeRules,
		func(e evidence, _ fault) bool {
			return e.option("state", "latest") && e.ansibleFailedWith("-virtual' was not found") && strings.Contains(e.ours.left("probe"), e.ID+" 2.0-1 install ok installed")
		},
	},
	{
		"What a failed task leaves behind", "yum_repository", []rule{sameFields},
		func(e evidence, f fault) bool {
			path, _ := e.theirs.Run.Result["path"].(string)
			return e.bothFailed() && f.about(description) && path != "" && e.ours.left(path) == nothing
		},
	},
	{
		"`apt` removing a package that is only unpacked", "apt package", outcomeRules,
		func(e evidence, _ fault) bool {
			const unpacked = " 1.0-1 install ok unpacked"
			return e.option("state", "absent") && strings.Contains(e.theirs.left("probe"), e.ID+unpacked) && !strings.Contains(e.ours.left("probe"), e.ID+unpacked)
		},
	},
	{
		// In a batch, that reaches the files of the other cases too.
		"`apt_repository` making a change", "apt_repository", []rule{sameState},
		func(_ evidence, f fault) bool { return f.about(`\.list$`) && sameWords(f.from, f.to) },
	},
}
