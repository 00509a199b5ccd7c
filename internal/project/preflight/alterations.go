package preflight

import (
	"maps"
	"os"
	"slices"
	"strings"

	"goplay/internal/lazy"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/parser"
)

// Alterations is what a run may change of the variables that are known before it. A nil one changes nothing.
type Alterations struct {
	names map[string]bool
	// patterns are names with a * for each part that is computed.
	patterns map[string]bool
	// anyFact is set by a module that may return facts of any name, and regroups by a task that changes the inventory.
	anyFact, regroups bool
}

// lesson is what is known to be alterable in a play.
type lesson struct {
	// altered is what the play's tasks, and those of earlier plays, may alter.
	altered Alterations
	// unreadVars is what prompts, public roles and the vars_files that cannot be told may define.
	unreadVars Alterations
}

// extent grows with everything that is learnt.
func extent(lessons map[*parser.Play]*lesson) (n int) {
	for _, l := range lessons {
		for _, a := range []*Alterations{&l.altered, &l.unreadVars} {
			n += len(a.names) + len(a.patterns)
			for _, set := range []bool{a.anyFact, a.regroups} {
				if set {
					n++
				}
			}
		}
	}
	return n
}

// Names reports whether a variable is altered by its name.
func (a *Alterations) Names(name string) bool { return a != nil && a.names[name] }

// Has reports whether a variable may be altered, by its name or by one that is computed.
func (a *Alterations) Has(name string) bool {
	if a == nil {
		return false
	}
	for pattern := range a.patterns {
		if fits(pattern, name) {
			return true
		}
	}
	return a.names[name]
}

// Regroups reports whether hosts may be added, or put into other groups.
func (a *Alterations) Regroups() bool { return a != nil && a.regroups }

// factPrefixes start the names of the facts that setup and the other modules of goplay return.
var factPrefixes = strings.Fields(`ansible_ facter_ ohai_ getent_ discovered_interpreter_`)

// MayBeFact reports whether a module may return a fact of that name.
func (a *Alterations) MayBeFact(name string) bool {
	return a != nil && a.anyFact || slices.Contains([]string{"module_setup", "gather_subset", "packages", "services"}, name) ||
		slices.ContainsFunc(factPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

var lastingFacts = strings.Fields(`architecture distribution distribution_file_variety distribution_major_version distribution_release
	distribution_version machine os_family pkg_mgr service_mgr system userspace_architecture userspace_bits virtualization_role
	virtualization_type`)

// IsLastingFact reports whether a fact says what kind of machine a host is. Only such facts are taken from the cache.
func IsLastingFact(name string) bool {
	short, isFact := strings.CutPrefix(name, "ansible_")
	return isFact && slices.Contains(lastingFacts, short)
}

// add takes a name, in which * or {{ }} stands for any text.
func (a *Alterations) add(name string) {
	if a.names == nil {
		a.names, a.patterns = map[string]bool{}, map[string]bool{}
	}
	if name = patternOf(name, func(string) string { return "*" }); strings.Contains(name, "*") {
		a.patterns[name] = true
	} else {
		a.names[name] = true
	}
}

func (a *Alterations) addKeys(vars *value.Map) {
	for key := range vars.All() {
		a.add(value.Str(key))
	}
}

func (a *Alterations) include(earlier *Alterations) {
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(earlier.names)), maps.Keys(earlier.patterns)) {
		a.add(name)
	}
	a.anyFact, a.regroups = a.anyFact || earlier.anyFact, a.regroups || earlier.regroups
}

// noteUnreadTasks allows for tasks that could not be read, and may do anything.
func (s *survey) noteUnreadTasks() {
	s.altered.add("*")
	s.altered.regroups, s.handlers.incomplete = true, true
}

// noteComputedModule allows for a module whose name is known only as a pattern.
func (s *survey) noteComputedModule(pattern string) {
	s.altered.anyFact = true
	for _, name := range []string{"set_fact", "include_vars", "add_host", "group_by"} {
		if fits(pattern, name) || fits(pattern, "ansible.builtin."+name) {
			s.altered.add("*")
			s.altered.regroups = true
		}
	}
}

// noteBorrowed allows for the facts of a module that is not goplay's, if its name or its code speaks of any.
func (s *survey) noteBorrowed(name, path string) {
	if s.altered.anyFact || !s.isNew([2]string{name, path}) {
		return
	}
	code, err := os.ReadFile(path)
	// Most modules have no action plugin.
	action, _ := os.ReadFile(strings.NewReplacer("/modules/", "/action/", "/library/", "/action_plugins/").Replace(path))
	short := modules.ShortName(name)
	s.altered.anyFact = err != nil || strings.Contains(short, "fact") || strings.Contains(short, "var") || returnsFacts().Match(append(code, action...))
}

// returnsFacts tells the key of a result from the variable that a module's examples read.
var returnsFacts = lazy.Regexp(`ansible_facts\s*([^\s\[.]|$)`)

func (s *survey) noteAlterations(c cohort, definition *modules.Definition, args *arguments) {
	switch {
	case definition.ChangesInventory:
		s.altered.regroups = true
	case definition.Traits.Has(event.LoadsVariables):
		s.includeVars(c, args)
	case definition.SetsVariables && args.open:
		s.altered.add("*")
	case definition.SetsVariables:
		s.altered.addKeys(args.written)
		for _, name := range args.computedNames {
			s.altered.add(name)
		}
	case definition.FactsModule != "" && (s.run.ExtraVars.Has("ansible_facts_modules") || !slices.Equal(s.run.Config.FactsModules, []string{"smart"})):
		s.altered.anyFact = true
	}
}
