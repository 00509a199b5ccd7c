package jinja

import (
	"slices"
	"sync"

	"goplay/internal/value"
)

// Playbooks gather values with set_fact in a loop, as in "{{ found + [item] }}" or "{{ found | combine(...) }}". Copying
// and checking the whole value for each item would take quadratic time. So each such value shares its storage with the one
// before, and only what it adds is checked.
const (
	// minGrowingItems is the length from which that pays.
	minGrowingItems = 32
	// maxGrowingItems bounds the items that are kept in memory for it.
	maxGrowingItems = 1 << 20
)

// growing remembers the lists and dicts that are being extended. It cannot go stale, since what it has seen of a value
// never changes. It forgets everything when it is full, which costs each value one more copy.
type growing struct {
	mu sync.Mutex
	// known is keyed by a dict's lineage, or by the address of a list's first item.
	known map[value.Lineage]plainPrefix
	// kept counts the items of known.
	kept int
}

// plainPrefix is the start of a list or dict, which was found to be a plain result.
type plainPrefix struct {
	length int
	size
	// storage holds a list's items, and room for more. The lists that are handed out have no room, so nothing else can
	// write there.
	storage []any
}

// size is what an exporter counts of a value.
type size struct{ bytes, nodes, depth int }

func (p plainPrefix) weight() int { return max(cap(p.storage), p.length) }

// prefix returns what is known of a value that has the given length. The receiver may be nil.
func (g *growing) prefix(id value.Lineage, length int) plainPrefix {
	if g == nil || id == nil {
		return plainPrefix{}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if known := g.known[id]; known.length <= length {
		return known
	}
	return plainPrefix{}
}

func (g *growing) rememberDict(id value.Lineage, p plainPrefix) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.known[id].length < p.length {
		g.replace(id, id, p)
	}
}

// replace needs the lock.
func (g *growing) replace(old, id value.Lineage, p plainPrefix) {
	g.kept -= g.known[old].weight()
	delete(g.known, old)
	if g.known == nil || g.kept > maxGrowingItems {
		g.known, g.kept = map[value.Lineage]plainPrefix{}, 0
	}
	g.known[id], g.kept = p, g.kept+p.weight()
}

// extendList returns items followed by more. total is the size of both.
func (g *growing) extendList(items, more []any, total size) []any {
	g.mu.Lock()
	defer g.mu.Unlock()
	var old value.Lineage
	storage := slices.Clip(items)
	if known := g.known[&items[0]]; known.length == len(items) {
		old, storage = &items[0], known.storage
	}
	storage = append(storage, more...)
	g.replace(old, &storage[0], plainPrefix{len(storage), total, storage})
	return slices.Clip(storage)
}

func lineageOf(items []any) value.Lineage {
	if len(items) < minGrowingItems {
		return nil
	}
	return &items[0]
}

// evalResult evaluates an expression whose value leaves the engine at once. Nothing can change such a value any more, so a
// sum of lists can be made in its plain form.
func evalResult(e expression, f *frame) any {
	switch e := e.(type) {
	case *choiceExpr:
		if e.otherwise == nil {
			break
		} else if f.holds(e.condition) {
			return evalResult(e.then, f)
		}
		return evalResult(e.otherwise, f)
	case *binaryExpr:
		if e.operator != "+" {
			break
		}
		left, right := evalResult(e.left, f), e.right.eval(f)
		if sum := f.ev.extended(left, right); sum != nil {
			return sum
		}
		return e.apply(f, left, right)
	}
	return e.eval(f)
}

// extended returns left + right, or nil unless left is a long stored list that is plain, and right a list that can be
// made plain.
func (ev *Evaluator) extended(left, right any) (sum *list) {
	a, _ := left.(*list)
	b, _ := right.(*list)
	if a == nil || b == nil || a.kind != listKind || b.kind != listKind || a.owner == nil || a.read != nil || len(a.items) < minGrowingItems {
		return nil
	}
	// The ordinary sum meets the same fault again, and reports it.
	_ = ev.session.try(func() {
		checkItems(len(a.items) + len(b.items))
		x := exporter{form: asResult, growing: &ev.engine.growing}
		if !x.allPlain(a.items) {
			return
		}
		switch more := x.export(b).([]any); {
		case x.legacy != "":
		case len(more) == 0:
			sum = &list{items: a.items, owner: ev}
		default:
			sum = &list{items: ev.engine.growing.extendList(a.items, more, size{x.bytes - nodeBytes, x.nodes, x.deepest}), owner: ev}
		}
	})
	return sum
}

// skipKnown counts the start of a list or dict as it was counted when it was checked, and enters the rest. The caller
// lowers depth when it is done.
func (x *exporter) skipKnown(known plainPrefix, length int) {
	if known.length > 0 {
		x.reach(x.depth + known.depth)
		x.nodes += known.nodes
		x.count(known.bytes - nodeBytes)
	}
	x.enter(length - known.length)
}

// isPlainDict is isPlain for a dict.
func (x *exporter) isPlainDict(stored *value.Map) bool {
	id, before, deepest := stored.Lineage(), size{x.bytes, x.nodes, x.depth}, x.deepest
	known := x.growing.prefix(id, stored.Len())
	x.deepest = x.depth
	x.skipKnown(known, stored.Len())
	defer func() { x.depth, x.deepest = x.depth-1, max(x.deepest, deepest) }()
	for key, item := range stored.From(known.length) {
		if x.countKey(key); !x.isPlain(item) {
			return false
		}
	}
	if id != nil && x.growing != nil && x.form == asResult {
		x.growing.rememberDict(id, plainPrefix{length: stored.Len(), size: size{x.bytes - before.bytes, x.nodes - before.nodes, x.deepest - before.depth}})
	}
	return true
}
