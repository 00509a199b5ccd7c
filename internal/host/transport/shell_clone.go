package transport

import (
	"path"
	"strings"
)

// clones is a series of changes that copy whole folders of the host into one parent.
type clones struct {
	tops []treePart
	// sources has the folder that each of tops is a copy of.
	sources []string
	// parts are the folders and files, the tops included. links are the changes of a link's owner.
	parts, links []treePart
	count        int
}

// nextClones returns the copies of whole folders that the remaining changes begin with.
func (e *editor) nextClones(parent string) (whole clones) {
	var next clones
	for i := e.index; i < len(e.changes); i++ {
		change := e.changes[i]
		if _, isTime := change.(SetTimes); isTime {
			break
		}
		name, isBelow := strings.CutPrefix(withoutEndSlash(e.abs(PathsOf(change)[0])), parent)
		if len(next.tops) == 0 || !isBelow || !strings.HasPrefix(name, next.tops[len(next.tops)-1].name+"/") {
			top, ok := change.(Mkdir)
			if whole = next; !ok || top.CopyOf == "" || !isBelow || !isInside(name) || strings.Contains(name, "/") {
				return whole
			}
			next.tops, next.sources = append(next.tops, treePart{index: i, name: name}), append(next.sources, e.abs(top.CopyOf))
		}
		if !next.add(change, treePart{index: i, name: name}) {
			return whole
		}
	}
	return next
}

// add reports whether cp, chown and chmod can stand in for the change.
func (c *clones) add(change Change, part treePart) bool {
	const setGID = 0o2000
	c.count++
	switch change := change.(type) {
	case Mkdir:
		part.attrs = change.Attrs
		c.parts = append(c.parts, part)
		// The folder must be movable, and must not pass its group on, since it gets its mode last.
		return change.Attrs.Mode != nil && *change.Attrs.Mode&(setGID|0o700) == 0o700
	case Write:
		part.attrs = change.Attrs
		c.parts = append(c.parts, part)
		return isPlain(change) && change.From != "" && change.Attrs.Mode != nil
	case SetAttrs:
		part.attrs = change.Attrs
		c.links = append(c.links, part)
		return !change.Follow && change.Attrs.Mode == nil && ownerOf(change.Attrs) != ""
	case Link:
		return !change.Hard
	}
	return false
}

// clone has cp copy whole folders into a private one, and moves them into place.
func (e *editor) clone(first Mkdir) (done bool, err error) {
	parent := folderOf(withoutEndSlash(e.abs(first.Path)))
	c := e.nextClones(parent)
	if c.count < smallestBulk {
		return false, nil
	}
	done, err = e.attempt(c.count, func() error {
		temp := e.temp(parent)
		e.step("gp_stage", temp)
		e.step("test", "!", "-g", temp)
		var sameName []string
		for i, top := range c.tops {
			if source := c.sources[i]; path.Base(source) == top.name {
				sameName = append(sameName, withoutEndSlash(source))
			} else {
				e.step("gp_try", "cp", "-RH", "--preserve=timestamps", "-T", source, below(temp, top.name))
			}
		}
		e.stepInBatches(sameName, "gp_try", "cp", "-RH", "--preserve=timestamps", "-t", temp)
		e.ownAll(temp, c.parts)
		for _, alike := range byAttrs(c.links) {
			e.stepForAll(temp, alike, "gp_try", "chown", "-h", "--", ownerOf(alike[0].attrs))
		}
		e.graft(temp, parent, c.tops)
		return nil
	})
	if done {
		if e.cloned == nil {
			e.cloned = map[string]bool{}
		}
		for _, part := range c.parts {
			e.cloned[parent+part.name] = true
		}
	}
	return done, err
}
