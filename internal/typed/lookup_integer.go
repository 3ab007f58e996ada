package typed

import (
	"math/bits"
	"math/rand/v2"
	"slices"
)

// An integerIndex maps integer keys to row numbers, where 0 is none. Dense keys are ranked in a
// bitmap, which rejects most absent keys from the cache and keeps neighbouring keys adjacent.
type integerIndex struct {
	minKey    int64
	words     []bitmapWord
	firstRows []uint32 // by the rank of the key

	// slots is an open-addressing table, used if words is nil.
	slots []integerSlot
	seed  uint64
}

type bitmapWord struct {
	bits uint64
	// rank is the count of keys in earlier words.
	rank uint32
}

type integerSlot struct {
	key      int64
	firstRow uint32
}

// newIntegerIndex returns an index with space for keys, none of which has a row yet.
func newIntegerIndex(keys []int64) *integerIndex {
	if len(keys) > 0 {
		minKey := slices.Min(keys)
		// The bitmap is then smaller than slots would be.
		if lastWord := uint64(slices.Max(keys)-minKey) / 64; lastWord < uint64(len(keys)) {
			return newBitmapIndex(keys, minKey, int(lastWord)+1)
		}
	}
	return &integerIndex{slots: make([]integerSlot, 1<<bits.Len(uint(len(keys)*3/2))), seed: rand.Uint64()}
}

func newBitmapIndex(keys []int64, minKey int64, wordCount int) *integerIndex {
	words := make([]bitmapWord, wordCount)
	for _, key := range keys {
		offset := uint64(key - minKey)
		words[offset/64].bits |= 1 << (offset % 64)
	}
	keyCount := 0
	for i := range words {
		words[i].rank = uint32(keyCount)
		keyCount += bits.OnesCount64(words[i].bits)
	}
	return &integerIndex{minKey: minKey, words: words, firstRows: make([]uint32, keyCount)}
}

// findRank returns the count of lower keys, if the bitmap has key.
func (x *integerIndex) findRank(key int64) (rank int, ok bool) {
	offset := uint64(key - x.minKey)
	if offset/64 >= uint64(len(x.words)) {
		return 0, false
	}
	word, bit := x.words[offset/64], uint64(1)<<(offset%64)
	if word.bits&bit == 0 {
		return 0, false
	}
	return int(word.rank) + bits.OnesCount64(word.bits&(bit-1)), true
}

// findSlot returns the slot of key, or the empty one where it belongs.
func (x *integerIndex) findSlot(key int64) *integerSlot {
	const multiplier = 0x9E3779B97F4A7C15
	high, low := bits.Mul64(uint64(key)^x.seed, multiplier)
	high, low = bits.Mul64(high^low, multiplier)
	for index := high ^ low; ; index++ {
		if slot := &x.slots[index&uint64(len(x.slots)-1)]; slot.firstRow == 0 || slot.key == key {
			return slot
		}
	}
}

func (x *integerIndex) getFirstRow(key int64) uint32 {
	if x.words == nil {
		return x.findSlot(key).firstRow
	}
	if rank, ok := x.findRank(key); ok {
		return x.firstRows[rank]
	}
	return 0
}

// swapFirstRow makes row the first of key, which newIntegerIndex was given.
func (x *integerIndex) swapFirstRow(key int64, row uint32) (previous uint32) {
	if x.words == nil {
		slot := x.findSlot(key)
		previous, *slot = slot.firstRow, integerSlot{key, row}
		return previous
	}
	rank, _ := x.findRank(key)
	previous, x.firstRows[rank] = x.firstRows[rank], row
	return previous
}
