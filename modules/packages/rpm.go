package packages

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"goplay/internal/host/transport"
	"goplay/internal/lazy"
	"goplay/internal/python/pyglob"
	"goplay/modules/internal/hostfile"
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

var rpmEVR = lazy.Regexp(`^(?:(\d+):)?(\d[^-]*)(?:-(\d[^-]*))?$`)

// compareTo orders the package against [epoch:]version[-release], as far as that is spelt out.
func (p rpmPackage) compareTo(evr string) (order int, ok bool) {
	parts := rpmEVR().FindStringSubmatch(strings.TrimSuffix(evr, "."+p.arch))
	if parts == nil {
		return 0, false
	}
	return cmp.Or(compareNumbers(p.epoch, cmp.Or(parts[1], p.epoch)), compareRPM(p.version, parts[2]), compareRPM(p.release, cmp.Or(parts[3], p.release))), true
}

// supersedes reports whether spec names an older version of this package.
func (p rpmPackage) supersedes(spec string) bool {
	evr, named := strings.CutPrefix(spec, p.name+"-")
	order, ok := p.compareTo(evr)
	return named && ok && order > 0 && !isPattern(spec) && !otherArchitecture().MatchString(strings.TrimSuffix(evr, "."+p.arch))
}

var otherArchitecture = lazy.Regexp(`\.(noarch|i[3-6]86|x86_64\w*|aarch64|armv\w+|ppc\w*|s390x?|riscv64)$`)

var rpmSegment = lazy.Regexp(`[0-9]+|[a-zA-Z]+|[~^]`)

// compareRPM orders two versions or releases by the rules of rpm-version(7).
func compareRPM(a, b string) int {
	segments := func(version string) []string { return append(rpmSegment().FindAllString(version, -1), "") }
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

var rpmRelation = lazy.Regexp(`^(\S+?)\s*(<=|>=|==?|<|>)\s*([^\s()]+)$`)

// meets reports whether a provided version stands in the relation to the wanted one. A name that is provided
// with no version meets any.
func meets(provided, relation, wanted string) bool {
	epochA, versionA, releaseA := splitVersion(provided)
	epochB, versionB, releaseB := splitVersion(wanted)
	order := cmp.Or(compareNumbers(epochA, epochB), compareRPM(versionA, versionB))
	if order == 0 && releaseA != "" && releaseB != "" {
		order = compareRPM(releaseA, releaseB)
	}
	return provided == "" || strings.Contains(relation, "<=>"[order+1:order+2])
}

// rpmState is what an RPM host has installed.
type rpmState struct {
	installed []rpmPackage
	// found has the sections of scripts/rpm.sh.
	found map[string]string
}

// readRPM also asks which packages provide each of the specs.
func readRPM(ctx context.Context, host transport.Host, root string, specs []string) (rpmState, error) {
	args := []string{root}
	for _, spec := range specs {
		if parts := rpmRelation().FindStringSubmatch(spec); parts != nil {
			args = append(args, parts[1]+" =")
		} else if !isRPMFile(spec) {
			args = append(args, spec)
		}
	}
	found, err := survey(ctx, host, "rpm", args...)
	if _, isFolder := found["packages"]; err == nil && !isFolder {
		err = hostfile.Failf("Installroot %s must be a directory", root)
	}
	installed := parseRPMs(found["packages"])
	// rpm's own order can change while its packages do not.
	slices.SortFunc(installed, func(a, b rpmPackage) int {
		return cmp.Or(strings.Compare(a.name, b.name), strings.Compare(a.evr(), b.evr()), strings.Compare(a.arch, b.arch))
	})
	return rpmState{installed, found}, err
}

// rpmMatch is the way in which an installed package answers to a spec.
type rpmMatch int

const (
	unmatched rpmMatch = iota
	// exactly is by one of its own names, by a file, or by a relation that it meets.
	exactly
	// byProviding holds only if no repository has a package that the spec names.
	byProviding
	// byBeingNewer holds only if a repository has the older version that the spec names.
	byBeingNewer
)

// match finds the installed package that answers best to a spec, in any of dnf's forms.
func (s rpmState) match(spec string) (rpmPackage, rpmMatch) {
	if parts := rpmRelation().FindStringSubmatch(spec); parts != nil {
		providers := parseRPMs(s.found["provides "+parts[1]])
		for row := range rows(s.found["versions "+parts[1]], 2) {
			if len(providers) > 0 && row[0] == parts[1] && meets(row[1], parts[2], parts[3]) {
				return providers[0], exactly
			}
		}
		return rpmPackage{}, unmatched
	}
	if p, ok := findRPM(s.installed, rpmPackage.isNamedBy, spec); ok {
		return p, exactly
	}
	if providers := parseRPMs(s.found["provides "+spec]); len(providers) > 0 {
		if strings.HasPrefix(spec, "/") {
			return providers[0], exactly
		}
		return providers[0], byProviding
	}
	if p, ok := findRPM(s.installed, rpmPackage.supersedes, spec); ok {
		return p, byBeingNewer
	}
	return rpmPackage{}, unmatched
}

func findRPM(list []rpmPackage, answers func(rpmPackage, string) bool, spec string) (rpmPackage, bool) {
	for _, p := range list {
		if answers(p, spec) {
			return p, true
		}
	}
	return rpmPackage{}, false
}
