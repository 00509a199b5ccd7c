package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"goplay/internal/diag"
	"goplay/internal/value"
	"goplay/jinja"
)

// constructor is the constructed plugin: it makes variables and groups from the hosts that were read before it.
type constructor struct {
	*graph
	settings            *value.Map
	compose, conditions *value.Map
	keyed               []*value.Map
	strict              bool
}

func (g *graph) readConstructed(settings *value.Map) error {
	c := &constructor{graph: g, settings: settings, strict: setting(settings, "strict", false)}
	if err := c.parse(); err != nil {
		return err
	}
	for _, m := range g.members {
		if err := c.construct(m); err != nil {
			return err
		}
	}
	return nil
}

func setting(settings *value.Map, name string, fallback bool) bool {
	if set, ok := value.ParseBool(settings.Value(name)); ok {
		return set
	}
	return fallback
}

func (c *constructor) parse() error {
	wrong := func(name, want string) error {
		return diag.Errorf(diag.Syntax, c.settings.PosOf(name), "%s must be %s", name, want)
	}
	known := []string{"plugin", "strict", "compose", "groups", "keyed_groups", "leading_separator", "use_extra_vars", "use_vars_plugins"}
	for key, v := range c.settings.All() {
		name := value.Str(key)
		_, isMap := v.(*value.Map)
		_, isList := v.([]any)
		switch {
		case !slices.Contains(known, name):
			c.Warn(diag.Warning{Name: "inventory_entry", Pos: c.settings.PosOf(key),
				Msg: "The constructed plugin has no option " + name, Hint: diag.DidYouMean(name, known)})
		case (name == "compose" || name == "groups") && v != nil && !isMap:
			return wrong(name, "a dictionary")
		case name == "keyed_groups" && v != nil && !isList:
			return wrong(name, "a list")
		}
	}
	c.compose, _ = c.settings.Value("compose").(*value.Map)
	c.conditions, _ = c.settings.Value("groups").(*value.Map)
	entries, _ := c.settings.Value("keyed_groups").([]any)
	for _, item := range entries {
		entry, _ := item.(*value.Map)
		if entry.Len() == 0 {
			return wrong("keyed_groups", "a list of dictionaries")
		}
		if entry.Value("default_value") != nil && entry.Value("trailing_separator") != nil {
			return diag.Errorf(diag.Syntax, entry.Pos(), "default_value and trailing_separator cannot be used together")
		}
		c.keyed = append(c.keyed, entry)
	}
	return nil
}

// tolerate ignores an expression's error unless the plugin is strict. It never ignores a feature that goplay lacks.
func (c *constructor) tolerate(err error, pos diag.Pos, what string, m *member) error {
	if kind := diag.KindOf(err); c.strict || kind == diag.Unsupported {
		return diag.Errorf(kind, pos, "could not %s for host %s: %s", what, m.Name, diag.At(pos, err).Msg)
	}
	return nil
}

func (c *constructor) construct(m *member) error {
	scope, err := c.scope(m)
	if err != nil {
		return err
	}
	for name, expression := range c.compose.All() {
		ev, pos := c.evaluator(scope, true), c.compose.PosOf(name)
		if v, err := ev.Expression(expression, pos); err == nil {
			composed := value.NewMap()
			composed.SetAt(name, value.Mark(v, ev.Marks()), pos)
			c.setVars(m.vars, composed)
		} else if err := c.tolerate(err, pos, "set "+value.Str(name), m); err != nil {
			return err
		}
	}
	if scope, err = c.scope(m); err != nil {
		return err
	}
	for name, condition := range c.conditions.All() {
		pos := c.conditions.PosOf(name)
		holds, err := c.evaluator(scope, false).Condition(condition, pos)
		if err != nil {
			err = c.tolerate(err, pos, "decide on group "+value.Str(name), m)
		} else if holds {
			_, err = c.place(m, value.Str(name))
		}
		if err != nil {
			return diag.At(pos, err)
		}
	}
	for _, entry := range c.keyed {
		if err := c.keyedGroups(m, entry, scope); err != nil {
			return diag.At(entry.Pos(), err)
		}
	}
	return nil
}

