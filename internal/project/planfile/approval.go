package planfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/host/change"
)

// anyValue stands for a property that the host has yet to choose.
const anyValue = "?"

// Task is one use of a task on one host.
type Task struct {
	Host string
	Pos  diag.Pos
	// Address is where the task's module acts. It is empty if that is not known.
	Address string
	// Environment is the task's environment keyword. A plan leaves it empty if it need not stay the same.
	Environment string
	// Arguments are those that say what the task acts on, as far as they are known.
	Arguments map[string]string
}

// Planned is what a plan found out about a task.
type Planned struct {
	Task
	Name string
	// Whole approves the task whatever it does, and Includes also the tasks that it includes.
	Whole, Includes bool
	Steps           []change.Step
	// IsPublic reports whether a text may be stored as it is. IsOpen reports whether the host has yet to choose it.
	IsPublic, IsOpen func(text string) bool
}

// Add records a task.
func (p *Plan) Add(planned Planned) {
	t := &task{Host: planned.Host, Place: p.place(planned.Pos), Name: planned.Name, Whole: planned.Whole, Includes: planned.Includes}
	if planned.Address != "" {
		t.Address = p.key.digest("address", planned.Address)
	}
	if planned.Environment != "" {
		t.Environment = p.key.digest("environment", planned.Environment)
	}
	if planned.Whole {
		t.Arguments = p.argumentDigests(planned.Arguments)
	}
	stored := func(property, text string) string {
		switch {
		case planned.IsOpen(text):
			return anyValue
		case !planned.IsPublic(text) || isPrivate(property) || text == anyValue || strings.HasPrefix(text, digestPrefix) || strings.ToValidUTF8(text, "") != text:
			return p.key.digest(t.Place+" "+property, text)
		}
		return text
	}
	storedState := func(state change.State) map[string]string {
		properties := map[string]string{}
		for property, text := range state {
			properties[property] = stored(property, text)
		}
		return properties
	}
	for _, s := range planned.Steps {
		name := stored("", s.Subject.Name)
		if s.Subject.Kind == change.Opaque {
			// The name of a command or request is part of its text, which may hold a secret that nothing has marked as one.
			name = p.key.digest(t.Place+" ", s.Subject.Name)
		}
		t.Steps = append(t.Steps, &step{Kind: string(s.Subject.Kind), Name: name, From: storedState(s.Observed), To: storedState(s.Wanted)})
	}
	p.add(t)
}

// argumentDigests allows for a checkout that has moved by the time that the plan is applied.
func (p *Plan) argumentDigests(arguments map[string]string) map[string]string {
	digests := map[string]string{}
	for name, text := range arguments {
		digests[name] = p.key.digest(name, strings.ReplaceAll(text, p.base+"/", "./"))
	}
	return digests
}

// anyHost stands for the hosts of a play that was approved as a whole.
const anyHost = "*"

// AddPlay approves all that the play at pos does, on any host.
func (p *Plan) AddPlay(name string, pos diag.Pos) {
	p.add(&task{Host: anyHost, Place: p.place(pos), Name: name, Whole: true, Includes: true})
}

// ExceptFromPlay takes a host, on which the play's tasks were planned one by one, out of what AddPlay approves.
func (p *Plan) ExceptFromPlay(host string, pos diag.Pos) {
	p.add(&task{Host: host, Place: p.place(pos), Name: "the play"})
}

// ApprovesPlay reports whether the play at pos may do anything on a host.
func (p *Plan) ApprovesPlay(host string, pos diag.Pos) bool {
	place := p.place(pos)
	return p.byPlace[taskKey{anyHost, place}] != nil && p.byPlace[taskKey{host, place}] == nil
}

// AddOwed notes that the plan has a handler which an earlier run left owed.
func (p *Plan) AddOwed(handler Task, name string) {
	p.add(&task{Host: handler.Host, Place: p.place(handler.Pos), Name: name, Owed: true})
}

// HasOwed reports whether AddOwed has noted any handler.
func (p *Plan) HasOwed() bool {
	return slices.ContainsFunc(p.stored.Tasks, func(t *task) bool { return t.Owed })
}

// Has reports whether the plan has the task at pos on a host.
func (p *Plan) Has(host string, pos diag.Pos) bool {
	return p.byPlace[taskKey{host, p.place(pos)}] != nil
}

func (p *Plan) add(t *task) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stored.Tasks = append(p.stored.Tasks, t)
}

// isPrivate reports whether a property may hold a secret that nothing has marked as one, or may help to guess it.
func isPrivate(property string) bool {
	return slices.Contains([]string{change.Content, change.Size, change.CommandLine, change.Input}, property)
}

