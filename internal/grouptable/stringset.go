package grouptable

import (
	"hash/maphash"

	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/view"
)

// A stringSet stores each distinct long string once, so that its offset can stand for it.
type stringSet struct {
	bytes memory.Array[byte]
	slots memory.Array[stringSlot]
	count int
}

// A stringSlot is empty if its length is 0.
type stringSlot struct{ hash, offset, length uint32 }

var stringSeed = maphash.MakeSeed()

// findOffset returns the offset of key in s.bytes. If key is absent, it adds it if inserts is
// set, and otherwise returns NotFound.
func (s *stringSet) findOffset(key string, inserts bool) uint64 {
	if inserts && 2*s.count >= len(s.slots.Items) {
		s.grow()
	} else if s.count == 0 && !inserts {
		return NotFound
	}
	slots, hash := s.slots.Items, uint32(maphash.String(stringSeed, key))
	mask := uint32(len(slots) - 1)
	i := hash & mask
	for ; slots[i].length != 0; i = (i + 1) & mask {
		if slot := slots[i]; slot.hash == hash && view.String(s.bytes.Items[slot.offset:][:slot.length]) == key {
			return uint64(slot.offset)
		}
	}
	if !inserts {
		return NotFound
	}
	offset := len(s.bytes.Items)
	s.bytes.Extend(offset + len(key))
	copy(s.bytes.Items[offset:], key)
	slots[i] = stringSlot{hash, uint32(offset), uint32(len(key))}
	s.count++
	return uint64(offset)
}

func (s *stringSet) grow() {
	old := s.slots
	s.slots = memory.Array[stringSlot]{}
	s.slots.Extend(max(2*len(old.Items), 1<<10))
	slots, mask := s.slots.Items, uint32(len(s.slots.Items)-1)
	for _, slot := range old.Items {
		if slot.length != 0 {
			i := slot.hash & mask
			for slots[i].length != 0 {
				i = (i + 1) & mask
			}
			slots[i] = slot
		}
	}
	old.Free()
}

func (s *stringSet) getSize() int { return s.bytes.Size() + s.slots.Size() }

func (s *stringSet) reset() {
	s.bytes.Reset()
	clear(s.slots.Items)
	s.count = 0
}

func (s *stringSet) free() {
	s.bytes.Free()
	s.slots.Free()
}
