package k8s

import (
	"cmp"
	"context"
	"errors"

	"goplay/internal/value"
	"goplay/modules"
)

type lookupOptions struct {
	manifests
	ResourceName  string `arg:"resource_name"`
	LabelSelector string `arg:"label_selector"`
	FieldSelector string `arg:"field_selector"`
	ClusterInfo   string `arg:"cluster_info" choices:"version,api_groups"`
	access
}

// lookup reads objects from the controller.
func lookup(ctx context.Context, around modules.Surroundings, terms []any, options *value.Map) ([]any, error) {
	if len(terms) > 0 {
		return nil, errors.New("it takes only named options, such as kind='Pod'")
	}
	var o lookupOptions
	if err := modules.Decode("k8s", &o, options); err != nil {
		return nil, err
	}
	s, err := newSite(ctx, around, true)
	if err != nil {
		return nil, err
	}
	c, err := o.reachFrom(ctx, s)
	if err != nil {
		return nil, err
	}
	switch o.ClusterInfo {
	case "version":
		version, err := c.version(ctx)
		return []any{version}, err
	case "api_groups":
		groups, err := c.groups(ctx, true)
		names := []any{}
		for _, group := range groups {
			names = append(names, textAt(group, "name"))
		}
		return []any{names}, err
	}
	return o.find(ctx, c)
}

func (o lookupOptions) find(ctx context.Context, c *cluster) ([]any, error) {
	o.Name = cmp.Or(o.ResourceName, o.Name)
	definitions, err := o.load(ctx, c.site)
	if err != nil {
		return nil, err
	}
	results := []any{}
	for _, definition := range definitions {
		t, err := c.locateDefinition(ctx, definition)
		var found []*value.Map
		if err == nil {
			found, err = c.find(ctx, t, []string{o.LabelSelector}, []string{o.FieldSelector})
		}
		if err != nil {
			return nil, t.failure(err)
		}
		results = append(results, value.List(found)...)
	}
	return results, nil
}
