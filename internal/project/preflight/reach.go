package preflight

import (
	"cmp"
	"slices"
	"strings"

	"goplay/internal/value"
	"goplay/jinja"
	"goplay/parser"
)

// cohort is some hosts that may get to a place together.
type cohort struct {
	hosts []int
	// certain is set if they do get there, unless a task fails.
	certain bool
	// item holds the variables of a loop's item.
	item *value.Map
}

func (c cohort) of(hosts []int) cohort {
	c.hosts = hosts
	return c
}

// party is all who may get to a place. If it is empty, the place is out of reach.
type party []cohort

func (p party) certain() bool {
	return slices.ContainsFunc(p, func(c cohort) bool { return c.certain })
}

func (p party) doubted() party {
	p = slices.Clone(p)
	for i := range p {
		p[i].certain = false
	}
	return p
}

// with adds hosts to the party. The lists of hosts are shared, so it extends only those that it has made itself.
func (p party) with(c cohort) party {
	for i := len(p) - 1; i >= 0 && i >= len(p)-2; i-- {
		if p[i].certain == c.certain && p[i].item == c.item {
			p[i].hosts = append(p[i].hosts, c.hosts...)
			return p
		}
	}
	return append(p, c.of(slices.Clip(c.hosts)))
}

// sample returns the calls that stand for all, in a task that is not worth deciding. What defines variables keeps its hosts.
func (s *survey) sample(calls party) party {
	if len(s.endings) > 0 {
		calls = calls.doubted()
	}
	if len(calls) == 0 || strings.HasSuffix(value.AsWritten(s.current.Action), "include_vars") {
		return calls
	}
	return party{{hosts: calls[0].hosts[:1], certain: calls.certain()}}
}

// decideWhoRuns reads the current task's loop and conditions, and leaves the calls that may get past them.
func (s *survey) decideWhoRuns() {
	task := s.current
	if task.Loop != nil {
		s.expandLoop(task.Loop)
	}
	unanimous := true
	for _, clause := range task.When {
		if len(s.calls) == 0 {
			return
		}
		for _, vars := range slices.Concat(task.Vars, task.Params) {
			s.variables(vars.Map)
		}
		s.conditions([]parser.Setting{clause}, s.calls.certain())
		var all bool
		s.calls, all = s.passing(s.calls, clause)
		unanimous = unanimous && all
	}
	if !unanimous && task.RunOnce != nil && task.RunOnce.Value != false {
		// The first host decides for all, and an earlier failure may change which that is.
		s.calls = s.calls.doubted()
	}
}

// passing returns those for whom a condition may hold, and whether it is sure to hold for all.
func (s *survey) passing(calls party, clause parser.Setting) (passed party, all bool) {
	if !s.decides() {
		return calls.doubted(), false
	}
	type answer struct{ holds, known bool }
	all = true
	for _, c := range calls {
		split(s, &s.current.Context, c, mostConditions, func(p Probe) (a answer) {
			a.holds, a.known = p.Holds(clause)
			return a
		}, func(c cohort, a answer) {
			if all = all && a.known && a.holds; a.holds || !a.known {
				c.certain = c.certain && a.known
				passed = passed.with(c)
			}
		})
	}
	return passed, all
}

