package preflight

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/value"
	"goplay/jinja"
	"goplay/parser"
)

// variables reads definitions. A variable is evaluated only when it is used, so nothing in one is certain.
func (s *survey) variables(sets ...*value.Map) {
	for _, vars := range sets {
		if s.templatesIn(vars) {
			s.namedByVariable(Connection, vars, "ansible_connection")
			s.namedByVariable(Become, vars, "ansible_become_method")
		}
	}
}

// templatesIn reads the templates among some variables, and reports whether it is the first to.
func (s *survey) templatesIn(vars *value.Map) bool {
	if vars.Len() == 0 || !s.isNew(vars) {
		return false
	}
	defer func(outer standing) { s.standing = outer }(s.standing)
	s.standing = inVariable
	s.stored(vars, false)
	return true
}

func (s *survey) settings(certain bool, settings ...*parser.Setting) {
	for _, setting := range settings {
		if setting != nil {
			s.stored(setting.Value, certain)
		}
	}
}

func (s *survey) stored(stored any, certain bool) { s.storedWith(stored, 0, certain) }

func (s *survey) storedWith(stored any, marks value.Marks, certain bool) {
	switch v := stored.(type) {
	case value.Template:
		uses, err := s.run.Engine.Uses(v)
		s.uses(uses, hiddenIf(marks&value.Secret != 0, err), v.Pos, certain)
	case value.Marked:
		s.storedWith(v.Value, marks|v.Marks, certain)
	case []any:
		for _, item := range v {
			s.storedWith(item, marks, certain)
		}
	case *value.Map:
		// YAML's aliases can repeat a dict so often that reading each would never end.
		type visit struct {
			dict    *value.Map
			certain bool
			task    *parser.Task
		}
		if s.isNew(visit{v, certain, s.current}) {
			for _, item := range v.All() {
				s.storedWith(item, marks, certain)
			}
		}
	}
}

// hiddenIf replaces the text of an error about a secret, which may quote it.
func hiddenIf(secret bool, err error) error {
	if err == nil || !secret {
		return err
	}
	return diag.Errorf(diag.KindOf(err), diag.At(diag.Pos{}, err).Pos, "vaulted text has a mistake")
}

// conditions reads clauses, of which each is evaluated only if those before it hold.
func (s *survey) conditions(clauses []parser.Setting, certain bool) {
	for i, clause := range clauses {
		uses, err := s.run.Engine.ConditionUses(clause.Value, clause.Pos)
		_, marks := value.Unmark(clause.Value)
		s.uses(uses, hiddenIf(marks&value.Secret != 0, err), clause.Pos, certain && i == 0)
	}
}

func (s *survey) uses(uses []jinja.Use, err error, pos diag.Pos, certain bool) {
	if err != nil {
		s.problem("template", "", pos, err, certain)
	}
	for _, use := range uses {
		switch {
		case use.Kind == jinja.UseTemplate:
		case use.Kind == jinja.UseRendered || use.Kind == jinja.UseFile:
			s.lookedUp(use, certain && !use.Conditional)
		case use.Computed:
			s.unread(use.Pos, "the name of the "+string(use.Kind)+" is computed")
		default:
			s.name(string(use.Kind), use.Name, use.Pos, certain && !use.Conditional)
		}
	}
}

// lookedUp follows the term of a template or file lookup.
func (s *survey) lookedUp(use jinja.Use, certain bool) {
	wanted := want{folder: "files", pos: use.Pos, optional: use.Conditional || s.standing == inVariable}
	if use.Kind == jinja.UseRendered {
		wanted.folder = "templates"
	}
	follow := func(certain bool, name text) {
		wanted.certain = certain
		if use.Kind == jinja.UseRendered {
			s.template(wanted, name, use.Syntax)
		} else if name.known && !wanted.optional {
			s.find(wanted, name)
		}
	}
	if !use.Computed || s.current == nil || s.standing != inTask {
		follow(certain, unevaluated(use))
		return
	}
	s.eachText(value.Written(use.Name, use.Pos), func(c cohort, name text) { follow(certain && c.certain, name) })
}

// unevaluated returns the name of a use whose variables cannot be told, since a template file may set its own.
func unevaluated(use jinja.Use) text {
	if !use.Computed {
		return text{text: use.Name, known: true}
	}
	return text{pattern: patternOf(use.Name, func(string) string { return "*" }), computed: true}
}

// computedDelimiter starts a delimiter that is itself a template.
const computedDelimiter = "{{ "

// template reads the template files that a name may stand for.
func (s *survey) template(wanted want, name text, syntax jinja.Syntax) {
	if strings.HasPrefix(syntax.VariableStart, computedDelimiter) {
		s.unread(wanted.pos, "the template's delimiters are computed")
		return
	}
	paths := s.find(wanted, name)
	if wanted.dirs == nil {
		wanted.dirs = s.searchPath()
	}
	for _, path := range paths {
		s.templateFile(path, wanted.dirs, syntax, wanted.certain && name.known, name.known && !wanted.guessed)
	}
}

// templateFile reads a template and those that it names. A file that is only guessed at may be no template at all.
func (s *survey) templateFile(path string, dirs []string, syntax jinja.Syntax, certain, exact bool) {
	if !s.reach(fmt.Sprint(path, dirs, syntax, exact), certain) || s.leavesSpecial(path) {
		return
	}
	source, vaulted, err := s.run.Loader.Read(path)
	if err != nil {
		s.unread(diag.Pos{File: path}, diag.At(diag.Pos{}, err).Msg)
		return
	}
	if s.isNew(path) {
		s.report.Templates++
	}
	uses, err := s.run.Engine.FileUses(string(source), path, syntax)
	if err != nil && !exact {
		s.unread(diag.At(diag.Pos{File: path}, err).Pos, "if this file is rendered: "+diag.At(diag.Pos{}, hiddenIf(vaulted, err)).Msg)
		return
	}
	defer func(outer standing, secret bool) { s.standing, s.vaulted = outer, secret }(s.standing, s.vaulted)
	s.standing, s.vaulted = max(s.standing, inFile), s.vaulted || vaulted
	s.uses(uses, err, diag.Pos{File: path}, certain)
	if dir := filepath.Dir(path); !slices.Contains(dirs, dir) {
		dirs = append(slices.Clip(dirs), dir)
	}
	for _, use := range uses {
		if use.Kind == jinja.UseTemplate {
			s.template(want{
				folder: "templates", dirs: dirs, pos: use.Pos, certain: certain && !use.Conditional, optional: use.Conditional || !exact, guessed: !exact,
			}, unevaluated(use), syntax)
		}
	}
}

// standing says where the text that is being read was written.
type standing int

const (
	inTask standing = iota
	inFile
	// inVariable is text that any task may come to evaluate, with that task's folders.
	inVariable
)
