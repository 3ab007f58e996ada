package vector

import "github.com/riffle-mr/riffle/internal/view"

// EndRow completes a row that is not null, whose value the caller has just appended. For a
// List or Map that is its items, and for a Struct one row of each child.
func (v *Vector) EndRow() {
	if v.Len++; len(v.Nulls) > 0 {
		v.Nulls = append(v.Nulls, false)
	}
	if len(v.Offsets) > 0 {
		v.Offsets = append(v.Offsets, int32(v.Children[0].Len))
	}
}

// AppendInt adds a Bool, Int, Date or TimeOfDay.
func (v *Vector) AppendInt(n int64) {
	v.Ints = append(v.Ints, n)
	v.EndRow()
}

// AppendFloat adds a Float.
func (v *Vector) AppendFloat(f float64) {
	v.Floats = append(v.Floats, f)
	v.EndRow()
}

// AppendString adds a Text, Bytes or UUID, and does not copy it; see Keep.
func (v *Vector) AppendString(s string) {
	v.Strings = append(v.Strings, s)
	v.EndRow()
}

// AppendTagged adds a JSON value, and does not copy it.
func (v *Vector) AppendTagged(s string, tag Tag) {
	v.Tags = append(v.Tags, tag)
	v.AppendString(s)
}

// AppendTimestamp adds a Timestamp.
func (v *Vector) AppendTimestamp(seconds int64, clock Clock) {
	if v.AppendInt(seconds); clock != (Clock{}) || len(v.Clocks) > 0 {
		v.AllocClocks()[v.Len-1] = clock
	}
}

// AppendNull adds a null.
func (v *Vector) AppendNull() {
	switch v.Type.Kind {
	case Float:
		v.AppendFloat(0)
	case JSON:
		v.AppendTagged("", TagString)
	case Text, Bytes, UUID:
		v.AppendString("")
	case Decimal:
		v.AppendDecimal(0, 0)
	case Timestamp:
		v.AppendTimestamp(0, Clock{})
	case Struct:
		for _, child := range v.Children {
			child.AppendNull()
		}
		v.EndRow()
	case Null, List, Map:
		v.EndRow()
	default:
		v.AppendInt(0)
	}
	v.AllocNulls()[v.Len-1] = true
}

// AppendCopy adds a row of src, whose type has the same shape or is Null. It copies
// strings, so the row outlives src.
func (v *Vector) AppendCopy(src *Vector, row int) {
	if src.IsNull(row) {
		v.AppendNull()
		return
	}
	switch v.Type.Kind {
	case Float:
		v.AppendFloat(src.Floats[row])
	case JSON:
		v.AppendTagged(v.Keep(view.Bytes(src.Strings[row])), src.Tags[row])
	case Text, Bytes, UUID:
		v.AppendString(v.Keep(view.Bytes(src.Strings[row])))
	case Decimal:
		if len(src.Bigs) > 0 {
			v.AppendBigDecimal(src.Bigs[row], src.Scale)
		} else {
			v.AppendDecimal(src.Ints[row], src.Scale)
		}
	case Timestamp:
		v.AppendTimestamp(src.Ints[row], src.GetClock(row))
	case Struct:
		for i, child := range v.Children {
			child.AppendCopy(src.Children[i], row)
		}
		v.EndRow()
	case List, Map:
		for item := src.Offsets[row]; item < src.Offsets[row+1]; item++ {
			v.Children[0].AppendCopy(src.Children[0], int(item))
		}
		v.EndRow()
	default:
		v.AppendInt(src.Ints[row])
	}
}
