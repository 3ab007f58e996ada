package grouptable

import (
	"math"
	"math/bits"

	"github.com/riffle-mr/riffle/internal/vector"
)

// A Bitmap numbers a fixed set of integers in order of value, with a bit for each integer of
// their range. It stays in cache where a Table would not, and a miss costs no branch. It is
// safe for concurrent use.
type Bitmap struct {
	base int64
	// words ends with an empty word, for integers outside the range.
	words []rankWord
}

// A rankWord covers 32 integers. rank counts the keys before them.
type rankWord struct{ bits, rank uint32 }

// NewBitmap returns the bitmap of the rows of keys that are not null. It returns nil unless
// they are integers whose range fits in maxBytes.
func NewBitmap(keys *vector.Vector, maxBytes int) *Bitmap {
	if !isInteger(keys.Type.Kind) {
		return nil
	}
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	for row, n := range keys.Ints {
		if !keys.IsNull(row) {
			low, high = min(low, n), max(high, n)
		}
	}
	wordCount := uint64(high-low)/32 + 2
	if low > high || wordCount > uint64(maxBytes/8) {
		return nil
	}
	words := make([]rankWord, wordCount)
	for row, n := range keys.Ints {
		if offset := uint64(n - low); !keys.IsNull(row) {
			words[offset/32].bits |= 1 << (offset % 32)
		}
	}
	for i := range wordCount - 1 {
		words[i+1].rank = words[i].rank + uint32(bits.OnesCount32(words[i].bits))
	}
	return &Bitmap{low, words}
}

// Find returns, in indexes, the index of each row of keys, or NotFound.
func (m *Bitmap) Find(indexes []uint32, keys *vector.Vector) []uint32 {
	indexes = vector.ResizeSlice(indexes, keys.Len)
	words, base, lastWord := m.words, m.base, uint64(len(m.words)-1)
	for row, n := range keys.Ints[:len(indexes)] {
		offset := uint64(n - base)
		word := words[min(offset/32, lastWord)]
		lower := word.bits << (^offset % 32) // the key's bit is now the highest
		indexes[row] = (word.rank + uint32(bits.OnesCount32(lower)) - 1) | ^uint32(int32(lower)>>31)
	}
	for row, isNull := range keys.Nulls {
		if isNull {
			indexes[row] = NotFound
		}
	}
	return indexes
}

// TestMembership returns, in results, 1 for each row of keys that is in the set, and otherwise 0.
func (m *Bitmap) TestMembership(results []int64, keys *vector.Vector) []int64 {
	results = vector.ResizeSlice(results, keys.Len)
	words, base, lastWord := m.words, m.base, uint64(len(m.words)-1)
	for row, n := range keys.Ints[:len(results)] {
		offset := uint64(n - base)
		results[row] = int64(words[min(offset/32, lastWord)].bits >> (offset % 32) & 1)
	}
	for row, isNull := range keys.Nulls {
		if isNull {
			results[row] = 0
		}
	}
	return results
}
