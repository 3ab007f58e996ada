package accumulator

import (
	"encoding/binary"
	"math/big"
	"slices"

	"github.com/riffle-mr/riffle/internal/exact"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// percentileAlgorithm is median and percentile. A state holds the ordinals of the values, among
// which two are selected. A decimal with no exact ordinal is instead the key of an item, and a
// group that has one is sorted.
var percentileAlgorithm = algorithm{
	isShared: true, isChunked: true,
	newPartial: func(s *state, rows *stateRows) partialAccumulator {
		return &partialPercentile{column: s.args[0], ordinals: groupLog[uint64]{rows: rows}, longDecimals: newItemLog(rows)}
	},
	newFinal: func(s *state, resources *Resources) finalAccumulator {
		return &finalPercentile{
			ordinals:     ordinalBuffer{bufferReservation: bufferReservation{Resources: resources}},
			longDecimals: newItemSorter(resources), neighbors: vector.New(vector.Of(s.args[0].Type.Kind)),
			denominators: map[*Function]*big.Int{},
		}
	},
}

type partialPercentile struct {
	column       *vector.Column
	ordinals     groupLog[uint64]
	longDecimals itemLog
	scratch      []uint64
	key          []byte
}

func (p *partialPercentile) needsFlush(b *vector.Batch) bool {
	return p.ordinals.isFull() || p.longDecimals.needsFlush(b)
}

func (p *partialPercentile) update(in *input) {
	v := in.Get(p.column)
	var isExact bool
	if p.scratch, isExact = computeOrdinals(p.scratch, v); !isExact {
		for row, group := range in.groups {
			if ordinal, isRowExact := getDecimalOrdinal(v, row); !isRowExact {
				p.key = v.AppendKey(p.key[:0], row)
				p.longDecimals.add(group, p.key, nil)
			} else if !v.IsNull(row) {
				p.ordinals.add(group, ordinal)
			}
		}
		return
	}
	count := in.Len
	for _, isNull := range v.Nulls {
		if isNull {
			count--
		}
	}
	groups, ordinals := p.ordinals.extend(count)
	if count == in.Len {
		copy(groups, in.groups)
		copy(ordinals, p.scratch)
		return
	}
	next := 0
	for row, isNull := range v.Nulls {
		if !isNull {
			groups[next], ordinals[next] = in.groups[row], p.scratch[row]
			next++
		}
	}
}

func (p *partialPercentile) appendState(dst []byte, group uint32) ([]byte, bool) {
	ordinals := p.ordinals.peek(group)
	count := min(len(ordinals), maxChunkBytes/8)
	dst = binary.AppendUvarint(dst, uint64(8*count))
	dst = slices.Grow(dst, 8*count)
	for _, ordinal := range ordinals[:count] {
		dst = binary.LittleEndian.AppendUint64(dst, ordinal)
	}
	p.ordinals.skip(group, count)
	dst, hasMore := p.longDecimals.appendState(dst, group)
	return dst, hasMore || count < len(ordinals)
}

func (p *partialPercentile) getSize() int { return p.ordinals.getSize() + p.longDecimals.getSize() }

func (p *partialPercentile) reset() {
	p.ordinals.reset()
	p.longDecimals.reset()
}

func (p *partialPercentile) free() {
	p.ordinals.free()
	p.longDecimals.free()
}

type finalPercentile struct {
	ordinals     ordinalBuffer
	longDecimals itemSorter
	// neighbors holds the two values between which the result is interpolated.
	neighbors *vector.Vector
	// denominators caches 10^quantileScale.
	denominators              map[*Function]*big.Int
	position, weight, scratch big.Int
}

func (p *finalPercentile) merge(src []byte) []byte {
	ordinals, src := cutCounted(src)
	p.ordinals.add(ordinals)
	items, src := cutCounted(src)
	if len(items) > 0 {
		p.longDecimals.add(items)
	}
	return src
}

func (p *finalPercentile) evaluate(f *Function, _ int64, out *vector.Vector) error {
	count := p.ordinals.getCount() + int64(p.longDecimals.itemCount)
	if count == 0 {
		out.AppendNull()
		return nil
	}
	denominator := p.denominators[f]
	if denominator == nil {
		denominator = vector.ShiftBig(big.NewInt(1), f.quantileScale)
		p.denominators[f] = denominator
	}
	// The result is at position + weight/denominator among the sorted values.
	p.position.QuoRem(p.scratch.Mul(p.position.SetInt64(count-1), f.quantile), denominator, &p.weight)
	if err := p.findNeighbors(p.position.Int64(), p.weight.Sign() != 0); err != nil {
		return err
	}
	v := p.neighbors
	if v.Type.Kind == vector.Float {
		result := v.Floats[0]
		if high := v.Floats[v.Len-1]; high != result {
			weight := exact.Sum{Radix: exact.Decimal}
			if p.weight.IsInt64() {
				weight.Add(exact.Widen(p.weight.Int64()), f.quantileScale)
			} else {
				weight.AddBig(&p.weight, f.quantileScale)
			}
			result = exact.Interpolate(result, high, weight.Divide(1))
		}
		out.AppendFloat(result)
		return nil
	}
	low := v.GetBig(0)
	offset := p.scratch.Mul(p.position.Sub(v.GetBig(v.Len-1), low), &p.weight)
	return appendBigDecimal(out, offset.Add(offset, p.position.Mul(low, denominator)), v.Scale+f.quantileScale)
}

// findNeighbors sets p.neighbors to the value of a rank and, if needsNext is set, the next.
func (p *finalPercentile) findNeighbors(rank int64, needsNext bool) error {
	v := p.neighbors
	if p.longDecimals.itemCount == 0 {
		low, high, err := p.ordinals.selectRank(rank)
		if appendOrdinal(v.Reset(), low); needsNext {
			appendOrdinal(v, high)
		}
		return err
	}
	var key, item []byte
	err := p.ordinals.visitBlocks(func(ordinals []uint64) {
		for _, ordinal := range ordinals {
			appendOrdinal(v.Reset(), ordinal)
			key = v.AppendKey(key[:0], 0)
			item = appendItem(item[:0], key, nil)
			p.longDecimals.add(item)
		}
	})
	if p.ordinals.reset(); err != nil {
		return err
	}
	v.Reset()
	return p.longDecimals.visitSorted(func(key, _ []byte) bool {
		if rank--; rank < 0 {
			v.ReadKey(view.String(key))
		}
		return rank >= 0 || rank == -1 && needsNext
	})
}

func (p *finalPercentile) reset() {
	p.ordinals.reset()
	p.longDecimals.reset()
}

func (p *finalPercentile) free() {
	p.ordinals.free()
	p.longDecimals.free()
}
