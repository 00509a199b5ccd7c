package inventory

import (
	"errors"
	"fmt"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/lazy"
	"goplay/internal/python/shellwords"
	"goplay/internal/value"
)

var (
	sectionLine = lazy.Regexp(`^\[([^:\]\s]+)(?::(\w+))?\]\s*(?:#.*)?$`)
	childLine   = lazy.Regexp(`^([^:\]\s]+)\s*(?:#.*)?$`)

	errLooksLikeYAML = errors.New("this line looks like YAML, not like a host of an INI inventory")
)

type iniReader struct {
	*graph
	marks value.Marks
	pos   diag.Pos
	group *group
	entry func(line string) error
	// pending holds the groups that were named before a section declared them, in that order and by name.
	pending       []*undeclared
	pendingByName map[string]*undeclared
}

type undeclared struct {
	name    string
	pos     diag.Pos
	parents []*group
}

func (g *graph) readINI(text, path string, marks value.Marks) error {
	if _, err := g.firstEnabled("ini"); err != nil {
		return err
	}
	r := &iniReader{graph: g, marks: marks, pos: diag.Pos{File: path}, group: g.ungrouped, pendingByName: map[string]*undeclared{}}
	r.entry = r.hostLine
	text = value.UnixLineEnds(strings.TrimPrefix(text, "\ufeff"))
	for line := range strings.Lines(text) {
		r.pos.Line++
		if err := r.line(strings.TrimSpace(line)); err != nil {
			return diag.At(r.pos, err)
		}
	}
	for _, u := range r.pending {
		switch {
		case r.pendingByName[u.name] != u:
		case u.parents == nil:
			return diag.Errorf(diag.Syntax, u.pos, "section [%s:vars] is for an undefined group", u.name).WithHint(r.declareHint(u.name))
		default:
			return diag.Errorf(diag.Syntax, u.pos, "section [%s:children] includes the undefined group %s", u.parents[0].name, u.name).
				WithHint(r.declareHint(u.name))
		}
	}
	return nil
}

func (r *iniReader) declareHint(name string) string {
	var names []string
	for _, grp := range r.groupList {
		names = append(names, grp.name)
	}
	if hint := diag.DidYouMean(name, names); hint != "" {
		return hint
	}
	return "add a section [" + name + "], which may be empty"
}

func (r *iniReader) line(line string) error {
	if line == "" || line[0] == '#' || line[0] == ';' {
		return nil
	}
	if strings.Contains(line, "\x00") {
		return errors.New("this is not UTF-8 text")
	}
	if line[0] == '[' {
		if parts := sectionLine().FindStringSubmatch(line); parts != nil {
			return r.section(parts[1], parts[2])
		} else if strings.HasSuffix(line, "]") {
			return errors.New("a section must be [group], [group:vars] or [group:children], without spaces")
		}
	}
	return r.entry(line)
}

func (r *iniReader) section(name, kind string) (err error) {
	switch kind {
	case "", "hosts":
		r.entry = r.hostLine
	case "children":
		r.entry = r.childLine
	case "vars":
		r.entry = r.varLine
	default:
		return fmt.Errorf("section [%s:%s] has an unknown type: use vars or children", name, kind)
	}
	name = r.groupName(name)
	if kind == "vars" && r.groups[name] == nil {
		r.await(name)
	}
	if r.group, err = r.addGroup(name); err != nil {
		return err
	}
	if u := r.pendingByName[name]; u != nil && kind != "vars" {
		delete(r.pendingByName, name)
		for _, parent := range u.parents {
			if _, err := r.adopt(parent, r.group); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *iniReader) await(name string) *undeclared {
	u := r.pendingByName[name]
	if u == nil {
		u = &undeclared{name: name, pos: r.pos}
		r.pending, r.pendingByName[name] = append(r.pending, u), u
	}
	return u
}

func (r *iniReader) childLine(line string) error {
	parts := childLine().FindStringSubmatch(line)
	if parts == nil {
		return errors.New("expected the name of one group")
	}
	name := r.groupName(parts[1])
	if child := r.groups[name]; child != nil {
		_, err := r.adopt(r.group, child)
		return err
	}
	u := r.await(name)
	u.parents = append(u.parents, r.group)
	return nil
}

func (r *iniReader) varLine(line string) error {
	name, text, ok := strings.Cut(line, "=")
	if !ok {
		return errors.New("expected key=value")
	}
	vars := value.NewMap()
	vars.SetAt(strings.TrimSpace(name), r.value(strings.TrimSpace(text)), r.pos)
	return r.setGroupVars(r.group, vars)
}

// hostLine parses a host's line. Its errors quote nothing from the line, which may hold a password.
func (r *iniReader) hostLine(line string) error {
	words, err := shellwords.Split(withoutComment(line))
	switch {
	case err != nil:
		return fmt.Errorf("cannot split the host's line: %w", err)
	case len(words) == 0:
		return nil
	}
	if _, _, valid := splitAddress(words[0]); words[0] == "---" || !valid && strings.HasSuffix(words[0], ":") {
		return errLooksLikeYAML
	}
	vars := value.NewMap()
	for i, word := range words[1:] {
		name, text, ok := strings.Cut(word, "=")
		if !ok {
			return diag.Errorf(diag.Syntax, r.pos, "expected key=value as word %d of the host's line", i+2).
				WithHint("put no spaces around =, and quote a value that holds spaces")
		}
		vars.SetAt(name, r.value(text), r.pos)
	}
	return r.addHosts(words[0], r.group, vars, r.pos)
}

// withoutComment cuts a line at the first # that is not quoted, even inside a word.
func withoutComment(line string) string {
	return line[:shellwords.IndexUnquoted(line, "#")]
}

// value reads text as a Python literal if it is one.
func (r *iniReader) value(text string) any {
	v, ok := parseLiteral(text)
	if !ok {
		v = text
	}
	return value.Mark(mapLeaves(v, func(leaf any) any {
		if text, ok := leaf.(string); ok {
			return value.Written(text, r.pos)
		}
		return leaf
	}), r.marks)
}
