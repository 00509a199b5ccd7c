package executor

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/value"
	"goplay/parser"
)

// handlers holds the handlers of a batch. More are added as roles are included.
type handlers struct {
	// files holds one list for each file that defines handlers, in the order in which they run.
	files [][]*parser.Task
	// all has the same handlers in one list, and position the place of each in that.
	all      []*parser.Task
	position map[*parser.Task]int
	// indexed counts the files whose handlers are already in named and listening. The other files are indexed on demand.
	indexed   int
	named     map[string]*parser.Task
	listening map[string][]listener
	// keys has the name by which the resume file knows each handler that has been indexed.
	keys map[*parser.Task]string
	// provisional is set if a name could not be rendered. The variables of a later role may make that possible.
	provisional bool
}

type listener struct {
	handler *parser.Task
	name    string
}

func (h *handlers) add(files [][]*parser.Task) {
	if h.position == nil {
		h.position = map[*parser.Task]int{}
	}
	for _, handler := range slices.Concat(files...) {
		h.position[handler], h.all = len(h.all), append(h.all, handler)
	}
	if h.files = append(h.files, files...); h.provisional && len(files) > 0 {
		h.indexed, h.provisional = 0, false
	}
}

// dueBetween returns, in order, the positions from start up to end of the handlers that are due on any of the members.
func (h *handlers) dueBetween(start, end int, members []*member) []int {
	due := map[int]bool{}
	for _, m := range members {
		for handler := range m.due {
			if i := h.position[handler]; start <= i && i < end {
				due[i] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(due))
}

// notifications lists the names and topics that have been indexed.
func (h *handlers) notifications() []string {
	return append(slices.Sorted(maps.Keys(h.named)), slices.Sorted(maps.Keys(h.listening))...)
}

// answering returns the handlers that a notification is for: the one of that name, and those that listen to it.
func (b *batch) answering(ctx context.Context, name string) (found []*parser.Task, err error) {
	h := &b.handlers
	if h.indexed == 0 {
		h.named, h.listening, h.keys = map[string]*parser.Task{}, map[string][]listener{}, map[*parser.Task]string{}
	}
	for ; h.indexed < len(h.files); h.indexed++ {
		if err := b.indexHandlers(ctx, h.files[h.indexed]); err != nil {
			return nil, err
		}
	}
	if h.named[name] != nil {
		found = append(found, h.named[name])
	}
	for _, l := range slices.Backward(h.listening[name]) {
		if l.handler != h.named[name] {
			found = append(found, l.handler)
		}
	}
	return found, nil
}

// handlersOf returns the handlers with a key of the resume file, leaving out those that a later one of the same name hides.
// If there are none, the key is taken as a notification, as a task recorded it whose handler was missing.
func (b *batch) handlersOf(ctx context.Context, key string) ([]*parser.Task, error) {
	notified, err := b.answering(ctx, key)
	var found []*parser.Task
	consider := func(handler *parser.Task) {
		if b.handlers.keys[handler] == key && !slices.Contains(found, handler) {
			found = append(found, handler)
		}
	}
	for _, handler := range b.handlers.named {
		consider(handler)
	}
	for _, listeners := range b.handlers.listening {
		for _, l := range listeners {
			consider(l.handler)
		}
	}
	if len(found) == 0 {
		return notified, err
	}
	slices.SortFunc(found, func(a, b *parser.Task) int { return a.Pos.Line - b.Pos.Line })
	return found, err
}

// indexHandlers indexes a file's handlers. If several share a name, the last file wins, and within it the first handler.
func (b *batch) indexHandlers(ctx context.Context, file []*parser.Task) error {
	h := &b.handlers
	for i, handler := range slices.Backward(file) {
		name, topics, isSecret, err := b.handlerNames(ctx, handler)
		if err != nil {
			return err
		}
		// A key holds no line number, so that it outlasts the edit that mends a failure.
		switch {
		case handler.Vaulted:
			h.keys[handler] = publicTitle(handler) + " #" + strconv.Itoa(i+1)
		case name == "" && len(topics) > 0:
			h.keys[handler] = publicTitle(handler) + " for " + topics[0]
		case isSecret:
			h.keys[handler] = publicTitle(handler)
		default:
			h.keys[handler] = title(handler, name)
		}
		for _, key := range namesOf(handler, name) {
			h.named[key] = handler
		}
		hidden := func(l listener) bool { return l.handler == handler || name != "" && l.name == name }
		for _, topic := range topics {
			h.listening[topic] = append(slices.DeleteFunc(h.listening[topic], hidden), listener{handler, name})
		}
	}
	return nil
}

func namesOf(handler *parser.Task, name string) []string {
	role := handler.Role()
	switch {
	case name == "":
		return nil
	case role == nil:
		return []string{name}
	}
	return []string{name, withRole(handler, name), strings.TrimPrefix(withRole(handler, name), role.Collection+".")}
}

// handlerNames renders a handler's name, which cannot depend on a host. Its topics are taken as written.
func (b *batch) handlerNames(ctx context.Context, handler *parser.Task) (name string, topics []string, isSecret bool, err error) {
	scope, err := b.newPlace(b.state(), &handler.Context).scope(ctx, nil)
	if err != nil {
		return "", nil, false, err
	}
	k := keywords{view: scope.view(ctx)}
	if name = k.text(handler.Name, ""); k.err != nil {
		b.handlers.provisional = true
	}
	if k.err != nil && len(handler.Listen) == 0 {
		b.runner.warn(diag.Warning{
			Name: "handler_name", Pos: handler.Name.Pos, Msg: "this handler cannot be notified: " + diag.At(handler.Pos, k.err).Msg,
			Hint: "a handler's name cannot use a host's variables; give it a topic with listen",
		})
	}
	for _, topic := range handler.Listen {
		if _, isTemplate := topic.Value.(value.Template); isTemplate {
			b.runner.warnf("ignored_keyword", topic.Pos, "listen is not a template, so this topic is taken as written")
		}
		written, _ := unrendered(topic.Value)
		for _, text := range flatten([]any{written}) {
			topics = append(topics, namesOf(handler, text)...)
		}
	}
	return name, topics, k.view.repeatsSecret(name), nil
}
