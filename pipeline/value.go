package pipeline

import (
	"fmt"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/aggregate"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/typed"
)

// A Value is a [Collection] of exactly one record, which later steps can read beside their own.
// All workers of a process share it, so they must not change it.
type Value[T any] struct{ *node[T] }

// Aggregate returns the result of all records of c, even if there are none.
func Aggregate[T, State, Out any](c Collection[T], aggregator aggregate.Aggregator[T, State, Out]) Value[Out] {
	spec := shuffleSpec[struct{}, T]{input: KeyBy(c, func(T) struct{} { return struct{}{} })}
	total := Map(newAggregation(spec, aggregator, true), func(p Pair[struct{}, Out]) Out { return p.Value })
	return Value[Out]{total.getNode()}
}

// Zip returns two values as one.
func Zip[A, B any](first Value[A], second Value[B]) Value[Pair[A, B]] {
	return Value[Pair[A, B]]{MapWith(first, second, func(a A, b B) Pair[A, B] { return Pair[A, B]{a, b} }).getNode()}
}

// MapWith is [Map] for a function that also reads a value.
func MapWith[T, V, U any](c Collection[T], value Value[V], fn func(record T, value V) U) Collection[U] {
	return newValueTransform(c, value, getFunctionName(fn, ""), func(_ *typed.Worker, value V, emit func(U)) consumer[T] {
		return consumer[T]{emit: func(record T) { emit(fn(record, value)) }}
	})
}

// FlatMapWith is [FlatMap] for a function that also reads a value.
func FlatMapWith[T, V, U any](c Collection[T], value Value[V], fn func(c *riffle.Context, record T, value V, emit func(U)) error) Collection[U] {
	return newValueTransform(c, value, getFunctionName(fn, ""), func(w *typed.Worker, value V, emit func(U)) consumer[T] {
		return newCaller(w, c.getStep(), func(ctx *riffle.Context, record T, emit func(U)) error { return fn(ctx, record, value, emit) }, emit)
	})
}

func newValueTransform[T, V, U any](c Collection[T], value Value[V], name string, connect func(w *typed.Worker, value V, emit func(U)) consumer[T]) *node[U] {
	in, valueEdge := newEdge(c, preservesOrder), newStoredEdge(value, ignoresOrder)
	n := newNode[U](name, in.link, valueEdge.link)
	n.hasFile = in.hasFile
	n.lower = func(b *builder, mayReduce bool) []stream[U] {
		stage := valueEdge.store(b).stage
		return fuse(in.open(b, mayReduce), n.name, func(w *typed.Worker, out consumer[U]) consumer[T] {
			shared := w.Share(stage, func() (any, error) {
				value, err := readValue[V](w, stage)
				return [1]*V{value}, err // hides any Close method of V, which Share would call
			})
			return connect(w, *shared.([1]*V)[0], out.emit)
		}, stage)
	}
	return n
}

func readValue[V any](w *typed.Worker, stage *task.Stage) (*V, error) {
	var records []string
	err := w.ReadBroadcast(stage, func(record string) error {
		records = append(records, record)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return decodeValue[V](records)
}

// decodeValue decodes the one record of a Value.
func decodeValue[V any](records []string) (*V, error) {
	if len(records) != 1 {
		return nil, fmt.Errorf("a value: expected 1 record, got %d", len(records))
	}
	value := new(V)
	key, payload := getRecordKind[V]().Split(value)
	return value, typed.DecodePair(records[0], key, payload)
}
