package shuffle

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"unsafe"

	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/view"
)

// A ValueCombiner combines the encoded values of one key.
type ValueCombiner interface {
	// CombineValues adds a segment's values; see NextValue. first starts a new key.
	CombineValues(values []byte, first bool) error
	// AppendResult encodes the result.
	AppendResult(dst []byte) []byte
}

// A Buffer collects one worker's pairs, and turns them into a run when full.
//
// Segments grow from the start of its arena, and their sort entries from the
// end. While keys repeat, a segment is given space for more values and is found
// again through a small table, so that only a few segments need sorting.
type Buffer struct {
	store    *Store
	combiner ValueCombiner
	writer   runWriter
	sorter   sorter

	account       *memory.Account
	reservation   memory.Reservation // for arena
	arena         []byte
	maxArenaBytes int
	used          int // bytes of segments
	entries       int
	// appended counts the values that are not the first of their segment.
	appended int64
	flushed  int64
	tag      int // as it is stored, with renderedFlag
	// entryRanges says which part of the input each series of entries came from.
	entryRanges []entryRange

	open       []openSegment
	occupied   []uint16
	found      *openSegment // the slot at which FindSpace stopped, until Insert
	foundIndex uint16
	foundKey   fingerprint
	hits       int
	// spareValues is the count of further values for which a key's first segment has space.
	spareValues  int
	bypass       int // pairs still to add without consulting open
	combined     []byte
	segment      []byte
	combiningKey []byte
	closed       bool
}

// ErrClosed reports a pair that was added after its buffer was closed.
var ErrClosed = errors.New("emit was called after its task had ended")

// An entryRange is the entries, counted in order of insertion, that share a tag.
type entryRange struct {
	order    uint64
	from, to int
}

// An openSegment is a key's latest segment, with free space at arena[next:end]. Its
// length and count in the arena are stale until closeSegment.
type openSegment struct {
	fingerprint
	body, next, end uint32
	// count is 0 until the slot has a segment.
	keyLen, count uint16
}

const (
	openSlots = 1 << 13
	// maxOpenBody keeps the body length of an open segment to two bytes.
	maxOpenBody = 1<<14 - 1
	// A key's first segment has space for up to maxSpareValues more values of up to
	// maxSpareValueBytes. For longer values, the unused space costs more than further segments do.
	maxSpareValues, maxSpareValueBytes = 16, 16
	// firstArena is small so that a tiny job touches little memory.
	firstArena = 1 << 20
	// cachedArena is about what sorts within a core's share of the last-level cache.
	cachedArena = 12 << 20
	maxArena    = 256 << 20
)

// NewBuffer returns a buffer for the worker that owns account. It must be closed. If
// combiner is not nil, it combines each key's values as a run is written. If rendered
// is set instead, each value is a record of the output format.
func (s *Store) NewBuffer(account *memory.Account, combiner ValueCombiner, rendered bool) *Buffer {
	b := &Buffer{
		store: s, account: account, combiner: combiner, writer: runWriter{store: s, done: s.add},
		maxArenaBytes: min(s.Budget.WorkerShare()*3/4, maxArena),
		open:          make([]openSegment, openSlots),
	}
	if rendered {
		b.tag = renderedFlag
	}
	return b
}

// GetCombiningKey returns the key whose values the combiner was given, if it failed.
func (b *Buffer) GetCombiningKey() (key []byte, ok bool) {
	_, key = b.store.SplitKey(b.combiningKey)
	return key, b.combiningKey != nil
}

// Begin says which part of the input the next pairs come from. Parts may come in
// any order: a worker alternates between several compressed files.
func (b *Buffer) Begin(split, chunk int) {
	if b.combiner == nil {
		b.endEntryRange()
		b.closeSegments()
		b.tag = int(orderTag(split, chunk))<<1 | b.tag&renderedFlag
	}
}

// ReleaseOversized flushes and frees an arena that grew for one very large pair, so
// that the worker does not hold it while it waits for other work.
func (b *Buffer) ReleaseOversized() error {
	if len(b.arena) <= max(b.maxArenaBytes, firstArena) {
		return nil
	}
	err := b.Flush()
	b.freeArena()
	return err
}

func (b *Buffer) freeArena() {
	memory.Free(b.arena)
	b.reservation.Release()
	b.arena = nil
}

