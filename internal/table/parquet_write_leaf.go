package table

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/riffle-mr/riffle/internal/parquetfile"
	"github.com/riffle-mr/riffle/internal/vector"
)

// A decimal that no Parquet input declared is written with this precision and scale.
const defaultDecimalPrecision, defaultDecimalScale = 38, 18

// maxCoefficientBytes holds a decimal of maxParquetDecimalDigits.
const maxCoefficientBytes = 32

// getDefaultElement returns the type of a column that no Parquet input declared. It has
// a converted type too, where one exists, for readers that predate logical types.
func getDefaultElement(kind vector.Kind) (element pqformat.SchemaElement) {
	set := func(physical pqformat.Type, logical pqformat.LogicalTypeValue, converted ...deprecated.ConvertedType) {
		if element.Type, element.LogicalType.Value = thrift.New(physical), logical; converted != nil {
			element.ConvertedType.Set(converted[0])
		}
	}
	switch kind {
	case vector.Bool:
		set(pqformat.Boolean, nil)
	case vector.Int:
		set(pqformat.Int64, &pqformat.IntType{BitWidth: 64, IsSigned: true}, deprecated.Int64)
	case vector.Decimal:
		return newDecimalElement(defaultDecimalPrecision, defaultDecimalScale)
	case vector.Float:
		set(pqformat.Double, nil)
	case vector.Date:
		set(pqformat.Int32, &pqformat.DateType{}, deprecated.Date)
	case vector.Timestamp:
		set(pqformat.Int64, &pqformat.TimestampType{IsAdjustedToUTC: true, Unit: pqformat.TimeUnit{Value: &pqformat.MicroSeconds{}}}, deprecated.TimestampMicros)
	case vector.TimeOfDay:
		set(pqformat.Int64, &pqformat.TimeType{Unit: pqformat.TimeUnit{Value: &pqformat.NanoSeconds{}}})
	case vector.Null, vector.Text:
		set(pqformat.ByteArray, &pqformat.StringType{}, deprecated.UTF8)
	case vector.Bytes:
		set(pqformat.ByteArray, nil)
	case vector.UUID:
		set(pqformat.FixedLenByteArray, &pqformat.UUIDType{})
		element.TypeLength.Set(16)
	case vector.JSON:
		set(pqformat.ByteArray, &pqformat.JsonType{}, deprecated.Json)
	case vector.List:
		element.LogicalType.Value, element.ConvertedType = &pqformat.ListType{}, thrift.New(deprecated.List)
	case vector.Map:
		element.LogicalType.Value, element.ConvertedType = &pqformat.MapType{}, thrift.New(deprecated.Map)
	}
	return element
}

func newDecimalElement(precision, scale int32) pqformat.SchemaElement {
	byteCount := int32(16)
	if precision > defaultDecimalPrecision {
		byteCount = maxCoefficientBytes
	}
	return pqformat.SchemaElement{
		Type: thrift.New(pqformat.FixedLenByteArray), TypeLength: thrift.New(byteCount),
		LogicalType:   pqformat.LogicalType{Value: &pqformat.DecimalType{Precision: precision, Scale: scale}},
		ConvertedType: thrift.New(deprecated.Decimal), Precision: thrift.New(precision), Scale: thrift.New(scale),
	}
}

// newLeafEncoder is the inverse of getParquetLeafType. A value that element cannot hold exactly is an error.
func newLeafEncoder(kind vector.Kind, element *pqformat.SchemaElement, isStored bool) parquetEncoder {
	physical, logical := element.Type.V, getParquetLogicalType(element)
	switch kind {
	case vector.Bool:
		return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
			return append(dst, byte(v.Ints[row])), nil
		}
	case vector.Int, vector.Date:
		return newIntEncoder(physical, logical)
	case vector.Decimal:
		return newDecimalEncoder(element, logical, isStored)
	case vector.Float:
		return newFloatEncoder(physical)
	case vector.Timestamp:
		if physical == pqformat.Int96 {
			return encodeInt96
		}
		return newTimestampEncoder(logical.(*pqformat.TimestampType).Unit)
	case vector.TimeOfDay:
		return newTimeOfDayEncoder(physical, logical.(*pqformat.TimeType).Unit)
	}
	switch length := int(element.TypeLength.V); {
	case physical == pqformat.FixedLenByteArray:
		return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
			if len(v.Strings[row]) != length {
				return dst, fmt.Errorf("expected %d bytes, got %d", length, len(v.Strings[row]))
			}
			return append(dst, v.Strings[row]...), nil
		}
	case kind == vector.Text && !isStored:
		return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
			return appendParquetString(dst, v.Strings[row])
		}
	}
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		return appendByteArray(dst, v.Strings[row])
	}
}

var errValueTooLarge = fmt.Errorf("the value exceeds Parquet output's limit of %d bytes for a row", parquetfile.MaxRowBytes)

func appendByteArray(dst []byte, value string) ([]byte, error) {
	if len(value) >= parquetfile.MaxRowBytes {
		return dst, errValueTooLarge
	}
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(value))), value...), nil
}

