package parquetfile

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
)

const (
	maxDictionaryEntries = 1 << 15
	maxDictionaryBytes   = 1 << 20
	// A column is not worth hashing if its first sampleValues values have more than
	// maxSampleEntries distinct ones, which suggests over 30,000 in all.
	sampleValues     = 2048
	maxSampleEntries = 1980
	// inlineKeyBytes is the size up to which a value is compared as two words.
	inlineKeyBytes = 16
)

var hashSeed = maphash.MakeSeed()

// A dictionary numbers the distinct values of one column chunk in order of first
// appearance, so the result does not depend on the hash.
type dictionary struct {
	slots   []uint16 // 1 + an index into entries, or 0
	entries []dictionaryEntry
	values  []byte  // the distinct ones
	indexes []int32 // one for each value of the chunk
}

type dictionaryEntry struct {
	// low and high are the bytes of a short value, or the size and hash of a long one.
	low, high uint64
	offset    int // of the first occurrence
}

// buildDictionary fills e.dictionary from e.values, and reports whether the chunk is
// smaller with it.
func (e *encoder) buildDictionary(f *field, valueCount int) bool {
	d, values, maxEntries := &e.dictionary, e.values[levelPrefixBytes:], min(valueCount/2, maxDictionaryEntries)
	slotBits := bits.Len(uint(maxEntries)) + 1
	if maxEntries == 0 || !resize(e, &d.slots, 1<<slotBits) || !resize(e, &d.entries, maxEntries) || !resize(e, &d.indexes, valueCount) {
		return false
	}
	clear(d.slots)
	slots, entries, indexes, padded := d.slots, d.entries[:0], d.indexes, values[:len(values)+inlineKeyBytes]
	offset, dictionaryBytes := 0, 0
	for i := range indexes {
		size := f.getValueSize(padded, offset)
		var low, high uint64
		switch {
		case size <= 8:
			low = binary.LittleEndian.Uint64(padded[offset:]) & (^uint64(0) >> ((64 - 8*size) & 63))
		case size <= inlineKeyBytes:
			low, high = binary.LittleEndian.Uint64(padded[offset:]), binary.LittleEndian.Uint64(padded[offset+size-8:])
		default:
			low, high = uint64(size), maphash.Bytes(hashSeed, padded[offset:offset+size])
		}
		productHigh, productLow := bits.Mul64(low^0xa0761d6478bd642f, high^0xe7037ed1a0b428db)
		for slot := int((productHigh ^ productLow) * 0x9e3779b97f4a7c15 >> ((64 - slotBits) & 63)); ; slot = (slot + 1) & (len(slots) - 1) {
			index := int(slots[slot]) - 1
			if index < 0 {
				if dictionaryBytes += size; len(entries) == maxEntries || dictionaryBytes > maxDictionaryBytes || len(entries) == maxSampleEntries && i < sampleValues {
					return false
				}
				indexes[i] = int32(len(entries))
				entries = append(entries, dictionaryEntry{low, high, offset})
				slots[slot] = uint16(len(entries))
				break
			}
			entry := &entries[index]
			if entry.low == low && entry.high == high && (size <= inlineKeyBytes || bytes.Equal(padded[entry.offset:][:size], padded[offset:][:size])) {
				indexes[i] = int32(index)
				break
			}
		}
		offset += size
	}
	// Capacity of at least 16 bytes makes the allocator align the values.
	if !resize(e, &d.values, dictionaryBytes+inlineKeyBytes) {
		return false
	}
	d.entries, d.values = entries, d.values[:0]
	for _, entry := range entries {
		d.values = append(d.values, values[entry.offset:][:f.getValueSize(values, entry.offset)]...)
	}
	return true
}
