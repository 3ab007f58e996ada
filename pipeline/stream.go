package pipeline

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/typed"
)

// A stream is a source of a stage, or the reducer of one, with the steps that are fused to it.
type stream[T any] struct {
	// source holds only Broadcasts if finishStage is set.
	source task.Source
	// finishStage completes the stage whose reducer yields the records. A nil reduce writes the
	// shuffle's pairs as they are.
	finishStage func(out *typed.Output, reduce func(w *typed.Worker, groups any) error) *task.Stage
	// bind connects the steps to out, once for each worker. Its result runs them on the
	// worker's current map work, or on the given *typed.Groups.
	bind func(w *typed.Worker, out consumer[T]) func(groups any) error
	// isBare says that no step changes the stored or shuffled records.
	isBare bool
	// partitionCount is that of the shuffle from which the records come, or 0.
	partitionCount int
	names          []string
}

// A consumer takes one worker's records.
type consumer[T any] struct {
	emit func(T)
	// emitPair, if set, is the func(K, V) that emit calls for a Pair[K, V].
	emitPair any
	// emitPointer, if set, is emit for a record that is already in memory, which saves copying one
	// that is then dropped. It neither changes nor retains the record.
	emitPointer func(*T)
	// emitPairPointer, if set, is the func(K, *V) that does the same for emitPair.
	emitPairPointer any
}

func newPairConsumer[K, V any](emit func(K, V)) consumer[Pair[K, V]] {
	return consumer[Pair[K, V]]{emit: func(p Pair[K, V]) { emit(p.Key, p.Value) }, emitPair: emit}
}

// newPairPointerConsumer returns the consumer of a step that takes each value by pointer.
func newPairPointerConsumer[K, V any](emit func(K, *V)) consumer[Pair[K, V]] {
	variable := new(V)
	return consumer[Pair[K, V]]{
		emit: func(p Pair[K, V]) {
			*variable = p.Value
			emit(p.Key, variable)
		},
		emitPair: func(key K, value V) {
			*variable = value
			emit(key, variable)
		},
		emitPointer:     func(p *Pair[K, V]) { emit(p.Key, &p.Value) },
		emitPairPointer: emit,
	}
}

// getPairEmit saves a call for each record where the consumer wants the key and value apart.
func getPairEmit[K, V any](out consumer[Pair[K, V]]) func(K, V) {
	if emit, ok := out.emitPair.(func(K, V)); ok {
		return emit
	}
	return func(key K, value V) { out.emit(Pair[K, V]{key, value}) }
}

// newSourceStream returns the stream of the records that in reads from source.
func newSourceStream[T any](source task.Source, in format.Input[T]) stream[T] {
	return stream[T]{source: source, isBare: true, bind: func(w *typed.Worker, out consumer[T]) func(any) error {
		t, endedFlag, emit, emitPointer := w.Task, w.GetEndedFlag(), out.emit, out.emitPointer
		return func(any) error {
			for batch := range task.Batches(t, in) {
				for i := range batch {
					if t.Record = i; atomic.LoadUint32(endedFlag) != 0 && t.Ended() {
						return t.Err()
					}
					if emitPointer != nil {
						emitPointer(&batch[i])
					} else {
						emit(batch[i])
					}
				}
			}
			return nil
		}
	}}
}

func readStored[T any](result *storedResult, hasFile bool) stream[T] {
	in := getRecordKind[T]().NewInput()
	source := task.Source{Upstream: result.stage, LosesFile: hasFile}
	source.Layout, _ = in.Layout() // storeStreams reports the error
	s := newSourceStream(source, in)
	s.partitionCount = result.partitionCount
	return s
}

// An operator connects a step to its consumer, for one worker.
type operator[T, U any] = func(w *typed.Worker, out consumer[U]) consumer[T]

// fuse appends a step to each of streams. The step reads the given broadcasts.
func fuse[T, U any](streams []stream[T], name string, connect operator[T, U], broadcasts ...*task.Stage) (fused []stream[U]) {
	for _, s := range streams {
		s.source.Broadcasts = slices.Concat(s.source.Broadcasts, broadcasts)
		fused = append(fused, stream[U]{
			source: s.source, finishStage: s.finishStage, partitionCount: s.partitionCount, names: append(slices.Clip(s.names), name),
			bind: func(w *typed.Worker, out consumer[U]) func(any) error { return s.bind(w, connect(w, out)) },
		})
	}
	return fused
}

// restrict returns streams that run only if the conditions hold.
func restrict[T any](streams []stream[T], conditions ...task.Condition) []stream[T] {
	streams = slices.Clone(streams)
	for i := range streams {
		streams[i].source.Conditions = slices.Concat(conditions, streams[i].source.Conditions)
	}
	return streams
}

func getPartitionCount[T any](streams []stream[T]) int { return streams[0].partitionCount }

// bindSources makes streams the sources of a stage, and returns the function that maps each.
func bindSources[T, K, V any](stage *task.Stage, streams []stream[T], newConsumer func(w *typed.Worker, emit func(K, V)) consumer[T]) (maps []func(*typed.Worker, func(K, V)) error) {
	for _, s := range streams {
		getRun := typed.MemoizeByWorker[func(any) error]()
		stage.Sources, stage.Name = append(stage.Sources, s.source), addNames(stage.Name, s.names...)
		maps = append(maps, func(w *typed.Worker, emit func(K, V)) error {
			return getRun(w, func() func(any) error { return s.bind(w, newConsumer(w, emit)) })(nil)
		})
	}
	return maps
}

// addNames adds those that a stage's name lacks.
func addNames(stageName string, names ...string) string {
	all := strings.Split(stageName, ", ")
	for _, name := range names {
		if !slices.Contains(all, name) {
			all = append(all, name)
		}
	}
	return strings.Join(slices.DeleteFunc(all, func(name string) bool { return name == "" }), ", ")
}

func newContext(w *typed.Worker, hasFile bool) *riffle.Context {
	return (*riffle.Context)(typed.NewContext(w, hasFile))
}

// handleError counts a rejection, and stops the task for any other error.
func handleError(w *typed.Worker, err error) {
	if err = w.Handle(err); err != nil {
		w.Fail(err)
	}
}
