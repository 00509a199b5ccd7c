package packages

import (
	"cmp"
	"slices"
	"strings"

	"goplay/internal/lazy"
)

var (
	// plainRequirement is a project's name, perhaps with extras, and the versions allowed.
	plainRequirement = lazy.Regexp(`^([\w.-]+)\s*(?:\[[^\]]*\])?\s*((?:[<>=!~][^;@/]*)?)$`)
	versionClause    = lazy.Regexp(`(===?|~=|!=|<=?|>=?)\s*([^\s,]+)`)
	pythonVersion    = lazy.Regexp(`^v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(a|b|c|rc)[a-z]*[-_.]?(\d*))?([-_.]?post[-_.]?\d*|-\d+)?([-_.]?dev\d*)?`)
	nameSeparators   = lazy.Regexp(`[-_.]+`)
)

// rejoinRequirements undoes the splitting of a list at the commas inside a requirement, as in "a[b,c]>1,<2".
func rejoinRequirements(names []string) (specs []string) {
	for part := range strings.SplitSeq(strings.Join(names, ","), ",") {
		part = strings.TrimSpace(part)
		last := len(specs) - 1
		switch {
		case part == "":
		case last >= 0 && (strings.ContainsAny(part[:1], "<>=!~") && !strings.HasPrefix(part, "~/") || strings.Count(specs[last], "[") > strings.Count(specs[last], "]")):
			specs[last] += "," + part
		default:
			specs = append(specs, part)
		}
	}
	return specs
}

// pipStandings compares plain requirements with the output of pip list --format=freeze.
func pipStandings(specs []string, listing string) (all []standing) {
	canonical := func(name string) string { return nameSeparators().ReplaceAllString(strings.ToLower(name), "-") }
	installed := map[string]string{}
	for _, line := range strings.Fields(listing) {
		name, version, _ := strings.Cut(line, "==")
		installed[canonical(name)] = version
	}
	for _, spec := range specs {
		parts := plainRequirement().FindStringSubmatch(spec)
		s := standing{name: parts[1], wanted: strings.TrimSpace(parts[2]), installed: installed[canonical(parts[1])]}
		s.satisfied = s.installed != ""
		for _, clause := range versionClause().FindAllStringSubmatch(parts[2], -1) {
			s.satisfied = s.satisfied && pythonAllows(s.installed, clause[1], clause[2])
		}
		all = append(all, s)
	}
	return all
}

// pythonAllows evaluates one clause of a PEP 440 version specifier.
func pythonAllows(version, operator, wanted string) bool {
	startsWith := func(prefix string) bool { return strings.HasPrefix(version+".0.0.", prefix+".") }
	order := slices.CompareFunc(pythonOrder(version), pythonOrder(wanted), compareDebianPart)
	equal := order == 0
	if prefix, isWildcard := strings.CutSuffix(wanted, ".*"); isWildcard {
		equal = startsWith(prefix)
	}
	switch operator {
	case "===":
		return version == wanted
	case "==":
		return equal
	case "!=":
		return !equal
	case "~=":
		return order >= 0 && startsWith(wanted[:max(strings.LastIndexByte(wanted, '.'), 0)])
	}
	return order == 0 && strings.HasSuffix(operator, "=") || order < 0 && operator[0] == '<' || order > 0 && operator[0] == '>'
}

// pythonOrder respells a version as parts that sort by Debian's rules, where a tilde marks what comes before a release.
func pythonOrder(version string) []string {
	parts := pythonVersion().FindStringSubmatch(strings.ToLower(version))
	if parts == nil {
		return []string{"", version}
	}
	release, suffix := parts[2], ""
	for strings.HasSuffix(release, ".0") {
		release = strings.TrimSuffix(release, ".0")
	}
	if parts[3] != "" {
		suffix = "~" + strings.TrimPrefix(parts[3], "r") + cmp.Or(parts[4], "0")
	}
	if parts[5] != "" {
		suffix += "+" + cmp.Or(strings.TrimLeft(parts[5], "-_.post"), "0")
	}
	if parts[6] != "" {
		suffix += "~~" + strings.TrimLeft(parts[6], "-_.dev")
	}
	return []string{parts[1], release, suffix}
}
