package control

import (
	"context"
	"errors"

	"goplay/internal/host/transport"
	"goplay/modules"
)

var pingDefinition = modules.Definition{
	Name:    "ansible.builtin.ping",
	Summary: "Checks that the host can be logged in to and answers.",
	Inert:   true,
	New:     func() modules.Module { return new(ping) },
}

type ping struct {
	Data string `arg:"data" default:"pong" doc:"Text to return as ping. With crash, the task fails."`
}

func (m *ping) Plan(ctx context.Context, task *modules.Task) (plan modules.Plan, err error) {
	// An open connection proves nothing: the host may have gone since the last task.
	if _, err := task.Host.Inspect(ctx, transport.Query{Path: "/"}); err != nil {
		return plan, err
	}
	if m.Data == "crash" {
		return plan, errors.New("boom")
	}
	plan.Result.Set("ping", m.Data)
	return plan, nil
}
