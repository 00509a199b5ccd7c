package value

import (
	"iter"
	"slices"
	"sync"
)

// lineage is what the maps that Extended makes from one another share. Each of them is a prefix of entries. An entry is
// never changed once it is there, and only the longest map may be extended in place.
type lineage struct {
	mu      sync.RWMutex
	entries []entry
	index   map[any]int
}

// Extended returns a map with m's entries and then those of more, or nil if m has one of those keys already. m stays as
// it is. Extending the result again takes time and memory only for what is added.
func (m *Map) Extended(more *Map) *Map {
	for key := range more.All() {
		if m.Has(key) {
			return nil
		}
	}
	if m.lineage != nil {
		if longer := m.lineage.extend(m, more); longer != nil {
			return longer
		}
	}
	own := m.Clone()
	if own.index == nil {
		own.index = indexOf(own.entries)
	}
	return (&lineage{entries: own.entries, index: own.index}).extend(own, more)
}

// extend returns nil unless m is the longest map of the lineage.
func (l *lineage) extend(m, more *Map) *Map {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.entries) != len(m.entries) {
		return nil
	}
	for key, v := range more.All() {
		l.index[hashKey(key)], l.entries = len(l.entries), append(l.entries, entry{key, v})
	}
	return &Map{entries: slices.Clip(l.entries), places: m.places, start: m.start, lineage: l}
}

// find returns the position of key among the first length entries, or -1.
func (l *lineage) find(key any, length int) int {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if i, ok := l.index[hashKey(key)]; ok && i < length {
		return i
	}
	return -1
}

// unshare gives m storage of its own, before it is changed.
func (m *Map) unshare() {
	if m.lineage != nil {
		*m = *m.Clone()
	}
}

// Lineage is nil unless Extended made m. Maps with the same lineage have the same entries, as far as the shorter goes.
func (m *Map) Lineage() Lineage {
	if m == nil || m.lineage == nil {
		return nil
	}
	return m.lineage
}

// Lineage is a comparable value that stands for a series of lists or maps, each of which begins with the one before.
type Lineage any

// From yields the entries in order, from the one at position start.
func (m *Map) From(start int) iter.Seq2[any, any] {
	return func(yield func(key, v any) bool) {
		for i := start; i < m.Len(); i++ {
			if !yield(m.entries[i].key, m.entries[i].value) {
				return
			}
		}
	}
}
