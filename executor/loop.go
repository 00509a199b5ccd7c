package executor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/internal/plugins/lookups"
	"goplay/internal/value"
	"goplay/internal/wait"
	"goplay/jinja"
	"goplay/modules"
	"goplay/parser"
)

// loop is a task's items on one host, with its loop_control.
type loop struct {
	items              []any
	marks              value.Marks
	name, indexName    string
	extended, allItems bool
	pause              time.Duration
	pos                diag.Pos
	// unknown is, in a plan, the task that decides which items there are.
	unknown *diag.Decider
}

func newLoop(v *view, written *parser.Loop) (*loop, error) {
	items, err := loopItems(v, written)
	// A plan goes through a loop that it does not know once, with an unknown item.
	unknown := diag.DeciderOf(err)
	if err != nil && unknown == nil {
		return nil, diag.At(written.Items.Pos, err)
	} else if unknown == nil && v.Marks()&value.OfCheckMode != 0 {
		unknown = checkMode
	}
	if unknown != nil && len(items) == 0 {
		items = []any{value.Unknown{By: unknown}}
	}
	k := keywords{view: v}
	l := &loop{
		items: items, marks: v.Marks(), name: k.text(written.Var, "item"), indexName: k.text(written.IndexVar, ""),
		extended: k.flag(written.Extended, false), allItems: k.flag(written.ExtendedAll, true),
		pause: k.seconds(written.Pause, 0), pos: written.Items.Pos, unknown: unknown,
	}
	if v.runner.plan != nil {
		l.pause = 0
	}
	return l, k.err
}

func loopItems(v *view, written *parser.Loop) ([]any, error) {
	resolve := v.Resolve
	if modules.ShortName(written.Lookup) == "first_found" {
		resolve = func(stored any) (any, error) { return v.ResolveDefined(stored, written.Items.Pos) }
	} else if v.probe != nil && written.Lookup == "" || v.runner.plan != nil && slices.Contains([]string{"", "items", "list"}, modules.ShortName(written.Lookup)) {
		resolve = v.ResolveKnown
	}
	resolved, err := resolve(written.Items.Value)
	if unknown, isUnknown := resolved.(value.Unknown); isUnknown {
		return nil, unknown.By.Err()
	} else if err != nil {
		return nil, err
	}
	if text, isText := resolved.(string); isText && (written.Lookup == "" || v.Marks()&value.Untrusted == 0) {
		if parsed, ok := jinja.LegacyLiteral(text); ok && value.TypeName(parsed) != "bool" {
			v.runner.warnf("legacy", written.Items.Pos, "this loop is given text that looks like a list or dict; ansible-core 2.20 does not convert it")
			resolved = parsed
		}
	}
	items, isList := value.Items(resolved)
	if written.Lookup == "" {
		if !isList {
			return nil, diag.Errorf(diag.General, diag.Pos{}, "The `loop` value must resolve to a 'list', not '%s'.", value.TypeName(resolved)).
				WithHint("for a dict, add | dict2items; for a lookup, use query() in place of lookup()")
		}
		return items, nil
	}
	if !isList {
		items = []any{resolved}
	}
	if !lookups.Pure(written.Lookup) {
		v.AddMarks(value.Untrusted)
	}
	caller := *v
	caller.servesLoop = true
	return caller.Lookup(v.Evaluator, written.Lookup, items, nil)
}

// fields returns the loop's variables for one item, which are also added to its result.
func (l *loop) fields(i int) *value.Map {
	vars := value.NewMap(l.name, l.items[i], "ansible_loop_var", l.name)
	if l.indexName != "" {
		vars.Set(l.indexName, i)
		vars.Set("ansible_index_var", l.indexName)
	}
	if !l.extended {
		return vars
	}
	n := len(l.items)
	details := value.NewMap("index", i+1, "index0", i, "first", i == 0, "last", i == n-1, "length", n, "revindex", n-i, "revindex0", n-i-1)
	if l.allItems {
		details.Set("allitems", l.items)
	}
	if i+1 < n {
		details.Set("nextitem", l.items[i+1])
	}
	if i > 0 {
		details.Set("previtem", l.items[i-1])
	}
	vars.Set("ansible_loop", details)
	return vars
}

// variables returns fields as stored values.
func (l *loop) variables(i int) *value.Map {
	vars := l.fields(i)
	vars.SetAt(l.name, value.Mark(l.items[i], l.marks), l.pos)
	if details, ok := vars.Get("ansible_loop"); ok {
		vars.Set("ansible_loop", value.Mark(details, l.marks))
	}
	return vars
}

// runLoop runs the task for each item and reports its result. It returns the combined result of the loop.
func (j *job) runLoop(ctx context.Context) event.Result {
	l, err := newLoop(j.loopView(ctx), j.task.Loop)
	if err != nil {
		c := j.newCall(ctx, j.scope)
		c.loopErr = err
		return c.run(ctx)
	}
	if _, inUse := j.scope.Var(l.name); inUse && len(l.items) > 0 {
		j.runner.warn(diag.Warning{
			Name: "loop_variable", Pos: l.pos, Msg: "the loop variable '" + l.name + "' is already in use",
			Hint: "give this loop another name with loop_control's loop_var",
		})
	}
	j.runner.options.Credentials.Note(l.name, l.items)
	var results []event.Result
	j.unknownItems, j.itemMarks = l.unknown, l.marks
	for i := range l.items {
		if l.pause > 0 {
			j.runner.acts.Interrupt()
		}
		if i > 0 && wait.For(ctx, l.pause) != nil {
			break
		}
		result, stop := j.runItem(ctx, l, i)
		if ctx.Err() != nil || j.fatal != nil {
			break
		}
		if j.report(result); !j.needsItemsFacts() && result.Fields.Has("ansible_facts") {
			result.Fields = result.Fields.Clone()
			result.Fields.Delete("ansible_facts")
		}
		if results = append(results, result); stop || isUnplanned(&result) {
			break
		}
	}
	j.runPostponed(ctx, l, results)
	return j.sumUp(results)
}

