// Package shuffle collects encoded pairs, sorts them into runs, spills what
// memory cannot hold, and merges the runs back in key order. It sees only bytes.
//
// Everything is stored as segments, each one key with one or more values:
//
//	segment = uvarint(len(key)) uvarint(len(body)) key body
//	body    = uvarint(tag<<1 | 0) { uvarint(len(value)) value }
//	        | uvarint(tag<<1 | 1) uint16(count) records
//
// The second form holds values that are already rendered in the output format, so
// that a reduce task copies them as one block.
//
// A stored key starts with its partition number, so a partition is just a key
// range. The tag is where in the input the values came from, which restores
// input order whichever worker saw them. A job with a combiner needs no order,
// and its tag is the number of pairs combined into the segment, or 0 for none.
package shuffle

import (
	"encoding/binary"
	"math/bits"
)

// MaxSplits bounds the split numbers that a tag can hold.
const MaxSplits = 1 << splitBits

const splitBits = 24

// orderTag puts the chunk, which is nearly always 0, where it costs no bytes.
func orderTag(split, chunk int) uint64 { return uint64(chunk)<<splitBits | uint64(split) }

// renderedFlag is the low bit of a stored tag, and countSize the width of the count
// that follows it if it is set.
const (
	renderedFlag = 1
	countSize    = 2
)

// inputOrder turns a tag into a number that sorts by split, then chunk.
func inputOrder(tag uint64) uint64 { return bits.RotateLeft64(tag, -splitBits) }

// uvarint decodes the number at b[i:] and returns the index after it. Segments
// are ours and checksummed, so it trusts them.
func uvarint(b []byte, i int) (value, next int) {
	for shift := 0; ; shift += 7 {
		c := b[i]
		i++
		value |= int(c&0x7f) << (shift & 63)
		if c < 0x80 {
			return value, i
		}
	}
}

func putUvarint(b []byte, i, value int) int {
	for value >= 0x80 {
		b[i] = byte(value) | 0x80
		value >>= 7
		i++
	}
	b[i] = byte(value)
	return i + 1
}

func uvarintLen(value int) int { return (bits.Len(uint(value)|1) + 6) / 7 }

// bounds locates the parts of the segment at the start of b.
func bounds(b []byte) (key, body, end int) {
	if b[0]|b[1] < 0x80 {
		return 2, 2 + int(b[0]), 2 + int(b[0]) + int(b[1])
	}
	keyLen, i := uvarint(b, 0)
	bodyLen, key := uvarint(b, i)
	return key, key + keyLen, key + keyLen + bodyLen
}

// NextValue cuts the first value from a segment's values.
func NextValue(values []byte) (value, rest []byte) {
	n, i := uvarint(values, 0)
	return values[i : i+n], values[i+n:]
}

// CountValues returns how many length-prefixed values there are.
func CountValues(values []byte) (count int64) {
	for i := 0; i < len(values); count++ {
		n, next := uvarint(values, i)
		i = next + n
	}
	return count
}

// countBodyValues returns how many values a segment's body holds, in either form.
func countBodyValues(body []byte) int64 {
	tag, i := uvarint(body, 0)
	if tag&renderedFlag != 0 {
		return int64(binary.LittleEndian.Uint16(body[i:]))
	}
	return CountValues(body[i:])
}

// appendSegment adds a segment of one value to dst.
func appendSegment(dst, key []byte, tag uint64, value []byte) []byte {
	tag <<= 1
	dst = binary.AppendUvarint(dst, uint64(len(key)))
	dst = binary.AppendUvarint(dst, uint64(uvarintLen(int(tag))+uvarintLen(len(value))+len(value)))
	dst = append(dst, key...)
	dst = binary.AppendUvarint(dst, tag)
	dst = binary.AppendUvarint(dst, uint64(len(value)))
	return append(dst, value...)
}

// word returns the first 8 bytes of key as a number that sorts as they do,
// padded with zeros.
func word(key []byte) uint64 {
	if len(key) >= 8 {
		return binary.BigEndian.Uint64(key)
	}
	if cap(key) >= 8 {
		return binary.BigEndian.Uint64(key[:8]) &^ (^uint64(0) >> (8 * uint(len(key)) & 63))
	}
	var w uint64
	for i, c := range key {
		w |= uint64(c) << (56 - 8*i)
	}
	return w
}

func commonPrefix(a, b []byte) int {
	n, i := min(len(a), len(b)), 0
	for ; i+8 <= n; i += 8 {
		if x := binary.LittleEndian.Uint64(a[i:]) ^ binary.LittleEndian.Uint64(b[i:]); x != 0 {
			return i + bits.TrailingZeros64(x)/8
		}
	}
	return min(i+bits.LeadingZeros64(word(a[i:])^word(b[i:]))/8, n)
}
