package cli

import (
	"context"
	"errors"

	"goplay/executor"
	"goplay/internal/diag"
	"goplay/internal/output/report"
	"goplay/internal/project/resume"
	"goplay/parser"
)

const playbookProgram = "ansible-playbook"

func playbookCommand() *command {
	root := &command{
		link: playbookProgram, operands: "[flags] PLAYBOOK...", summary: "run playbooks",
		about:  "Runs Ansible playbooks, with the flags and settings of ansible-playbook.",
		groups: playbookGroups, runsTasks: true, run: runPlaybooks,
	}
	root.prepare = func(s *session, operands []string) error {
		name, playbooks, err := root.takeCommand(operands)
		if err != nil {
			return err
		}
		return s.options.takePlaybooks(name, playbooks)
	}
	return root
}

func runPlaybooks(ctx context.Context, s *session, _ []string) error {
	if err := s.record(); err != nil {
		return err
	}
	s.introduce()
	options, err := s.wire(ctx)
	if err != nil {
		return err
	}
	if err := s.options.openPlan(&options); err != nil {
		return err
	}
	if name := s.config.ResumeFile; name != "" && !s.options.onlyLooks() {
		if options.Resume, err = resume.Open(name, options.Check); err != nil {
			return err
		}
	}
	runner := executor.New(options)
	defer runner.Close()

	// A mistake in any playbook is found before the first one runs.
	playbooks := make([]*parser.Playbook, len(s.options.playbooks))
	for i, path := range s.options.playbooks {
		if playbooks[i], err = runner.Load(path); err != nil {
			return err
		}
	}
	if s.options.preflight {
		options.Python.CheckCallbacks(s.pythonCallbacks())
		return s.preflight(ctx, runner, playbooks)
	} else if s.options.onlyLooks() {
		return s.list(ctx, runner, playbooks)
	}
	// Callbacks are chosen first, since the preflight also reads the roles that are only included.
	err = s.withCallbacks(ctx, &options, runner, func(ctx context.Context) (err error) {
		found := runner.Preflight(ctx, playbooks)
		if found.Refusal != nil {
			return found.Refusal
		}
		report.WarnOf(&found, options.Sink)
		s.outcome, err = runner.Run(ctx, playbooks)
		return err
	})
	if err == nil && options.Saved != nil {
		err = s.savePlan(options.Saved)
	} else if options.Plan && exitCode(err, executor.Outcome{}) == exitError && !diag.At(diag.Pos{}, err).Pos.IsZero() {
		// What would end the whole run, such as a missing handler, is as sure a failure as a task's.
		s.report.Error(err)
		return exitWith(exitHostFailed)
	}
	return s.failOnChange(err)
}

// failOnChange returns the error of a run that has ended with err, allowing for --fail-on-change.
func (s *session) failOnChange(err error) error {
	if s.options.failOnChange && s.outcome == (executor.Outcome{Changed: true}) && err == nil {
		s.report.Error(errors.New("a task reported a change, and --fail-on-change is set"))
		return exitWith(exitChanged)
	}
	return err
}
