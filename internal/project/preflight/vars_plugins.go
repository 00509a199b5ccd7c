package preflight

import (
	"goplay/internal/diag"
	"goplay/internal/output/event"
)

const varsPlugin = "vars plugin"

// varsPlugins records the vars plugins of the settings, and of every playbook and role that was read. A run warns of
// them by itself.
func (s *survey) varsPlugins() {
	if !s.run.Thorough {
		return
	}
	settings := diag.Pos{File: s.run.Config.File}
	plugins, err := s.run.Python.PossibleVarsPlugins()
	if err != nil {
		s.add(event.Finding{Kind: varsPlugin, Support: event.Missing, Problem: err.Error(), Pos: settings, Certain: true})
	}
	for _, plugin := range plugins {
		finding := event.Finding{Kind: varsPlugin, Name: plugin.Name, Support: event.Missing, Hint: plugin.Problem, Pos: settings, Certain: true}
		if plugin.Path != "" {
			finding.Pos.File = plugin.Path
		}
		if plugin.Problem == "" {
			finding.Support, finding.Problem = event.Bridged, varsPlugin+" "+plugin.Name+" needs Python on this machine"
		}
		s.add(finding)
	}
}
