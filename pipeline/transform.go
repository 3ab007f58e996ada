package pipeline

import (
	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/typed"
)

// newTransform returns a step that works on each record of c by itself.
func newTransform[T, U any](c Collection[T], name string, connect operator[T, U]) *node[U] {
	in := newEdge(c, preservesOrder)
	n := newNode[U](name, in.link)
	n.hasFile = in.hasFile
	n.lower = func(b *builder, mayReduce bool) []stream[U] { return fuse(in.open(b, mayReduce), n.name, connect) }
	return n
}

// Map returns the result of fn for each record.
func Map[T, U any](c Collection[T], fn func(T) U) Collection[U] {
	return newTransform(c, getFunctionName(fn, ""), func(_ *typed.Worker, out consumer[U]) consumer[T] {
		emit := out.emit
		return consumer[T]{emit: func(record T) { emit(fn(record)) }}
	})
}

// Filter returns the records for which keep is true.
func Filter[T any](c Collection[T], keep func(T) bool) Collection[T] {
	return newTransform(c, getFunctionName(keep, ""), func(_ *typed.Worker, out consumer[T]) consumer[T] {
		emit, emitPointer := out.emit, out.emitPointer
		return consumer[T]{
			emit: func(record T) {
				if keep(record) {
					emit(record)
				}
			},
			emitPointer: func(record *T) {
				switch {
				case !keep(*record):
				case emitPointer != nil:
					emitPointer(record)
				default:
					emit(*record)
				}
			},
		}
	})
}

// FlatMap returns all that fn emits. An error from fn stops the job, unless it comes from
// [riffle.Reject]. Only fn's own goroutine may call emit.
func FlatMap[T, U any](c Collection[T], fn func(c *riffle.Context, record T, emit func(U)) error) Collection[U] {
	return newTransform(c, getFunctionName(fn, ""), func(w *typed.Worker, out consumer[U]) consumer[T] {
		return newCaller(w, c.getStep(), fn, out.emit)
	})
}

// FlatMapPairs is [FlatMap] for a function that emits keys and values, as a job's mapper does.
func FlatMapPairs[T, K, V any](c Collection[T], fn func(c *riffle.Context, record T, emit func(K, V)) error) KeyedCollection[K, V] {
	return KeyedCollection[K, V]{newTransform(c, getFunctionName(fn, ""), func(w *typed.Worker, out consumer[Pair[K, V]]) consumer[T] {
		return newCaller(w, c.getStep(), fn, getPairEmit(out))
	})}
}

// newCaller returns the consumer that calls fn with each record of source.
func newCaller[T, Emit any](w *typed.Worker, source *step, fn func(*riffle.Context, T, Emit) error, emit Emit) consumer[T] {
	ctx := newContext(w, source.hasFile)
	return consumer[T]{emit: func(record T) {
		if err := fn(ctx, record, emit); err != nil {
			handleError(w, err)
		}
	}}
}

// KeyBy pairs each record with its key.
func KeyBy[T, K any](c Collection[T], getKey func(T) K) KeyedCollection[K, T] {
	return KeyedCollection[K, T]{newTransform(c, "", func(_ *typed.Worker, out consumer[Pair[K, T]]) consumer[T] {
		emit := getPairEmit(out)
		in := consumer[T]{emit: func(record T) { emit(getKey(record), record) }}
		if emitPointer, ok := out.emitPairPointer.(func(K, *T)); ok {
			in.emitPointer = func(record *T) { emitPointer(getKey(*record), record) }
		}
		return in
	})}
}

// Union returns the records of first, and then those of each of others.
func Union[T any](first Collection[T], others ...Collection[T]) Collection[T] {
	var edges []edge[T]
	var links []*link
	hasFile := false
	for _, c := range append([]Collection[T]{first}, others...) {
		in := newEdge(c, preservesOrder)
		edges, links, hasFile = append(edges, in), append(links, in.link), hasFile || in.hasFile
	}
	n := newNode[T]("", links...)
	n.hasFile = hasFile
	n.lower = func(b *builder, _ bool) (streams []stream[T]) {
		for _, in := range edges {
			for _, s := range in.open(b, false) {
				s.partitionCount = 0
				streams = append(streams, s)
			}
		}
		streams[0].names = append([]string{n.name}, streams[0].names...)
		return streams
	}
	return n
}
