package textconv

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/riffle-mr/riffle/internal/view"
)

// Special is a set of four bytes that a format cannot write as they are. Each
// is repeated to the width of a vector.
type Special [4][16]byte

// NewSpecial returns the set of LF, CR, a and b.
func NewSpecial(a, b byte) *Special {
	var set Special
	for i, c := range [...]byte{'\n', '\r', a, b} {
		for j := range set[i] {
			set[i][j] = c
		}
	}
	return &set
}

// Append adds s to dst, and reports in the same pass whether s has any of the
// set's bytes.
func (set *Special) Append(dst []byte, s string) (_ []byte, found bool) {
	at := len(dst)
	if cap(dst)-at <= len(s) {
		dst = slices.Grow(dst, len(s)+1)
	}
	return dst[:at+len(s)], copyFind(&dst[:at+1][at], s, set)
}

// AppendAll adds each of values and a terminator to dst, and the length of dst after each to ends.
// It reports whether any value has a byte of the set, besides the terminators between its fieldCount
// fields. For short values it is faster than Append, since it searches them all at once.
func (set *Special) AppendAll(dst []byte, ends []int, values []string, terminator byte, fieldCount int) (_ []byte, _ []int, found bool) {
	start, size := len(dst), len(values)
	for _, s := range values {
		size += len(s)
	}
	dst, ends = slices.Grow(dst, size+32)[:start+size], slices.Grow(ends, len(values))[:len(ends)+len(values)]
	base, end, newEnds := view.SliceData(dst), start, ends[len(ends)-len(values):]
	for i, s := range values {
		if view.CanCopy32(s) {
			view.Copy32(base.Add(uintptr(end)), s)
		} else if s != "" {
			copy(dst[end:], s)
		}
		end += len(s) + 1
		dst[end-1], newEnds[i] = terminator, end
	}
	for _, repeated := range set {
		if repeated[0] == terminator {
			found = found || bytes.Count(dst[start:], repeated[:1]) > fieldCount*len(values)
		} else {
			found = found || bytes.IndexByte(dst[start:], repeated[0]) >= 0
		}
	}
	return dst, ends, found
}

func copyFindPortable(dst *byte, s string, set *Special) bool {
	const ones = 0x0101010101010101
	to, from := view.Slice[byte](view.PointerTo(dst), len(s)), view.Bytes(s)
	if len(s) < 8 {
		found := false
		for i, c := range from {
			to[i] = c
			found = found || c == '\n' || c == '\r' || c == set[2][0] || c == set[3][0]
		}
		return found
	}
	a, b := binary.LittleEndian.Uint64(set[2][:]), binary.LittleEndian.Uint64(set[3][:])
	var zeros uint64
	for i := 0; i < len(s); i += 8 {
		at := min(i, len(s)-8)
		w := binary.LittleEndian.Uint64(from[at:])
		binary.LittleEndian.PutUint64(to[at:], w)
		p, q, r, t := w^'\n'*ones, w^'\r'*ones, w^a, w^b
		zeros |= (p-ones)&^p | (q-ones)&^q | (r-ones)&^r | (t-ones)&^t
	}
	return zeros&(0x80*ones) != 0
}
