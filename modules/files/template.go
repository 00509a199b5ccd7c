package files

import (
	"context"
	"os"
	"path/filepath"

	"goplay/internal/host/readahead"
	"goplay/internal/output/event"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var templateDefinition = modules.Definition{
	Name:          "ansible.builtin.template",
	Traits:        event.RendersTemplate,
	ObservesFiles: true,
	Summary:       "Renders a Jinja template into a file on the host.",
	New:           func() modules.Module { return &template{} },
}

type template struct {
	hostfile.Template
	destination
	Newline string `arg:"newline_sequence" default:"\\n" doc:"Line ending of the result: \\n, \\r or \\r\\n."`
}

func (m *template) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	// The question does not depend on the text, which may need a result that is still to come, or be slow to render.
	if readahead.IsGuess(ctx) {
		if _, err := m.look(ctx, task, filepath.Base(m.Src), m.linkQueries()...); err != nil {
			return modules.Plan{}, err
		}
	}
	source, err := m.Render(task, m.Dest, m.Newline)
	if err != nil {
		return modules.Plan{}, err
	}
	info, err := os.Stat(source.Name)
	if err != nil {
		return modules.Plan{}, err
	}
	plan, err := m.deliver(ctx, task, parcel{Source: source, base: filepath.Base(source.Name), mode: localMode(info)})
	plan.Result.Warnings = append(plan.Result.Warnings, m.Warnings()...)
	return plan, err
}
