package scan

import "math/bits"

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// Load returns the first 8 bytes of s as a little-endian number.
func Load(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// Digits counts the decimal digits that the 8 bytes of w, as from Load, start with.
func Digits(w uint64) int {
	w ^= '0' * lowBits
	return bits.TrailingZeros64((w+(0x80-10)*lowBits|w)&highBits) / 8
}

// MarkJSONEscapes returns 0 if w, as from Load, has no quote, backslash or control
// character. Otherwise the lowest bit set is the high bit of the first such byte.
func MarkJSONEscapes(w uint64) uint64 {
	// A byte XOR 2 is at most 0x20 if it is a quote or a control character.
	return (((w ^ 2*lowBits) - 0x21*lowBits) | ((w ^ '\\'*lowBits) - lowBits)) &^ w & highBits
}

// nonzero sets the high bit of each byte of w that is not 0, and other bits at will.
func nonzero(w uint64) uint64 { return (w&^highBits + ^uint64(highBits)) | w }

// mask marks the bytes that equal a or b among the first 64 of s.
func mask(s string, a, b byte) (m uint64) {
	s = s[:min(len(s), 64)]
	as, bs := lowBits*uint64(a), lowBits*uint64(b)
	i := 0
	for ; i+8 <= len(s); i += 8 {
		w := Load(s[i:])
		hits := highBits &^ (nonzero(w^as) & nonzero(w^bs))
		m |= hits * 0x0002040810204081 >> 56 << (i & 63) // gathers the 8 high bits
	}
	for ; i < len(s); i++ {
		if s[i] == a || s[i] == b {
			m |= 1 << (i & 63)
		}
	}
	return m
}

func flatten(dst []uint32, n, base int, m uint64) int {
	for ; m != 0; m &= m - 1 {
		dst[n] = uint32(base + bits.TrailingZeros64(m))
		n++
	}
	return n
}

func findPortable(dst []uint32, s string, a, b byte) (n, scanned int) {
	for ; scanned < len(s) && n+Room <= len(dst); scanned += 64 {
		n = flatten(dst, n, scanned, mask(s[scanned:], a, b))
	}
	return n, min(scanned, len(s))
}

func matchPortable(dst []uint64, s string, a, b byte) {
	for i := range dst {
		dst[i] = mask(s[i*64:], a, b)
	}
}

// edgesPortable stores the offsets at which membership of c changes, taking
// what is before s, and after it up to a multiple of 64, as outside.
func edgesPortable(dst []uint32, s string, c *Class) (n, scanned int) {
	var carry uint64
	for ; scanned < len(s) && n+Room <= len(dst); scanned += 64 {
		var m uint64
		for i := min(scanned+64, len(s)) - 1; i >= scanned; i-- {
			m = m<<1 | uint64(c.member[s[i]])
		}
		n = flatten(dst, n, scanned, m^(m<<1|carry))
		carry = m >> 63
	}
	return n, min(scanned, len(s))
}
