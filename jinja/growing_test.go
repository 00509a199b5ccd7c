package jinja

import (
	"runtime"
	"strings"
	"testing"

	"goplay/internal/value"
)

// gatherer sets the variable found as set_fact does.
type gatherer struct {
	*testing.T
	engine *Engine
}

func newGatherer(t *testing.T) gatherer {
	extend := func(c *Call) (any, error) { return c.Input.(*value.Map).Extended(c.Args[0].(*value.Map)), nil }
	return gatherer{t, New(Options{Filters: map[string]Func{"extend": extend}})}
}

func (g gatherer) try(template string, found, item any) (any, error) {
	ev := g.engine.Evaluator(variables{value.NewMap("found", found, "item", item)}, nil)
	next, err := ev.Resolve(written(template))
	return value.Mark(next, ev.Marks()), err
}

func (g gatherer) next(template string, found, item any) any {
	g.Helper()
	next, err := g.try(template, found, item)
	if err != nil {
		g.Fatal(err)
	}
	return next
}

func (g gatherer) gather(template string, found any, count int) any {
	for item := range count {
		found = g.next(template, found, item)
	}
	return found
}

func TestGatheringAllocatesOnlyForWhatIsAdded(t *testing.T) {
	for template, empty := range map[string]any{
		"{{ found + [item] }}": []any{},
		"{{ found | default([]) + [{'n': [item]}] + ['x'] if item else found }}": []any{},
		"{{ found | extend({item: [item]}) }}":                                   value.NewMap(),
	} {
		allocated := func(count int) uint64 {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			newGatherer(t).gather(template, empty, count)
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		if few, many := allocated(300), allocated(3000); many > 15*few {
			t.Errorf("%s allocates %d bytes for 300 items, and %d for 3000", template, few, many)
		}
	}
}

func TestListsThatShareStorageStayApart(t *testing.T) {
	g := newGatherer(t)
	const add = "{{ found + [{'n': item}] }}"
	base := g.gather(add, []any{}, 40).([]any)
	was := value.Repr(base)
	first, second := g.next(add, base, "first"), g.next(add, base, "second")
	_ = append(base, "from Go")
	g.next("{{ found + [found[0].update({'n': 'changed'}), found.append('more')] }}", base, nil)
	g.next("{% set _ = found.pop() %}{% set _ = found.append(1) %}{{ found }}", first, nil)
	for _, test := range []struct {
		list any
		end  string
	}{{base, "]"}, {first, ", {'n': 'first'}]"}, {second, ", {'n': 'second'}]"}} {
		if got, want := value.Repr(test.list), strings.TrimSuffix(was, "]")+test.end; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAGatheredListInheritsMarks(t *testing.T) {
	g := newGatherer(t)
	const add = "{{ found + [item] }}"
	base := g.gather(add, []any{}, 40)
	secret := g.next(add, base, []any{value.Mark("hidden", value.Secret)})
	for want, list := range map[value.Marks]any{value.Secret: g.gather(add, secret, 3), 0: g.gather(add, base, 3)} {
		if _, marks := value.Unmark(list); marks != want {
			t.Errorf("the marks of %s are %d, want %d", value.Repr(list), marks, want)
		}
	}
}

func TestAGatheredValueKeepsToTheLimits(t *testing.T) {
	g := newGatherer(t)
	large, deep := strings.Repeat("x", 1<<20), any("x")
	for range maxNesting - 2 {
		deep = []any{deep}
	}
	for template, found := range map[string]any{
		"{{ found + [item] }}":                         g.gather("{{ found + [item] }}", []any{}, 40),
		"{{ found | extend({found | length: item}) }}": value.NewMap(),
	} {
		if _, err := g.try("{{ [[found]] }}", g.next(template, g.next(template, g.next(template, found, 0), deep), 0), nil); err == nil {
			t.Errorf("%s: no limit on nesting", template)
		}
		var err error
		for i := 0; i < 520 && err == nil; i++ {
			found, err = g.try(template, found, large)
		}
		if err == nil || !strings.Contains(err.Error(), "larger than") {
			t.Errorf("%s: %v", template, err)
		}
	}
}
