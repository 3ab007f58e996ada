package codec

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/riffle-mr/riffle/internal/view"
)

// The Append and Read functions in this file handle single key fields, with
// the bytes that ForKey gives when nested. Each Read function returns the
// value and the rest of src, or ErrDamaged.

// Invert reverses the order of key fields, in place. Doing it again restores
// bytes that can be read.
func Invert(b []byte) {
	for i := range b {
		b[i] = ^b[i]
	}
}

// An integer's first byte says how long it is:
//
//	00..07  below oneByteMin: 8..1 more bytes, two's complement
//	08..C7  the value itself, from oneByteMin
//	C8..F7  with one more byte, values from twoByteMin
//	F8..FF  from longMin: 1..8 more bytes
const (
	oneByteTag = 0x08
	twoByteTag = 0xC8
	longTag    = 0xF8

	oneByteMin = -32
	twoByteMin = oneByteMin + twoByteTag - oneByteTag
	longMin    = twoByteMin + (longTag-twoByteTag)<<8
)

// AppendInt64 adds an integer key field to dst.
func AppendInt64(dst []byte, v int64) []byte {
	if uint64(v-oneByteMin) < twoByteMin-oneByteMin {
		return append(dst, byte(v+(oneByteTag-oneByteMin)))
	}
	return appendWideInt(dst, v)
}

func appendWideInt(dst []byte, v int64) []byte {
	if v >= 0 {
		return AppendUint64(dst, uint64(v))
	}
	n := (bits.Len64(uint64(^v)) + 7) / 8
	return appendTagged(dst, byte(oneByteTag-n), uint64(v), n)
}

// AppendUint64 adds an unsigned key field to dst.
func AppendUint64(dst []byte, v uint64) []byte {
	switch {
	case v < twoByteMin:
		return append(dst, byte(v+(oneByteTag-oneByteMin)))
	case v < longMin:
		v -= twoByteMin
		return append(dst, twoByteTag+byte(v>>8), byte(v))
	}
	n := (bits.Len64(v) + 7) / 8
	return appendTagged(dst, byte(longTag-1+n), v, n)
}

// appendTagged adds tag and the low n bytes of v.
func appendTagged(dst []byte, tag byte, v uint64, n int) []byte {
	dst = binary.BigEndian.AppendUint64(append(dst, tag), v<<((64-8*n)&63))
	return dst[:len(dst)-8+n]
}

// ReadInt64 reads what AppendInt64 wrote.
func ReadInt64(src string) (v int64, rest string, err error) {
	u, n := readInt(src, 0)
	return result(int64(u), src, n)
}

// ReadUint64 reads what AppendUint64 wrote.
func ReadUint64(src string) (v uint64, rest string, err error) {
	v, n := readInt(src, 0)
	return result(v, src, n)
}

// result finishes a read of n bytes. Throughout the package, a negative n
// stands for damage.
func result[T any](v T, src string, n int) (T, string, error) {
	if n < 0 {
		return v, "", ErrDamaged
	}
	return v, src[n:], nil
}

func readInt(src string, flip byte) (v uint64, n int) {
	if src == "" {
		return 0, -1
	}
	switch tag := src[0] ^ flip; {
	case tag < oneByteTag:
		v, n = math.MaxUint64, oneByteTag-int(tag)
	case tag < twoByteTag:
		return uint64(tag) - (oneByteTag - oneByteMin), 1
	case tag < longTag:
		if len(src) < 2 {
			return 0, -1
		}
		return uint64(tag-twoByteTag)<<8 + uint64(src[1]^flip) + twoByteMin, 2
	default:
		n = int(tag) - longTag + 1
	}
	if len(src) <= n {
		return 0, -1
	}
	for i := 1; i <= n; i++ {
		v = v<<8 | uint64(src[i]^flip)
	}
	return v, n + 1
}

// readFixed reads n big-endian bytes.
func readFixed(src string, n int, flip byte) (uint64, int) {
	if len(src) < n {
		return 0, -1
	}
	var v uint64
	for i := range n {
		v = v<<8 | uint64(src[i]^flip)
	}
	return v, n
}

// AppendFloat64 adds a floating-point key field to dst.
func AppendFloat64(dst []byte, v float64) []byte {
	return binary.BigEndian.AppendUint64(dst, orderFloat(v, math.Float64bits(v)))
}

// orderFloat turns raw, the bits of v aligned to the left, into bits that sort
// as v does.
func orderFloat(v float64, raw uint64) uint64 {
	switch {
	case v > 0:
		return raw | 1<<63
	case v < 0:
		return ^raw
	case v == 0:
		return 1 << 63
	}
	return 0
}

