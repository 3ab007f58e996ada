package accumulator

import (
	"encoding/binary"

	"github.com/riffle-mr/riffle/internal/sketch"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// approxDistinctAlgorithm estimates a distinct count. A state is a count of hashes, the hashes,
// and then a counted dense sketch, which is empty unless the group has many values.
var approxDistinctAlgorithm = algorithm{
	isShared: true,
	newPartial: func(s *state, rows *stateRows) partialAccumulator {
		d := &partialApproxDistinct{column: s.args[0], countField: rows.addCounter()}
		d.hashes.rows = rows
		return d
	},
	newFinal: func(*state, *Resources) finalAccumulator { return new(finalApproxDistinct) },
}

const (
	// maxLoggedHashes is the number of a group's hashes after which it gets a sketch of its own.
	maxLoggedHashes = sketch.MaxExactDistinct
	// sketchBytes bounds the heap memory of a sketch.Distinct.
	sketchBytes = 17 << 10
)

type partialApproxDistinct struct {
	column *vector.Column
	// countField holds a group's count of logged hashes or, above maxLoggedHashes, that limit plus
	// the number of its sketch, counted from 1.
	countField uintptr
	hashes     groupLog[uint64]
	sketches   []sketch.Distinct
	// recentPairs is a direct-mapped cache of the pairs of group and hash that have been added.
	recentPairs [1 << 12]uint64
	scratch     []byte
}

func (*partialApproxDistinct) needsFlush(*vector.Batch) bool { return false }

func (d *partialApproxDistinct) update(in *input) {
	v, counts := in.Get(d.column), d.hashes.rows.getBase(d.countField)
	for row, group := range in.groups {
		if v.IsEmpty(row) {
			continue
		}
		var hash uint64
		if v.Type.Kind == vector.Text {
			hash = sketch.Hash(v.Strings[row])
		} else {
			d.scratch = v.AppendKey(d.scratch[:0], row)
			hash = sketch.Hash(view.String(d.scratch))
		}
		pair := hash + uint64(group)*0x9e3779b97f4a7c15
		cached := &d.recentPairs[pair%uint64(len(d.recentPairs))]
		if *cached == pair {
			continue
		}
		*cached = pair
		count := view.At[uint32](counts.Add(uintptr(in.offsets[row])))
		if *count < maxLoggedHashes {
			*count++
			d.hashes.add(group, hash)
			continue
		}
		if *count == maxLoggedHashes {
			d.sketches = append(d.sketches, sketch.Distinct{})
			*count += uint32(len(d.sketches))
		}
		d.sketches[*count-maxLoggedHashes-1].AddHash(hash)
	}
}

func (d *partialApproxDistinct) appendState(dst []byte, group uint32) ([]byte, bool) {
	hashes := d.hashes.peek(group)
	d.scratch = d.scratch[:0]
	if count := *getField[uint32](d.hashes.rows, d.countField, group); count > maxLoggedHashes {
		groupSketch := &d.sketches[count-maxLoggedHashes-1]
		for _, hash := range hashes {
			groupSketch.AddHash(hash)
		}
		hashes, d.scratch = groupSketch.Hashes, groupSketch.AppendDense(d.scratch)
	}
	dst = binary.AppendUvarint(dst, uint64(len(hashes)))
	for _, hash := range hashes {
		dst = binary.LittleEndian.AppendUint64(dst, hash)
	}
	return appendCounted(dst, d.scratch), false
}

func (d *partialApproxDistinct) getSize() int {
	return d.hashes.getSize() + len(d.sketches)*sketchBytes
}

func (d *partialApproxDistinct) reset() {
	d.hashes.reset()
	d.sketches = nil
	clear(d.recentPairs[:])
}

func (d *partialApproxDistinct) free() { d.hashes.free() }

type finalApproxDistinct struct {
	sketch sketch.Distinct
	err    error
}

func (d *finalApproxDistinct) merge(src []byte) []byte {
	hashCount, src := readUvarint(src)
	for range hashCount {
		d.sketch.AddHash(binary.LittleEndian.Uint64(src))
		src = src[8:]
	}
	dense, rest := cutCounted(src)
	if len(dense) > 0 && d.err == nil {
		d.err = d.sketch.MergeDense(dense)
	}
	return rest
}

func (d *finalApproxDistinct) evaluate(_ *Function, _ int64, out *vector.Vector) error {
	out.AppendInt(d.sketch.Estimate())
	return d.err
}

func (d *finalApproxDistinct) reset() { d.sketch = sketch.Distinct{Hashes: d.sketch.Hashes[:0]} }
func (*finalApproxDistinct) free()    {}
