package executor

import (
	"slices"
	"sync"

	"goplay/internal/value"
	"goplay/parser"
)

// maxRecentLayers is how many roles' layers are searched one by one, before they join those that are found by name.
const maxRecentLayers = 24

// roleLayers holds the variables, or the defaults, of a play's public roles. A play may have a thousand roles, and neither
// a task nor a lookup may cost more for that. It never changes.
type roleLayers struct {
	// recent has a higher precedence than older. Each has the highest first.
	recent, older []layer
	// byName gives those of older that define a name.
	byName func() map[any][]layer
}

func (r roleLayers) with(kind string, vars *value.Map) roleLayers {
	if r.recent = onTop(r.recent, kind, vars); len(r.recent) <= maxRecentLayers {
		return r
	}
	older := slices.Concat(r.recent, slices.DeleteFunc(slices.Clone(r.older), func(l layer) bool { return hasLayer(r.recent, l) }))
	return roleLayers{older: older, byName: sync.OnceValue(func() map[any][]layer { return indexLayers(older) })}
}

func indexLayers(layers []layer) map[any][]layer {
	names := 0
	for _, l := range layers {
		names += l.vars.Len()
	}
	byName := make(map[any][]layer, names)
	for i, l := range layers {
		for key := range l.vars.All() {
			if _, isText := key.(string); !isText {
				continue
			} else if higher := byName[key]; higher != nil {
				byName[key] = append(higher, l)
			} else {
				byName[key] = layers[i : i+1 : i+1]
			}
		}
	}
	return byName
}

// below yields the older layers that are not among above, and reports whether to go on. With a name that is not nil, it
// leaves out those that lack the name.
func (r *roleLayers) below(above []layer, name any, yield func(layer) bool) bool {
	older := r.older
	if name != nil && older != nil {
		older = r.byName()[name]
	}
	for _, l := range older {
		if !hasLayer(above, l) && !yield(l) {
			return false
		}
	}
	return true
}

func hasLayer(layers []layer, wanted layer) bool {
	return slices.ContainsFunc(layers, func(l layer) bool { return l.vars == wanted.vars })
}

// loadedRoles lists the roles that a play has loaded, the latest first. It never changes, and nil is empty.
type loadedRoles struct {
	role    *parser.Role
	earlier *loadedRoles
}

func (l *loadedRoles) inOrder() []*parser.Role {
	var roles []*parser.Role
	for ; l != nil; l = l.earlier {
		roles = append(roles, l.role)
	}
	slices.Reverse(roles)
	return roles
}

func (l *loadedRoles) hasFolder(dir string) bool {
	for l != nil && l.role.Dir != dir {
		l = l.earlier
	}
	return l != nil
}
