package k8s

import (
	"cmp"
	"slices"
	"strings"

	"goplay/internal/value"
)

// lastAppliedPath is where kubectl and kubernetes.core, too, keep the definition that was applied last.
var lastAppliedPath = []string{"metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"}

func lastApplied(live *value.Map) *value.Map {
	parsed, _ := value.ParseJSON(textAt(live, lastAppliedPath...)) // a damaged record is no record
	return mapAt(parsed)
}

// annotated adds the record of itself to a definition. A record that says the same in other words is kept.
func annotated(live, wanted *value.Map) *value.Map {
	wanted = without(wanted, lastAppliedPath...)
	if same(lastApplied(live), wanted) {
		return with(wanted, textAt(live, lastAppliedPath...), lastAppliedPath...)
	}
	return with(wanted, compactJSON(wanted), lastAppliedPath...)
}

// applyPatch returns the JSON merge patch that sets what is wanted, removes what only the last definition had,
// and leaves what others have added.
func applyPatch(t target, live, wanted *value.Map) *value.Map {
	group := groupOf(t.apiVersion)
	m := merger{builtIn: !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io") && group != "gateway.networking.k8s.io"}
	last := without(without(lastApplied(live), "metadata", "namespace"), "metadata", "name")
	return m.patch(last, live, annotated(live, wanted))
}

// merger merges three ways. Only Kubernetes' own kinds have lists whose entries are merged one by one.
type merger struct{ builtIn bool }

func (m merger) patch(last, live, wanted *value.Map) *value.Map {
	patch := value.NewMap()
	for key := range last.All() {
		if !wanted.Has(key) && live.Has(key) {
			patch.Set(key, nil)
		}
	}
	for key, v := range wanted.All() {
		name := value.Str(key)
		switch typed := v.(type) {
		case *value.Map:
			v = m.patch(mapAt(last, name), mapAt(live, name), typed)
		case []any:
			if entryKey := entryKeys[name]; m.builtIn && entryKey != nil {
				v = m.list(entryKey, listAt(last, name), listAt(live, name), typed)
			}
		}
		patch.Set(key, v)
	}
	return patch
}

func keyedBy(name string) func(any) string {
	return func(entry any) string { return cmp.Or(textAt(entry, name), compactJSON(entry)) }
}

// entryKeys tells the entries of a list apart, by the list's name.
var entryKeys = map[string]func(any) string{
	"containers": keyedBy("name"), "initContainers": keyedBy("name"), "ephemeralContainers": keyedBy("name"),
	"env": keyedBy("name"), "volumes": keyedBy("name"), "imagePullSecrets": keyedBy("name"), "secrets": keyedBy("name"),
	"webhooks": keyedBy("name"), "volumeMounts": keyedBy("mountPath"), "volumeDevices": keyedBy("devicePath"),
	"hostAliases": keyedBy("ip"), "ownerReferences": keyedBy("uid"), "finalizers": compactJSON,
	"ports": func(port any) string {
		return cmp.Or(textAt(port, "containerPort"), textAt(port, "port")) + "/" + cmp.Or(textAt(port, "protocol"), "TCP")
	},
}

// list puts the wanted entries in the wanted order. Entries that others added keep their places.
func (m merger) list(key func(any) string, last, live, wanted []any) []any {
	index := func(entries []any) map[string]any {
		byKey := make(map[string]any, len(entries))
		for _, entry := range entries {
			byKey[key(entry)] = entry
		}
		return byKey
	}
	lastOf, liveOf, wantedOf := index(last), index(live), index(wanted)
	if len(wantedOf) < len(wanted) {
		return wanted // the key does not tell these entries apart
	}
	ours := slices.Clone(wanted)
	for i, entry := range wanted {
		if fields, isMap := entry.(*value.Map); isMap {
			current := mapAt(liveOf[key(entry)])
			ours[i] = mergePatched(current, m.patch(mapAt(lastOf[key(entry)]), current, fields))
		}
	}
	merged := []any{}
	for _, entry := range live {
		switch k := key(entry); {
		case wantedOf[k] == nil && lastOf[k] == nil:
			merged = append(merged, entry)
		case len(ours) > 0:
			merged, ours = append(merged, ours[0]), ours[1:]
		}
	}
	return append(merged, ours...)
}

// mergePatched applies a JSON merge patch.
func mergePatched(base, patch *value.Map) *value.Map {
	merged := base.Clone()
	for key, v := range patch.All() {
		if inner, isMap := v.(*value.Map); isMap {
			v = mergePatched(mapAt(base.Value(key)), inner)
		}
		if merged.Set(key, v); v == nil {
			merged.Delete(key)
		}
	}
	return merged
}
