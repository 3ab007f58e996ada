package accumulator

import (
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/shuffle"
)

// A bufferReservation accounts for the memory that holds one group's values.
type bufferReservation struct {
	*Resources
	reservation memory.Reservation
}

// minBufferBytes is the size of a buffer that needs no reservation.
const minBufferBytes = 64 << 10

// tryReserve reports whether size bytes may be used. It reserves twice that, for growth.
func (b *bufferReservation) tryReserve(size int) bool {
	if size *= 2; size <= minBufferBytes || int64(size) <= b.reservation.Size() {
		return true
	}
	return size <= b.MaxBufferBytes && b.Account.TryResize(&b.reservation, int64(min(size+size/4, b.MaxBufferBytes)))
}

// An itemSorter sorts one group's items. Those that outgrow its buffer are sorted externally.
type itemSorter struct {
	bufferReservation
	buffer    memory.Array[byte]
	itemCount int
	refs      []itemRef

	external *shuffle.ExternalSorter
}

// itemOverhead estimates the memory that sorting or hashing takes for each item.
const itemOverhead = 2 * itemRefSize

func newItemSorter(resources *Resources) itemSorter {
	return itemSorter{bufferReservation: bufferReservation{Resources: resources}}
}

// add copies some items.
func (s *itemSorter) add(items []byte) {
	for rest := items; len(rest) > 0; s.itemCount++ {
		_, _, rest = cutItem(rest)
	}
	start := len(s.buffer.Items)
	if s.external == nil && s.tryReserve(start+len(items)+itemOverhead*s.itemCount) {
		s.buffer.Extend(start + len(items))
		copy(s.buffer.Items[start:], items)
		return
	}
	if s.external == nil {
		s.external = shuffle.NewExternalSorter(s.Context, s.Account, &s.reservation, s.MaxBufferBytes, s.CreateTemp)
		s.addToExternal(s.buffer.Items)
		s.buffer.Free()
		s.refs = nil
	}
	s.addToExternal(items)
}

func (s *itemSorter) addToExternal(items []byte) {
	for len(items) > 0 {
		var key, value []byte
		key, value, items = cutItem(items)
		s.external.Add(key, value)
	}
}

// visitSorted calls visit with each item in order of key, until it returns false. The bytes are
// valid during the call. No add may follow before reset.
func (s *itemSorter) visitSorted(visit func(key, value []byte) bool) error {
	if s.external != nil {
		return s.external.VisitSorted(visit)
	}
	s.refs = sortItems(s.refs, s.buffer.Items)
	for _, ref := range s.refs {
		if key, value, _ := cutItem(s.buffer.Items[ref.start:]); !visit(key, value) {
			break
		}
	}
	return nil
}

func (s *itemSorter) reset() {
	s.buffer.Reset()
	if s.itemCount = 0; s.external != nil {
		s.external.Close()
		s.external = nil
	}
}

func (s *itemSorter) free() {
	s.reset()
	s.buffer.Free()
	s.reservation.Release()
}
