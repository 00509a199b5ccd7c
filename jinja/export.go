package jinja

import (
	"goplay/internal/diag"
	"goplay/internal/value"
)

type exportForm uint8

const (
	// asArgument keeps tuples and omit, as a filter sees them.
	asArgument exportForm = iota
	// asResult turns tuples into lists, and drops the entries that are omit.
	asResult
)

const (
	blankProblem = "an inline if has no else, and its condition is false"
	blankRemedy  = "add else ''"
	// nodeBytes is roughly what one member of a list or dict costs.
	nodeBytes = 16
)

// exporter turns live values into plain ones. A stored value that is already plain and was not changed is shared, not
// copied.
type exporter struct {
	form         exportForm
	depth, bytes int
	// nodes counts the members of lists and dicts.
	nodes int
	// deepest is the greatest depth so far.
	deepest int
	// growing is nil until a stored value is met.
	growing *growing
	kept    map[storedID]keptExport
	// keepsSealed exports a !vault value that cannot be decrypted as its ciphertext, instead of failing.
	keepsSealed bool
	// keepsUnknown exports what a plan cannot know as a value.Unknown, instead of failing.
	keepsUnknown bool
	// legacy describes something that only Ansible 2.14 allowed in a result.
	legacy, remedy string
}

func export(live any, form exportForm) any {
	if isScalar(live) {
		return live
	}
	x := exporter{form: form}
	return x.export(live)
}

func (x *exporter) export(live any) any {
	switch v := live.(type) {
	case *list, *dict:
		return x.container(v)
	case *numberRange:
		x.legacy, x.remedy = "a range is used as a list", "add | list"
		items := v.items()
		x.count(nodeBytes * len(items))
		return items
	case string:
		x.count(len(v))
	case value.Bytes:
		x.count(len(v))
	case blank:
		x.legacy, x.remedy = blankProblem, blankRemedy
		return ""
	case *fault:
		if x.keepsSealed && v.sealed != nil {
			return v.sealed.Sealed()
		} else if x.keepsUnknown && v.kind == diag.Unknown {
			return value.Unknown{By: diag.DeciderOf(v.cause)}
		}
		panic(v)
	case *function:
		panic(uncalled(v))
	case object:
		panic(failure("Type '%s' is unsupported for variable storage.", v.typeName()))
	}
	return live
}

// enter counts a container of the given length. The caller lowers depth when it is done.
func (x *exporter) enter(length int) {
	x.depth++
	x.reach(x.depth)
	x.nodes += length
	x.count(nodeBytes * (length + 1))
}

func (x *exporter) reach(depth int) {
	if x.deepest = max(x.deepest, depth); depth > maxNesting {
		panic(limitExceeded("Recursive loop detected in template: a value holds itself, or is nested more than %d deep", maxNesting))
	}
}

func (x *exporter) count(bytes int) {
	if x.bytes += bytes; x.bytes > maxValueBytes {
		panic(limitExceeded("a value is larger than %d MiB", maxValueBytes>>20))
	}
}

func (x *exporter) countKey(key any) {
	if text, ok := key.(string); ok {
		x.count(len(text))
	}
}

func (x *exporter) keeps(plain any) bool { return x.form == asArgument || plain != (value.Omit{}) }

func (x *exporter) list(l *list) any {
	items := l.items
	if l.owner == nil || l.read != nil || !x.allPlain(items) {
		x.enter(len(items))
		items = make([]any, 0, len(items))
		for _, item := range l.all() {
			if plain := x.export(item); x.keeps(plain) {
				items = append(items, plain)
			}
		}
		x.depth--
	}
	if l.kind == tupleKind && x.form == asArgument {
		return value.Tuple(items)
	}
	return items
}

func (x *exporter) dict(d *dict) any {
	if !d.private && d.mapping == nil && d.read == nil && d.entries != nil && x.isPlain(d.entries) {
		return d.entries
	} else if _, partly := d.otherKeys(); partly && x.keepsUnknown {
		return x.partlyKnown(d)
	}
	m := &value.Map{}
	x.enter(d.len())
	for key, v := range d.all() {
		if key = hashable(key); d.isForeign {
			v = x.foreignEntry(d, key, v)
		} else {
			v = x.export(v)
		}
		if x.countKey(key); x.keeps(v) {
			m.SetAt(key, v, d.entries.PosOf(key))
		}
	}
	x.depth--
	return m
}

// foreignEntry exports one of another host's variables. Some variables are only defined inside their own task. Ansible
// 2.14 left a template that uses one as unrendered text.
func (x *exporter) foreignEntry(d *dict, key, live any) (plain any) {
	depth := x.depth
	raised := d.owner.session.try(func() { plain = x.export(live) })
	if raised == nil {
		return plain
	}
	stored, _ := d.stored(key)
	plain, ok := unrendered(stored)
	if raised.kind != diag.Undefined || !ok {
		panic(raised)
	}
	x.depth = depth
	x.legacy, x.remedy = "the variable "+value.Repr(key)+" uses something undefined, and is left as it was written", ""
	return plain
}

// unrendered returns a stored value with its templates as text. It fails if the value holds anything besides data and
// templates.
func unrendered(stored any) (any, bool) {
	switch v := stored.(type) {
	case value.Template:
		return v.Text, true
	case value.Marked:
		return unrendered(v.Value)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			var ok bool
			if items[i], ok = unrendered(item); !ok {
				return nil, false
			}
		}
		return items, true
	case *value.Map:
		m := &value.Map{}
		for key, item := range v.All() {
			plain, ok := unrendered(item)
			if m.Set(key, plain); !ok {
				return nil, false
			}
		}
		return m, true
	}
	return stored, isScalar(stored)
}

// isPlain reports whether a stored value can be handed out as it is.
func (x *exporter) isPlain(stored any) bool {
	switch v := stored.(type) {
	case string:
		x.count(len(v))
		return true
	case value.Bytes:
		x.count(len(v))
		return true
	case []any:
		return x.allPlain(v)
	case value.Tuple:
		return x.form == asArgument && x.allPlain(v)
	case value.Omit:
		return x.form == asArgument
	case *value.Map:
		return x.isPlainDict(v)
	}
	return isScalar(stored)
}

func (x *exporter) allPlain(stored []any) bool {
	known := x.growing.prefix(lineageOf(stored), len(stored))
	x.skipKnown(known, len(stored))
	defer func() { x.depth-- }()
	for _, item := range stored[known.length:] {
		if !x.isPlain(item) {
			return false
		}
	}
	return true
}
