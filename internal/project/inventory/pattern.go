package inventory

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/lazy"
	"goplay/internal/project/loader"
	"goplay/internal/python/pyglob"
	"goplay/internal/python/pyre"
)

var (
	colonTerm   = lazy.Regexp(`(?:[^\s:\[\]]|\[[^\]]*\])+`)
	subscripted = lazy.Regexp(`^(.+)\[(?:(-?[0-9]+)|([0-9]+)[:-]([0-9]*))\]$`)
)

// Match returns a new list of the hosts that a pattern names, whatever the limit.
// Several patterns, as a play's list of hosts has them, count as one.
func (inv *Inventory) Match(patterns ...string) ([]*Host, error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return inv.match(patterns)
}

func (inv *Inventory) match(patterns []string) ([]*Host, error) {
	key := strings.Join(patterns, "\x00")
	hosts, known := inv.derived.matches[key]
	if !known {
		var terms []string
		for _, pattern := range patterns {
			terms = append(terms, splitPattern(pattern)...)
		}
		members, err := inv.graph.evaluate(terms)
		if err != nil {
			return nil, err
		}
		if inv.derived.matches == nil {
			inv.derived.matches = map[string][]*Host{}
		}
		hosts = hostsOf(members)
		inv.derived.matches[key] = hosts
	}
	return slices.Clone(hosts), nil
}

// Select is Match within the limit.
func (inv *Inventory) Select(patterns ...string) ([]*Host, error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	hosts, err := inv.match(patterns)
	if err != nil || inv.limit == nil {
		return hosts, err
	}
	if inv.derived.allowed == nil {
		members, err := inv.graph.evaluate(inv.limit)
		if err != nil {
			return nil, err
		}
		inv.derived.allowed = make(map[*Host]bool, len(members))
		for _, m := range members {
			inv.derived.allowed[m.Host] = true
		}
	}
	return slices.DeleteFunc(hosts, func(h *Host) bool { return !inv.derived.allowed[h] }), nil
}

// Peek is like Select, but gives no warnings, and returns no hosts for an invalid pattern.
func (inv *Inventory) Peek(patterns ...string) []*Host {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	warn := inv.graph.Warn
	inv.graph.Warn = func(diag.Warning) {}
	defer func() { inv.graph.Warn = warn }()
	var terms []string
	for _, pattern := range patterns {
		terms = append(terms, splitPattern(pattern)...)
	}
	if len(terms) == 0 {
		return nil
	}
	members, _ := inv.graph.evaluate(terms)
	hosts := hostsOf(members)
	if inv.derived.allowed == nil {
		return hosts
	}
	return slices.DeleteFunc(hosts, func(h *Host) bool { return !inv.derived.allowed[h] })
}

// SetLimit takes the value of --limit: a pattern, in which @FILE stands for the lines of that file.
func (inv *Inventory) SetLimit(limit string) error {
	var terms []string
	for _, term := range splitPattern(limit) {
		path, isFile := strings.CutPrefix(term, "@")
		if !isFile {
			terms = append(terms, term)
			continue
		}
		data, err := loader.ReadFile(path)
		if err != nil {
			return fmt.Errorf("cannot read the limit file: %w", err)
		}
		lines := trimmed(strings.Split(strings.TrimPrefix(string(data), "\ufeff"), "\n"))
		if terms = append(terms, lines...); len(lines) == 0 {
			inv.options.Warn(diag.Warning{Name: "empty_limit", Pos: diag.Pos{File: path}, Msg: "The limit file is empty, so it keeps no host out"})
		}
	}
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inv.limit, inv.derived.allowed = terms, nil
	return nil
}

// splitPattern cuts at commas. Without any, it cuts at colons and spaces, unless the text is one address.
func splitPattern(pattern string) []string {
	if _, _, isAddress := splitAddress(pattern); isAddress || strings.Contains(pattern, ",") {
		return trimmed(strings.Split(pattern, ","))
	}
	return colonTerm().FindAllString(pattern, -1)
}

func trimmed(terms []string) []string {
	for i, term := range terms {
		terms[i] = strings.TrimSpace(term)
	}
	return slices.DeleteFunc(terms, func(term string) bool { return term == "" })
}

