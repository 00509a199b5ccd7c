package report

import (
	"fmt"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/internal/python/pyglob"
)

// Focus limits the explanations that are printed. An empty list sets no limit.
type Focus struct {
	// Statuses holds changed, skipped, ok or failed.
	Statuses []string
	// Tasks holds names, which may have wildcards, and places as FILE:LINE.
	Tasks []string
}

// explains reports whether a result is explained. Without a focus, that is so if its status line is shown.
func (t *Text) explains(status event.Status, pos diag.Pos, names ...string) bool {
	focus := &t.options.Focus
	chosen := len(focus.Tasks) == 0
	for _, pattern := range focus.Tasks {
		if matchesTask(pattern, pos, names) {
			if t.focused == nil {
				t.focused = map[string]bool{}
			}
			chosen, t.focused[pattern] = true, true
		}
	}
	switch {
	case len(focus.Statuses) > 0:
		return chosen && slices.Contains(focus.Statuses, statusWords[min(status, event.Failed)])
	case len(focus.Tasks) > 0:
		return chosen
	}
	return (status != event.OK || t.display.OKHosts) && (status != event.Skipped || t.display.SkippedHosts)
}

// matchesTask accepts a task's name with or without its role, and any end of its file's path.
func matchesTask(pattern string, pos diag.Pos, names []string) bool {
	if strings.HasSuffix(fmt.Sprintf("/%s:%d", pos.File, pos.Line), "/"+strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")) {
		return true
	}
	return slices.ContainsFunc(names, func(name string) bool {
		_, own, _ := strings.Cut(name, " : ")
		return slices.ContainsFunc([]string{name, own}, func(form string) bool { return form != "" && (form == pattern || pyglob.Match(pattern, form)) })
	})
}

func (t *Text) warnOfUnmatchedFocus() {
	for _, pattern := range t.options.Focus.Tasks {
		if !t.focused[pattern] {
			t.warn(diag.Warning{
				Name: "unused_setting", Msg: fmt.Sprintf("the run reached no task that matches --explain-task %q", pattern),
				Hint: "give the task's name, in which * stands for any text, or FILE:LINE of its first line",
			})
		}
	}
}
