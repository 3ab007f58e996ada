package aggregate

import (
	"fmt"

	"github.com/riffle-mr/riffle/internal/distinct"
	"github.com/riffle-mr/riffle/internal/sketch"
)

type (
	// DistinctState is the state of [DistinctCount]. Its fields are exported only so that it can be encoded.
	DistinctState = distinct.Set
	// ApproxDistinctState is the state of [ApproxDistinctCount], with fields of the same kind.
	ApproxDistinctState = sketch.Distinct
)

// DistinctCount returns the number of different inputs. T must be a type that a key could have,
// and inputs are equal if they would be as keys. One key's distinct inputs must fit in memory.
func DistinctCount[T any]() Aggregator[T, DistinctState, int64] {
	encoder, err := newKeyEncoder[T]()
	if err != nil {
		err = fmt.Errorf("aggregate.DistinctCount: inputs are compared as keys: %w", err)
	}
	return Aggregator[T, DistinctState, int64]{
		Add:    encoder.addTo,
		Merge:  (*DistinctState).Merge,
		Result: func(set *DistinctState) int64 { return int64(set.Count()) },
		err:    err,
	}
}

// ApproxDistinctCount is [DistinctCount] in at most 16 KiB for each key. It is exact up to 1,024,
// and beyond that has a standard error of 0.8%.
func ApproxDistinctCount[T any]() Aggregator[T, ApproxDistinctState, int64] {
	encoder, err := newKeyEncoder[T]()
	if err != nil {
		err = fmt.Errorf("aggregate.ApproxDistinctCount: inputs are compared as keys: %w", err)
	}
	return Aggregator[T, ApproxDistinctState, int64]{
		Add: func(state *ApproxDistinctState, item T) {
			scratch := encoder.getScratch()
			scratch.buffer = encoder.appendItem(scratch.buffer[:0], scratch, item)
			state.Add(scratch.buffer)
			encoder.scratchPool.Put(scratch)
		},
		Merge:  (*ApproxDistinctState).Merge,
		Result: (*ApproxDistinctState).Estimate,
		err:    err,
	}
}
