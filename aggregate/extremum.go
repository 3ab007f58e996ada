package aggregate

import (
	"cmp"
	"math"
	"reflect"
)

// Extremum is the state of [Min] and [Max].
type Extremum[T any] struct {
	HasValue bool
	Value    T
}

// Min returns the least input, or the zero value if there is none. As with the built-in min,
// any NaN makes the result NaN.
func Min[T cmp.Ordered]() Aggregator[T, Extremum[T], T] {
	return newExtremum(func(state *Extremum[T], x T) {
		if state.HasValue {
			x = min(state.Value, x)
		}
		state.HasValue, state.Value = true, x
	})
}

// Max is [Min] for the greatest input.
func Max[T cmp.Ordered]() Aggregator[T, Extremum[T], T] {
	return newExtremum(func(state *Extremum[T], x T) {
		if state.HasValue {
			x = max(state.Value, x)
		}
		state.HasValue, state.Value = true, x
	})
}

func newExtremum[T cmp.Ordered](add func(*Extremum[T], T)) Aggregator[T, Extremum[T], T] {
	return Aggregator[T, Extremum[T], T]{
		Add: add,
		Merge: func(state, other *Extremum[T]) {
			if other.HasValue {
				add(state, other.Value)
			}
		},
		Result: func(state *Extremum[T]) T {
			if value := state.Value; value != state.Value { // the bits of a computed NaN depend on order
				reflect.ValueOf(&state.Value).Elem().SetFloat(math.NaN())
			}
			return state.Value
		},
	}
}