func appendParquetString(dst []byte, text string) ([]byte, error) {
	if !utf8.ValidString(text) {
		return dst, fmt.Errorf("%.60q is not UTF-8, as a Parquet string must be; set Encoding to that of the input", text)
	}
	return appendByteArray(dst, text)
}

func appendParquetInt(dst []byte, physical pqformat.Type, n int64) []byte {
	if physical == pqformat.Int32 {
		return binary.LittleEndian.AppendUint32(dst, uint32(n))
	}
	return binary.LittleEndian.AppendUint64(dst, uint64(n))
}

// newUnfitError reports a value that the Parquet type, which typeName describes, cannot hold.
func newUnfitError(v *vector.Vector, row int, typeName string) error {
	return fmt.Errorf("%.80s does not fit in %s; convert the field in a set step, such as with string()", v.GetText(row), typeName)
}

func newIntEncoder(physical pqformat.Type, logical pqformat.LogicalTypeValue) parquetEncoder {
	if physical == pqformat.Int64 {
		return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
			return binary.LittleEndian.AppendUint64(dst, uint64(v.Ints[row])), nil
		}
	}
	minimum, maximum := int64(math.MinInt32), int64(math.MaxInt32)
	if t, ok := logical.(*pqformat.IntType); ok && t.BitWidth > 0 && t.BitWidth <= 32 {
		if minimum, maximum = 0, 1<<t.BitWidth-1; t.IsSigned {
			minimum, maximum = -1<<(t.BitWidth-1), maximum>>1
		}
	}
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		n := v.Ints[row]
		if n < minimum || n > maximum {
			return dst, newUnfitError(v, row, fmt.Sprintf("a Parquet integer from %d to %d", minimum, maximum))
		}
		return binary.LittleEndian.AppendUint32(dst, uint32(n)), nil
	}
}

func newFloatEncoder(physical pqformat.Type) parquetEncoder {
	switch physical {
	case pqformat.Double:
		return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
			return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Floats[row])), nil
		}
	case pqformat.Float:
		return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
			f := v.Floats[row]
			if float64(float32(f)) != f && !math.IsNaN(f) {
				return dst, newUnfitError(v, row, "a Parquet FLOAT")
			}
			return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(f))), nil
		}
	}
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		half, isExact := getFloat16Bits(v.Floats[row])
		if !isExact {
			return dst, newUnfitError(v, row, "a Parquet FLOAT16")
		}
		return binary.LittleEndian.AppendUint16(dst, half), nil
	}
}

// getFloat16Bits returns the IEEE 754 binary16 encoding of f, which has 5 exponent bits and 10 fraction bits.
func getFloat16Bits(f float64) (half uint16, isExact bool) {
	sign, magnitude := uint16(math.Float64bits(f)>>48)&0x8000, math.Abs(f)
	switch {
	case math.IsNaN(f):
		return sign | 0x7e00 | uint16(math.Float64bits(f)>>42)&0x3ff, true
	case math.IsInf(f, 0):
		return sign | 0x7c00, true
	}
	// Subnormal numbers have the exponent of the least normal one. The significand's
	// leading bit, if it has one, carries into the exponent field.
	exponent := max(math.Ilogb(magnitude), -14)
	significand := math.Ldexp(magnitude, 10-exponent)
	return sign | (uint16(exponent+14)<<10 + uint16(significand)), exponent <= 15 && significand == math.Trunc(significand)
}

func getUnitNanos(unit pqformat.TimeUnit) (nanos int64, name string) {
	switch unit.Value.(type) {
	case *pqformat.MilliSeconds:
		return 1e6, "milliseconds"
	case *pqformat.MicroSeconds:
		return 1e3, "microseconds"
	}
	return 1, "nanoseconds"
}

func floorDivide(a, b int64) (quotient, remainder int64) {
	if quotient, remainder = a/b, a%b; remainder < 0 {
		return quotient - 1, remainder + b
	}
	return quotient, remainder
}

func newTimestampEncoder(unit pqformat.TimeUnit) parquetEncoder {
	unitNanos, unitName := getUnitNanos(unit)
	unitsPerSecond := 1e9 / unitNanos
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		seconds, nanos := v.Ints[row], uint32(v.GetClock(row).Nanos)
		units, isExact := seconds*unitsPerSecond+int64(nanos/uint32(unitNanos)), nanos%uint32(unitNanos) == 0
		if seconds < -1<<33 || seconds > 1<<33 { // within that range, no unit overflows
			quotient, _ := floorDivide(units, unitsPerSecond)
			isExact = isExact && quotient == seconds
		}
		if !isExact {
			return dst, newUnfitError(v, row, "a Parquet timestamp in "+unitName)
		}
		return binary.LittleEndian.AppendUint64(dst, uint64(units)), nil
	}
}

