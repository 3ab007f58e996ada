package shuffle

import (
	"math/bits"
	"unsafe"

	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/view"
)

// A TableCombiner tells a Table about the job.
type TableCombiner struct {
	// Batch is where the caller puts values: BatchSize of them, each of Size bytes. A new row gets
	// a copy of its first. If Batch is nil, a new row's value is zero and goes to Combine instead.
	Batch unsafe.Pointer
	// Size is that of a row's value, and CountedSize is what each pair adds to ByteCount for it.
	Size, CountedSize uintptr
	// Heap must be set if a row's value holds pointers.
	Heap *HeapValues
	// Combine merges each value of the batch into the one at rows+offsets[i], unless that
	// offset is 0. It keeps *current at i.
	Combine     func(rows unsafe.Pointer, offsets []uint32, current *int)
	AppendValue func(dst []byte, v unsafe.Pointer) []byte
	// EncodeKey, if set, says that the table is given other names for its keys, of up to 15 bytes.
	// It returns the key of one, which is valid until the next call.
	EncodeKey func(alias []byte) []byte
	// Partition is called once for each key that leaves the table.
	Partition func(key []byte) int
	// Fail must not return.
	Fail func(error)
}

// A Table combines one worker's pairs before they reach its Buffer. It is an
// open-addressing hash table that grows for as long as keys repeat.
//
// It takes pairs in batches. Rows are prefetched in small steps while the batch fills,
// so that their cache misses overlap with the mapper's own work.
type Table struct {
	// current is the index of the pair being combined, or -1.
	current int
	// PairCount and ByteCount measure the pairs that have left the table, before combining.
	PairCount, ByteCount int64

	// The batch has batchCount keys, of which prefetchedCount have their rowOffsets. NewAddFunc
	// takes keys up to stepEnd, which is 0 while pairs bypass the table.
	batchCount, prefetchedCount, stepEnd int
	keys                                 [BatchSize]fingerprint
	keyOffsets                           [BatchSize]uint32
	rowOffsets                           [BatchSize]uint32
	misses                               [BatchSize]uint32
	keyStarts                            [BatchSize]uint32 // of long keys in batchKeys
	batchKeys                            []byte

	combiner    TableCombiner
	buffer      *Buffer
	reservation memory.Reservation
	maxBytes    int
	// rows has rowSlots rows from offset rowSize on, so that no row has offset 0.
	rows        []byte
	rowSlots    int
	longKeys    []byte // the keys that are not inline
	rowSize     int
	rowCount    int
	rowCapacity int
	heapUsage

	bypassCount int   // pairs still to decline, because combining was not reducing them
	seenPairs   int64 // since the start
	heldPairs   int64 // since the table was last empty
	// probeCount and insertCount are the pairs and new keys since the table last grew.
	probeCount, insertCount int64

	value    []byte
	shortKey [16]byte
}

// A row is followed by its value. A long key's fingerprint also holds its offset in
// Table.longKeys, which is never 0.
type row struct {
	fingerprint
	pairCount uint64
}

const (
	// BatchSize is how many pairs a Table takes at a time. A uint8 indexes a batch.
	BatchSize = 256
	// MaxTableValue is the size of the largest value that a Table takes.
	MaxTableValue = 1024

	rowHeaderSize = uint32(unsafe.Sizeof(row{}))
	prefetchStep  = 16
	// trialKeys is the key count after which the table grows only if keys repeat.
	trialKeys = 1 << 14
	// pairCredit is added to the pairs seen, so that a table grows at once for up to about a
	// million keys that repeat.
	pairCredit = 4 << 20
	// maxTableKey keeps a key's length within the bits below keyOffsetShift.
	maxTableKey    = 1<<keyOffsetShift - 1
	keyOffsetShift = 20
	keyOffsetMask  = (1<<56 - 1) &^ maxTableKey
)

// NewTable returns a table that empties into buffer and takes most of its
// memory. It must be closed.
func NewTable(buffer *Buffer, c TableCombiner) *Table {
	share := buffer.store.Budget.WorkerShare()
	buffer.maxArenaBytes = min(share/8, maxArena/2)
	t := &Table{
		current: -1, combiner: c, buffer: buffer, rowSize: int(uintptr(rowHeaderSize)+c.Size+7) &^ 7,
		maxBytes: share - buffer.maxArenaBytes,
	}
	if c.Heap != nil {
		t.rowSize = c.Heap.rowSize
	}
	t.resize(4 * BatchSize)
	return t
}

