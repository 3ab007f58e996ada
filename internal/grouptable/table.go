// Package grouptable maps the rows of key vectors to dense indexes, for aggregates and joins.
// Two rows have the same key if Vector.AppendKey gives them the same bytes, so null is a key
// like any other.
package grouptable

import (
	"math"

	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/vector"
)

// NotFound is the index of a key that a table lacks.
const NotFound = math.MaxUint32

// A Table numbers distinct keys from 0, in order of first insertion, and stores copies of
// them. Its owner reserves its memory (see Size), and calls Close.
type Table struct {
	types []vector.Type
	count int
	// cells has one cell for each column of each key. Key i is entry i+1, and entry 0 matches no key.
	cells memory.Array[cell]
	// slots is an open-addressing table whose length is a power of two. A slot is 0 or has an
	// entry number in the bits that index slots, and the other bits of the key's hash above them.
	slots    memory.Array[uint32]
	longKeys stringSet
	inserter Prober
}

const minSlotCount = 1 << 12

// New returns an empty table for keys of one or more columns with the given types.
func New(types []vector.Type) *Table {
	t := &Table{types: types}
	t.inserter = Prober{table: t, inserts: true}
	t.Reset()
	return t
}

// Len returns the number of keys.
func (t *Table) Len() int { return t.count }

// Size returns the bytes in use. While the table grows, up to twice as many are resident. It
// must stay below 2 GiB.
func (t *Table) Size() int {
	return t.cells.Size() + t.slots.Size() + t.longKeys.getSize() + 4*cap(t.inserter.cache.entries)
}

// Insert returns the index of each row of keys, and adds the keys that are new. keys has one
// vector for each column, all of one length. The result is valid until the next call.
func (t *Table) Insert(keys []*vector.Vector) []uint32 { return t.inserter.Find(keys) }

// Reset removes all keys, and keeps the memory.
func (t *Table) Reset() {
	if len(t.slots.Items) > max(64*t.count, minSlotCount) { // so that resetting costs no more than inserting did
		t.slots.Reset()
	}
	t.count = 0
	t.cells.Reset()
	t.cells.Extend(len(t.types))
	for i := range t.cells.Items {
		t.cells.Items[i] = unmatchedCell
	}
	t.slots.Extend(minSlotCount)
	clear(t.slots.Items)
	t.longKeys.reset()
	t.inserter.cache.invalidate()
}

// Close frees the table.
func (t *Table) Close() {
	t.cells.Free()
	t.slots.Free()
	t.longKeys.free()
}

// Grow makes space for keyCount more keys. Small tables are kept sparse, since each
// collision costs a mispredicted branch.
func (t *Table) Grow(keyCount int) {
	width, slotCount := len(t.types), len(t.slots.Items)
	t.cells.Extend((t.count + keyCount + 1) * width)
	for 2*(t.count+keyCount) > slotCount || slotCount < 1<<20 && 4*t.count > slotCount || slotCount < 1<<16 && 16*t.count > slotCount {
		slotCount *= 2
	}
	if slotCount == len(t.slots.Items) {
		return
	}
	t.slots.Free()
	t.slots.Extend(slotCount)
	slots, mask := t.slots.Items, uint32(slotCount-1)
	for entry := 1; entry <= t.count; entry++ {
		var hash uint32
		for _, c := range t.cells.Items[entry*width:][:width] {
			hash = c.Hash(hash)
		}
		i := hash & mask
		for slots[i] != 0 {
			i = (i + 1) & mask
		}
		slots[i] = hash&^mask | uint32(entry)
	}
}
