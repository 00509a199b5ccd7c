package k8s

import (
	"fmt"
	"slices"

	"goplay/internal/lazy"
	"goplay/internal/output/event"
	"goplay/internal/value"
)

// rendered is one object of a release's manifests or hooks.
type rendered struct {
	// place is the template and the object's position in it, which stay the same even if its name is random.
	place  string
	object *value.Map
}

func (r rendered) id() identity {
	return identity{groupOf(textAt(r.object, "apiVersion")), textAt(r.object, "kind"), textAt(r.object, "metadata", "namespace"), textAt(r.object, "metadata", "name")}
}

type rendering []rendered

var (
	documentStart = lazy.Regexp(`(?m)^---[ \t\r]*$`)
	sourceComment = lazy.Regexp(`(?m)^# Source: (.*)$`)
	// pullNotice matches what helm prints before the manifests of a chart from a registry.
	pullNotice = lazy.Regexp(`\A((Pulled|Digest): .*\n)+`)
)

func renderingOf(record *value.Map) rendering {
	return parseRendering(textAt(record, "manifest") + "\n" + hooksOf(record))
}

func parseRendering(text string) (objects rendering) {
	counts := map[string]int{}
	for _, document := range documentStart().Split(pullNotice().ReplaceAllString(text, ""), -1) {
		source := sourceComment().FindString(document)
		found, err := naming{}.objects(document, source)
		if err != nil {
			// Helm has accepted it, so it is compared as text. It may hold a Secret, so only a digest is kept.
			found = []*value.Map{value.NewMap("kind", "Document", "metadata", value.NewMap("name", source), "digest", digest(document))}
		}
		for _, object := range found {
			counts[source]++
			objects = append(objects, rendered{fmt.Sprint(source, " ", counts[source]), object})
		}
	}
	return objects
}

func (r rendering) at(place string) *value.Map {
	if i := slices.IndexFunc(r, func(one rendered) bool { return one.place == place }); i >= 0 {
		return r[i].object
	}
	return nil
}

// steadied returns r with the stored content wherever a second rendering of the same chart and values differs from r.
// Such content is random, or holds the time or the revision, so it would differ on every run.
func (r rendering) steadied(again, stored rendering) (steady rendering) {
	for _, one := range r {
		if object := mapAt(steadyValue(one.object, again.at(one.place), stored.at(one.place))); object != nil {
			steady = append(steady, rendered{one.place, object})
		}
	}
	for _, one := range stored {
		if r.at(one.place) == nil && again.at(one.place) != nil {
			steady = append(steady, one) // only an installation renders it
		}
	}
	return steady
}

func steadyValue(first, second, stored any) any {
	a, b, old := mapAt(first), mapAt(second), mapAt(stored)
	switch {
	case same(first, second):
		return first
	case stored == nil && first != nil && second != nil:
		return first // it is new, whatever it holds
	case a != nil && b != nil:
		steady := value.NewMap()
		for _, key := range keysOf(a, b) {
			if old.Has(key) || a.Has(key) && b.Has(key) {
				steady.Set(key, steadyValue(a.Value(key), b.Value(key), old.Value(key)))
			}
		}
		return steady
	case len(listAt(first)) > 0 && len(listAt(first)) == len(listAt(second)):
		if len(listAt(first)) != len(listAt(stored)) {
			return first
		}
		steady := make([]any, len(listAt(first)))
		for i := range steady {
			steady[i] = steadyValue(listAt(first)[i], listAt(second)[i], listAt(stored)[i])
		}
		return steady
	}
	return stored
}

// objectChange is an object that differs between two renderings. One side is nil if it comes or goes.
type objectChange struct {
	id            identity
	before, after *value.Map
}

func (r rendering) changesTo(next rendering) (changes []objectChange) {
	left := map[identity][]*value.Map{}
	for _, one := range r {
		left[one.id()] = append(left[one.id()], one.object)
	}
	take := func(id identity) (object *value.Map) {
		if len(left[id]) > 0 {
			object, left[id] = left[id][0], left[id][1:]
		}
		return object
	}
	for _, one := range next {
		if before := take(one.id()); !same(before, one.object) {
			changes = append(changes, objectChange{one.id(), before, one.object})
		}
	}
	for _, one := range r {
		if gone := take(one.id()); gone != nil {
			changes = append(changes, objectChange{one.id(), gone, nil})
		}
	}
	return changes
}

func (c objectChange) diff() event.Diff {
	before, after := value.NewMap("kind", c.id.kind, "name", c.id.name), value.NewMap()
	if c.after != nil {
		before, after = shownDifferences(c.id, c.before, c.after, nil)
	}
	return event.Diff{Before: before, After: after, BeforeHeader: c.id.String(), AfterHeader: c.id.String()}
}