// NewAddFunc returns a function that adds a pair whose key type is a string, and leaves
// all but the common case to slowAdd. batch is the combiner's Batch.
//
// It repeats quickInline and inline, because no call from generic code is inlined in
// the user's package, and a call would cost as much as the rest.
func NewAddFunc[K, V any](t *Table, batch *[BatchSize]V, slowAdd func(K, V)) func(K, V) {
	return func(key K, value V) {
		s, index := *(*string)(unsafe.Pointer(&key)), t.batchCount
		p := (*fingerprint)(unsafe.Pointer(unsafe.StringData(s)))
		if !view.Overread || index >= t.stepEnd || uint(len(s)-1) >= maxInline || uintptr(unsafe.Pointer(p))&4095 > 4096-16 {
			slowAdd(key, value)
			return
		}
		m := &inlineMasks[len(s)]
		t.keys[uint8(index)], batch[uint8(index)], t.batchCount = fingerprint{p.lo & m.lo, p.hi&m.hi | m.length}, value, index+1
	}
}

// NewWordAddFunc is NewAddFunc for a table that is given the memory of its keys, which have no
// pointers and at most 8 bytes.
func NewWordAddFunc[K, V any](t *Table, batch *[BatchSize]V, slowAdd func(K, V)) func(K, V) {
	return func(key K, value V) {
		index := t.batchCount
		if !view.Overread || index >= t.stepEnd {
			slowAdd(key, value)
			return
		}
		f := &t.keys[uint8(index)]
		f.lo, f.hi = 0, uint64(unsafe.Sizeof(key)+1)<<56
		*(*K)(unsafe.Pointer(&f.lo)), batch[uint8(index)], t.batchCount = key, value, index+1
	}
}

// Add takes a key, and returns where in the batch the caller must put its value.
// If that is negative, the pair must go straight to the buffer instead.
func (t *Table) Add(key string) int {
	if t.bypassCount > 0 {
		t.bypassCount--
		return -1
	}
	var f fingerprint // taken first, since a flush may overwrite an alias
	if quickInline(key) {
		f = inline(key)
	} else {
		f = fingerprintOf(key)
	}
	limit := min(maxTableKey, t.maxBytes/16)
	if t.batchCount == BatchSize || len(key)+len(t.batchKeys) > limit {
		if t.probeBatch(); t.bypassCount > 0 || len(key) > limit {
			return -1
		}
	}
	if t.batchCount >= t.stepEnd {
		t.prefetchRows()
		t.stepEnd = min(t.batchCount+prefetchStep, BatchSize)
	}
	if t.keys[t.batchCount] = f; len(key) > maxInline {
		t.keyStarts[t.batchCount] = uint32(len(t.batchKeys))
		t.batchKeys = append(t.batchKeys, key...)
	}
	t.batchCount++
	return t.batchCount - 1
}

// Drain combines the pairs of the batch now. extraBytes is the heap memory that their values may
// have added to the table beyond the usual amount.
func (t *Table) Drain(extraBytes int) {
	t.unmeasuredBytes += extraBytes
	t.probeBatch()
}

// GetCombiningKey returns the key whose values were being combined when Combine panicked.
func (t *Table) GetCombiningKey() (key []byte, ok bool) {
	if t.current < 0 {
		return nil, false
	}
	return t.resolveAlias(t.getBatchKey(uint32(t.current))), true
}

func (t *Table) resolveAlias(key []byte) []byte {
	if t.combiner.EncodeKey != nil {
		return t.combiner.EncodeKey(key)
	}
	return key
}

func (t *Table) getBatchKey(i uint32) []byte {
	if f := t.keys[i]; f.long() {
		return t.batchKeys[t.keyStarts[i]:][:f.hi&maxTableKey]
	}
	return t.keys[i].inlineKey(&t.shortKey)
}

