package parquetfile

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/riffle-mr/riffle/internal/memory"
)

// maxBoundBytes is the size past which a minimum and maximum are omitted, to keep
// the footer small.
const maxBoundBytes = 256

// A sortOrder says how the minimum and maximum of a column are chosen.
type sortOrder byte

const (
	orderUndefined sortOrder = iota
	orderSigned
	orderUnsigned
)

func getSortOrder(element *format.SchemaElement) sortOrder {
	logicalType, convertedType := element.LogicalType.Value, element.ConvertedType
	isDecimal := convertedType.Valid && convertedType.V == deprecated.Decimal
	isUnsigned := convertedType.Valid && deprecated.Uint8 <= convertedType.V && convertedType.V <= deprecated.Uint64
	switch t := logicalType.(type) {
	case *format.DecimalType:
		isDecimal = true
	case *format.IntType:
		isUnsigned = !t.IsSigned
	case nil, *format.StringType, *format.EnumType, *format.JsonType, *format.BsonType, *format.UUIDType,
		*format.DateType, *format.TimeType, *format.TimestampType:
	default:
		return orderUndefined
	}
	switch physicalType := element.Type.V; {
	case physicalType == format.Int96, convertedType.Valid && convertedType.V == deprecated.Interval, isDecimal && physicalType == format.ByteArray:
		return orderUndefined
	case isUnsigned, !isDecimal && (physicalType == format.ByteArray || physicalType == format.FixedLenByteArray):
		return orderUnsigned
	}
	return orderSigned
}

// findBounds returns copies of the least and greatest of values, or nil if they
// cannot be given. values is 8-byte aligned.
func (f *field) findBounds(values []byte) (minimum, maximum []byte) {
	switch isSigned := f.order == orderSigned; {
	case len(values) == 0 || f.order == orderUndefined:
		return nil, nil
	case f.physicalType == format.Int32 && isSigned:
		return findNumberBounds[int32](values)
	case f.physicalType == format.Int32:
		return findNumberBounds[uint32](values)
	case f.physicalType == format.Int64 && isSigned:
		return findNumberBounds[int64](values)
	case f.physicalType == format.Int64:
		return findNumberBounds[uint64](values)
	case f.physicalType == format.Float:
		return findNumberBounds[float32](values)
	case f.physicalType == format.Double:
		return findNumberBounds[float64](values)
	}
	return f.findByteBounds(values)
}

// findNumberBounds gives no bounds if there is a NaN, since a reader that sorts NaN
// above all numbers would skip the row group wrongly.
func findNumberBounds[T int32 | uint32 | int64 | uint64 | float32 | float64](values []byte) (minimum, maximum []byte) {
	numbers := memory.As[T](values)
	low, high := numbers[0], numbers[0]
	for _, number := range numbers {
		low, high = min(low, number), max(high, number) // these propagate NaN
	}
	if math.IsNaN(float64(low)) {
		return nil, nil
	}
	// The format requires -0 for a floating-point minimum of zero, and +0 for a maximum.
	if low == 0 {
		low = T(math.Copysign(0, -1))
	}
	if high == 0 {
		high = 0
	}
	minimum, _ = binary.Append(nil, binary.LittleEndian, low) // it cannot fail for a number
	maximum, _ = binary.Append(nil, binary.LittleEndian, high)
	return minimum, maximum
}

func (f *field) findByteBounds(values []byte) (minimum, maximum []byte) {
	prefixBytes, signBit := 0, byte(0)
	if f.valueBytes == 0 {
		prefixBytes = LengthBytes
	} else if f.order == orderSigned {
		signBit = 0x80
	}
	isLess := func(a, b []byte) bool {
		if len(a) > 0 && len(b) > 0 && a[0] != b[0] {
			return a[0]^signBit < b[0]^signBit
		}
		return bytes.Compare(a, b) < 0
	}
	// Most values are told from both bounds by their first 8 bytes, which are padded with zeros.
	getPrefix := func(value []byte) (prefix uint64) {
		if cap(value) >= 8 {
			prefix = binary.BigEndian.Uint64(value[:8]) &^ (^uint64(0) >> (8 * min(len(value), 8)))
		} else {
			prefix = binary.BigEndian.Uint64(append(value[:len(value):len(value)], make([]byte, 8)...))
		}
		return prefix ^ uint64(signBit)<<56
	}
	minimum = values[prefixBytes:f.getValueSize(values, 0)]
	maximum = minimum
	minPrefix, maxPrefix := getPrefix(minimum), getPrefix(maximum)
	for offset := 0; offset < len(values); {
		end := offset + f.getValueSize(values, offset)
		value := values[offset+prefixBytes : end]
		if prefix := getPrefix(value); prefix >= maxPrefix && isLess(maximum, value) {
			maximum, maxPrefix = value, prefix
		} else if prefix <= minPrefix && isLess(value, minimum) {
			minimum, minPrefix = value, prefix
		}
		offset = end
	}
	if max(len(minimum), len(maximum)) > maxBoundBytes {
		return nil, nil
	}
	return bytes.Clone(minimum), bytes.Clone(maximum)
}
