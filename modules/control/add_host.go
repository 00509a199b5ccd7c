package control

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/value"
	"goplay/modules"
)

var addHostDefinition = modules.Definition{
	Name:        "ansible.builtin.add_host",
	Summary:     "Adds a host to the inventory for the rest of the run.",
	OncePerPlay: true,
	New:         func() modules.Module { return new(addHost) },
}

type addHost struct {
	Name   string     `arg:"name,required" alias:"host,hostname" doc:"Name of the host, with an optional :port."`
	Groups any        `arg:"groups" alias:"group,groupname" doc:"Groups to put it in, as a list or with commas between."`
	Vars   *value.Map `arg:"key_value,rest" doc:"Every other option is a variable of the host."`
}

func (m *addHost) Plan(_ context.Context, task *modules.Task) (modules.Plan, error) {
	if m.Name == "" {
		return modules.Plan{}, errors.New("the name of the host to add is empty")
	}
	groups, err := m.groupNames()
	if err != nil {
		return modules.Plan{}, err
	}
	name, vars := m.Name, m.Vars.Clone()
	if host, portText, err := net.SplitHostPort(name); err == nil && host != "" {
		if port, err := strconv.ParseUint(portText, 10, 16); err == nil {
			name = host
			vars.Set("ansible_ssh_port", int(port))
		}
	}
	var result modules.Result
	result.Set("add_host", value.NewMap("host_name", name, "groups", value.List(groups), "host_vars", vars))
	return inRun(result, func(result *modules.Result) (err error) {
		result.Changed, err = task.State.AddHost(name, groups, vars)
		return err
	}), nil
}

func (m *addHost) groupNames() ([]string, error) {
	if !value.Truth(m.Groups) {
		return nil, nil
	}
	items, isList := value.Items(m.Groups)
	if text, isText := m.Groups.(string); isText {
		items = value.List(strings.Split(text, ","))
	} else if !isList {
		return nil, fmt.Errorf("groups must be a list or a string, not %s", value.TypeName(m.Groups))
	}
	var names []string
	for _, item := range items {
		if name := strings.TrimSpace(value.Str(item)); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, nil
}
