package parquetfile

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/parquet-go/bitpack"

	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/view"
)

var (
	errMissingValues = NewCorruptError(errors.New("a page has fewer values or levels than its header declares"))
	errInvalidLevel  = NewCorruptError(errors.New("a level exceeds the maximum of its column"))
)

// A hybridDecoder reads the hybrid of run-length encoding and bit-packing.
type hybridDecoder struct {
	// data is followed by paddingBytes of capacity.
	data     []byte
	bitWidth int

	// runLength is the rest of the current run, which is packed, or else repeats value.
	runLength int
	isPacked  bool
	value     uint32
	// The last groupLength items of group were unpacked and not yet read.
	group       [8]int32
	groupLength int
}

// startRun reads a run header, and reports whether there was one.
func (d *hybridDecoder) startRun() bool {
	header, size := binary.Uvarint(d.data)
	if size <= 0 || header >= 1<<32 {
		return false
	}
	d.data, d.runLength, d.isPacked, d.value = d.data[size:], int(header>>1), header&1 == 1, 0
	if d.isPacked {
		if d.runLength, d.isPacked = 8*d.runLength, d.bitWidth > 0; d.isPacked {
			d.runLength = min(d.runLength, 8*len(d.data)/d.bitWidth) // some writers do not pad the last group
		}
		return true
	}
	if size = (d.bitWidth + 7) / 8; size > len(d.data) {
		return false
	}
	for i, b := range d.data[:size] {
		d.value |= uint32(b) << (8 * i)
	}
	d.data = d.data[size:]
	return true
}

func (d *hybridDecoder) unpack(dst []int32) {
	bitpack.Unpack(dst, d.data[:cap(d.data)], uint(d.bitWidth))
	d.data = d.data[min(len(dst)/8*d.bitWidth, len(d.data)):]
}

// read fills values, and reports whether there were enough.
func (d *hybridDecoder) read(values []uint32) bool {
	for dst := view.Slice[int32](view.SliceData(values), len(values)); len(dst) > 0; {
		if d.runLength == 0 && !d.startRun() {
			return false
		}
		count := min(len(dst), d.runLength)
		switch {
		case !d.isPacked:
			fill(dst[:count], int32(d.value))
		case d.groupLength > 0:
			count = copy(dst[:count], d.group[8-d.groupLength:])
			d.groupLength -= count
		case count >= 8:
			count &^= 7
			d.unpack(dst[:count])
		case count > 0:
			d.unpack(d.group[:])
			d.groupLength = 8 - copy(dst[:count], d.group[:])
		}
		if dst, d.runLength = dst[count:], d.runLength-count; d.runLength == 0 {
			d.groupLength = 0
		}
	}
	return true
}

func fill[T any](dst []T, value T) {
	count := min(len(dst), 16)
	for i := range count {
		dst[i] = value
	}
	for count < len(dst) {
		count += copy(dst[count:], dst[:count])
	}
}

// isConstantRun reports whether the first count levels of data are runs of maxLevel.
func isConstantRun(data []byte, maxLevel byte, count int) bool {
	d := hybridDecoder{data: data, bitWidth: bits.Len8(maxLevel)}
	for ; count > 0; count -= d.runLength {
		if !d.startRun() || d.isPacked || d.value != uint32(maxLevel) {
			return false
		}
	}
	return true
}

// decodeLevels fills dst from data in the hybrid encoding. It may write to the 7 bytes after dst.
func decodeLevels(dst, data []byte, maxLevel byte) error {
	d := hybridDecoder{data: data, bitWidth: bits.Len8(maxLevel)}
	for len(dst) > 0 {
		if !d.startRun() {
			return errMissingValues
		}
		count := min(len(dst), d.runLength)
		run, packedBytes := dst[:count], (count*d.bitWidth+7)/8
		switch dst = dst[count:]; {
		case !d.isPacked && d.value > uint32(maxLevel):
			return errInvalidLevel
		case !d.isPacked:
			fill(run, byte(d.value))
			continue
		case d.bitWidth == 1:
			expandBits(run, d.data)
		default:
			for i := range run {
				offset := i * d.bitWidth
				if run[i] = byte(binary.LittleEndian.Uint16(d.data[offset/8:offset/8+2])>>(offset%8)) & (1<<d.bitWidth - 1); run[i] > maxLevel {
					return errInvalidLevel
				}
			}
		}
		d.data = d.data[packedBytes:]
	}
	return nil
}

// expandBits sets each byte of dst to one bit of data. It may write to the 7 bytes after dst.
func expandBits(dst, data []byte) {
	words := memory.As[uint64](dst[:(len(dst)+7)&^7])
	for i, b := range data[:len(words)] {
		// The product has bit k of the low 7 at bit 8k.
		words[i] = uint64(b&0x7f)*0x0002040810204081&0x0101010101010101 | uint64(b>>7)<<56
	}
}

// decodeLegacyLevels fills dst from the deprecated BIT_PACKED encoding, which starts at the
// most significant bit.
func decodeLegacyLevels(dst, data []byte, maxLevel byte) error {
	bitWidth := bits.Len8(maxLevel)
	for i := range dst {
		offset := i * bitWidth
		if dst[i] = byte(binary.BigEndian.Uint16(data[offset/8:offset/8+2]) << (offset % 8) >> (16 - bitWidth)); dst[i] > maxLevel {
			return errInvalidLevel
		}
	}
	return nil
}
