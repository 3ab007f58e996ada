package accumulator

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/shuffle"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

const (
	// maxRowCountBits bounds the rows of a Partial, so that its counters and sums cannot overflow.
	maxRowCountBits = 26
	// maxChunkBytes is the size after which a chunk of a state takes no more values.
	maxChunkBytes = 16 << 10
	// minPrefetchedBytes is the size from which state rows no longer stay in the second-level cache.
	minPrefetchedBytes = 256 << 10
)

// A partialAccumulator holds one state for each group.
type partialAccumulator interface {
	// needsFlush reports whether the states should be encoded and reset before b is added.
	needsFlush(b *vector.Batch) bool
	update(in *input)
	// appendState encodes a group's state, or its next chunk if hasMore was set. No update may
	// follow before reset.
	appendState(dst []byte, group uint32) (_ []byte, hasMore bool)
	// getSize returns the bytes in use outside the state rows.
	getSize() int
	reset()
	free()
}

// inRowState has the methods of a partialAccumulator that only uses the state rows.
type inRowState struct{}

func (inRowState) needsFlush(*vector.Batch) bool { return false }
func (inRowState) getSize() int                  { return 0 }
func (inRowState) reset()                        {}
func (inRowState) free()                         {}

// input is a batch, and the group of each of its rows.
type input struct {
	*vector.Batch
	groups []uint32
	// offsets holds the offset of each row's state row.
	offsets []uint32
	order   *RowOrder
}

// stateRows has one row for each group, with the fixed-size fields of all accumulators, so that
// an input row costs one cache miss. A new row is zero, and starts with its uint32 row count.
type stateRows struct {
	words      memory.Array[uint64]
	rowSize    uintptr
	groupCount int
	// freeCounter is the offset of an unused uint32, or 0.
	freeCounter uintptr
}

// addField returns the offset of a new field, whose size is a multiple of 8.
func (r *stateRows) addField(size uintptr) (offset uintptr) {
	r.rowSize += size
	return r.rowSize - size
}

// addCounter returns the offset of a new uint32.
func (r *stateRows) addCounter() (offset uintptr) {
	if offset, r.freeCounter = r.freeCounter, 0; offset == 0 {
		offset = r.addField(8)
		r.freeCounter = offset + 4
	}
	return offset
}

// getBase returns the address of a field in the first row. It is valid until rows are added.
func (r *stateRows) getBase(field uintptr) view.Pointer {
	return view.SliceData(r.words.Items).Add(field)
}

func getField[T any](r *stateRows, field uintptr, group uint32) *T {
	return view.At[T](r.getBase(field + uintptr(group)*r.rowSize))
}

// A Partial holds one worker's states, for groups numbered from 0. Its owner reserves its
// memory (see Size), and calls Close.
type Partial struct {
	set          *Set
	rows         stateRows
	accumulators []partialAccumulator
	rowCount     int
	input        input
	zeros        []uint32
	offsets      []uint32
	state        []byte
}

// NewPartial returns a Partial with no groups.
func (s *Set) NewPartial() *Partial {
	p := &Partial{set: s}
	p.rows.addCounter()
	for _, state := range s.states {
		p.accumulators = append(p.accumulators, state.algorithm.newPartial(state, &p.rows))
	}
	if size := p.rows.rowSize; size < 64 { // so that no row crosses a cache line
		p.rows.rowSize = 1 << bits.Len(uint(size-1))
	}
	return p
}

// NeedsFlush reports whether the states must be encoded and Reset before b is added.
func (p *Partial) NeedsFlush(b *vector.Batch) bool {
	return p.rowCount > 0 && (p.rowCount+b.Len > 1<<maxRowCountBits ||
		slices.ContainsFunc(p.accumulators, func(a partialAccumulator) bool { return a.needsFlush(b) }))
}

// Update adds each row of b to the group that groups has for it, which is below groupCount. If
// groupCount is 1, groups may be nil. order may be nil unless a function DependsOnOrder.
func (p *Partial) Update(b *vector.Batch, groups []uint32, groupCount int, order *RowOrder) {
	rows := &p.rows
	rows.groupCount, p.rowCount = groupCount, p.rowCount+b.Len
	rows.words.Extend(groupCount * int(rows.rowSize/8))
	base := rows.getBase(0)
	if groupCount == 1 {
		if len(p.zeros) < b.Len {
			p.zeros = make([]uint32, b.Len)
		}
		p.input = input{b, p.zeros[:b.Len], p.zeros[:b.Len], order}
		*view.At[uint32](base) += uint32(b.Len)
	} else {
		p.offsets = vector.ResizeSlice(p.offsets, b.Len)
		p.input = input{b, groups, p.offsets, order}
		if rows.words.Size() >= minPrefetchedBytes {
			rows.prefetch(p.offsets, groups)
		}
		countRows(base, p.offsets, groups, uint32(rows.rowSize))
	}
	for _, a := range p.accumulators {
		a.update(&p.input)
	}
}

// prefetch starts loading the rows of groups. It overwrites offsets.
func (r *stateRows) prefetch(offsets, groups []uint32) {
	rowSize := uint32(r.rowSize)
	for row, group := range groups[:len(offsets)] {
		offsets[row] = group * rowSize
	}
	if shuffle.Prefetch(r.getBase(0), offsets); rowSize > 64 {
		shuffle.Prefetch(r.getBase(r.rowSize-1), offsets)
	}
}

// countRows sets offsets, and counts each row in its state row.
func countRows(base view.Pointer, offsets, groups []uint32, rowSize uint32) {
	for row, group := range groups[:len(offsets)] {
		offset := group * rowSize
		offsets[row] = offset
		*view.At[uint32](base.Add(uintptr(offset)))++
	}
}

// Encode passes a group's states to emit, as one or more values for Final.Merge. Each is valid
// during the call, and exceeds a fixed size by at most one input value for each call. The first
// has the group's rowCount, and the others 0. No Update may follow before Reset.
func (p *Partial) Encode(group uint32, emit func(value []byte, rowCount int64)) {
	rowCount, accumulators := *getField[uint32](&p.rows, 0, group), p.accumulators
	for isComplete := false; !isComplete; rowCount, accumulators = 0, p.accumulators[p.set.scalarCount:] {
		state := binary.AppendUvarint(p.state[:0], uint64(rowCount))
		isComplete = true
		for _, a := range accumulators {
			var hasMore bool
			state, hasMore = a.appendState(state, group)
			isComplete = isComplete && !hasMore
		}
		p.state = state
		emit(state, int64(rowCount))
	}
}

// RowSize returns the bytes that each group takes at least.
func (p *Partial) RowSize() int { return int(p.rows.rowSize) }

// Size returns the bytes in use. While they grow, up to twice as many are resident. They must
// stay below 2 GiB.
func (p *Partial) Size() int {
	size := p.rows.words.Size()
	for _, a := range p.accumulators {
		size += a.getSize()
	}
	return size
}

// Reset removes all groups, and keeps the memory.
func (p *Partial) Reset() {
	p.rows.words.Reset()
	p.rowCount, p.rows.groupCount = 0, 0
	for _, a := range p.accumulators {
		a.reset()
	}
}

// Close frees p.
func (p *Partial) Close() {
	p.rows.words.Free()
	for _, a := range p.accumulators {
		a.free()
	}
}

func readUvarint(src []byte) (n uint64, rest []byte) {
	if src[0] < 0x80 {
		return uint64(src[0]), src[1:]
	}
	n, size := binary.Uvarint(src)
	return n, src[size:]
}
