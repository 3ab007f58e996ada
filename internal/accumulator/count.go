package accumulator

import (
	"encoding/binary"

	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

var countAlgorithm = algorithm{
	isShared: true,
	newPartial: func(s *state, rows *stateRows) partialAccumulator {
		counter := newEmptyCounter(s, rows)
		return &counter
	},
	newFinal: func(*state, *Resources) finalAccumulator { return new(emptyCount) },
}

// An emptyCounter counts each group's empty values. Every group has a row count, so counting
// the other values takes no work for a column that has none empty.
type emptyCounter struct {
	inRowState
	rows *stateRows
	// column is nil for count().
	column *vector.Column
	field  uintptr
}

func newEmptyCounter(s *state, rows *stateRows) emptyCounter {
	if len(s.args) == 0 {
		return emptyCounter{}
	}
	return emptyCounter{rows: rows, column: s.args[0], field: rows.addCounter()}
}

func (c *emptyCounter) update(in *input) {
	if c.column == nil {
		return
	}
	v, base := in.Get(c.column), c.rows.getBase(c.field)
	if kind := v.Type.Kind; kind == vector.Text || kind == vector.JSON {
		for row, offset := range in.offsets {
			if v.Strings[row] == "" {
				*view.At[uint32](base.Add(uintptr(offset)))++
			}
		}
		return
	}
	offsets := in.offsets[:len(v.Nulls)]
	for row, isNull := range v.Nulls {
		var increment uint32
		if isNull {
			increment = 1
		}
		*view.At[uint32](base.Add(uintptr(offsets[row]))) += increment
	}
}

func (c *emptyCounter) appendState(dst []byte, group uint32) ([]byte, bool) {
	if c.column == nil {
		return append(dst, 0), false
	}
	return binary.AppendUvarint(dst, uint64(*getField[uint32](c.rows, c.field, group))), false
}

// emptyCount is the final state of an emptyCounter.
type emptyCount struct{ count int64 }

func (c *emptyCount) merge(src []byte) []byte {
	count, rest := readUvarint(src)
	c.count += int64(count)
	return rest
}

func (c *emptyCount) evaluate(_ *Function, rowCount int64, out *vector.Vector) error {
	out.AppendInt(rowCount - c.count)
	return nil
}

func (c *emptyCount) reset() { c.count = 0 }
func (*emptyCount) free()    {}
