package value

import (
	"math/rand/v2"
	"sync"
	"testing"
)

// Each map is compared with a copy that shares nothing, while others are made from it and changed.
func TestExtendingAMapChangesNoOther(t *testing.T) {
	type pair struct{ shared, alone *Map }
	chance, maps := rand.New(rand.NewPCG(1, 2)), []pair{{NewMap(), NewMap()}}
	for step := range 600 {
		from, key := maps[max(0, len(maps)-1-chance.IntN(20)/16*chance.IntN(5))], chance.IntN(300)
		next := pair{from.shared.Extended(NewMap(key, step)), from.alone.Clone()}
		if (next.shared == nil) != from.alone.Has(key) {
			t.Fatalf("step %d: Extended gave %v for the key %d", step, next.shared, key)
		} else if next.shared == nil {
			continue
		}
		next.alone.Set(key, step)
		for _, m := range []*Map{next.shared, next.alone} {
			if step%17 == 0 {
				m.Set(m.Keys()[0], "changed")
			} else if step%19 == 0 {
				m.Delete(m.Keys()[0])
			}
		}
		maps = append(maps, next)
	}
	for i, m := range maps {
		if Repr(m.shared) != Repr(m.alone) || !Equal(m.alone, m.shared.Clone()) {
			t.Fatalf("map %d is %s, want %s", i, Repr(m.shared), Repr(m.alone))
		}
		for key := range 300 {
			if m.shared.Value(float64(key)) != m.alone.Value(key) {
				t.Fatalf("map %d has %v under %d", i, m.shared.Value(key), key)
			}
		}
	}
}

func TestHostsExtendOneMapSideBySide(t *testing.T) {
	shared := NewMap("a", 0).Extended(NewMap("b", 0))
	var hosts sync.WaitGroup
	for host := range 8 {
		hosts.Go(func() {
			own := shared
			for key := range 100 {
				own = own.Extended(NewMap(key, host))
			}
			if own.Len() != 102 || own.Value(0) != host || shared.Has(0) {
				t.Errorf("host %d has %s, from %s", host, Repr(own), Repr(shared))
			}
		})
	}
	hosts.Wait()
}
