package main

import (
	"fmt"
	"os"
	"slices"

	"golang.org/x/term"

	"goplay/internal/awx"
	"goplay/internal/config"
	"goplay/internal/diag"
	"goplay/internal/event"
	"goplay/internal/report"
	"goplay/modules"
)

// stdoutCallbacks are the values of stdout_callback that goplay has, by their short names.
var stdoutCallbacks = map[string]func(*config.Display){
	"default": func(*config.Display) {},
	"yaml":    func(d *config.Display) { d.ResultFormat = "yaml" },
	"skippy":  func(d *config.Display) { d.SkippedHosts = false },
}

// reporter is where all output goes.
type reporter interface {
	event.Sink
	Say(text string)
	Warn(diag.Warning)
	Error(error)
	Flush()
	Close() error
}

func newReport(c *config.Config, check bool) reporter {
	display, warnings := c.Display, slices.Clone(c.Warnings)
	open := func(options report.Options) reporter { return report.NewText(options) }
	if display.Callback == awx.Callback {
		display.Callback = "default"
		if job, err := awx.JobFromEnvironment(); err != nil {
			warnings = append(warnings, diag.Warning{Name: "no_job_events", Msg: "no job events are sent: " + err.Error()})
		} else {
			display.Callback = job.TextCallback
			open = func(options report.Options) reporter { return awx.NewReporter(job, options) }
		}
	}
	if configure, ok := stdoutCallbacks[modules.ShortName(display.Callback)]; ok {
		configure(&display)
	} else {
		warnings = append(warnings, unknownCallback(display.Callback, "the default output is used"))
	}
	for _, name := range display.Callbacks {
		if _, ok := stdoutCallbacks[modules.ShortName(name)]; !ok {
			warnings = append(warnings, unknownCallback(name, "the run goes on without it"))
		}
	}
	stdout := int(os.Stdout.Fd())
	columns, _, _ := term.GetSize(stdout)
	out := open(report.Options{
		Stdout: os.Stdout, Stderr: os.Stderr, Display: display, Verbosity: c.Verbosity, Check: check, Columns: columns,
		Color: display.ForceColor || !display.NoColor && term.IsTerminal(stdout) && os.Getenv("TERM") != "dumb",
	})
	for _, warning := range warnings {
		out.Warn(warning)
	}
	return out
}

func unknownCallback(name, consequence string) diag.Warning {
	return diag.Warning{Name: "unknown_callback", Msg: fmt.Sprintf("goplay has no callback %q, so %s", name, consequence)}
}
