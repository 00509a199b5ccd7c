package preflight

import (
	"strings"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/internal/python/shellwords"
	"goplay/internal/value"
	"goplay/jinja"
	"goplay/modules"
	"goplay/parser"
)

// The modules whose option src names a file on the controller, unless remote_src is true. The value is its default.
var sendsFile = map[string]bool{"copy": false, "win_copy": false, "unarchive": false, "patch": false, "uri": false, "assemble": true}

// fileOptions lists the options that name the controller's files, or say how those are read.
func fileOptions(definition *modules.Definition) []string {
	short := modules.ShortName(definition.Name)
	_, sends := sendsFile[short]
	switch {
	case definition.Traits.Has(event.LoadsVariables):
		return []string{"file", "dir", "name"}
	case definition.Traits.Has(event.RendersTemplate):
		return append([]string{"src"}, delimiterOptions...)
	case sends:
		return []string{"src", "remote_src", "copy"}
	case short == "script":
		return []string{definition.FreeForm}
	case definition.HasOption("template") && definition.HasOption("resource_definition"):
		return []string{"template"}
	}
	return nil
}

var delimiterOptions = strings.Fields(`block_start_string block_end_string variable_start_string variable_end_string
	comment_start_string comment_end_string`)

// sources looks for the controller's files that a call reads, and reads those that are templates.
func (s *survey) sources(c cohort, definition *modules.Definition, args *arguments) {
	options := fileOptions(definition)
	if options == nil || definition.Traits.Has(event.LoadsVariables) {
		return
	}
	option := options[0]
	wanted := want{folder: "files", pos: args.written.PosOf(option), certain: c.certain, optional: tolerates(s.current)}
	renders := definition.Traits.Has(event.RendersTemplate)
	switch name, short := args.names[option], modules.ShortName(definition.Name); {
	case !args.written.Has(option):
		if args.open && (renders || option == "template") {
			s.unread(s.current.Pos, "the task's options are computed")
		}
	case renders:
		wanted.folder = "templates"
		s.template(wanted, name, delimiters(args.written, args.known))
	case option == "template":
		wanted.folder = "templates"
		s.manifestTemplates(wanted, args)
	case short == "script":
		// The arguments after the script's name may be computed.
		line := strings.TrimSpace(name.text + name.pattern)
		if words, err := shellwords.Split(line); err == nil && len(words) > 0 && !strings.Contains(words[0], "*") {
			name.text, name.known = words[0], true
			s.find(wanted, name)
		}
	case name.known && name.text != "" && !args.open && isLocal(args, sendsFile[short]):
		if short == "win_copy" {
			name.text = strings.ReplaceAll(name.text, `\`, "/")
		}
		s.find(wanted, name)
	}
}

// isLocal reports whether src is sure to be on the controller.
func isLocal(args *arguments, usuallyRemote bool) bool {
	flag := func(option string, usual bool) (set, known bool) {
		if args.written.Value(option) == nil {
			return usual, true
		}
		return value.ParseBool(args.known.Value(option))
	}
	remote, known := flag("remote_src", usuallyRemote)
	copies, alsoKnown := flag("copy", true)
	return known && alsoKnown && !remote && copies
}

func delimiters(written, known *value.Map) jinja.Syntax {
	texts := make([]string, len(delimiterOptions))
	for i, option := range delimiterOptions {
		if written.Has(option) && !known.Has(option) {
			return jinja.Syntax{VariableStart: computedDelimiter}
		}
		texts[i], _ = known.Value(option).(string)
	}
	return jinja.Syntax{BlockStart: texts[0], BlockEnd: texts[1], VariableStart: texts[2], VariableEnd: texts[3], CommentStart: texts[4], CommentEnd: texts[5]}
}

// manifestTemplates follows the option template of k8s: a path, a dict with one, or a list of either.
func (s *survey) manifestTemplates(wanted want, args *arguments) {
	option, known := args.known.Get("template")
	if !known {
		option = args.written.Value("template")
	}
	entries, isList := option.([]any)
	if !isList {
		entries = []any{option}
	}
	for _, entry := range entries {
		settings, isDict := entry.(*value.Map)
		if isDict {
			entry = settings.Value("path")
		}
		name := args.names["template"]
		if path, isFixed := entry.(string); isFixed {
			name.text, name.known = path, true
		} else if entry == nil {
			continue
		} else if isDict || isList {
			name = unevaluated(jinja.Use{Name: value.AsWritten(entry), Computed: true})
		}
		s.template(wanted, name, delimiters(settings, settings))
	}
}

// requiredArguments finds the variables that a role's argument_specs require, and nothing defines.
func (s *survey) requiredArguments(c cohort) {
	task := s.current
	spec, _ := task.Args.Value("argument_spec").(*value.Map)
	provided, isWritten := task.Args.Value("provided_arguments").(*value.Map)
	if !isWritten && task.Args.Has("provided_arguments") || !s.run.Thorough {
		return
	}
	for key, stored := range spec.All() {
		option, _ := stored.(*value.Map)
		if name := value.Str(key); option.Value("required") == true && !provided.Has(key) && !option.Has("aliases") {
			split(s, &task.Context, c, mostConditions, func(p Probe) bool {
				holds, known := p.Holds(parser.Setting{Value: name + " is undefined"})
				return holds && known
			}, func(c cohort, lacks bool) {
				if lacks {
					s.failure("option", name, task.Pos, diag.Errorf(diag.General, task.Pos, "the required variable %s is not defined", name), c.certain, true)
				}
			})
		}
	}
}
