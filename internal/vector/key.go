package vector

import (
	"bytes"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/view"
)

// The bytes that this file reads are its own, and are checksummed wherever they leave
// memory. Hash partitions depend on the keys of text, numbers and times, so those are
// part of the job file format.

// SecondsPerDay converts a Date to a Timestamp.
const SecondsPerDay = 24 * 60 * 60

// The first byte of the key of a Decimal or a JSON value. Other JSON values follow,
// in order of Tag.
const (
	nullKey = iota
	negativeKey
	zeroKey
	positiveKey
	firstTagKey
)

// AppendKey adds bytes that sort as a row does, and are the same for equal values. Null
// sorts first. No key is a prefix of another, so codec.Invert reverses the order.
func (v *Vector) AppendKey(dst []byte, row int) []byte {
	isNull := v.IsNull(row)
	switch kind := v.Type.Kind; {
	case kind == Text && !v.Type.DistinctNull:
		return codec.AppendString(dst, v.Strings[row])
	case kind == Bool || kind == Int || kind.IsTime() || kind == TimeOfDay:
		n := v.Ints[row]
		if kind == Date {
			n *= SecondsPerDay
		}
		// Null borrows the bytes of the least integer, so that the others need no flag.
		if isNull || n == math.MinInt64 {
			return codec.AppendBool(codec.AppendInt64(dst, math.MinInt64), !isNull)
		}
		if dst = codec.AppendInt64(dst, n); kind == Timestamp {
			dst = codec.AppendInt64(dst, int64(v.GetClock(row).Nanos))
		}
		return dst
	case isNull:
		return append(dst, nullKey)
	case kind == Decimal:
		var buf [32]byte
		digits, isNegative := v.appendDigits(buf[:0], row)
		return appendDigitsKey(dst, digits, len(digits)-v.Scale, isNegative)
	case kind == JSON:
		return appendJSONKey(dst, v.Strings[row], v.Tags[row])
	case kind == Float:
		return codec.AppendFloat64(append(dst, 1), v.Floats[row])
	case kind.IsString():
		return codec.AppendString(append(dst, 1), v.Strings[row])
	case kind == Struct:
		dst = append(dst, 1)
		for _, child := range v.Children {
			dst = child.AppendKey(dst, row)
		}
		return dst
	}
	dst = append(dst, 1)
	for item := v.Offsets[row]; item < v.Offsets[row+1]; item++ {
		dst = v.Children[0].AppendKey(append(dst, 1), int(item))
	}
	return append(dst, 0)
}

// appendDigitsKey adds the key of 0.digits * 10^point: its sign, point, digits and a 0.
// digits has no leading zero, unless the number is zero.
func appendDigitsKey(dst, digits []byte, point int, isNegative bool) []byte {
	if digits = trimZeros(digits); len(digits) == 0 {
		return append(dst, zeroKey)
	}
	start := len(dst)
	if dst = append(append(append(dst, positiveKey, byte(128+point)), digits...), 0); isNegative {
		codec.Invert(dst[start:])
		dst[start] = negativeKey
	}
	return dst
}

// appendJSONKey sorts numbers by value, before all else. One with an exponent beyond
// 10^±127 sorts as text.
func appendJSONKey(dst []byte, text string, tag Tag) []byte {
	if tag == TagNumber {
		var buf [32]byte
		unsigned, isNegative := strings.CutPrefix(text, "-")
		digits, point, exponent, err := buf[:0], -1, 0, error(nil)
		for i := 0; i < len(unsigned); i++ {
			if c := unsigned[i]; c == '.' {
				point = i
			} else if c|0x20 != 'e' {
				digits = append(digits, c)
			} else {
				exponent, err = strconv.Atoi(unsigned[i+1:])
				break
			}
		}
		if point < 0 {
			point = len(digits)
		}
		significant := bytes.TrimLeft(digits, "0")
		if point += exponent - (len(digits) - len(significant)); err == nil && -128 < point && point < 128 {
			return appendDigitsKey(dst, significant, point, isNegative)
		}
	}
	return codec.AppendString(append(dst, firstTagKey+byte(tag)), text)
}

// ReadKey adds the value of the key that starts src, and returns the rest. A Timestamp
// comes back in UTC. Strings are shared with src.
func (v *Vector) ReadKey(src string) (rest string) {
	var s string
	switch kind := v.Type.Kind; {
	case kind == Text && !v.Type.DistinctNull:
		s, rest, _ = codec.ReadString(src)
		v.AppendString(s)
	case kind == Bool || kind == Int || kind.IsTime() || kind == TimeOfDay:
		return v.readIntKey(src)
	case src[0] == nullKey:
		v.AppendNull()
		return src[1:]
	case kind == Decimal:
		return v.readDecimalKey(src)
	case kind == JSON && src[0] < firstTagKey:
		number := Vector{Type: Of(Decimal)}
		rest = number.readDecimalKey(src)
		var buf [32]byte
		v.AppendTagged(v.Keep(number.appendDecimalText(buf[:0], 0)), TagNumber)
	case kind == JSON:
		s, rest, _ = codec.ReadString(src[1:])
		v.AppendTagged(s, Tag(src[0]-firstTagKey))
	case kind == Float:
		var f float64
		f, rest, _ = codec.ReadFloat64(src[1:])
		v.AppendFloat(f)
	case kind.IsString():
		s, rest, _ = codec.ReadString(src[1:])
		v.AppendString(s)
	case kind == Struct:
		rest = src[1:]
		for _, child := range v.Children {
			rest = child.ReadKey(rest)
		}
		v.EndRow()
	default:
		for rest = src[1:]; rest[0] != 0; {
			rest = v.Children[0].ReadKey(rest[1:])
		}
		v.EndRow()
		return rest[1:]
	}
	return rest
}

func (v *Vector) readIntKey(src string) (rest string) {
	n, rest, _ := codec.ReadInt64(src)
	switch {
	case n == math.MinInt64 && rest[0] == 0:
		v.AppendNull()
		return rest[1:]
	case n == math.MinInt64:
		v.AppendTimestamp(n, Clock{})
		return rest[1:]
	case v.Type.Kind == Timestamp:
		var nanos int64
		nanos, rest, _ = codec.ReadInt64(rest)
		v.AppendTimestamp(n, Clock{Nanos: int32(nanos)})
	case v.Type.Kind == Date:
		v.AppendInt(n / SecondsPerDay)
	default:
		v.AppendInt(n)
	}
	return rest
}

func (v *Vector) readDecimalKey(src string) (rest string) {
	var flip byte
	switch src[0] {
	case zeroKey:
		v.AppendDecimal(0, 0)
		return src[1:]
	case negativeKey:
		flip = 0xff
	}
	var buf [32]byte
	digits := append(append(buf[:0], '+'), src[2:][:strings.IndexByte(src[2:], flip)]...)
	rest, scale := src[len(digits)+2:], len(digits)-1-(int(src[1]^flip)-128)
	if flip != 0 {
		codec.Invert(digits)
		digits[0] = '-'
	}
	for ; scale < 0; scale++ {
		digits = append(digits, '0')
	}
	if n, err := strconv.ParseInt(view.String(digits), 10, 64); err == nil {
		v.AppendDecimal(n, scale)
	} else {
		n, _ := new(big.Int).SetString(string(digits), 10)
		v.AppendBigDecimal(n, scale)
	}
	return rest
}
