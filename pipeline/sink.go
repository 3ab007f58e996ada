package pipeline

import (
	"context"
	"crypto/rand"
	"fmt"
	"reflect"
	"slices"

	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/typed"
)

// A Sink is an output outside the file system, such as a database table. Tasks stage records in
// batches. Once every stage has succeeded, the client commits the batches of one attempt at each
// task, so each record is published exactly once.
//
// A run ID is unique to one sink in one run, and starts with its UTC time as 20060102T150405Z. If the client
// is killed, neither Commit nor Abort is called, and the batches remain staged.
type Sink[T any] interface {
	// Begin is called on the client before any stage runs.
	Begin(ctx context.Context, runID string) error
	// Prepare durably stages records under a unique batch ID, and does not publish them. It is
	// called concurrently, on a cluster in other processes, and must not retain the slice.
	Prepare(ctx context.Context, runID, batchID string, records []T) error
	// Commit atomically publishes the given batches, which are in the order of the collection,
	// and discards the run's other batches.
	Commit(ctx context.Context, runID string, batchIDs []string) error
	// Abort discards all batches of a run. It follows a successful Begin unless Commit succeeds.
	Abort(ctx context.Context, runID string) error
}

// maxBatchRecords limits one call of Sink.Prepare. A batch also ends with its input split.
const maxBatchRecords = 4096

// WriteTo writes c to a sink, which name identifies in errors and reports. Sinks are committed
// in the order of these calls, and before the output directory. A run with Config.Check calls no
// method of a sink, and a checkpoint never skips one.
func WriteTo[T any](c Collection[T], name string, sink Sink[T]) {
	// Storing c keeps the work before the sink in a stage that a checkpoint can skip.
	in := newStoredEdge(c, observesOrder)
	p := in.pipeline
	if name == "" || sink == nil || slices.ContainsFunc(p.sinks, func(other output) bool { return other.name == name }) {
		p.setError(fmt.Errorf("WriteTo: expected a non-nil sink with a unique, non-empty name, got the name %q", name))
		return
	}
	p.sinks = append(p.sinks, output{name: name, link: in.link, build: func(b *builder) *task.Stage {
		return buildSinkStage(b, readStored[T](in.store(b), false), name, sink)
	}})
}

// buildSinkStage returns a stage that prepares batches, and whose result is their IDs.
func buildSinkStage[T any](b *builder, stored stream[T], name string, sink Sink[T]) *task.Stage {
	stage := &task.Stage{Name: "write " + name, Sources: []task.Source{stored.source}}
	begin := func(ctx context.Context, runID string) error {
		return recoverPanic(func() error { return sink.Begin(ctx, runID) })
	}
	abort := func(ctx context.Context, runID string) error {
		return recoverPanic(func() error { return sink.Abort(ctx, runID) })
	}
	stage.Sink = &task.Sink{Name: name, Begin: begin, Abort: abort, Commit: func(ctx context.Context, runID string, records []string) error {
		batchIDs := make([]string, len(records))
		for i, record := range records {
			if err := typed.DecodePair(record, &struct{}{}, &batchIDs[i]); err != nil {
				return err
			}
		}
		return recoverPanic(func() error { return sink.Commit(ctx, runID, batchIDs) })
	}}
	prepareBatches := func(w *typed.Worker, emit func(struct{}, string)) error {
		var batch []T
		flushBatch := func() {
			if len(batch) > 0 && !w.Env.Check {
				batchID := rand.Text()
				if err := sink.Prepare(w, stage.GetSinkRunID(w.Env), batchID, batch); err != nil {
					w.FailWithoutRecord(fmt.Errorf("the sink %q: %w", name, err))
				}
				emit(struct{}{}, batchID)
			}
			batch = batch[:0]
		}
		err := stored.bind(w, consumer[T]{emit: func(record T) {
			if batch = append(batch, record); len(batch) == maxBatchRecords {
				flushBatch()
			}
		}})(nil)
		if err == nil && !w.Ended() {
			flushBatch()
		}
		return err
	}
	b.setError((&typed.Program[struct{}, string]{
		MapOnly: true, Maps: []func(*typed.Worker, func(struct{}, string)) error{prepareBatches},
		Output: typed.NewOutput("", typed.PairsOutput{}, reflect.TypeFor[struct{}](), reflect.TypeFor[string]()),
	}).Bind(stage))
	return stage
}

// recoverPanic runs user code on the client, where no task would turn a panic into an error.
func recoverPanic(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return run()
}
