package pipeline

import (
	"fmt"
	"iter"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/aggregate"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/typed"
)

// A KeyedCollection is a Collection[Pair[K, V]] with methods that sort it. Keys have the types
// and the order that a job's keys have.
//
// Sorts that follow each other, and a [ReduceGroups] or [AggregateByKey] that follows them,
// share one shuffle.
type KeyedCollection[K, V any] struct{ *node[Pair[K, V]] }

// Keyed returns c with the methods of a [KeyedCollection].
func Keyed[K, V any](c Collection[Pair[K, V]]) KeyedCollection[K, V] {
	return KeyedCollection[K, V]{c.getNode()}
}

// A shuffleSpec says how a shuffle arranges the pairs of a collection.
type shuffleSpec[K, V any] struct {
	input       Collection[Pair[K, V]]
	partitioner typed.Partitioner[K]
	keyOrder    typed.Order[K]
	valueOrder  typed.Order[V]
}

// getShuffleSpec returns the shuffle that groups c, which absorbs any sort that yields c.
func getShuffleSpec[K, V any](c Collection[Pair[K, V]]) shuffleSpec[K, V] {
	if spec, ok := c.getNode().sort.(shuffleSpec[K, V]); ok {
		return spec
	}
	return shuffleSpec[K, V]{input: c}
}

func (s shuffleSpec[K, V]) hasDefaultKeyOrder() bool {
	return !s.partitioner.IsSet() && !s.keyOrder.IsSet()
}

// Sort returns the pairs in order of partition and key. Those of one key keep their order.
func (c KeyedCollection[K, V]) Sort() KeyedCollection[K, V] { return newSort(getShuffleSpec(c)) }

// Partition is Sort with a partitioner, which decides the part files as in [riffle.Job].
func (c KeyedCollection[K, V]) Partition(partitioner riffle.Partitioner[K]) KeyedCollection[K, V] {
	spec := getShuffleSpec(c)
	spec.partitioner = typed.Partitioner[K](partitioner)
	return newSort(spec)
}

// SortKeys is Sort in another order of keys. Their natural order breaks ties.
func (c KeyedCollection[K, V]) SortKeys(order riffle.Order[K]) KeyedCollection[K, V] {
	spec := getShuffleSpec(c)
	spec.keyOrder = typed.Order[K](order).Then(spec.keyOrder)
	return newSort(spec)
}

// SortValues is secondary sort: Sort with an order for the values of each key.
func (c KeyedCollection[K, V]) SortValues(order riffle.Order[V]) KeyedCollection[K, V] {
	spec := getShuffleSpec(c)
	spec.valueOrder = typed.Order[V](order).Then(spec.valueOrder)
	return newSort(spec)
}

func newSort[K, V any](spec shuffleSpec[K, V]) KeyedCollection[K, V] {
	in := newEdge(spec.input, preservesOrder)
	n := newNode[Pair[K, V]]("sort", in.link)
	n.sort, n.isSorted = spec, spec.hasDefaultKeyOrder()
	n.lower = func(b *builder, mayReduce bool) []stream[Pair[K, V]] {
		return finishShuffle(b, &n.step, spec.sortStreams(b, n.name, in.open(b, false)), mayReduce)
	}
	return KeyedCollection[K, V]{n}
}

// sortStreams returns the stream of the reducer that yields the sorted pairs of streams.
func (s shuffleSpec[K, V]) sortStreams(b *builder, name string, streams []stream[Pair[K, V]]) stream[Pair[K, V]] {
	stage, p := s.newProgram(b, streams)
	sorted := newReducerStream[Pair[K, V]](b, name, stage, p, func() error {
		// Steps that run in the reducer take single pairs, so several workers can share a key.
		stage.DividesGroups = p.Reduce != nil
		return p.Bind(stage)
	}, func(_ *typed.Worker, out consumer[Pair[K, V]]) func(*typed.Groups[K, V]) {
		emit := getPairEmit(out)
		return func(groups *typed.Groups[K, V]) { groups.VisitPairs(func(key K, value *V) { emit(key, *value) }) }
	})
	sorted.isBare = true
	return sorted
}

func (s shuffleSpec[K, V]) newProgram(b *builder, streams []stream[Pair[K, V]]) (*task.Stage, *typed.Program[K, V]) {
	stage := &task.Stage{}
	return stage, &typed.Program[K, V]{
		Maps: bindPairSources(stage, streams), Partitioner: s.partitioner, PartitionCount: b.config.Partitions, SortKeys: s.keyOrder, SortValues: s.valueOrder,
	}
}

func bindPairSources[K, V any](stage *task.Stage, streams []stream[Pair[K, V]]) []func(*typed.Worker, func(K, V)) error {
	return bindSources(stage, streams, func(_ *typed.Worker, emit func(K, V)) consumer[Pair[K, V]] { return newPairConsumer(emit) })
}

