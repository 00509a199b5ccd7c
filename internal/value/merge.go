package value

// Merge combines two stored values as hash_behaviour=merge does: dicts are merged at every depth, and anything
// else in high replaces what low has. Neither argument changes, and each entry keeps its marks and its place.
func Merge(low, high any) any {
	lowInner, lowMarks := Unmark(low)
	highInner, highMarks := Unmark(high)
	lowMap, lowIsMap := lowInner.(*Map)
	highMap, highIsMap := highInner.(*Map)
	if !lowIsMap || !highIsMap {
		return high
	}
	merged := MarkEntries(lowMap, lowMarks)
	for key, v := range highMap.All() {
		merged.SetAt(key, Merge(merged.Value(key), Mark(v, highMarks)), highMap.PosOf(key))
	}
	return merged
}

// MarkEntries returns a copy of m with marks added to each value.
func MarkEntries(m *Map, marks Marks) *Map {
	marked := m.Clone()
	for i := range marked.entries {
		marked.entries[i].value = Mark(marked.entries[i].value, marks)
	}
	return marked
}