// Approval is what a plan allows one use of a task to do.
type Approval struct {
	// Whole allows anything, and Includes also the tasks that the task includes.
	Whole, Includes bool

	plan  *Plan
	place string
	steps []*step
	use   any
	// mismatch says why the plan's steps for the task do not count, if some do not.
	mismatch string
}

// Approval returns what the plan allows a task. use identifies this use of the task, and is the same when it is retried.
func (p *Plan) Approval(asked Task, use any) Approval {
	approval, arguments := Approval{plan: p, place: p.place(asked.Pos), use: use}, p.argumentDigests(asked.Arguments)
	for _, t := range p.byPlace[taskKey{asked.Host, approval.place}] {
		if t.Address != "" && t.Address != p.key.digest("address", asked.Address) {
			approval.mismatch = "the host's address is not the one that the plan was made for"
			continue
		} else if t.Environment != "" && t.Environment != p.key.digest("environment", asked.Environment) {
			approval.mismatch = "the command's environment is not the one that the plan was made for"
			continue
		}
		same := t.Whole
		for name, digest := range t.Arguments {
			same = same && arguments[name] == digest
		}
		approval.Whole, approval.Includes = approval.Whole || same, approval.Includes || same && t.Includes
		approval.steps = append(approval.steps, t.Steps...)
	}
	return approval
}

// Check returns an error that says what differs, unless the plan has the step, from that old state to that new one.
func (a Approval) Check(asked change.Step) error {
	var problem string
	// A task may have thousands of steps, so the name's digest is worked out once.
	hidden := a.plan.key.digest(a.place+" ", asked.Subject.Name)
	for _, planned := range a.steps {
		mayMatch := planned.Name == asked.Subject.Name || planned.Name == hidden || planned.Name == anyValue
		if !mayMatch || planned.Kind != string(asked.Subject.Kind) || !a.equal("", planned.Name, asked.Subject.Name) {
			continue
		}
		// The plan may know more of the old state than the module has looked at, or less.
		observed := maps.Clone(asked.Observed)
		maps.DeleteFunc(observed, func(property, _ string) bool { _, has := planned.From[property]; return !has })
		difference := cmp.Or(a.differs(planned.From, observed, "is"), a.differs(planned.To, asked.Wanted, "would become"))
		if difference == "" && (asked.Wanted[change.CommandLine] == "" || a.claim(planned)) {
			return nil
		} else if difference == "" {
			difference = "it has already run as often as the plan has it"
		}
		problem = cmp.Or(problem, asked.Subject.Name+" is not as planned: "+difference)
	}
	if len(a.steps) == 0 {
		problem = a.mismatch
	}
	reason := cmp.Or(asked.Reason, change.Reason(asked.Subject, asked.Observed, asked.Wanted), asked.Subject.Name)
	return Unplanned(cmp.Or(problem, "the plan does not have this change: "+reason))
}

// claim reserves a planned command for this use of the task. Other steps need no count, since their old state is gone
// once they are made.
func (a Approval) claim(planned *step) bool {
	a.plan.mu.Lock()
	defer a.plan.mu.Unlock()
	if planned.usedBy == nil {
		planned.usedBy = a.use
	}
	return planned.usedBy == a.use
}

// Unplanned returns the error that ends a host before a change that was not reviewed.
func Unplanned(problem string) error {
	return diag.Errorf(diag.Unplanned, diag.Pos{}, "%s", problem).WithHint("the change was not made; to go on, make a new plan and review it")
}

func (a Approval) equal(property, stored, text string) bool {
	return stored == anyValue || stored == a.plan.key.digest(a.place+" "+property, text) || stored == text && !strings.HasPrefix(text, digestPrefix)
}

// differs words the first property that is not as planned.
func (a Approval) differs(planned map[string]string, now change.State, verb string) string {
	properties := slices.Sorted(maps.Keys(now))
	if i := slices.Index(properties, change.Presence); i > 0 {
		properties[0], properties[i] = properties[i], properties[0]
	}
	for _, property := range properties {
		switch stored, has := planned[property]; {
		case has && a.equal(property, stored, now[property]):
		case (property == change.Content || property == change.Size) && verb == "is":
			return "its content has changed since the plan was made"
		case property == change.Content || property == change.Size:
			return "it would get other content than the plan showed"
		case isPrivate(property) || strings.HasPrefix(stored, digestPrefix):
			return fmt.Sprintf("its %s differs from the plan's", property)
		default:
			return fmt.Sprintf("its %s %s %s, but the plan has %s", property, verb, cmp.Or(now[property], "empty"), cmp.Or(stored, "none"))
		}
	}
	return ""
}