// expandLoop replaces each call by one for each item, or by a single one with an unknown item.
func (s *survey) expandLoop(loop *parser.Loop) {
	task, anyItem := s.current, s.unknownItem(loop)
	s.calls = slices.Clone(s.calls)
	for i := range s.calls {
		s.calls[i].item = anyItem
	}
	// An error in the loop does no harm if a condition skips the task.
	evaluating := s.calls
	for _, clause := range task.When {
		evaluating, _ = s.passing(evaluating, clause)
	}
	if len(evaluating) == 0 {
		s.calls = nil
		return
	}
	if loop.Lookup != "" {
		s.name(Lookup, loop.Lookup, loop.Items.Pos, evaluating.certain())
	}
	s.settings(evaluating.certain(), &loop.Items)
	if loop.Lookup == "template" || loop.Lookup == "ansible.builtin.template" {
		for _, term := range leaves(loop.Items.Value) {
			s.lookedUp(jinja.Use{Kind: jinja.UseRendered, Name: term, Pos: loop.Items.Pos, Computed: value.HasJinja(term)}, evaluating.certain())
		}
	}
	var expanded party
	for _, c := range s.calls {
		c.item = nil
		split(s, &task.Context, c, mostValues, func(p Probe) []*value.Map {
			if len(expanded) > 10*mostValues || !s.decides() && !namesFiles(task) {
				return []*value.Map{anyItem}
			} else if items, err := p.Items(loop, mostValues); err == nil {
				return items
			}
			return []*value.Map{anyItem}
		}, func(c cohort, items []*value.Map) {
			for i, item := range items {
				// A list that is written out has items, even if they are computed.
				written, _ := loop.Items.Value.([]any)
				sure := item != anyItem || loop.Lookup == "" && len(written) > 0
				expanded = append(expanded, cohort{c.hosts, c.certain && sure && (i == 0 || loop.BreakWhen == nil), item})
			}
		})
	}
	s.calls = expanded
}

func namesFiles(task *parser.Task) bool {
	return task.Builtin != "" || slices.ContainsFunc([]string{"src", "file", "template"}, func(option string) bool { return task.Args.Has(option) })
}

func (s *survey) unknownItem(loop *parser.Loop) *value.Map {
	item := value.NewMap("ansible_loop", Unknown)
	for _, setting := range []*parser.Setting{cmp.Or(loop.Var, &parser.Setting{Value: "item"}), loop.IndexVar} {
		if setting == nil {
			continue
		} else if name, isFixed := setting.Value.(string); isFixed {
			item.Set(name, Unknown)
		} else {
			s.unreadVars.add(value.AsWritten(setting.Value))
		}
	}
	return item
}

// ending is a meta task that takes hosts out of the play, or out of a role.
type ending struct {
	role *parser.Role
	// sure holds the hosts that it may take out, and whether it does.
	sure map[int]bool
}

func (s *survey) meta(task *parser.Task) {
	action, isFixed := cmp.Or(task.Args.Value(parser.FreeForm), task.Args.Value("free_form")).(string)
	e := ending{sure: map[int]bool{}}
	switch {
	case action == "end_host", action == "end_role":
		if action == "end_role" {
			e.role = task.Role()
		}
		for _, c := range s.calls {
			for _, host := range c.hosts {
				e.sure[host] = e.sure[host] || c.certain && task.Loop == nil
			}
		}
	case action == "end_play", action == "end_batch", !isFixed:
		// The first host decides for all.
		for host := range s.hosts {
			e.sure[host] = false
		}
		for _, c := range s.calls {
			for _, host := range c.hosts {
				e.sure[host] = isFixed && s.isEveryone(s.calls)
			}
		}
	}
	if len(e.sure) > 0 {
		s.endings = append(s.endings, e)
	}
	if action == "refresh_inventory" || !isFixed {
		s.altered.regroups = true
	}
}

// isEveryone reports whether all the play's hosts are certain to be in a party.
func (s *survey) isEveryone(p party) bool {
	return len(p) == 1 && p[0].certain && len(p[0].hosts) == len(s.hosts)-len([]int{controller, stranger}) && !s.altered.regroups
}

// stillPlaying allows for the meta tasks that end a play or a role.
func (s *survey) stillPlaying(calls party) party {
	for _, e := range s.endings {
		var left party
		for _, c := range calls {
			var untouched, inDoubt []int
			for _, host := range c.hosts {
				if sure, touched := e.sure[host]; !touched {
					untouched = append(untouched, host)
				} else if !sure {
					inDoubt = append(inDoubt, host)
				}
			}
			if untouched != nil {
				left = left.with(c.of(untouched))
			}
			if inDoubt != nil {
				left = left.with(cohort{hosts: inDoubt})
			}
		}
		calls = left
	}
	return calls
}