func (b *Buffer) endEntryRange() {
	from := 0
	if n := len(b.entryRanges); n > 0 {
		from = b.entryRanges[n-1].to
	}
	if from < b.entries {
		b.entryRanges = append(b.entryRanges, entryRange{inputOrder(uint64(b.tag >> 1)), from, b.entries})
	}
}

// arrange fills dst with the entries in input order, which the sort then keeps.
func (b *Buffer) arrange(dst, newestFirst []entry) {
	b.endEntryRange()
	slices.SortFunc(b.entryRanges, func(x, y entryRange) int { return cmp.Compare(x.order, y.order) })
	n := 0
	for _, s := range b.entryRanges {
		for i := s.from; i < s.to; i, n = i+1, n+1 {
			dst[n] = newestFirst[len(newestFirst)-1-i]
		}
	}
	b.entryRanges = b.entryRanges[:0]
}

func (b *Buffer) closeSegments() {
	for _, i := range b.occupied {
		b.closeSegment(&b.open[i])
		b.open[i] = openSegment{}
	}
	b.occupied, b.hits, b.found = b.occupied[:0], 0, nil
}

// closeSegment records in the arena what Append has added to s.
func (b *Buffer) closeSegment(s *openSegment) {
	if s.count < 2 {
		return
	}
	putOpenLength(b.arena[int(s.body)-int(s.keyLen)-b.store.partitionWidth-2:], int(s.next-s.body))
	if tag, i := uvarint(b.arena, int(s.body)); tag&renderedFlag != 0 {
		binary.LittleEndian.PutUint16(b.arena[i:], s.count)
	}
	b.appended += int64(s.count) - 1
	s.count = 1
}

// Append adds a value to its key's open segment, and returns the key's length. If
// it returns false, the caller must call Insert with the same pair. To save
// encoding, a caller may always give Append some other name for a key, of up to
// 15 bytes.
func (b *Buffer) Append(key, value string) (keyLen int, ok bool) {
	space := b.FindSpace(key)
	if cap(space) < len(value)+2 {
		return 0, false
	}
	if b.tag&renderedFlag == 0 {
		if len(value) == 8 { // a float or another word, copied without a call
			space = space[:9]
			space[0], *(*[8]byte)(space[1:]) = 8, [8]byte(view.Bytes(value))
			return b.Extend(len(space)), true
		}
		space = space[:putUvarint(space[:2], 0, len(value))]
	}
	return b.Extend(len(append(space, value...))), true
}

// FindSpace is the first half of Append. It returns the free space of the key's open
// segment, with length 0, or nil. The caller either renders a record into it and calls
// Extend, or calls Insert.
func (b *Buffer) FindSpace(key string) []byte {
	if b.bypass > 0 {
		b.bypass--
		return nil
	}
	var f fingerprint
	if quickInline(key) {
		f = inline(key)
	} else if len(key) > maxOpenBody {
		b.found = nil
		return nil
	} else {
		f = fingerprintOf(key)
	}
	i := f.hash() % openSlots
	s := &b.open[i]
	for s.fingerprint != f || f.long() && view.String(b.arena[s.body-uint32(s.keyLen):s.body]) != key {
		if s.count == 0 {
			b.found, b.foundIndex, b.foundKey = s, uint16(i), f
			return nil
		}
		i = (i + 1) % openSlots
		s = &b.open[i]
	}
	b.hits++
	if b.found = s; s.count == maxOpenBody { // only empty records outnumber the bytes
		return nil
	}
	return b.arena[s.next:s.next:s.end]
}

// Extend takes one value of size bytes from the space that FindSpace returned, and
// returns the key's length.
func (b *Buffer) Extend(size int) (keyLen int) {
	s := b.found
	s.next += uint32(size)
	s.count++
	return int(s.keyLen)
}

// putOpenLength writes a uvarint in exactly two bytes.
func putOpenLength(dst []byte, n int) {
	binary.LittleEndian.PutUint16(dst, uint16(n&0x7f|0x80|n>>7<<8))
}

// Insert adds a pair in a new segment. It must follow a FindSpace or a failed Append
// for the same key, unless the caller never uses those.
func (b *Buffer) Insert(part int, key, value string) error {
	return b.insert(part, key, b.tag, value)
}

