package galaxy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"goplay/internal/lazy"
)

// anyVersion is the range that allows every version, and the version of a collection that states none.
const anyVersion = "*"

// versionRange is a list of comparisons that must all hold, as in ">=1.0.0,!=1.2.0".
type versionRange struct {
	text  string
	terms []comparison
}

type comparison struct{ operator, version string }

// operators has the results of a comparison for which each operator holds.
var operators = map[string][]int{"": {0}, "=": {0}, "==": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}

func parseRange(text string) (versionRange, error) {
	r := versionRange{text: cmp.Or(strings.TrimSpace(text), anyVersion)}
	for term := range strings.SplitSeq(r.text, ",") {
		term = strings.TrimSpace(term)
		version := strings.TrimLeft(term, "=!<>")
		operator := term[:len(term)-len(version)]
		version = strings.TrimSpace(version)
		if _, known := operators[operator]; !known || version != anyVersion && !isVersion(version) {
			return r, errorf("%q is not a version or a range of versions", text).WithHint(`write it like 1.2.0 or ">=1.2.0,<2.0.0"`)
		}
		if version != anyVersion {
			r.terms = append(r.terms, comparison{operator, version})
		}
	}
	return r, nil
}

func (r versionRange) allows(version string) bool {
	return version == anyVersion || !slices.ContainsFunc(r.terms, func(c comparison) bool {
		return !slices.Contains(operators[c.operator], compareVersions(version, c.version))
	})
}

// pin returns the one version that the range names, or "".
func (r versionRange) pin() string {
	if len(r.terms) == 1 && strings.Trim(r.terms[0].operator, "=") == "" {
		return r.terms[0].version
	}
	return ""
}

// isVersion reports whether text is a semantic version. The minor and patch numbers may be left out.
func isVersion(text string) bool { return semver.IsValid("v" + text) }

func compareVersions(a, b string) int { return semver.Compare("v"+a, "v"+b) }

func isPrerelease(version string) bool { return semver.Prerelease("v"+version) != "" }

var tagPart = lazy.Regexp(`[0-9]+|[a-z]+|[^0-9a-z.]+`)

// newestTag returns the highest of a role's versions, which are tags of any form.
func newestTag(tags []string) (string, error) {
	newest := tags[0]
	for _, tag := range tags[1:] {
		order, ok := compareTags(tag, newest)
		if !ok {
			return "", errorf("its versions %s and %s cannot be put in order", newest, tag).WithHint("name the version to install")
		}
		if order >= 0 {
			newest = tag
		}
	}
	return newest, nil
}

// compareTags compares runs of digits as numbers and the rest as text. It fails where one tag has a number and the other has text.
func compareTags(a, b string) (order int, ok bool) {
	left, right := tagPart().FindAllString(a, -1), tagPart().FindAllString(b, -1)
	isNumber := func(part string) bool { return part[0] >= '0' && part[0] <= '9' }
	for i := range min(len(left), len(right)) {
		x, y := left[i], right[i]
		if isNumber(x) != isNumber(y) {
			return 0, false
		}
		if isNumber(x) {
			width := max(len(x), len(y))
			x, y = fmt.Sprintf("%0*s", width, x), fmt.Sprintf("%0*s", width, y)
		}
		if x != y {
			return strings.Compare(x, y), true
		}
	}
	return cmp.Compare(len(left), len(right)), true
}