func (t *Table) getRowKey(r *row) []byte {
	if r.long() {
		return t.longKeys[r.getKeyOffset():][:r.hi&maxTableKey]
	}
	return r.inlineKey(&t.shortKey)
}

func (r *row) getKeyOffset() uint32 { return uint32(r.hi & keyOffsetMask >> keyOffsetShift) }

func (r *row) getValue() unsafe.Pointer { return unsafe.Add(unsafe.Pointer(r), rowHeaderSize) }

func (t *Table) getRow(offset uint32) *row {
	return (*row)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(t.rows)), offset))
}

// probeBatch moves the batch into the table.
func (t *Table) probeBatch() {
	if t.isFull() {
		t.growOrFlush()
	}
	n := t.batchCount
	t.prefetchRows()
	misses := t.findMisses(n)
	if t.longKeys != nil {
		for j, i := range misses {
			if t.keyOffsets[j] = 0; t.getRow(t.rowOffsets[i]).long() {
				t.keyOffsets[j] = t.getRow(t.rowOffsets[i]).getKeyOffset()
			}
		}
		prefetch(unsafe.Pointer(&t.longKeys[0]), t.keyOffsets[:len(misses)])
	}
	for j, i := range misses {
		t.keyOffsets[j] = t.rowOffsets[i] + uint32(t.rowSize)
	}
	prefetch(unsafe.Pointer(&t.rows[0]), t.keyOffsets[:len(misses)])
	for _, i := range misses {
		t.rowOffsets[i] = t.findOrInsert(i)
	}
	if heap := t.combiner.Heap; heap != nil {
		heap.touchSlices(unsafe.Pointer(&t.rows[rowHeaderSize]), t.rowOffsets[:n])
	}
	t.combiner.Combine(unsafe.Pointer(&t.rows[rowHeaderSize]), t.rowOffsets[:n], &t.current)
	t.seenPairs, t.heldPairs, t.probeCount = t.seenPairs+int64(n), t.heldPairs+int64(n), t.probeCount+int64(n)
	t.batchCount, t.prefetchedCount, t.stepEnd, t.batchKeys, t.current = 0, 0, 0, t.batchKeys[:0], -1
	if t.combiner.Heap != nil {
		t.limitHeap(n)
	}
}

func (t *Table) isFull() bool {
	return t.rowCount+BatchSize > t.rowCapacity || len(t.longKeys)+len(t.batchKeys) > max(t.maxBytes-len(t.rows), t.maxBytes/8)
}

// prefetchRows sets rowOffsets for the keys that lack them.
func (t *Table) prefetchRows() {
	if start := t.prefetchedCount; start < t.batchCount {
		hashAndPrefetch(unsafe.Pointer(&t.rows[0]), uint64(t.rowSlots), uint64(t.rowSize), t.keys[start:t.batchCount], t.rowOffsets[start:])
		if 64%t.rowSize != 0 { // the value may end in another cache line
			prefetch(unsafe.Pointer(&t.rows[t.rowSize-1]), t.rowOffsets[start:t.batchCount])
		}
		t.prefetchedCount = t.batchCount
	}
}

// findMisses returns the pairs whose key is not that of their first row, and counts
// the others.
func (t *Table) findMisses(n int) []uint32 {
	rows, misses := unsafe.Pointer(&t.rows[0]), t.misses[:0]
	for start := 0; start < n; start += 64 {
		mask := compareAndCount(rows, t.keys[start:min(start+64, n)], t.rowOffsets[start:])
		for ; mask != 0; mask &= mask - 1 {
			misses = append(misses, uint32(start+bits.TrailingZeros64(mask)))
		}
	}
	return misses
}

// findOrInsert returns the offset of the row for pair i of the batch. If there is none,
// it adds one, and returns 0 if that holds the pair.
func (t *Table) findOrInsert(i uint32) (offset uint32) {
	f := t.keys[i]
	for offset = t.rowOffsets[i]; ; offset = t.getNextOffset(offset) {
		r := t.getRow(offset)
		if r.hi == 0 {
			if t.fillRow(r, i) {
				return 0
			}
			return offset
		}
		if r.lo == f.lo && (r.hi == f.hi || f.long() && r.hi&^keyOffsetMask == f.hi && view.String(t.getRowKey(r)) == view.String(t.getBatchKey(i))) {
			r.pairCount++
			return offset
		}
	}
}