func (b *Buffer) insert(part int, key string, tag int, value string) error {
	keyLen, bodyLen := b.store.partitionWidth+len(key), uvarintLen(tag)+uvarintLen(len(value))+len(value)
	if tag&renderedFlag != 0 {
		bodyLen = uvarintLen(tag) + countSize + len(value)
	}
	bodyCapacity := bodyLen
	if s := b.found; s != nil && s.end > 0 {
		b.closeSegment(s)
		bodyCapacity = max(min(2*int(s.end-s.body)+bodyLen, maxOpenBody), bodyLen)
	} else if s != nil && len(value) <= maxSpareValueBytes {
		bodyCapacity += b.spareValues * (len(value) + 2)
	}
	// Each entry needs a second slot to be sorted into.
	if need := 2*binary.MaxVarintLen32 + keyLen + bodyCapacity; b.used+need+2*entrySize*(b.entries+2) > len(b.arena) {
		if err := b.renewArena(need + 4*entrySize); err != nil {
			return err
		}
	}
	a := b.arena
	i := putUvarint(a, b.used, keyLen)
	if bodyCapacity > bodyLen {
		putOpenLength(a[i:], bodyLen)
		i += 2
	} else {
		i = putUvarint(a, i, bodyLen)
	}
	body := i + keyLen
	putPartition(a[i:i+b.store.partitionWidth], part)
	copy(a[body-len(key):], key)
	next := putUvarint(a, body, tag)
	if tag&renderedFlag != 0 {
		binary.LittleEndian.PutUint16(a[next:], 1)
		next += countSize
	} else {
		next = putUvarint(a, next, len(value))
	}
	next += copy(a[next:], value)

	// The prefix comes from the caller's key: loading bytes just stored would stall.
	w := word(view.Bytes(key))
	if shift := 8 * uint(b.store.partitionWidth); shift > 0 {
		w = w>>(shift&63) | uint64(part)<<((64-shift)&63)
	}
	b.entries++
	*(*entry)(unsafe.Pointer(&a[len(a)-b.entries*entrySize])) = entry{prefixOf(w, keyLen), uint32(b.used), uint32(body + bodyLen - b.used)}
	b.used = body + bodyCapacity

	if s := b.found; s != nil {
		if b.found = nil; s.count == 0 {
			s.fingerprint, b.occupied = b.foundKey, append(b.occupied, b.foundIndex)
		}
		s.keyLen, s.count, s.body, s.next, s.end = uint16(len(key)), 1, uint32(body), uint32(next), uint32(b.used)
		if len(b.occupied) >= openSlots/2 {
			if b.spareValues = min(2*b.hits/len(b.occupied), maxSpareValues); b.hits < 4*len(b.occupied) {
				b.bypass, b.spareValues = 128*openSlots, 0
			}
			b.closeSegments()
		}
	}
	return nil
}

// renewArena empties the arena and makes sure that it holds minSize bytes. The arena
// grows with the data, so that large jobs have few runs to merge.
func (b *Buffer) renewArena(minSize int) (err error) {
	if b.closed {
		return ErrClosed
	}
	if err := b.Flush(); err != nil {
		return err
	}
	size := firstArena
	if b.flushed > 0 {
		size = cachedArena
		for int64(size) < b.flushed/24 {
			size *= 2
		}
	}
	size = memory.RoundUp(min(size, b.maxArenaBytes))
	if minSize > size {
		// Spilling so large a pair takes a staging buffer of its size too.
		size = memory.RoundUp(minSize)
		b.freeArena()
		if err := b.account.Resize(&b.reservation, 2*int64(size)); err != nil {
			return err
		}
	} else if size > len(b.arena) {
		for !b.account.TryResize(&b.reservation, int64(size)) {
			if size = memory.RoundUp(size / 2); size <= max(minSize, len(b.arena), firstArena) {
				size = max(memory.RoundUp(minSize), len(b.arena), min(firstArena, memory.RoundUp(b.maxArenaBytes)))
				b.store.Budget.Pool.ForceResize(&b.reservation, int64(size))
				break
			}
		}
	} else {
		b.store.Budget.Pool.ForceResize(&b.reservation, int64(size))
	}
	if size != len(b.arena) {
		memory.Free(b.arena)
		b.arena, err = memory.Alloc(size)
	}
	return err
}

// Flush turns what the buffer holds into a run.
func (b *Buffer) Flush() error {
	b.closeSegments()
	if b.entries == 0 {
		return nil
	}
	all := memory.As[entry](b.arena[len(b.arena)-2*b.entries*entrySize:])
	entries, spare := all[:b.entries], all[b.entries:]
	b.arrange(entries, spare)
	b.sorter.sort(b.arena, entries, spare)
	if err := b.writer.begin(b.used); err != nil {
		return err
	}
	if err := b.write(entries); err != nil {
		return err
	}
	if b.combiner == nil {
		b.writer.run.records += b.appended
	}
	b.flushed += int64(b.used)
	b.used, b.entries, b.appended = 0, 0, 0
	return b.writer.finish()
}

