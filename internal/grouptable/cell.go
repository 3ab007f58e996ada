package grouptable

import (
	"math"

	"github.com/riffle-mr/riffle/internal/shuffle"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// A cell is one column of a key, and two cells are equal only if their values are. A number
// or time is in Lo, with its nanoseconds plus 1 in Hi. A short string is inline. A long one
// has its offset in the table's stringSet in Lo, and longFlag plus its length in Hi. A value of
// any other kind is the string of its Vector.AppendKey.
type cell = shuffle.InlineKey

const longFlag = 0xff << 56

var (
	nullCell      = cell{}
	unmatchedCell = cell{Hi: 0xfe << 56}
)

func isInteger(kind vector.Kind) bool {
	return kind == vector.Int || kind == vector.Bool || kind == vector.Date || kind == vector.TimeOfDay
}

func isPlainString(kind vector.Kind) bool { return kind.IsString() && kind != vector.JSON }

// A cellEncoder holds the scratch memory for encoding vectors as cells.
type cellEncoder struct {
	keyBytes []byte
	strings  []string
}

// encode sets a cell for each row of v, as a value of keyType. It adds long strings to longKeys
// if inserts is set.
func (e *cellEncoder) encode(cells []cell, v *vector.Vector, keyType vector.Type, longKeys *stringSet, inserts bool) {
	var strings []string
	switch kind := keyType.Kind; {
	case isInteger(kind), kind == vector.Timestamp:
		for row, n := range v.Ints[:len(cells)] {
			cells[row] = cell{Lo: uint64(n), Hi: 1}
		}
		for row, clock := range v.Clocks {
			cells[row].Hi += uint64(clock.Nanos)
		}
	case kind == vector.Float:
		for row, f := range v.Floats[:len(cells)] {
			if math.IsNaN(f) {
				f = math.NaN()
			}
			cells[row] = cell{Lo: math.Float64bits(f + 0), Hi: 1} // adding 0 turns -0 into 0
		}
	case isPlainString(kind):
		strings = v.Strings[:len(cells)]
	default:
		e.keyBytes, e.strings = e.keyBytes[:0], vector.ResizeSlice(e.strings, len(cells))
		for row := range cells {
			start := len(e.keyBytes)
			e.keyBytes = v.AppendKey(e.keyBytes, row)
			e.strings[row] = view.String(e.keyBytes[start:])
		}
		strings = e.strings
	}
	if shuffle.PackInlineKeys(cells, strings) {
		for row, s := range strings {
			if len(s) > shuffle.MaxInlineKey {
				cells[row] = cell{Lo: longKeys.findOffset(s, inserts), Hi: longFlag | uint64(len(s))}
			}
		}
	}
	if keyType.Kind != vector.Text || keyType.DistinctNull {
		for row, isNull := range v.Nulls {
			if isNull {
				cells[row] = nullCell
			}
		}
	}
}

// AppendKeys adds the keys with the given indexes to dst, which has one vector for each column.
// They are canonical, as from Vector.ReadKey. Strings are valid until the table or dst changes.
func (t *Table) AppendKeys(dst []*vector.Vector, indexes []uint32) {
	var buf [16]byte
	for column, v := range dst {
		kind := t.types[column].Kind
		for _, index := range indexes {
			var s string
			switch c := t.cells.Items[int(index+1)*len(dst)+column]; {
			case c == nullCell:
				v.AppendNull()
				continue
			case isInteger(kind):
				v.AppendInt(int64(c.Lo))
				continue
			case kind == vector.Timestamp:
				v.AppendTimestamp(int64(c.Lo), vector.Clock{Nanos: int32(c.Hi - 1)})
				continue
			case kind == vector.Float:
				v.AppendFloat(math.Float64frombits(c.Lo))
				continue
			case c.Hi >= longFlag:
				s = view.String(t.longKeys.bytes.Items[c.Lo:][:c.Hi&^longFlag])
			default:
				s = v.Keep(c.Unpack(&buf))
			}
			if isPlainString(kind) {
				v.AppendString(s)
			} else {
				v.ReadKey(s)
			}
		}
	}
}
