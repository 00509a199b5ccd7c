package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	"goplay/internal/diag"
	"goplay/internal/lazy"
	"goplay/internal/output/credential"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/jinja"
)

// explainVariables reports the variables of --explain-var for each member on which they changed since the last report.
func (s *step) explainVariables(ctx context.Context) {
	for _, name := range s.runner.options.ExplainVars {
		for _, m := range s.members {
			// If the scope cannot be built, the member's job reports the error.
			scope, err := s.place.scope(ctx, m.host)
			if err != nil {
				continue
			}
			report := scope.explain(ctx, name)
			report.Task, report.Host = s.event, m.name
			if state := fmt.Sprint(value.Repr(report.Value), report.Problem, places(report.Definitions)); m.explained[name] != state {
				if m.explained == nil {
					m.explained = map[string]string{}
				}
				m.explained[name] = state
				s.runner.emit(report)
			}
		}
	}
}

func places(definitions []event.Definition) []diag.Pos {
	list := make([]diag.Pos, len(definitions))
	for i, d := range definitions {
		list[i] = d.Pos
	}
	return list
}

var (
	pathRoot = lazy.Regexp(`^[^.\[\]|(){}\s]+`)
	pathStep = lazy.Regexp(`^(?:\.([^.\[\]|(){}\s]+)|\[\s*(?:(-?\d+)|'([^']*)'|"([^"]*)"|([A-Za-z_]\w*))\s*\])`)
)

// variablePath is a variable's name, and the keys and indexes that lead into its value.
type variablePath struct {
	root string
	keys []any
}

// keyIn is a key that is the value of the named variable, as in hostvars[inventory_hostname].
type keyIn string

// parsePath reads a path such as app.servers[0]['host-name'].
func parsePath(text string) (path variablePath, ok bool) {
	path.root = pathRoot().FindString(text)
	for text = text[len(path.root):]; text != ""; {
		match := pathStep().FindStringSubmatch(text)
		if match == nil {
			return path, false
		}
		var key any = match[1] + match[3] + match[4]
		if index, err := strconv.Atoi(match[1] + match[2]); err == nil {
			key = index
		} else if match[5] != "" {
			key = keyIn(match[5])
		}
		path.keys, text = append(path.keys, key), text[len(match[0]):]
	}
	return path, path.root != ""
}

// IsVariablePath reports whether Options.ExplainVars can hold the text: a name, with any keys and indexes after it.
func IsVariablePath(text string) bool {
	_, ok := parsePath(text)
	return ok
}

// expression writes the path for the template engine, which reads no more of the variable than the path needs.
func (p variablePath) expression() string {
	text := p.root
	for _, key := range p.keys {
		if name, isVariable := key.(keyIn); isVariable {
			text += "[" + string(name) + "]"
		} else if name, isText := key.(string); isText {
			text += "[" + strconv.Quote(name) + "]"
		} else {
			text += fmt.Sprintf("[%d]", key)
		}
	}
	return text
}

func (p variablePath) namesCredential(plain any) bool {
	return credential.Holds(p.root, plain) || slices.ContainsFunc(p.keys, func(key any) bool { return credential.Holds(key, plain) })
}

// explain evaluates a variable, or a part of one, without running lookups, and lists its definitions.
func (s *scope) explain(ctx context.Context, name string) event.Variable {
	path, _ := parsePath(name)
	s.noLookups = new(atomic.Bool)
	v := s.view(ctx)
	var plain any
	var err error
	_, defined := s.Var(path.root)
	if len(path.keys) == 0 {
		plain, _, err = v.Var(path.root)
	} else if defined {
		plain, err = v.Expression(path.expression(), diag.Pos{})
	}
	report := event.Variable{Name: name, Secret: v.readSecret()}
	switch {
	case s.noLookups.Load():
		report.Problem = "it needs a lookup, which runs only when a task uses the variable"
	case err != nil:
		// The engine's message about a missing name repeats no secret.
		_, isMissing := errors.AsType[jinja.MissingKey](err)
		report.Problem, report.Secret = diag.At(diag.Pos{}, err).Msg, report.Secret && (!isMissing || s.vaulted())
	case !defined:
		report.Problem = "it is not defined"
	default:
		report.Value, report.Secret = plain, report.Secret || len(path.keys) > 0 && path.namesCredential(plain)
	}
	for i, key := range path.keys {
		if variable, isVariable := key.(keyIn); isVariable {
			path.keys[i], _, _ = v.Var(string(variable)) // the report has the error
		}
	}
	report.Definitions = s.definitions(path)
	return report
}

// definitions lists the places that set a path, with the highest precedence first.
func (s *scope) definitions(path variablePath) (found []event.Definition) {
	if path.root == "hostvars" && len(path.keys) > 1 {
		if other, err := (hostVars{s.runner, s.dir}).scope(value.Str(path.keys[0])); other != nil && err == nil {
			return other.definitions(variablePath{value.Str(path.keys[1]), path.keys[2:]})
		}
	}
	if _, isMagic := s.magic(path.root); isMagic && path.root == "ansible_facts" {
		found = append(found, event.Definition{Layer: "gathering facts"})
	} else if isMagic {
		found = append(found, event.Definition{Layer: "goplay, as a magic variable"})
	}
	merges := s.runner.config.HashBehaviour == "merge"
	s.host.mu.RLock()
	defer s.host.mu.RUnlock()
	for l := range s.layersByPrecedence {
		stored, ok := l.vars.Get(path.root)
		if !ok {
			continue
		}
		d := event.Definition{Layer: l.kind}
		if stored, d.Pos, ok = follow(asSecretIfPassword(path.root, stored), l.vars.PosOf(path.root), path.keys); ok {
			written, marks := unrendered(stored)
			d.Written, d.Secret = written, marks&value.Secret != 0 || s.vaulted() || len(path.keys) > 0 && path.namesCredential(written)
			d.Merged = merges && len(found) > 0 && value.TypeName(written) == "dict" && value.TypeName(found[0].Written) == "dict"
			found = append(found, d)
		} else if d.Lacks = true; !merges && len(found) == 0 {
			// The winning definition replaces the whole variable, and with it the key that a lower one may have.
			found = append(found, d)
		}
	}
	return found
}

// follow returns the part of a stored value that keys lead to, and where it is written. It stops at a template, whose parts
// are written nowhere.
func follow(stored any, pos diag.Pos, keys []any) (part any, at diag.Pos, ok bool) {
	at = pos
	for _, key := range keys {
		inner, marks := value.Unmark(stored)
		items, isList := value.Items(inner)
		index, isIndex := key.(int)
		switch entries, isDict := inner.(*value.Map); {
		case isDict && isScalarKey(key) && entries.Has(key):
			if stored = value.Mark(entries.Value(key), marks); !entries.PosOf(key).IsZero() && marks&value.Untrusted == 0 {
				at = entries.PosOf(key)
			}
		case isList && isIndex && -len(items) <= index && index < len(items):
			stored = value.Mark(items[(index+len(items))%len(items)], marks)
		default:
			if _, isTemplate := inner.(value.Template); isTemplate {
				return stored, at, true
			}
			return nil, pos, false
		}
	}
	return stored, at, true
}

func isScalarKey(key any) bool {
	switch key.(type) {
	case string, int, bool:
		return true
	}
	return false
}
