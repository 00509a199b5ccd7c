package control

import (
	"context"
	"fmt"
	"math"
	"time"

	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
)

var pauseDefinition = modules.Definition{
	Name:            "ansible.builtin.pause",
	Traits:          event.WaitsForPerson | event.Waits,
	Summary:         "Waits for a time, or for an answer at the terminal.",
	Notes:           "Ctrl-C offers to go on or abort. Without a terminal, a prompt warns and goes on.",
	OncePerPlay:     true,
	LeavesHostAlone: true,
	New:             func() modules.Module { return new(pause) },
}

type pause struct {
	Seconds *float64 `arg:"seconds" excludes:"minutes" doc:"Whole seconds to wait; at least 1."`
	Minutes *float64 `arg:"minutes" doc:"Whole minutes to wait."`
	Prompt  string   `arg:"prompt" doc:"Text to show. Without a time, the answer becomes user_input."`
	Echo    bool     `arg:"echo" default:"true" doc:"Show the answer as it is typed."`
}

const interruptHelp = "(ctrl+C then 'C' = continue early, ctrl+C then 'A' = abort)"

func (m *pause) Plan(_ context.Context, task *modules.Task) (modules.Plan, error) {
	return modules.Plan{Steps: []modules.Step{{
		Effect: modules.Harmless,
		Apply: func(ctx context.Context, result *modules.Result) error {
			start := time.Now()
			answer, err := m.wait(ctx, task, result)
			if err == nil {
				m.describe(result, start, answer)
			}
			return err
		},
	}}}, nil
}

// duration is zero when the pause waits for an answer.
func (m *pause) duration() time.Duration {
	var seconds float64
	switch {
	case m.Seconds != nil:
		seconds = math.Trunc(*m.Seconds)
	case m.Minutes != nil:
		seconds = math.Trunc(*m.Minutes) * 60
	default:
		return 0
	}
	return time.Duration(min(max(seconds, 1), math.MaxInt32)) * time.Second
}

func (m *pause) wait(ctx context.Context, task *modules.Task, result *modules.Result) (answer string, err error) {
	hidden, question := "", m.Prompt
	if !m.Echo {
		hidden = " (output is hidden)"
	}
	if question == "" {
		question = "Press enter to continue, Ctrl+C to interrupt"
	}
	prompt, duration := fmt.Sprintf("[%s]\n%s%s:", task.Name, question, hidden), m.duration()
	switch {
	case duration > 0:
		task.Console.Say(fmt.Sprintf("Pausing for %d seconds%s", duration/time.Second, hidden))
		if m.Prompt == "" {
			prompt = interruptHelp
		} else {
			task.Console.Say(interruptHelp)
		}
	case !task.Console.Interactive():
		result.Warnings = append(result.Warnings, "Not waiting for response to prompt as stdin is not interactive")
		return "", nil
	}
	return task.Console.Pause(ctx, duration, prompt, m.Echo)
}

func (m *pause) describe(result *modules.Result, start time.Time, answer string) {
	const layout = "2006-01-02 15:04:05.000000"
	stop := time.Now()
	result.Secret = !m.Echo
	amount, unit := stop.Sub(start).Minutes(), "minutes"
	if m.Seconds != nil {
		amount, unit = stop.Sub(start).Seconds(), "seconds"
	}
	result.Set("rc", 0, "stderr", "", "stdout", "Paused for "+value.Str(math.Round(amount*100)/100)+" "+unit,
		"start", start.Format(layout), "stop", stop.Format(layout), "delta", int(stop.Sub(start).Seconds()),
		"echo", m.Echo, "user_input", answer)
}
