package accumulator

import (
	"bytes"

	"github.com/riffle-mr/riffle/internal/grouptable"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// distinctAlgorithm counts distinct values. A state has each once, as the key of an item.
var distinctAlgorithm = algorithm{
	isShared: true, isChunked: true,
	newPartial: func(s *state, rows *stateRows) partialAccumulator {
		groups := vector.New(vector.Of(vector.Int))
		return &partialDistinct{
			itemLog: newItemLog(rows), column: s.args[0], keys: []*vector.Vector{groups, nil},
			pairs: grouptable.New([]vector.Type{groups.Type, s.args[0].Type}),
		}
	},
	newFinal: func(_ *state, resources *Resources) finalAccumulator {
		return &finalDistinct{itemSorter: newItemSorter(resources), keys: []*vector.Vector{vector.New(vector.Of(vector.Bytes))}}
	},
}

type partialDistinct struct {
	itemLog
	column *vector.Column
	// pairs holds the pairs of group and value that have been seen, and keys those of a batch.
	pairs *grouptable.Table
	keys  []*vector.Vector
	key   []byte
}

func (d *partialDistinct) needsFlush(*vector.Batch) bool { return false }

func (d *partialDistinct) update(in *input) {
	v, groups := in.Get(d.column), d.keys[0].Reset().Resize(in.Len).Ints
	for row, group := range in.groups {
		groups[row] = int64(group)
	}
	d.keys[1] = v
	nextIndex := uint32(d.pairs.Len())
	for row, index := range d.pairs.Insert(d.keys) {
		if index != nextIndex {
			continue
		}
		if nextIndex++; !v.IsEmpty(row) {
			d.key = v.AppendKey(d.key[:0], row)
			d.add(in.groups[row], d.key, nil)
		}
	}
}

func (d *partialDistinct) getSize() int { return d.itemLog.getSize() + d.pairs.Size() }

func (d *partialDistinct) reset() {
	d.itemLog.reset()
	d.pairs.Reset()
}

func (d *partialDistinct) free() {
	d.itemLog.free()
	d.pairs.Close()
}

type finalDistinct struct {
	itemSorter
	chunkCount int
	keys       []*vector.Vector
	lastKey    []byte
	table      *grouptable.Table
}

// minHashedItems is the item count from which a hash table is faster than sorting.
const minHashedItems = 32

func (d *finalDistinct) merge(src []byte) []byte {
	chunk, rest := cutCounted(src)
	d.add(chunk)
	d.chunkCount++
	return rest
}

func (d *finalDistinct) evaluate(_ *Function, _ int64, out *vector.Vector) (err error) {
	var count int
	switch {
	case d.chunkCount == 1:
		count = d.itemCount
	case d.external == nil && d.itemCount >= minHashedItems:
		count = d.countByHashing()
	default:
		d.lastKey = d.lastKey[:0] // no key is empty
		err = d.visitSorted(func(key, _ []byte) bool {
			if !bytes.Equal(key, d.lastKey) {
				d.lastKey, count = append(d.lastKey[:0], key...), count+1
			}
			return true
		})
	}
	out.AppendInt(int64(count))
	return err
}

func (d *finalDistinct) countByHashing() int {
	if d.table == nil {
		d.table = grouptable.New([]vector.Type{d.keys[0].Type})
	}
	for items := d.buffer.Items; len(items) > 0; {
		for keys := d.keys[0].Reset(); len(items) > 0 && keys.Len < vector.BatchSize; {
			var key []byte
			key, _, items = cutItem(items)
			keys.AppendString(view.String(key))
		}
		d.table.Insert(d.keys)
	}
	count := d.table.Len()
	if d.table.Size() < minBufferBytes {
		d.table.Reset()
	} else { // a later group that spills needs the memory
		d.table.Close()
		d.table = nil
	}
	return count
}

func (d *finalDistinct) reset() {
	d.itemSorter.reset()
	d.chunkCount = 0
}

func (d *finalDistinct) free() {
	if d.itemSorter.free(); d.table != nil {
		d.table.Close()
	}
}
