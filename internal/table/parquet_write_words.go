package table

import (
	"encoding/binary"
	"slices"

	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/riffle-mr/riffle/internal/parquetfile"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// A wordLayout describes a column whose values Parquet stores as the low bytes of a vector's words.
type wordLayout struct {
	// byteCount is 0 for any other column.
	byteCount, scale int
}

func getWordLayout(t vector.Type) wordLayout {
	if !t.Kind.IsNumber() && t.Kind != vector.Date {
		return wordLayout{}
	}
	stored, isStored := getOutputType(t)
	decimal, isDecimal := getParquetLogicalType(&stored.Element).(*pqformat.DecimalType)
	switch physical := stored.Element.Type.V; {
	case t.Kind == vector.Int && physical == pqformat.Int64, physical == pqformat.Double:
		return wordLayout{byteCount: 8}
	case t.Kind == vector.Date:
		return wordLayout{byteCount: 4}
	case isDecimal && isStored && physical == pqformat.Int64:
		return wordLayout{8, int(decimal.Scale)}
	}
	return wordLayout{}
}

// appendCells is encodeCells for an optional column, unless it returns false.
func (l wordLayout) appendCells(dst []byte, ends []int, v *vector.Vector) (_ []byte, _ []int, ok bool) {
	if l.byteCount == 0 || v.Scale != l.scale || len(v.Bigs) > 0 {
		return nil, nil, false
	}
	words := v.Ints
	if v.Type.Kind == vector.Float {
		words = view.Slice[int64](view.SliceData(v.Floats), v.Len)
	}
	const maxCellBytes = 9
	length, nulls, cellBytes := len(dst), v.Nulls, 1+l.byteCount
	dst, ends = slices.Grow(dst, maxCellBytes*v.Len), slices.Grow(ends, v.Len)[:len(ends)+v.Len]
	buffer, newEnds, highBits := dst[:cap(dst)], ends[len(ends)-v.Len:], int64(0)
	for row, word := range words[:len(newEnds)] {
		cell := buffer[length : length+maxCellBytes]
		if row < len(nulls) && nulls[row] {
			cell[0], length = parquetfile.Absent, length+1
		} else {
			cell[0], length = parquetfile.Present, length+cellBytes
			binary.LittleEndian.PutUint64(cell[1:], uint64(word))
		}
		newEnds[row], highBits = length, highBits|(word^int64(int32(word)))
	}
	return buffer[:length], ends, l.byteCount == 8 || highBits == 0
}
