package engine

import (
	"context"
	"sync"
	"time"

	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/task"
)

// RunPass runs all tasks of an execution in this process.
func (j *Job) RunPass(ctx context.Context, execution *Execution, plan *input.Plan, pass *task.Pass) (err error) {
	stage := execution.Stage
	defer j.watchProgress(stage, pass)()
	j.Logger.InfoContext(ctx, "mapping", "stage", stage.Number+1, "splits", len(plan.Splits), "bytes", plan.Bytes)
	if j.Env.Check && !HasPipe(plan) {
		err = pass.MapSample()
	} else {
		err = pass.Map(plan.Splits)
	}
	if err == nil {
		err = execution.ReleaseSources()
	}
	if err == nil && !j.Env.Check { // a sample proves nothing of the whole
		err = stage.VerifyCounters(pass.Stats.Counters)
	}
	if err != nil || stage.Partitions == 0 {
		return err
	}
	j.Logger.InfoContext(ctx, "reducing", "stage", stage.Number+1, "partitions", stage.Partitions, "bytes", pass.Store.Size())
	if err := pass.Reduce(0, stage.Partitions-1); err != nil || j.Env.Check {
		return err
	}
	return stage.VerifyCounters(pass.Stats.Counters)
}

// watchProgress reports a pass's progress until the returned function is called.
func (j *Job) watchProgress(stage *task.Stage, pass *task.Pass) (stop func()) {
	if j.Progress == nil {
		return func() {}
	}
	var wg sync.WaitGroup
	done := make(chan struct{})
	wg.Go(func() {
		ticker := time.NewTicker(100 * time.Millisecond)
		defer ticker.Stop()
		for last := false; !last; {
			select {
			case <-ticker.C:
			case <-done:
				last = true
			}
			j.ReportProgress(stage, pass.Progress())
		}
	})
	return func() {
		close(done)
		wg.Wait()
	}
}
