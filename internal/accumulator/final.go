package accumulator

import (
	"context"
	"fmt"

	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/storage"
)

// Resources are what a Final needs for a group whose values do not fit in a fixed-size state.
type Resources struct {
	Context    context.Context
	Account    *memory.Account
	CreateTemp func() (storage.TempFile, error)
	// MaxBufferBytes is the memory for one group's values, beyond which they spill.
	MaxBufferBytes int
	// MaxResultBytes limits the result of list, join and top.
	MaxResultBytes int
}

// A finalAccumulator holds the state of one group.
type finalAccumulator interface {
	// merge adds the encoded state that starts src, and returns the rest. It keeps any error
	// for evaluate.
	merge(src []byte) (rest []byte)
	// evaluate appends to out the result of f for a group of rowCount rows, which is not 0.
	evaluate(f *Function, rowCount int64, out *vector.Vector) error
	reset()
	free()
}

// A Final merges and evaluates one group after another. It must be closed.
type Final struct {
	set          *Set
	accumulators []finalAccumulator
	calls        []finalCall
	rowCount     int64
}

// A finalCall is a call and the accumulator that evaluates it.
type finalCall struct {
	Call
	accumulator finalAccumulator
}

// NewFinal returns a Final whose first group has no rows yet.
func (s *Set) NewFinal(resources Resources) *Final {
	f := &Final{set: s}
	resources.MaxBufferBytes /= max(len(s.states)-s.scalarCount, 1)
	for _, state := range s.states {
		a := state.algorithm.newFinal(state, &resources)
		f.accumulators = append(f.accumulators, a)
		for _, call := range state.calls {
			f.calls = append(f.calls, finalCall{call, a})
		}
	}
	return f
}

// Merge adds a value from Partial.Encode to the group, and returns its rowCount.
func (f *Final) Merge(value []byte) (rowCount int64) {
	count, value := readUvarint(value)
	accumulators := f.accumulators
	if count == 0 {
		accumulators = accumulators[f.set.scalarCount:]
	}
	for _, a := range accumulators {
		value = a.merge(value)
	}
	f.rowCount += int64(count)
	return int64(count)
}

// Evaluate appends the group's results to the vectors of the calls' Result columns in b, and
// starts the next group. As in SQL, a group of no rows has counts of 0, and otherwise nulls.
func (f *Final) Evaluate(b *vector.Batch) error {
	for i := range f.calls {
		call := &f.calls[i]
		switch out := b.Get(call.Result); {
		case f.rowCount > 0:
			if err := call.accumulator.evaluate(call.Function, f.rowCount, out); err != nil {
				return fmt.Errorf("aggregate %s: %w", call.Result.Name, err)
			}
		case call.Function.Name == "count" || call.Function.Name == "distinct" || call.Function.Name == "approxDistinct":
			out.AppendInt(0)
		default:
			out.AppendNull()
		}
	}
	for _, a := range f.accumulators {
		a.reset()
	}
	f.rowCount = 0
	return nil
}

// Close frees f.
func (f *Final) Close() {
	for _, a := range f.accumulators {
		a.free()
	}
}