func (t *Table) getNextOffset(offset uint32) uint32 {
	if int(offset) == t.rowSlots*t.rowSize {
		offset = 0
	}
	return offset + uint32(t.rowSize)
}

func (t *Table) fillRow(r *row, i uint32) (hasValue bool) {
	f, size := t.keys[i], t.combiner.Size
	if f.long() {
		key := t.getBatchKey(i)
		if len(t.longKeys)+len(key) > cap(t.longKeys) {
			t.growLongKeys(len(key))
		}
		f.hi |= uint64(len(t.longKeys)) << keyOffsetShift
		t.longKeys = append(t.longKeys, key...)
	}
	t.rowCount++
	t.insertCount++
	*r = row{f, 1}
	switch c := &t.combiner; {
	case c.Batch == nil:
		if c.Heap == nil { // flushRows zeroes the others
			clear(unsafe.Slice((*byte)(r.getValue()), size))
		}
		return false
	case c.Heap != nil:
		c.Heap.copyValue(r.getValue(), unsafe.Add(c.Batch, uintptr(i)*size))
	default:
		copy(unsafe.Slice((*byte)(r.getValue()), size), unsafe.Slice((*byte)(unsafe.Add(c.Batch, uintptr(i)*size)), size))
	}
	return true
}

func (t *Table) growLongKeys(keyLen int) {
	size := len(t.longKeys) + 1 + keyLen
	size = memory.RoundUp(max(size+size/2, min(64<<10, t.maxBytes/8)))
	// probeBatch keeps the total near maxBytes, and cannot stop half way.
	t.buffer.store.Budget.Pool.ForceResize(&t.reservation, int64(len(t.rows)+size))
	longKeys := t.alloc(size)[:max(len(t.longKeys), 1)]
	copy(longKeys, t.longKeys)
	memory.Free(t.longKeys)
	t.longKeys = longKeys
}

// growOrFlush grows the table or empties it. Among d equally likely keys, a table
// that holds c finds a share c/d of them. Growing is worthwhile if that share is
// large, or once more than d pairs have come, so that as many again are likely to.
func (t *Table) growOrFlush() {
	hitRate := float64(t.probeCount-t.insertCount) / float64(max(t.probeCount, 1))
	shouldGrow := t.rowCount < trialKeys || hitRate > 0.4 || hitRate*float64(t.seenPairs+pairCredit) > 2*float64(t.rowCount)
	// That share was measured while the table held about this many keys.
	expectedKeys := (float64(t.rowCount) - float64(t.insertCount)/2) / max(hitRate, 1.0/16)
	t.probeCount, t.insertCount = 0, 0
	availableBytes := max(t.maxBytes-2*t.heapBytes-max(cap(t.longKeys), 2*len(t.longKeys))-len(t.batchKeys), 0)
	size := min(4*len(t.rows), availableBytes)
	if size > 8<<20 || size*5/4 > availableBytes { // large steps save rehashing, but waste memory
		size = min(2*len(t.rows), availableBytes)
	}
	if expectedSize := int(expectedKeys * 2 * float64(t.rowSize)); t.rowCount >= trialKeys && expectedSize <= availableBytes/2 {
		size = max(size, expectedSize)
	}
	if size*3/2 > availableBytes { // there could be no further step
		size = availableBytes
	}
	canGrow := shouldGrow && size > len(t.rows)*5/4
	if canGrow && len(t.rows)+size <= availableBytes && t.tryReserve(len(t.rows)+size) {
		t.resize(size / t.rowSize)
		return
	}
	// If there is no space for the old rows beside the new, they can go first.
	// Failing that, longer probes cost less than sorting the same keys again.
	if canGrow = canGrow && t.tryReserve(size); shouldGrow && !canGrow {
		if t.rowCapacity = t.rowSlots * 7 / 8; !t.isFull() {
			return
		}
	}
	if isReducing := t.heldPairs > 2*int64(t.rowCount); !shouldGrow || !isReducing {
		t.startBypass()
	}
	if t.flushRows(); canGrow {
		t.freeRows(t.rows)
		t.rows, t.rowSlots = nil, 0
		t.resize(size / t.rowSize)
	}
}

