package packages

import (
	"context"
	"strings"
	"sync/atomic"

	"goplay/internal/host/change"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var packageDefinition = modules.Definition{
	Name:         "ansible.builtin.package",
	Manages:      change.Package,
	Summary:      "Installs or removes packages with the host's own package manager.",
	Notes:        "Every option but use goes to the manager's module. For others than apt, dnf and yum, that is Ansible's, which needs Python.",
	ObservesHost: true,
	New:          func() modules.Module { return &anyPackage{} },
}

var backends = map[string]*modules.Definition{
	"apt": &aptDefinition, "dnf": &dnfDefinition, "dnf5": &dnf5Definition, "yum": &dnfDefinition,
}

type anyPackage struct {
	Use  string     `arg:"use" default:"auto" doc:"The module to use. With auto, ansible_package_use or the host decides."`
	Rest *value.Map `arg:"name,rest" doc:"The options of that module, such as name and state."`
}

func (m *anyPackage) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	name, err := m.manager(ctx, task)
	if err != nil {
		return modules.Plan{}, err
	}
	if name == "unknown" {
		return modules.Plan{}, hostfile.Failf(`Could not detect a package manager. Try using the "use" option.`)
	}
	return task.PlanBackend(ctx, name, backends[modules.ShortName(name)], m.Rest)
}

func (m *anyPackage) manager(ctx context.Context, task *modules.Task) (string, error) {
	if m.Use != "auto" {
		return m.Use, nil
	}
	if chosen, defined, err := task.Templates.Var("ansible_package_use"); err != nil || defined && value.Truth(chosen) {
		return value.Str(chosen), err
	}
	if fact, ok := task.State.Fact("pkg_mgr"); ok && value.Truth(fact) {
		return value.Str(fact), nil
	}
	account, err := task.Host.Account(ctx)
	if err != nil {
		return "", err
	}
	known := task.State.Shared("package manager of "+account.Machine, func() any { return new(atomic.Value) }).(*atomic.Value)
	if name, ok := known.Load().(string); ok {
		return name, nil
	}
	found, err := survey(ctx, task.Host, "managers")
	if err != nil {
		return "", err
	}
	name := strings.Fields(found["managers"] + " unknown")[0]
	// Another manager can be installed in the run, but Debian's own stays the first choice.
	if _, isDebian := found["debian"]; isDebian {
		known.Store(name)
	}
	return name, nil
}
