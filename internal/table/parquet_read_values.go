package table

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/riffle-mr/riffle/internal/parquetfile"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// A parquetDecoder appends values to v, which has no nulls. Strings alias values.Data.
type parquetDecoder func(v *vector.Vector, values *parquetfile.Values) error

// newParquetDecoder returns the decoder from a leaf to target, which is its type or a wider one.
func newParquetDecoder(field *parquetField, target vector.Type) (parquetDecoder, error) {
	decode := newExactParquetDecoder(field)
	switch kind := field.Type.Kind; {
	case kind == target.Kind, kind == vector.Null, kind == vector.Int && target.Kind == vector.Decimal:
		return decode, nil
	case kind.IsNumber() && target.Kind == vector.Float, kind == vector.Date && target.Kind == vector.Timestamp:
		narrow := vector.New(field.Type)
		return func(v *vector.Vector, values *parquetfile.Values) error {
			if err := decode(narrow.Reset(), values); err != nil {
				return err
			}
			return appendWidened(v, narrow)
		}, nil
	}
	return nil, newTypeChangeError(field, target)
}

// appendWidened fails for a number whose digits a float does not keep.
func appendWidened(v, narrow *vector.Vector) error {
	const exactLimit = 1e15 // a float keeps any 15 digits
	for row, n := range narrow.Ints {
		if narrow.Type.Kind == vector.Date {
			v.AppendTimestamp(n*vector.SecondsPerDay, vector.Clock{})
			continue
		}
		f := narrow.GetNearestFloat(row)
		if len(narrow.Bigs) > 0 || n <= -exactLimit || n >= exactLimit {
			if text := narrow.GetText(row); text != strconv.FormatFloat(f, 'f', -1, 64) && text != strconv.FormatFloat(f, 'f', 0, 64) {
				return fmt.Errorf("%s has more digits than a float keeps, and another file declares the column as a float; select files of one type with a glob", text)
			}
		}
		v.AppendFloat(f)
	}
	return nil
}

func newExactParquetDecoder(field *parquetField) parquetDecoder {
	logical, physical := getParquetLogicalType(field.element), field.element.Type.V
	integer, _ := logical.(*pqformat.IntType)
	isUnsigned := integer != nil && !integer.IsSigned
	appendInts := decodeInts[int64]
	if physical == pqformat.Int32 {
		if appendInts = decodeInts[int32]; isUnsigned {
			appendInts = decodeInts[uint32]
		}
	}
	switch field.Type.Kind {
	case vector.Bool:
		return decodeBools
	case vector.Int, vector.Date:
		return appendInts
	case vector.Float:
		return decodeFloats
	case vector.Decimal:
		decimal, _ := logical.(*pqformat.DecimalType)
		if decimal == nil {
			return decodeUint64s
		} else if physical >= pqformat.ByteArray {
			appendInts = decodeBinaryDecimals
		}
		return func(v *vector.Vector, values *parquetfile.Values) error {
			v.Scale = int(decimal.Scale)
			return appendInts(v, values)
		}
	case vector.TimeOfDay:
		unit := int64(logical.(*pqformat.TimeType).Unit.Value.Duration())
		return func(v *vector.Vector, values *parquetfile.Values) error {
			start := v.Len
			err := appendInts(v, values)
			for i := range v.Ints[start:] {
				v.Ints[start+i] *= unit
			}
			return err
		}
	case vector.Timestamp:
		if physical == pqformat.Int96 {
			return decodeInt96s
		}
		unit := logical.(*pqformat.TimestampType).Unit.Value.Duration()
		return func(v *vector.Vector, values *parquetfile.Values) error {
			appendTimestamps(v, parquetfile.GetNumbers[int64](values), unit)
			return nil
		}
	}
	return decodeStrings
}

func appendNumbers[From int32 | uint32 | int64 | float32 | byte, To int64 | float64 | byte](dst []To, src []From) []To {
	dst, added := extendSlice(dst, len(src))
	for ; len(src) >= 4 && len(added) >= 4; added, src = added[4:], src[4:] {
		added[0], added[1], added[2], added[3] = To(src[0]), To(src[1]), To(src[2]), To(src[3])
	}
	for i, n := range src {
		added[i] = To(n)
	}
	return dst
}

func decodeInts[T int32 | uint32 | int64](v *vector.Vector, values *parquetfile.Values) error {
	if v.Len += values.Count; values.Width == 8 {
		v.Ints = append(v.Ints, parquetfile.GetNumbers[int64](values)...)
	} else {
		v.Ints = appendNumbers(v.Ints, parquetfile.GetNumbers[T](values))
	}
	return nil
}

func decodeBools(v *vector.Vector, values *parquetfile.Values) error {
	v.Ints, v.Len = appendNumbers(v.Ints, values.Data), v.Len+values.Count
	return nil
}

