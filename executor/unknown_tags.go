package executor

import (
	"fmt"
	"maps"
	"slices"

	"goplay/internal/diag"
	"goplay/modules"
	"goplay/parser"
)

var specialTags = []string{"all", "always", "never", "tagged", "untagged"}

// knownTags lists the tags of the tasks that have been read. Each is false if only vaulted tasks have it. complete is false
// if the run may yet find more, since a tag or the name of an included file is computed.
func (h *history) knownTags() (tags map[string]bool, complete bool) {
	tags, complete = map[string]bool{}, true
	for _, task := range h.allTasks() {
		for _, tag := range task.Tags {
			if name, isFixed := tag.Value.(string); isFixed {
				tags[name] = tags[name] || !task.Vaulted
			} else {
				complete = false
			}
		}
		if task.Builtin == parser.IncludeTasks || task.Builtin == parser.IncludeRole {
			complete = complete && modules.IsFixed(task.Args)
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for tag := range h.computedTags {
		if !tags[tag] {
			tags[tag] = false
		}
	}
	return tags, complete
}

func (h *history) sawTags(tags []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.computedTags == nil {
		h.computedTags = map[string]bool{}
	}
	for _, tag := range tags {
		h.computedTags[tag] = true
	}
}

// warnOfUnknownTags warns of the values of --tags and --skip-tags that no task has. It is called before the run, and again
// after it for the tags that only the run could find. Tools skip tags such as notest in every project, so a value of
// --skip-tags is reported only if it is near one that exists.
func (r *Runner) warnOfUnknownTags(ended bool) {
	o := &r.options
	if len(o.AskedTags)+len(o.AskedSkipTags) == 0 {
		return
	}
	tags, complete := r.history.knownTags()
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(tags)), func(tag string) bool { return !tags[tag] })
	check := func(flag string, asked []string, nearest func(string, []string) string) (undecided []string) {
		for _, tag := range asked {
			_, known := tags[tag]
			warning := diag.Warning{Name: "unknown_tag", Hint: nearest(tag, slices.Concat(names, specialTags))}
			switch {
			case known || tag == "" || slices.Contains(specialTags, tag):
				continue
			case !complete && !ended && diag.DidYouMistype(tag, names) != "":
				warning.Msg = fmt.Sprintf("%s: no task that can be read before the run has the tag %q", flag, tag)
			case !complete && !ended:
				undecided = append(undecided, tag)
				continue
			case warning.Hint == "" && flag == "--skip-tags":
				continue
			default:
				warning.Msg = fmt.Sprintf("%s: no task that this run can reach has the tag %q", flag, tag)
			}
			if warning.Hint == "" {
				warning.Hint = "--list-tags shows the tags; a tag inside an included file counts only if the include has it too, or has always"
			}
			r.warn(warning)
		}
		return undecided
	}
	o.AskedTags, o.AskedSkipTags = check("--tags", o.AskedTags, diag.DidYouMean), check("--skip-tags", o.AskedSkipTags, diag.DidYouMistype)
}
