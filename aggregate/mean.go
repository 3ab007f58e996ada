package aggregate

import (
	"encoding/json"
	"math"
	"strconv"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/exact"
)

// Mean is the state of an average. Emit [MeanOf], and combine with Mean.Merge. It
// is written as its [Mean.Value], which in JSON and Parquet is a number.
//
// Its sum is exact, so the average is correctly rounded and does not depend on order.
type Mean struct {
	Count int64
	// Sum is exported only so that a job can encode it.
	Sum exact.CompactSum
}

// Average returns the mean of the inputs, correctly rounded, or NaN if there are none.
func Average[N riffle.Number]() Aggregator[N, Mean, float64] {
	return Aggregator[N, Mean, float64]{
		Add: func(m *Mean, x N) {
			m.Count++
			addNumber(&m.Sum, x)
		},
		Merge:  (*Mean).add,
		Result: (*Mean).Value,
	}
}

// MeanOf returns the mean of one number.
func MeanOf[N riffle.Number](x N) Mean {
	m := Mean{Count: 1}
	addNumber(&m.Sum, x)
	return m
}

func (m *Mean) add(other *Mean) {
	m.Count += other.Count
	m.Sum.Merge(&other.Sum)
}

// Merge returns the mean of the numbers behind m and other.
func (m Mean) Merge(other Mean) Mean {
	m.Sum = m.Sum.Clone()
	m.add(&other)
	return m
}

// Value returns the average, or NaN if there were no numbers.
func (m Mean) Value() float64 {
	if m.Count == 0 {
		return math.NaN()
	}
	return m.Sum.Divide(m.Count)
}

// MarshalText returns the average in decimal.
func (m Mean) MarshalText() ([]byte, error) {
	return strconv.AppendFloat(nil, m.Value(), 'f', -1, 64), nil
}

// MarshalJSON returns the average as a number, or null if there were no numbers.
// As for a float64, NaN and the infinities are errors.
func (m Mean) MarshalJSON() ([]byte, error) { return json.Marshal(m.ParquetValue()) }

// ParquetValue returns the average as a *float64, which is nil if there were no numbers.
func (m Mean) ParquetValue() any {
	if m.Count == 0 {
		return (*float64)(nil)
	}
	return new(m.Value())
}