// needsItemsFacts reports whether anything can read the facts in an item's result once it has been reported. Each may be
// a copy of a large variable.
func (j *job) needsItemsFacts() bool {
	return j.task.Register != "" || j.frame.rescuable || j.runner.plan != nil || j.runner.printsFacts()
}

// loopView returns the view in which the loop's items are evaluated.
func (j *job) loopView(ctx context.Context) *view {
	scope := *j.scope
	scope.onlyReads = j.doubtOf(j.member)
	return scope.view(ctx)
}

func (j *job) runItem(ctx context.Context, l *loop, i int) (result event.Result, stop bool) {
	start, vars := time.Now(), l.variables(i)
	c := j.newCall(ctx, j.scope.with(vars))
	c.loopVars, c.result.Item = vars, &event.Item{Label: l.items[i]}
	c.loop, c.index = l, i
	result = c.run(ctx)
	result.Start = start
	result.Marks |= l.marks
	fields := l.fields(i)
	if j.task.Register != "" {
		registered := result
		registered.Fields = result.Fields.Clone()
		registered.Fields.Update(fields)
		j.scope = j.scope.with(registration(j.task, &registered))
	}
	written := j.task.Loop
	if written.Label != nil || len(written.BreakWhen) > 0 {
		after := j.scope.with(vars).view(ctx)
		// The item has run, so what it changed still counts.
		fail := func(err *diag.Error) {
			changed := result.Fields.Value("changed")
			c.failAfterwards(&result, err)
			result.Fields.Set("changed", changed)
		}
		if written.Label != nil {
			label, err := after.Resolve(written.Label.Value)
			if result.Item.Label = label; err != nil {
				if result.Item.Label = l.items[i]; diag.KindOf(err) != diag.Unknown && j.doubtOf(j.member) == nil {
					fail(diag.At(written.Label.Pos, err))
				}
			}
		}
		if len(written.BreakWhen) > 0 {
			failed, err := after.firstFalse(written.BreakWhen)
			if by := diag.DeciderOf(err); by != nil {
				j.unknownItems = by
			} else if stop = failed == nil; err != nil {
				fail(diag.At(j.task.Pos, err))
			} else if stop && i+1 < len(l.items) && j.runner.options.Explain {
				note := after.decision("break_when", written.BreakWhen, nil, result.NoLog)
				note.Text = fmt.Sprintf("the loop ends after %d of %d items, as %s", i+1, len(l.items), note.Text)
				result.Notes = append(result.Notes, note)
			}
		}
		result.Marks |= after.Marks()
	}
	result.Fields = result.Fields.Clone()
	result.Fields.Update(fields)
	show(&result, fields)
	return result, stop
}

func (j *job) sumUp(results []event.Result) event.Result {
	sum := event.Result{Task: j.event, Host: j.member.name, Status: event.Skipped, Looped: true}
	if len(results) == 0 {
		sum.Looped, sum.Notes = false, []diag.Note{{Text: "the loop has no items", Pos: j.task.Loop.Items.Pos}}
		sum.Fields = value.NewMap("changed", false, "skipped", true, "skipped_reason", "No items in the list", "results", []any{})
		return sum
	}
	items, changed, tolerated := make([]any, len(results)), false, true
	for i, result := range results {
		items[i], changed = result.Fields, changed || value.Truth(result.Fields.Value("changed"))
		sum.NoLog, sum.Marks = sum.NoLog || result.NoLog, sum.Marks|result.Marks
		if severity[result.Status] > severity[sum.Status] || isUnplanned(&result) {
			sum.Status, sum.Err, sum.PlainError, sum.Silent = result.Status, result.Err, result.PlainError, result.Silent
		}
		if result.Status == event.Failed || result.Status == event.Unreachable {
			tolerated = tolerated && result.Ignored
		}
	}
	sum.Fields = value.NewMap("results", items, "skipped", sum.Status == event.Skipped, "changed", changed, "msg", "All items completed")
	if j.runner.plan != nil {
		sum.Forecast = sumForecasts(results, j.unknownItems)
	}
	switch sum.Status {
	case event.Skipped:
		sum.Fields.Set("msg", "All items skipped")
	case event.Failed:
		sum.Ignored = tolerated
		sum.Fields.Update(value.NewMap("failed", true, "msg", "One or more items failed"))
	case event.Unreachable:
		sum.Ignored = tolerated
		sum.Fields.Set("unreachable", true)
	}
	return sum
}

// severity ranks the statuses of items. A loop gets the highest status among its items.
var severity = [...]int{event.Skipped: 0, event.OK: 1, event.Changed: 2, event.Failed: 3, event.Unreachable: 4}
