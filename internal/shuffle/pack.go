package shuffle

import (
	"encoding/binary"
	"math/bits"
)

const (
	// maxPackedBytes is the number of leading key bytes that a packed prefix can represent.
	maxPackedBytes = 32
	// packSampleSize is the number of entries from which packing is judged.
	packSampleSize = 64
)

// A bitField is the low width bits of the key byte at offset.
type bitField struct{ offset, width, mask uint8 }

// packPrefixes replaces the prefixes of entries with the bits in which the keys differ, if the
// first prefixBytes bytes would leave many ties, as those of "id0007" or a timestamp do. It returns
// the number of key bytes that the prefixes represent.
func packPrefixes(arena []byte, entries []entry) (depth int) {
	if len(entries) < 4*packSampleSize {
		return prefixBytes
	}
	var fields []bitField
	for _, stride := range [...]int{len(entries) / packSampleSize, 1} {
		fields, depth = findVaryingFields(arena, entries, stride)
		unpackedBits := 0
		for _, field := range fields {
			if field.offset < prefixBytes {
				unpackedBits += int(field.width)
			}
		}
		if depth < prefixBytes+4 || unpackedBits > bits.Len(uint(len(entries)))+4 {
			return prefixBytes
		}
	}
	for i, e := range entries {
		key := getLeadingBytes(arena, e)
		var packed uint64
		for _, field := range fields {
			packed = packed<<(field.width&63) | uint64(key[field.offset%maxPackedBytes]&field.mask)
		}
		entries[i].prefix = prefixOf(packed<<8, 8)
	}
	return depth
}

// getLeadingBytes returns the bytes from the start of e's key on. They may extend past the
// segment, but not past the arena, which ends with the entries.
func getLeadingBytes(arena []byte, e entry) *[maxPackedBytes]byte {
	key, _, _ := bounds(arena[e.offset:])
	return (*[maxPackedBytes]byte)(arena[int(e.offset)+key:])
}

// findVaryingFields returns the fields that differ among the first depth bytes of every
// stride-th key. They fit in a prefix, and no such key is shorter than depth.
func findVaryingFields(arena []byte, entries []entry, stride int) (fields []bitField, depth int) {
	var varying [maxPackedBytes / 8]uint64
	first, minLength := getLeadingBytes(arena, entries[0]), maxPackedBytes
	for i := 0; i < len(entries); i += stride {
		segment := arena[entries[i].offset:]
		start, body, _ := bounds(segment)
		key := (*[maxPackedBytes]byte)(segment[start:])
		minLength = min(minLength, body-start)
		for j := range varying {
			varying[j] |= binary.LittleEndian.Uint64(key[8*j:]) ^ binary.LittleEndian.Uint64(first[8*j:])
		}
	}
	for bitCount := 0; depth < minLength; depth++ {
		width := bits.Len8(uint8(varying[depth/8] >> (depth % 8 * 8)))
		if bitCount += width; bitCount > 8*prefixBytes {
			break
		}
		if width > 0 {
			fields = append(fields, bitField{uint8(depth), uint8(width), uint8(1<<width - 1)})
		}
	}
	return fields, depth
}
