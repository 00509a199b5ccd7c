package jinja

import "goplay/internal/value"

// minCachedBytes is the size from which an export is cached, in case the same stored value appears again.
const minCachedBytes = 4 << 10

// storedID identifies a stored list or dict, and the scope that its templates see.
type storedID struct {
	owner   *Evaluator
	first   *any
	length  int
	kind    sequenceKind
	entries *value.Map
}

type keptExport struct {
	plain any
	bytes int
}

// idOfStored returns the zero storedID unless live is a stored list or dict that no template has read or changed.
func idOfStored(live any) storedID {
	switch v := live.(type) {
	case *list:
		if v.owner != nil && v.read == nil && len(v.items) > 0 {
			return storedID{owner: v.owner, first: &v.items[0], length: len(v.items), kind: v.kind}
		}
	case *dict:
		if v.owner != nil && v.read == nil && !v.private && v.mapping == nil {
			return storedID{owner: v.owner, entries: v.entries}
		}
	}
	return storedID{}
}

// container exports a list or a dict.
//
// If each variable holds the previous one twice, reaching the size limit would take exponential time. So container
// reuses an earlier export of the same value, and only counts its size again. The cache lasts for one export, and skips
// values that made a call whose result may differ next time.
func (x *exporter) container(live any) (plain any) {
	id, calls := idOfStored(live), 0
	if id.owner != nil {
		x.growing = &id.owner.engine.growing
		if kept, ok := x.kept[id]; ok {
			x.count(kept.bytes)
			return kept.plain
		}
		calls = id.owner.session.outsideCalls
	}
	before := x.bytes
	if l, isList := live.(*list); isList {
		plain = x.list(l)
	} else {
		plain = x.dict(live.(*dict))
	}
	if x.depth > 0 && id.owner != nil && id.owner.session.outsideCalls == calls && x.bytes-before >= minCachedBytes {
		if x.kept == nil {
			x.kept = map[storedID]keptExport{}
		}
		x.kept[id] = keptExport{plain, x.bytes - before}
	}
	return plain
}
