package accumulator

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/storage"

	"github.com/riffle-mr/riffle/internal/vector"
)

// An ordinalBuffer holds one group's ordinals, in memory and beyond that in a temporary file,
// and finds those of a given rank by radix selection.
type ordinalBuffer struct {
	bufferReservation
	ordinals        memory.Array[uint64]
	least, greatest uint64

	file     storage.TempFile
	fileSize int64
	// block is aligned for direct I/O.
	block []byte
	err   error

	histogram  []int64
	candidates []uint64
}

const (
	spillBlockSize = 1 << 20
	// maxSortedOrdinals is the count up to which sorting is faster than another histogram.
	maxSortedOrdinals = 24
	// maxCandidates is the most ordinals that are copied out of the buffer.
	maxCandidates    = 1 << 17
	maxHistogramBits = 14
)

func (b *ordinalBuffer) getCount() int64 { return b.fileSize/8 + int64(len(b.ordinals.Items)) }

// add copies little-endian ordinals.
func (b *ordinalBuffer) add(encoded []byte) {
	if b.getCount() == 0 {
		b.least, b.greatest = math.MaxUint64, 0
	}
	if size := b.ordinals.Size(); size >= spillBlockSize && (b.file != nil || !b.tryReserve(size+len(encoded))) {
		b.spill()
	}
	start, least, greatest := len(b.ordinals.Items), b.least, b.greatest
	b.ordinals.Extend(start + len(encoded)/8)
	added := b.ordinals.Items[start:]
	for i := range added {
		ordinal := binary.LittleEndian.Uint64(encoded[8*i:])
		added[i], least, greatest = ordinal, min(least, ordinal), max(greatest, ordinal)
	}
	b.least, b.greatest = least, greatest
}

// spill moves whole blocks of ordinals to the file. After an error it drops them.
func (b *ordinalBuffer) spill() {
	if b.block == nil && b.err == nil {
		b.block, b.err = memory.Alloc(spillBlockSize)
	}
	if b.file == nil && b.err == nil {
		if file, err := b.CreateTemp(); err != nil {
			b.err = err
		} else {
			b.file = file
		}
	}
	rest := b.ordinals.Items
	for ; len(rest) >= spillBlockSize/8; rest, b.fileSize = rest[spillBlockSize/8:], b.fileSize+spillBlockSize {
		if b.err == nil {
			copy(memory.As[uint64](b.block), rest)
			_, b.err = b.file.WriteAt(b.block, b.fileSize)
		}
	}
	b.candidates = append(b.candidates[:0], rest...)
	if b.reservation.Size() > 0 { // from now on one block is enough
		b.ordinals.Free()
		b.reservation.Release()
	}
	b.ordinals.Reset()
	b.ordinals.Extend(len(b.candidates))
	copy(b.ordinals.Items, b.candidates)
}

// visitBlocks calls visit with all ordinals, some at a time.
func (b *ordinalBuffer) visitBlocks(visit func(ordinals []uint64)) error {
	for offset := int64(0); offset < b.fileSize && b.err == nil; offset += spillBlockSize {
		if _, b.err = b.file.ReadAt(b.block, offset); b.err == nil {
			visit(memory.As[uint64](b.block))
			b.err = b.Context.Err()
		}
	}
	if b.err != nil {
		return fmt.Errorf("spilling a group's values: %w", b.err)
	}
	visit(b.ordinals.Items)
	return nil
}

// selectRank returns the ordinal that has index rank in ascending order, and the one after it if
// there is one.
//
// Each round counts the ordinals from least to greatest in buckets, and narrows those bounds to
// the bucket that has the rank. Once few are left, they are copied so that later rounds are short.
func (b *ordinalBuffer) selectRank(rank int64) (ordinal, next uint64, err error) {
	least, greatest, count, visitBlocks := b.least, b.greatest, b.getCount(), b.visitBlocks
	// above is the least ordinal that has been seen to exceed greatest.
	above := uint64(math.MaxUint64)
	for {
		if count > maxSortedOrdinals && least < greatest {
			histogramBits := min(bits.Len64(uint64(count))-1, maxHistogramBits)
			shift := max(bits.Len64(greatest-least)-histogramBits, 0)
			b.histogram = vector.ResizeSlice(b.histogram, 1<<histogramBits)
			clear(b.histogram)
			if err := visitBlocks(func(ordinals []uint64) { countBuckets(b.histogram, ordinals, least, greatest, shift) }); err != nil {
				return 0, 0, err
			}
			bucket := 0
			for ; rank >= b.histogram[bucket]; bucket++ {
				rank -= b.histogram[bucket]
			}
			least, count = least+uint64(bucket)<<shift, b.histogram[bucket]
			greatest = least + min(greatest-least, 1<<shift-1)
		}
		if count > maxCandidates && least < greatest {
			continue
		}
		// This pass may filter b.candidates in place.
		kept, keepsOrdinals := b.candidates[:0], least < greatest
		err := visitBlocks(func(ordinals []uint64) {
			kept, above = filterOrdinals(kept, ordinals, least, greatest, above, keepsOrdinals)
		})
		if b.candidates = kept; err != nil {
			return 0, 0, err
		}
		if next = above; !keepsOrdinals {
			if rank+1 < count {
				next = least
			}
			return least, next, nil
		}
		if count <= maxSortedOrdinals {
			if slices.Sort(kept); rank+1 < count {
				next = kept[rank+1]
			}
			return kept[rank], next, nil
		}
		least, greatest = slices.Min(kept), slices.Max(kept)
		visitBlocks = func(visit func([]uint64)) error {
			visit(kept)
			return nil
		}
	}
}

func countBuckets(histogram []int64, ordinals []uint64, least, greatest uint64, shift int) {
	for _, ordinal := range ordinals {
		if distance := ordinal - least; distance <= greatest-least {
			histogram[distance>>(shift&63)]++
		}
	}
}

// filterOrdinals appends the ordinals from least to greatest to kept, if keepsOrdinals is set. It
// lowers above to the least ordinal that exceeds greatest.
func filterOrdinals(kept, ordinals []uint64, least, greatest, above uint64, keepsOrdinals bool) (_ []uint64, newAbove uint64) {
	// Distances wrap around, so those of the ordinals up to greatest are too large to count.
	distance := above - greatest - 1
	for _, ordinal := range ordinals {
		if distance = min(distance, ordinal-greatest-1); ordinal-least <= greatest-least && keepsOrdinals {
			kept = append(kept, ordinal)
		}
	}
	if greatest == math.MaxUint64 {
		return kept, above
	}
	return kept, greatest + 1 + distance
}

func (b *ordinalBuffer) reset() {
	if b.ordinals.Reset(); b.file != nil {
		_ = b.file.Close() // its contents are no longer needed
	}
	b.file, b.fileSize = nil, 0
}

func (b *ordinalBuffer) free() {
	b.reset()
	b.ordinals.Free()
	memory.Free(b.block)
	b.block = nil
	b.reservation.Release()
}