func decodeFloats(v *vector.Vector, values *parquetfile.Values) error {
	switch v.Len += values.Count; values.Width {
	case 8:
		v.Floats = append(v.Floats, parquetfile.GetNumbers[float64](values)...)
	case 4:
		v.Floats = appendNumbers(v.Floats, parquetfile.GetNumbers[float32](values))
	default:
		for i := range values.Count {
			v.Floats = append(v.Floats, convertFloat16(binary.LittleEndian.Uint16(values.GetBytes(i))))
		}
	}
	return nil
}

func convertFloat16(half uint16) float64 {
	sign, exponent, fraction := uint64(half>>15)<<63, uint64(half>>10&0x1f), uint64(half&0x3ff)
	switch exponent {
	case 0:
		return math.Float64frombits(sign | math.Float64bits(float64(fraction)/(1<<24)))
	case 0x1f:
		return math.Float64frombits(sign | 0x7ff<<52 | fraction<<42)
	}
	return math.Float64frombits(sign | (exponent+1023-15)<<52 | fraction<<42)
}

func decodeStrings(v *vector.Vector, values *parquetfile.Values) error {
	if v.Len += values.Count; values.Width == 0 {
		v.Strings = append(v.Strings, values.Strings...)
		return nil
	}
	for i := range values.Count {
		v.Strings = append(v.Strings, view.String(values.GetBytes(i)))
	}
	return nil
}

func decodeUint64s(v *vector.Vector, values *parquetfile.Values) error {
	for _, n := range parquetfile.GetNumbers[int64](values) {
		if n >= 0 && len(v.Bigs) == 0 {
			v.Ints, v.Len = append(v.Ints, n), v.Len+1
		} else {
			v.AppendBigDecimal(new(big.Int).SetUint64(uint64(n)), 0)
		}
	}
	return nil
}

// decodeBinaryDecimals takes big-endian two's complement coefficients at the scale of v.
func decodeBinaryDecimals(v *vector.Vector, values *parquetfile.Values) error {
	const maxBytes = 32 // holds maxParquetDecimalDigits
	for i := range values.Count {
		digits := values.GetBytes(i)
		var n int64
		switch {
		case len(digits) >= 8:
			n = int64(binary.BigEndian.Uint64(digits[len(digits)-8:]))
		case len(digits) > 0:
			n = int64(int8(digits[0]))
			for _, b := range digits[1:] {
				n = n<<8 | int64(b)
			}
		}
		isSmall := len(digits) <= 8 || len(digits) == 16 && int64(binary.BigEndian.Uint64(digits)) == n>>63
		if !isSmall {
			isSmall = !hasOtherByte(digits[:len(digits)-8], byte(n>>63))
		}
		if isSmall && len(v.Bigs) == 0 {
			v.Ints, v.Len = append(v.Ints, n), v.Len+1
			continue
		}
		coefficient := new(big.Int).SetBytes(digits)
		if len(digits) > 0 && int8(digits[0]) < 0 {
			coefficient.Sub(coefficient, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
		}
		if coefficient.BitLen() > 8*maxBytes {
			return fmt.Errorf("a decimal of %d bytes exceeds the limit of %d digits", len(digits), maxParquetDecimalDigits)
		}
		v.AppendBigDecimal(coefficient, v.Scale)
	}
	return nil
}

func hasOtherByte(data []byte, expected byte) bool {
	for _, b := range data {
		if b != expected {
			return true
		}
	}
	return false
}

func decodeInt96s(v *vector.Vector, values *parquetfile.Values) error {
	for i := range values.Count {
		t := values.GetInt96Time(i)
		v.AppendTimestamp(t.Unix(), vector.Clock{Nanos: int32(t.Nanosecond())})
	}
	return nil
}

func appendTimestamps(v *vector.Vector, ticks []int64, unit time.Duration) {
	hadClocks := len(v.Clocks) > 0
	var seconds []int64
	var clocks []vector.Clock
	v.Ints, seconds = extendSlice(v.Ints, len(ticks))
	v.Clocks, clocks = extendSlice(v.AllocClocks(), len(ticks))
	v.Len += len(ticks)
	var fractions int64
	for i, tick := range ticks {
		var second, nanos int64
		switch unit { // constant divisors become multiplications
		case time.Millisecond:
			second, nanos = tick/1e3, tick%1e3*1e6
		case time.Microsecond:
			second, nanos = tick/1e6, tick%1e6*1e3
		default:
			second, nanos = tick/1e9, tick%1e9
		}
		borrow := nanos >> 63
		seconds[i], clocks[i], fractions = second+borrow, vector.Clock{Nanos: int32(nanos + borrow&1e9)}, fractions|nanos
	}
	if fractions == 0 && !hadClocks {
		v.Clocks = v.Clocks[:0]
	}
}
