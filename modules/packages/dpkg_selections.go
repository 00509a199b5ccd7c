package packages

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/internal/host/picture"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var dpkgSelectionsDefinition = modules.Definition{
	Name:         "ansible.builtin.dpkg_selections",
	Summary:      "Holds a Debian package, or sets another of dpkg's selections.",
	ObservesHost: true,
	New:          func() modules.Module { return &dpkgSelections{} },
}

type dpkgSelections struct {
	Name      string `arg:"name,required" doc:"The package."`
	Selection string `arg:"selection,required" choices:"install,hold,deinstall,purge" doc:"What dpkg should want of it."`
}

func (m *dpkgSelections) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	if err := task.Lock(ctx, dpkgDatabase); err != nil {
		return modules.Plan{}, err
	}
	listed, err := hostcmd.Look(ctx, task.Host, "dpkg", "--get-selections", "--", m.Name)
	if err = cmp.Or(err, listed.Err()); err != nil {
		return modules.Plan{}, err
	}
	if view := picture.From(ctx); view != nil {
		plannedSelection(view, m.Name, &listed)
	}
	if strings.Contains(listed.Stderr, "no packages found matching") {
		return modules.Plan{}, hostfile.Failf("Failed to find package '%s' to perform selection '%s'.", m.Name, m.Selection)
	}
	words := strings.Fields(listed.Stdout)
	if len(words) < 2 {
		words = []string{m.Name, "not present"}
	}
	var plan modules.Plan
	var orders strings.Builder
	for row := words; len(row) >= 2; row = row[2:] {
		if row[1] != m.Selection {
			fmt.Fprintln(&orders, row[0], m.Selection)
			plan.Steps = append(plan.Steps, modules.Step{
				Subject: change.Subject{Kind: change.Package, Name: row[0]}, Effect: modules.MayChange,
				Observed: change.State{change.Selection: row[1]}, Wanted: change.State{change.Selection: m.Selection},
			})
		}
	}
	plan.Result.Set("before", words[1], "after", m.Selection)
	if len(plan.Steps) == 0 {
		plan.Reason = "the selection of " + m.Name + " is " + m.Selection + " already"
		return plan, nil
	}
	feed(&plan.Steps[len(plan.Steps)-1], orders.String(), "dpkg", "--set-selections")
	return plan, nil
}

// feed makes a step run a tool that takes its orders on standard input. The task has changed once that succeeds.
func feed(step *modules.Step, input string, argv ...string) {
	step.Effect, step.Actions = modules.Changes, []change.Action{change.Command{Argv: argv, Stdin: input, Finishes: true, MayFail: true}}
	step.Report = func(_ context.Context, done change.Done, result *modules.Result) error {
		out := done.Last()
		// dpkg passes over a package that it has never seen, and exits with zero.
		if done.Err != nil || out.Code == 0 && !strings.Contains(out.Stderr, "not in status nor available database") {
			return done.Err
		}
		result.Fields = nil
		return hostfile.Failf("%s", cmp.Or(out.Stderr, fmt.Sprint(out.Err())))
	}
}
