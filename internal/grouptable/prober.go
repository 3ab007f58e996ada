package grouptable

import (
	"math"
	"math/bits"

	"github.com/riffle-mr/riffle/internal/shuffle"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// A Prober looks up keys for one goroutine. Any number of probers can share a table that no
// longer changes.
type Prober struct {
	table   *Table
	inserts bool
	cache   codeCache

	indexes, uncachedIndexes []uint32
	uncachedKeys             []*vector.Vector
	// cells holds the batch's keys by column.
	cells      [][]cell
	hashes     []uint32
	offsets    []uint32
	missedRows []int32
	encoder    cellEncoder
}

// NewProber returns a prober of t.
func (t *Table) NewProber() *Prober { return &Prober{table: t} }

// Find returns the index of each row of keys, or NotFound. keys has one vector for each
// column, of the table's kind, and all of one length. The result is valid until the next call.
func (p *Prober) Find(keys []*vector.Vector) []uint32 {
	p.indexes = vector.ResizeSlice(p.indexes, keys[0].Len)
	rows, ok := p.cache.find(p.indexes, keys)
	switch {
	case !ok:
		p.findByHash(p.indexes, keys)
	case len(rows) > 0:
		for i, key := range keys {
			if i == len(p.uncachedKeys) {
				p.uncachedKeys = append(p.uncachedKeys, vector.New(key.Type))
			}
			p.uncachedKeys[i].Reset().Gather(key, rows)
		}
		p.uncachedIndexes = vector.ResizeSlice(p.uncachedIndexes, len(rows))
		p.findByHash(p.uncachedIndexes, p.uncachedKeys)
		for i, row := range rows {
			p.indexes[row] = p.uncachedIndexes[i]
			p.cache.store(row, p.uncachedIndexes[i])
		}
	}
	return p.indexes
}

// findByHash works in passes over the batch. None but the last branches on the table's
// contents, so the cache misses of a pass overlap.
func (p *Prober) findByHash(indexes []uint32, keys []*vector.Vector) {
	t, rowCount := p.table, len(indexes)
	if p.inserts {
		t.Grow(rowCount)
	}
	p.cells, p.hashes, p.missedRows = vector.ResizeSlice(p.cells, len(keys)), vector.ResizeSlice(p.hashes, rowCount), vector.ResizeSlice(p.missedRows, rowCount)
	for i, key := range keys {
		p.cells[i] = vector.ResizeSlice(p.cells[i], rowCount)
		p.encoder.encode(p.cells[i], key, t.types[i], &t.longKeys, p.inserts)
	}
	last := len(keys) - 1
	isLarge := t.cells.Size() >= minPrefetchedBytes
	if last == 0 && !isLarge {
		loadCandidates(indexes, p.hashes, p.cells[0], t.slots.Items)
	} else {
		clear(p.hashes)
		for _, cells := range p.cells {
			hashColumn(p.hashes, cells)
		}
		if isLarge {
			p.prefetch(view.SliceData(t.slots.Items), p.hashes, uint32(len(t.slots.Items)-1), 4)
		}
		if loadSlots(indexes, p.hashes, t.slots.Items); isLarge {
			p.prefetch(view.SliceData(t.cells.Items), indexes, math.MaxUint32, uint32(len(keys))*uint32(view.SizeOf[cell]()))
		}
	}
	for i, cells := range p.cells[:last] {
		rejectMismatches(indexes, cells, t.cells.Items[i:], len(keys))
	}
	for _, row := range selectMismatches(p.missedRows, indexes, p.cells[last], t.cells.Items[last:], len(keys)) {
		indexes[row] = p.probeRow(int(row))
	}
}

// minPrefetchedBytes is the size from which a table no longer stays in the second-level cache.
const minPrefetchedBytes = 256 << 10

// prefetch starts loading the items, of itemSize bytes from base on, at each of indexes & mask.
func (p *Prober) prefetch(base view.Pointer, indexes []uint32, mask, itemSize uint32) {
	p.offsets = vector.ResizeSlice(p.offsets, len(indexes))
	offsets := p.offsets[:len(indexes)]
	for row, index := range indexes {
		offsets[row] = index & mask * itemSize
	}
	shuffle.Prefetch(base, offsets)
}

// loadCandidates is hashColumn and loadSlots for a key of one column.
func loadCandidates(entries, hashes []uint32, cells []cell, slots []uint32) {
	entries, hashes = entries[:len(cells)], hashes[:len(cells)]
	mask := uint32(len(slots) - 1)
	for row, c := range cells {
		hash := c.Hash(0)
		hashes[row], entries[row] = hash, slots[hash&mask]&mask
	}
}

func hashColumn(hashes []uint32, cells []cell) {
	hashes = hashes[:len(cells)]
	for row, c := range cells {
		hashes[row] = c.Hash(hashes[row])
	}
}

// loadSlots sets entries to the entry number in each hash's first slot.
func loadSlots(entries, hashes, slots []uint32) {
	entries = entries[:len(hashes)]
	mask := uint32(len(slots) - 1)
	for row, hash := range hashes {
		entries[row] = slots[hash&mask] & mask
	}
}

// rejectMismatches zeroes each of entries whose stored cell differs from the row's.
func rejectMismatches(entries []uint32, cells, stored []cell, width int) {
	entries = entries[:len(cells)]
	for row, c := range cells {
		entry := entries[row]
		s := stored[int(entry)*width]
		entries[row] = entry & uint32(getMismatch(s, c)-1)
	}
}

// selectMismatches turns entries into indexes, and returns the rows for which those are wrong.
// It collects them in a mask, since a store whose address depends on one load delays the next.
func selectMismatches(rows []int32, entries []uint32, cells, stored []cell, width int) []int32 {
	rows = rows[:0]
	for first := 0; first < len(cells); first += 64 {
		end := min(first+64, len(cells))
		for mask := findMismatches(entries[first:end], cells[first:end], stored, width); mask != 0; mask &= mask - 1 {
			rows = append(rows, int32(first+bits.TrailingZeros64(mask)))
		}
	}
	return rows
}

// findMismatches is selectMismatches for 1 to 64 rows. It returns one bit for each.
//
//go:noinline
func findMismatches(entries []uint32, cells, stored []cell, width int) (mask uint64) {
	entries = entries[:len(cells)]
	for row, c := range cells {
		entry := entries[row]
		entries[row] = entry - 1
		mask = mask>>1 | getMismatch(stored[int(entry)*width], c)<<63
	}
	return mask >> (64 - len(cells))
}

// getMismatch returns 1 if a and b differ, and otherwise 0.
func getMismatch(a, b cell) uint64 {
	difference := (a.Lo ^ b.Lo) | (a.Hi ^ b.Hi)
	return (difference | -difference) >> 63
}

// probeRow follows a row's probe sequence to its key or to an empty slot.
func (p *Prober) probeRow(row int) uint32 {
	t, hash, width := p.table, p.hashes[row], len(p.cells)
	slots := t.slots.Items
	mask := uint32(len(slots) - 1)
	i := hash & mask
nextSlot:
	for ; slots[i] != 0; i = (i + 1) & mask {
		if entry := slots[i] & mask; (slots[i]^hash)&^mask == 0 {
			for column, stored := range t.cells.Items[int(entry)*width:][:width] {
				if stored != p.cells[column][row] {
					continue nextSlot
				}
			}
			return entry - 1
		}
	}
	if !p.inserts {
		return NotFound
	}
	t.count++
	slots[i] = hash&^mask | uint32(t.count)
	for column, cells := range p.cells {
		t.cells.Items[t.count*width+column] = cells[row]
	}
	return uint32(t.count - 1)
}
