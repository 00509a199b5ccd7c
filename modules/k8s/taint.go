package k8s

import (
	"context"
	"errors"
	"slices"
	"strings"

	"goplay/internal/lazy"
	"goplay/internal/value"
	"goplay/modules"
)

type taint struct {
	Name    string       `arg:"name,required" doc:"Name of the node."`
	Taints  []*value.Map `arg:"taints,required" doc:"Taints, each with a key, an effect and perhaps a value. Without an effect, absent removes all with that key."`
	State   string       `arg:"state" default:"present" choices:"present,absent" doc:"Whether the node has them."`
	Replace bool         `arg:"replace" doc:"Remove the other taints, except those that Kubernetes itself keeps."`
	access
}

func (m *taint) Validate() error {
	if slices.ContainsFunc(m.Taints, func(one *value.Map) bool { return textAt(one, "key") == "" }) {
		return errors.New("each taint needs a key")
	}
	return required("name", m.Name)
}

func (m *taint) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	c, err := m.reach(ctx, task)
	if err != nil {
		return modules.Plan{}, err
	}
	b := newBatch(c, task, waiting{})
	b.intent, b.shape = []any{m.State, m.Replace, value.List(m.Taints)}, fieldsShape(m.result)
	b.ignored.when(m.Replace && m.State == "absent", "replace", "with state: absent")
	if err := b.editNode(ctx, m.Name, "taints", m.edited); err != nil {
		return modules.Plan{}, err
	}
	return b.plan(ctx)
}

func covers(wanted *value.Map, stored any) bool {
	effect := textAt(wanted, "effect")
	return textAt(wanted, "key") == textAt(stored, "key") && (effect == "" || effect == textAt(stored, "effect"))
}

// edited returns the taints that the node is to have. Those that stay keep their order and their timeAdded.
func (m *taint) edited(old any) any {
	var next []any
	for _, stored := range listAt(old) {
		i := slices.IndexFunc(m.Taints, func(wanted *value.Map) bool { return covers(wanted, stored) })
		switch {
		case i < 0 && (m.State == "absent" || !m.Replace || strings.HasPrefix(textAt(stored, "key"), "node.kubernetes.io/")):
			next = append(next, stored)
		case i >= 0 && m.State == "present":
			next = append(next, withDefault(without(mapAt(stored), "value"), textAt(m.Taints[i], "value"), "value"))
		}
	}
	for _, wanted := range m.Taints {
		if m.State == "present" && !slices.ContainsFunc(next, func(stored any) bool { return covers(wanted, stored) }) {
			next = append(next, withDefault(without(wanted, "value"), textAt(wanted, "value"), "value"))
		}
	}
	if next == nil && old == nil {
		return nil
	}
	return value.List(next)
}

// result gives the node where kubernetes.core does, and in the spelling of Python's client.
func (m *taint) result(b *batch) *value.Map {
	e := b.entries[0]
	taints := listAt(e.after, "spec", "taints")
	if e.changed && !e.written || m.State == "absent" && (e.changed || len(taints) > 0) {
		return value.NewMap("result", value.NewMap())
	}
	var complete any
	for _, one := range taints {
		filled := value.NewMap("effect", nil, "key", nil, "timeAdded", nil, "value", nil)
		filled.Update(mapAt(one))
		complete = append(listAt(complete), filled)
	}
	return value.NewMap("result", snakeCased(b.cluster.forecast.shown(e.target, with(e.after, complete, "spec", "taints"))))
}

var (
	wordStart = lazy.Regexp(`([a-z0-9])([A-Z])`)
	// keyedByUsers names the dicts of a node whose keys are not fields.
	keyedByUsers = []string{"labels", "annotations", "capacity", "allocatable", "fieldsV1"}
)

func snakeCased(v any) any {
	switch v := v.(type) {
	case *value.Map:
		renamed := value.NewMap()
		for key, inner := range v.All() {
			if name, isText := key.(string); isText {
				if key = strings.ToLower(wordStart().ReplaceAllString(name, "${1}_$2")); !slices.Contains(keyedByUsers, name) {
					inner = snakeCased(inner)
				}
			}
			renamed.Set(key, inner)
		}
		return renamed
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = snakeCased(item)
		}
		return items
	}
	return v
}
