package jinja

import (
	"iter"
	"slices"

	"goplay/internal/value"
)

type sequenceKind uint8

const (
	listKind sequenceKind = iota
	tupleKind
)

// list is a live list or tuple.
type list struct {
	items []any
	// While owner is set, items is shared and holds stored values. read caches the items that have been loaded.
	owner *Evaluator
	read  map[int]any
	kind  sequenceKind
	// key is the variable or key that holds the list. Errors name it.
	key       any
	watchedAs string
	// counted is set once the budget has been charged for the items.
	counted bool
}

// newList takes ownership of items.
func newList(items []any) *list { return &list{items: items} }

func newTuple(items ...any) *list { return &list{items: items, kind: tupleKind} }

func textList(texts []string) *list { return newList(value.List(texts)) }

func (l *list) at(i int) any {
	v := l.items[i]
	if l.owner == nil || isScalar(v) {
		return v
	}
	if live, ok := l.read[i]; ok {
		return live
	}
	live := l.owner.load(v, l.key)
	if l.read == nil {
		l.read = map[int]any{}
	}
	l.read[i] = live
	return live
}

// all returns the live items. The caller must not change the slice.
func (l *list) all() []any {
	if l.owner != nil && !allScalar(l.items) {
		l.own()
	}
	return l.items
}

// own replaces the shared items with a private copy of live items, which may be changed.
func (l *list) own() {
	if l.owner == nil {
		return
	}
	items := slices.Clone(l.items)
	for i, v := range items {
		if live, ok := l.read[i]; ok {
			items[i] = live
		} else if !isScalar(v) {
			items[i] = l.owner.load(v, l.key)
		}
	}
	l.items, l.owner, l.read = items, nil, nil
}

// dict is a live dict. Its keys are plain values.
type dict struct {
	// Either entries or mapping holds the values. owner loads those that are not live yet.
	entries *value.Map
	mapping value.Mapping
	owner   *Evaluator
	// Until the dict is private, entries is shared, and read caches the values that have been loaded.
	private bool
	read    *value.Map
	// isForeign is set if the dict holds another scope's variables.
	isForeign bool
}

func newDict() *dict { return &dict{entries: &value.Map{}, private: true} }

func (d *dict) stored(key any) (any, bool) {
	if d.mapping == nil {
		if v, ok := d.entries.Get(key); ok {
			return v, true
		}
		return d.missing(key)
	}
	if name, ok := key.(string); ok {
		return d.mapping.Var(name)
	}
	return nil, false
}

func (d *dict) get(key any) (any, bool) {
	key = hashable(key)
	if live, ok := d.read.Get(key); ok {
		return live, true
	}
	v, ok := d.stored(key)
	if !ok || d.owner == nil || isScalar(v) {
		return v, ok
	}
	live := d.owner.load(v, key)
	if d.private {
		d.entries.Set(key, live)
		return live, true
	}
	if d.read == nil {
		d.read = &value.Map{}
	}
	d.read.Set(key, live)
	return live, true
}

func (d *dict) has(key any) bool {
	v, ok := d.stored(hashable(key))
	if _, isUnknown := v.(value.Unknown); isUnknown {
		d.needAllKeys()
		if d.mapping != nil && d.owner.engine.quiet {
			use(d.owner.load(v, key))
		}
	}
	return ok
}

func (d *dict) len() int {
	if d.mapping != nil {
		return len(d.mapping.Names())
	}
	d.needAllKeys()
	return d.entries.Len()
}

// keys returns the live keys in a new slice.
func (d *dict) keys() []any {
	if d.mapping != nil {
		return value.List(d.mapping.Names())
	}
	d.needAllKeys()
	keys := d.entries.Keys()
	for i, key := range keys {
		keys[i] = liveKey(key)
	}
	return keys
}

func liveKey(key any) any {
	items, isTuple := key.(value.Tuple)
	if !isTuple {
		return key
	}
	live := newTuple(slices.Clone(items)...)
	for i, item := range items {
		live.items[i] = liveKey(item)
	}
	return live
}

func (d *dict) all() iter.Seq2[any, any] {
	return func(yield func(key, v any) bool) {
		for _, key := range d.keys() {
			if v, ok := d.get(key); ok && !yield(key, v) {
				return
			}
		}
	}
}

// pairs is Python's items().
func (d *dict) pairs() []any {
	var pairs []any
	for key, v := range d.all() {
		pairs = append(pairs, newTuple(key, v))
	}
	return pairs
}

// own replaces the shared entries with a private copy, which may be changed. It loads none of them.
func (d *dict) own() {
	if d.private {
		return
	}
	d.entries = d.entries.Clone()
	if d.mapping != nil {
		for _, name := range d.mapping.Names() {
			if v, ok := d.mapping.Var(name); ok {
				d.entries.Set(name, v)
			}
		}
	}
	for key, live := range d.read.All() {
		d.entries.Set(key, live)
	}
	d.mapping, d.read, d.private = nil, nil, true
}

func (d *dict) set(key, v any) {
	d.own()
	checkItems(d.entries.Len())
	d.entries.Set(hashable(key), v)
}

func (d *dict) remove(key any) {
	d.own()
	d.entries.Delete(hashable(key))
}

// hashable converts a live value to a dict key.
func hashable(key any) any {
	if isScalar(key) {
		return key
	}
	if !isHashable(key) {
		panic(failure("unhashable type: '%s'", typeName(key)))
	}
	return export(key, asArgument)
}

func isHashable(v any) bool {
	var x exporter
	return x.isHashable(v)
}

func (x *exporter) isHashable(v any) bool {
	switch v := use(v).(type) {
	case *list:
		x.enter(len(v.items))
		defer func() { x.depth-- }()
		return v.kind == tupleKind && !slices.ContainsFunc(v.all(), func(item any) bool { return !x.isHashable(item) })
	case *dict, *function, object:
		return false
	}
	return true
}
