package executor

import (
	"cmp"
	"context"
	"fmt"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/parser"
)

// verdict applies changed_when, failed_when and until to the result of one call.
type verdict struct {
	*job
	// own holds the call's variables, and result is the call's result.
	own    *scope
	result *event.Result
}

// afterwards returns a view in which the result so far is registered, and its facts are defined.
func (v verdict) afterwards(ctx context.Context) *view {
	scope := *v.own
	scope.pending = v.scope.pending
	if v.task.Register == "" {
		return scope.view(ctx)
	}
	registered := *v.result
	registered.Fields = registered.Fields.Clone()
	return scope.with(registration(v.task, &registered)).view(ctx)
}

// firstFalse evaluates conditions on the result. To a plan, those that ansible_check_mode decides are unknown.
func (v verdict) firstFalse(ctx context.Context, conditions []parser.Setting) (*parser.Setting, error) {
	failed, doubt, err := v.afterwards(ctx).plannedConditions(conditions, nil)
	if doubt != nil {
		return nil, doubt.Err()
	}
	return failed, err
}

// judge applies changed_when and failed_when.
func (v verdict) judge(ctx context.Context) {
	result := v.result
	if result.Status == event.Skipped {
		return
	}
	if len(v.task.ChangedWhen) > 0 {
		switch failed, err := v.firstFalse(ctx, v.task.ChangedWhen); {
		case v.leftOpen("changed", err):
			result.Forecast.DependsOn = cmp.Or(result.Forecast.DependsOn, diag.DeciderOf(err))
		case err != nil:
			v.misjudged("changed_when_result", err)
			return
		default:
			if v.runner.options.Explain {
				result.Reasons, result.Notes = nil, []diag.Note{v.explain(ctx, "changed_when", v.task.ChangedWhen, failed)}
			}
			if result.Fields.Set("changed", failed == nil); failed != nil && result.Forecast != nil {
				result.Forecast.Unknowns.Delete("changed")
			}
		}
	}
	if len(v.task.FailedWhen) > 0 {
		failed, err := v.firstFalse(ctx, v.task.FailedWhen)
		switch {
		case v.leftOpen("failed", err) && result.Err == nil:
			updateStatus(result)
			return
		case err != nil:
			v.misjudged("failed_when_result", err)
			return
		case failed != nil && result.Forecast != nil:
			result.Forecast.Unknowns.Delete("failed")
		}
		v.applyFailedWhen(ctx, failed)
	}
	updateStatus(result)
}

// applyFailedWhen makes the result fail or pass, given the clause of failed_when that is false, if any.
func (v verdict) applyFailedWhen(ctx context.Context, failed *parser.Setting) {
	result := v.result
	excused := failed != nil && result.Err != nil
	if failed == nil {
		holds := diag.Errorf(diag.General, v.task.FailedWhen[0].Pos, "the failed_when condition holds")
		result.Err = withNote(cmp.Or(result.Err, holds), v.explain(ctx, "failed_when", v.task.FailedWhen, nil))
	} else if excused && v.runner.options.Explain {
		note := v.explain(ctx, "failed_when", v.task.FailedWhen, failed)
		note.Text = "the module failed, but " + note.Text
		result.Notes = append(result.Notes, note)
	}
	result.Fields.Update(value.NewMap("failed", failed == nil, "failed_when_result", failed == nil))
	if excused {
		result.Err = nil
		result.Fields.Set("failed_when_suppressed_exception", noTraceback)
	}
}

// leftOpen reports whether a condition's error is that a plan cannot know it. The field that it decides is then unknown.
func (v verdict) leftOpen(field string, err error) bool {
	by := diag.DeciderOf(err)
	if by != nil {
		v.result.Forecast.Unknowns.Set(field, value.Unknown{By: by})
		v.result.Marks |= value.Planned
	}
	return by != nil
}

// explain says what a keyword's conditions decided. It must be called before the decision changes the result that they saw.
func (v verdict) explain(ctx context.Context, keyword string, conditions []parser.Setting, failed *parser.Setting) diag.Note {
	return v.afterwards(ctx).decision(keyword, conditions, failed, v.result.NoLog)
}

func (v verdict) misjudged(field string, err error) {
	v.result.Err = diag.At(v.task.Pos, err)
	v.result.Fields.Update(value.NewMap("failed", true, field, v.result.Err.Msg))
	updateStatus(v.result)
}

// satisfied reports whether the until condition holds, and otherwise its clause that is false. Without until, a task is
// retried for as long as it fails.
func (v verdict) satisfied(ctx context.Context) (bool, *parser.Setting, error) {
	if len(v.task.Until) == 0 {
		return v.result.Status != event.Failed, nil, nil
	}
	failed, err := v.firstFalse(ctx, v.task.Until)
	return failed == nil, failed, err
}

// giveUp fails a task that has no retries left. unmet is the clause of until that is still false, if it has that keyword.
func (v verdict) giveUp(ctx context.Context, retries int, unmet *parser.Setting) {
	note := diag.Note{Pos: v.task.Pos, Text: fmt.Sprintf("each of the %d attempts failed", retries+1)}
	if unmet != nil {
		note = v.explain(ctx, fmt.Sprintf("after %d attempts, until", retries+1), v.task.Until, unmet)
	}
	v.result.Fields.Set("failed", true)
	// failed_when decides whether the task fails, even though the registered result says that it failed.
	if v.result.Fields.Value("failed_when_result") == false {
		note.Text = "only failed_when lets the task pass; " + note.Text
		v.result.Notes = append(v.result.Notes, note)
		return
	}
	if v.result.Err == nil {
		v.result.Err = diag.Errorf(diag.General, v.task.Until[0].Pos, "the until condition was still false after %d retries", retries)
	}
	v.result.Err = withNote(v.result.Err, note)
	updateStatus(v.result)
}
