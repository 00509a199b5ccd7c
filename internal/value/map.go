package value

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"math/big"
	"slices"

	"goplay/internal/diag"
)

// Map is Python's dict: it keeps insertion order, and 1, 1.0 and True are one key.
// A nil *Map reads as empty. Only the code that made a Map may change it, and only until it hands it on.
type Map struct {
	entries []entry
	index   map[any]int // nil while a scan is faster
	places  []diag.Pos  // where each key was written; may be shorter than entries
	start   *diag.Pos   // where the map was written, if its first key was written elsewhere
	lineage *lineage    // if set, it shares entries and places with other maps, and holds the index
}

type entry struct{ key, value any }

const scanLimit = 8

// NewMap returns a map of the given keys and values, which alternate.
func NewMap(pairs ...any) *Map {
	m := &Map{entries: make([]entry, 0, len(pairs)/2)}
	for i := 0; i+1 < len(pairs); i += 2 {
		m.Set(pairs[i], pairs[i+1])
	}
	return m
}

// Len returns the number of entries.
func (m *Map) Len() int {
	if m == nil {
		return 0
	}
	return len(m.entries)
}

// Get returns the value of key.
func (m *Map) Get(key any) (any, bool) {
	if i := m.find(key); i >= 0 {
		return m.entries[i].value, true
	}
	return nil, false
}

// Value returns the value of key, or nil.
func (m *Map) Value(key any) any {
	v, _ := m.Get(key)
	return v
}

// Has reports whether key is present.
func (m *Map) Has(key any) bool { return m.find(key) >= 0 }

// Set adds key at the end, or replaces its value in place.
func (m *Map) Set(key, v any) { m.set(key, v) }

// SetAt is Set for a key that was written at pos.
func (m *Map) SetAt(key, v any, pos diag.Pos) {
	i := m.set(key, v)
	if i >= len(m.places) {
		if pos.IsZero() {
			return
		}
		m.places = append(m.places, make([]diag.Pos, i+1-len(m.places))...)
	}
	m.places[i] = pos
}

func (m *Map) set(key, v any) int {
	m.unshare()
	if i := m.find(key); i >= 0 {
		m.entries[i].value = v
		return i
	}
	m.entries = append(m.entries, entry{key, v})
	if m.index != nil {
		m.index[hashKey(key)] = len(m.entries) - 1
	} else {
		m.reindex()
	}
	return len(m.entries) - 1
}

// Delete removes key, if present.
func (m *Map) Delete(key any) {
	i := m.find(key)
	if i < 0 {
		return
	}
	m.unshare()
	m.entries = slices.Delete(m.entries, i, i+1)
	if i < len(m.places) {
		m.places = slices.Delete(m.places, i, i+1)
	}
	m.reindex()
}

// PosOf returns where key was written, if that is known.
func (m *Map) PosOf(key any) diag.Pos {
	if i := m.find(key); i >= 0 && i < len(m.places) {
		return m.places[i]
	}
	return diag.Pos{}
}

// Pos returns where the map was written, if that is known. Without SetPos, that is the place of its first key.
func (m *Map) Pos() diag.Pos {
	if m == nil || len(m.places) == 0 {
		return diag.Pos{}
	} else if m.start != nil {
		return *m.start
	}
	return m.places[0]
}

// SetPos says where a map was written whose first key comes from another place.
func (m *Map) SetPos(pos diag.Pos) { m.start = &pos }

// All yields the entries in order.
func (m *Map) All() iter.Seq2[any, any] { return m.From(0) }

// Keys returns the keys in order.
func (m *Map) Keys() []any {
	keys := make([]any, m.Len())
	for i := range keys {
		keys[i] = m.entries[i].key
	}
	return keys
}

// Clone returns a shallow copy that the caller may change.
func (m *Map) Clone() *Map {
	if m == nil {
		return &Map{}
	} else if m.lineage != nil {
		return &Map{entries: slices.Clone(m.entries), index: indexOf(m.entries), places: slices.Clone(m.places), start: m.start}
	}
	return &Map{entries: slices.Clone(m.entries), index: maps.Clone(m.index), places: slices.Clone(m.places), start: m.start}
}

// Update sets every entry of other, and copies its source position.
func (m *Map) Update(other *Map) {
	for key, v := range other.All() {
		m.SetAt(key, v, other.PosOf(key))
	}
}

func (m *Map) reindex() {
	m.index = nil
	if len(m.entries) > scanLimit {
		m.index = indexOf(m.entries)
	}
}

func indexOf(entries []entry) map[any]int {
	index := make(map[any]int, len(entries)+scanLimit)
	for i, e := range entries {
		index[hashKey(e.key)] = i
	}
	return index
}

func (m *Map) find(key any) int {
	if m == nil {
		return -1
	} else if m.lineage != nil {
		return m.lineage.find(key, len(m.entries))
	}
	if name, ok := key.(string); ok {
		return m.findName(name)
	}
	if m.index == nil {
		return slices.IndexFunc(m.entries, func(e entry) bool { return Equal(e.key, key) })
	}
	if i, ok := m.index[hashKey(key)]; ok {
		return i
	}
	return -1
}

func (m *Map) findName(name string) int {
	if m.index != nil {
		if i, ok := m.index[name]; ok {
			return i
		}
		return -1
	}
	for i := range m.entries {
		if other, ok := m.entries[i].key.(string); ok && other == name {
			return i
		}
	}
	return -1
}

// reprKey replaces, in the index, a key that Go cannot compare by value.
type reprKey string

func hashKey(key any) any {
	switch k := key.(type) {
	case nil, string, int, Bytes:
		return key
	case bool:
		if k {
			return 1
		}
		return 0
	case float64:
		if k != math.Trunc(k) || math.IsInf(k, 0) {
			return key
		}
		whole, _ := big.NewFloat(k).Int(nil)
		return hashKey(Int(whole))
	case *big.Int:
		return reprKey(k.String())
	case DateTime:
		return reprKey(Repr(DateTime{Time: k.UTC(), HasZone: k.HasZone}))
	case Tuple:
		text := "("
		for _, item := range k {
			text += fmt.Sprintf("%T %#[1]v,", hashKey(item))
		}
		return reprKey(text)
	}
	return reprKey(Repr(key))
}
