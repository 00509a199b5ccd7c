package packages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/host/hostcmd"
	"goplay/internal/python/pyglob"
	"goplay/modules/internal/hostfile"
)

// debSpec is a package's name, and perhaps a relation ("=" or ">=") to a version.
type debSpec struct{ text, name, relation, version string }

func parseDebSpec(text string) debSpec {
	text = strings.TrimSpace(text)
	for _, relation := range []string{">=", "="} {
		if name, version, ok := strings.Cut(text, relation); ok {
			return debSpec{text, name, relation, version}
		}
	}
	return debSpec{text: text, name: text}
}

func (s debSpec) allows(version string) bool {
	switch s.relation {
	case "=":
		return pyglob.Match(s.version, version)
	case ">=":
		return compareDebian(version, s.version) >= 0
	}
	return true
}

func specNames(specs []debSpec) []string {
	names := make([]string, len(specs))
	for i, spec := range specs {
		names[i] = spec.name
	}
	return names
}

// aptOffer is what apt-cache policy says of a package. A virtual package has no versions.
type aptOffer struct {
	candidate string
	// versions has the newest first.
	versions []string
	// installedFrom is the first list that has the installed version.
	installedFrom string
}

func parsePolicy(text string) map[string]*aptOffer {
	offers := map[string]*aptOffer{}
	offer, atInstalled := &aptOffer{}, false
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		switch {
		case len(words) == 0:
		case line[0] != ' ':
			offer = &aptOffer{}
			offers[strings.TrimSuffix(words[0], ":")] = offer
		case len(words) == 1:
		case words[0] == "Candidate:" && words[1] != "(none)":
			offer.candidate = words[1]
		case words[0] == "***":
			offer.versions, atInstalled = append(offer.versions, words[1]), true
		case strings.HasPrefix(line, "      "):
			if atInstalled {
				offer.installedFrom, atInstalled = strings.Join(words[1:], " "), false
			}
		case strings.HasPrefix(line, "     "):
			offer.versions = append(offer.versions, words[0])
		}
	}
	return offers
}

// best returns the version to install for spec, or "". An exact version overrides the host's preferences.
func (o *aptOffer) best(spec debSpec) string {
	choices := []string{o.candidate}
	if spec.relation == "=" {
		choices = o.versions
	}
	if i := slices.IndexFunc(choices, spec.allows); i >= 0 {
		return choices[i]
	}
	return ""
}

// expand replaces each spec whose name is a pattern with the packages that it matches.
func (m *apt) expand(ctx context.Context, state *dpkgState) ([]debSpec, error) {
	if !slices.ContainsFunc(specNames(m.specs), isPattern) {
		return m.specs, nil
	}
	listed, err := hostcmd.Query(ctx, m.task.Host, m.withLists("apt-cache", "pkgnames")...)
	if err != nil {
		return nil, err
	}
	known := strings.Fields(listed)
	for name, p := range state.packages {
		if bare, _, _ := strings.Cut(name, ":"); p.hasFiles(true) {
			known = append(known, bare)
		}
	}
	slices.Sort(known)
	known = slices.Compact(known)
	var specs []debSpec
	for _, spec := range m.specs {
		if !isPattern(spec.name) {
			specs = append(specs, spec)
			continue
		}
		matches, err := m.matching(ctx, state, spec, known)
		if err != nil {
			return nil, err
		}
		specs = append(specs, matches...)
	}
	return specs, nil
}

// matching picks the known names that match a pattern, and that exist for its architecture.
func (m *apt) matching(ctx context.Context, state *dpkgState, spec debSpec, known []string) (matches []debSpec, err error) {
	pattern, _, _ := strings.Cut(spec.name, ":")
	for _, name := range known {
		if pyglob.Match(pattern, name) {
			matches = append(matches, parseDebSpec(name+spec.text[len(pattern):]))
		}
	}
	if m.State != absent {
		offers, err := m.offers(ctx, specNames(matches))
		if err != nil {
			return nil, err
		}
		matches = slices.DeleteFunc(matches, func(match debSpec) bool {
			offer := offers[state.key(match.name)]
			return offer == nil || len(offer.versions) == 0
		})
	}
	if len(matches) == 0 {
		err = hostfile.Failf("No package(s) matching '%s' available", spec.name)
	}
	return matches, err
}

