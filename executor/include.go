package executor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/parser"
)

// includeRequest is a file or role that one host wants loaded.
type includeRequest struct {
	args, loopVars *value.Map
	item           *event.Item
	noLog          bool
	// key is equal for requests that hosts can run together.
	key     string
	premise premise
}

// inclusion is a request with the members that made it, and what it loaded.
type inclusion struct {
	includeRequest
	members  []*member
	premises map[*member]premise
	nodes    []parser.Node
	// failure is set if it could not be loaded.
	failure *event.Result
}

func (c *call) requestInclude(ctx context.Context) error {
	args, err := c.view.renderArguments(c.task, nil, c.view.Resolve)
	if err != nil {
		return err
	} else if c.view.Marks()&value.OfCheckMode != 0 {
		// The real run may include something else.
		return checkMode.Err()
	}
	target := parser.Target(withoutOmitted(args))
	if !value.Truth(target) {
		return c.errorf(diag.General, "%s needs the name of a file or role, but the name is empty", c.event.Action)
	}
	request := includeRequest{args: args, loopVars: c.loopVars, item: c.result.Item, noLog: c.result.NoLog, key: value.Repr(args)}
	for name, v := range c.loopVars.All() {
		plain, _ := value.Unmark(v)
		if details, ok := plain.(*value.Map); ok && name == "ansible_loop" {
			// Comparing all the items would be slow. The neighbouring items and the position tell loops apart well enough.
			details = details.Clone()
			details.Delete("allitems")
			plain = details
		}
		request.key += value.Repr(plain)
	}
	if c.forecaster != nil {
		request.premise = c.forecaster.premise()
	} else if c.runner.options.Approved != nil {
		request.premise.approved = c.approval(ctx, nil).Includes
	}
	c.includes = append(c.includes, request)
	c.result.Status, c.result.Silent = event.OK, true
	c.result.Fields = value.NewMap("changed", false, "include_args", args)
	if c.task.Builtin == parser.IncludeTasks {
		c.result.Fields = value.NewMap("changed", false, "include", target, "include_args", value.NewMap())
	}
	return nil
}

// groupIncludes groups the hosts that include the same thing, as far as that keeps each host's includes in order.
func groupIncludes(jobs []*job) []*inclusion {
	var inclusions []*inclusion
	positions := map[string][]int{}
	for _, j := range jobs {
		if !j.member.active() {
			continue
		}
		next := 0
		for _, request := range j.includes {
			known := positions[request.key]
			i, _ := slices.BinarySearch(known, next)
			if i == len(known) {
				known = append(known, len(inclusions))
				positions[request.key], inclusions = known, append(inclusions, &inclusion{includeRequest: request, premises: map[*member]premise{}})
			}
			inclusions[known[i]].members = append(inclusions[known[i]].members, j.member)
			if request.premise != (premise{}) {
				inclusions[known[i]].premises[j.member] = request.premise
			}
			next = known[i] + 1
		}
	}
	return inclusions
}

// include loads every file or role that the jobs asked for, and then runs them.
func (s *step) include(ctx context.Context, jobs []*job, fatal bool) error {
	if s.task.Builtin == "" {
		return nil
	}
	inclusions := groupIncludes(jobs)
	var lost *event.Result
	for _, in := range inclusions {
		if err := s.load(in); err != nil {
			return err
		}
		lost = cmp.Or(lost, in.failure)
	}
	if lost != nil && fatal {
		s.failEveryone(lost, jobs[0].assignment.once)
	}
	s.batch.checkFailureRate()
	f := s.frame
	f.notifiedBy = nil
	later := make([]*coming, len(inclusions))
	for i, in := range slices.Backward(inclusions) {
		later[i], f.coming = f.coming, &coming{in.nodes, in.members, f.coming}
	}
	for i, in := range inclusions {
		f.coming = later[i]
		if err := s.batch.walk(ctx, in.nodes, in.members, f.given(in.premises)); err != nil {
			return err
		}
	}
	return nil
}

// load fails the hosts whose file or role is missing. A file that cannot be parsed, or imports an undefined name, ends
// the run.
func (s *step) load(in *inclusion) error {
	b := s.batch
	loaded, err := s.runner.parser.Include(b.Play, s.task, in.args, in.loopVars)
	if err != nil && s.runner.plan != nil && s.mayLoadLater(in, err) {
		return nil
	} else if kind := diag.KindOf(err); kind == diag.Syntax || kind == diag.Undefined {
		fatal := diag.At(s.task.Pos, err)
		fatal.Kind = diag.Syntax
		return fatal
	} else if err != nil {
		for _, m := range where(in.members, (*member).active) {
			result := event.Result{Task: s.event, Host: m.name, NoLog: in.noLog, Start: time.Now(), End: time.Now()}
			failWith(&result, diag.At(s.task.Pos, err))
			result.Fields.Set("reason", result.Err.Msg)
			in.failure = &result
			s.runner.emit(result)
			b.fail(m, s.describe(), result.Fields, 0, s.frame)
			if s.frame.rescuable {
				// Ansible runs the rescue section, but its recap counts a failure.
				m.counts.Rescued, m.counts.Failed = m.counts.Rescued-1, m.counts.Failed+1
			}
		}
		return nil
	}
	in.nodes = loaded.Nodes
	b.handlers.add(loaded.Handlers)
	if len(loaded.Roles) > 0 {
		b.addRoles(loaded.Roles)
	}
	included := event.Included{Task: s.event, Name: loaded.Name, Item: in.item, NoLog: in.noLog}
	for _, m := range in.members {
		m.counts.OK++
		included.Hosts = append(included.Hosts, m.name)
	}
	s.runner.emit(included)
	return nil
}
