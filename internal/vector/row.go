package vector

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/riffle-mr/riffle/internal/view"
)

// AppendValue adds a row's value to dst, in few bytes and without loss. It starts with a
// uvarint that is 0 for null.
func (v *Vector) AppendValue(dst []byte, row int) []byte {
	if v.IsNull(row) {
		return append(dst, 0)
	}
	switch v.Type.Kind {
	case Text, Bytes, UUID:
		return appendCounted(dst, v.Strings[row])
	case JSON:
		return append(appendCounted(dst, v.Strings[row]), byte(v.Tags[row]))
	case Float:
		return binary.LittleEndian.AppendUint64(append(dst, 1), math.Float64bits(v.Floats[row]))
	case Decimal:
		if len(v.Bigs) > 0 {
			return appendCounted(binary.AppendUvarint(dst, uint64(2*v.Scale+2)), v.Bigs[row].Text(16))
		}
		return binary.AppendVarint(binary.AppendUvarint(dst, uint64(2*v.Scale+1)), v.Ints[row])
	case Timestamp:
		clock := v.GetClock(row)
		return binary.AppendVarint(binary.AppendVarint(binary.AppendUvarint(dst, uint64(clock.Nanos)+1), int64(clock.Zone)), v.Ints[row])
	case Struct:
		dst = append(dst, 1)
		for _, child := range v.Children {
			dst = child.AppendValue(dst, row)
		}
		return dst
	case List, Map:
		dst = binary.AppendUvarint(dst, uint64(v.Offsets[row+1]-v.Offsets[row])+1)
		for item := v.Offsets[row]; item < v.Offsets[row+1]; item++ {
			dst = v.Children[0].AppendValue(dst, int(item))
		}
		return dst
	}
	return binary.AppendVarint(append(dst, 1), v.Ints[row])
}

func appendCounted(dst []byte, s string) []byte {
	if n := len(dst); view.CanLoad16(s, 16) && cap(dst)-n > 16 { // saves the call of memmove
		dst = dst[:n+17]
		dst[n], *(*[16]byte)(dst[n+1:]) = byte(len(s)+1), *view.Load16(s)
		return dst[:n+1+len(s)]
	}
	return append(binary.AppendUvarint(dst, uint64(len(s))+1), s...)
}

func readUvarint(src string) (n uint64, rest string) {
	for i := 0; ; i++ {
		if n |= uint64(src[i]&0x7f) << (7 * i & 63); src[i] < 0x80 {
			return n, src[i+1:]
		}
	}
}

func readVarint(src string) (int64, string) {
	n, rest := readUvarint(src)
	return int64(n>>1) ^ -int64(n&1), rest
}

// ReadValue adds the value that AppendValue put at the start of src, and returns the
// rest. Strings are shared with src.
func (v *Vector) ReadValue(src string) (rest string) {
	head, rest := readUvarint(src)
	if head == 0 {
		v.AppendNull()
		return rest
	}
	var n int64
	switch head--; v.Type.Kind {
	case Text, Bytes, UUID:
		v.AppendString(rest[:head])
		return rest[head:]
	case JSON:
		v.AppendTagged(rest[:head], Tag(rest[head]))
		return rest[head+1:]
	case Float:
		v.AppendFloat(math.Float64frombits(binary.LittleEndian.Uint64(view.Bytes(rest))))
		return rest[8:]
	case Decimal:
		if head%2 == 1 {
			length, rest := readUvarint(rest)
			coefficient, _ := new(big.Int).SetString(rest[:length-1], 16)
			v.AppendBigDecimal(coefficient, int(head/2))
			return rest[length-1:]
		}
		n, rest = readVarint(rest)
		v.AppendDecimal(n, int(head/2))
	case Timestamp:
		var zone int64
		zone, rest = readVarint(rest)
		n, rest = readVarint(rest)
		v.AppendTimestamp(n, Clock{int32(head), int16(zone)})
	case Struct:
		for _, child := range v.Children {
			rest = child.ReadValue(rest)
		}
		v.EndRow()
	case List, Map:
		for range head {
			rest = v.Children[0].ReadValue(rest)
		}
		v.EndRow()
	default:
		n, rest = readVarint(rest)
		v.AppendInt(n)
	}
	return rest
}

// AppendRow adds the values that a row has in the given columns.
func (b *Batch) AppendRow(dst []byte, columns []*Column, row int) []byte {
	for _, column := range columns {
		dst = b.Vectors[column.ID].AppendValue(dst, row)
	}
	return dst
}

// ReadRow adds the values that AppendRow put at the start of src to b's vectors, and
// returns the rest. It leaves Len to the caller. Strings are shared with src.
func (b *Batch) ReadRow(src string, columns []*Column) (rest string) {
	for _, column := range columns {
		src = b.Vectors[column.ID].ReadValue(src)
	}
	return src
}
