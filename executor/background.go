package executor

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"

	"goplay/internal/value"
	"goplay/modules"
)

// backgroundJobs are the async tasks of modules that run inside goplay, and so cannot be left on a host.
type backgroundJobs struct {
	// lifetime is the whole run's context: a job that nobody waits for outlives its play.
	lifetime context.Context
	running  sync.WaitGroup
	// fields maps a job's id to its latest *value.Map.
	fields sync.Map
}

// start runs a module under its async limit. With poll: 0 it returns at once.
func (b *backgroundJobs) start(ctx context.Context, definition *modules.Definition, args *value.Map, task *modules.Task) modules.Outcome {
	id := fmt.Sprintf("j%d.%d", rand.Int64N(1e12), os.Getpid())
	status := func(finished bool) []any { return []any{"started", true, "finished", finished, "ansible_job_id", id} }
	run := func(ctx context.Context) modules.Outcome {
		limited, cancel := context.WithTimeout(ctx, task.Async)
		defer cancel()
		outcome := modules.Run(limited, definition, args, task)
		if outcome.Err != nil && limited.Err() != nil {
			outcome.Err = fmt.Errorf("async task did not complete within the requested time - %ds", int(task.Async.Seconds()))
		}
		outcome.Set(status(true)...)
		return outcome
	}
	if task.Poll > 0 {
		return run(ctx)
	}
	b.fields.Store(id, value.NewMap(status(false)...))
	b.running.Go(func() {
		outcome := run(b.lifetime)
		if outcome.Err != nil {
			// The caller of async_status has a connection of its own, so for it a lost one is a plain failure.
			outcome.Err = fmt.Errorf("%s", outcome.Err.Error())
		}
		b.fields.Store(id, withoutSecrets(resultFields(&outcome), outcome.Secrets))
	})
	return modules.Outcome{Result: modules.Result{Changed: true, Fields: value.NewMap(status(false)...)}}
}

func (b *backgroundJobs) status(id string) (*value.Map, bool) {
	fields, ok := b.fields.Load(id)
	if !ok {
		return nil, false
	}
	return fields.(*value.Map), true
}

// wait lets the jobs end, since they would die with goplay. Each has its time limit.
func (b *backgroundJobs) wait() { b.running.Wait() }