func unorderFloat(u uint64) uint64 {
	if u>>63 == 1 {
		return u &^ (1 << 63)
	}
	return ^u
}

// ReadFloat64 reads what AppendFloat64 wrote.
func ReadFloat64(src string) (v float64, rest string, err error) {
	u, n := readFixed(src, 8, 0)
	return result(math.Float64frombits(unorderFloat(u)), src, n)
}

// AppendBool adds a boolean key field to dst.
func AppendBool(dst []byte, v bool) []byte {
	if v {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// ReadBool reads what AppendBool wrote.
func ReadBool(src string) (v bool, rest string, err error) {
	u, n := readFixed(src, 1, 0)
	return result(u != 0, src, n)
}

// AppendTime adds the instant of t to dst as a key field.
func AppendTime(dst []byte, t time.Time) []byte {
	return AppendInt64(AppendInt64(dst, t.Unix()), int64(t.Nanosecond()))
}

// ReadTime reads what AppendTime wrote, as a time in UTC.
func ReadTime(src string) (t time.Time, rest string, err error) {
	t, n := readInstant(src, 0)
	return result(t, src, n)
}

func readInstant(src string, flip byte) (time.Time, int) {
	sec, n := readInt(src, flip)
	if n < 0 {
		return time.Time{}, -1
	}
	nsec, m := readInt(src[n:], flip)
	if m < 0 || nsec >= 1e9 {
		return time.Time{}, -1
	}
	return time.Unix(int64(sec), int64(nsec)).UTC(), n + m
}

// A string ends with 00. Inside it, 00 becomes 01 01 and 01 becomes 01 02.
const (
	terminator = 0
	escape     = 1
)

// AppendString adds a string key field to dst.
func AppendString(dst []byte, s string) []byte {
	const ones = 0x0101010101010101
	at, n := len(dst), len(s)
	if cap(dst)-at <= n {
		dst = slices.Grow(dst, n+1)
	}
	// Copy and check in one pass. A byte below 2 sets its top bit in low.
	from, to := view.Bytes(s), dst[at:at+n+1]
	var low uint64
	switch {
	case n >= 8:
		for i := 0; i < n-8; i += 8 {
			w := binary.LittleEndian.Uint64(from[i:])
			binary.LittleEndian.PutUint64(to[i:], w)
			low |= (w - 2*ones) &^ w
		}
		w := binary.LittleEndian.Uint64(from[n-8:])
		binary.LittleEndian.PutUint64(to[n-8:], w)
		low |= (w - 2*ones) &^ w
	case n >= 4:
		a, b := binary.LittleEndian.Uint32(from), binary.LittleEndian.Uint32(from[n-4:])
		binary.LittleEndian.PutUint32(to, a)
		binary.LittleEndian.PutUint32(to[n-4:], b)
		w := uint64(a)<<32 | uint64(b)
		low = (w - 2*ones) &^ w
	default:
		for i, b := range from {
			to[i] = b
			low |= (uint64(b) - 2) >> 8
		}
	}
	if low&(0x80*ones) != 0 {
		return appendEscaped(dst, s)
	}
	to[n] = terminator
	return dst[:at+n+1]
}

func appendEscaped(dst []byte, s string) []byte {
	for _, b := range view.Bytes(s) {
		if b <= escape {
			dst = append(dst, escape)
			b++
		}
		dst = append(dst, b)
	}
	return append(dst, terminator)
}

// ReadString reads what AppendString wrote. The string may be part of src.
func ReadString(src string) (s, rest string, err error) {
	s, n := readString(src, 0)
	return result(s, src, n)
}

func readString(src string, flip byte) (string, int) {
	if flip == 0 {
		// Most key strings are short, and one look finds their end and shows
		// that they have no escapes.
		const ones = 0x0101010101010101
		for i := 0; i+8 <= len(src) && i < 32; i += 8 {
			w := binary.LittleEndian.Uint64(view.Bytes(src)[i:])
			if low := (w - 2*ones) &^ w & (0x80 * ones); low != 0 {
				if i += bits.TrailingZeros64(low) / 8; src[i] == terminator {
					return src[:i], i + 1
				}
				break
			}
		}
	}
	end := strings.IndexByte(src, terminator^flip)
	if end < 0 {
		return "", -1
	}
	if flip == 0 && strings.IndexByte(src[:end], escape) < 0 {
		return src[:end], end + 1
	}
	s := make([]byte, 0, end)
	for i := 0; i < end; i++ {
		b := src[i] ^ flip
		if b == escape {
			i++
			if b = (src[i] ^ flip) - 1; b > escape {
				return "", -1
			}
		}
		s = append(s, b)
	}
	return view.String(s), end + 1
}
