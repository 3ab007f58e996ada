package pipeline

import (
	"fmt"
	"slices"

	"github.com/riffle-mr/riffle/internal/task"
)

// A loop identifies one call of Loop.
type loop struct{ _ byte }

// Loop runs a round of steps on initial, then on that round's result, and so on. It returns the
// result of the first round whose test value hasConverged, or else of round maxRounds, which
// the report then mentions.
//
// body is called once, to describe a round. Each round reruns only the steps that depend on
// state. All else that they read is computed, and sorted for a join, once.
func Loop[T, V any](initial Collection[T], maxRounds int, body func(state Collection[T]) (next Collection[T], test Value[V]), hasConverged func(V) bool) Collection[T] {
	l, first := &loop{}, newStoredEdge(initial, preservesOrder)
	if maxRounds < 1 {
		first.pipeline.setError(fmt.Errorf("Loop: maxRounds must be at least 1, got %d", maxRounds))
	}
	state := newNode[T]("", first.link)
	state.loops = append(state.loops, l)
	state.lower = func(b *builder, _ bool) []stream[T] {
		return []stream[T]{readStored[T](&storedResult{stage: b.loops[l]}, first.hasFile)}
	}
	next, test := body(state)
	last, testEdge := newStoredEdge(next, preservesOrder), newStoredEdge(test, ignoresOrder)
	state.links = append(state.links, newStoredEdge(next, preservesOrder).link)

	n := newNode[T]("", last.link, testEdge.link, newStoredEdge(initial, ignoresOrder).link)
	n.loops = slices.DeleteFunc(n.loops, func(other *loop) bool { return other == l })
	n.lower = func(b *builder, _ bool) []stream[T] {
		stage := &task.Stage{}
		b.loops[l] = stage
		result := last.store(b)
		stage.Loop = &task.Loop{
			Initial: first.store(b).stage, Next: result.stage, Test: testEdge.store(b).stage, MaxRounds: maxRounds,
			HasConverged: func(records []string) (isDone bool, _ error) {
				value, err := decodeValue[V](records)
				if err != nil {
					return false, err
				}
				if err = recoverPanic(func() error { isDone = hasConverged(*value); return nil }); err != nil {
					return false, fmt.Errorf("the loop's convergence test: %w", err)
				}
				return isDone, nil
			},
		}
		return []stream[T]{readStored[T](&storedResult{stage, result.partitionCount}, false)}
	}
	return n
}
