// Package scan finds bytes in text, 64 at a time. Each kernel has a vector
// form and a portable twin that give the same results.
package scan

import (
	"math"
	"math/bits"
	"strings"
)

// Room is how many free entries a kernel needs to take on 64 more bytes. It
// may write to all of them, so entries past those reported are undefined.
const Room = 64

// Find stores in dst the offsets of the bytes of s that equal a or b. It stops
// once dst has less than Room entries free, and returns how many offsets it
// stored and how many bytes it examined.
func Find(dst []uint32, s string, a, b byte) (n, scanned int) {
	return find(dst, s[:min(len(s), math.MaxInt32)], a, b)
}

// Match returns, in dst, one mask for every 64 bytes of s. A bit is set where
// s has a or b.
func Match(dst []uint64, s string, a, b byte) []uint64 {
	dst = dst[:(len(s)+63)/64]
	match(dst, s, a, b)
	return dst
}

// Class is a set of bytes. The kernels know its layout.
type Class struct {
	// Bit h%8 of nibbles[h/8][l] is set if the byte h<<4|l is a member.
	nibbles [2][16]byte
	member  [256]byte
}

// NewClass returns the set of bytes for which has is true.
func NewClass(has func(byte) bool) *Class {
	c := new(Class)
	for b := range 256 {
		if has(byte(b)) {
			c.member[b] = 1
			c.nibbles[b>>7][b&15] |= 1 << (b >> 4 & 7)
		}
	}
	return c
}

// Runs stores in dst the start and end offsets of the longest runs of members
// in s. Like Find it may stop early, though never inside a run. dst must have
// more than Room+2 entries.
func (c *Class) Runs(dst []uint32, s string) (n, scanned int) {
	s = s[:min(len(s), math.MaxInt32)]
	n, scanned = edges(dst[:len(dst)-1], s, c)
	switch {
	case n%2 == 0:
		return n, scanned
	case scanned == len(s):
		dst[n] = uint32(scanned)
		return n + 1, scanned
	default:
		return n - 1, int(dst[n-1])
	}
}

// CountLines counts the line ends in s: LF, CR and CRLF.
func CountLines(s string) int {
	n := strings.Count(s, "\n")
	if strings.IndexByte(s, '\r') < 0 {
		return n
	}
	var lf, cr [64]uint64
	for ; s != ""; s = s[min(len(s), 64*len(cr)):] {
		// The LFs are looked for one byte on, which lines each up with its CR.
		clear(lf[:])
		Match(lf[:], s[1:min(len(s), 64*len(lf)+1)], '\n', '\n')
		for i, m := range Match(cr[:], s[:min(len(s), 64*len(cr))], '\r', '\r') {
			n += bits.OnesCount64(m &^ lf[i])
		}
	}
	return n
}
