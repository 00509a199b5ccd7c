package packages

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"goplay/internal/event"
	"goplay/internal/transport"
	"goplay/modules"
	"goplay/modules/internal/hostcmd"
	"goplay/modules/internal/hostfile"
)

var dpkgSelectionsDefinition = modules.Definition{
	Name:    "ansible.builtin.dpkg_selections",
	Summary: "Holds a Debian package, or sets another of dpkg's selections.",
	New:     func() modules.Module { return &dpkgSelections{} },
}

type dpkgSelections struct {
	Name      string `arg:"name,required" doc:"The package."`
	Selection string `arg:"selection,required" choices:"install,hold,deinstall,purge" doc:"What dpkg should want of it."`
}

func (m *dpkgSelections) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	if err := task.Lock(ctx, dpkgDatabase); err != nil {
		return modules.Plan{}, err
	}
	listed, err := hostcmd.Run(ctx, task.Host, "dpkg", "--get-selections", "--", m.Name)
	if err != nil {
		return modules.Plan{}, err
	}
	words := strings.Fields(listed)
	if len(words) < 2 {
		return modules.Plan{}, hostfile.Failf("Failed to find package '%s' to perform selection '%s'.", m.Name, m.Selection)
	}
	var plan modules.Plan
	var before, after strings.Builder
	for row := words; len(row) >= 2; row = row[2:] {
		if row[1] != m.Selection {
			fmt.Fprintln(&before, row[0], row[1])
			fmt.Fprintln(&after, row[0], m.Selection)
		}
	}
	plan.Result.Set("before", words[1], "after", m.Selection)
	if after.Len() == 0 {
		plan.Reason = "the selection is " + m.Selection + " already"
		return plan, nil
	}
	step := feedStep(task.Host, fmt.Sprintf("%s, wanted %s", strings.TrimSpace(before.String()), m.Selection), after.String(), "dpkg", "--set-selections")
	if task.Diff {
		step.Diffs = []event.Diff{{Before: before.String(), After: after.String()}}
	}
	plan.Steps = []modules.Step{step}
	return plan, nil
}

// feedStep is a step that gives a tool its orders on standard input.
func feedStep(host transport.Host, reason, input string, argv ...string) modules.Step {
	return modules.Step{Reason: reason, Apply: func(ctx context.Context, _ *modules.Result) error {
		out, err := hostcmd.Do(ctx, host, transport.Command{Argv: argv, Stdin: strings.NewReader(input)})
		return cmp.Or(err, out.Err())
	}}
}
