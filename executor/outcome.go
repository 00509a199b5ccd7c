package executor

import (
	"errors"
	"slices"
	"strings"
	"time"

	"goplay/internal/diag"
	"goplay/internal/output/credential"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/parser"
)

// adopt turns a module's outcome into the call's result.
func (m moduleRun) adopt(outcome *modules.Outcome, diff bool) {
	result := &m.result
	result.Fields, result.Shown, result.Reasons, result.Err, result.Diffs = resultFields(outcome), outcome.Shown, outcome.Reasons, nil, nil
	result.Marks, result.Notes = result.Marks|m.view.Marks(), nil
	if outcome.Secret || m.lateSecret() {
		result.Marks |= value.Secret
	}
	// Ansible treats include_vars of a vaulted file as if it had no_log.
	result.NoLog = result.NoLog || outcome.Secret && m.module.SetsVariables
	if outcome.Err != nil {
		result.Err = diag.At(m.task.Pos, outcome.Err)
		if unmet := (parser.Setting{Value: m.view.unmet, Pos: m.task.Pos}); unmet.Value != nil && m.runner.options.Explain {
			result.Err = withNote(result.Err, m.view.decision("the condition", []parser.Setting{unmet}, &unmet, result.NoLog))
		}
	}
	if diff {
		result.Diffs = outcome.Diffs
		if len(outcome.Diffs) > 0 && !result.Fields.Has("diff") {
			result.Fields.Set("diff", diffField(outcome.Diffs))
		}
	}
	// Ansible keeps the invocation field only in a loop's items, and only for modules that run on a host.
	if m.loopVars != nil && m.task.Register != "" && m.route.used.Load() && diag.KindOf(outcome.Err) != diag.Unreachable {
		result.Fields.Set("invocation", value.NewMap("module_args", m.module.Invocation(m.args)))
	}
	result.Output = diag.OutputOf(outcome.Err)
	hideSecrets(result, outcome.Secrets)
	if credential.Named(m.task.Register) {
		m.view.Credentials().Note(m.task.Register, result.Fields.Clone())
	}
	for _, warning := range outcome.Warnings {
		m.runner.warn(diag.Warning{
			Name: "module", Pos: m.task.Pos, Msg: masked(warning, outcome.Secrets),
			Secret: result.NoLog || result.SecretArguments || outcome.Secret || m.lateSecret(),
		})
	}
	if outcome.Facts.Len() > 0 && !m.module.SetsVariables {
		m.addFacts(outcome.Facts)
	}
	updateStatus(result)
}

// adoptTimeout fails the call as Ansible does. What the command had printed is kept for goplay's own report.
func (m moduleRun) adoptTimeout(outcome *modules.Outcome, timeout time.Duration) {
	result := &m.result
	failWith(result, m.errorf(diag.General, "Task failed: Timed out after %d second(s).", int(timeout.Seconds())))
	result.Fields.Set("timedout", value.NewMap("period", int(timeout.Seconds())))
	if outcome.Secret || m.lateSecret() {
		result.Marks |= value.Secret
	}
	result.Output = diag.OutputOf(outcome.Err)
	result.Output.Text = masked(result.Output.Text, outcome.Secrets)
}

func resultFields(outcome *modules.Outcome) *value.Map {
	if diag.KindOf(outcome.Err) == diag.Unreachable {
		return value.NewMap("unreachable", true, "msg", diag.At(diag.Pos{}, outcome.Err).Msg, "changed", false)
	}
	fields := value.NewMap("changed", outcome.Changed)
	fields.Update(outcome.Fields)
	if outcome.Facts != nil {
		fields.Set("ansible_facts", outcome.Facts)
	}
	for _, stream := range []string{"stdout", "stderr"} {
		if text, ok := fields.Value(stream).(string); ok && !fields.Has(stream+"_lines") {
			fields.Set(stream+"_lines", value.List(slices.Collect(value.Lines(text, false))))
		}
	}
	if outcome.Skipped {
		fields.Set("skipped", true)
	}
	if len(outcome.Warnings) > 0 {
		fields.Set("warnings", value.List(outcome.Warnings))
	}
	if !outcome.Skipped || !outcome.Declined {
		fields.Set("failed", outcome.Err != nil)
	}
	if outcome.Err != nil && !errors.Is(outcome.Err, modules.ErrFailed) {
		fields.Set("msg", diag.At(diag.Pos{}, outcome.Err).Msg)
	}
	return fields
}