func (t *Table) startBypass() {
	t.bypassCount = max(16*t.rowCount, 1<<19)
	t.seenPairs += int64(t.bypassCount)
}

func (t *Table) tryReserve(size int) bool {
	return t.buffer.account.TryResize(&t.reservation, int64(size+cap(t.longKeys)))
}

func (t *Table) alloc(size int) []byte {
	block, err := memory.Alloc(size)
	if err != nil {
		t.combiner.Fail(err)
	}
	return block
}

// resize rehashes into slotCount rows. Common keys go first, so that they are found at
// the first probe.
func (t *Table) resize(slotCount int) {
	old, oldEnd, rowSize := t.rows, t.rowSlots*t.rowSize, t.rowSize
	heap := t.combiner.Heap
	if rowCount := slotCount + 2; heap != nil { // with one row at each end
		t.rows = heap.newRows(rowCount)
		memory.AdviseHugeBlock(t.rows, t.buffer.store.Budget.Total)
	} else {
		t.rows = t.alloc(rowCount * rowSize)
	}
	t.rowSlots, t.rowCapacity, t.prefetchedCount = slotCount, slotCount*5/8, 0
	commonCount := uint64(bits.Len(uint(t.heldPairs)/uint(t.rowCount+1))) + 1
	for _, isCommon := range []bool{true, false} {
		for from := rowSize; from <= oldEnd; from += rowSize {
			r := (*row)(unsafe.Pointer(&old[from]))
			if r.hi == 0 || r.pairCount > commonCount != isCommon {
				continue
			}
			f := r.fingerprint
			if f.long() {
				f.hi &^= keyOffsetMask
			}
			to := f.getRowOffset(uint64(slotCount), uint64(rowSize))
			for t.getRow(to).hi != 0 {
				to = t.getNextOffset(to)
			}
			if heap == nil {
				copy(t.rows[to:], old[from:from+rowSize])
			} else {
				*t.getRow(to) = *r
				heap.copyValue(t.getRow(to).getValue(), r.getValue())
			}
		}
	}
	t.freeRows(old)
	t.buffer.store.Budget.Pool.ForceResize(&t.reservation, int64(len(t.rows)+cap(t.longKeys)))
}

func (t *Table) freeRows(rows []byte) {
	if t.combiner.Heap == nil {
		memory.Free(rows)
	}
}

func (f fingerprint) getRowOffset(slotCount, rowSize uint64) uint32 {
	return uint32((f.hash()*slotCount>>32 + 1) * rowSize)
}

// flushRows moves the rows to the buffer.
func (t *Table) flushRows() {
	for i := 1; i <= t.rowSlots; i++ {
		r := t.getRow(uint32(i * t.rowSize))
		if r.hi == 0 {
			continue
		}
		key := t.resolveAlias(t.getRowKey(r))
		t.PairCount += int64(r.pairCount)
		t.ByteCount += int64(r.pairCount) * int64(len(key)+int(t.combiner.CountedSize))
		t.value = t.combiner.AppendValue(t.value[:0], r.getValue())
		if err := t.buffer.insert(t.combiner.Partition(key), view.String(key), int(r.pairCount)<<1, view.String(t.value)); err != nil {
			t.combiner.Fail(err)
		}
		if r.fingerprint = (fingerprint{}); t.combiner.Heap != nil {
			t.combiner.Heap.clearValue(r.getValue())
		}
	}
	t.resetHeapUsage()
	// Freed, because pages once touched would count against a later, larger table.
	memory.Free(t.longKeys)
	t.rowCount, t.heldPairs, t.longKeys = 0, 0, nil
}

// Flush moves all that the table holds to its buffer. Only Close may follow.
func (t *Table) Flush() {
	t.probeBatch()
	t.flushRows()
}

// Close frees the table. Later pairs bypass it.
func (t *Table) Close() {
	t.freeRows(t.rows)
	memory.Free(t.longKeys)
	t.reservation.Release()
	t.resetHeapUsage()
	t.rows, t.longKeys, t.stepEnd, t.bypassCount = nil, nil, 0, 1<<62
}
