package preflight

import (
	"cmp"
	"errors"
	"slices"

	"goplay/internal/diag"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/parser"
)

// arguments is what is known of the options that a call gives its module, with module_defaults.
type arguments struct {
	// written holds each option as it was written, and known the value of those that can be told.
	written, known *value.Map
	// names holds what is known of the options that name files.
	names map[string]text
	// computedNames are the options whose own names are templates. If open is set, there may be any others.
	computedNames []string
	open          bool
	// secret is set if a value came from a secret.
	secret bool
	// handedOver is set if Ansible's module runs in place of goplay's, because of the host's connection or become method.
	handedOver bool
	// refusal is why the arguments cannot be read as options at all.
	refusal error
}

// eachArguments evaluates the arguments for the calls of a task.
func (s *survey) eachArguments(task *parser.Task, definition *modules.Definition, use func(cohort, *arguments)) {
	for _, c := range s.calls {
		split(s, &task.Context, c, mostValues, func(p Probe) *arguments {
			args := gatherArguments(p, task, definition)
			args.evaluate(p, definition, s.run.Thorough)
			args.handedOver = !definition.LeavesHostAlone && p.HandsOver() != ""
			return args
		}, use)
	}
}

func gatherArguments(p Probe, task *parser.Task, definition *modules.Definition) *arguments {
	a := &arguments{written: value.NewMap(), known: value.NewMap(), names: map[string]text{}}
	layers, err := p.Defaults(task, definition)
	if a.open = err != nil; task.MoreArgs != nil {
		layers = append(layers, *task.MoreArgs)
	}
	for _, layer := range layers {
		a.addAll(p, layer)
	}
	own := task.Args.Clone()
	free := parser.Setting{Value: own.Value(parser.FreeForm), Pos: cmp.Or(own.PosOf(parser.FreeForm), task.Pos)}
	switch own.Delete(parser.FreeForm); {
	case free.Value == nil || free.Value == "":
	case definition.FreeForm != "":
		own.SetAt(definition.FreeForm, free.Value, free.Pos)
	case modules.IsFixed(free.Value):
		a.open, a.refusal = true, diag.Errorf(diag.General, free.Pos, "%s takes no text without an option's name", modules.ShortName(definition.Name)).
			WithHint("write each argument as name=value, and put quotes around a value that holds spaces")
	default:
		a.addAll(p, free)
	}
	a.addAll(p, parser.Setting{Value: own, Pos: task.Pos})
	return a
}

// addAll adds the options of a dict, or of a template that gives one.
func (a *arguments) addAll(p Probe, from parser.Setting) {
	options, isWritten := from.Value.(*value.Map)
	if !isWritten && from.Value != nil {
		resolved, err := p.Resolve(from.Value)
		if options, _ = resolved.(*value.Map); err != nil || options == nil {
			a.open = true
		}
	}
	for key, stored := range options.All() {
		if name := value.Str(key); value.HasJinja(name) {
			a.computedNames = append(a.computedNames, name)
		} else if isWritten {
			a.written.SetAt(key, stored, cmp.Or(options.PosOf(key), from.Pos))
		} else {
			// A mark keeps it from counting as written out.
			a.written.SetAt(key, value.Mark(stored, value.Loose), from.Pos)
		}
	}
}

// evaluate works out the options. Before a run, it spends time only on those that name files.
func (a *arguments) evaluate(p Probe, definition *modules.Definition, thorough bool) {
	for key, stored := range a.written.All() {
		name := value.Str(key)
		namesFile := slices.Contains(fileOptions(definition), name)
		if namesFile {
			a.names[name] = evaluateText(p, stored)
		}
		switch {
		case slices.Contains(definition.Unrendered, name):
		case modules.IsFixed(stored):
			a.known.SetAt(key, stored, a.written.PosOf(key))
		case namesFile || thorough && !definition.SetsVariables:
			// A template that prints nothing may count as null or as empty text.
			if resolved, err := p.Resolve(stored); err == nil && resolved != nil {
				a.known.SetAt(key, resolved, a.written.PosOf(key))
			}
		}
	}
	for _, key := range a.known.Keys() {
		if a.known.Value(key) == (value.Omit{}) {
			a.known.Delete(key)
			a.written.Delete(key)
		}
	}
	a.secret = p.Secret()
}

var errSecretValue = errors.New("the module refuses a value, which is not shown since the task has secrets")

func (s *survey) checkOptions(c cohort, definition *modules.Definition, args *arguments) {
	task := s.current
	hides := args.secret || hasNoLog(task)
	refused := args.refusal != nil
	if refused {
		s.problem("option", "", task.Pos, args.refusal, c.certain)
	}
	var unknown []string
	anyComputed := false
	for key, stored := range args.written.All() {
		option, pos := value.Str(key), args.written.PosOf(key)
		v, known := args.known.Get(key)
		computed := known && !modules.IsFixed(stored)
		if anyComputed = anyComputed || computed; !known {
			unknown = append(unknown, option)
		}
		refusal, sure := definition.CheckOption(option, v, known)
		if refusal == nil {
			continue
		}
		if s.fallsBack(option, pos, refusal, c.certain && sure) {
			refused = true
			continue
		}
		// These two kinds of message quote no value.
		aboutName := refusal.Kind == diag.Unsupported || !definition.HasOption(option)
		if refused = true; computed && hides && !aboutName {
			refusal = diag.Errorf(diag.General, pos, "%s: %w", option, errSecretValue)
		}
		s.failure("option", option, pos, refusal, c.certain && sure, computed && !aboutName)
	}
	if refused || args.open || args.computedNames != nil {
		return
	}
	if err := definition.CheckTogether(args.known, unknown); err != nil {
		if anyComputed && hides && len(unknown) == 0 {
			err = diag.Errorf(diag.KindOf(err), diag.Pos{}, "%w", errSecretValue)
		}
		if s.fallsBack("", task.Pos, diag.At(task.Pos, err), c.certain) {
			return
		}
		refusal := diag.At(task.Pos, err)
		refusal.Msg = modules.ShortName(definition.Name) + ": " + refusal.Msg
		// What is wrong with the fixed options alone does not depend on variables.
		s.failure("option", "", task.Pos, refusal, c.certain, definition.CheckTogether(fixedOnly(task, args)) == nil)
	}
}

// fixedOnly divides the options into those that are written out and the names of the others, including omitted ones.
func fixedOnly(task *parser.Task, args *arguments) (fixed *value.Map, computed []string) {
	fixed = value.NewMap()
	all := task.Args.Clone()
	all.Update(args.written)
	for key, stored := range all.All() {
		if !modules.IsFixed(stored) {
			computed = append(computed, value.Str(key))
		} else if key != parser.FreeForm {
			fixed.Set(key, stored)
		}
	}
	return fixed, computed
}
