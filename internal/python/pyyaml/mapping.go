package pyyaml

import (
	"slices"

	"gopkg.in/yaml.v3"

	"goplay/internal/diag"
	"goplay/internal/value"
)

func (b *builder) mapping(n *yaml.Node) (*value.Map, error) {
	own := value.NewMap()
	var merged *value.Map
	for pair := range slices.Chunk(n.Content, 2) {
		var err error
		if isMergeKey(pair[0]) {
			merged, err = b.merge(merged, pair[1])
		} else {
			err = b.entry(own, pair[0], pair[1])
		}
		if err != nil {
			return nil, err
		}
	}
	if merged == nil {
		return own, nil
	}
	merged.Update(own)
	if b.stored {
		// The merged keys come first, and they were written at the anchor.
		merged.SetPos(b.pos(n.Content[0]))
	}
	return merged, nil
}

func isMergeKey(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.Tag == "!!merge"
}

// merge adds what a << key stands for. In a list of mappings the earlier ones win.
func (b *builder) merge(merged *value.Map, n *yaml.Node) (*value.Map, error) {
	v, err := b.node(n)
	if err != nil {
		return nil, err
	}
	sources, isList := v.([]any)
	if !isList {
		sources = []any{v}
	}
	if merged == nil {
		merged = value.NewMap()
	}
	for _, source := range slices.Backward(sources) {
		m, ok := source.(*value.Map)
		if !ok {
			return nil, b.errorf(n, "<< takes a mapping or a list of mappings, not %s", value.TypeName(source))
		}
		merged.Update(m)
	}
	return merged, nil
}

func (b *builder) entry(m *value.Map, keyNode, valueNode *yaml.Node) error {
	key, err := b.key(keyNode)
	if err != nil {
		return err
	}
	if b.stored && m.Has(key) {
		if err := b.duplicate(keyNode, key); err != nil {
			return err
		}
	}
	v, err := b.node(valueNode)
	if b.stored {
		m.SetAt(key, v, b.pos(keyNode))
	} else {
		m.Set(key, v)
	}
	return err
}

// key returns a plain value: keys are never templates and carry no marks.
func (b *builder) key(n *yaml.Node) (any, error) {
	if n.Kind == yaml.ScalarNode && n.Value == "=" {
		return n.Value, nil
	}
	key, err := b.node(n)
	if text, ok := value.Text(key); ok || err != nil {
		return text, err
	}
	switch key.(type) {
	case *value.Map:
		return nil, b.errorf(n, "a mapping cannot be a key").WithHint(quoteTemplateHint)
	case []any:
		return nil, b.errorf(n, "a list cannot be a key").WithHint("a key that starts with [ must be quoted")
	case value.Deferred:
		return nil, b.errorf(n, "vault data cannot be a key")
	}
	return key, nil
}

func (b *builder) duplicate(n *yaml.Node, key any) error {
	switch {
	case b.DuplicateKeys == "error":
		return b.errorf(n, "found duplicate mapping key %s", value.Repr(key))
	case b.DuplicateKeys != "ignore" && b.Warn != nil:
		b.Warn(diag.Warning{
			Name: "duplicate_key",
			Pos:  b.pos(n),
			Msg:  "Found duplicate mapping key " + value.Repr(key) + ".",
			Hint: "only the last value is used",
		})
	}
	return nil
}
