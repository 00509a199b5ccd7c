package executor

import (
	"context"
	"slices"

	"goplay/internal/diag"
	"goplay/internal/output/event"
)

// postponed is work that an item's module has left for the end of the loop.
type postponed struct {
	call *call
	work func(context.Context) error
}

func (c *call) postpone(work func(context.Context) error) {
	c.postponed = append(c.postponed, postponed{c, work})
}

// runPostponed does the work that items left for the end of the loop. If it fails, its item is reported again as failed.
func (j *job) runPostponed(ctx context.Context, l *loop, results []event.Result) {
	for _, p := range j.postponed {
		i := slices.IndexFunc(results, func(r event.Result) bool { return r.Item == p.call.result.Item })
		if ctx.Err() != nil || i < 0 {
			return
		}
		err := j.recordDebts(ctx)
		if err == nil {
			end := j.runner.acts.Act()
			err = p.work(ctx)
			end()
		}
		if err != nil {
			result := &results[i]
			p.call.failAfterwards(result, diag.At(j.task.Pos, err))
			result.Fields.Update(l.fields(i))
			result.Diffs = nil
			j.report(*result)
		}
	}
}