// encodeInt96 appends the nanoseconds since midnight and the Julian day.
func encodeInt96(dst []byte, v *vector.Vector, row int) ([]byte, error) {
	const unixEpochJulianDay = 2440588
	days, seconds := floorDivide(v.Ints[row], vector.SecondsPerDay)
	if days += unixEpochJulianDay; days != int64(int32(days)) {
		return dst, newUnfitError(v, row, "a Parquet INT96")
	}
	dst = binary.LittleEndian.AppendUint64(dst, uint64(seconds*1e9+int64(v.GetClock(row).Nanos)))
	return binary.LittleEndian.AppendUint32(dst, uint32(days)), nil
}

func newTimeOfDayEncoder(physical pqformat.Type, unit pqformat.TimeUnit) parquetEncoder {
	unitNanos, unitName := getUnitNanos(unit)
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		if v.Ints[row]%unitNanos != 0 {
			return dst, newUnfitError(v, row, "a Parquet time in "+unitName)
		}
		return appendParquetInt(dst, physical, v.Ints[row]/unitNanos), nil
	}
}

// newDecimalEncoder also serves unsigned 64-bit integers, which have the kind Decimal.
func newDecimalEncoder(element *pqformat.SchemaElement, logical pqformat.LogicalTypeValue, isStored bool) parquetEncoder {
	physical, byteCount := element.Type.V, int(element.TypeLength.V)
	// limit is the least magnitude that does not fit.
	scale, limit, typeName := 0, new(big.Int).Lsh(big.NewInt(1), 64), "an unsigned 64-bit integer"
	decimal, isSigned := logical.(*pqformat.DecimalType)
	if isSigned {
		scale, limit = int(decimal.Scale), vector.ShiftBig(big.NewInt(1), int(decimal.Precision))
		typeName = fmt.Sprintf("a Parquet decimal of at most %d digits before the point and %d after", decimal.Precision-decimal.Scale, scale)
	}
	if isSigned && isStored {
		// Some writers exceed the precision that they declare, so only the width limits a copy.
		width := map[pqformat.Type]int{pqformat.Int32: 4, pqformat.Int64: 8, pqformat.FixedLenByteArray: byteCount, pqformat.ByteArray: maxCoefficientBytes}[physical]
		limit = new(big.Int).Lsh(big.NewInt(1), uint(8*min(width, maxCoefficientBytes)-1))
	}
	limitHigh, limitLow := uint64(math.MaxInt64), uint64(0)
	if limit.BitLen() < 128 {
		limitBytes := limit.FillBytes(make([]byte, 16))
		limitHigh, limitLow = binary.BigEndian.Uint64(limitBytes), binary.BigEndian.Uint64(limitBytes[8:])
	}
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		// The coefficient is in big-endian two's complement.
		var coefficient [maxCoefficientBytes]byte
		var isNegative, fits bool
		if shift := scale - v.Scale; len(v.Bigs) == 0 && uint(shift) < uint(len(vector.PowersOfTen)) {
			n := v.Ints[row]
			signMask := uint64(n >> 63)
			high, low := bits.Mul64(uint64(n)^signMask-signMask, uint64(vector.PowersOfTen[shift]))
			isNegative, fits = n < 0, high < limitHigh || high == limitHigh && low < limitLow
			low, carry := bits.Add64(low^signMask, signMask&1, 0)
			binary.BigEndian.PutUint64(coefficient[:], signMask)
			binary.BigEndian.PutUint64(coefficient[8:], signMask)
			binary.BigEndian.PutUint64(coefficient[16:], high^signMask+carry)
			binary.BigEndian.PutUint64(coefficient[24:], low)
		} else {
			isNegative, fits = fillCoefficient(&coefficient, v.GetBig(row), shift, limit)
		}
		switch {
		case !fits || isNegative && !isSigned:
			return dst, newUnfitError(v, row, typeName)
		case physical == pqformat.ByteArray:
			start := 0
			for start < len(coefficient)-1 && int8(coefficient[start]) == int8(coefficient[start+1])>>7 {
				start++
			}
			return append(binary.LittleEndian.AppendUint32(dst, uint32(len(coefficient)-start)), coefficient[start:]...), nil
		case physical == pqformat.FixedLenByteArray:
			for range byteCount - len(coefficient) {
				dst = append(dst, byte(int8(coefficient[0])>>7))
			}
			return append(dst, coefficient[max(len(coefficient)-byteCount, 0):]...), nil
		}
		return appendParquetInt(dst, physical, int64(binary.BigEndian.Uint64(coefficient[24:]))), nil
	}
}

// fillCoefficient sets dst to n*10^shift, if that is an integer whose magnitude is below limit.
func fillCoefficient(dst *[maxCoefficientBytes]byte, n *big.Int, shift int, limit *big.Int) (isNegative, fits bool) {
	remainder := new(big.Int)
	if shift >= 0 {
		n = vector.ShiftBig(n, shift)
	} else {
		n, _ = new(big.Int).QuoRem(n, vector.ShiftBig(big.NewInt(1), -shift), remainder)
	}
	if isNegative = n.Sign() < 0; remainder.Sign() != 0 || n.CmpAbs(limit) >= 0 {
		return isNegative, false
	}
	if isNegative {
		n = new(big.Int).Add(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(dst))))
	}
	n.FillBytes(dst[:])
	return isNegative, true
}
