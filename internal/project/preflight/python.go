package preflight

import (
	"errors"

	"goplay/internal/ansiblebridge"
	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/jinja"
	"goplay/modules"
	"goplay/parser"
)

// trustsAnsible is true for the survey before a run, which must not start Python for tasks that may never be reached.
func (s *survey) trustsAnsible() bool {
	return !s.run.Thorough && s.run.Python.HasAnsible()
}

// nativeModule returns goplay's module if that is what the task will run. Otherwise it records what will happen.
func (s *survey) nativeModule(task *parser.Task, name string, certain bool) *modules.Definition {
	native := s.play.Native(task, name)
	if native != nil && !s.run.Thorough || s.trustsAnsible() {
		s.altered.anyFact = s.altered.anyFact || native == nil
		if native == nil && certain && s.report.Refusal == nil {
			s.refuse(task.Pos, s.run.Python.RefusesModule(s.ctx, name, task.Collections))
		}
		return native
	}
	finding := event.Finding{Kind: Module, Name: name, Support: event.Bridged, Pos: task.Pos, Certain: certain}
	switch module, err := s.play.Borrowed(task, name, native, s.hosts[controller]); {
	case errors.Is(err, ErrComputed):
		s.unread(task.Pos, ansiblebridge.ChoiceVar+" is computed")
		s.altered.anyFact = s.altered.anyFact || native == nil
		return native
	case err != nil:
		s.add(missing(finding, err))
	case module == nil:
		return native
	case module.Needs() != "":
		finding.Problem = module.Needs() + " is handed over to Ansible"
		if err := s.run.Python.CanHandOver(module.Needs()); err != nil {
			finding.Problem = ""
			finding = missing(finding, err)
		}
		s.noteBorrowed(name, module.Path())
		s.add(finding)
	case module.NeedsPython():
		finding.Problem = "module " + name + " needs Python on the host"
		fallthrough
	default:
		s.noteBorrowed(name, module.Path())
		s.add(finding)
	}
	return nil
}

// fallsBack reports whether Ansible's module takes over the current task after a refusal, and records that.
func (s *survey) fallsBack(option string, pos diag.Pos, refusal *diag.Error, certain bool) bool {
	switch {
	case refusal.Kind != diag.Unsupported:
		return false
	case s.trustsAnsible():
		return true
	case !s.play.FallsBack(s.current, s.hosts[controller]):
		return false
	}
	s.add(event.Finding{
		Kind: "option", Name: option, Support: event.Bridged, Pos: pos, Certain: certain,
		Problem: refusal.Msg + ", so Ansible's module runs, and needs Python on the host",
	})
	return true
}

// pythonPlugin records a filter, test or lookup that goplay itself lacks.
func (s *survey) pythonPlugin(finding event.Finding) {
	if s.trustsAnsible() {
		// Ansible redirects the short names of many lookups to collections.
		if finding.Kind != Lookup && !s.run.Python.SuggestsPlugin(finding.Name) {
			s.add(finding)
		}
		return
	}
	switch err := s.run.Python.FindPlugin(s.ctx, jinja.UseKind(finding.Kind), finding.Name); {
	case err == nil:
		finding.Support, finding.Hint = event.Bridged, ""
		finding.Problem = finding.Kind + " " + finding.Name + " needs Python on this machine"
	case !errors.Is(err, ansiblebridge.ErrUnknown):
		finding = missing(finding, err)
	}
	s.add(finding)
}

// transportPlugin records a connection or become method that goplay itself lacks.
func (s *survey) transportPlugin(finding event.Finding) {
	if s.trustsAnsible() {
		if finding.Certain {
			s.refuse(finding.Pos, s.run.Python.RefusesRelease())
		}
		return
	}
	kind := ansiblebridge.Connection
	if finding.Kind == Become {
		kind = ansiblebridge.Become
	}
	if err := s.run.Python.FindTransport(s.ctx, kind, finding.Name); err != nil {
		s.add(missing(finding, err))
		return
	}
	finding.Support, finding.Problem = event.Bridged, "tasks that use the "+finding.Kind+" "+finding.Name+" are handed over to Ansible"
	s.add(finding)
}

// refuse records the first error that keeps the run from starting.
func (s *survey) refuse(pos diag.Pos, err error) {
	if err != nil && s.report.Refusal == nil {
		s.report.Refusal = diag.At(pos, err)
	}
}

func missing(finding event.Finding, why error) event.Finding {
	refusal := diag.At(finding.Pos, why)
	finding.Support, finding.Hint = event.Missing, refusal.Hint
	if refusal.Hint != "" && ansiblebridge.NamesCause(why) {
		finding.Hint = refusal.Msg + "; " + refusal.Hint
	} else if refusal.Hint == "" && !errors.Is(why, ansiblebridge.ErrNativeOnly) {
		finding.Hint = refusal.Msg
	}
	return finding
}
