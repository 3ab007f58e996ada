package vector

import (
	"math/big"
	"slices"

	"github.com/riffle-mr/riffle/internal/view"
)

// A Vector holds Len values of one type:
//
//	Bool        Ints, 0 or 1
//	Int         Ints
//	Decimal     Ints, or else Bigs, divided by 10^Scale
//	Float       Floats
//	Date        Ints, days since 1970
//	Timestamp   Ints, seconds since 1970, and Clocks
//	TimeOfDay   Ints, nanoseconds since midnight
//	Text, Bytes Strings
//	UUID        Strings, 16 bytes each
//	JSON        Strings and Tags
//	List, Map   rows Offsets[i] to Offsets[i+1] of Children[0]
//	Struct      Children, one for each field, each of length Len
//
// A null row holds the zero value (0, "", an empty list, null members), so a kernel for
// which that is neutral need not look at Nulls.
type Vector struct {
	Type Type
	Len  int
	// Nulls is empty if no row is null, and otherwise has Len entries.
	Nulls []bool

	Ints    []int64
	Floats  []float64
	Strings []string
	Tags    []Tag
	// Scale may differ from one batch to the next. Bigs is empty unless some value
	// overflows Ints, which is then unspecified. Its numbers are immutable and never nil.
	Scale int
	Bigs  []*big.Int
	// Clocks is empty if all are zero.
	Clocks   []Clock
	Offsets  []int32
	Children []*Vector

	// Dictionary, if set, is a hint: each non-null row equals row Codes[i] of it, and a
	// null row has the code Dictionary.Len. A dictionary never changes, so its address
	// can key a cache of work done for each entry.
	Dictionary *Vector
	Codes      []uint32

	arena []byte
}

// A Clock is the rest of a Timestamp.
type Clock struct {
	Nanos int32
	// Zone is the offset in which the time is shown, in minutes east of UTC.
	Zone int16
}

// A Tag is the type of one JSON value. A string is held unquoted, and the others as
// they were written.
type Tag uint8

// The tags. A null or missing value is a TagString that is null.
const (
	TagString Tag = iota
	TagNumber
	TagBool
	TagArray
	TagObject
)

// New returns an empty vector.
func New(t Type) *Vector {
	v := &Vector{Type: t}
	if t.Kind.IsNested() {
		for _, field := range t.Fields {
			v.Children = append(v.Children, New(field.Type))
		}
	}
	return v.Reset()
}

// Reset empties v, and keeps its memory. Strings from Keep become invalid.
func (v *Vector) Reset() *Vector {
	v.Len, v.Scale, v.Dictionary = 0, 0, nil
	v.Nulls, v.Ints, v.Floats, v.Strings, v.Tags = v.Nulls[:0], v.Ints[:0], v.Floats[:0], v.Strings[:0], v.Tags[:0]
	v.Bigs, v.Clocks, v.arena = v.Bigs[:0], v.Clocks[:0], v.arena[:0]
	if v.Type.Kind == List || v.Type.Kind == Map {
		v.Offsets = append(v.Offsets[:0], 0)
	}
	for _, child := range v.Children {
		child.Reset()
	}
	return v
}

