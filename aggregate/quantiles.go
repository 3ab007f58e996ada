package aggregate

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/exact"
	"github.com/riffle-mr/riffle/internal/sketch"
)

// Quantiles returns the value at each of the fractions, which are from 0 to 1, among the sorted
// inputs. It interpolates linearly, as SQL's percentile_cont does. NaN sorts first, and each result
// is NaN if there are no inputs. One key's inputs must fit in memory.
func Quantiles[N riffle.Number](fractions ...float64) Aggregator[N, []N, []float64] {
	parsed, err := parseFractions("Quantiles", fractions)
	return Aggregator[N, []N, []float64]{
		Add:   func(values *[]N, x N) { *values = append(*values, x) },
		Merge: func(values, other *[]N) { *values = append(*values, *other...) },
		Result: func(values *[]N) []float64 {
			slices.Sort(*values)
			return computeQuantiles(parsed, int64(len(*values)), func(rank int64) float64 { return float64((*values)[rank]) })
		},
		err: err,
	}
}

// ApproxQuantilesState is the state of [ApproxQuantiles]. Its fields are exported only so that it
// can be encoded.
type ApproxQuantilesState = sketch.Quantiles

// ApproxQuantiles is [Quantiles] in memory that grows only with the logarithm of the inputs' range.
// It is exact up to 128 inputs, and beyond that treats each as a value within 1% of it.
func ApproxQuantiles[N riffle.Number](fractions ...float64) Aggregator[N, ApproxQuantilesState, []float64] {
	parsed, err := parseFractions("ApproxQuantiles", fractions)
	return Aggregator[N, ApproxQuantilesState, []float64]{
		Add:   func(state *ApproxQuantilesState, x N) { state.Add(float64(x)) },
		Merge: (*ApproxQuantilesState).Merge,
		Result: func(state *ApproxQuantilesState) []float64 {
			valueCount, getValue := state.Rank()
			return computeQuantiles(parsed, valueCount, getValue)
		},
		err: err,
	}
}

// parseFractions reads each fraction as its shortest decimal, so that 0.1 of 10 is exactly 1.
func parseFractions(function string, fractions []float64) (parsed []*big.Rat, err error) {
	if len(fractions) == 0 {
		return nil, errors.New("aggregate." + function + ": expected at least 1 fraction, such as 0.5 for the median")
	}
	for _, fraction := range fractions {
		if !(fraction >= 0 && fraction <= 1) {
			return nil, fmt.Errorf("aggregate.%s: a fraction must be from 0 to 1, got %v", function, fraction)
		}
		ratio, _ := new(big.Rat).SetString(strconv.FormatFloat(fraction, 'f', -1, 64))
		parsed = append(parsed, ratio)
	}
	return parsed, nil
}

func computeQuantiles(fractions []*big.Rat, valueCount int64, getValue func(rank int64) float64) []float64 {
	results := slices.Repeat([]float64{math.NaN()}, len(fractions))
	if valueCount == 0 {
		return results
	}
	var rank, remainder big.Int
	for i, fraction := range fractions {
		rank.QuoRem(rank.Mul(rank.SetInt64(valueCount-1), fraction.Num()), fraction.Denom(), &remainder)
		result := getValue(rank.Int64())
		if remainder.Sign() != 0 {
			weight, _ := new(big.Rat).SetFrac(&remainder, fraction.Denom()).Float64()
			result = exact.Interpolate(result, getValue(rank.Int64()+1), weight)
		}
		// Sorting leaves the order of -0 and 0, and of NaNs, undefined.
		if result == 0 {
			results[i] = 0
		} else if !math.IsNaN(result) {
			results[i] = result
		}
	}
	return results
}
