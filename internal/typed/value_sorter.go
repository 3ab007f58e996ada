package typed

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/shuffle"
)

// maxSortBufferBytes limits a group's buffered values, and separately their sort keys. A larger
// group is sorted externally.
const maxSortBufferBytes = 512 << 10

// A valueSorter is secondary sort in the reducer. The shuffle then sorts one segment for many
// values of a key, and the values of most groups are sorted within the cache.
type valueSorter[V any] struct {
	groupSorter
	values    []V
	current   V
	fillRanks func(values []V, ranks []uint64)
}

// A groupSorter is the untyped half of a valueSorter.
type groupSorter struct {
	*groupDecoder
	currentPointer unsafe.Pointer
	valueSize      uintptr
	appenders      []func(dst []byte) []byte

	ranks             []uint64
	entries           []sortEntry
	sortKeys, encoded []byte

	external    *shuffle.ExternalSorter
	reservation memory.Reservation
}

// A sortEntry stands for the buffered value at index. Entries sort by rank, then by
// sortKeys[start:end], then by index.
type sortEntry struct {
	rank              uint64
	index, start, end uint32
}

func newValueSorter[V any](decoder *groupDecoder, order Order[V]) *valueSorter[V] {
	s := &valueSorter[V]{fillRanks: order.fillRanks}
	s.groupSorter = groupSorter{groupDecoder: decoder, currentPointer: unsafe.Pointer(&s.current), valueSize: unsafe.Sizeof(s.current)}
	for _, newAppender := range order.newAppenders {
		s.appenders = append(s.appenders, newAppender(&s.current))
	}
	decoder.worker.OnClose(s.closeExternal)
	return s
}

// sortGroup reads the current group, and returns its sorted values. If ok is false, they are in
// the external sorter instead.
func (s *valueSorter[V]) sortGroup() (values []V, ok bool) {
	s.closeExternal()
	isComplete := s.readValues()
	if s.worker.ExitIfStopped(); isComplete {
		if s.fillRanks != nil {
			s.ranks = slices.Grow(s.ranks[:0], len(s.values))[:len(s.values)]
			if s.fillRanks(s.values, s.ranks); !s.sortByRank() {
				s.permuteValues()
			}
			return s.values, true
		}
		if s.sortByKey(len(s.values), func(i int) { s.current = s.values[i] }) {
			s.permuteValues()
			return s.values, true
		}
	}
	s.openExternal()
	for _, s.current = range s.values {
		s.encoded = s.value.Append(s.encoded[:0], s.currentPointer)
		s.addToExternal(s.encoded)
	}
	s.addRemainingToExternal()
	return nil, false
}

// readValues buffers the group's values, and reports whether they all fit.
func (s *valueSorter[V]) readValues() (isComplete bool) {
	if !s.value.Flat {
		clear(s.values) // so that the buffer retains no earlier group
	}
	s.values, s.decodedBytes = s.values[:0], 0
	for !isComplete && s.decodedBytes <= maxSortBufferBytes {
		s.values = slices.Grow(s.values, 1)
		free := s.values[len(s.values):cap(s.values)]
		var count int
		count, isComplete = s.decodeValues(unsafe.Pointer(&free[0]), len(free))
		s.values = s.values[:len(s.values)+count]
	}
	return isComplete
}

// decodeValues decodes up to maxCount values into the array at dst, and adds the memory that they
// and their entries take to decodedBytes.
func (s *groupSorter) decodeValues(dst unsafe.Pointer, maxCount int) (count int, isComplete bool) {
	for ; count < maxCount && s.decodedBytes <= maxSortBufferBytes; count++ {
		encoded, ok := s.groups.NextValue()
		if !ok {
			return count, true
		}
		s.decodedBytes += int64(len(encoded)) + int64(s.valueSize+unsafe.Sizeof(sortEntry{}))
		if value := unsafe.Add(dst, uintptr(count)*s.valueSize); s.isWord {
			*(*uint64)(value) = binary.LittleEndian.Uint64(encoded)
		} else if !s.check(s.worker.decode(s.value, encoded, value)) {
			return count, true
		}
	}
	return count, false
}

