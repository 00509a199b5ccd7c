package accounts

import (
	"context"
	"slices"
	"strings"

	"goplay/internal/host/hostcmd"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var getentDefinition = modules.Definition{
	Name:      "ansible.builtin.getent",
	Traits:    event.GivesFacts,
	Summary:   "Reads a database of the host, such as its users, into the fact getent_DATABASE.",
	OnlyReads: true,
	Inert:     true,
	New:       func() modules.Module { return &getent{} },
}

type getent struct {
	Database string  `arg:"database,required" doc:"Database to read, such as passwd, group or hosts."`
	Key      *string `arg:"key" doc:"Entry to read; all of them if left out."`
	Service  string  `arg:"service" doc:"Ask only this name service, such as files."`
	Split    string  `arg:"split" doc:"What separates fields: by default a colon for account databases, and otherwise blanks."`
	FailKey  bool    `arg:"fail_key" default:"true" doc:"Fail if the key is missing."`
}

// The exit codes of getent.
const (
	unknownDatabase = 1
	unknownKey      = 2
	cannotEnumerate = 3
)

func (m *getent) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	operands := []string{m.Database}
	if m.Key != nil {
		operands = append(operands, *m.Key)
	}
	argv := command{"getent"}
	argv.addText("-s", m.Service)
	// Not every getent knows "--".
	argv.addIf(slices.ContainsFunc(operands, func(s string) bool { return strings.HasPrefix(s, "-") }), "--")
	out, err := hostcmd.Ask(ctx, task.Host, append(argv, operands...)...)
	if err != nil {
		return modules.Plan{}, err
	}
	const missing = "One or more supplied key could not be found in the database."
	plan := modules.Plan{Reason: "read the " + m.Database + " database"}
	entries := m.parse(out.Stdout)
	switch {
	case out.Code == unknownDatabase:
		return plan, hostfile.Failf("Missing arguments, or database unknown.")
	case out.Code == unknownKey && m.FailKey:
		return plan, hostfile.Failf(missing)
	case out.Code == unknownKey:
		entries.Set(value.Optional(m.Key), nil)
		plan.Result.Set("msg", missing)
	case out.Code == cannotEnumerate:
		return plan, hostfile.Failf("Enumeration not supported on this database.")
	case out.Code != 0:
		return plan, out.Err()
	}
	plan.Result.Facts = value.NewMap("getent_"+m.Database, entries)
	return plan, nil
}

// parse maps each entry's first field to its others, or to a list of such lists if the first field repeats.
func (m *getent) parse(text string) *value.Map {
	separator := m.Split
	if separator == "" && slices.Contains([]string{"passwd", "shadow", "group", "gshadow"}, m.Database) {
		separator = ":"
	}
	entries, seen := value.NewMap(), map[string][]any{}
	for line := range value.Lines(text, false) {
		fields := strings.Fields(line)
		if separator != "" {
			fields = strings.Split(line, separator)
		}
		if len(fields) == 0 {
			continue
		}
		key := fields[0]
		if seen[key] = append(seen[key], value.List(fields[1:])); len(seen[key]) == 1 {
			entries.Set(key, seen[key][0])
		} else {
			entries.Set(key, seen[key])
		}
	}
	return entries
}
