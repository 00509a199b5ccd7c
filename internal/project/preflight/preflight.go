package preflight

import (
	"cmp"
	"context"
	"slices"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/parser"
)

// survey is one reading of the playbooks, in the order of a run.
type survey struct {
	run Run
	ctx context.Context
	// sketch makes a quick reading, which evaluates no condition and lets one host stand for all.
	sketch bool
	*memory
	accepted acceptance
	report   event.Preflight
	// index finds a finding in the report by all of it but Certain.
	index map[event.Finding]int
	// seen holds the variables, tasks and templates that were counted or need no second reading.
	seen map[any]bool
	// passed holds the places of the tasks that were out of reach at least once.
	passed map[diag.Pos]bool
	// localWork lists what the tasks so far may have made on the controller.
	localWork []localWork

	playSurvey
}

// playSurvey is the part of a survey that starts anew with each play.
type playSurvey struct {
	// written is the play that is being read, and play evaluates its parts.
	written *parser.Play
	play    Play
	*lesson
	hostTable
	handlers handlerSurvey
	// roles are those that have been loaded.
	roles []*parser.Role
	// read holds the files that were read for this play, and whether the run is certain to reach each.
	read map[string]bool
	// including lists the includes that led to the task, and visits counts how often each was followed.
	including []string
	visits    map[string]int

	// current is the task that is being read, or nil, and calls are its runs.
	current  *parser.Task
	calls    party
	standing standing
	// vaulted is set while what is being read comes from a vaulted file.
	vaulted bool
	// blind is set while a file is read once for all the ways in which it is included.
	blind bool
	// namesVarsFile is set while the names of vars_files are evaluated.
	namesVarsFile bool
}

// Check lists what the playbooks, and the files that they name, use and goplay cannot run.
func Check(ctx context.Context, run Run, playbooks []*parser.Playbook) event.Preflight {
	known := &memory{lessons: map[*parser.Play]*lesson{}, troubled: map[diag.Pos]bool{}, fitted: map[string][]string{}}
	if !run.Thorough {
		// Most runs have no problem, and need not pay for deciding what they reach.
		if report := read(ctx, run, playbooks, known, true); !slices.ContainsFunc(report.Findings, event.Finding.Stops) {
			return report
		}
	}
	// A later task can alter what an earlier one reads, in a loop or in the next batch. So a reading counts only if it
	// learns of no further alteration.
	for {
		before := extent(known.lessons)
		if report := read(ctx, run, playbooks, known, false); extent(known.lessons) == before {
			return report
		}
	}
}

// memory is what one reading passes on to the next.
type memory struct {
	lessons map[*parser.Play]*lesson
	// troubled holds the places of the tasks that had a problem, and troubledHandler says that one was a handler.
	troubled        map[diag.Pos]bool
	troubledHandler bool
	// fitted holds the files that fit each pattern.
	fitted map[string][]string
}

// decides reports whether to evaluate the current task for each host. Before a run, that is worth the time only if it
// bears on a problem.
func (s *survey) decides() bool {
	task := s.current
	return s.run.Thorough || !s.sketch && (task.Builtin != "" || s.troubled[task.Pos] || s.troubledHandler && task.Notify != nil)
}

func read(ctx context.Context, run Run, playbooks []*parser.Playbook, known *memory, sketch bool) event.Preflight {
	s := &survey{
		run: run, ctx: ctx, sketch: sketch, memory: known, accepted: readAcceptance(run.Config.Display.PreflightAccept),
		index: map[event.Finding]int{}, seen: map[any]bool{}, passed: map[diag.Pos]bool{},
	}
	for _, playbook := range playbooks {
		for _, written := range playbook.Plays {
			s.surveyPlay(written)
		}
	}
	s.varsPlugins()
	for pos := range s.passed {
		if !s.seen[pos] {
			s.report.OutOfReach++
		}
	}
	slices.SortStableFunc(s.report.Findings, func(a, b event.Finding) int {
		return cmp.Or(cmp.Compare(a.Pos.File, b.Pos.File), a.Pos.Line-b.Pos.Line)
	})
	s.report.Needless = s.accepted.unused()
	return s.report
}

func (s *survey) add(f event.Finding) {
	f.Accepted = f.Support == event.Missing && s.accepted.covers(f.Title(), f.Pos)
	if f.Stops() && s.current != nil {
		s.troubled[s.current.Pos], s.troubledHandler = true, s.troubledHandler || s.current.Handler
	}
	key := f
	key.Certain = false
	if i, known := s.index[key]; known {
		s.report.Findings[i].Certain = s.report.Findings[i].Certain || f.Certain
		return
	}
	s.index[key], s.report.Findings = len(s.report.Findings), append(s.report.Findings, f)
}

