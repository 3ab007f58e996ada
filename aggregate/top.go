package aggregate

import (
	"bytes"
	"fmt"
	"slices"
)

// TopN returns the n greatest inputs, greatest first, or an empty slice if there are none. Of
// inputs that compare equal, the same ones are always kept.
func TopN[T any](n int, compare func(a, b T) int) Aggregator[T, []T, []T] {
	r, err := newRanking(n, compare)
	if n < 1 {
		err = fmt.Errorf("n must be at least 1, got %d", n)
	}
	if err != nil {
		err = fmt.Errorf("aggregate.TopN: %w", err)
	}
	return Aggregator[T, []T, []T]{
		Add: func(items *[]T, item T) {
			if top := *items; len(top) < n || compare(top[n-1], item) <= 0 {
				*items, _ = r.insert(top, item)
			}
		},
		Merge: func(items, other *[]T) { *items = r.merge(*items, *other) },
		Result: func(items *[]T) []T {
			if *items == nil {
				return []T{}
			}
			return *items
		},
		err: err,
	}
}

// Top returns a combiner that keeps the n greatest items, greatest first. Emit
// each item as a slice of one. Of items that compare equal, the same ones are
// always kept.
func Top[T any](n int, compare func(a, b T) int) func(a, b []T) []T {
	r, err := newRanking(n, compare)
	if err != nil || n < 1 {
		return func(a, _ []T) []T { return a } // a job refuses an invalid type before it combines
	}
	return r.merge
}

// A ranking keeps slices of at most maxCount items in descending order.
type ranking[T any] struct {
	maxCount int
	compare  func(a, b T) int
	encoder  *itemEncoder[T]
}

func newRanking[T any](maxCount int, compare func(a, b T) int) (*ranking[T], error) {
	encoder, err := newValueEncoder[T]()
	return &ranking[T]{maxCount, compare, encoder}, err
}

// precedes reports whether a ranks before b. Their encodings break ties.
func (r *ranking[T]) precedes(a, b T) bool {
	if order := r.compare(a, b); order != 0 {
		return order > 0
	}
	scratch := r.encoder.getScratch()
	defer r.encoder.scratchPool.Put(scratch)
	first := r.encoder.appendItem(scratch.buffer[:0], scratch, a)
	scratch.buffer = r.encoder.appendItem(first, scratch, b)
	return bytes.Compare(first, scratch.buffer[len(first):]) < 0
}

func (r *ranking[T]) insert(items []T, item T) (_ []T, isInserted bool) {
	if len(items) >= r.maxCount {
		if !r.precedes(item, items[r.maxCount-1]) {
			return items, false
		}
		items = items[:r.maxCount-1]
	}
	low, high := 0, len(items)
	for low < high {
		if middle := (low + high) / 2; r.precedes(item, items[middle]) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	if len(items) == cap(items) { // a small ranking is allocated once
		items = slices.Grow(items, max(min(r.maxCount, 4)-len(items), 1))
	}
	items = items[:len(items)+1]
	copy(items[low+1:], items[low:])
	items[low] = item
	return items, true
}

func (r *ranking[T]) merge(items, others []T) []T {
	for isInserted := true; isInserted && len(others) > 0; others = others[1:] {
		items, isInserted = r.insert(items, others[0])
	}
	return items
}
