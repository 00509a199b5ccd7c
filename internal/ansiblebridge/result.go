package ansiblebridge

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
)

// reservedFields are not copied from a module's answer into the result. They are either handled separately, or not for
// a host to set.
var reservedFields = []string{"changed", "failed", "skipped", "warnings", "ansible_facts", "invocation", "exception", "unreachable"}

// readResult fills in a result from what a module printed. The error is the module's failure.
func readResult(output transport.Output, result *modules.Result) error {
	answer, after := findAnswer(string(output.Stdout))
	if answer == nil {
		result.Set("module_stdout", string(output.Stdout), "module_stderr", string(output.Stderr), "rc", output.Code)
		last := lastLine(cmp.Or(strings.TrimSpace(string(output.Stderr)), string(output.Stdout)))
		return &diag.Error{Msg: fmt.Sprintf("MODULE FAILURE: it exited with %d and printed no result", output.Code), Hint: last}
	}
	if after != "" {
		result.Warnings = append(result.Warnings, "the module printed more after its result")
	}
	return readAnswer(answer, result)
}

func readAnswer(answer *value.Map, result *modules.Result) error {
	result.Changed, result.Skipped = value.Truth(answer.Value("changed")), value.Truth(answer.Value("skipped"))
	result.Facts, _ = answer.Value("ansible_facts").(*value.Map)
	result.Diffs = diffs(answer.Value("diff"))
	for _, warning := range asList(answer.Value("warnings")) {
		result.Warnings = append(result.Warnings, message(warning))
	}
	result.Fields = fields(answer)
	return failure(answer)
}

// failure returns nil for the answer of a task that has succeeded.
func failure(answer *value.Map) error {
	if !failed(answer) {
		return nil
	}
	if text, ok := answer.Value("msg").(string); ok && text != "" {
		return errors.New(text)
	}
	// Since 2.19, a module that raises an exception, as when it cannot import a library, answers with nothing else.
	if raised, ok := answer.Value("exception").(*value.Map); ok && message(raised) != "None" {
		return errors.New("Module failed: " + message(raised)) //nolint:staticcheck // Ansible's text
	}
	return modules.ErrFailed
}

// findAnswer returns the JSON object among a module's output, which may have other lines around it.
func findAnswer(stdout string) (answer *value.Map, after string) {
	start := strings.Index("\n"+stdout, "\n{")
	if trimmed := strings.TrimSpace(stdout); strings.HasPrefix(trimmed, "{") {
		start = strings.IndexByte(stdout, '{')
	}
	end := strings.LastIndexByte(stdout, '}') + 1
	if start < 0 || end < start {
		return nil, ""
	}
	parsed, _ := value.ParseJSON(stdout[start:end]) // bad JSON gives nil, which is no answer
	answer, _ = parsed.(*value.Map)
	return answer, strings.TrimSpace(stdout[end:])
}

func failed(answer *value.Map) bool {
	if said, ok := answer.Get("failed"); ok {
		return value.Truth(said)
	}
	code, ok := answer.Get("rc")
	return ok && value.Str(code) != "0"
}

func fields(answer *value.Map) *value.Map {
	kept := answer.Clone()
	for _, name := range reservedFields {
		kept.Delete(name)
	}
	for _, name := range kept.Keys() {
		if strings.HasPrefix(value.Str(name), "_ansible_") {
			kept.Delete(name)
		}
	}
	if notices, ok := kept.Get("deprecations"); ok {
		var plain []any
		for _, notice := range asList(notices) {
			plain = append(plain, value.NewMap("msg", message(notice)))
		}
		kept.Set("deprecations", plain)
	}
	return kept
}

// message returns the text of a warning. Since 2.19, Ansible wraps that text in an event object.
func message(notice any) string {
	wrapper, ok := notice.(*value.Map)
	if !ok {
		return value.Str(notice)
	} else if inner, ok := wrapper.Get("event"); ok {
		return message(inner)
	}
	return value.Str(wrapper.Value("msg"))
}

func diffs(field any) (all []event.Diff) {
	for _, item := range asList(field) {
		entry, _ := item.(*value.Map)
		text := func(name string) string {
			s, _ := entry.Value(name).(string)
			return s
		}
		if skipped := whyNoDiff(entry); skipped != "" {
			all = append(all, event.Diff{Prepared: skipped})
		}
		if entry.Has("before") && entry.Has("after") {
			all = append(all, event.Diff{
				Before: side(entry.Value("before")), After: side(entry.Value("after")),
				BeforeHeader: text("before_header"), AfterHeader: text("after_header"),
			})
		}
		if text("prepared") != "" {
			all = append(all, event.Diff{Prepared: text("prepared")})
		}
	}
	return all
}

// whyNoDiff returns the lines that Ansible prints for the files that it has not compared.
func whyNoDiff(entry *value.Map) (lines string) {
	for _, side := range [][2]string{{"dst", "destination"}, {"src", "source"}} {
		if entry.Has(side[0] + "_binary") {
			lines += "diff skipped: " + side[1] + " file appears to be binary\n"
		}
		if limit, ok := entry.Get(side[0] + "_larger"); ok {
			lines += "diff skipped: " + side[1] + " file size is greater than " + value.Str(limit) + "\n"
		}
	}
	return lines
}

func side(v any) any {
	switch v.(type) {
	case nil:
		return ""
	case string, *value.Map:
		return v
	}
	return value.JSON(v, value.JSONOptions{Pretty: true, Indent: "    ", SortKeys: true}) + "\n"
}

func asList(v any) []any {
	if items, ok := v.([]any); ok || v == nil {
		return items
	}
	return []any{v}
}