func (s *survey) name(kind, name string, pos diag.Pos, certain bool) {
	how, hint := s.run.Support(kind, name)
	finding := event.Finding{Kind: kind, Name: name, Support: how, Hint: hint, Pos: pos, Certain: certain}
	switch {
	case how == event.Native:
	case kind == Filter || kind == Test || kind == Lookup:
		s.pythonPlugin(finding)
	case kind == Connection || kind == Become:
		s.transportPlugin(finding)
	default:
		s.add(finding)
	}
}

// problem records an error that the run would meet.
func (s *survey) problem(kind, name string, pos diag.Pos, err error, certain bool) {
	if s.vaulted {
		name = ""
	}
	placed := diag.At(pos, hiddenIf(s.vaulted, err))
	s.add(event.Finding{Kind: kind, Name: name, Support: event.Missing, Problem: placed.Msg, Hint: placed.Hint, Pos: placed.Pos, Certain: certain})
}

func (s *survey) unread(pos diag.Pos, why string) {
	if note := (diag.Note{Pos: pos, Text: why}); s.isNew(note) && !s.accepted.covers(why, pos) {
		s.report.Unread = append(s.report.Unread, note)
	}
}

func (s *survey) isNew(key any) bool {
	known := s.seen[key]
	s.seen[key] = true
	return !known
}

func (s *survey) surveyPlay(written *parser.Play) {
	if s.lessons[written] == nil {
		s.lessons[written] = &lesson{}
	}
	if s.lesson != nil {
		s.lessons[written].altered.include(&s.altered)
	}
	s.playSurvey = playSurvey{
		written: written, play: s.run.Play(written), lesson: s.lessons[written], vaulted: written.Vaulted,
		read: map[string]bool{}, visits: map[string]int{},
	}
	for _, prompt := range written.Prompts {
		s.unreadVars.add(value.AsWritten(prompt.Value("name")))
	}
	everyone := s.findHosts()
	// Ansible loads a play's roles, and its strategy, even if it has no hosts.
	s.additions(&written.Additions, true)
	strategy := cmp.Or(written.Strategy, &parser.Setting{Value: s.run.Config.Strategy, Pos: written.Pos})
	if name, err := s.probe(&written.Context, controller, nil).Resolve(strategy.Value); err == nil && value.Truth(name) {
		s.name(Strategy, value.Str(name), strategy.Pos, true)
	} else if err != nil {
		s.unread(strategy.Pos, "the name of the strategy is computed")
	}
	certain := everyone.certain()
	s.variables(s.run.ExtraVars, written.Variables)
	s.settings(certain, written.Name, written.Hosts, written.Serial, written.Order, written.GatherFacts, written.MaxFailPercentage)
	for i := range written.VarsFiles {
		s.settings(certain, &written.VarsFiles[i])
	}
	if len(everyone) > 0 {
		s.inherited(&written.Context, certain && len(written.When) == 0)
	}
	for _, section := range written.Sections {
		s.nodes(section, everyone)
	}
	s.surveyHandlers(everyone.doubted())
}

// namedBy asks about the name that a keyword or variable gives, unless that is computed or secret.
func (s *survey) namedBy(kind string, setting *parser.Setting, certain bool) {
	if setting == nil {
		return
	}
	if name, isFixed := setting.Value.(string); isFixed {
		s.name(kind, name, setting.Pos, certain)
	} else if _, isComputed := setting.Value.(value.Template); isComputed {
		s.unread(setting.Pos, "the name of the "+kind+" is computed")
	}
}

func (s *survey) namedByVariable(kind string, vars *value.Map, name string) {
	s.namedBy(kind, &parser.Setting{Value: vars.Value(name), Pos: vars.PosOf(name)}, false)
}

// additions takes in what loading a play or an include brought besides tasks.
func (s *survey) additions(added *parser.Additions, certain bool) {
	for _, gap := range added.Gaps {
		s.gap(s.written.Pos, gap, certain)
	}
	for _, role := range added.Roles {
		s.roles = append(append(s.roles, role.Dependencies...), role)
	}
	for _, role := range added.Roles {
		for _, r := range append(slices.Clip(role.Dependencies), role) {
			s.variables(r.Defaults, r.Variables, r.Given, r.Params)
		}
	}
	s.addHandlers(slices.Concat(added.Handlers...))
}
