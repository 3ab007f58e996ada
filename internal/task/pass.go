package task

import (
	"context"
	"io"
	"sync"
	"sync/atomic"

	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/liveness"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/shuffle"
	"github.com/riffle-mr/riffle/internal/stats"
)

// Pass is a stage's work in one process: all of it, or on a cluster one map or
// reduce task. Map fills Store, and Reduce empties it into files.
type Pass struct {
	Store *shuffle.Store
	// Stats is complete once Close has returned.
	Stats stats.Stage

	stage  *Stage
	env    *Env
	plan   *input.Plan
	ctx    context.Context
	cancel context.CancelCauseFunc
	parts  *output.Parts
	// sample is set if the pass only samples keys.
	sample *keySample
	// discardsOutput drops the records that mappers write.
	discardsOutput bool

	// shared holds the values of Task.Share.
	shared        sync.Map
	sharedClosers []io.Closer

	mu          sync.Mutex
	splitParts  map[int]*output.Part
	mappedBytes atomic.Int64
	// shuffleSize is the size of the runs, plus one, once reducing has begun.
	shuffleSize atomic.Int64
	reduced     atomic.Bool
}

// NewPass prepares a pass, which must be closed. A pass that only reduces needs
// no plan.
func NewPass(ctx context.Context, stage *Stage, env *Env, plan *input.Plan, destination output.Destination) *Pass {
	p := &Pass{stage: stage, env: env, plan: plan, splitParts: map[int]*output.Part{}}
	p.ctx, p.cancel = context.WithCancelCause(ctx)
	stage.Describe(&p.Stats)
	config := shuffle.Config{Budget: env.Budget, Partitions: stage.Partitions, Temp: env.CreateTemp}
	if stage.Keys.SortsValues && !stage.DividesGroups {
		config.Group = stage.Keys.getGroup
	}
	p.Store = shuffle.NewStore(p.ctx, config)
	parts := output.PartsConfig{
		Destination: destination, Series: stage.Output, Budget: env.Budget, Compression: env.Compression,
		Intermediate: !stage.Final, StageNumber: stage.Number + 1, Prefix: stage.PartPrefix,
	}
	if stage.Subdirectory != "" {
		parts.Subdirectory = stage.Subdirectory + "/"
	}
	p.parts = output.NewParts(p.ctx, parts)
	return p
}

// Describe fills in what the report says of the stage itself.
func (s *Stage) Describe(summary *stats.Stage) {
	summary.Name, summary.Partitioner, summary.CatchAll, summary.Intermediate = s.Name, s.Partitioner, s.CatchAll, !s.Final
}

// workerMemory is what any worker holds: input blocks, an output chunk, the staging
// buffers of a spill, and small tables.
const workerMemory = 3 << 20

// runWorkers runs work on workerCount goroutines, each once it has workerMemory and
// extraMemory, and returns the first failure in input order.
func (p *Pass) runWorkers(phase string, workerCount int, extraMemory int64, work func(t *Task) error) error {
	failures := newFailureTracker(workerCount, p.cancel, p.stage.EarlierWorkTimeoutError)
	budget := p.env.Budget
	var wg sync.WaitGroup
	for worker, account := range budget.NewGroup(p.ctx, workerCount) {
		wg.Go(func() {
			defer account.Close()
			t := &Task{
				Env: p.env, Stage: p.stage, Account: account, Record: -1,
				pass: p, phase: phase, worker: worker, failures: failures, counterIndex: map[[2]string]int{},
			}
			t.Context, t.cancel = context.WithCancelCause(p.ctx)
			defer t.cancel(nil)
			defer context.AfterFunc(t.Context, func() { atomic.OrUint32(&t.ended, endedBit) })()
			defer liveness.RegisterFlag(&t.ended)()
			t.writer = p.parts.NewSegmentWriter(account, t.FailWithoutRecord)
			var reservation memory.Reservation
			defer reservation.Release()
			defer p.closeTask(t)
			t.guard(func() error {
				t.advance(memory.Idle) // a worker that waits for memory delays no failure
				size := min(min(workerMemory, int64(budget.WorkerShare()/8))+extraMemory, budget.Pool.Capacity())
				if err := account.Resize(&reservation, size); err != nil {
					return err
				}
				t.advance(firstPosition)
				return work(t)
			})
		})
	}
	wg.Wait()
	failures.finish()
	return context.Cause(p.ctx)
}

// advance moves the task to a position, and reports whether the work there can
// still affect the outcome.
func (t *Task) advance(position memory.Position) bool {
	t.position = position
	return t.failures.advance(t.worker, position)
}

// closeTask frees what a task holds, and adds its statistics to the pass's.
func (p *Pass) closeTask(t *Task) {
	t.advance(memory.Idle)
	if t.collector != nil {
		t.collector.close()
	}
	if t.groups != nil {
		t.groups.close()
	}
	for _, free := range t.closers {
		free()
	}
	t.collector, t.groups = nil, nil
	t.writer.Close()
	for _, c := range t.counters {
		t.stats.Counters.Add(c.group, c.name, c.value)
	}
	for _, buffer := range t.writer.Buffers {
		switch {
		case buffer.Series.Name != "":
			t.stats.Counters.Add(stats.NamedGroup, buffer.Series.Name, buffer.RecordCount)
		case t.Stage.Partitions == 0:
			t.countBuiltin(stats.MapOutputRecords, buffer.RecordCount)
		default:
			t.countBuiltin(stats.ReduceOutputRecords, buffer.RecordCount)
		}
	}
	for _, r := range t.stats.Rejected {
		t.stats.Counters.Add(stats.RiffleGroup, stats.RejectedRecords, r.Count)
	}
	t.countBuiltin(stats.MapInputRecords, t.recordsRead)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.Stats.Merge(&t.stats)
}

// Progress returns how far the pass has come. It is safe to call at any time.
func (p *Pass) Progress() stats.Progress {
	if total := p.shuffleSize.Load() - 1; p.reduced.Load() { // MergedBytes is approximate
		return stats.Progress{Phase: "reduce", Done: total, Total: total}
	} else if total >= 0 {
		return stats.Progress{Phase: "reduce", Done: min(p.Store.MergedBytes(), total), Total: total}
	}
	return stats.Progress{Phase: "map", Done: p.mappedBytes.Load(), Total: p.plan.Bytes}
}

// Close frees what the pass holds, and completes Stats.
func (p *Pass) Close() {
	p.cancel(context.Canceled)
	for _, closer := range p.sharedClosers {
		_ = closer.Close() // it only frees memory
	}
	p.parts.Close()
	p.Store.Close()
	bytes, records := p.Store.Spilled()
	p.Stats.Counters.Add(stats.RiffleGroup, stats.SpilledBytes, bytes)
	p.Stats.Counters.Add(stats.TaskGroup, stats.SpilledRecords, records)
	p.Stats.Counters.Add(stats.OutputGroup, stats.BytesWritten, p.parts.WrittenBytes())
	p.Stats.Seal()
}