// outputIn returns the output that is most likely to say why a task failed.
func outputIn(fields *value.Map) diag.Output {
	for _, field := range []string{"stderr", "module_stderr", "stdout", "module_stdout"} {
		if text, _ := fields.Value(field).(string); strings.TrimSpace(text) != "" {
			return diag.Output{Source: strings.TrimPrefix(field, "module_"), Text: text}
		}
	}
	return diag.Output{}
}

func diffField(diffs []event.Diff) any {
	list := make([]any, len(diffs))
	for i, d := range diffs {
		if list[i] = value.NewMap("prepared", d.Prepared); d.Prepared == "" {
			list[i] = value.NewMap("before", d.Before, "after", d.After, "before_header", d.BeforeHeader, "after_header", d.AfterHeader)
		}
	}
	if _, ofAttributes := diffs[0].After.(*value.Map); ofAttributes && len(list) == 1 {
		return list[0]
	}
	return list
}

// updateStatus derives the result's status from its fields. Call it after the module or a keyword has changed them.
func updateStatus(result *event.Result) {
	is := func(field string) bool { return value.Truth(result.Fields.Value(field)) }
	switch {
	case is("unreachable"):
		result.Status = event.Unreachable
	case is("failed"):
		result.Status = event.Failed
	case is("skipped"):
		result.Status = event.Skipped
	case is("changed"):
		result.Status = event.Changed
	default:
		result.Status = event.OK
	}
	if result.Shown == nil {
		return
	}
	added := value.NewMap()
	for _, field := range []string{"attempts", "failed_when_result"} {
		if v, ok := result.Fields.Get(field); ok {
			added.Set(field, v)
		}
	}
	if result.Shown.Has("changed") {
		added.Set("changed", is("changed"))
	}
	show(result, added)
}

// show adds the executor's own fields to what a module prints, unless the module prints only a message, as debug does.
func show(result *event.Result, fields *value.Map) {
	if result.Shown == nil || result.Shown.Len() == 1 && result.Shown.Has("msg") {
		return
	}
	result.Shown = result.Shown.Clone()
	result.Shown.Update(fields)
}

// hideSecrets blanks the values of a module's secret options wherever its result repeats them.
func hideSecrets(result *event.Result, secrets []string) {
	if len(secrets) == 0 {
		return
	}
	result.Fields = withoutSecrets(result.Fields, secrets).(*value.Map)
	for i, reason := range result.Reasons {
		result.Reasons[i] = masked(reason, secrets)
	}
	for i, d := range result.Diffs {
		result.Diffs[i].Before, result.Diffs[i].After = withoutSecrets(d.Before, secrets), withoutSecrets(d.After, secrets)
		result.Diffs[i].Prepared = masked(d.Prepared, secrets)
	}
	result.Output.Text = masked(result.Output.Text, secrets)
	if result.Err != nil {
		result.Err.Msg = masked(result.Err.Msg, secrets)
	}
}

func withoutSecrets(v any, secrets []string) any {
	return value.MapLeaves(v, func(leaf any) any {
		text, isText := leaf.(string)
		switch {
		case !isText:
			return leaf
		case text != "" && slices.Contains(secrets, text):
			return "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"
		}
		return masked(text, secrets)
	})
}

func masked(text string, secrets []string) string {
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "********")
		}
	}
	return text
}