// standings asks apt only about the names that dpkg's answer does not settle.
func (m *apt) standings(ctx context.Context, state *dpkgState, specs []debSpec) ([]standing, error) {
	open := slices.DeleteFunc(slices.Clone(specs), func(spec debSpec) bool {
		p := state.packages[state.key(spec.name)]
		return m.State != latest && !isPattern(spec.version) && p.isInstalled() && spec.allows(p.version)
	})
	offers, err := m.offers(ctx, specNames(open))
	if err != nil {
		return nil, err
	}
	var all []standing
	for _, spec := range open {
		offer := offers[state.key(spec.name)]
		if offer == nil {
			return nil, noSuchPackage(spec.name)
		}
		var s standing
		if len(offer.versions) == 0 {
			s, err = m.virtualStanding(ctx, spec)
		} else {
			s, err = debStanding(spec, state.packages[state.key(spec.name)], offer, m.OnlyUpgrade)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, s)
	}
	return all, nil
}

var errNoCandidate = errors.New("no available installation candidate")

func debStanding(spec debSpec, p dpkgPackage, offer *aptOffer, onlyUpgrade bool) (standing, error) {
	best := offer.best(spec)
	s := standing{name: spec.name, operand: spec.name + "=" + best, wanted: best}
	if p.isInstalled() {
		s.installed, s.satisfied = p.version, spec.allows(p.version)
	}
	if best != s.installed {
		// A wildcard version asks for the newest that matches, even in state present.
		s.satisfied = s.satisfied && (best == "" || !isPattern(spec.version))
	}
	if best == "" && !s.satisfied && (p.isInstalled() || !onlyUpgrade) {
		return s, fmt.Errorf("%w for %s", errNoCandidate, spec.text)
	}
	return s, nil
}

func noSuchPackage(name string) error {
	return diag.Errorf(diag.General, diag.Pos{}, "No package matching '%s' is available", name).
		WithHint("if the name is right, the host's package lists are old or empty; run apt with update_cache and no cache_valid_time")
}

// virtualStanding lets a virtual package's only provider stand for it. Among several, apt-get chooses or refuses to.
func (m *apt) virtualStanding(ctx context.Context, spec debSpec) (standing, error) {
	shown, err := hostcmd.Query(ctx, m.task.Host, m.withLists("apt-cache", "-o", "APT::Cmd::Pattern-Only=true", "showpkg", "--", spec.name)...)
	if err != nil {
		return standing{}, err
	}
	providers := parseProviders(shown)
	if len(providers) == 0 {
		return standing{}, noSuchPackage(spec.name)
	}
	s := standing{name: spec.name, operand: spec.name, wanted: spec.version, virtual: true}
	if spec.relation != "" {
		s.operand += "=" + spec.version
	}
	if len(providers) > 1 {
		return s, nil
	}
	spec.name = providers[0]
	state, err := readDpkg(ctx, m.task.Host, spec.name)
	provider := state.packages[state.key(spec.name)]
	if err != nil || !provider.isInstalled() {
		return s, err
	}
	offers, err := m.offers(ctx, providers)
	if err != nil {
		return s, err
	}
	return debStanding(spec, provider, cmp.Or(offers[spec.name], &aptOffer{}), m.OnlyUpgrade)
}

// parseProviders lists the packages that provide the one of which apt-cache showpkg speaks.
func parseProviders(shown string) (names []string) {
	_, listed, _ := strings.Cut(shown, "Reverse Provides:")
	for line := range strings.Lines(listed) {
		if words := strings.Fields(line); len(words) > 1 && !slices.Contains(names, words[0]) {
			names = append(names, words[0])
		}
	}
	return names
}

func (m *apt) offers(ctx context.Context, names []string) (map[string]*aptOffer, error) {
	if len(names) == 0 {
		return nil, nil
	}
	argv := arguments{"apt-cache", "-o", "APT::Cmd::Pattern-Only=true"}
	argv.addIf(m.DefaultRelease != "", "-o", "APT::Default-Release="+m.DefaultRelease)
	argv.add("policy", "--")
	text, err := hostcmd.Query(ctx, m.task.Host, m.withLists(append(argv, names...)...)...)
	return parsePolicy(text), err
}
