package accumulator

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/riffle-mr/riffle/internal/vector"
)

// A RowOrder ranks the rows of a batch among all input rows: by some columns, and then by position.
type RowOrder struct {
	// AppendColumns adds the sort key of a row's ordering columns, of which FirstColumn is the
	// first. Both are nil if there are none.
	AppendColumns func(dst []byte, row int) []byte
	FirstColumn   *vector.Column
	IsDescending  bool
	// The batch starts at row FirstRow of a chunk of a split.
	Split, Chunk, FirstRow int
}

// appendKey adds a row's sort key. No key is a prefix of another.
func (o *RowOrder) appendKey(dst []byte, row int) []byte {
	if o.AppendColumns != nil {
		dst = o.AppendColumns(dst, row)
	}
	return appendSortable(appendSortable(appendSortable(dst, o.Split), o.Chunk), o.FirstRow+row)
}

// appendSortable adds a byte count and then n, which is not negative, in that many bytes.
func appendSortable(dst []byte, n int) []byte {
	size := (bits.Len(uint(n)) + 7) / 8
	return binary.BigEndian.AppendUint64(append(dst, byte(size)), uint64(n)<<(64-8*size))[:len(dst)+1+size]
}

// computeOrdinals returns, in dst, an ordinal of each row's key.
func (o *RowOrder) computeOrdinals(dst []uint64, b *vector.Batch) []uint64 {
	if o.FirstColumn == nil {
		// A field that overflows saturates, with all that follow it.
		const rowBits, chunkBits = 28, 12
		splitStart := uint64(o.Split) << (rowBits + chunkBits)
		first := splitStart | min(uint64(o.Chunk)<<rowBits, 1<<(rowBits+chunkBits)-1)
		dst = vector.ResizeSlice(dst, b.Len)
		for row := range dst {
			dst[row] = first | min(uint64(o.FirstRow+row), 1<<rowBits-1)
		}
		return dst
	}
	v := b.Get(o.FirstColumn)
	dst, _ = computeOrdinals(dst, v)
	for row, isNull := range v.Nulls {
		if isNull {
			dst[row] = 0
		}
	}
	for row := 0; o.IsDescending && row < len(dst); row++ {
		dst[row] ^= math.MaxUint64
	}
	return dst
}
