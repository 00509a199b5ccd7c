package k8s

import (
	"slices"
	"strings"

	"goplay/internal/value"
)

// field returns what is at a path of keys, or nil.
func field(v any, path ...string) any {
	for _, key := range path {
		m, _ := v.(*value.Map)
		v = m.Value(key)
	}
	return v
}

func textAt(v any, path ...string) string {
	if found := field(v, path...); found != nil {
		return value.Str(found)
	}
	return ""
}

func mapAt(v any, path ...string) *value.Map {
	m, _ := field(v, path...).(*value.Map)
	return m
}

func listAt(v any, path ...string) []any {
	items, _ := field(v, path...).([]any)
	return items
}

func intAt(v any, path ...string) int {
	n, _ := field(v, path...).(int)
	return n
}

// with returns a copy of m that has v at path.
func with(m *value.Map, v any, path ...string) *value.Map {
	if len(path) > 1 {
		v = with(mapAt(m, path[0]), v, path[1:]...)
	}
	m = m.Clone()
	m.Set(path[0], v)
	return m
}

// without returns m, or a copy, that has nothing at path. Maps that this leaves empty go too.
func without(m *value.Map, path ...string) *value.Map {
	if len(path) > 1 {
		inner := mapAt(m, path[0])
		if inner.Len() == 0 {
			return m
		}
		if inner = without(inner, path[1:]...); inner.Len() > 0 {
			return with(m, inner, path[0])
		}
	}
	m = m.Clone()
	m.Delete(path[0])
	return m
}

// same compares as JSON does: the order of a list counts, and 1 is not true.
func same(a, b any) bool {
	switch a := a.(type) {
	case *value.Map:
		other, ok := b.(*value.Map)
		if !ok || a.Len() != other.Len() {
			return false
		}
		for key, v := range a.All() {
			if w, has := other.Get(key); !has || !same(v, w) {
				return false
			}
		}
		return true
	case []any:
		other, ok := b.([]any)
		return ok && slices.EqualFunc(a, other, same)
	}
	_, aIsBool := a.(bool)
	_, bIsBool := b.(bool)
	return aIsBool == bIsBool && value.Equal(a, b)
}

// content is an object without the parts that never count as a change.
func content(object *value.Map) *value.Map {
	object = without(object, "status")
	for _, key := range []string{"resourceVersion", "generation", "managedFields"} {
		object = without(object, "metadata", key)
	}
	return object
}

func versionOf(object *value.Map) string { return textAt(object, "metadata", "resourceVersion") }

func compactJSON(v any) string {
	return value.JSON(v, value.JSONOptions{SortKeys: true, ASCII: true, Comma: ",", Colon: ":"})
}

// identity tells objects apart, whichever version of their kind they are read through.
type identity struct{ group, kind, namespace, name string }

func (id identity) String() string {
	if id.namespace == "" {
		return strings.TrimSpace(id.kind + " " + id.name)
	} else if id.name == "" {
		return id.kind + " in " + id.namespace
	}
	return id.kind + " " + id.namespace + "/" + id.name
}

func (id identity) isNamespace() bool { return id.group == "" && id.kind == "Namespace" }

func (id identity) isSecret() bool { return id.group == "" && id.kind == "Secret" }

func (id identity) isCRD() bool {
	return id.group == "apiextensions.k8s.io" && id.kind == "CustomResourceDefinition"
}
