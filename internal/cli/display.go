package cli

import (
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/term"

	"goplay/internal/diag"
	"goplay/internal/output/awx"
	"goplay/internal/output/credential"
	"goplay/internal/output/report"
	"goplay/internal/project/config"
	"goplay/modules"
)

// stdoutCallbacks are the values of stdout_callback that goplay has, by their short names.
var stdoutCallbacks = map[string]func(*config.Display){
	"default": func(*config.Display) {},
	"yaml":    func(d *config.Display) { d.ResultFormat = "yaml" },
	"skippy":  func(d *config.Display) { d.SkippedHosts = false },
	"json":    func(*config.Display) {},
	"minimal": func(*config.Display) {},
	"oneline": func(*config.Display) {},
	"debug":   func(*config.Display) {},
}

// styles holds those of them that print results in a form of their own.
var styles = map[string]report.Style{"minimal": report.MinimalStyle, "oneline": report.OneLineStyle, "debug": report.DebugStyle}

// printsAllResults reports whether the output shows every result, even gathered facts.
func printsAllResults(c *config.Config) bool {
	style := styles[modules.ShortName(c.Display.Callback)]
	return style == report.MinimalStyle || style == report.OneLineStyle
}

// timingCallbacks are the values of callbacks_enabled that stand for --timings.
var timingCallbacks = []string{"profile_tasks", "timer"}

// printsDocument reports whether standard output is the JSON document of a run.
func (o *options) printsDocument(c *config.Config) bool {
	return modules.ShortName(c.Display.Callback) == "json" && (len(o.playbooks) > 0 || o.adhoc) && !o.onlyLooks() && o.command != planCommand
}

func newReport(c *config.Config, o *options, credentials *credential.Set) *outputs {
	shown, warnings := c.Display, slices.Clone(c.Warnings)
	open := func(options report.Options) display { return report.NewText(options) }
	if o.command == planCommand {
		tasks := o.explain || o.live || o.timings || len(o.explainVars) > 0 || c.Verbosity > 0
		open = func(options report.Options) display { return report.NewPlan(options, tasks) }
		if name := modules.ShortName(shown.Callback); name == "json" || shown.Callback == awx.Callback {
			warnings = append(warnings, diag.Warning{Name: "unused_setting", Msg: "a plan does not use the callback " + name, Hint: "--events writes a plan as JSON"})
			shown.Callback = "default"
		}
	} else if shown.Callback == awx.Callback {
		shown.Callback = "default"
		if job, err := awx.JobFromEnvironment(); err != nil {
			warnings = append(warnings, diag.Warning{Name: "no_job_events", Msg: "no job events are sent: " + err.Error()})
		} else {
			shown.Callback = job.TextCallback
			open = func(options report.Options) display { return awx.NewReporter(job, options, credentials) }
		}
	}
	if configure, ok := stdoutCallbacks[modules.ShortName(shown.Callback)]; ok {
		configure(&shown)
	} else {
		warnings = append(warnings, diag.Warning{
			Name: "unknown_callback", Msg: fmt.Sprintf("goplay has no callback %q, so the default output is used", shown.Callback),
		})
	}
	timings := o.timings || slices.ContainsFunc(shown.Callbacks, func(name string) bool { return slices.Contains(timingCallbacks, modules.ShortName(name)) })
	options := textOptions(c, o, shown)
	if options.Timings = timings; o.command != planCommand {
		options.Style = styles[modules.ShortName(shown.Callback)]
	}
	out := &outputs{display: open(options), credentials: credentials}
	for _, warning := range warnings {
		out.Warn(warning)
	}
	return out
}

// newPlainReport opens the output of a command that runs no task, to which no callback applies.
func newPlainReport(c *config.Config, credentials *credential.Set) *outputs {
	out := &outputs{display: report.NewText(textOptions(c, &options{}, c.Display)), credentials: credentials}
	for _, warning := range c.Warnings {
		out.Warn(warning)
	}
	return out
}

func textOptions(c *config.Config, o *options, display config.Display) report.Options {
	stdout := int(os.Stdout.Fd())
	columns, _, _ := term.GetSize(stdout)
	screen := term.IsTerminal(stdout) && os.Getenv("TERM") != "dumb"
	options := report.Options{
		Stdout: os.Stdout, Stderr: os.Stderr, Display: display, Verbosity: c.Verbosity, Check: o.check, Columns: columns,
		Color: display.ForceColor || !display.NoColor && screen, Explain: o.explain, Focus: o.focus,
		Summary:       len(o.playbooks) > 0 && o.command != planCommand,
		AnsibleErrors: o.syntaxCheck && o.asAnsible,
		// AWX's runner uses a terminal too, but no person watches it, so it gets no status line.
		Status: screen && display.StatusLine && c.Display.Callback != awx.Callback,
	}
	if o.printsDocument(c) {
		options.Stdout, options.SayOnStderr, options.Status = io.Discard, true, false
		if o.explain || o.live || o.timings || len(o.explainVars) > 0 {
			options.Stdout = os.Stderr
		}
	}
	return options
}