// ResizeSlice returns s with length n and unspecified elements. It reuses the array if that is large enough.
func ResizeSlice[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// Resize gives an empty vector n rows that are not null. The caller must then set every
// value, and for a nested kind the offsets and children.
func (v *Vector) Resize(n int) *Vector {
	switch v.Len = n; v.Type.Kind {
	case Null:
		v.Nulls = ResizeSlice(v.Nulls, n)
		for i := range v.Nulls {
			v.Nulls[i] = true
		}
	case Float:
		v.Floats = ResizeSlice(v.Floats, n)
	case JSON:
		v.Strings, v.Tags = ResizeSlice(v.Strings, n), ResizeSlice(v.Tags, n)
	case Text, Bytes, UUID:
		v.Strings = ResizeSlice(v.Strings, n)
	case List, Map:
		v.Offsets = ResizeSlice(v.Offsets, n+1)
	case Struct:
	default:
		v.Ints = ResizeSlice(v.Ints, n)
	}
	return v
}

// Grow makes space for rowCount more rows, by doubling, in a vector that is not empty.
func (v *Vector) Grow(rowCount int) {
	v.Ints, v.Floats, v.Strings = grow(v.Ints, rowCount), grow(v.Floats, rowCount), grow(v.Strings, rowCount)
}

func grow[T any](s []T, count int) []T {
	if len(s) == 0 || len(s)+count <= cap(s) {
		return s
	}
	return append(make([]T, 0, 2*len(s)+count), s...)
}

// IsNull reports whether a row is null.
func (v *Vector) IsNull(row int) bool { return row < len(v.Nulls) && v.Nulls[row] }

// IsEmpty reports whether a row is null or empty text, which aggregates skip and joins
// do not match.
func (v *Vector) IsEmpty(row int) bool {
	return v.IsNull(row) || (v.Type.Kind == Text || v.Type.Kind == JSON) && v.Strings[row] == ""
}

// AllocNulls returns Nulls with Len entries, which are false if it was empty.
func (v *Vector) AllocNulls() []bool {
	v.Nulls = extendWithZeros(v.Nulls, v.Len)
	return v.Nulls
}

// AllocClocks returns Clocks with Len entries, which are zero if it was empty.
func (v *Vector) AllocClocks() []Clock {
	v.Clocks = extendWithZeros(v.Clocks, v.Len)
	return v.Clocks
}

func extendWithZeros[T any](s []T, n int) []T { return append(s, make([]T, n-len(s))...) }

// SetNull makes a row of a kind that is not nested null, and zeroes its value.
func (v *Vector) SetNull(row int) {
	switch v.AllocNulls()[row] = true; {
	case len(v.Bigs) > 0:
		v.Bigs[row] = bigZero
	case len(v.Ints) > 0:
		v.Ints[row] = 0
	case len(v.Floats) > 0:
		v.Floats[row] = 0
	case len(v.Tags) > 0:
		v.Strings[row], v.Tags[row] = "", TagString
	case len(v.Strings) > 0:
		v.Strings[row] = ""
	}
}

// GetClock returns the rest of a Timestamp.
func (v *Vector) GetClock(row int) Clock {
	if row < len(v.Clocks) {
		return v.Clocks[row]
	}
	return Clock{}
}

// Keep returns a copy of b that is valid until v's next Reset.
func (v *Vector) Keep(b []byte) string {
	if len(b) > cap(v.arena)-len(v.arena) {
		// Earlier strings keep the old arena alive. It doubles, so a reused vector settles on one.
		v.arena = make([]byte, 0, max(len(b), min(2*cap(v.arena), 1<<20), 1<<10))
	}
	v.arena = append(v.arena, b...)
	return view.String(v.arena[len(v.arena)-len(b):])
}

// Gather makes an empty v the given rows of src, whose type has the same shape. A
// negative row gives null. Strings are shared with src.
func (v *Vector) Gather(src *Vector, rows []int32) {
	v.Len, v.Scale = len(rows), src.Scale
	if len(src.Nulls) > 0 || hasNegative(rows) {
		v.Nulls = ResizeSlice(v.Nulls, len(rows))
		for i, row := range rows {
			v.Nulls[i] = row < 0 || src.IsNull(int(row))
		}
	}
	switch kind := src.Type.Kind; {
	case kind == Null:
	case kind == Float:
		v.Floats = gather(v.Floats, src.Floats, rows, 0)
	case kind.IsString():
		if v.Strings = gather(v.Strings, src.Strings, rows, ""); kind == JSON {
			v.Tags = gather(v.Tags, src.Tags, rows, TagString)
		}
	case kind == Struct:
		for i, child := range v.Children {
			child.Gather(src.Children[i], rows)
		}
	case kind.IsNested():
		var items []int32
		for _, row := range rows {
			for item := src.Offsets[max(row, 0)]; row >= 0 && item < src.Offsets[row+1]; item++ {
				items = append(items, item)
			}
			v.Offsets = append(v.Offsets, int32(len(items)))
		}
		v.Children[0].Gather(src.Children[0], items)
	case len(src.Bigs) > 0:
		v.Ints, v.Bigs = ResizeSlice(v.Ints, len(rows)), gather(v.Bigs, src.Bigs, rows, bigZero)
	default:
		if v.Ints = gather(v.Ints, src.Ints, rows, 0); len(src.Clocks) > 0 {
			v.Clocks = gather(v.Clocks, src.Clocks, rows, Clock{})
		}
	}
	if v.Dictionary = src.Dictionary; v.Dictionary != nil {
		v.Codes = gather(v.Codes, src.Codes, rows, uint32(src.Dictionary.Len))
	}
}

func hasNegative(rows []int32) bool {
	var union int32
	for ; len(rows) >= 8; rows = rows[8:] {
		union |= rows[0] | rows[1] | rows[2] | rows[3] | rows[4] | rows[5] | rows[6] | rows[7]
	}
	for _, row := range rows {
		union |= row
	}
	return union < 0
}

func gather[T any](dst, src []T, rows []int32, null T) []T {
	dst = ResizeSlice(dst, len(rows))
	for i, row := range rows {
		if uint(row) < uint(len(src)) {
			dst[i] = src[row]
		} else {
			dst[i] = null
		}
	}
	return dst
}
