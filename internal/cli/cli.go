// Package cli reads the command line, wires the parts of a run together, and chooses the exit code.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"

	"goplay/executor"
	"goplay/internal/host/webclient"
	"goplay/internal/output/event"
	"goplay/internal/project/config"
)

// ballast is the size of an allocation that is never touched, and so uses no physical memory. The garbage collector
// counts it as live, which keeps it from running every few megabytes while the heap is small.
const ballast = 24 << 20

// Main runs the command with the name that it was called by and its arguments, and returns its exit code.
func Main(release Release, program string, args []string) int {
	defer runtime.KeepAlive(make([]byte, ballast))
	ctx := webclient.ShareAuthorities(withSignals(context.Background()))
	return execute(ctx, release, filepath.Base(program), args)
}

// execute reads the settings and runs one command line.
func execute(ctx context.Context, release Release, program string, args []string) int {
	settings, configErr := config.Read("")
	if configErr != nil {
		// Use the defaults, so that --help still works and the error can be printed.
		settings = config.Default()
	}
	s := &session{release: release, config: settings}
	err := s.parse(program, args, func(chosen *command, operands []string) error {
		if configErr != nil {
			return configErr
		} else if chosen.runsTasks && settings.Refusal != nil {
			return settings.Refusal
		}
		if chosen.runsTasks {
			s.report = newReport(settings, &s.options, &s.credentials)
		} else {
			s.report = newPlainReport(settings, &s.credentials)
		}
		return chosen.run(ctx, s, operands)
	})
	if s.python != nil {
		s.python.EndHelper()
	}
	if s.report == nil {
		s.report = newPlainReport(settings, nil)
	}
	if _, said := errors.AsType[exitWith](err); !said {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return finish(s.report, err, s.outcome)
}

// finish prints how the run ended, and returns its exit code.
func finish(out *outputs, err error, outcome executor.Outcome) int {
	if _, said := errors.AsType[exitWith](err); err != nil && !said {
		out.Error(err)
	}
	code := exitCode(err, outcome)
	out.Emit(event.Exit{Code: code})
	if err := out.Close(); err != nil && !isBrokenPipe(err) {
		out.Error(fmt.Errorf("output was lost: %w", err))
		return cmp.Or(code, exitError)
	}
	return code
}
