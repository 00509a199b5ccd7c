package control

import (
	"cmp"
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
	Name:             "ansible.builtin.add_host",
	Summary:          "Adds a host to the inventory for the rest of the run.",
	OncePerPlay:      true,
	ChangesInventory: true,
	Inert:            true,
	LeavesHostAlone:  true,
	New:              func() modules.Module { return new(addHost) },
}

type addHost struct {
	Name      string     `arg:"name" doc:"Name of the host, with an optional :port."`
	Hostname  string     `arg:"hostname" doc:"The same, if name is not given."`
	Groups    any        `arg:"groups" doc:"Groups to put it in, as a list or with commas between."`
	Groupname any        `arg:"groupname" doc:"The same. It wins over groups."`
	Vars      *value.Map `arg:"key_value,rest" doc:"Every other option is a variable of the host. Of these, host and group also stand in for a missing name and groups."`
}

// Validate settles which spelling gives the name and the groups.
func (m *addHost) Validate() error {
	if host := m.Vars.Value("host"); m.Name == "" && m.Hostname == "" && host != nil {
		m.Name = value.Str(host)
	}
	if m.Groupname != nil {
		m.Groups = m.Groupname
	} else if m.Groups == nil {
		m.Groups = m.Vars.Value("group")
	}
	if m.Name = cmp.Or(m.Name, m.Hostname); m.Name == "" {
		return errors.New("name, host or hostname needs to be provided")
	}
	return nil
}

func (m *addHost) Plan(_ context.Context, task *modules.Task) (modules.Plan, error) {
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