// newReducerStream returns the stream of p's reducer. bindProgram makes p the stage's program.
func newReducerStream[T, K, V any](b *builder, name string, stage *task.Stage, p *typed.Program[K, V], bindProgram func() error,
	connect func(w *typed.Worker, out consumer[T]) func(*typed.Groups[K, V]),
) stream[T] {
	return stream[T]{
		names: []string{name}, partitionCount: p.Partitioner.GetCount(p.PartitionCount),
		bind: func(w *typed.Worker, out consumer[T]) func(any) error {
			reduce := connect(w, out)
			return func(groups any) error {
				reduce(groups.(*typed.Groups[K, V]))
				return nil
			}
		},
		finishStage: func(out *typed.Output, reduce func(*typed.Worker, any) error) *task.Stage {
			if p.Output = out; reduce != nil {
				p.Reduce = func(w *typed.Worker, groups *typed.Groups[K, V]) error { return reduce(w, groups) }
			}
			if err := bindProgram(); err != nil {
				b.setError(fmt.Errorf("the step %q: %w", name, err))
			}
			return stage
		},
	}
}

// ReduceGroups calls fn for each key, in order, and returns all that it emits. The values come in
// the order of c. They are streamed, so they may exceed memory, and can be ranged over only once.
// An error from fn stops the job, unless it comes from [riffle.Reject].
func ReduceGroups[K, V, U any](c Collection[Pair[K, V]], fn func(c *riffle.Context, key K, values iter.Seq[V], emit func(U)) error) Collection[U] {
	spec := getShuffleSpec(c)
	in := newEdge(spec.input, observesOrder)
	n := newNode[U](getFunctionName(fn, "reduce"), in.link)
	n.lower = func(b *builder, mayReduce bool) []stream[U] {
		stage, p := spec.newProgram(b, in.open(b, false))
		p.PrefersReducerSort = true
		return finishShuffle(b, &n.step, newReducerStream(b, n.name, stage, p, func() error { return p.Bind(stage) },
			func(w *typed.Worker, out consumer[U]) func(*typed.Groups[K, V]) {
				ctx := newContext(w, false)
				return func(groups *typed.Groups[K, V]) {
					for key, values, ok := groups.Next(); ok; key, values, ok = groups.Next() {
						if err := fn(ctx, key, values, out.emit); err != nil {
							handleError(w, err)
						}
					}
				}
			}), mayReduce)
	}
	return n
}

// AggregateByKey returns each key, in order, with the result of its values. Each worker
// aggregates its own share first, so only states are shuffled.
func AggregateByKey[K, V, State, Out any](c Collection[Pair[K, V]], aggregator aggregate.Aggregator[V, State, Out]) KeyedCollection[K, Out] {
	return KeyedCollection[K, Out]{newAggregation(getShuffleSpec(c), aggregator, false)}
}

// newAggregation returns the step of AggregateByKey. If isGlobal, there is one key, which has a
// result even if it has no values.
func newAggregation[K, V, State, Out any](spec shuffleSpec[K, V], aggregator aggregate.Aggregator[V, State, Out], isGlobal bool) *node[Pair[K, Out]] {
	in := newEdge(spec.input, ignoresOrder)
	n := newNode[Pair[K, Out]]("aggregate", in.link)
	n.isSorted = spec.hasDefaultKeyOrder()
	if err := aggregator.Validate(); err != nil {
		n.pipeline.setError(err)
	}
	n.lower = func(b *builder, mayReduce bool) []stream[Pair[K, Out]] {
		stage := &task.Stage{WholePartitions: isGlobal}
		a := &typed.Aggregation[K, V, State]{Maps: bindPairSources(stage, in.open(b, false)), Add: aggregator.Add, Merge: aggregator.Merge}
		a.Result = func(state *State) any { return aggregator.Result(state) }
		if a.Partitioner, a.SortKeys = spec.partitioner, spec.keyOrder; !isGlobal {
			a.PartitionCount = b.config.Partitions
		}
		return finishShuffle(b, &n.step, newReducerStream(b, n.name, stage, &a.Program, func() error { return a.Bind(stage) },
			func(_ *typed.Worker, out consumer[Pair[K, Out]]) func(*typed.Groups[K, State]) {
				emit := getPairEmit(out)
				return func(groups *typed.Groups[K, State]) {
					isEmpty := true
					groups.VisitPairs(func(key K, state *State) {
						isEmpty = false
						emit(key, aggregator.Result(state))
					})
					if isGlobal && isEmpty {
						emit(*new(K), aggregator.Result(new(State)))
					}
				}
			}), mayReduce)
	}
	return n
}

// Distinct returns each different record once, in order. T must be a type that a key could have.
func Distinct[T any](c Collection[T]) Collection[T] {
	keys := Map(c, func(record T) Pair[T, struct{}] { return Pair[T, struct{}]{Key: record} })
	return Map(Named("distinct", getDistinctKeys(keys)), func(p Pair[T, struct{}]) T { return p.Key })
}

func getDistinctKeys[K any](c Collection[Pair[K, struct{}]]) KeyedCollection[K, struct{}] {
	return AggregateByKey(c, aggregate.Aggregator[struct{}, struct{}, struct{}]{
		Add: func(*struct{}, struct{}) {}, Merge: func(_, _ *struct{}) {}, Result: func(*struct{}) struct{} { return struct{}{} },
	})
}