// permuteValues puts the values in the order of the entries, by following each cycle.
func (s *valueSorter[V]) permuteValues() {
	values, entries := s.values, s.entries
	for start := range entries {
		first, i := values[start], start
		for source := int(entries[i].index); source != start; source = int(entries[i].index) {
			values[i], entries[i].index = values[source], uint32(i)
			i = source
		}
		values[i], entries[i].index = first, uint32(i)
	}
}

// sortByRank sorts an entry for each of ranks, unless those are already sorted.
func (s *groupSorter) sortByRank() (wasSorted bool) {
	if slices.IsSorted(s.ranks) {
		return true
	}
	s.entries = s.entries[:0]
	minRank, indexBits := slices.Min(s.ranks), bits.Len(uint(len(s.ranks)))
	if bits.Len64(slices.Max(s.ranks)-minRank)+indexBits <= 64 { // integers sort faster than entries do
		for i, rank := range s.ranks {
			s.ranks[i] = (rank-minRank)<<indexBits | uint64(i)
		}
		slices.Sort(s.ranks)
		for _, packed := range s.ranks {
			s.entries = append(s.entries, sortEntry{index: uint32(packed & (1<<indexBits - 1))})
		}
		return false
	}
	for i, rank := range s.ranks {
		s.entries = append(s.entries, sortEntry{rank: rank, index: uint32(i)})
	}
	slices.SortFunc(s.entries, s.compareEntries)
	return false
}

// sortByKey sorts an entry for each of count values, which setCurrent makes current. It returns
// false if their sort keys exceed maxSortBufferBytes.
func (s *groupSorter) sortByKey(count int, setCurrent func(index int)) bool {
	s.sortKeys, s.entries = s.sortKeys[:0], s.entries[:0]
	for i := range count {
		setCurrent(i)
		start := len(s.sortKeys)
		padded := binary.BigEndian.AppendUint64(s.appendSortKey(s.sortKeys), 0)
		if s.sortKeys = padded[:len(padded)-8]; len(s.sortKeys) > maxSortBufferBytes {
			return false
		}
		s.entries = append(s.entries, sortEntry{binary.BigEndian.Uint64(padded[start:]), uint32(i), uint32(start), uint32(len(s.sortKeys))})
	}
	slices.SortFunc(s.entries, s.compareEntries)
	return true
}

func (s *groupSorter) appendSortKey(dst []byte) []byte {
	for _, appendOrder := range s.appenders {
		dst = appendOrder(dst)
	}
	return dst
}

func (s *groupSorter) compareEntries(a, b sortEntry) int {
	if a.rank != b.rank {
		return cmp.Compare(a.rank, b.rank)
	}
	return cmp.Or(bytes.Compare(s.sortKeys[a.start:a.end], s.sortKeys[b.start:b.end]), cmp.Compare(a.index, b.index))
}

func (s *groupSorter) openExternal() {
	w := s.worker
	s.external = shuffle.NewExternalSorter(w, w.Account, &s.reservation, w.Env.Budget.WorkerShare()/2, w.Env.CreateTemp)
}

// addToExternal adds the current value, whose encoding is encoded.
func (s *groupSorter) addToExternal(encoded []byte) {
	s.sortKeys = s.appendSortKey(s.sortKeys[:0])
	s.external.Add(s.sortKeys, encoded)
}

func (s *groupSorter) addRemainingToExternal() {
	for !s.worker.Ended() {
		encoded, ok := s.groups.NextValue()
		if !ok || !s.decodeCurrent(encoded) {
			break
		}
		s.addToExternal(encoded)
	}
	s.worker.ExitIfStopped()
}

func (s *groupSorter) decodeCurrent(encoded []byte) bool {
	return s.check(s.worker.decode(s.value, encoded, s.currentPointer))
}

// visitExternal makes each sorted value the current one and calls visit, until that returns false.
func (s *groupSorter) visitExternal(visit func() bool) {
	err := s.external.VisitSorted(func(_, encoded []byte) bool { return !s.worker.Ended() && s.decodeCurrent(encoded) && visit() })
	if err != nil {
		s.worker.FailWithoutRecord(err)
	}
}

func (s *groupSorter) closeExternal() {
	if s.external != nil {
		s.external.Close()
		s.external = nil
	}
}
