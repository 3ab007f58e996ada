package accumulator

import (
	"encoding/binary"
	"math"

	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// extremumAlgorithm is min and max of a kind that isOneWord. The state is the greatest ordinal,
// for min after inverting it, so that a new state row is neutral.
var extremumAlgorithm = algorithm{
	newPartial: func(s *state, rows *stateRows) partialAccumulator {
		return &partialExtremum{emptyCounter: newEmptyCounter(s, rows), bestField: rows.addField(8), inversion: s.getInversion()}
	},
	newFinal: func(s *state, _ *Resources) finalAccumulator { return &finalExtremum{inversion: s.getInversion()} },
}

// getInversion returns the mask that turns the ordinal of the best row into the greatest.
func (s *state) getInversion() uint64 {
	if name := s.getFunction().Name; name == "min" || name == "first" {
		return math.MaxUint64
	}
	return 0
}

type partialExtremum struct {
	emptyCounter
	bestField uintptr
	inversion uint64
	ordinals  []uint64
}

func (e *partialExtremum) update(in *input) {
	e.emptyCounter.update(in)
	v, base, inversion := in.Get(e.column), e.rows.getBase(e.bestField), e.inversion
	e.ordinals, _ = computeOrdinals(e.ordinals, v)
	for row, f := range v.Floats[:min(len(v.Floats), v.Len)] {
		if math.Float64bits(f) == signBit { // -0 keeps its sign, and sorts just before 0
			e.ordinals[row]--
		}
	}
	for row, isNull := range v.Nulls {
		if isNull {
			e.ordinals[row] = inversion
		}
	}
	if e.rows.groupCount == 1 {
		best := *view.At[uint64](base)
		for _, ordinal := range e.ordinals {
			best = max(best, ordinal^inversion)
		}
		*view.At[uint64](base) = best
		return
	}
	offsets := in.offsets[:len(e.ordinals)]
	for row, ordinal := range e.ordinals {
		best := view.At[uint64](base.Add(uintptr(offsets[row])))
		*best = max(*best, ordinal^inversion)
	}
}

func (e *partialExtremum) appendState(dst []byte, group uint32) ([]byte, bool) {
	dst, _ = e.emptyCounter.appendState(dst, group)
	return binary.LittleEndian.AppendUint64(dst, *getField[uint64](e.rows, e.bestField, group)), false
}

type finalExtremum struct {
	emptyCount
	best, inversion uint64
}

func (e *finalExtremum) merge(src []byte) []byte {
	src = e.emptyCount.merge(src)
	e.best = max(e.best, binary.LittleEndian.Uint64(src))
	return src[8:]
}

func (e *finalExtremum) evaluate(_ *Function, rowCount int64, out *vector.Vector) error {
	if e.count == rowCount {
		out.AppendNull()
	} else {
		appendOrdinal(out, e.best^e.inversion)
	}
	return nil
}

func (e *finalExtremum) reset() { e.count, e.best = 0, 0 }