func (c *constructor) place(m *member, name string) (*group, error) {
	grp, err := c.addGroup(safeName(name))
	if err == nil {
		c.join(grp, m)
	}
	return grp, err
}

func (c *constructor) keyedGroups(m *member, entry, scope *value.Map) error {
	key, err := c.evaluator(scope, true).Expression(entry.Value("key"), entry.PosOf("key"))
	if err != nil {
		return c.tolerate(err, entry.Pos(), "work out the key", m)
	}
	separator := "_"
	if entry.Has("separator") {
		separator = value.Str(entry.Value("separator"))
	}
	names, err := keyNames(key, entry, separator)
	if err != nil {
		return err
	} else if names == nil {
		return c.tolerate(errors.New("it is empty"), entry.Pos(), "use the key", m)
	}
	parentName, err := c.evaluator(scope, false).Resolve(entry.Value("parent_group"))
	if err != nil {
		return c.tolerate(err, entry.Pos(), "name the parent group", m)
	}
	prefix := value.Str(cmp.Or(entry.Value("prefix"), any("")))
	if prefix != "" || setting(c.settings, "leading_separator", true) {
		prefix += separator
	}
	for _, name := range names {
		grp, err := c.place(m, prefix+name)
		if err != nil {
			return err
		}
		if _, omitted := parentName.(value.Omit); omitted || !value.Truth(parentName) {
			continue
		}
		parent, err := c.addGroup(safeName(value.Str(parentName)))
		if err == nil {
			_, err = c.adopt(parent, grp)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// keyNames returns the group names that a key stands for, without their prefix: nil if the key has no value at all.
func keyNames(key any, entry *value.Map, separator string) ([]string, error) {
	fallback := entry.Value("default_value")
	orDefault := func(v any) string {
		if (v == nil || v == "") && fallback != nil {
			v = fallback
		}
		return value.Str(v)
	}
	names := []string{}
	switch key := key.(type) {
	case nil, string:
		if !value.Truth(key) && fallback == nil {
			return nil, nil
		}
		return []string{orDefault(key)}, nil
	case []any:
		for _, item := range key {
			names = append(names, orDefault(item))
		}
		return names, nil
	case *value.Map:
		for name, v := range key.All() {
			if v == "" && !setting(entry, "trailing_separator", true) {
				names = append(names, value.Str(name))
			} else {
				names = append(names, value.Str(name)+separator+orDefault(v))
			}
		}
		return names, nil
	}
	if !value.Truth(key) {
		return nil, nil
	}
	return nil, fmt.Errorf("the key of a keyed group must give a string, a list or a dictionary, not %s", value.TypeName(key))
}

// scope merges the variables that the host has so far into one map.
func (c *constructor) scope(m *member) (*value.Map, error) {
	var dirs []string
	if setting(c.settings, "use_vars_plugins", false) {
		dirs = c.files.dirs
	}
	// A group without parents joins the group "all" only after the last source. Until then it gets no variables from "all".
	layers, err := c.layers(m, dirs, anyStage, slices.Contains(walk(m.groups, parentsOf), c.all))
	scope := value.NewMap()
	for _, layer := range layers {
		c.setVars(scope, layer.Vars)
	}
	return scope, err
}

func (c *constructor) evaluator(scope *value.Map, takesExtraVars bool) *jinja.Evaluator {
	if takesExtraVars && setting(c.settings, "use_extra_vars", c.Config.InventoryUsesExtraVars) {
		scope = scope.Clone()
		c.setVars(scope, c.ExtraVars)
	}
	world := expressionScope{graph: c.graph, vars: scope}
	return c.Engine.Evaluator(world, world)
}
