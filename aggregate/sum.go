package aggregate

import (
	"fmt"
	"math/big"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/exact"
	"github.com/riffle-mr/riffle/internal/view"
)

// Count returns the number of inputs.
func Count[T any]() Aggregator[T, int64, int64] {
	return Aggregator[T, int64, int64]{
		Add:    func(count *int64, _ T) { *count++ },
		Merge:  func(count, other *int64) { *count += *other },
		Result: func(count *int64) int64 { return *count },
	}
}

// SumState is the state of [Sum]. Its fields are exported only so that it can be encoded.
type SumState = exact.CompactSum

// Sum returns the exact sum of the inputs, or 0 if there are none. A sum of floats is correctly
// rounded. The job fails if a total of integers does not fit in N; partial sums need not.
func Sum[N riffle.Number]() Aggregator[N, SumState, N] {
	return Aggregator[N, SumState, N]{
		Add: func(sum *SumState, x N) {
			if N(1)/2 != 0 {
				sum.AddFloat(float64(x))
				return
			}
			// Integers have scale 0, and fewer than 2^63 of them cannot overflow 128 bits.
			if sum.Small.Lo += uint64(x); sum.Small.Lo < uint64(x) {
				sum.Small.Hi++
			}
			if x < 0 {
				sum.Small.Hi--
			}
		},
		Merge:  (*SumState).Merge,
		Result: getTotal[N],
	}
}

func getTotal[N riffle.Number](sum *SumState) N {
	switch isFloat := N(1)/2 != 0; {
	case isFloat && view.SizeOf[N]() == 4:
		return N(sum.RoundToFloat32())
	case isFloat:
		return N(sum.Divide(1))
	}
	total := N(sum.Small.Lo)
	if widenInteger(total) != sum.Small {
		panic(codec.Error{Err: fmt.Errorf("aggregate.Sum: the total %s overflows %T; sum a wider type", sum.Small.ToBig(new(big.Int)), total)})
	}
	return total
}

func widenInteger[N riffle.Number](x N) exact.Int128 {
	if x < 0 {
		return exact.Int128{Lo: uint64(int64(x)), Hi: -1}
	}
	return exact.Int128{Lo: uint64(x)}
}

func addNumber[N riffle.Number](sum *exact.CompactSum, x N) {
	if N(1)/2 != 0 {
		sum.AddFloat(float64(x))
	} else {
		sum.Add(widenInteger(x), 0)
	}
}
