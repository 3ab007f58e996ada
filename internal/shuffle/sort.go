package shuffle

import (
	"math/bits"
	"unsafe"
)

// An entry stands for a segment during a sort. Its prefix holds the 7 bytes of
// the key being compared, then how many bytes are left from there, up to 8.
type entry struct {
	prefix uint64
	offset uint32
	size   uint32 // of the segment when it was inserted
}

const (
	entrySize   = int(unsafe.Sizeof(entry{}))
	prefixBytes = 7
	maxDigit    = 16
	// smallBucket is the size up to which insertion beats another radix pass.
	smallBucket = 16
)

func prefixOf(word uint64, left int) uint64 { return word&^0xff | uint64(min(left, 8)) }

func keyAt(arena []byte, e entry) []byte {
	segment := arena[e.offset:]
	key, body, _ := bounds(segment)
	return segment[key:body]
}

// A span is a range of entries whose keys agree on their first depth bytes.
type span struct{ from, to, depth int }

// A sorter holds the scratch space of a stable most-significant-digit radix
// sort. It keeps its own stacks, since keys may share a very long start.
type sorter struct {
	counts  []uint32
	buckets []span
	ties    []span
}

func (s *sorter) sort(arena []byte, entries, temp []entry) {
	s.ties = s.ties[:0]
	s.sortLevel(entries, temp, span{0, len(entries), packPrefixes(arena, entries) - prefixBytes})
	for len(s.ties) > 0 {
		// Ties are taken in batches, so that their keys' cache misses overlap.
		var batch [16]span
		n := copy(batch[:], s.ties[max(len(s.ties)-len(batch), 0):])
		s.ties = s.ties[:len(s.ties)-n]
		var lines [4 * len(batch)]uint32
		offsets := lines[:0]
		for _, t := range batch[:n] {
			for _, e := range entries[t.from:min(t.to, t.from+4)] {
				offsets = append(offsets, e.offset+uint32(t.depth))
			}
		}
		prefetch(unsafe.Pointer(&arena[0]), offsets)
		for _, t := range batch[:n] {
			t.depth = reload(arena, entries[t.from:t.to], t.depth)
			s.sortLevel(entries, temp, t)
		}
	}
}

// reload refills the prefixes from depth on, or from further on if the keys
// share more, and returns where.
func reload(arena []byte, entries []entry, depth int) int {
	first := keyAt(arena, entries[0])[depth:]
	shared := len(first)
	for i := len(entries) - 1; i > 0 && shared > 0; i-- {
		if shared = commonPrefix(first[:shared], keyAt(arena, entries[i])[depth:]); shared < 4 {
			shared = 0
		}
	}
	depth += shared
	var lines [32]uint32
	for i := range entries {
		if i%len(lines) == 0 && len(entries) > 4 { // the first few were fetched with the batch
			next := entries[i:min(i+len(lines), len(entries))]
			for j, e := range next {
				lines[j] = e.offset
			}
			prefetch(unsafe.Pointer(&arena[0]), lines[:len(next)])
		}
		rest := keyAt(arena, entries[i])[depth:]
		entries[i].prefix = prefixOf(word(rest), len(rest))
	}
	return depth
}

// sortLevel sorts a span by prefix, and notes the ties that longer keys may break.
func (s *sorter) sortLevel(all, temp []entry, at span) {
	entries := all[at.from:at.to]
	if len(entries) > smallBucket && !isSorted(entries) {
		s.buckets = append(s.buckets[:0], span{to: len(entries)})
		for len(s.buckets) > 0 {
			b := s.buckets[len(s.buckets)-1]
			s.buckets = s.buckets[:len(s.buckets)-1]
			s.distribute(entries[b.from:b.to], temp[:b.to-b.from], b.from)
		}
	}
	// Only small buckets are still out of order.
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		if entries[j-1].prefix <= e.prefix {
			continue
		}
		for ; j > 0 && entries[j-1].prefix > e.prefix; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
	for i := 1; i < len(entries); i++ {
		p := entries[i].prefix
		if p != entries[i-1].prefix || p&8 == 0 {
			continue
		}
		from := i - 1
		for i < len(entries) && entries[i].prefix == p {
			i++
		}
		s.ties = append(s.ties, span{at.from + from, at.from + i, at.depth + prefixBytes})
	}
}

func isSorted(entries []entry) bool {
	for i := 1; i < len(entries); i++ {
		if entries[i].prefix < entries[i-1].prefix {
			return false
		}
	}
	return true
}

// distribute orders entries by the highest bits in which they differ, and notes
// the buckets that need another pass. Text varies in only some bits of each byte,
// so the digit is made of the varying entryRanges of up to three bytes.
func (s *sorter) distribute(entries, temp []entry, base int) {
	var varying uint64
	first := entries[0].prefix
	for i := range entries {
		varying |= entries[i].prefix ^ first
	}
	if varying == 0 {
		return
	}
	var shifts [3]uint
	var masks [3]uint64
	width := min(bits.Len(uint(len(entries)))+1, maxDigit)
	left := width
	for i := 0; i < len(masks) && varying != 0 && left > 0; i++ {
		top := bits.Len64(varying)
		n := min(top-(top-1)&^7, left)
		if i == len(masks)-1 {
			n = min(top, left)
		}
		left -= n
		// Rotating puts the stretch straight into its place in the digit.
		shifts[i], masks[i] = uint(top-n-left)&63, (1<<n-1)<<left
		varying &= 1<<(top-n) - 1
	}
	s0, s1, s2, m0, m1, m2 := -int(shifts[0])-left, -int(shifts[1])-left, -int(shifts[2])-left, masks[0]>>left, masks[1]>>left, masks[2]>>left
	digit := func(p uint64) uint64 {
		return bits.RotateLeft64(p, s0)&m0 | bits.RotateLeft64(p, s1)&m1 | bits.RotateLeft64(p, s2)&m2
	}
	if s.counts == nil {
		s.counts = make([]uint32, 1<<maxDigit)
	}
	counts := s.counts[:1<<(width-left)]
	clear(counts)
	for i := range entries {
		counts[digit(entries[i].prefix)]++
	}
	var sum uint32
	for i, n := range counts {
		counts[i] = sum
		if n > smallBucket && varying != 0 {
			s.buckets = append(s.buckets, span{from: base + int(sum), to: base + int(sum+n)})
		}
		sum += n
	}
	for _, e := range entries {
		c := &counts[digit(e.prefix)]
		temp[*c] = e
		*c++
	}
	copy(entries, temp)
}
