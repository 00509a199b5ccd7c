package executor

import (
	"errors"

	"goplay/internal/diag"
	"goplay/internal/event"
	"goplay/internal/pybridge"
	"goplay/jinja"
	"goplay/modules"
	"goplay/parser"
)

// trustsAnsible is true for the survey before a run, which must not start Python for tasks that may never be reached.
func (s *survey) trustsAnsible() bool {
	return !s.runner.options.Preflight && s.runner.options.Python.HasAnsible()
}

// nativeModule returns goplay's module if that is what the task will run. Otherwise it records what will happen.
func (s *survey) nativeModule(task *parser.Task, name string, certain bool) *modules.Definition {
	native := s.runner.nativeModule(name, task)
	if native != nil && !s.runner.options.Preflight || s.trustsAnsible() {
		return native
	}
	v := s.view(&task.Context)
	if v == nil {
		return native
	}
	finding := event.Finding{Kind: kindModule, Name: name, Support: event.Bridged, Pos: task.Pos, Certain: certain}
	switch module, err := v.chooseModule(task, name, native); {
	case diag.KindOf(err) == diag.Undefined || errors.Is(err, errNoLookups):
		s.unread(task.Pos, pybridge.ChoiceVar+" is computed")
	case err != nil:
		s.add(missing(finding, err))
	case module == nil:
		return native
	case module.NeedsPython():
		finding.Problem = "module " + name + " needs Python on the host"
		fallthrough
	default:
		s.add(finding)
	}
	return nil
}

// pythonPlugin records a filter, test or lookup that goplay itself lacks.
func (s *survey) pythonPlugin(finding event.Finding) {
	if s.trustsAnsible() {
		// Ansible redirects the short names of many lookups to collections.
		if finding.Kind != kindLookup && !s.runner.options.Python.SuggestsPlugin(finding.Name) {
			s.add(finding)
		}
		return
	}
	switch err := s.runner.options.Python.FindPlugin(s.ctx, jinja.UseKind(finding.Kind), finding.Name); {
	case err == nil:
		finding.Support, finding.Hint = event.Bridged, ""
		finding.Problem = finding.Kind + " " + finding.Name + " needs Python on this machine"
	case !errors.Is(err, pybridge.ErrUnknown):
		finding = missing(finding, err)
	}
	s.add(finding)
}

func missing(finding event.Finding, why error) event.Finding {
	refusal := diag.At(finding.Pos, why)
	finding.Support, finding.Hint = event.Missing, refusal.Hint
	if refusal.Hint == "" && !errors.Is(why, pybridge.ErrNativeOnly) {
		finding.Hint = refusal.Msg
	}
	return finding
}
