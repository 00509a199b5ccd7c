package packages

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"goplay/internal/pyglob"
)

const rpmFormat = `%{NAME}\t%{EPOCHNUM}\t%{VERSION}\t%{RELEASE}\t%{ARCH}\n`

type rpmPackage struct{ name, epoch, version, release, arch string }

func parseRPMs(text string) (list []rpmPackage) {
	for row := range rows(text, 5) {
		if row[0] != "gpg-pubkey" {
			list = append(list, rpmPackage{row[0], row[1], row[2], row[3], row[4]})
		}
	}
	return list
}

func (p rpmPackage) evr() string {
	return strings.TrimPrefix(p.epoch+":", "0:") + p.version + "-" + p.release
}

func (p rpmPackage) String() string { return fmt.Sprintf("%s-%s.%s", p.name, p.evr(), p.arch) }

// isNamedBy tries each way in which dnf lets a package be named.
func (p rpmPackage) isNamedBy(spec string) bool {
	forms := []string{p.name, p.name + "." + p.arch}
	for _, version := range []string{p.version, p.epoch + ":" + p.version} {
		stem := p.name + "-" + version
		forms = append(forms, stem, stem+"."+p.arch, stem+"-"+p.release, stem+"-"+p.release+"."+p.arch)
	}
	return slices.ContainsFunc(forms, func(form string) bool { return form == spec || isPattern(spec) && pyglob.Match(spec, form) })
}

var rpmEVR = regexp.MustCompile(`^(?:(\d+):)?(\d[^-]*)(?:-(\d[^-]*))?$`)

// compareTo orders the package against [epoch:]version[-release], as far as that is spelt out.
func (p rpmPackage) compareTo(evr string) (order int, ok bool) {
	parts := rpmEVR.FindStringSubmatch(strings.TrimSuffix(evr, "."+p.arch))
	if parts == nil {
		return 0, false
	}
	return cmp.Or(compareNumbers(p.epoch, cmp.Or(parts[1], p.epoch)), compareRPM(p.version, parts[2]), compareRPM(p.release, cmp.Or(parts[3], p.release))), true
}

// supersedes reports whether spec names an older version of this package.
func (p rpmPackage) supersedes(spec string) bool {
	evr, named := strings.CutPrefix(spec, p.name+"-")
	order, ok := p.compareTo(strings.TrimRight(evr, ".*"))
	return named && ok && order > 0
}

var rpmSegment = regexp.MustCompile(`[0-9]+|[a-zA-Z]+|[~^]`)

// compareRPM orders two versions or releases by the rules of rpm-version(7).
func compareRPM(a, b string) int {
	segments := func(version string) []string { return append(rpmSegment.FindAllString(version, -1), "") }
	rank := func(segment string) int {
		if i := slices.Index([]string{"~", "", "^"}, segment); i >= 0 {
			return i
		}
		if isDigit(segment[0]) {
			return 4
		}
		return 3
	}
	return slices.CompareFunc(segments(a), segments(b), func(x, y string) int {
		if x != "" && y != "" && isDigit(x[0]) && isDigit(y[0]) {
			return compareNumbers(x, y)
		}
		return cmp.Or(cmp.Compare(rank(x), rank(y)), strings.Compare(x, y))
	})
}

var rpmRelation = regexp.MustCompile(`^(\S+?)\s*(<=|>=|==?|<|>)\s*(\S+)$`)

// rpmStanding compares a name, in any of dnf's forms, with what is installed and with the providers of that name.
func rpmStanding(spec string, installed, providers []rpmPackage, keepNewer bool) standing {
	s := standing{spec: spec, operand: spec}
	matches := func(p rpmPackage) bool { return p.isNamedBy(spec) || keepNewer && p.supersedes(spec) }
	if parts := rpmRelation.FindStringSubmatch(spec); parts != nil {
		s.operand = strings.Join(parts[1:], " ")
		matches = func(p rpmPackage) bool {
			order, ok := p.compareTo(parts[3])
			return p.name == parts[1] && ok && (strings.Contains(parts[2], "<=>"[order+1:order+2]) || keepNewer && order > 0)
		}
	}
	if i := slices.IndexFunc(installed, matches); i >= 0 {
		s.installed, s.satisfied = installed[i].String(), true
	} else if len(providers) > 0 {
		s.installed, s.satisfied = providers[0].String(), true
	}
	return s
}