// evaluate takes the union of the plain terms, and then applies the terms with & and !, whatever their order.
func (g *graph) evaluate(terms []string) ([]*member, error) {
	var plain, filters []string
	for _, term := range terms {
		switch {
		case term[0] != '&' && term[0] != '!':
			plain = append(plain, term)
		case len(term) == 1:
			return nil, fmt.Errorf("a host pattern has nothing after its %s", term)
		default:
			filters = append(filters, term)
		}
	}
	if plain == nil {
		plain = []string{allName}
	}
	var chosen []*member
	kept := map[*member]bool{}
	for _, term := range plain {
		members, err := g.matchPlain(term)
		if err != nil {
			return nil, err
		}
		for _, m := range members {
			if !kept[m] {
				kept[m], chosen = true, append(chosen, m)
			}
		}
	}
	for _, term := range filters {
		members, err := g.matchTerm(term[1:])
		if err != nil {
			return nil, err
		}
		if term[0] == '!' {
			for _, m := range members {
				delete(kept, m)
			}
			continue
		}
		before := kept
		kept = make(map[*member]bool, len(members))
		for _, m := range members {
			kept[m] = before[m]
		}
	}
	return slices.DeleteFunc(chosen, func(m *member) bool { return !kept[m] }), nil
}

// matchPlain prefers a host to a group of the same name.
func (g *graph) matchPlain(term string) ([]*member, error) {
	if m := g.hosts[term]; m != nil {
		return []*member{m}, nil
	}
	return g.matchTerm(term)
}

// matchTerm applies a term's subscript, whose end is inclusive.
func (g *graph) matchTerm(term string) ([]*member, error) {
	parts := subscripted().FindStringSubmatch(term)
	if parts == nil || term[0] == '~' {
		return g.matchName(term)
	}
	members, err := g.matchName(parts[1])
	if len(members) == 0 {
		return nil, err
	}
	// A number that is out of range becomes the largest or smallest int.
	first, _ := strconv.Atoi(parts[2] + parts[3])
	last, _ := strconv.Atoi(parts[4])
	if parts[3] != "" && parts[4] == "" {
		last = len(members)
	}
	if last > 0 {
		end := min(last, len(members)-1) + 1
		return members[min(first, end):end], nil
	}
	if first < 0 {
		first += len(members)
	}
	if first < 0 || first >= len(members) {
		return nil, fmt.Errorf("no hosts matched the subscripted pattern '%s'", term)
	}
	return members[first : first+1], nil
}

func (g *graph) matchName(name string) ([]*member, error) {
	groups, hosts, err := g.named(name)
	if err != nil {
		return nil, diag.Errorf(diag.General, diag.Pos{}, "invalid host pattern '%s': %w", name, err)
	}
	var members []*member
	for _, grp := range groups {
		members = append(members, grp.allMembers()...)
	}
	if len(groups) == 0 || strings.ContainsAny(name, ".?*[") || name[0] == '~' {
		members = append(members, hosts...)
	}
	switch {
	case len(members) == 0 && isLocalName(name):
		return []*member{g.host(name)}, nil
	case len(members) > 0 || len(groups) > 0 || g.Config.HostPatternMismatch == "ignore":
		return members, nil
	case g.Config.HostPatternMismatch == "error":
		return nil, fmt.Errorf("could not match supplied host pattern: %s", name)
	}
	g.Warn(diag.Warning{Name: "host_pattern", Msg: "Could not match supplied host pattern, ignoring: " + name, Hint: g.suggest(name)})
	return nil, nil
}

// suggest searches only the groups and the first hosts, since a limit file may name thousands of unknown hosts.
func (g *graph) suggest(name string) string {
	const most = 200
	var names []string
	for _, grp := range g.groupList[:min(most, len(g.groupList))] {
		names = append(names, grp.name)
	}
	for _, m := range g.members[:min(most, len(g.members))] {
		names = append(names, m.Name)
	}
	return diag.DidYouMean(name, names)
}

// named lists the groups and hosts that a name, a glob or a ~regular expression matches.
func (g *graph) named(name string) (groups []*group, hosts []*member, err error) {
	expression, isRegexp := strings.CutPrefix(name, "~")
	if !isRegexp && !pyglob.HasMagic(name) {
		if grp := g.groups[name]; grp != nil {
			groups = append(groups, grp)
		}
		if m := g.hosts[name]; m != nil {
			hosts = append(hosts, m)
		}
		return groups, hosts, nil
	}
	differs := func(candidate string) bool { return !pyglob.Match(name, candidate) }
	if isRegexp {
		var re *pyre.Regexp
		re, err = pyre.Compile(expression, 0)
		differs = func(candidate string) bool {
			var match *pyre.Match
			if err == nil {
				match, err = re.Match(candidate)
			}
			return match == nil
		}
	}
	groups = slices.DeleteFunc(slices.Clone(g.groupList), func(grp *group) bool { return differs(grp.name) })
	hosts = slices.DeleteFunc(slices.Clone(g.members), func(m *member) bool { return differs(m.Name) })
	return groups, hosts, err
}