// write copies the sorted segments to the run.
func (b *Buffer) write(entries []entry) error {
	const ahead = 16
	var lines [3 * ahead]uint32
	for i, fetched := 0, 0; i < len(entries); {
		if i+ahead > fetched {
			next := entries[min(max(fetched, i), len(entries)):]
			next = next[:min(ahead, len(next))]
			for j, e := range next {
				lines[3*j], lines[3*j+1], lines[3*j+2] = e.offset, e.offset+min(e.size/2, 64), e.offset+min(e.size, 128)-1
			}
			prefetch(unsafe.Pointer(&b.arena[0]), lines[:3*len(next)])
			fetched = max(fetched, i) + ahead
		}
		segment := b.arena[entries[i].offset:]
		key, body, end := bounds(segment)
		i++
		if b.combiner != nil {
			first := i - 1
			for i < len(entries) && entries[i].prefix == entries[first].prefix && bytes.Equal(keyAt(b.arena, entries[i]), segment[key:body]) {
				i++
			}
			// Only an open segment, which outgrows its entry, has several values.
			if i-first > 1 || end != int(entries[first].size) {
				if err := b.combine(segment[key:body], entries[first:i]); err != nil {
					return err
				}
				segment, end = b.segment, len(b.segment)
			}
		} else if i < len(entries) && entries[i].prefix == entries[i-1].prefix && end < maxOpenBody/2 {
			if count := b.coalesce(entries[i-1:]); count > 1 {
				segment, end, i = b.segment, len(b.segment), i+count-1
			}
		}
		if err := b.writer.add(segment[:end]); err != nil {
			return err
		}
	}
	return nil
}

// coalesce concatenates, in b.segment, the first entries that share a key and a tag, and returns
// their number. Keys that are too many for open segments then still cost the merge one step each.
func (b *Buffer) coalesce(entries []entry) (count int) {
	first := b.arena[entries[0].offset:]
	key, body, _ := bounds(first)
	tag, values := uvarint(first, body)
	keyAndTag, keyLen, recordCount := first[key:values], body-key, 0
	for ; count < len(entries) && entries[count].prefix == entries[0].prefix; count++ {
		segment := b.arena[entries[count].offset:]
		key, body, end := bounds(segment)
		if body-key != keyLen || !bytes.HasPrefix(segment[key:end], keyAndTag) || count > 0 && max(len(b.segment)+end, recordCount) > maxOpenBody {
			break
		}
		if values = key + len(keyAndTag); tag&renderedFlag != 0 {
			recordCount, values = recordCount+int(binary.LittleEndian.Uint16(segment[values:])), values+countSize
		}
		if count == 0 {
			b.segment = append(append(binary.AppendUvarint(b.segment[:0], uint64(keyLen)), 0, 0), segment[key:values]...)
		}
		b.segment = append(b.segment, segment[values:end]...)
	}
	header := b.segment[uvarintLen(keyLen):]
	if putOpenLength(header, len(header)-2-keyLen); tag&renderedFlag != 0 {
		binary.LittleEndian.PutUint16(header[2+len(keyAndTag):], uint16(recordCount))
	}
	b.appended += int64(count) - 1
	return count
}

// combine merges one key's segments into b.segment.
func (b *Buffer) combine(key []byte, entries []entry) error {
	b.combiningKey = key
	var pairs int64
	for i, e := range entries {
		segment := b.arena[e.offset:]
		_, body, end := bounds(segment)
		tag, values := uvarint(segment, body)
		pairs += CountPairs(uint64(tag>>1), segment[values:end])
		if err := b.combiner.CombineValues(segment[values:end], i == 0); err != nil {
			return err
		}
	}
	b.combined = b.combiner.AppendResult(b.combined[:0])
	b.segment = appendSegment(b.segment[:0], key, uint64(pairs), b.combined)
	b.combiningKey = nil
	return nil
}

// CountPairs returns how many emitted pairs a segment of a combining job stands for.
func CountPairs(tag uint64, values []byte) int64 {
	if tag == 0 {
		return CountValues(values)
	}
	return int64(tag)
}

// Close frees the buffer, and drops whatever was not flushed.
func (b *Buffer) Close() {
	b.closeSegments()
	b.writer.close()
	b.freeArena()
	b.closed = true
}
