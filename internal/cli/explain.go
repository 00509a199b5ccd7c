package cli

import (
	"fmt"
	"slices"
	"strings"

	"goplay/executor"
)

// readExplainFlags checks the flags that ask for explanations, and splits the lists of --explain-var.
func (o *options) readExplainFlags() error {
	for _, status := range o.focus.Statuses {
		if !slices.Contains([]string{"changed", "skipped", "ok", "failed"}, status) {
			return fmt.Errorf("--explain-only takes changed, skipped, ok and failed, not %q", status)
		}
	}
	o.explain = o.explain || len(o.focus.Statuses)+len(o.focus.Tasks) > 0
	var paths []string
	for _, list := range o.explainVars {
		depth := 0
		for path := range strings.FieldsFuncSeq(list, func(c rune) bool {
			depth += strings.Count(string(c), "[") - strings.Count(string(c), "]")
			return c == ',' && depth == 0
		}) {
			if path = strings.TrimSpace(path); !executor.IsVariablePath(path) {
				return fmt.Errorf("--explain-var takes a variable with any keys and indexes, such as app.ports[0], not %q", path)
			}
			paths = append(paths, path)
		}
	}
	o.explainVars = paths
	return nil
}
