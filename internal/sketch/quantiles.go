package sketch

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"
)

const (
	// MaxExactValues is the count up to which a Quantiles holds the values themselves.
	MaxExactValues = 128
	// RelativeAccuracy bounds the error of a Quantiles, as a fraction of the value.
	RelativeAccuracy = 0.01
)

var indexMapping, _ = mapping.NewCubicallyInterpolatedMapping(RelativeAccuracy) // the accuracy is valid

// A Quantiles estimates the value at each rank. It uses only the sketch's integer bin counts,
// in a store that never collapses bins, so nothing in it depends on order.
type Quantiles struct {
	// Values is nil once there have been more than MaxExactValues.
	Values []float64
	// NonFiniteCounts counts NaN, -Inf and +Inf, which the library refuses.
	NonFiniteCounts [3]int64
	Bins            *Bins
}

// Bins is a DDSketch that can be encoded.
type Bins struct{ sketch *ddsketch.DDSketch }

func newBins() *Bins {
	return &Bins{ddsketch.NewDDSketchFromStoreProvider(indexMapping, store.BufferedPaginatedStoreConstructor)}
}

// AppendBinary implements encoding.BinaryAppender.
func (b *Bins) AppendBinary(dst []byte) ([]byte, error) {
	b.sketch.Encode(&dst, true)
	return dst, nil
}

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (b *Bins) UnmarshalBinary(src []byte) error {
	*b = *newBins()
	return b.sketch.DecodeAndMergeWith(src)
}

// Add adds a value.
func (q *Quantiles) Add(value float64) {
	switch {
	case q.Bins == nil:
		if q.Values = append(q.Values, value); len(q.Values) > MaxExactValues {
			values := q.Values
			q.Values, q.Bins = nil, newBins()
			for _, earlier := range values {
				q.Add(earlier)
			}
		}
	case math.IsNaN(value):
		q.NonFiniteCounts[0]++
	case math.IsInf(value, -1):
		q.NonFiniteCounts[1]++
	case math.IsInf(value, 1):
		q.NonFiniteCounts[2]++
	default:
		limit := indexMapping.MaxIndexableValue()
		_ = q.Bins.sketch.Add(max(-limit, min(value, limit))) // it fails only beyond limit
	}
}

// Merge adds the values of other, and may reuse its memory.
func (q *Quantiles) Merge(other *Quantiles) {
	if q.Bins == nil && other.Bins != nil {
		*q, *other = *other, *q
	}
	for _, value := range other.Values {
		q.Add(value)
	}
	if other.Bins != nil {
		_ = q.Bins.sketch.MergeWith(other.Bins.sketch) // it fails only if the mappings differ
		for i, count := range other.NonFiniteCounts {
			q.NonFiniteCounts[i] += count
		}
	}
}

// Rank returns the number of values, and a function that estimates the one at a rank from 0.
// NaN is first.
func (q *Quantiles) Rank() (valueCount int64, getValue func(rank int64) float64) {
	if q.Bins == nil {
		slices.Sort(q.Values)
		return int64(len(q.Values)), func(rank int64) float64 { return q.Values[rank] }
	}
	type bin struct {
		value float64
		count int64
	}
	bins := []bin{{math.NaN(), q.NonFiniteCounts[0]}, {math.Inf(-1), q.NonFiniteCounts[1]}, {math.Inf(1), q.NonFiniteCounts[2]}}
	q.Bins.sketch.ForEach(func(value, count float64) bool {
		bins = append(bins, bin{value, int64(count)})
		return false
	})
	slices.SortFunc(bins, func(a, b bin) int { return cmp.Compare(a.value, b.value) })
	for i := range bins { // the counts become cumulative
		valueCount += bins[i].count
		bins[i].count = valueCount
	}
	return valueCount, func(rank int64) float64 {
		return bins[sort.Search(len(bins), func(i int) bool { return bins[i].count > rank })].value
	}
}
