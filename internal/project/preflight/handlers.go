package preflight

import (
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/value"
	"goplay/parser"
)

// handlerSurvey holds the handlers of a play, and what its tasks notify.
type handlerSurvey struct {
	loaded        []*handler
	notifications []notification
	// incomplete is set if something that could not be read may hold more handlers, or notify any.
	incomplete bool
}

type handler struct {
	task *parser.Task
	// names are the names and topics that notify it, with a * for each part that cannot be told.
	names []string
	read  bool
}

func (h *handler) answers(n text) bool {
	return slices.ContainsFunc(h.names, func(name string) bool {
		if n.known {
			return fits(name, n.text)
		}
		return fits(n.pattern, name) || strings.Contains(name, "*")
	})
}

type notification struct {
	name    text
	by      *parser.Task
	certain bool
	// loaded is how many handlers the play had at the time.
	loaded int
}

func (s *survey) addHandlers(tasks []*parser.Task) {
	for _, task := range tasks {
		var names []string
		if task.Name != nil {
			name := evaluateText(s.probe(&task.Context, controller, nil), task.Name.Value)
			names = append(names, name.text+name.pattern)
		}
		for _, topic := range task.Listen {
			names = append(names, leaves(topic.Value)...)
		}
		if role := task.Role(); role != nil {
			for _, name := range slices.Clone(names) {
				names = append(names, role.Name+" : "+name, strings.TrimPrefix(role.Name, role.Collection+".")+" : "+name)
			}
		}
		s.handlers.loaded = append(s.handlers.loaded, &handler{task: task, names: names})
	}
}

// notify notes what the current task notifies if it changes something.
func (s *survey) notify(task *parser.Task) {
	if task.Notify == nil || isNever(task.ChangedWhen) {
		return
	}
	entries, isList := task.Notify.Value.([]any)
	if !isList {
		entries = []any{task.Notify.Value}
	}
	for _, entry := range entries {
		for _, c := range s.calls {
			split(s, &task.Context, c, mostValues, func(p Probe) (names []text) {
				resolved, err := p.Resolve(entry)
				if err != nil {
					return []text{evaluateText(p, entry)}
				}
				_, isTemplate := entry.(value.Template)
				for _, name := range texts(resolved) {
					names = append(names, text{text: name, known: true, computed: isTemplate, secret: p.Secret() || task.Vaulted})
				}
				return names
			}, func(c cohort, names []text) {
				for _, name := range names {
					if n := (notification{name, task, c.certain, len(s.handlers.loaded)}); !slices.Contains(s.handlers.notifications, n) {
						s.handlers.notifications = append(s.handlers.notifications, n)
					}
				}
			})
		}
	}
}

// surveyHandlers reads the handlers that may be notified, and finds the notifications that none answers.
func (s *survey) surveyHandlers(everyone party) {
	h := &s.handlers
	s.endings = nil
	// A handler may notify others.
	for progress := true; progress; {
		progress = false
		for i := 0; i < len(h.loaded); i++ {
			one := h.loaded[i]
			if !one.read && (h.incomplete || slices.ContainsFunc(h.notifications, func(n notification) bool { return one.answers(n.name) })) {
				one.read, progress = true, true
				s.task(one.task, everyone)
			}
		}
	}
	var names []string
	for _, one := range h.loaded {
		if names = append(names, one.names...); !one.read {
			s.passed[one.task.Pos] = true
		}
	}
	for _, n := range h.notifications {
		if s.run.Config.ErrorOnMissingHandler {
			s.current = n.by
			s.checkNotification(n, names)
		}
	}
}

func (s *survey) checkNotification(n notification, names []string) {
	pos := n.by.Notify.Pos
	first := slices.IndexFunc(s.handlers.loaded, func(h *handler) bool { return h.answers(n.name) })
	missing := diag.Errorf(diag.General, pos, "no handler is named, or listens to, %q", n.name.shown())
	switch {
	case !n.name.known:
		s.unread(pos, "the handler's name is computed")
	case first >= 0 && (first < n.loaded || !n.certain):
	case s.handlers.incomplete:
		s.unread(pos, missing.Msg+" in what was read")
	case first >= 0:
		s.problem("handler", n.name.shown(), pos, diag.Errorf(diag.General, pos, "the handler %q is notified before its role is included", n.name.shown()).
			WithHint("use import_role, or include the role earlier"), true)
	default:
		if !n.name.secret {
			missing.Hint = diag.DidYouMean(n.name.text, names)
		}
		s.failure("handler", n.name.shown(), pos, missing, n.certain, n.name.computed)
	}
}
