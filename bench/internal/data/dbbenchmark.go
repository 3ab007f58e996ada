package data

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"strconv"
)

// The tables in this file have the columns and distributions of duckdblabs/db-benchmark.

// NewGroupByTable describes the table of the groupby queries. id1, id2, id4 and id5
// have cardinality values each, and id3 and id6 have rowCount/cardinality. With
// hasNulls, 5% of each key's distinct values and 5% of each measure's cells are null.
func NewGroupByTable(name string, rowCount, cardinality int, hasNulls bool) Set {
	return Set{Name: name, Header: "id1,id2,id3,id4,id5,id6,v1,v2,v3\n", NewRows: func(scale float64) (int, Row) {
		scaledRowCount := scaleRowCount(rowCount, scale)
		// A scaled-down table keeps about 100 rows for each pair of keys, so that deviations and correlations are defined.
		low := min(cardinality, int(math.Sqrt(float64(scaledRowCount)/100)))
		high := scaledRowCount / low
		keys := [...]struct{ cardinality, width int }{{low, 3}, {low, 3}, {high, 10}, {low, 0}, {low, 0}, {high, 0}}
		return scaledRowCount, func(b []byte, r *rand.Rand, _ int) []byte {
			for _, key := range keys {
				switch value := 1 + r.IntN(key.cardinality); {
				case hasNulls && value%nullInterval == 1:
				case key.width > 0:
					b = appendPadded(append(b, "id"...), value, key.width)
				default:
					b = number(b, value)
				}
				b = append(b, ',')
			}
			for _, maximum := range [...]int{5, 15} {
				if !hasNulls || r.IntN(nullInterval) > 0 {
					b = number(b, 1+r.IntN(maximum))
				}
				b = append(b, ',')
			}
			return appendMeasure(b, r, hasNulls)
		}
	}}
}

// NewLeftJoinTable describes the left table of the join queries. The three integer
// keys have rowCount/1e6, rowCount/1e3 and rowCount distinct values, and id4 to id6
// repeat them as text. With hasNulls, 5% of each key's distinct values and of v1 are null.
func NewLeftJoinTable(name string, rowCount int, hasNulls bool) Set {
	return newJoinTable(name, "id1,id2,id3,id4,id5,id6,v1\n", rowCount, 3, false, hasNulls)
}

// NewRightJoinTable describes a right table with the first keyCount keys of a left table
// of leftRowCount rows. Its last key is unique, and 90% of each key's values occur on the left.
func NewRightJoinTable(name string, leftRowCount, keyCount int) Set {
	headers := [...]string{1: "id1,id4,v2\n", 2: "id1,id2,id4,id5,v2\n", 3: "id1,id2,id3,id4,id5,id6,v2\n"}
	return newJoinTable(name, headers[keyCount], leftRowCount, keyCount, true, false)
}

func newJoinTable(name, header string, leftRowCount, keyCount int, isRight, hasNulls bool) Set {
	return Set{Name: name, Header: header, NewRows: func(scale float64) (int, Row) {
		n := scaleRowCount(leftRowCount, scale)
		cardinalities := []int{max(10, n/1e6), max(10, n/1e3), n}[:keyCount]
		rowSeed := uint64(1)
		if isRight {
			rowSeed = 2
		}
		return cardinalities[keyCount-1], func(b []byte, r *rand.Rand, rowIndex int) []byte {
			var keys [3]int // 0 is null
			for i, cardinality := range cardinalities {
				rank := r.IntN(cardinality)
				if i == keyCount-1 {
					rank = permuteIndex(rowIndex, cardinality, rowSeed)
				}
				unmatchedCount := cardinality / 10
				if isRight && rank >= cardinality-unmatchedCount {
					rank += unmatchedCount
				}
				if !hasNulls || rank%nullInterval != nullInterval-1 {
					keys[i] = 1 + permuteIndex(rank, cardinality+unmatchedCount, 3)
				}
			}
			for _, prefix := range [...]string{"", "id"} {
				for _, key := range keys[:keyCount] {
					if key > 0 {
						b = number(append(b, prefix...), key)
					}
					b = append(b, ',')
				}
			}
			return appendMeasure(b, r, hasNulls)
		}
	}}
}

// nullInterval makes one value in 20 null.
const nullInterval = 20

func scaleRowCount(rowCount int, scale float64) int { return max(1000, int(float64(rowCount)*scale)) }

// appendMeasure appends a uniform number below 100 with up to 6 decimal places.
func appendMeasure(b []byte, r *rand.Rand, hasNulls bool) []byte {
	if hasNulls && r.IntN(nullInterval) == 0 {
		return b
	}
	return strconv.AppendFloat(b, float64(r.IntN(100e6))/1e6, 'f', -1, 64)
}

// appendPadded appends value with leading zeros, as width digits.
func appendPadded(b []byte, value, width int) []byte {
	b = append(b, "0000000000"[:width]...)
	for i := len(b) - 1; value > 0; i, value = i-1, value/10 {
		b[i] = byte('0' + value%10)
	}
	return b
}

// permuteIndex is a pseudorandom bijection on [0, count). It applies a bijection on
// the enclosing power of two until the result is in range (cycle walking).
func permuteIndex(index, count int, seed uint64) int {
	width := bits.Len(uint(count))
	mask := uint64(1)<<width - 1
	for x := uint64(index); ; {
		for range 3 {
			x = (x + seed) * 0x9e3779b97f4a7c15 & mask
			x ^= x >> (width/2 + 1)
		}
		if x < uint64(count) {
			return int(x)
		}
	}
}
