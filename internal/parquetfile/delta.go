package parquetfile

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/parquet-go/bitpack"

	"github.com/riffle-mr/riffle/internal/memory"
)

var errInvalidDelta = NewCorruptError(errors.New("a page has invalid DELTA encoding"))

// decodeDeltas fills dst from DELTA_BINARY_PACKED, and returns the rest of data. It unpacks
// to 64 bits for either T, because DuckDB stores deltas of 32-bit integers in up to 33.
func decodeDeltas[T int32 | int64](dst []T, data []byte) (rest []byte, err error) {
	readVarint := func() uint64 {
		value, size := binary.Uvarint(data)
		if data = data[max(size, 0):]; size <= 0 {
			err = errInvalidDelta
		}
		return value
	}
	decodeZigzag := func(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }
	blockLength, miniblockCount, valueCount, value := readVarint(), readVarint(), readVarint(), decodeZigzag(readVarint())
	if err != nil || valueCount < uint64(len(dst)) || blockLength > math.MaxInt32 || miniblockCount == 0 || blockLength < miniblockCount || blockLength%(8*miniblockCount) != 0 {
		return nil, errInvalidDelta
	}
	miniblockLength := int(blockLength / miniblockCount)
	var deltas [256]int64
	for dst[0], dst = T(value), dst[1:]; len(dst) > 0; {
		minDelta := decodeZigzag(readVarint())
		if err != nil || len(data) < int(miniblockCount) {
			return nil, errInvalidDelta
		}
		bitWidths := data[:miniblockCount]
		data = data[miniblockCount:]
		for i := 0; i < len(bitWidths) && len(dst) > 0; i++ {
			bitWidth, count := int(bitWidths[i]), min(miniblockLength, len(dst))
			if bitWidth > 64 || (count*bitWidth+7)/8 > len(data) {
				return nil, errInvalidDelta
			}
			for start := 0; start < count; start += len(deltas) {
				part := deltas[:min(count-start, len(deltas))]
				if bitWidth == 0 {
					clear(part)
				} else {
					bitpack.Unpack(part, data[start/8*bitWidth:cap(data)], uint(bitWidth))
				}
				for k, delta := range part {
					value += minDelta + delta
					dst[start+k] = T(value)
				}
			}
			dst, data = dst[count:], data[min(miniblockLength/8*bitWidth, len(data)):]
		}
	}
	return data, nil
}

// decodeDeltaByteArrays converts count values of DELTA_BYTE_ARRAY, or else if !hasPrefixes of
// DELTA_LENGTH_BYTE_ARRAY, to PLAIN in dst.
func (c *ColumnReader) decodeDeltaByteArrays(dst *buffer, data []byte, count int, hasPrefixes bool) ([]byte, error) {
	scratch, err := c.reader.resizeBuffer(&c.reader.scratch, 8*count)
	if err != nil {
		return nil, err
	}
	prefixLengths, suffixLengths := memory.As[int32](scratch)[:count], memory.As[int32](scratch)[count:]
	if clear(prefixLengths); hasPrefixes {
		if data, err = decodeDeltas(prefixLengths, data); err != nil {
			return nil, err
		}
	}
	if data, err = decodeDeltas(suffixLengths, data); err != nil {
		return nil, err
	}
	width, length, size, suffixBytes := c.field.valueBytes, 0, 0, 0
	for i, prefixLength := range prefixLengths {
		if prefixLength < 0 || int(prefixLength) > length || suffixLengths[i] < 0 {
			return nil, errInvalidDelta
		}
		length, suffixBytes = int(prefixLength)+int(suffixLengths[i]), suffixBytes+int(suffixLengths[i])
		if size += LengthBytes + length; suffixBytes > len(data) || width > 0 && length != width {
			return nil, errInvalidDelta
		}
	}
	plain, err := c.reader.resizeBuffer(dst, size)
	if err != nil {
		return nil, err
	}
	plain, start := plain[:0], 0
	for i, prefixLength := range prefixLengths {
		prefix := plain[start:][:prefixLength]
		if width == 0 {
			plain = binary.LittleEndian.AppendUint32(plain, uint32(prefixLength+suffixLengths[i]))
		}
		start = len(plain)
		plain, data = append(append(plain, prefix...), data[:suffixLengths[i]]...), data[suffixLengths[i]:]
	}
	return plain, nil
}
