package typed

import (
	"hash/maphash"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/task"
)

// A hashTable holds a stage's pairs on the heap, where user code may keep their strings.
// Row numbers count from 1, so that 0 is none.
type hashTable struct {
	payloads []string
	// nextRows has, for each row, the next with the same key.
	nextRows []uint32
	// integers indexes the rows if keys are integers. Otherwise slots does, as an
	// open-addressing table of the first row of each of sortKeys.
	integers    *integerIndex
	sortKeys    []string
	slots       []hashSlot
	seed        maphash.Seed
	reservation memory.Reservation
}

type hashSlot struct{ hash, firstRow uint32 }

// EstimateHashTable returns the most memory that NewHashLookup takes for a result. A key is held
// twice, and the slices of rows grow by copying.
func EstimateHashTable(resultSize, recordCount int64) int64 { return 2*resultSize + 128*recordCount }

func appendDoubling[T any](items []T, item T) []T {
	if len(items) == cap(items) {
		items = slices.Grow(items, len(items))
	}
	return append(items, item)
}

func (c *keyCoder) buildHashTable(stage *task.Stage) (*hashTable, error) {
	t, w := &hashTable{payloads: []string{""}, sortKeys: []string{""}, seed: maphash.MakeSeed()}, c.worker
	integerKeys := []int64{0}
	var size, reservedSize int64
	err := w.ReadBroadcast(stage, func(payload string) error {
		switch t.payloads = appendDoubling(t.payloads, payload); {
		case c.integerSize > 0:
			integerKeys = appendDoubling(integerKeys, c.getStoredInteger(payload))
		case c.sortable.Raw:
			t.sortKeys = appendDoubling(t.sortKeys, c.getStoredKey(payload))
		default:
			t.sortKeys = appendDoubling(t.sortKeys, w.copyString([]byte(c.getStoredKey(payload))))
		}
		size += int64(len(payload))
		// The plan has left room for the table, and waiting would stall the workers that share it.
		if estimate := EstimateHashTable(size, int64(len(t.payloads))); estimate > reservedSize {
			if reservedSize = estimate + estimate/16; !w.Env.Budget.Pool.TryResize(&t.reservation, reservedSize) {
				w.Env.Budget.Pool.ForceResize(&t.reservation, reservedSize)
			}
		}
		return nil
	})
	t.nextRows = make([]uint32, len(t.payloads))
	if c.integerSize > 0 {
		t.integers = newIntegerIndex(integerKeys[1:])
	} else {
		t.slots = make([]hashSlot, 1<<bits.Len(uint(len(t.payloads)*3/2)))
	}
	for row := uint32(len(t.payloads) - 1); row > 0; row-- { // backwards, so that each key's rows are in order
		if t.integers != nil {
			t.nextRows[row] = t.integers.swapFirstRow(integerKeys[row], row)
		} else {
			slot, hash := t.findSlot(t.sortKeys[row])
			t.nextRows[row], *slot = slot.firstRow, hashSlot{hash, row}
		}
	}
	return t, err
}

// findSlot returns the slot of a key, or the empty one where it belongs.
func (t *hashTable) findSlot(sortKey string) (slot *hashSlot, hash uint32) {
	fullHash, mask := maphash.String(t.seed, sortKey), uint64(len(t.slots)-1)
	hash = uint32(fullHash >> 32)
	for index := fullHash; ; index++ {
		if slot = &t.slots[index&mask]; slot.firstRow == 0 || slot.hash == hash && t.sortKeys[slot.firstRow] == sortKey {
			return slot, hash
		}
	}
}

// Close implements io.Closer.
func (t *hashTable) Close() error {
	t.reservation.Release()
	return nil
}

type hashFinder struct {
	*hashTable
	coder   *keyCoder
	nextRow uint32
}

func (f *hashFinder) find(key unsafe.Pointer) bool {
	if f.integers != nil {
		f.nextRow = f.integers.getFirstRow(f.coder.loadInteger(key))
		return f.nextRow != 0
	}
	slot, _ := f.findSlot(f.coder.encodeKey(key))
	f.nextRow = slot.firstRow
	return f.nextRow != 0
}

func (f *hashFinder) next() (payload string, ok bool) {
	row := f.nextRow
	if row == 0 {
		return "", false
	}
	f.nextRow = f.nextRows[row]
	return f.payloads[row], true
}
