// Package distinct holds an exact set of byte strings that is cheap to add to, merge and encode.
package distinct

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"slices"
	"sync"
)

// A Set appends its items to a log, and removes duplicates only when the log has grown by a
// constant factor. That costs one sequential write for each item, where a hash table for each key
// would cost a cache miss. The zero value is empty. Its fields are exported so that it can be encoded.
type Set struct {
	// UniqueBytes is the length of Items when its duplicates were last removed.
	UniqueBytes int
	// Items holds each item as a uvarint length and its bytes.
	Items []byte
}

const (
	// A log is deduplicated beyond minLogBytes, and growthFactor times UniqueBytes. Beyond
	// largeLogBytes, memory matters more than time, and the factor is 2.
	minLogBytes   = 1 << 10
	largeLogBytes = 4 << 20
	growthFactor  = 4
	// maxPooledSlots bounds the hash table that outlasts a call.
	maxPooledSlots = 1 << 18
	offsetBits     = 40
)

// BeginItem returns the buffer to which the caller appends one item, for EndItem.
func (s *Set) BeginItem() []byte {
	if cap(s.Items)-len(s.Items) < 16 && len(s.Items) < largeLogBytes {
		s.Items = slices.Grow(s.Items, max(len(s.Items), 24))
	}
	return append(s.Items, 0)
}

// EndItem adds the item that was appended to the result of BeginItem.
func (s *Set) EndItem(buffer []byte) {
	start := len(s.Items)
	if size := len(buffer) - start - 1; size < 0x80 {
		buffer[start] = byte(size)
	} else {
		buffer = slices.Replace(buffer, start, start+1, binary.AppendUvarint(nil, uint64(size))...)
	}
	s.Items = buffer
	s.deduplicateIfGrown()
}

// Merge adds the items of other, and may reuse its memory.
func (s *Set) Merge(other *Set) {
	if len(s.Items) < len(other.Items) {
		*s, *other = *other, *s
	}
	s.Items = append(s.Items, other.Items...)
	s.deduplicateIfGrown()
}

func (s *Set) deduplicateIfGrown() {
	if size := len(s.Items); size > minLogBytes && size > min(growthFactor*s.UniqueBytes, max(2*s.UniqueBytes, largeLogBytes)) {
		s.UniqueBytes, _ = scanItems(s.Items, true, nil)
		s.Items = s.Items[:s.UniqueBytes]
	}
}

// Count returns the number of distinct items.
func (s *Set) Count() int {
	_, count := scanItems(s.Items, false, nil)
	return count
}

// Visit calls visit with each distinct item until it returns false.
func (s *Set) Visit(visit func(item []byte) bool) { scanItems(s.Items, false, visit) }

// Equal reports whether both sets have the same items.
func (s Set) Equal(other Set) bool {
	union, count := Set{Items: slices.Concat(s.Items, other.Items)}, s.Count()
	return count == other.Count() && count == union.Count()
}

var (
	seed      = maphash.MakeSeed()
	slotsPool = sync.Pool{New: func() any { return new([]uint64) }}
)

// locateItem returns the bounds of the bytes of the item whose length is at offset.
func locateItem(log []byte, offset int) (start, end int) {
	if size := int(log[offset]); size < 0x80 {
		return offset + 1, offset + 1 + size
	}
	size, n := binary.Uvarint(log[offset:])
	return offset + n, offset + n + int(size)
}

// scanItems finds the first occurrence of each item, and passes it to visit unless that is nil.
// If compacts is set, it moves them to the first uniqueBytes of log.
func scanItems(log []byte, compacts bool, visit func(item []byte) bool) (uniqueBytes, uniqueCount int) {
	itemCount := 0
	for offset := 0; offset < len(log); itemCount++ {
		_, offset = locateItem(log, offset)
	}
	// A slot holds the high bits of an item's hash, and the item's offset plus 1.
	var slots []uint64
	if slotCount := itemCount*3/2 + 1; slotCount > maxPooledSlots {
		slots = make([]uint64, slotCount)
	} else {
		pooled := slotsPool.Get().(*[]uint64)
		defer slotsPool.Put(pooled)
		slotCount = min(2*slotCount, maxPooledSlots)
		*pooled = slices.Grow((*pooled)[:0], slotCount)[:slotCount]
		slots = *pooled
		clear(slots)
	}
	var start, end int
	for offset := 0; offset < len(log); offset = end {
		start, end = locateItem(log, offset)
		hash := maphash.Bytes(seed, log[start:end])
		index, _ := bits.Mul64(hash<<(64-offsetBits), uint64(len(slots)))
		for slots[index] != 0 && ((slots[index]^hash)>>offsetBits != 0 || !bytes.HasPrefix(log[slots[index]&(1<<offsetBits-1)-1:], log[offset:end])) {
			if index++; index == uint64(len(slots)) {
				index = 0
			}
		}
		if slots[index] != 0 {
			continue
		}
		if visit != nil && !visit(log[start:end]) {
			break
		}
		storedOffset := offset
		if compacts && uniqueBytes != offset {
			storedOffset = uniqueBytes
			copy(log[uniqueBytes:], log[offset:end])
		}
		slots[index] = hash>>offsetBits<<offsetBits | uint64(storedOffset+1)
		uniqueBytes, uniqueCount = uniqueBytes+end-offset, uniqueCount+1
	}
	return uniqueBytes, uniqueCount
}
